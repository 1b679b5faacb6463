package tools

import (
	"context"
	"slices"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/listing"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/notes"
)

// selection is the part of a result that the caller asked about.
type selection struct {
	backend.Result
	remarks []notes.Remark
	sources backend.Sources
	// found says that the function's name led to some code.
	found bool
}

// remarks compiles once more if gcc's reason for not vectorizing a loop is not the real one.
func (s *service) remarks(ctx context.Context, in compileInput, request backend.Request, shown selection) ([]notes.Remark, error) {
	remarks := notes.Remarks(shown.Remarks, in.OptimizationPass)
	loop := listing.LoopExtent(shown.sources[""], in.OptimizationLine)
	if !slices.ContainsFunc(remarks, func(r notes.Remark) bool {
		line := in.OptimizationLine
		return r.HidesReason() && (line == 0 || line == r.Source.MainLine() || line == r.Loop.MainLine() || loop.Holds(r.Loop))
	}) {
		return remarks, nil
	}
	again := backend.Request{Configuration: request.Configuration, Source: request.Source, Files: request.Files, Unit: request.Unit, SkipAssembly: true}
	again.Arguments = slices.Concat(request.Arguments, notes.GCCReasonFlags)
	internals, err := s.backend.Compile(ctx, again)
	if err != nil {
		return remarks, ctx.Err() // The first answer stands without it.
	}
	return notes.WithGCCReasons(remarks, internals.Diagnostics), nil
}

func (out *compileOutput) narrow(in compileInput, shown *selection) {
	result := &shown.Result
	var keep func(backend.Location) bool
	if in.Function != "" && len(result.Assembly) > 0 {
		keep = out.focus(in, shown).Covers
	}
	if in.OptimizationLine > 0 && !in.wantsAssembly() {
		keep = func(at backend.Location) bool { return at.MainLine() == in.OptimizationLine }
	}
	if keep != nil && result.Succeeded() && in.IncludeDiagnostics {
		var warnings []backend.Warning
		shown.Diagnostics, warnings = narrowDiagnostics(result.Diagnostics, keep)
		out.warn(warnings...)
	}
	if in.narrowsRemarks() {
		shown.remarks = out.filterRemarks(in, *shown)
	}
	if slices.ContainsFunc(shown.remarks, notes.Remark.BlamesCost) {
		out.warn(warning("cheap_cost_model", "Below -O3 gcc vectorizes only loops that need no remainder loop or run-time check. Try -O3 or -fvect-cost-model=dynamic."))
	}
}

func (out *compileOutput) filterRemarks(in compileInput, shown selection) []notes.Remark {
	filter, all := in.remarkFilter(), shown.remarks
	if kept := filter.Apply(all); len(kept) > 0 || !shown.Succeeded() {
		return kept
	}
	// gcc places a loop at the test that leaves it, which need not be on its first line.
	loop := listing.LoopExtent(shown.sources[""], filter.Line)
	within := slices.DeleteFunc(notes.Filter{Pass: filter.Pass, Kind: filter.Kind}.Apply(all), func(r notes.Remark) bool {
		return !loop.Holds(r.Source) && !loop.Holds(r.Loop)
	})
	if len(within) > 0 {
		out.warn(warning("remarks_from_loop_body", "No remark matches on that line. These are from the loop's lines %d to %d, and may be about an inner loop.", loop.First, loop.Last))
	} else {
		out.warn(warning("no_matching_remarks", "%s", notes.WhyNoneMatch(all, filter)))
	}
	return within
}

func (out *compileOutput) focus(in compileInput, shown *selection) *listing.Focus {
	code := listing.Parse(shown.Assembly)
	focus := code.Focus(in.Function, shown.sources)
	out.warn(focusWarnings(focus, code)...)
	shown.Assembly, shown.found = focus.Inlined(code), focus.Found()
	switch f := focus.Function; {
	case f != nil:
		shown.Assembly = code.Excerpt(f)
		out.Function = &functionSummary{out.clipper("function_name")(f.Signature), f.FirstLine(), listing.Count(code.Code(f))}
	case len(focus.Alternatives) > 0:
		out.Functions = out.index(focus.Alternatives, in.FunctionsOffset, shortIndexBytes)
	case len(focus.Hosts) == 0 || in.Path == "":
		out.Functions = out.index(code.Index(), in.FunctionsOffset, shortIndexBytes)
	}
	if len(focus.Hosts) > 0 {
		out.InlinedInto = out.index(focus.Hosts, in.FunctionsOffset, shortIndexBytes)
		for i := range out.InlinedInto.Items {
			out.InlinedInto.Items[i].Instructions = focus.InstructionsIn(code, focus.Hosts[in.FunctionsOffset+i])
		}
	}
	shown.IR = focus.IR(shown.IR)
	shown.StackUsage = slices.DeleteFunc(shown.StackUsage, func(frame backend.Frame) bool { return !focus.OwnsFrame(frame) })
	shown.remarks = slices.DeleteFunc(shown.remarks, func(r notes.Remark) bool {
		if r.Function != "" && focus.Function != nil {
			return !focus.Owns(r.Function)
		}
		return !focus.Covers(r.Source) && !focus.Covers(r.Loop)
	})
	return focus
}
