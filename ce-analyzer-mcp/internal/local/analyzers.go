package local

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
)

const mcaInputFile = outputDir + "output.mca.s"

func (j job) analyze(ctx context.Context, tool *program, arguments []string, assembly string, sources backend.Sources) (backend.ToolResult, error) {
	var made product
	var err error
	switch tool.kind {
	case clangTidy:
		made, err = j.runTidy(ctx, tool, arguments, sources)
	case iwyu:
		made, err = j.run(ctx, step{program: tool, arguments: func(flags []string, source string) []string {
			return slices.Concat(flags, arguments, j.iwyuHeaders(), []string{source})
		}})
	default:
		flags := j.Arguments
		if j.Unit != nil {
			flags = slices.Concat(j.Unit.Flags, flags)
		}
		if err = j.writeMCAInput(assembly); err == nil {
			made.execution, err = j.execute(ctx, tool, nil, slices.Concat(mcaTarget(flags), arguments, []string{mcaInputFile})...)
		}
	}
	if err != nil {
		return backend.ToolResult{}, err
	}
	result := backend.ToolResult{ID: tool.id, ExitCode: &made.exitCode, TimedOut: made.timedOut, Output: slices.Clone(made.output)}
	if made.truncated {
		result.Output = append(result.Output, backend.Message{Stream: backend.Stderr, Text: fmt.Sprintf("[Truncated after %d MiB]", j.streamBytes>>20)})
	}
	if j.Unit != nil {
		result.Rewritten = made.rewritten
		return result, nil
	}
	// Fixes are undone, so that the next analyzer reads what the caller sent.
	for _, file := range sourceFiles(j.Request) {
		if content, err := os.ReadFile(j.path(file.Path)); err == nil && string(content) != file.Content {
			result.Rewritten = append(result.Rewritten, backend.File{Path: file.Path, Content: string(content)})
			if err := os.WriteFile(j.path(file.Path), []byte(file.Content), 0o600); err != nil {
				return result, err
			}
		}
	}
	return result, nil
}

// iwyuHeaders names the headers to report on. Left alone, it reports only on the source and its namesake.
func (j job) iwyuHeaders() []string {
	var arguments []string
	if j.Unit != nil {
		for _, root := range j.backend.config.Roots {
			arguments = append(arguments, "-Xiwyu", "--check_also="+root+"/*")
		}
	}
	for _, file := range j.Files {
		arguments = append(arguments, "-Xiwyu", "--check_also="+file.Path)
	}
	return arguments
}

// writeMCAInput leaves out the debugging directives, some of which LLVM's assembler rejects as gcc writes them.
// After a failed compile the input is empty, which llvm-mca reports.
func (j job) writeMCAInput(raw string) error {
	var input strings.Builder
	inDebugSection := false
	for line := range strings.Lines(raw) {
		fields := append(strings.Fields(line), "", "")
		if fields[0] == ".section" || fields[0] == ".text" {
			inDebugSection = strings.HasPrefix(fields[1], ".debug_")
		}
		if !inDebugSection && fields[0] != ".loc" && fields[0] != ".file" {
			input.WriteString(line)
		}
	}
	return os.WriteFile(j.path(mcaInputFile), []byte(input.String()), 0o600)
}

// mcaTarget models the processor that the code was compiled for. Left alone,
// llvm-mca would take this machine's, and answers would differ from the remote backend's.
func mcaTarget(compilerArguments []string) []string {
	triple, cpu := "", "generic"
	for i, argument := range compilerArguments {
		if value, ok := strings.CutPrefix(argument, "--target="); ok {
			triple = value
		} else if i > 0 && compilerArguments[i-1] == "-target" {
			triple = argument
		} else if argument == "-m32" && triple == "" {
			triple = "i686"
		}
	}
	// Elsewhere -march names a version of the architecture, not a processor.
	isX86 := triple == "" && runtime.GOARCH == "amd64" || strings.Contains(triple, "86")
	for _, argument := range compilerArguments {
		if name, value, _ := strings.Cut(argument, "="); name == "-mcpu" || name == "-march" && isX86 {
			cpu = value
		}
	}
	if triple == "" {
		return []string{"-mcpu=" + cpu}
	}
	return []string{"-mtriple=" + triple, "-mcpu=" + cpu}
}
