package patch

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/pkg/unidiff"
)

// Like patch's fuzz: this many lines of context may have been edited.
const fuzz = 2

const unknown = -1

// text is a file's lines, with where each stood when the file was profiled.
// Context alone cannot tell twin loops apart once an edit by hand has moved them.
type text struct {
	lines, profiled []string
	// origins holds an index in profiled, or unknown, for each line.
	origins []int
}

// align takes a nil profiled for a file of which no copy was kept.
func align(content, profiled []byte) text {
	t := text{lines: splitLines(content), profiled: splitLines(profiled)}
	t.origins = slices.Repeat([]int{unknown}, len(t.lines))
	trimmed := func(lines []string) []string {
		lines = slices.Clone(lines)
		for i := range lines {
			lines[i] = strings.TrimSpace(lines[i])
		}
		return lines
	}
	for then, now := range unidiff.Unchanged(trimmed(t.profiled), trimmed(t.lines)) {
		t.origins[now] = then
	}
	return t
}

// seat is the position in the profiled file of an edit that removed some lines, and now spans at to end.
func (t text) seat(at, end, removed int) int {
	switch {
	case end < len(t.lines) && t.origins[end] >= removed:
		return t.origins[end] - removed
	case at > 0 && t.origins[at-1] != unknown && t.origins[at-1]+removed < len(t.profiled):
		return t.origins[at-1] + 1
	}
	return unknown
}

// match is a place where an edit's lines stand.
type match struct {
	at int
	// misses counts the lines of context that differ, and distance those from the expected place.
	misses, distance int
	// astray is 0 at the place that the edit's own has become, else 1.
	astray int
}

func (m match) compare(other match) int {
	return cmp.Or(m.misses-other.misses, m.astray-other.astray, m.distance-other.distance)
}

// churn is the lines that the edits in a file add and remove, which context overlooks. Keys are trimmed.
type churn struct{ added, removed map[string]bool }

func churnOf(edits []edit) churn {
	c := churn{map[string]bool{}, map[string]bool{}}
	for _, e := range edits {
		if e.cosmetic() {
			continue
		}
		for _, line := range e.added {
			c.added[strings.TrimSpace(line)] = true
		}
		for _, line := range e.removed {
			c.removed[strings.TrimSpace(line)] = true
		}
	}
	return c
}

func (c churn) adds(line string) bool { return c.added[strings.TrimSpace(line)] }

func (c churn) removes(line string) bool { return c.removed[strings.TrimSpace(line)] }

// standsFor reports a line that is want, or may have replaced it.
func (c churn) standsFor(line, want string) bool {
	return sameLine(line, want) || c.adds(line) && c.removes(want)
}

// find returns the best place for block. If anchored, the line after the block must match.
func (e edit) find(t text, block []string, expected int, anchored bool, others churn) (best match, found bool) {
	for at := 0; at+len(block) <= len(t.lines); at++ {
		end := at + len(block)
		if !slices.EqualFunc(t.lines[at:end], block, sameLine) {
			continue
		}
		if anchored && len(e.after) > 0 && (end == len(t.lines) || !others.standsFor(t.lines[end], e.after[0])) {
			continue
		}
		misses := func(before, after []string) int {
			return others.misses(t.lines, end, 1, after) + others.misses(t.lines, at-1, -1, before)
		}
		here := match{at: at, misses: misses(e.before, e.after), distance: max(at-expected, expected-at), astray: 1}
		if seat := t.seat(at, end, len(e.removed)); seat == e.at {
			here.astray = 0
		} else if seat != unknown && misses(surroundings(t.profiled, seat, seat+len(e.removed))) <= here.misses {
			continue // It is a twin's place.
		}
		if !found || here.compare(best) < 0 {
			best, found = here, true
		}
	}
	return best, found
}

// misses compares context with the lines from start on, walking away from the edit.
func (c churn) misses(lines []string, start, step int, context []string) (misses int) {
	at := start
	inside := func() bool { return at >= 0 && at < len(lines) }
	for i := range context {
		want := context[i]
		if step < 0 {
			want = context[len(context)-1-i]
		}
		from := at
		for inside() && !sameLine(lines[at], want) && c.adds(lines[at]) {
			at += step
		}
		switch {
		case inside() && sameLine(lines[at], want):
			at += step
		case at != from && c.removes(want):
			at = from // The added lines replace it.
		default:
			at, misses = at+step, misses+1
		}
	}
	return misses
}

// place moves an edit to where it goes in text that holds no suggestion.
// The lines that it removes must be there exactly, or they could not be given back.
func (e edit) place(t text) (edit, bool) {
	best, found := e.find(t, e.removed, e.at, len(e.removed) == 0, churn{})
	if !found || best.misses > fuzz {
		return e, false
	}
	if known := slices.Concat(e.removed, e.after); len(known) > 0 && !e.cosmetic() {
		e = e.recast(known[0], t.lines[best.at])
	}
	e.at = best.at
	return e, slices.Equal(t.lines[e.at:e.end()], e.removed)
}

// presence is what a file shows of an edit.
type presence int

const (
	present presence = iota
	absent           // its place is there, without it
	altered          // neither it nor its bare place is there
)

// unsplice takes edits out of t, and says what it found of each.
func unsplice(t text, edits []edit) (bare []string, found func(edit) presence) {
	edits = ordered(edits)
	others := churnOf(edits)
	states := make([]presence, len(edits))
	// From the top, so that the text above each edit is already as its patch knew it.
	shift := 0
	for i, e := range edits {
		with, isThere := e.find(t, e.added, e.at+shift, e.annotates(), others)
		without, hasPlace := e.find(t, e.removed, e.at+shift, len(e.removed) == 0, others)
		without.distance += len(e.added) // An edit that is there has its bare place just below it.
		switch {
		case e.cosmetic() && (!isThere || with.misses > 0 || !slices.Equal(t.lines[with.at:with.at+len(e.added)], e.added)):
		case isThere && (!hasPlace || with.compare(without) <= 0):
			t, shift = t.undo(e, with.at), with.at-e.at
		case hasPlace && without.misses <= fuzz && !followsDirective(t.lines, without.at, e, others):
			states[i] = absent
		default:
			states[i] = altered
		}
	}
	return t.lines, func(e edit) presence { return states[slices.IndexFunc(edits, e.equal)] }
}

// undo takes out an edit whose lines start at at. It spends t.
func (t text) undo(e edit, at int) text {
	end := at + len(e.added)
	if len(e.added) > 0 {
		e = e.recast(e.added[0], t.lines[at])
	}
	restored, origins := slices.Clone(e.removed), make([]int, len(e.removed))
	for i := range restored {
		if origins[i] = e.at + i; origins[i] >= len(t.profiled) {
			origins[i] = unknown
		}
		if ending(restored[i]) == "" && end > 0 && end < len(t.lines) { // It is no longer the last line.
			restored[i] += ending(t.lines[end-1])
		}
	}
	t.lines, t.origins = slices.Replace(t.lines, at, end, restored...), slices.Replace(t.origins, at, end, origins...)
	return t
}

// followsDirective reports a pragma at e's place that is in no patch: e's own, edited by hand.
func followsDirective(lines []string, at int, e edit, others churn) bool {
	return at > 0 && strings.Contains(lines[at-1], "#pragma omp") && !others.adds(lines[at-1]) &&
		(len(e.before) == 0 || !sameLine(lines[at-1], e.before[len(e.before)-1]))
}
