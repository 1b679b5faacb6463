package access

import (
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// either walks two alternatives, of which one may be nil, and merges what they store.
func (w *walker) either(yes, no *syntax.Node, walk func(*syntax.Node) bool) (ends bool) {
	outer, jumpedBefore := w.guard, w.jumped
	w.jumped = false
	var stored [2]map[cellKey]cell
	var jumps [2]bool
	for i, branch := range []*syntax.Node{yes, no} {
		if branch == nil {
			continue
		}
		mark := len(w.journal)
		w.guard = &Guard{Branch: branch, Func: w.frame.fn, Outer: outer}
		if call := fatalCall(branch, maxDepth); call != nil {
			w.effect(call, Terminates, call.Callee().Name)
			jumps[i] = true
			continue
		}
		if jumps[i] = w.off != nil && w.off(branch); jumps[i] {
			continue
		}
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

// fatalCall returns the call with which a branch ends the program, so that what it does no longer matters, or nil.
func fatalCall(branch *syntax.Node, depth int) *syntax.Node {
	last := branch
	for last.Is("CompoundStmt") || last != nil && last.RunsOnce() {
		last = last.Body()
	}
	call := last.Bare()
	if !call.Is("CallExpr") || branch.Any(func(n *syntax.Node) bool { return n.Is("ReturnStmt", "BreakStmt", "ContinueStmt", "GotoStmt") }) {
		return nil
	}
	if f := call.Callee().Func; kindOf(call.Callee().Name) == terminates || f != nil && f.Body != nil && depth > 0 && fatalCall(f.Body, depth-1) != nil {
		return call
	}
	return nil
}

// try walks a try block, of which any part may be skipped if a handler goes on.
func (w *walker) try(n *syntax.Node) {
	outer := w.handlers
	for _, handler := range n.Args() {
		class := ""
		if caught := handler.Kid(0); caught.Is("VarDecl") {
			class = caught.Type.Class()
		}
		w.handlers = append(w.handlers, class)
	}
	w.either(n.Kid(0), n.Kid(1), func(block *syntax.Node) bool {
		defer func() { w.handlers = outer }()
		return w.statement(block)
	})
	w.handlers = outer
	for _, handler := range n.Kids[min(2, len(n.Kids)):] {
		w.either(handler, nil, w.statement)
	}
}

// throw records an exception, unless the iteration catches it. One of the library's has no operand.
func (w *walker) throw(n, operand *syntax.Node, name string) {
	catches := func(class string) bool {
		if operand == nil || class == "" {
			return among(class, "exception logic_error out_of_range") || class == ""
		}
		return class == operand.Type.Class() || class == "exception" && strings.HasPrefix(string(operand.Type), "std::")
	}
	if !slices.ContainsFunc(w.handlers, catches) {
		w.effect(n, Throw, name)
	}
}

func (w *walker) switchStatement(n *syntax.Node) {
	if len(n.Kids) == 0 {
		return
	}
	w.statements(n.Kids[:len(n.Kids)-1])
	// A case begins at each label, and sees nothing that an earlier one stored.
	var cases []*syntax.Node
	if body := n.Kid(-1); body != nil {
		for _, stmt := range body.Kids {
			if stmt == nil {
				continue
			}
			if stmt.Is("CaseStmt", "DefaultStmt") || len(cases) == 0 {
				cases = append(cases, &syntax.Node{Kind: "CompoundStmt", Begin: stmt.Begin})
			}
			last := cases[len(cases)-1]
			last.Kids, last.End = append(last.Kids, stmt), stmt.End
		}
	}
	w.switches++
	// What every case stores before its first break is defined afterwards, if there is a default.
	counts, complete := map[cellKey]int{}, false
	for _, c := range cases {
		for label := c.Kid(0); label.Is("CaseStmt", "DefaultStmt"); label = label.Kid(-1) {
			complete = complete || label.Is("DefaultStmt")
		}
		w.either(c, nil, func(c *syntax.Node) bool {
			mark := len(w.journal)
			w.statement(c)
			breaksEarly := c.Any(func(m *syntax.Node) bool {
				return m.Is("IfStmt") && m.Any(func(b *syntax.Node) bool { return b.Is("BreakStmt") })
			})
			for key, stored := range w.undo(mark) {
				if w.set(key, stored); stored.defined && !breaksEarly {
					counts[key]++
				}
			}
			return false
		})
	}
	for key, count := range counts {
		if complete && count == len(cases) {
			w.set(key, cell{w.cells[key].value, true})
		}
	}
	w.switches--
}

func (w *walker) innerLoop(n *syntax.Node) {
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
		part.Walk(func(m *syntax.Node) bool {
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
	runs := parts.test == nil && !n.Is("CXXForRangeStmt") || Literal(parts.test) != 0 || parts.test.Uncast().Is("CXXBoolLiteralExpr") || w.hasIterations(in)
	// If the loop surely runs, what it stores before anything can leave the iteration is defined after it.
	certain := map[cellKey]bool{}
	for _, stmt := range statementsOf(parts.body) {
		if runs = runs && !stmt.Any(func(m *syntax.Node) bool { return m.Is("BreakStmt", "ContinueStmt", "GotoStmt") }); runs {
			from := len(w.journal)
			w.statement(stmt)
			for _, c := range w.journal[from:] {
				certain[c.key] = w.cells[c.key].defined
			}
		} else {
			w.statement(stmt)
		}
	}
	w.statement(parts.step)
	for key, c := range w.undo(mark) {
		w.set(key, cell{w.merge(c.value, w.cells[key].value), w.cells[key].defined || certain[key]})
	}
	w.inner, w.guard, w.jumped, w.switches = in.Outer, guard, jumped, switches
	if counter != nil {
		w.blur(cellKey{root: counter})
	}
}

func statementsOf(parts []*syntax.Node) (all []*syntax.Node) {
	for _, part := range parts {
		if part.Is("CompoundStmt") {
			all = append(all, part.Kids...)
		} else {
			all = append(all, part)
		}
	}
	return all
}

// hasIterations reports whether an inner loop has a constant range that is not empty.
func (w *walker) hasIterations(in *Inner) bool {
	if ends := w.symbols[in.symbol].ends; in.symbol != 0 && ends != nil {
		span, constant := ends[1].plus(ends[0], -1).value()
		return constant && span >= 0
	}
	return false
}

// innerSymbol makes the symbol of an inner counter, from what its range depends on.
func (w *walker) innerSymbol(loop *syntax.Node, h Header, start value) int {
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
func changed(n *syntax.Node) *syntax.Var {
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
