package scaling

import (
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// reschedule gives a loop other schedules:
//
//	#pragma omp parallel for  →  #pragma omp parallel for schedule(dynamic)
func (a *accountant) reschedule(c *construct, schedules ...string) (offered []edit.Suggestion) {
	if !a.anyThreadMayRunAnyIteration(c) {
		return nil
	}
	w, ok := c.written()
	current, _ := c.Argument("schedule")
	for _, schedule := range schedules {
		if d := w.without("schedule").with("schedule(" + schedule + ")"); ok && strings.ReplaceAll(schedule, " ", "") != strings.ReplaceAll(current, " ", "") {
			offered = append(offered, c.suggestion(Schedule, d, "Divides the loop's iterations among the threads in another way.", w.replace(d)))
		}
	}
	return offered
}

// collapse shares out the iterations of two nested loops together:
//
//	#pragma omp parallel for  →  #pragma omp parallel for collapse(2)
//	for (c = 0; c < 3; c++)
//	  for (y = 0; y < height; y++)
func (a *accountant) collapse(c *construct) []edit.Suggestion {
	if !a.anyThreadMayRunAnyIteration(c) || c.has("collapse", "ordered", "lastprivate", "linear") || c.is("simd") {
		return nil
	}
	inner := c.stmt.Body()
	if inner.Is("CompoundStmt") && len(inner.Kids) == 1 {
		inner = inner.Kid(0)
	}
	if !inner.Is("ForStmt") || !c.stmt.Is("ForStmt") || len(c.fn.File.PragmasAbove(inner)) > 0 {
		return nil
	}
	outer, l := a.bodyOf(c.fn, c.stmt), a.Of(c.fn, inner)
	isRectangular := slices.ContainsFunc(outer.Inner, func(in *access.Inner) bool { return in.Node == inner && outer.Rectangular(in) })
	w, ok := c.written()
	if !ok || !isRectangular || l.Verdict != loops.Parallel || len(l.Suggestions) == 0 || !a.clausesCover(c, l) {
		return nil
	}
	d := w.with("collapse(2)")
	s := c.suggestion(Collapse, d, "Shares out the iterations of two nested loops together, so that there are enough for all threads.", w.replace(d))
	s.Assumptions = l.Suggestions[0].Assumptions
	for _, line := range l.Comment(s.Assumptions) {
		s.Edits[0].Text = c.fn.File.Indent(c.stmt.Begin) + line + "\n" + s.Edits[0].Text
	}
	return []edit.Suggestion{s}
}

// clausesCover reports whether the inner loop l needs no more than a pragma whose clauses c has already.
func (a *accountant) clausesCover(c *construct, l *loops.Loop) bool {
	needed := parseDirective(strings.TrimPrefix(l.Suggestions[0].Pragma, "#pragma omp "))
	isMissing := func(clause string) bool {
		return slices.ContainsFunc(needed.variables(clause), func(name string) bool { return !slices.Contains(c.variables(clause), name) })
	}
	return len(l.Suggestions[0].Edits) == 1 && !isMissing("private") && !isMissing("reduction") && !needed.has("firstprivate", "lastprivate", "linear", "if")
}

// anyThreadMayRunAnyIteration reports whether nothing relies on how c's iterations are divided.
func (a *accountant) anyThreadMayRunAnyIteration(c *construct) bool {
	if !c.is("for") || !c.stmt.IsLoop() || c.is("distribute") {
		return false
	}
	scope, siblings := c.fn.Body, 0
	if region := c.within("parallel"); region != nil {
		scope = region.stmt
	} else if c.has("nowait") {
		return false
	}
	for _, other := range a.constructs {
		if other.is("for") && scope.Holds(other.stmt) {
			// After nowait, a thread may read what it wrote in the same iterations of an earlier static loop.
			if siblings++; other.has("nowait") && !a.isLastLoop(other, scope) {
				return false
			}
		}
	}
	body := a.bodyOf(c.fn, c.stmt)
	return !asksForThread(scope) && !body.Cut && !a.keepsStateInThread(c, body, siblings == 1 && scope != c.fn.Body)
}

func (a *accountant) isLastLoop(c *construct, scope *syntax.Node) bool {
	for n := c.stmt.Parent; n != nil && scope.Holds(n); n = n.Parent {
		if n.IsLoop() {
			return false
		}
	}
	return !slices.ContainsFunc(a.constructs, func(later *construct) bool { return later.is("for") && scope.Holds(later.stmt) && later.Line > c.Line })
}

// keepsStateInThread reports whether an iteration sees what its thread's earlier ones left, as with a seed or
// a list for each thread. A thread's own sum does no harm if no other loop can use it, say as an offset.
func (a *accountant) keepsStateInThread(c *construct, body *access.Body, isOnlyLoop bool) bool {
	region := c.within("parallel")
	return slices.ContainsFunc(body.Accesses, func(x *access.Access) bool {
		isReduced := slices.Contains(c.variables("reduction"), x.Root.Name) || region != nil && slices.Contains(region.variables("reduction"), x.Root.Name)
		isGuarded := slices.ContainsFunc(a.constructs, func(guard *construct) bool {
			return guard.is("critical", "atomic", "ordered") && holdsSite(guard.stmt, x.Site)
		})
		switch {
		case x.Write || x.Covered || x.Root == body.Header.Counter || !body.Fixed(x.Ref) || !body.Writes(x.Ref):
			return false
		case x.Update != "":
			return !isReduced && !isGuarded && !isOnlyLoop
		}
		return !isGuarded
	})
}
