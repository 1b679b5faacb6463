package rewrite

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// A source reads code out of a file, with the edits that have been made so far.
type source struct {
	style
	file  *syntax.File
	edits []edit.Edit
	// written holds the edits that an excerpt has had.
	written []edit.Edit
}

// excerpt returns the code between two offsets. Of two edits that overlap, the outer one counts, or else the later.
func (s *source) excerpt(begin, end int) string {
	edits := slices.Clone(s.edits)
	slices.Reverse(edits)
	slices.SortStableFunc(edits, func(a, b edit.Edit) int {
		return cmp.Or(cmp.Compare(a.Begin, b.Begin), cmp.Compare(min(a.End-a.Begin, 1), min(b.End-b.Begin, 1)), cmp.Compare(b.End, a.End))
	})
	var b strings.Builder
	at, indent := begin, s.file.Indent(begin)
	for _, e := range edits {
		if e.File != s.file.Path || e.End > end {
			continue
		}
		switch above := e.Begin == begin-len(indent) && e.End == e.Begin && s.file.StartsLine(begin); {
		case above && at == begin: // lines that were put above the first one belong to it
			b.WriteString(strings.TrimPrefix(e.Text, indent) + indent)
		case e.Begin >= at:
			b.WriteString(string(s.file.Text[at:e.Begin]) + e.Text)
			at = e.End
		default:
			continue
		}
		s.written = append(s.written, e)
	}
	b.Write(s.file.Text[at:end])
	all := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(b.String()), "\n")
	for i, line := range all[1:] {
		code := strings.TrimLeft(line, " \t")
		if rest, ok := strings.CutPrefix(line, indent); ok && strings.Contains(s.unit, "\t") {
			all[i+1] = rest
		} else if all[i+1] = code; code != "" { // some editors write a tab for each eight spaces
			all[i+1] = strings.Repeat(" ", max(0, width(line[:len(line)-len(code)])-width(indent))) + code
		}
	}
	return strings.Join(all, "\n")
}

func width(indent string) (columns int) {
	const tabStop = 8
	for _, c := range indent {
		if columns++; c == '\t' {
			columns = (columns + tabStop - 1) / tabStop * tabStop
		}
	}
	return columns
}

// text returns an expression's code.
func (s *source) text(n *syntax.Node) string { return s.excerpt(s.file.Span(n)) }

// original returns an expression as the file has it.
func (s *source) original(n *syntax.Node) string {
	return (&source{style: s.style, file: s.file}).text(n)
}

// end returns the offset after a statement's last token.
func (s *source) end(stmt *syntax.Node) int {
	end, ok := s.file.StatementEnd(stmt)
	if !ok { // a macro that brings its own semicolon
		_, end = s.file.Span(stmt)
	}
	// The brace may close an initializer, as in p = {1, 2};
	if rest := bytes.TrimLeft(s.file.Text[end:], " \t"); s.file.Text[end-1] == '}' && bytes.HasPrefix(rest, []byte(";")) {
		return len(s.file.Text) - len(rest) + 1
	}
	return end
}

var (
	trailingComment = regexp.MustCompile(`^[ \t]*(//[^\r\n]*|/\*[^\r\n]*?\*/)`)
	commentLine     = regexp.MustCompile(`^\s*(//.*|/\*.*\*/\s*)$`)
)

func (s *source) endWithComment(stmt *syntax.Node) int {
	end := s.end(stmt)
	return end + len(trailingComment.Find(s.file.Text[end:]))
}

// statement returns a statement's code, with the comments that belong to it.
func (s *source) statement(stmt *syntax.Node) string { return s.excerpt(s.withComments(stmt)) }

// replaceStatements puts code in the place of a run of statements in a block, and of their comments.
func (s *source) replaceStatements(first, last *syntax.Node, code string) {
	begin, _ := s.withComments(first)
	_, end := s.withComments(last)
	if !s.file.StartsLine(begin) {
		code = "\n" + code
	}
	if rest := bytes.TrimLeft(s.file.Text[end:], " \t"); len(rest) > 0 && rest[0] != '\n' && rest[0] != '\r' {
		code += "\n"
	}
	s.put(begin, end, code)
}

