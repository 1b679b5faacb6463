package memory

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
)

// An Access is an expression that reads or writes memory.
type Access struct {
	Place
	Node  *syntax.Node
	Write bool
	// Bulk is set for the assignment of a whole struct: that is a memcpy, which the profiler does not see.
	Bulk bool
}

// A Function lists what the body of one function does.
type Function struct {
	Syntax   *syntax.Function
	Accesses []Access
	// Calls holds calls, constructions, and whatever else runs code: new, delete, atomics and asm.
	Calls   []*syntax.Node
	Lambdas []*syntax.Function
	// Escapes are the uses of globals that neither read nor write, such as taking an address.
	Escapes []*syntax.Node

	byName     map[string]*syntax.Var
	byLine     map[int][]int // the accesses that span a line
	values     map[*syntax.Var][]Place
	addressed  map[*syntax.Var]bool
	firstLeave int // the offset at which the first statement ends that can skip the rest
}

// Read walks a function that has a body.
func Read(tree *syntax.Function) *Function {
	f := &Function{
		Syntax: tree, byName: map[string]*syntax.Var{}, byLine: map[int][]int{},
		values: map[*syntax.Var][]Place{}, addressed: map[*syntax.Var]bool{}, firstLeave: tree.Body.End,
	}
	for _, param := range tree.Params {
		if param != nil {
			f.byName[param.Name] = param
		}
	}
	for _, init := range tree.Inits {
		init.Walk(f.visit)
	}
	tree.Body.Walk(f.visit)
	return f
}

func (f *Function) visit(n *syntax.Node) bool {
	switch {
	case n.Is("UnaryExprOrTypeTraitExpr", "CXXNoexceptExpr"): // sizeof evaluates nothing
		return false
	case n.Op == "LValueToRValue":
		f.add(Access{Place: placeOf(n.Kid(0)), Node: n})
	case n.IsOp("="):
		f.add(Access{Place: placeOf(n.Kid(0)), Node: n, Write: true, Bulk: isStruct(n.Type)})
		f.assign(n.Kid(0).Variable(), n.Kid(1))
	case n.Is("CompoundAssignOperator") || n.IsOp("++", "--"):
		f.add(Access{Place: placeOf(n.Kid(0)), Node: n})
		f.add(Access{Place: placeOf(n.Kid(0)), Node: n, Write: true})
	case n.Is("VarDecl", "BindingDecl", "DecompositionDecl") && n.Var != nil:
		f.declare(n)
	case n.Is("DeclRefExpr", "MemberExpr") && n.Var != nil && !n.Var.Field:
		f.use(n)
	case n.Is("LambdaExpr"):
		f.add(Access{Place: Temporary, Node: n, Write: true})
		if n.Func != nil {
			f.Lambdas = append(f.Lambdas, n.Func)
		}
	case n.IsCall() || n.Is("CXXConstructExpr", "CXXTemporaryObjectExpr", "CXXNewExpr", "CXXDeleteExpr", "AtomicExpr", "GCCAsmStmt"):
		f.call(n)
	case n.Is("ReturnStmt", "GotoStmt", "CXXThrowExpr"):
		f.firstLeave = min(f.firstLeave, n.End)
	}
	return true
}

func isStruct(t syntax.Type) bool {
	plain := string(t.Plain())
	return !t.IsPointer() && (strings.HasPrefix(plain, "struct ") || strings.HasPrefix(plain, "union "))
}

func (f *Function) add(access Access) {
	file := f.Syntax.File
	for line := file.Line(access.Node.Begin); line <= file.Line(access.Node.End); line++ {
		f.byLine[line] = append(f.byLine[line], len(f.Accesses))
	}
	f.Accesses = append(f.Accesses, access)
}

func (f *Function) declare(n *syntax.Node) {
	v := n.Var
	f.byName[v.Name] = v
	if v.Init == nil || v.Static {
		return
	}
	f.add(Access{Place: Place{Root: v}, Node: n, Write: true})
	f.values[v] = append(f.values[v], target(v, v.Init))
}

func (f *Function) assign(v *syntax.Var, value *syntax.Node) {
	if v != nil && !isReference(v) {
		f.values[v] = append(f.values[v], pointee(value))
	}
}

func (f *Function) call(n *syntax.Node) {
	callee := n.Callee()
	if n.Is("CXXOperatorCallExpr") && callee.Name == "operator=" {
		f.assign(n.Kid(1).Variable(), n.Kid(2))
		if callee.Func == nil || callee.Func.Body == nil {
			f.add(Access{Place: placeOf(n.Kid(1)), Node: n, Write: true, Bulk: true})
		}
	}
	if n.Is("CXXMemberCallExpr") && callee.Func != nil && callee.Func.Virtual {
		_, object := receiver(n)
		f.add(Access{Place: object, Node: n}) // it reads which class the object has
	}
	f.Calls = append(f.Calls, n)
}

