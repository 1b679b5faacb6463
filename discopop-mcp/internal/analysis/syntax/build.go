package syntax

import (
	"cmp"
	"strings"
)

// A builder converts the nodes of one function, or of one global's initializer.
type builder struct {
	*linker
	file       *File
	owner      *Function
	begin, end int
}

func (b *builder) node(raw *rawNode, parent *Node) *Node {
	if raw == nil || raw.Kind == "" {
		return nil
	}
	n := &Node{
		Kind: intern(raw.Kind), Op: intern(cmp.Or(raw.Opcode, raw.CastKind)), Name: intern(raw.Name),
		Type: raw.Type.resolved(), Parent: parent, Arrow: raw.Arrow, Postfix: raw.Postfix,
		LValue: raw.Category == "lvalue", Implicit: raw.Implicit || raw.Unwritten, HasElse: raw.HasElse,
		Floating: raw.Compute != nil && raw.Compute.resolved().IsFloating(),
	}
	b.place(n, raw)
	if len(raw.Value) > 0 && raw.Kind != "StringLiteral" {
		n.Op = strings.Trim(string(raw.Value), `"`)
	}
	switch raw.Kind {
	case "VarDecl", "ParmVarDecl", "DecompositionDecl", "BindingDecl":
		n.Var = b.variable(raw, n)
	case "DeclRefExpr":
		b.resolve(n, raw.Ref)
	case "MemberExpr":
		b.members = append(b.members, memberUse{n, raw.Member})
	case "CXXConstructExpr", "CXXTemporaryObjectExpr":
		if raw.CtorType != nil {
			n.Op = intern(raw.CtorType.Written)
		}
	case "CXXCtorInitializer":
		if raw.Field != nil {
			n.Name = raw.Field.Name
		}
	case "LabelStmt", "GotoStmt":
		n.Op = cmp.Or(raw.Label, raw.Target)
	case "LambdaExpr":
		b.lambda(n, raw)
		return n
	case "CXXRecordDecl", "RecordDecl":
		b.declare(raw, "")
		return n
	case "CXXDefaultArgExpr", "CXXDefaultInitExpr", "TypedefDecl", "TypeAliasDecl", "StaticAssertDecl":
		return n
	}
	for _, inner := range raw.Inner {
		if inner == nil || !strings.HasSuffix(inner.Kind, "Attr") && !strings.HasSuffix(inner.Kind, "Comment") {
			n.Kids = append(n.Kids, b.node(inner, n))
		}
	}
	if n.Var != nil && n.Var.Decl == n && (raw.Init != "" || raw.Kind == "BindingDecl") {
		n.Var.Init = n.Kid(0)
	}
	return n
}

// place sets n's offsets. A node from another file gets its parent's start.
func (b *builder) place(n *Node, raw *rawNode) {
	first, last := &raw.Range.Begin, &raw.Range.End
	n.BeginsInMacro, n.EndsInMacro, n.Spelled, n.SpelledBegin = first.Expansion != nil, last.Expansion != nil, -1, -1
	begin, end := first.used(), last.used()
	inside := func(offset *int) bool { return offset != nil && *offset >= b.begin && *offset <= b.end }
	if !inside(begin.Offset) || !inside(end.Offset) || *begin.Offset > *end.Offset {
		n.Begin, n.BeginsInMacro = b.begin, true
		if n.Parent != nil {
			n.Begin = n.Parent.Begin
		}
		n.End = n.Begin
		return
	}
	n.Begin, n.End = *begin.Offset, min(*end.Offset+max(end.TokLen, 0), b.end)
	spelled := func(token *rawPos) int {
		switch {
		case token.Expansion == nil:
			return *token.Offset
		case token.Expansion.MacroArg && token.Spelling != nil && inside(token.Spelling.Offset):
			return *token.Spelling.Offset
		}
		return -1
	}
	n.SpelledBegin, n.Spelled = spelled(first), spelled(last)
}

func (b *builder) variable(raw *rawNode, decl *Node) *Var {
	if raw.Storage == "extern" && b.owner != nil {
		b.global(raw)
		return b.vars[raw.ID]
	}
	v := b.vars[raw.ID]
	if v == nil || b.owner != nil {
		v = &Var{
			Name: decl.Name, Type: decl.Type, Owner: b.owner, File: b.file, Param: raw.Kind == "ParmVarDecl",
			Static: raw.Storage == "static" || raw.TLS != "", ThreadLocal: raw.TLS != "",
		}
		b.vars[raw.ID] = v
	}
	v.Decl = decl
	return v
}

func (b *builder) resolve(n *Node, ref *rawNode) {
	if ref == nil {
		return
	}
	n.Name = intern(ref.Name)
	switch {
	case isFunction(ref.Kind):
		if b.funcs[ref.ID] == nil {
			b.funcs[ref.ID] = &Function{Name: n.Name, Type: ref.Type.Written}
		}
		n.Func = b.funcs[ref.ID]
	case ref.Kind != "EnumConstantDecl" && ref.Kind != "NonTypeTemplateParmDecl":
		if b.vars[ref.ID] == nil {
			b.vars[ref.ID] = &Var{Name: n.Name, Type: ref.Type.resolved(), Static: true, Library: true}
		}
		n.Var = b.vars[ref.ID]
	}
}

// lambda reads the call operator, or each instance of a generic one, as a
// function. The node keeps only the captures.
func (b *builder) lambda(n *Node, raw *rawNode) {
	var find func(*rawNode)
	find = func(decl *rawNode) {
		switch {
		case decl == nil:
		case decl.Kind == "CXXMethodDecl" && decl.Name == "operator()":
			if f := b.function(decl, "", b); f.Body != nil {
				f.Lambda, f.Name, n.Func = true, "a lambda", f
				if b.owner != nil {
					f.Class, f.Name = b.owner.Class, "a lambda in "+strings.TrimPrefix(b.owner.Name, "a lambda in ")
				}
			}
		case decl.Kind == "CXXRecordDecl" || decl.Kind == "FunctionTemplateDecl":
			for _, inner := range decl.Inner {
				find(inner)
			}
		}
	}
	for i, inner := range raw.Inner {
		if i == 0 {
			find(inner)
		} else if i < len(raw.Inner)-1 {
			n.Kids = append(n.Kids, b.node(inner, n))
		}
	}
}
