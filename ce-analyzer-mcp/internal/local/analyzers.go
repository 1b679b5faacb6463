package local

import (
	"context"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
)

const mcaInputFile = outputDir + "output.mca.s"

func (j job) analyze(ctx context.Context, tool *program, arguments []string) (backend.ToolResult, error) {
	switch tool.kind {
	case clangTidy:
		// After "--" it looks for no compilation database, which a virtual file could supply.
		arguments = slices.Concat([]string{backend.MainFile}, arguments, []string{"--", "-xc++"}, j.Arguments)
	case iwyu:
		arguments = slices.Concat(j.Arguments, arguments, []string{backend.MainFile})
	default:
		if err := j.writeMCAInput(); err != nil {
			return backend.ToolResult{}, err
		}
		arguments = slices.Concat(mcaTarget(j.Arguments), arguments, []string{mcaInputFile})
	}
	ran, err := j.execute(ctx, tool, arguments...)
	if err != nil {
		return backend.ToolResult{}, err
	}
	if ran.truncated {
		ran.add(backend.Stderr, "[Truncated after 1 MiB]")
	}
	result := backend.ToolResult{ID: tool.id, ExitCode: &ran.exitCode, TimedOut: ran.timedOut, Output: ran.output}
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

// writeMCAInput leaves out the debugging directives, some of which LLVM's assembler rejects as gcc writes them.
func (j job) writeMCAInput() error {
	raw, _ := j.read(assemblyFile) // After a failed compile llvm-mca reports that it has no input.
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
