package tune

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/scaling"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tune/history"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tune/search"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// Result is the outcome of a search. Its Verdict is about the selection, and has no Speed if that is empty.
type Result struct {
	Verdict
	Algorithm search.Algorithm
	// Why says why the algorithm was chosen, unless the caller chose it.
	Why      string
	Selected []suggestion.Suggestion
	// Trials has the sets that were tried, then the suggestions that were not.
	Trials []history.Trial
	Serial []SerialLoop
	// Limits accounts for the time that the selection still loses. It is nil if that is little.
	Limits *scaling.Accounting
	// Analyzed says that all loops could be analyzed. Without that, an empty Serial says nothing.
	Analyzed bool
	TimedOut bool
	// Unclear, if nothing is selected, says in a sentence why the runs could not tell whether a set is faster.
	Unclear string
	Elapsed time.Duration
}

// SelectedIDs lists the selection.
func (r Result) SelectedIDs() project.IDs {
	ids := project.IDs{}
	for _, s := range r.Selected {
		ids = append(ids, s.ID)
	}
	return ids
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
	opening := time.Now()
	if err := s.open(ctx, baseline, true); err != nil {
		return r, err
	}
	s.opened, s.opening = time.Now(), time.Since(opening)
	found, err := search.Run(ctx, r.Algorithm, s.withVariants(s.withClashes(s.catalog.forSearch(eligible))), s)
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
	s.findLimits(ctx, &r)
	r.Elapsed = time.Since(started)
	return r, s.save(r)
}

func (s *searcher) choose(asked *search.Algorithm) (search.Algorithm, string, error) {
	hotspots := s.catalog.sampled || len(s.catalog.hotspots) > 0
	switch {
	case asked != nil && *asked == search.HotspotGuided && !hotspots:
		return 0, "", fault.Newf("hotspot_guided needs current hotspot results, and there are none").
			Next("Call profile_program, or gather_data with hotspot_config_names; or leave algorithm out.")
	case asked != nil:
		return *asked, "", nil
	case hotspots:
		return search.HotspotGuided, "hotspot_guided, since there are hotspot results", nil
	}
	return search.Greedy, "greedy, since there are no hotspot results", nil
}

// eligible leaves out what the profile shows to be wrong and what no longer fits the sources.
func (s *searcher) eligible() (ids project.IDs, err error) {
	misfit := ""
	for _, suggestion := range s.catalog.suggestions {
		only := project.IDs{suggestion.ID}
		if reason := s.catalog.shownWrong(suggestion); reason != "" {
			s.untried[suggestion.ID] = history.Trial{IDs: only, Outcome: string(Skipped), Reason: "The analysis of its loop rules it out. " + reason}
		} else if _, refused := version(s.survey.Patches, only); len(refused) > 0 {
			misfit = misfitReason(refused)
			s.untried[suggestion.ID] = history.Trial{IDs: only, Outcome: string(NotApplied), Reason: misfit}
		} else {
			ids = append(ids, suggestion.ID)
		}
	}
	if len(ids) == 0 && misfit != "" {
		return nil, fault.Newf("no suggestion can be tried. %s", misfit).Next("Call %s.", s.survey.Renewer())
	}
	return ids, nil
}

func (s *searcher) checkSomethingBuilt() error {
	if len(s.tried) == 0 || slices.ContainsFunc(s.tried, func(set search.Set) bool { return s.known(set).Built }) {
		return nil
	}
	return fault.Newf("no suggestion could be built, so none was measured. %s", s.known(s.tried[0]).Reason).
		Next("Call get_execution_results with failed_only and include_output, and fix the build.")
}

// unclear says why a search that selects nothing may have missed a gain, if it may.
func (s *searcher) unclear() string {
	const noisy = 0.1
	if speed := s.unproven; speed != nil && speed.Unclear() {
		return fmt.Sprintf("The best set measured %.2fx, but may be anywhere from %.2fx to %.2fx after %d pairs of runs.", speed.Speedup(), speed.Lower, speed.Upper, speed.Pairs)
	}
	for _, set := range s.tried {
		if t := s.known(set); t.Crowded {
			return "A trial ran out of time while other programs took the cores."
		} else if !t.Rejected() && t.Noise() > noisy && t.Ratio() < 1+t.Noise() && s.unproven == nil {
			return fmt.Sprintf("Equal runs differed by up to %.0f%%.", 100*t.Noise())
		}
	}
	return ""
}

