package edit

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

const maxQuoted = 60

// Quote returns code as a message cites it: on one line, shortened, and in backticks.
func Quote(code string) string {
	code, cut := sanitize.Truncate(sanitize.Line(code), maxQuoted)
	if cut {
		code += "..."
	}
	return "`" + code + "`"
}

// Lines puts lines of their own at offset, each after indent. In the middle of a line, it breaks that line.
func Lines(f *syntax.File, offset int, indent string, lines ...string) Edit {
	text := indent + strings.Join(lines, "\n"+indent)
	begin, end := f.LineBounds(f.Line(offset))
	offset = min(offset, end)
	before, after := bytes.TrimRight(f.Text[begin:offset], " \t"), bytes.TrimLeft(f.Text[offset:end], " \t")
	switch {
	case len(before) == 0:
		return Edit{f.Path, begin, begin, text + "\n"}
	case len(after) == 0 || bytes.HasPrefix(after, []byte("//")): // a comment stays on the line that it is about
		return Edit{f.Path, end, end, "\n" + text}
	}
	return Edit{f.Path, begin + len(before), end - len(after), "\n" + text + "\n" + f.Indent(offset)}
}

// Before puts lines before a statement, indented like it.
func Before(f *syntax.File, stmt *syntax.Node, lines ...string) Edit {
	return Lines(f, stmt.Begin, f.Indent(stmt.Begin), lines...)
}

// After puts lines after a statement, indented like it. It fails if a macro hides the statement's end.
func After(f *syntax.File, stmt *syntax.Node, lines ...string) (Edit, bool) {
	end, ok := f.StatementEnd(stmt)
	return Lines(f, end, f.Indent(stmt.Begin), lines...), ok
}

// Replace puts text in the place of n, which must be [Isolated].
func Replace(f *syntax.File, n *syntax.Node, text string) Edit {
	begin, end := f.Span(n)
	return Edit{f.Path, begin, end, text}
}

// Rename is like Replace for an expression that is spelled like model, and may be a macro's argument.
func Rename(f *syntax.File, n, model *syntax.Node, text string) (Edit, bool) {
	if n == nil {
		return Edit{}, false
	}
	if Isolated(n) {
		return Replace(f, n, text), true
	}
	spelling := f.Source(model)
	if model.Is("DeclRefExpr") {
		spelling = model.Name
	}
	end := n.SpelledBegin + len(spelling)
	return Edit{f.Path, n.SpelledBegin, end, text}, f.Spells(n.SpelledBegin, spelling) && n.SpelledBegin <= n.Spelled && n.Spelled < end
}

// Isolated reports whether n's text is n alone, and not a macro that yields more.
func Isolated(n *syntax.Node) bool {
	if n.End <= n.Begin {
		return false
	}
	for inner := n; inner.Parent != nil && (n.BeginsInMacro || n.EndsInMacro); inner = inner.Parent {
		parent := inner.Parent
		for _, sibling := range parent.Kids {
			if sibling != nil && sibling != inner && sibling.Begin < n.End && n.Begin < sibling.End {
				return false
			}
		}
		if sameText := parent.Begin == n.Begin && parent.End == n.End; sameText && !parent.Wraps() && !parent.Is("CompoundStmt") {
			return false
		}
	}
	return true
}

// Unit returns the step by which the lines of a statement are indented.
func Unit(f *syntax.File, stmt *syntax.Node) string {
	for ; stmt != nil; stmt = stmt.Parent {
		for line := f.Line(stmt.Begin) + 1; line <= f.Line(stmt.End); line++ {
			if step, deeper := strings.CutPrefix(f.Indent(f.Offset(line, 1)), f.Indent(stmt.Begin)); deeper && step != "" {
				return step
			}
		}
	}
	return "    "
}

// Sorted orders edits by file and place, and drops repeats.
func Sorted(edits []Edit) []Edit {
	return slices.Compact(slices.SortedStableFunc(slices.Values(edits), func(a, b Edit) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Begin, b.Begin), cmp.Compare(a.End, b.End))
	}))
}

// Apply returns text with the edits, which are all of one file. New lines end as the line that they stand at does.
func Apply(text []byte, edits []Edit) []byte {
	var out []byte
	at := 0
	for _, e := range Sorted(edits) {
		ending := "\n"
		// The last line may have no ending of its own.
		if end := min(e.Begin+len(firstLine(text[e.Begin:])), bytes.LastIndexByte(text, '\n')); end > 0 && text[end-1] == '\r' {
			ending = "\r\n"
		}
		out = append(out, text[at:max(at, e.Begin)]...)
		out, at = append(out, strings.NewReplacer("\r\n", ending, "\n", ending).Replace(e.Text)...), max(at, e.End)
	}
	return append(out, text[at:]...)
}

func firstLine(text []byte) []byte {
	line, _, _ := bytes.Cut(text, []byte("\n"))
	return line
}

// Names hands out the names of new locals, so that any set of suggestions can be applied together.
type Names map[takenName]evidence.Place

type takenName struct {
	function evidence.Place
	name     string
}

// New returns a name like base_suffix that fn does not use, that no other loop's edits declare, and that is not among own.
func (taken Names) New(fn *syntax.Function, loop evidence.Place, base, suffix string, own ...string) string {
	if base == suffix {
		suffix = "local"
	}
	stem := strings.Trim(strings.TrimRight(base, "_")+"_"+suffix, "_")
	for n, name := 2, stem; ; n, name = n+1, fmt.Sprint(stem, n) {
		key := takenName{evidence.Place{File: fn.File.Path, Line: fn.File.Line(fn.Begin)}, name}
		if owner, found := taken[key]; (!found || owner == loop) && !slices.Contains(own, name) && !mentions(fn, name) {
			taken[key] = loop
			return name
		}
	}
}

func mentions(fn *syntax.Function, name string) bool {
	return slices.ContainsFunc(fn.Params, func(v *syntax.Var) bool { return v != nil && v.Name == name }) ||
		fn.Body.Any(func(n *syntax.Node) bool {
			return n.Name == name || n.Is("LambdaExpr") && n.Func != nil && mentions(n.Func, name)
		})
}

var preprocessorLine = regexp.MustCompile(`^\s*#\s*(if|endif|include)`)

// Include returns the edit that includes a standard header, or none if the file does so already.
// It goes after the first unconditional #include, since a precompiled header must come first.
func Include(f *syntax.File, header string) []Edit {
	directive := "#include <" + header + ">"
	if bytes.Contains(f.Text, []byte(directive)) {
		return nil
	}
	depth, offset := 0, 0
	for line := range bytes.Lines(f.Text) {
		offset += len(line)
		switch match := preprocessorLine.FindSubmatch(bytes.TrimPrefix(line, []byte("\ufeff"))); {
		case match == nil:
		case string(match[1]) == "if":
			depth++
		case string(match[1]) == "endif":
			depth--
		case depth == 0 && !bytes.Contains(line, []byte("/*")):
			return []Edit{{f.Path, offset, offset, directive + "\n"}}
		}
	}
	offset = len(f.Text) - len(bytes.TrimPrefix(f.Text, []byte("\ufeff")))
	return []Edit{{f.Path, offset, offset, directive + "\n"}}
}
