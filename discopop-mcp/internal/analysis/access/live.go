package access

import (
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// A fate is what a piece of code does first with a variable's value.
type fate int

const (
	untouched fate = iota
	overwritten
	used
)

// liveness follows the value of a variable, or of one of its fields, through the code outside a loop's body.
type liveness struct {
	v     *syntax.Var
	field string
	body  *syntax.Node
}

// ReadAfter reports whether the function may read the value that the loop leaves in v, or in its field if one is given.
// The loop's own body does not count: the caller knows that it sets v first.
func (b *Body) ReadAfter(v *syntax.Var, field ...string) bool {
	live := liveness{v, strings.Join(field, ""), b.Loop.Body()}
	for n := b.Loop; n.Parent != nil; n = n.Parent {
		parent := n.Parent
		switch {
		case parent.Is("CompoundStmt"):
			if f := live.fateIn(parent.Kids[slices.Index(parent.Kids, n)+1:]...); f != untouched {
				return f == used
			}
			if v.Decl != nil && parent.Holds(v.Decl) {
				return false
			}
		case parent.Is("CXXTryStmt") && slices.ContainsFunc(parent.Args(), func(handler *syntax.Node) bool { return live.fateOf(handler) == used }):
			return true
		case parent.IsLoop():
			parts := partsOf(parent)
			if live.fateIn(append([]*syntax.Node{parts.step, parts.test}, parts.body...)...) == used {
				return true
			}
		}
	}
	return false
}

// ReadFirst reports whether fn may read v before it sets it, the loop's body aside.
func (b *Body) ReadFirst(fn *syntax.Function, v *syntax.Var) bool {
	return liveness{v: v, body: b.Loop.Body()}.fateIn(append(slices.Clip(fn.Inits), fn.Body)...) == used
}

func (live liveness) fateIn(list ...*syntax.Node) fate {
	for _, n := range list {
		if f := live.fateOf(n); f != untouched {
			return f
		}
	}
	return untouched
}

func (live liveness) fateOf(n *syntax.Node) fate {
	v := live.v
	isField := func(n *syntax.Node) bool {
		return live.field != "" && n.Is("MemberExpr") && n.Var != nil && n.Kid(0).Variable() == v
	}
	maybe := func(f fate) fate {
		if f == used {
			return used
		}
		return untouched
	}
	switch {
	case n == nil, n == live.body, n.Is("UnaryExprOrTypeTraitExpr"), n.Op == "ToVoid" && n.Kid(0).Variable() == v:
		return untouched
	case n.Is("DeclRefExpr") && n.Var == v:
		return used
	case isField(n) && n.Name != live.field:
		return untouched
	case n.IsOp("=") && (n.Kid(0).Variable() == v || isField(n.Kid(0)) && n.Kid(0).Name == live.field):
		return max(overwritten, live.fateOf(n.Kid(1)))
	case n.Is("CXXMemberCallExpr") && among(n.Callee().Name, "clear assign") && n.Callee().Kid(0).Variable() == v:
		return overwritten
	case n.Is("CallExpr") && n.Callee().Name == "memset" && n.Kid(1).Variable() == v:
		return overwritten
	case n.Is("IfStmt", "ConditionalOperator") && len(n.Kids) <= 3:
		if f := live.fateOf(n.Kid(0)); f != untouched {
			return f
		}
		yes, no := live.fateOf(n.Kid(1)), live.fateOf(n.Kid(2))
		if yes == no {
			return yes
		}
		return maybe(max(yes, no))
	case n.IsLoop():
		parts := partsOf(n)
		if f := live.fateIn(append(parts.before, parts.test)...); f != untouched {
			return f
		}
		return maybe(live.fateIn(append(parts.body, parts.step)...))
	case n.Is("SwitchStmt", "CaseStmt", "DefaultStmt"):
		return maybe(live.fateIn(n.Kids...))
	}
	return live.fateIn(n.Kids...)
}
