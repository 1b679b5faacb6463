package search

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var combining = []Algorithm{Linear, Evolutionary, Greedy, CoordinateDescent, HotspotGuided}

var all = append([]Algorithm{Independent}, combining...)

func on(id int, share float64, nestedIn ...int) Suggestion {
	return Suggestion{ID: id, Share: share, NestedIn: nestedIn}
}

// everything has each kind of suggestion. Its best set is 2, 3, 5 and 8.
var everything = []loop{
	{Suggestion: on(1, 0.36), wrong: true}, // a time loop, around two sweeps
	{Suggestion: on(2, 0.18, 1), saves: 0.13, partner: 3},
	{Suggestion: on(3, 0.18, 1), saves: 0.13, partner: 2},
	{Suggestion: on(4, 0.17, 1, 2), saves: -0.9},
	{Suggestion: on(5, 0.25), saves: 0.18},
	{Suggestion: on(6, 0.24, 5), saves: 0.05},
	{Suggestion: on(7, 0.12), saves: 0.09, racy: true},
	{Suggestion: Suggestion{ID: 8, Share: 0.14, Conflicts: []int{9}}, saves: 0.10},
	{Suggestion: Suggestion{ID: 9, Share: 0.14, Conflicts: []int{8}}, saves: -0.3},
	{Suggestion: on(10, 0.07), saves: 0.04, conflicts: []int{5}},
	{Suggestion: on(11, 0.05), saves: -0.2},
	{Suggestion: on(12, 0.002)},
}

func TestEachAlgorithmFindsTheBestSetDespiteNoise(t *testing.T) {
	if p := simulate(t, everything, 0, 0); p.optimum() != p.time(Set{2, 3, 5, 8}) {
		t.Fatal("the expected set is not the optimum")
	}
	const runs = 50
	for _, algorithm := range all {
		want := Set{2, 3, 5, 8}
		if algorithm == Independent {
			want = Set{5}
		}
		trials, confirms := 0, 0
		for seed := range uint64(runs) {
			p := simulate(t, everything, 0.015, seed)
			p.silent, p.threads = seed%2 == 1, 4
			if result, err := p.run(algorithm); err != nil || !slices.Equal(result.Best, want) {
				t.Errorf("%v, seed %d: got %v, %v", algorithm, seed, result.Best, err)
			}
			trials, confirms = trials+len(p.measured), confirms+p.confirms
		}
		t.Logf("%-18v %4.1f sets measured, %.1f confirmed", algorithm, float64(trials)/runs, float64(confirms)/runs)
	}
}

