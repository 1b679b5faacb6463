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
	// Defined says where the user's files define it, even if it has no code of its own.
	Defined []Extent
	// Hosts are the functions that hold its code, if it has none of its own.
	Hosts []*Function

	// lines are those that Function's code comes from, without columns, and files are their files.
	lines map[backend.Location]bool
	files map[string]bool
}

// Focus looks up a plain, qualified or mangled name in the listing that sources compiled to.
func (l *Listing) Focus(query string, sources backend.Sources) *Focus {
	best, others := l.Find(query)
	focus := &Focus{Defined: Definitions(sources, query)}
	holders := slices.DeleteFunc(l.Index(), func(f *Function) bool { return len(focus.Defined) == 0 || focus.InstructionsIn(l, f) == 0 })
	// A plain name such as "size" means the function that the user's file defines, before any namesake from elsewhere.
	if elsewhere := func(f *Function) bool { return !slices.Contains(holders, f) }; len(holders) > 0 && query == PlainName(query) {
		others = append(others, slices.DeleteFunc(slices.Clone(best), func(f *Function) bool { return !elsewhere(f) })...)
		best = slices.DeleteFunc(best, elsewhere)
	}
	switch {
	case len(best) > 1:
		return &Focus{Alternatives: best}
	case len(best) == 0:
		focus.Hosts = holders
		return focus
	}
	focus.Function, focus.Alternatives = best[0], others
	focus.lines, focus.files = map[backend.Location]bool{}, map[string]bool{}
	for _, line := range l.Code(best[0]) {
		if at := line.Source; at.Line > 0 {
			focus.lines[backend.Location{File: at.File, Line: at.Line}], focus.files[at.File] = true, true
		}
	}
	if len(focus.Defined) > 1 { // Overloads: keep those that the code comes from.
		focus.Defined = slices.DeleteFunc(focus.Defined, func(e Extent) bool {
			for at := range focus.lines {
				if e.Holds(at) {
					return false
				}
			}
			return true
		})
	}
	return focus
}

// Found reports whether the name leads to any code.
func (f *Focus) Found() bool { return f.Function != nil || len(f.Alternatives) > 0 || len(f.Hosts) > 0 }

// Defines reports whether a place lies in the function's definition.
func (f *Focus) Defines(at backend.Location) bool {
	return slices.ContainsFunc(f.Defined, func(e Extent) bool { return e.Holds(at) })
}

// Covers reports whether a place lies in the function's definition or in code that it inlined.
// For a library's function, whose definition is not known, that is any place in its files.
func (f *Focus) Covers(at backend.Location) bool {
	if !at.InUserFile() {
		return f.files[at.File] && at.Line > 0 && !f.Function.inUserFile
	}
	return f.Defines(at) || f.lines[backend.Location{File: at.File, Line: at.Line}]
}

// InstructionsIn counts the instructions of host that come from the function's definition.
func (f *Focus) InstructionsIn(l *Listing, host *Function) int {
	count := 0
	for _, line := range l.Code(host) {
		if f.Defines(line.Source) {
			count++
		}
	}
	return count
}

// Inlined returns each host's label and the stretches of its code that come from the function.
func (f *Focus) Inlined(l *Listing) []backend.Line {
	// Short gaps are kept: they hold what the function inlined in turn, and the loop that it stands in.
	const longestGap = 6
	gap := backend.Line{Text: "        # ..."}
	var lines []backend.Line
	for _, host := range f.Hosts {
		code := l.Code(host)
		lines = append(lines, code[0])
		next := 1
		for i, line := range code {
			if i < next || !f.Defines(line.Source) {
				continue
			}
			if i-next > longestGap {
				lines, next = append(lines, gap), i
				if _, labelled := definedLabel(code[i-1].Text); labelled {
					next--
				}
			}
			lines, next = append(lines, code[next:i+1]...), i+1
		}
		if len(code)-next > longestGap {
			lines = append(lines, gap)
		} else {
			lines = append(lines, code[next:]...)
		}
	}
	return lines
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
