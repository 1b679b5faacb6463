package tools

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/effects"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
)

const (
	maxRegions = 20
	maxReasons = 10
)

type explainInput struct {
	projectInput
	FilePath  string `json:"file_path"`
	StartLine int    `json:"start_line" min:"0"`
	EndLine   *int   `json:"end_line,omitempty" desc:"Default: start_line"`
}

type explainOutput struct {
	header
	lineRange
	NumRegions int               `json:"num_regions"`
	Truncated  bool              `json:"truncated,omitempty"`
	Warning    string            `json:"warning,omitempty"`
	NextStep   string            `json:"next_step,omitempty"`
	Regions    []explainedRegion `json:"regions"`
	// OtherLoops ran, but the explorer, which decided on others, has no decision on them.
	OtherLoops []otherLoop `json:"other_loops,omitempty"`
}

type regionPlace struct {
	File      string `json:"file"`
	StartLine int    `json:"start_line"`
	EndLine   int    `json:"end_line"`
}

type explainedRegion struct {
	regionPlace
	loopReport
	// Overruled says so when the explorer's decision, which follows, contradicts the verdict.
	Overruled     string             `json:"overruled,omitempty"`
	Kind          string             `json:"kind"`
	ConsideredFor []string           `json:"considered_for"`
	Outcome       string             `json:"outcome"`
	Suggestions   []regionSuggestion `json:"suggestions,omitempty"`
	Reasons       []explainedReason  `json:"reasons,omitempty"`
	NumReasons    int                `json:"num_reasons,omitempty"`
}

type otherLoop struct {
	regionPlace
	loopReport
}

type explainedReason struct {
	Kind       string            `json:"kind"`
	Message    string            `json:"message"`
	Dependency *reasonDependency `json:"dependency,omitempty"`
	Details    *reasonDetails    `json:"details,omitempty"`
}

type reasonDependency struct {
	Type          string    `json:"type"`
	Variable      string    `json:"variable"`
	ElementAccess bool      `json:"element_access,omitempty"`
	Source        *fileLine `json:"source"`
	Sink          *fileLine `json:"sink"`
	Origin        *string   `json:"origin"`
}

type reasonDetails struct {
	ExitLines             []fileLine `json:"exit_lines,omitempty"`
	MaximumIterationCount *int64     `json:"maximum_iteration_count,omitempty"`
	EntryCount            *int64     `json:"entry_count,omitempty"`
	ReductionVariables    []string   `json:"reduction_variables,omitempty"`
	PatternID             string     `json:"pattern_id,omitempty"`
	PatternType           string     `json:"pattern_type,omitempty"`
	NodeID                string     `json:"node_id,omitempty"`
	File                  string     `json:"file,omitempty"`
	StartLine             int        `json:"start_line,omitempty"`
	EndLine               int        `json:"end_line,omitempty"`
	Reasons               []string   `json:"reasons,omitempty"`
}

func (s *Service) explainTool() mcptool.Tool {
	return mcptool.New(mcptool.Definition{
		Name: "explain_parallelization",
		Description: "Says whether the loops at these lines can run in parallel, innermost first. Go by verdict: parallel, doubtful or blocked. " +
			"blockers say what to rewrite, unseen what was not observed, and candidates are this server's suggestions. " +
			"outcome and reasons only record what DiscoPoP's explorer decided. Needs profile_program or gather_data.",
		ReadOnly: true, Idempotent: true,
	}, s.explain)
}

