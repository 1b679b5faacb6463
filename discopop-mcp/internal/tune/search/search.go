// Package search chooses which suggestions to apply, in as few trials as it can.
//
// The six algorithms are pure functions over an [Engine]. They differ in which
// sets they propose, and share the rule for the result: it is right, it is shown to be
// faster than the baseline, and it passed every check. docs/comparing.md describes them.
package search

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Set holds suggestion ids in ascending order. The empty set is the baseline.
type Set []int

// String joins the ids with commas, and so identifies the set.
func (s Set) String() string {
	ids := make([]string, len(s))
	for i, id := range s {
		ids[i] = strconv.Itoa(id)
	}
	return strings.Join(ids, ",")
}

func (s Set) has(id int) bool { return slices.Contains(s, id) }

// where returns the members for which keep holds.
func (s Set) where(keep func(id int) bool) Set {
	return slices.DeleteFunc(slices.Clone(s), func(id int) bool { return !keep(id) })
}

func (s Set) without(ids ...int) Set {
	return s.where(func(id int) bool { return !slices.Contains(ids, id) })
}

func (s Set) sum(of func(id int) float64) (total float64) {
	for _, id := range s {
		total += of(id)
	}
	return total
}

// Hotness is a loop's class from hotspot detection: YES, MAYBE, NO, or empty without one.
type Hotness string

// Suggestion is what a search needs to know of one that it may select.
type Suggestion struct {
	ID int
	// Share is the part of the run time, from 0 to 1, of all the loops that it covers,
	// inner ones included. Zero means unknown.
	Share    float64
	Hotness  Hotness
	NestedIn []int // suggestions on loops around this one, also through calls
	// Conflicts are never selected with it: alternatives for one of its loops, or edits of the same text.
	// Among those with the same share, the lowest id is tried first.
	Conflicts []int
	// Variants are ids of other forms of it, which are tried last, and only if it falls short.
	Variants []int
}

// Score is what measuring a set found.
type Score struct {
	Valid bool    // it built, ran and gave the right output
	Time  float64 // relative to the baseline, if Valid
	// Noise is by what fraction equal runs differed while the set was timed.
	Noise float64
}

// Engine runs trials. An error from it ends the search.
type Engine interface {
	// Measure builds, checks and times each set. A search asks once for each set,
	// and never for the empty one.
	Measure(ctx context.Context, sets []Set) ([]Score, error)
	// Faster reports whether a is probably faster than b. Each is empty or was measured as valid.
	Faster(ctx context.Context, a, b Set) (bool, error)
	// Gains reports whether fresh runs show that a set is faster than the baseline.
	Gains(ctx context.Context, set Set) (bool, error)
	// Confirm runs the costly remaining checks, and names the members at fault if it can.
	Confirm(ctx context.Context, set Set) (ok bool, culprits []int, err error)
	// TrialsLeft estimates how many more sets can be measured, leaving time for Gains and Confirm.
	TrialsLeft() int
	// Threads is how many threads the runs have.
	Threads() int
}

// Algorithm is a search method. The values are DiscoPoP's numbers for them.
type Algorithm int

// The six algorithms.
const (
	Independent       Algorithm = 0
	Linear            Algorithm = 1
	Evolutionary      Algorithm = 3
	Greedy            Algorithm = 4
	CoordinateDescent Algorithm = 5
	HotspotGuided     Algorithm = 6
)

type method struct {
	Algorithm
	name string
	run  func(*search)
}

var methods = []method{
	{Independent, "independent", (*search).independent},
	{Linear, "linear", (*search).linear},
	{Evolutionary, "evolutionary", (*search).evolutionary},
	{Greedy, "greedy", (*search).greedy},
	{CoordinateDescent, "coordinate_descent", (*search).coordinateDescent},
	{HotspotGuided, "hotspot_guided", (*search).hotspotGuided},
}

// Names lists the algorithms in the order of their numbers.
func Names() []string {
	names := make([]string, len(methods))
	for i, m := range methods {
		names[i] = m.name
	}
	return names
}

// Parse takes an algorithm's name or its number.
func Parse(text string) (Algorithm, bool) {
	for _, m := range methods {
		if text == m.name || text == strconv.Itoa(int(m.Algorithm)) {
			return m.Algorithm, true
		}
	}
	return 0, false
}

func (a Algorithm) method() (method, bool) {
	i := slices.IndexFunc(methods, func(m method) bool { return m.Algorithm == a })
	if i < 0 {
		return method{name: strconv.Itoa(int(a))}, false
	}
	return methods[i], true
}

func (a Algorithm) String() string {
	m, _ := a.method()
	return m.name
}

// Result is the outcome of a search.
type Result struct {
	// Best is empty, or passed every check and is faster than the baseline.
	Best Set
	// Skipped says, for each suggestion that was in no trial, why not.
	Skipped map[int]string
}

// Run searches. With an error, such as the end of ctx, the result still holds the
// best set that was checked by then.
func Run(ctx context.Context, algorithm Algorithm, suggestions []Suggestion, engine Engine) (Result, error) {
	m, ok := algorithm.method()
	if !ok {
		return Result{}, fmt.Errorf("no search algorithm has the number %d", algorithm)
	}
	s := newSearch(ctx, suggestions, engine)
	s.run(m.run)
	s.best = s.checked
	return Result{Best: s.best, Skipped: s.skipped()}, s.err
}
