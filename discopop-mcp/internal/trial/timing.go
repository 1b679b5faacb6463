package trial

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

const (
	// A run counts as quicker than another only by this margin: code layout alone moves times by a percent or two.
	margin = 0.02
	// With this gain, three pairs of runs that do not overlap are proof enough.
	clearGain = 0.10
	// Pairs of runs before a search's decision, and before the final one.
	searchPairs, finalPairs = 3, 5
	// Pairs at most, and at most for a clear gain that a few stray runs obscure.
	maxPairs, maxPairsIfPromising = 9, 15
	// Runs this long vary little, and cost much.
	longRun = 5 * time.Second
)

// tolerated[n] is how many of the n×n comparisons between two sets of n runs may
// go the wrong way at the 1% level of the one-sided Mann-Whitney test.
var tolerated = map[int]int{5: 1, 6: 3, 7: 6, 8: 9, 9: 14, 10: 19, 11: 25, 12: 31, 13: 39, 14: 47, 15: 56}

type verdict int

const (
	undecided verdict = iota
	quicker
	notQuicker
)

// judge decides from equally many runs of each whether a is quicker than b.
func judge(a, b []float64, minPairs int) verdict {
	n := len(a)
	if n < minPairs {
		return undecided
	}
	losses, gain := countLosses(a, b), 1-median(a)/median(b)
	allowed, testable := tolerated[n]
	switch {
	case losses == 0 && gain >= clearGain, testable && losses <= allowed:
		return quicker
	case n >= maxPairsIfPromising, n >= maxPairs && gain < clearGain, gain < margin && slices.Min(a) >= slices.Min(b)*(1-margin):
		return notQuicker
	}
	return undecided
}

func countLosses(a, b []float64) (losses int) {
	for _, x := range a {
		for _, y := range b {
			if x >= y*(1-margin) {
				losses++
			}
		}
	}
	return losses
}

