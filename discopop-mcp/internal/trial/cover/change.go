// Package cover answers "did the change run?". [Compare] finds the tokens that
// an edit changed, and [Counts] holds what a compiler's coverage says of them.
// It starts no process.
package cover

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/pkg/unidiff"
)

// Position counts from 1, and its column in bytes.
type Position struct{ Line, Column int }

type token struct {
	Position
	text string
	// directive is the index of the # that begins its preprocessor line, or -1.
	directive int
}

// lexeme matches a continued line, a line's end, a comment, a literal, a word or one sign.
var lexeme = regexp.MustCompile(`(?s)\\\r?\n|\n|//(?:\\\r?\n|[^\n])*|/\*.*?\*/|R"\(.*?\)"|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\d[\w.']*|\w+|\S`)

func tokenize(text []byte) (tokens []token) {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	line, lineStart, directive, first := 1, 0, -1, true
	for _, span := range lexeme.FindAllIndex(text, -1) {
		word := string(text[span[0]:span[1]])
		switch {
		case word == "\n":
			directive, first = -1, true
		case word[0] == '\\' && len(word) > 1, strings.HasPrefix(word, "//"), strings.HasPrefix(word, "/*"):
		default:
			if first && word == "#" {
				directive = len(tokens)
			}
			tokens, first = append(tokens, token{Position{line, span[0] - lineStart + 1}, word, directive}), false
		}
		if last := strings.LastIndexByte(word, '\n'); last >= 0 {
			line, lineStart = line+strings.Count(word, "\n"), span[0]+last+1
		}
	}
	return tokens
}

// Change is how one file's code differs from its former text. Comments and layout are no change.
type Change struct {
	// Lines are the changed ones of the new text, and Removed those of the former text.
	Lines, Removed map[int]bool

	tokens []token
	// added are the indexes of the new tokens, and gaps those of the tokens before which some were only removed.
	added, gaps []int
}

// Empty reports that the two texts hold the same code.
func (c *Change) Empty() bool { return len(c.Lines)+len(c.Removed) == 0 }

// Compare finds the changed lines first, and then the changed tokens among them.
func Compare(before, after []byte) *Change {
	old := tokenize(before)
	c := &Change{Lines: map[int]bool{}, Removed: map[int]bool{}, tokens: tokenize(after)}
	oldLines, oldStarts := byLine(old)
	newLines, newStarts := byLine(c.tokens)
	for _, lines := range hunks(oldLines, newLines) {
		from, to := oldStarts[lines.oldStart], newStarts[lines.newStart]
		for _, h := range hunks(texts(old[from:oldStarts[lines.oldEnd]]), texts(c.tokens[to:newStarts[lines.newEnd]])) {
			for _, gone := range old[from+h.oldStart : from+h.oldEnd] {
				c.Removed[gone.Line] = true
			}
			for i := to + h.newStart; i < to+h.newEnd; i++ {
				c.added, c.Lines[c.tokens[i].Line] = append(c.added, i), true
			}
			if at := to + h.newStart; h.newStart == h.newEnd && at > 0 && at < len(c.tokens) {
				c.gaps = append(c.gaps, at)
			}
		}
		// A line that only lost tokens has changed too.
		for _, start := range newStarts[lines.newStart:lines.newEnd] {
			if len(c.Removed) > 0 {
				c.Lines[c.tokens[start].Line] = true
			}
		}
	}
	return c
}

func texts(tokens []token) []string {
	words := make([]string, len(tokens))
	for i, t := range tokens {
		words[i] = t.text
	}
	return words
}

// byLine returns each line that has code, and the index of its first token, with one more for the end.
func byLine(tokens []token) (lines []string, starts []int) {
	for i, t := range tokens {
		if i == 0 || t.Line != tokens[i-1].Line {
			starts = append(starts, i)
		}
	}
	starts = append(starts, len(tokens))
	for i := range len(starts) - 1 {
		lines = append(lines, strings.Join(texts(tokens[starts[i]:starts[i+1]]), " "))
	}
	return lines, starts
}

type hunk struct{ oldStart, oldEnd, newStart, newEnd int }

func hunks(before, after []string) (found []hunk) {
	var next hunk
	end := func(i, j int) {
		if next.oldEnd, next.newEnd = i, j; i > next.oldStart || j > next.newStart {
			found = append(found, next)
		}
		next = hunk{oldStart: i + 1, newStart: j + 1}
	}
	for i, j := range unidiff.Unchanged(before, after) {
		end(i, j)
	}
	end(len(before), len(after))
	return found
}

// Directive is a #pragma omp.
type Directive struct {
	Line int
	// Name is its first word, such as "parallel".
	Name    string
	Changed bool
}

// Directives lists the OpenMP directives of the new text.
func (c *Change) Directives() (found []Directive) {
	for i, t := range c.tokens {
		if t.directive != i || i+3 >= len(c.tokens) || !slices.Equal(texts(c.tokens[i+1:i+3]), []string{"pragma", "omp"}) {
			continue
		}
		d := Directive{Line: t.Line, Name: c.tokens[i+3].text}
		for j := i; j < len(c.tokens) && c.tokens[j].directive == i; j++ {
			d.Changed = d.Changed || c.Lines[c.tokens[j].Line]
		}
		found = append(found, d)
	}
	return found
}
