// Package search chooses which suggestions to apply, in as few trials as it can.
//
// The six algorithms are pure functions over an [Engine]. They differ in which
// sets they propose and share the rule for accepting one: it is valid, faster than
// the best so far beyond noise, and confirmed. docs/search.md describes them.
package search

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Set holds suggestion ids in ascending order. The empty set is the sequential program.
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

// Hotness is a loop's class from hotspot detection: YES, MAYBE, NO, or empty without one.
type Hotness string

// Candidate is a suggestion that a search may select.
type Candidate struct {
	ID int
	// Share estimates the loop's part of the run time, inner loops included, from
	// 0 to 1. Zero means unknown.
	Share    float64
	Hotness  Hotness
	NestedIn []int // candidates on loops around this one, also through calls
	SameLoop []int // alternatives to this one, never selected with it
}

// Score is what measuring a set found.
type Score struct {
	Valid bool    // it built, ran and gave the right output
	Time  float64 // relative to the sequential program, if Valid
	// Noise is by what fraction equal runs differed while the set was timed.
	Noise float64
}

// Engine runs trials. An error from it ends the search.
type Engine interface {
	// Measure builds, checks and times each set. A search asks once for each set,
	// and never for the empty one.
	Measure(ctx context.Context, sets []Set) ([]Score, error)
	// Faster reports whether a beats b beyond the measured noise. Each is empty or
	// was measured as valid.
	Faster(ctx context.Context, a, b Set) (bool, error)
	// Confirm runs the costly remaining checks, and names the members at fault if it can.
	Confirm(ctx context.Context, set Set) (ok bool, culprits []int, err error)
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
	// Best is empty, or passed every check and is faster than the sequential program.
	Best Set
	// Skipped says, for each candidate that was in no trial, why not.
	Skipped map[int]string
}

// Run searches. With an error, such as the end of ctx, the result still holds the
// best set up to then.
func Run(ctx context.Context, algorithm Algorithm, candidates []Candidate, engine Engine) (Result, error) {
	m, ok := algorithm.method()
	if !ok {
		return Result{}, fmt.Errorf("no search algorithm has the number %d", algorithm)
	}
	s := newSearch(ctx, candidates, engine)
	m.run(s)
	return Result{Best: s.best, Skipped: s.skipped()}, s.err
}
