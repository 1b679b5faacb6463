package memory

import (
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
)

// CallAt finds the expression, at a position, that calls the given function.
func (f *Function) CallAt(at profile.Position, callee *syntax.Function) *syntax.Node {
	offset := f.Syntax.File.Offset(at.Line, at.Column)
	var best *syntax.Node
	for _, n := range f.Calls {
		whole := n
		if !n.IsCall() && n.Parent.Is("VarDecl", "CXXNewExpr") {
			whole = n.Parent
		}
		if whole.Begin <= offset && offset < whole.End && Calls(n, callee) {
			best = n // an inner call comes later
		}
	}
	return best
}

// Calls reports whether n, one of [Function.Calls], names the callee.
func Calls(n *syntax.Node, callee *syntax.Function) bool {
	if n.IsCall() {
		named := n.Callee().Func
		// A header's static function is read once for each unit that includes it.
		return named == callee || named != nil && named.File == callee.File && named.Begin == callee.Begin && named.Symbol == callee.Symbol
	}
	return n.Is("CXXConstructExpr", "CXXTemporaryObjectExpr") && callee.Name == callee.Class+"::"+callee.Class && n.Type.Class() == callee.Class
}

// Argument returns what a parameter of the callee, or [This], leads to in this call.
func Argument(call *syntax.Node, callee *syntax.Function, param *syntax.Var) Place {
	if param == This {
		return receiverPlace(call)
	}
	arguments := call.Kids
	if call.IsCall() {
		arguments = call.Args()
	}
	if call.Is("CXXOperatorCallExpr") && len(arguments) > len(callee.Params) {
		arguments = arguments[1:]
	}
	if at := slices.Index(callee.Params, param); at >= 0 && at < len(arguments) {
		return target(param, arguments[at])
	}
	return Place{}
}

func receiverPlace(call *syntax.Node) Place {
	if call.IsCall() {
		_, p := receiver(call)
		return p
	}
	user := call.Parent
	for user.Wraps() && !user.Is("MaterializeTemporaryExpr") || user.IsCast() {
		user = user.Parent
	}
	switch {
	case user.Is("VarDecl"):
		return Place{Root: user.Var}
	case user.Is("CXXCtorInitializer"):
		return Place{Root: This, Depth: 1}
	case user.Is("CXXNewExpr"):
		return Place{}
	}
	return Temporary
}

// isSubscript reports whether n picks an element of a standard container, and can add none.
func isSubscript(n *syntax.Node) bool {
	if !n.Is("CXXOperatorCallExpr") || n.Callee().Name != "operator[]" || n.Kid(1) == nil {
		return false
	}
	return owns(n.Kid(1).Type) && !strings.HasSuffix(n.Kid(1).Type.Class(), "map")
}

var accessors = []string{"size", "length", "empty", "data", "front", "back", "begin", "end", "cbegin", "cend"}

// OnlyFinds reports whether a call into the standard library just locates a container's
// elements, or works on a local iterator. What is then done to the elements is profiled.
func OnlyFinds(call *syntax.Node) bool {
	on, place := receiver(call)
	switch name := call.Callee().Name; {
	case on == nil:
		return false
	case owns(on.Type):
		return isSubscript(call) || slices.Contains(accessors, name)
	default:
		local := place.Root != nil && !place.Root.Static && place.Depth == 0
		return local && strings.HasPrefix(name, "operator") && slices.Contains(iterators, on.Type.Class())
	}
}

var iterators = []string{"__normal_iterator", "__wrap_iter", "_List_iterator", "_List_const_iterator", "_Rb_tree_iterator", "_Rb_tree_const_iterator"}
