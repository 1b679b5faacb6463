package loops

import (
	"fmt"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// The code after the loop reads the counter: lastprivate(i).
//
//	for (i = 0; i < n; i++) a[i] = 0;
//	a[i] = -1;
func init() { onLoop(finalCounter) }

func finalCounter(l *Loop) {
	counter := l.Header.Counter
	if l.Header.Flaw != "" || len(l.Exits) > 0 || counter == nil {
		return
	}
	readElsewhere := counter.Static && some(l.index.Functions, func(fn *syntax.Function) bool { return l.ReadFirst(fn, counter) })
	if !l.holds(counter.Decl) && (l.ReadAfter(counter) || readElsewhere) {
		text := fmt.Sprintf("The code after the loop reads the counter %s, which OpenMP makes private.", edit.Quote(counter.Name))
		f := byClause("lastprivate", "", counter.Name)
		if l.Trips == 0 && l.ValidBefore(l.Header.Start) { // without an iteration, the clause leaves the counter as it was
			f.Before = []string{fmt.Sprintf("%s = %s;", counter.Name, l.file.Source(l.Header.Start))}
		}
		l.report(LastValue, counter.Name, l.site(), Latent, text, "", f)
	}
}