func (s *source) withComments(stmt *syntax.Node) (begin, end int) {
	text, parent := s.file.Text, stmt.Parent
	begin, end = stmt.Begin, s.end(stmt)
	if !parent.Is("CompoundStmt") {
		for s.file.StartsLine(begin) {
			above, aboveEnd := s.file.LineBounds(s.file.Line(begin) - 1)
			if above <= parent.Begin || !commentLine.Match(text[above:aboveEnd]) {
				break
			}
			begin = above + len(s.file.Indent(above))
		}
		return begin, end
	}
	i := slices.Index(parent.Kids, stmt)
	if begin = parent.Begin + 1; i > 0 {
		begin = s.endWithComment(parent.Kid(i - 1))
	}
	if end = s.endWithComment(stmt); i == len(parent.Kids)-1 {
		end = len(bytes.TrimRight(text[:parent.End-1], " \t\r\n"))
	}
	return min(stmt.Begin, len(text)-len(bytes.TrimLeft(text[begin:], " \t\r\n"))), end
}

// put replaces the bytes between two offsets with code.
func (s *source) put(begin, end int, code string) {
	s.edits = append(s.edits, edit.Edit{File: s.file.Path, Begin: begin, End: end, Text: hang(code, s.file.Indent(begin))})
}

func (s *source) replace(expr *syntax.Node, code string) {
	begin, end := s.file.Span(expr)
	s.put(begin, end, code)
}

// replaceStatement puts code, which is one statement, in the place of another.
func (s *source) replaceStatement(stmt *syntax.Node, code string) {
	begin := stmt.Begin
	if !s.file.StartsLine(begin) && strings.Contains(code, "\n") && code[0] != '{' {
		begin = len(bytes.TrimRight(s.file.Text[:begin], " \t"))
		code = "\n" + s.indent(code)
	}
	s.put(begin, s.end(stmt), code)
}

// rename replaces each expression like model under root. It fails where a macro hides one.
func (s *source) rename(root, model *syntax.Node, name string) error {
	var err error
	root.Walk(func(n *syntax.Node) bool {
		if n.Wraps() || !syntax.Same(n, model) {
			return true
		}
		e, ok := edit.Rename(s.file, n, model, name)
		if s.edits = append(s.edits, e); !ok {
			err = declinef("A macro on line %d hides %s.", s.file.Line(n.Begin), edit.Quote(cmp.Or(model.Name, s.file.Source(model))))
		}
		return false
	})
	return err
}

// Text with one of these changes its meaning when it is moved or indented.
var immovable = regexp.MustCompile(`(?m)^[ \t]*#[ \t]*(if|el|endif|define|undef|include|pragma[ \t]+omp)|\\\r?\n|\r[^\n]|\bR"|\b__LINE__\b|\b__COUNTER__\b`)

// movable fails if the text between two offsets cannot be taken apart.
func (s *source) movable(begin, end int) error {
	if at := immovable.FindIndex(s.file.Text[begin:end]); at != nil {
		return declinef("Line %d has a preprocessor directive or a literal that cannot be moved.", s.file.Line(begin+at[0]))
	}
	return nil
}

// statementsOf returns what a loop or a branch runs.
func statementsOf(body *syntax.Node) []*syntax.Node {
	switch {
	case body == nil:
		return nil
	case body.Is("CompoundStmt") && !body.BeginsInMacro:
		return body.Kids
	}
	return []*syntax.Node{body}
}

// isStatement reports whether the value of an expression is dropped.
func isStatement(expr *syntax.Node) bool {
	for expr.Parent.Wraps() {
		expr = expr.Parent
	}
	parent := expr.Parent
	return parent.Is("CompoundStmt", "CaseStmt", "DefaultStmt", "LabelStmt") || parent.IsLoop() && parent.Body() == expr ||
		parent.Is("IfStmt") && (parent.Kid(-1) == expr || parent.HasElse && parent.Kid(-2) == expr)
}

// conjuncts splits a && b && c.
func conjuncts(cond *syntax.Node) []*syntax.Node {
	switch bare := cond.Bare(); {
	case cond == nil:
		return nil
	case bare.IsOp("&&") && edit.Isolated(bare.Kid(0)) && edit.Isolated(bare.Kid(1)):
		return append(conjuncts(bare.Kid(0)), conjuncts(bare.Kid(1))...)
	}
	return []*syntax.Node{cond}
}

// assigned returns what n assigns to or steps, with a built-in or an overloaded operator, or nil.
func assigned(n *syntax.Node) *syntax.Node {
	if n.Is("CXXOperatorCallExpr") && among(strings.TrimPrefix(n.Callee().Name, "operator"), "= += -= *= /= ++ --") {
		return n.Kid(1).Bare()
	}
	return n.Written()
}

func hasAssignment(n *syntax.Node) bool {
	return n.Any(func(m *syntax.Node) bool { return assigned(m) != nil })
}

func among(word, list string) bool { return slices.Contains(strings.Fields(list), word) }
