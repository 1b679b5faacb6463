package loops

import (
	"cmp"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// A Certainty tells how well a finding is established.
type Certainty int

// The degrees of certainty.
const (
	// Doubted: there are signs, and no more.
	Doubted Certainty = iota + 1
	// Latent: the source shows it, but the profiled input did not.
	Latent
	Proven
)

// A Finding is a blocker with the ways to solve it.
type Finding struct {
	Blocker
	Site      access.Site
	Certainty Certainty
	// Accesses are those in conflict, in program order.
	Accesses []*access.Access
	// Fixes are alternatives, the best first. Without any, the finding blocks the loop.
	Fixes []Fix
	// Refused tells that compilers refuse any pragma on the loop as it is, and Exception that the early exit is one.
	Refused, Exception bool

	shared *shared // nil unless it is about a variable
}

// A rule on the whole loop reports what it finds. A rule on a shared variable also tells whether it applied:
// the first that does settles the variable. Each adds itself here, from its own file.
var (
	loopRules     []func(*Loop)
	variableRules [stages][]func(*shared) bool
)

// The rules on variables are tried stage by stage. Those of one stage exclude each other.
const (
	firstOfAll = iota
	specialCase
	usualCase
	otherwise
	stages
)

func onLoop(rule func(*Loop)) { loopRules = append(loopRules, rule) }

func onVariable(stage int, rule func(*shared) bool) {
	variableRules[stage] = append(variableRules[stage], rule)
}

func (l *Loop) judgeInstances() {
	for _, instance := range l.Instances {
		instance.Share, instance.Parents, instance.Children, instance.outermost, instance.cost = l.Share, l.Parents, l.Children, l.outermost, l.cost
		instance.judge()
	}
	instances := l.Instances
	*l = *slices.MaxFunc(instances, func(x, y *Loop) int { return cmp.Compare(x.severity(), y.severity()) })
	l.Instances = instances
}

func (l *Loop) judge() {
	// Clang's tree has hundreds of kinds of nodes. One of an unforeseen shape must cost one verdict, not the whole call.
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("cannot judge a loop", "file", l.File, "line", l.Line, "cause", cause, "stack", string(debug.Stack()))
			l.Body, l.Findings, l.Suggestions = &access.Body{Func: l.Func, Loop: l.Node, Cut: true}, nil, nil
			l.Verdict, l.Unobserved = Doubtful, []string{"The loop's source could not be analysed."}
			l.analysis.Warnings = append(l.analysis.Warnings, fmt.Sprintf("The loop on line %d in %s could not be analysed.", l.Line, l.Function))
		}
	}()
	l.applyRules(nil)
	excludeSwitchedOffCode(l)
	unexplainedDependence(l)
	statePremises(l)
	switch severity := l.severity(); {
	case severity > Doubted:
		l.Verdict = Blocked
	case severity == Doubted || l.Cut:
		l.Verdict = Doubtful
	default:
		l.Verdict = Parallel
	}
	l.Unobserved, l.Blockers = unobserved(l), blockers(l)
	if l.Verdict != Blocked {
		l.suggest()
	}
}

// applyRules finds all that is wrong with a bare pragma, leaving out the branches for which off holds.
func (l *Loop) applyRules(off func(*syntax.Node) bool) {
	l.Body, l.Findings, l.Carried, l.undecided, l.declared = access.Walk(l.Func, l.Node, l.analysis.Resolve, off), nil, nil, nil, nil
	l.run, l.Premises = observe(l), Fix{}
	for _, rule := range loopRules {
		rule(l)
	}
	rules := slices.Concat(variableRules[:]...)
	for _, v := range sharedVariables(l) {
		_ = slices.ContainsFunc(rules, func(applies func(*shared) bool) bool { return applies(v) })
	}
}

// report adds a finding. The remedy is for one that has no fix.
func (l *Loop) report(kind Kind, name string, at access.Site, c Certainty, text, remedy string, fixes ...Fix) *Finding {
	if !l.run.ran(at) {
		c = min(c, Latent)
		text += " That code did not run on the profiled input."
	}
	f := &Finding{Site: at, Certainty: c, Fixes: fixes, Blocker: Blocker{
		Kind: kind, Variable: name, File: at.Func.File.Path, Line: at.Line(),
		Text: text, Remedy: cmp.Or(describe(fixes...), remedy), Proven: c == Proven, Solved: len(fixes) > 0,
	}}
	l.Findings = append(l.Findings, f)
	return f
}

// severity is the certainty of the worst finding that we cannot solve, or 0.
func (l *Loop) severity() (worst Certainty) {
	for _, f := range l.Findings {
		if !f.Solved {
			worst = max(worst, f.Certainty)
		}
	}
	return worst
}

// blockers orders the findings for a reader, and joins the plain temporaries into one.
func blockers(l *Loop) (all []Blocker) {
	rank := func(f *Finding) int {
		switch {
		case f.Solved && (f.Fixes[0].OnlyClauses() || !l.run.ran(f.Site)):
			return 5
		case f.Solved:
			return 2
		case f.Proven && f.Kind != Scratch:
			return 0
		case f.Proven:
			return 1
		}
		return int(Proven-f.Certainty) + 2
	}
	var temporaries []Blocker
	var names []string
	var fixes []Fix
	for _, f := range slices.SortedStableFunc(slices.Values(l.Findings), func(a, b *Finding) int { return cmp.Compare(rank(a), rank(b)) }) {
		if f.Kind == Temporary && f.Solved {
			temporaries, names, fixes = append(temporaries, f.Blocker), append(names, edit.Quote(f.Variable)), append(fixes, f.Fixes[0])
		} else {
			all = append(all, f.Blocker)
		}
	}
	if len(temporaries) > 1 {
		joint := &temporaries[0]
		joint.Variable, joint.Remedy = "", describe(Join(fixes...))
		joint.Text = "Each iteration sets " + enumerate(names) + " before it uses them, but threads would share them."
	}
	return append(all, temporaries[:min(len(temporaries), 1)]...)
}
