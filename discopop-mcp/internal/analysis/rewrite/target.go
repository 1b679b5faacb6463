package rewrite

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
)

// A target is a loop while one rewrite of it is written.
type target struct {
	source
	*context
	*access.Body
	// seen has what the run showed of the loop.
	seen *loops.Loop
	// judged is the instance that is being rewritten.
	judged   *loops.Loop
	findings []*loops.Finding
	// counted is set if Body is that of a while loop in the form of a for loop.
	counted *countedForm
	// header takes the place of the loop's own, if it is set.
	header string
	// fix holds what the rewrite took over from the findings' fixes.
	fix loops.Fix
	// guards are conditions to test at run time. Unless they hold, the iterations must run in their order.
	guards []string

	pragma, reason string
	includes       []string
	also           []evidence.Place
}

// A form is the analysis of one instance of a loop.
type form struct {
	*loops.Loop
	counted *countedForm
}

func newTarget(c *context, seen *loops.Loop, f form) *target {
	t := &target{
		source:  source{style: c.styleAt(f.Func, f.Node), file: f.Func.File},
		context: c, Body: f.Body, seen: seen, judged: f.Loop, counted: f.counted,
	}
	for _, found := range f.Findings {
		// These fixes need a second copy of the loop, or a loop that is left whole.
		finding := *found
		finding.Fixes = slices.DeleteFunc(slices.Clone(found.Fixes), func(fix loops.Fix) bool { return len(fix.Requires) > 0 || found.Exception })
		if !t.visitsEachOnce(found) {
			t.findings = append(t.findings, &finding)
		}
	}
	t.fix.Assumptions = slices.Clone(f.Premises.Assumptions)
	for _, clause := range f.Premises.Clauses {
		t.guards = append(t.guards, clause.Item)
	}
	return t
}

func (t *target) line(n *syntax.Node) int { return t.file.Line(n.Begin) }

// own returns the node in the loop's own text that a site is, or is reached through.
func own(s access.Site) *syntax.Node { return cmp.Or(s.Via, s.Node) }

func (t *target) statements() []*syntax.Node { return statementsOf(t.Loop.Body()) }

// test returns the condition of a for or a while loop, or nil.
func (t *target) test() *syntax.Node {
	switch t.Loop.Kind {
	case "ForStmt":
		return t.Loop.Kid(2)
	case "WhileStmt":
		return t.Loop.Kid(-2)
	}
	return nil
}

func (t *target) work(n *syntax.Node) float64 { return t.cost(n, t.Func) }

// minWork is what one entry of a loop must cost to be worth waking threads for.
const minWork = 2000

func (t *target) worthwhile() bool {
	known := t.Trips > 0 || t.seen.Coverage == evidence.Sampled
	return !tooShort(t.seen) && (!known || t.work(t.Loop.Body())*t.trips(t.Loop, t.Func) >= minWork)
}

// obstacles returns the findings that no clause solves.
func (t *target) obstacles() []*loops.Finding {
	return slices.DeleteFunc(slices.Clone(t.findings), func(f *loops.Finding) bool { return len(f.Fixes) > 0 })
}

func (t *target) hasEffect(kind access.EffectKind) bool {
	return slices.ContainsFunc(t.Effects, func(e access.Effect) bool { return e.Kind == kind })
}

// solveRest takes the ordinary fix of each finding but those that the rewrite handles itself.
func (t *target) solveRest(handled ...*loops.Finding) error {
	for _, f := range t.findings {
		switch {
		case slices.Contains(handled, f), t.counted != nil && t.isAboutCounter(f):
		case len(f.Fixes) == 0:
			return precondition(f.Text)
		default:
			t.adopt(f.Fixes[0])
		}
	}
	return t.allSeen()
}

// allSeen fails if the loop runs code that the analysis could not read.
func (t *target) allSeen() error {
	if t.Cut {
		return declinef("The loop and its callees are too large to check in full.")
	}
	for _, e := range t.Effects {
		if e.Kind == access.Opaque {
			return declinef("%s on line %d has no source here, so what it does is unknown.", edit.Quote(e.Name), t.line(own(e.Site)))
		}
	}
	return nil
}

func (t *target) isAboutCounter(f *loops.Finding) bool {
	return f.Kind == loops.LastValue && t.Header.Counter != nil && f.Variable == t.Header.Counter.Name
}

func (t *target) adopt(fix loops.Fix) {
	t.edits = append(t.edits, fix.Edits...)
	t.fix = loops.Join(t.fix, fix)
}

func (t *target) addClause(kind, item string) {
	t.fix.Clauses = append(t.fix.Clauses, loops.Clause{Kind: kind, Item: item})
}

