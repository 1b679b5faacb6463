package loops

import (
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/ast"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/profile"
)

// A finding is a blocker with the ways to solve it.
type finding struct {
	Blocker
	site      access.Site
	certainty certainty
	// fixes are alternatives, the best first.
	fixes []fix
	// rejected tells that the compiler refuses any pragma on the loop.
	rejected bool
	// lostIfPrivate tells that the profile saw the variable's value used after the loop.
	lostIfPrivate bool
	// sometimes tells that the last iteration may not set the variable.
	sometimes bool
	// ownStorage tells that the memory is part of the variable, and not behind a pointer.
	ownStorage bool
	// mayReduce marks a chain through other variables, which might be a sum after all.
	mayReduce bool
}

func (q *inquiry) report(kind Kind, name string, at access.Site, c certainty, text, remedy string) *finding {
	if !q.ran(at) {
		c = min(c, latent)
		text += " That code did not run on the profiled input."
	}
	f := &finding{site: at, certainty: c, Blocker: Blocker{
		Kind: kind, Variable: name, FileID: at.Func.File.ID, Line: at.Line(), Text: text, Remedy: remedy, Proven: c == proven,
	}}
	q.findings = append(q.findings, f)
	return f
}

func every(list []*access.Access, holds func(*access.Access) bool) bool {
	return !slices.ContainsFunc(list, func(a *access.Access) bool { return !holds(a) })
}

func find(list []*access.Access, holds func(*access.Access) bool) *access.Access {
	if i := slices.IndexFunc(list, holds); i >= 0 {
		return list[i]
	}
	return nil
}

func isWrite(a *access.Access) bool { return a.Write }
func isRead(a *access.Access) bool  { return !a.Write }

// classify decides what a group of conflicts amounts to.
func (q *inquiry) classify(g *group) {
	w := g.write
	oneRoot := every(g.members, func(a *access.Access) bool { return a.Root == w.Root })
	single := oneRoot && q.Fixed(w.Ref) && every(g.members, func(a *access.Access) bool {
		return !a.Write && len(a.Path) != len(w.Path) || a.Key() == w.Key() || len(a.Path) > len(w.Path) && q.Fixed(a.Ref)
	})
	op := g.members[0].Update
	defer func(before int) {
		for _, f := range q.findings[before:] {
			f.ownStorage = !w.Indirect() && !q.FollowsCounter(w.Ref) && every(g.all, func(a *access.Access) bool { return !a.Remote })
		}
	}(len(q.findings))
	switch {
	case q.stepsLoop(g) || oneRoot && q.onlyThroughCarriedScalar(w) && every(g.members, isWrite):
		// The loop's form, or the cursor, is the blocker.
	case w.Guessed:
		q.explainGuess(g)
	case op != "" && oneRoot && every(g.members, func(a *access.Access) bool { return a.Update == op }):
		q.reduce(g, op, single)
	case single && !q.isBuffer(g):
		q.classifySingle(g)
	case oneRoot && q.isScratch(g):
		g.members = g.all
		q.privatizeBuffer(g)
	default:
		q.explainConflicts(g)
	}
}

// stepsLoop reports whether the group is the counter of a loop that lacks a canonical header.
func (q *inquiry) stepsLoop(g *group) bool {
	w := g.write
	return q.Header.Flaw != "" && len(w.Path) == 0 && every(g.members, func(a *access.Access) bool { return !a.Write || a.Step != 0 && a.Guard == nil }) &&
		slices.ContainsFunc(q.Loop.Kids, func(part *ast.Node) bool { return part != q.Loop.Body() && part.Uses(w.Root) })
}

// isBuffer reports whether the group is a library container, rather than a single value.
func (q *inquiry) isBuffer(g *group) bool {
	t := g.write.Node.Type
	return g.write.Library != "" && g.write.Library != access.Generator && !t.IsNumber() && !t.IsPointer() &&
		!every(g.members, func(a *access.Access) bool { return !a.Write || a.Library == "operator=" || a.Library == "" })
}

// flowOf returns the group's best evidence that an iteration reads what an earlier one wrote.
func (g *group) flow() (best conflict) {
	for _, c := range g.conflicts {
		if c.ordered && c.kind() == profile.RAW && c.certainty > best.certainty {
			best = c
		}
	}
	return best
}

