package loops

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
)

// Streams must be read and written in order.
//
//	for (...) printf("%g\n", f(i));
func init() { onLoop(inputOutput) }

func inputOutput(l *Loop) {
	for _, e := range effects(l, access.Output) {
		c := l.run.certainty(e.Site)
		// Output under a condition may come from one iteration only, or be a warning that is never given.
		g := e.Guard
		if notEntered := g != nil && g.Branch != nil && !l.run.entered(g); notEntered || !l.run.ran(e.Site) {
			c = Doubted
		} else if g != nil {
			c = Latent
		}
		text := fmt.Sprintf("The loop prints with %s on %s, and parallel iterations would print out of order.", edit.Quote(e.Name), l.where(e.Site))
		l.report(Printing, e.Name, e.Site, c, text, "Move the printing out: store the results in an array, and print them in a serial loop afterwards.")
	}
	for _, e := range effects(l, access.Input) {
		text := fmt.Sprintf("The loop reads input with %s on %s, so each iteration gets what the earlier ones left.", edit.Quote(e.Name), l.where(e.Site))
		l.report(Printing, e.Name, e.Site, l.run.certainty(e.Site), text, "Read all input into an array in a serial loop first.")
	}
}

// effects returns one effect of a kind for each name: one that ran, if any did.
func effects(l *Loop, kind access.EffectKind) []access.Effect {
	all := filter(l.Effects, func(e access.Effect) bool { return e.Kind == kind })
	slices.SortStableFunc(all, func(a, b access.Effect) int { return cmp.Compare(l.run.certainty(b.Site), l.run.certainty(a.Site)) })
	return filter(all, func(e access.Effect) bool {
		return e == find(all, func(first access.Effect) bool { return first.Name == e.Name })
	})
}
