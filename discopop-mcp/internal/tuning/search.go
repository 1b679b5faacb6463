package tuning

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/search"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggest"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tuning/history"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// Result is the outcome of a search. Its Verdict is about the selection, and has no Speed if that is empty.
type Result struct {
	Verdict
	Algorithm search.Algorithm
	// Why says why the algorithm was chosen, unless the caller chose it.
	Why      string
	Selected []suggest.Suggestion
	// Trials has the sets that were tried, then the suggestions that were not.
	Trials   []history.Trial
	Serial   []SerialLoop
	TimedOut bool
	// Unsteady says that the best set was dropped, since it did not win again in fresh runs.
	Unsteady bool
	Elapsed  time.Duration
}

// SelectedIDs lists the selection.
func (r Result) SelectedIDs() project.IDs {
	ids := project.IDs{}
	for _, s := range r.Selected {
		ids = append(ids, s.ID)
	}
	return ids
}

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
}

// Search finds the fastest set of suggestions that passes every check. The caller holds the project's lock.
func Search(ctx context.Context, host script.Host, p *project.Project, request Request, algorithm *search.Algorithm) (Result, error) {
	started := time.Now()
	session, err := begin(host, p, request)
	if err != nil {
		return Result{}, err
	}
	all, baseline, err := session.suggestions()
	if err != nil {
		return Result{}, err
	}
	s := &searcher{session: session, catalog: newCatalog(p, session.survey, all), baseline: baseline, untried: map[int]history.Trial{}, variants: map[int]int{}}
	var r Result
	if r.Algorithm, r.Why, err = s.choose(algorithm); err != nil {
		return r, err
	}
	eligible, err := s.eligible()
	if err != nil {
		return r, err
	}
	ctx, cancel := runner.WithTimeLimit(ctx, request.Timeout)
	defer cancel()
	if err := s.open(ctx, baseline, true); err != nil {
		return r, err
	}
	found, err := search.Run(ctx, r.Algorithm, s.catalog.candidates(eligible), s)
	if err == nil {
		found.Best, err = s.refine(ctx, found.Best)
	}
	if r.TimedOut = err != nil && timedOut(ctx); err != nil && !r.TimedOut {
		return r, err
	}
	for id, reason := range found.Skipped {
		s.untried[id] = history.Trial{IDs: project.IDs{id}, Outcome: string(Skipped), Reason: reason}
	}
	if err := s.checkSomethingBuilt(); err != nil {
		return r, cmp.Or(s.engine.Finish(), err)
	}
	if err := s.conclude(ctx, &r, found.Best); err != nil {
		return r, err
	}
	r.Elapsed = time.Since(started)
	return r, s.save(r)
}

func (s *searcher) choose(asked *search.Algorithm) (search.Algorithm, string, error) {
	hotspots := len(s.catalog.hotspots) > 0
	switch {
	case asked != nil && *asked == search.HotspotGuided && !hotspots:
		return 0, "", fault.Newf("hotspot_guided needs current hotspot results, and there are none").
			Next("Call gather_data with hotspot_config_names, or leave algorithm out.")
	case asked != nil:
		return *asked, "", nil
	case hotspots:
		return search.HotspotGuided, "hotspot_guided, since there are hotspot results", nil
	}
	return search.Greedy, "greedy, since there are no hotspot results", nil
}

// eligible leaves out what the profile refutes and what no longer fits the sources.
func (s *searcher) eligible() (ids project.IDs, err error) {
	misfit := ""
	for _, suggestion := range s.catalog.suggestions {
		only := project.IDs{suggestion.ID}
		if reason := s.catalog.refuted(suggestion); reason != "" {
			s.untried[suggestion.ID] = history.Trial{IDs: only, Outcome: string(Skipped), Reason: "The profile refutes it. " + reason}
		} else if _, refused := version(s.survey.Patches, only); len(refused) > 0 {
			misfit = misfitReason(refused)
			s.untried[suggestion.ID] = history.Trial{IDs: only, Outcome: string(NotApplied), Reason: misfit}
		} else {
			ids = append(ids, suggestion.ID)
		}
	}
	if len(ids) == 0 && misfit != "" {
		return nil, fault.Newf("no suggestion can be tried. %s", misfit).Next("Call gather_data.")
	}
	return ids, nil
}