// classifySingle handles a scalar, or any one place that all iterations use.
func (q *inquiry) classifySingle(g *group) {
	w := g.write
	exposed := find(g.members, func(a *access.Access) bool {
		// A read of the whole struct follows a write of this field.
		whole := len(a.Path) < len(w.Path) && q.order[w] < q.order[a] && w.In == nil && w.Guard == nil
		return !a.Write && !a.Covered && !whole
	})
	flow := g.flow()
	if f, ok := q.modularSum(g); ok {
		q.explainReduction(g, "+", true, []fix{f}).fixes = []fix{f}
		return
	}
	switch {
	case exposed == nil:
	case q.order[exposed] < q.order[find(g.members, isWrite)]:
		q.chain(g, exposed, max(g.certainty(), flow.certainty))
		return
	case flow.certainty != 0:
		// For plain locals the profile lists what may flow, not what did.
		q.chain(g, flow.second, min(flow.certainty, latent))
		return
	case !q.watched(w) || !q.watched(exposed) || q.enters[exposed] && len(w.Path) == 0 && !w.Root.Type.IsArray():
		// Perhaps the write does always come first: a trial of a private copy will tell.
		q.chain(g, exposed, doubted)
		if len(q.findings[len(q.findings)-1].fixes) > 0 {
			return
		}
	}
	if constant := w.Constant; constant != "" && every(g.members, func(a *access.Access) bool { return a.Constant == constant }) {
		if op := flagOperators[constant]; op != "" && w.Guard != nil && w.Node.Type.IsInteger() && q.holdsTruthValues(w) {
			q.reduce(g, op, true)
			return
		}
	}
	q.privatizeSingle(g)
}

// holdsTruthValues reports whether the function gives a variable no value but 0 and 1, all that && and || keep.
func (q *inquiry) holdsTruthValues(w *access.Access) bool {
	if len(w.Path) > 0 || w.Node.Type.IsBool() {
		return w.Node.Type.IsBool() || !w.Node.Is("ArraySubscriptExpr")
	}
	values := q.assignments(w.Root)
	if w.Root.Init != nil {
		values = append(values, w.Root.Init)
	}
	return !slices.ContainsFunc(values, func(n *ast.Node) bool { return n == nil || flagOperators[n.Uncast().Op] == "" })
}

// flagOperators gives the reduction that has the effect of only ever storing one truth value.
var flagOperators = map[string]string{"1": "||", "true": "||", "0": "&&", "false": "&&"}

// liveAfter reports whether the value that the loop leaves may be used, and whether the profile saw that.
func (q *inquiry) liveAfter(g *group) (live, seen bool) {
	w := g.write
	seen = slices.ContainsFunc(g.all, func(a *access.Access) bool { return q.leaves[a] })
	v := w.Root
	local := v.Owner == q.Func && !v.Static && !v.Type.IsReference() && !w.Indirect()
	switch {
	case local && len(w.Path) == 0 && !q.escapes(v):
		live = q.ReadAfter(v)
		return live, live && seen
	case seen:
		// The profiler misses a memset in between, so it is sure only of a single value.
		return !local || q.escapes(v) || q.ReadAfter(v), q.Fixed(w.Ref) && w.Library == ""
	case local && (!q.watched(w) || q.isBuffer(g)):
		return q.ReadAfter(v), false
	}
	// What the loop writes and never reads can only be meant for later.
	return !slices.ContainsFunc(g.all, isRead) && (!local || q.ReadAfter(v)), false
}

// escapes reports whether the function keeps the address of v, or captures it.
func (q *inquiry) escapes(v *ast.Var) bool {
	return q.Func.Body.Any(func(n *ast.Node) bool {
		switch {
		case n.Is("LambdaExpr"):
			return n.Uses(v) && !q.Loop.Holds(n)
		case n.Is("VarDecl") && n.Type.IsReference():
			return n.Kid(0).Variable() == v && !n.Implicit
		}
		if n.Op == "ArrayToPointerDecay" && n.Kid(0).Variable() == v {
			return n.Parent.Is("VarDecl") || n.Parent.IsOp("=", "+")
		}
		return n.IsOp("&") && len(n.Kids) == 1 && n.Kid(0).Variable() == v && !n.Parent.IsCall() && !n.Parent.Parent.IsCall()
	})
}

// isScratch reports whether each iteration fills the memory before it reads it.
func (q *inquiry) isScratch(g *group) bool {
	first := g.all[0]
	resets := first.Library != "" && first.Guard == nil && q.Compare(first.Ref, first.Ref).Kind == access.Same
	// A search of what the iteration has stored so far comes first in the text, but reads nothing older.
	searches := first.In != nil && !q.sameEverywhere(g) && every(g.all, func(a *access.Access) bool { return q.watched(a) && !q.enters[a] })
	if !first.Write && !searches || first.Loose() || !resets && slices.ContainsFunc(g.all, func(a *access.Access) bool { return a.Write && q.FollowsCounter(a.Ref) }) {
		return false
	}
	if g.flow().certainty != 0 && !resets {
		return false
	}
	if q.sameEverywhere(g) {
		return true
	}
	live, _ := q.liveAfter(g)
	return (!live || resets) && slices.ContainsFunc(g.members, isRead) && (resets || q.watched(first))
}

// sameEverywhere reports whether every iteration writes the same elements.
func (q *inquiry) sameEverywhere(g *group) bool {
	return every(g.members, func(a *access.Access) bool { return !a.Write || q.Compare(a.Ref, a.Ref).Kind == access.Same })
}
