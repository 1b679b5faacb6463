package access

import (
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/ast"
)

// either walks two alternatives, of which one may be nil, and merges what they store.
func (w *walker) either(yes, no *ast.Node, walk func(*ast.Node) bool) (ends bool) {
	outer, jumpedBefore := w.guard, w.jumped
	w.jumped = false
	var stored [2]map[cellKey]cell
	var jumps [2]bool
	for i, branch := range []*ast.Node{yes, no} {
		if branch == nil {
			continue
		}
		if fatal(branch) || w.off != nil && w.off(branch) {
			jumps[i] = true
			continue
		}
		mark := len(w.journal)
		w.guard = &Guard{Branch: branch, Func: w.frame.fn, Outer: outer}
		jumps[i] = walk(branch)
		stored[i] = w.undo(mark)
	}
	w.guard = outer
	if w.jumped {
		w.guard = &Guard{Outer: outer}
	}
	w.jumped = w.jumped || jumpedBefore
	for i, cells := range stored {
		for key, c := range cells {
			other, both := stored[1-i][key]
			if !both {
				other = w.cells[key]
			}
			switch {
			case jumps[1-i] && !jumps[i]:
				w.set(key, c)
			case !jumps[i] && (i == 0 || !both):
				w.set(key, cell{w.merge(c.value, other.value), c.defined && other.defined})
			case !both:
				w.set(key, cell{w.merge(c.value, other.value), other.defined})
			}
		}
	}
	return jumps[0] && jumps[1]
}

// undo takes back the stores since mark, and returns them.
func (w *walker) undo(mark int) map[cellKey]cell {
	stored := map[cellKey]cell{}
	for _, c := range slices.Backward(w.journal[mark:]) {
		if _, ok := stored[c.key]; !ok {
			stored[c.key] = w.cells[c.key]
		}
		w.cells[c.key] = c.old
	}
	w.journal = w.journal[:mark]
	return stored
}

// merge returns a value that stands for both a and b.
func (w *walker) merge(a, b value) value {
	switch {
	case a.target != nil && b.target != nil && a.target.Private() && b.target.Private():
		return a
	case a.target == nil || b.target == nil || a.target.Root != b.target.Root || a.target.Shape() != b.target.Shape():
		return value{}
	case a.target.Key() == b.target.Key():
		return a
	}
	last := len(a.target.Path) - 1
	if (&Ref{Path: a.target.Path[:last]}).Key() != (&Ref{Path: b.target.Path[:last]}).Key() {
		return value{}
	}
	return value{target: a.target.shifted(w.unknown())}
}

// fatal reports whether a branch ends the program, so that what it does no longer matters.
func fatal(branch *ast.Node) bool {
	for branch.Is("CompoundStmt") {
		branch = branch.Kid(-1)
	}
	return branch.Bare().Is("CallExpr") && libraryKinds[branch.Bare().Callee().Name] == terminates
}

func (w *walker) switchStatement(n *ast.Node) {
	if len(n.Kids) == 0 {
		return
	}
	w.statements(n.Kids[:len(n.Kids)-1])
	// A case begins at each label, and sees nothing that an earlier one stored.
	var cases []*ast.Node
	if body := n.Kid(-1); body != nil {
		for _, stmt := range body.Kids {
			if stmt == nil {
				continue
			}
			if stmt.Is("CaseStmt", "DefaultStmt") || len(cases) == 0 {
				cases = append(cases, &ast.Node{Kind: "CompoundStmt", Begin: stmt.Begin})
			}
			last := cases[len(cases)-1]
			last.Kids, last.End = append(last.Kids, stmt), stmt.End
		}
	}
	w.switches++
	for _, c := range cases {
		w.either(c, nil, func(c *ast.Node) bool { w.statement(c); return false })
	}
	w.switches--
}

func (w *walker) innerLoop(n *ast.Node) {
	if n.RunsOnce() {
		w.switches++ // break leaves only this block
		w.statement(n.Kid(0))
		w.switches--
		return
	}
	parts := partsOf(n)
	w.statements(parts.before)
	in := &Inner{Site: w.site(n), Header: ParseHeader(n), Outer: w.inner}
	if !w.muted {
		w.Inner = append(w.Inner, in)
	}
	counter := in.Header.Counter
	start := w.cells[cellKey{root: counter}]
	steady := counter != nil && in.Header.Flaw == ""
	for _, part := range append(parts.body, parts.test, parts.step) {
		part.Walk(func(m *ast.Node) bool {
			if v := changed(m); v != nil && (v != counter || part != parts.step) {
				steady = steady && v != counter
				w.blur(cellKey{root: v})
			}
			return true
		})
	}
	if steady {
		in.symbol = w.innerSymbol(n, in.Header, start.value)
		w.setCounter(in.Header, single(in.symbol))
	} else if counter != nil {
		w.blur(cellKey{root: counter})
	}
	guard, jumped, switches := w.guard, w.jumped, w.switches
	w.statement(parts.test)
	mark := len(w.journal)
	w.inner, w.switches = in, 0
	w.statements(parts.body)
	w.statement(parts.step)
	for key, c := range w.undo(mark) {
		w.set(key, cell{w.merge(c.value, w.cells[key].value), w.cells[key].defined || n.Is("DoStmt") && c.defined})
	}
	w.inner, w.guard, w.jumped, w.switches = in.Outer, guard, jumped, switches
	if counter != nil {
		w.blur(cellKey{root: counter})
	}
}

// innerSymbol makes the symbol of an inner counter, from what its range depends on.
func (w *walker) innerSymbol(loop *ast.Node, h Header, start value) int {
	muted := w.muted
	w.muted = true
	s := &symbol{inner: true}
	if loop.Is("CXXForRangeStmt") && start.target != nil {
		s.operands = append(s.operands, indexes(start.target)...)
	} else if bound := w.eval(h.Bound); start.target != nil && bound.target != nil {
		s.operands = append(indexes(start.target), indexes(bound.target)...)
	} else {
		s.operands = []Poly{w.number(start), w.number(bound)}
		s.ends = ends(h, start.number, bound.number)
	}
	w.muted = muted
	w.symbols = append(w.symbols, s)
	return len(w.symbols) - 1
}

// ends returns the lowest and highest value of a counter that steps by one.
func ends(h Header, start, bound Poly) []Poly {
	if start == nil || bound == nil || h.Step != 1 && h.Step != -1 {
		return nil
	}
	if h.Test != "<=" && h.Test != ">=" {
		bound = bound.plus(constant(h.Step), -1)
	}
	if h.Step < 0 {
		return []Poly{bound, start}
	}
	return []Poly{start, bound}
}

// changed returns the variable that n assigns or takes the address of.
func changed(n *ast.Node) *ast.Var {
	if n.IsOp("&") && len(n.Kids) == 1 {
		return n.Kid(0).Variable()
	}
	if n.Wraps() {
		return nil
	}
	return stepped(n)
}

// blur forgets a variable's value. A pointer is taken to stay within its array.
func (w *walker) blur(key cellKey) {
	c, ok := w.cells[key]
	if !ok {
		return
	}
	if c.number = nil; c.target != nil {
		c.target = c.target.shifted(w.unknown())
	}
	w.set(key, c)
}
