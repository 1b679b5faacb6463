// Package outcheck decides whether a run of a changed program gave the same
// result as the sequential program.
//
// [NewReference] studies several runs of the sequential program and learns which
// parts of its output are results and which describe the run: timings, rates,
// dates, thread counts. [Reference.Compare] then holds one more run against
// them. Outputs stay in their files and are streamed, so memory does not grow
// with their size. docs/output-comparison.md states the rules.
package outcheck

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// FastClockRate is how many times faster the clocks go in a [Run.FastClock] run.
const FastClockRate = 10

// Run is one captured execution of a program.
type Run struct {
	ExitCode int
	// Streams maps "stdout", "stderr" and the name of each file that the program
	// wrote to the file that holds its bytes.
	Streams map[string]string
	Threads int           // OMP_NUM_THREADS
	Start   time.Time     // zero means just now
	Wall    time.Duration // by the real clock
	CPU     time.Duration // user plus system; zero if unknown
	Dir     string        // where it ran; output may name it
	// FastClock marks a sequential run under package fastclock. What it prints
	// unchanged is proven not to be a timing.
	FastClock bool
}

// Verdict is the outcome of one comparison.
type Verdict struct {
	Same bool
	// Difference describes the first difference in one sentence, unless Same.
	Difference string
	// Ignored lists what was excused in this run although all sequential runs
	// agreed on it, beyond [Reference.Ignored].
	Ignored []string
}

// Reference is what the sequential program is known to produce. It is safe for
// concurrent use, and needs its runs' files for as long as it is used.
type Reference struct {
	// Ignored lists what differs between sequential runs and so is not compared.
	Ignored []string
	// NothingToCompare is set when no result is left in the output, so that Same
	// says little more than that the exit code agrees.
	NothingToCompare bool
	// Unrepeatable is a sentence, if the sequential runs differ in something that
	// is not a measurement of the run.
	Unrepeatable string

	runs      []Run
	tolerance Tolerance
	streams   []*stream
	strays    int  // the most files that one run wrote and another did not
	usesClock bool // the results changed under the fast clock
}

// NewReference studies two or more runs of the sequential program, best made at
// different thread counts, plus at most one with a fast clock.
func NewReference(ctx context.Context, runs []Run, tolerance Tolerance) (*Reference, error) {
	var plain, fast []Run
	for _, run := range runs {
		if run.FastClock {
			fast = append(fast, run.withStart())
		} else {
			plain = append(plain, run.withStart())
		}
	}
	if len(plain) < 2 {
		return nil, errors.New("a reference needs two runs of the sequential program on the real clock")
	}
	if len(fast) == 0 {
		ref, _, err := study(ctx, plain, tolerance)
		return ref, err
	}
	withFast, fastNotes, err := study(ctx, slices.Concat(plain, fast), tolerance)
	if err != nil || withFast.Unrepeatable == "" {
		return withFast, err
	}
	// The fast clock may have changed real results, as in a solver with a
	// deadline. Those must stay compared, so that run is then left out.
	ref, notes, err := study(ctx, plain, tolerance)
	if err != nil {
		return nil, err
	}
	if ref.Unrepeatable != "" && notes.total(unexplained) >= fastNotes.total(unexplained) {
		return withFast, nil
	}
	ref.usesClock = true
	return ref, nil
}

func study(ctx context.Context, runs []Run, tolerance Tolerance) (*Reference, *notes, error) {
	ref := &Reference{runs: runs, tolerance: tolerance, NothingToCompare: true}
	found := &notes{}
	for _, run := range runs[1:] {
		if run.ExitCode != runs[0].ExitCode {
			found.add("exit code", unexplained, func() string {
				return fmt.Sprintf("the exit code was %d, then %d", runs[0].ExitCode, run.ExitCode)
			})
			break
		}
	}
	ref.streams, ref.strays = commonStreams(runs, found)
	for _, s := range ref.streams {
		hasResult, err := s.study(ctx, ref, found)
		if err != nil {
			return nil, nil, fmt.Errorf("reading the sequential program's %s: %w", s.title(), err)
		}
		ref.NothingToCompare = ref.NothingToCompare && !hasResult
	}
	ref.Ignored = found.sentences()
	if first := found.first(unexplained); first != "" {
		ref.Unrepeatable = "The sequential program does not repeat its own output (" + first +
			"), so that part is not checked; fix its seed or input, or add a validate.sh."
	}
	return ref, found, nil
}

// Compare holds a run against the reference. An error means that a file could not
// be read or ctx ended, and says nothing about the run.
func (r *Reference) Compare(ctx context.Context, run Run) (Verdict, error) {
	found := &notes{}
	difference, err := r.firstDifference(ctx, run.withStart(), found)
	if err != nil {
		return Verdict{}, err
	}
	if difference == "" {
		return Verdict{Same: true, Ignored: found.sentences()}, nil
	}
	if r.usesClock {
		difference += "; note that the sequential program's output seems to depend on the clock, as with a seed from time()"
	}
	return Verdict{Difference: difference + "."}, nil
}

func (r *Reference) firstDifference(ctx context.Context, run Run, found *notes) (string, error) {
	if !slices.ContainsFunc(r.runs, func(s Run) bool { return s.ExitCode == run.ExitCode }) {
		return fmt.Sprintf("The exit code is %d, but the sequential program's is %d", run.ExitCode, r.runs[0].ExitCode), nil
	}
	files := newFileSet(run)
	for _, s := range r.streams {
		path, ok := files.take(s.name, s.renamed)
		if !ok {
			return fmt.Sprintf("The sequential program writes %s, and this version does not", s.title()), nil
		}
		difference, err := s.compare(ctx, r, run, path, found)
		if err != nil {
			return "", fmt.Errorf("comparing %s: %w", s.title(), err)
		}
		if difference != "" {
			return difference, nil
		}
	}
	if extra := files.rest(); len(extra) > r.strays {
		return fmt.Sprintf("This version writes %s, and the sequential program does not", title(extra[0])), nil
	}
	return "", nil
}

func (r Run) withStart() Run {
	if r.Start.IsZero() {
		r.Start = time.Now().Add(-r.Wall)
	}
	return r
}

// wall is the run's length in seconds, as its own clock showed it.
func (r Run) wall() float64 {
	if r.FastClock {
		return r.Wall.Seconds() * FastClockRate
	}
	return r.Wall.Seconds()
}

// busy is the lesser of wall and CPU time: a timer around the whole program shows
// about this much at least, whichever clock it reads and however busy the machine.
func (r Run) busy() float64 {
	if r.CPU > 0 && r.CPU < r.Wall {
		return r.wall() * r.CPU.Seconds() / r.Wall.Seconds()
	}
	return r.wall()
}

// longest is the most that a timer can show, as CPU time adds up over threads.
func (r Run) longest() float64 {
	return r.wall() * float64(max(r.Threads, 1))
}
