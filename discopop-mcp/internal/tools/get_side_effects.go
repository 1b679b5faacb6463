package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/effects"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
)

const (
	maxEffects       = 100
	maxSites         = 3
	maxSitesOfOneVar = 50
	maxNames         = 20 // candidates, callees and names
)

type sideEffectsInput struct {
	projectInput
	Function       string   `json:"function" minLength:"1" desc:"Such as scale, ns::Grid::scale, scale(double*, int), or a mangled name"`
	FilePath       string   `json:"file_path,omitempty" desc:"Picks among functions of one name"`
	Line           *int     `json:"line,omitempty" desc:"Likewise: any line of the definition"`
	Access         string   `json:"access,omitempty" enum:"read,write"`
	Kinds          []string `json:"kinds,omitempty" enum:"global,parameter,other"`
	VarName        string   `json:"var_name,omitempty" desc:"Only this variable, member or outside name, with 50 sites instead of 3"`
	IncludeCallees bool     `json:"include_callees,omitempty" default:"true"`
}

// sideEffectsOutput has either the candidates of an ambiguous name, or a report.
type sideEffectsOutput struct {
	header
	Warning  string `json:"warning,omitempty"`
	NextStep string `json:"next_step,omitempty"`
	*ambiguity
	*effectsReport
}

type ambiguity struct {
	Message       string       `json:"message"`
	NumCandidates int          `json:"num_candidates"`
	Candidates    []definition `json:"candidates"`
}

type definition struct {
	Name      string `json:"name"`
	File      string `json:"file"`
	StartLine int    `json:"start_line"`
	EndLine   int    `json:"end_line"`
}

func (s *Service) sideEffectsTool() mcptool.Tool {
	return mcptool.New(mcptool.Definition{
		Name: "get_side_effects",
		Description: "Tells what a function and its callees read and wrote outside the call on the profiled input: globals and statics, " +
			"memory behind parameters or this, and other memory. Use it to judge whether calls can run in parallel, be reordered or be cached. " +
			"Unless coverage is \"executed\", an absent effect is unknown. A site's via is the call chain to it; source \"static\" means " +
			"in the code but not observed. Up to 100 entries, writes first. Needs gather_data.",
		ReadOnly: true, Idempotent: true,
	}, s.sideEffects)
}

func (s *Service) sideEffects(ctx context.Context, in sideEffectsInput) (sideEffectsOutput, error) {
	out := sideEffectsOutput{header: in.success()}
	view, err := s.view(ctx, in.projectInput)
	if err != nil {
		return out, err
	}
	index, err := view.effects()
	if err != nil {
		return out, err
	}
	found, err := in.find(index, view)
	if err != nil {
		return out, err
	}
	out.Warning = view.drift()
	if len(found) > 1 {
		out.Status = "ambiguous"
		out.ambiguity = &ambiguity{fmt.Sprintf("The name fits %d functions.", len(found)), len(found), view.definitions(found)}
		out.NextStep = "Call again with a candidate's whole name as function, or add file_path and line."
		return out, nil
	}
	result := index.Of(found[0])
	out.effectsReport = view.effectsReport(found[0], result, in)
	out.NextStep = sentences(out.cutStep(), coverageStep(result))
	return out, nil
}

func (in sideEffectsInput) find(index *effects.Index, view *view) ([]*effects.Function, error) {
	named := index.Find(in.Function)
	if len(named) == 0 {
		return nil, fault.Newf("no profiled function has that name").Next("Check the spelling, or leave out scopes and parameters. " +
			"DiscoPoP knows only functions that the build compiled from the project's files, and none in an unnamed namespace.")
	}
	slices.SortStableFunc(named, func(a, b *effects.Function) int { return strings.Compare(view.files[a.File], view.files[b.File]) })
	path := ""
	if in.FilePath != "" {
		path = view.Resolve(in.FilePath)
	}
	found := slices.DeleteFunc(slices.Clone(named), func(f *effects.Function) bool {
		return path != "" && view.files[f.File] != path || in.Line != nil && (*in.Line < f.StartLine || *in.Line > f.EndLine)
	})
	if len(found) > 0 {
		return found, nil
	}
	var places []string
	for _, d := range view.definitions(named) {
		places = append(places, fmt.Sprintf("%s at %s:%d-%d", d.Name, d.File, d.StartLine, d.EndLine))
	}
	return nil, fault.Newf("file_path and line fit no definition of that name, of which there are: %s", strings.Join(places, "; ")).
		Next("Pass the file and a line of one of them.")
}

func (v *view) definitions(functions []*effects.Function) (listed []definition) {
	for _, f := range firstOf(functions, maxNames) {
		listed = append(listed, definition{f.Name, v.files[f.File], f.StartLine, f.EndLine})
	}
	return listed
}

// matching applies the filters, and ranks what is left.
func (in sideEffectsInput) matching(all []effects.Effect) []memberEffect {
	name := variableName(in.VarName)
	var ranked []effects.Effect
	for _, e := range all {
		if in.Access != "" && e.Access != effects.Unknown && e.Access.String() != in.Access || !allows(in.Kinds, e.Kind.String()) {
			continue
		}
		whole := name == "" || e.Name == name || slices.Contains(e.OutsideNames, name)
		if !whole || !in.IncludeCallees {
			e.Sites = slices.DeleteFunc(slices.Clone(e.Sites), func(site effects.Site) bool {
				return !whole && site.Member != name || !in.IncludeCallees && len(site.Via) > 0
			})
		}
		if len(e.Sites) > 0 {
			ranked = append(ranked, e)
		}
	}
	effects.Rank(ranked)
	matched := make([]memberEffect, len(ranked))
	for i, e := range ranked {
		matched[i].Effect = e
		if name != "" && e.Name != name && !slices.Contains(e.OutsideNames, name) {
			matched[i].member = name
		}
	}
	return matched
}

// A memberEffect is an effect that var_name may have narrowed to one member.
type memberEffect struct {
	effects.Effect
	member string
}

func coverageStep(r *effects.Result) string {
	switch r.Coverage {
	case effects.Partial:
		return "Treat an absent effect as unknown, because of " + strings.Join(r.Gaps, ", and ") + ". Read that code, or ask about its callees."
	case effects.Untracked:
		return "It ran only through a pointer, a virtual call or library code, so treat an absent effect as unknown, and read its code."
	case effects.NotExecuted:
		return "The profiled run never called it, so only the globals in its code are listed. Call gather_data with an input that reaches it."
	default:
		return ""
	}
}

// Shrink implements [mcptool.Shrinker].
func (out *sideEffectsOutput) Shrink(excess int) bool {
	if out.effectsReport == nil {
		return false
	}
	for _, list := range []*[]effectEntry{&out.Unknown, &out.Reads, &out.Writes} {
		if len(*list) > 0 {
			rest := strings.TrimSpace(strings.TrimPrefix(out.NextStep, out.cutStep()))
			*list, out.Truncated = without(*list, excess), true
			out.NextStep = sentences(out.cutStep(), rest)
			return true
		}
	}
	return false
}
