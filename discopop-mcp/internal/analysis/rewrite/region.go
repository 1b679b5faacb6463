package rewrite

// Several short loops inside a time loop share one parallel region.
//
//	for (int t = 0; t < steps; t++) {
//	  for (int i = 1; i < n; i++) e[i] += h[i - 1] - h[i];
//	  e[0] = pulse(t);
//	  for (int i = 0; i < n - 1; i++) h[i] += e[i] - e[i + 1];
//	}
//
// becomes
//
//	#pragma omp parallel
//	for (int t = 0; t < steps; t++) {
//	  #pragma omp for
//	  for (int i = 1; i < n; i++) e[i] += h[i - 1] - h[i];
//	  #pragma omp single
//	  e[0] = pulse(t);
//	  #pragma omp for
//	  for (int i = 0; i < n - 1; i++) h[i] += e[i] - e[i + 1];
//	}
//
// Every thread runs the time loop, and all must take the same turns in it.

import (
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// sweeps returns the parallel loops among the statements of the body.
func (t *target) sweeps() map[*syntax.Node]*loops.Loop {
	found := map[*syntax.Node]*loops.Loop{}
	for _, stmt := range t.statements() {
		if stmt.Is("ForStmt", "CXXForRangeStmt") && !stmt.BeginsInMacro && t.work(stmt) >= 2*costly {
			if l := t.analysis.Of(t.Func, stmt); l.Verdict == loops.Parallel && len(l.Suggestions) > 0 && l.Directive == nil {
				found[stmt] = l
			}
		}
	}
	return found
}

func isTimeLoop(t *target) bool {
	return t.Loop.Is("ForStmt", "WhileStmt") && !isParallel(t.judged) && len(t.obstacles()) > 0 && !tooShort(t.seen) && len(t.sweeps()) >= 2
}

func inOneRegion(t *target) (string, error) {
	c, sweeps := t.cutUp(nil, heavy), t.sweeps()
	if err := t.sameTurns(c); err != nil {
		return "", err
	}
	t.fix.Assumptions = nil // those of the time loop, whose steps stay in order
	var body, serial, declarations []string
	flush := func() {
		if len(serial) == 1 {
			body = append(body, "#pragma omp single", serial[0])
		} else if len(serial) > 1 {
			body = append(body, t.block("#pragma omp single", serial...))
		}
		serial = nil
	}
	if slices.ContainsFunc(c.tests, c.readsChanging) {
		body = append(body, "#pragma omp barrier") // all have read the test before one goes on to change it
	}
	for i, s := range c.body.pieces {
		switch {
		case sweeps[s.node] != nil:
			flush()
			code, err := t.shareOut(sweeps[s.node])
			if err != nil {
				return "", err
			}
			body = append(body, code)
		case s.exits:
			flush()
			if body = append(body, t.statement(s.node)); c.readsChanging(s) {
				body = append(body, "#pragma omp barrier")
			}
		case len(s.declares) > 0 && (t.c89 && len(serial) > 0 || outlivesRun(c.body.pieces[i:], sweeps)):
			above, sets, err := t.declareAbove(s)
			if err != nil {
				return "", err
			}
			declarations, serial = append(declarations, above...), append(serial, sets...)
		default:
			serial = append(serial, t.statement(s.node))
		}
	}
	flush()
	loop := t.block(t.headerCode(), body...)
	var after string
	if v := t.Header.Counter; v != nil && !t.Loop.Holds(v.Decl) {
		if t.Header.Start == nil {
			t.addClause("firstprivate", v.Name)
		} else {
			t.addClause("private", v.Name)
		}
		if t.leavesValue(v) {
			last := t.derived(v.Name, "last")
			declarations = append(declarations, t.numberType(v)+" "+last+" = 0;")
			loop, after = t.block("", loop, "#pragma omp single nowait", last+" = "+v.Name+";"), v.Name+" = "+last+";"
		}
	}
	code := []string{lines(t.directive("parallel"+loops.ClauseText(t.fix.Clauses)), loop)}
	if after != "" {
		code = append(code, after)
	}
	return t.encloseCounted(t.explain("One team of threads runs all steps, and shares out each loop in them."), lines(declarations...), code...), nil
}

// sameTurns fails unless every thread can run the time loop's header and its ways out.
func (t *target) sameTurns(c *cut) error {
	counter := t.Header.Counter
	if t.Cut || t.Loop.BeginsInMacro {
		return errOtherShape
	}
	if init := t.Loop.Kid(0); t.Loop.Is("ForStmt") && (init != nil && t.Header.Start == nil || counter != nil && (!counter.Type.IsNumber() || !t.isLocal(counter))) {
		return declinef("The header of the time loop does more than count.")
	}
	for _, s := range c.all {
		control := s.in == nil || s.exits
		stops := s.node.Is("IfStmt") && len(s.node.Kids) == 2 && access.Only(s.node.Kid(1)).Is("BreakStmt")
		switch {
		case s.skips || s.exits && !stops || s.node.Any(func(n *syntax.Node) bool { return n.Is("LabelStmt") }):
			return declinef("Line %d jumps or throws, which one thread cannot do for all.", t.line(s.node))
		case control && len(s.effects) > 0, slices.ContainsFunc(s.accesses, func(a *access.Access) bool {
			return a.Write && !a.Private() && (control || a.Root == counter) && (s != c.step || a.Root != counter)
		}):
			return declinef("Line %d both steers the time loop and changes something, so that not every thread can run it.", t.line(s.node))
		}
	}
	return nil
}

// readsChanging reports whether a piece reads shared memory that the time loop writes.
func (c *cut) readsChanging(s *piece) bool {
	return slices.ContainsFunc(s.accesses, func(a *access.Access) bool {
		return a.Root != c.Header.Counter && (a.Fresh || len(a.Path) > 0 || c.Writes(a.Ref))
	})
}

// outlivesRun reports whether what the first piece declares is needed beyond the serial statements that follow it.
func outlivesRun(pieces []*piece, sweeps map[*syntax.Node]*loops.Loop) bool {
	end := slices.IndexFunc(pieces, func(s *piece) bool { return sweeps[s.node] != nil || s.exits })
	return len(pieces) == 1 || end == 1 || end > 0 && slices.ContainsFunc(pieces[end:], func(later *piece) bool {
		return slices.ContainsFunc(later.uses, func(v *syntax.Var) bool { return slices.Contains(pieces[0].declares, v) })
	})
}

// declareAbove turns a declaration into one above the region, where the threads share it, and assignments.
func (t *target) declareAbove(s *piece) (declarations, sets []string, err error) {
	for _, v := range s.declares {
		kind, err := t.typeOf(v, false)
		clashes := t.Loop.Any(func(n *syntax.Node) bool {
			return n.Is("DeclRefExpr") && n.Name == v.Name && !t.Loop.Body().Holds(declarationOf(n))
		})
		if err != nil || !isScalar(v.Type) || v.Type.IsReference() || v.Static || clashes || v.Init.Bare().Is("InitListExpr") {
			return nil, nil, declinef("%s on line %d would be each thread's own; declare it above the time loop.", edit.Quote(v.Name), t.line(s.node))
		}
		if declarations = append(declarations, kind.declare(v.Name)+";"); v.Init != nil {
			sets = append(sets, v.Name+" = "+t.text(v.Init)+";")
		}
	}
	return declarations, sets, nil
}

// shareOut writes a parallel loop for a team that is running already.
func (t *target) shareOut(l *loops.Loop) (string, error) {
	fix := loops.Fix{Assumptions: l.Premises.Assumptions}
	for _, f := range l.Findings {
		fix = loops.Join(fix, f.Fixes[0])
	}
	if len(fix.Before)+len(fix.After)+len(fix.Requires) > 0 || slices.ContainsFunc(fix.Clauses, func(c loops.Clause) bool { return c.Kind == "if" }) {
		return "", declinef("The loop on line %d needs code of its own round its region.", l.Line)
	}
	t.adopt(loops.Fix{Edits: fix.Edits, Assumptions: fix.Assumptions, Costs: fix.Costs})
	t.also = append(t.also, l.Place)
	if len(l.Premises.Clauses) > 0 { // a running team cannot be made serial for one loop
		t.assumeApart(l.Body)
	}
	t.edits = append(t.edits, edit.Before(t.file, l.Node, "#pragma omp for"+loops.ClauseText(fix.Clauses)))
	return t.statement(l.Node), nil
}
