package syntax

import (
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
)

// A Program holds what the project's own files define, in the units that were read.
type Program struct {
	// Functions has each definition once, and each instance of a template.
	Functions []*Function
	// Globals are the variables outside functions.
	Globals []*Var
	// Records has a class once for each unit that declares it.
	Records []*Record
	Files   []*File
	// Warnings name the code that was left out, such as a unit that clang rejected.
	Warnings []string
	// Damaged tells that the dump broke off, so that functions may be missing.
	Damaged bool

	byPath    map[string]*File
	elsewhere []string
	unscanned bool
}

// A Record is a struct, union or class that has fields.
type Record struct {
	Name   string
	Fields []*Var
}

// File returns the file with an absolute path, or nil.
func (p *Program) File(path string) *File { return p.byPath[path] }

// FunctionsAt returns the functions that hold a place's line, or for line 0 all of its file.
func (p *Program) FunctionsAt(place evidence.Place) []*Function {
	file := p.File(place.File)
	if file == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(file.functions), func(f *Function) bool {
		return place.Line > 0 && (place.Line < file.Line(f.Start) || place.Line > file.Line(f.Body.End-1))
	})
}

// SeesAll reports whether all code that mentions a function or variable was read.
// Only then are its callers or writers all among Functions.
func (p *Program) SeesAll(name string) bool {
	_, name = splitName(name)
	_, mentioned := slices.BinarySearch(p.elsewhere, name)
	return !mentioned && !p.unscanned && !p.Damaged
}
