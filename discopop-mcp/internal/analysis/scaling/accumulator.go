package scaling

import (
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
)

// A lifting keeps a slot in locals while a loop runs.
type lifting struct {
	*slot
	file *syntax.File
	loop *syntax.Node
	// shares is the loop's own construct, or nil.
	shares *construct
	// number declares the thread's number inside the loop, if the slot's subscript comes from there.
	number *syntax.Node
	// uses are grouped by what they name: the slot, or one of its fields.
	uses [][]*syntax.Node
}

// accumulateLocally keeps a falsely shared slot in a local variable for the length of a loop:
//
//	for (...)                     double sum_local = sum[id];
//	  sum[id] += f(i);       →    for (...)
//	                                sum_local += f(i);
//	                              sum[id] = sum_local;
func (a *accountant) accumulateLocally(s *slot) []edit.Suggestion {
	if s == nil || !s.target.Holds(s.element) {
		return nil
	}
	var best *lifting
	region := a.around(s.target).within("parallel")
	for loop := s.target.Parent; loop != nil && (region == nil || region.stmt.Holds(loop)); loop = loop.Parent {
		if !loop.IsLoop() || loop.RunsOnce() {
			continue
		}
		l := &lifting{slot: s, file: s.fn.File, loop: loop, shares: a.constructOn(loop, "for", "simd")}
		if !l.findUses() || !l.staysInPlace(a.bodyOf(s.fn, loop)) || l.isSeenByOthers(a.bodyOf(s.fn, loop)) {
			break
		}
		best = l
	}
	if best == nil {
		return nil
	}
	return a.lift(best)
}

// findUses fails if the loop names the array in any other way than as a number in this slot.
func (l *lifting) findUses() bool {
	array, _ := l.element.Subscript()
	if array == nil {
		array = l.element
	}
	return !l.loop.Any(func(n *syntax.Node) bool {
		if n.Is("LambdaExpr") {
			return true
		}
		if n.Wraps() || !syntax.Same(n, array) {
			return false
		}
		use := n
		for !use.Type.IsNumber() && use.Parent != l.loop || use.Wraps() {
			use = use.Parent
		}
		element := use
		for element.Is("MemberExpr") && !element.Arrow && !syntax.Same(element, l.element) {
			element = element.Kid(0).Bare()
		}
		isValue := use.Parent.Op == "LValueToRValue" || use.Parent.Written() == use
		if !syntax.Same(element, l.element) || !use.Type.IsNumber() || strings.Contains(string(use.Type), "volatile") || !isValue || !edit.Isolated(use) || !l.loop.Body().Holds(use) {
			return true
		}
		if at := slices.IndexFunc(l.uses, func(group []*syntax.Node) bool { return syntax.Same(group[0], use) }); at >= 0 {
			l.uses[at] = append(l.uses[at], use)
		} else {
			l.uses = append(l.uses, []*syntax.Node{use})
		}
		return false
	}) && len(l.uses) > 0
}

// staysInPlace reports whether the slot is the same memory throughout the loop, and can be named before it.
func (l *lifting) staysInPlace(body *access.Body) bool {
	return !l.element.Any(func(n *syntax.Node) bool {
		v := n.Var
		switch {
		case n.IsCall():
			return n.Callee().Name != "omp_get_thread_num" && n.Callee().Name != "operator[]"
		case !n.Is("DeclRefExpr") || v == nil:
			return n.Written() != nil
		case l.loop.Holds(v.Decl):
			l.number = v.Decl.Parent
			isReassigned := l.loop.Any(func(m *syntax.Node) bool { return m.Written().Variable() == v })
			return isReassigned || !derivesFrom(l.fn, n, "omp_get_thread_num") || len(l.number.Kids) != 1 || l.number.Parent != l.loop.Body()
		}
		return v == body.Header.Counter || l.loop.Any(func(m *syntax.Node) bool { return m.Written().Variable() == v && l.target.Variable() != v }) ||
			l.shares != nil && l.shares.privatizes(v.Name)
	}) && slices.ContainsFunc(body.Accesses, func(x *access.Access) bool {
		return x.Write && l.target.Parent.Holds(x.Node) && (body.Fixed(x.Ref) || l.number != nil || asksForThread(l.element))
	})
}

// isSeenByOthers reports whether a callee or another thread may look at the slot during the loop, or the loop may skip the store.
func (l *lifting) isSeenByOthers(body *access.Body) bool {
	at := slices.IndexFunc(body.Accesses, func(x *access.Access) bool { return x.Write && l.target.Parent.Holds(x.Node) })
	first, last := l.file.Line(l.loop.Begin), l.file.Line(l.loop.End-1)
	for _, pragma := range l.file.Pragmas {
		if first < pragma.Line && pragma.Line <= last && strings.HasPrefix(pragma.Text, "omp ") {
			return true
		}
	}
	return !isFullyKnown(body) || hasEffect(body, access.Throw) ||
		slices.ContainsFunc(body.Exits, func(exit access.Site) bool { return !exit.Node.Is("BreakStmt") }) ||
		slices.ContainsFunc(body.Accesses, func(x *access.Access) bool { return x.Via != nil && x.Meets(body.Accesses[at].Ref) }) ||
		l.loop.Any(func(n *syntax.Node) bool {
			return strings.Contains(n.Name, "_lock") || n.Name == "lock" || strings.Contains(n.Type.Class(), "lock")
		})
}

