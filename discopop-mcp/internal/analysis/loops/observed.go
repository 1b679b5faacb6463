package loops

import (
	"cmp"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
)

// observed is a loop's evidence, tied to the accesses of its body.
type observed struct {
	loop     *Loop
	executed access.Places
	seen     access.Places
	byLine   map[evidence.Place][]*access.Access
	// pairs are the accesses that a dependence joins, the earlier first. It is false for an uncertain one.
	pairs          map[[2]*access.Access]bool
	enters, leaves map[*access.Access]bool
	// unmatched are the dependences that join no known accesses.
	unmatched []evidence.Dependence
}

func observe(l *Loop) *observed {
	o := &observed{
		loop: l, executed: l.analysis.executed, seen: access.NewPlaces(l.Seen),
		byLine: map[evidence.Place][]*access.Access{}, pairs: map[[2]*access.Access]bool{},
	}
	for _, a := range l.Accesses {
		f, text := a.Func.File, cmp.Or(a.Call, a.Text())
		for at := (evidence.Place{File: f.Path, Line: f.Line(text.Begin)}); at.Line <= f.Line(text.End); at.Line++ {
			o.byLine[at] = append(o.byLine[at], a)
		}
	}
	o.enters, o.leaves = o.crossing(l.Entering, false), o.crossing(l.Leaving, true)
	for _, d := range l.Dependences {
		o.match(d)
	}
	return o
}

func holds(f *syntax.File, n *syntax.Node, at evidence.Place) bool {
	return at.Column == 0 || access.Places{at}.Within(f, n)
}

// accessesAt returns the reads or writes that an instruction may stand for. In a macro, all have the same place.
func (o *observed) accessesAt(at evidence.Access, write, inLibrary bool) []*access.Access {
	onLine := o.byLine[evidence.Place{File: at.File, Line: at.Line}]
	found := filter(onLine, func(a *access.Access) bool {
		return a.Write == write && holds(a.Func.File, a.Text(), at.Place) && (a.Library == "" || !write)
	})
	if inLibrary && !some(found, func(a *access.Access) bool { return write || a.Func.File.Place(a.Node.Begin) == at.Place }) {
		// All that a library call does has the call's place, and what changes a container reads it too.
		found = append(found, filter(onLine, func(a *access.Access) bool {
			return a.Call != nil && (a.Write || !write) && holds(a.Func.File, a.Call, at.Place)
		})...)
		found = distinct(found)
	}
	if at.Via.Line != 0 {
		found = prefer(found, func(a *access.Access) bool { return a.Via != nil && holds(o.loop.file, a.Via, at.Via) })
	}
	if write {
		size := func(a *access.Access) int { return a.Text().End - a.Text().Begin }
		return filter(found, func(a *access.Access) bool {
			return every(found, func(b *access.Access) bool { return size(a) <= size(b) })
		})
	}
	// The compiler places the read of x += y at the operator, and any other within the operand.
	return prefer(found, func(a *access.Access) bool {
		operandFirst := a.Assignment != nil && !a.Node.BeginsInMacro && a.Node.Begin <= a.Assignment.Begin
		return !operandFirst || a.Func.File.Offset(at.Line, at.Column) >= a.Node.End
	})
}

func (o *observed) crossing(ends []evidence.Access, write bool) map[*access.Access]bool {
	found := map[*access.Access]bool{}
	for _, end := range ends {
		if len(o.accessesAt(evidence.Access{Place: end.Partner}, !write, false)) > 0 {
			continue
		}
		accesses := o.accessesAt(end, write, o.seesLibrary())
		if !write { // tell the read of p[i] from those of p and i
			accesses = prefer(accesses, func(a *access.Access) bool {
				offset := a.Func.File.Offset(end.Line, end.Column)
				return a.Node.Begin == offset || a.Node.Spelled == offset
			})
		}
		for _, a := range accesses {
			found[a] = found[a] || !end.Plain || !a.Node.Is("ArraySubscriptExpr")
		}
	}
	return found
}

// match records the pairs of accesses that a dependence may join, unless their subscripts rule it out.
func (o *observed) match(d evidence.Dependence) {
	l, inLibrary := o.loop, d.Variable == "" // a name that no access has is that of a temporary of the compiler
	named := func(a *access.Access) bool { return !d.Inferred || len(a.Path) == 0 && a.Root.Name == d.Variable }
	sources := filter(o.accessesAt(d.Source, d.Kind != evidence.Anti, inLibrary), named)
	sinks := filter(o.accessesAt(d.Sink, d.Kind != evidence.Flow, inLibrary), named)
	pairs, artefact := pairsOf(sources, sinks)
	var carried []string
	for _, pair := range pairs {
		kind := overlapOf(l, pair[0], pair[1]).Kind
		if readsOwnValue := d.Kind == evidence.Flow && pair[1].Covered && l.Fixed(pair[1].Ref); kind == access.Never || readsOwnValue {
			continue
		}
		o.pairs[pair] = o.pairs[pair] || !d.Uncertain
		if !d.Uncertain || kind == access.Same || kind == access.Shifted {
			carried = []string{d.Variable, pair[1].Root.Name}
		}
	}
	switch counter := l.Header.Counter; {
	case len(pairs) > 0 || artefact || d.Uncertain:
	case d.Variable == "":
		o.unmatched = append(o.unmatched, d)
	case counter != nil && (d.Variable == counter.Name || some(slices.Concat(sources, sinks), isWrite)): // the counter's step is no access of the body
		carried = []string{d.Variable}
	}
	for _, d.Variable = range slices.Compact(carried) {
		l.Carried = append(l.Carried, d)
	}
}

