package loops

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/ast"
)

// withoutSwitchedOff judges the loop again without the branches that a setting
// switches off for all iterations, such as `if (verbose)`. If that clears it,
// an `if` clause keeps the loop serial whenever the setting is on.
func (q *inquiry) withoutSwitchedOff(in instance, result *Analysis) *inquiry {
	var sites []access.Site
	for _, f := range q.findings {
		if len(f.fixes) == 0 {
			sites = append(sites, f.site)
		}
	}
	for _, e := range q.Effects {
		if e.Kind == access.Output { // only the first of each function is a finding
			sites = append(sites, e.Site)
		}
	}
	var conditions []*ast.Node
	for _, site := range sites {
		cond := q.switchOf(site.Guard)
		if cond == nil {
			return q
		}
		if !slices.ContainsFunc(conditions, func(c *ast.Node) bool { return ast.Same(c, cond) }) {
			conditions = append(conditions, cond)
		}
	}
	if len(conditions) == 0 {
		return q
	}
	off := func(branch *ast.Node) bool {
		test := branch.Parent
		return test.Is("IfStmt") && test.Kid(1) == branch && q.Loop.Holds(test) && slices.ContainsFunc(conditions, func(c *ast.Node) bool { return ast.Same(c, test.Kid(0)) })
	}
	rest := q.inquire(q.loop, in, off, result)
	if rest.severity() > 0 || q.disturbs(rest, off) {
		return q
	}
	var tests, negated []string
	for _, cond := range conditions {
		text := q.file.Source(cond)
		if tests = append(tests, code(text)); !cond.Bare().Is("DeclRefExpr", "MemberExpr") {
			text = "(" + text + ")"
		}
		negated = append(negated, "!"+text)
	}
	fixes := []fix{byClause("if", "", strings.Join(negated, " && "))}
	at := access.Site{Node: conditions[0], Func: q.Func}
	text := fmt.Sprintf("The code under %s (first on line %d) prints or changes shared state, but was switched off in the profiled run.", enumerate(tests), at.Line())
	rest.report(Switch, "", at, latent, text, describe(fixes, "")).fixes = fixes
	return rest
}

// switchOf returns the condition of the outermost guard, if it is the same in
// all iterations and the profiled run is not known to have met it.
func (q *inquiry) switchOf(g *access.Guard) *ast.Node {
	var outermost *access.Guard
	for ; g != nil; g = g.Outer {
		if g.Branch != nil {
			outermost = g
		}
	}
	if outermost == nil || outermost.Func != q.Func || q.executed.within(q.file, outermost.Branch) {
		return nil
	}
	test := outermost.Branch.Parent
	if !test.Is("IfStmt") || test.Kid(1) != outermost.Branch || test.Kid(0) == nil || test.Kid(0).Type == "" || !q.validBefore(test.Kid(0)) {
		return nil
	}
	if !every(q.Accesses, func(a *access.Access) bool { return !test.Kid(0).Holds(a.Node) || q.Fixed(a.Ref) && !q.Writes(a.Ref) }) {
		return nil
	}
	return test.Kid(0)
}

// disturbs reports whether a branch that is off uses a variable that rest's fixes would copy.
func (q *inquiry) disturbs(rest *inquiry, off func(*ast.Node) bool) bool {
	return slices.ContainsFunc(q.Accesses, func(a *access.Access) bool {
		for g := a.Guard; g != nil; g = g.Outer {
			if g.Branch != nil && off(g.Branch) {
				return !a.Covered && !a.Private() && slices.ContainsFunc(rest.findings, func(f *finding) bool { return f.Variable == a.Name() })
			}
		}
		return false
	})
}
