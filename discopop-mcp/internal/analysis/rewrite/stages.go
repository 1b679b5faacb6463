package rewrite

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// A stage is a part of an iteration. Heads run in order, and so do tails, while
// middles run side by side. A head may run before the middle and the tail of
// earlier iterations, and a middle before their tail.
type stage int

const (
	head stage = iota
	middle
	tail
)

// A plan is a loop whose pieces all have their stage.
type plan struct {
	*cut
	// speculative tells that the tail may end the loop, so that the other stages run past its end.
	speculative bool
	// advance is the first statement of the head that prepares the next iteration, as p = p->next does, or nil.
	advance *piece
	// iterator is our name for the hidden counter of a range-based for loop.
	iterator string
}

// serialShare is the most that the serial stages may cost, as a part of the middle's cost.
const serialShare = 0.6

// plan sorts the loop's statements into stages. If it can, it leaves floating-point sums to the tail, where they round as they did.
func (t *target) plan() (*plan, error) {
	all := t.findings
	t.findings = slices.Clone(all)
	for i, f := range all {
		if f.Kind == loops.Reduction && !slices.ContainsFunc(f.Accesses, func(a *access.Access) bool { return !a.Node.Type.IsFloating() || a.In != nil || a.Via != nil }) {
			t.findings[i] = &loops.Finding{Blocker: f.Blocker, Site: f.Site, Accesses: f.Accesses}
		}
	}
	if p, err := t.stages(); err == nil || slices.Equal(all, t.findings) {
		return p, err
	}
	t.findings = all
	return t.stages()
}

func (t *target) stages() (*plan, error) {
	var dearest float64
	for _, stmt := range t.statements() {
		dearest = max(dearest, t.work(stmt))
	}
	if t.Loop.Is("DoStmt") || dearest < costly {
		return nil, errOtherShape
	}
	if err := t.divisible(); err != nil {
		return nil, err
	}
	major := max(dearest/4, 0.7*costly)
	p, err := t.planWith(major, false)
	if err == nil && p.tailEndsLoop() {
		p, err = t.planWith(major, true)
	}
	if err != nil {
		return nil, err
	}
	return p, cmp.Or(p.middleHoldsWork(), p.findAdvance(), p.keepsDependences())
}

// divisible fails if the body's statements cannot be written in another order or place.
func (t *target) divisible() error {
	if t.Cut {
		return t.allSeen()
	}
	var err error
	t.Loop.Body().Walk(func(n *syntax.Node) bool {
		switch {
		case n.Is("LabelStmt"):
			err = declinef("The loop has a label on line %d.", t.line(n))
		case n.Parent.Is("DeclStmt") && (n.Var == nil || n.Var.Static) && slices.Contains(t.statements(), n.Parent):
			err = declinef("Line %d declares a type or a static variable inside the loop; move that above it.", t.line(n))
		case n.Is("VarDecl") && slices.Contains(t.statements(), n.Parent) && t.Loop.Any(func(m *syntax.Node) bool {
			return t.isUnqualifiedUse(m, n.Name) && !t.Loop.Body().Holds(declarationOf(m))
		}):
			err = declinef("%s on line %d hides another variable that the loop uses.", edit.Quote(n.Name), t.line(n))
		}
		return err == nil
	})
	return err
}

// isUnqualifiedUse leaves out the likes of std::max, which no local name can hide.
func (t *target) isUnqualifiedUse(n *syntax.Node, name string) bool {
	return n.Is("DeclRefExpr") && n.Name == name && !strings.HasSuffix(t.file.Source(n), "::"+name)
}

func declarationOf(use *syntax.Node) *syntax.Node {
	if use.Var == nil {
		return nil
	}
	return use.Var.Decl
}

func (t *target) planWith(major float64, speculative bool) (*plan, error) {
	pins, err := pinSerialParts(t.cutUp(nil, major), speculative)
	if err != nil {
		return nil, err
	}
	p := &plan{cut: t.cutUp(pins, major), speculative: speculative}
	t.Loop.Walk(func(n *syntax.Node) bool {
		if s, pin := p.pieceOf(n), pins[n]; s != nil && pin != nil && err == nil {
			err = s.moveTo(pin)
		}
		return true
	})
	// The head takes along all that it needs, and the tail all that needs it.
	for i, later := range slices.Backward(p.all) {
		for _, earlier := range p.all[:i] {
			if err == nil && later.stage == head && earlier.in != nil && p.mustPrecede(earlier, later) {
				err = earlier.moveTo(cmp.Or(later.pin, &pin{head, "the loop's header"}))
			}
		}
	}
	for i, later := range p.all {
		for _, earlier := range p.all[:i] {
			if err == nil && earlier.stage == tail && earlier.in != nil && p.mustPrecede(earlier, later) {
				err = later.moveTo(earlier.pin)
			}
		}
	}
	return p, err
}

func (p *piece) moveTo(pin *pin) error {
	if p.pin != nil && p.pin.stage != pin.stage {
		first, second := p.pin, pin
		if pin.stage == head {
			first, second = second, first
		}
		return declinef("The loop cannot be split: %s must run before the work and %s after it, but they depend on each other.", first.what, second.what)
	}
	p.stage, p.pin = pin.stage, cmp.Or(p.pin, pin)
	return nil
}

// mustPrecede reports whether two pieces of an iteration must keep their order.
// A variable that the head changes is no reason: the later stages get a copy of it.
func (p *plan) mustPrecede(earlier, later *piece) bool {
	if earlier.feeds(later) || later.skips || later.exits && (earlier.stage == tail || later.stage == head) || earlier.exits && earlier.stage == head {
		return true
	}
	return slices.ContainsFunc(later.overwrites(earlier), func(a *access.Access) bool {
		return later.stage != head || a.Indirect() || a.Root == access.This || later.in != nil && later.in != p.body
	})
}

