package rewrite

import (
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// statementAround returns the statement that holds an expression.
func statementAround(n *syntax.Node) *syntax.Node {
	for n.Type != "" && !isStatement(n) || n.Parent.Wraps() || n.Is("VarDecl") {
		n = n.Parent
	}
	return n
}

// alwaysRuns reports whether evaluating outer evaluates n.
func alwaysRuns(outer, n *syntax.Node) bool {
	for ; n != outer; n = n.Parent {
		if !n.Parent.Is("ReturnStmt", "DeclStmt") && !slices.Contains(alwaysEvaluated(n.Parent), n) {
			return false
		}
	}
	return true
}

// spawnGroup makes tasks of the calls in a run of statements, and waits for them after it.
func (r *recursion) spawnGroup() error {
	run := r.callingRun()
	if run == nil {
		return declinef("The calls on lines %d and %d are not both made for certain, one straight after the other.", r.line(r.calls[0]), r.line(r.calls[1]))
	}
	calls := slices.DeleteFunc(slices.Clone(r.calls), func(call *syntax.Node) bool { return !anyHolds(run, call) })
	if err := r.argumentsAreReady(run, calls); err != nil {
		return err
	}
	task := r.directive("task default(shared)")
	var declarations, code []string
	if r.result == "" {
		for i, stmt := range run {
			if i < len(run)-1 {
				code = append(code, task)
			}
			code = append(code, r.statement(stmt))
		}
		r.replaceRun(run, "", lines(code...), "#pragma omp taskwait")
		return nil
	}
	early, rest, err := r.splitChoice(run[0], calls)
	if err != nil {
		return err
	}
	for i, call := range calls {
		name := r.name([]string{"first", "second", "third", "fourth"}[min(i, 3)]+"_result", "result")
		set := name + " = " + r.text(call) + ";"
		if stmt := statementAround(call); !slices.Contains(run, stmt) { // under an if
			set = r.control("if", "%s", r.text(run[slices.IndexFunc(run, func(n *syntax.Node) bool { return n.Holds(call) })].Kid(0))) + " " + set
		}
		declarations = append(declarations, spelling{before: r.result}.declare(name)+r.zero(call.Type)+";")
		if i < len(calls)-1 {
			code = append(code, task)
		}
		code = append(code, set)
		r.replace(call, name)
	}
	code = append(code, "#pragma omp taskwait")
	if rest != nil {
		r.replaceRun(run, early, lines(declarations...), lines(code...), "return "+r.text(rest)+";")
		return nil
	}
	for _, stmt := range run {
		code = append(code, r.statement(stmt))
	}
	r.replaceRun(run, "", lines(declarations...), lines(code...))
	return nil
}

// callingRun returns the longest run of statements that each make calls for certain, or under a plain if.
func (r *recursion) callingRun() (best []*syntax.Node) {
	count := func(run ...*syntax.Node) (n int) {
		for _, call := range r.calls {
			if anyHolds(run, call) {
				n++
			}
		}
		return n
	}
	fits := func(stmt *syntax.Node) bool {
		inner := stmt
		if stmt.Is("IfStmt") && len(stmt.Kids) == 2 && count(stmt.Kid(0)) == 0 && !hasAssignment(stmt.Kid(0)) && count(stmt) == 1 {
			if inner = access.Only(stmt.Kid(1)); inner.Is("ReturnStmt") {
				return false
			}
		}
		return count(stmt) > 0 && !slices.ContainsFunc(r.calls, func(call *syntax.Node) bool {
			chosen := stmt.Is("ReturnStmt") && stmt.Kid(0).Bare().Is("ConditionalOperator")
			return stmt.Holds(call) && (statementAround(call) != inner || !chosen && !alwaysRuns(inner, call) || r.result == "" && inner.Bare() != call)
		})
	}
	r.Func.Body.Walk(func(n *syntax.Node) bool {
		var run []*syntax.Node
		for _, stmt := range n.Kids {
			if !n.Is("CompoundStmt") {
				run = nil
			}
			if stmt == nil || n.Type != "" || n.Is("DeclStmt", "ReturnStmt") || n.Is("IfStmt") && stmt == n.Kid(0) || !fits(stmt) {
				run = nil
			} else if run = append(run, stmt); count(run...) > max(1, count(best...)) {
				best = slices.Clone(run)
			}
		}
		return true
	})
	return best
}

// argumentsAreReady fails if a call needs something that the run itself computes.
func (r *recursion) argumentsAreReady(run, calls []*syntax.Node) error {
	inputs := slices.Clone(calls)
	for _, stmt := range run {
		if stmt.Is("IfStmt") {
			inputs = append(inputs, stmt.Kid(0))
		}
	}
	for _, a := range r.Accesses {
		if slices.Contains(r.halved, a.Root) && len(a.Path) > 0 && a.Library == "" && anyHolds(run, own(a.Site)) {
			return declinef("Line %d reads %s while a call may be writing it.", r.line(own(a.Site)), edit.Quote(a.Name()))
		}
	}
	for _, input := range inputs {
		nested := slices.ContainsFunc(r.calls, func(other *syntax.Node) bool { return other != input && input.Holds(other) })
		declared := input.Any(func(n *syntax.Node) bool { return n.Is("DeclRefExpr") && anyHolds(run, declarationOf(n)) })
		changed := slices.ContainsFunc(r.Accesses, func(w *access.Access) bool {
			return w.Write && w.Root.Owner == r.Func && anyHolds(run, own(w.Site)) && slices.ContainsFunc(r.Accesses, func(a *access.Access) bool {
				return input.Holds(own(a.Site)) && a.Meets(w.Ref)
			})
		})
		if nested || declared || changed {
			return declinef("The call on line %d needs a result of the calls before it.", r.line(input))
		}
	}
	return nil
}

// splitChoice turns return c ? a : f() + f() into an early return and the rest.
func (r *recursion) splitChoice(stmt *syntax.Node, calls []*syntax.Node) (early string, rest *syntax.Node, err error) {
	choice := stmt.Kid(0).Bare()
	if !stmt.Is("ReturnStmt") || !choice.Is("ConditionalOperator") {
		if slices.ContainsFunc(calls, func(call *syntax.Node) bool { return !alwaysRuns(statementAround(call), call) }) {
			return "", nil, errOtherShape
		}
		return "", nil, nil
	}
	for i, cond := range []string{"!" + operand(r.text(choice.Kid(0))), r.text(choice.Kid(0))} {
		if rest = choice.Kid(i + 1); edit.Isolated(rest) && !slices.ContainsFunc(calls, func(call *syntax.Node) bool { return !rest.Holds(call) || !alwaysRuns(rest, call) }) {
			return r.control("if", "%s", cond) + " return " + r.text(choice.Kid(2-i)) + ";", rest, nil
		}
	}
	return "", nil, declinef("The calls on line %d are made under different conditions.", r.line(stmt))
}

// replaceRun puts code in the place of a run of statements.
func (r *recursion) replaceRun(run []*syntax.Node, early string, code ...string) {
	first, last := run[0], run[len(run)-1]
	declaresLater := slices.ContainsFunc(run, func(n *syntax.Node) bool { return n.Is("DeclStmt") })
	text := lines(code...)
	switch {
	case !first.Parent.Is("CompoundStmt"):
		r.replaceWithStatements(first, early, text)
		return
	case r.c89 && r.result != "" && declaresLater:
		// The results' declarations come first; those that use them follow statements, in a block that takes the rest.
		rest := first.Parent.Kids[slices.Index(first.Parent.Kids, last)+1:]
		spawn, uses, _ := strings.Cut(text, "#pragma omp taskwait\n")
		for _, stmt := range rest {
			uses, last = lines(uses, r.statement(stmt)), stmt
		}
		text = lines(spawn+"#pragma omp taskwait", r.block("", uses))
	case r.c89 && r.result != "":
		text = r.block("", text)
	}
	r.replaceStatements(first, last, lines(early, text))
}

// spawnInLoop makes a task of the call in each iteration, with the statements that add up its result.
func (r *recursion) spawnInLoop() error {
	call := r.calls[0]
	stmt := statementAround(call)
	if len(r.calls) > 1 || !r.loop.Body().Holds(stmt) || !alwaysRuns(stmt, call) || stmt.Type == "" && !stmt.Is("DeclStmt") || slices.ContainsFunc(call.Args(), hasAssignment) {
		return declinef("The loop on line %d needs the result of each call before it goes on.", r.line(r.loop))
	}
	run := []*syntax.Node{stmt}
	if stmt.Is("DeclStmt") {
		run = stmt.Parent.Kids[slices.Index(stmt.Parent.Kids, stmt):]
	}
	sums, err := r.accumulators(run)
	if err != nil {
		return err
	}
	before, copied, err := r.copiedInto(run, sums)
	if err != nil {
		return err
	}
	task := "task default(shared)"
	if len(copied) > 0 {
		task += " firstprivate(" + strings.Join(copied, ", ") + ")"
	}
	task = r.directive(task)
	var code []string
	if stmt.Bare() != call && !stmt.Is("DeclStmt") {
		part := r.name("part", "branch")
		code = append(code, constant(spelling{before: r.result}).declare(part)+" = "+r.text(call)+";")
		r.replace(call, part)
	}
	for i, s := range run {
		switch {
		case len(sums) == 0 || s.Is("DeclStmt") && i == 0:
		case s.Bare().IsOp("+=", "-=", "|=", "&=", "^=", "++") && len(sums) == 1 && len(run) <= 2:
			code = append(code, "#pragma omp atomic")
		default:
			code = append(code, "#pragma omp critical")
		}
		code = append(code, r.statement(s))
	}
	text := lines(task, code[0])
	if len(code) > 1 {
		text = r.block(task, code...)
	}
	if text = lines(before, text); !stmt.Parent.Is("CompoundStmt") {
		r.replaceWithStatements(stmt, text)
	} else {
		r.replaceStatements(stmt, run[len(run)-1], text)
	}
	if loop := r.statement(r.loop); r.loop.Parent.Is("CompoundStmt") {
		r.replaceStatements(r.loop, r.loop, lines(loop, "#pragma omp taskwait"))
	} else {
		r.replaceWithStatements(r.loop, loop, "#pragma omp taskwait")
	}
	return nil
}

// accumulators returns the integers that the tasks add to. The loop may not use them otherwise, or end early.
func (r *recursion) accumulators(run []*syntax.Node) (sums []*syntax.Var, err error) {
	if len(jumps(r.loop, "ReturnStmt"))+len(jumps(r.loop, "GotoStmt")) > 0 || slices.ContainsFunc(run, func(n *syntax.Node) bool {
		return len(jumps(n, "BreakStmt"))+len(jumps(n, "ContinueStmt")) > 0
	}) {
		return nil, declinef("The loop on line %d may stop at a result, and then the later calls are not made.", r.line(r.loop))
	}
	for _, w := range r.Accesses {
		if !w.Write || !anyHolds(run, own(w.Site)) || w.Private() && (w.Root.Owner != r.Func || anyHolds(run, w.Root.Decl)) {
			continue
		}
		if len(w.Path) > 0 || !w.Root.Type.IsInteger() || !r.isLocal(w.Root) || slices.ContainsFunc(r.Accesses, func(a *access.Access) bool {
			return a.Root == w.Root && r.loop.Holds(own(a.Site)) && (a.Update == "" || a.Update != w.Update || !anyHolds(run, a.Node))
		}) || r.loop.Holds(w.Root.Decl) {
			return nil, declinef("%s on line %d depends on the order in which the calls end.", edit.Quote(w.Name()), r.line(own(w.Site)))
		}
		if !slices.Contains(sums, w.Root) {
			sums = append(sums, w.Root)
		}
	}
	return sums, nil
}

// copiedInto names the variables that the loop changes, of which a task needs its own copy.
// A reference gets a pointer, since firstprivate would copy what it refers to.
func (r *recursion) copiedInto(run []*syntax.Node, sums []*syntax.Var) (before string, names []string, err error) {
	changes := func(v *syntax.Var) bool {
		return r.loop.Holds(v.Decl) || slices.ContainsFunc(r.Accesses, func(a *access.Access) bool {
			return a.Write && a.Root == v && !a.Indirect() && r.loop.Holds(own(a.Site))
		})
	}
	for _, a := range r.Accesses {
		if a.Write && r.loop.Holds(own(a.Site)) && a.Root.Owner == r.Func && !anyHolds(run, a.Root.Decl) && (a.Indirect() || !r.isLocal(a.Root) && !a.Root.Decl.Implicit) {
			return "", nil, declinef("Line %d changes %s between the calls, which would all see the same memory.", r.line(own(a.Site)), edit.Quote(a.Name()))
		}
	}
	var seen []*syntax.Var
	for _, stmt := range run {
		stmt.Walk(func(n *syntax.Node) bool {
			v := n.Var
			if !n.Is("DeclRefExpr") || v == nil || v.Static || slices.Contains(seen, v) || slices.Contains(sums, v) || anyHolds(run, v.Decl) || !changes(v) {
				return true
			}
			switch seen = append(seen, v); {
			case v.Decl.Is("BindingDecl") || v.Type.IsReference() && (!r.loop.Holds(v.Decl) || isTemporaryObject(v.Init)) || !v.Type.IsReference() && r.storedSize(v.Type, 0) == 0:
				err = declinef("A task cannot have its own copy of %s.", edit.Quote(v.Name))
			case v.Type.IsReference():
				pointer := r.derived(v.Name, "pointer")
				before, names = lines(before, "auto *"+pointer+" = &"+v.Name+";"), append(names, pointer)
				for _, s := range run {
					if r.rename(s, n, "(*"+pointer+")") != nil {
						err = errOtherShape
					}
				}
			default:
				names = append(names, v.Name)
			}
			return true
		})
	}
	return before, names, err
}
