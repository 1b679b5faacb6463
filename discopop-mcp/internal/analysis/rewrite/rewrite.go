// Package rewrite changes the loops that a pragma alone cannot make parallel.
//
//	suggestions, declined := rewrite.Suggest(analysis, shares)
//
// Each rewrite has a file, with a before and after on top. It matches one
// shape, and declines for one reason at a time. Most rest on one of two
// mechanisms, which is why they combine:
//
//   - stages.go sorts a loop's statements into those that must run in order
//     before the work, the work, and those that must run in order after it.
//   - parts.go gives each part of the iterations a result of its own, and joins them.
package rewrite

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
)

// The kinds of rewrites.
const (
	FirstHit      edit.Kind = "first_hit"
	OrderedOutput edit.Kind = "ordered_output"
	BestWithIndex edit.Kind = "best_with_index"
	OrderedAppend edit.Kind = "ordered_append"
	ThreadCopies  edit.Kind = "thread_copies"
	BucketScatter edit.Kind = "bucket_scatter"
	SecondBuffer  edit.Kind = "second_buffer"
	CountedLoop   edit.Kind = "counted_loop"
	CollectedWalk edit.Kind = "collected_walk"
	SplitLoop     edit.Kind = "split_loop"
	Interchange   edit.Kind = "interchange"
	OneRegion     edit.Kind = "one_region"
	Tasks         edit.Kind = "tasks"
)

// A rewrite is one way to write a loop of some shape.
type rewrite struct {
	kind    edit.Kind
	matches func(*target) bool
	// write returns the code that takes the loop's place.
	write func(*target) (string, error)
}

// The first rewrite that matches names the result, and gives the reason if all decline.
var rewrites = []rewrite{
	{OneRegion, isTimeLoop, inOneRegion},
	{FirstHit, stopsAtHit, inBatches},
	{OrderedOutput, prints, inOrder},
	{OrderedOutput, prints, inBatches},
	{BestWithIndex, keepsBest, inParts},
	{OrderedAppend, appends, inParts},
	{OrderedAppend, appends, inBatches},
	{ThreadCopies, tallies, inParts},
	{BucketScatter, scatters, scatterByCounts},
	{SecondBuffer, readsOldValues, withSecondBuffer},
	{CountedLoop, isCountedWhile, asCountedLoop},
	{CollectedWalk, walks, inBatches},
	{Interchange, isNest, interchanged},
	{SplitLoop, hasSerialPart, inBatches},
}

// Declined says why a loop or a recursion that has the shape of a rewrite was left alone.
type Declined struct {
	evidence.Place
	Kind   edit.Kind
	Reason string
}

// A precondition is one that does not hold, in a sentence for the user.
type precondition string

func (p precondition) Error() string { return string(p) }

func declinef(format string, args ...any) error { return precondition(fmt.Sprintf(format, args...)) }

// errOtherShape ends a rewrite that turns out not to concern the loop.
var errOtherShape = errors.New("the loop has another shape")

// A context is the analysis, with what all rewrites have worked out from it.
type context struct {
	analysis *loops.Analysis
	costs    map[*syntax.Function]float64
	styles   map[*syntax.File]style
}

// minShare is the part of the run time below which no rewrite can make a gain that trials could measure.
const minShare = 0.03

