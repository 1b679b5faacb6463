package loops

import (
	"cmp"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
)

// A conflict is two accesses, one a write, that different iterations make to the same memory.
type conflict struct {
	first, second *access.Access
	overlap       access.Overlap
	certainty     Certainty
	// ordered tells that first is known to be the earlier one.
	ordered bool
}

func (c conflict) kind() evidence.Kind {
	switch {
	case !c.second.Write:
		return evidence.Flow
	case !c.first.Write:
		return evidence.Anti
	}
	return evidence.Output
}

func overlapOf(l *Loop, a, b *access.Access) access.Overlap {
	if !a.Meets(b.Ref) {
		return access.Overlap{Kind: access.Unknown}
	}
	return l.Compare(a.Ref, b.Ref)
}

// observedConflicts returns those that the run showed, in program order.
func observedConflicts(l *Loop) (all []conflict) {
	for pair, sure := range l.run.pairs {
		c := conflict{first: pair[0], second: pair[1], overlap: overlapOf(l, pair[0], pair[1]), certainty: Proven, ordered: true}
		switch kind := c.overlap.Kind; {
		case isCounter(l, c.first), !sure && kind == access.Unlikely:
			continue
		case kind == access.Shifted && c.overlap.Distance < 0:
			continue // the dependence goes the other way in this loop
		case !sure && (kind == access.Unknown || !c.overlap.Exact):
			c.certainty = Doubted
		case c.first.Loose() && c.second.Loose() && c.kind() != evidence.Flow:
			c.certainty = Doubted // perhaps memory of the iteration's own
		}
		all = append(all, c)
	}
	slices.SortFunc(all, func(a, b conflict) int { return cmp.Or(byOrder(a.second, b.second), byOrder(a.first, b.first)) })
	return all
}

func isCounter(l *Loop, a *access.Access) bool { return a.Root == l.Header.Counter && !a.Indirect() }

// maxCompared bounds the distinct accesses to one variable whose subscripts are compared pair by pair.
const maxCompared = 400

// subscriptConflicts returns those that the source shows among the accesses to one variable.
func subscriptConflicts(l *Loop, accesses []*access.Access) (all []conflict) {
	if !some(accesses, isWrite) {
		return nil
	}
	type likeness struct {
		key, update          string
		write, guarded, runs bool
	}
	seen := map[likeness]bool{}
	unlike := filter(accesses, func(a *access.Access) bool {
		like := likeness{a.Key(), a.Update, a.Write, a.Guard != nil, l.run.ran(a.Site)}
		defer func() { seen[like] = true }()
		return !seen[like]
	})
	if len(unlike) > maxCompared {
		unlike, l.Cut = unlike[:maxCompared], true
	}
	for i, a := range unlike {
		for _, b := range unlike[i:] {
			if (a.Write || b.Write) && a.Meets(b.Ref) {
				if c := compare(l, a, b); c.certainty != 0 {
					all = append(all, c)
				}
			}
		}
	}
	return all
}

// compare gives a conflict of no certainty if a and b, in program order, have none.
func compare(l *Loop, a, b *access.Access) conflict {
	c := conflict{first: a, second: b, overlap: l.Compare(a.Ref, b.Ref)}
	if c.overlap.Distance < 0 || c.overlap.Kind != access.Shifted && !a.Write {
		c.first, c.second, c.overlap.Distance = b, a, -c.overlap.Distance
	}
	switch c.overlap.Kind {
	case access.Same:
		c.certainty = samePlace(l, c)
	case access.Shifted:
		c.certainty, c.ordered = fixedDistance(l, c), true
	case access.Unknown:
		c.certainty = unknownOverlap(l, c)
	case access.Never, access.Unlikely:
		if write := find([]*access.Access{a, b}, isWrite); c.overlap.Kind == access.Unlikely || throughOwnPointer(l, write) {
			l.undecided = append(l.undecided, write)
		}
	}
	if a.Guessed || b.Guessed {
		c.certainty = min(c.certainty, Doubted)
	}
	return c
}

