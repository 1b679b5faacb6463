package loops

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/ast"
)

// An Edit changes a file as it was profiled.
type Edit struct {
	FileID, Line int
	// Replace tells that Lines take the place of the line; otherwise they go before it.
	Replace bool
	// Lines are indented, and have no line endings.
	Lines []string
}

// A splice replaces bytes within one line by text, or puts lines of their own at begin.
type splice struct {
	file       *ast.File
	begin, end int
	text       string
	lines      []string
	// indent is that of the lines, if not that of the line at begin.
	indent *string
}

// editsOf turns splices into edits of whole lines.
func editsOf(splices []splice) []Edit {
	slices.SortStableFunc(splices, func(a, b splice) int {
		return cmp.Or(cmp.Compare(a.file.ID, b.file.ID), cmp.Compare(a.begin, b.begin), cmp.Compare(a.end, b.end))
	})
	splices = slices.CompactFunc(splices, func(a, b splice) bool {
		return a.file == b.file && a.begin == b.begin && a.end == b.end && a.text == b.text && slices.Equal(a.lines, b.lines)
	})
	var edits []Edit
	for len(splices) > 0 {
		f, line := splices[0].file, splices[0].file.Line(splices[0].begin)
		n := 1
		for n < len(splices) && splices[n].file == f && f.Line(splices[n].begin) == line {
			n++
		}
		edits, splices = append(edits, editLine(f, line, splices[:n])...), splices[n:]
	}
	return edits
}

func editLine(f *ast.File, line int, splices []splice) []Edit {
	at, end := f.LineBounds(line)
	indent := f.Indent(at)
	indented := func(s splice) (lines []string) {
		for _, text := range s.lines {
			lines = append(lines, *cmp.Or(s.indent, &indent)+text)
		}
		return lines
	}
	var above, lines []string
	for len(splices) > 0 && splices[0].lines != nil && f.StartsLine(splices[0].begin) {
		above, splices = append(above, indented(splices[0])...), splices[1:]
	}
	var edits []Edit
	if above != nil {
		edits = append(edits, Edit{FileID: f.ID, Line: line, Lines: above})
	}
	if len(splices) == 0 {
		return edits
	}
	current := ""
	flush := func() {
		if strings.TrimSpace(current) != "" {
			lines = append(lines, strings.TrimRight(current, " \t"))
		}
	}
	for _, s := range splices {
		if s.begin < at {
			continue // inside an earlier replacement
		}
		current += string(f.Text[at:s.begin]) + s.text
		if at = s.end; s.lines != nil {
			flush()
			lines, current = append(lines, indented(s)...), indent
			at = end - len(bytes.TrimLeft(f.Text[min(at, end):end], " \t"))
		}
	}
	current += string(f.Text[min(at, end):end])
	flush()
	return append(edits, Edit{FileID: f.ID, Line: line, Replace: true, Lines: lines})
}

// replace returns the splice that puts text in the place of n, an expression that is spelled like model.
func (q *inquiry) replace(n, model *ast.Node, text string) (splice, bool) {
	if n == nil {
		return splice{}, false
	}
	if !isolated(n) { // it may still be a macro's argument
		spelling := q.sourceOf(model)
		end := n.SpelledBegin + len(spelling)
		return splice{file: q.file, begin: n.SpelledBegin, end: end, text: text}, q.file.Spells(n.SpelledBegin, spelling) && n.SpelledBegin <= n.Spelled && n.Spelled < end
	}
	begin, end := q.file.Span(n)
	return splice{file: q.file, begin: begin, end: end, text: text}, q.file.Line(begin) == q.file.Line(end)
}

// sourceOf returns the source of an expression; a plain name may lie in a macro.
func (q *inquiry) sourceOf(n *ast.Node) string {
	if n.Is("DeclRefExpr") {
		return n.Name
	}
	return q.file.Source(n)
}

// rename replaces each expression like target in the loop's body.
func (q *inquiry) rename(target *ast.Node, text string) (splices []splice, ok bool) {
	ok = true
	q.Loop.Body().Walk(func(n *ast.Node) bool {
		if n.Wraps() || !ast.Same(n, target) {
			ok = ok && (!n.Is("LambdaExpr") || !n.Uses(target.Variable()))
			return true
		}
		s, fits := q.replace(n, target, text)
		splices, ok = append(splices, s), ok && fits && !n.Parent.Is("UnaryExprOrTypeTraitExpr") && !n.Parent.Parent.Is("UnaryExprOrTypeTraitExpr")
		return false
	})
	return splices, ok && len(splices) > 0
}

