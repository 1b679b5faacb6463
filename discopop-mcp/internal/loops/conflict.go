package loops

import (
	"cmp"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/ast"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/profile"
)

// A certainty tells how well a conflict is established.
type certainty int

const (
	// doubted: there are signs, and no more.
	doubted certainty = iota + 1
	// latent: the source shows it, but the profiled input did not.
	latent
	proven
)

// A conflict is two accesses, one a write, that different iterations make to the same memory.
type conflict struct {
	first, second *access.Access
	overlap       access.Overlap
	certainty     certainty
	// ordered tells that first is known to be the earlier one.
	ordered bool
}

func (c conflict) kind() profile.DepType {
	switch {
	case !c.second.Write:
		return profile.RAW
	case !c.first.Write:
		return profile.WAR
	}
	return profile.WAW
}

// A group is a written variable, or a field of one, with its conflicts.
type group struct {
	write     *access.Access
	conflicts []conflict
	// members are the accesses in the conflicts, and all those to the variable; both in program order.
	members, all []*access.Access
}

func (g *group) certainty() certainty {
	var best certainty
	for _, c := range g.conflicts {
		best = max(best, c.certainty)
	}
	return best
}

// maxCompared bounds the distinct accesses to one variable whose subscripts are compared pair by pair.
const maxCompared = 400

// groups finds the conflicts between iterations.
func (q *inquiry) groups() []*group {
	type groupKey struct {
		root  *ast.Var
		shape string
	}
	var groups []*group
	byKey := map[groupKey]*group{}
	byRoot := map[*ast.Var][]*access.Access{}
	var roots []*ast.Var
	for _, a := range q.Accesses {
		if !a.Private() && (a.Root != q.Header.Counter || a.Indirect()) {
			if byRoot[a.Root] == nil {
				roots = append(roots, a.Root)
			}
			byRoot[a.Root] = append(byRoot[a.Root], a)
		}
	}
	add := func(c conflict) {
		write := c.first
		if !write.Write || c.second.Write && len(c.second.Path) < len(write.Path) {
			write = c.second
		}
		// The parts of something that is also written whole belong to its group.
		for _, a := range byRoot[write.Root] {
			if a.Write && len(a.Path) < len(write.Path) && a.Meets(write.Ref) {
				write = a
			}
		}
		key := groupKey{write.Root, write.Shape()}
		if byKey[key] == nil {
			byKey[key] = &group{write: write}
			groups = append(groups, byKey[key])
		}
		byKey[key].conflicts = append(byKey[key].conflicts, c)
	}
	for _, root := range roots {
		q.compareAll(byRoot[root], add)
	}
	var sightings []conflict
	for pair, level := range q.observed {
		if c, ok := q.sightedConflict(pair, level); ok && (pair[0].Root != q.Header.Counter || pair[0].Indirect()) {
			sightings = append(sightings, c)
		}
	}
	slices.SortFunc(sightings, func(a, b conflict) int {
		return cmp.Or(cmp.Compare(q.order[a.second], q.order[b.second]), cmp.Compare(q.order[a.first], q.order[b.first]))
	})
	for _, c := range sightings {
		add(c)
	}
	for _, g := range groups {
		q.gather(g, byRoot[g.write.Root])
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(q.order[a.write], q.order[b.write]) })
	return groups
}

// gather fills in a group's accesses.
func (q *inquiry) gather(g *group, ofRoot []*access.Access) {
	// A mere suspicion must not turn a plain sum into a blocker of another kind.
	if g.certainty() == proven {
		g.conflicts = slices.DeleteFunc(g.conflicts, func(c conflict) bool {
			return c.certainty == doubted && c.overlap.Kind == access.Unknown && g.write.Update != "" && q.Fixed(g.write.Ref)
		})
	}
	inConflict, places := map[*access.Access]bool{}, map[string]bool{}
	for _, c := range g.conflicts {
		for _, a := range []*access.Access{c.first, c.second} {
			if !inConflict[a] {
				inConflict[a] = true
				g.members = append(g.members, a)
				places[a.Key()] = places[a.Key()] || a.Root == g.write.Root
			}
		}
	}
	for _, a := range ofRoot {
		if a.Meets(g.write.Ref) {
			g.all = append(g.all, a)
			if !inConflict[a] && places[a.Key()] {
				g.members = append(g.members, a)
			}
		}
	}
	slices.SortFunc(g.members, func(a, b *access.Access) int { return cmp.Compare(q.order[a], q.order[b]) })
}

func (q *inquiry) sightedConflict(pair [2]*access.Access, level sighting) (conflict, bool) {
	c := conflict{first: pair[0], second: pair[1], overlap: access.Overlap{Kind: access.Unknown}, certainty: proven, ordered: true}
	if pair[0].Meets(pair[1].Ref) {
		c.overlap = q.Compare(pair[0].Ref, pair[1].Ref)
	}
	switch kind := c.overlap.Kind; {
	case kind == access.Shifted && c.overlap.Distance < 0:
		return c, false // the dependence goes the other way in this loop
	case level == suspected && kind == access.Unlikely:
		return c, false
	case level == suspected && (kind == access.Unknown || !c.overlap.Exact):
		c.certainty = doubted
	case pair[0].Loose() && pair[1].Loose() && c.kind() != profile.RAW:
		c.certainty = doubted // perhaps memory of the iteration's own
	}
	return c, true
}

