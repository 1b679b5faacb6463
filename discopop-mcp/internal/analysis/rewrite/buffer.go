package rewrite

// A loop that reads old neighbours, which later iterations overwrite, reads them from a copy.
//
//	for (int i = 0; i + 1 < n; i++)
//	  a[i] = mix(a[i], a[i + 1]);
//
// becomes
//
//	const auto a_old = a;
//	#pragma omp parallel for
//	for (int i = 0; i + 1 < n; i++)
//	  a[i] = mix(a[i], a_old[i + 1]);
//
// An array of C is copied to the heap. If that fails, the loop runs serially, in place.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

func readsOldValues(t *target) bool {
	return t.Header.Flaw == "" && t.worthwhile() && slices.ContainsFunc(t.obstacles(), func(f *loops.Finding) bool {
		write := slices.IndexFunc(f.Accesses, func(a *access.Access) bool { return a.Write })
		return f.Kind == loops.Anti || write >= 0 && slices.ContainsFunc(f.Accesses, func(a *access.Access) bool { return !a.Write && t.looksAhead(a, f.Accesses[write]) })
	})
}

func withSecondBuffer(t *target) (string, error) {
	var handled []*loops.Finding
	var declarations, copying, freeing, names []string
	var done []*access.Access
	if len(t.guards) > 0 && slices.ContainsFunc(t.Accesses, func(a *access.Access) bool {
		return a.Write && a.Indirect() && slices.ContainsFunc(t.Accesses, func(b *access.Access) bool { return b.Write && b.Indirect() && b.Root != a.Root })
	}) {
		return "", declinef("The loop writes through pointers that may overlap, and a copy would miss those writes.")
	}
	for _, f := range t.obstacles() {
		i := slices.IndexFunc(f.Accesses, func(a *access.Access) bool { return a.Write })
		if i < 0 || f.Kind != loops.Anti && f.Kind != loops.Flow || slices.ContainsFunc(f.Accesses, func(a *access.Access) bool { return a.Root != f.Accesses[i].Root }) {
			continue
		}
		write := f.Accesses[i]
		if handled = append(handled, f); slices.ContainsFunc(done, func(w *access.Access) bool { return w.Meets(write.Ref) }) {
			continue
		}
		done = append(done, write)
		base, reads, err := t.oldReads(write)
		if err != nil {
			return "", err
		}
		whole := operand(t.original(base))
		old := t.derived(whole, "old")
		for _, read := range reads {
			if err := t.rename(arrayOf(read.Node), base, old); err != nil {
				return "", err
			}
		}
		names = append(names, edit.Quote(whole))
		t.addCost("a copy of %s for each entry of the loop", edit.Quote(whole))
		if base.Type.Class() == "vector" && !strings.Contains(string(base.Type), "*") {
			declarations = append(declarations, "const auto "+old+" = "+whole+";")
			continue
		}
		size, kind, err := t.copiedLength(base, reads)
		if err != nil {
			return "", err
		}
		length := t.derived(whole, "length")
		t.includes, t.guards = append(t.includes, "string.h"), append(t.guards, old+" != "+whole)
		declarations = append(declarations, "const size_t "+length+" = "+size+";", t.allocate(kind, old, "malloc", length))
		fill := fmt.Sprintf("%s(%[2]s, %s, %s * sizeof *%[2]s);", t.library("memcpy", "string"), old, whole, length)
		copying = append(copying, t.choice(old+" && "+length, fill, lines(t.free(old), old+" = "+whole+";")))
		freeing = append(freeing, t.control("if", "%s != %s", old, whole)+" "+t.free(old))
	}
	if err := t.solveRest(handled...); err != nil {
		return "", err
	}
	t.keepCounter()
	loop := lines(t.parallelFor(t.schedule(t.work(t.Loop.Body()))), t.loopCode())
	comment := t.explain("The old values of " + strings.Join(names, " and ") + " are read from a copy, since other threads overwrite them.")
	return t.encloseCounted(comment, lines(declarations...), lines(copying...), loop, lines(freeing...)), nil
}

// arrayOf returns the a of a[i][j].x, or nil.
func arrayOf(element *syntax.Node) (array *syntax.Node) {
	for n := element.Bare(); n != nil; {
		if base, _ := n.Bare().Subscript(); base != nil {
			array, n = base, base
		} else if n.Is("MemberExpr") && !n.Arrow && array == nil {
			n = n.Kid(0).Bare()
		} else {
			break
		}
	}
	return array
}

// oldReads returns the array of a write, and those of its reads that a later iteration overwrites.
// It fails if a read may need what the loop has written.
func (t *target) oldReads(write *access.Access) (base *syntax.Node, reads []*access.Access, err error) {
	base = arrayOf(write.Node)
	if base == nil || write.Via != nil || !t.isPlace(base) || base.Type.IsPointer() && !t.invariant(base) || t.reachesLater(write, write) {
		return nil, nil, errOtherShape
	}
	for _, a := range t.Accesses {
		switch {
		case !a.Meets(write.Ref) || a.Key() == write.Key():
		case a.Write:
			return nil, nil, declinef("Lines %d and %d write different elements of %s.", t.line(write.Node), t.line(own(a.Site)), edit.Quote(a.Name()))
		case !t.reachesLater(write, a) && !t.reachesLater(a, write):
		case t.reachesLater(write, a) && !t.looksAhead(a, write):
			return nil, nil, declinef("%s on line %d may be a value that an earlier iteration wrote, which a copy would lack.", edit.Quote(a.Func.File.Source(a.Node)), a.Line())
		case a.Via != nil || a.Library != "" || arrayOf(a.Node) == nil || !syntax.Same(arrayOf(a.Node), base):
			return nil, nil, declinef("Line %d reads %s through a call or a pointer, which cannot be led to a copy.", t.line(own(a.Site)), edit.Quote(a.Name()))
		default:
			reads = append(reads, a)
		}
	}
	if len(reads) == 0 {
		return nil, nil, errOtherShape
	}
	return base, reads, nil
}

