package loops

import (
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// fate tells what becomes of the value that the loop leaves in a variable.
type fate int

const (
	unused fate = iota
	// perhapsUsed: the source does not tell, and the run showed no use.
	perhapsUsed
	used
)

func (v *shared) findFate() fate {
	w, root, program := v.write, v.write.Root, v.analysis.Program
	if captured := root.Owner != v.Func && !root.Static; captured || borrowed(w) || v.escapes(root) {
		return v.fateInRun()
	}
	var field []string
	if len(w.Path) > 0 {
		field = append(field, w.Path[0].Field)
	}
	readFirst := func(fn *syntax.Function) bool {
		inLoop := !root.ThreadLocal && some(v.all, func(a *access.Access) bool { return a.Remote && a.Func == fn }) // blocks the loop anyway
		return !inLoop && v.ReadFirst(fn, root)
	}
	switch read := v.ReadAfter(root, field...) || root.Static && some(program.Functions, readFirst); {
	case !read && (root.Owner != nil || program.SeesAll(root.Name)):
		return unused
	case read && len(w.Path) == 0 && v.isValue():
		return used
	}
	return v.fateInRun()
}

func (v *shared) fateInRun() fate {
	meantForLater := !some(v.all, isRead)
	readInText := len(v.write.Path) == 1 && v.index.readNext(v.Func, v.Node.End, v.write.Root, maxCallers)
	if v.shownUsed() || meantForLater || readInText {
		return used
	}
	return perhapsUsed
}

// readNext reports whether the next thing that the text does with an array, from an offset of fn on, is to read an element.
// It follows the array into the function that it is passed to, and out to the callers.
func (p *index) readNext(fn *syntax.Function, from int, array *syntax.Var, depth int) bool {
	var next *syntax.Node
	fn.Body.Any(func(n *syntax.Node) bool {
		if n.Is("DeclRefExpr") && n.Var == array && n.Begin >= from {
			next = n
		}
		return next != nil
	})
	if next == nil {
		return depth > 0 && from > 0 && array.Param && array.Owner == fn && some(p.calls[fn], func(call access.Site) bool {
			given := p.originOf(call.Func, argumentFor(call, fn, array)).base
			return given != nil && p.readNext(call.Func, call.Node.End, given, depth-1)
		})
	}
	for next.Parent.Wraps() || next.Parent.IsCast() {
		next = next.Parent
	}
	user := next.Parent
	if base, _ := user.Subscript(); base != nil || user.IsOp("*") {
		return !user.Parent.IsOp("=", "&") || user.Parent.Kid(0) != user
	}
	if callee, i := user.Callee().Func, slices.Index(user.Kids, next)-1; user.Is("CallExpr") && callee != nil && i >= 0 && i < len(callee.Params) {
		return depth > 0 && p.readNext(callee, 0, callee.Params[i], depth-1)
	}
	return user.IsCall() && next.Type.IsConst() || user.Is("VarDecl") && user.Implicit // the range of a for
}

// shownUsed reports whether the run showed a value of the loop being read after it.
func (v *shared) shownUsed() bool {
	return some(v.all, func(a *access.Access) bool { return v.run.leaves[a] })
}

// dropped returns the fix with the assumption that a private copy needs, if the variable's last value may be used.
func (v *shared) dropped(f Fix) Fix {
	if v.fate() == perhapsUsed {
		f.Assumptions = append(f.Assumptions, "nothing reads "+edit.Quote(v.write.Name())+" after the loop")
	}
	return f
}
