// Package patch writes suggestions as DiscoPoP's patch files, and takes source
// files to and from any set of them, byte for byte.
//
// Every change goes the same way: take the applied suggestions out of a file,
// which leaves its owner's text, then put the wanted ones in. So the order of
// applying does not matter, and edits by hand survive.
package patch

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

const (
	contextLines = 3
	// Like patch's fuzz: this many lines of context may have been edited.
	fuzz = 2
)

// edit is one run of changed lines. Lines keep their endings.
type edit struct {
	at             int // index of the first removed line, or of the line that follows the added ones
	removed, added []string
	before, after  []string
}

func splitLines(content []byte) []string { return slices.Collect(strings.Lines(string(content))) }

func parseEdits(diff []byte) ([]edit, error) {
	// DiscoPoP's headers hold unquoted paths of another machine; only the hunks matter.
	start := bytes.Index(diff, []byte("\n@@ -"))
	if start < 0 {
		return nil, errors.New("it has no hunk")
	}
	files, _, err := gitdiff.Parse(strings.NewReader("--- a\n+++ a" + string(diff[start:])))
	if err != nil || len(files) != 1 {
		return nil, errors.New("it is not a unified diff of one file")
	}
	var edits []edit
	for _, hunk := range files[0].TextFragments {
		edits = append(edits, hunkEdits(hunk)...)
	}
	return edits, nil
}

func hunkEdits(hunk *gitdiff.TextFragment) []edit {
	var edits []edit
	var old []string
	for i, line := range hunk.Lines {
		if line.Op != gitdiff.OpContext && (i == 0 || hunk.Lines[i-1].Op == gitdiff.OpContext) {
			edits = append(edits, edit{at: len(old)})
		}
		switch last := len(edits) - 1; line.Op {
		case gitdiff.OpAdd:
			edits[last].added = append(edits[last].added, line.Line)
		case gitdiff.OpDelete:
			edits[last].removed = append(edits[last].removed, line.Line)
			old = append(old, line.Line)
		case gitdiff.OpContext:
			old = append(old, line.Line)
		}
	}
	for i := range edits {
		e := &edits[i]
		end := e.at + len(e.removed)
		e.before, e.after = old[max(0, e.at-contextLines):e.at], old[end:min(len(old), end+contextLines)]
		e.at += max(0, int(hunk.OldPosition)-1)
	}
	return edits
}

// sameLine overlooks white space at the ends, which editors and formatters change.
func sameLine(a, b string) bool { return strings.TrimSpace(a) == strings.TrimSpace(b) }

func (e edit) equal(other edit) bool {
	return e.at == other.at && slices.EqualFunc(e.removed, other.removed, sameLine) && slices.EqualFunc(e.added, other.added, sameLine)
}

// annotates reports an edit whose last line is a directive for the statement after it.
func (e edit) annotates() bool {
	return len(e.added) > 0 && strings.HasPrefix(strings.TrimSpace(e.added[len(e.added)-1]), "#pragma")
}

func (e edit) clashes(other edit) bool {
	if e.equal(other) {
		return false
	}
	end, otherEnd := e.at+len(e.removed), other.at+len(other.removed)
	return end == otherEnd && e.annotates() && other.annotates() || e.at < otherEnd && other.at < end
}

// match is a place where an edit's lines stand, and how much of its context does not.
type match struct{ at, misses int }

// find returns the best place for block in lines: fewest misses, then nearest to
// expected. Context skips lines for which foreign is true. If anchored, the line after the block must match.
func (e edit) find(lines, block []string, expected int, anchored bool, foreign func(string) bool) (best match, found bool) {
	for at := 0; at+len(block) <= len(lines); at++ {
		end := at + len(block)
		if !slices.EqualFunc(lines[at:end], block, sameLine) {
			continue
		}
		if anchored && len(e.after) > 0 && (end == len(lines) || !sameLine(lines[end], e.after[0])) {
			continue
		}
		misses := countMisses(lines, end, 1, e.after, foreign) + countMisses(lines, at-1, -1, e.before, foreign)
		if !found || misses < best.misses || misses == best.misses && distance(at, expected) < distance(best.at, expected) {
			best, found = match{at, misses}, true
		}
	}
	return best, found
}

