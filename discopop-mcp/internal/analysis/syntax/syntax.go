// Package syntax gets clang's syntax trees of a project, and links them across translation units.
//
//	program, err := syntax.Parse(ctx, syntax.Request{Clang: clang, Build: log, Root: root, Home: root, Want: hotPlaces})
//
// Positions are byte offsets in the file of the enclosing function. A loop under an
// OpenMP directive is a plain loop; the directives are in [File.Pragmas].
package syntax

import (
	"slices"
	"strings"
)

// A Function is a declared function. Body is nil unless the project defines it.
type Function struct {
	Name    string // as the source spells it, with its class
	Symbol  string // the linker's name
	Type    string
	Class   string // the class of a method, without its namespace
	Virtual bool
	Lambda  bool
	File    *File
	Params  []*Var
	Inits   []*Node // a constructor's member initializers
	Body    *Node
	// Start is the offset of the definition, and Begin that of its name.
	Start, Begin int
}

// A Var is a variable, a parameter or a field.
type Var struct {
	Name string
	Type Type
	// Static is set for globals, static members and static locals.
	Static      bool
	ThreadLocal bool
	Param       bool
	Field       bool
	// Library is set for a variable that the project does not declare.
	Library bool
	// Record is the class of a field.
	Record *Record
	// Owner is the function that declares a local or a parameter.
	Owner *Function
	// Decl is the declaration; its last child is the initializer, if it has one.
	Decl *Node
	Init *Node
	// File is where Decl's offsets lie.
	File *File
}

// A Node is a statement, an expression or a local declaration.
type Node struct {
	Kind string
	// Op is an operator's spelling, a cast's kind or a literal's value.
	Op string
	// Name is the variable, member, function or label that the node names.
	Name string
	Type Type
	// Begin and End delimit the text. Code from a macro has the place where
	// the macro is used; see [File.Span] for its text.
	Begin, End int
	// Spelled is the offset at which the last token is written, even as a
	// macro's argument, or -1 if it comes from a macro's body. SpelledBegin is
	// the same for the first token.
	Spelled, SpelledBegin int
	// Var is the variable or field declared or named.
	Var *Var
	// Func is the function named, or a lambda's call operator.
	Func   *Function
	Parent *Node
	// Kids may hold nil, for the absent parts of a for statement.
	Kids []*Node

	Arrow, Postfix, LValue, Implicit bool
	// BeginsInMacro and EndsInMacro tell that the first or last token comes from a macro.
	BeginsInMacro, EndsInMacro bool
	HasElse                    bool
	// Floating is set on a compound assignment that computes in floating point.
	Floating bool
}

// Kid returns the i-th child, counted from the end if i is negative, or nil.
func (n *Node) Kid(i int) *Node {
	if n == nil {
		return nil
	}
	if i < 0 {
		i += len(n.Kids)
	}
	if i < 0 || i >= len(n.Kids) {
		return nil
	}
	return n.Kids[i]
}

// Is reports whether n exists and is of one of the kinds.
func (n *Node) Is(kinds ...string) bool { return n != nil && slices.Contains(kinds, n.Kind) }

// IsOp reports whether n is a built-in unary or binary operator with one of the spellings.
func (n *Node) IsOp(ops ...string) bool {
	return n.Is("BinaryOperator", "UnaryOperator", "CompoundAssignOperator") && slices.Contains(ops, n.Op)
}

// IsLoop reports whether n is a loop statement.
func (n *Node) IsLoop() bool { return n.Is("ForStmt", "CXXForRangeStmt", "WhileStmt", "DoStmt") }

// RunsOnce reports whether n is do { } while (0), the block of many macros.
func (n *Node) RunsOnce() bool {
	test := n.Kid(1).Uncast()
	return n.Is("DoStmt") && test.Is("IntegerLiteral", "CXXBoolLiteralExpr") && (test.Op == "0" || test.Op == "false")
}

// IsCall reports whether n calls a function, a method or an overloaded operator.
func (n *Node) IsCall() bool { return n.Is("CallExpr", "CXXMemberCallExpr", "CXXOperatorCallExpr") }

// Body returns the statement that a loop repeats.
func (n *Node) Body() *Node {
	if n.Is("DoStmt") {
		return n.Kid(0)
	}
	return n.Kid(-1)
}

// Wraps reports whether n only passes on the value of its child.
func (n *Node) Wraps() bool {
	return n.Is("ImplicitCastExpr", "ParenExpr", "ExprWithCleanups", "MaterializeTemporaryExpr",
		"CXXBindTemporaryExpr", "ConstantExpr", "SubstNonTypeTemplateParmExpr", "CXXRewrittenBinaryOperator") && len(n.Kids) > 0
}

// IsCast reports whether n is a cast that the source spells out.
func (n *Node) IsCast() bool {
	return n.Is("CStyleCastExpr", "CXXStaticCastExpr", "CXXFunctionalCastExpr", "CXXReinterpretCastExpr", "CXXConstCastExpr")
}

// Bare returns n without parentheses and the nodes that the compiler adds.
func (n *Node) Bare() *Node {
	for n.Wraps() {
		n = n.Kid(-1)
	}
	return n
}

// Uncast is like Bare, and removes explicit casts too.
func (n *Node) Uncast() *Node {
	for n.Wraps() || n.IsCast() {
		n = n.Kid(-1)
	}
	return n
}

// Variable returns the variable that the expression consists of, or nil.
func (n *Node) Variable() *Var {
	if n = n.Bare(); n.Is("DeclRefExpr") {
		return n.Var
	}
	return nil
}

