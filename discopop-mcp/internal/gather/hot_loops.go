package gather

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/sample"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/summary"
)

const (
	// hotShare is the least that a loop or function must take to be analyzed. No trial could measure a gain on less.
	hotShare = 0.008
	// maxHot bounds the loops that are probed, and the functions and library calls that are kept.
	maxHot = 60
)

// hotPlaces returns the sampled lines of the functions that take time, callers included.
func hotPlaces(samples *sample.Profile) []evidence.Place {
	type function struct {
		file string
		line int
	}
	hot := map[function]bool{}
	for _, f := range samples.Functions() {
		hot[function{f.File, f.Line}] = hot[function{f.File, f.Line}] || f.Total >= hotShare
	}
	places := map[evidence.Place]bool{}
	for _, stack := range samples.Stacks {
		for _, frame := range stack.Frames {
			if frame.Own && frame.Line > 0 && hot[function{frame.File, cmp.Or(frame.StartLine, frame.Line)}] {
				places[evidence.Place{File: frame.File, Line: frame.Line}] = true
			}
		}
	}
	return slices.SortedFunc(maps.Keys(places), evidence.Place.Compare)
}

// A loopText is the part of a file that a loop takes, and the time spent there.
type loopText struct {
	first, last evidence.Place
	time        time.Duration
	// counted is the last stack that was added, from 1: a recursion passes a loop many times.
	counted int
}

func (l *loopText) holds(frame sample.Frame) bool {
	if frame.Column == 0 {
		return l.first.Line <= frame.Line && frame.Line <= l.last.Line
	}
	at := evidence.Place{File: frame.File, Line: frame.Line, Column: frame.Column}
	return l.first.Compare(at) <= 0 && at.Compare(l.last) <= 0
}

// hotLoops gives each loop the time of the stacks that pass through it, and returns the hottest.
func hotLoops(program *syntax.Program, samples *sample.Profile) (hot []evidence.Loop) {
	byFile, known := map[string][]*loopText{}, map[evidence.Place]bool{}
	for _, f := range program.Functions {
		f.Body.Walk(func(n *syntax.Node) bool {
			if first := f.File.Place(n.Begin); n.IsLoop() && n.Body() != nil && !n.RunsOnce() && !known[first] {
				_, end := f.File.Span(n)
				known[first], byFile[first.File] = true, append(byFile[first.File], &loopText{first: first, last: f.File.Place(max(end, n.Begin))})
			}
			return true
		})
	}
	for i, stack := range samples.Stacks {
		for _, frame := range stack.Frames {
			for _, loop := range byFile[frame.File] {
				if loop.counted != i+1 && loop.holds(frame) {
					loop.counted, loop.time = i+1, loop.time+stack.Time
				}
			}
		}
	}
	for _, loops := range byFile {
		for _, loop := range loops {
			if share := float64(loop.time) / float64(samples.Total); share >= hotShare {
				hot = append(hot, evidence.Loop{Place: loop.first, Coverage: evidence.NotRun, Share: share})
			}
		}
	}
	slices.SortFunc(hot, func(a, b evidence.Loop) int { return cmp.Or(cmp.Compare(b.Share, a.Share), a.Compare(b.Place)) })
	return hot[:min(len(hot), maxHot)]
}

// summarize adds the time by function and by library call to run.
func summarize(run *summary.Run, samples *sample.Profile) {
	run.Samples, run.Waiting = samples.Samples, float64(samples.Waiting)/float64(max(samples.Total, 1))
	run.Warnings = append(run.Warnings, samples.Notes...)
	for _, f := range samples.Functions() {
		if f.Total >= hotShare && len(run.Functions) < maxHot {
			run.Functions = append(run.Functions, summary.Function{Name: f.Name, File: f.File, Line: f.Line, Self: f.Self, Share: f.Total})
		}
	}
	for _, c := range samples.Calls() {
		if c.Share >= hotShare && len(run.Calls) < maxHot {
			run.Calls = append(run.Calls, summary.Call{
				Library: c.Library, Function: c.Function, Waiting: c.Waiting, File: c.Caller.File, Line: c.Caller.Line, Share: c.Share,
			})
		}
	}
}