func hasClause(clauses []loops.Clause, kinds ...string) bool {
	return slices.ContainsFunc(clauses, func(c loops.Clause) bool { return slices.Contains(kinds, c.Kind) })
}

func (t *target) assume(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(t.fix.Assumptions, text) {
		t.fix.Assumptions = append(t.fix.Assumptions, text)
	}
}

func (t *target) addCost(format string, args ...any) {
	t.fix.Costs = append(t.fix.Costs, fmt.Sprintf(format, args...))
}

// allocatesInRegion notes that new code may throw std::bad_alloc where no handler gets it.
// In a program without handlers, that ends it as before.
func (t *target) allocatesInRegion() {
	if !t.analysis.Program.SeesAll("catch") || slices.ContainsFunc(t.analysis.Program.Functions, func(f *syntax.Function) bool {
		return f.Body.Any(func(n *syntax.Node) bool { return n.Is("CXXTryStmt") })
	}) {
		t.assume("memory does not run out, since std::bad_alloc cannot leave the parallel region")
	}
}

// directive writes a pragma, and keeps the first as the main one.
func (t *target) directive(text string) string {
	text = "#pragma omp " + text
	t.pragma = cmp.Or(t.pragma, text)
	return text
}

func guardClauses(guards []string) (clauses []loops.Clause) {
	for _, guard := range guards {
		clauses = append(clauses, loops.Clause{Kind: "if", Item: guard})
	}
	return clauses
}

func allOf(conditions []string) string {
	all := slices.DeleteFunc(slices.Clone(conditions), func(c string) bool { return c == "" })
	for i, c := range all {
		if len(all) > 1 && outsideBrackets(c, "?", ",", "||", " = ") {
			all[i] = "(" + c + ")"
		}
	}
	return strings.Join(all, " && ")
}

func (t *target) parallelFor(how string) string {
	return t.directive("parallel for" + how + loops.ClauseText(append(guardClauses(t.guards), t.fix.Clauses...)))
}

// schedule returns the clause that spreads iterations of a cost evenly, if they need one.
func (t *target) schedule(cost float64) string {
	switch {
	case !t.Uneven():
		return ""
	case cost >= heavy:
		return " schedule(dynamic)"
	}
	return " schedule(guided)"
}

// explain returns the comment that says why the code is written as it is, and what it assumes.
func (t *target) explain(reason string) string {
	t.reason = reason
	if len(t.fix.Assumptions) == 0 {
		return t.comment(reason)
	}
	return lines(t.comment(reason), t.comment("Assumes that "+strings.Join(t.fix.Assumptions, "; ")+"."))
}

// headerEnd returns the offset after the parenthesis that closes a loop's header.
func (s *source) headerEnd(loop *syntax.Node) int {
	if end, ok := s.file.AfterParentheses(loop.Begin, loop.Body().Begin); ok {
		return end
	}
	return loop.Body().Begin
}

func (t *target) headerCode() string {
	switch {
	case t.header != "":
		return t.header
	case t.counted != nil:
		return t.countedHeader()
	}
	return t.excerpt(t.Loop.Begin, t.headerEnd(t.Loop))
}

// loopCode returns the loop with its edits.
func (t *target) loopCode() string {
	if t.counted == nil {
		if t.header != "" {
			t.put(t.Loop.Begin, t.headerEnd(t.Loop), t.header)
		}
		return t.excerpt(t.Loop.Begin, t.end(t.Loop))
	}
	var body []string
	for _, stmt := range t.statements() {
		body = append(body, t.statement(stmt))
	}
	return t.block(t.headerCode(), body...)
}

// enclose makes one statement of a comment, declarations and code, with the statements that the fixes need round it.
func (t *target) enclose(comment, declarations string, code ...string) string {
	before, after := lines(lines(t.fix.Before...), declarations), lines(t.fix.After...)
	if before == "" && after == "" && len(code) == 1 {
		return lines(comment, code[0])
	}
	if t.c89 && declarations != "" && slices.ContainsFunc(t.fix.Before, notADeclaration.MatchString) {
		return t.block("", comment, lines(t.fix.Before...), t.block("", declarations, lines(code...)), after)
	}
	return t.block("", comment, before, lines(code...), after)
}

// notADeclaration matches the statements that a fix may put before a loop.
var notADeclaration = regexp.MustCompile(`^(if \(|\w+ = )`)

