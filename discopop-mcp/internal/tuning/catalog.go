package tuning

import (
	"fmt"
	"math"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/pipeline"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/search"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggest"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial"
)

// catalog is the suggestions with what the profile says of their loops. Trials
// decide, so it makes do with whatever part of the profile can be read.
type catalog struct {
	project     *project.Project
	suggestions []suggest.Suggestion
	files       map[int]string
	analysis    *loops.Analysis // nil if there is none
	// current says that the analysis describes the sources as they are.
	current  bool
	hotspots map[profile.Location]profile.Hotspot
	// longest is the time of the longest region, which is the whole program.
	longest float64
}

func newCatalog(p *project.Project, survey *pipeline.Survey, all []suggest.Suggestion) *catalog {
	c := &catalog{project: p, suggestions: all, hotspots: map[profile.Location]profile.Hotspot{}}
	c.files, _ = p.Files()
	c.analysis, _ = suggest.Analyze(p)
	c.current = survey.Standing(project.ProfilerStage).Current()
	// Stale hotspots are of use only beside a profile of the same age.
	if standing := survey.Standing(project.HotspotStage); standing.Current() || standing.Done && !c.current {
		regions, _ := profile.LoadHotspots(p.Dir)
		for _, region := range regions {
			if c.longest = max(c.longest, region.Max); region.Type == profile.HotspotLoop && region.Max >= c.hotspots[region.Location()].Max {
				c.hotspots[region.Location()] = region
			}
		}
	}
	return c
}

func (c *catalog) get(id int) suggest.Suggestion {
	s, _ := suggest.Find(c.suggestions, id)
	return s
}

// loop is nil for a suggestion whose loop is unknown.
func (c *catalog) loop(id int) *loops.Loop {
	if c.analysis == nil {
		return nil
	}
	s := c.get(id)
	return c.analysis.At(s.FileID, s.Line)
}

// share prefers measured time to the profile's count of work.
func (c *catalog) share(loop *loops.Loop) float64 {
	if loop == nil {
		return 0
	}
	if region, ok := c.hotspots[profile.Location{File: loop.FileID, Line: loop.Line}]; ok && c.longest > 0 {
		return region.Max / c.longest
	}
	return loop.Share
}

func (c *catalog) sameLoop(a, b int) bool {
	first, second := c.get(a), c.get(b)
	return first.Line > 0 && first.FileID == second.FileID && first.Line == second.Line
}

func (c *catalog) inside(inner, outer int) bool {
	a, b := c.loop(inner), c.loop(outer)
	return a != nil && b != nil && a != b && a.Inside(b)
}

// refuted says why no trial need be spent on a suggestion, if none need.
func (c *catalog) refuted(s suggest.Suggestion) string {
	if judgement := s.Judge(c.analysis); c.current && judgement.Status != loops.NotRefuted {
		return judgement.Reason
	}
	return ""
}

// doubts are what the profile holds against suggestions that passed their trial.
func (c *catalog) doubts(ids project.IDs) (warnings []string) {
	for _, id := range ids {
		if reason := c.get(id).Judge(c.analysis).Reason; reason != "" && c.current && len(warnings) < 3 {
			warnings = append(warnings, fmt.Sprintf("Suggestion %d passed on these inputs, but may not on others. %s", id, reason))
		}
	}
	return warnings
}

func (c *catalog) candidates(ids project.IDs) []search.Candidate {
	candidates := make([]search.Candidate, len(ids))
	for i, id := range ids {
		s := c.get(id)
		candidate := search.Candidate{
			ID: id, Share: c.share(c.loop(id)), Hotness: search.Hotness(c.hotspots[profile.Location{File: s.FileID, Line: s.Line}].Hotness),
		}
		for _, other := range ids {
			if other != id && c.sameLoop(id, other) {
				candidate.SameLoop = append(candidate.SameLoop, other)
			} else if c.inside(id, other) {
				candidate.NestedIn = append(candidate.NestedIn, other)
			}
		}
		candidates[i] = candidate
	}
	return candidates
}

// culprits are the members of a set whose loops are on a race's stacks.
func (c *catalog) culprits(ids project.IDs, suspects []trial.Line) project.IDs {
	return slices.DeleteFunc(slices.Clone(ids), func(id int) bool {
		loop := c.loop(id)
		return loop == nil || !c.current || !slices.ContainsFunc(suspects, func(at trial.Line) bool {
			return c.project.Resolve(at.File) == c.files[loop.FileID] && loop.Line <= at.Line && at.Line <= loop.EndLine
		})
	})
}

func round(x float64) float64 { return math.Round(x*100) / 100 }