func median(times []float64) float64 {
	sorted := slices.Sorted(slices.Values(times))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// relative is a trial's times as fractions of the baseline's beside them.
func relative(t *Trial) []float64 {
	fractions := make([]float64, len(t.Times))
	for i, seconds := range t.Times {
		fractions[i] = seconds / median(t.Baseline)
	}
	return fractions
}

// farAhead spares two versions a duel when their own trials leave no doubt. The
// seconds must agree with the fractions, which a slow spell of the baseline can skew.
func farAhead(a, b *Trial) bool {
	ahead := func(x, y []float64) bool { return slices.Max(x) < slices.Min(y)*(1-clearGain) }
	return len(a.Times) >= searchPairs && len(b.Times) >= searchPairs && ahead(a.Times, b.Times) && ahead(relative(a), relative(b))
}

func decided(minPairs int) func(a, b []float64) bool {
	return func(a, b []float64) bool { return judge(a, b, minPairs) != undecided }
}

// enoughToRank stops measuring a version early when it clearly loses to the baseline,
// or to the best so far, whose time is that fraction of the baseline's.
func enoughToRank(best float64) func(times, baseline []float64) bool {
	return func(times, baseline []float64) bool {
		switch len(times) {
		case 0:
			return false
		case 1:
			return times[0] > baseline[0]*max(1, 1.5*best)
		case 2:
			return slices.Min(times) > slices.Min(baseline)*min(1-margin, best)
		}
		return true
	}
}

// rivalError is a rejection of the version that another was being timed against.
type rivalError struct{ error }

func (e *rivalError) Unwrap() error { return e.error }

func (b bench) timedConditions(threads int) conditions {
	wall := b.engine.main.wall
	limit := max(3*time.Second, 2*wall)
	if b.engine.Impatient {
		limit = min(limit, 2*wall+time.Second)
	}
	return conditions{threads: threads, limit: limit, timed: true}
}

// alternate times v and rival in turn, adding to earlier times until there are enough.
// Each run's result is checked too, where that needs no script.
func (b bench) alternate(ctx context.Context, v, rival Version, times, rivalTimes []float64, enough func(a, b []float64) bool) (_, _ []float64, err error) {
	e := b.engine
	rivalBuild, err := b.plainBuild(ctx, rival, e.main)
	if err != nil {
		return nil, nil, e.rivalFailed(rival, err)
	}
	made, err := b.plainBuild(ctx, v, e.main)
	if err != nil {
		return nil, nil, err
	}
	times, rivalTimes = slices.Clone(times), slices.Clone(rivalTimes)
	ended := func(_ context.Context, x *execution) error { return b.ended(x) }
	for first := true; !enough(times, rivalTimes); first = false {
		c, check := b.timedConditions(b.threads), b.verify
		if !first && e.main.Validate != "" {
			check = ended
		}
		seconds, err := b.try(ctx, made, e.main, c, first, check)
		if err != nil {
			return nil, nil, err
		}
		c.limit *= 10
		rivalSeconds, err := b.try(ctx, rivalBuild, e.main, c, false, ended)
		if err != nil {
			return nil, nil, e.rivalFailed(rival, err)
		}
		times, rivalTimes = append(times, seconds), append(rivalTimes, rivalSeconds)
	}
	return times, rivalTimes, nil
}

func (e *Engine) rivalFailed(rival Version, err error) error {
	rejected, ok := errors.AsType[*rejection](err)
	switch {
	case !ok:
		return err
	case rival.key() == e.baseline.key():
		return fault.Newf("%s worked at first, but not again: %s", rival.Name, rejected.reason).Next("Make the program and its scripts repeatable, then call again.")
	}
	return &rivalError{err}
}

// Speed compares a version's times with the baseline's, in seconds.
type Speed struct {
	Runtime, Baseline float64 // medians
	// Low and High are the least and the greatest speedup of one pair of runs.
	Low, High float64
	Pairs     int
	// Faster says that the gain is beyond the noise.
	Faster bool
	// Scaling is the version's time at 1, 2, 4 and so on up to all threads.
	Scaling []ThreadTime
}

// ThreadTime is a time at one thread count.
type ThreadTime struct {
	Threads int
	Seconds float64
}

// Speedup is the ratio of the medians.
func (s Speed) Speedup() float64 { return s.Baseline / s.Runtime }

func speedOf(times, baseline []float64, minPairs int) Speed {
	ratios := make([]float64, len(times))
	for i := range times {
		ratios[i] = baseline[i] / times[i]
	}
	return Speed{
		Runtime: median(times), Baseline: median(baseline), Low: slices.Min(ratios), High: slices.Max(ratios),
		Pairs: len(times), Faster: judge(times, baseline, minPairs) == quicker,
	}
}

// Speed is what the trial's own few runs say. It flatters a winner, which was picked by them.
func (t *Trial) Speed() Speed { return speedOf(t.Times, t.Baseline, searchPairs) }

// Settle times a valid version afresh, for the figures that are reported. Those runs can still reject it.
func (e *Engine) Settle(ctx context.Context, v Version) (*Trial, Speed, error) {
	var speed Speed
	pairs := finalPairs
	if e.main.wall > longRun {
		pairs = searchPairs
	}
	err := e.laneOf(v).use(ctx, runner.Exclusive, func(b bench) error {
		progress.Reportf(ctx, "timing %s afresh%s", v.Name, b.where())
		times, baseline, err := b.alternate(ctx, v, e.baseline, nil, nil, decided(pairs))
		if err != nil {
			return err
		}
		speed = speedOf(times, baseline, pairs)
		if speed.Scaling, err = b.scale(ctx, v); err != nil {
			return err
		}
		speed.Scaling = append(speed.Scaling, ThreadTime{b.threads, speed.Runtime})
		return nil
	})
	t := e.memory.trial(v.key())
	return t, speed, e.conclude(v, t, err)
}

// scale runs a version once at each power of two below the full thread count.
func (b bench) scale(ctx context.Context, v Version) (times []ThreadTime, err error) {
	made, err := b.plainBuild(ctx, v, b.engine.main)
	if err != nil {
		return nil, err
	}
	for threads := 1; threads < b.threads; threads *= 2 {
		c := b.timedConditions(threads)
		c.limit *= time.Duration(b.threads/threads + 1) // The baseline may be parallel too.
		seconds, err := b.try(ctx, made, b.engine.main, c, false, b.verify)
		if err != nil {
			return nil, err
		}
		times = append(times, ThreadTime{threads, seconds})
	}
	return times, nil
}
