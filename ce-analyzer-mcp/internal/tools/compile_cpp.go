package tools

import (
	"context"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/catalog"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/listing"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/notes"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/window"
)

var compileTool = sourceTool{
	name: "compile_cpp",
	pasted: "Compile C++ on the configured backend, which gets the source, and return diagnostics and assembly. Nothing is run. " +
		`One function: {"source":"...","compiler_arguments":["-O2"],"function":"dot"}. ` +
		`Why the loop on line 7 was not vectorized: {"source":"...","compiler_arguments":["-O3"],"optimization_pass":"vectorize","optimization_line":7}. ` +
		"A long listing comes with an index of its functions.",
	inProject: "Compile a C or C++ file of the project with its own flags, or pasted source, and return diagnostics and assembly. Nothing is run. " +
		`One function: {"path":"src/blur.cpp","function":"blur"}. ` +
		`Why the loop on line 7 was not vectorized: {"path":"src/blur.h","optimization_pass":"vectorize","optimization_line":7}. ` +
		"A long listing comes with an index of its functions. Other pages and functions come without compiling again.",
}

type compileInput struct {
	sourceBundle
	Compiler string `json:"compiler,omitempty" default:"gcc-latest" desc:"An ID from search_compilers, or gcc-latest, clang-latest, msvc-latest."`
	buildOptions
	focused
	AssemblyFormat      string `json:"assembly_format,omitempty" enum:"detailed,text" desc:"detailed gives objects with source lines, text gives strings. Default: detailed, or text with function."`
	IncludeDiagnostics  bool   `json:"include_diagnostics,omitzero" default:"true"`
	IncludeAssembly     *bool  `json:"include_assembly,omitempty" desc:"Default: true, or false with any optimization_* filter."`
	IncludeOptimization bool   `json:"include_optimization,omitzero" default:"false" desc:"The optimizer's remarks. Any optimization_* filter turns it on."`
	OptimizationPass    string `json:"optimization_pass,omitempty" maxLength:"64" desc:"Part of a pass's name: vectorize, inline, unroll."`
	OptimizationKind    string `json:"optimization_kind,omitempty" enum:"passed,missed,analysis" also:"Passed,Missed,Analysis"`
	OptimizationLine    int    `json:"optimization_line,omitzero" min:"1" desc:"A line of the file. For a loop, the line of its for or while."`
	IncludeStackUsage   bool   `json:"include_stack_usage,omitzero" default:"false" desc:"Each function's stack frame in bytes."`
	IncludeIR           bool   `json:"include_ir,omitzero" default:"false" desc:"LLVM IR; needs clang."`
	windowed
	FunctionsOffset int `json:"functions_offset,omitzero" min:"0" desc:"The next_offset of functions, to get its next page."`
}

func (in compileInput) remarkFilter() notes.Filter {
	return notes.Filter{Pass: in.OptimizationPass, Kind: in.OptimizationKind, Line: in.OptimizationLine}
}

func (in compileInput) narrowsRemarks() bool { return in.remarkFilter() != notes.Filter{} }

func (in compileInput) wantsAssembly() bool {
	if in.IncludeAssembly != nil {
		return *in.IncludeAssembly
	}
	return !in.narrowsRemarks()
}

type compileOutput struct {
	outcome
	notices
	Build *buildInfo `json:"build,omitempty"`
	// The count and the hash cover the whole listing, whatever the window or the function.
	AssemblyLineCount int              `json:"assembly_line_count"`
	AssemblySHA256    *string          `json:"assembly_sha256"`
	Function          *functionSummary `json:"function,omitempty"`
	// InlinedInto lists the functions that hold the code of one that has none of its own, with how much of it.
	InlinedInto  *window.Page[functionEntry]  `json:"inlined_into,omitempty"`
	Functions    *window.Page[functionEntry]  `json:"functions,omitempty"`
	Diagnostics  *window.Page[diagnosticLine] `json:"diagnostics"`
	Optimization *window.Page[remarkRecord]   `json:"optimization"`
	StackUsage   *window.Page[stackFrame]     `json:"stack_usage,omitempty"`
	// Assembly holds assemblyLine values, or strings.
	Assembly *window.Page[any]    `json:"assembly"`
	IR       *window.Page[string] `json:"ir,omitempty"`
}

type functionSummary struct {
	Name      string `json:"name"`
	FirstLine int    `json:"first_line"`
	listing.Counts
}

type assemblyLine struct {
	Text          string             `json:"text"`
	TextTruncated bool               `json:"text_truncated,omitempty"`
	Source        *sourceLocation    `json:"source,omitempty"`
	Labels        []backend.LabelUse `json:"labels,omitempty"`
}

type remarkRecord struct {
	Type          string          `json:"optimization_type,omitempty"`
	Pass          string          `json:"pass_name,omitempty"`
	Name          string          `json:"name,omitempty"`
	Display       string          `json:"display"`
	TextTruncated bool            `json:"text_truncated,omitempty"`
	Source        *sourceLocation `json:"source,omitempty"`
	Function      string          `json:"function,omitempty"`
}

type stackFrame struct {
	Function  string          `json:"function"`
	Bytes     int             `json:"bytes"`
	Qualifier string          `json:"qualifier"`
	Source    *sourceLocation `json:"source,omitempty"`
}

