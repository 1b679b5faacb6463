package tools

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/catalog"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/window"
)

const maxAnalyzerArgumentBytes = 4 << 10

var analyzeTool = sourceTool{
	name: "analyze_cpp",
	pasted: "Run 1 to 4 analyzers on C++ at the configured backend, which gets the source. The program is not run. " +
		`Findings and fixes: {"source":"...","analyzers":[{"id":"clang-tidy","arguments":["--checks=performance-*"]}],"include_fixes":true}. ` +
		`Estimated cycles per iteration of the loop on line 7: {"source":"...","compiler_arguments":["-O3","-march=skylake"],"analyzers":[{"id":"llvm-mca"}],"loop_line":7}.`,
	inProject: "Run 1 to 4 analyzers on a file of the project, or on pasted source. The program is not run, and no file is changed. " +
		`Findings and fixes: {"path":"src/blur.cpp","analyzers":[{"id":"clang-tidy","arguments":["--checks=performance-*"]}],"include_fixes":true}. ` +
		`Estimated cycles per iteration of the loop on line 7: {"path":"src/blur.h","analyzers":[{"id":"llvm-mca"}],"loop_line":7}.`,
}

type analyzeInput struct {
	sourceBundle
	Analyzers []analyzerSelection `json:"analyzers" minItems:"1" maxItems:"4"`
	Compiler  string              `json:"compiler,omitempty" default:"clang-latest" desc:"An ID or alias."`
	buildOptions
	focused
	LoopLine     int  `json:"loop_line,omitzero" min:"1" desc:"Point llvm-mca at the loop on this line of the file."`
	IncludeFixes bool `json:"include_fixes,omitzero" default:"false" desc:"Return clang-tidy's fixes as a unified diff."`
	windowed
}

type analyzerSelection struct {
	ID        string   `json:"id" desc:"An ID from search_analyzers, or clang-tidy, iwyu, llvm-mca, osaca, pvs-studio."`
	Arguments []string `json:"arguments,omitempty" maxItems:"64" minLength:"1" desc:"One token each."`
}

type analyzeOutput struct {
	outcome
	notices
	Build       *buildInfo                   `json:"build,omitempty"`
	Analyzers   []analyzerResult             `json:"analyzers"`
	Diagnostics *window.Page[diagnosticLine] `json:"diagnostics,omitempty"`
	// missed says that the unit has no such function or loop.
	missed bool
}

// analyzerRun is a selection on its way from resolution to its result.
type analyzerRun struct {
	*catalog.Analyzer
	selector  string
	arguments []string
	warnings  []backend.Warning
	// aimed says that it reads a part of the listing, in a request of its own.
	aimed  bool
	loop   *loopSummary
	result *backend.ToolResult
	// onlyUserFiles says that we widened it to headers, and must leave the system's out again.
	onlyUserFiles bool
}

func (in analyzeInput) check(check checker) error {
	check.bundle(in.sourceBundle)
	check.choice("", choice{in.Compiler, in.buildOptions})
	check.printable("function", in.Function)
	quoted := 0
	for i, analyzer := range in.Analyzers {
		place := item("analyzers", i)
		check.selector(place+".id", analyzer.ID)
		check.tokens(place+".arguments", analyzer.Arguments)
		check.require(!slices.ContainsFunc(in.Analyzers[:i], func(other analyzerSelection) bool { return other.ID == analyzer.ID }),
			place+".id", "must be unique")
		quoted += len(backend.JoinArguments(analyzer.Arguments))
	}
	check.require(quoted <= maxAnalyzerArgumentBytes, "analyzers", "must have at most 4 KiB of arguments in all, once quoted and joined")
	return check.err()
}

func (s *service) analyze(ctx context.Context, in analyzeInput) (analyzeOutput, error) {
	if err := in.check(s.checker()); err != nil {
		return analyzeOutput{}, err
	}
	// What one unit lacks, such as the loop or the function, the next may have.
	var missed error
	out, err := overUnits(s, in.sourceBundle, in.Function, func(unit *backend.Unit) (*analyzeOutput, attempt, error) {
		out := &analyzeOutput{Build: describeBuild(unit)}
		result, err := s.analyzeUnit(ctx, in, unit, out)
		if out.missed = errors.Is(err, errNoSuchCode); out.missed {
			missed, err = cmp.Or(missed, err), nil
		}
		return out, attempt{[]*backend.Result{result}, out.missed, &out.notices}, err
	})
	if err != nil || out.missed {
		return analyzeOutput{}, cmp.Or(err, missed)
	}
	out.fit(out, in.Window, defaultAnswerBytes)
	return *out, nil
}

func (s *service) analyzeUnit(ctx context.Context, in analyzeInput, unit *backend.Unit, out *analyzeOutput) (*backend.Result, error) {
	targets, err := s.resolve(ctx, choice{compilerFor(in.Compiler, unit, "clang-latest"), in.buildOptions})
	if err != nil {
		return nil, err
	}
	t := targets[0]
	runs, err := s.resolveAnalyzers(ctx, in, t.compiler)
	if err != nil {
		return nil, err
	}
	request := analysisRequest(in, t, unit, runs)
	result, err := s.fetch(ctx, &request, !request.SkipAssembly)
	if err != nil {
		return nil, err
	}
	out.outcome = s.newOutcome(t, request, result)
	out.warn(explain(t, request, result)...)
	out.warn(in.unreadFiles()...)
	collect(runs, result)
	if result.Succeeded() && !request.SkipAssembly {
		if err := s.aim(ctx, in, request, result, runs, &out.notices); err != nil {
			return result, err
		}
	}
	out.Diagnostics = out.diagnostics(result.Diagnostics, in.Window)
	for _, run := range runs {
		report := out.report(in, run, request, result)
		if out.Analyzers = append(out.Analyzers, report); report.Status != statusSuccess && out.Status == statusSuccess {
			out.Status = statusFailed
		}
	}
	return result, nil
}

