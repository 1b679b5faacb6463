package listing

import (
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
)

// Focus is what a function's name means in one compilation.
type Focus struct {
	// Function is nil unless the name fits exactly one best.
	Function *Function
	// Alternatives are the other functions that the name fits.
	Alternatives []*Function
	// Defined says where the main source defines it, even if it has no code of its own.
	Defined []Extent
	// Hosts are the functions that hold its code, if it has none of its own.
	Hosts []*Function

	// lines are those of the main source that Function's code comes from, and files the other files.
	lines map[int]bool
	files map[string]bool
}

// Focus looks up a plain, qualified or mangled name in the listing that source compiled to.
func (l *Listing) Focus(query, source string) *Focus {
	best, others := l.Find(query)
	focus := &Focus{}
	if len(best) > 1 {
		focus.Alternatives = best
		return focus
	}
	focus.Defined = Definitions(source, PlainName(query))
	if len(best) == 0 {
		focus.Hosts = slices.DeleteFunc(slices.Clone(l.Functions), func(f *Function) bool {
			return !slices.ContainsFunc(l.Code(f), func(line backend.Line) bool { return focus.Defines(line.Source) })
		})
		return focus
	}
	focus.Function, focus.Alternatives, focus.lines, focus.files = best[0], others, l.MainLines(best[0]), map[string]bool{}
	for _, line := range l.Code(best[0]) {
		focus.files[line.Source.File] = true
	}
	if len(focus.Defined) > 1 { // Overloads: keep those that the code comes from.
		focus.Defined = slices.DeleteFunc(focus.Defined, func(e Extent) bool {
			for line := range focus.lines {
				if e.Holds(line) {
					return false
				}
			}
			return true
		})
	}
	return focus
}

// Defines reports whether a place lies in the function's definition.
func (f *Focus) Defines(at backend.Location) bool {
	return slices.ContainsFunc(f.Defined, func(e Extent) bool { return e.Holds(at.MainLine()) })
}

// Covers reports whether a place lies in the function's definition or in code that it inlined.
func (f *Focus) Covers(at backend.Location) bool {
	if at.File != "" {
		return f.files[at.File] && f.Function != nil && !f.Function.Own
	}
	return f.Defines(at) || f.lines[at.Line]
}

// Owns reports whether a symbol, mangled or not, is the function or one of its clones.
func (f *Focus) Owns(symbol string) bool { return f.Function != nil && f.Function.SameFunction(symbol) }

// OwnsFrame is Owns for stack usage, where gcc spells a function as its source does.
func (f *Focus) OwnsFrame(frame backend.Frame) bool {
	if f.Function == nil || f.Owns(frame.Function) {
		return f.Function != nil
	}
	name, _, _ := strings.Cut(frame.Function, " [with ")
	return PlainName(name) == PlainName(f.Function.Signature) && (len(f.Defined) == 0 || f.Defines(frame.Source))
}

// IR keeps the function's definitions in a module of LLVM IR.
func (f *Focus) IR(module []string) []string {
	var kept []string
	inside := false
	for _, line := range module {
		if _, symbol, ok := strings.Cut(line, " @"); ok && f.Function != nil && strings.HasPrefix(line, "define ") {
			symbol = strings.TrimPrefix(symbol, `"`)
			mangled, _, _ := strings.Cut(symbol, "(")
			rest, demangled := strings.CutPrefix(symbol, f.Function.Signature)
			inside = f.Owns(strings.TrimSuffix(mangled, `"`)) || demangled && rest != "" && strings.IndexByte(`("`, rest[0]) >= 0 ||
				demangled && strings.HasPrefix(rest, " [")
		}
		if inside {
			kept = append(kept, line)
		}
		inside = inside && line != "}"
	}
	return kept
}
