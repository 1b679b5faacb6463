package suggestion

import (
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/rewrite"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/summary"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

// A rewritten is a rewrite, with the share of the function that it covers if it is on no loop.
type rewritten struct {
	edit.Suggestion
	share float64
}

// rewrites finds what a pragma alone cannot make parallel, and records the reasons for what is not offered.
// Rivals are those for loops that can take a pragma too, and are likely to be faster with the rewrite.
func (w *writer) rewrites() (rivals, others []rewritten) {
	if w.analysis == nil {
		return nil, nil
	}
	shares := w.functionShares()
	suggestions, declined := rewrite.Suggest(w.analysis, shares)
	for _, s := range suggestions {
		r, at := rewritten{Suggestion: s}, s.Loops[0]
		if s.Kind == rewrite.Tasks {
			for _, fn := range w.analysis.Program.FunctionsAt(at) {
				r.share = max(r.share, shares[fn])
			}
		}
		if loop := w.analysis.At(at.File, at.Line); loop != nil && len(loop.Suggestions) > 0 {
			rivals = append(rivals, r)
		} else {
			others = append(others, r)
		}
	}
	for _, d := range declined {
		w.own.Declined = append(w.own.Declined, Declined{Line{w.fileID(d.File), d.Line}, d.Kind, d.Reason})
	}
	return rivals, others
}

func (w *writer) addRewrites(all []rewritten) {
	for _, r := range all {
		w.add(r.Suggestion, string(r.Kind), r.share)
	}
}

// untimedShare is enough to be tried, after the loops that are known to be hot.
const untimedShare = 0.05

// functionShares returns the part of the time spent in each hot function, with its callees.
// DiscoPoP's profile has no times, so there each function may be hot, and trials tell.
func (w *writer) functionShares() map[*syntax.Function]float64 {
	shares := map[*syntax.Function]float64{}
	if w.own.Samples == "" {
		for _, fn := range w.analysis.Program.Functions {
			shares[fn] = untimedShare
		}
		return shares
	}
	run, _ := summary.Load(w.project, w.project.Record(project.SampleStage)) // The analysis was made from it.
	for _, hot := range run.Functions {
		for _, fn := range w.analysis.Program.FunctionsAt(evidence.Place{File: hot.File, Line: max(hot.Line, 1)}) {
			if !w.runsInParallelLoop(fn, hot.Share) {
				shares[fn] = max(shares[fn], hot.Share)
			}
		}
	}
	return shares
}

// runsInParallelLoop reports a recursion whose calls a long loop can spread over the threads, which tasks could not better.
func (w *writer) runsInParallelLoop(fn *syntax.Function, share float64) bool {
	const manyIterations = 64
	return slices.ContainsFunc(w.analysis.Worthwhile(), func(l *loops.Loop) bool {
		return l.Verdict == loops.Parallel && l.Recursive && l.Func != fn && l.Longest >= manyIterations && l.Share >= 0.9*share
	})
}
