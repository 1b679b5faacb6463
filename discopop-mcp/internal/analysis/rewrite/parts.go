package rewrite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// A partial is a result of which each part of the iterations has its own.
type partial struct {
	// within holds all the code that touches the result.
	within []*syntax.Node
	// start goes above the loop, declare before a part, join after it, and release last.
	start, declare, join, release string
	// ordered tells that the parts must be joined in the order of their iterations.
	ordered bool
	// waits tells that no join may begin before all parts have ended.
	waits bool
	why   string
}

// partCount is many times the usual number of threads, so that uneven parts even out.
const partCount = 64

// inParts runs a counted loop in parts, for all results that can be joined afterwards.
func inParts(t *target) (string, error) {
	if t.Header.Flaw != "" {
		return "", errOtherShape
	}
	var partials []*partial
	for _, find := range []func(*target) ([]*partial, error){bests, appended, mapTallies, arrayTallies} {
		found, err := find(t)
		if err != nil {
			return "", err
		}
		partials = append(partials, found...)
	}
	if len(partials) == 0 {
		return "", errOtherShape
	}
	var all partial
	for _, p := range partials {
		all = partial{
			append(all.within, p.within...), lines(all.start, p.start), lines(all.declare, p.declare), lines(all.join, p.join), lines(all.release, p.release),
			all.ordered || p.ordered, all.waits || p.waits, partials[0].why,
		}
	}
	if err := t.solveRest(t.findingsWithin(all.within...)...); err != nil {
		return "", err
	}
	if all.ordered && all.waits {
		return "", errOtherShape
	}
	if all.ordered {
		return t.joinInOrder(all, len(partials) > 1)
	}
	t.keepCounter()
	nowait := " nowait"
	if all.waits {
		nowait = ""
	}
	region := t.directive("parallel" + loops.ClauseText(guardClauses(t.guards)))
	loop := lines("#pragma omp for"+t.schedule(t.work(t.Loop.Body()))+loops.ClauseText(t.fix.Clauses)+nowait, t.loopCode())
	return t.encloseCounted(t.explain(all.why), all.start, t.block(region, all.declare, loop, t.exclusive("critical", all.join, len(partials) > 1), all.release)), nil
}

func (t *target) exclusive(directive, code string, several bool) string {
	if several {
		return t.block("#pragma omp "+directive, code)
	}
	return lines("#pragma omp "+directive, code)
}

func (t *target) joinInOrder(all partial, several bool) (string, error) {
	r, err := t.ranges(partCount)
	if err != nil {
		return "", err
	}
	t.header = r.header
	pragma := t.parallelFor(" ordered schedule(dynamic)")
	loop := t.block(r.loop, r.bounds, all.declare, t.loopCode(), t.exclusive("ordered", all.join, several), all.release)
	return t.encloseCounted(t.explain(all.why), lines(r.declarations, all.start), lines(pragma, loop)), nil
}

// findingsWithin returns the findings that are only about code inside the nodes.
func (t *target) findingsWithin(nodes ...*syntax.Node) []*loops.Finding {
	return slices.DeleteFunc(slices.Clone(t.findings), func(f *loops.Finding) bool {
		return len(f.Accesses) == 0 || slices.ContainsFunc(f.Accesses, func(a *access.Access) bool { return a.Via != nil || !anyHolds(nodes, a.Node) })
	})
}

func anyHolds(nodes []*syntax.Node, n *syntax.Node) bool {
	return slices.ContainsFunc(nodes, func(outer *syntax.Node) bool { return outer.Holds(n) })
}

// mentions returns the expressions under root that are written like model.
func mentions(root, model *syntax.Node) (found []*syntax.Node) {
	root.Walk(func(n *syntax.Node) bool {
		same := !n.Wraps() && syntax.Same(n, model)
		if same {
			found = append(found, n)
		}
		return !same
	})
	return found
}

// touchedElsewhere returns a use of the memory that place names, other than through the given mentions of it, or nil.
func (t *target) touchedElsewhere(place *syntax.Node, allowed []*syntax.Node) *syntax.Node {
	for _, n := range mentions(t.Loop, place) {
		if !anyHolds(allowed, n) {
			return n
		}
	}
	for _, w := range t.Accesses {
		if !w.Write || w.Via != nil || !anyHolds(allowed, w.Node) && !slices.ContainsFunc(allowed, w.Node.Holds) {
			continue
		}
		for _, a := range t.Accesses {
			named := a.Via == nil && slices.ContainsFunc(allowed, func(n *syntax.Node) bool { return n.Holds(a.Node) || a.Node.Holds(n) })
			if !named && a.Meets(w.Ref) {
				return own(a.Site)
			}
		}
	}
	return nil
}

