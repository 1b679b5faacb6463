package tools

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/catalog"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/listing"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// loopSummary describes the loop of the assembly that llvm-mca was given.
type loopSummary struct {
	Function string `json:"function"`
	listing.Counts
	straight bool
}

// errNoSuchCode is the cause of an error about a function or loop that the listing lacks.
var errNoSuchCode = errors.New("no such code")

// aim narrows an analysis to the function or loop that the caller named. llvm-mca
// gets those instructions alone, in a second request.
func (s *service) aim(ctx context.Context, in analyzeInput, request backend.Request, result *backend.Result, runs []*analyzerRun, n *notices) error {
	code := listing.Parse(result.Assembly)
	functions := code.Functions
	if in.Function != "" {
		focus := code.Focus(in.Function, sourcesOf(request, result))
		problems := focusWarnings(focus, code)
		needsCode := includes(runs, catalog.LLVMMCA)
		if functions = []*listing.Function{focus.Function}; focus.Function == nil && len(focus.Hosts) > 0 && in.LoopLine > 0 {
			functions = focus.Hosts
		} else if focus.Function == nil && len(focus.Hosts) > 0 && needsCode {
			return fault.Newf("function was inlined into %s, so it has no code of its own to analyze", signatures(focus.Hosts)).Next("Pass loop_line, or one of those as function.")
		} else if focus.Function == nil && (needsCode || len(focus.Defined) == 0) {
			return fault.Newf("function names no single function that can be analyzed").Next("%s", problems[0].Message).Because(errNoSuchCode)
		}
		if focus.Function != nil {
			n.warn(problems...)
		}
		narrowRuns(focus, result, runs, n)
	}
	if !includes(runs, catalog.LLVMMCA) {
		return nil
	}
	var part []backend.Line
	var loop *loopSummary
	if in.LoopLine == 0 {
		part = code.Code(functions[0])
	} else {
		chosen, err := chooseLoop(code, functions, in.LoopLine, n)
		if err != nil {
			return err
		}
		part, loop = chosen.Body, &loopSummary{n.clipper("function_name")(chosen.Function), listing.Count(chosen.Body), chosen.Straight}
	}
	second := backend.Request{Configuration: request.Configuration, Source: listing.AsSource(part), SkipAssembly: true}
	second.Arguments = targetFlags(allFlags(request))
	for _, run := range runs {
		if run.aimed {
			run.loop, second.Tools = loop, append(second.Tools, backend.ToolRun{ID: run.ID, Arguments: run.arguments})
		}
	}
	modelled, err := s.backend.Compile(ctx, second)
	if err != nil {
		return err
	}
	if !modelled.Succeeded() {
		return fault.Newf("the compiler could not read its own instructions back").Next("Call again without loop_line and function, to analyze the whole listing.")
	}
	collect(runs, modelled)
	return nil
}

func allFlags(request backend.Request) []string {
	if request.Unit == nil {
		return request.Arguments
	}
	return slices.Concat(request.Unit.Flags, request.Arguments)
}

// targetFlags keeps the flags that choose the processor. Others could add code of their own, as -include and -fsanitize do.
func targetFlags(arguments []string) []string {
	var kept []string
	for i, argument := range arguments {
		if strings.HasPrefix(argument, "-m") && argument != "-mllvm" || strings.HasPrefix(argument, "--target=") ||
			argument == "-target" || i > 0 && arguments[i-1] == "-target" {
			kept = append(kept, argument)
		}
	}
	return kept
}

func narrowRuns(focus *listing.Focus, result *backend.Result, runs []*analyzerRun, n *notices) {
	var warnings []backend.Warning
	result.Diagnostics, warnings = narrowDiagnostics(result.Diagnostics, focus.Covers)
	n.warn(warnings...)
	for _, run := range runs {
		switch {
		case run.aimed || run.result == nil:
		case run.Alias == catalog.ClangTidy:
			run.result.Output, warnings = narrowDiagnostics(run.result.Output, focus.Covers)
			run.warnings = append(run.warnings, warnings...)
		default:
			run.warnings = append(run.warnings, warning("function_not_applied", "This analyzer reports on the whole source."))
		}
	}
}

func chooseLoop(code *listing.Listing, functions []*listing.Function, line int, n *notices) (listing.Loop, error) {
	const mostLines = 20
	var loops []listing.Loop
	for _, f := range functions {
		if f.Own {
			loops = append(loops, code.Loops(f)...)
		}
	}
	found := listing.LoopsAt(loops, line)
	if len(found) > 1 {
		n.warn(warning("several_loops", "Line %d became %d loops, such as a vector loop and its remainder, or inlined copies. The one with the widest vectors and most instructions was analyzed.", line, len(found)))
	}
	if len(found) > 0 {
		return found[0], nil
	}
	var lines []int
	for _, loop := range loops {
		if loop.SourceLine > 0 && !slices.Contains(lines, loop.SourceLine) {
			lines = append(lines, loop.SourceLine)
		}
	}
	distance := func(other int) int { return max(other-line, line-other) }
	slices.SortStableFunc(lines, func(a, b int) int { return distance(a) - distance(b) })
	problem := fault.Newf("the assembly has no loop from line %d; the optimizer may have unrolled, replaced or removed it", line).Because(errNoSuchCode)
	if len(lines) == 0 {
		return listing.Loop{}, problem.Next("No loop of this file is left. Look at the code with compile_cpp, or pass function alone.")
	}
	var texts []string
	for _, number := range lines[:min(len(lines), mostLines)] {
		texts = append(texts, strconv.Itoa(number))
	}
	return listing.Loop{}, problem.Next("Set loop_line to one of: %s.", strings.Join(texts, ", "))
}
