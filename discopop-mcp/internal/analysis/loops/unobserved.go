package loops

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
)

// unobserved lists what the run could not show of a loop.
func unobserved(l *Loop) []string {
	var notes, elsewhere, library, skipped, undecided []string
	note := func(format string, items ...string) {
		if len(items) > 0 {
			notes = append(notes, fmt.Sprintf(format, enumerate(items)))
		}
	}
	for _, e := range l.Effects {
		if e.Kind == access.Opaque && !some(notes, func(n string) bool { return strings.HasPrefix(n, edit.Quote(e.Name)) }) {
			note("%s has no profiled source, so what it reads and writes is unknown.", edit.Quote(e.Name)+" on "+l.where(e.Site))
		}
	}
	for _, a := range l.Accesses {
		switch sharedWrite := a.Write && !a.Private(); {
		case l.Coverage == evidence.NotRun:
		case !l.run.ran(a.Site):
			if sharedWrite && (a.Via == nil || !l.run.executed.Within(l.file, a.Via)) {
				skipped = append(skipped, fmt.Sprint(l.file.Line(cmp.Or(a.Via, a.Node).Begin)))
			}
		case sharedWrite && !a.Guessed && !l.run.watched(a) && !slices.Contains([]string{"", "operator=", access.Generator}, a.Library):
			library = append(library, edit.Quote(a.Library))
		case a.Via != nil && !a.Private() && !l.run.seen.Within(a.Func.File, a.Func.Body):
			elsewhere = append(elsewhere, fmt.Sprintf("%s (%s)", a.Func.Name, filepath.Base(a.Func.File.Path)))
		}
	}
	for _, a := range l.undecided {
		if l.DataDependent(a.Ref) && !a.Loose() && !some(l.Findings, func(f *Finding) bool { return f.Variable == a.Name() }) {
			undecided = append(undecided, edit.Quote(a.Name()))
		}
	}
	note("The profile does not show this loop's iterations in all that it calls; only the source was checked for %s.", elsewhere...)
	note("Some writes did not run on the profiled input, so only their source was checked: line %s.", skipped...)
	if l.Verdict != Blocked { // or else the blockers say more
		note("The profile does not see the writes of %s; only the arguments were checked.", library...)
		note("Whether iterations meet in %s depends on the data; the profile shows no such meeting.", undecided...)
	}
	if len(l.Notes) == 0 && (l.Longest < 2 || l.Coverage == evidence.NotRun) {
		notes = append(notes, "The profile never saw two iterations of this loop in a row; only its source was checked.")
	}
	if l.Coverage == evidence.Sampled && l.Observed < l.Iterations {
		notes = append(notes, fmt.Sprintf("Only %d of its %d iterations were searched for dependences.", l.Observed, l.Iterations))
	}
	if l.Cut {
		notes = append(notes, "The loop and its callees are too large to check in full.")
	}
	return append(notes, l.Notes...)
}
