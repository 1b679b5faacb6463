package loops

import (
	"cmp"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/ast"
)

// Costs in the unit of one operator.
const (
	libraryCallCost = 15
	// recursionFactor stands for the unknown number of calls that a recursive function makes.
	recursionFactor = 30
	// guessedTrips stands for the iterations of a loop that the profiler did not count.
	guessedTrips = 20
)

// A load is the work of a piece of code, apart from the loops that it reaches.
type load struct {
	cost  float64
	loops map[*Loop]float64 // how many ways lead to each
}

func (l *load) add(other load) {
	l.cost += other.cost
	for loop, ways := range other.loops {
		l.loops[loop] += ways
	}
}

// A scale weighs code. A function is nil in it while it is being weighed.
type scale struct {
	*study
	functions map[*ast.Function]*load
	recursive map[*ast.Function]bool
}

func (s *scale) weigh(fn *ast.Function, nodes ...*ast.Node) load {
	total := load{loops: map[*Loop]float64{}}
	visit := func(n *ast.Node) bool {
		switch {
		case n.IsLoop() && !n.RunsOnce():
			if l := s.loopOf[n]; l != nil {
				total.loops[l]++
			}
			return false
		case n.Is("LambdaExpr") && n.Func != nil && !n.Parent.Is("VarDecl") && !n.Parent.Parent.Is("VarDecl"):
			if len(s.entered(n.Parent, fn, []*ast.Function{n.Func})) > 0 {
				total.add(s.function(n.Func))
			}
		case n.IsCall() || n.Is("CXXConstructExpr", "CXXTemporaryObjectExpr"):
			targets := s.resolve(n, fn)
			if len(targets) == 0 && n.Is("CallExpr") {
				total.cost += libraryCallCost
			}
			for _, f := range s.entered(n, fn, targets) {
				total.add(s.function(f))
			}
			total.cost++
		case n.Is("BinaryOperator", "UnaryOperator", "CompoundAssignOperator", "ArraySubscriptExpr"):
			total.cost++
		}
		return true
	}
	for _, n := range nodes {
		n.Walk(visit)
	}
	return total
}

func (s *scale) function(f *ast.Function) load {
	if known, ok := s.functions[f]; ok {
		if known == nil {
			s.recursive[f] = true
			return load{}
		}
		return *known
	}
	s.functions[f] = nil
	total := s.weigh(f, f.Body)
	if s.recursive[f] {
		total.cost *= recursionFactor
	}
	s.functions[f] = &total
	return total
}

// link finds each loop's parents, and estimates its share of the work: the
// operators in its text and its callees, times its iterations.
func (s *study) link() {
	weights := scale{s, map[*ast.Function]*load{}, map[*ast.Function]bool{}}
	own := map[*Loop]load{}
	// arrivals estimates how often each loop is reached, to divide its work among its parents.
	arrivals := map[*Loop]float64{}
	total := 0.0
	for _, fn := range s.program.Functions {
		if fn.Symbol == "main" {
			top := weights.function(fn)
			total += top.cost
			for l, ways := range top.loops {
				arrivals[l] += ways
				l.outermost = true
			}
		}
	}
	for _, l := range s.loops {
		first := s.instances[l][0]
		own[l] = weights.weigh(first.fn, first.node.Kids...)
		l.cost = own[l].cost
	}
	for _, l := range s.loops {
		for _, child := range s.loops {
			if ways := own[l].loops[child]; ways > 0 && child != l {
				l.children, child.Parents = append(l.children, child), append(child.Parents, l)
			}
		}
	}
	for _, l := range s.loops {
		s.separateCounts(l)
	}
	iterations := map[*Loop]float64{}
	var count func(*Loop) float64
	count = func(l *Loop) float64 {
		if known, ok := iterations[l]; ok {
			return known
		}
		iterations[l] = float64(l.Iterations)
		for _, parent := range l.Parents {
			arrivals[l] += own[parent].loops[l] * count(parent)
		}
		if l.Iterations == 0 {
			iterations[l] = max(arrivals[l], 1) * guessedTrips
		}
		return iterations[l]
	}
	for _, l := range s.loops {
		total += own[l].cost * count(l)
	}
	work := map[*Loop]float64{}
	var inclusive func(*Loop) float64
	inclusive = func(l *Loop) float64 {
		if known, ok := work[l]; ok {
			return known
		}
		sum := own[l].cost * iterations[l]
		work[l] = 0 // ends a cycle through recursion
		for _, child := range l.children {
			sum += inclusive(child) * own[l].loops[child] * iterations[l] / max(arrivals[child], 1)
		}
		work[l] = sum
		return sum
	}
	for _, l := range s.loops {
		l.Share = min(1, inclusive(l)/max(total, 1))
		l.outermost = l.outermost || len(l.Parents) == 0
	}
}

// separateCounts mends a defect of the profiler. It numbers loops anew in each
// file, and counts a loop for its caller's if the two have the same number:
// each call then looks like another entry of the caller's loop.
func (s *study) separateCounts(l *Loop) {
	if l.Entries > 0 || len(s.trace(s.instances[l][0].key).seen) == 0 {
		return
	}
	for _, caller := range l.Parents {
		if calls := caller.Entries - 1; caller.FileID != l.FileID && calls > 0 && caller.Iterations > calls {
			l.Iterations, l.Entries, l.longest = caller.Iterations-calls, calls, (caller.Iterations-calls)/calls
			caller.Iterations, caller.Entries, caller.longest = calls, 1, calls
			return
		}
	}
}

// parallelBelow returns the outermost loops within l that we cleared, the largest first.
func (l *Loop) parallelBelow() []*Loop {
	var found []*Loop
	seen := map[*Loop]bool{l: true}
	for queue := slices.Clone(l.children); len(queue) > 0; queue = queue[1:] {
		switch inner := queue[0]; {
		case seen[inner]:
		case inner.Verdict == Parallel:
			found = append(found, inner)
		default:
			queue = append(queue, inner.children...)
		}
		seen[queue[0]] = true
	}
	slices.SortStableFunc(found, func(a, b *Loop) int { return cmp.Compare(b.Share, a.Share) })
	return found
}
