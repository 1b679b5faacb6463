package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/display"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

const (
	assemblyFile = outputDir + "output.s"
	stackFile    = outputDir + "output.su" // Both compilers derive it from assemblyFile.
	remarksFile  = outputDir + "remarks"
	irFile       = outputDir + "output.ll"
)

// job is one request on its way through the compiler and the analyzers.
type job struct {
	*scratch
	backend.Request
	compiler *program
}

// Compile runs the compiler as far as assembly, and then the requested analyzers.
func (b *Backend) Compile(ctx context.Context, request backend.Request) (*backend.Result, error) {
	j := job{Request: request, compiler: find(b.machine().compilers, request.CompilerID)}
	tools, err := b.check(j)
	if err != nil {
		return nil, err
	}
	select {
	case b.slots <- struct{}{}:
		defer func() { <-b.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if j.scratch, err = b.newScratch(request); err != nil {
		return nil, fault.Newf("the request's files could not be written to a temporary directory").
			Next("Shorten any path part over 255 bytes, or ask the user to check TMPDIR and free space.").Because(err)
	}
	defer j.remove()
	result, err := j.compile(ctx)
	if err != nil {
		return nil, err
	}
	for i, run := range request.Tools {
		tool, err := j.analyze(ctx, tools[i], run.Arguments)
		if err != nil {
			return nil, err
		}
		result.Tools = append(result.Tools, tool)
	}
	return result, nil
}

// check refuses unsafe arguments before anything runs, and returns the request's analyzers.
func (b *Backend) check(j job) ([]*program, error) {
	if j.compiler == nil {
		return nil, errors.New("the request's compiler was not resolved")
	}
	tools := make([]*program, len(j.Tools))
	for i, run := range j.Tools {
		if tools[i] = find(b.machine().tools, run.ID); tools[i] == nil {
			return nil, errors.New("the request's analyzer was not resolved")
		}
		if err := checkToolArguments(tools[i].kind, run.Arguments, j.Files); err != nil {
			return nil, err
		}
	}
	return tools, checkCompilerFlags(j.Arguments)
}

// runCompiler puts our flags before the caller's, as Compiler Explorer does,
// so that no unfinished flag of theirs can swallow -S.
func (j job) runCompiler(ctx context.Context, output string, flags ...string) (execution, error) {
	common := []string{"-S", "-o", output, "-fdiagnostics-color=never"}
	if j.compiler.kind == clang {
		common = append([]string{"--driver-mode=g++", "-fno-crash-diagnostics"}, common...)
	}
	return j.execute(ctx, j.compiler, slices.Concat(common, flags, j.Arguments, []string{backend.MainFile})...)
}

func (j job) assemblyFlags() []string {
	// gcc orders debugging strings by their hashes, so the directory's random name must not be among them.
	flags := []string{"-g", "-fverbose-asm", "-fdebug-prefix-map=" + j.sources + "=" + backend.WorkDir}
	if j.Filters.CommentOnly {
		flags[1] = "-fno-verbose-asm"
	}
	isGCC := j.compiler.kind == gcc
	// -masm=intel would make clang read inline assembly in that syntax too.
	if intel := j.Filters.Intel && runtime.GOARCH == "amd64"; intel && isGCC {
		flags = append(flags, "-masm=intel")
	} else if intel {
		flags = append(flags, "-mllvm", "--x86-asm-syntax=intel")
	}
	if j.Remarks && isGCC {
		flags = append(flags, "-fopt-info-all="+remarksFile)
	} else if j.Remarks {
		flags = append(flags, "-fsave-optimization-record", "-foptimization-record-file="+remarksFile)
	}
	if j.StackUsage {
		flags = append(flags, "-fstack-usage")
	}
	return flags
}

func (j job) compile(ctx context.Context) (*backend.Result, error) {
	ran, err := j.runCompiler(ctx, assemblyFile, j.assemblyFlags()...)
	if err != nil {
		return nil, err
	}
	result := &backend.Result{ExitCode: ran.exitCode, TimedOut: ran.timedOut, Truncated: &ran.truncated, Diagnostics: ran.output}
	if !result.Succeeded() {
		return result, nil
	}
	if !j.SkipAssembly {
		raw, err := j.read(assemblyFile)
		if errors.Is(err, fs.ErrNotExist) {
			result.NoAssembly = "the compiler wrote no output file"
		} else if err != nil {
			return nil, err
		}
		result.Assembly = j.filter(ctx, raw)
	}
	// A compiler that has nothing to say writes no file.
	if text, err := j.read(remarksFile); err == nil {
		result.Remarks = parseRemarks(j.compiler.kind, text)
	}
	if text, err := j.read(stackFile); err == nil && j.StackUsage {
		result.StackUsage = parseStackUsage(text)
	}
	if j.IR {
		err = j.addIR(ctx, result)
	}
	return result, err
}

func (j job) filter(ctx context.Context, raw string) []backend.Line {
	if !display.IsIR(raw) {
		return display.Assembly(raw, j.Filters, func(symbols []string) []string { return j.demangle(ctx, symbols) })
	}
	var lines []backend.Line
	f := j.Filters
	for _, text := range display.IR(raw, display.IRFilters{DebugCalls: f.DebugCalls, Metadata: f.Directives, Comments: f.CommentOnly, Demangle: f.Demangle}) {
		lines = append(lines, backend.Line{Text: text})
	}
	return lines
}

// demangle returns nil if binutils' c++filt is missing or fails.
func (j job) demangle(ctx context.Context, symbols []string) []string {
	const symbolsFile = outputDir + "symbols"
	demangler := j.backend.machine().demangler
	if demangler == nil || os.WriteFile(j.path(symbolsFile), []byte(strings.Join(symbols, "\n")), 0o600) != nil {
		return nil
	}
	ran, err := j.execute(ctx, demangler, "@"+symbolsFile)
	if err != nil || ran.exitCode != 0 {
		return nil
	}
	names := make([]string, len(ran.output))
	for i, line := range ran.output {
		names[i] = line.Text
	}
	return names
}

func (j job) addIR(ctx context.Context, result *backend.Result) error {
	ran, err := j.runCompiler(ctx, irFile, "-emit-llvm", "-fno-discard-value-names")
	if err != nil {
		return err
	}
	if raw, err := j.read(irFile); err == nil && ran.exitCode == 0 {
		result.IR = display.IR(raw, display.IRFilters{DebugCalls: true, Metadata: true, Attributes: true, Comments: true, Demangle: j.Filters.Demangle})
	} else {
		result.Warnings = append(result.Warnings, backend.Warning{Code: "ir_unavailable", Message: "The compiler wrote no IR. Drop flags such as -fsyntax-only, or send less code."})
	}
	return nil
}
