package scaling

import (
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
)

// The kinds of suggestions that change a program's own directives.
const (
	Schedule         edit.Kind = "schedule"
	Collapse         edit.Kind = "collapse"
	IfClause         edit.Kind = "if_clause"
	Reduction        edit.Kind = "reduction"
	LocalAccumulator edit.Kind = "local_accumulator"
	OuterRegion      edit.Kind = "outer_region"
	MergedRegions    edit.Kind = "merged_regions"
	RemovedPragma    edit.Kind = "removed_pragma"
)

// Each suggestion costs a trial, so a cause gets some from this share on.
const (
	worthATrial    = 0.05
	maxSuggestions = 24
)

// A Fix is a suggestion for a loss.
type Fix struct {
	edit.Suggestion
	// Share is that of serial code which would gain as much by running on all threads.
	Share float64
}

// suggest offers the fixes of each loss, the likeliest first. The trials decide.
func (a *accountant) suggest() (all []Fix) {
	measured := a.onAll(a.Many.Wall.Seconds())
	for _, l := range a.losses {
		if l.seconds/a.total < notablePlace || a.shareOf(l.cause, nil) < worthATrial || l.region == nil {
			continue
		}
		offered := a.fixes(l.cause, l.at, l.slot)
		if slowdown := l.region.Wall.Seconds() / a.aloneSeconds(l.region); slowdown > 1 {
			removal := a.removePragma(a.directiveOf(l.region))
			// Barriers in place of starts save about half the cost, which cannot make up for more.
			offered = append(slices.DeleteFunc(offered, func(s edit.Suggestion) bool { return s.Kind == MergedRegions && slowdown > 2 && removal != nil }), removal...)
		}
		for _, s := range offered {
			s.Edits = edit.Sorted(s.Edits)
			if len(all) < maxSuggestions && !slices.ContainsFunc(all, func(known Fix) bool { return slices.Equal(known.Edits, s.Edits) }) {
				all = append(all, Fix{s, min(l.seconds/measured/(1-1/float64(a.Threads)), 1)})
			}
		}
	}
	return all
}

func (a *accountant) fixes(cause Cause, at *construct, s *slot) []edit.Suggestion {
	switch cause {
	case UnevenWork:
		return slices.Concat(a.reschedule(at, "dynamic", "dynamic, 64", "static, 1"), a.collapse(at))
	case SmallChunks:
		return a.reschedule(at, "static", "dynamic, 256")
	case Critical, Atomic:
		return a.reduce(at)
	case FalseSharing:
		return slices.Concat(a.accumulateLocally(s), a.reschedule(at, "static", "dynamic, 256"))
	case ShortRegions:
		return slices.Concat(a.parallelizeOuterLoop(at), a.skipShortEntries(at), a.enclose(at))
	}
	return nil
}

// suggestion is about a construct's loop, whose directive becomes d.
func (c *construct) suggestion(kind edit.Kind, d directive, reason string, edits ...edit.Edit) edit.Suggestion {
	return edit.Suggestion{Kind: kind, Loops: []evidence.Place{c.fn.File.Place(c.stmt.Begin)}, Edits: edits, Pragma: d.String(), Reason: reason}
}

func (a *accountant) bodyOf(fn *syntax.Function, loop *syntax.Node) *access.Body {
	return a.Of(fn, loop).Body
}

// isFullyKnown reports whether the source shows all that an iteration does with memory.
func isFullyKnown(b *access.Body) bool {
	return !b.Cut && !hasEffect(b, access.Opaque)
}

func hasEffect(b *access.Body, kinds ...access.EffectKind) bool {
	return slices.ContainsFunc(b.Effects, func(e access.Effect) bool { return slices.Contains(kinds, e.Kind) })
}

// holdsSite reports whether a statement of the loop's own function makes an access, itself or by a call.
func holdsSite(stmt *syntax.Node, site access.Site) bool {
	return stmt.Holds(site.Node) || site.Via != nil && stmt.Holds(site.Via)
}

// asksForThread reports whether code can tell which thread runs it, or how many there are.
func asksForThread(n *syntax.Node) bool {
	seen := map[*syntax.Function]bool{}
	var asks func(n *syntax.Node) bool
	asks = func(n *syntax.Node) bool {
		if n.Func != nil && !seen[n.Func] {
			if seen[n.Func] = true; n.Func.Body.Any(asks) {
				return true
			}
		}
		return n.Name == "omp_get_thread_num" || n.Name == "omp_get_num_threads" || n.Var != nil && n.Var.ThreadLocal
	}
	return n.Any(asks)
}

// indented shifts the lines from one offset to another by a step, apart from directives at the margin and continued lines.
func indented(file *syntax.File, begin, end int, step string) (edits []edit.Edit) {
	for line := file.Line(begin); line <= file.Line(end-1); line++ {
		from, to := file.LineBounds(line)
		_, previous := file.LineBounds(line - 1)
		if to > from && file.Text[from] != '#' && (line == 1 || previous == 0 || file.Text[previous-1] != '\\') {
			edits = append(edits, edit.Edit{File: file.Path, Begin: from, End: from, Text: step})
		}
	}
	return edits
}
