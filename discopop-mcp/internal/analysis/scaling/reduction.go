package scaling

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// A thread's copy of an array lies on its stack, which may be as small as 512 KiB.
const maxReducedBytes = 64 << 10

// reduce turns guarded updates into a reduction:
//
//	#pragma omp parallel for        #pragma omp parallel for reduction(+:sum)
//	for (...) {                     for (...) {
//	  #pragma omp critical     →      sum += f(i);
//	  sum += f(i);                  }
//	}
func (a *accountant) reduce(guard *construct) []edit.Suggestion {
	region := guard.within("parallel")
	if region == nil || !guard.is("critical", "atomic") {
		return nil
	}
	loop := outermostLoop(guard.stmt, cmp.Or(guard.within("for"), region).stmt)
	if loop == nil {
		return nil
	}
	body := a.bodyOf(guard.fn, loop)
	guards, updates, ok := a.guardedUpdates(guard, region, body)
	if !ok {
		return nil
	}
	owner := region
	for _, u := range updates {
		if !a.canReduce(u.Root, region, body) {
			return nil
		}
		// The region's clause gives the result only at its end. A loop's own combines it beside whatever runs meanwhile.
		if isUsedOutside(u.Root, region.stmt, loop) || u.Root.Static && region.stmt != loop && callsOutside(region.stmt, loop) {
			owner = guard.within("for")
			if owner == nil || owner.has("nowait") || slices.ContainsFunc(region.inner, func(c *construct) bool {
				return c.is("critical", "atomic", "task", "master", "masked") && !loop.Holds(c.stmt) || c.has("nowait")
			}) {
				return nil
			}
		}
	}
	w, ok := owner.written()
	d := w.directive
	var edits []edit.Edit
	for _, u := range updates {
		d = d.unshared(u.Root.Name).with("reduction(" + u.Update + ":" + u.Root.Name + ")")
	}
	for _, g := range guards {
		removal, written := unguard(g)
		edits, ok = append(edits, removal...), ok && written
	}
	if !ok {
		return nil
	}
	s := owner.suggestion(Reduction, d, "Gives each thread its own copy to update, and combines the copies once, in place of the "+guard.Name+" directive.", append(edits, w.replace(d))...)
	s.Loops[0] = guard.fn.File.Place(loop.Begin)
	return []edit.Suggestion{s}
}

func outermostLoop(n, within *syntax.Node) (loop *syntax.Node) {
	for n = n.Parent; n != nil && within.Holds(n); n = n.Parent {
		if n.IsLoop() && !n.RunsOnce() {
			loop = n
		}
	}
	return loop
}

// guardedUpdates returns one write for each variable that first guards, and all guards of those variables.
// It fails unless the loop only ever updates them, by one operator, and the guards protect nothing else.
func (a *accountant) guardedUpdates(first, region *construct, body *access.Body) (guards []*construct, updates []*access.Access, ok bool) {
	guards = []*construct{first}
	for i := 0; i < len(guards); i++ {
		if !a.onlyGuardsUpdates(guards[i], region, body) {
			return nil, nil, false
		}
		for _, x := range body.Accesses {
			if x.Write && !x.Private() && holdsSite(guards[i].stmt, x.Site) && !slices.ContainsFunc(updates, func(u *access.Access) bool { return u.Root == x.Root }) {
				updates = append(updates, x)
			}
		}
		for _, x := range body.Accesses {
			at := slices.IndexFunc(updates, func(u *access.Access) bool { return u.Root == x.Root })
			if at < 0 {
				continue
			}
			guard := a.around(x.Node)
			if x.Update == "" || x.Update != updates[at].Update || x.Via != nil || x.Cursor || x.Indirect() || !guard.is("critical", "atomic") {
				return nil, nil, false
			}
			if !slices.Contains(guards, guard) {
				guards = append(guards, guard)
			}
		}
	}
	return guards, updates, len(updates) > 0
}

func (a *accountant) onlyGuardsUpdates(guard, region *construct, body *access.Body) bool {
	if guard.is("atomic") {
		return !guard.has("read", "write", "capture", "compare", "seq_cst", "acq_rel", "release")
	}
	// A critical section also protects its calls, and its reads of what other critical sections write.
	isWrittenUnderGuard := func(x *access.Access) bool {
		return !x.Private() && x.Update == "" && slices.ContainsFunc(a.constructs, func(other *construct) bool {
			if other.is("critical") && region.stmt.Holds(other.stmt) && !body.Loop.Holds(other.stmt) {
				return other.stmt.Uses(x.Root) || other.stmt.Any((*syntax.Node).IsCall)
			}
			return other.is("critical") && slices.ContainsFunc(body.Accesses, func(y *access.Access) bool {
				return y.Write && y.Meets(x.Ref) && holdsSite(other.stmt, y.Site)
			})
		})
	}
	return !body.Cut && !slices.ContainsFunc(body.Effects, func(e access.Effect) bool { return holdsSite(guard.stmt, e.Site) }) &&
		!slices.ContainsFunc(body.Accesses, func(x *access.Access) bool { return holdsSite(guard.stmt, x.Site) && isWrittenUnderGuard(x) })
}

// canReduce reports whether v is a shared number or small array, and the loop reaches it only by its name.
func (a *accountant) canReduce(v *syntax.Var, region *construct, body *access.Body) bool {
	element := syntax.Type(strings.TrimSpace(strings.Split(string(v.Type), "[")[0]))
	size := a.sizeOf(v.Type)
	isPrivatized := func(c *construct) bool { return c.privatizes(v.Name) }
	return v != access.This && !v.ThreadLocal && !v.Field && (!v.Static || isFullyKnown(body)) &&
		element.IsNumber() && !v.Type.IsReference() && !strings.Contains(string(v.Type), "volatile") && size > 0 && size <= maxReducedBytes &&
		!region.stmt.Holds(v.Decl) && !isPrivatized(region) && !slices.ContainsFunc(region.inner, isPrivatized) &&
		!slices.ContainsFunc(region.inner, func(c *construct) bool { return c.is("task", "taskloop", "parallel") }) &&
		!region.stmt.Any(func(n *syntax.Node) bool { return n.Is("LambdaExpr") }) && !body.Loop.Kid(2).Uses(v)
}

func isUsedOutside(v *syntax.Var, scope, part *syntax.Node) bool {
	return scope.Any(func(n *syntax.Node) bool { return n.Is("DeclRefExpr") && n.Var == v && !part.Holds(n) })
}

func callsOutside(scope, part *syntax.Node) bool {
	return scope.Any(func(n *syntax.Node) bool {
		return n.IsCall() && !strings.HasPrefix(n.Callee().Name, "omp_") && !part.Holds(n)
	})
}

// unguard removes a directive, and the braces that it needed round a single statement.
func unguard(guard *construct) ([]edit.Edit, bool) {
	w, ok := guard.written()
	file, block := guard.fn.File, guard.stmt
	edits := []edit.Edit{w.remove()}
	if block.Is("CompoundStmt") && len(block.Kids) == 1 && block.Kid(0).Bare().Written() != nil && edit.Isolated(block) && block.Parent.Is("CompoundStmt") {
		if inside := strings.TrimSpace(string(file.Text[block.Begin+1 : block.End-1])); !strings.ContainsAny(inside, "\n#") && strings.HasSuffix(inside, ";") {
			edits = append(edits, edit.Replace(file, block, inside))
		}
	}
	return edits, ok
}