// use notes a mention of a variable that lets other code reach it.
func (f *Function) use(n *syntax.Node) {
	v := n.Var
	if f.byName[v.Name] == nil {
		f.byName[v.Name] = v
	}
	user, operand := n.Parent, n
	for selectsPart(user) {
		user, operand = user.Parent, user
	}
	switch {
	case user == nil || user.Op == "LValueToRValue":
	case user.Kid(0) == operand && (user.IsOp("=", "++", "--") || user.Is("CompoundAssignOperator")):
	case v.Static:
		f.Escapes = append(f.Escapes, n)
	case v.Type.IsPointer():
		f.addressed[v] = true
	}
}

// selectsPart reports whether n designates an element or a field of its operand.
func selectsPart(n *syntax.Node) bool {
	switch {
	case n.Is("ImplicitCastExpr"):
		return n.Op != "LValueToRValue" && (n.Op == "ArrayToPointerDecay" && n.Parent.Is("ArraySubscriptExpr") || isSubscript(n.Parent))
	case n.Is("MemberExpr"):
		return n.Var != nil
	}
	return n.Is("ParenExpr", "ArraySubscriptExpr") || isSubscript(n)
}

// OnlyReads reports whether one of [Function.Escapes] hands its variable on as a constant.
func OnlyReads(use *syntax.Node) bool {
	return IsConstant(use.Var) || use.Parent.Op == "NoOp" && use.Parent.Type.IsConst() && !use.Type.IsPointer()
}

// IsConstant reports whether v itself cannot change.
func IsConstant(v *syntax.Var) bool {
	if strings.Contains(string(v.Type), "*") {
		return strings.Contains(string(v.Type), "*const")
	}
	return v.Type.IsConst()
}

// Variable returns a variable of that name that the function declares or uses, or nil.
func (f *Function) Variable(name string) *syntax.Var { return f.byName[name] }

// At finds the access that an instruction makes. name is the profiler's name for it, or "".
// Local scalars, whose accesses the profiler lists apart, match only when nothing else does.
func (f *Function) At(at profile.Position, write bool, name string) (Access, bool) {
	offset := f.Syntax.File.Offset(at.Line, at.Column)
	source := profile.SourceName(name)
	// Any other name is one of LLVM's, and says nothing.
	named := source == This.Name || f.byName[source] != nil
	if !named && IsTemporary(name) {
		return Access{Place: Temporary, Write: write}, true
	}
	var found []Access
	for _, i := range f.byLine[at.Line] {
		a := f.Accesses[i]
		if a.Write == write && a.Node.Begin <= offset && offset < a.Node.End && (!named || a.Name() == source) {
			found = append(found, a)
		}
	}
	indirect := slices.DeleteFunc(slices.Clone(found), func(a Access) bool {
		return a.Root != nil && (!a.Root.Static || profile.IsElement(name)) && a.Depth == 0 && a.Node.Kid(0).Variable() == a.Root
	})
	if len(indirect) > 0 {
		found = indirect
	}
	if len(found) == 0 {
		return Access{}, false
	}
	slices.SortStableFunc(found, func(a, b Access) int { return cmp.Compare(a.Node.End-a.Node.Begin, b.Node.End-b.Node.Begin) })
	// b->cells and b->cells[i] are read at one position, and only their marks tell them apart.
	level := max(strings.Count(name, "GEPRESULT_")-1, 0)
	if write || !named {
		level = 0
	}
	return found[min(level, len(found)-1)], true
}

// IsTemporary reports whether the profiler's name is that of an object which clang made.
func IsTemporary(name string) bool {
	if strings.Count(name, "GEPRESULT_") > 1 {
		return false // it only leads there
	}
	return slices.ContainsFunc([]string{"ref.tmp", "agg.tmp", "coerce", "tmp.coerce"}, func(stem string) bool {
		return strings.HasPrefix(profile.BaseName(name), stem)
	})
}

// Origin follows local pointers, references and iterators back to what they were set to.
// It stops at one that has several origins.
func (f *Function) Origin(p Place) Place {
	for range len(f.values) {
		v := p.Root
		if v == nil || p.Depth == 0 || v.Static || v.Param || f.addressed[v] || !isHandle(v) {
			break
		}
		var origins []Place
		walks := false // as in n = n->next
		for _, value := range f.values[v] {
			if value.Root != v {
				origins = append(origins, value)
			}
			walks = walks || value.Root == v && value.Depth > 1
		}
		if len(origins) != 1 {
			break
		}
		if p = p.Through(origins[0]); walks {
			p.Depth++
		}
	}
	return p
}

func isHandle(v *syntax.Var) bool {
	return isReference(v) || v.Type.IsPointer() || strings.Contains(v.Type.Class(), "iterator")
}

// Always reports whether n runs whenever the function does.
func (f *Function) Always(n *syntax.Node) bool {
	if n == nil || n.Begin >= f.firstLeave {
		return false
	}
	for ; n.Parent != nil; n = n.Parent {
		above := n.Parent
		branches := above.IsLoop() || above.Is("IfStmt", "SwitchStmt", "ConditionalOperator", "CXXCatchStmt") || above.IsOp("&&", "||")
		if branches && above.Kid(0) != n {
			return false
		}
	}
	return true
}
