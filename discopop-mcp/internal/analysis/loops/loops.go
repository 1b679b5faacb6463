// Package loops judges loops: it says what blocks each, and writes the pragma that it needs.
//
//	for _, l := range loops.Analyze(program, evidence).Loops { ... l.Verdict, l.Blockers, l.Suggestions ... }
//
// A verdict is a pure function of the syntax and the evidence. The facts come first: what an
// iteration accesses (package access), what the run showed of that (observed.go), and where
// iterations conflict (conflict.go). Then the rules, one in each rule_*.go, turn them into findings.
package loops

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
)

// An Analysis is safe for concurrent use, apart from [Analysis.Of] and [Loop.NewName].
type Analysis struct {
	// Loops are ordered by file and place.
	Loops []*Loop
	// Warnings name what could not be analysed.
	Warnings []string
	Program  *syntax.Program
	*access.Graph

	index    *index
	executed access.Places
	loopOf   map[*syntax.Node]*Loop
	names    edit.Names
}

// A Verdict sums up a loop.
type Verdict string

// The verdicts.
const (
	// Parallel: nothing was found that Pragma does not handle. That is no proof.
	Parallel Verdict = "parallel"
	// Doubtful: there are signs of a conflict that neither the run nor the source settles.
	Doubtful Verdict = "doubtful"
	// Blocked: the loop needs a rewrite, or must stay serial.
	Blocked Verdict = "blocked"
)

// A Loop is a loop of the source, with its evidence and its verdict.
// If the evidence has no times, Share is estimated from the counts.
type Loop struct {
	evidence.Loop
	EndLine  int
	Function string
	// Parents are the loops directly around this one, also in the functions that call it, and Children those in it.
	Parents, Children []*Loop
	Verdict           Verdict
	// Suggestions are alternatives, the best first. Pragma is the first one's, or "".
	Suggestions []edit.Suggestion
	Pragma      string
	// Blockers are the Findings as a reader wants them: the unsolved ones first.
	Blockers []Blocker
	// Unobserved has a sentence for each thing that the run could not show.
	Unobserved []string
	// Directive is the OpenMP directive that the loop has already, or nil.
	Directive *Directive

	// Instances has the loop as judged in each instance of its template, or just once. The Loop is the worst of them.
	Instances []*Loop
	Func      *syntax.Function
	Node      *syntax.Node
	*access.Body
	Findings []*Finding
	// Premises has the run-time tests and the assumptions that any parallel form of the loop needs.
	Premises Fix
	// Carried are the dependences that lead from one iteration to a later one, by the run or by the subscripts.
	Carried []evidence.Dependence

	analysis  *Analysis
	index     *index
	file      *syntax.File
	run       *observed
	undecided []*access.Access // writes that only the input keeps apart
	declared  []string         // the locals that our edits declare
	outermost bool             // also runs outside any other loop
	cost      float64          // of one iteration, without inner loops
}

// A Blocker is one reason why a bare `parallel for` would be wrong on a loop.
type Blocker struct {
	Kind Kind
	// Variable is the source's name for the memory or function concerned, or "".
	Variable string
	File     string
	Line     int
	// Text says what goes wrong, and Remedy what is usually done about it.
	Text, Remedy string
	// Proven is false if the profiled input did not show the conflict.
	Proven bool
	// Solved tells that a clause or edit of ours handles it.
	Solved bool
}

// A Kind classes blockers.
type Kind string

// The kinds of blockers.
const (
	Flow       Kind = "flow_dependence"
	Anti       Kind = "anti_dependence"
	Overwrite  Kind = "output_dependence"
	Recurrence Kind = "recurrence"
	Scatter    Kind = "scatter"
	Reduction  Kind = "reduction"
	Histogram  Kind = "histogram"
	Temporary  Kind = "shared_temporary"
	Scratch    Kind = "scratch_buffer"
	LastValue  Kind = "last_value"
	Container  Kind = "shared_container"
	Printing   Kind = "input_output"
	Library    Kind = "library_state"
	EarlyExit  Kind = "early_exit"
	Switch     Kind = "switched_off_code"
	Form       Kind = "loop_form"
)

