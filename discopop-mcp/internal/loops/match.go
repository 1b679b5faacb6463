package loops

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/ast"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/profile"
)

// An inquiry judges one instance of a loop.
type inquiry struct {
	*study
	*access.Body
	loop  *Loop
	file  *ast.File
	trace *trace
	seen  offsets
	// byLine finds the accesses whose text includes a line.
	byLine map[profile.Location][]*access.Access
	// observed holds what the profiler saw between two accesses, the earlier first.
	observed       map[[2]*access.Access]sighting
	leaves, enters map[*access.Access]bool
	order          map[*access.Access]int
	findings       []*finding
	unseen         []string
	undecided      []string            // the variables that only the input keeps apart
	named          []string            // the locals that our edits declare
	sums           map[*ast.Var]string // the reductions that they declare
}

// A sighting tells how well the profile shows a dependence between iterations.
type sighting int

const (
	unsighted sighting = iota
	suspected
	sighted
)

// inquire finds all that is wrong with a bare pragma on a loop, leaving out the branches for which off holds.
func (s *study) inquire(l *Loop, in instance, off func(*ast.Node) bool, result *Analysis) *inquiry {
	q := &inquiry{
		study: s, Body: access.Walk(in.fn, in.node, s.resolve, off), loop: l, file: in.fn.File, trace: s.trace(in.key),
		byLine: map[profile.Location][]*access.Access{}, observed: map[[2]*access.Access]sighting{}, order: map[*access.Access]int{}, sums: map[*ast.Var]string{},
	}
	q.seen = s.offsetsOf(q.trace.seen)
	for i, a := range q.Accesses {
		q.order[a] = i
		f, n := a.Func.File, textOf(a)
		for line := f.Line(n.Begin); line <= f.Line(n.End); line++ {
			at := profile.Location{File: f.ID, Line: line}
			q.byLine[at] = append(q.byLine[at], a)
		}
	}
	q.leaves, q.enters = q.crossing(q.trace.leaving, true), q.crossing(q.trace.entering, false)
	q.matchObservations(result)
	q.checkForm()
	q.checkEffects()
	for _, g := range q.groups() {
		q.classify(g)
		q.addProvenCarriers(g, result)
	}
	return q
}

// textOf returns the expression within which the compiler places an access's instruction.
func textOf(a *access.Access) *ast.Node { return cmp.Or(a.Assignment, a.Node) }

// accessesAt returns the reads or writes that an instruction may stand for.
// In a macro, all instructions have the same place.
func (q *inquiry) accessesAt(e end, write bool) []*access.Access {
	at, _ := q.instructions.At(e.access)
	_, offset, ok := q.place(e.access)
	if !ok {
		return nil
	}
	holds := func(n *ast.Node, offset int) bool { return n.Begin <= offset && offset < max(n.End, n.Begin+1) }
	var found []*access.Access
	for _, a := range q.byLine[at.Location] {
		if a.Write == write && holds(textOf(a), offset) && (a.Library == "" || !write) {
			found = append(found, a)
		}
	}
	if _, via, ok := q.place(e.via); ok && e.via != e.access {
		found = prefer(found, func(a *access.Access) bool { return a.Via != nil && holds(a.Via, via) })
	}
	if !write {
		// The compiler places the read of x += y at the operator, and any other within the operand.
		return prefer(found, func(a *access.Access) bool {
			return a.Assignment == nil || offset >= a.Node.End || a.Node.BeginsInMacro || a.Node.Begin > a.Assignment.Begin
		})
	}
	size := func(a *access.Access) int { return textOf(a).End - textOf(a).Begin }
	smallest := len(q.files[at.File].Text)
	for _, a := range found {
		smallest = min(smallest, size(a))
	}
	return slices.DeleteFunc(found, func(a *access.Access) bool { return size(a) > smallest })
}

// prefer narrows list to what matches, unless nothing does.
func prefer[T any](list []T, matches func(T) bool) []T {
	if !slices.ContainsFunc(list, matches) {
		return list
	}
	return slices.DeleteFunc(list, func(item T) bool { return !matches(item) })
}

func (q *inquiry) crossing(flows map[[2]uint32]bool, write bool) map[*access.Access]bool {
	found := map[*access.Access]bool{}
	for flow := range flows {
		if flow[1] != 0 && len(q.accessesAt(end{flow[1], flow[1]}, !write)) > 0 {
			continue
		}
		accesses := q.accessesAt(end{flow[0], flow[0]}, write)
		if !write {
			accesses = q.narrowRead(flow[0], accesses)
		}
		for _, a := range accesses {
			found[a] = true
		}
	}
	return found
}

// narrowRead tells the read of p[i] from those of p and i, as far as the instruction's place and name can.
func (q *inquiry) narrowRead(instruction uint32, accesses []*access.Access) []*access.Access {
	_, offset, _ := q.place(instruction)
	accesses = prefer(accesses, func(a *access.Access) bool { return a.Node.Begin == offset || a.Node.Spelled == offset })
	element := q.elements[instruction]
	return slices.DeleteFunc(accesses, func(a *access.Access) bool { return !element && a.Node.Is("ArraySubscriptExpr") })
}

