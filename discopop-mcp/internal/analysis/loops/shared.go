package loops

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
)

// shared is a written variable, or a field of one, in which iterations conflict.
type shared struct {
	*Loop
	write     *access.Access
	conflicts []conflict
	certainty Certainty // of the surest conflict
	// members are the accesses in the conflicts, and all those to the variable; both in program order.
	members, all []*access.Access
	// oneName tells that no alias is involved, and single that the accesses are also to one fixed place.
	oneName, single bool
	// update is the reduction operator, if every member is part of such an update.
	update string
	// exposed is a read of a single value that may get an earlier iteration's, or nil.
	exposed *access.Access
	// listed is the variable as a clause can name it, or nil; part leads from there to the memory in conflict.
	listed *syntax.Var
	part   []access.Step
	// fate is that of the value which the loop leaves, found when a rule first asks.
	fate func() fate
}

// sharedVariables groups the loop's conflicts by what is written.
func sharedVariables(l *Loop) []*shared {
	byRoot := map[*syntax.Var][]*access.Access{}
	var roots []*syntax.Var
	for _, a := range l.Accesses {
		if !a.Private() && !isCounter(l, a) {
			if byRoot[a.Root] = append(byRoot[a.Root], a); len(byRoot[a.Root]) == 1 {
				roots = append(roots, a.Root)
			}
		}
	}
	var conflicts []conflict
	for _, root := range roots {
		conflicts = append(conflicts, subscriptConflicts(l, byRoot[root])...)
	}
	var all []*shared
	for _, c := range slices.Concat(conflicts, aliasConflicts(l), observedConflicts(l)) {
		write := c.first
		if !write.Write || c.second.Write && len(c.second.Path) < len(write.Path) {
			write = c.second
		}
		// The parts of something that is also written whole belong to it.
		for _, a := range byRoot[write.Root] {
			if a.Write && len(a.Path) < len(write.Path) && a.Meets(write.Ref) {
				write = a
			}
		}
		v := find(all, func(v *shared) bool { return v.write.Root == write.Root && v.write.Shape() == write.Shape() })
		if v == nil {
			v = &shared{Loop: l, write: write, all: filter(byRoot[write.Root], func(a *access.Access) bool { return a.Meets(write.Ref) })}
			all = append(all, v)
		}
		v.conflicts, v.certainty = append(v.conflicts, c), max(v.certainty, c.certainty)
		if c.certainty == Proven && c.overlap.Kind == access.Shifted {
			end := func(a *access.Access) evidence.Access {
				return evidence.Access{Place: a.Func.File.Place(a.Node.Begin)}
			}
			l.Carried = append(l.Carried, evidence.Dependence{Kind: c.kind(), Source: end(c.first), Sink: end(c.second), Variable: c.second.Root.Name, Distance: c.overlap.Distance})
		}
	}
	for _, v := range all {
		v.findMembers()
		v.findShape()
		v.findListing()
		v.fate = sync.OnceValue(v.findFate)
	}
	slices.SortStableFunc(all, func(a, b *shared) int { return byOrder(a.write, b.write) })
	return all
}

func (v *shared) findMembers() {
	// A mere suspicion must not turn a plain sum into a blocker of another kind.
	if v.certainty == Proven && v.write.Update != "" && v.Fixed(v.write.Ref) {
		v.conflicts = slices.DeleteFunc(v.conflicts, func(c conflict) bool { return c.certainty == Doubted && c.overlap.Kind == access.Unknown })
	}
	places := map[string]bool{}
	for _, c := range v.conflicts {
		for _, a := range []*access.Access{c.first, c.second} {
			v.members, places[a.Key()] = append(v.members, a), places[a.Key()] || a.Root == v.write.Root
		}
	}
	v.members = append(v.members, filter(v.all, func(a *access.Access) bool { return places[a.Key()] })...)
	slices.SortFunc(v.members, byOrder)
	v.members = slices.Compact(v.members)
}

