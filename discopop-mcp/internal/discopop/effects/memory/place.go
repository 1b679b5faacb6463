// Package memory tells, from a function's syntax tree, what memory each of its accesses touches.
//
// The profiler names an access after a value in LLVM's code: "call" for an
// element of a vector, "*" for a captured variable or a global's member. This
// package finds the expression at the access's position, and names its variable.
package memory

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// A Place is memory, described by the variable that leads to it.
type Place struct {
	// Root is nil if no variable leads there, as with the result of a call.
	Root *syntax.Var
	// Depth counts the pointers and references followed: at 0 this is Root's own storage.
	// A standard container's elements count as part of the container.
	Depth int
	// Member is the first member on the way, if any.
	Member string
	// Element is set for an element of a standard container.
	Element bool
	// Call names the function whose result leads there, if Root is nil.
	Call string
}

var (
	// This is the root of what a method reaches through its object.
	This = &syntax.Var{Name: "this", Param: true}
	// temporary is the root of objects without a name, which no caller can see.
	temporary = &syntax.Var{Name: "a temporary"}
	// Temporary is the place of such an object.
	Temporary = Place{Root: temporary}
)

// Name returns what the source calls the place, or "" if it has no name.
func (p Place) Name() string {
	switch {
	case p.Root != nil && p.Root != temporary:
		return p.Root.Name
	case p.Call != "":
		return p.Call + "()"
	}
	return ""
}

// Through describes p anew, given that its root points or refers to target.
func (p Place) Through(target Place) Place {
	target.Depth += p.Depth - 1
	return target
}

func (p Place) deeper() Place {
	p.Depth++
	return p
}

// placeOf returns the memory that an lvalue designates.
func placeOf(n *syntax.Node) Place {
	switch {
	case n == nil:
		return Place{}
	case n.Is("MaterializeTemporaryExpr", "CompoundLiteralExpr", "StringLiteral", "PredefinedExpr"):
		return Temporary
	case n.Wraps() || n.IsCast() || n.IsOp(","):
		return placeOf(n.Kid(-1))
	case n.Is("DeclRefExpr"):
		return variablePlace(n.Var)
	case n.Is("MemberExpr"):
		return memberPlace(n)
	case n.Is("ArraySubscriptExpr"):
		return pointee(pointerOperand(n))
	case n.Is("UnaryOperator") && n.Op == "*":
		return pointee(n.Kid(0))
	case n.Is("UnaryOperator", "CompoundAssignOperator") || n.IsOp("="):
		return placeOf(n.Kid(0))
	case n.IsCall():
		return resultPlace(n)
	}
	return Place{}
}

func variablePlace(v *syntax.Var) Place {
	if v != nil && isReference(v) {
		return Place{Root: v, Depth: 1}
	}
	return Place{Root: v}
}

func isReference(v *syntax.Var) bool { return v.Type.IsReference() || v.Decl.Is("BindingDecl") }

func memberPlace(n *syntax.Node) Place {
	if n.Var != nil && n.Var.Static {
		return variablePlace(n.Var)
	}
	p := object(n)
	if p.Member == "" {
		p.Member = n.Name
	}
	if n.Var != nil && n.Var.Type.IsReference() {
		p.Depth++
	}
	return p
}

// object returns the object whose member is named.
func object(member *syntax.Node) Place {
	if member.Arrow {
		return pointee(member.Kid(0))
	}
	return placeOf(member.Kid(0))
}

// pointerOperand picks the pointer out of p[i], i[p], p + i and i + p.
func pointerOperand(n *syntax.Node) *syntax.Node {
	if second := n.Kid(1); second != nil && second.Type.IsPointer() {
		return second
	}
	return n.Kid(0)
}

// pointee returns the memory that a pointer, an iterator or a view leads to.
func pointee(n *syntax.Node) Place {
	switch {
	case n == nil:
		return Place{}
	case n.Op == "ArrayToPointerDecay" || n.Is("UnaryOperator") && n.Op == "&":
		return placeOf(n.Kid(0))
	case n.Wraps() || n.IsCast() || n.IsOp(",") || n.Is("CXXConstructExpr", "InitListExpr") && len(n.Kids) == 1:
		return pointee(n.Kid(-1))
	case n.Is("CXXThisExpr"):
		return Place{Root: This, Depth: 1}
	case n.Is("BinaryOperator") && n.IsOp("+", "-"):
		return pointee(pointerOperand(n))
	case n.IsCall() && !n.LValue:
		return resultPlace(n)
	}
	return placeOf(n).deeper()
}

// receiver returns the expression that a method or operator is applied to, and the object's place.
func receiver(call *syntax.Node) (*syntax.Node, Place) {
	switch callee := call.Callee(); {
	case call.Is("CXXOperatorCallExpr"):
		return call.Kid(1), placeOf(call.Kid(1))
	case callee.Is("MemberExpr") && call.Is("CXXMemberCallExpr"):
		return callee.Kid(0), object(callee)
	}
	return nil, Place{}
}

// resultPlace returns what a call's result points or refers to.
// A method is taken to hand out memory that its object leads to.
func resultPlace(call *syntax.Node) Place {
	name := call.Callee().Name
	on, p := receiver(call)
	switch {
	case on == nil && len(call.Args()) == 1 && access.Forwards(name):
		return placeOf(call.Kid(1))
	case on == nil:
		return Place{Call: name}
	case owns(on.Type):
		p.Element = true
		return p
	case accessor(call).Root == This:
		inner := accessor(call)
		p.Member, p.Element = cmp.Or(p.Member, inner.Member), inner.Element
		return inner.Through(p)
	case call.LValue && slices.Contains([]string{"operator++", "operator--", "operator+=", "operator-=", "operator="}, name):
		return p
	case call.Callee().Arrow:
		return p.deeper()
	}
	return pointee(on)
}

// accessor returns what a method of the project returns, if it ends with its only return and calls no other.
func accessor(call *syntax.Node) Place {
	method := call.Callee().Func
	if method == nil || method.Virtual || !method.Body.Kid(-1).Is("ReturnStmt") {
		return Place{}
	}
	last := method.Body.Kid(-1)
	if method.Body.Any(func(n *syntax.Node) bool {
		return n != last && n.Is("ReturnStmt") || n.IsCall() && n.Callee().Func != nil && n.Callee().Func.Body != nil
	}) {
		return Place{}
	}
	if call.LValue {
		return placeOf(last.Kid(0))
	}
	return pointee(last.Kid(0))
}

var containers = []string{
	"vector", "array", "valarray", "basic_string", "string", "deque", "list", "forward_list",
	"map", "multimap", "unordered_map", "set", "multiset", "unordered_set", "stack", "queue", "priority_queue",
}

// owns reports whether t is a standard container, or a pointer to one.
func owns(t syntax.Type) bool {
	class := syntax.Type(strings.TrimRight(string(t.Plain()), "* "))
	return strings.Contains(string(class), "std::") && slices.Contains(containers, class.Class())
}

// target returns the memory that a variable or parameter leads to when it is given this value.
func target(v *syntax.Var, value *syntax.Node) Place {
	if isReference(v) {
		return placeOf(value)
	}
	return pointee(value)
}
