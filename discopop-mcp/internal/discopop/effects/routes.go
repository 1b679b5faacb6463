package effects

import "slices"

// routesFrom returns, for each function that the executed calls reach from start,
// the last edge of a shortest way there. start's own is nil.
func routesFrom(start *Function) map[*Function]*edge {
	arrivals := map[*Function]*edge{start: nil}
	for queue := []*Function{start}; len(queue) > 0; queue = queue[1:] {
		for _, e := range queue[0].calls {
			if _, seen := arrivals[e.callee]; !seen {
				arrivals[e.callee], queue = e, append(queue, e.callee)
			}
		}
	}
	return arrivals
}

// way returns a shortest chain of executed calls between two functions.
func (q *query) way(from, to *Function) ([]*edge, bool) {
	if from == nil {
		return nil, false
	}
	if q.routes[from] == nil {
		q.routes[from] = routesFrom(from)
	}
	var way []*edge
	e, reached := q.routes[from][to]
	for ; e != nil; e = q.routes[from][e.caller] {
		way = append(way, e)
	}
	slices.Reverse(way)
	return way, reached
}

// reached returns the functions that ran under the given ones, without passing through avoided.
func reached(roots []*Function, avoided *Function) map[*Function]bool {
	seen := map[*Function]bool{}
	for stack := roots; len(stack) > 0; {
		f := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; f == avoided || seen[f] {
			continue
		}
		seen[f] = true
		for _, e := range f.calls {
			stack = append(stack, e.callee)
		}
	}
	return seen
}

// A route is how an access came about under the queried function.
type route struct {
	calls []*edge
	// traced is set if the profile's call path passes through the function. Otherwise
	// the calls are pieced together from the edges, and another caller may be responsible.
	traced bool
}

// routeTo reports whether the end can have happened during a call of the queried function.
func (q *query) routeTo(e *end) (route, bool) {
	if e.site == nil {
		return route{}, false
	}
	if e.owner == q.function {
		return route{traced: true}, true
	}
	c := e.context
	if _, below := q.routes[q.function][e.owner]; !below {
		return route{}, false
	}
	// Where the profiler knows no state for a callee, it keeps the caller's.
	tail, continues := q.way(c.last(), e.owner)
	if depth := c.depthOf(q.function); depth >= 0 && continues {
		return route{slices.Concat(c.calls[depth:], tail), true}, true
	}
	if head, reaches := q.way(q.function, c.root); reaches && continues {
		return route{calls: slices.Concat(head, c.calls, tail)}, true
	}
	if c.last() == e.owner {
		return route{}, false
	}
	if _, between := q.way(c.last(), q.function); between || !continues {
		direct, _ := q.way(q.function, e.owner)
		return route{calls: direct}, true
	}
	return route{}, false
}

// certain reports whether the queried function surely made the access: each step of a
// route that was pieced together is in a function that ran only under it, or is unconditional.
func (q *query) certain(r route, e *end) bool {
	if r.traced {
		return true
	}
	for _, call := range r.calls {
		if q.elsewhere[call.caller] && (!call.followed || call.node == nil || !call.caller.body.Always(call.node)) {
			return false
		}
	}
	return !q.elsewhere[e.owner] || e.Node != nil && e.owner.body.Always(e.Node)
}

// crosses reports whether the partner of an end lies outside that call of the queried function.
func (q *query) crosses(e, partner *end) bool {
	if _, inside := q.routeTo(partner); !inside {
		return true
	}
	a, b := e.context, partner.context
	depthA, depthB := a.depthOf(q.function), b.depthOf(q.function)
	if depthA < 0 || depthB < 0 {
		return false
	}
	if depthA == 0 || depthB == 0 {
		return depthA != depthB
	}
	return a.root != b.root || !slices.Equal(a.steps[:a.marks[depthA-1]], b.steps[:b.marks[depthB-1]])
}

// recursive reports whether the executed calls below the queried function form a cycle.
func (q *query) recursive() bool {
	pending := map[*Function]int{}
	for f := range q.routes[q.function] {
		for _, e := range f.calls {
			if !e.betweenVariants() {
				pending[e.callee]++
			}
		}
	}
	if pending[q.function] > 0 {
		return true
	}
	done := 0
	for ready := []*Function{q.function}; len(ready) > 0; ready, done = ready[1:], done+1 {
		for _, e := range ready[0].calls {
			if e.betweenVariants() {
				continue
			}
			if pending[e.callee]--; pending[e.callee] == 0 {
				ready = append(ready, e.callee)
			}
		}
	}
	return done < len(q.routes[q.function])
}

// throughRecursion adds a second level for each function on the way that called itself.
// The profiler gives all levels one call path, so more is not known.
func throughRecursion(calls []*edge) (deeper []*edge) {
	for _, call := range calls {
		deeper = append(deeper, call)
		again := slices.IndexFunc(call.callee.calls, func(e *edge) bool { return e.callee == e.caller && !e.betweenVariants() })
		if again >= 0 && !slices.Contains(calls, call.callee.calls[again]) {
			deeper = append(deeper, call.callee.calls[again])
		}
	}
	return deeper
}

// betweenVariants reports whether one compiled form of a constructor or destructor calls another.
func (e *edge) betweenVariants() bool {
	return e.caller == e.callee && len(e.caller.symbols) > 1 && e.node == nil
}