// Analyze judges the loops that the evidence lists, or every loop if it is nil.
func Analyze(program *syntax.Program, ev *evidence.Evidence) *Analysis {
	a := newAnalysis(program, cmp.Or(ev, &evidence.Evidence{}))
	a.find(ev)
	a.link()
	for _, l := range a.Loops {
		l.judgeInstances()
	}
	for _, l := range a.Loops {
		pointInwards(l)
		if hasBareCR(l.file) {
			warning := fmt.Sprintf("The lines of %s end in a bare CR, which a patch cannot describe, so its loops get no suggestions. Convert them to LF.", filepath.Base(l.File))
			a.Warnings = distinct(append(a.Warnings, warning))
		}
	}
	return a
}

func newAnalysis(program *syntax.Program, ev *evidence.Evidence) *Analysis {
	executed := [][]evidence.Place{ev.Executed}
	for _, l := range ev.Loops {
		executed = append(executed, l.Seen)
	}
	return &Analysis{
		Program: program, Graph: access.NewGraph(program, ev), executed: access.NewPlaces(executed...),
		index: newIndex(program), loopOf: map[*syntax.Node]*Loop{}, names: edit.Names{},
	}
}

// find pairs the loops of the syntax with those of the evidence. The loops of one macro share a place, and are paired in order.
func (a *Analysis) find(ev *evidence.Evidence) {
	listed := map[evidence.Place][]*Loop{}
	if ev != nil {
		for _, l := range ev.Loops {
			listed[l.Place] = append(listed[l.Place], &Loop{Loop: l})
		}
	}
	for _, fn := range a.Program.Functions {
		paired := map[evidence.Place]int{}
		for _, n := range access.Loops(fn) {
			place := fn.File.Place(n.Begin)
			key := place
			if ev == nil && paired[key] == len(listed[key]) {
				listed[key] = append(listed[key], &Loop{Loop: evidence.Loop{Coverage: evidence.NotRun}})
			} else if listed[key] == nil {
				key.Column = 0
			}
			if paired[key]++; paired[key] > len(listed[key]) {
				continue
			}
			l := listed[key][paired[key]-1]
			instance := a.newLoop(fn, n, l.Loop)
			if l.Instances == nil {
				*l = *instance
				a.Loops = append(a.Loops, l)
			}
			a.loopOf[n], l.Instances = l, append(l.Instances, instance)
		}
	}
	slices.SortStableFunc(a.Loops, func(x, y *Loop) int { return x.Place.Compare(y.Place) })
}

func (a *Analysis) newLoop(fn *syntax.Function, n *syntax.Node, ev evidence.Loop) *Loop {
	_, end := fn.File.Span(n)
	ev.Place = fn.File.Place(n.Begin)
	l := &Loop{Loop: ev, EndLine: fn.File.Line(max(end-1, n.Begin)), Function: fn.Name, Func: fn, Node: n, analysis: a, index: a.index, file: fn.File}
	if directives := DirectivesOf(fn.File, n); directives != nil {
		l.Directive = directives[len(directives)-1]
	}
	return l
}

// Of returns the verdict on any loop statement of fn, even one that the caller has put together.
// It has the evidence of the loop that begins at the same place, if there is one.
func (a *Analysis) Of(fn *syntax.Function, n *syntax.Node) *Loop {
	if l := a.loopOf[n]; l != nil {
		return l
	}
	l := a.newLoop(fn, n, evidence.Loop{Coverage: evidence.NotRun})
	if i := slices.IndexFunc(a.Loops, func(known *Loop) bool { return known.Place == l.Place }); i >= 0 {
		l.Loop, l.Parents, l.Children = a.Loops[i].Loop, a.Loops[i].Parents, a.Loops[i].Children
	}
	l.Instances = []*Loop{new(*l)}
	l.judgeInstances()
	return l
}

// At returns the first loop that starts on a line, or nil. a may be nil.
func (a *Analysis) At(file string, line int) *Loop {
	if a == nil {
		return nil
	}
	i, _ := slices.BinarySearchFunc(a.Loops, evidence.Place{File: file, Line: line}, func(l *Loop, at evidence.Place) int { return l.Place.Compare(at) })
	if i == len(a.Loops) || a.Loops[i].File != file || a.Loops[i].Line != line {
		return nil
	}
	return a.Loops[i]
}

// Overlapping returns the loops that have a line from first to last, shortest first.
func (a *Analysis) Overlapping(file string, first, last int) []*Loop {
	found := slices.DeleteFunc(slices.Clone(a.Loops), func(l *Loop) bool { return l.File != file || l.Line > last || l.EndLine < first })
	slices.SortFunc(found, func(x, y *Loop) int {
		return cmp.Or(cmp.Compare(x.EndLine-x.Line, y.EndLine-y.Line), y.Place.Compare(x.Place))
	})
	return found
}