// Suggest returns the rewrites of the loops that take a notable part of the
// run, and of the recursive functions that do according to shares. Suggestions
// whose edits overlap are alternatives. A place with none may be in declined.
func Suggest(a *loops.Analysis, shares map[*syntax.Function]float64) (suggestions []edit.Suggestion, declined []Declined) {
	c := &context{analysis: a, costs: map[*syntax.Function]float64{}, styles: map[*syntax.File]style{}}
	measured := slices.ContainsFunc(a.Loops, func(l *loops.Loop) bool { return l.Entries > 0 || l.Coverage != evidence.NotRun })
	add := func(find func() ([]edit.Suggestion, Declined)) {
		// Clang's tree has hundreds of kinds of nodes. One of an unforeseen shape must cost one rewrite, not the whole call.
		defer func() {
			if cause := recover(); cause != nil {
				slog.Error("cannot rewrite", "cause", cause, "stack", string(debug.Stack()))
			}
		}()
		found, reason := find()
		if suggestions = append(suggestions, found...); len(found) == 0 && reason.Reason != "" {
			declined = append(declined, reason)
		}
	}
	for _, l := range a.Loops {
		if l.Body != nil && (!measured || l.Share >= minShare) && !inParallelLoop(l, map[*loops.Loop]bool{}) {
			add(func() ([]edit.Suggestion, Declined) { return rewritesOf(c, l) })
		}
	}
	for _, fn := range a.Program.Functions {
		if shares[fn] >= minShare {
			add(func() ([]edit.Suggestion, Declined) { return tasksFor(c, fn) })
		}
	}
	// Where a loop round it is rewritten, a reason is of no use.
	return suggestions, slices.DeleteFunc(declined, func(d Declined) bool {
		l := a.At(d.File, d.Line)
		return l != nil && d.Kind != Tasks && slices.ContainsFunc(suggestions, func(s edit.Suggestion) bool {
			outer := a.At(s.Loops[0].File, s.Loops[0].Line)
			return outer != nil && l.Inside(outer)
		})
	})
}

// inParallelLoop reports whether l has a directive, or only runs within loops that have or can take one.
func inParallelLoop(l *loops.Loop, seen map[*loops.Loop]bool) bool {
	if seen[l] {
		return false
	}
	seen[l] = true
	defer delete(seen, l)
	return l.Directive != nil || len(l.Parents) > 0 && len(seen) < maxNesting && !slices.ContainsFunc(l.Parents, func(p *loops.Loop) bool {
		return (!isParallel(p) || tooShort(p)) && !inParallelLoop(p, seen)
	})
}

const maxNesting = 6

// isParallel reports whether a pragma suits l, with no copies of arrays or atomic updates.
func isParallel(l *loops.Loop) bool {
	return l.Verdict == loops.Parallel && len(l.Suggestions) > 0 && !slices.ContainsFunc(l.Findings, func(f *loops.Finding) bool { return f.Kind == loops.Histogram })
}

// tooShort reports whether a loop was seen to have too few iterations to spread.
func tooShort(l *loops.Loop) bool { return l.Longest > 0 && l.Longest < 4 }

func rewritesOf(c *context, l *loops.Loop) (found []edit.Suggestion, declined Declined) {
	// A region in each call of a recursion would be slow; it gets tasks.
	if l.Node.Any(func(n *syntax.Node) bool { return n.IsCall() && n.Callee().Func == l.Func }) {
		return nil, declined
	}
	// The analysis has left out the code that a flag switches off, which a rewrite would move unseen.
	if slices.ContainsFunc(l.Findings, func(f *loops.Finding) bool { return f.Kind == loops.Switch }) {
		return nil, declined
	}
	var forms []form
	for _, instance := range l.Instances {
		forms = append(forms, c.formOf(instance))
	}
	first := newTarget(c, l, forms[0])
	for _, r := range rewrites {
		if r.kind == SplitLoop && len(found) > 0 || !r.matches(first) {
			continue
		}
		s, err := r.apply(c, l, forms)
		var failed precondition
		switch {
		case errors.As(err, &failed) && declined.Reason == "" && !isParallel(l) && (r.kind != SplitLoop || hasCheapSerialPart(l)):
			declined = Declined{l.Place, r.kind, string(failed)}
		case err == nil && !slices.ContainsFunc(found, func(other edit.Suggestion) bool { return slices.Equal(other.Edits, s.Edits) }):
			found = append(found, s)
		}
	}
	return found, declined
}

// apply writes the rewrite, which must come out the same in each instance of a template.
func (r rewrite) apply(c *context, l *loops.Loop, forms []form) (s edit.Suggestion, err error) {
	for i, f := range forms {
		t := newTarget(c, l, f)
		if !r.matches(t) {
			return s, errInstances
		}
		code, err := r.write(t)
		if err = cmp.Or(err, t.replaceable()); err != nil {
			return s, err
		}
		next := t.suggestion(r.kind, code)
		if i > 0 && !slices.Equal(next.Edits, s.Edits) {
			return s, errInstances
		}
		s = next
	}
	return s, nil
}

const errInstances = precondition("The instances of the template need different code.")