// replaceable fails unless the loop's text can be exchanged as a whole.
func (t *target) replaceable() error {
	if !edit.Isolated(t.Loop) || t.Loop.BeginsInMacro && (t.header != "" || t.Loop.Body().Begin == t.Loop.Begin) {
		return declinef("The loop is part of a macro.")
	}
	if len(t.file.PragmasAbove(t.Loop)) > 0 {
		return declinef("A pragma stands above the loop, and would no longer apply to it.")
	}
	for _, e := range t.fix.Edits {
		if e.File == t.file.Path && e.Begin >= t.Loop.Begin && e.End <= t.end(t.Loop) && !slices.Contains(t.written, e) {
			return declinef("Line %d needs a directive of its own; put its statement on a line by itself.", t.file.Line(e.End))
		}
	}
	return t.movable(t.Loop.Begin, t.end(t.Loop))
}

func (t *target) suggestion(kind edit.Kind, code string) edit.Suggestion {
	begin, end := t.Loop.Begin, t.end(t.Loop)
	// Fixes may reach into callees; those within the loop are part of the code already.
	t.edits = slices.DeleteFunc(t.edits, func(e edit.Edit) bool { return e.File == t.file.Path && e.Begin >= begin && e.End <= end })
	t.replaceStatement(t.Loop, code)
	for _, header := range t.includes {
		if !t.hasCxxHeader(strings.TrimSuffix(header, ".h")) {
			t.edits = append(t.edits, edit.Include(t.file, header)...)
		}
	}
	return edit.Suggestion{
		Kind: kind, Loops: append([]evidence.Place{t.seen.Place}, t.also...), Edits: edit.Sorted(t.edits),
		Pragma: t.pragma, Reason: t.reason, Assumptions: t.fix.Assumptions, Costs: t.fix.Costs,
	}
}

// invariant reports whether an expression has no effects, and has the same value before the loop and all through it.
func (t *target) invariant(expr *syntax.Node) bool {
	return expr != nil && !expr.Any(func(n *syntax.Node) bool {
		switch {
		case assigned(n) != nil, n.IsCall() && t.work(n) > 4:
			return true
		case n.Is("DeclRefExpr") && n.Var != nil:
			return n.Var == t.Header.Counter || t.Loop.Holds(n.Var.Decl)
		}
		return false
	}) && !slices.ContainsFunc(t.Accesses, func(a *access.Access) bool { return expr.Holds(own(a.Site)) && !a.Private() && t.Writes(a.Ref) })
}

// isPlace reports whether an expression names the same memory before the loop and all through it.
func (t *target) isPlace(expr *syntax.Node) bool {
	switch expr = expr.Bare(); {
	case expr.Is("DeclRefExpr"):
		return expr.Var != nil && !t.Loop.Holds(expr.Var.Decl)
	case expr.Is("MemberExpr") && expr.Arrow, expr.IsOp("*") && len(expr.Kids) == 1:
		return expr.Kid(0).Bare().Is("CXXThisExpr") || t.invariant(expr.Kid(0))
	case expr.Is("MemberExpr"):
		return t.isPlace(expr.Kid(0))
	}
	base, index := expr.Bare().Subscript()
	return base != nil && t.isPlace(base) && t.invariant(index) && (!base.Type.IsPointer() || t.invariant(base))
}

// isLocal reports whether v is a variable that only the loop's function can reach, by its name.
func (t *target) isLocal(v *syntax.Var) bool {
	return v.Owner == t.Func && !v.Static && !v.Type.IsReference() && !t.Func.Body.Any(func(n *syntax.Node) bool {
		switch {
		case n.Is("LambdaExpr"):
			return n.Uses(v)
		case n.Is("VarDecl") && n.Type.IsReference():
			return n.Kid(0).Variable() == v && !n.Implicit
		}
		takesAddress := n.IsOp("&") && len(n.Kids) == 1 || n.Op == "ArrayToPointerDecay" && !n.Parent.Is("ArraySubscriptExpr")
		return takesAddress && n.Kid(0).Variable() == v && !n.Parent.IsCall() && !n.Parent.Parent.IsCall()
	})
}

// leavesValue reports whether something may read the value that the loop leaves in v, its own next entry included.
func (t *target) leavesValue(v *syntax.Var) bool {
	if t.Loop.Holds(v.Decl) {
		return false
	}
	if !t.isLocal(v) || t.ReadAfter(v) || t.Func.Body.Any(func(n *syntax.Node) bool { return n.Is("GotoStmt", "CXXTryStmt") }) {
		return true
	}
	first := slices.IndexFunc(t.Accesses, func(a *access.Access) bool { return a.Root == v })
	setFirst := t.counted == nil && t.Header.Counter == v && t.Header.Start != nil || first >= 0 && t.Accesses[first].Write
	for n := t.Loop.Parent; n != nil && !n.Holds(v.Decl); n = n.Parent {
		if n.IsLoop() && !setFirst {
			return true
		}
	}
	return false
}