func (v *shared) findShape() {
	w := v.write
	v.oneName = every(v.members, func(a *access.Access) bool { return a.Root == w.Root })
	v.single = v.oneName && v.Fixed(w.Ref) && every(v.members, func(a *access.Access) bool {
		readsPartOrWhole := !a.Write && len(a.Path) != len(w.Path)
		fixedPart := len(a.Path) > len(w.Path) && v.Fixed(a.Ref)
		return a.Key() == w.Key() || readsPartOrWhole || fixedPart
	})
	if v.oneName && every(v.members, func(a *access.Access) bool { return a.Update == w.Update }) && !some(v.members, v.cutsShort) {
		v.update = w.Update
	}
	if v.isValue() {
		v.exposed = find(v.members, func(a *access.Access) bool {
			wholeAfterField := len(a.Path) < len(w.Path) && w.Order < a.Order && w.In == nil && w.Guard == nil
			return !a.Write && !a.Covered && !wholeAfterField && !some(v.members, func(w *access.Access) bool { return setUnderSameConditions(v.Loop, w, a) })
		})
	}
}

// cutsShort reports whether an update's short circuit decides whether something else happens.
//
//	ok = ok && store(i);
func (v *shared) cutsShort(update *access.Access) bool {
	if update.Update != "&&" && update.Update != "||" || update.Assignment == nil {
		return false
	}
	return some(v.Accesses, func(a *access.Access) bool {
		return a.Write && !a.Private() && a != update && update.Assignment.Holds(cmp.Or(a.Via, a.Node))
	})
}

// mayBeNamedUnseen reports whether a function that the loop reaches on another input may name a global.
func (v *shared) mayBeNamedUnseen() bool {
	root, program := v.write.Root, v.analysis.Program
	unseenCalls := v.Cut || len(v.Dispatches) > 0 || len(effects(v.Loop, access.Opaque)) > 0
	if global := root.Owner == nil && root.Static; !global || !unseenCalls {
		return false
	}
	return !program.SeesAll(root.Name) || some(program.Functions, func(fn *syntax.Function) bool {
		return fn != v.Func && fn.Body.Uses(root) && v.index.mayBeCalledIndirectly(fn)
	})
}

// findListing looks for the name by which a clause reaches every access. Only a whole
// variable or a member of *this will do, and only if no callee names it itself.
func (v *shared) findListing() {
	switch w := v.write; {
	case w.Fresh || some(v.all, isRemote) || v.mayBeNamedUnseen():
	case w.Root == access.This && len(w.Path) > 0:
		v.listed, v.part = v.lookUp(w.Path[0].Field), w.Path[1:]
		if v.listed != nil && !v.listed.Field {
			v.listed = nil
		}
	case w.Root != access.This && !w.Root.ThreadLocal && v.inScope(w.Root):
		v.listed, v.part = w.Root, w.Path
	}
}

// whole reports whether a clause can name just the memory in conflict.
func (v *shared) whole() bool { return v.listed != nil && len(v.part) == 0 }

// isContainer reports whether the library changes the variable, other than by assigning it.
func (v *shared) isContainer() bool {
	changes := func(a *access.Access) bool {
		return a.Write && !slices.Contains([]string{"", "operator=", access.Generator}, a.Library)
	}
	byLibrary := v.write.Library != "" && v.write.Library != access.Generator
	return byLibrary && !isScalar(v.write.Node.Type) && some(v.members, changes)
}

// isValue reports whether the variable is a scalar or the like, and more than a reduction.
func (v *shared) isValue() bool { return v.single && v.update == "" && !v.isContainer() }

// isBuffer reports whether the variable is an array or container, and more than a reduction.
func (v *shared) isBuffer() bool { return v.oneName && v.update == "" && !v.isValue() }

// alwaysSet reports whether every iteration writes the variable.
func (v *shared) alwaysSet() bool {
	return some(v.members, func(a *access.Access) bool { return a.Write && v.AlwaysAssigned(a) })
}

