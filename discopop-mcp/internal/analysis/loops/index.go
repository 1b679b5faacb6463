package loops

import (
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// An index answers questions about the whole program, from one pass over it.
type index struct {
	*syntax.Program
	changes map[*syntax.Var][]change
	calls   map[*syntax.Function][]access.Site
	// addressed holds the functions that are named other than to call them.
	addressed map[*syntax.Function]bool
}

// A change gives a variable a value, which is nil unless it is a plain assignment.
type change struct {
	fn    *syntax.Function
	value *syntax.Node
}

func newIndex(program *syntax.Program) *index {
	p := &index{program, map[*syntax.Var][]change{}, map[*syntax.Function][]access.Site{}, map[*syntax.Function]bool{}}
	var fn *syntax.Function
	visit := func(n *syntax.Node) bool {
		if !n.Is("DeclRefExpr", "MemberExpr") {
			return true
		}
		use := n
		for use.Parent.Wraps() && use.Parent.Op != "LValueToRValue" {
			use = use.Parent
		}
		switch user, v := use.Parent, n.Variable(); {
		case n.Func != nil && user.IsCall() && user.Kid(0) == use && fn != nil && len(user.Args()) >= len(n.Func.Params):
			p.calls[n.Func] = append(p.calls[n.Func], access.Site{Node: user, Func: fn})
		case n.Func != nil:
			p.addressed[n.Func] = true
		case v == nil || user.Kid(0) != use && !user.IsCall():
		case user.IsOp("="):
			p.changes[v] = append(p.changes[v], change{fn, user.Kid(1)})
		case user.Is("CompoundAssignOperator"), user.IsOp("++", "--"), v.Type.IsPointer() && (user.IsOp("&") || user.IsCall()):
			p.changes[v] = append(p.changes[v], change{fn, nil})
		}
		return true
	}
	for _, v := range program.Globals {
		v.Init.Walk(visit)
	}
	for _, fn = range program.Functions {
		fn.Body.Walk(visit)
	}
	return p
}

// assignments returns the values that a function assigns to v, or with nil any function; nil stands for any other change.
func (p *index) assignments(fn *syntax.Function, v *syntax.Var) (values []*syntax.Node) {
	for _, c := range p.changes[v] {
		if fn == nil || c.fn == fn {
			values = append(values, c.value)
		}
	}
	return values
}

// valuesOf returns all that any function assigns to v, and its initializer.
func (p *index) valuesOf(v *syntax.Var) []*syntax.Node {
	if v.Init == nil {
		return p.assignments(nil, v)
	}
	return append(p.assignments(nil, v), v.Init)
}

// hasUnknownCallers reports whether a function may have calls that the index lacks.
func (p *index) hasUnknownCallers(f *syntax.Function) bool {
	return f.Virtual || f.Lambda || p.addressed[f] || f.Symbol != "main" && !p.SeesAll(f.Name)
}

// mayBeCalledIndirectly is like hasUnknownCallers, for the functions that lead to f too.
func (p *index) mayBeCalledIndirectly(f *syntax.Function) bool {
	return p.hasUnknownCallers(f) || some(reach(f, func(callee *syntax.Function) (callers []*syntax.Function) {
		for _, call := range p.calls[callee] {
			callers = append(callers, call.Func)
		}
		return callers
	}), p.hasUnknownCallers)
}

// argumentFor counts from the end, since an operator's object is an argument too.
func argumentFor(call access.Site, callee *syntax.Function, param *syntax.Var) *syntax.Node {
	return call.Node.Kid(slices.Index(callee.Params, param) - len(callee.Params))
}
