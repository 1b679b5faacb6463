package loops

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// An exception that leaves a parallel loop ends the program. So each iteration catches its own,
// and that of the lowest is thrown again after the loop, as the serial loop would have thrown it.
//
//	for (...) out[i] = energy(mass[i]);   // which may throw std::domain_error
func init() { onLoop(exception) }

func exception(l *Loop) {
	throws := effects(l, access.Throw)
	if len(throws) == 0 || neverCaught(l.analysis.Program) {
		return
	}
	e := throws[0]
	text := fmt.Sprintf("An exception from the %s on %s would end the program if it left a parallel loop.", edit.Quote(e.Name), l.where(e.Site))
	remedy := "Record the failure in a flag, and throw after the loop."
	var fixes []Fix
	if used := usedAfterFailure(l); used != nil {
		text += fmt.Sprintf(" It cannot be thrown after the loop: the code that handles it uses %s, which later iterations would have changed.", edit.Quote(used.Name()))
		remedy = "Check the items in a serial loop first, and run in parallel only up to the first that fails."
	} else {
		fixes = carryException(l)
	}
	l.report(EarlyExit, "", e.Site, Latent, text, remedy, fixes...).Exception = true
}

// neverCaught reports whether the program has no handler, so that an exception ends it anyway.
func neverCaught(p *syntax.Program) bool {
	hasMain := some(p.Functions, func(f *syntax.Function) bool { return f.Symbol == "main" })
	return hasMain && p.SeesAll("catch") && !some(p.Functions, func(f *syntax.Function) bool {
		return f.Body.Any(func(n *syntax.Node) bool { return n.Is("CXXTryStmt") })
	})
}

// usedAfterFailure returns a write of the loop to a variable that a handler, or the code after it, names.
// Callers count too, if they pass the variable or it is a global.
func usedAfterFailure(l *Loop) *access.Access {
	return find(l.Accesses, func(a *access.Access) bool {
		return a.Write && !a.Fresh && a.Root != l.Header.Counter && l.index.survives(l.Func, l.Node, a.Root, maxCallers)
	})
}

// survives reports whether code names v after it has caught an exception from n, a node of fn.
func (p *index) survives(fn *syntax.Function, n *syntax.Node, v *syntax.Var, callers int) bool {
	for ; n.Parent != nil; n = n.Parent {
		if try := n.Parent; try.Is("CXXTryStmt") && try.Kid(0) == n {
			return fn.Body.Any(func(m *syntax.Node) bool { return m.Var == v && m.Begin >= n.End })
		}
	}
	return callers > 0 && some(p.calls[fn], func(call access.Site) bool {
		given := v
		if slices.Contains(fn.Params, v) {
			given = p.originOf(call.Func, argumentFor(call, fn, v)).base
		}
		return given != nil && p.survives(call.Func, call.Node, given, callers-1)
	})
}

func carryException(l *Loop) []Fix {
	h, body := l.Header, l.Node.Body()
	end, ok := l.file.StatementEnd(body)
	if !ok || !edit.Isolated(body) || h.Flaw != "" || h.Step == 0 {
		return nil
	}
	position, kind := positionOf(l)
	if position == "" {
		return nil
	}
	failure, at := l.declare("", "failure"), l.declare("", "failed_at")
	unit, indent, test := edit.Unit(l.file, l.Node), l.file.Indent(l.Node.Begin), map[bool]string{true: "<", false: ">"}[h.Step > 0]
	handler := []string{
		"} catch (...) {",
		unit + "#pragma omp critical",
		fmt.Sprintf("%sif (!%s || %s %s %s) {", unit, failure, position, test, at),
		fmt.Sprintf("%[1]s%[1]s%s = std::current_exception();", unit, failure),
		fmt.Sprintf("%[1]s%[1]s%s = %s;", unit, at, position),
		unit + "}",
		"}",
	}
	f := Fix{
		Before:      []string{"std::exception_ptr " + failure + "; // none may leave a parallel loop, so the first is thrown after it", kind + at + "{};"},
		After:       []string{fmt.Sprintf("if (%[1]s) std::rethrow_exception(%[1]s);", failure)},
		Assumptions: []string{"iterations after one that throws may still run"},
		Edits:       edit.Include(l.file, "exception"),
		remedy:      "catch it in each iteration, keep that of the lowest in a `std::exception_ptr`, and rethrow it after the loop",
	}
	opening, closing := edit.Edit{File: l.File, Begin: body.Begin, End: body.Begin, Text: "try "}, edit.Edit{File: l.File, Begin: end, End: end}
	if closing.Text = strings.Join(handler, "\n"+indent)[1:]; !body.Is("CompoundStmt") {
		header := len(bytes.TrimRight(l.file.Text[:body.Begin], " \t\r\n"))
		if l.file.Text[header-1] != ')' { // a comment
			header = body.Begin
		}
		opening = edit.Edit{File: l.File, Begin: header, End: body.Begin, Text: " try {\n" + indent + unit}
		closing = edit.Lines(l.file, end, indent, handler...)
	}
	f.Edits = append(f.Edits, opening, closing)
	return []Fix{f}
}

// positionOf returns an expression that orders the iterations, and the start of a declaration that can hold it; or "".
func positionOf(l *Loop) (position, declaration string) {
	counter, item := l.Header.Counter, l.Node.Kid(6).Kid(0)
	switch {
	case l.Node.Is("CXXForRangeStmt"):
		contiguous := counter.Type.IsPointer() || counter.Type.Class() == "__normal_iterator"
		if contiguous && item.Is("VarDecl") && item.Type.IsReference() { // a copy does not tell where it stood
			return "&" + item.Name, "const void *"
		}
	case counter.Type.IsInteger():
		return counter.Name, string(counter.Type.Plain()) + " "
	case counter.Type.IsPointer():
		return counter.Name, "const void *"
	case l.Header.Bound.Bare().Is("CXXMemberCallExpr"):
		return counter.Name, "decltype(" + l.file.Source(l.Header.Bound) + ") "
	}
	return "", ""
}
