package loops

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// holds reports whether n is part of the loop. A loop that a rewrite has put together is not its parts' parent.
func (l *Loop) holds(n *syntax.Node) bool {
	return n != nil && some(l.Node.Kids, func(part *syntax.Node) bool { return part != nil && part.Holds(n) })
}

// inScope reports whether v is declared before the loop, in a block around it.
func (l *Loop) inScope(v *syntax.Var) bool {
	switch {
	case v.Owner == nil, v.Owner == l.Func && v.Param:
		return true
	case v.Owner != l.Func: // a capture
		return l.Func.Lambda && v.File == l.file && v.Decl.Begin < l.Node.Begin
	}
	block := v.Decl.Parent
	for block.Is("DeclStmt", "DecompositionDecl") {
		block = block.Parent
	}
	return !l.holds(v.Decl) && v.Decl.Begin <= l.Node.Begin && block.Holds(l.Node)
}

// lookUp returns the variable that a name in a clause on the loop would mean, or nil.
func (l *Loop) lookUp(name string) *syntax.Var {
	found := find(l.Func.Params, func(v *syntax.Var) bool { return v != nil && v.Name == name })
	l.Func.Body.Walk(func(n *syntax.Node) bool {
		switch {
		case n.Var == nil || n.Var.Name != name:
		case n.Is("MemberExpr"):
			if n.Kid(0).Bare().Is("CXXThisExpr") && l.holds(n) {
				found = n.Var
			}
		case l.inScope(n.Var) && (n.Var.Decl == nil || !n.Var.Decl.Implicit):
			found = n.Var
		}
		return n.Begin < l.Node.End
	})
	return found
}

// ValidBefore reports whether the text of n means the same just before the loop.
func (l *Loop) ValidBefore(n *syntax.Node) bool {
	return n != nil && edit.Isolated(n) && !n.Any(func(m *syntax.Node) bool {
		switch v := m.Var; {
		case m.IsCall():
			return !slices.Contains([]string{"size", "operator[]"}, m.Callee().Name)
		case m.Is("DeclRefExpr") && v != nil:
			return v == l.Header.Counter || !l.inScope(v) || v.Type.IsNumber() && l.Writes(&access.Ref{Root: v})
		}
		return m.Is("CompoundAssignOperator") || m.IsOp("=", "++", "--")
	})
}

// escapes reports whether the function keeps the address of v, or captures it.
func (l *Loop) escapes(v *syntax.Var) bool {
	return l.Func.Body.Any(func(n *syntax.Node) bool {
		switch {
		case n.Is("LambdaExpr"):
			return n.Uses(v) && !l.holds(n)
		case n.Kid(0).Variable() != v:
			return false
		case n.Is("VarDecl"):
			return n.Type.IsReference() && !n.Implicit
		case n.Op == "ArrayToPointerDecay":
			return n.Parent.Is("VarDecl") || n.Parent.IsOp("=", "+")
		}
		return n.IsOp("&") && len(n.Kids) == 1 && !n.Parent.IsCall() && !n.Parent.Parent.IsCall()
	})
}

func statementOf(n *syntax.Node) *syntax.Node {
	for n.Parent != nil && n.Parent.Type != "" {
		n = n.Parent
	}
	return n
}

// NewName returns a name for a local that a suggestion for the loop declares.
func (l *Loop) NewName(base, suffix string) string {
	return l.analysis.names.New(l.Func, l.Place, base, suffix, l.declared...)
}

// declare is like NewName, and never repeats itself.
func (l *Loop) declare(base, suffix string) string {
	l.declared = append(l.declared, l.NewName(lastWord(base), suffix))
	return l.declared[len(l.declared)-1]
}

// TypeName returns the word that declares an initialized local of type t in the loop's function.
func (l *Loop) TypeName(t syntax.Type) string {
	if strings.HasPrefix(l.Func.Symbol, "_Z") || !slices.Contains([]string{".c", ".h"}, filepath.Ext(l.File)) {
		return "auto" // right in every instance of a template
	}
	return string(t.Plain())
}

// rename replaces each expression like target in the loop's body.
func (l *Loop) rename(target *syntax.Node, text string) (edits []edit.Edit, ok bool) {
	ok = true
	l.Node.Body().Walk(func(n *syntax.Node) bool {
		if n.Wraps() || !syntax.Same(n, target) {
			ok = ok && (!n.Is("LambdaExpr") || !n.Uses(target.Variable()))
			return true
		}
		e, fits := edit.Rename(l.file, n, target, text)
		inSizeof := n.Parent.Is("UnaryExprOrTypeTraitExpr") || n.Parent.Parent.Is("UnaryExprOrTypeTraitExpr")
		edits, ok = append(edits, e), ok && fits && !inSizeof
		return false
	})
	return edits, ok && len(edits) > 0
}

// reachedThrough reports whether the accesses are all in the loop's own text
// and spell out expr, and whether expr means the same before the loop.
func (l *Loop) reachedThrough(accesses []*access.Access, expr *syntax.Node) bool {
	return l.ValidBefore(expr) && every(accesses, func(a *access.Access) bool {
		return a.Via == nil && contains(a.Node, expr)
	})
}

func contains(n, expr *syntax.Node) bool {
	return n.Any(func(m *syntax.Node) bool { return syntax.Same(m, expr) })
}
