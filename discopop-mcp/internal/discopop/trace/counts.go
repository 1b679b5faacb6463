package trace

import (
	"maps"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
)

// listLoops adds the loops that ran, and those that the profiler skips but main may reach.
// It returns the files with a loop that ran, but that the syntax tree lacks.
func (r *run) listLoops() (unmatched []string) {
	graph, executed := access.NewGraph(r.program, &r.Evidence), access.Places(r.Executed)
	reachable := map[*syntax.Node]bool{}
	if main := slices.IndexFunc(r.program.Functions, func(f *syntax.Function) bool { return f.Symbol == "main" }); main >= 0 {
		fn := r.program.Functions[main]
		graph.Reach(fn, fn.Body, func(n *syntax.Node) bool {
			if n.IsLoop() {
				reachable[n] = true
			}
			return true
		})
	}
	index, listed := map[*syntax.Node]int{}, map[loopKey]int{}
	functions := map[*syntax.Node]*syntax.Function{}
	for _, fn := range r.program.Functions {
		f, all := fn.File, access.Loops(fn)
		for _, n := range all {
			sameLine := slices.DeleteFunc(slices.Clone(all), func(m *syntax.Node) bool { return f.Line(m.Begin) != f.Line(n.Begin) })
			key := loopKey{profile.Location{File: f.ID, Line: f.Line(n.Begin)}, slices.Index(sameLine, n)}
			count := r.separateOnLine(r.count(f, n), sameLine, key.rank, index)
			l := evidence.Loop{
				Place: f.Place(n.Begin), Coverage: evidence.Complete, Entries: count.Entries, Iterations: count.Total, Observed: count.Total,
				Longest: max(count.Maximum, count.Total/max(count.Entries, 1)),
			}
			if skipped(fn) && reachable[n] {
				l.Coverage = evidence.NotRun
				l.Notes = []string{"DiscoPoP does not profile functions in an unnamed namespace, so only the source was checked, and the loop may not have run."}
			} else if count.Total == 0 && !executed.Within(f, n.Body()) {
				continue
			}
			if at, known := listed[key]; !known || r.Loops[at].Place != l.Place {
				r.describe(&l, r.trace(key))
				listed[key], r.Loops = len(r.Loops), append(r.Loops, l)
			}
			index[n], functions[n] = listed[key], fn
		}
	}
	for _, n := range slices.SortedFunc(maps.Keys(index), func(a, b *syntax.Node) int { return index[a] - index[b] }) {
		graph.Reach(functions[n], n.Body(), func(inner *syntax.Node) bool {
			if at, isLoop := index[inner]; isLoop {
				separateAcrossFiles(&r.Loops[index[n]], &r.Loops[at])
			}
			return !inner.IsLoop()
		})
	}
	return r.unmatchedFiles()
}

// count returns the iterations of a loop, which the profiler names after the first instruction that it repeats.
func (r *run) count(f *syntax.File, n *syntax.Node) profile.LoopRun {
	first := n.Kid(-2)
	switch {
	case n.Is("CXXForRangeStmt"):
		first = n.Kid(4)
	case n.Is("ForStmt"):
		first = n.Kid(2)
	}
	if first == nil || n.Is("DoStmt") || first.Uncast().Is("IntegerLiteral", "CXXBoolLiteralExpr") {
		for first = n.Body(); first.Is("CompoundStmt") && first.Kid(0) != nil; {
			first = first.Kid(0)
		}
	}
	for line := f.Line(first.Begin); line >= f.Line(n.Begin); line-- {
		if count, ran := r.counts[profile.Location{File: f.ID, Line: line}]; ran {
			return count
		}
	}
	return profile.LoopRun{}
}

// separateOnLine undoes the adding up of the counts of a nest on one line, by a guess at the outer loop's entries.
func (r *run) separateOnLine(count profile.LoopRun, sameLine []*syntax.Node, rank int, index map[*syntax.Node]int) profile.LoopRun {
	if len(sameLine) != 2 || !sameLine[0].Holds(sameLine[1]) || count.Entries <= 1 {
		return count
	}
	entries := int64(1)
	for around := sameLine[0].Parent; around != nil && entries == 1; around = around.Parent {
		if at, listed := index[around]; listed && 2*r.Loops[at].Iterations <= count.Entries {
			entries = max(r.Loops[at].Iterations, 1)
		}
	}
	outer := count.Entries - entries
	return []profile.LoopRun{{Total: outer, Entries: entries}, {Total: count.Total - outer, Entries: outer}}[rank]
}

// separateAcrossFiles undoes another. The profiler numbers loops anew in each file, and counts a
// loop for its caller's if the two have the same number: each call then looks like another entry.
func separateAcrossFiles(caller, l *evidence.Loop) {
	uncounted := l.Entries == 0 && len(l.Seen) > 0 && l.File != caller.File
	if calls := caller.Entries - 1; uncounted && calls > 0 && caller.Iterations > calls {
		l.Iterations, l.Entries, l.Longest = caller.Iterations-calls, calls, (caller.Iterations-calls)/calls
		caller.Iterations, caller.Entries, caller.Longest = calls, 1, calls
		l.Observed, caller.Observed = l.Iterations, caller.Iterations
	}
}

// unmatchedFiles goes by the files alone, since the compiler makes loops of its own to fill arrays.
func (r *run) unmatchedFiles() []string {
	files := map[string]bool{}
	for at, count := range r.counts {
		files[r.paths[at.File]] = files[r.paths[at.File]] || at.Known() && count.Total > 0
	}
	for _, fn := range r.program.Functions {
		delete(files, fn.File.Path)
	}
	maps.DeleteFunc(files, func(_ string, ran bool) bool { return !ran })
	return slices.Sorted(maps.Keys(files))
}
