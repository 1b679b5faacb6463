package access

import (
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/ast"
)

// A fate is what a piece of code does first with a variable's value.
type fate int

const (
	untouched fate = iota
	overwritten
	used
)

// ReadAfter reports whether the function may read the value that the loop leaves in its local variable v.
// The loop's own body does not count: the caller knows that it sets v first.
func (b *Body) ReadAfter(v *ast.Var) bool {
	for n := b.Loop; n.Parent != nil; n = n.Parent {
		parent := n.Parent
		switch {
		case parent.Is("CompoundStmt"):
			if f := b.fateIn(v, parent.Kids[slices.Index(parent.Kids, n)+1:]...); f != untouched {
				return f == used
			}
			if v.Decl != nil && parent.Holds(v.Decl) {
				return false
			}
		case parent.IsLoop():
			parts := partsOf(parent)
			if b.fateIn(v, append([]*ast.Node{parts.step, parts.test}, parts.body...)...) == used {
				return true
			}
		}
	}
	return false
}

func (b *Body) fateIn(v *ast.Var, list ...*ast.Node) fate {
	for _, n := range list {
		if f := b.fateOf(v, n); f != untouched {
			return f
		}
	}
	return untouched
}

func (b *Body) fateOf(v *ast.Var, n *ast.Node) fate {
	maybe := func(f fate) fate {
		if f == used {
			return used
		}
		return untouched
	}
	switch {
	case n == nil, n == b.Loop.Body(), n.Is("UnaryExprOrTypeTraitExpr"), n.Op == "ToVoid" && n.Kid(0).Variable() == v:
		return untouched
	case n.Is("DeclRefExpr") && n.Var == v:
		return used
	case n.IsOp("=") && n.Kid(0).Variable() == v:
		return max(overwritten, b.fateOf(v, n.Kid(1)))
	case n.Is("CXXMemberCallExpr") && among(n.Callee().Name, "clear assign") && n.Callee().Kid(0).Variable() == v:
		return overwritten
	case n.Is("CallExpr") && n.Callee().Name == "memset" && n.Kid(1).Variable() == v:
		return overwritten
	case n.Is("IfStmt", "ConditionalOperator") && len(n.Kids) <= 3:
		if f := b.fateOf(v, n.Kid(0)); f != untouched {
			return f
		}
		yes, no := b.fateOf(v, n.Kid(1)), b.fateOf(v, n.Kid(2))
		if yes == no {
			return yes
		}
		return maybe(max(yes, no))
	case n.IsLoop():
		parts := partsOf(n)
		if f := b.fateIn(v, append(parts.before, parts.test)...); f != untouched {
			return f
		}
		return maybe(b.fateIn(v, append(parts.body, parts.step)...))
	case n.Is("SwitchStmt", "CaseStmt", "DefaultStmt"):
		return maybe(b.fateIn(v, n.Kids...))
	}
	return b.fateIn(v, n.Kids...)
}
