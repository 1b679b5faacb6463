package tools

import (
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/catalog"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/notes"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
	"github.com/cppmcp/cpp-mcp/pkg/unidiff"
	"github.com/cppmcp/cpp-mcp/pkg/window"
)

const (
	maxFixBytes = 24 << 10
	maxRegions  = 32
)

type analyzerResult struct {
	RequestedSelector string                       `json:"requested_selector"`
	ResolvedID        string                       `json:"resolved_id"`
	Name              string                       `json:"name"`
	Status            string                       `json:"status"`
	ExitCode          *int                         `json:"exit_code"`
	TimedOut          bool                         `json:"timed_out,omitempty"`
	Warnings          []backend.Warning            `json:"warnings"`
	Loop              *loopSummary                 `json:"loop,omitempty"`
	Throughput        []notes.Throughput           `json:"throughput,omitempty"`
	Findings          *window.Page[notes.Finding]  `json:"findings,omitempty"`
	Fixes             *string                      `json:"fixes,omitempty"`
	Output            *window.Page[diagnosticLine] `json:"output"`
}

func (r *analyzerResult) warn(code, format string, args ...any) {
	r.Warnings = append(r.Warnings, warning(code, format, args...))
}

func (out *analyzeOutput) report(in analyzeInput, run *analyzerRun, request backend.Request, result *backend.Result) analyzerResult {
	compiled := result.Succeeded()
	r := analyzerResult{RequestedSelector: run.selector, ResolvedID: run.ID, Name: run.Name, Warnings: listed(run.warnings), Loop: run.loop}
	r.setStatus(run.result, compiled)
	var output []backend.Message
	if run.result != nil {
		output = run.result.Output
	}
	switch {
	case run.result == nil:
	case run.Alias == catalog.ClangTidy:
		output = out.readTidy(in, namingOf(request).Main, run, &r)
		r.addFixes(in, fixes(namingOf(request), sourcesOf(request, result), run.result.Rewritten))
	case run.Alias == catalog.LLVMMCA && !compiled:
		output = nil // It would only have complained about the backend's placeholder.
		r.warn("analyzer_had_no_input", "The compilation failed, so there was no assembly to analyze. Fix the errors in diagnostics first.")
	case run.Alias == catalog.LLVMMCA:
		output = readMCA(allFlags(request), run, &r)
	case run.Alias == catalog.OSACA && r.Status == statusFailed && mentions(output, "could not parse instruction", "syntaxerror", "traceback"):
		r.warn("osaca_parser_failure", "OSACA's parser rejected the compiler's assembly, which says nothing about the source. Try filters.intel false, or llvm-mca.")
	}
	r.Output = out.diagnostics(output, in.Window)
	return r
}

func (r *analyzerResult) setStatus(result *backend.ToolResult, compiled bool) {
	if result == nil {
		r.Status = "missing"
		if compiled {
			r.warn("missing_analyzer_output", "The backend returned nothing for this analyzer, so the source was not checked. Try another compiler; see search_analyzers.")
		} else {
			r.warn("missing_analyzer_output", "The analyzer did not run. Fix the errors in diagnostics first.")
		}
		return
	}
	r.Status, r.ExitCode, r.TimedOut = statusFailed, result.ExitCode, result.TimedOut
	switch {
	case result.Malformed:
		r.Status = "malformed"
		r.warn("malformed_analyzer_status", "The backend's result for this analyzer is malformed, so its output may be incomplete. Try again.")
	case result.TimedOut:
		r.warn("analyzer_timed_out", "The analyzer timed out at the backend's limit, so its output is incomplete. Send less code, or select fewer checks.")
	case *result.ExitCode == 0:
		r.Status = statusSuccess
	}
}

func mentions(output []backend.Message, phrases ...string) bool {
	return slices.ContainsFunc(output, func(m backend.Message) bool {
		text := strings.ToLower(m.Text)
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
	})
}

