package probe

import (
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// lastingVariables names the locals in memory that outlive a loop's iterations. The runtime takes the
// rest of the frame as new in each iteration, since the body's variables and those of inlined callees
// lie there. It fails if some lasting memory has no name; then a reused slot may look like a dependence.
//
//	double sum[3];               // lasting
//	for (int i = 0; i < n; i++) {
//		double d[3];             // the same address each time, but no dependence
func lastingVariables(instances []instance) (map[string]bool, bool) {
	names := map[string]bool{}
	for _, in := range instances {
		if makesNamelessMemory(in) {
			return nil, false
		}
		inner := map[string]bool{}
		for _, v := range inScope(in) {
			isHidden := inner[v.Name]
			inner[v.Name] = true
			switch {
			case !isInFrame(in.fn, v) || isHeaderVariable(in.loop, v):
			case isHidden || v.Name == "" || strings.Contains(in.fn.File.Source(v.Decl), "...") && v.Param:
				return nil, false
			default:
				names[v.Name] = true
			}
		}
	}
	return names, true
}

func makesNamelessMemory(in instance) bool {
	return in.fn.Body.Any(func(n *syntax.Node) bool {
		isAlloca := n.Is("CallExpr") && strings.HasSuffix(n.Callee().Name, "alloca")
		isPointedTo := n.Is("CompoundLiteralExpr") && (n.Type.IsArray() || n.Parent.IsOp("&"))
		return (isAlloca || isPointedTo) && n.Begin < in.loop.Body().Begin
	})
}

// inScope returns the locals that are declared where a loop's body begins, innermost first.
func inScope(in instance) (vars []*syntax.Var) {
	for n := in.loop.Body(); n.Parent != nil; n = n.Parent {
		for _, before := range slices.Backward(n.Parent.Kids[:slices.Index(n.Parent.Kids, n)]) {
			for before.Is("LabelStmt", "CaseStmt", "DefaultStmt") {
				before = before.Kid(-1)
			}
			before.Walk(func(decl *syntax.Node) bool {
				if decl.Is("VarDecl", "BindingDecl") && !decl.Implicit && decl.Var != nil {
					vars = append(vars, decl.Var)
				}
				return decl.Is("DeclStmt", "DecompositionDecl")
			})
		}
	}
	return append(vars, in.fn.Params...)
}

// isHeaderVariable finds the element of a range-based loop, which is new in each iteration, and a counter.
// Iterators stay unnamed too, and so in registers: the syntax says how they step.
func isHeaderVariable(loop *syntax.Node, v *syntax.Var) bool {
	if !loop.Holds(v.Decl) {
		return false
	}
	return !loop.Is("ForStmt") || loop.Kid(3).Uses(v)
}

// isInFrame reports whether a local has an address that the program can use.
func isInFrame(fn *syntax.Function, v *syntax.Var) bool {
	switch {
	case v.Static || v.Owner != fn || strings.HasPrefix(fn.File.Source(v.Decl), "register "):
		return false
	case v.Type.IsReference(): // It may keep a temporary alive.
		return !v.Param && v.Init.Any(func(n *syntax.Node) bool { return n.Is("MaterializeTemporaryExpr") })
	case !v.Type.IsNumber() && !v.Type.IsPointer():
		return v.Name != "" || !v.Param
	}
	return fn.Body.Any(func(n *syntax.Node) bool { return n.Is("DeclRefExpr") && n.Var == v && !isValueUse(n) })
}

// isValueUse reports whether a use only reads or assigns a variable.
func isValueUse(n *syntax.Node) bool {
	for n.Parent.Is("ParenExpr", "ConditionalOperator") {
		n = n.Parent
	}
	return n.Parent.Is("ImplicitCastExpr") && n.Parent.Op == "LValueToRValue" || n.Parent.Is("CompoundAssignOperator", "UnaryExprOrTypeTraitExpr") ||
		n.Parent.IsOp("=", "++", "--")
}