// throughOwnPointer reports whether each iteration loads a pointer of its own, of which two may be equal.
//
//	rows[i][j] = 0;   // a double **
func throughOwnPointer(l *Loop, a *access.Access) bool {
	for i, step := range a.Path {
		if step.Pointer && l.FollowsCounter(&access.Ref{Path: a.Path[:i]}) {
			return true
		}
	}
	return false
}

// samePlace judges accesses that every iteration makes to one place.
//
//	t = a[i]; b[i] = t;
func samePlace(l *Loop, c conflict) Certainty {
	if g := singleIteration(l, c.first.Guard); g != nil && g == singleIteration(l, c.second.Guard) {
		return 0
	}
	unconditional := c.first.Guard == nil && (c.second.Guard == nil || !c.second.Write)
	if alwaysWritten := unconditional && l.run.innerLoopRan(c.first); alwaysWritten && c.overlap.Exact && l.Longest > 1 {
		return Proven
	}
	return Latent
}

// singleIteration returns the guard, if any, that lets only one iteration pass.
//
//	if (i == n - 1) last = a[i];
func singleIteration(l *Loop, g *access.Guard) *access.Guard {
	for ; g != nil && l.Header.Counter != nil; g = g.Outer {
		if cond := conditionOf(g).Bare(); cond.IsOp("==") && cond.Kid(0).Variable() == l.Header.Counter && l.ValidBefore(cond.Kid(1)) {
			return g
		}
	}
	return nil
}

// conditionOf returns the condition of an if whose first branch g is, or nil.
func conditionOf(g *access.Guard) *syntax.Node {
	if g.Branch == nil || !g.Branch.Parent.Is("IfStmt") || g.Branch.Parent.Kid(1) != g.Branch {
		return nil
	}
	return g.Branch.Parent.Kid(0)
}

// fixedDistance judges accesses whose places meet some iterations apart. That the run showed no
// dependence counts only where the source leaves room for that on every input.
//
//	a[i] = a[i - 1];                 // a conflict
//	if (x[i] > 0) a[i] = a[i - 1];   // a conflict on some input
//	if (i % 2) a[i] = a[i - 1];      // perhaps none
func fixedDistance(l *Loop, c conflict) Certainty {
	both := []*access.Access{c.first, c.second}
	longEnough := c.overlap.Distance < l.Longest
	switch {
	case c.overlap.Exact && longEnough && every(both, func(a *access.Access) bool { return a.Guard == nil && l.run.innerLoopRan(a) }):
		return Proven
	case c.overlap.Exact && !some(both, picksIterations):
		return Latent
	case longEnough && every(both, l.run.watched):
		l.undecided = append(l.undecided, find(both, isWrite))
		return 0
	}
	return Doubted
}

// picksIterations reports whether a condition may select every other iteration, as in a red-black sweep.
func picksIterations(a *access.Access) bool {
	for g := a.Guard; g != nil; g = g.Outer {
		if g.Branch == nil || g.Branch.Parent.Kid(0).Any(func(n *syntax.Node) bool { return n.IsOp("%", "&") }) {
			return true
		}
	}
	return false
}

// unknownOverlap judges a write whose subscript the source does not settle.
//
//	h[bin[i]]++;         // a histogram, even if this input hit no bin twice
//	a[perm[i]] = b[i];   // as the run shows
func unknownOverlap(l *Loop, c conflict) Certainty {
	write := c.first
	byData := l.DataDependent(write.Ref) && !write.Loose()
	watched := l.run.watched(write) && l.run.watched(c.second) && l.Longest > 1
	onlyUpdated := func(a *access.Access) bool { return a.Update != "" || !a.Meets(write.Ref) }
	switch accumulates := write.Update != "" && write.Update == c.second.Update; {
	case accumulates && byData && (!watched || every(l.Accesses, onlyUpdated)):
		return Latent
	case l.Longest < 2 || !l.run.watched(write) && !throughCursor(l, write):
		return Doubted
	}
	l.undecided = append(l.undecided, write)
	return 0
}

// throughCursor reports whether a write's subscript is a cursor, which is a blocker of its own.
//
//	out[n++] = v;
func throughCursor(l *Loop, write *access.Access) bool {
	return some(l.Accesses, func(a *access.Access) bool {
		return a.Cursor && !a.Private() && a.Root != write.Root && write.Node.Holds(a.Node)
	})
}
