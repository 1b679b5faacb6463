package loops

import (
	"fmt"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
)

// All that blocks the loop is under a setting that was off: if(!verbose) keeps the loop serial when it is on.
// This rule runs last, since it judges the loop again without those branches.
//
//	for (...) { a[i] = f(i); if (verbose) printf("%d\n", i); }
func excludeSwitchedOffCode(l *Loop) {
	conditions := blockingSwitches(l)
	if len(conditions) == 0 || l.Coverage == evidence.NotRun {
		return
	}
	off := func(branch *syntax.Node) bool {
		cond := conditionOf(&access.Guard{Branch: branch})
		return l.holds(cond) && some(conjuncts(cond), func(part *syntax.Node) bool {
			return some(conditions, func(c *syntax.Node) bool { return syntax.Same(c, part) })
		})
	}
	whole := *l
	l.applyRules(off)
	throws := func(f *Finding) bool { return f.Exception } // even from a team of one, that ends the program
	if l.severity() > 0 || some(whole.Findings, throws) != some(l.Findings, throws) || some(whole.Accesses, func(a *access.Access) bool { return needsSharedValue(l, a, off) }) {
		*l = whole
		return
	}
	var tests []string
	var fix Fix
	for _, cond := range conditions {
		text := l.file.Source(cond)
		if tests = append(tests, edit.Quote(text)); !cond.Bare().Is("DeclRefExpr", "MemberExpr") {
			text = "(" + text + ")"
		}
		fix = Join(fix, byClause("if", "", "!"+text))
	}
	at := access.Site{Node: conditions[0], Func: l.Func}
	text := fmt.Sprintf("The code under %s (first on line %d) prints or changes shared state, but was not seen to run.", enumerate(tests), at.Line())
	l.report(Switch, "", at, Latent, text, "", fix)
}

// blockingSwitches returns the settings that the unsolved findings are under, or nil if one is under none.
func blockingSwitches(l *Loop) (conditions []*syntax.Node) {
	var sites []access.Site
	for _, f := range filter(l.Findings, func(f *Finding) bool { return !f.Solved }) {
		sites = append(sites, f.Site)
	}
	for _, e := range filter(l.Effects, func(e access.Effect) bool { return e.Kind == access.Output }) {
		sites = append(sites, e.Site) // only the first of each function is a finding
	}
	for _, site := range sites {
		cond := switchOf(l, site.Guard)
		if cond == nil {
			return nil
		}
		conditions = append(conditions, cond)
	}
	return conditions
}

// switchOf returns the condition of the outermost guard, or a part that it needs, if
// that is the same in all iterations and the run is not known to have met it.
func switchOf(l *Loop, g *access.Guard) *syntax.Node {
	outermost := &access.Guard{}
	for ; g != nil; g = g.Outer {
		if g.Branch != nil {
			outermost = g
		}
	}
	cond := conditionOf(outermost)
	if cond == nil || outermost.Func != l.Func || l.run.executed.Within(l.file, outermost.Branch) {
		return nil
	}
	parts := conjuncts(cond)
	if l.severity() <= Doubted { // the part may hold and the rest be false, and then the clause would cost the whole gain
		parts = parts[:1]
	}
	return find(parts, func(part *syntax.Node) bool {
		steady := every(l.Accesses, func(a *access.Access) bool { return !part.Holds(a.Node) || l.Fixed(a.Ref) && !l.Writes(a.Ref) })
		return steady && part.Type != "" && l.ValidBefore(part)
	})
}

// conjuncts returns a condition, and then all that it joins with &&.
func conjuncts(cond *syntax.Node) []*syntax.Node {
	if and := cond.Bare(); and.IsOp("&&") {
		return slices.Concat([]*syntax.Node{cond}, conjuncts(and.Kid(0)), conjuncts(and.Kid(1)))
	}
	return []*syntax.Node{cond}
}

// needsSharedValue reports whether an access in a branch that is off uses a variable that the clauses copy.
func needsSharedValue(l *Loop, a *access.Access, off func(*syntax.Node) bool) bool {
	for g := a.Guard; g != nil; g = g.Outer {
		if g.Branch != nil && off(g.Branch) {
			copied := some(l.Findings, func(f *Finding) bool {
				return some(f.Accesses, func(b *access.Access) bool { return b.Root == a.Root })
			})
			if isCounter(l, a) {
				return a.Remote || a.Write
			}
			return copied && (a.Remote || !a.Covered)
		}
	}
	return false
}