// Callee returns the node that names what a call calls. Its Name is empty for a computed callee.
func (n *Node) Callee() *Node {
	if callee := n.Kid(0).Bare(); callee != nil {
		return callee
	}
	return &Node{}
}

// Args returns a call's arguments. An operator's first is its left operand.
func (n *Node) Args() []*Node {
	if len(n.Kids) == 0 {
		return nil
	}
	return n.Kids[1:]
}

// Subscript splits base[index], with the built-in or an overloaded operator. Both are nil for any other node.
func (n *Node) Subscript() (base, index *Node) {
	switch {
	case n.Is("ArraySubscriptExpr"):
		return n.Kid(0).Bare(), n.Kid(1)
	case n.Is("CXXOperatorCallExpr") && n.Callee().Name == "operator[]":
		return n.Kid(1).Bare(), n.Kid(2)
	}
	return nil, nil
}

// Written returns what a built-in assignment or increment writes, or nil.
func (n *Node) Written() *Node {
	if n.Is("CompoundAssignOperator") || n.IsOp("=", "++", "--") {
		return n.Kid(0).Bare()
	}
	return nil
}

// Holds reports whether inner is n or lies below it.
func (n *Node) Holds(inner *Node) bool {
	for ; inner != nil; inner = inner.Parent {
		if inner == n {
			return true
		}
	}
	return false
}

// Walk visits n and, where visit returns true, the nodes below. It does not enter lambdas.
func (n *Node) Walk(visit func(*Node) bool) {
	if n == nil || !visit(n) {
		return
	}
	for _, kid := range n.Kids {
		kid.Walk(visit)
	}
}

// Any reports whether match holds for n or a node below it.
func (n *Node) Any(match func(*Node) bool) bool {
	found := false
	n.Walk(func(m *Node) bool {
		found = found || match(m)
		return !found
	})
	return found
}

// Uses reports whether v is named in n.
func (n *Node) Uses(v *Var) bool {
	return n.Any(func(m *Node) bool { return m.Var == v && m.Kind == "DeclRefExpr" })
}

// Same reports whether two expressions are written alike, implicit conversions and parentheses aside.
func Same(a, b *Node) bool {
	a, b = a.Bare(), b.Bare()
	if a == nil || b == nil {
		return a == b
	}
	return a.Kind == b.Kind && a.Op == b.Op && a.Name == b.Name && a.Var == b.Var && slices.EqualFunc(a.Kids, b.Kids, Same)
}

// A Type is a type as clang prints it, with a top-level typedef resolved.
type Type string

// Plain removes a reference and the top-level qualifiers.
func (t Type) Plain() Type {
	s := strings.TrimRight(string(t), "& ")
	for _, q := range []string{"__restrict", "restrict", "volatile", "const"} {
		if rest, ok := strings.CutSuffix(s, q); ok && (strings.HasSuffix(rest, "*") || strings.HasSuffix(rest, " ")) {
			s = strings.TrimRight(rest, " ")
		}
	}
	if !strings.HasSuffix(s, "*") {
		s = strings.TrimPrefix(strings.TrimPrefix(s, "const "), "volatile ")
	}
	return Type(s)
}

// outer returns t without the arguments of templates.
func (t Type) outer() string {
	if !strings.Contains(string(t), "<") {
		return string(t)
	}
	var b strings.Builder
	depth := 0
	for _, r := range string(t) {
		switch {
		case r == '<':
			depth++
		case r == '>':
			depth--
		case depth == 0:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// IsReference reports whether t is a C++ reference.
func (t Type) IsReference() bool {
	return strings.HasSuffix(string(t), "&") || strings.Contains(t.outer(), "(&")
}

// IsPointer reports whether t is a pointer, or a reference to one.
func (t Type) IsPointer() bool {
	s := t.Plain().outer()
	if at := strings.Index(s, "(*"); at >= 0 {
		declarator, _, _ := strings.Cut(s[at:], ")")
		return !strings.Contains(declarator, "[")
	}
	return strings.HasSuffix(s, "*")
}

// IsArray reports whether t is a built-in array, or a reference to one.
func (t Type) IsArray() bool { return strings.HasSuffix(string(t), "]") && !t.IsPointer() }

// IsConst reports whether t, or what it points or refers to, is const.
func (t Type) IsConst() bool { return strings.HasPrefix(string(t), "const ") }

// IsFloating reports whether t is a floating-point type.
func (t Type) IsFloating() bool {
	return slices.Contains([]Type{"float", "double", "long double", "_Float16", "__float128"}, t.Plain())
}

// IsBool reports whether t is the boolean type of C or C++.
func (t Type) IsBool() bool { return t.Plain() == "bool" || t.Plain() == "_Bool" }

// IsInteger reports whether t is a built-in integer type.
func (t Type) IsInteger() bool {
	for word := range strings.FieldsSeq(string(t.Plain())) {
		if !slices.Contains([]string{"signed", "unsigned", "char", "short", "int", "long", "__int128", "bool", "_Bool"}, word) {
			return false
		}
	}
	return t != ""
}

// IsNumber reports whether t is a built-in arithmetic type.
func (t Type) IsNumber() bool { return t.IsFloating() || t.IsInteger() }

// Class returns the unqualified name of a class or template: "vector" for "const std::vector<int> &".
func (t Type) Class() string {
	s := t.Plain().outer()
	if at := strings.LastIndexAny(s, ": "); at >= 0 {
		s = s[at+1:]
	}
	return s
}
