package rewrite

// A while loop with a counter gets a counted form.
//
//	while (i < n) {
//	  out[i] = f(i);
//	  i++;
//	}
//
// becomes
//
//	const int first = i;
//	#pragma omp parallel for
//	for (i = first; i < n; i++) {
//	  out[i] = f(i);
//	}
//
// The other rewrites see such a loop in its counted form too.

import (
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// A countedForm is a for loop that we made of a while loop, or of a for loop that does not set its counter.
type countedForm struct {
	// first names the counter's value before the loop.
	first string
}

// formOf returns a loop's analysis, in the counted form if it lacks one and can have one.
func (c *context) formOf(l *loops.Loop) form {
	node := l.Node
	stmts := statementsOf(node.Body())
	var test, step *syntax.Node
	switch {
	case node.BeginsInMacro:
	case node.Is("ForStmt") && node.Kid(0) == nil && node.Kid(3) != nil:
		test, step = node.Kid(2), node.Kid(3)
	case node.Is("WhileStmt") && len(node.Kids) == 2 && len(stmts) > 1 && len(jumps(node.Body(), "ContinueStmt")) == 0:
		test, step = node.Kid(0), stmts[len(stmts)-1]
	}
	counter := assigned(step.Bare()).Variable()
	if counter == nil || !counter.Type.IsInteger() || counter.Type.IsReference() || !edit.Isolated(step) || step.Any(func(n *syntax.Node) bool {
		return n.Is("DeclRefExpr") && n.Var != nil && node.Holds(n.Var.Decl)
	}) {
		return form{Loop: l}
	}
	counted := &countedForm{c.styleAt(l.Func, node).name("first", "start")}
	fn, copies := clone(l.Func)
	loop, body := copies[node], copies[node.Body()]
	if node.Is("WhileStmt") {
		body.Kids, body.End = body.Kids[:len(body.Kids)-1], step.Begin+1
	}
	target := *assigned(copies[step].Bare())
	first := &syntax.Var{Name: counted.first, Type: counter.Type, Owner: fn, Param: true}
	start := &syntax.Node{Kind: "DeclRefExpr", Name: first.Name, Var: first, Type: first.Type}
	init := &syntax.Node{Kind: "BinaryOperator", Op: "=", Type: counter.Type}
	setKids(init, &target, start)
	loop.Kind = "ForStmt"
	setKids(loop, init, nil, copies[test], copies[step], body)
	if access.ParseHeader(loop).Flaw != "" {
		return form{Loop: l}
	}
	return form{c.analysis.Of(fn, loop), counted}
}

func isCountedWhile(t *target) bool {
	return t.counted != nil && t.worthwhile() && len(t.obstacles()) == 0
}

func asCountedLoop(t *target) (string, error) {
	if err := t.solveRest(); err != nil {
		return "", err
	}
	t.keepCounter()
	pragma := t.parallelFor(t.schedule(t.work(t.Loop.Body())))
	return t.encloseCounted(t.explain("Counted in advance, the iterations can be shared among threads."), "", lines(pragma, t.loopCode())), nil
}

func (t *target) countedHeader() string {
	return t.control("for", "%s = %s; %s; %s", t.Header.Counter.Name, t.counted.first, t.text(t.Loop.Kid(2)), t.text(t.Loop.Kid(3)))
}

// keepCounter hands the last value of a counted form's counter to the code after the loop.
func (t *target) keepCounter() {
	if t.counted != nil && t.leavesValue(t.Header.Counter) {
		t.addClause("lastprivate", t.Header.Counter.Name)
	}
}

// encloseCounted is [target.enclose] for code that holds the loop's header.
func (t *target) encloseCounted(comment, declarations string, code ...string) string {
	if t.counted == nil {
		return t.enclose(comment, declarations, code...)
	}
	counter := t.Header.Counter
	first := "const " + t.numberType(counter) + " " + t.counted.first + " = " + counter.Name + ";"
	t.fix.Before = slices.Insert(t.fix.Before, 0, first)
	whole := t.enclose(comment, declarations, code...)
	if !t.leavesValue(counter) {
		return whole
	}
	// After no iteration at all, lastprivate leaves the counter undefined.
	guarded := t.block(t.control("if", "%s", t.original(t.Loop.Kid(2))), comment, lines(t.fix.Before...), declarations, lines(code...), lines(t.fix.After...))
	if t.Loop.Parent.Is("CompoundStmt") {
		return guarded
	}
	return t.block("", guarded)
}

// jumps returns the statements of a kind that leave body, or go to its end.
func jumps(body *syntax.Node, kind string) (found []*syntax.Node) {
	body.Walk(func(n *syntax.Node) bool {
		if n.Is(kind) {
			found = append(found, n)
		}
		return kind == "ReturnStmt" || kind == "GotoStmt" || !n.IsLoop() && (kind != "BreakStmt" || !n.Is("SwitchStmt"))
	})
	return found
}
