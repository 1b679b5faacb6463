package loops

import (
	"fmt"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
)

// Iterations meet in the elements of an array, and no clause helps.
//
//	a[i] = a[i - 1];          // flow
//	a[i] = a[i + 1];          // anti
//	a[i] = x; a[i + 1] = y;   // output
func init() { onVariable(otherwise, dependence) }

func dependence(v *shared) bool {
	if changedByLibrary(v) || cursorOf(v) != nil {
		return false
	}
	flow, anti, output := clearest(v, evidence.Flow), clearest(v, evidence.Anti), clearest(v, evidence.Output)
	top := max(flow.certainty, anti.certainty)
	if flow.certainty > 0 && flow.certainty >= max(top, output.certainty) {
		reportConflict(v, flow)
	}
	if anti.certainty > flow.certainty || anti.certainty == top && anti.overlap.Kind == access.Shifted {
		reportConflict(v, anti)
	}
	if output.certainty > top {
		reportConflict(v, output)
	}
	return true
}

// clearest returns the conflict of a kind that is best established, and of those the one with a known order and distance.
func clearest(v *shared, kind evidence.Kind) conflict {
	all := filter(v.conflicts, func(c conflict) bool { return c.kind() == kind })
	for _, level := range []Certainty{Proven, Latent} {
		all = prefer(all, func(c conflict) bool { return c.certainty == level })
	}
	all = prefer(all, func(c conflict) bool { return c.ordered })
	return append(prefer(all, func(c conflict) bool { return c.overlap.Kind == access.Shifted }), conflict{})[0]
}

func reportConflict(v *shared, c conflict) {
	earlier, later := "an earlier iteration", "a later iteration"
	switch d := c.overlap.Distance; {
	case d == 1:
		earlier, later = "the previous iteration", "the next iteration"
	case d > 1:
		earlier, later = fmt.Sprintf("the iteration %d earlier", d), fmt.Sprintf("the iteration %d later", d)
	case !c.ordered:
		earlier, later = "another iteration", "another iteration"
	}
	first, second, write := v.cite(c.first), v.cite(c.second), c.first
	var kind Kind
	var text, remedy string
	switch {
	case c.kind() == evidence.Flow:
		kind, text = Flow, fmt.Sprintf("An iteration reads %s, which %s writes as %s.", second, earlier, first)
		remedy = "It needs that result, so the loop must stay serial as it is. Parallelize another level of the nest, or split the other work off into a loop of its own."
		if splits(c) {
			remedy = fmt.Sprintf("Split the loop in two, so that all of %s is written before it is read.", edit.Quote(write.Name()))
		}
	case c.kind() == evidence.Anti:
		kind, text, write = Anti, fmt.Sprintf("An iteration reads the old value of %s, which %s overwrites as %s.", first, later, second), c.second
		remedy = fmt.Sprintf("Use a second buffer: read from a copy of %s, or write to another array and swap them afterwards.", edit.Quote(write.Name()))
	case v.DataDependent(write.Ref) && !write.Loose():
		kind, text = Scatter, first+" is a scatter: several iterations write the same element, and the last must win."
		remedy = "Loop over the targets instead and gather, or compute the values in parallel and store them in a serial loop."
	default:
		kind, text = Overwrite, fmt.Sprintf("An iteration writes %s, which %s overwrites as %s; the later value must win.", first, later, second)
		remedy = "Write each element in one iteration only."
	}
	if !c.first.Meets(c.second.Ref) {
		text += " The two names refer to the same memory."
	}
	if c.certainty == Doubted {
		text = "Possibly (the profile cannot tell): " + text
	}
	v.found(kind, write, c.certainty, text, remedy)
}

// splits reports whether a flow leads from one statement to a later one, so that two loops would have none.
func splits(c conflict) bool {
	forward := c.first.Func == c.second.Func && c.first.Order < c.second.Order
	return forward && c.overlap.Kind == access.Shifted && statementOf(c.first.Node) != statementOf(c.second.Node)
}
