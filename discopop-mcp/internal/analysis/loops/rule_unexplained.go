package loops

import (
	"fmt"
	"path/filepath"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
)

// The run showed a dependence between accesses that the syntax does not know as a pair,
// as happens inside a library's templates or through a cast. Evidence may always block a loop.
//
//	*(long *)&in[i + 1] = *bytes[i];
func unexplainedDependence(l *Loop) {
	if len(l.run.unmatched) == 0 || l.severity() > Doubted {
		return
	}
	d := prefer(l.run.unmatched, func(d evidence.Dependence) bool { return d.Kind == evidence.Flow })[0]
	kind := kindOf[d.Kind]
	verbs := map[Kind][2]string{Flow: {"reads", "wrote"}, Anti: {"overwrites", "read"}, Overwrite: {"overwrites", "wrote"}}[kind]
	at := func(a evidence.Access) string { return fmt.Sprintf("line %d of %s", a.Line, filepath.Base(a.File)) }
	text := fmt.Sprintf("In the profiled run, %s %s memory that an earlier iteration %s on %s.", at(d.Sink), verbs[0], verbs[1], at(d.Source))
	f := l.report(kind, "", l.site(), Proven, text, "Give each iteration its own copy of that memory, or leave the loop serial.")
	f.File, f.Line = d.Sink.File, d.Sink.Line
}
