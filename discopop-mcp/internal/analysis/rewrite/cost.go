package rewrite

import (
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
)

// Costs are rough counts of operations. They only tell the work from the
// bookkeeping round it; trials measure the rest.
const (
	usualTrips    = 100
	libraryCost   = 25
	recursionCost = 5000
	// costly is the least work that is worth handing to another thread, even in bulk.
	costly = 60
	// heavy work is worth handing out one iteration at a time.
	heavy = 5000
)

// cost estimates what running code of fn once takes, with its callees.
func (c *context) cost(n *syntax.Node, fn *syntax.Function) float64 {
	if n == nil || n.Is("UnaryExprOrTypeTraitExpr") {
		return 0
	}
	var sum float64
	for _, kid := range n.Kids {
		sum += c.cost(kid, fn)
	}
	switch {
	case n.IsLoop() && !n.RunsOnce():
		return sum * c.trips(n, fn)
	case n.IsCall() || n.Is("CXXConstructExpr", "CXXTemporaryObjectExpr"):
		return sum + c.callCost(n, fn)
	case n.Is("BinaryOperator", "CompoundAssignOperator", "UnaryOperator", "ArraySubscriptExpr"):
		return sum + 1
	}
	return sum
}

func (c *context) callCost(call *syntax.Node, fn *syntax.Function) float64 {
	most := 1.0
	callees := c.analysis.Resolve(call, fn)
	if len(callees) == 0 && call.Is("CallExpr") {
		return libraryCost
	}
	for _, callee := range callees {
		if _, known := c.costs[callee]; !known {
			c.costs[callee] = recursionCost
			c.costs[callee] = c.cost(callee.Body, callee)
		}
		most = max(most, c.costs[callee])
	}
	return most
}

// trips estimates the iterations of one entry of a loop.
func (c *context) trips(loop *syntax.Node, fn *syntax.Function) float64 {
	h := access.ParseHeader(loop)
	if bound := access.Literal(h.Bound); bound > 0 && h.Step > 0 && h.Start.Uncast().Is("IntegerLiteral") {
		return float64(max(1, (bound-access.Literal(h.Start))/h.Step))
	}
	l := c.analysis.At(fn.File.Path, fn.File.Line(loop.Begin))
	if l == nil || l.Entries == 0 {
		return usualTrips
	}
	seen := float64(l.Iterations) / float64(l.Entries)
	if l.Coverage == evidence.Complete { // perhaps of a small input
		return max(seen, usualTrips)
	}
	return max(seen, 1)
}
