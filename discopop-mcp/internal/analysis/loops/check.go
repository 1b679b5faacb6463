package loops

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// A Fault is a reason why a directive with certain clauses is wrong on a loop.
type Fault struct {
	Text      string
	Certainty Certainty
	// Finding is what the clauses leave unsolved. It is nil if a clause itself does the harm.
	Finding *Finding
}

// collapsed is the kind of the clause that collapse implies for an inner counter.
const collapsed = "collapsed"

// Check returns the faults of a `parallel for` with these clauses that collapses so many loops, the surest first.
func (l *Loop) Check(clauses []Clause, collapse int) (faults []Fault) {
	nest, clauses := []*Loop{l}, slices.Clone(clauses)
	for inner := l.firstInner(); inner != nil && inner.Header.Counter != nil && len(nest) < collapse; inner = inner.firstInner() {
		nest, clauses = append(nest, inner), append(clauses, Clause{collapsed, "", inner.Header.Counter.Name})
	}
	for _, level := range nest {
		for _, f := range level.Findings {
			faults = append(faults, f.leftBy(clauses))
		}
		for _, c := range clauses {
			faults = append(faults, harmOf(level, c, clauses))
		}
	}
	slices.SortStableFunc(faults, func(a, b Fault) int { return cmp.Compare(b.Certainty, a.Certainty) })
	return filter(faults, func(f Fault) bool { return f.Certainty != 0 })
}

// clauses returns those that solve the finding, if clauses alone do.
func (f *Finding) clauses() []Clause {
	if !f.Solved || !f.Fixes[0].OnlyClauses() {
		return nil
	}
	return f.Fixes[0].Clauses
}

// leftBy returns what the given clauses leave of the finding.
func (f *Finding) leftBy(given []Clause) Fault {
	name, needed := f.Variable, f.clauses()
	if needed != nil {
		name = needed[0].Name()
	}
	listedIn := func(kinds ...string) Clause {
		return find(given, func(c Clause) bool { return c.Name() == name && slices.Contains(kinds, c.Kind) })
	}
	reduction := listedIn("reduction").Modifier
	copied, last := listedIn("private", "firstprivate", "lastprivate", collapsed).Kind != "", listedIn("lastprivate").Kind != ""
	// A library may overwrite an array unseen, so the run is sure only of a single value.
	lost := f.Kind == LastValue && f.shared != nil && f.shared.isValue() && f.shared.shownUsed()
	fault := Fault{f.Text, f.Certainty, f}
	switch {
	case needed != nil && every(needed, func(c Clause) bool { return slices.Contains(given, c) || c.Kind == "private" && copied }):
		return Fault{}
	case f.Solved && len(f.Fixes[0].Requires) > 0 && (copied || reduction != ""):
		fault.Text, fault.Certainty = fmt.Sprintf("Its copies of %s would overflow the threads' stacks at a larger size.", edit.Quote(name)), Latent
	case copied && lost && !f.shared.alwaysSet():
		fault.Certainty = Proven // OpenMP leaves the value unspecified, whatever a trial shows
	case reduction != "" && needed != nil && needed[0].Kind == "reduction":
		want := needed[0].Modifier
		fault.Text = fmt.Sprintf("It combines %s with `%s`, but the loop needs `%s`.", edit.Quote(name), reduction, want)
		if want == "||" || want == "&&" {
			fault.Certainty = Doubted // truth values can be combined in several ways
		}
	case reduction != "" && (f.copyHelps() || f.passesThroughVariable()), copied && f.copyHelps() && (last || !lost):
		fault.Certainty = min(f.Certainty, Latent)
	}
	return fault
}

// copyHelps reports whether a copy for each thread may end the conflict, which then passes no value on.
func (f *Finding) copyHelps() bool {
	if f.clauses() != nil || f.shared == nil {
		return f.Kind == Temporary || f.Kind == Scratch || f.Kind == LastValue
	}
	v := f.shared
	ownStorage := !v.write.Indirect() && !v.FollowsCounter(v.write.Ref) && !some(v.all, isRemote)
	return ownStorage && slices.Contains([]Kind{Temporary, Scratch, LastValue, Anti, Overwrite}, f.Kind)
}

// passesThroughVariable reports whether a recurrence may be a sum after all.
//
//	t = sum + a[i]; sum = t;
func (f *Finding) passesThroughVariable() bool {
	return f.Kind == Recurrence && some(f.Accesses, func(a *access.Access) bool {
		return a.Write && a.Assignment.IsOp("=") && a.Assignment.Kid(1).Variable() != nil
	})
}

// harmOf tells whether a private copy loses a result, or a value from before the loop.
func harmOf(l *Loop, c Clause, all []Clause) Fault {
	switch use := l.UseOf(c.Item); {
	case !strings.HasSuffix(c.Kind, "private"):
	case use.Result:
		return Fault{Text: fmt.Sprintf("It makes %s private, but the loop's results in it are read afterwards.", edit.Quote(c.Item)), Certainty: Proven}
	case !use.Written && !use.Counter && !slices.Contains(all, Clause{"firstprivate", "", c.Item}):
		return Fault{Text: fmt.Sprintf("It makes %s private, but the loop reads the value that it had before.", edit.Quote(c.Item)), Certainty: use.Read}
	}
	return Fault{}
}

// A Use tells what a loop does with a variable itself, rather than with what it points to.
type Use struct {
	// Var is nil if a clause on the loop cannot have the name.
	Var *syntax.Var
	// Read is Proven if the run read the variable in the loop, and 0 if the loop never does.
	Read             Certainty
	Written, Counter bool
	// Result tells that the run showed what the iterations store in it being read later.
	Result bool
}

// UseOf looks up a name in a clause on the loop.
func (l *Loop) UseOf(name string) Use {
	use := Use{Var: l.lookUp(name), Counter: l.Header.Counter != nil && l.Header.Counter.Name == name}
	for _, a := range l.Accesses {
		root, path := a.Root.Name, a.Path
		if a.Root == access.This && len(path) > 0 {
			root, path = path[0].Field, path[1:]
		}
		if root != name || a.Fresh || use.Var == nil && !a.Root.Static {
			continue
		}
		use.Var = cmp.Or(use.Var, a.Root)
		own := !some(path, func(step access.Step) bool { return step.Pointer })
		switch {
		case a.Write && own:
			use.Written, use.Result = true, use.Result || l.run.leaves[a] && l.FollowsCounter(a.Ref)
		case l.Cut || a.Remote || !l.run.reached(a.Site):
			use.Read = max(use.Read, Latent)
		default:
			use.Read = Proven
		}
	}
	return use
}
