package cli

import (
	"fmt"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/scaling"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tools"
)

func (r route) printRaces(races []tools.Race) {
	for _, race := range races {
		r.printf("Race in the loop at %s:%d, between %s: %s", race.File, race.Line, strings.Join(race.Accesses, " and "), race.Message)
		if race.MissingClause != "" {
			r.printf("         Its directive lacks %s.", race.MissingClause)
		}
	}
}

func (r route) printAccounting(a *scaling.Accounting) {
	if a == nil {
		return
	}
	var timings []string
	for _, t := range a.Timings {
		timings = append(timings, fmt.Sprintf("%.3g s on %d", t.Seconds, t.Threads))
	}
	if len(a.Regions) > 0 {
		r.printf("%.0f%% of the time of %d threads is lost (%s).", 100*a.Loss(), a.Threads, strings.Join(timings, ", "))
	}
	for _, f := range a.Findings {
		place := ""
		if f.File != "" {
			place = fmt.Sprintf(" at %s:%d", f.File, f.Line)
		}
		r.printf("%4.0f%%  %s%s: %s", 100*f.Share, strings.ReplaceAll(string(f.Cause), "_", " "), place, f.Text)
		r.printf("         %s", f.Remedy)
	}
	for _, note := range a.Notes {
		r.printf("%s", note)
	}
}
