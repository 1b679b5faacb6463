package loops

import (
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// A flag that is only ever set, or only cleared: reduction(||:found).
//
//	if (a[i] == x) found = 1;
func init() { onVariable(specialCase, flag) }

// flagOperators gives the reduction that has the effect of only ever storing one truth value.
var flagOperators = map[string]string{"1": "||", "true": "||", "0": "&&", "false": "&&"}

func flag(v *shared) bool {
	w := v.write
	op := flagOperators[w.Constant]
	if !v.isValue() || op == "" || !every(v.members, func(a *access.Access) bool { return a.Constant == w.Constant }) {
		return false
	}
	if w.Guard == nil || !w.Node.Type.IsInteger() {
		return false
	}
	isTruthValue := func(n *syntax.Node) bool { return n != nil && flagOperators[n.Uncast().Op] != "" }
	// && and || keep no value but 0 and 1.
	switch root := w.Root; {
	case w.Node.Type.IsBool():
	case w.Node.Is("ArraySubscriptExpr"), len(w.Path) == 0 && !every(v.index.valuesOf(root), isTruthValue):
		return false
	case len(w.Path) > 0 || root.Static || root.Param:
		v.assume("%s is 0 or 1 before the loop", edit.Quote(w.Name()))
	}
	return reduce(v, op)
}
