package loops

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/ast"
)

// elements returns the number of elements of an array type, if it is a constant.
func elements(t ast.Type) (count int64, known bool) {
	if !t.IsArray() {
		return 0, false
	}
	count = 1
	for _, dimension := range strings.Split(string(t), "[")[1:] {
		n, err := strconv.ParseInt(strings.TrimSuffix(dimension, "]"), 10, 32)
		if err != nil {
			return 0, false
		}
		count = min(count*n, 1<<31)
	}
	return count, true
}

// subscripted splits base[index].
func subscripted(n *ast.Node) (base, index *ast.Node) {
	switch {
	case n.Is("ArraySubscriptExpr"):
		return n.Kid(0).Bare(), n.Kid(1)
	case n.Is("CXXOperatorCallExpr") && n.Callee().Name == "operator[]":
		return n.Kid(1).Bare(), n.Kid(2)
	}
	return nil, nil
}

// extent returns an expression, valid before the loop, for the number of
// elements that the group uses behind the pointer base, or "". It is never a
// number from the profile, since the tuned build may have other sizes.
func (q *inquiry) extent(g *group, base *ast.Node) string {
	var common string
	for i, a := range g.all {
		if bound := q.boundOf(a); i == 0 || bound == common {
			common = bound
		} else {
			common = ""
			break
		}
	}
	if common != "" {
		return common
	}
	v := base.Variable()
	switch {
	case v == nil:
		return ""
	case !v.Param:
		return q.allocated(v)
	case q.assignments(v) != nil || v.Owner != q.Func:
		return ""
	}
	// Clang's tree has only the pointer that a parameter such as h[BINS] decays to.
	if _, rest, isArray := strings.Cut(q.file.Source(v.Decl), "["); isArray && !v.Decl.EndsInMacro {
		if size := strings.TrimSuffix(rest, "]"); size != "" && !strings.ContainsAny(size, "[] ") {
			return size
		}
	}
	byByte := every(g.all, func(a *access.Access) bool {
		_, index := subscripted(a.Node)
		return index.Bare() != nil && index.Bare().Type.Plain() == "unsigned char"
	})
	if byByte && q.alwaysGiven(v, 256) {
		return "256"
	}
	return ""
}

// alwaysGiven reports whether each call passes the parameter v a buffer of at least count elements.
func (q *inquiry) alwaysGiven(v *ast.Var, count int64) bool {
	calls, enough := 0, true
	for _, f := range q.program.Functions {
		f.Body.Walk(func(n *ast.Node) bool {
			if n.Is("CallExpr", "CXXMemberCallExpr") && n.Callee().Func == q.Func {
				var size int64
				arg := n.Kid(1 + slices.Index(q.Func.Params, v)).Bare()
				if given := arg.Variable(); given != nil && given.Init.Uncast().IsCall() {
					size = access.Literal(allocationCount(given.Init))
				} else if arg != nil {
					size, _ = elements(arg.Type)
				}
				calls, enough = calls+1, enough && size >= count
			}
			return true
		})
	}
	return calls > 0 && enough
}

// allocationCount returns the n in calloc(n, sizeof x), malloc(n * sizeof x) or new T[n], or nil.
func allocationCount(n *ast.Node) *ast.Node {
	isSize := func(n *ast.Node) bool { return n.Uncast().Is("UnaryExprOrTypeTraitExpr") }
	call := n.Uncast()
	product := call.Kid(1).Uncast()
	switch {
	case call.Is("CXXNewExpr"):
		return call.Kid(0)
	case !call.Is("CallExpr"):
	case call.Callee().Name == "calloc" && isSize(call.Kid(2)):
		return call.Kid(1)
	case call.Callee().Name != "malloc" || !product.IsOp("*"):
	case isSize(product.Kid(1)):
		return product.Kid(0)
	case isSize(product.Kid(0)):
		return product.Kid(1)
	}
	return nil
}

