package tools

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/listing"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/unidiff"
	"github.com/cppmcp/cpp-mcp/pkg/window"
)

const maxDiffLines = 5000

var compareTool = readOnly("compare_cpp",
	"Compile C++ in 2 to 6 ways on the configured backend and compare each with the first: a unified diff of the assembly, "+
		"and for each function whether it changed, with counts of instructions, calls, branches and vector instructions. "+
		"To compare before and after an edit, give the second case its own source. This measures no speed.")

type compareInput struct {
	sourceBundle
	Cases []comparisonCase `json:"cases" minItems:"2" maxItems:"6" desc:"The first is the baseline."`
	focused
	IgnoreLabelNumbers bool `json:"ignore_label_numbers,omitzero" default:"false" desc:"Treat labels that were only renumbered (.L3 to .L5) as unchanged."`
	windowed
	FunctionsOffset int `json:"functions_offset,omitzero" min:"0" desc:"Where to go on in the tables of functions."`
}

type comparisonCase struct {
	Label    string `json:"label" minLength:"1" maxLength:"64"`
	Compiler string `json:"compiler" desc:"An ID, or gcc-latest, clang-latest, msvc-latest."`
	buildOptions
	Source string `json:"source,omitempty" minLength:"1" desc:"Replaces the shared source in this case."`
}

type compareOutput struct {
	notices
	BenchmarkWarning backend.Warning `json:"benchmark_warning"`
	Cases            []caseResult    `json:"cases"`
	Comparisons      []comparison    `json:"comparisons"`
}

type caseResult struct {
	Label string `json:"label"`
	outcome
	AssemblyLineCount int                          `json:"assembly_line_count"`
	AssemblySHA256    *string                      `json:"assembly_sha256"`
	Warnings          []backend.Warning            `json:"warnings"`
	Diagnostics       *window.Page[diagnosticLine] `json:"diagnostics"`
}

// comparison's counts and hashes are of what was compared: with function, of that function.
type comparison struct {
	BaselineLabel           string                       `json:"baseline_label"`
	CandidateLabel          string                       `json:"candidate_label"`
	Identical               *bool                        `json:"identical"`
	OmissionCode            *string                      `json:"omission_code"`
	OmissionReason          *string                      `json:"omission_reason"`
	DiffInputLimit          *int                         `json:"diff_input_limit"`
	BaselineInputLineCount  int                          `json:"baseline_input_line_count"`
	CandidateInputLineCount int                          `json:"candidate_input_line_count"`
	BaselineSHA256          *string                      `json:"baseline_sha256"`
	CandidateSHA256         *string                      `json:"candidate_sha256"`
	Functions               *window.Page[listing.Change] `json:"functions,omitempty"`
	Diff                    *window.Page[string]         `json:"diff"`
}

// side is one compiled case.
type side struct {
	caseResult
	diagnostics []backend.Message
	code        *listing.Listing
	function    *listing.Function
	// lines are what gets compared, hash is theirs, and missing says why there are none.
	lines   []string
	hash    *string
	missing string
}

func (in compareInput) check() ([]choice, error) {
	var check checker
	check.bundle(in.sourceBundle)
	check.printable("function", in.Function)
	choices := make([]choice, len(in.Cases))
	for i, c := range in.Cases {
		place := item("cases", i)
		choices[i] = choice{c.Compiler, c.buildOptions}
		check.choice(place+".", choices[i])
		check.printable(place+".label", c.Label)
		check.require(!slices.ContainsFunc(in.Cases[:i], func(other comparisonCase) bool { return strings.EqualFold(other.Label, c.Label) }),
			place+".label", "must be unique, ignoring case")
		if c.Source != "" {
			check.source(place+".source", c.Source, in.Files)
		}
	}
	return choices, check.err()
}

func (s *service) compare(ctx context.Context, in compareInput) (out compareOutput, err error) {
	choices, err := in.check()
	if err != nil {
		return out, err
	}
	targets, err := s.resolve(ctx, choices...)
	if err != nil {
		return out, err
	}
	sides := make([]side, len(targets))
	err = concurrently(ctx, len(targets), func(ctx context.Context, i int) (err error) {
		sides[i], err = s.compileCase(ctx, in, in.Cases[i], targets[i])
		return err
	})
	if err != nil {
		return out, err
	}
	out.BenchmarkWarning = warning("not_a_benchmark", "Hashes, counts and diffs describe assembly text. They do not measure speed or prove that two versions behave alike.")
	for i, side := range sides {
		side.Diagnostics, side.Warnings = out.diagnostics(side.diagnostics, in.Window), listed(side.Warnings)
		out.Cases = append(out.Cases, side.caseResult)
		if side.Status == statusError {
			out.warn(warning("partial_compare_failure", "A case got no result; its warnings say why. The other cases stand."))
		}
		if targets[i].Filters != targets[0].Filters {
			out.warn(warning("filters_differ", "Case %q has other filters than the baseline, so its listing can differ where the code does not. Give all cases the same filters.", side.Label))
		}
		if i > 0 {
			out.Comparisons = append(out.Comparisons, out.compareSides(in, sides[0], side))
		}
	}
	return out, nil
}