// pairsOf returns the accesses that a dependence may join. It is an
// artefact if the memory belongs to the iteration, and only its address recurs.
func pairsOf(sources, sinks []*access.Access) (pairs [][2]*access.Access, artefact bool) {
	if len(sources) == 0 || len(sinks) == 0 {
		return nil, some(slices.Concat(sources, sinks), (*access.Access).Private)
	}
	var aliased [][2]*access.Access
	for _, source := range sources {
		for _, sink := range sinks {
			switch pair := [2]*access.Access{source, sink}; {
			case source.Private() || sink.Private():
				artefact = artefact || source.Root == sink.Root || some(pair[:], func(a *access.Access) bool { return a.Write && a.Private() })
			case source.Meets(sink.Ref):
				pairs = append(pairs, pair)
			case mayAlias(source, sink):
				aliased = append(aliased, pair)
			}
		}
	}
	if len(pairs) > 0 || artefact {
		return pairs, artefact
	}
	return aliased, false
}

func borrowed(a *access.Access) bool {
	return a.Indirect() || a.Root.Type.IsReference() || a.Root == access.This
}

// mayAlias reports whether places of different names can be the same memory.
func mayAlias(a, b *access.Access) bool {
	reachable, twoNames := borrowed(a) || borrowed(b), a.Root != b.Root || a.Indirect()
	return reachable && twoNames && a.Node.Type.Plain() == b.Node.Type.Plain()
}

// ran reports whether the run may have reached a site.
func (o *observed) ran(s access.Site) bool {
	for g := s.Guard; g != nil; g = g.Outer {
		if g.Branch != nil && o.skipped(g.Func, g.Branch) {
			return false
		}
	}
	return s.Guard == nil || !o.skipped(s.Func, statementOf(s.Node))
}

// skipped reports whether n would have left a trace in the evidence, and did not.
func (o *observed) skipped(fn *syntax.Function, n *syntax.Node) bool {
	graph := o.loop.analysis.Graph
	return graph.Traced(fn) && !o.executed.Within(fn.File, n) && n.Any(func(m *syntax.Node) bool {
		switch v, callee := m.Kid(0).Variable(), m.Callee().Func; {
		case m.Op == "LValueToRValue":
			return v != nil && !v.Static && !v.Type.IsConst()
		case m.IsCall():
			return callee != nil && graph.Traced(callee)
		}
		return m.IsOp("=", "+=", "-=", "++", "--") && m.Type.IsNumber()
	})
}

// reached reports whether the run is known to have reached a site.
func (o *observed) reached(s access.Site) bool {
	g := s.Guard
	return o.ran(s) && (g == nil || o.executed.Within(s.Func.File, s.Node) || o.entered(g))
}

// entered reports whether the run is known to have taken a guard's branch.
func (o *observed) entered(g *access.Guard) bool {
	return g.Branch != nil && o.executed.Within(g.Func.File, g.Branch)
}

// certainty is that of a finding which holds if the loop reaches a site, and has several iterations.
func (o *observed) certainty(s access.Site) Certainty {
	if o.reached(s) && o.loop.Longest > 1 {
		return Proven
	}
	return Latent
}

// watched reports whether a dependence of the access would have been seen.
func (o *observed) watched(a *access.Access) bool {
	if o.seesLibrary() {
		return o.seen.Within(a.Func.File, cmp.Or(a.Call, a.Text()))
	}
	copiesStruct := a.Write && !isScalar(a.Node.Type)
	return a.Library == "" && !copiesStruct && o.seen.Within(a.Func.File, a.Text())
}

// seesLibrary reports whether the collector follows the library's templates and its copying of memory.
// One that traces the project's functions statement by statement does not.
func (o *observed) seesLibrary() bool { return !o.loop.analysis.Traced(o.loop.Func) }

// innerLoopRan reports whether the inner loop around an access, if there is one, had an iteration.
func (o *observed) innerLoopRan(a *access.Access) bool {
	return a.In == nil || o.executed.Within(a.In.Func.File, a.In.Node.Body())
}
