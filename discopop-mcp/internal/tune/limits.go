package tune

import (
	"context"
	"fmt"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/gather"
	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

// A selection that gains this part of what its threads could, over the baseline and over
// its own time on one thread, has too little left to account for.
const wellScaled = 0.85

// findLimits accounts for the time that a selection still loses. Its lines are those of the sources without suggestions.
func (s *searcher) findLimits(ctx context.Context, r *Result) {
	points := r.Scaling()
	if r.TimedOut || !s.catalog.sampled || len(points) < 2 || points[0].Threads != 1 || min(points[0].Runtime, r.Speed.Baseline) >= wellScaled*float64(r.Threads)*r.Speed.Runtime {
		return
	}
	progress.Reportf(ctx, "finding what still limits the program")
	v, _ := version(s.survey.Patches, r.SelectedIDs())
	request := gather.ProfileRequest{Config: s.Config, RunLimit: time.Duration((2*max(points[0].Runtime, r.Speed.Runtime) + 10) * float64(time.Second))}
	accounting, err := gather.AccountFor(ctx, s.host, s.project, request, v.Files, r.Threads)
	if err != nil { // The selection stands without it.
		r.Warnings = append(r.Warnings, fmt.Sprintf("What still limits the program was not measured: %v", err))
		return
	}
	r.Limits = accounting.Moved(func(place evidence.Place) evidence.Place {
		if rel, own := s.project.Rel(place.File); own && v.Files[rel] != nil {
			place.Line = v.Origin(rel, place.Line)
		}
		return place
	})
}