func (s *Service) explain(ctx context.Context, in explainInput) (explainOutput, error) {
	out := explainOutput{header: in.success(), lineRange: lineRange{in.FilePath, in.StartLine, *cmp.Or(in.EndLine, &in.StartLine)}}
	view, file, err := s.viewLines(ctx, in.projectInput, out.lineRange)
	if err != nil {
		return out, err
	}
	decisions, failure, err := view.decisions()
	if err != nil {
		return out, err
	}
	analysis, doubt := view.verdicts()
	offered, err := view.suggestions()
	if err != nil {
		offered = &suggestionList{} // the decisions stand without them
	}
	matches := overlapping(decisions.All, file, out.lineRange)
	unexplained := analysis.Overlapping(view.files[file], out.StartLine, out.EndLine)
	out.NumRegions = len(matches)
	for i, decision := range matches {
		loop := onlyLoopAt(analysis, view.files[file], decision.Region.StartLine)
		unexplained = slices.DeleteFunc(unexplained, func(other *loops.Loop) bool { return other == loop })
		if i < maxRegions {
			out.Regions = append(out.Regions, view.explainedRegion(decision, loop, offered))
		}
	}
	for _, loop := range firstOf(unexplained, maxRegions) {
		out.OtherLoops = append(out.OtherLoops, otherLoop{regionPlace{loop.File, loop.Line, loop.EndLine}, view.loopReport(loop, offered)})
	}
	if len(decisions.All) == 0 { // The explorer did not run, or not to its end.
		out.NumRegions, out.Regions, out.OtherLoops, unexplained = len(unexplained), asRegions(out.OtherLoops), nil, nil
	}
	out.Regions = within(out.Regions, usualAnswerBytes*3/4)
	out.OtherLoops = within(out.OtherLoops, usualAnswerBytes-encodedSize(out.Regions))
	out.Truncated = len(out.Regions) < out.NumRegions || len(out.OtherLoops) < len(unexplained)
	out.Warning = sentences(view.drift(), view.decisionsOutdated(), failure, doubt)
	out.NextStep = out.nextStep(decisions)
	return out, nil
}

func asRegions(others []otherLoop) (regions []explainedRegion) {
	for _, loop := range others {
		regions = append(regions, explainedRegion{
			regionPlace: loop.regionPlace, loopReport: loop.loopReport, Kind: "loop", ConsideredFor: []string{}, Outcome: profile.NotReported,
		})
	}
	return regions
}

// overlapping returns the decisions on the lines, innermost first.
func overlapping(all []profile.Decision, file int, lines lineRange) (found []profile.Decision) {
	for _, d := range all {
		if d.Region.File == file && d.Region.StartLine <= lines.EndLine && lines.StartLine <= d.Region.EndLine {
			found = append(found, d)
		}
	}
	slices.SortStableFunc(found, func(x, y profile.Decision) int {
		a, b := x.Region, y.Region
		return cmp.Or(cmp.Compare(a.EndLine-a.StartLine, b.EndLine-b.StartLine), cmp.Compare(b.StartLine, a.StartLine), cmp.Compare(a.NodeID, b.NodeID))
	})
	return found
}

// onlyLoopAt returns nil if several loops start on the line: a decision does not say which it is about.
func onlyLoopAt(analysis *loops.Analysis, file string, line int) *loops.Loop {
	found := slices.DeleteFunc(analysis.Overlapping(file, line, line), func(loop *loops.Loop) bool { return loop.Line != line })
	if len(found) != 1 {
		return nil
	}
	return found[0]
}

func (v *view) explainedRegion(d profile.Decision, loop *loops.Loop, offered *suggestionList) explainedRegion {
	region := explainedRegion{
		regionPlace: regionPlace{v.files[d.Region.File], d.Region.StartLine, d.Region.EndLine},
		Kind:        d.Region.Kind, ConsideredFor: orEmpty(d.PatternTypes), Outcome: d.Outcome,
	}
	for _, pattern := range d.Patterns {
		region.Suggestions = append(region.Suggestions, offered.describe(pattern.ID, pattern.Type))
	}
	var reasons []profile.Reason
	reasons, region.NumReasons = cutAt(d.Reasons, maxReasons)
	for _, reason := range reasons {
		region.Reasons = append(region.Reasons, v.explainedReason(reason))
	}
	if loop != nil {
		region.loopReport = v.loopReport(loop, offered)
	}
	switch {
	case region.Verdict == loops.Blocked && d.Outcome == profile.Accepted:
		region.Overruled = "DiscoPoP's explorer accepted this loop, but missed the blockers."
	case region.Verdict == loops.Parallel && d.Outcome == profile.Rejected:
		region.Overruled = "DiscoPoP's explorer rejected this loop, but its reasons do not stand in the way of this pragma."
	}
	return region
}