// copyLosesNothing reports whether a copy of the listed variable ends the conflict, and holds no other result.
//
//	s.t = a[i]; s.out[i] = s.t;   // a private s would lose s.out
func (v *shared) copyLosesNothing() bool {
	if v.listed == nil || some(v.part, func(s access.Step) bool { return s.Pointer }) {
		return false
	}
	listed := &access.Ref{Root: v.write.Root, Path: v.write.Path[:len(v.write.Path)-len(v.part)]}
	return len(v.part) == 0 || every(v.Accesses, func(a *access.Access) bool {
		temporary := a.Update == "" && !v.FollowsCounter(a.Ref) && v.run.leaves[a] == v.run.leaves[v.write]
		return !a.Meets(listed) || !a.Remote && (!a.Write || temporary || slices.Contains(v.members, a))
	})
}

// selfContained reports whether the source shows that an iteration reads only the elements that it has set.
func (v *shared) selfContained() bool {
	return every(v.Accesses, func(r *access.Access) bool {
		if elsewhere := r.Root != v.write.Root || v.write.Indirect() && !r.Meets(v.write.Ref); elsewhere || r.Write {
			return true
		}
		return !v.run.enters[r] && some(filter(v.members, isWrite), func(w *access.Access) bool { return covers(v.Loop, w, r) })
	})
}

// covers reports whether a write sets all that a read may use.
//
//	for (j = 0; j < m; j++) row[j] = ...; for (j = 0; j < m; j++) sum += row[j];
func covers(l *Loop, w, r *access.Access) bool {
	filled, read := l.Sweep(w), l.Sweep(r)
	switch {
	case w.Guard != nil || !w.Meets(r.Ref):
		return false
	case r.Covered || w.Library == "memset":
		return true
	case filled == nil || read == nil || len(w.Path) != 1:
		return false
	}
	a, b := filled.Header, read.Header
	return a.Test == b.Test && syntax.Same(a.Start, b.Start) && syntax.Same(a.Bound, b.Bound)
}

// setUnderSameConditions reports whether the write has come first whenever the read runs.
//
//	if (scaled) f = scale(i); ...; if (scaled) a[i] *= f;
func setUnderSameConditions(l *Loop, w, r *access.Access) bool {
	earlier := w.Write && w.Order < r.Order && w.Key() == r.Key()
	alongside := w.In == nil && w.Via == r.Via
	return earlier && alongside && holdsAt(l, w.Guard, r)
}

// holdsAt reports whether an access runs only if the code under a guard has run.
func holdsAt(l *Loop, g *access.Guard, a *access.Access) bool {
	for ; g != nil; g = g.Outer {
		cond, holds := conditionOf(g), false
		for again := a.Guard; again != nil; again = again.Outer {
			repeated := cond != nil && g.Func == l.Func && syntax.Same(cond, conditionOf(again))
			holds = holds || again == g || repeated && !changesBefore(l, cond, a)
		}
		if !holds {
			return false
		}
	}
	return true
}

// changesBefore reports whether a condition may have another value by the time of an access.
func changesBefore(l *Loop, cond *syntax.Node, later *access.Access) bool {
	return cond.Any((*syntax.Node).IsCall) || some(l.Accesses, func(read *access.Access) bool {
		return cond.Holds(read.Node) && read.Order < later.Order && some(l.Accesses[read.Order:later.Order], func(a *access.Access) bool { return a.Write && a.Meets(read.Ref) })
	})
}

// found reports the variable at one of its accesses, and returns true for the rule that applied.
func (v *shared) found(kind Kind, at *access.Access, c Certainty, text, remedy string, fixes ...Fix) bool {
	f := v.report(kind, at.Name(), at.Site, c, text, remedy, fixes...)
	f.Accesses, f.shared = v.members, v
	return true
}

// ownCopyRemedy advises on memory that a callee names itself, which no clause can reach.
func (v *shared) ownCopyRemedy(otherwise string) string {
	if remote := find(v.all, isRemote); remote != nil {
		return fmt.Sprintf("No clause reaches it inside %s: make it a local variable there, pass each thread's own copy in, or declare it thread-local.", remote.Func.Name)
	}
	return otherwise
}
