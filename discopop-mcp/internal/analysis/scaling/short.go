package scaling

import (
	"fmt"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// A region takes a few microseconds to start. These many iterations of a heavy and of a light body take about as long.
var leastTrips = []int{200, 4000}

// skipShortEntries runs a loop on one thread when it is short:
//
//	#pragma omp parallel for  →  #pragma omp parallel for if(n > 4000)
func (a *accountant) skipShortEntries(c *construct) (offered []edit.Suggestion) {
	if !c.isParallelLoop() || c.has("if", "collapse") || asksForThread(c.stmt) {
		return nil
	}
	body := a.bodyOf(c.fn, c.stmt)
	h := body.Header
	w, ok := c.written()
	if !ok || body.Trips > 0 || h.Flaw != "" || h.Step <= 0 || !isPlainValue(h.Bound) || !isPlainValue(h.Start) {
		return nil
	}
	isVariable := func(n *syntax.Node) bool { return n.Var != nil && (!n.Var.Static || !n.Var.Type.IsConst()) }
	if !h.Bound.Any(isVariable) && !h.Start.Any(isVariable) {
		return nil
	}
	trips := c.fn.File.Source(h.Bound)
	if !h.Start.Uncast().Is("IntegerLiteral") {
		trips += " - " + operand(c.fn.File, h.Start)
	}
	if c.is("simd") {
		trips = "parallel: " + trips
	}
	for _, least := range leastTrips {
		d := w.with(fmt.Sprintf("if(%s > %d)", trips, least))
		offered = append(offered, c.suggestion(IfClause, d, "Runs the loop on one thread when it is too short to repay the start of the others.", w.replace(d)))
	}
	return offered
}

// isPlainValue reports an integer sum or product that can be evaluated once more.
func isPlainValue(n *syntax.Node) bool {
	return n != nil && n.Type.IsInteger() && edit.Isolated(n) && !n.Any(func(m *syntax.Node) bool {
		return m.IsCall() && m.Callee().Name != "size" && m.Callee().Name != "operator[]" ||
			m.Is("BinaryOperator", "CompoundAssignOperator", "UnaryOperator") && !m.IsOp("+", "-", "*", "/")
	})
}

func operand(file *syntax.File, n *syntax.Node) string {
	if n.Bare().Is("BinaryOperator") {
		return "(" + file.Source(n) + ")"
	}
	return file.Source(n)
}

// removePragma makes a loop serial again.
func (a *accountant) removePragma(c *construct) []edit.Suggestion {
	if !c.isParallelLoop() || !a.isRightWithoutPragma(c) {
		return nil
	}
	w, ok := c.written()
	if !ok {
		return nil
	}
	s := c.suggestion(RemovedPragma, directive{}, "Removes a pragma with which the loop is slower than on one thread.", w.remove())
	s.Pragma = ""
	return []edit.Suggestion{s}
}

// isRightWithoutPragma checks that nothing reads the variables which the pragma's private copies left untouched.
func (a *accountant) isRightWithoutPragma(c *construct) bool {
	body := a.bodyOf(c.fn, c.stmt)
	if c.has("ordered", "copyin", "linear") || c.within("parallel") != c || c.outer != nil || asksForThread(c.stmt) || body.Header.Counter == nil {
		return false
	}
	if argument, _ := c.Argument("default"); argument == "private" || argument == "firstprivate" {
		return false
	}
	copied := append(c.variables("private", "firstprivate"), body.Header.Counter.Name)
	for _, in := range body.Inner {
		if c.has("collapse") && in.Header.Counter != nil {
			copied = append(copied, in.Header.Counter.Name)
		}
	}
	return !c.stmt.Any(func(n *syntax.Node) bool {
		v := n.Var
		if !n.Is("DeclRefExpr") || v == nil || c.stmt.Holds(v.Decl) || !slices.Contains(copied, v.Name) || slices.Contains(c.variables("lastprivate"), v.Name) {
			return false
		}
		isWritten := v == body.Header.Counter || body.Writes(&access.Ref{Root: v})
		// The next entry would start from what this one left in a firstprivate variable.
		return isWritten && (v.Static || v.Type.IsReference() || body.ReadAfter(v) || slices.Contains(c.variables("firstprivate"), v.Name))
	})
}

// parallelizeOuterLoop moves a pragma to a loop round it whose iterations are independent too:
//
//	for (i = 0; i < n; i++)         #pragma omp parallel for
//	  #pragma omp parallel for  →   for (i = 0; i < n; i++)
//	  for (j = 0; j < m; j++)         for (j = 0; j < m; j++)
func (a *accountant) parallelizeOuterLoop(c *construct) (offered []edit.Suggestion) {
	if !c.isParallelLoop() {
		return nil
	}
	for outer := c.stmt.Parent; outer != nil; outer = outer.Parent {
		if !outer.IsLoop() || a.around(outer) != nil {
			continue
		}
		l := a.Of(c.fn, outer)
		if l.Verdict != loops.Parallel || len(l.Suggestions) == 0 {
			continue
		}
		s, ok := l.Suggestions[0], true
		s.Kind, s.Reason, s.Edits = OuterRegion, "Moves the pragma to a loop further out, so that the threads start far less often.", slices.Clone(s.Edits)
		s.Loops = slices.Clone(s.Loops)
		for _, inner := range a.constructs {
			if inner.is("parallel") && outer.Holds(inner.stmt) {
				removals := a.removePragma(inner)
				if ok = ok && len(removals) > 0; ok {
					s.Edits, s.Loops = append(s.Edits, removals[0].Edits...), append(s.Loops, removals[0].Loops...)
				}
			}
		}
		if ok {
			offered = slices.Insert(offered, 0, s)
		}
	}
	return offered
}
