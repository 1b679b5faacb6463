package loops

import (
	"fmt"
	"regexp"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// An iteration may read the value that an earlier one left in a scalar. No run can excuse that:
// another input may take the path on which the scalar is not set first.
//
//	x = x * 0.5 + a[i];
//	if (a[i] > 0) held = a[i]; b[i] = held;
func init() { onVariable(usualCase, recurrence) }

func recurrence(v *shared) bool {
	if v.exposed == nil {
		return false
	}
	writes := filter(v.members, isWrite)
	w := prefer(writes, func(a *access.Access) bool { return a.Update == "" })[0]
	name, at, c := edit.Quote(w.Name()), v.where(w.Site), v.certainty
	kind, text := Recurrence, needsPrevious(v, w)
	remedy := fmt.Sprintf("Compute %s from the loop's counter, or split the loop: a serial one that stores its values in an array, and a parallel one for the rest.", name)
	running := find(v.members, func(a *access.Access) bool { return !a.Write && a.Update == "" })
	switch {
	case writes[0].Order < v.exposed.Order:
		c = min(c, Latent)
		text = fmt.Sprintf("Some iterations may not set %s on %s, and then read on %s what an earlier one left in it.", name, at, v.where(v.exposed.Site))
		remedy = "If no value is meant to carry over, set it at the start of each iteration. Otherwise store its values in an array in a serial loop first."
	case looksRandom(v, w):
		text = fmt.Sprintf("%s is the state of a random-number or hash chain: each call or step needs the value that the one before left in it, on %s.", name, at)
		remedy = "For random numbers, " + generatorRemedy + "."
	case w.Step != 0 && (w.Guard != nil || w.In != nil) && picksTarget(v, w):
		kind, text = Scatter, fmt.Sprintf("%s is a cursor: %s on %s advances it by a varying amount, so an iteration's position depends on all earlier ones.", name, quote(w), at)
		remedy = "Count each block's items first, turn the counts into offsets with a prefix sum, and then fill the blocks in parallel."
	case w.Update != "" && running != nil:
		text = fmt.Sprintf("%s accumulates on %s, but %s reads its running value, which depends on all earlier iterations.", name, at, v.where(running.Site))
		remedy = "That is a prefix scan, not a reduction: compute the terms in a parallel loop, and accumulate them in a serial one."
	case w.Assignment != nil && access.Extreme(w.Assignment, w.Node):
		text = fmt.Sprintf("%s holds the best value so far (%s), and other values are set with it, which a min or max reduction cannot carry along.", name, at)
		remedy = "Keep a best value and its companions for each thread, and merge them in a critical section, preferring the lower index on a tie."
	case w.Assignment.IsOp("=", "%=") && w.Assignment.Any(func(n *syntax.Node) bool { return n.IsOp("%", "%=") }):
		remedy = "If the order does not matter, accumulate for each thread and combine afterwards, or take the remainder after a plain reduction. Otherwise it must stay serial."
	case w.Assignment.IsOp("=") && contains(w.Assignment.Kid(1), w.Node):
		text += " That is not a sum or any other reduction."
	}
	return v.found(kind, w, c, text, remedy)
}

func needsPrevious(v *shared, w *access.Access) string {
	read, written := v.where(v.exposed.Site), v.where(w.Site)
	how := fmt.Sprintf("it is read on %s and set on %s by %s", read, written, quote(w))
	if read == written {
		how = quote(w) + " on " + written
	}
	return fmt.Sprintf("Each iteration needs the value that the one before left in %s: %s.", edit.Quote(w.Name()), how)
}

// picksTarget reports whether the variable that cursor advances tells where the loop writes.
func picksTarget(v *shared, cursor *access.Access) bool {
	return some(v.Accesses, func(a *access.Access) bool {
		return a.Write && !syntax.Same(a.Node, cursor.Node) && contains(a.Node, cursor.Node)
	})
}

var randomNames = regexp.MustCompile(`(?i)seed|rand|rng|lcg`)

// looksRandom reports whether a chain scrambles its state, as generators and hashes do. It only chooses the wording.
func looksRandom(v *shared, w *access.Access) bool {
	const largeFactor = 1000
	scrambles := func(n *syntax.Node) bool {
		return n.IsOp("*", "*=") && max(access.Literal(n.Kid(0)), access.Literal(n.Kid(1))) > largeFactor || n.IsOp("^=") && n.Kid(1).Uncast().IsOp("<<", ">>")
	}
	return randomNames.MatchString(w.Library+" "+w.Name()+" "+w.Func.Name) ||
		w.Node.Type.IsInteger() && some(v.members, func(a *access.Access) bool { return a.Write && a.Assignment.Any(scrambles) })
}
