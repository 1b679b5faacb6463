package display

import (
	"maps"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/listing"
)

// Complete returns all of a compiler's output that reaches the object file, apart
// from debugging information. Names stay mangled, since demangling can make two
// alike. Each label is followed by its own section, linkage and alignment, so that
// a function or variable reads the same whatever stands before it.
func Complete(raw string, naming backend.Naming) []backend.Line {
	statements := readStatements(WithoutOpenMPPlaces(raw), true)
	c := completer{files: readFileTable(statements, naming), used: map[string]bool{}, linkage: map[string][]string{}, section: ".text"}
	statements = c.survey(statements)
	c.lines = make([]backend.Line, 0, len(statements))
	for _, s := range statements {
		c.write(s)
	}
	for _, symbol := range slices.Sorted(maps.Keys(c.linkage)) { // Those that another file defines.
		c.emit(c.linkage[symbol]...)
	}
	return c.lines
}

type completer struct {
	files fileTable
	used  map[string]bool
	// linkage holds the directives about each symbol that was not defined yet.
	linkage map[string][]string
	lines   []backend.Line

	source  backend.Location
	section string
	// moved says that nothing has been written since the section changed, and alignment waits for what comes next.
	moved     bool
	alignment []string
}

// survey drops what leaves no trace in the program, and notes linkage and which labels are used.
func (c *completer) survey(statements []statement) []statement {
	kept, inBytecode := statements[:0], false
	for _, s := range statements {
		if s.endsBlock() { // gcc's -flto puts its own form of the program beside the code, under random names.
			inBytecode = strings.HasPrefix(s.rest, ".gnu.lto_") || strings.HasPrefix(s.rest, ".gnu.debuglto_")
		}
		if s.kind == blank || s.kind == comment || inBytecode || s.is(".file", ".ident", ".size", ".addrsig", ".addrsig_sym") {
			continue
		}
		if !s.is(".loc") {
			s.text = withoutComment(s.text)
		}
		if s.is(".globl", ".global", ".weak", ".hidden", ".protected", ".internal", ".local", ".type") {
			c.linkage[s.firstOperand()] = append(c.linkage[s.firstOperand()], s.text)
			continue
		}
		if kept = append(kept, s); s.kind != label && !s.is(".loc") && strings.Contains(s.text, ".L") {
			for _, symbol := range symbolsIn(s.text) {
				c.used[symbol] = true
			}
		}
	}
	return kept
}

func (c *completer) write(s statement) {
	switch {
	case s.is(".loc"):
		c.source = c.files.follow(c.source, s.rest)
	case s.is(".text", ".data", ".bss"):
		c.section, c.moved = s.name, true
	case s.is(".section"):
		c.section, c.moved = s.firstOperand(), true
	case s.is(".align", ".p2align", ".balign"):
		c.alignment = append(c.alignment, s.text)
	case s.kind == label:
		c.writeLabel(s)
	case s.is(".comm", ".lcomm"):
		c.define(s.firstOperand(), "")
		c.emit(s.text)
	case s.kind == assignment:
		c.define(s.name, "")
		c.emit(".set " + strings.TrimPrefix(strings.TrimSpace(s.text), ".set"))
	default:
		if c.moved && s.kind == data { // Data without a label, such as the list of constructors to run.
			c.emit(".section " + c.section)
		}
		c.align()
		if c.emit(s.text); s.kind == instruction {
			c.lines[len(c.lines)-1].Source = c.source
		}
	}
}

func (c *completer) writeLabel(s statement) {
	switch madeUp := strings.HasPrefix(s.name, ".L") || strings.HasPrefix(s.name, "GCC_except_table"); {
	case !madeUp && strings.Trim(s.name, "0123456789") != "":
		c.define(s.name, strings.TrimSuffix(c.section, "."+s.name))
		c.align()
	case !madeUp || c.used[s.name]:
		c.define(s.name, "")
		c.align()
	default:
		delete(c.linkage, s.name)
	}
	if rest := withoutComment(" " + s.rest); rest != "" { // Inline assembly can go on after a label.
		c.emit(rest)
	}
}

func (c *completer) define(symbol, section string) {
	c.lines = append(c.lines, backend.Line{Text: backend.CleanText(symbol) + ":"})
	if section != "" {
		c.emit(".section " + section)
	}
	c.emit(c.linkage[symbol]...)
	delete(c.linkage, symbol)
}

func (c *completer) align() {
	c.emit(c.alignment...)
	c.alignment, c.moved = c.alignment[:0], false
}

func (c *completer) emit(texts ...string) {
	for _, text := range texts {
		c.lines = append(c.lines, backend.Line{Text: "        " + listing.Squeeze(strings.TrimSpace(backend.CleanText(text)))})
	}
}

func (s statement) firstOperand() string {
	operand, _, _ := strings.Cut(withoutComment(s.rest), ",")
	return strings.Trim(operand, "\" \t")
}

// withoutComment knows that "#5" on Arm and "@function" are no comments.
func withoutComment(text string) string {
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted || i == 0 || text[i-1] != ' ' && text[i-1] != '\t':
		case (c == '#' || c == '@') && (i+1 == len(text) || strings.IndexByte(" \t,", text[i+1]) >= 0), strings.HasPrefix(text[i:], "//"):
			return strings.TrimRight(text[:i], " \t")
		}
	}
	return strings.TrimRight(text, " \t")
}