func (s *service) compile(ctx context.Context, in compileInput) (compileOutput, error) {
	check := s.checker()
	check.bundle(in.sourceBundle)
	check.choice("", choice{in.Compiler, in.buildOptions})
	check.printable("function", in.Function)
	if err := check.err(); err != nil {
		return compileOutput{}, err
	}
	out, err := overUnits(s, in.sourceBundle, in.Function, func(unit *backend.Unit) (*compileOutput, attempt, error) { return s.compileUnit(ctx, in, unit) })
	if err != nil {
		return compileOutput{}, err
	}
	out.fit(out, in.Window, defaultAnswerBytes)
	return *out, nil
}

func (s *service) compileUnit(ctx context.Context, in compileInput, unit *backend.Unit) (*compileOutput, attempt, error) {
	targets, err := s.resolve(ctx, choice{compilerFor(in.Compiler, unit, defaultCompiler), in.buildOptions})
	if err != nil {
		return nil, attempt{}, err
	}
	t := targets[0]
	request := in.request(t, unit)
	request.SkipAssembly = !in.wantsAssembly() && in.Function == "" // Only the listing says what a name means.
	request.Remarks, request.StackUsage, request.IR = in.IncludeOptimization || in.narrowsRemarks(), in.IncludeStackUsage, in.IncludeIR
	if err := checkSupport(t.compiler, request); err != nil {
		return nil, attempt{}, err
	}
	result, err := s.fetch(ctx, &request, in.Function != "")
	if err != nil {
		return nil, attempt{}, err
	}
	out := &compileOutput{outcome: s.newOutcome(t, request, result), Build: describeBuild(unit)}
	out.warn(explain(t, request, result)...)
	if !request.SkipAssembly && len(result.Assembly) > 0 {
		out.AssemblyLineCount, out.AssemblySHA256 = len(result.Assembly), new(listing.Hash(listing.Texts(result.Assembly)))
	}
	shown := selection{Result: *result, sources: sourcesOf(request, result)}
	if shown.remarks, err = s.remarks(ctx, in, request, shown); err != nil {
		return nil, attempt{}, err
	}
	out.narrow(in, &shown)
	out.addSections(in, request, shown)
	open := in.Function != "" && !shown.found || in.OptimizationLine > 0 && len(shown.remarks) == 0
	return out, attempt{[]*backend.Result{result}, open && result.Succeeded(), &out.notices}, nil
}

func checkSupport(compiler *catalog.Compiler, request backend.Request) error {
	refuses := func(supported *bool) bool { return supported != nil && !*supported }
	var output string
	switch {
	case request.Remarks && refuses(compiler.SupportsRemarks):
		output = "optimization output"
	case request.StackUsage && refuses(compiler.SupportsStackUsage):
		output = "stack usage output"
	case request.IR && (refuses(compiler.SupportsIR) || compiler.SupportsIR == nil && (compiler.Family == catalog.GCC || compiler.Family == catalog.MSVC)):
		output = "LLVM IR output"
	default:
		return nil
	}
	return fault.Newf("compiler %q does not support %s", compiler.ID, output).Next("Ask without it, or use clang-latest.")
}

func (out *compileOutput) addSections(in compileInput, request backend.Request, shown selection) {
	n, w, locate := &out.notices, in.Window, locator(request)
	if in.IncludeDiagnostics {
		out.Diagnostics = n.diagnostics(shown.Diagnostics, w)
	}
	if in.wantsAssembly() {
		out.Assembly = paged(n, shown.Assembly, w, n.assemblyItem(in, locate))
		if in.Function == "" && (out.Assembly.Page.TruncatedAfter && w.Offset == 0 || in.FunctionsOffset > 0) {
			out.Functions = n.index(listing.Parse(shown.Assembly).Index(), in.FunctionsOffset, indexBytes)
		}
	}
	clip := n.clipper("optimization_output")
	if request.Remarks {
		previous, terse := "", in.Function != "" || in.OptimizationLine > 0
		out.Optimization = paged(n, shown.remarks, w, func(r notes.Remark) remarkRecord {
			record := remarkRecord{Type: clip(r.Kind), Pass: clip(r.Pass), Name: clip(r.Name), Function: clip(r.Function), Source: locate(r.Source)}
			record.Display, record.TextTruncated = n.clip("optimization_output", r.Text)
			if terse && r.Function == previous { // A signature can be longer than the remark.
				record.Function = ""
			}
			if previous = r.Function; in.OptimizationLine > 0 {
				record.Name = "" // LLVM's code for what Display says in words.
			}
			return record
		})
	}
	if request.StackUsage {
		out.StackUsage = paged(n, shown.StackUsage, w, func(f backend.Frame) stackFrame {
			return stackFrame{Function: n.clipper("function_name")(f.Function), Bytes: f.Bytes, Qualifier: clip(f.Qualifier), Source: locate(f.Source)}
		})
	}
	if request.IR {
		out.IR = paged(n, shown.IR, w, n.clipper("ir_text"))
	}
}

func (n *notices) assemblyItem(in compileInput, locate func(backend.Location) *sourceLocation) func(backend.Line) any {
	clip := n.clipper("assembly_text")
	if in.AssemblyFormat == "text" || in.AssemblyFormat == "" && in.Function != "" {
		return func(line backend.Line) any { return clip(line.Text) }
	}
	return func(line backend.Line) any {
		item := assemblyLine{Source: locate(line.Source), Labels: line.Labels}
		item.Text, item.TextTruncated = n.clip("assembly_text", line.Text)
		for i, label := range item.Labels {
			item.Labels[i].Name, item.Labels[i].Target = clip(label.Name), clip(label.Target)
		}
		return item
	}
}
