package loops

import (
	"fmt"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
)

// A loop must be counted before it starts.
//
//	while (p) p = p->next;
//	for (i = 0; i < n; i++) if (skip[i]) i++;
//	for (i = 0; i < end; i++) if (more(i)) end++;
func init() { onLoop(form) }

func form(l *Loop) {
	if l.Header.Flaw != "" {
		remedy := "If the number of iterations is known beforehand, write it as `for (i = start; i < end; i++)`, and compute any other variable from the counter."
		if l.Node.Is("CXXForRangeStmt") {
			remedy = "Copy the elements, or pointers to them, into a vector and loop over that."
		}
		l.report(Form, "", l.site(), Proven, "OpenMP cannot count this loop's iterations in advance: "+l.Header.Flaw+".", remedy).Refused = true
		return
	}
	counter := filter(l.Accesses, func(a *access.Access) bool { return isCounter(l, a) })
	if w := find(counter, func(a *access.Access) bool { return a.Write && !a.Guessed }); w != nil {
		text := fmt.Sprintf("The body changes the counter %s on %s, so the iterations are not known in advance.", edit.Quote(w.Name()), l.where(w.Site))
		l.report(Form, w.Name(), w.Site, l.run.certainty(w.Site), text, "Step the counter in the header only.")
	}
	if r := find(counter, isRemote); r != nil {
		text := fmt.Sprintf("The counter %s is read on %s, which would not see the thread's own copy.", edit.Quote(r.Name()), l.where(r.Site))
		l.report(Form, r.Name(), r.Site, l.run.certainty(r.Site), text, "Pass the counter as an argument.")
	}
	if bound := l.MovingBound(); bound != nil {
		text := fmt.Sprintf("The loop's bound depends on %s, which the body changes; OpenMP reads it only once.", edit.Quote(bound.Name()))
		l.report(Form, bound.Name(), bound.Site, Latent, text, "Work in rounds: loop over the items that are there, and collect new ones for the next round.")
	}
}

func (l *Loop) site() access.Site { return access.Site{Node: l.Node, Func: l.Func} }
