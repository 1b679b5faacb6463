// Package patch writes suggestions as DiscoPoP's patch files, and takes source
// files to and from any set of them, byte for byte.
//
// Every change goes the same way: take the applied suggestions out of a file,
// which leaves its owner's text, then put the wanted ones in. So the order of
// applying does not matter, and edits by hand survive.
package patch

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

const contextLines = 3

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
	if !slices.ContainsFunc(edits, func(e edit) bool { return !e.cosmetic() }) {
		return nil, errors.New("it changes nothing")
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
		e.before, e.after = surroundings(old, e.at, e.end())
		e.at += max(0, int(hunk.OldPosition)-1)
	}
	return edits
}

func surroundings(lines []string, at, end int) (before, after []string) {
	return lines[max(0, at-contextLines):at], lines[end:min(len(lines), end+contextLines)]
}

// sameLine overlooks white space at the ends, which editors and formatters change.
func sameLine(a, b string) bool { return strings.TrimSpace(a) == strings.TrimSpace(b) }

func (e edit) equal(other edit) bool {
	return e.at == other.at && slices.EqualFunc(e.removed, other.removed, sameLine) && slices.EqualFunc(e.added, other.added, sameLine)
}

// annotates reports an edit whose last line is a directive for the statement after it.
func (e edit) annotates() bool {
	return len(e.added) > 0 && isDirective(e.added[len(e.added)-1])
}

func isDirective(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "#pragma") }

func (e edit) clashes(other edit) bool {
	if e.equal(other) {
		return false
	}
	return e.end() == other.end() && e.annotates() && other.annotates() || e.overlaps(other)
}

func (e edit) end() int { return e.at + len(e.removed) }

func (e edit) overlaps(other edit) bool { return e.at < other.end() && other.at < e.end() }

// cosmetic reports an edit of line endings alone. DiscoPoP's generator adds such
// edits to every patch of a file that has mixed endings, or none on its last line.
func (e edit) cosmetic() bool { return slices.EqualFunc(e.removed, e.added, sameLine) }

// recast gives an edit the line ending of found, if that is no longer the ending of known, the same line in the patch.
func (e edit) recast(known, found string) edit {
	if isCRLF(known) == isCRLF(found) {
		return e
	}
	convert := func(lines []string) (converted []string) {
		for _, line := range lines {
			if ending(line) != "" {
				line = strings.TrimSuffix(line, ending(line)) + cmp.Or(ending(found), ending(line))
			}
			converted = append(converted, line)
		}
		return converted
	}
	e.removed, e.added = convert(e.removed), convert(e.added)
	return e
}

func isCRLF(line string) bool { return strings.HasSuffix(line, "\r\n") }

func ending(line string) string {
	if isCRLF(line) {
		return "\r\n"
	}
	return line[len(strings.TrimSuffix(line, "\n")):]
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