// reachedThrough reports whether the accesses are all in the loop's own text
// and spell out expr, and whether expr means the same before the loop.
func (q *inquiry) reachedThrough(accesses []*access.Access, expr *ast.Node) bool {
	return q.validBefore(expr) && every(accesses, func(a *access.Access) bool {
		return a.Via == nil && a.Node.Any(func(n *ast.Node) bool { return ast.Same(n, expr) })
	})
}

// newName returns a name for a local that the function does not use, and that no other edit of it declares.
func (q *inquiry) newName(base, suffix string) string {
	if base == suffix {
		suffix = "local"
	}
	stem := strings.TrimRight(base, "_") + "_" + suffix
	for n, name := 2, stem; ; n, name = n+1, fmt.Sprint(stem, n) {
		key := takenName{q.file.ID, q.Func.Begin, name}
		used := slices.Contains(q.named, name) || q.taken[key] != nil && q.taken[key] != q.loop ||
			slices.ContainsFunc(q.Func.Params, func(v *ast.Var) bool { return v != nil && v.Name == name }) ||
			q.Func.Body.Any(func(m *ast.Node) bool { return m.Name == name })
		if !used {
			q.taken[key], q.named = q.loop, append(q.named, name)
			return name
		}
	}
}

// A takenName is a local that our edits declare in the function at an offset.
type takenName struct {
	file, function int
	name           string
}

func (q *inquiry) typeName(t ast.Type) string {
	if strings.HasPrefix(q.Func.Symbol, "_Z") || !slices.Contains([]string{".c", ".h"}, filepath.Ext(q.file.Path)) {
		return "auto" // right in every instance of a template
	}
	return string(t.Plain())
}

// edits writes out the pragma and the fixes, or fails if the source offers no place for them.
func (q *inquiry) edits(pragma string, fixes []fix) ([]Edit, bool) {
	var before, after []string
	var splices []splice
	for _, f := range fixes {
		before, after, splices = append(before, f.before...), append(after, f.after...), append(splices, f.splices...)
	}
	before = slices.Compact(before) // the fields of one object share a declaration
	if len(before)+len(after) > 0 && !q.Loop.Parent.Is("CompoundStmt") {
		before, after = append([]string{"{"}, before...), append(after, "}")
	}
	indent := q.file.Indent(q.Loop.Begin)
	head := []splice{{file: q.file, begin: q.Loop.Begin, end: q.Loop.Begin, lines: append(before, pragma)}}
	if len(after) > 0 {
		end, ok := q.file.StatementEnd(q.Loop)
		if !ok {
			return nil, false
		}
		// A comment stays on the line that it is about.
		if _, lineEnd := q.file.LineBounds(q.file.Line(end)); bytes.HasPrefix(bytes.TrimSpace(q.file.Text[min(end, lineEnd):lineEnd]), []byte("//")) {
			end = lineEnd
		}
		splices = append(splices, splice{file: q.file, begin: end, end: end, lines: after, indent: &indent})
	}
	return editsOf(append(head, splices...)), q.placeable()
}

// placeable reports whether a pragma can stand directly before the loop.
func (q *inquiry) placeable() bool {
	if !q.Loop.BeginsInMacro {
		return true
	}
	parent := q.Loop.Parent
	return parent != nil && parent.Begin != q.Loop.Begin && !slices.ContainsFunc(parent.Kids, func(n *ast.Node) bool {
		return n != nil && n != q.Loop && n.Begin == q.Loop.Begin
	})
}

// hasPragma reports whether the loop has an OpenMP directive already, which a build without -fopenmp drops from the tree.
func (q *inquiry) hasPragma() bool {
	for line := q.loop.Line - 1; line >= 1; line-- {
		begin, end := q.file.LineBounds(line)
		words := strings.Fields(strings.Replace(string(q.file.Text[begin:end]), "#", "# ", 1))
		if len(words) >= 3 && slices.Equal(words[:3], []string{"#", "pragma", "omp"}) {
			return true
		}
		previous, previousEnd := q.file.LineBounds(max(line-1, 1))
		if len(words) > 0 && words[0] != "#" && !bytes.HasSuffix(q.file.Text[previous:previousEnd], []byte(`\`)) {
			break
		}
	}
	return false
}
