package rewrite

// A loop that stops at its first hit computes a batch ahead, and checks it in order.
//
//	for (n = 1; n < limit; n++)
//	  if (is_special(n)) break;
//
// becomes, in the batches of split.go,
//
//	#pragma omp parallel for schedule(dynamic)
//	for (int k = 0; k < count; k++) {
//	  long n = n_batch[k];
//	  is_special_batch[k] = is_special(n);
//	}
//	for (k = 0; k < count; k++) {
//	  if (is_special_batch[k]) break;
//	}
//	if (k < count) {
//	  n = n_batch[k];
//	  break;
//	}
//
// Whatever would last is left to the serial loop, so the iterations past the hit
// leave no trace. A test that needs the results, as in while (found < 10), is a hit too.

import (
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

func stopsAtHit(t *target) bool {
	awaits := func(w *access.Access) bool {
		return w.Write && w.Guard != nil && len(w.Path) == 0 && t.Header.Flaw != "" && t.test().Uses(w.Root)
	}
	return t.worthwhile() && (slices.ContainsFunc(t.Accesses, awaits) || slices.ContainsFunc(t.Exits, func(exit access.Site) bool {
		return slices.ContainsFunc(t.statements(), func(stmt *syntax.Node) bool { return stmt.Begin <= exit.Node.Begin && t.work(stmt) >= costly })
	}))
}

// overshoot returns a batch size that wastes a small part of the search.
func (b *batch) overshoot() int {
	if b.seen.Entries == 0 {
		return heavyBatch / 4
	}
	return int(min(max(b.seen.Iterations/b.seen.Entries/16, 4*minBatch), lightBatch))
}

// restores reports whether the head runs ahead with a variable that the code after the loop reads.
func (p *plan) restores(v *syntax.Var) bool {
	goesOn := slices.ContainsFunc(p.all, func(s *piece) bool {
		return s.stage == tail && (s.in == nil || s.exits && s.has(access.Throw) || len(jumps(s.node, "BreakStmt"))+len(jumps(s.node, "GotoStmt")) > 0)
	})
	return p.speculative && (goesOn || !p.isLocal(v)) && p.writtenIn(head, v) && !p.writtenIn(middle, v) && p.leavesValue(v)
}

// safeToOvershoot fails if the iterations past the hit could do harm, or be noticed.
func (b *batch) safeToOvershoot(h header) error {
	if !b.speculative {
		return nil
	}
	if b.step != nil && b.step.stage == tail {
		return declinef("The loop's step needs the result of the iteration before.")
	}
	bounded := h.test != "" || slices.ContainsFunc(b.in(head), func(s *piece) bool { return s.exits })
	for _, s := range b.all {
		if s.in == nil && s.stage == tail && (hasAssignment(s.node) || len(s.effects) > 0 || slices.ContainsFunc(s.uses, func(v *syntax.Var) bool { return b.writtenIn(head, v) })) {
			return declinef("The loop's test %s needs the results of the iterations before, and also their counter.", edit.Quote(b.original(s.node)))
		}
		for _, a := range s.accesses {
			if err := b.leavesNoTrace(s, a, h, bounded); err != nil {
				return err
			}
		}
	}
	if v := b.Header.Counter; v != nil && b.restores(v) && !b.restorable(v) {
		return declinef("The code after the loop reads %s, which would have run past the first hit.", edit.Quote(v.Name))
	}
	b.assume("the iterations just past the first hit can be computed without harm")
	return nil
}

func (b *batch) leavesNoTrace(s *piece, a *access.Access, h header, bounded bool) error {
	line := b.line(own(a.Site))
	switch {
	case s.stage == tail || a.Private():
	case !bounded && len(a.Path) > 0 && !b.isCopied(a.Root) && (b.FollowsCounter(a.Ref) || a.Root == b.walker()),
		!bounded && a.Indirect() && b.writtenIn(head, a.Root),
		!bounded && b.Header.Counter == nil && b.DataDependent(a.Ref) && !b.isCopied(a.Root):
		return declinef("Only the hit ends the loop, so line %d could read past the end of %s.", line, edit.Quote(a.Name()))
	case !a.Write || s.stage == middle:
	case a.Indirect() || !b.isLocal(a.Root):
		return declinef("Line %d would change %s for iterations past the first hit.", line, edit.Quote(a.Name()))
	case b.restores(a.Root) && (!b.restorable(a.Root) || !b.advances(s) && (h.lateTest != "" || b.followsExit(s)) || b.advances(s) && s != b.step && !b.followsAllExits(s)):
		return declinef("The code after the loop reads %s, which would have run past the first hit.", edit.Quote(a.Root.Name))
	}
	return nil
}

// restorable reports whether each way out of the loop passes the place where v gets its value back.
func (b *batch) restorable(v *syntax.Var) bool {
	return isScalar(v.Type) && b.isLocal(v) && !b.hasEffect(access.Throw) &&
		!slices.ContainsFunc(b.Exits, func(exit access.Site) bool { return exit.Node.Is("GotoStmt") })
}

func (b *batch) followsExit(s *piece) bool {
	return slices.ContainsFunc(b.all[:slices.Index(b.all, s)], func(p *piece) bool { return p.exits && p.stage == tail })
}

func (b *batch) followsAllExits(s *piece) bool {
	return !slices.ContainsFunc(b.all[slices.Index(b.all, s):], func(p *piece) bool { return p.exits && p.stage == tail })
}

// checkInOrder writes the tail of a loop that may end in it.
func (b *batch) checkInOrder(h header, body string) string {
	breaks := slices.ContainsFunc(b.Exits, func(exit access.Site) bool { return exit.Node.Is("BreakStmt") && b.pieceOf(exit.Node).stage == tail })
	if !breaks && h.lateTest == "" {
		return b.block(b.counting("int", b.k, b.count), body)
	}
	var restored []string
	for _, c := range b.crossings {
		if b.restores(c.v) {
			restored = append(restored, c.name+" = "+c.array+"["+b.k+"];")
		}
	}
	declaration := ""
	if !b.c89 {
		declaration = "int " + b.k + ";"
	}
	inBatch := b.k + " < " + b.count
	return lines(declaration, b.block(b.control("for", "%[1]s = 0; %[2]s; %[1]s++", b.k, allOf([]string{inBatch, h.lateTest})), body),
		b.block(b.control("if", "%s", inBatch), lines(restored...), "break;"))
}
