package listing

import (
	"regexp"
	"strings"
	"sync"
)

// Extent is a range of source lines, both ends included.
type Extent struct{ First, Last int }

// Holds reports whether line lies within the extent.
func (e Extent) Holds(line int) bool { return line > 0 && e.First <= line && line <= e.Last }

// inert matches what could hold a misleading brace: comments and literals.
var inert = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)//[^\n]*|/\*.*?\*/|R"\w*\(.*?\)\w*"|"(?:[^"\\\n]|\\.)*"|\b\d[\w']*|'(?:[^'\\\n]|\\.)+'`)
})

func withoutInert(source string) string {
	return inert().ReplaceAllStringFunc(source, func(text string) string { return strings.Repeat("\n", strings.Count(text, "\n")) })
}

var loopHead = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[^\n]*?\b(for|while|do)\b`) })

// LoopExtent finds the lines of the loop that starts on a line of source, up to
// the end of its first statement or block. It is empty if no loop starts there.
func LoopExtent(source string, line int) Extent {
	parts := strings.SplitN(withoutInert(source), "\n", min(line, len(source)+1))
	if len(parts) != line || line == 0 {
		return Extent{}
	}
	code := parts[line-1]
	head := loopHead().FindString(code)
	for i := len(head); head != "" && i < len(code); i++ {
		c := code[i]
		if c == '(' || c == '{' {
			i = closing(code, i) - 1
		}
		if c == ';' || c == '{' {
			return Extent{line, line + strings.Count(code[:i], "\n")}
		}
	}
	return Extent{}
}

// Definitions finds where source defines functions of a plain name. It reads
// the text alone, so it misses what a macro defines. Listings cannot tell:
// their line numbers mix a function's own with those of what it inlined.
func Definitions(source, plainName string) []Extent {
	code := withoutInert(source)
	spelling := regexp.QuoteMeta(plainName)
	if startsOperator(plainName) {
		spelling = `operator\s*` + spelling[len("operator"):]
	}
	head, err := regexp.Compile(`(?:^|[^\w~.])(` + spelling + `)\s*(?:<[^;(){}]*>\s*)?\(`)
	if err != nil || plainName == "" {
		return nil
	}
	var extents []Extent
	line, counted, covered := 1, 0, 0
	for _, match := range head.FindAllStringSubmatchIndex(code, -1) {
		if match[2] < covered {
			continue
		}
		parametersEnd := closing(code, match[1]-1)
		covered = parametersEnd
		if end := bodyEnd(code, parametersEnd); end > 0 {
			line += strings.Count(code[counted:match[2]], "\n")
			counted, covered = match[2], end
			extents = append(extents, Extent{line, line + strings.Count(code[counted:end], "\n")})
		}
	}
	return extents
}

// bodyEnd returns the end of the body that follows a parameter list, or 0 after a call or a declaration.
func bodyEnd(code string, from int) int {
	initializers := false
	for i := from; i < len(code); i++ {
		switch c := code[i]; {
		case c == ';' || c == ')' || c == '}' || c == ',' && !initializers:
			return 0
		case strings.HasPrefix(code[i:], "::"):
			i++
		case c == ':' || strings.HasPrefix(code[i:], "->"):
			initializers = true // Or a trailing return type, which can hold commas too.
		case c == '(':
			i = closing(code, i) - 1
		case c == '{':
			end := closing(code, i)
			// A member's initializer, as in ": size{n}, ...", is followed by another or by the body.
			if rest := strings.TrimSpace(code[end:]); !initializers || rest == "" || rest[0] != ',' && rest[0] != '{' {
				return end
			}
			i = end - 1
		}
	}
	return 0
}

// closing returns the offset just past the bracket that closes the one at open.
func closing(code string, open int) int {
	depth := 0
	for i := open; i < len(code); i++ {
		switch code[i] {
		case '(', '{':
			depth++
		case ')', '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(code)
}
