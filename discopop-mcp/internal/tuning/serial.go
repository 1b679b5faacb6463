package tuning

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops"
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
	var won []*loops.Loop
	parallel, saved := 0.0, 1-1/float64(max(threads, 2))
	for _, id := range selected {
		if loop := c.loop(id); loop != nil && !slices.ContainsFunc(selected, func(outer int) bool { return c.inside(id, outer) }) {
			won, parallel = append(won, loop), parallel+c.share(loop)
		}
	}
	scale := serialScale(parallel, saved, speedup)
	listed := map[*loops.Loop]SerialLoop{}
	for _, loop := range c.analysis.Loops {
		if share := min(c.serialShare(loop, won)*scale, 1); share >= worthListing {
			listed[loop] = SerialLoop{c.files[loop.FileID], loop.Line, round(share), round(1 / (1 - share*saved)), c.blocker(loop, lost)}
		}
	}
	for _, loop := range c.analysis.Loops {
		entry, ok := listed[loop]
		if ok && !slices.ContainsFunc(loop.Parents, func(outer *loops.Loop) bool {
			return listed[outer].Blocker == entry.Blocker && !outer.Inside(loop)
		}) {
			left = append(left, entry)
		}
	}
	slices.SortStableFunc(left, func(a, b SerialLoop) int { return cmp.Compare(b.Share, a.Share) })
	return left[:min(len(left), maxListed)]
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
func (c *catalog) serialShare(loop *loops.Loop, won []*loops.Loop) float64 {
	share := c.share(loop)
	for _, parallel := range won {
		if loop == parallel || loop.Inside(parallel) {
			return 0
		} else if parallel.Inside(loop) {
			share -= c.share(parallel)
		}
	}
	return share
}

func (c *catalog) blocker(loop *loops.Loop, lost func(id int) string) string {
	if len(loop.Blockers) > 0 && !loop.Blockers[0].Solved {
		return loop.Blockers[0].Text + " " + loop.Blockers[0].Remedy
	}
	for _, s := range slices.Backward(c.suggestions) {
		if reason := lost(s.ID); s.FileID == loop.FileID && s.Line == loop.Line && reason != "" {
			return fmt.Sprintf("Suggestion %d lost. %s", s.ID, reason)
		}
	}
	return "No dependence was found, but no pragma on it paid."
}
