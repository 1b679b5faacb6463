package loops

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// OpenMP's runtimes give each thread a stack of 4 MB or more.
const (
	// maxCopiedBytes bounds an array of a fixed size that each thread copies to it.
	maxCopiedBytes = 2 << 20
	// A size that no trial may have met gets this many times less, since a loop may copy several arrays.
	untriedMargin = 4
)

// maxCopied is the most elements of a type that may be copied. A struct is taken to have 64 bytes.
func maxCopied(element syntax.Type) int64 {
	if element = syntax.Type(strings.TrimSpace(strings.Split(string(element), "[")[0])); element.IsNumber() || element.IsPointer() {
		return maxCopiedBytes / 8
	}
	return maxCopiedBytes / 64
}

// onStack returns what it takes for a private copy of a variable to fit the stack, or false if it never does.
func onStack(t syntax.Type, name string) (f Fix, fits bool) {
	count, known := elements(t)
	if t.IsArray() && !known {
		f.Requires = []string{fmt.Sprintf("sizeof %s <= %d", name, maxCopiedBytes/untriedMargin)}
	}
	if t.Class() == "array" {
		t = "double"
	}
	return f, count <= maxCopied(t)
}

// sectionOnStack is like onStack for as many elements as an expression says.
func sectionOnStack(l *Loop, element syntax.Type, length string) (f Fix, fits bool) {
	limit := maxCopied(element)
	if count := constantValue(l, length); count > 0 || length == "" {
		return f, length != "" && count <= limit
	}
	if strings.ContainsAny(strings.ReplaceAll(length, "->", ""), "?&|^<>=") {
		length = "(" + length + ")"
	}
	return Fix{Requires: []string{fmt.Sprintf("%s <= %d", length, limit/untriedMargin)}}, true
}

// constantValue returns the value of a literal, or of a macro or constant for one that the function uses; or else 0.
func constantValue(l *Loop, text string) (value int64) {
	if base, plusOne := strings.CutSuffix(text, " + 1"); plusOne && constantValue(l, base) > 0 {
		return constantValue(l, base) + 1
	}
	value, _ = strconv.ParseInt(text, 0, 64)
	l.Func.Body.Walk(func(n *syntax.Node) bool {
		literal := n
		if v := n.Var; n.Is("DeclRefExpr") && v != nil && v.Type.IsConst() && !v.Param {
			literal = v.Init
		}
		if access.Literal(literal) != 0 && edit.Isolated(n) && l.file.Source(n) == text {
			value = access.Literal(literal)
		}
		return value == 0
	})
	return value
}

// guarded returns the edits that run the parallel loop only if the fix's conditions hold, and the original otherwise.
// An `if` clause would not do, since a team of one makes its private copies too.
func guarded(l *Loop, f Fix, before, after []string) ([]edit.Edit, bool) {
	begin := l.Node.Begin
	end, ok := l.file.StatementEnd(l.Node)
	// A second copy would have statics and labels of its own, and indenting would change a raw string.
	if !ok || !edit.Isolated(l.Node) || bytes.Contains(l.file.Text[begin:end], []byte(`R"`)) || l.Node.Any(func(n *syntax.Node) bool {
		return n.Is("LabelStmt") || n.Is("VarDecl") && n.Var != nil && n.Var.Static
	}) {
		return nil, false
	}
	var inside, edits []edit.Edit
	for _, e := range f.Edits {
		switch {
		case e.File == l.File && e.Begin >= begin && e.Begin <= end:
			e.Begin, e.End = e.Begin-begin, e.End-begin
			inside = append(inside, e)
		case e.File == l.File && l.file.Line(e.Begin) == l.EndLine:
			return nil, false
		default:
			edits = append(edits, e)
		}
	}
	indent, unit, original := l.file.Indent(begin), edit.Unit(l.file, l.Node), l.file.Text[begin:end]
	block := func(lines ...string) string {
		text := strings.ReplaceAll("\n"+indent+strings.Join(lines, "\n"+indent), "\r\n", "\n")
		return nonEmptyLine.ReplaceAllString(text, "\n"+unit+"$1") + "\n" + indent + "}"
	}
	text := fmt.Sprintf("if (%s) { /* each thread's copy fits its stack */", strings.Join(f.Requires, " && ")) +
		block(slices.Concat(before, []string{string(edit.Apply(original, inside))}, after)...) + " else {" + block(string(original))
	return append(edits, edit.Edit{File: l.File, Begin: begin, End: end, Text: text}), true
}

var nonEmptyLine = regexp.MustCompile(`\n(.)`)
