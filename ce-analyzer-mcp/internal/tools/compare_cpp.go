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
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/catalog"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/display"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/listing"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/window"
)

const compareIntroduction = "Compile code in 2 to 6 ways and compare each with the first. The answer says which functions changed, counts their " +
	"instructions, calls, branches and vector instructions, and has a diff of the assembly. It does not measure speed. "

var compareTool = sourceTool{
	name:   "compare_cpp",
	pasted: compareIntroduction + "To see what an edit does, give the second case its own source.",
	inProject: compareIntroduction + `What your edit did: {"path":"src/blur.h","cases":[{"label":"before","revision":"HEAD"},{"label":"after"}]}. ` +
		"Add function to see one function's diff.",
}

type compareInput struct {
	sourceBundle
	Cases []comparisonCase `json:"cases" minItems:"2" maxItems:"6" desc:"The first is the baseline."`
	focused
	IgnoreLabelNumbers *bool `json:"ignore_label_numbers,omitempty" default:"false" desc:"Treat labels that were only renumbered (.L3 to .L5) as unchanged."`
	windowed
	FunctionsOffset int `json:"functions_offset,omitzero" min:"0" desc:"The next_offset of functions, to get its next page."`
}

type comparisonCase struct {
	Label    string `json:"label" minLength:"1" maxLength:"64"`
	Revision string `json:"revision,omitempty" maxLength:"255" desc:"Take path and its headers from this git revision, such as HEAD. Default: the files as they are now."`
	Compiler string `json:"compiler" desc:"An ID, or gcc-latest, clang-latest, msvc-latest."`
	buildOptions
	Source string `json:"source,omitempty" minLength:"1" desc:"Replaces the shared source in this case."`
}

func (in compareInput) ignoresLabels() bool {
	if in.IgnoreLabelNumbers != nil {
		return *in.IgnoreLabelNumbers
	}
	return in.Path != ""
}

// surveys reports a question about a whole unit of a project, which is answered with only what changed.
func (in compareInput) surveys() bool { return in.Path != "" && in.Function == "" }

