package scaling

import (
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// enclose starts the threads once for a loop and its neighbours, or for the time loop round them:
//
//	for (t = 0; t < steps; t++) {      #pragma omp parallel private(t)
//	  #pragma omp parallel for         for (t = 0; t < steps; t++) {
//	  for (...) ...                →     #pragma omp for
//	  swap(a, b);                        for (...) ...
//	}                                    #pragma omp single
//	                                     swap(a, b);
//	                                   }
func (a *accountant) enclose(c *construct) []edit.Suggestion {
	if !a.canJoinRegion(c) || !c.stmt.Parent.Is("CompoundStmt") {
		return nil
	}
	return slices.Concat(a.encloseTimeLoop(c), a.mergeNeighbours(c))
}

// canJoinRegion reports a `parallel for` whose clauses a `for` can have too, or does not need.
func (a *accountant) canJoinRegion(c *construct) bool {
	if !c.isParallelLoop() || c.outer != nil || c.has("if", "num_threads", "proc_bind", "copyin") {
		return false
	}
	sharing, _ := c.Argument("default")
	_, written := c.written()
	return written && !strings.Contains(sharing, "private")
}

func joinRegion(c *construct, indent string) edit.Edit {
	w, _ := c.written() // canJoinRegion has checked it.
	if w.indent() != "" {
		w.head = indent + w.head
	}
	return w.replace(w.without("shared", "default").worksharing())
}

func (a *accountant) mergeNeighbours(c *construct) []edit.Suggestion {
	file, block := c.fn.File, c.stmt.Parent.Kids
	joins := func(i int) bool {
		return i >= 0 && i < len(block) && a.canJoinRegion(a.constructOn(block[i], "parallel")) && len(file.PragmasAbove(block[i])) == 1
	}
	first := slices.Index(block, c.stmt)
	last := first
	for joins(first - 1) {
		first--
	}
	for joins(last + 1) {
		last++
	}
	if !joins(first) || first == last {
		return nil
	}
	w, _ := a.constructOn(block[first], "parallel").written()
	end, ok := file.StatementEnd(block[last])
	if !ok || strings.Contains(string(file.Text[w.begin:end]), "#if") || strings.Contains(string(file.Text[w.begin:end]), "#endif") {
		return nil
	}
	indent, step := file.Indent(c.stmt.Begin), edit.Unit(file, c.stmt)
	s := c.suggestion(MergedRegions, parseDirective("parallel"), "Runs neighbouring loops in one parallel region, so that the threads start once.", edit.Lines(file, end, indent, "}"))
	s.Loops = nil
	for _, stmt := range block[first : last+1] {
		member := joinRegion(a.constructOn(stmt, "parallel"), step)
		if stmt == block[first] {
			member.Text = w.head + "parallel\n" + indent + "{\n" + member.Text
		}
		s.Edits = append(append(s.Edits, member), indented(file, stmt.Begin, stmt.End, step)...)
		s.Loops = append(s.Loops, file.Place(stmt.Begin))
	}
	return []edit.Suggestion{s}
}

func (a *accountant) encloseTimeLoop(c *construct) []edit.Suggestion {
	file, block, loop := c.fn.File, c.stmt.Parent, c.stmt.Parent.Parent
	if !loop.Is("ForStmt") || a.around(loop) != nil || len(file.PragmasAbove(loop)) > 0 || !edit.Isolated(loop) || !file.StartsLine(loop.Begin) {
		return nil
	}
	body := a.bodyOf(c.fn, loop)
	if !everyThreadMayCount(body) {
		return nil
	}
	counter, d := body.Header.Counter, parseDirective("parallel")
	if !loop.Holds(counter.Decl) {
		d = d.with("private(" + counter.Name + ")")
	}
	s := c.suggestion(MergedRegions, d, "Starts the threads once, round the loop that repeats these parallel loops.", edit.Before(file, loop, d.String()))
	s.Loops = append(s.Loops[:0], file.Place(loop.Begin))
	for rest := block.Kids; len(rest) > 0; {
		serial := slices.IndexFunc(rest, func(stmt *syntax.Node) bool { return a.constructOn(stmt, "parallel") != nil })
		if serial == 0 {
			member := a.constructOn(rest[0], "parallel")
			if !a.canJoinRegion(member) || member.privatizes(counter.Name) {
				return nil
			}
			s.Edits, s.Loops, rest = append(s.Edits, joinRegion(member, "")), append(s.Loops, file.Place(rest[0].Begin)), rest[1:]
			continue
		}
		if serial < 0 {
			serial = len(rest)
		}
		edits, ok := a.onOneThread(c, rest[:serial], rest[serial:])
		if !ok {
			return nil
		}
		s.Edits, rest = append(s.Edits, edits...), rest[serial:]
	}
	return []edit.Suggestion{s}
}

// everyThreadMayCount reports whether all threads would run the same iterations of a loop, each with its own counter.
func everyThreadMayCount(b *access.Body) bool {
	h := b.Header
	if h.Flaw != "" || h.Counter.Static || !h.Counter.Type.IsInteger() || h.Step == 0 || !isPlainValue(h.Start) || !isPlainValue(h.Bound) {
		return false
	}
	movesHeader := func(x *access.Access) bool {
		return x.Write && (x.Root == h.Counter || b.Loop.Kid(0).Uses(x.Root) || h.Bound.Uses(x.Root)) || x.Root == h.Counter && x.Via != nil
	}
	return isFullyKnown(b) && !hasEffect(b, access.Throw) && len(b.Exits) == 0 && b.MovingBound() == nil && !slices.ContainsFunc(b.Accesses, movesHeader) &&
		(b.Loop.Holds(h.Counter.Decl) || !b.ReadAfter(h.Counter))
}

// onOneThread puts statements under `single`. Those that follow must not use what they declare.
func (a *accountant) onOneThread(c *construct, stmts, following []*syntax.Node) ([]edit.Edit, bool) {
	file, first, last := c.fn.File, stmts[0], stmts[len(stmts)-1]
	for _, stmt := range stmts {
		isUnfit := stmt.Any(func(n *syntax.Node) bool {
			return n.Is("ContinueStmt", "LabelStmt", "GotoStmt") || a.constructOn(n, "parallel") != nil ||
				n.Is("VarDecl") && slices.ContainsFunc(following, func(later *syntax.Node) bool { return later.Uses(n.Var) })
		})
		if isUnfit || asksForThread(stmt) || len(file.PragmasAbove(stmt)) > 0 {
			return nil, false
		}
	}
	end, ok := file.StatementEnd(last)
	if !ok || !file.StartsLine(first.Begin) || strings.Contains(string(file.Text[first.Begin:end]), "#") {
		return nil, false
	}
	if len(stmts) == 1 && !first.Is("DeclStmt") {
		return []edit.Edit{edit.Before(file, first, "#pragma omp single")}, true
	}
	edits := []edit.Edit{edit.Before(file, first, "#pragma omp single", "{"), edit.Lines(file, end, file.Indent(first.Begin), "}")}
	return append(edits, indented(file, first.Begin, end, edit.Unit(file, c.stmt))...), true
}
