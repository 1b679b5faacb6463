package access

import (
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// The walk follows calls until it has seen this many nodes, or is this deep.
const (
	nodeBudget = 60_000
	maxDepth   = 12
)

// A Resolver finds the functions that a virtual call, a call through a
// pointer or a construction may run.
type Resolver func(call *syntax.Node, in *syntax.Function) []*syntax.Function

// A walker runs one iteration symbolically.
type walker struct {
	*Body
	resolve Resolver
	off     func(*syntax.Node) bool
	frame   *frame
	guard   *Guard
	inner   *Inner
	muted   bool // records nothing
	nodes   int

	cells   map[cellKey]cell
	journal []change
	fresh   map[*syntax.Var]bool
	aliases map[*syntax.Var]*Ref // what references are bound to
	interns map[cellKey]int
	updates map[*syntax.Node]string
	// jumped is set once a conditional jump may have skipped the rest of a loop's body or a function.
	jumped   bool
	switches int
	// handlers are the classes that the enclosing try blocks catch; "" stands for all.
	handlers []string
}

// A frame is a function that the walk is in.
type frame struct {
	fn      *syntax.Function
	via     *syntax.Node
	this    *Ref
	remote  bool
	results []value
	base    *Inner
	caller  *frame
	depth   int
	// library is the call without source that is being followed, and items the range that it works on.
	library *syntax.Node
	items   *Ref
	// mark is the length of the journal at the call, and returns has what each way out had defined since.
	mark    int
	returns []map[cellKey]bool
}

// A cell is what the iteration has stored in a place so far.
type cell struct {
	value
	defined bool
}

type change struct {
	key cellKey
	old cell
}

// Walk describes one iteration of loop, a statement of fn. It leaves out the
// branches for which off, if not nil, holds.
func Walk(fn *syntax.Function, loop *syntax.Node, resolve Resolver, off func(branch *syntax.Node) bool) *Body {
	b := &Body{Func: fn, Loop: loop, Header: ParseHeader(loop), written: map[*syntax.Var][]*Ref{}, assigned: map[cellKey]bool{}}
	b.symbols = []*symbol{counterSymbol: {level: arbitrary}, rangeSymbol: {inner: true}}
	w := &walker{
		Body: b, resolve: resolve, off: off, frame: &frame{fn: fn, this: &Ref{Root: This}},
		cells: map[cellKey]cell{}, fresh: map[*syntax.Var]bool{}, aliases: map[*syntax.Var]*Ref{},
		interns: map[cellKey]int{}, updates: map[*syntax.Node]string{},
	}
	parts := partsOf(loop)
	w.muted = true
	w.statements(parts.before)
	w.countTrips()
	w.keepOnlyCounter(parts)
	w.setCounter(b.Header, single(counterSymbol))
	w.muted = false
	w.statement(parts.test)
	b.bounds = slices.Clone(b.Accesses)
	w.statements(parts.body)
	if !w.jumped {
		for key, c := range w.cells {
			b.assigned[key] = c.defined
		}
	}
	if b.Header.Flaw != "" {
		w.guard = nil
		w.statement(parts.step)
	}
	seen := map[cellKey]bool{}
	for _, a := range b.Accesses {
		if key := a.cell(); a.Write && !seen[key] {
			seen[key] = true
			b.written[a.Root] = append(b.written[a.Root], a.Ref)
		}
	}
	return b
}

type loopParts struct {
	before, body []*syntax.Node
	test, step   *syntax.Node
}

func partsOf(loop *syntax.Node) loopParts {
	switch loop.Kind {
	case "ForStmt":
		return loopParts{[]*syntax.Node{loop.Kid(0)}, []*syntax.Node{loop.Kid(1), loop.Kid(4)}, loop.Kid(2), loop.Kid(3)}
	case "CXXForRangeStmt":
		return loopParts{before: []*syntax.Node{loop.Kid(0), loop.Kid(1), loop.Kid(2)}, body: []*syntax.Node{loop.Kid(6), loop.Kid(7)}}
	case "DoStmt":
		return loopParts{body: loop.Kids}
	}
	return loopParts{body: []*syntax.Node{loop.Body()}, test: loop.Kid(-2)}
}

// keepOnlyCounter forgets what the header set: it ran before the first iteration, not in each.
func (w *walker) keepOnlyCounter(parts loopParts) {
	for key := range w.cells {
		if key.root != w.Header.Counter && (len(parts.before) == 1 || !w.fresh[key.root]) {
			delete(w.cells, key)
		}
	}
	if len(parts.before) == 1 {
		clear(w.fresh)
	}
}

func (w *walker) countTrips() {
	h := w.Header
	if h.Flaw != "" || h.Start == nil || h.Step == 0 {
		return
	}
	start, bound := w.eval(h.Start).number, w.eval(h.Bound).number
	w.symbols[counterSymbol].ends = ends(h, start, bound)
	if span, ok := bound.plus(start, -1).value(); ok && start != nil && bound != nil {
		if h.Test == "<=" || h.Test == ">=" {
			span += h.Step / max(h.Step, -h.Step)
		}
		w.Trips = max(0, (span+h.Step-h.Step/max(h.Step, -h.Step))/h.Step)
	}
}

// setCounter gives a loop's counter a symbolic value; a pointer keeps its base.
func (w *walker) setCounter(h Header, symbol Poly) {
	if h.Counter == nil {
		return
	}
	key := cellKey{root: h.Counter}
	switch start := w.cells[key].target; {
	case h.Flaw != "" && h.Step == 0 && h.Start == nil, start != nil && h.Step == 0:
		w.set(key, cell{defined: w.cells[key].defined})
	case start != nil:
		w.set(key, cell{value{target: start.shifted(symbol)}, true})
	default:
		w.set(key, cell{value{number: symbol}, true})
	}
}

func (w *walker) set(key cellKey, c cell) {
	w.journal = append(w.journal, change{key, w.cells[key]})
	w.cells[key] = c
}

func (w *walker) site(n *syntax.Node) Site {
	return Site{Node: n, Func: w.frame.fn, Via: w.frame.via, Guard: w.guard}
}

func (w *walker) statements(list []*syntax.Node) (ends bool) {
	for _, n := range list {
		ends = w.statement(n)
	}
	return ends
}

// statement walks n, and reports whether it ends in a jump.
func (w *walker) statement(n *syntax.Node) (ends bool) {
	if n == nil {
		return false
	}
	w.nodes++
	if op, mentions := reduction(n); op != "" {
		for _, m := range mentions {
			w.updates[m.Uncast()] = op
		}
	}
	switch n.Kind {
	case "CompoundStmt", "DeclStmt", "AttributedStmt", "CXXCatchStmt":
		return w.statements(n.Kids)
	case "LabelStmt":
		for key, c := range w.cells { // a goto may have skipped any store
			if c.defined && w.jumped && !w.fresh[key.root] && key.root != w.Header.Counter {
				w.set(key, cell{})
			}
		}
		return w.statement(n.Kid(-1))
	case "CaseStmt", "DefaultStmt":
		return w.statement(n.Kid(-1))
	case "VarDecl", "DecompositionDecl":
		w.declare(n)
	case "IfStmt":
		branches := 1
		if n.HasElse {
			branches = 2
		}
		first := max(0, len(n.Kids)-branches)
		w.statements(n.Kids[:first])
		return w.either(n.Kid(first), n.Kid(first+1), w.statement)
	case "SwitchStmt":
		w.switchStatement(n)
	case "CXXTryStmt":
		w.try(n)
	case "ForStmt", "CXXForRangeStmt", "WhileStmt", "DoStmt":
		w.innerLoop(n)
	case "BreakStmt", "ContinueStmt", "ReturnStmt", "GotoStmt":
		w.jump(n)
		return true
	default:
		if n.IsOp(",") {
			return w.statements(n.Kids)
		}
		w.eval(n)
		return n.Bare().Is("CXXThrowExpr")
	}
	return false
}

func (w *walker) jump(n *syntax.Node) {
	own := w.frame.caller == nil
	leaves := false
	switch n.Kind {
	case "ReturnStmt":
		if n.Kid(0) != nil {
			w.frame.results = append(w.frame.results, w.eval(n.Kid(0)))
		}
		leaves = own
		w.noteReturn()
	case "GotoStmt":
		leaves = own && !w.Loop.Body().Any(func(m *syntax.Node) bool { return m.Is("LabelStmt") && m.Op == n.Op })
	case "BreakStmt":
		if w.switches > 0 {
			return
		}
		leaves = own && w.inner == nil
	}
	if leaves && !w.muted {
		w.Exits = append(w.Exits, w.site(n))
	}
	if w.inner != w.frame.base && n.Kind != "ContinueStmt" {
		w.inner.Breaks = true
	}
	w.jumped = w.jumped || w.guard != nil
}

func (w *walker) declare(n *syntax.Node) {
	v := n.Var
	if v == nil || v.Static {
		return
	}
	var initial value
	if v.Init != nil {
		initial = w.construct(v.Init, &Ref{Root: v, Fresh: true})
	}
	w.bind(v, initial)
	for _, binding := range n.Kids {
		if binding.Is("BindingDecl") && binding.Var != nil {
			w.aliases[binding.Var] = w.variable(v).with(Step{Field: binding.Name})
		}
	}
}

// bind starts the life of a local variable or parameter.
func (w *walker) bind(v *syntax.Var, initial value) {
	w.fresh[v] = true
	delete(w.aliases, v)
	if v.Type.IsReference() {
		w.aliases[v] = w.place(initial)
		return
	}
	w.set(cellKey{root: v}, cell{initial, true})
}