// ranges is the code that divides a counted loop's iterations into parts.
type ranges struct {
	declarations string
	// loop runs over the parts, bounds finds one's ends, and header runs between them.
	loop, bounds, header string
	parts, part          string
}

func (t *target) ranges(count int) (r ranges, err error) {
	h := t.Header
	if !t.Loop.Is("ForStmt") || !h.Counter.Type.IsInteger() || h.Step == 0 || !h.Bound.Bare().Type.IsInteger() || !edit.Isolated(h.Bound) ||
		!t.invariant(h.Bound) || !t.invariant(h.Start) || (h.Step > 0) == strings.HasPrefix(h.Test, ">") && h.Test != "!=" {
		return r, errOtherShape
	}
	isUnsigned := func(kind syntax.Type) bool { return strings.Contains(string(kind), "unsigned") }
	if isUnsigned(h.Bound.Type) && !isUnsigned(h.Counter.Type) && !h.Start.Uncast().Is("IntegerLiteral") {
		return r, declinef("The signed counter %s is compared with an unsigned bound.", edit.Quote(h.Counter.Name))
	}
	if t.leavesValue(h.Counter) {
		return r, declinef("The code after the loop reads its counter %s.", edit.Quote(h.Counter.Name))
	}
	if hasClause(t.fix.Clauses, "linear", "lastprivate") {
		return r, errOtherShape
	}
	start := t.startCode()
	r.parts, r.part = t.name("PARTS"), t.name("part", "chunk")
	total, first, last := t.name("total", "iterations"), t.name("begin", "first"), t.name("end", "last")
	r.declarations = lines(fmt.Sprintf("enum { %s = %d };", r.parts, count), "const long "+total+" = "+t.tripCount()+";", t.counter("int", r.part))
	r.loop = t.counting("int", r.part, r.parts)
	at := func(part string) string {
		offset, sign := fmt.Sprintf("%s * %s / %s", total, part, r.parts), " + "
		if h.Step < 0 {
			sign = " - "
		}
		if step := max(h.Step, -h.Step); step > 1 {
			offset = fmt.Sprintf("%s * %d", offset, step)
		}
		return strings.TrimPrefix(term(start)+sign+offset, "0 + ")
	}
	kind, init, test := t.numberType(h.Counter), h.Counter.Name, " < "
	if strings.HasPrefix(kind, "decltype") && t.Loop.Holds(h.Counter.Decl) {
		kind = "decltype(" + start + ")"
	}
	r.bounds = lines(fmt.Sprintf("const %s %s = %s;", kind, first, at(r.part)), fmt.Sprintf("const %s %s = %s;", kind, last, at("("+r.part+" + 1)")))
	if t.Loop.Holds(h.Counter.Decl) {
		init = kind + " " + init
	} else {
		t.addClause("private", h.Counter.Name)
	}
	if h.Step < 0 {
		test = " > "
	}
	r.header = t.control("for", "%s = %s; %s; %s", init, first, h.Counter.Name+test+last, t.text(t.Loop.Kid(3)))
	return r, t.counterNotShared()
}

func (t *target) counterNotShared() error {
	if t.Header.Counter.Static {
		return declinef("The counter %s is a global.", edit.Quote(t.Header.Counter.Name))
	}
	return nil
}

func (t *target) startCode() string {
	if t.counted != nil {
		return t.counted.first
	}
	start := t.Header.Start
	if start.Bare().Is("InitListExpr") {
		start = start.Bare().Kid(0)
	}
	return t.original(start)
}

// tripCount returns the number of iterations as a long, which is not positive if there are none.
func (t *target) tripCount() string {
	h := t.Header
	high, low := t.original(h.Bound), t.startCode()
	if h.Step < 0 {
		high, low = low, high
	}
	step := max(h.Step, -h.Step)
	extra := step - 1
	if h.Test == "<=" || h.Test == ">=" {
		extra++
	}
	span := "(long)" + operand(high) + " - " + operand(low)
	switch {
	case low == "0" && extra == 0:
		return high
	case low == "0":
		span = "(long)" + operand(high)
	case step > 1 && strings.Contains(string(h.Counter.Type), "unsigned"):
		span = "(long)(" + span + ")"
	}
	if extra > 0 {
		span += fmt.Sprintf(" + %d", extra)
	}
	if step > 1 {
		return fmt.Sprintf("(%s) / %d", span, step)
	}
	return span
}
