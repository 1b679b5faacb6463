package effects

import (
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/effects/memory"
)

// A reach says whether the caller of a chain's first function can see some memory.
type reach uint8

const (
	undecided reach = iota
	private         // it ends with the call
	visible
)

// An origin is the variable that an access comes down to.
type origin struct {
	memory.Place
	reach  reach
	holder *Function // the function that names it
}

// follow traces a place in owner back through the arguments of the calls that led there, as far as the code tells.
func follow(p memory.Place, owner *Function, calls []*edge) origin {
	for {
		if owner.body != nil {
			p = owner.body.Origin(p)
		}
		found := func(r reach) origin { return origin{p, r, owner} }
		v := p.Root
		if v == nil {
			return found(undecided)
		}
		inLambda := owner.body != nil && owner.body.Syntax.Lambda
		captured := inLambda && (v == memory.This || v.Owner != nil && v.Owner != owner.body.Syntax)
		switch {
		case v.Static:
			return found(visible)
		case captured:
			// Go on in the function that made the lambda, if that is on the way.
			maker := slices.IndexFunc(calls, func(e *edge) bool { return e.caller.made(owner) })
			if maker < 0 {
				return found(visible)
			}
			owner, calls = calls[maker].caller, calls[:maker]
			continue
		case p.Depth == 0:
			return found(private)
		case !v.Param:
			return found(undecided)
		case len(calls) == 0:
			return found(visible)
		}
		call := calls[len(calls)-1]
		switch {
		case call.node != nil:
			p = p.Through(memory.Argument(call.node, owner.body.Syntax, v))
		case v != memory.This || !owner.parts.special() || !owner.parts.makesOrEnds() && !call.caller.parts.special():
			return found(undecided)
		case !call.caller.parts.special():
			// No expression stands for a destructor's call, nor for a constructor that the compiler wrote.
			// Outside a constructor or destructor, their object is a local or one that new or delete handles.
			p = p.Through(memory.Temporary)
		}
		owner, calls = call.caller, calls[:len(calls)-1]
	}
}

func (f *Function) made(lambda *Function) bool {
	return f.body != nil && slices.Contains(f.body.Lambdas, lambda.body.Syntax)
}

// home follows an end through its whole context.
func (e *end) home() origin {
	if e.context.last() != e.owner {
		return follow(e.Place, e.owner, nil)
	}
	return follow(e.Place, e.owner, e.context.calls)
}

// coincide reports whether two ends only share an address, as when a stack slot is used again.
func (q *query) coincide(e, partner *end) bool {
	if partner.site == nil {
		return false
	}
	here, there := e.home(), partner.home()
	isStorage := func(o origin) bool { return o.reach == private || o.reach == visible && o.Root.Static && o.Depth == 0 }
	if isStorage(here) && isStorage(there) {
		return here.Name() != there.Name() || here.reach != there.reach
	}
	if there.reach != private || there.Element { // a container's elements can outlive it
		return false
	}
	if c := e.context; c.root != nil && c.root.isMain() && c.last() == e.owner {
		return c.depthOf(there.holder) < 0
	}
	_, above := q.way(there.holder, e.owner)
	return !above
}
