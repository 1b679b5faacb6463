package loops

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
)

// suggest solves each finding in the best way, and once more in the second best if any has one.
func (l *Loop) suggest() {
	for choice := range 2 {
		fixes := []Fix{acceptDoubts(l)}
		for _, f := range filter(l.Findings, func(f *Finding) bool { return f.Solved }) {
			fixes = append(fixes, f.Fixes[min(choice, len(f.Fixes)-1)])
		}
		if s, ok := l.Suggest(fixes...); ok && (choice == 0 || some(l.Findings, func(f *Finding) bool { return len(f.Fixes) > 1 })) {
			l.Suggestions, l.Pragma = append(l.Suggestions, s), cmp.Or(l.Pragma, s.Pragma)
		}
	}
}

// Suggest writes out a `parallel for` with the fixes and the loop's premises, or fails if the source offers no place for them.
func (l *Loop) Suggest(fixes ...Fix) (edit.Suggestion, bool) {
	all := Join(Join(fixes...), l.Premises)
	s := edit.Suggestion{
		Kind: edit.Pragma, Loops: []evidence.Place{l.Place}, Pragma: ParallelFor + ClauseText(all.Clauses),
		Reason: "The loop's iterations can run in parallel.", Assumptions: all.Assumptions, Costs: all.Costs,
	}
	before, after := all.Before, all.After
	if len(before)+len(after) > 0 && len(all.Requires) == 0 && !l.Node.Parent.Is("CompoundStmt") {
		before, after = slices.Concat([]string{"{"}, before), append(after, "}")
	}
	before = slices.Concat(before, l.Comment(all.Assumptions), []string{s.Pragma})
	ok := l.Placeable() && !hasBareCR(l.file)
	if len(all.Requires) > 0 {
		edits, fits := guarded(l, all, before, after)
		s.Edits = edit.Sorted(edits)
		return s, ok && fits
	}
	s.Edits = append([]edit.Edit{edit.Before(l.file, l.Node, before...)}, all.Edits...)
	if len(after) > 0 {
		end, found := edit.After(l.file, l.Node, after...)
		s.Edits, ok = append(s.Edits, end), ok && found
	}
	s.Edits = edit.Sorted(s.Edits)
	return s, ok
}

// hasBareCR reports whether lines end as on the classic Mac OS. To diff and git, such a file is one line.
func hasBareCR(f *syntax.File) bool {
	return bytes.Contains(f.Text, []byte("\r")) && !bytes.Contains(f.Text, []byte("\n"))
}

// Placeable reports whether a pragma can stand directly before the loop, which a macro may have put after other code.
func (l *Loop) Placeable() bool {
	n := l.Node
	return !n.BeginsInMacro || n.Parent != nil && n.Parent.Begin != n.Begin && !some(n.Parent.Kids, func(other *syntax.Node) bool {
		return other != nil && other != n && other.Begin == n.Begin
	})
}

const (
	// A loop with fewer iterations than this does not spread well, so the loops within it are offered too.
	fewIterations = 4
	// A loop with a constant number of cheap iterations is not worth waking threads for.
	minWork = 200
	// An outer loop with up to this many iterations may not divide evenly among the threads.
	shortLoop = 16
	// Handing out more iterations than this one by one may cost more than they do.
	manyIterations = 1000
)

// Worthwhile returns the loops whose suggestions deserve a trial: those that have
// no directive, and also run outside the loops that have one or can get a cheap one. a may be nil.
func (a *Analysis) Worthwhile() []*Loop {
	if a == nil {
		return nil
	}
	known := map[*Loop]bool{}
	var covered func(*Loop) bool
	covered = func(l *Loop) bool {
		if _, ok := known[l]; !ok {
			known[l] = false // ends a cycle through recursion
			known[l] = !l.outermost && every(l.Parents, func(p *Loop) bool { return spreadsWell(p) || p.Directive != nil || covered(p) })
		}
		return known[l]
	}
	return filter(a.Loops, func(l *Loop) bool { return len(l.Suggestions) > 0 && l.Directive == nil && !slight(l) && !covered(l) })
}

func spreadsWell(l *Loop) bool {
	enough := cmp.Or(l.Longest, l.Trips, fewIterations) >= fewIterations
	return enough && l.Verdict == Parallel && len(l.Suggestions) > 0 && len(l.Suggestions[0].Costs) == 0
}

func slight(l *Loop) bool {
	return l.Trips > 0 && l.Trips <= 2*fewIterations && len(l.Children) == 0 && float64(l.Trips)*l.cost < minWork
}

// Variants returns other forms of a pragma on the loop, where its shape suggests that they could be faster. l may be nil.
func (l *Loop) Variants(pragma string) (variants []string) {
	if l == nil || some([]string{"schedule(", "collapse(", "linear("}, func(clause string) bool { return strings.Contains(pragma, clause) }) {
		return nil
	}
	pragma = strings.TrimRight(pragma, " ")
	if l.Uneven() {
		variants = append(variants, pragma+" schedule(dynamic)")
		if shallow := every(l.Children, func(child *Loop) bool { return len(child.Children) == 0 }); shallow && (l.Trips == 0 || l.Trips > manyIterations) {
			variants = append(variants, pragma+" schedule(dynamic, 64)")
		}
	}
	if inner := collapsible(l); inner != nil && max(l.Longest, l.Trips) <= shortLoop && (l.Trips > 0 || l.Longest < inner.Longest/2) {
		variants = append(variants, pragma+" collapse(2)")
	}
	return variants
}

// collapsible returns the loop that makes up l's body, if it has a fixed range and needs no more than l's clauses.
func collapsible(l *Loop) *Loop {
	inner := l.firstInner()
	if inner == nil || inner.Verdict != Parallel {
		return nil
	}
	if in := l.Inner[0]; in.Node != access.Only(l.Node.Body()) || !in.Node.Is("ForStmt") || !l.Rectangular(in) {
		return nil
	}
	if !every(inner.Findings, func(need *Finding) bool {
		return need.clauses() != nil && some(l.Findings, func(f *Finding) bool { return slices.Equal(f.clauses(), need.clauses()) })
	}) {
		return nil
	}
	return inner
}

// firstInner returns the first loop in the body's own text, or nil.
func (l *Loop) firstInner() *Loop {
	if in := find(l.Inner, func(in *access.Inner) bool { return in.Via == nil }); in != nil {
		return l.analysis.loopOf[in.Node]
	}
	return nil
}
