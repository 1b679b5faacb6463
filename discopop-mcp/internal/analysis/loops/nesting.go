package loops

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// Costs in the unit of one operator.
const (
	libraryCallCost = 15
	// recursionFactor stands for the unknown number of calls that a recursive function makes.
	recursionFactor = 30
	// guessedTrips stands for the iterations of a loop that was not counted.
	guessedTrips = 20
)

// work is that of a piece of code, apart from the judged loops that it reaches.
type work struct {
	cost  float64
	loops map[*Loop]float64 // how many ways lead to each
}

// An estimator adds up the work of code. A function is nil in it while it is being added up.
type estimator struct {
	*Analysis
	functions map[*syntax.Function]*work
	recursive map[*syntax.Function]bool
	measured  bool // the evidence has times
}

func (e *estimator) nodes(fn *syntax.Function, nodes ...*syntax.Node) work {
	total := work{loops: map[*Loop]float64{}}
	visit := func(n *syntax.Node) bool {
		if l := e.loopOf[n]; l != nil {
			total.loops[l]++
			return false
		}
		if n.IsLoop() && !n.RunsOnce() && (e.measured || e.Traced(fn)) {
			return false // it did not run, or took no time
		}
		for _, f := range e.Callees(n, fn) {
			callee := e.function(f)
			total.cost += callee.cost
			for l, ways := range callee.loops {
				total.loops[l] += ways
			}
		}
		if n.Is("CallExpr") && len(e.Resolve(n, fn)) == 0 {
			total.cost += libraryCallCost
		}
		if n.IsCall() || n.Is("BinaryOperator", "UnaryOperator", "CompoundAssignOperator", "ArraySubscriptExpr") {
			total.cost++
		}
		return true
	}
	for _, n := range nodes {
		n.Walk(visit)
	}
	return total
}

func (e *estimator) function(f *syntax.Function) work {
	if known, ok := e.functions[f]; ok {
		e.recursive[f] = e.recursive[f] || known == nil
		return *cmp.Or(known, &work{})
	}
	e.functions[f] = nil
	total := e.nodes(f, f.Body)
	if e.recursive[f] {
		total.cost *= recursionFactor
	}
	e.functions[f] = &total
	return total
}

// link finds each loop's parents and children, through calls too.
func (a *Analysis) link() {
	e := estimator{a, map[*syntax.Function]*work{}, map[*syntax.Function]bool{}, some(a.Loops, func(l *Loop) bool { return l.Share > 0 })}
	var top work
	if main := find(a.Program.Functions, func(f *syntax.Function) bool { return f.Symbol == "main" }); main != nil {
		top = e.function(main)
	}
	own := map[*Loop]work{}
	for _, l := range a.Loops {
		own[l] = e.nodes(l.Func, l.Node.Kids...)
		l.cost, l.Children = own[l].cost, filter(a.Loops, func(child *Loop) bool { return own[l].loops[child] > 0 && child != l })
		for _, child := range l.Children {
			child.Parents = append(child.Parents, l)
		}
	}
	for _, l := range a.Loops {
		l.outermost = top.loops[l] > 0 || len(l.Parents) == 0
	}
	if !e.measured {
		estimateShares(a.Loops, top, own)
	}
}

// estimateShares takes a loop's work to be the operators in its text and its callees, times its iterations.
func estimateShares(all []*Loop, top work, own map[*Loop]work) {
	// arrivals estimates how often each loop is reached, to divide its work among its parents.
	arrivals, iterations, inclusive := map[*Loop]float64{}, map[*Loop]float64{}, map[*Loop]float64{}
	var count, sum func(*Loop) float64
	count = func(l *Loop) float64 {
		if _, known := iterations[l]; !known {
			iterations[l], arrivals[l] = float64(l.Iterations), top.loops[l]
			for _, parent := range l.Parents {
				arrivals[l] += own[parent].loops[l] * count(parent)
			}
			iterations[l] = cmp.Or(iterations[l], max(arrivals[l], 1)*guessedTrips)
		}
		return iterations[l]
	}
	sum = func(l *Loop) float64 {
		if _, known := inclusive[l]; !known {
			inclusive[l] = 0 // ends a cycle through recursion
			each := l.cost
			for _, child := range l.Children {
				each += sum(child) * own[l].loops[child] / max(arrivals[child], 1)
			}
			inclusive[l] = each * iterations[l]
		}
		return inclusive[l]
	}
	total := top.cost
	for _, l := range all {
		total += l.cost * count(l)
	}
	for _, l := range all {
		l.Share = min(1, sum(l)/max(total, 1))
	}
}

// reach returns all that steps lead to from start, nearest first.
func reach[T comparable](start T, step func(T) []T) []T {
	found, seen := []T{start}, map[T]bool{start: true}
	for i := 0; i < len(found); i++ {
		for _, next := range step(found[i]) {
			if !seen[next] {
				found, seen[next] = append(found, next), true
			}
		}
	}
	return found[1:]
}

// Inside reports whether l runs within outer, at any depth and through calls.
func (l *Loop) Inside(outer *Loop) bool {
	return slices.Contains(reach(l, func(l *Loop) []*Loop { return l.Parents }), outer)
}

// pointInwards names the loops to parallelize instead of one that carries a flow.
func pointInwards(l *Loop) {
	const named = 4
	below := reach(l, func(inner *Loop) []*Loop {
		return filter(inner.Children, func(*Loop) bool { return inner.Verdict != Parallel })
	})
	below = filter(below, func(inner *Loop) bool { return inner.Verdict == Parallel && inner.Share >= l.Share/10 })
	slices.SortStableFunc(below, func(a, b *Loop) int { return cmp.Compare(b.Share, a.Share) })
	var lines []string
	for _, inner := range below[:min(len(below), named)] {
		line := fmt.Sprintf("line %d", inner.Line)
		if inner.Function != l.Function {
			line += " (in " + inner.Function + ")"
		}
		lines = append(lines, line)
	}
	for i, b := range l.Blockers {
		if b.Kind == Flow && len(lines) > 0 && !strings.HasPrefix(b.Remedy, "Split") {
			l.Blockers[i].Remedy = "Leave this loop serial, and parallelize within it, at " + enumerate(lines) + "."
		}
	}
}
