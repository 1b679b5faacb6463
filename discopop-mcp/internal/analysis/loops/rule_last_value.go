package loops

import (
	"fmt"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// The code after the loop needs the value that was stored last.
//
//	last = a[i];            // firstprivate(last) lastprivate(last)
//	if (a[i] > 0) at = i;   // reduction(max:at)
func init() { onVariable(usualCase, lastValue) }

func lastValue(v *shared) bool {
	if !v.isValue() || v.exposed != nil || !keepsLastValue(v) {
		return false
	}
	if len(v.Exits) > 0 && !v.alwaysSet() {
		text := fmt.Sprintf("The loop stores its first hit in %s, and the code after it needs that value.", v.cite(v.write))
		return v.found(LastValue, v.write, v.certainty, text, "Find the lowest index that hits with `reduction(min:...)`, and compute the value from it after the loop.")
	}
	which, remedy := "the last iteration that does so", "Find that iteration's index with `reduction(max:...)`, and compute the value from it after the loop."
	if v.alwaysSet() {
		which, remedy = "the last iteration", "Write to a local variable with `lastprivate`, and store that after the loop."
	}
	var fixes []Fix
	switch {
	case !v.copyLosesNothing():
	case v.alwaysSet() && v.whole() && (v.Trips > 0 || unsetBefore(v)):
		fixes = append(fixes, byClause("lastprivate", "", v.listed.Name))
	case v.alwaysSet() || setByAllOrNone(v):
		fixes = append(fixes, Join(byClause("firstprivate", "", v.listed.Name), byClause("lastprivate", "", v.listed.Name)))
	case v.whole() && keepsLastIndex(v):
		fixes = append(fixes, byClause("reduction", "max", v.listed.Name))
	}
	text := fmt.Sprintf("Iterations overwrite %s, and the code after the loop needs the value from %s.", v.cite(v.write), which)
	return v.found(LastValue, v.write, v.certainty, text, remedy, fixes...)
}

// unsetBefore reports whether the variable has no value yet when the loop begins. Any other
// needs firstprivate too, since gcc copies garbage out of a loop that has no iteration.
func unsetBefore(v *shared) bool {
	x := v.listed
	unset := !x.Static && !x.Param && !x.Field && x.Init == nil && x.Decl.Parent.Parent == v.Node.Parent
	v.Node.Parent.Walk(func(n *syntax.Node) bool {
		unset = unset && (n.Variable() != x || n.Begin >= v.Node.Begin)
		return unset
	})
	return unset
}

// keepsLastValue reports whether the last value is needed, or may be and can be kept.
func keepsLastValue(v *shared) bool {
	canBeKept := v.copyLosesNothing() && (v.alwaysSet() || setByAllOrNone(v))
	return v.fate() == used || v.fate() == perhapsUsed && canBeKept
}

// setByAllOrNone reports whether the last iteration sets the variable if any does, as in an inner loop of a fixed range.
func setByAllOrNone(v *shared) bool {
	return every(v.members, func(a *access.Access) bool { return !a.Write || v.Uniform(a) })
}

// keepsLastIndex reports whether the loop only stores its rising counter in a
// variable that starts no higher, so that the last value is the largest.
// The general clause, lastprivate(conditional:), gives wrong values with clang 19.
func keepsLastIndex(v *shared) bool {
	at, h := v.write.Root, v.Header
	literal := func(n *syntax.Node) bool { return access.Literal(n) != 0 || n.Uncast().Is("IntegerLiteral") }
	startsLow := literal(h.Start) && literal(at.Init) && access.Literal(at.Init) <= access.Literal(h.Start)
	signed := at.Type.IsInteger() && !strings.Contains(string(at.Type), "unsigned")
	if h.Flaw != "" || h.Step <= 0 || !startsLow || !signed {
		return false
	}
	setNowhereElse := !at.Static && at.Decl.Parent.Parent == v.Node.Parent && len(v.index.assignments(nil, at)) == len(v.members)
	return setNowhereElse && every(v.members, func(a *access.Access) bool { return a.Write && a.Assignment.Kid(1).Variable() == h.Counter })
}
