package loops

import (
	"fmt"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
)

// Some library functions keep state between calls.
//
//	for (...) a[i] = rand();
func init() { onLoop(libraryState) }

const generatorRemedy = "give each iteration or block its own state, seeded from its index (or skipped ahead, to keep the same numbers), or draw the numbers in a serial loop first"

func libraryState(l *Loop) {
	for _, e := range effects(l, access.HiddenState) {
		remedy := "Use the function's reentrant form, with state for each iteration."
		if strings.Contains(e.Name, "rand") {
			remedy = "Use a generator whose state you hold: " + generatorRemedy + "."
		}
		text := fmt.Sprintf("%s on %s keeps hidden state, so each call depends on all calls before it.", edit.Quote(e.Name), l.where(e.Site))
		l.report(Library, e.Name, e.Site, l.run.certainty(e.Site), text, remedy)
	}
}