// boundOf returns what one access's subscript stays below, or "".
func (q *inquiry) boundOf(a *access.Access) string {
	_, index := subscripted(a.Node)
	if a.Via != nil || index == nil {
		return ""
	}
	if in := q.Sweep(a); in != nil && in.Header.Step > 0 && index.Variable() == in.Header.Counter && q.validBefore(in.Header.Bound) {
		if in.Header.Test == "<=" {
			return q.file.Source(in.Header.Bound) + " + 1"
		}
		return q.file.Source(in.Header.Bound)
	}
	if v := index.Variable(); v != nil && v.Init != nil && q.Loop.Holds(v.Decl) && q.assignments(v) == nil {
		index = v.Init
	}
	switch index = index.Uncast(); {
	case index == nil:
	case index.IsOp("%") && q.validBefore(index.Kid(1)):
		return q.file.Source(index.Kid(1))
	case index.IsOp("&") && len(index.Kids) == 2 && q.validBefore(index.Kid(1)):
		return q.file.Source(index.Kid(1)) + " + 1"
	}
	return ""
}

// allocated returns the element count in the only allocation that v ever points to, or "".
func (q *inquiry) allocated(v *ast.Var) string {
	values := q.assignments(v)
	if v.Init != nil {
		values = append(values, v.Init)
	}
	if len(values) != 1 || values[0] == nil || v.File != q.file && values[0] == v.Init {
		return ""
	}
	if v.Static && slices.ContainsFunc(q.program.Functions, func(f *ast.Function) bool {
		return f != q.Func && f.Body.Any(func(n *ast.Node) bool { return n.IsOp("=") && n.Kid(0).Variable() == v })
	}) {
		return ""
	}
	count := allocationCount(values[0])
	if count == nil || !count.Type.IsInteger() || !q.validBefore(count) || count.Any(func(n *ast.Node) bool {
		return n.Is("DeclRefExpr") && n.Var != nil && slices.ContainsFunc(q.assignments(n.Var), func(set *ast.Node) bool { return set == nil || set.Begin > count.Begin })
	}) {
		return ""
	}
	for count.Wraps() && count.Kid(-1).Begin > count.Begin || count.Is("ImplicitCastExpr") {
		count = count.Kid(-1) // drops the parentheses that the source has, not those of a macro
	}
	return q.file.Source(count)
}

// assignments returns the values that the loop's function assigns to v; nil stands for any other change.
func (q *inquiry) assignments(v *ast.Var) []*ast.Node {
	var values []*ast.Node
	q.Func.Body.Walk(func(n *ast.Node) bool {
		switch {
		case n.Kid(0).Variable() != v:
		case n.IsOp("="):
			values = append(values, n.Kid(1))
		case n.Is("CompoundAssignOperator") || n.IsOp("++", "--"):
			values = append(values, nil)
		}
		return true
	})
	return values
}

// validBefore reports whether the text of n means the same just before the loop.
func (q *inquiry) validBefore(n *ast.Node) bool {
	return n != nil && isolated(n) && !n.Any(func(m *ast.Node) bool {
		switch {
		case m.IsCall() && !slices.Contains([]string{"size", "operator[]"}, m.Callee().Name), m.Is("CompoundAssignOperator"), m.IsOp("=", "++", "--"):
			return true
		case m.Is("DeclRefExpr") && m.Var != nil:
			return m.Var == q.Header.Counter || !q.inScope(m.Var) || m.Var.Type.IsNumber() && q.Writes(&access.Ref{Root: m.Var})
		}
		return false
	})
}

// inScope reports whether v is declared before the loop, in a block around it.
func (q *inquiry) inScope(v *ast.Var) bool {
	if v.Owner != q.Func || v.Param {
		return v.Owner == nil || v.Owner == q.Func || q.Func.Lambda && v.File == q.file && v.Decl.Begin < q.Loop.Begin
	}
	block := v.Decl.Parent
	for block.Is("DeclStmt", "DecompositionDecl") {
		block = block.Parent
	}
	return !q.Loop.Holds(v.Decl) && v.Decl.Begin <= q.Loop.Begin && block.Holds(q.Loop)
}

// isolated reports whether n's text is n alone, and not a macro that yields more.
func isolated(n *ast.Node) bool {
	if n.End <= n.Begin {
		return false
	}
	for inner := n; inner.Parent != nil && (n.BeginsInMacro || n.EndsInMacro); inner = inner.Parent {
		for _, sibling := range inner.Parent.Kids {
			if sibling != nil && sibling != inner && sibling.Begin < n.End && n.Begin < sibling.End {
				return false
			}
		}
		if !inner.Parent.Wraps() && !inner.Parent.Is("CompoundStmt") && inner.Parent.Begin == n.Begin && inner.Parent.End == n.End {
			return false
		}
	}
	return true
}
