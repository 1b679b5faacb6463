package memory

import (
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
)

// An Atlas finds accesses by position in a whole program. It is not safe for concurrent use.
type Atlas struct {
	byLine map[profile.Location][]*syntax.Function
	read   map[*syntax.Function]*Function
}

// NewAtlas indexes a program. A function is walked when it is first asked about.
func NewAtlas(program *syntax.Program) *Atlas {
	a := &Atlas{map[profile.Location][]*syntax.Function{}, map[*syntax.Function]*Function{}}
	for _, syntax := range program.Functions {
		for line, last := Lines(syntax); line <= last; line++ {
			at := profile.Location{File: syntax.File.ID, Line: line}
			a.byLine[at] = append(a.byLine[at], syntax)
		}
	}
	return a
}

// At is [Function.At] of the innermost function at the position.
func (a *Atlas) At(at profile.Position, write bool, name string) (Access, bool) {
	var innermost *syntax.Function
	for _, syntax := range a.byLine[at.Location] {
		if Holds(syntax, at) && (innermost == nil || syntax.Begin > innermost.Begin) {
			innermost = syntax
		}
	}
	if innermost == nil {
		return Access{}, false
	}
	if a.read[innermost] == nil {
		a.read[innermost] = Read(innermost)
	}
	return a.read[innermost].At(at, write, name)
}

// Lines returns the first and the last line of a function's definition.
func Lines(syntax *syntax.Function) (first, last int) {
	return syntax.File.Line(syntax.Start), syntax.File.Line(syntax.Body.End - 1)
}

// Holds reports whether the code at a position of its file is the function's.
func Holds(syntax *syntax.Function, at profile.Position) bool {
	begin := syntax.Begin
	if syntax.Lambda {
		begin = syntax.Body.Begin // its captures are made by the function around it
	}
	offset := syntax.File.Offset(at.Line, at.Column)
	return begin <= offset && offset < syntax.Body.End
}
