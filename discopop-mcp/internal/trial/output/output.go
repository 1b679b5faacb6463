// Package output decides whether a run of a changed program gave the baseline's result.
//
// [NewReference] learns from several runs of the baseline which parts of its output
// are results and which describe the run: timings, rates, dates, thread counts.
// [Reference.Compare] then holds one more run against them. Outputs stay in their files
// and are streamed, so memory does not grow with their size. docs/comparing.md states the rules.
package output

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"
)

// Run is one captured execution of a program.
type Run struct {
	ExitCode int
	// Streams maps "stdout", "stderr" and the name of each file that the program
	// wrote to the file that holds its bytes.
	Streams map[string]string
	Threads int // OMP_NUM_THREADS
	Start   time.Time
	Wall    time.Duration // by the real clock
	CPU     time.Duration // user plus system; zero if unknown
	Dir     string        // where it ran; output may name it
	// FastClock marks a run of the baseline under the fast clock of package perturb. What it prints
	// unchanged is proven not to be a timing.
	FastClock bool
	// SameTeam says that the thread count, the schedule and OpenMP's other settings were those of the baseline's first run.
	SameTeam bool
}

// Verdict is the outcome of one comparison.
type Verdict struct {
	Same bool
	// Difference describes the first difference as the end of a sentence, unless Same.
	Difference string
	// Ignored lists what was excused in this run although the baseline's runs
	// agreed on it, beyond [Reference.Ignored].
	Ignored []string
	// Largest is the greatest difference that was taken for rounding, or zero.
	Largest Accepted
	// MayBeRounding says that the verdict may be another after [Reference.LearnRounding].
	MayBeRounding bool
}

// Reference is what the baseline is known to produce. It is safe for
// concurrent use, and needs its runs' files for as long as it is used.
type Reference struct {
	// Ignored lists what differs between the baseline's runs and so is not compared.
	Ignored []string
	// NothingToCompare is set when no result is left in the output, so that Same
	// says little more than that the exit code agrees.
	NothingToCompare bool
	// Unrepeatable is a sentence, if the baseline's runs differ in something that
	// is not a measurement of the run.
	Unrepeatable string

	runs, fast []Run // on the real clock, and at most one on the fast clock
	tolerance  Tolerance
	streams    []*stream
	strays     int // the most files that one run wrote and another did not
	// measured has the fields that are no results on this input, and known those of another.
	measured, known map[field]reason
	rounding        atomic.Pointer[map[*stream]rounding]
}

// NewReference learns from two or more runs of the baseline, best made at different
// thread counts, and at most one with a fast clock and the first one's thread count.
// What other, unless nil, shows to be no result on its input is none on this one.
func NewReference(ctx context.Context, runs []Run, tolerance Tolerance, other *Reference) (*Reference, error) {
	ref := &Reference{tolerance: tolerance, NothingToCompare: true, measured: map[field]reason{}}
	if other != nil {
		ref.known = other.measured
	}
	found := &notes{}
	for _, run := range runs {
		if run.FastClock {
			ref.fast = []Run{run}
			continue
		}
		if ref.runs = append(ref.runs, run); run.ExitCode != runs[0].ExitCode {
			found.add(unexplained, func() string { return fmt.Sprintf("the exit code was %d, then %d", runs[0].ExitCode, run.ExitCode) })
		}
	}
	if len(ref.runs) < 2 {
		return nil, errors.New("a reference needs two runs of the baseline on the real clock")
	}
	ref.streams, ref.strays = commonStreams(ref.runs, found)
	for _, run := range ref.fast {
		paths, _ := pair(ref.streams, run, always)
		for s, path := range paths {
			s.fast, s.renamed = []string{path}, s.renamed || run.Streams[s.name] != path
		}
	}
	for _, s := range ref.streams {
		hasResult, err := s.learn(ctx, ref, found)
		if err != nil {
			return nil, fmt.Errorf("reading the baseline's %s: %w", s.title(), err)
		}
		ref.NothingToCompare = ref.NothingToCompare && !hasResult
	}
	ref.Ignored = found.sentences()
	if i := found.find(unexplained); i >= 0 {
		ref.Unrepeatable = "The baseline does not repeat its own output (" + found.ignored[i].example + "), so that part is not checked; fix its seed or input, or add a validate.sh."
	}
	return ref, nil
}

// Compare holds a run against the reference. An error means that a file could not
// be read or ctx ended, and says nothing about the run.
func (r *Reference) Compare(ctx context.Context, run Run) (Verdict, error) {
	found := &notes{}
	difference, err := r.firstDifference(ctx, run, found)
	if err != nil {
		return Verdict{}, err
	}
	if difference == "" {
		return Verdict{Same: true, Ignored: found.sentences(), Largest: found.largest}, nil
	}
	if slices.ContainsFunc(r.streams, func(s *stream) bool { return s.usesClock }) {
		difference += "; note that the baseline's output seems to depend on the clock, as with a seed from time()"
	}
	return Verdict{Difference: difference + ".", MayBeRounding: found.mayBeRounding}, nil
}

func (r *Reference) firstDifference(ctx context.Context, run Run, found *notes) (string, error) {
	if !slices.ContainsFunc(r.runs, func(s Run) bool { return s.ExitCode == run.ExitCode }) {
		return fmt.Sprintf("the exit code is %d, but the baseline's is %d", run.ExitCode, r.runs[0].ExitCode), nil
	}
	paths, extra := pair(r.streams, run, func(s *stream) bool { return s.renamed })
	for _, s := range r.streams {
		path, ok := paths[s]
		if !ok {
			return fmt.Sprintf("the baseline writes %s, and this version does not", s.title()), nil
		}
		difference, err := s.compare(ctx, r, run, path, found)
		if err != nil {
			return "", fmt.Errorf("comparing %s: %w", s.title(), err)
		}
		if difference != "" {
			return difference, nil
		}
	}
	if len(extra) > r.strays {
		return fmt.Sprintf("this version writes %s, and the baseline does not", title(extra[0])), nil
	}
	return "", nil
}
