package display

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/listing"
)

type kind int

const (
	blank kind = iota
	comment
	label
	// assignment gives a symbol a value, with "=" or ".set".
	assignment
	data
	directive
	instruction
)

// statement is one line of the compiler's output.
type statement struct {
	text string
	kind kind
	// name is the symbol that the line defines, or the directive; rest is what follows it.
	name, rest string
}

func classify(text string) statement {
	s := statement{text: text, kind: instruction}
	body := strings.TrimSpace(text)
	end := symbolEnd(body, 0)
	if strings.HasPrefix(body, `"`) {
		end = strings.IndexByte(body[1:], '"') + 2
	}
	s.name, s.rest = strings.Trim(body[:end], `"`), strings.TrimSpace(body[end:])
	switch {
	case body == "":
		s.kind = blank
	case end > 0 && strings.HasPrefix(body[end:], ":"):
		// Inline assembly can indent its labels.
		s.kind, s.text, s.rest = label, strings.TrimLeft(text, " \t"), body[end+1:]
	case strings.IndexByte("#@;", body[0]) >= 0, strings.HasPrefix(body, "//"), strings.HasPrefix(body, "/*") && strings.HasSuffix(body, "*/"):
		s.kind = comment
	case end > 0 && strings.HasPrefix(s.rest, "="):
		s.kind = assignment
	case s.name == ".set" && namesSymbol(s.rest):
		s.kind = assignment
		s.name, _, _ = strings.Cut(strings.ReplaceAll(s.rest, `"`, ""), ",")
	case listing.IsDataDirective(s.name):
		s.kind = data
	case body[0] == '.' && !strings.HasPrefix(body, ".inst"):
		s.kind = directive
	}
	return s
}

// namesSymbol tells ".set a, b" and ".set a, . + 0" from the ".set" that defines a number or an assembler's mode.
func namesSymbol(operands string) bool {
	_, value, _ := strings.Cut(operands, ",")
	value = strings.TrimSuffix(strings.Trim(value, ` "`), " + 0")
	return value != "" && !isDigit(value[0]) && symbolEnd(value, 0) == len(value)
}

func (s statement) is(directives ...string) bool {
	return s.kind == directive && slices.Contains(directives, s.name)
}

// endsBlock reports whether what follows no longer belongs to the last label.
func (s statement) endsBlock() bool { return s.is(".cfi_endproc", ".text", ".data", ".section") }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// symbolEnd accepts any byte outside ASCII, as identifiers may be UTF-8.
func symbolEnd(text string, end int) int {
	for ; end < len(text); end++ {
		if c := text[end]; (c|0x20 < 'a' || c|0x20 > 'z') && !isDigit(c) && c != '_' && c != '.' && c != '$' && c < 0x80 {
			break
		}
	}
	return end
}

// symbolsIn yields the offset and text of each symbol. Quotes hold text only
// after a few directives: gcc 16 quotes every symbol in Intel syntax, and clang any that is not ASCII.
func symbolsIn(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for at := 0; at < len(text); at++ {
			end := symbolEnd(text, at)
			if end == at || text[at] == '$' { // "$" marks an immediate in AT&T syntax.
				continue
			}
			symbol := text[at:end]
			if listing.TakesText(symbol) || !yield(at, symbol) {
				return
			}
			at = end
		}
	}
}

// fileTable maps the numbers of .file directives to names. The main source's is empty.
type fileTable map[string]string

func readFileTable(statements []statement, naming backend.Naming) fileTable {
	table := fileTable{}
	for _, s := range statements {
		if s.is(".file") {
			table.add(s.rest, naming)
		}
	}
	return table
}

// add reads `.file 1 "name"` or `.file 1 "directory" "name"`.
func (t fileTable) add(operands string, naming backend.Naming) {
	parts := strings.Split(operands, `"`)
	if len(parts) < 3 || parts[0] == "" {
		return
	}
	name := parts[1]
	if len(parts) >= 5 {
		if name = parts[3]; !strings.HasPrefix(name, "/") {
			name = parts[1] + "/" + name
		}
	}
	if unescaped, err := strconv.Unquote(`"` + name + `"`); err == nil {
		name = unescaped
	}
	t[strings.TrimSpace(parts[0])] = naming.Location(name, 1, 0).File
}

// locate reads `.loc file line column`. Line 0 marks code of that file with no line of its own.
func (t fileTable) locate(operands string) (backend.Location, bool) {
	fields := append(strings.Fields(operands), "", "", "")
	file, known := t[fields[0]]
	line, _ := strconv.Atoi(fields[1])
	column, _ := strconv.Atoi(fields[2])
	return backend.Location{File: file, Line: line, Column: column}, known
}

// follow returns the place of the code after a .loc directive, given the place before it.
func (t fileTable) follow(before backend.Location, operands string) backend.Location {
	switch at, known := t.locate(operands); {
	case !known:
		return before
	case at.Line <= 0:
		return backend.Location{}
	default:
		return at
	}
}
