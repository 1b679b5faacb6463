package listing

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
)

// Listing is assembly, split into functions and the data that they refer to.
type Listing struct {
	Functions []*Function
	lines     []backend.Line
	// complete says that no filter removed anything, so that directives count in a comparison.
	complete    bool
	bySignature map[string]*Function
	// owners maps the label of each function, and of each part of one, to that function.
	owners map[string]*Function
	// index is built on first use, since many answers need no references.
	index func() *index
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
	Own bool
	// inUserFile says that some of it comes from any file of the user's.
	inUserFile bool
	parts      []span
}

// FirstLine is the position of the function's label in the listing, counting from 1.
func (f *Function) FirstLine() int { return f.parts[0].start + 1 }

// Parse finds the functions: the labels that are not local and are followed by instructions.
func Parse(lines []backend.Line) *Listing {
	l := &Listing{lines: lines, bySignature: map[string]*Function{}, owners: map[string]*Function{}}
	l.index = sync.OnceValue(l.newIndex)
	var name string
	var start int
	var current *Function
	for i, line := range lines {
		if label, ok := definedLabel(line.Text); ok {
			if !isLocal(label) {
				name, start, current = label, i, nil
			}
			continue
		}
		if _, ok := parseInstruction(line.Text); !ok || name == "" {
			// Inline assembly can end a function with an instruction written as bytes.
			if current != nil && current.parts[len(current.parts)-1].end == i && isData(line.Text) {
				current.parts[len(current.parts)-1].end++
			}
			continue
		}
		if current == nil {
			current = l.function(signatureOf(name))
			current.parts, l.owners[name] = append(current.parts, span{start: start}), current
		}
		current.parts[len(current.parts)-1].end = i + 1
		current.Instructions++
		current.Own = current.Own || line.Source.MainLine() > 0
		current.inUserFile = current.inUserFile || line.Source.InUserFile()
	}
	l.adoptOutlinedCode()
	return l
}

// ParseComplete is Parse for a listing that holds all that reaches the object
// file. Its functions are spelled as in shown, the same listing filtered.
func ParseComplete(lines []backend.Line, shown *Listing) *Listing {
	l := Parse(lines)
	l.complete = true
	for _, f := range shown.Functions {
		if same := l.owners[shown.lines[f.parts[0].start].Symbol]; same != nil {
			same.Signature, l.bySignature[unspaced(f.Signature)] = f.Signature, same
		}
	}
	return l
}

func (l *Listing) function(signature string) *Function {
	f := l.Named(signature)
	if f == nil {
		f = &Function{Signature: signature}
		l.Functions, l.bySignature[unspaced(signature)] = append(l.Functions, f), f
	}
	return f
}

// Named returns the function with a signature, or nil. Demanglers differ in their spaces, which do not count.
func (l *Listing) Named(signature string) *Function { return l.bySignature[unspaced(signature)] }

// Lines returns the whole listing, which must not be changed.
func (l *Listing) Lines() []backend.Line { return l.lines }

// isOutlined reports code that the compiler moved out of a function under a name that does not say which.
func (f *Function) isOutlined() bool {
	return strings.HasPrefix(f.Signature, ".omp") || strings.HasPrefix(f.Signature, "__omp_outlined") || strings.HasPrefix(f.Signature, "OUTLINED_FUNCTION_")
}

// adoptOutlinedCode makes such code a part of each function that refers to it.
func (l *Listing) adoptOutlinedCode() {
	if !slices.ContainsFunc(l.Functions, (*Function).isOutlined) {
		return
	}
	adopted := map[*Function]bool{}
	for _, f := range l.Functions {
		if f.isOutlined() {
			continue
		}
		for _, body := range l.reach([]*Function{f}, (*Function).isOutlined)[1:] {
			f.parts, f.Instructions, adopted[body] = append(f.parts, body.parts...), f.Instructions+body.Instructions, true
		}
	}
	l.Functions = slices.DeleteFunc(l.Functions, func(f *Function) bool { return adopted[f] })
	maps.DeleteFunc(l.owners, func(_ string, f *Function) bool { return adopted[f] })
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

// TakesText reports whether a directive's operand is a string, in which no word is a symbol.
func TakesText(directive string) bool {
	return strings.HasPrefix(directive, ".") &&
		(strings.HasPrefix(directive, ".string") || slices.Contains([]string{".ascii", ".asciz", ".base64", ".file", ".ident"}, directive))
}

// Code returns a function's own lines, which must not be changed.
func (l *Listing) Code(f *Function) []backend.Line {
	code := slices.Clip(l.lines[f.parts[0].start:f.parts[0].end])
	for _, part := range f.parts[1:] {
		code = append(code, l.lines[part.start:part.end]...)
	}
	return code
}

// Index lists the functions: those of the main source, of the user's other files, and then of libraries.
func (l *Listing) Index() []*Function {
	var own, users, others []*Function
	for _, f := range l.Functions {
		switch {
		case f.Own:
			own = append(own, f)
		case f.inUserFile:
			users = append(users, f)
		default:
			others = append(others, f)
		}
	}
	return slices.Concat(own, users, others)
}
