package tools

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/scaling"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

// briefAccounting rounds an accounting, names its files from the project's root, and cuts it to a number of bytes.
func briefAccounting(p *project.Project, whole *scaling.Accounting, bytes int) *scaling.Accounting {
	const maxRegions, maxFindings = 5, 5
	if whole == nil {
		return nil
	}
	a := whole.Moved(func(place evidence.Place) evidence.Place {
		return evidence.Place{File: relative(p, place.File), Line: place.Line}
	})
	a.Regions, a.Findings = firstOf(a.Regions, maxRegions), firstOf(a.Findings, maxFindings)
	for {
		if len(a.Regions) < len(whole.Regions) || len(a.Findings) < len(whole.Findings) {
			a.Notes = append(slices.Clip(whole.Notes), fmt.Sprintf("These are %d of %d regions and %d of %d findings. `discopop-mcp report` shows all.",
				len(a.Regions), len(whole.Regions), len(a.Findings), len(whole.Findings)))
		}
		switch {
		case encodedSize(a) <= bytes || len(a.Regions) == 0 && len(a.Findings) <= 1:
			return a
		case len(a.Regions) >= len(a.Findings):
			a.Regions = a.Regions[:len(a.Regions)-1]
		default:
			a.Findings = a.Findings[:len(a.Findings)-1]
		}
	}
}

// largestLoss names the first finding, to stand within a sentence.
func largestLoss(a *scaling.Accounting) string {
	f := a.Findings[0]
	text := strings.ReplaceAll(string(f.Cause), "_", " ")
	if f.File != "" {
		text += fmt.Sprintf(" at %s:%d", f.File, f.Line)
	}
	return fmt.Sprintf("%s (%.0f%%)", text, 100*f.Share)
}

// scalingAdvice replaces that about the hot loops, whose gains are reckoned for a serial program.
func scalingAdvice(a *scaling.Accounting, suggestions int) advice {
	out := advice{fmt.Sprintf("The program uses OpenMP, and loses %.0f%% of the time of its %d threads", 100*a.Loss(), a.Threads), "Call run_auto_tuning with apply=true."}
	switch {
	case len(a.Findings) > 0 && a.Findings[0].Cause == scaling.NoOpenMP:
		return advice{"The program has OpenMP directives, but its build ignores them.", a.Findings[0].Remedy + " Then call profile_program again."}
	case len(a.Findings) > 0:
		out.Message += ". The largest cause is " + largestLoss(a) + "."
		if a.Findings[0].Cause == scaling.TooManyThreads {
			out.NextStep = a.Findings[0].Remedy + " Then call profile_program again."
		} else if suggestions == 0 {
			out.NextStep = a.Findings[0].Remedy + " Check an edit with verify_changes."
		}
		return out
	case len(a.Regions) == 0 && len(a.Notes) > 0:
		out.Message = "The program uses OpenMP. " + a.Notes[0]
	default:
		out.Message = strings.Join(append([]string{out.Message + ". No single cause is large enough to tell from noise."}, firstOf(a.Notes, 1)...), " ")
	}
	if suggestions == 0 {
		out.NextStep = "Make the hottest loop do less work, and check that with verify_changes."
	}
	return out
}

// Race is a conflict that the source shows in a loop with one of the user's own directives.
type Race struct {
	File      string `json:"file"`
	Line      int    `json:"line"`
	Directive string `json:"directive"`
	Variable  string `json:"variable,omitempty"`
	Message   string `json:"message"`
	// Accesses are the two in conflict, as file:line. They may be the same.
	Accesses      []string `json:"accesses"`
	MissingClause string   `json:"missing_clause,omitempty"`
}

// racesIn returns the first races, and the advice that then outranks all other.
func racesIn(p *project.Project, analysis *loops.Analysis) (races []Race, first advice) {
	const maxRaces = 3
	all := loops.CheckDirectives(analysis.Program)
	at := func(place evidence.Place) string { return fmt.Sprintf("%s:%d", relative(p, place.File), place.Line) }
	for _, v := range firstOf(all, maxRaces) {
		races = append(races, Race{relative(p, v.Loop.File), v.Loop.Line, shortened(v.Directive), v.Variable, v.Text, []string{at(v.First), at(v.Second)}, v.Clause})
	}
	if len(all) == 0 {
		return nil, first
	}
	first = advice{fmt.Sprintf("The directive on the loop at %s is wrong. %s", at(all[0].Loop), all[0].Text), "Remove that directive or rewrite its loop"}
	if len(all) > maxRaces {
		first.Message += fmt.Sprintf(" These are %d of %d races.", maxRaces, len(all))
	}
	if all[0].Clause != "" {
		first.NextStep = "Add " + all[0].Clause + " to that directive"
	}
	first.NextStep += ", then call profile_program again."
	return races, first
}