// countMisses compares context with the lines from start on, walking away from the edit.
func countMisses(lines []string, start, step int, context []string, foreign func(string) bool) (misses int) {
	at := start
	for i := range context {
		want := context[i]
		if step < 0 {
			want = context[len(context)-1-i]
		}
		inside := func() bool { return at >= 0 && at < len(lines) }
		for inside() && !sameLine(lines[at], want) && foreign(lines[at]) {
			at += step
		}
		if !inside() || !sameLine(lines[at], want) {
			misses++
		}
		at += step
	}
	return misses
}

func distance(a, b int) int { return max(a-b, b-a) }

func noForeign(string) bool { return false }

// place finds where an edit goes in text that holds no suggestion.
func (e edit) place(lines []string) (int, bool) {
	best, found := e.find(lines, e.removed, e.at, len(e.removed) == 0, noForeign)
	return best.at, found && best.misses <= fuzz
}

// ordered sorts edits by position, without repeats. At one position a directive comes last, next to its statement.
func ordered(edits []edit) []edit {
	var unique []edit
	for _, e := range edits {
		if !slices.ContainsFunc(unique, e.equal) {
			unique = append(unique, e)
		}
	}
	rank := func(e edit) int {
		switch {
		case len(e.removed) > 0:
			return 3*e.at + 2
		case e.annotates():
			return 3*e.at + 1
		}
		return 3 * e.at
	}
	slices.SortStableFunc(unique, func(a, b edit) int { return rank(a) - rank(b) })
	return unique
}

// splice makes edits whose positions are exact. origins[i] is the index in lines
// of output line i; an added line has that of the line it stands before.
func splice(lines []string, edits []edit) (out []string, origins []int) {
	next := 0
	copyTo := func(end int) {
		for ; next < end; next++ {
			out, origins = append(out, lines[next]), append(origins, next)
		}
	}
	for _, e := range ordered(edits) {
		copyTo(e.at)
		for _, line := range e.added {
			out, origins = append(out, line), append(origins, e.at)
		}
		next += len(e.removed)
	}
	copyTo(len(lines))
	return out, origins
}

// presence is what a file shows of an edit.
type presence int

const (
	present presence = iota
	absent           // its place is there, without it
	altered          // neither it nor its bare place is there
)

// unsplice takes edits out of lines, and says what it found of each.
func unsplice(lines []string, edits []edit) (bare []string, found func(edit) presence) {
	edits = ordered(edits)
	added := map[string]bool{}
	for _, e := range edits {
		for _, line := range e.added {
			added[strings.TrimSpace(line)] = true
		}
	}
	foreign := func(line string) bool { return added[strings.TrimSpace(line)] }
	states := make([]presence, len(edits))
	bare = slices.Clone(lines)
	// From the top, so that the text above each edit is already as its patch knew it.
	shift := 0
	for i, e := range edits {
		with, isThere := e.find(bare, e.added, e.at+shift, e.annotates(), foreign)
		without, hasPlace := e.find(bare, e.removed, e.at+shift, len(e.removed) == 0, foreign)
		// Twin loops have twin contexts: the nearer one is ours.
		barePlaceFitsBetter := hasPlace && (without.misses < with.misses ||
			without.misses == with.misses && distance(without.at, e.at+shift)+len(e.added) < distance(with.at, e.at+shift))
		switch {
		case isThere && !barePlaceFitsBetter:
			bare, shift = slices.Replace(bare, with.at, with.at+len(e.added), e.removed...), with.at-e.at
		case hasPlace && without.misses <= fuzz && !followsDirective(bare, without.at, e, foreign):
			states[i] = absent
		default:
			states[i] = altered
		}
	}
	return bare, func(e edit) presence { return states[slices.IndexFunc(edits, e.equal)] }
}

// followsDirective reports a pragma at e's place that is in no patch: e's own, edited by hand.
func followsDirective(lines []string, at int, e edit, foreign func(string) bool) bool {
	return at > 0 && strings.Contains(lines[at-1], "#pragma omp") && !foreign(lines[at-1]) &&
		(len(e.before) == 0 || !sameLine(lines[at-1], e.before[len(e.before)-1]))
}
