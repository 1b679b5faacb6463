package search

import (
	"context"
	"slices"
	"testing"
)

// misled is an engine whose first timings hide the gain of the second loop. Its comparisons are right.
type misled struct {
	noise       float64
	comparisons []string
}

var (
	firstTimings = map[string]float64{"1": 0.7, "1,2": 0.78, "1,3": 0.72, "1,4": 1.2}
	trueTimes    = map[string]float64{"": 1, "1": 0.8, "1,2": 0.6, "1,3": 0.8, "1,4": 1.3}
)

func (m *misled) Measure(_ context.Context, sets []Set) (scores []Score, _ error) {
	for _, set := range sets {
		time, listed := firstTimings[set.String()]
		if !listed {
			time = 1.2
		}
		scores = append(scores, Score{Valid: true, Time: time, Noise: m.noise})
	}
	return scores, nil
}

func (m *misled) Faster(_ context.Context, a, b Set) (bool, error) {
	m.comparisons = append(m.comparisons, a.String())
	return trueTimes[a.String()] < trueTimes[b.String()], nil
}

func (*misled) Gains(context.Context, Set) (bool, error)          { return true, nil }
func (*misled) Threads() int                                      { return 2 }
func (*misled) TrialsLeft() int                                   { return 100 }
func (*misled) Confirm(context.Context, Set) (bool, []int, error) { return true, nil, nil }

func TestNoiseDoesNotHideAHeavyLoop(t *testing.T) {
	suggestions := []Suggestion{{ID: 1, Share: 0.4}, {ID: 2, Share: 0.35}, {ID: 3, Share: 0.05}, {ID: 4, Share: 0.2}}
	for _, c := range []struct {
		noise       float64
		best        Set
		comparisons []string
	}{
		{0.02, Set{1}, []string{"1"}},
		// The light loop and the clear loser get no comparison.
		{0.5, Set{1, 2}, []string{"1", "1,2"}},
	} {
		engine := &misled{noise: c.noise}
		result, err := Run(t.Context(), Greedy, suggestions, engine)
		if err != nil || !slices.Equal(result.Best, c.best) || !slices.Equal(engine.comparisons, c.comparisons) {
			t.Errorf("noise %v: got %v after comparisons of %q, error %v; want %v after %q", c.noise, result.Best, engine.comparisons, err, c.best, c.comparisons)
		}
	}
}
