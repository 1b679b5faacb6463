package search

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// loop is a suggestion of a simulated program, with the truth about it.
type loop struct {
	Suggestion
	saves     float64 // when parallel, and not inside another parallel loop
	wrong     bool    // the output shows it
	racy      bool    // only Confirm shows it
	conflicts []int   // does not build with these
	partner   int     // if not 0, it loses 0.1 plus lonely unless that loop is parallel too
	lonely    float64
}

// simulation is an Engine that also holds a search to its contract.
type simulation struct {
	t       *testing.T
	loops   []loop
	noise   float64
	random  *rand.Rand
	silent  bool // Confirm names no culprits
	threads int
	// warned says that the engine knows how much of its budget is left.
	warned bool
	budget int // trials, comparisons and checks before the time is up; negative for no limit

	measured, confirmed            map[string]bool
	batches, comparisons, confirms int
}

func simulate(t *testing.T, loops []loop, noise float64, seed uint64) *simulation {
	return &simulation{
		t: t, loops: loops, noise: noise, random: rand.New(rand.NewPCG(seed, 2)), budget: -1, threads: 2,
		measured: map[string]bool{}, confirmed: map[string]bool{},
	}
}

func (p *simulation) run(algorithm Algorithm) (Result, error) {
	var suggestions []Suggestion
	for _, l := range p.loops {
		if !slices.ContainsFunc(p.loops, func(other loop) bool { return slices.Contains(other.Variants, l.ID) }) {
			suggestions = append(suggestions, l.Suggestion)
		}
	}
	result, err := Run(p.t.Context(), algorithm, suggestions, p)
	if len(result.Best) > 0 && (!p.confirmed[result.Best.String()] || p.time(result.Best) >= 1) {
		p.t.Errorf("%v selects %v, which is unconfirmed or takes %.3f", algorithm, result.Best, p.time(result.Best))
	}
	return result, err
}

func (p *simulation) members(set Set) []loop {
	return slices.DeleteFunc(slices.Clone(p.loops), func(l loop) bool { return !set.has(l.ID) })
}

func (p *simulation) time(set Set) float64 {
	total := 1.0
	for _, l := range p.members(set) {
		switch {
		case l.wrong || slices.ContainsFunc(l.conflicts, set.has):
			return math.Inf(1)
		case slices.ContainsFunc(l.NestedIn, set.has):
			total += 0.03
		case l.partner != 0 && !set.has(l.partner):
			total += 0.1 + l.lonely
		default:
			total -= l.saves
		}
	}
	return total
}

func (p *simulation) sample(set Set) float64 {
	return p.time(set) * (1 + p.noise*p.random.NormFloat64())
}

func (p *simulation) spend() error {
	if p.budget == 0 {
		return context.DeadlineExceeded
	}
	p.budget--
	return nil
}

func (p *simulation) Measure(_ context.Context, sets []Set) ([]Score, error) {
	p.batches++
	var scores []Score
	for _, set := range sets {
		if err := p.spend(); err != nil {
			return nil, err
		}
		if len(set) == 0 || p.measured[set.String()] || !slices.IsSorted(set) || len(p.members(set)) != len(set) {
			p.t.Errorf("asked to measure %v: empty, repeated, unsorted or unknown", set)
		}
		for _, l := range p.members(set) {
			if slices.ContainsFunc(l.Conflicts, set.has) {
				p.t.Errorf("%v has two suggestions for one loop", set)
			}
		}
		p.measured[set.String()] = true
		scores = append(scores, Score{Valid: !math.IsInf(p.time(set), 1), Time: p.sample(set)})
	}
	return scores, nil
}

// Faster compares the means of nine runs each, and wants four standard errors.
func (p *simulation) Faster(_ context.Context, a, b Set) (bool, error) {
	for _, set := range []Set{a, b} {
		if len(set) > 0 && (!p.measured[set.String()] || math.IsInf(p.time(set), 1)) {
			p.t.Errorf("asked to compare %v, which was not measured as valid", set)
		}
	}
	p.comparisons++
	gain := 0.0
	for range 9 {
		gain += (1 - p.sample(a)/p.sample(b)) / 9
	}
	return gain > 4*p.noise*math.Sqrt2/3, p.spend()
}

func (p *simulation) Gains(_ context.Context, set Set) (bool, error) {
	return p.time(set) < 1-minGain, p.spend()
}

func (p *simulation) Threads() int { return p.threads }

func (p *simulation) TrialsLeft() int {
	const reserve = 5
	if !p.warned || p.budget < 0 {
		return math.MaxInt
	}
	return p.budget - reserve
}

func (p *simulation) Confirm(_ context.Context, set Set) (ok bool, culprits []int, err error) {
	if err := p.spend(); err != nil {
		return false, nil, err
	}
	if _, asked := p.confirmed[set.String()]; asked {
		p.t.Errorf("asked twice to confirm %v", set)
	}
	p.confirms++
	racy := slices.IndexFunc(p.members(set), func(l loop) bool { return l.racy })
	if racy >= 0 && !p.silent {
		culprits = []int{p.members(set)[racy].ID} // the race checker stops at its first report
	}
	p.confirmed[set.String()] = racy < 0
	return racy < 0, culprits, nil
}

// optimum tries every set.
func (p *simulation) optimum() float64 {
	best := 1.0
	for bits := range 1 << len(p.loops) {
		var set Set
		for i, l := range p.loops {
			if bits>>i&1 == 1 && !l.racy && !slices.ContainsFunc(l.Conflicts, set.has) {
				set = append(set, l.ID)
			}
		}
		best = min(best, p.time(set))
	}
	return best
}