func (v *view) explainedReason(r profile.Reason) explainedReason {
	reason := explainedReason{Kind: r.Kind, Message: r.Message}
	if d := r.Dependency; d != nil {
		name := v.sourceName(d)
		reason.Message = strings.ReplaceAll(r.Message, "'"+d.Variable+"'", "'"+name+"'")
		reason.Dependency = &reasonDependency{d.Type, name, d.ElementAccess, v.knownFileLine(d.Source), v.knownFileLine(d.Sink), nil}
		if d.Origin != "" {
			reason.Dependency.Origin = &d.Origin
		}
	}
	if d := r.Details; d != nil {
		reason.Details = &reasonDetails{
			MaximumIterationCount: d.MaximumIterationCount, EntryCount: d.EntryCount, PatternType: d.PatternType, NodeID: d.NodeID,
			File: v.files[d.File], StartLine: d.StartLine, EndLine: d.EndLine, Reasons: d.Reasons,
		}
		if d.PatternID != nil {
			reason.Details.PatternID = strconv.Itoa(*d.PatternID)
		}
		for _, name := range d.ReductionVariables {
			reason.Details.ReductionVariables = append(reason.Details.ReductionVariables, profile.SourceName(name))
		}
		for _, at := range firstOf(d.ExitLines, maxNames) {
			if at.Known() {
				reason.Details.ExitLines = append(reason.Details.ExitLines, v.fileLine(at))
			}
		}
	}
	return reason
}

// sourceName names a reason's variable as get_data_dependencies does.
func (v *view) sourceName(d *profile.ReasonDependency) string {
	all, _ := v.dependences() // without them, the profiler's name is all there is
	for _, known := range effects.At(all, d.Sink) {
		if profile.BaseName(known.Profiled) == profile.BaseName(d.Variable) {
			return known.Name
		}
	}
	return profile.SourceName(d.Variable)
}

func (v *view) knownFileLine(at profile.Location) *fileLine {
	if !at.Known() {
		return nil
	}
	return new(v.fileLine(at))
}

func (v *view) decisionsOutdated() string {
	patterns, patternsErr := os.Stat(v.Path(profile.PatternsFile))
	decisions, decisionsErr := os.Stat(v.Path(profile.DecisionsFile))
	if patternsErr != nil || decisionsErr != nil || !patterns.ModTime().After(decisions.ModTime()) {
		return ""
	}
	return "The suggestions are newer than these decisions, and may not match them. Call gather_data with force=true."
}

// nextStep has one sentence for each kind of loop in the answer, about the innermost of that kind.
func (out *explainOutput) nextStep(decisions *profile.Decisions) string {
	if out.NumRegions+len(out.OtherLoops) == 0 {
		if decisions.Detectors != nil && len(decisions.Detectors) == 0 {
			return "The last pattern detection recorded no decisions. Call gather_data with force=true."
		}
		return "No loop at these lines ran, or none is hot. Check the lines. gather_data covers every loop that its input reaches."
	}
	var cut, rewrite, byHand, iterations, measure string
	if out.Truncated {
		cut = "Not every loop is listed: ask for fewer lines."
	}
	for _, r := range slices.Backward(slices.Concat(out.Regions, asRegions(out.OtherLoops))) {
		usable := func(s regionSuggestion) bool { return s.Refuted == "" && r.Verdict != loops.Blocked }
		switch {
		case len(r.Candidates) > 0 || slices.ContainsFunc(r.Suggestions, usable):
			measure = "get_parallelization_patches shows a suggestion, and run_auto_tuning measures whether it is faster."
		case slices.ContainsFunc(r.Reasons, func(reason explainedReason) bool { return reason.Kind == "too_few_iterations" }):
			iterations = fmt.Sprintf("The loop at line %d ran too few iterations: call gather_data with an input that runs it longer.", r.StartLine)
		case r.Verdict == loops.Parallel:
			byHand = fmt.Sprintf("The loop at line %d has no usable suggestion. If it is hot, write its pragma and its blockers' remedies "+
				"yourself, then call verify_changes.", r.StartLine)
		case len(r.Blockers)+len(r.Reasons) > 0:
			rewrite = fmt.Sprintf("To parallelize the loop at line %d, rewrite what blocks it, then call verify_changes.", r.StartLine)
			if len(decisions.All) > 0 {
				rewrite += fmt.Sprintf(" get_data_dependencies(start_line=%d, end_line=%d) lists all its dependences.", r.StartLine, r.EndLine)
			}
		}
	}
	return sentences(cut, measure, rewrite, byHand, iterations)
}
