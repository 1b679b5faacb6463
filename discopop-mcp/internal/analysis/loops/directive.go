package loops

import (
	"regexp"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// A Directive is an OpenMP pragma in the source.
type Directive struct {
	Line int
	// Text follows "#pragma omp", and Name is its part before the clauses, such as "parallel for".
	Text, Name string
	Written    []WrittenClause
}

// A WrittenClause is a clause with what stands in its parentheses, such as "reduction" and "+: a, b".
type WrittenClause struct {
	Name, Argument string
	// Begin and End delimit it in the directive's Text, with the space before it.
	Begin, End int
}

var (
	constructs = strings.Fields(`parallel for simd loop taskloop distribute teams target sections section single master masked
		task taskgroup critical atomic barrier taskwait taskyield flush scan declare threadprivate cancel`)
	clauseWord = regexp.MustCompile(`^((?:[ \t,]|\\\r?\n|/\*.*?\*/)*(\w+))([ \t]*\()?`)
)

// ParseDirective reads what follows "#pragma omp", up to a comment or the end of a line that is not continued.
// The name of a critical section counts as a clause "critical".
func ParseDirective(text string) *Directive {
	d, rest := &Directive{}, text
	for word := clauseWord.FindStringSubmatch(rest); word != nil; word = clauseWord.FindStringSubmatch(rest) {
		c, hasArgument := WrittenClause{Name: word[2], Begin: len(text) - len(rest)}, word[3] != ""
		if rest = rest[len(word[0]):]; hasArgument {
			c.Argument, rest = cutOutside(rest, ')')
		}
		c.Argument, c.End = strings.TrimSpace(c.Argument), len(text)-len(rest)
		isName := d.Name == "" || d.Written == nil && slices.Contains(constructs, c.Name)
		if isName {
			d.Name = strings.TrimSpace(d.Name + " " + c.Name)
		}
		if d.Text = text[:c.End]; hasArgument || !isName {
			d.Written = append(d.Written, c)
		}
	}
	return d
}

// cutOutside cuts text at the first separator that is in no brackets.
func cutOutside(text string, separator rune) (before, after string) {
	depth := 0
	for i, r := range text {
		switch {
		case r == separator && depth == 0:
			return text[:i], text[i+1:]
		case r == '(' || r == '[':
			depth++
		case r == ')' || r == ']':
			depth--
		}
	}
	return text, ""
}

// Is reports whether the directive's name has one of the words. d may be nil.
func (d *Directive) Is(words ...string) bool {
	return d != nil && some(strings.Fields(d.Name), func(word string) bool { return slices.Contains(words, word) })
}

// Argument returns that of the first clause with a name.
func (d *Directive) Argument(name string) (argument string, found bool) {
	c := find(d.Written, func(c WrittenClause) bool { return c.Name == name })
	return c.Argument, c.Name != ""
}

// DirectivesOf returns the directives that apply to a statement, outermost first.
func DirectivesOf(f *syntax.File, stmt *syntax.Node) (all []*Directive) {
	for _, pragma := range f.PragmasAbove(stmt) {
		text, isOpenMP := strings.CutPrefix(pragma.Text, "omp ")
		if d := ParseDirective(text); isOpenMP && !d.Is("barrier", "taskwait", "taskyield", "flush", "declare", "threadprivate", "cancel") {
			d.Line, all = pragma.Line, append(all, d)
		}
	}
	return all
}
