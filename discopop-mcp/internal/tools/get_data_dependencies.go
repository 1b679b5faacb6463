package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/effects"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/review"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
)

const maxDependencies = 200

type dependenciesInput struct {
	projectInput
	FilePath   string   `json:"file_path"`
	StartLine  int      `json:"start_line" min:"0"`
	EndLine    int      `json:"end_line" min:"0" desc:"Inclusive"`
	DepTypes   []string `json:"dep_types,omitempty" enum:"RAW,WAR,WAW"`
	Directions []string `json:"directions,omitempty" enum:"incoming,outgoing,intra_region"`
	VarName    string   `json:"var_name,omitempty" desc:"Only this variable or member. Leaves out incoming ones, since outside it may have another name"`
}

type dependenciesOutput struct {
	header
	lineRange
	NumDependencies  int                       `json:"num_dependencies"`
	IncomingExcluded bool                      `json:"incoming_excluded_due_to_var_name_filter,omitempty"`
	Truncated        bool                      `json:"truncated,omitempty"`
	ByDirection      *byDirection[int]         `json:"num_dependencies_by_direction,omitempty"`
	Warning          string                    `json:"warning,omitempty"`
	NextStep         string                    `json:"next_step,omitempty"`
	Dependencies     byDirection[[]dependency] `json:"dependencies"`

	counts byDirection[int]
}

type byDirection[T any] struct {
	Incoming T `json:"incoming"`
	Outgoing T `json:"outgoing"`
	Within   T `json:"intra_region"`
}

var directionNames = [3]string{"incoming", "outgoing", "intra_region"}

func (d *byDirection[T]) each() [3]*T { return [3]*T{&d.Incoming, &d.Outgoing, &d.Within} }

type dependency struct {
	Type    string `json:"dep_type"`
	VarName string `json:"var_name"`
	// Source, Sink and CarriedBy hold a line of the queried file, or a [fileLine].
	Source     any   `json:"source"`
	Sink       any   `json:"sink"`
	CarriedBy  []any `json:"carried_by,omitempty"`
	StaticOnly bool  `json:"static_only,omitempty"`
}

func (s *Service) dependenciesTool() mcptool.Tool {
	return mcptool.New(mcptool.Definition{
		Name: "get_data_dependencies",
		Description: "Lists up to 200 data dependences into, out of and within a range of lines, from the profiled run (aliases included) " +
			"and static analysis. source is the earlier access, sink the later. RAW: the sink reads the source's value; " +
			"WAR, WAW: it overwrites what the source read or wrote. An end is a line of file_path, or {file, line}. " +
			"carried_by gives the loops whose iterations the dependence crosses. Needs gather_data.",
		ReadOnly: true, Idempotent: true,
	}, s.dependencies)
}

func (s *Service) dependencies(ctx context.Context, in dependenciesInput) (dependenciesOutput, error) {
	out := dependenciesOutput{header: in.success(), lineRange: lineRange{in.FilePath, in.StartLine, in.EndLine}}
	view, file, err := s.viewLines(ctx, in.projectInput, out.lineRange)
	if err != nil {
		return out, err
	}
	all, err := view.dependences()
	if err != nil {
		return out, err
	}
	analysis, doubt := view.verdicts()
	out.IncomingExcluded = in.VarName != "" && allows(in.Directions, "incoming")
	room := maxDependencies
	for direction, found := range in.matching(all, file) {
		*out.counts.each()[direction] = len(found)
		out.NumDependencies += len(found)
		listed := out.Dependencies.each()[direction]
		for _, d := range found[:min(len(found), room)] {
			*listed = append(*listed, view.dependency(d, file, analysis))
		}
		room -= len(*listed)
	}
	out.Warning = sentences(view.drift(), doubt)
	switch {
	case out.NumDependencies > maxDependencies:
		out.noteCut()
	case out.NumDependencies == 0:
		out.NextStep = "None is recorded, which does not prove the lines independent: the profiled run may not have reached them. " +
			"Drop any filters, or call gather_data with an input that reaches them."
	}
	return out, nil
}

// matching returns the dependences of each direction, by sink and source, with the queried file first.
func (in dependenciesInput) matching(all []effects.Dependence, file int) (found [3][]*effects.Dependence) {
	inside := func(at profile.Location) bool {
		return at.File == file && in.StartLine <= at.Line && at.Line <= in.EndLine
	}
	name := variableName(in.VarName)
	for i := range all {
		d := &all[i]
		source, sink := inside(d.Source), inside(d.Sink)
		direction := slices.Index([]bool{sink && !source, source && !sink, source && sink}, true)
		if direction < 0 || !allows(in.Directions, directionNames[direction]) || !allows(in.DepTypes, d.Type.String()) {
			continue
		}
		if name == "" || direction > 0 && (d.Name == name || slices.Contains(d.Members, name)) {
			found[direction] = append(found[direction], d)
		}
	}
	nearFirst := func(at profile.Location) profile.Location {
		if at.File == file {
			at.File = 0
		}
		return at
	}
	for _, list := range found {
		slices.SortStableFunc(list, func(a, b *effects.Dependence) int {
			return cmp.Or(nearFirst(a.Sink).Compare(nearFirst(b.Sink)), nearFirst(a.Source).Compare(nearFirst(b.Source)))
		})
	}
	return found
}

// variableName accepts a variable's name with its scopes, or as the profiler spells it.
func variableName(name string) string {
	name = strings.TrimSpace(name)
	return profile.SourceName(name[strings.LastIndex(name, ":")+1:])
}

func (v *view) dependency(d *effects.Dependence, file int, analysis *loops.Analysis) dependency {
	end := func(at profile.Location) any {
		if at.File == file {
			return at.Line
		}
		return v.fileLine(at)
	}
	access := func(at profile.Location) evidence.Access {
		return evidence.Access{Place: evidence.Place{File: v.files[at.File], Line: at.Line}}
	}
	entry := dependency{Type: d.Type.String(), VarName: d.Name, Source: end(d.Source), Sink: end(d.Sink), StaticOnly: !d.Observed}
	for _, name := range []string{d.Name, d.Profiled} {
		if len(entry.CarriedBy) > 0 {
			break
		}
		for _, loop := range review.Carriers(analysis, evidence.Dependence{Kind: evidence.Kind(entry.Type), Source: access(d.Source), Sink: access(d.Sink), Variable: name}) {
			entry.CarriedBy = append(entry.CarriedBy, end(profile.Location{File: loop.Func.File.ID, Line: loop.Line}))
		}
	}
	return entry
}

func (out *dependenciesOutput) noteCut() {
	d := out.Dependencies
	out.Truncated, out.ByDirection = true, &out.counts
	out.NextStep = fmt.Sprintf("These are the first %d of %d, by direction, sink and source. For the rest, ask for fewer lines "+
		"(start_line, end_line), or narrow with var_name, dep_types or directions.", len(d.Incoming)+len(d.Outgoing)+len(d.Within), out.NumDependencies)
}

// Shrink implements [mcptool.Shrinker].
func (out *dependenciesOutput) Shrink(excess int) bool {
	lists := out.Dependencies.each()
	for _, list := range slices.Backward(lists[:]) {
		if len(*list) > 0 {
			*list = without(*list, excess)
			out.noteCut()
			return true
		}
	}
	return false
}
