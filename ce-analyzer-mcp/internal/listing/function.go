package listing

import (
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
)

// Listing is filtered assembly, split into functions.
type Listing struct {
	Functions []*Function
	lines     []backend.Line
	// constants holds, by label, the data that the compiler pooled outside any function.
	constants map[string]span
}

// span is a half-open range of line indexes.
type span struct{ start, end int }

// Function is all the code of one source function: its cold parts, its clones
// and the variants of a constructor belong to it.
type Function struct {
	// Signature is demangled, whatever the listing's spelling.
	Signature    string
	Instructions int
	// Own says that some of its code comes from the main source.
	Own   bool
	parts []span
}

// FirstLine is the position of the function's label in the listing, counting from 1.
func (f *Function) FirstLine() int { return f.parts[0].start + 1 }

// Parse finds the functions: the labels that are not local and are followed by instructions.
func Parse(lines []backend.Line) *Listing {
	l := &Listing{lines: lines, constants: map[string]span{}}
	bySignature := map[string]*Function{}
	// The labels since the last instruction. Those that no instruction follows label data.
	var pending []int
	var name string
	var start int
	var current *Function
	for i, line := range lines {
		if label, ok := definedLabel(line.Text); ok {
			pending = append(pending, i)
			if !isLocal(label) {
				name, start, current = label, i, nil
			}
			continue
		}
		if _, ok := parseInstruction(line.Text); !ok || name == "" {
			continue
		}
		if current == nil {
			l.addConstants(pending[:slices.Index(pending, start)+1])
			signature := signatureOf(name)
			if current = bySignature[signature]; current == nil {
				current = &Function{Signature: signature}
				l.Functions, bySignature[signature] = append(l.Functions, current), current
			}
			current.parts = append(current.parts, span{start: start})
		}
		pending = pending[:0]
		current.parts[len(current.parts)-1].end = i + 1
		current.Instructions++
		current.Own = current.Own || line.Source.MainLine() > 0
	}
	l.addConstants(append(pending, len(lines)))
	return l
}

// addConstants records the data between each local label and the next label.
func (l *Listing) addConstants(labels []int) {
	for i, start := range labels[:len(labels)-1] {
		end := start + 1
		for end < labels[i+1] && isData(l.lines[end].Text) {
			end++
		}
		if label, _ := definedLabel(l.lines[start].Text); isLocal(label) && end > start+1 {
			l.constants[label] = span{start, end}
		}
	}
}

// isData reports whether a line emits bytes.
func isData(text string) bool {
	directive, _, _ := strings.Cut(strings.TrimSpace(text), " ")
	return IsDataDirective(directive)
}

// IsDataDirective reports whether an assembler directive, such as ".long", emits bytes.
func IsDataDirective(directive string) bool {
	switch directive {
	case ".ascii", ".asciz", ".base64", ".byte", ".1byte", ".2byte", ".4byte", ".8byte", ".double", ".dword", ".fill", ".float",
		".half", ".hword", ".int", ".long", ".octa", ".quad", ".short", ".single", ".skip", ".space", ".value", ".word", ".xword", ".zero":
		return true
	}
	return strings.HasPrefix(directive, ".string") || directive == ".dc" || strings.HasPrefix(directive, ".dc.")
}

// Code returns a function's own lines, which must not be changed.
func (l *Listing) Code(f *Function) []backend.Line {
	code := slices.Clip(l.lines[f.parts[0].start:f.parts[0].end])
	for _, part := range f.parts[1:] {
		code = append(code, l.lines[part.start:part.end]...)
	}
	return code
}

// Excerpt returns a function's code and then the pooled constants that it uses,
// without which x*3.0 and x*4.0 would look alike.
func (l *Listing) Excerpt(f *Function) []backend.Line {
	lines := l.Code(f)
	seen := map[string]bool{}
	for i := 0; i < len(lines) && len(l.constants) > 0; i++ {
		for _, word := range symbols(lines[i].Text) {
			if data, ok := l.constants[word]; ok && !seen[word] {
				seen[word] = true
				lines = append(lines, l.lines[data.start:data.end]...)
			}
		}
	}
	return lines
}

// Index lists the functions, those of the main source before those of libraries.
func (l *Listing) Index() []*Function {
	var own, others []*Function
	for _, f := range l.Functions {
		if f.Own {
			own = append(own, f)
		} else {
			others = append(others, f)
		}
	}
	return append(own, others...)
}

// MainLines returns the lines of the main source that a function's code comes from, inlined code included.
func (l *Listing) MainLines(f *Function) map[int]bool {
	found := map[int]bool{}
	for _, line := range l.Code(f) {
		if number := line.Source.MainLine(); number > 0 {
			found[number] = true
		}
	}
	return found
}
