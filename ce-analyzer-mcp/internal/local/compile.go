package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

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

// step is one run of a program on the request's source.
type step struct {
	program *program
	// arguments puts the request's flags and source in their places.
	arguments func(flags []string, source string) []string
	// outputs are the files to read back.
	outputs []string
	// edits are the files of a project that the program may change. It gets copies.
	edits backend.Sources
}

// product is what a step gave. It may be shared with a cache.
type product struct {
	execution
	// files lacks the outputs that were not written.
	files map[string]string
	// The rest is set for a project's unit only.
	sources   backend.Sources
	rewritten []backend.File
	warnings  []backend.Warning
	elapsed   time.Duration
	cached    *bool
}

func (j job) run(ctx context.Context, s step) (product, error) {
	if j.Unit != nil {
		return j.runUnit(ctx, s)
	}
	return j.produce(ctx, s, nil, j.Arguments, backend.MainFile)
}

func (j job) produce(ctx context.Context, s step, data, flags []string, source string) (product, error) {
	for _, name := range s.outputs {
		_ = os.Remove(j.path(name)) // It is there only after an earlier run.
	}
	ran, err := j.execute(ctx, s.program, data, s.arguments(flags, source)...)
	made := product{execution: ran, files: map[string]string{}}
	for _, name := range s.outputs {
		if text, readErr := j.read(name); readErr == nil {
			made.files[name] = text
		} else if !errors.Is(readErr, fs.ErrNotExist) {
			err = errors.Join(err, readErr)
		}
	}
	return made, err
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
	result, assembly, err := j.compile(ctx)
	if err != nil {
		return nil, err
	}
	for i, run := range request.Tools {
		tool, err := j.analyze(ctx, tools[i], run.Arguments, assembly, result.Sources)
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
func (j job) runCompiler(ctx context.Context, outputs []string, ours ...string) (product, error) {
	common := []string{"-S", "-o", outputs[0], "-fdiagnostics-color=never"}
	if j.compiler.kind == clang {
		common = append([]string{"--driver-mode=g++", "-fno-crash-diagnostics"}, common...)
	}
	return j.run(ctx, step{program: j.compiler, outputs: outputs, arguments: func(flags []string, source string) []string {
		return slices.Concat(common, ours, flags, []string{source})
	}})
}

func (j job) assemblyFlags() []string {
	// gcc orders debugging strings by their hashes, so the directory's random name must not be among them.
	flags := []string{"-g", "-fverbose-asm", "-fdebug-prefix-map=" + j.sources + "=" + backend.WorkDir}
	if j.Unit != nil {
		// Line numbers are all that is used, and full debugging information can double a real unit's time.
		// clang shortens the paths that share a start with its directory, so that gets a name that none does.
		flags[0], flags[2] = "-g1", "-fdebug-prefix-map="+j.sources+"=/proc/self/cwd"
	}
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

// compile also returns the unfiltered assembly.
func (j job) compile(ctx context.Context) (*backend.Result, string, error) {
	flags := j.assemblyFlags()
	if j.Unit != nil && j.SkipAssembly && len(j.Tools) > 0 && !slices.ContainsFunc(j.Tools, func(t backend.ToolRun) bool { return strings.HasPrefix(t.ID, llvmMCA) }) {
		flags = append(flags, "-fsyntax-only") // Optimizing would take longer than the analysis.
	}
	made, err := j.runCompiler(ctx, []string{assemblyFile, remarksFile, stackFile}, flags...)
	if err != nil {
		return nil, "", err
	}
	result := &backend.Result{
		ExitCode: made.exitCode, TimedOut: made.timedOut, Truncated: &made.truncated, Diagnostics: slices.Clone(made.output),
		Sources: made.sources, Warnings: slices.Clone(made.warnings), Elapsed: made.elapsed, CacheHit: made.cached,
	}
	if !result.Succeeded() {
		return result, "", nil
	}
	raw, written := made.files[assemblyFile]
	if j.Unit != nil { // Pasted source is shown as Compiler Explorer shows it.
		raw = display.WithoutOpenMPPlaces(raw)
	}
	if !j.SkipAssembly {
		if result.Assembly = j.filter(ctx, raw); !written {
			result.NoAssembly = "the compiler wrote no output file"
		}
	}
	if j.Complete && !display.IsIR(raw) {
		result.Complete = display.Complete(raw, j.naming)
	}
	result.Remarks = records{j.naming}.parseRemarks(j.compiler.kind, made.files[remarksFile])
	if j.StackUsage {
		result.StackUsage = records{j.naming}.parseStackUsage(made.files[stackFile])
	}
	if j.IR {
		err = j.addIR(ctx, result)
	}
	return result, raw, err
}

func (j job) filter(ctx context.Context, raw string) []backend.Line {
	if !display.IsIR(raw) {
		return display.Assembly(raw, display.Options{
			Filters: j.Filters, Naming: j.naming, InProject: j.Unit != nil,
			CXXFilt: func(symbols []string) []string { return j.demangle(ctx, symbols) },
		})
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
	ran, err := j.execute(ctx, demangler, nil, "@"+symbolsFile)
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
	made, err := j.runCompiler(ctx, []string{irFile}, "-emit-llvm", "-fno-discard-value-names")
	if err != nil {
		return err
	}
	if raw, written := made.files[irFile]; written && made.exitCode == 0 {
		result.IR = display.IR(raw, display.IRFilters{DebugCalls: true, Metadata: true, Attributes: true, Comments: true, Demangle: j.Filters.Demangle})
	} else {
		result.Warnings = append(result.Warnings, backend.Warning{Code: "ir_unavailable", Message: "The compiler wrote no IR. Drop flags such as -fsyntax-only, or send less code."})
	}
	return nil
}
