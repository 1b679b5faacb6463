// Package display applies Compiler Explorer's display filters to a compiler's
// raw output, so that the local backend's listings read like the remote one's.
package display

import (
	"strings"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
)

// Options say how to show a listing.
type Options struct {
	backend.Filters
	Naming backend.Naming
	// InProject makes code from any of the user's files their own, and not a library's.
	InProject bool
	// CXXFilt is asked to demangle the few symbols that our library gets wrong. It may return nil.
	CXXFilt func(symbols []string) []string
}

// Assembly filters GNU assembler text.
func Assembly(raw string, options Options) []backend.Line {
	filters := options.Filters
	statements := readStatements(raw, filters.Directives && filters.Labels && filters.CommentOnly)
	w := writer{
		filters: filters, inProject: options.InProject, files: readFileTable(statements, options.Naming),
		used: usedSymbols(statements, filters), defined: map[string]bool{}, lines: make([]backend.Line, 0, len(statements)*3/4),
	}
	for len(statements) > 0 {
		end := 1
		for end < len(statements) && !statements[end].endsBlock() {
			end++
		}
		w.writeBlock(statements[:end])
		statements = statements[end:]
	}
	names := demangler{}
	if filters.Demangle {
		names.learnHardSymbols(w.lines, options.CXXFilt)
	}
	for i := range w.lines {
		w.spell(&w.lines[i], names)
	}
	return w.lines
}

// readStatements can leave out the debugging sections, which are most of the
// output once a source includes the standard library.
func readStatements(raw string, skipDebugging bool) []statement {
	code, _, _ := strings.Cut(raw, "\t.section\t.debug_")
	statements := make([]statement, 0, strings.Count(code, "\n")*9/8)
	skipping := false
	for line := range strings.Lines(raw) {
		s := classify(strings.TrimRight(line, "\r\n"))
		if s.endsBlock() {
			skipping = skipDebugging && strings.HasPrefix(s.rest, ".debug_")
		} else if skipping && !s.is(".file", ".weak", ".globl", ".hidden", ".set", ".comm", ".local") && s.kind != blank && s.kind != assignment {
			continue
		}
		statements = append(statements, s)
	}
	return statements
}

// usedSymbols finds the labels worth showing: what is exported, what code
// names, and what the data of such a label names in turn.
func usedSymbols(statements []statement, filters backend.Filters) map[string]bool {
	used, mentions := map[string]bool{}, map[string][]string{}
	var roots, owners []string
	inFunction, afterLabel := false, false
	for _, s := range statements {
		if s.endsBlock() || s.is(".cfi_startproc") {
			inFunction, owners = !s.endsBlock(), nil
		}
		if s.kind == label && !afterLabel {
			owners = nil
		}
		if afterLabel = s.kind == label; afterLabel {
			owners = append(owners, s.name)
		}
		exports := s.is(".globl", ".global", ".weak") || s.is(".type") && strings.HasSuffix(s.rest, "function")
		isRoot := exports || s.kind == instruction || s.kind == data && inFunction || !filters.Directives && !strings.HasPrefix(s.text, ".")
		if !isRoot && s.kind != data {
			continue
		}
		for _, symbol := range symbolsIn(s.text) {
			if isRoot {
				roots = append(roots, symbol)
				continue
			}
			for _, owner := range owners {
				mentions[owner] = append(mentions[owner], symbol)
			}
		}
	}
	for i := 0; i < len(roots); i++ {
		if !used[roots[i]] {
			used[roots[i]] = true
			roots = append(roots, mentions[roots[i]]...)
		}
	}
	return used
}

type writer struct {
	filters       backend.Filters
	inProject     bool
	files         fileTable
	used, defined map[string]bool
	lines         []backend.Line
}

// writeBlock takes the statements from one change of section, or end of a function, to the next.
func (w *writer) writeBlock(block []statement) {
	if w.filters.LibraryCode {
		block = w.withoutLibraryCode(block)
	}
	var source backend.Location
	underLabel := false
	for _, s := range block {
		if s.is(".loc") {
			source = w.files.follow(source, s.rest)
		}
		line, keep := backend.Line{Text: s.text}, true
		switch s.kind {
		case blank:
			line.Text, keep = "", len(w.lines) > 0 && w.lines[len(w.lines)-1].Text != ""
		case comment:
			keep = !w.filters.CommentOnly
		case label, assignment:
			matters := w.used[s.name] || s.rest != "" && s.rest != "= ."
			if keep = matters || !w.filters.Labels; matters {
				w.defined[s.name], line.Symbol = true, s.name
			}
			// Data shows only under a label that matters, even where all labels show.
			if s.kind == label && (matters || !keep) {
				underLabel = matters
			}
		case data:
			keep = underLabel || !w.filters.Directives
		case directive:
			keep = !w.filters.Directives
		case instruction:
			line.Source = source
		}
		if keep {
			w.lines = append(w.lines, line)
		}
	}
}

// withoutLibraryCode drops a function none of whose code comes from the main source.
func (w *writer) withoutLibraryCode(block []statement) []statement {
	first := -1
	for i, s := range block {
		if !s.is(".loc") {
			continue
		}
		if at, ok := w.files.locate(s.rest); ok && (at.File == "" || w.inProject && at.InUserFile()) {
			return block
		} else if ok && first < 0 {
			first = i
		}
	}
	if first < 0 {
		return block
	}
	// It starts at its name or, where it goes on after a jump table, at a local label.
	start := first
	for i := first - 1; i >= 0; i-- {
		if block[i].kind == label {
			if start = i; !strings.HasPrefix(block[i].name, ".") {
				break
			}
		}
	}
	return block[:start]
}