// unreadFiles names the virtual files that nothing can have included, since silence about them would read as approval.
func (b sourceBundle) unreadFiles() []backend.Warning {
	var names []string
	for _, file := range b.Files {
		name := path.Base(file.Path)
		if path.Ext(name) != name && !strings.Contains(b.Source, name) && !slices.ContainsFunc(b.Files, func(other virtualFile) bool {
			return other.Path != file.Path && strings.Contains(other.Content, name)
		}) {
			names = append(names, file.Path)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []backend.Warning{warning("files_not_included", "Only what source includes is analyzed, and no #include names %s. Include it, or pass it as source.", project.Few(names))}
}

// widen makes clang-tidy report on the user's headers, unless the caller chose which.
func (run *analyzerRun) widen() {
	if !slices.ContainsFunc(run.arguments, func(a string) bool {
		return strings.Contains(a, "-header-filter") && !strings.Contains(a, "exclude-") || strings.Contains(a, "HeaderFilterRegex") && !strings.Contains(a, "Exclude")
	}) {
		// Beside --fix, Compiler Explorer drops a "--header-filter=" that is one token.
		run.arguments, run.onlyUserFiles = slices.Concat([]string{"--header-filter", ".*"}, run.arguments), true
	}
	// Its static analyzer otherwise enters a header's function only from a call in the main source.
	run.arguments = slices.Concat([]string{"--extra-arg=-Xclang", "--extra-arg=-analyzer-opt-analyze-headers"}, run.arguments)
}

func (s *service) resolveAnalyzers(ctx context.Context, in analyzeInput, compiler *catalog.Compiler) ([]*analyzerRun, error) {
	analyzers, err := s.catalog.Analyzers(ctx)
	if err != nil {
		return nil, err
	}
	var runs []*analyzerRun
	for _, selection := range in.Analyzers {
		analyzer, err := analyzers.Resolve(selection.ID, compiler)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(runs, func(run *analyzerRun) bool { return run.Analyzer == analyzer }) {
			return nil, fault.Newf("analyzers must be distinct, but two of them resolve to %q", analyzer.ID).Next("Select it once.")
		}
		run := &analyzerRun{Analyzer: analyzer, selector: selection.ID, arguments: selection.Arguments}
		if newer := analyzers.Newer(analyzer, compiler); selection.ID == analyzer.Alias && len(newer) > 0 {
			run.warnings = append(run.warnings, warning("newer_analyzer_available", "%q is also the exact ID of %s. Select %q for a newer version.", selection.ID, analyzer.Name, newer[len(newer)-1]))
		}
		run.aimed = analyzer.Alias == catalog.LLVMMCA && (in.LoopLine > 0 || in.Function != "")
		if analyzer.Alias == catalog.ClangTidy && in.IncludeFixes && !slices.Contains(run.arguments, "--fix") && !slices.Contains(run.arguments, "-fix") {
			run.arguments = slices.Concat([]string{"--fix"}, run.arguments)
		}
		if analyzer.Alias == catalog.ClangTidy && (len(in.Files) > 0 || in.Path != "") {
			run.widen()
		}
		runs = append(runs, run)
	}
	switch {
	case in.LoopLine > 0 && !includes(runs, catalog.LLVMMCA):
		return nil, fault.Newf("loop_line is for llvm-mca, which is not selected").Next(`Add {"id":"llvm-mca"} to analyzers.`)
	case in.IncludeFixes && !includes(runs, catalog.ClangTidy):
		return nil, fault.Newf("include_fixes is for clang-tidy, which is not selected").Next(`Add {"id":"clang-tidy"} to analyzers.`)
	}
	return runs, nil
}

func includes(runs []*analyzerRun, alias string) bool {
	return slices.ContainsFunc(runs, func(run *analyzerRun) bool { return run.Alias == alias })
}

func analysisRequest(in analyzeInput, t target, unit *backend.Unit, runs []*analyzerRun) backend.Request {
	request := in.request(t, unit)
	request.SkipAssembly = in.LoopLine == 0 && in.Function == ""
	for _, run := range runs {
		if !run.aimed {
			request.Tools = append(request.Tools, backend.ToolRun{ID: run.ID, Arguments: run.arguments})
		}
	}
	if !request.SkipAssembly {
		// The listing is never shown, and an assembler must be able to read it back.
		request.Filters = backend.Filters{CommentOnly: true, Directives: true, Labels: true, LibraryCode: t.Filters.LibraryCode}
	}
	// LLVM's assembler rejects some of gcc's Intel syntax, such as the "movsx rsi, esi" of any plain loop.
	if includes(runs, catalog.LLVMMCA) && t.compiler.Family == catalog.GCC {
		request.Filters.Intel = false
	}
	return request
}

// collect hands each run its result. Backends order results as they like, and drop tools without a word.
func collect(runs []*analyzerRun, result *backend.Result) {
	for _, run := range runs {
		for _, tool := range result.Tools {
			if tool.ID == run.ID && run.result != nil {
				run.warnings = append(run.warnings, warning("duplicate_tool_result", "The backend sent several results for this analyzer. This is the first."))
				break
			} else if tool.ID == run.ID {
				run.result = &tool
			}
		}
	}
}
