package loops

import (
	"fmt"
	"strings"
)

// A parallel loop cannot be left early.
//
//	for (i = 0; i < n; i++) if (a[i] == x) break;
func init() { onLoop(earlyExit) }

func earlyExit(l *Loop) {
	for _, exit := range l.Exits {
		exit.Guard = nil // refused by the compiler, whether or not it runs
		word := strings.ToLower(strings.TrimSuffix(exit.Node.Kind, "Stmt"))
		text := fmt.Sprintf("The `%s` on line %d leaves the loop early, which a parallel loop cannot do.", word, exit.Line())
		remedy := "Let every iteration run, and find the first hit with `reduction(min:...)` on its index, or a flag with `reduction(||:...)`."
		l.report(EarlyExit, "", exit, Proven, text, remedy).Refused = true
	}
}
