package loops

import (
	"fmt"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// A sum modulo a fixed number: reduction(+:x), and x %= m after the loop.
// Each thread's part stays below m, so 64 bits hold their sum.
//
//	x = (x + a[i]) % m;
func init() { onVariable(specialCase, modularSum) }

func modularSum(v *shared) bool {
	w := v.write
	if !v.isValue() || !v.whole() || len(v.members) != 2 {
		return false
	}
	if wide := v.listed.Type.IsInteger() && strings.Contains(string(v.listed.Type), "long"); !wide || w.Via != nil {
		return false
	}
	remainder := w.Assignment.Kid(1).Uncast()
	if !w.Assignment.IsOp("=") || w.Assignment.Parent.Type != "" || !remainder.IsOp("%") {
		return false
	}
	if sum := remainder.Kid(0).Bare(); !sum.IsOp("+") || !hasTerm(sum, w.Node) || !v.ValidBefore(remainder.Kid(1)) {
		return false
	}
	f := byClause("reduction", "+", v.listed.Name)
	f.After = []string{fmt.Sprintf("%s %%= %s;", v.listed.Name, v.file.Source(remainder.Kid(1)))}
	if !strings.Contains(string(remainder.Type), "unsigned") {
		f.Assumptions = []string{"no term of " + edit.Quote(v.listed.Name) + " is negative"}
	}
	return reportReduction(v, "+", f)
}

func hasTerm(sum, term *syntax.Node) bool {
	return syntax.Same(sum, term) || sum.IsOp("+") && (hasTerm(sum.Kid(0).Bare(), term) || hasTerm(sum.Kid(1).Bare(), term))
}
