package access

import (
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// An argument is an evaluated argument of a call.
type argument struct {
	value
	node *syntax.Node
}

func (w *walker) arguments(nodes []*syntax.Node) []argument {
	args := make([]argument, 0, len(nodes))
	for _, n := range nodes {
		if n != nil {
			args = append(args, argument{w.eval(n), n})
		}
	}
	return args
}

func (w *walker) call(n *syntax.Node) value {
	callee := n.Callee()
	var object argument
	switch {
	case callee.Is("MemberExpr") && callee.Var == nil && callee.Kid(0) != nil:
		object.node = callee.Kid(0)
		if callee.Arrow {
			object.at = w.pointee(object.node)
		} else {
			object.at = w.place(w.eval(object.node))
		}
	case callee.Func == nil:
		w.eval(n.Kid(0))
	}
	args := w.arguments(n.Args())
	f := callee.Func
	// An operator that is a member takes its object as the first operand.
	if n.Is("CXXOperatorCallExpr") && len(args) > 0 && (f == nil || f.Body == nil || len(f.Params) < len(args)) {
		object, args = args[0], args[1:]
		object.at = w.place(object.value)
	}
	targets := w.resolve(n, w.frame.fn)
	if len(targets) > 0 && (f == nil || f.Virtual || f.Body == nil) && !w.muted {
		w.Dispatches = append(w.Dispatches, w.site(n))
	}
	switch {
	case len(targets) == 0 || len(args) == 2 && extremeFunction(callee) != "":
		return w.library(n, object, args)
	case len(targets) == 1:
		return w.enter(targets[0], n, object.at, args)
	}
	for _, target := range targets {
		w.either(n, nil, func(*syntax.Node) bool { w.enter(target, n, object.at, args); return false })
	}
	return w.unknownResult(n)
}

func (w *walker) unknownResult(n *syntax.Node) value {
	if n.LValue {
		return value{at: w.somewhere(n)}
	}
	return value{}
}

// enter walks a function of the project as if it were inlined at the call n.
func (w *walker) enter(f *syntax.Function, n *syntax.Node, this *Ref, args []argument) value {
	caller := w.frame
	for at := caller; at != nil; at = at.caller {
		if at.fn == f {
			w.Recursive = true
			return w.unknownResult(n)
		}
	}
	if caller.depth >= maxDepth || w.nodes > nodeBudget {
		w.Cut = true
		return w.unknownResult(n)
	}
	callee := &frame{fn: f, via: caller.via, this: this, remote: true, base: w.inner, caller: caller, depth: caller.depth + 1}
	if callee.via == nil {
		callee.via = n
	}
	if f.Lambda {
		callee.this = caller.this
		inLoop := f.File == w.Func.File && f.Begin >= w.Loop.Begin && f.Begin < w.Loop.End
		callee.remote = !inLoop
	}
	if callee.this == nil {
		callee.this = temporary()
	}
	for i, param := range f.Params {
		var arg value
		if i < len(args) {
			arg = args[i].value
		}
		if param != nil {
			w.bind(param, arg)
		}
	}
	guard, jumped, switches := w.guard, w.jumped, w.switches
	w.frame, w.jumped, w.switches = callee, false, 0
	for _, init := range f.Inits {
		w.initialize(init)
	}
	callee.mark = len(w.journal)
	if !w.statement(f.Body) {
		w.noteReturn()
	}
	w.mergeReturns()
	w.frame, w.guard, w.jumped, w.switches = caller, guard, jumped, switches
	if len(callee.results) == 1 {
		return callee.results[0]
	}
	return w.unknownResult(n)
}

// noteReturn records what the callee has surely stored outside itself, where it returns.
func (w *walker) noteReturn() {
	defined := map[cellKey]bool{}
	for _, c := range w.journal[w.frame.mark:] {
		defined[c.key] = w.cells[c.key].defined
	}
	w.frame.returns = append(w.frame.returns, defined)
}

// mergeReturns leaves defined only what every way out of the callee has stored.
//
//	void set(double *t, double x) { if (x < 0) return; *t = x; }
func (w *walker) mergeReturns() {
	returns := w.frame.returns
	if len(returns) < 2 {
		return
	}
	last := w.undo(w.frame.mark)
	for _, way := range returns {
		for key := range way {
			always := !slices.ContainsFunc(returns, func(other map[cellKey]bool) bool { return !other[key] })
			w.set(key, cell{w.merge(last[key].value, w.cells[key].value), always || w.cells[key].defined})
		}
	}
}

// initialize runs a constructor's initializer of one member.
func (w *walker) initialize(init *syntax.Node) {
	member := w.frame.this
	if init.Name != "" {
		member = member.with(Step{Field: init.Name})
	}
	v := w.construct(init.Kid(0), member)
	if v.at != nil { // a reference
		v = value{target: v.at}
	}
	w.set(member.cell(), cell{v, true})
}

// construct evaluates the initializer n of the object at place.
func (w *walker) construct(n *syntax.Node, place *Ref) value {
	inner := n
	for inner.Is("ExprWithCleanups", "CXXBindTemporaryExpr", "CXXFunctionalCastExpr") && inner.Kid(0) != nil {
		inner = inner.Kid(0)
	}
	if !inner.Is("CXXConstructExpr", "CXXTemporaryObjectExpr") {
		return w.eval(n)
	}
	args := w.arguments(inner.Kids)
	if constructors := w.resolve(inner, w.frame.fn); len(constructors) > 0 {
		w.enter(constructors[0], inner, place, args)
		return value{}
	}
	var first value
	for i, arg := range args {
		v := w.inspect(arg, "")
		if i == 0 {
			first = v
		}
	}
	if !pointerLike(inner.Type) || len(args) == 0 {
		return value{}
	}
	if args[0].at != nil && first.target == nil { // a span of a container
		return value{target: args[0].at.with(Step{Index: Poly{}})}
	}
	return value{target: first.target}
}
