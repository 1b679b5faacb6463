package listing

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
)

// Extent is a range of source lines, both ends included.
type Extent struct {
	// File is empty for the main source.
	File        string
	First, Last int
}

// Holds reports whether a place lies within the extent.
func (e Extent) Holds(at backend.Location) bool {
	return at.Line > 0 && e.First <= at.Line && at.Line <= e.Last && at.File == e.File
}

// inert matches what could hold a misleading brace: comments and literals.
var inert = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)//[^\n]*|/\*.*?\*/|R"\w*\(.*?\)\w*"|"(?:[^"\\\n]|\\.)*"|\b\d[\w']*|'(?:[^'\\\n]|\\.)+'`)
})

func withoutInert(source string) string {
	source = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source) // Compilers count each as the end of a line.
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
			return Extent{First: line, Last: line + strings.Count(code[:i], "\n")}
		}
	}
	return Extent{}
}

// Definitions finds where sources define the function that query names. It reads
// the text alone, so it misses what a macro defines. Listings cannot tell:
// their line numbers mix a function's own with those of what it inlined.
func Definitions(sources backend.Sources, query string) []Extent {
	name, scope := PlainName(query), scopeName(query)
	spelling := regexp.QuoteMeta(name)
	if startsOperator(name) {
		spelling, name = `operator\s*`+spelling[len("operator"):], "operator"
	}
	head, err := regexp.Compile(`(?:^|[^\w~.])(` + spelling + `)\s*(?:<[^;(){}]*>\s*)?\(`)
	if err != nil || name == "" {
		return nil
	}
	var all, scoped []Extent
	for _, file := range slices.Sorted(maps.Keys(sources)) {
		if !strings.Contains(sources[file], name) {
			continue
		}
		code := withoutInert(sources[file])
		line, counted, covered := 1, 0, 0
		scopes := scopesNamed(code, scope)
		for _, match := range head.FindAllStringSubmatchIndex(code, -1) {
			if match[2] < covered {
				continue
			}
			covered = closing(code, match[1]-1)
			end := bodyEnd(code, covered)
			if end == 0 {
				continue
			}
			line += strings.Count(code[counted:match[2]], "\n")
			counted, covered = match[2], end
			all = append(all, Extent{file, line, line + strings.Count(code[counted:end], "\n")})
			if slices.ContainsFunc(scopes, func(s span) bool { return s.start < match[2] && match[2] <= s.end }) {
				scoped = append(scoped, all[len(all)-1])
			}
		}
	}
	// A macro can open a namespace, so a scope that the text does not show rules nothing out.
	if len(scoped) > 0 {
		all = scoped
	}
	if inMain := slices.DeleteFunc(slices.Clone(all), func(e Extent) bool { return e.File != "" }); len(inMain) > 0 {
		return inMain
	}
	return all
}

// scopesNamed finds the bodies of a class or namespace, and each "name::" that qualifies what follows.
func scopesNamed(code, name string) []span {
	quoted := regexp.QuoteMeta(name)
	pattern, err := regexp.Compile(`\b(?:struct|class|union|namespace)\b(?:[^;{}(),:]|::)*\b` + quoted + `\b[^;{}()]*\{|\b` + quoted + `\s*(?:<[^;(){}]*>)?\s*::\s*`)
	if err != nil || name == "" {
		return nil
	}
	var scopes []span
	for _, match := range pattern.FindAllStringIndex(code, -1) {
		if code[match[1]-1] == '{' {
			match[1] = closing(code, match[1]-1)
		}
		scopes = append(scopes, span{match[0], match[1]})
	}
	return scopes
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