func TestShapesOfProgram(t *testing.T) {
	var manySmall []loop
	var allSmall Set
	for id := 1; id <= 12; id++ {
		manySmall, allSmall = append(manySmall, loop{Suggestion: on(id, 0.08), saves: 0.04}), append(allSmall, id)
	}
	notLinear := combining[1:] // it keeps the first valid suggestion of a nest or a loop
	for name, c := range map[string]struct {
		loops      []loop
		want       Set
		algorithms []Algorithm
	}{
		"no suggestions": {nil, nil, all},
		"only losers":    {[]loop{{Suggestion: on(1, 0.5), saves: -0.3}, {Suggestion: on(2, 0.5), saves: -0.01}}, nil, all},
		"only races":     {[]loop{{Suggestion: on(1, 0.5), saves: 0.3, racy: true}, {Suggestion: on(2, 0.5), saves: 0.2, racy: true}}, nil, all},
		"racy outer":     {[]loop{{Suggestion: on(1, 0.9), saves: 0.45, racy: true}, {Suggestion: on(2, 0.9, 1), saves: 0.3}}, Set{2}, all},
		"poor outer":     {[]loop{{Suggestion: on(1, 0.9), saves: 0.15}, {Suggestion: on(2, 0.9, 1), saves: 0.42}}, Set{2}, append(notLinear, Independent)},
		"better alternative": {[]loop{
			{Suggestion: Suggestion{ID: 1, Share: 0.9}, saves: 0.3}, {Suggestion: Suggestion{ID: 2, Share: 0.9, Conflicts: []int{1}}, saves: 0.45},
		}, Set{2}, append(notLinear, Independent)},
		"stencil":       {[]loop{{Suggestion: on(1, 0.5), saves: 0.3, partner: 2}, {Suggestion: on(2, 0.5), saves: 0.3, partner: 1}}, Set{1, 2}, combining},
		"stencil alone": {[]loop{{Suggestion: on(1, 0.5), saves: 0.3, partner: 2}, {Suggestion: on(2, 0.5), saves: 0.3, partner: 1}}, nil, all[:1]},
		"stencil that thrashes the caches": {[]loop{
			{Suggestion: on(1, 1), wrong: true},
			{Suggestion: on(2, 0.5, 1), saves: 0.3, partner: 3, lonely: 1}, {Suggestion: on(3, 0.5, 1), saves: 0.3, partner: 2, lonely: 2},
		}, Set{2, 3}, combining},
		"stencil and a harmful loop": {[]loop{
			{Suggestion: on(1, 0.4), saves: -0.6}, {Suggestion: on(2, 0.3), saves: 0.2, partner: 3}, {Suggestion: on(3, 0.3), saves: 0.2, partner: 2},
		}, Set{2, 3}, combining},
		"idle loop beside a gain": {[]loop{{Suggestion: on(1, 0.6), saves: 0.3}, {Suggestion: on(2, 0.4)}}, Set{1}, all},
		"moderate loops beside a heavy one": {[]loop{
			{Suggestion: on(1, 0.7), saves: 0.18}, {Suggestion: on(2, 0.12), saves: 0.05}, {Suggestion: on(3, 0.08), saves: 0.03}, {Suggestion: on(4, 0.06), saves: 0.03},
		}, Set{1, 2, 3, 4}, combining},
		"many small gains": {manySmall, allSmall, combining},
		"wrong estimate": {[]loop{
			{Suggestion: on(1, 0.98)}, {Suggestion: on(2, 0.005), wrong: true}, {Suggestion: on(3, 0.004)}, {Suggestion: on(4, 0.003), saves: 0.45},
		}, Set{4}, all},
		"classes only": {[]loop{
			{Suggestion: Suggestion{ID: 1, Hotness: "NO"}},
			{Suggestion: Suggestion{ID: 2, Hotness: "MAYBE"}, saves: 0.1},
			{Suggestion: Suggestion{ID: 3, Hotness: "YES"}, saves: 0.3},
		}, Set{2, 3}, combining},
		"recursion and unknown ids": {[]loop{{Suggestion: on(1, 0.9, 2, 77), saves: 0.4}, {Suggestion: on(2, 0.8, 1), saves: 0.2}}, Set{1}, all},
	} {
		for _, algorithm := range c.algorithms {
			if result, err := simulate(t, c.loops, 0.002, 1).run(algorithm); err != nil || !slices.Equal(result.Best, c.want) {
				t.Errorf("%s, %v: got %v, %v; want %v", name, algorithm, result.Best, err, c.want)
			}
		}
	}
}

func TestTwoHotNestsTakeFewTrials(t *testing.T) {
	loops := []loop{
		{Suggestion: on(1, 0.5), saves: 0.24}, {Suggestion: on(2, 0.5, 1), saves: 0.1}, {Suggestion: on(3, 0.49, 2), saves: -2},
		{Suggestion: on(4, 0.49), saves: 0.24}, {Suggestion: on(5, 0.49, 4), saves: 0.1}, {Suggestion: on(6, 0.003)},
	}
	wantSkipped := map[int]string{
		2: "It is inside the loop of suggestion 1, which was tried instead.", 3: "It is inside the loop of suggestion 1, which was tried instead.",
		5: "It is inside the loop of suggestion 4, which was tried instead.", 6: "Its loop takes too little of the run time.",
	}
	type cost struct{ Sets, Batches, Comparisons, Confirms int }
	for algorithm, want := range map[Algorithm]cost{Greedy: {2, 2, 2, 1}, HotspotGuided: {1, 1, 1, 1}} {
		p := simulate(t, loops, 0.01, 1)
		result, _ := p.run(algorithm)
		if diff := cmp.Diff(Result{Set{1, 4}, wantSkipped}, result); diff != "" {
			t.Errorf("%v: %s", algorithm, diff)
		}
		if diff := cmp.Diff(want, cost{len(p.measured), p.batches, p.comparisons, p.confirms}); diff != "" {
			t.Errorf("%v: %s", algorithm, diff)
		}
	}
}

func TestTimeoutAtAnyMomentKeepsACheckedSet(t *testing.T) {
	for _, algorithm := range all {
		partial := 0
		for budget := 0; ; budget++ {
			p := simulate(t, everything, 0.01, 1)
			p.budget, p.warned = budget, true
			result, err := p.run(algorithm)
			if err == nil {
				break
			}
			if !errors.Is(err, context.DeadlineExceeded) {
				t.Fatal(err)
			}
			if anyConfirmed := slices.Contains(slices.Collect(maps.Values(p.confirmed)), true); anyConfirmed != (len(result.Best) > 0) {
				t.Errorf("%v after %d calls: got %v, with confirmations %v", algorithm, budget, result.Best, p.confirmed)
			}
			partial += len(result.Best)
		}
		if partial == 0 {
			t.Errorf("%v never had a partial result", algorithm)
		}
	}
}