// conclude takes the last times of the best set, and selects it if it is still sure to be faster.
func (s *searcher) conclude(ctx context.Context, r *Result, best search.Set) (err error) {
	r.Verdict = s.verdict(&trial.Trial{}, nil)
	if len(best) > 0 {
		v, _ := s.version(best)
		verdict, err := s.settle(ctx, v, s.known(best))
		if err != nil {
			return err
		}
		r.TimedOut = r.TimedOut || verdict.Speed != nil && verdict.Speed.Scaling == nil
		if verdict.Speed != nil && verdict.Speed.Faster {
			r.Verdict = verdict
		} else {
			s.unproven, best = verdict.Speed, nil
		}
	} else if !r.TimedOut {
		if err := s.engine.Finish(); err != nil {
			return err
		}
	}
	if len(best) == 0 {
		r.Unclear = s.unclear()
		if i := slices.IndexFunc(s.tried, func(set search.Set) bool { return s.known(set).Outcome == trial.Inconclusive }); i >= 0 {
			t := s.known(s.tried[i])
			r.Warnings = append(r.Warnings, "A faster set was not selected, since it is inconclusive. "+t.Reason+" "+t.Advice)
		}
	}
	for _, id := range best {
		if _, isVariant := s.variants[id]; isVariant {
			delete(s.variants, id)
			if err := suggestion.Add(s.project, s.catalog.get(id)); err != nil {
				return err
			}
		}
		r.Selected = append(r.Selected, s.catalog.get(id))
	}
	r.Warnings = slices.Concat(r.Warnings, s.staleWarnings(), s.catalog.doubts(project.IDs(best)))
	if s.placement != "" {
		r.Warnings = append(r.Warnings, s.placement)
	}
	analysis := s.catalog.analysis
	r.Trials, r.Analyzed = s.listTrials(best), analysis != nil && len(analysis.Loops) > 0 && len(analysis.Warnings) == 0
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
		case entry.Speedup < 1:
			entry.Reason = "It is slower than the baseline."
		case len(best) > 0:
			entry.Reason = "The selection is as fast or faster."
		default:
			entry.Reason = "It gains nothing beyond the noise."
		}
		if t.Outcome == trial.Unconfirmed {
			entry.Outcome = string(NotFaster)
		}
		if note != "" {
			entry.Reason = "With " + note + ". " + entry.Reason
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
		Trials: r.Trials, Warnings: r.Warnings, Limits: r.Limits,
	}
	if r.Speed != nil {
		record.Speedup, record.Runtime, record.Scaling = r.Speed.Speedup(), r.Speed.Runtime, r.Scaling()
	}
	for _, check := range r.Checks {
		record.Checks = append(record.Checks, fmt.Sprintf("%s, %s: %s", check.Name, check.Status, check.Detail))
		record.RaceChecked = record.RaceChecked || check.Name == trial.NoDataRace && (check.Status == trial.Passed || check.Status == trial.Partial)
	}
	found := findings{}
	for _, set := range s.tried {
		if _, note := s.shown(set); note == "" {
			found.note(s.catalog, s.Config, project.IDs(set), s.known(set))
		}
	}
	if selected := r.SelectedIDs(); len(selected) > 0 { // Whatever they did in other company.
		members := findings{}
		members.note(s.catalog, s.Config, selected, s.known(search.Set(selected)))
		maps.Copy(found, members)
	}
	for _, each := range s.catalog.suggestions {
		if reason := s.catalog.shownWrong(each); reason != "" {
			found[each.ID] = suggestion.Finding{Outcome: string(trial.Invalid), Reason: "The analysis of its loop rules it out. " + reason, Config: s.Config}
		}
	}
	return cmp.Or(history.Save(s.project, record), suggestion.SaveFindings(s.project, found))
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
