package race

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial/sanitize"
)

// accessPath is an access such as grid.cells[i].weight, up to its first subscript or call.
var accessPath = regexp.MustCompile(`[A-Za-z_]\w*(?:(?:\.|->)[A-Za-z_]\w*)*`)

// Subject names what was raced on. source returns the text of one of the project's lines.
func (r Report) Subject(source func(sanitize.Place) (string, bool)) string {
	for _, access := range []Access{r.Later, r.Earlier} {
		if len(access.Stack) > 0 {
			if function, wrapped := strings.CutPrefix(access.Stack[0].Function, "__wrap_"); wrapped {
				return "the hidden state of " + function + "()"
			}
		}
	}
	if r.Global != "" && !strings.HasPrefix(r.Global, "??") {
		return "`" + r.Global + "`"
	}
	for _, access := range []Access{r.Later, r.Earlier} {
		for _, frame := range access.Stack {
			if text, own := source(frame.Place); own {
				if name := nameAt(text, frame.Column-1); name != "" {
					return "`" + name + "`"
				}
			}
		}
	}
	return "shared memory"
}

// IsDirective reports whether a line is a pragma. An access that the optimizer moved
// out of its loop has no line, and its stack begins at the loop's pragma.
func IsDirective(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "#") }

// nameAt finds the variable of an access. Clang places a load at its name, a
// store at its operator, and a member's access or call at the member.
func nameAt(line string, at int) string {
	if at < 0 || at >= len(line) || IsDirective(line) {
		return ""
	}
	for _, span := range accessPath.FindAllStringIndex(line, -1) {
		if span[0] <= at && at < span[1] {
			name := line[span[0]:span[1]]
			if strings.HasPrefix(line[span[1]:], "(") { // A call names only its object, if it has one.
				return strings.TrimSuffix(name[:max(0, strings.LastIndexAny(name, ".>"))], "-")
			}
			return name
		}
	}
	if name := operandBefore(line[:at]); name != "" && (line[at] != '*' || strings.HasPrefix(line[at:], "*=")) {
		return name
	}
	return accessPath.FindString(line[at:])
}

// operandBefore names the variable in the expression that ends a text, such as x in `x[idx[i]].count `.
func operandBefore(text string) string {
	text = strings.TrimRight(text, " \t")
	start := len(text)
	for depth := 0; start > 0; start-- {
		switch c := rune(text[start-1]); {
		case c == ']' || c == ')' && start == len(text):
			depth++
		case depth > 0 && (c == '[' || c == '('):
			depth--
		case depth > 0 && c == ')':
			depth++
		case depth == 0 && !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("_.->", c):
			return accessPath.FindString(text[start:])
		}
	}
	return accessPath.FindString(text)
}
