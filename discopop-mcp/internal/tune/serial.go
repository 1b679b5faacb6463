package tune

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

// SerialLoop is a hot loop that the selection leaves serial.
type SerialLoop struct {
	File string `json:"file"`
	Line int    `json:"line"`
	// Share estimates its part of the time that is left.
	Share float64 `json:"share"`
	// MaxSpeedup is what running it on every thread would gain, by Amdahl's law.
	MaxSpeedup float64 `json:"max_further_speedup"`
	Blocker    string  `json:"blocker"`
}

// serialLoops lists the hottest loops that are left beside a selection with the
// given speedup. lost says why a suggestion was not selected.
func (c *catalog) serialLoops(selected project.IDs, threads int, speedup float64, lost func(id int) string) (left []SerialLoop) {
	const worthListing, maxListed = 0.05, 5
	if c.analysis == nil {
		return nil
	}
	var chosen []*loops.Loop
	parallel, saved := 0.0, 1-1/float64(max(threads, 2))
	// A loop that takes more time than is spent outside a parallel recursion must run in it, or around it.
	outside := 1.0
	for _, id := range selected {
		if c.loop(id) == nil {
			outside = min(outside, 1-c.get(id).Share)
		}
		if loop := c.loop(id); loop != nil && !slices.ContainsFunc(selected, func(outer int) bool { return c.inside(id, outer) }) {
			chosen, parallel = append(chosen, loop), parallel+c.share(loop)
		}
	}
	// The program's own parallel loops are not serial either.
	for _, loop := range slices.SortedStableFunc(slices.Values(c.analysis.Loops), func(a, b *loops.Loop) int { return cmp.Compare(c.share(b), c.share(a)) }) {
		if loop.Directive.Is("for") && !slices.ContainsFunc(chosen, func(other *loops.Loop) bool { return loop == other || loop.Inside(other) || other.Inside(loop) }) {
			chosen, parallel = append(chosen, loop), parallel+c.share(loop)
		}
	}
	scale := serialScale(parallel, saved, speedup)
	listed := map[*loops.Loop]SerialLoop{}
	for _, loop := range c.analysis.Loops {
		serial := c.serialShare(loop, chosen)
		// A time loop that is mostly parallel inside, or could be, is not the one to rewrite.
		if 2*min(serial, c.serialShare(loop, c.offeredWithin(loop))) < c.share(loop) {
			continue
		}
		if share := min(serial*scale, 1); share >= worthListing && c.share(loop) <= outside {
			listed[loop] = SerialLoop{loop.File, loop.Line, round(share), round(1 / (1 - share*saved)), c.blocker(loop, lost)}
		}
	}
	for _, loop := range c.analysis.Loops {
		entry, ok := listed[loop]
		if ok && !slices.ContainsFunc(loop.Parents, func(outer *loops.Loop) bool {
			around, isListed := listed[outer]
			return isListed && (strings.HasPrefix(around.Blocker, entry.Blocker) || entry.Blocker == noSuggestion) && !outer.Inside(loop)
		}) {
			// Added only now, since the loops of a nest share their blocker but not this reason.
			if entry.Blocker == dependence(loop) {
				entry.Blocker = strings.TrimSpace(entry.Blocker + " " + c.declined.At(loop.File, loop.Line))
			}
			left = append(left, entry)
		}
	}
	slices.SortStableFunc(left, func(a, b SerialLoop) int { return cmp.Compare(b.Share, a.Share) })
	return left[:min(len(left), maxListed)]
}

// offeredWithin returns the outermost parallel loops inside one that is blocked itself.
func (c *catalog) offeredWithin(outer *loops.Loop) []*loops.Loop {
	var inner []*loops.Loop
	for _, s := range c.suggestions {
		if loop := c.loop(s.ID); outer.Verdict == loops.Blocked && loop != nil && loop.Verdict == loops.Parallel &&
			loop.Inside(outer) && !outer.Inside(loop) && !slices.Contains(inner, loop) {
			inner = append(inner, loop)
		}
	}
	return slices.DeleteFunc(slices.Clone(inner), func(l *loops.Loop) bool { return slices.ContainsFunc(inner, l.Inside) })
}

// serialScale turns a serial loop's share of the profile into its share of the tuned
// program's time. A tiny input overrates set-up and printing, so the parallel
// part is taken to be at least what the measured speedup needs.
func serialScale(parallel, saved, speedup float64) float64 {
	if parallel >= 1 {
		return 0
	}
	actual := min(max(parallel, (1-1/speedup)/saved), 1)
	return (1 - actual) / (1 - parallel) / (1 - actual*saved)
}

// serialShare is a loop's share without the parallel loops in it.
func (c *catalog) serialShare(loop *loops.Loop, chosen []*loops.Loop) float64 {
	share := c.share(loop)
	for _, parallel := range chosen {
		if loop == parallel || loop.Inside(parallel) {
			return 0
		} else if parallel.Inside(loop) {
			share -= c.share(parallel)
		}
	}
	return share
}

func (c *catalog) blocker(loop *loops.Loop, lost func(id int) string) string {
	for _, s := range slices.Backward(c.suggestions) {
		if reason := lost(s.ID); c.loop(s.ID) == loop && reason != "" {
			return fmt.Sprintf("Suggestion %d was not selected. %s", s.ID, reason)
		}
	}
	return cmp.Or(dependence(loop), noSuggestion)
}

// dependence words the loop's first unsolved blocker with its remedy, if it has one.
func dependence(loop *loops.Loop) string {
	if len(loop.Blockers) == 0 || loop.Blockers[0].Solved {
		return ""
	}
	return strings.TrimSpace(loop.Blockers[0].Text + " " + loop.Blockers[0].Remedy)
}

const noSuggestion = "No dependence was found, but no pragma on it was faster."