func (a *accountant) lift(l *lifting) []edit.Suggestion {
	place := l.file.Place(l.loop.Begin)
	s := edit.Suggestion{Kind: LocalAccumulator, Loops: []evidence.Place{place}, Reason: "Keeps each thread's part of `" + l.name + "` in a local variable, and stores it once."}
	s.Assumptions = []string{"`" + l.file.Source(l.element) + "` exists even if the loop does not run, and has no alias in it"}
	before := a.Of(l.fn, l.loop).Comment(s.Assumptions)
	if l.number != nil {
		begin, end := l.file.LineBounds(l.file.Line(l.number.Begin))
		before = append([]string{strings.TrimSpace(string(l.file.Text[begin:end]))}, before...)
		if !strings.HasPrefix(before[0], l.file.Source(l.number)) || strings.Count(before[0], ";") != 1 || l.shadows() {
			return nil
		}
		s.Edits = append(s.Edits, edit.Edit{File: l.file.Path, Begin: begin, End: l.file.Offset(l.file.Line(begin)+1, 1)})
	}
	var after, names []string
	for _, group := range l.uses {
		base := identifier.FindAllString(l.name, -1)
		if group[0].Is("MemberExpr") {
			base = []string{group[0].Name}
		}
		name := a.names.New(l.fn, place, base[len(base)-1], "local", names...)
		typeName := a.Of(l.fn, l.loop).TypeName(group[0].Type)
		names, before = append(names, name), append(before, typeName+" "+name+" = "+l.file.Source(group[0])+";")
		if slices.ContainsFunc(group, func(use *syntax.Node) bool { return use.Parent.Written() == use }) {
			after = append(after, l.file.Source(group[0])+" = "+name+";")
		}
		for _, use := range group {
			s.Edits = append(s.Edits, edit.Replace(l.file, use, name))
		}
	}
	if !l.surround(&s, a, before, after) {
		return nil
	}
	return []edit.Suggestion{s}
}

// shadows reports whether the function has another variable with the name of the thread's number.
func (l *lifting) shadows() bool {
	v := l.number.Kid(0).Var
	return l.fn.Body.Any(func(n *syntax.Node) bool { return n.Var != nil && n.Var != v && n.Var.Name == v.Name })
}

// surround puts statements before and after the loop, in a new block where they need one.
func (l *lifting) surround(s *edit.Suggestion, a *accountant, before, after []string) bool {
	end, ok := l.file.StatementEnd(l.loop)
	if !ok || !edit.Isolated(l.loop) || !l.file.StartsLine(l.loop.Begin) {
		return false
	}
	start, _ := l.file.LineBounds(l.file.Line(l.loop.Begin))
	opening, region := edit.Edit{File: l.file.Path, Begin: start, End: start}, ""
	if c := l.shares; c != nil {
		w, written := c.written()
		if !written || !canSplit(c) {
			return false
		}
		d := w.directive
		if c.is("parallel") {
			region = w.head + strings.Replace(w.without("schedule", "collapse", "ordered").Text, "parallel for", "parallel", 1) + "\n"
			d = w.without("shared", "default", "private", "firstprivate", "reduction", "if", "num_threads", "proc_bind", "copyin").worksharing()
		}
		// The store must come before the barrier that the other threads pass.
		if !d.has("nowait") {
			if d = d.with("nowait"); !c.endsRegion() {
				after = append(after, "#pragma omp barrier")
			}
		}
		opening, s.Pragma = w.replace(d), d.String()
	} else if len(l.file.PragmasAbove(l.loop)) > 0 && a.constructOn(l.loop, "parallel", "section", "single") == nil {
		return false // Such as an unroll, which must stay next to its loop.
	}
	indent, step := l.file.Indent(l.loop.Begin), edit.Unit(l.file, l.loop)
	if l.loop.Parent.Is("CompoundStmt") && a.constructOn(l.loop, "parallel", "section", "single") == nil && !l.isOldC() {
		opening.Text = indent + strings.Join(before, "\n"+indent) + "\n" + opening.Text
		s.Edits = append(s.Edits, opening, edit.Lines(l.file, end, indent, after...))
		return true
	}
	if opening.Text != "" && opening.Text[0] != '#' {
		opening.Text = step + opening.Text
	}
	opening.Text = region + indent + "{\n" + indent + step + strings.Join(before, "\n"+indent+step) + "\n" + opening.Text
	s.Edits = append(s.Edits, opening, edit.Lines(l.file, end, indent, step+strings.Join(after, "\n"+indent+step), "}"))
	for _, shift := range indented(l.file, l.loop.Begin, end, step) {
		if l.number == nil || l.file.Line(shift.Begin) != l.file.Line(l.number.Begin) {
			s.Edits = append(s.Edits, shift)
		}
	}
	return true
}

// canSplit reports whether a loop's directive stays right with statements of each thread round it.
func canSplit(c *construct) bool {
	sharing, _ := c.Argument("default")
	return (c.Name == "for" || c.Name == "parallel for" && strings.HasPrefix(c.Text, c.Name)) &&
		!c.has("lastprivate", "linear") && !strings.Contains(sharing, "private") && len(c.fn.File.PragmasAbove(c.stmt)) == 1
}

// isOldC reports a function that may be C89, in which declarations start their block.
func (l *lifting) isOldC() bool {
	previous := l.loop.Parent.Kids[:slices.Index(l.loop.Parent.Kids, l.loop)]
	return strings.HasSuffix(l.file.Path, ".c") && !l.fn.Body.Any(func(n *syntax.Node) bool { return n.Is("ForStmt") && n.Kid(0).Is("DeclStmt") }) &&
		slices.ContainsFunc(previous, func(n *syntax.Node) bool { return !n.Is("DeclStmt") })
}
