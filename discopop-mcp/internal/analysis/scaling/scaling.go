// Package scaling says why a program that uses OpenMP does not run N times as
// fast on N threads, and suggests changes to its directives.
//
// A run of T seconds on N threads has N×T seconds of thread time, of which the
// run on one thread is the useful part. The rest is lost. Each lost second is
// given one cause, so the shares add up. A share is also the part of the run's
// time that would go if its cause went.
package scaling

import (
	"fmt"
	"slices"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/regions"
)

// A loss is thread time, in seconds, with its cause.
type loss struct {
	cause   Cause
	place   evidence.Place
	seconds float64
	// name is the variable or the lock concerned.
	name string
	// passes counts the threads' arrivals at a barrier that costs more than the work between.
	passes int64
	region *regions.Region
	// at is the directive at place, and slot the element that is falsely shared. Either may be nil.
	at   *construct
	slot *slot
}

type accountant struct {
	*regions.Measurements
	*loops.Analysis
	constructs []*construct
	names      edit.Names
	losses     []*loss
	// total is the thread time of the program as the user builds and runs it.
	total float64
}

func newAccountant(m *regions.Measurements, analysis *loops.Analysis) *accountant {
	a := &accountant{Analysis: analysis, constructs: findConstructs(analysis.Program), names: edit.Names{}}
	a.Measurements = m.Grouped(func(place evidence.Place) evidence.Place { return a.nearest(place, "parallel").placeOr(place) })
	return a
}

// Account returns the accounting, and the fixes for what it found. The analysis needs the functions at [Places].
func Account(m *regions.Measurements, analysis *loops.Analysis) (Accounting, []Fix) {
	a := newAccountant(m, analysis)
	out := Accounting{Threads: a.Threads}
	for _, t := range a.Timings {
		out.Timings = append(out.Timings, Timing{t.Threads, t.Wall.Round(time.Millisecond).Seconds()})
	}
	switch {
	case a.Cores < 2:
		out.Notes = []string{"The program may use only one core, by the machine, its affinity mask or its container, so more threads cannot make it faster here."}
		return out, nil
	case a.Threads < 2:
		out.Notes = []string{"OMP_NUM_THREADS is 1, so the scaling was not measured."}
		return out, nil
	case a.Many.InRegions() > a.Many.Wall+a.Many.Wall/20:
		out.Notes = []string{"Several processes or threads start parallel regions at the same time, so the lost time cannot be divided among them. Profile a run with one."}
		return out, nil
	}
	a.total = a.onAll(a.Many.Wall.Seconds())
	a.accountForSetup()
	for _, r := range a.Many.Regions {
		a.accountForIdleThreads(r)
		a.accountForGrowth(r)
	}
	a.accountForSerialCode()
	a.sortLosses()
	if a.Many.Disturbed() || a.One.Disturbed() {
		out.Notes = []string{"Other programs took the cores during the runs, so the lost time is not accounted for. On a quiet machine, tune again or profile with force."}
		out.Findings = slices.DeleteFunc(a.findings(), func(f Finding) bool { return f.Cause != NoOpenMP })
		return out, a.suggest()
	}
	out.Parts, out.Lost = a.parts(nil)
	out.Lost, out.Regions, out.Findings = rounded(out.Lost), a.regions(), a.findings()
	if out.Lost <= -notableCause {
		out.Notes = append(out.Notes, "The program gained more than its thread count: either its data fits the caches of several cores, or the machine's speed changed between the runs.")
	}
	if least := a.leastNotable(); least > 2*notableCause {
		out.Notes = append(out.Notes, "Other programs ran meanwhile, so waiting or slower work of less than "+percent(least)+" may be their doing, and is no finding.")
	}
	if a.One == nil {
		out.Notes = append(out.Notes, "No whole run on one thread could be compared, so work that gets slower with more threads is not counted. For that, give an input that ends sooner and runs on any number of threads.")
	}
	if a.Crowded != nil && !slices.ContainsFunc(out.Findings, func(f Finding) bool { return f.Cause == TooManyThreads }) {
		out.Notes = append(out.Notes, fmt.Sprintf("The program starts %d threads on %d cores, which cost little in this run.", a.Crowded.Threads, a.Cores))
	}
	return out, a.suggest()
}

// Places returns the lines whose functions [Account] reads.
func Places(m *regions.Measurements) []evidence.Place {
	seen := map[evidence.Place]bool{}
	var places []evidence.Place
	add := func(place evidence.Place) {
		if place.File != "" && !seen[place] {
			seen[place], places = true, append(places, place)
		}
	}
	stacks := slices.Clone(m.Many.Serial)
	for _, r := range m.Many.Regions {
		add(r.Place)
		stacks = append(stacks, r.Stacks...)
		for _, w := range r.Waits {
			add(w.Place)
		}
	}
	for _, s := range stacks {
		for _, f := range s.Frames {
			if f.Own && f.Line > 0 {
				add(evidence.Place{File: f.File, Line: f.Line})
			}
		}
	}
	return places
}

// onAll turns time on the clock into thread time.
func (a *accountant) onAll(seconds float64) float64 { return seconds * float64(a.Threads) }

// lose adds to the loss that has the same cause and place.
func (a *accountant) lose(l loss) {
	for _, known := range a.losses {
		if known.cause == l.cause && known.place == l.place && known.region == l.region {
			known.seconds, known.passes = known.seconds+l.seconds, known.passes+l.passes
			return
		}
	}
	a.losses = append(a.losses, &l)
}

// accountForSetup counts how much slower the user's own build and thread count are than the measured run.
func (a *accountant) accountForSetup() {
	if len(a.Many.Regions) == 0 {
		return
	}
	longest := a.Many.Regions[0]
	var (
		unbuilt *regions.Region
		missed  float64
	)
	for _, r := range a.Many.Regions {
		if r.Wall > longest.Wall {
			longest = r
		}
		if slices.Contains(a.WithoutOpenMP, r.File) {
			missed += a.onAll(a.aloneSeconds(r) - r.Wall.Seconds())
			if unbuilt == nil || r.Wall > unbuilt.Wall {
				unbuilt = r
			}
		}
	}
	l := loss{}
	switch {
	case unbuilt != nil:
		l = loss{cause: NoOpenMP, place: unbuilt.Place, seconds: max(missed, 0)}
	case a.Crowded != nil && !a.Crowded.Cut && a.Crowded.Wall > a.Many.Wall:
		l = loss{cause: TooManyThreads, place: longest.Place, seconds: a.onAll((a.Crowded.Wall - a.Many.Wall).Seconds())}
	default:
		return
	}
	a.total += l.seconds
	a.lose(l)
}

// aloneSeconds is a region's time on one thread. Without such a run, its work stands a.
func (a *accountant) aloneSeconds(r *regions.Region) float64 {
	if alone := a.One.Region(r); alone.Entries > 0 {
		return alone.Wall.Seconds()
	}
	return r.Work.Seconds()
}
