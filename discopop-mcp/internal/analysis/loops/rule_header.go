package loops

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// g++ 12 refuses some headers that clang accepts. They are written in the form that both do.
//
//	for (int i{0}; ...)      // int i = 0
//	for (...; (i) < (n); )   // i < (n)
//	for (...; i < 1e6; )     // i < 1000000
//	#pragma GCC ivdep        // goes, since a loop can have only one
func init() { onLoop(header) }

func header(l *Loop) {
	if l.Header.Flaw != "" || !l.Node.Is("ForStmt") {
		return
	}
	for _, mend := range []func(*Loop) (flaw string, f Fix, ok bool){bracedStart, counterInParentheses, floatingBound, otherPragma} {
		flaw, f, ok := mend(l)
		if flaw == "" {
			continue
		}
		f.remedy = cmp.Or(f.remedy, "write the header as `for (int i = start; i < end; i++)`, with an integer bound")
		l.report(Form, "", l.site(), Proven, "g++ refuses a pragma on this loop, since "+flaw+".", describe(f), only(ok, f)...).Refused = true
	}
}

var directInitializer = regexp.MustCompile(`^\s*(?:=\s*\{|\{|\()`)

func bracedStart(l *Loop) (flaw string, f Fix, ok bool) {
	counter := l.Header.Counter
	if !l.holds(counter.Decl) || counter.Decl.BeginsInMacro && counter.Decl.EndsInMacro {
		return "", f, false
	}
	begin, end := l.file.Span(counter.Decl)
	name := regexp.MustCompile(`\b` + regexp.QuoteMeta(counter.Name) + `\b`).FindIndex(l.file.Text[begin:end])
	if name == nil {
		return "", f, false
	}
	begin += name[1]
	opening := directInitializer.Find(l.file.Text[begin:end])
	if opening == nil {
		return "", f, false
	}
	if bytes.HasSuffix(opening, []byte("(")) { // clang ends the declaration before the parenthesis
		inside, _ := cutOutside(string(l.file.Text[begin+len(opening):l.Node.End]), ')')
		end = begin + len(opening) + len(inside) + 1
	}
	value := strings.TrimSpace(string(l.file.Text[min(begin+len(opening), end-1) : end-1]))
	f.Edits = []edit.Edit{{File: l.File, Begin: begin, End: end, Text: " = " + cmp.Or(value, "0")}}
	return "its counter is not initialized with `=`", f, true
}

func counterInParentheses(l *Loop) (flaw string, f Fix, ok bool) {
	ok = true
	for _, part := range []*syntax.Node{l.Node.Kid(0), l.Node.Kid(2), l.Node.Kid(3)} {
		part.Walk(func(n *syntax.Node) bool {
			if !n.Is("ParenExpr") || n.Variable() != l.Header.Counter {
				return true
			}
			flaw, ok = "its header has the counter in parentheses", ok && !n.BeginsInMacro
			f.Edits = append(f.Edits, edit.Replace(l.file, n, l.Header.Counter.Name))
			return false
		})
	}
	if isC := !strings.HasPrefix(l.Func.Symbol, "_Z") && filepath.Ext(l.File) == ".c"; isC {
		return "", Fix{}, false // gcc's parser for C takes them
	}
	return flaw, f, ok
}

// floatingBound rounds the bound so that the same iterations run.
func floatingBound(l *Loop) (flaw string, f Fix, ok bool) {
	h := l.Header
	bound := h.Bound
	if !bound.Type.IsFloating() || !h.Counter.Type.IsInteger() {
		return "", f, false
	}
	flaw = "it compares the counter with a floating-point bound"
	if !l.ValidBefore(bound.Bare()) && !isPureBound(l, bound) {
		return flaw, f, false
	}
	text := l.file.Source(bound)
	if value, err := strconv.ParseFloat(text, 64); err == nil && value == math.Trunc(value) && value < 1<<62 {
		f.Edits = []edit.Edit{edit.Replace(l.file, bound, fmt.Sprint(int64(value)))}
		return flaw, f, true
	}
	if bound.Is("BinaryOperator", "ConditionalOperator") || bound.BeginsInMacro {
		text = "(" + text + ")"
	}
	end, test, step := l.declare(h.Counter.Name, "end"), "<", "++" // the cast rounds towards zero
	if h.Test == "<=" || h.Test == ">" {
		test, step = ">", "--"
	}
	f.Before = []string{fmt.Sprintf("%[1]s %s = (%[1]s)%[3]s;", h.Counter.Type.Plain(), end, text), fmt.Sprintf("if (%[1]s %s %s) %[1]s%[4]s;", end, test, text, step)}
	f.Edits = []edit.Edit{edit.Replace(l.file, bound, end)}
	return flaw, f, h.Test != "!="
}

// isPureBound accepts a bound such as sqrt(n).
func isPureBound(l *Loop, bound *syntax.Node) bool {
	call := bound.Bare()
	return call.Is("CallExpr") && edit.Isolated(call) && access.IsPure(call.Callee().Name) && every(call.Args(), l.ValidBefore)
}

var loopHint = regexp.MustCompile(`^(GCC (ivdep|unroll|novector)|clang loop|(no)?unroll)\b`)

func otherPragma(l *Loop) (flaw string, f Fix, ok bool) {
	ok = true
	for _, pragma := range l.file.PragmasAbove(l.Node) {
		if begin, end := l.file.LineBounds(pragma.Line); loopHint.MatchString(pragma.Text) {
			line := bytes.TrimSpace(l.file.Text[begin:end])
			flaw, ok = "it has another pragma", ok && bytes.HasPrefix(line, []byte("#")) && !bytes.HasSuffix(line, []byte(`\`))
			f.Edits, f.remedy = append(f.Edits, edit.Edit{File: l.File, Begin: begin, End: l.file.Offset(pragma.Line+1, 1)}), "remove that pragma"
		}
	}
	return flaw, f, ok
}
