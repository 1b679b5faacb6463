package tune

import (
	"context"
	"fmt"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tune/history"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tune/search"
)

// searcher is the trial engine as the algorithms see it.
type searcher struct {
	*session
	catalog  *catalog
	baseline trial.Version
	tried    []search.Set
	// untried says why a suggestion was in no trial.
	untried map[int]history.Trial
	// variants maps the passing id of a variant to the suggestion that it varies.
	variants map[int]int
	// unproven is the speed of the last set that looked the best, but was not shown to be faster.
	unproven *trial.Speed
	// placement is a warning, if a set was much faster with bound threads than in its fresh runs.
	placement string
	// opened is when the baseline was ready, and opening how long that took.
	opened  time.Time
	opening time.Duration
}

// version is not ok for a set whose members clash.
func (s *searcher) version(set search.Set) (v trial.Version, ok bool) {
	if len(set) == 0 {
		return s.baseline, true
	}
	v, refused := version(s.survey.Patches, project.IDs(set))
	if shown, note := s.shown(set); note != "" {
		v.Name, v.IDs = fmt.Sprintf("suggestion %s (%s)", search.Set(shown), note), nil
	}
	return v, len(refused) == 0
}

// Measure implements [search.Engine].
func (s *searcher) Measure(ctx context.Context, sets []search.Set) ([]search.Score, error) {
	var versions []trial.Version
	var positions []int
	for i, set := range sets {
		if v, ok := s.version(set); ok {
			versions, positions = append(versions, v), append(positions, i)
		}
	}
	trials, err := s.engine.Measure(ctx, versions...)
	scores := make([]search.Score, len(sets))
	for i, t := range trials {
		if t != nil {
			scores[positions[i]] = score(t)
			s.tried = append(s.tried, sets[positions[i]])
		}
	}
	return scores, err
}

// score takes a version that was stopped for a slow one, not a wrong one: a
// stencil's sweep can be that slow alone, and still gain with the other.
func score(t *trial.Trial) search.Score {
	const stoppedRatio = 2 // the least that such a run took, relative to the baseline
	if t.Stopped {
		return search.Score{Valid: true, Time: stoppedRatio}
	}
	return search.Score{Valid: !t.Rejected(), Time: t.Ratio(), Noise: t.Noise()}
}

// Faster implements [search.Engine].
func (s *searcher) Faster(ctx context.Context, a, b search.Set) (bool, error) {
	first, _ := s.version(a)
	second, _ := s.version(b)
	return s.engine.Faster(ctx, first, second)
}

// Gains implements [search.Engine]. A set that these runs reject is left for Confirm to report.
func (s *searcher) Gains(ctx context.Context, set search.Set) (bool, error) {
	v, _ := s.version(set)
	t, err := s.engine.Time(ctx, v)
	if err != nil || t.Rejected() {
		return err == nil, err
	}
	speed := s.engine.Speed(v)
	if !speed.Faster {
		s.unproven = &speed
	}
	const steadier = 1.25
	if bound := 1 / t.Ratio(); s.engine.Binds() && speed.Low < 1 && bound > steadier {
		s.placement = fmt.Sprintf("With each thread bound to a core the best set gained %.2fx, but without that some runs were slower than the baseline. "+
			"Set OMP_PROC_BIND=true in execute.sh and wherever the program runs.", bound)
	}
	return speed.Faster, nil
}

// Threads implements [search.Engine].
func (s *searcher) Threads() int { return s.engine.ThreadCount() }

// TrialsLeft implements [search.Engine].
func (s *searcher) TrialsLeft() int {
	// Opening is a build and three runs. The fresh runs and the checks are about five times that, and some have fixed limits.
	reserve := 5*s.opening + 10*time.Second
	spent := time.Since(s.opened) + s.opening
	return int((s.Timeout - spent - reserve) / (spent / time.Duration(len(s.tried)+1)))
}

// Confirm implements [search.Engine].
func (s *searcher) Confirm(ctx context.Context, set search.Set) (ok bool, culprits []int, err error) {
	v, _ := s.version(set)
	t, err := s.engine.Confirm(ctx, v)
	if err != nil {
		return false, nil, err
	}
	return t.Outcome == trial.Valid, s.catalog.culprits(project.IDs(set), t.Suspects), nil
}

func (s *searcher) known(set search.Set) *trial.Trial {
	v, _ := s.version(set)
	return s.engine.Known(v)
}
