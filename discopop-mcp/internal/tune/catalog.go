package tune

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/review"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/gather"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tune/search"
)

// catalog is the suggestions with what the profile says of their loops. Trials
// decide, so it makes do with whatever part of the profile can be read.
type catalog struct {
	project     *project.Project
	suggestions []suggestion.Suggestion
	declined    suggestion.Reasons
	files       map[int]string
	analysis    *loops.Analysis // nil if there is none
	// current says that the analysis describes the sources as they are.
	current bool
	// sampled says that the loops' shares were measured on the real input.
	sampled  bool
	hotspots map[profile.Location]profile.Hotspot
	// longest is the time of the longest region, which is the whole program.
	longest float64
}

func newCatalog(p *project.Project, survey *gather.Survey, all []suggestion.Suggestion) *catalog {
	c := &catalog{project: p, suggestions: all, declined: suggestion.LoadDeclined(p), hotspots: map[profile.Location]profile.Hotspot{}}
	c.files, _ = p.Files()
	c.analysis, _ = suggestion.Analyze(p)
	c.current, c.sampled = survey.Standing(p.SourceStage()).Current(), p.SourceStage() == project.SampleStage
	// Stale hotspots are of use only beside a profile of the same age.
	if standing := survey.Standing(project.HotspotStage); !c.sampled && (standing.Current() || standing.Done && !c.current) {
		regions, _ := profile.LoadHotspots(p.Dir)
		for _, region := range regions {
			if c.longest = max(c.longest, region.Max); region.Type == profile.HotspotLoop && region.Max >= c.hotspots[region.Location()].Max {
				c.hotspots[region.Location()] = region
			}
		}
	}
	return c
}

func (c *catalog) get(id int) suggestion.Suggestion {
	s, _ := suggestion.Find(c.suggestions, id)
	return s
}

// loop is nil for a suggestion whose loop is unknown.
func (c *catalog) loop(id int) *loops.Loop {
	s := c.get(id)
	return c.analysis.At(c.files[s.FileID], s.Line)
}

// share prefers measured time to the profile's count of work.
func (c *catalog) share(loop *loops.Loop) float64 {
	if loop == nil {
		return 0
	}
	if region, ok := c.hotspots[profile.Location{File: loop.Func.File.ID, Line: loop.Line}]; ok && c.longest > 0 {
		return region.Max / c.longest
	}
	return loop.Share
}

// shareOf is the part of the run time that a suggestion can shorten.
func (c *catalog) shareOf(id int) float64 { return cmp.Or(c.get(id).Share, c.share(c.loop(id))) }

// sameLoop reports whether two suggestions change a loop in common.
func (c *catalog) sameLoop(a, b int) bool {
	others := c.get(b).Lines()
	return slices.ContainsFunc(c.get(a).Lines(), func(at suggestion.Line) bool { return at.Line > 0 && slices.Contains(others, at) })
}

func (c *catalog) inside(inner, outer int) bool {
	a, b := c.loop(inner), c.loop(outer)
	return a != nil && b != nil && a != b && a.Inside(b)
}

// shownWrong says why no trial need be spent on a suggestion, if none need.
func (c *catalog) shownWrong(s suggestion.Suggestion) string {
	if judgement := s.Judge(c.loop(s.ID)); c.current && judgement.Status != review.NotRefuted {
		return judgement.Reason
	}
	return ""
}

// doubts are what the profile holds against suggestions that passed their trial.
func (c *catalog) doubts(ids project.IDs) (warnings []string) {
	for _, id := range ids {
		if reason := c.get(id).Judge(c.loop(id)).Reason; reason != "" && c.current && len(warnings) < 3 {
			warnings = append(warnings, fmt.Sprintf("Suggestion %d passed on these inputs, but may not on others. %s", id, reason))
		}
	}
	return warnings
}

func (c *catalog) forSearch(ids project.IDs) []search.Suggestion {
	all := make([]search.Suggestion, len(ids))
	for i, id := range ids {
		s := c.get(id)
		all[i] = search.Suggestion{
			ID: id, Share: c.shareOf(id), Hotness: search.Hotness(c.hotspots[profile.Location{File: s.FileID, Line: s.Line}].Hotness),
		}
		for _, other := range ids {
			if other != id && c.sameLoop(id, other) {
				all[i].Conflicts = append(all[i].Conflicts, other)
			} else if c.inside(id, other) {
				all[i].NestedIn = append(all[i].NestedIn, other)
			}
		}
	}
	return all
}

// culprits are the members of a set whose loops are on a race's stacks.
func (c *catalog) culprits(ids project.IDs, suspects []trial.Line) project.IDs {
	return slices.DeleteFunc(slices.Clone(ids), func(id int) bool {
		loop := c.loop(id)
		return loop == nil || !c.current || !slices.ContainsFunc(suspects, func(at trial.Line) bool {
			return c.project.Resolve(at.File) == loop.File && loop.Line <= at.Line && at.Line <= loop.EndLine
		})
	})
}

func round(x float64) float64 { return math.Round(x*100) / 100 }
