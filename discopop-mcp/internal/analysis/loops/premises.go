package loops

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

func (l *Loop) assume(format string, args ...any) {
	l.Premises = Join(l.Premises, Fix{Assumptions: []string{fmt.Sprintf(format, args...)}})
}

func keptApart(arrays []string) string {
	return "no iteration uses an element of " + either(arrays) + " that another writes"
}

// acceptDoubts returns the assumptions under which a plain pragma may pass over doubted findings and calls of exit.
func acceptDoubts(l *Loop) (f Fix) {
	var arrays []string
	for _, doubt := range filter(l.Findings, func(f *Finding) bool { return !f.Solved }) {
		switch doubt.Kind {
		case Printing:
			f.Assumptions = append(f.Assumptions, "the order of what "+edit.Quote(doubt.Variable)+" prints does not matter")
		case Library: // its function is among the premises
		default:
			arrays = append(arrays, edit.Quote(doubt.Variable))
		}
	}
	if len(arrays) > 0 {
		f.Assumptions = append(f.Assumptions, keptApart(arrays))
	}
	isCheck := func(e access.Effect) bool {
		return strings.Contains(e.Name, "assert") || strings.Contains(e.Name, "unreachable")
	}
	if !every(effects(l, access.Terminates), isCheck) {
		f.Assumptions = append(f.Assumptions, "it does not matter which iteration ends the program")
	}
	return f
}

// statePremises turns what the source does not settle, and no finding is about, into assumptions.
func statePremises(l *Loop) {
	var arrays, calls []string
	for _, a := range l.undecided {
		if !some(l.Findings, func(f *Finding) bool { return f.Variable == a.Name() }) {
			arrays = append(arrays, edit.Quote(a.Name()))
		}
	}
	if len(arrays) > 0 {
		l.assume("%s", keptApart(arrays))
	}
	for _, e := range effects(l, access.Opaque) {
		calls = append(calls, edit.Quote(e.Name))
	}
	for _, call := range l.Dispatches {
		f, graph := call.Node.Callee().Func, l.analysis.Graph
		if f == nil || !f.Virtual {
			calls = append(calls, edit.Quote(call.Func.File.Source(cmp.Or(objectOf(call.Node), call.Node.Callee()))))
		} else if !l.index.SeesAll(f.Name) || len(graph.Resolve(call.Node, call.Func)) < len(graph.Overriders(call.Node)) {
			calls = append(calls, "any "+edit.Quote(call.Node.Callee().Name))
		}
	}
	if l.Cut {
		calls = append(calls, "the callees that were too large to check")
	}
	if len(calls) > 0 {
		l.assume("%s can run in several threads at once", enumerate(calls))
	}
}

// objectOf returns the f of f(x), if that is an overloaded operator.
func objectOf(call *syntax.Node) *syntax.Node {
	if call.Is("CXXOperatorCallExpr") {
		return call.Kid(1)
	}
	return nil
}

// Comment returns the line that states assumptions in the loop's file, or none.
func (l *Loop) Comment(assumptions []string) []string {
	if len(assumptions) == 0 {
		return nil
	}
	text := "Assumes that " + strings.NewReplacer("`", "", "*/", "* /", "/*", "/ *").Replace(strings.Join(assumptions, "; ")) + "."
	if filepath.Ext(l.File) == ".c" && !bytes.Contains(l.file.Text, []byte("//")) { // it may be C89
		return []string{"/* " + text + " */"}
	}
	return []string{"// " + text}
}
