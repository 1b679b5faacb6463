package syntax

import (
	"regexp"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/compiler"
)

// PragmasAbove returns the pragmas between a statement and the code before it.
func (f *File) PragmasAbove(n *Node) (above []compiler.Pragma) {
	if len(f.Pragmas) == 0 || n.Parent == nil {
		return nil
	}
	before := n.Parent.Begin
	for _, sibling := range n.Parent.Kids {
		if sibling == n {
			break
		} else if sibling != nil {
			before = max(before, sibling.End-1)
		}
	}
	for _, pragma := range f.Pragmas {
		if f.Line(before) < pragma.Line && pragma.Line <= f.Line(n.Begin) {
			above = append(above, pragma)
		}
	}
	return above
}

// Directives returns the OpenMP directives above a statement, outermost first, such as
// "parallel for reduction(+:sum)". One that stands alone, as a barrier does, is among them.
func (f *File) Directives(n *Node) (directives []string) {
	for _, pragma := range f.PragmasAbove(n) {
		if text, ok := strings.CutPrefix(pragma.Text, "omp "); ok {
			directives = append(directives, text)
		}
	}
	return directives
}

var (
	pragmaLine = regexp.MustCompile(`(?m)^[ \t]*#[ \t]*pragma\b((?:\\\r?\n|.)*)`)
	notPragma  = regexp.MustCompile(`\\\r?\n|/\*.*?\*/|//.*`)
)

func (f *File) writtenPragmas() (pragmas []compiler.Pragma) {
	for _, at := range pragmaLine.FindAllSubmatchIndex(f.Text, -1) {
		words := strings.Fields(notPragma.ReplaceAllString(string(f.Text[at[2]:at[3]]), " "))
		pragmas = append(pragmas, compiler.Pragma{Line: f.Line(at[0]), Text: strings.Join(words, " ")})
	}
	return pragmas
}
