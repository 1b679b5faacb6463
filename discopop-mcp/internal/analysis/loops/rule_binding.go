package loops

import (
	"fmt"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// Clang 19 refuses a structured binding from outside a parallel region. A reference to it will do.
//
//	auto [w, h] = size(); for (...) a[i] = w * h;
func init() { onLoop(binding) }

func binding(l *Loop) {
	var uses []*syntax.Node
	l.Node.Walk(func(n *syntax.Node) bool {
		if v := n.Var; n.Is("DeclRefExpr") && v != nil && v.Decl.Is("BindingDecl") && !v.Static && !l.holds(v.Decl) {
			uses = append(uses, n)
		}
		return true
	})
	if uses == nil {
		return
	}
	f, ok := Fix{remedy: "bind a reference to it before the loop, and use that"}, true
	references := map[*syntax.Var]string{}
	for _, n := range uses {
		if references[n.Var] == "" {
			references[n.Var] = l.declare(n.Name, "ref")
			f.Before = append(f.Before, fmt.Sprintf("auto &%s = %s;", references[n.Var], n.Name))
		}
		e, fits := edit.Rename(l.file, n, n, references[n.Var])
		f.Edits, ok = append(f.Edits, e), ok && fits && !l.Writes(&access.Ref{Root: n.Var})
	}
	text := fmt.Sprintf("Clang refuses the structured binding %s in a parallel region.", edit.Quote(uses[0].Name))
	l.report(Form, uses[0].Name, l.site(), Proven, text, describe(f), only(ok, f)...).Refused = true
}