// concurrently runs count calls and stops at the first error. A panic in one
// fails the tool call, where in a bare goroutine it would end the server.
func concurrently(ctx context.Context, count int, call func(ctx context.Context, index int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for i := range count {
		group.Go(func() (err error) {
			defer func() {
				if recover() != nil {
					err = fmt.Errorf("panic: %s", debug.Stack())
				}
			}()
			return call(ctx, i)
		})
	}
	return group.Wait()
}

func (s *service) compileCase(ctx context.Context, in compareInput, c comparisonCase, t target) (side, error) {
	request := backend.Request{Configuration: t.Configuration, Source: cmp.Or(c.Source, in.Source), Files: in.files()}
	result, err := s.fetch(ctx, &request, in.Function != "")
	compiled := side{caseResult: caseResult{Label: c.Label, outcome: s.newOutcome(t, request, result)}}
	if problem, expected := fault.From(err); expected {
		compiled.Warnings = []backend.Warning{warning("case_request_failed", "%s", problem.Error())}
		return compiled, nil
	} else if err != nil {
		return compiled, err
	}
	compiled.Warnings, compiled.diagnostics = explain(t, request, result), result.Diagnostics
	if len(result.Assembly) == 0 {
		compiled.missing = noCodeReason
		if result.NoAssembly != "" {
			compiled.missing = "There is no listing: " + result.NoAssembly + "."
		}
		return compiled, nil
	}
	compiled.code, compiled.lines = listing.Parse(result.Assembly), listing.Texts(result.Assembly)
	compiled.hash = new(listing.Hash(compiled.lines))
	compiled.AssemblyLineCount, compiled.AssemblySHA256 = len(compiled.lines), compiled.hash
	if in.Function != "" && result.Succeeded() {
		compiled.focus(compiled.code.Focus(in.Function, request.Source))
	}
	return compiled, nil
}

func (s *side) focus(focus *listing.Focus) {
	problems := focusWarnings(focus, s.code)
	var narrowed []backend.Warning
	s.diagnostics, narrowed = narrowDiagnostics(s.diagnostics, focus.Covers)
	s.Warnings = slices.Concat(s.Warnings, problems, narrowed)
	if s.function = focus.Function; s.function == nil {
		s.lines, s.hash, s.missing = nil, nil, problems[0].Message
		return
	}
	s.lines = listing.Texts(s.code.Excerpt(s.function))
	s.hash = new(listing.Hash(s.lines))
}

func (out *compareOutput) compareSides(in compareInput, baseline, candidate side) comparison {
	c := comparison{
		BaselineLabel: baseline.Label, BaselineInputLineCount: len(baseline.lines), BaselineSHA256: baseline.hash,
		CandidateLabel: candidate.Label, CandidateInputLineCount: len(candidate.lines), CandidateSHA256: candidate.hash,
	}
	omit := func(code, reason string) comparison {
		c.OmissionCode, c.OmissionReason = &code, &reason
		return c
	}
	switch {
	case baseline.Status != statusSuccess:
		return omit("baseline_failed", "The baseline did not compile; see its diagnostics and warnings.")
	case candidate.Status != statusSuccess:
		return omit("candidate_failed", "This case did not compile; see its diagnostics and warnings.")
	case baseline.hash == nil:
		return omit("assembly_unavailable", baseline.Label+": "+baseline.missing)
	case candidate.hash == nil:
		return omit("assembly_unavailable", candidate.Label+": "+candidate.missing)
	}
	c.Functions = out.changes(in, baseline, candidate)
	before, after := baseline.lines, candidate.lines
	c.Identical = new(*baseline.hash == *candidate.hash ||
		in.IgnoreLabelNumbers && listing.Hash(listing.Renumber(before)) == listing.Hash(listing.Renumber(after)))
	var diff []string
	switch {
	case *c.Identical:
	case max(len(before), len(after)) > maxDiffLines:
		c.DiffInputLimit = new(maxDiffLines)
		return omit("diff_input_limit_exceeded", "A listing has over 5,000 lines. Pass function, or set filters.library_code in each case.")
	case in.IgnoreLabelNumbers:
		diff = unidiff.Lines(baseline.Label, candidate.Label, before, listing.AlignLabels(before, after))
	default:
		diff = unidiff.Lines(baseline.Label, candidate.Label, before, after)
	}
	c.Diff = paged(&out.notices, diff, in.Window, out.clipper("diff_line"))
	return c
}

func (out *compareOutput) changes(in compareInput, baseline, candidate side) *window.Page[listing.Change] {
	const countsBytes = 110
	var changes []listing.Change
	if in.Function == "" {
		changes = listing.Changes(baseline.code, candidate.code)
	} else { // The two may differ in signature, after an edit.
		changes = []listing.Change{listing.Compare(baseline.code, baseline.function, candidate.code, candidate.function)}
	}
	return pagedByWeight(&out.notices, changes, in.FunctionsOffset, indexBytes/(len(in.Cases)-1),
		func(c listing.Change) int {
			if c.Candidate == nil {
				return len(c.Name) + countsBytes
			}
			return len(c.Name) + 2*countsBytes
		},
		func(c listing.Change) listing.Change {
			c.Name, _ = out.clip("function_name", c.Name)
			return c
		})
}
