package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

// A Status is what is known of a suggestion before any trial.
type Status string

// The statuses.
const (
	Wrong Status = "wrong"
	// Unsafe: right for the profiled input at most.
	Unsafe         Status = "unsafe"
	DoesNotCompile Status = "does_not_compile"
	NotRefuted     Status = "not_refuted"
)

// A Judgement is about a suggestion of the explorer.
type Judgement struct {
	Status Status
	// Reason says why the suggestion is wrong or does not compile. For one
	// that is not refuted it is "", or a doubt that trials may not dispel.
	Reason string
	// Pragma is the suggestion without the clauses that change nothing.
	Pragma string
	// Comment is the line above it that states its assumptions, if it has any.
	Comment []string
	// Suffices tells that a suggestion of ours would add nothing to it.
	Suffices bool
}

// Judge checks a pattern against the verdict on its loop, which may be nil.
// It says Wrong only where the profiled run itself would have raced or gone wrong, and Unsafe where another input would.
func Judge(l *loops.Loop, p profile.Pattern) Judgement {
	clauses := slices.DeleteFunc(clausesOf(p), func(c loops.Clause) bool { return l != nil && needless(l, c) })
	j := Judgement{Status: NotRefuted, Pragma: loops.ParallelFor}
	if p.CollapseLevel > 1 {
		j.Pragma += fmt.Sprintf(" collapse(%d)", p.CollapseLevel)
	}
	if l == nil {
		j.Pragma += loops.ClauseText(clauses)
		return j
	}
	j.Pragma += loops.ClauseText(slices.Concat(clauses, l.Premises.Clauses))
	if len(l.Suggestions) > 0 {
		j.Comment = l.Comment(l.Suggestions[0].Assumptions)
	}
	if j.Reason = refusal(l, clauses); j.Reason != "" {
		j.Status = DoesNotCompile
		return j
	}
	faults := l.Check(clauses, p.CollapseLevel)
	if len(faults) > 0 {
		j.Reason, j.Status = faults[0].Text, map[loops.Certainty]Status{loops.Proven: Wrong, loops.Latent: Unsafe, loops.Doubted: NotRefuted}[faults[0].Certainty]
	}
	// Our own suggestion leaves a doubt open too.
	j.Suffices = p.CollapseLevel <= 1 && !slices.ContainsFunc(faults, func(f loops.Fault) bool { return f.Finding == nil || f.Finding.Solved || f.Certainty > loops.Doubted })
	return j
}

func clausesOf(p profile.Pattern) (all []loops.Clause) {
	for i, names := range [][]string{p.Private, p.FirstPrivate, p.LastPrivate} {
		for _, name := range slices.Sorted(slices.Values(names)) {
			all = append(all, loops.Clause{Kind: []string{"private", "firstprivate", "lastprivate"}[i], Item: name})
		}
	}
	for _, entry := range slices.Sorted(slices.Values(p.Reduction)) {
		op, name, _ := strings.Cut(entry, ":")
		// A minus is the same reduction, and OpenMP 5.2 deprecates it.
		all = append(all, loops.Clause{Kind: "reduction", Modifier: strings.ReplaceAll(op, "-", "+"), Item: name})
	}
	return all
}

// needless reports whether leaving a clause out changes nothing.
func needless(l *loops.Loop, c loops.Clause) bool {
	switch use := l.UseOf(c.Item); {
	case use.Counter && !strings.HasPrefix(c.Item, "__"):
		return c.Kind != "lastprivate" || use.Var == nil
	case use.Var == nil || c.Kind == "reduction":
		return false
	default:
		return !use.Written && (c.Kind == "firstprivate" || use.Read == 0)
	}
}

// refusal says why the pragma does not compile above the loop's line, or is "".
func refusal(l *loops.Loop, clauses []loops.Clause) string {
	if i := slices.IndexFunc(l.Findings, func(f *loops.Finding) bool { return f.Refused }); i >= 0 {
		return l.Findings[i].Text
	}
	if !l.Func.File.StartsLine(l.Node.Begin) || !l.Placeable() {
		return "The loop does not begin its line, so a pragma above that line would not stand before it."
	}
	for i, c := range clauses {
		clashes := func(d loops.Clause) bool {
			return d.Item == c.Item && d != c && d.Kind+c.Kind != "firstprivatelastprivate"
		}
		switch v, name := l.UseOf(c.Item).Var, sanitize.Line(c.Item); {
		case v == nil:
			return fmt.Sprintf("Its `%s` clause names `%s`, which is not declared before the loop.", c.Kind, name)
		case c.Kind == "reduction" && (v.Type.IsPointer() || strings.Contains(string(v.Type), "vector<")):
			return fmt.Sprintf("It asks for a reduction on `%s`, which is a pointer or container, not a number.", name)
		case slices.ContainsFunc(clauses[:i], clashes):
			return fmt.Sprintf("It lists `%s` in two clauses.", name)
		}
	}
	return ""
}
