package syntax

import (
	"bytes"
	"sort"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/compiler"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
)

// A File is a source file as it was compiled.
type File struct {
	ID   int
	Path string
	Text []byte
	// Pragmas are those that the compiler saw; with DiscoPoP's dump, those that are written.
	Pragmas []compiler.Pragma

	lines     []int // where each line starts
	functions []*Function
}

// NewFile indexes the lines of text.
func NewFile(id int, path string, text []byte) *File {
	f := &File{ID: id, Path: path, Text: text, lines: []int{0}}
	for i, c := range text {
		if c == '\n' || c == '\r' && !bytes.HasPrefix(text[i+1:], []byte("\n")) {
			f.lines = append(f.lines, i+1)
		}
	}
	return f
}

// Line returns the number, from 1, of the line that holds offset.
func (f *File) Line(offset int) int { return max(1, sort.SearchInts(f.lines, offset+1)) }

// Place returns the line and the column of an offset.
func (f *File) Place(offset int) evidence.Place {
	line := f.Line(offset)
	return evidence.Place{File: f.Path, Line: line, Column: offset - f.lines[line-1] + 1}
}

// Offset returns the position of a line and a byte column, both from 1.
func (f *File) Offset(line, column int) int {
	if line < 1 || line > len(f.lines) {
		return len(f.Text)
	}
	return min(f.lines[line-1]+max(column, 1)-1, len(f.Text))
}

// LineBounds returns where a line starts, and where it ends before its line ending.
func (f *File) LineBounds(line int) (begin, end int) {
	begin, end = f.Offset(line, 1), f.Offset(line+1, 1)
	return begin, begin + len(bytes.TrimRight(f.Text[begin:end], "\r\n"))
}

// Indent returns the white space that starts the line holding offset.
func (f *File) Indent(offset int) string {
	begin, end := f.LineBounds(f.Line(offset))
	line := f.Text[begin:end]
	return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
}

// StartsLine reports whether only white space precedes offset on its line.
func (f *File) StartsLine(offset int) bool {
	return f.Offset(f.Line(offset), 1)+len(f.Indent(offset)) == offset
}

// Span returns the offsets of n's text. Where n ends in a macro, clang gives
// only the macro's name, so its arguments are added here.
func (f *File) Span(n *Node) (begin, end int) {
	end = min(n.End, len(f.Text))
	begin = min(n.Begin, end)
	rest := bytes.TrimLeft(f.Text[end:], " \t")
	if !n.EndsInMacro || !bytes.HasPrefix(rest, []byte("(")) {
		return begin, end
	}
	if after, ok := f.AfterParentheses(end, len(f.Text)); ok {
		return begin, after
	}
	return begin, end
}

// AfterParentheses returns the offset after the first pair of parentheses between two offsets.
func (f *File) AfterParentheses(begin, end int) (int, bool) {
	depth := 0
	for at := begin; at < end; at++ {
		switch f.Text[at] {
		case '(':
			depth++
		case ')':
			if depth--; depth == 0 {
				return at + 1, true
			}
		}
	}
	return 0, false
}

// StatementEnd returns the offset after a statement, with the semicolon that
// clang leaves out of an expression. It fails if that is not in plain sight.
func (f *File) StatementEnd(n *Node) (int, bool) {
	_, end := f.Span(n)
	if end > 0 && !n.EndsInMacro && (f.Text[end-1] == '}' || f.Text[end-1] == ';') {
		return end, true
	}
	rest := bytes.TrimLeft(f.Text[end:], " \t\r\n")
	return len(f.Text) - len(rest) + 1, bytes.HasPrefix(rest, []byte(";"))
}

// Source returns n as it is written, on one line.
func (f *File) Source(n *Node) string {
	begin, end := f.Span(n)
	return strings.Join(strings.Fields(string(f.Text[begin:end])), " ")
}

// Spells reports whether name is written at offset.
func (f *File) Spells(offset int, name string) bool {
	return offset >= 0 && offset <= len(f.Text) && bytes.HasPrefix(f.Text[offset:], []byte(name))
}
