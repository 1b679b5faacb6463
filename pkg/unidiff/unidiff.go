// Package unidiff writes minimal unified diffs.
//
//	patch := unidiff.Text("a/main.c", "b/main.c", before, after)
//
// Texts are treated as bytes, so any line ending and encoding survives, and
// equal inputs always give equal output.
package unidiff

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
)

const contextLines = 3

// Text returns the patch that turns before into after, or "" if they are equal.
// The names go into the header as they are.
func Text(beforeName, afterName, before, after string) string {
	var patch strings.Builder
	lines := Lines(beforeName, afterName, slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after)))
	for i, line := range lines {
		patch.WriteString(line)
		switch {
		case i < 2 || line[0] == '@':
			patch.WriteByte('\n')
		case !strings.HasSuffix(line, "\n"):
			patch.WriteString("\n\\ No newline at end of file\n")
		}
	}
	return patch.String()
}

// Lines is Text for lines that are already split. It adds no line endings, and
// returns nil if the two sides are equal.
func Lines(beforeName, afterName string, before, after []string) []string {
	changes := compare(before, after)
	if len(changes) == 0 {
		return nil
	}
	out := []string{"--- " + beforeName, "+++ " + afterName}
	emit := func(mark string, lines []string) {
		for _, line := range lines {
			out = append(out, mark+line)
		}
	}
	for len(changes) > 0 {
		count := 1
		for count < len(changes) && changes[count].before.start-changes[count-1].before.end <= 2*contextLines {
			count++
		}
		first, last := changes[0], changes[count-1]
		lead, trail := min(contextLines, first.before.start), min(contextLines, len(before)-last.before.end)
		out = append(out, fmt.Sprintf("@@ -%s +%s @@",
			span{first.before.start - lead, last.before.end + trail}, span{first.after.start - lead, last.after.end + trail}))
		next := first.before.start - lead
		for _, c := range changes[:count] {
			emit(" ", before[next:c.before.start])
			emit("-", before[c.before.start:c.before.end])
			emit("+", after[c.after.start:c.after.end])
			next = c.before.end
		}
		emit(" ", before[next:next+trail])
		changes = changes[count:]
	}
	return out
}

// Unchanged yields the indexes in before and after of each line that Lines would leave as it is.
func Unchanged(before, after []string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		i, j := 0, 0
		for _, c := range append(compare(before, after), change{before: span{start: len(before)}}) {
			for ; i < c.before.start; i, j = i+1, j+1 {
				if !yield(i, j) {
					return
				}
			}
			i, j = c.before.end, c.after.end
		}
	}
}

// span is a half-open range of line indexes.
type span struct{ start, end int }

// String is the span as a hunk header has it.
func (s span) String() string {
	switch count := s.end - s.start; count {
	case 0:
		return fmt.Sprintf("%d,0", s.start)
	case 1:
		return strconv.Itoa(s.end)
	default:
		return fmt.Sprintf("%d,%d", s.start+1, count)
	}
}