// version is not ok for a set whose members clash.
func (s *searcher) version(set search.Set) (v trial.Version, ok bool) {
	if len(set) == 0 {
		return s.baseline, true
	}
	v, refused := version(s.survey.Patches, project.IDs(set))
	if shown, note := s.shown(set); note != "" {
		v.Name, v.IDs = fmt.Sprintf("a variant of suggestion %s", search.Set(shown)), nil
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
// stencil's sweep can be that slow alone, and still pay with the other.
func score(t *trial.Trial) search.Score {
	const stoppedRatio = 2 // the least that such a run took, relative to the sequential program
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

func (s *searcher) checkSomethingBuilt() error {
	if len(s.tried) == 0 || slices.ContainsFunc(s.tried, func(set search.Set) bool { return s.known(set).Built }) {
		return nil
	}
	return fault.Newf("no candidate could be built, so none was measured. %s", s.known(s.tried[0]).Reason).
		Next("Call get_execution_results with failed_only and include_output, and mend the build.")
}

// conclude times the best set afresh, and selects it only if it wins again.
func (s *searcher) conclude(ctx context.Context, r *Result, best search.Set) (err error) {
	r.Verdict = s.verdict(&trial.Trial{}, nil)
	if len(best) > 0 {
		v, _ := s.version(best)
		verdict, err := s.settle(ctx, v, s.known(best))
		if err != nil {
			return err
		}
		r.TimedOut = r.TimedOut || verdict.Speed != nil && verdict.Speed.Scaling == nil
		switch {
		case verdict.Speed != nil && (verdict.Speed.Faster || r.TimedOut && verdict.Speed.Speedup() > 1):
			r.Verdict = verdict
		case verdict.Speed != nil:
			r.Unsteady = true
			r.Warnings, best = append(r.Warnings, fmt.Sprintf("The best set gained %.2fx in fresh runs, which is within the noise, so it was not selected.", verdict.Speed.Speedup())), nil
		default:
			best = nil
		}
	} else if !r.TimedOut {
		if err := s.engine.Finish(); err != nil {
			return err
		}
	}
	for _, id := range best {
		if _, isVariant := s.variants[id]; isVariant {
			delete(s.variants, id)
			if err := suggest.Add(s.project, s.catalog.get(id)); err != nil {
				return err
			}
		}
		r.Selected = append(r.Selected, s.catalog.get(id))
	}
	r.Warnings = slices.Concat(r.Warnings, s.staleWarnings(), s.catalog.doubts(project.IDs(best)))
	r.Trials = s.listTrials(best)
	speedup := 1.0
	if r.Speed != nil {
		speedup = r.Speed.Speedup()
	}
	r.Serial = s.catalog.serialLoops(project.IDs(best), r.Threads, speedup, func(id int) (reason string) {
		fewest := math.MaxInt // The smallest set says the most about one member.
		for _, t := range r.Trials {
			if slices.Contains(t.IDs, id) && t.Reason != "" && len(t.IDs) < fewest {
				reason, fewest = t.Reason, len(t.IDs)
			}
		}
		return reason
	})
	return nil
}

func (s *searcher) listTrials(best search.Set) (trials []history.Trial) {
	for _, set := range s.tried {
		t := s.known(set)
		ids, note := s.shown(set)
		entry := history.Trial{IDs: ids, Outcome: string(t.Outcome), Reason: t.Reason}
		if !t.Rejected() {
			entry.Runtime, entry.Speedup = math.Round(slices.Min(t.Times)*1e4)/1e4, round(1/t.Ratio())
		}
		switch {
		case t.Rejected() || slices.Equal(set, best):
		case t.Outcome == trial.Valid && len(best) > 0:
			entry.Reason = "The selection is as fast or faster."
		case entry.Speedup < 1:
			entry.Outcome, entry.Reason = string(NotFaster), "It is slower than the sequential program."
		case t.Outcome == trial.Valid:
			entry.Reason = "It gains nothing beyond the noise."
		default:
			entry.Outcome, entry.Reason = string(NotFaster), "It gains nothing on the best set beyond the noise."
		}
		if note != "" {
			entry.Reason = note + " " + entry.Reason
		}
		trials = append(trials, entry)
	}
	for _, id := range slices.Sorted(maps.Keys(s.untried)) {
		trials = append(trials, s.untried[id])
	}
	return trials
}

func (s *searcher) save(r Result) error {
	record := history.Search{
		At: time.Now(), Config: s.Config, Algorithm: r.Algorithm.String(), Threads: r.Threads, Complete: !r.TimedOut,
		Selected: r.SelectedIDs(), Speedup: 1, Runtime: r.BaselineSeconds, BaselineRuntime: r.BaselineSeconds,
		Trials: r.Trials, Warnings: r.Warnings,
	}
	if r.Speed != nil {
		record.Speedup, record.Runtime, record.Scaling = r.Speed.Speedup(), r.Speed.Runtime, r.Scaling()
	}
	for _, check := range r.Checks {
		record.Checks = append(record.Checks, fmt.Sprintf("%s, %s: %s", check.Name, check.Status, check.Detail))
	}
	found := findings{}
	for _, set := range s.tried {
		if _, note := s.shown(set); note == "" {
			found.note(s.catalog, s.Config, project.IDs(set), s.known(set))
		}
	}
	if selected := r.SelectedIDs(); len(selected) > 0 { // Whatever they did in other company.
		winners := findings{}
		winners.note(s.catalog, s.Config, selected, s.known(search.Set(selected)))
		maps.Copy(found, winners)
	}
	for _, suggestion := range s.catalog.suggestions {
		if reason := s.catalog.refuted(suggestion); reason != "" {
			found[suggestion.ID] = suggest.Finding{Outcome: string(trial.Invalid), Reason: "The profile refutes it. " + reason, Config: s.Config}
		}
	}
	return cmp.Or(history.Save(s.project, record), suggest.SaveFindings(s.project, found))
}

// Scaling is a valid version's time at each thread count that was run.
func (v Verdict) Scaling() (points []history.Point) {
	if v.Speed == nil {
		return nil
	}
	for _, at := range v.Speed.Scaling {
		points = append(points, history.Point{Threads: at.Threads, Runtime: math.Round(at.Seconds*1e4) / 1e4, Speedup: round(v.Speed.Baseline / at.Seconds)})
	}
	return points
}
