package loops

import (
	"fmt"
	"maps"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// An array that only some iterations fill keeps an earlier iteration's values for the others, whatever the run showed.
//
//	if (changed[i]) for (j = 0; j < m; j++) row[j] = f(i, j);
//	out[i] = sum(row, m);
func init() { onVariable(specialCase, staleBuffer) }

func staleBuffer(v *shared) bool {
	if !v.isBuffer() || !v.all[0].Write || !writesSameElements(v) {
		return false
	}
	read := find(v.all, func(r *access.Access) bool { return !r.Write && !r.Covered && !filledOnEveryPath(v, r) })
	if read == nil {
		return false
	}
	w := v.all[0]
	text := fmt.Sprintf("Some iterations may not fill %s on %s, and then read on %s what an earlier one left in it.", edit.Quote(w.Name()), v.where(w.Site), v.where(read.Site))
	return v.found(Recurrence, w, Latent, text, "If no value is meant to carry over, fill or clear it in every iteration.")
}

// filledOnEveryPath looks at the conditions outside the inner loops; those inside may be what limits the read too.
func filledOnEveryPath(v *shared, read *access.Access) bool {
	var guards []*access.Guard
	for _, w := range filter(v.all, func(w *access.Access) bool { return w.Write && w.Order < read.Order }) {
		g := w.Guard
		for in := w.In; in != nil; in = in.Outer {
			g = in.Guard
		}
		guards = append(guards, g)
	}
	var fills func(*access.Guard) bool // whenever that code runs
	fills = func(g *access.Guard) bool {
		branches := map[*syntax.Node]int{}
		for _, inner := range directlyIn(g, guards) {
			if inner.Branch != nil && fills(inner) {
				branches[inner.Branch.Parent]++
			}
		}
		return slices.Contains(guards, g) || slices.Contains(slices.Collect(maps.Values(branches)), 2)
	}
	return fills(nil) || some(guards, func(g *access.Guard) bool {
		for ; g != nil; g = g.Outer {
			if fills(g) && holdsAt(v.Loop, g, read) {
				return true
			}
		}
		return false
	})
}

// directlyIn returns the guards just inside outer that lead to one of the given ones.
func directlyIn(outer *access.Guard, guards []*access.Guard) (inner []*access.Guard) {
	for _, g := range guards {
		for ; g != nil; g = g.Outer {
			if g.Outer == outer {
				inner = append(inner, g)
			}
		}
	}
	return distinct(inner)
}
