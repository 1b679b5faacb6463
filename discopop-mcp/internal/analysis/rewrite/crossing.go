package rewrite

import (
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// A crossing is a value that one stage leaves in an array for a later one.
type crossing struct {
	v           *syntax.Var
	name, array string
	kind        spelling
	size        int
	// in is the branch that declares the variable.
	in           *branch
	saves, loads [tail + 1]bool
	// kept tells that the tail puts the value into the variable itself, for the code after the loop.
	kept bool
}

// isBare reports whether a piece declares variables without values. Each stage declares those that it uses.
func (p *piece) isBare() bool {
	return len(p.declares) > 0 && !slices.ContainsFunc(p.declares, func(v *syntax.Var) bool { return v.Init != nil })
}

// isAlias reports whether a piece only gives a name to something, so that each stage can repeat it.
func (p *plan) isAlias(s *piece) bool {
	if len(s.declares) == 0 || s.cost > 8 || len(s.effects) > 0 || hasAssignment(s.node) {
		return false
	}
	v := s.declares[0]
	changed := func(v *syntax.Var) bool {
		return slices.ContainsFunc(p.all[slices.Index(p.all, s)+1:], func(later *piece) bool { return later.writes(v) && !p.advances(later) })
	}
	names := v.Type.IsReference() && !isTemporaryObject(v.Init) || (s.node == p.Loop.Kid(6) || v.Decl.Is("DecompositionDecl")) && !changed(v)
	return names && !slices.ContainsFunc(s.uses, func(v *syntax.Var) bool { return isScalar(v.Type) && changed(v) }) &&
		!slices.ContainsFunc(s.accesses, func(a *access.Access) bool { return !a.Private() && !p.isCopied(a.Root) && p.Writes(a.Ref) })
}

func isTemporaryObject(init *syntax.Node) bool { return init.Bare() != nil && !init.Bare().LValue }

// advances reports whether a piece of the head runs after its values have been saved.
func (p *plan) advances(s *piece) bool {
	return s == p.step || p.advance != nil && s.stage == head && slices.Index(p.all, s) >= slices.Index(p.all, p.advance)
}

// usedIn returns the variables that a stage names, with those behind the aliases that it repeats.
func (p *plan) usedIn(s stage) (used []*syntax.Var) {
	for _, piece := range slices.Backward(p.all) {
		repeated := p.isAlias(piece)
		needed := slices.ContainsFunc(piece.declares, func(v *syntax.Var) bool { return slices.Contains(used, v) })
		if repeated && needed || !repeated && piece.stage == s {
			used = append(used, piece.uses...)
		}
	}
	return used
}

func (p *plan) declarationOf(v *syntax.Var) *piece {
	if i := slices.IndexFunc(p.all, func(s *piece) bool { return slices.Contains(s.declares, v) }); i >= 0 {
		return p.all[i]
	}
	return nil
}

func (p *plan) writtenIn(s stage, v *syntax.Var) bool {
	return s == head && v == p.Header.Counter || slices.ContainsFunc(p.all, func(piece *piece) bool { return piece.stage == s && piece.writes(v) })
}

// setsFirst reports whether a stage gives a number or a pointer a new value before it reads it.
func (p *plan) setsFirst(s stage, v *syntax.Var) bool {
	for _, piece := range p.in(s) {
		if i := slices.IndexFunc(piece.accesses, func(a *access.Access) bool { return a.Root == v }); i >= 0 {
			a := piece.accesses[i]
			return a.Write && len(a.Path) == 0 && isScalar(v.Type) && a.Library == "" && a.In == nil && a.Via == nil && (a.Guard == nil || a.Guard.Branch == nil)
		}
	}
	return false
}

// crossings returns the variables whose values pass from stage to stage.
func (p *plan) crossings() (all []*crossing, err error) {
	if p.Loop.Is("CXXForRangeStmt") {
		p.iterator = p.name("it", "position")
	}
	used := [...][]*syntax.Var{middle: p.usedIn(middle), tail: p.usedIn(tail)}
	var candidates []*syntax.Var
	for _, s := range p.all {
		for _, v := range slices.Concat(s.uses, s.declares) {
			if !slices.Contains(candidates, v) && p.isCopied(v) {
				candidates = append(candidates, v)
			}
		}
	}
	for _, v := range candidates {
		c, declaration := &crossing{v: v, name: v.Name, in: p.body}, p.declarationOf(v)
		if declaration != nil {
			if c.in = declaration.in; p.isAlias(declaration) {
				continue
			}
		}
		if p.isTemporary(v) && !p.leavesValue(v) {
			c.in = p.branchOf(v)
		}
		initialized := declaration != nil && !declaration.isBare()
		for s := middle; s <= tail; s++ {
			earlier := p.writtenIn(head, v) || s == tail && p.writtenIn(middle, v) || initialized && declaration.stage < s
			c.loads[s] = earlier && slices.Contains(used[s], v) && (initialized || !p.setsFirst(s, v))
		}
		if err := p.keepLastValue(c); err != nil {
			return nil, err
		}
		c.saves[head] = (c.loads[middle] || c.loads[tail] && !p.writtenIn(middle, v) || p.restores(v)) && (p.writtenIn(head, v) || initialized)
		if initialized && declaration.stage == middle {
			c.saves[head] = false
		}
		c.saves[middle] = c.loads[tail] && (p.writtenIn(middle, v) || initialized && declaration.stage == middle)
		if c.saves[head] || c.saves[middle] {
			if err := p.findType(c); err != nil {
				return nil, err
			}
			all = append(all, c)
		}
	}
	return all, p.copiesStayReachable(all)
}

// branchOf returns the innermost branch that holds all uses of a variable.
func (p *plan) branchOf(v *syntax.Var) *branch {
	users := slices.DeleteFunc(slices.Clone(p.all), func(s *piece) bool { return !slices.Contains(s.uses, v) })
	within := func(s *piece, outer *branch) bool {
		in := s.in
		for in != nil && in != outer && in.of != nil {
			in = in.of.in
		}
		return in == outer
	}
	for in := users[0].in; in != nil && in.of != nil; in = in.of.in {
		if !slices.ContainsFunc(users, func(s *piece) bool { return !within(s, in) }) {
			return in
		}
	}
	return p.body
}

// keepLastValue has the tail store what the code after the loop reads of a temporary.
func (p *plan) keepLastValue(c *crossing) error {
	v := c.v
	inCopy := p.writtenIn(middle, v) || c.loads[tail] && p.writtenIn(tail, v)
	if !inCopy || !p.isTemporary(v) || !isScalar(v.Type) || !p.leavesValue(v) {
		return nil
	}
	c.kept, c.loads[tail] = true, true
	for i, s := range p.all {
		jumps := s.stage == middle && s.skips || s.stage == tail && s.exits && slices.ContainsFunc(p.all[i:], func(later *piece) bool { return later.writes(v) })
		if jumps || !p.setsFirst(middle, v) && !p.setsFirst(head, v) {
			return declinef("The code after the loop reads %s, which not every iteration sets.", edit.Quote(v.Name))
		}
	}
	return nil
}

func (p *plan) findType(c *crossing) (err error) {
	v := c.v
	if p.Loop.Is("CXXForRangeStmt") && v == p.Header.Counter {
		c.name, c.size = p.iterator, wordSize
		c.kind, c.array = spelling{before: "decltype(" + c.name + ")"}, p.derived(c.name, "batch")
		return nil
	}
	declaredAbove := p.declarationOf(v) == nil
	aliases := !declaredAbove && v.Type.IsReference() && !isTemporaryObject(v.Init) || v.Decl.Is("BindingDecl")
	grows := declaredAbove && v.Type.Class() == "vector" && !p.isTemporary(v) // a copy in each iteration would take quadratic memory
	if c.size = p.storedSize(v.Type, 0); c.size == 0 || c.size > batchBytes/minBatch || aliases || grows {
		return declinef("%s is needed on both sides of the split, but cannot be kept in an array.", edit.Quote(v.Name))
	}
	if !p.cxx && v.Type.IsArray() && p.Loop.Body().Any(func(n *syntax.Node) bool {
		whole := n.Is("UnaryExprOrTypeTraitExpr") || n.IsOp("&") && len(n.Kids) == 1
		return whole && n.Kid(0).Variable() == v && c.loads[p.pieceOf(n).stage]
	}) {
		return declinef("The loop takes the size or the address of the array %s, which is needed on both sides of the split.", edit.Quote(v.Name))
	}
	c.array = p.derived(v.Name, "batch")
	c.kind, err = p.typeOf(v, declaredAbove)
	if slices.ContainsFunc(identifier.FindAllString(c.kind.before+" "+c.kind.after, -1), func(word string) bool {
		return slices.ContainsFunc(p.all, func(s *piece) bool {
			return slices.ContainsFunc(s.declares, func(other *syntax.Var) bool { return other.Name == word && other != v })
		})
	}) {
		return declinef("The type of %s depends on a name that the loop declares; move that above it.", edit.Quote(v.Name))
	}
	return err
}

// copiesStayReachable fails if a stage would reach a variable through a pointer, and so miss its copy.
func (p *plan) copiesStayReachable(all []*crossing) error {
	passesPointer := slices.ContainsFunc(all, func(c *crossing) bool { return mayPoint(c.v.Type) && !p.headerSteps(c.v) })
	for _, s := range p.all {
		for _, a := range s.accesses {
			earlier := s.stage > head && p.writtenIn(head, a.Root) || s.stage == tail && p.writtenIn(middle, a.Root)
			if earlier && !a.Indirect() && p.isCopied(a.Root) && !slices.Contains(p.usedIn(s.stage), a.Root) {
				return declinef("Line %d reaches %s through a pointer, which would miss its copy.", p.line(own(a.Site)), edit.Quote(a.Root.Name))
			}
		}
		var pointed *syntax.Var
		s.node.Walk(func(n *syntax.Node) bool {
			if target := assigned(n); target != nil && mayPoint(target.Type) || n.Is("VarDecl") && mayPoint(n.Type) {
				n.Kid(-1).Walk(func(m *syntax.Node) bool {
					if v := addressOf(m); v != nil && p.isCopied(v) {
						pointed = v
					}
					return true
				})
			}
			return true
		})
		if pointed != nil && passesPointer && s.stage != tail {
			return declinef("Line %d keeps a pointer into %s, which would miss its copy.", p.line(s.node), edit.Quote(pointed.Name))
		}
	}
	return nil
}

func (p *plan) headerSteps(v *syntax.Var) bool { return v == p.Header.Counter }

func mayPoint(kind syntax.Type) bool {
	element, _, _ := strings.Cut(string(kind.Plain()), "[")
	return !syntax.Type(strings.TrimSpace(element)).IsNumber() && !among(kind.Class(), "basic_string string complex")
}

// addressOf returns the variable into whose own memory n points.
func addressOf(n *syntax.Node) *syntax.Var {
	var object *syntax.Node
	switch {
	case n.Op == "ArrayToPointerDecay" && !n.Parent.Is("ArraySubscriptExpr"), n.IsOp("&") && len(n.Kids) == 1:
		object = n.Kid(0).Bare()
	case n.Is("MemberExpr") && !n.Arrow && among(n.Name, "data c_str begin end cbegin cend find"):
		object = n.Kid(0).Bare()
	}
	for {
		if base, _ := object.Bare().Subscript(); base != nil && !base.Type.IsPointer() {
			object = base
		} else if object.Is("MemberExpr") && !object.Arrow {
			object = object.Kid(0).Bare()
		} else {
			return object.Variable()
		}
	}
}
