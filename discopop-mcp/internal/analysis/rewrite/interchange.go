package rewrite

// A nest is turned inside out if its parallel level is inside, or if it walks memory by columns.
//
//	for (int t = 0; t < steps; t++)
//	  for (int i = 0; i < n; i++)
//	    x[i] = step(x[i], t);
//
// becomes
//
//	#pragma omp parallel for
//	for (int i = 0; i < n; i++)
//	  for (int t = 0; t < steps; t++)
//	    x[i] = step(x[i], t);
//
// That is right if the iterations of one of the two levels share no memory that is written.

import (
	"cmp"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// innerLoop returns the only for loop among the statements of a for loop, or nil.
func innerLoop(outer *syntax.Node) *syntax.Node {
	if !outer.Is("ForStmt") {
		return nil
	}
	inner := slices.DeleteFunc(slices.Clone(statementsOf(outer.Body())), func(n *syntax.Node) bool { return !n.IsLoop() })
	if len(inner) != 1 || !inner[0].Is("ForStmt") || access.ParseHeader(outer).Flaw != "" || access.ParseHeader(inner[0]).Flaw != "" {
		return nil
	}
	return inner[0]
}

func isPerfect(outer *syntax.Node) bool {
	return innerLoop(outer) != nil && len(statementsOf(outer.Body())) == 1
}

func isNest(t *target) bool {
	if t.counted != nil || !t.worthwhile() {
		return false
	}
	if isParallel(t.judged) {
		return t.columnWalk() != nil
	}
	return isPerfect(t.Loop) && isParallel(t.analysis.Of(t.Func, innerLoop(t.Loop)))
}

// columnWalk returns the innermost nest of two in which more subscripts would be dense if it were turned, or nil.
func (t *target) columnWalk() (nest *syntax.Node) {
	t.Loop.Walk(func(n *syntax.Node) bool {
		inner := innerLoop(n)
		if inner == nil || inner.Body().Any((*syntax.Node).IsLoop) {
			return true
		}
		i, j := access.ParseHeader(n).Counter, access.ParseHeader(inner).Counter
		if strided(inner.Body(), j) > strided(inner.Body(), i) && nest == nil {
			nest = n
		}
		return true
	})
	return nest
}

// strided counts the elements under n that lie far apart as a counter steps.
func strided(n *syntax.Node, counter *syntax.Var) (count int) {
	n.Walk(func(m *syntax.Node) bool {
		if base, index := m.Bare().Subscript(); base != nil && !m.Wraps() {
			scaled := index.Any(func(p *syntax.Node) bool { return p.IsOp("*") && len(p.Kids) == 2 && p.Uses(counter) })
			if row, _ := base.Bare().Subscript(); scaled || row != nil && base.Uses(counter) {
				count++
			}
		}
		return true
	})
	return count
}

func interchanged(t *target) (string, error) {
	nest := t.Loop
	if isParallel(t.judged) {
		nest = t.columnWalk()
	}
	inner := innerLoop(nest)
	if err := cmp.Or(t.allSeen(), t.rectangular(nest, inner)); err != nil {
		return "", err
	}
	if nest != t.Loop {
		if err := t.solveRest(); err != nil {
			return "", err
		}
	}
	asIs, turned := access.Walk(t.Func, nest, t.analysis.Resolve, nil), t.turned(nest)
	private, err := t.temporariesOf(nest, inner)
	if err != nil {
		return "", err
	}
	outerFree, innerFree := t.shared(asIs, private), t.shared(turned, private)
	if outerFree != nil && (innerFree != nil || !isPerfect(nest)) {
		return "", innerFree.orElse(outerFree)
	}
	if nest == t.Loop { // the premises are those of a pragma on the outer loop as it was
		t.guards, t.fix.Assumptions = nil, nil
	}
	t.assumeApart(asIs)
	pragma := ""
	if nest == t.Loop && innerFree == nil && isPerfect(nest) {
		for _, name := range private {
			if name != access.ParseHeader(inner).Counter.Name {
				t.addClause("private", name)
			}
		}
		if counter := t.Header.Counter; !nest.Holds(counter.Decl) {
			t.addClause("private", counter.Name)
		}
		pragma = t.parallelFor("")
	}
	code := t.turn(nest, inner, pragma)
	why := "The loops are interchanged, so that the innermost one walks memory in order."
	if !isParallel(t.judged) {
		why = "The loops are interchanged, so that the one whose iterations are independent is outside."
	}
	if nest == t.Loop {
		return t.enclose(t.explain(why), "", code...), nil
	}
	t.also = append(t.also, t.file.Place(nest.Begin))
	pragma = t.parallelFor(t.schedule(t.work(t.Loop.Body())))
	if len(code) > 1 && !nest.Parent.Is("CompoundStmt") {
		t.replaceWithStatements(nest, code...)
	} else {
		t.replaceStatement(nest, lines(code...))
	}
	return t.enclose(t.explain(why), "", lines(pragma, t.loopCode())), nil
}

// turn writes a nest inside out. What stands before and after the inner loop gets loops of its own.
func (t *target) turn(outer, inner *syntax.Node, pragma string) (code []string) {
	outerHeader, innerHeader := t.excerpt(outer.Begin, t.headerEnd(outer)), t.excerpt(inner.Begin, t.headerEnd(inner))
	loop := func(header string, stmts ...*syntax.Node) string {
		var body []string
		for _, stmt := range stmts {
			body = append(body, t.statement(stmt))
		}
		if len(stmts) == 1 && !stmts[0].Parent.Is("CompoundStmt") {
			return t.under(header, body[0])
		}
		return t.block(header, body...)
	}
	stmts := statementsOf(outer.Body())
	at := slices.Index(stmts, inner)
	if at > 0 {
		code = append(code, loop(outerHeader, stmts[:at]...))
	}
	core := loop(outerHeader, statementsOf(inner.Body())...)
	if outer.Body() == inner {
		code = append(code, lines(pragma, t.under(innerHeader, core)))
	} else {
		code = append(code, lines(pragma, t.block(innerHeader, core)))
	}
	if at+1 < len(stmts) {
		code = append(code, loop(outerHeader, stmts[at+1:]...))
	}
	return code
}

// rectangular fails unless the inner header means the same outside, and neither loop ends early.
func (t *target) rectangular(outer, inner *syntax.Node) error {
	body := access.Walk(t.Func, outer, t.analysis.Resolve, nil)
	h := access.ParseHeader(inner)
	// The inner header would be evaluated even if the outer loop has no iteration.
	mayFail := slices.ContainsFunc([]*syntax.Node{h.Start, h.Bound, inner.Kid(3)}, func(n *syntax.Node) bool {
		return n.Uses(body.Header.Counter) || n.Any(func(m *syntax.Node) bool {
			base, _ := m.Bare().Subscript()
			return base != nil || m.IsOp("/", "%") && access.Literal(m.Kid(1)) == 0 || m.IsOp("*") && len(m.Kids) == 1 || m.Arrow && !m.Kid(0).Bare().Is("CXXThisExpr")
		})
	})
	switch {
	case outer.BeginsInMacro || inner.BeginsInMacro:
		return declinef("A loop of the nest is part of a macro.")
	case len(body.Inner) == 0 || !body.Rectangular(body.Inner[slices.IndexFunc(body.Inner, func(in *access.Inner) bool { return in.Node == inner })]) || mayFail:
		return declinef("The range of the loop on line %d depends on the loop round it.", t.line(inner))
	case body.MovingBound() != nil || len(body.Exits)+len(jumps(inner.Body(), "BreakStmt"))+len(jumps(outer.Body(), "ContinueStmt")) > 0:
		return declinef("A loop of the nest may end early.")
	case len(body.Effects) > 0:
		return declinef("%s on line %d would be called in another order.", edit.Quote(body.Effects[0].Name), t.line(own(body.Effects[0].Site)))
	case slices.ContainsFunc(statementsOf(outer.Body()), func(n *syntax.Node) bool { return n.Is("DeclStmt") }):
		return errOtherShape
	}
	return nil
}

// turned returns what an iteration of the inner loop would do, if it were outside.
func (t *target) turned(nest *syntax.Node) *access.Body {
	fn, copies := clone(t.Func)
	outer, inner := copies[nest], copies[innerLoop(nest)]
	outerKids, innerKids := slices.Clone(outer.Kids), slices.Clone(inner.Kids)
	setKids(outer, append(innerKids[:4:4], inner)...)
	setKids(inner, append(outerKids[:4:4], innerKids[4])...)
	return access.Walk(fn, outer, t.analysis.Resolve, nil)
}

// temporariesOf names the outer variables that only serve within one iteration of the inner loop, its counter among them.
func (t *target) temporariesOf(nest, inner *syntax.Node) (names []string, err error) {
	body := access.Walk(t.Func, inner, t.analysis.Resolve, nil)
	whole := &target{source: t.source, Body: access.Walk(t.Func, nest, t.analysis.Resolve, nil)}
	for _, v := range []*syntax.Var{whole.Header.Counter, body.Header.Counter} {
		if whole.leavesValue(v) || slices.ContainsFunc(body.Accesses, func(a *access.Access) bool { return a.Write && a.Root == v && len(a.Path) == 0 }) {
			return nil, declinef("The counter %s is changed in the nest, or read after it.", edit.Quote(v.Name))
		}
	}
	for _, w := range whole.Accesses {
		v := w.Root
		if w.Write && !w.Fresh && len(w.Path) == 0 && !slices.Contains(names, v.Name) && !whole.leavesValue(v) &&
			!slices.ContainsFunc(whole.Accesses, func(a *access.Access) bool { return a.Root == v && !inner.Holds(own(a.Site)) }) &&
			!slices.ContainsFunc(body.Accesses, func(a *access.Access) bool { return a.Root == v && !a.Write && !a.Covered }) {
			names = append(names, v.Name)
		}
	}
	return names, nil
}

// A sharing is why a level's iterations are not independent.
type sharing struct{ error }

func (s *sharing) orElse(other *sharing) error { return cmp.Or(s, other).error }

// shared returns a sharing if two iterations may touch the same memory, and one of them write it.
func (t *target) shared(body *access.Body, private []string) *sharing {
	for _, w := range body.Accesses {
		isCounter := len(w.Path) == 0 && slices.ContainsFunc(body.Inner, func(in *access.Inner) bool { return in.Header.Counter == w.Root && in.Via == nil && in.Outer == nil })
		if !w.Write || w.Private() || len(w.Path) == 0 && slices.Contains(private, w.Root.Name) || isCounter && body.Func != t.Func {
			continue
		}
		for _, a := range body.Accesses {
			if !a.Meets(w.Ref) {
				continue
			}
			if kind := body.Compare(w.Ref, a.Ref).Kind; kind != access.Never && kind != access.Unlikely {
				return &sharing{declinef("Both levels of the nest may carry a dependence through %s on line %d, so their order matters.", edit.Quote(w.Name()), t.line(own(w.Site)))}
			}
		}
	}
	for _, f := range t.obstacles() {
		if slices.ContainsFunc(f.Accesses, func(a *access.Access) bool { return a.Root != f.Accesses[0].Root }) {
			return &sharing{precondition(f.Text)}
		}
	}
	return nil
}

// assumeApart states that the arrays which a nest writes are not others under a second name.
func (t *target) assumeApart(body *access.Body) {
	for _, w := range body.Accesses {
		mayBeShared := w.Indirect() || w.Root.Static || w.Root.Type.IsReference() || w.Root == access.This
		if w.Write && !w.Private() && mayBeShared && slices.ContainsFunc(body.Accesses, func(a *access.Access) bool {
			return a.Root != w.Root && !a.Private() && len(a.Path) > 0 && len(w.Path) > 0 && a.Node.Type.Plain() == w.Node.Type.Plain() && (a.Root.Param || w.Root.Param)
		}) {
			t.assume("%s does not overlap other arrays", edit.Quote(w.Name()))
		}
	}
}