type compareOutput struct {
	notices
	BenchmarkWarning backend.Warning `json:"benchmark_warning"`
	Build            *buildInfo      `json:"build,omitempty"`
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

// side is one compiled case.
type side struct {
	caseResult
	target  target
	request backend.Request
	// result is nil if the request failed.
	result      *backend.Result
	diagnostics []backend.Message
	// shown is the filtered listing. complete is nil unless the unfiltered one is known too.
	shown, complete *listing.Listing
	// unconfirmed says that the unfiltered listing was needed and could not be had.
	unconfirmed bool
	// subjects are the function that was asked about, or its instances, or those that it was inlined into.
	subjects []*listing.Function
	// lines are what gets compared, hash is theirs, and missing says why there are none.
	lines   []string
	hash    *string
	missing string
}

func (in compareInput) check(check checker) error {
	check.bundle(in.sourceBundle)
	check.printable("function", in.Function)
	for i, c := range in.Cases {
		place := item("cases", i)
		check.choice(place+".", choice{c.Compiler, c.buildOptions})
		check.printable(place+".label", c.Label)
		check.require(!slices.ContainsFunc(in.Cases[:i], func(other comparisonCase) bool { return strings.EqualFold(other.Label, c.Label) }),
			place+".label", "must be unique, ignoring case")
		if c.Source != "" {
			check.source(place+".source", c.Source, in.Files)
		}
		check.printable(place+".revision", c.Revision)
		check.require(c.Revision == "" || in.Path != "", place+".revision", "needs path in place of source")
	}
	return check.err()
}

func (s *service) compare(ctx context.Context, in compareInput) (compareOutput, error) {
	if err := in.check(s.checker()); err != nil {
		return compareOutput{}, err
	}
	out, err := overUnits(s, in.sourceBundle, in.Function, func(unit *backend.Unit) (*compareOutput, attempt, error) { return s.compareUnit(ctx, in, unit) })
	if err != nil {
		return compareOutput{}, err
	}
	budget := defaultAnswerBytes
	if in.surveys() && in.Window.Offset == 0 {
		budget = surveyAnswerBytes
	}
	out.fit(out, in.Window, budget)
	return *out, nil
}

func (s *service) compareUnit(ctx context.Context, in compareInput, unit *backend.Unit) (*compareOutput, attempt, error) {
	choices := make([]choice, len(in.Cases))
	for i, c := range in.Cases {
		choices[i] = choice{compilerFor(c.Compiler, unit, defaultCompiler), c.buildOptions}
	}
	targets, err := s.resolve(ctx, choices...)
	if err != nil {
		return nil, attempt{}, err
	}
	sides := make([]*side, len(targets))
	err = concurrently(ctx, len(targets), func(ctx context.Context, i int) (err error) {
		sides[i], err = s.compileCase(ctx, in, in.Cases[i], targets[i], unit)
		return err
	})
	if err == nil {
		err = s.confirm(ctx, in, sides)
	}
	if err != nil {
		return nil, attempt{}, err
	}
	out := &compareOutput{
		BenchmarkWarning: warning("not_a_benchmark", "Assembly does not measure speed, or prove that two versions behave alike."),
		Build:            describeBuild(unit),
	}
	a := attempt{open: true, notices: &out.notices}
	for i, side := range sides {
		side.Diagnostics, side.Warnings = out.diagnostics(side.diagnostics, in.Window), listed(side.Warnings)
		out.Cases, a.results = append(out.Cases, side.caseResult), append(a.results, side.result)
		if side.Status == statusError {
			out.warn(warning("partial_compare_failure", "A case got no result, and its warnings say why. The results of the other cases are valid."))
		}
		if targets[i].Filters != targets[0].Filters {
			out.warn(warning("filters_differ", "Case %q has other filters than the baseline, so its listing can differ where the code does not. Give all cases the same filters.", side.Label))
		}
		if i > 0 {
			c := out.compareSides(in, sides[0], side)
			out.Comparisons = append(out.Comparisons, c)
			a.open = a.open && (c.Identical == nil || *c.Identical)
		}
		a.open = a.open && side.Status == statusSuccess
	}
	// A function that was found and did not change is an answer.
	a.open = a.open && (in.Function == "" || len(sides[0].subjects) == 0)
	return out, a, nil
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

func (s *service) compileCase(ctx context.Context, in compareInput, c comparisonCase, t target, unit *backend.Unit) (*side, error) {
	request := in.request(t, unit)
	if request.Complete = true; unit == nil {
		request.Source = cmp.Or(c.Source, in.Source)
	} else {
		request.Unit = new(*unit)
		request.Unit.Revision, request.Unit.Replacement = c.Revision, c.Source
	}
	result, err := s.fetch(ctx, &request, in.Function != "")
	compiled := &side{caseResult: caseResult{Label: c.Label, outcome: s.newOutcome(t, request, result)}, target: t, request: request, result: result}
	if problem, expected := fault.From(err); expected {
		compiled.Warnings = []backend.Warning{warning("case_request_failed", "%s", problem.Error())}
		return compiled, nil
	} else if err != nil {
		return compiled, err
	}
	compiled.Warnings, compiled.diagnostics = explain(t, request, result), result.Diagnostics
	if len(result.Assembly) == 0 || defersCode(request, result) {
		compiled.missing = noCodeReason(request, result)
		if result.NoAssembly != "" {
			compiled.missing = "There is no listing: " + result.NoAssembly + "."
		}
		if len(result.Assembly) == 0 {
			return compiled, nil
		}
	}
	compiled.shown, compiled.lines = listing.Parse(result.Assembly), listing.Texts(result.Assembly)
	compiled.AssemblyLineCount, compiled.AssemblySHA256 = len(compiled.lines), new(listing.Hash(compiled.lines))
	if compiled.missing != "" {
		return compiled, nil
	}
	if compiled.hash = compiled.AssemblySHA256; result.Complete != nil {
		compiled.complete = listing.ParseComplete(result.Complete, compiled.shown)
	}
	if in.Function != "" && result.Succeeded() {
		compiled.focus(compiled.shown.Focus(in.Function, sourcesOf(request, result)))
	}
	return compiled, nil
}

func (s *side) focus(focus *listing.Focus) {
	problems := focusWarnings(focus, s.shown)
	var narrowed []backend.Warning
	s.diagnostics, narrowed = narrowDiagnostics(s.diagnostics, focus.Covers)
	if s.subjects = focus.Hosts; focus.Function != nil {
		s.subjects = []*listing.Function{focus.Function}
	} else if s.request.Unit != nil && len(focus.Alternatives) > 0 { // An edit to a template concerns all its instances.
		s.subjects, problems = focus.Alternatives, nil
	}
	s.Warnings = slices.Concat(s.Warnings, problems, narrowed)
	if s.lines = nil; len(s.subjects) == 0 {
		s.hash, s.missing = nil, problems[0].Message
		return
	}
	for _, f := range s.subjects {
		s.lines = append(s.lines, listing.Texts(s.shown.Excerpt(f))...)
	}
	s.hash = new(listing.Hash(s.lines))
}

// confirm fetches the unfiltered listings of cases that look identical, from a backend that sent only
// the filtered ones. Filters remove alignment, linkage, exception tables and, if asked, whole functions.
func (s *service) confirm(ctx context.Context, in compareInput, sides []*side) error {
	baseline := sides[0]
	hides := func(s *side) bool { return s.result.Filtered || s.request.Filters.LibraryCode }
	var doubted []*side
	for _, other := range sides[1:] {
		if code, _ := obstacle(baseline, other); code == "" && other.complete == nil && other.Fingerprint != baseline.Fingerprint &&
			(hides(baseline) || hides(other)) && !listing.IsIR(other.result.Assembly) && in.judge(baseline, other).identical {
			doubted = append(doubted, other)
		}
	}
	if len(doubted) == 0 {
		return nil
	}
	doubted = append(doubted, baseline)
	return concurrently(ctx, len(doubted), func(ctx context.Context, i int) error {
		side := doubted[i]
		request := side.request
		request.Filters = backend.Filters{CommentOnly: true, Intel: request.Filters.Intel}
		if family := side.target.compiler.Family; family == catalog.GCC || family == catalog.Clang {
			request.Arguments = append(slices.Clone(request.Arguments), "-g0") // Debugging sections could pass the limit on a response.
		}
		result, err := s.backend.Compile(ctx, request)
		if side.unconfirmed = err != nil || !result.Succeeded() || len(result.Assembly) == 0; !side.unconfirmed {
			side.complete = listing.ParseComplete(display.Complete(strings.Join(listing.Texts(result.Assembly), "\n"), backend.Pasted), side.shown)
		}
		return ctx.Err()
	})
}
