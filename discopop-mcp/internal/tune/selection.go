package tune

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// Selection is the verdict on a given set of suggestions.
type Selection struct {
	Verdict
	// Misfits are those that could not be put into the sources.
	Misfits project.IDs
}

// Measure judges exactly the given suggestions. The caller holds the project's lock.
func Measure(ctx context.Context, host script.Host, p *project.Project, request Request, ids project.IDs) (Selection, error) {
	s, err := begin(host, p, request)
	if err != nil {
		return Selection{}, err
	}
	all, baseline, err := s.suggestions()
	if err != nil {
		return Selection{}, err
	}
	for _, id := range ids {
		if _, ok := suggestion.Find(all, id); !ok {
			return Selection{}, fault.Newf("there is no suggestion %d", id).Next("Take ids from get_parallelization_patches.")
		}
	}
	v, refused := version(s.survey.Patches, ids)
	if len(refused) > 0 {
		return Selection{Verdict{Outcome: NotApplied, Reason: misfitReason(refused)}, slices.Sorted(maps.Keys(refused))}, nil
	}
	ctx, cancel := runner.WithTimeLimit(ctx, request.Timeout)
	defer cancel()
	if err := s.open(ctx, baseline, false); err != nil {
		return Selection{}, err
	}
	verdict, err := s.judge(ctx, v)
	if err != nil {
		return Selection{}, err
	}
	verdict.Warnings = append(verdict.Warnings, s.staleWarnings()...)
	catalog := newCatalog(p, s.survey, all)
	if verdict.Outcome == trial.Valid {
		verdict.Warnings = append(verdict.Warnings, catalog.doubts(ids)...)
	}
	findings := findings{}
	findings.note(catalog, request.Config, ids, s.engine.Known(v))
	return Selection{Verdict: verdict}, suggestion.SaveFindings(p, findings)
}

func misfitReason(refused map[int]string) string {
	id := slices.Min(slices.Collect(maps.Keys(refused)))
	return fmt.Sprintf("Suggestion %d does not fit the sources: %s.", id, strings.TrimSuffix(refused[id], "."))
}

// findings is what a call's trials say of single suggestions.
type findings map[int]suggestion.Finding

// note draws what it can from one trial: a set's failure says nothing of its members, unless a race points at some.
func (f findings) note(c *catalog, config string, ids project.IDs, t *trial.Trial) {
	if t.Crowded {
		return
	}
	about := ids
	if len(ids) > 1 && t.Outcome != trial.Valid {
		about = c.culprits(ids, t.Suspects)
	}
	for _, id := range about {
		finding := suggestion.Finding{
			Outcome: string(t.Outcome), Reason: t.Reason, Config: config,
			With: slices.DeleteFunc(slices.Clone(ids), func(other int) bool { return other == id }),
		}
		if t.Outcome == trial.Unconfirmed {
			finding.Outcome = string(NotFaster)
		}
		if !t.Rejected() {
			finding.Speedup = round(1 / t.Ratio())
		}
		if earlier, ok := f[id]; !ok || !earlier.Rejected() && (finding.Rejected() || t.Outcome == trial.Valid) {
			f[id] = finding
		}
	}
}