func (out *analyzeOutput) readTidy(in analyzeInput, main string, run *analyzerRun, r *analyzerResult) []backend.Message {
	output := notes.WithoutCounts(run.result.Output)
	if len(output) < len(run.result.Output) {
		r.warn("clang_tidy_summary_omitted", "clang-tidy's lines that only count warnings were left out.")
	}
	if run.onlyUserFiles {
		output, _ = notes.WarningsAt(output, backend.Location.InUserFile)
	}
	if mentions(output, "error: unknown argument") {
		r.warn("clang_tidy_rejected_flag", "clang-tidy reads compiler_arguments as clang does. Remove the flag that only gcc knows.")
	}
	clip := out.clipper("diagnostic_text")
	findings := notes.Findings(output)
	if main != backend.MainFile { // A project's file may be one of hundreds that have findings.
		elsewhere := func(f notes.Finding) bool { return f.File != main }
		findings = append(slices.DeleteFunc(slices.Clone(findings), elsewhere), slices.DeleteFunc(findings, func(f notes.Finding) bool { return !elsewhere(f) })...)
	}
	r.Findings = paged(&out.notices, findings, in.Window, func(f notes.Finding) notes.Finding {
		f.Check, f.File, f.Message = clip(f.Check), clip(f.File), clip(f.Message)
		return f
	})
	out.favourLast()
	return output
}

func (r *analyzerResult) addFixes(in analyzeInput, patch string) {
	switch {
	case len(patch) > maxFixBytes:
		r.warn("analyzer_source_change_omitted", "The fixes take over 24 KiB. Select fewer checks to get them.")
	case patch != "" || in.IncludeFixes && r.Status == statusSuccess:
		r.Fixes = &patch
		if in.Function != "" && patch != "" {
			r.warn("function_not_applied", "The fixes cover the whole source.")
		}
	}
}

// fixes is a patch that applies to the caller's own text, byte for byte.
func fixes(naming backend.Naming, sources backend.Sources, rewritten []backend.File) string {
	var patch strings.Builder
	for _, file := range rewritten {
		original, ok := sources[file.Path]
		if file.Path == naming.Main {
			original, ok = sources[""]
		}
		if !ok {
			continue
		}
		// Carriage returns and the like must survive, but the backend may not bring in new ones.
		known := map[rune]bool{}
		for _, r := range original {
			known[r] = true
		}
		content := without(file.Content, func(r rune) bool { return sanitize.Unsafe(r) && !known[r] })
		patch.WriteString(unidiff.Text("a/"+file.Path, "b/"+file.Path, original, content))
	}
	return patch.String()
}

func readMCA(flags []string, run *analyzerRun, r *analyzerResult) []backend.Message {
	output := run.result.Output
	for i := range output {
		output[i].Tag = nil // Its line numbers count lines of assembly, not of source.
	}
	r.Throughput = notes.Throughputs(output)
	if len(r.Throughput) > maxRegions {
		r.Throughput = r.Throughput[:maxRegions]
		r.warn("analyzer_output_truncated", "throughput has the first %d regions, and output has all.", maxRegions)
	}
	for i, t := range r.Throughput {
		r.Throughput[i].Region, _ = sanitize.Truncate(t.Region, 128)
		r.Throughput[i].BusiestResource, _ = sanitize.Truncate(t.BusiestResource, 128)
	}
	scope := "Pass loop_line to point it at one loop."
	if run.loop != nil && run.loop.straight {
		scope = "An iteration is one of the assembly's loop, which covers several of the source's if it is unrolled or vectorized."
	} else if run.loop != nil {
		scope = "This loop holds branches or inner loops, and each of their instructions was counted once."
	}
	r.warn("llvm_mca_control_flow_not_modeled", "llvm-mca models one linear run of instructions, without branch probabilities or cache misses. %s", scope)
	if !slices.ContainsFunc(slices.Concat(flags, run.arguments), func(a string) bool {
		return strings.HasPrefix(a, "-march=") || strings.Contains(a, "-mcpu")
	}) {
		r.warn("llvm_mca_generic_cpu", "It modelled a generic processor. Name a real one in compiler_arguments, such as -march=znver3.")
	}
	if r.Status == statusFailed && mentions(output, "parsing had errors", "unsupported instruction") {
		r.warn("llvm_mca_rejected_assembly", "llvm-mca could not read or model an instruction; its line numbers count assembly lines. Pass loop_line or function to leave that instruction out.")
	}
	return output
}
