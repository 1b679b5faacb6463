package loops

import (
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// maxCallers is how many calls upwards a pointer is followed.
const maxCallers = 4

// An origin is where a pointer points or a reference refers: offset elements into base, if exact.
type origin struct {
	base   *syntax.Var // nil if unknown
	offset int64
	exact  bool
}

func (o origin) plus(other origin) origin {
	return origin{o.base, o.offset + other.offset, o.exact && other.exact}
}

// originOf follows an expression of fn through pointer arithmetic and the locals that are set once.
func (p *index) originOf(fn *syntax.Function, n *syntax.Node) origin {
	by := func(n *syntax.Node, sign int64) origin {
		return origin{offset: sign * access.Literal(n), exact: access.Literal(n) != 0 || n.Uncast().Is("IntegerLiteral")}
	}
	switch n = n.Uncast(); {
	case n.IsOp("+", "-") && n.Type.IsPointer():
		return p.originOf(fn, n.Kid(0)).plus(by(n.Kid(1), map[string]int64{"+": 1, "-": -1}[n.Op]))
	case n.IsOp("&") && len(n.Kids) == 1:
		if base, index := n.Kid(0).Bare().Subscript(); base != nil {
			return p.originOf(fn, base).plus(by(index, 1))
		}
		return p.originOf(fn, n.Kid(0))
	case n.Is("CXXMemberCallExpr") && n.Callee().Name == "data":
		return p.originOf(fn, n.Callee().Kid(0))
	case n.Variable() != nil:
		return p.originOfVariable(fn, n.Variable())
	}
	return origin{}
}

func (p *index) originOfVariable(fn *syntax.Function, v *syntax.Var) origin {
	values := p.valuesOf(v)
	value := v.Init
	if v.Type.IsPointer() && len(values) == 1 {
		value = values[0]
	} else if !v.Type.IsReference() {
		value = nil
	}
	if value != nil && !v.Param && v.Owner == fn && p.settledBefore(fn, value) {
		if o := p.originOf(fn, value); o.base != nil {
			return o
		}
	}
	moves := len(values) > 1 || v.Param && len(values) > 0
	return origin{base: v, exact: !v.Type.IsPointer() || !moves}
}

// settledBefore reports whether the pointers in an expression got their last values earlier in the function.
func (p *index) settledBefore(fn *syntax.Function, expr *syntax.Node) bool {
	return !expr.Any(func(n *syntax.Node) bool {
		if !n.Is("DeclRefExpr") || n.Var == nil || n.Var.Owner != fn {
			return false
		}
		isHandle := n.Var.Type.IsPointer() || n.Var.Type.IsReference()
		return isHandle && some(p.valuesOf(n.Var), func(value *syntax.Node) bool { return value == nil || value.Begin >= expr.Begin })
	})
}

// ownsMemory reports whether v is storage of its own, or only ever points to memory allocated for it.
func (p *index) ownsMemory(v *syntax.Var) bool {
	if !v.Type.IsPointer() || v.Param {
		return !v.Type.IsPointer() && !v.Type.IsReference() && v != access.This
	}
	values := p.valuesOf(v)
	return len(values) > 0 && (!v.Static || p.SeesAll(v.Name)) && every(values, func(n *syntax.Node) bool {
		return n.Uncast().Is("CXXNewExpr") || n.Uncast().Is("CallExpr") && access.Allocates(n.Uncast().Callee().Name)
	})
}

// meet tells how two origins in fn lie to each other: apart whenever fn runs, or
// in the same memory at some calls, with the second so many elements after the first.
func (p *index) meet(fn *syntax.Function, a, b origin, callers int) (apart bool, gaps []origin) {
	isParam := func(o origin) bool { return o.base.Param && o.base.Owner == fn && !p.ownsMemory(o.base) }
	switch {
	case a.base == nil || b.base == nil:
		return false, nil
	case a.base == b.base:
		return false, []origin{{a.base, b.offset - a.offset, a.exact && b.exact}}
	case !isParam(a) && !isParam(b):
		return p.ownsMemory(a.base) && p.ownsMemory(b.base), nil
	case some([]origin{a, b}, func(o origin) bool { return o.base.Owner == fn && !o.base.Static && p.ownsMemory(o.base) }):
		return true, nil // the caller cannot know of it
	}
	calls := p.calls[fn]
	apart = len(calls) > 0 && callers > 0 && !p.hasUnknownCallers(fn)
	for _, call := range filter(calls, func(access.Site) bool { return callers > 0 }) {
		given := func(o origin) origin {
			if !isParam(o) {
				return o
			}
			return p.originOf(call.Func, argumentFor(call, fn, o.base)).plus(o)
		}
		there, found := p.meet(call.Func, given(a), given(b), callers-1)
		apart, gaps = apart && there, append(gaps, found...)
	}
	return apart, distinct(gaps)
}