// compareAll reports the conflicts that the subscripts of one variable's accesses show.
func (q *inquiry) compareAll(accesses []*access.Access, report func(conflict)) {
	if !slices.ContainsFunc(accesses, func(a *access.Access) bool { return a.Write }) {
		return
	}
	type likeness struct {
		key, update          string
		write, guarded, runs bool
	}
	seen := map[likeness]bool{}
	distinct := slices.DeleteFunc(slices.Clone(accesses), func(a *access.Access) bool {
		like := likeness{a.Key(), a.Update, a.Write, a.Guard != nil, q.ran(a.Site)}
		defer func() { seen[like] = true }()
		return seen[like]
	})
	if len(distinct) > maxCompared {
		distinct, q.Cut = distinct[:maxCompared], true
	}
	for i, a := range distinct {
		for _, b := range distinct[i:] {
			if (a.Write || b.Write) && a.Meets(b.Ref) {
				if c, ok := q.compare(a, b); ok {
					report(c)
				}
			}
		}
	}
}

func (q *inquiry) compare(a, b *access.Access) (conflict, bool) {
	c := conflict{first: a, second: b, overlap: q.Compare(a.Ref, b.Ref)}
	if c.overlap.Distance < 0 || c.overlap.Kind != access.Shifted && !a.Write {
		c.first, c.second, c.overlap.Distance = b, a, -c.overlap.Distance
	}
	always := a.Guard == nil && b.Guard == nil
	watched := q.watched(a) && q.watched(b) && q.loop.longest > 1
	switch c.overlap.Kind {
	case access.Same:
		if g := q.singleIteration(a.Guard); g != nil && g == q.singleIteration(b.Guard) {
			return c, false
		}
		c.certainty = latent
		if q.loop.longest > 1 && c.first.Guard == nil && c.overlap.Exact && (b.Guard == nil || !b.Write) && q.innerLoopsRan(c.first) {
			c.certainty = proven
		}
	case access.Shifted:
		c.ordered = true
		switch {
		case always && c.overlap.Exact && c.overlap.Distance < q.loop.longest && q.innerLoopsRan(a) && q.innerLoopsRan(b):
			c.certainty = proven
		case watched && (c.kind() != profile.WAR || !q.readsBeforeWriting(c.second)) && c.overlap.Distance%3 != 0 && c.overlap.Distance < q.loop.longest:
			q.undecided = append(q.undecided, c.first.Name())
			return c, false // the profiler would have seen it
		case c.overlap.Exact && (always || !q.ran(a.Site) || !q.ran(b.Site) || !watched && !byParity(a.Guard) && !byParity(b.Guard)):
			c.certainty = latent
		default:
			c.certainty = doubted
		}
	case access.Unknown:
		write := c.first
		switch {
		case write.Update != "" && a.Update == b.Update && !write.Loose() && q.DataDependent(write.Ref) && (!watched || q.onlyUpdated(write)):
			c.certainty = latent // a histogram, even if this input hit no bin twice
		case !q.watched(write) && !q.onlyThroughCarriedScalar(write) || q.loop.longest < 2:
			c.certainty = doubted
		default:
			if q.DataDependent(write.Ref) && !write.Loose() {
				q.undecided = append(q.undecided, write.Name())
			}
			return c, false
		}
	case access.Never, access.Unlikely:
		return c, false
	}
	if a.Guessed || b.Guessed {
		c.certainty = doubted
	}
	return c, true
}

// readsBeforeWriting reports whether an iteration reads the element that it
// then writes. The profiler keeps only the last read, so that hides earlier ones.
func (q *inquiry) readsBeforeWriting(write *access.Access) bool {
	key := write.Key()
	return slices.ContainsFunc(q.Accesses[:q.order[write]], func(a *access.Access) bool { return !a.Write && a.Root == write.Root && a.Key() == key })
}

// singleIteration returns the guard, if any, that lets only one iteration pass, as i == n-1 does.
func (q *inquiry) singleIteration(g *access.Guard) *access.Guard {
	for ; g != nil; g = g.Outer {
		if g.Branch == nil || !g.Branch.Parent.Is("IfStmt") || g.Branch.Parent.Kid(1) != g.Branch || q.Header.Counter == nil {
			continue
		}
		if cond := g.Branch.Parent.Kid(0).Bare(); cond.IsOp("==") && cond.Kid(0).Variable() == q.Header.Counter && q.validBefore(cond.Kid(1)) {
			return g
		}
	}
	return nil
}

// byParity reports whether a condition may pick every other iteration, as in a red-black sweep.
func byParity(g *access.Guard) bool {
	for ; g != nil; g = g.Outer {
		if g.Branch == nil || g.Branch.Parent.Kid(0).Any(func(n *ast.Node) bool { return n.IsOp("%", "&") }) {
			return true
		}
	}
	return false
}

// onlyUpdated reports whether the loop does nothing to an array but accumulate in it.
func (q *inquiry) onlyUpdated(write *access.Access) bool {
	return every(q.Accesses, func(a *access.Access) bool { return a.Update != "" || !a.Meets(write.Ref) })
}

// onlyThroughCarriedScalar reports whether a write's subscript is a cursor, which is a blocker of its own.
func (q *inquiry) onlyThroughCarriedScalar(write *access.Access) bool {
	return slices.ContainsFunc(q.Accesses, func(a *access.Access) bool {
		return a.Cursor && !a.Private() && a.Root != write.Root && write.Node.Holds(a.Node)
	})
}

func (q *inquiry) innerLoopsRan(a *access.Access) bool {
	return a.In == nil || q.executed.within(a.In.Func.File, a.In.Node.Body())
}