func (p *plan) in(s stage) []*piece {
	return slices.DeleteFunc(slices.Clone(p.all), func(q *piece) bool { return q.stage != s || q.in == nil })
}

func (p *plan) tailEndsLoop() bool {
	work := p.in(middle)
	return slices.ContainsFunc(p.all, func(s *piece) bool {
		guardsWork := len(work) > 0 && s.node.Begin < work[len(work)-1].node.Begin && s.has(access.Terminates)
		return s.stage == tail && (s.exits || s.in == nil || guardsWork)
	})
}

func (p *piece) has(kind access.EffectKind) bool {
	return slices.ContainsFunc(p.effects, func(e access.Effect) bool { return e.Kind == kind })
}

func (p *plan) costOf(s stage) (sum float64) {
	for _, piece := range p.in(s) {
		sum += piece.cost
	}
	return sum
}

func (p *plan) middleHoldsWork() error {
	if work := p.costOf(middle); work >= costly && p.costOf(head)+p.costOf(tail) <= serialShare*work {
		return nil
	}
	serial := append(p.in(head), p.in(tail)...)
	if len(serial) == 0 {
		return errOtherShape
	}
	dearest := slices.MaxFunc(serial, func(a, b *piece) int { return cmp.Compare(a.cost, b.cost) })
	if dearest.cost < costly {
		return errOtherShape
	}
	// What lies within the work says more than what lies round it.
	cause := dearest.pin
	dearest.node.Walk(func(n *syntax.Node) bool {
		if p.pins[n] != nil && p.work(n) >= p.major {
			cause = p.pins[n]
		}
		return true
	})
	return declinef("The work on line %d cannot be parted from %s, which must run in order.", p.line(dearest.node), cause.what)
}

// findAdvance finds the point of the head at which its variables have the values that the later stages need.
func (p *plan) findAdvance() error {
	for i, s := range p.all {
		if s.stage != head {
			continue
		}
		if p.advance == nil && slices.ContainsFunc(p.all[:i], func(earlier *piece) bool { return earlier.stage != head && len(s.overwrites(earlier)) > 0 }) {
			p.advance = s
		}
		if p.advance != nil && (s.skips || slices.ContainsFunc(p.all[i+1:], func(later *piece) bool { return later.stage != head && s.feeds(later) })) {
			return declinef("Line %d changes a value of which the rest of the iteration needs both the old and the new one.", p.line(p.advance.node))
		}
	}
	return nil
}

// isCopied reports whether the later stages work on their own copy of a variable.
func (p *plan) isCopied(v *syntax.Var) bool {
	if v == access.This || v.ThreadLocal {
		return false
	}
	written := func(s *piece) bool { return s.writes(v) }
	if p.Loop.Body().Holds(v.Decl) || p.isTemporary(v) || p.Loop.Is("CXXForRangeStmt") && p.Loop.Kid(6).Holds(v.Decl) {
		return true
	}
	inHead := v == p.Header.Counter || slices.ContainsFunc(p.all, func(s *piece) bool { return s.stage == head && written(s) })
	return inHead && !slices.ContainsFunc(p.all, func(s *piece) bool { return s.stage != head && written(s) })
}

// keepsDependences fails if a stage could run before something of an earlier iteration that it depends on.
func (p *plan) keepsDependences() error {
	for _, late := range p.all {
		for _, a := range late.accesses {
			if a.Private() || !a.Indirect() && !a.Remote && p.isCopied(a.Root) {
				continue
			}
			if a.Write && late.stage != head && a.Root == p.Header.Counter && len(a.Path) == 0 {
				return declinef("The body changes the counter %s on line %d.", edit.Quote(a.Name()), p.line(own(a.Site)))
			}
			for _, early := range p.all {
				if early.stage >= late.stage {
					continue
				}
				if i := slices.IndexFunc(early.accesses, func(b *access.Access) bool { return p.conflicts(a, b) }); i >= 0 {
					return declinef("An iteration uses %s on line %d, and a later one on line %d, so that they cannot overlap.",
						edit.Quote(a.Name()), p.line(own(a.Site)), p.line(own(early.accesses[i].Site)))
				}
			}
		}
	}
	return p.counterStaysOwn()
}

// conflicts reports whether it matters that early, of a later iteration, runs before late.
func (p *plan) conflicts(late, early *access.Access) bool {
	if !late.Write && !early.Write || early.Private() {
		return false
	}
	i := slices.IndexFunc(p.findings, func(f *loops.Finding) bool {
		return slices.Contains(f.Accesses, late) && slices.Contains(f.Accesses, early)
	})
	switch {
	case !late.Meets(early.Ref):
		return i >= 0 && len(p.findings[i].Fixes) == 0 && late.Root != early.Root
	case i < 0 && late.Key() == early.Key() && !p.Fixed(late.Ref):
		return false // an element of the iteration's own
	case i >= 0 && late.Update != "" && late.Update == early.Update && len(p.findings[i].Fixes) > 0:
		return false
	}
	return p.reachesLater(late, early)
}

// counterStaysOwn fails if a callee reads the counter itself, where a copy does not reach.
func (p *plan) counterStaysOwn() error {
	for _, s := range p.all {
		for _, a := range s.accesses {
			if s.stage != head && a.Remote && a.Root == p.Header.Counter && !a.Indirect() {
				return declinef("The call on line %d reads the counter %s itself; pass it as an argument.", p.line(own(a.Site)), edit.Quote(a.Name()))
			}
		}
	}
	return nil
}