// matchObservations ties the profile's dependences to accesses, and records which the loop really carries.
func (q *inquiry) matchObservations(result *Analysis) {
	all := slices.SortedFunc(maps.Keys(q.trace.carried), func(a, b observation) int {
		return cmp.Or(cmp.Compare(a.sink.access, b.sink.access), cmp.Compare(a.source.access, b.source.access))
	})
	for _, o := range all {
		level := suspected
		if q.trace.carried[o] {
			level = sighted
		}
		pairs, artefact := q.pairsFor(o)
		var carried *access.Ref
		for _, pair := range pairs {
			kind := access.Unknown
			if pair[0].Meets(pair[1].Ref) {
				kind = q.Compare(pair[0].Ref, pair[1].Ref).Kind
			}
			if kind == access.Never || o.kind == profile.RAW && pair[1].Covered && q.Fixed(pair[1].Ref) {
				continue
			}
			q.observed[pair] = max(q.observed[pair], level)
			if level == sighted || kind == access.Same || kind == access.Shifted {
				carried = pair[1].Ref
			}
		}
		// The counter's own step is no access of the body.
		if carried != nil || len(pairs) == 0 && !artefact && level == sighted {
			source, _ := q.instructions.At(o.source.access)
			sink, _ := q.instructions.At(o.sink.access)
			result.addCarrier(carrierKey{o.kind.String(), source.Location, sink.Location}, q.loop, o.variable.Name, carried)
		}
	}
}

// pairsFor returns the accesses that an observation may join. It is an
// artefact if the memory belongs to the iteration, and only its address recurs.
func (q *inquiry) pairsFor(o observation) (pairs [][2]*access.Access, artefact bool) {
	sources, sinks := q.accessesAt(o.source, o.kind != profile.WAR), q.accessesAt(o.sink, o.kind != profile.RAW)
	name := profile.SourceName(o.variable.Name)
	if o.scalar() {
		other := func(a *access.Access) bool { return len(a.Path) > 0 || a.Root.Name != name }
		sources, sinks = slices.DeleteFunc(sources, other), slices.DeleteFunc(sinks, other)
	}
	writes := sinks
	if o.kind == profile.RAW {
		writes = sources
	}
	ends := append(slices.Clone(sources), sinks...)
	private := func(a *access.Access) bool { return a.Private() }
	if len(writes) == 0 || len(sources) == 0 || len(sinks) == 0 {
		return nil, slices.ContainsFunc(ends, private) || q.Header.Counter == nil || name != q.Header.Counter.Name && len(writes) == 0
	}
	var aliased [][2]*access.Access
	for _, source := range sources {
		for _, sink := range sinks {
			switch {
			case source.Private() || sink.Private():
				artefact = artefact || source.Root == sink.Root || source.Write && source.Private() || sink.Write && sink.Private()
			case source.Meets(sink.Ref):
				pairs = append(pairs, [2]*access.Access{source, sink})
			case mayAlias(source, sink):
				aliased = append(aliased, [2]*access.Access{source, sink})
			}
		}
	}
	if len(pairs) > 0 || artefact {
		return pairs, artefact
	}
	return aliased, false
}

// mayAlias reports whether places of different names can be the same memory.
func mayAlias(a, b *access.Access) bool {
	borrowed := func(a *access.Access) bool { return a.Indirect() || a.Root.Type.IsReference() || a.Root == access.This }
	return (borrowed(a) || borrowed(b)) && a.Node.Type.Plain() == b.Node.Type.Plain() && (a.Root != b.Root || a.Indirect())
}

// ran reports whether the profiled run reached a site. Code that leaves no
// trace of its own counts as having run.
func (q *inquiry) ran(s access.Site) bool {
	for g := s.Guard; g != nil; g = g.Outer {
		if g.Branch != nil && q.traceable(g.Branch, g.Func) && !q.executed.within(g.Func.File, g.Branch) {
			return false
		}
	}
	statement := s.Node
	for statement.Parent != nil && statement.Parent.Type != "" {
		statement = statement.Parent
	}
	return s.Guard == nil || !q.traceable(statement, s.Func) || q.executed.within(s.Func.File, statement)
}

// certainly reports whether the profiled run is known to have reached a site.
func (q *inquiry) certainly(s access.Site) bool {
	if s.Guard == nil || q.executed.within(s.Func.File, s.Node) {
		return q.ran(s)
	}
	return s.Guard.Branch != nil && q.executed.within(s.Guard.Func.File, s.Guard.Branch) && q.ran(s)
}

// traceable reports whether running n would have left a dependence or a call in the profile.
func (q *inquiry) traceable(n *ast.Node, fn *ast.Function) bool {
	return !unprofiled(fn) && n.Any(func(m *ast.Node) bool {
		if m.Op == "LValueToRValue" {
			v := m.Kid(0).Variable()
			return v != nil && !v.Static && !v.Type.IsConst()
		}
		return m.IsOp("=", "+=", "-=", "++", "--") && m.Type.IsNumber() || m.IsCall() && m.Callee().Func != nil && m.Callee().Func.Body != nil && !unprofiled(m.Callee().Func)
	})
}

// watched reports whether the profiler could tell in which iteration an access ran.
func (q *inquiry) watched(a *access.Access) bool {
	return a.Library == "" && q.seen.within(a.Func.File, textOf(a)) && (a.Node.Type.IsNumber() || a.Node.Type.IsPointer() || !a.Write)
}
