package search

import (
	"cmp"
	"slices"
)

// elsewhere is the share by which an inner loop must exceed an outer one to show
// that it also runs outside it, so that selecting both can gain.
const elsewhere = 0.05

// pool holds the suggestions and how they exclude each other.
type pool struct {
	byID map[int]Suggestion
	// order has the most promising first, and an outer loop before its inner ones.
	order     []int
	outers    map[int][]int // the loops that each one runs wholly inside
	conflicts map[int][]int
	// original has, for each variant, the suggestion whose place in all this it shares.
	original map[int]int
}

func newPool(suggestions []Suggestion) pool {
	p := pool{byID: map[int]Suggestion{}, outers: map[int][]int{}, conflicts: map[int][]int{}, original: map[int]int{}}
	for _, c := range suggestions {
		if _, seen := p.byID[c.ID]; !seen {
			p.byID[c.ID], p.order = c, append(p.order, c.ID)
			for _, variant := range c.Variants {
				p.byID[variant], p.original[variant] = c, c.ID
			}
		}
	}
	around := map[int][]int{}
	for _, id := range p.order {
		around[id] = p.enclosing(id)
	}
	weight := map[int]float64{}
	for _, id := range p.order {
		c := p.byID[id]
		weight[id] = max(weight[id], c.weight())
		for _, other := range c.Conflicts {
			p.conflicts[id], p.conflicts[other] = append(p.conflicts[id], other), append(p.conflicts[other], id)
		}
		for _, outer := range around[id] {
			switch share := p.byID[outer].Share; {
			case slices.Contains(around[outer], id): // recursion nests each in the other
				p.conflicts[id] = append(p.conflicts[id], outer)
			case share == 0 || c.Share <= share+elsewhere:
				p.outers[id] = append(p.outers[id], outer)
				weight[outer] = max(weight[outer], c.weight())
			}
		}
	}
	slices.SortFunc(p.order, func(a, b int) int {
		return cmp.Or(cmp.Compare(weight[b], weight[a]), len(around[a])-len(around[b]),
			cmp.Compare(p.byID[b].Hotness.typicalShare(), p.byID[a].Hotness.typicalShare()), cmp.Compare(a, b))
	})
	return p
}

// enclosing follows NestedIn all the way out.
func (p pool) enclosing(id int) []int {
	found := []int{id}
	for i := 0; i < len(found); i++ {
		for _, outer := range p.byID[found[i]].NestedIn {
			if _, known := p.byID[outer]; known && !slices.Contains(found, outer) {
				found = append(found, outer)
			}
		}
	}
	return found[1:]
}

func (h Hotness) typicalShare() float64 {
	switch h {
	case "YES":
		return 0.5
	case "NO":
		return 0.001
	}
	return 0.1
}

// weight is the suggestion's share, or a stand-in from its class. A hotspot is
// never light, since that class was measured and the share may be a guess.
func (c Suggestion) weight() float64 {
	switch {
	case c.Share == 0:
		return c.Hotness.typicalShare()
	case c.Hotness == "YES":
		return max(c.Share, minGain)
	}
	return c.Share
}

func (p pool) originalOf(id int) int {
	if original, isVariant := p.original[id]; isVariant {
		return original
	}
	return id
}

func (p pool) inside(inner, outer int) bool {
	return slices.Contains(p.outers[p.originalOf(inner)], p.originalOf(outer))
}

// clash reports whether two suggestions make no sense together. A parallel loop
// inside another runs on one thread, and only adds overhead.
func (p pool) clash(a, b int) bool {
	first, second := p.originalOf(a), p.originalOf(b)
	return a != b && (first == second || slices.Contains(p.conflicts[first], second) || p.inside(a, b) || p.inside(b, a))
}

func (p pool) clashesWith(set Set, id int) bool {
	return slices.ContainsFunc(set, func(member int) bool { return p.clash(member, id) })
}

// with adds ids to a set, each displacing the members that it clashes with.
func (p pool) with(set Set, ids ...int) Set {
	for _, id := range ids {
		set = append(set.where(func(member int) bool { return member != id && !p.clash(member, id) }), id)
	}
	return slices.Sorted(slices.Values(set))
}

// compatible keeps each id that clashes with none kept before it.
func (p pool) compatible(ids []int) []int {
	var kept []int
	for _, id := range ids {
		if !p.clashesWith(kept, id) {
			kept = append(kept, id)
		}
	}
	return kept
}

// pick lists the suggestions for which keep holds, most promising first.
func (p pool) pick(keep func(id int) bool) []int { return Set(p.order).where(keep) }

// each returns set with each of ids added alone.
func (p pool) each(set Set, ids []int) []Set {
	sets := make([]Set, len(ids))
	for i, id := range ids {
		sets[i] = p.with(set, id)
	}
	return sets
}
