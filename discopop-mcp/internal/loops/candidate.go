package loops

import (
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/profile"
)

// A Candidate is a suggestion of ours. It is plausible, not proven: trials decide.
type Candidate struct {
	Loop *Loop
	// Type is profile.DoAll or profile.Reduction.
	Type string
	// Pragma is the directive on the loop. Edits holds it, indented, as a line of its own.
	Pragma string
	// Reason says why the explorer's suggestions are not enough.
	Reason string
	// Edits are sorted by file and line; an insertion comes before a replacement of the same line.
	Edits []Edit
}

// writeCandidates solves each finding in the best way, and once more with
// atomics if copies of an array may cost more than they gain.
func (q *inquiry) writeCandidates() []Candidate {
	var candidates []Candidate
	for alternative := range 2 {
		var fixes []fix
		var clauses []clause
		differs := alternative == 0
		for _, f := range q.findings {
			if len(f.fixes) > 0 {
				chosen := f.fixes[min(alternative, len(f.fixes)-1)]
				fixes, clauses, differs = append(fixes, chosen), append(clauses, chosen.clauses...), differs || len(f.fixes) > 1
			}
		}
		c := Candidate{Loop: q.loop, Type: profile.DoAll, Pragma: parallelFor + clauseText(clauses)}
		atomic := slices.ContainsFunc(fixes, func(f fix) bool { return f.atomic })
		if atomic || strings.Contains(c.Pragma, " reduction(") {
			c.Type = profile.Reduction
		}
		var ok bool
		if c.Edits, ok = q.edits(c.Pragma, fixes); ok && differs {
			candidates = append(candidates, c)
			q.loop.onlyClauses, q.loop.clauses = !slices.ContainsFunc(fixes, func(f fix) bool { return !f.plain() }), clauses
			q.loop.contended = q.loop.contended || alternative == 0 && (atomic || slices.ContainsFunc(fixes, func(f fix) bool { return f.bulky }))
		}
	}
	return candidates
}

// A loop with fewer iterations than this does not spread well, so the loops within it are offered too.
const fewIterations = 4

// A loop with a constant number of cheap iterations is not worth waking threads for.
const minWork = 200

// Candidates returns ours, given the explorer's suggestions (none if it failed), by file and line.
//
// A loop gets one if we cleared it, no suggestion for it is complete, and it
// also runs outside the loops that have a suggestion or candidate.
func (a *Analysis) Candidates(suggestions []Suggestion) []Candidate {
	served, reasons := map[*Loop]bool{}, map[*Loop]string{}
	for _, s := range suggestions {
		if l := a.At(s.FileID, s.Line); l != nil {
			j, complete := a.judge(s)
			same := j.Status == NotRefuted && len(l.candidates) == 1 && l.onlyClauses &&
				!slices.ContainsFunc(l.clauses, func(c clause) bool { return !slices.Contains(s.clauses(), c) }) &&
				!slices.ContainsFunc(s.clauses(), func(c clause) bool { return !l.needless(c) && !slices.Contains(l.clauses, c) })
			served[l] = served[l] || (complete || same) && s.Collapse <= 1
			if j.Reason != "" {
				reasons[l] = "DiscoPoP's suggestion falls short. " + j.Reason
			}
		}
	}
	covered := map[*Loop]bool{}
	var isCovered func(*Loop) bool
	isCovered = func(l *Loop) bool {
		if known, ok := covered[l]; ok {
			return known
		}
		covered[l] = false // ends a cycle through recursion
		covered[l] = !l.outermost && !slices.ContainsFunc(l.Parents, func(p *Loop) bool {
			solid := p.Verdict == Parallel && len(p.candidates) > 0 && !p.contended && (p.longest >= fewIterations || p.longest == 0 && (p.trips == 0 || p.trips >= fewIterations))
			return !solid && !p.annotated && !isCovered(p)
		})
		return covered[l]
	}
	var all []Candidate
	for _, l := range a.Loops {
		slight := l.trips > 0 && len(l.children) == 0 && l.trips <= 2*fewIterations && float64(l.trips)*l.cost < minWork
		if served[l] || l.annotated || slight || isCovered(l) {
			continue
		}
		for _, c := range l.candidates {
			if c.Reason = reasons[l]; c.Reason == "" {
				c.Reason = "DiscoPoP suggested nothing for this loop."
			}
			all = append(all, c)
		}
	}
	return all
}

// An outer loop with up to this many iterations may not divide evenly among the threads.
const shortLoop = 16

// Variants returns other forms of a pragma on the loop at a line, where the
// loop's shape suggests that they could be faster.
func (a *Analysis) Variants(fileID, line int, pragma string) []string {
	l := a.At(fileID, line)
	if l == nil || strings.Contains(pragma, "schedule(") || strings.Contains(pragma, "collapse(") {
		return nil
	}
	pragma = strings.TrimRight(pragma, " ")
	var variants []string
	if l.uneven && !strings.Contains(pragma, "linear(") {
		variants = append(variants, pragma+" schedule(dynamic)")
		// Handing out iterations one by one costs more than a light iteration does.
		if l.light() {
			variants = append(variants, pragma+" schedule(dynamic, 64)")
		}
	}
	if inner := l.nested; inner != nil && max(l.longest, l.trips) <= shortLoop && (l.trips > 0 || l.longest < inner.longest/2) && inner.fitsUnder(l) && !strings.Contains(pragma, "linear(") {
		variants = append(variants, pragma+" collapse(2)")
	}
	return variants
}

// light reports whether the loop may have very many iterations, each with at most one level of loops.
func (l *Loop) light() bool {
	return (l.trips == 0 || l.trips > 1000) && !slices.ContainsFunc(l.children, func(child *Loop) bool { return len(child.children) > 0 })
}

// fitsUnder reports whether outer's clauses also solve all that l needs.
func (l *Loop) fitsUnder(outer *Loop) bool {
	return l.Verdict == Parallel && !slices.ContainsFunc(l.needs, func(n need) bool {
		return len(n.clauses) == 0 || !slices.ContainsFunc(outer.needs, func(o need) bool { return slices.Equal(o.clauses, n.clauses) })
	})
}
