// Package evidence is what a run of the program showed about its loops. The
// analysis reads nothing else besides the syntax, whoever collected it.
//
// Evidence may always block a loop. Its silence clears a doubt only as far as
// the loop's coverage goes, and only for the input that ran.
package evidence

import (
	"cmp"
	"slices"
)

// A Place is a point in a source file, which is named by its absolute path.
// Lines and columns count from 1, the latter in bytes. Column 0 is the whole line.
type Place struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column,omitempty"`
}

// Compare orders places by file, line and column.
func (p Place) Compare(other Place) int {
	return cmp.Or(cmp.Compare(p.File, other.File), cmp.Compare(p.Line, other.Line), cmp.Compare(p.Column, other.Column))
}

// Coverage says how much of a loop's execution was searched for dependences.
type Coverage string

// The degrees of coverage.
const (
	NotRun   Coverage = "not_run"
	Sampled  Coverage = "sampled"
	Complete Coverage = "complete"
)

// Evidence comes from one run, or from several that were merged.
type Evidence struct {
	Loops []Loop `json:"loops"`
	// Executed holds places that are known to have run.
	Executed []Place `json:"executed,omitempty"`
	// Calls tell which function a call through a pointer or a virtual call entered.
	Calls []Call `json:"calls,omitempty"`
	// Traced has the linker names of the functions for which Executed and Calls are
	// complete: what uses a variable there or calls, and is missing from them, did not run.
	Traced []string `json:"traced,omitempty"`
}

// A Loop is named by the place of its keyword.
type Loop struct {
	Place
	Coverage Coverage `json:"coverage"`
	// Iterations is the total over all Entries, and Longest the most of one entry.
	Entries    int64 `json:"entries"`
	Iterations int64 `json:"iterations"`
	Longest    int64 `json:"longest"`
	// Observed is the number of iterations whose accesses were watched.
	Observed int64 `json:"observed"`
	// Share is the measured part of the run time, with inner loops and callees. It is 0 if time was not measured.
	Share float64 `json:"share,omitempty"`
	// Dependences lead from one iteration to a later one.
	Dependences []Dependence `json:"dependences,omitempty"`
	// Entering are reads of values from before the loop, and Leaving are writes that were read after it.
	Entering []Access `json:"entering,omitempty"`
	Leaving  []Access `json:"leaving,omitempty"`
	// Seen holds the accesses that ran while the loop was watched, those of its callees too.
	Seen []Place `json:"seen,omitempty"`
	// Notes tell the user, in whole sentences, what else the collector could not see of the loop.
	Notes []string `json:"notes,omitempty"`
}

// A Kind tells which ends of a dependence write.
type Kind string

// The kinds of dependences.
const (
	Flow   Kind = "RAW"
	Anti   Kind = "WAR"
	Output Kind = "WAW"
)

// A Dependence joins two accesses to the same memory, of which Source came first.
type Dependence struct {
	Kind   Kind   `json:"kind"`
	Source Access `json:"source"`
	Sink   Access `json:"sink"`
	// Variable is the source's name for the memory, if the collector knows it.
	Variable string `json:"variable,omitempty"`
	// Distance is the least number of iterations between the two, or 0 if that is unknown.
	Distance int64 `json:"distance,omitempty"`
	// Uncertain says that a loop around this one may carry it instead.
	Uncertain bool `json:"uncertain,omitempty"`
	// Inferred says that Variable is a local scalar, and that the compiler found the dependence possible: it was not seen.
	Inferred bool `json:"inferred,omitempty"`
}

// An Access is a read or a write, at the place that the compiler's debug information gives it.
type Access struct {
	Place
	// Via is the call in the loop's own function that led to it, if there is one and it is known.
	Via Place `json:"via,omitzero"`
	// Plain says that it is known not to be to an element of an array.
	Plain bool `json:"plain,omitempty"`
	// Partner is the other end of a value that enters or leaves, if that may lie in the loop after all.
	Partner Place `json:"partner,omitzero"`
}

// A Call entered the function that holds Callee.
type Call struct {
	Site   Place `json:"site"`
	Callee Place `json:"callee"`
}

// Merge returns all that two runs of the same sources showed. Either may be nil.
// A loop's counts are those of the run that watched more of it, and its share is a's if a has one.
func Merge(a, b *Evidence) *Evidence {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	merged := &Evidence{Loops: slices.Clone(a.Loops), Executed: slices.Concat(a.Executed, b.Executed), Calls: slices.Concat(a.Calls, b.Calls)}
	// What one run did not reach, the other may have.
	merged.Traced = slices.DeleteFunc(slices.Clone(a.Traced), func(name string) bool { return !slices.Contains(b.Traced, name) })
	unpaired := map[Place]int{}
	for i, l := range slices.Backward(a.Loops) {
		unpaired[l.Place] = i
	}
	for _, l := range b.Loops {
		if i, found := unpaired[l.Place]; found {
			merged.Loops[i] = mergeLoop(a.Loops[i], l)
			delete(unpaired, l.Place)
		} else {
			merged.Loops = append(merged.Loops, l)
		}
	}
	return merged
}

func mergeLoop(a, b Loop) Loop {
	l := a
	if b.Observed > a.Observed || a.Coverage == NotRun && a.Iterations == 0 {
		l = b
	}
	l.Share, l.Longest = cmp.Or(a.Share, b.Share), max(a.Longest, b.Longest)
	l.Dependences, l.Seen = slices.Concat(a.Dependences, b.Dependences), slices.Concat(a.Seen, b.Seen)
	l.Entering, l.Leaving = slices.Concat(a.Entering, b.Entering), slices.Concat(a.Leaving, b.Leaving)
	return l
}
