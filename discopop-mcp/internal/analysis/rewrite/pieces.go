package rewrite

import (
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// A piece is what goes to one stage as a whole: a statement, an expression
// that is taken out of one, or a part of the loop's header.
type piece struct {
	node  *syntax.Node
	stage stage
	// pin is why the piece must run in order, or nil.
	pin *pin
	in  *branch
	// into is set for an expression. It is the piece that gets its value.
	into *piece
	// An if statement whose branches go to several stages has them here, and its condition as a piece of its own.
	condition *piece
	branches  []*branch

	accesses       []*access.Access
	effects        []access.Effect
	uses, declares []*syntax.Var
	// skips tells that it may continue with the next iteration, and exits that it may leave the loop.
	skips, exits bool
	// pointers tells that it uses a pointer of the iteration's own, and changesHeap that it
	// writes or frees memory that such a pointer may lead to. Accesses do not show that memory.
	pointers, changesHeap, frees bool
	cost                         float64
}

// A branch is the loop's body, or a block of an if statement in it.
type branch struct {
	pieces []*piece
	of     *piece
}

// A cut is a loop in pieces.
type cut struct {
	*target
	body *branch
	// tests are the conditions that the header joins with &&.
	tests []*piece
	step  *piece
	// all holds the pieces in the order of an iteration.
	all    []*piece
	byNode map[*syntax.Node]*piece
	pins   map[*syntax.Node]*pin
	// major is the cost from which code is a part of the loop's work.
	major float64
}

// cutUp takes the loop apart, so that what is pinned to a serial stage is parted from the work where it can be.
func (t *target) cutUp(pins map[*syntax.Node]*pin, major float64) *cut {
	c := &cut{target: t, body: &branch{}, byNode: map[*syntax.Node]*piece{}, pins: pins, major: major}
	if t.Loop.Is("CXXForRangeStmt") {
		c.add(&piece{node: t.Loop.Kid(6)}, c.body)
	}
	for _, n := range conjuncts(t.test()) {
		c.tests = append(c.tests, c.add(&piece{node: n}, nil))
	}
	c.cutBranch(t.statements(), c.body)
	if step := t.Loop.Kid(3); step != nil && t.Loop.Is("ForStmt") {
		c.step = c.add(&piece{node: step}, nil)
	}
	for _, a := range t.Accesses {
		if p := c.pieceOf(own(a.Site)); p != nil && (!a.Private() || a.Root.Owner == t.Func) {
			p.accesses = append(p.accesses, a)
		} else if p != nil && a.Write && a.Root.Name == "" && len(a.Path) > 0 && a.Path[0].Field == "" {
			p.changesHeap = true
		}
	}
	for _, e := range t.Effects {
		if p := c.pieceOf(own(e.Site)); p != nil {
			p.effects, p.exits = append(p.effects, e), p.exits || e.Kind == access.Throw && t.catches()
		}
	}
	for _, exit := range t.Exits {
		c.pieceOf(exit.Node).exits = true
	}
	for _, jump := range jumps(t.Loop.Body(), "ContinueStmt") {
		c.pieceOf(jump).skips = true
	}
	for _, p := range c.all {
		c.describe(p)
	}
	return c
}

func (c *cut) add(p *piece, in *branch) *piece {
	if p.stage, p.in = middle, in; in != nil {
		in.pieces = append(in.pieces, p)
	} else {
		p.stage = head
	}
	c.all, c.byNode[p.node] = append(c.all, p), p
	return p
}

func (c *cut) pieceOf(n *syntax.Node) *piece {
	for ; n != nil; n = n.Parent {
		if p := c.byNode[n]; p != nil {
			return p
		}
	}
	return nil
}

func (c *cut) pinned(n *syntax.Node) bool {
	return n.Any(func(m *syntax.Node) bool { return c.pins[m] != nil })
}

func (c *cut) cutBranch(stmts []*syntax.Node, in *branch) {
	for _, stmt := range stmts {
		p := &piece{node: stmt}
		if c.work(stmt) < c.major || !c.pinned(stmt) {
			c.add(p, in)
			continue
		}
		if !c.isDivisibleIf(stmt) {
			c.takeOut(stmt, p, in)
			c.add(p, in)
			continue
		}
		p.condition = &piece{node: stmt.Kid(0), into: p}
		c.takeOutArguments(stmt.Kid(0), p.condition, in)
		c.add(p.condition, in)
		p.in, in.pieces = in, append(in.pieces, p)
		for _, block := range stmt.Kids[1:] {
			inner := &branch{of: p}
			p.branches = append(p.branches, inner)
			c.cutBranch(statementsOf(block), inner)
		}
	}
}

// isDivisibleIf reports whether an if statement has work in its branches, and a condition that can be kept.
func (c *cut) isDivisibleIf(stmt *syntax.Node) bool {
	cond := stmt.Kid(0)
	plain := stmt.Is("IfStmt") && (len(stmt.Kids) == 2 || stmt.HasElse && len(stmt.Kids) == 3) && !stmt.BeginsInMacro && !cond.Is("ConstantExpr")
	return plain && c.work(stmt)-c.work(cond) >= c.major && edit.Isolated(cond) && isScalar(cond.Bare().Type) &&
		!strings.HasPrefix(cond.Bare().Callee().Name, "operator bool")
}

// alwaysEvaluated returns the operands that are evaluated whenever n is.
func alwaysEvaluated(n *syntax.Node) []*syntax.Node {
	switch {
	case n.Is("IfStmt") && n.Kid(0).Is("DeclStmt"), n.Is("LambdaExpr", "StmtExpr", "UnaryExprOrTypeTraitExpr"):
		return nil
	case n.Is("IfStmt", "ConditionalOperator", "DeclStmt"), n.IsOp("&&", "||", ","):
		return n.Kids[:1]
	case n != nil && n.Type != "":
		return n.Kids
	}
	return nil
}

// takeOut makes pieces of the costly expressions under n that need not run in order.
func (c *cut) takeOut(n *syntax.Node, into *piece, in *branch) {
	for _, operand := range alwaysEvaluated(n) {
		if c.work(operand) < c.major {
			continue
		}
		value := operand.Bare()
		waits := value.Any(func(m *syntax.Node) bool {
			return c.pins[m] != nil && (c.pins[m].stage == tail || c.drawnArgument(m) == nil)
		})
		if waits || !c.isValue(value) || hasAssignment(value) || isStatement(value) {
			c.takeOut(operand, into, in)
			continue
		}
		p := &piece{node: value, into: into}
		if into.node.Is("DeclStmt") && !slices.ContainsFunc(into.node.Kids, func(decl *syntax.Node) bool { return c.waitsOutside(decl, value) }) {
			p = into // the declaration is work itself
		}
		if c.takeOutArguments(value, p, in); p != into {
			c.add(p, in)
		}
	}
	if n == into.node {
		c.takeOutArguments(n, into, in)
	}
}

func (c *cut) waitsOutside(n, inner *syntax.Node) bool {
	return n.Any(func(m *syntax.Node) bool { return c.pins[m] != nil && !inner.Holds(m) })
}

// takeOutArguments makes a piece of the argument under n that the head must compute, as in f(rand()).
// Of two, the compiler chooses which comes first, so they stay.
func (c *cut) takeOutArguments(n *syntax.Node, into *piece, in *branch) {
	var arguments []*syntax.Node
	n.Walk(func(m *syntax.Node) bool {
		if pin := c.pins[m]; pin != nil && pin.stage == head {
			if argument := c.drawnArgument(m); argument != nil && !slices.Contains(arguments, argument) {
				arguments = append(arguments, argument)
			}
		}
		return true
	})
	if len(arguments) == 1 && c.byNode[arguments[0]] == nil {
		c.add(&piece{node: arguments[0], into: into}, in)
	}
}

// drawnArgument returns the cheap argument of a costly call that holds n, if its statement always evaluates it.
func (c *cut) drawnArgument(n *syntax.Node) (argument *syntax.Node) {
	for ; n.Type != "" && !isStatement(n) && !n.Is("VarDecl"); n = n.Parent {
		if !slices.Contains(alwaysEvaluated(n.Parent), n) {
			return nil
		}
		if argument == nil && n.Parent.IsCall() && c.work(n.Parent) >= c.major {
			if argument = n.Bare(); c.work(n) >= c.major || !c.isValue(argument) {
				return nil
			}
		}
	}
	if n.Is("VarDecl") && n.Parent.Kid(0) != n {
		return nil
	}
	return argument
}

// isValue reports whether an expression can be computed on its own, and its result kept.
func (c *cut) isValue(n *syntax.Node) bool {
	return n.Type != "" && !n.LValue && !n.Is("VarDecl", "InitListExpr", "CXXConstructExpr") && edit.Isolated(n) &&
		c.storedSize(n.Type, 0) > 0 && !n.Type.IsPointer() && !strings.HasSuffix(n.Type.Class(), "iterator")
}

// describe fills in what a piece has of its own, without the pieces that were taken out of it.
func (c *cut) describe(p *piece) {
	p.cost = c.work(p.node)
	p.node.Walk(func(n *syntax.Node) bool {
		switch {
		case n != p.node && c.byNode[n] != nil:
			p.cost -= c.work(n)
			return false
		case n.Var == nil || n.Var.Field:
		case n.Is("DeclRefExpr"):
			p.uses = append(p.uses, n.Var)
		case n.Parent == p.node && p.node.Is("DeclStmt"), n.Is("BindingDecl") && n.Parent.Parent == p.node:
			p.declares = append(p.declares, n.Var)
		}
		return true
	})
	p.pointers = slices.ContainsFunc(p.uses, func(v *syntax.Var) bool {
		return mayPoint(v.Type) && (c.Loop.Holds(v.Decl) || c.Writes(&access.Ref{Root: v}) || v == c.Header.Counter)
	})
	// Work that frees is taken to free what it allocated.
	c.analysis.Reach(c.Func, p.node, func(n *syntax.Node) bool {
		frees := n.Is("CXXDeleteExpr") || n.IsCall() && among(n.Callee().Name, "free reset")
		p.frees = p.frees || frees && (c.pieceOf(n) == p || p.cost < c.major || p.pointers && c.freesArgument(n))
		return true
	})
}

// freesArgument reports whether a call of free, or a delete, is given something that came from its function's caller.
func (c *cut) freesArgument(n *syntax.Node) bool {
	return n.Any(func(m *syntax.Node) bool {
		return m.Is("CXXThisExpr") || m.Is("DeclRefExpr") && m.Var != nil && m.Var.Param
	})
}

// sharesHeap reports whether one of two pieces may change or free memory that the other reaches unseen.
func (p *piece) sharesHeap(other *piece) bool {
	reaches := func(s *piece) bool {
		return s.pointers || slices.ContainsFunc(s.accesses, func(a *access.Access) bool { return a.Indirect() })
	}
	return p.pointers && other.pointers && (p.changesHeap || other.changesHeap) || other.frees && reaches(p)
}

func (p *piece) writes(v *syntax.Var) bool {
	return slices.Contains(p.declares, v) && v.Init != nil ||
		slices.ContainsFunc(p.accesses, func(a *access.Access) bool { return a.Write && a.Root == v && !a.Indirect() })
}

// holds reports whether other lies in a branch of the if statement p.
func (p *piece) holds(other *piece) bool {
	for in := other.in; in != nil && in.of != nil; in = in.of.in {
		if in.of == p {
			return true
		}
	}
	return false
}

// feeds reports whether later, which follows p in an iteration, needs what p computes or decides.
func (p *piece) feeds(later *piece) bool {
	if p.into != nil && (p.into == later || p.into.holds(later)) || p.skips && later.in != nil || p.sharesHeap(later) {
		return true
	}
	if slices.ContainsFunc(later.uses, func(v *syntax.Var) bool { return slices.Contains(p.declares, v) || p.writes(v) }) {
		return true
	}
	return slices.ContainsFunc(p.accesses, func(a *access.Access) bool {
		return a.Write && slices.ContainsFunc(later.accesses, func(b *access.Access) bool { return mayMeet(a, b) })
	})
}

// overwrites returns p's writes to what earlier reads.
func (p *piece) overwrites(earlier *piece) []*access.Access {
	return slices.DeleteFunc(slices.Clone(p.accesses), func(a *access.Access) bool {
		named := !a.Indirect() && slices.Contains(earlier.uses, a.Root)
		return !a.Write || !named && !slices.ContainsFunc(earlier.accesses, func(b *access.Access) bool { return mayMeet(a, b) })
	})
}

// mayMeet is Meets, and takes a pointer of unknown origin to reach anything of its type.
func mayMeet(a, b *access.Access) bool {
	return a.Meets(b.Ref) || (a.Loose() && len(b.Path) > 0 || b.Loose() && len(a.Path) > 0) && a.Node.Type.Plain() == b.Node.Type.Plain()
}
