package scaling

import (
	"regexp"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
)

// A directive can be changed, and keeps the user's spacing and line breaks.
type directive struct{ loops.Directive }

var (
	pragmaHead = regexp.MustCompile(`^[ \t]*#[ \t]*pragma[ \t]+omp[ \t]+`)
	identifier = regexp.MustCompile(`[A-Za-z_]\w*`)
)

func parseDirective(text string) directive { return directive{*loops.ParseDirective(text)} }

func (d directive) has(names ...string) bool {
	return slices.ContainsFunc(d.Written, func(c loops.WrittenClause) bool { return slices.Contains(names, c.Name) })
}

// variables returns the names in the lists of some clauses.
func (d directive) variables(clauses ...string) (names []string) {
	for _, c := range d.Written {
		if slices.Contains(clauses, c.Name) {
			list := c.Argument
			if c.Name == "reduction" {
				_, list, _ = strings.Cut(list, ":")
			}
			names = append(names, identifier.FindAllString(list, -1)...)
		}
	}
	return names
}

func (d directive) privatizes(name string) bool {
	return slices.Contains(d.variables("private", "firstprivate", "lastprivate", "reduction", "linear"), name)
}

func (d directive) with(clause string) directive { return parseDirective(d.Text + " " + clause) }

// without removes the clauses with these names.
func (d directive) without(names ...string) directive {
	text := d.Text
	for _, c := range slices.Backward(d.Written) {
		if slices.Contains(names, c.Name) {
			text = text[:c.Begin] + text[c.End:]
		}
	}
	return parseDirective(text)
}

// unshared takes a variable out of the shared clauses.
func (d directive) unshared(name string) directive {
	text := d.Text
	for _, c := range slices.Backward(d.Written) {
		list := identifier.FindAllString(c.Argument, -1)
		if c.Name != "shared" || !slices.Contains(list, name) {
			continue
		}
		rest := ""
		if list = slices.DeleteFunc(list, func(other string) bool { return other == name }); len(list) > 0 {
			rest = " shared(" + strings.Join(list, ", ") + ")"
		}
		text = text[:c.Begin] + rest + text[c.End:]
	}
	return parseDirective(text)
}

// worksharing turns `parallel for` into `for`.
func (d directive) worksharing() directive {
	return parseDirective(strings.TrimLeft(strings.TrimPrefix(d.Text, "parallel"), " \t"))
}

// String is the whole pragma on one line.
func (d directive) String() string {
	return "#pragma omp " + strings.Join(strings.Fields(strings.NewReplacer("\\\n", " ", "\\\r\n", " ").Replace(d.Text)), " ")
}

// A writtenDirective is one as it stands in its file, from the start of its line up to that of the next.
type writtenDirective struct {
	directive
	path       string
	begin, end int
	// head ends in "omp ", and tail holds any comment and the end of the line.
	head, tail string
}

// written fails for a directive that a macro makes, or that has a variant under #else.
func (c *construct) written() (writtenDirective, bool) {
	file := c.fn.File
	begin := file.Offset(c.Line, 1)
	above := string(file.Text[begin:max(begin, c.stmt.Begin)])
	head := pragmaHead.FindString(above)
	d := parseDirective(above[len(head):])
	tail, rest, found := strings.Cut(above[len(head)+len(d.Text):], "\n")
	w := writtenDirective{d, file.Path, begin, begin + len(above) - len(rest), head, tail + "\n"}
	sameClauses := slices.EqualFunc(d.Written, c.Written, func(a, b loops.WrittenClause) bool { return a.Name == b.Name })
	opensComment := strings.Count(tail, "/*") > strings.Count(tail, "*/") || strings.HasSuffix(strings.TrimSpace(tail), `\`)
	return w, head != "" && found && sameClauses && !opensComment && !strings.Contains(rest, "#el")
}

func (w writtenDirective) replace(d directive) edit.Edit {
	return edit.Edit{File: w.path, Begin: w.begin, End: w.end, Text: w.head + d.Text + w.tail}
}

// remove keeps a comment that follows the directive.
func (w writtenDirective) remove() edit.Edit {
	e := edit.Edit{File: w.path, Begin: w.begin, End: w.end}
	if comment := strings.TrimSpace(w.tail); comment != "" {
		e.Text = w.indent() + comment + "\n"
	}
	return e
}

func (w writtenDirective) indent() string {
	indent, _, _ := strings.Cut(w.head, "#")
	return indent
}