// An offset is a subscript of the form i + 2, or i + k + 2 where an inner loop counts k up from 0 or more.
type offset struct {
	constant int64
	window   *access.Inner
}

func (t *target) offsetOf(a *access.Access) (o offset, ok bool) {
	var index *syntax.Node
	a.Node.Walk(func(n *syntax.Node) bool {
		if base, i := n.Bare().Subscript(); base != nil && base == arrayOf(a.Node) {
			index = i
		}
		return true
	})
	counters := 0
	var add func(n *syntax.Node, sign int64) bool
	add = func(n *syntax.Node, sign int64) bool {
		switch n = n.Bare(); {
		case n.Is("IntegerLiteral"):
			o.constant += sign * access.Literal(n)
			return true
		case n.Is("BinaryOperator") && n.Op == "+":
			return add(n.Kid(0), sign) && add(n.Kid(1), sign)
		case n.Is("BinaryOperator") && n.Op == "-":
			return add(n.Kid(0), sign) && add(n.Kid(1), -sign)
		case sign < 0 || n.Variable() == nil:
			return false
		case n.Variable() == t.Header.Counter:
			counters++
			return true
		}
		for in := a.In; in != nil && o.window == nil; in = in.Outer {
			if h := in.Header; h.Counter == n.Variable() && t.Rectangular(in) && h.Step > 0 && h.Start.Uncast().Is("IntegerLiteral") {
				o.window = in
				return true
			}
		}
		return false
	}
	return o, index != nil && add(index, 1) && counters == 1
}

// looksAhead reports whether a read, such as a[i + k], is of the written element before it is written, or of a later one.
func (t *target) looksAhead(read, write *access.Access) bool {
	r, readable := t.offsetOf(read)
	w, writable := t.offsetOf(write)
	first := slices.IndexFunc(t.Accesses, func(a *access.Access) bool { return a.Write && a.Meets(write.Ref) })
	before := slices.Index(t.Accesses, read) < first && t.Accesses[first].In == nil
	return readable && writable && t.Header.Step > 0 && w.window == nil && r.window != nil && (r.constant > w.constant || r.constant == w.constant && before)
}

// copiedLength returns how many elements the copy of an array needs, and their type.
func (t *target) copiedLength(base *syntax.Node, reads []*access.Access) (length, kind string, err error) {
	whole := edit.Quote(t.original(base))
	element := base.Parent
	for element.Wraps() {
		element = element.Parent
	}
	if !base.Type.IsPointer() && !base.Type.IsArray() || strings.Contains(string(element.Type), "*") || t.cxx && mayPoint(element.Type) {
		return "", "", declinef("%s is not one block of plain values, so one copy does not hold it.", whole)
	}
	kind = t.elementType(base, element)
	if base.Type.IsArray() {
		if length = t.length(base); length != "" {
			return length, kind, nil
		}
	}
	if length = t.reach(reads); length == "" {
		return "", "", declinef("The source does not show how much of %s the loop reads.", whole)
	}
	return length, kind, nil
}

// reach returns the highest subscript of the reads, plus one. They must all be certain to run, so that this element exists.
func (t *target) reach(reads []*access.Access) string {
	h := t.Header
	var far offset
	for i, a := range reads {
		o, ok := t.offsetOf(a)
		if !ok || a.Guard != nil || a.In != nil && a.In.Breaks || i > 0 && o.window != far.window {
			return ""
		}
		if i == 0 || o.constant > far.constant {
			far = o
		}
	}
	start, bound := term(t.startCode()), term(t.original(h.Bound))
	low, terms, extra := h.Start, []string{bound}, far.constant
	switch {
	case h.Step == -1 && h.Test != "!=":
		low, terms, extra = h.Bound, []string{start}, extra+1
	case h.Step != 1 || h.Test == "!=":
		return ""
	case h.Test == "<=":
		extra++
	}
	runs := []string{start + " " + h.Test + " " + bound}
	if w := far.window; w != nil {
		if w.Header.Step != 1 || !t.invariant(w.Header.Bound) {
			return ""
		}
		width := term(t.original(w.Header.Bound))
		terms, runs = append(terms, width), append(runs, t.original(w.Header.Start)+" "+w.Header.Test+" "+width)
		if w.Header.Test != "<=" {
			extra--
		}
	}
	if !low.Uncast().Is("IntegerLiteral") || !t.invariant(h.Start) || !t.invariant(h.Bound) || !h.Bound.Bare().Type.IsInteger() {
		return ""
	}
	sum := strings.Join(terms, " + ")
	if extra != 0 {
		sum += strings.NewReplacer("+", " + ", "-", " - ").Replace(fmt.Sprintf("%+d", extra))
	}
	return allOf(runs) + " ? " + sum + " : 0"
}