func TestASearchThatRunsOutOfTimeSelectsWhatItHas(t *testing.T) {
	// All of them at once are slower, so coordinate_descent begins with a long descent.
	loops := []loop{{Suggestion: on(1, 0.2), saves: -0.9}}
	for id := 2; id <= 12; id++ {
		loops = append(loops, loop{Suggestion: on(id, 0.07), saves: 0.03})
	}
	for _, algorithm := range combining[1:] { // linear keeps the harmful loop until its end.
		p := simulate(t, loops, 0.002, 1)
		p.budget, p.warned = 14, true
		if result, err := p.run(algorithm); !errors.Is(err, context.DeadlineExceeded) || len(result.Best) == 0 {
			t.Errorf("%v: got %v, %v", algorithm, result.Best, err)
		}
	}
}

func TestAlternativesAreTriedOnlyWhereTheFirstFormFallsShort(t *testing.T) {
	for _, c := range []struct {
		first float64
		want  Set
		sets  int
	}{{0.24, Set{1, 4}, 1}, {0.05, Set{3, 4}, 5}} {
		p := simulate(t, []loop{
			{Suggestion: Suggestion{ID: 1, Share: 0.5, Conflicts: []int{2}, Variants: []int{3}}, saves: c.first},
			{Suggestion: Suggestion{ID: 2, Share: 0.5}, saves: 0.01},
			{Suggestion: Suggestion{ID: 3, Conflicts: []int{1, 2}}, saves: 0.25},
			{Suggestion: on(4, 0.5), saves: 0.24},
		}, 0.002, 1)
		if result, _ := p.run(HotspotGuided); !slices.Equal(result.Best, c.want) || len(p.measured) != c.sets || p.confirms != 1 {
			t.Errorf("got %v after %v and %d checks, want %v", result.Best, p.measured, p.confirms, c.want)
		}
	}
}

func TestOneRegionReplacesTheLoopsThatItCovers(t *testing.T) {
	for regionID, ids := range map[int][]int{1: {2, 3}, 3: {1, 2}} {
		p := simulate(t, []loop{
			{Suggestion: on(ids[0], 0.5), saves: 0.1}, {Suggestion: on(ids[1], 0.5), saves: 0.1},
			{Suggestion: Suggestion{ID: regionID, Share: 0.5 * float64(2-regionID/3), Conflicts: ids}, saves: 0.45},
		}, 0.002, 1)
		p.threads = 8
		if result, _ := p.run(HotspotGuided); !slices.Equal(result.Best, Set{regionID}) {
			t.Errorf("got %v, want %d", result.Best, regionID)
		}
	}
}

func randomProgram(r *rand.Rand) []loop {
	var loops []loop
	nests := 1 + r.IntN(4)
	for range nests {
		var outers []int
		for range 1 + r.IntN(3) {
			l := loop{Suggestion: on(len(loops)+1, 1/float64(nests), outers...)}
			l.saves = l.Share * []float64{0.5, 0.45, 0.2, 0, -0.5}[r.IntN(5)]
			l.wrong, l.racy = r.IntN(6) == 0, r.IntN(6) == 0
			loops, outers = append(loops, l), append(slices.Clone(outers), l.ID)
		}
	}
	return loops
}

// The simulation checks the contract on each run; this adds how good the sets are.
func TestRandomProgramsComeNearTheirOptimum(t *testing.T) {
	const programs = 100
	reached := map[Algorithm]int{}
	for seed := range uint64(programs) {
		loops := randomProgram(rand.New(rand.NewPCG(seed, 3)))
		optimum := simulate(t, loops, 0, 0).optimum()
		for _, algorithm := range all {
			p := simulate(t, loops, 0.01, seed)
			p.silent = seed%4 == 0
			result, err := p.run(algorithm)
			if err != nil {
				t.Fatal(err)
			}
			if p.time(result.Best) <= optimum+0.05 {
				reached[algorithm]++
			}
		}
	}
	t.Log(reached)
	for _, algorithm := range combining[1:] {
		if reached[algorithm] < programs*9/10 {
			t.Errorf("%v came within 5%% of the optimum for %d of %d programs", algorithm, reached[algorithm], programs)
		}
	}
}

func TestNamesAndNumbers(t *testing.T) {
	for i, number := range []string{"0", "1", "3", "4", "5", "6"} {
		byNumber, ok := Parse(number)
		byName, _ := Parse(Names()[i])
		if !ok || byNumber != byName || byNumber != all[i] || byName.String() != Names()[i] {
			t.Errorf("%s gives %v, and %s gives %v", number, byNumber, Names()[i], byName)
		}
	}
	if _, ok := Parse("2"); ok {
		t.Error("2 is no algorithm")
	}
	if _, err := Run(t.Context(), 2, nil, nil); err == nil {
		t.Error("ran algorithm 2")
	}
}
