package trial

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/builder"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial/cover"
	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

// check is one question about a version. A fault of the version is a [*rejection].
type check struct {
	name string
	run  func(worker, context.Context, *subject) (evidence, error)
}

// evidence is a check that found nothing, and how far it got.
type evidence struct {
	Check
	warnings []string
	// doubt, if set, is why the version cannot be called valid, and advice what to do about it.
	doubt, advice string
}

// subject is a version with what all its checks need to know.
type subject struct {
	Version
	// plain is its build for timing, in the copy at root.
	plain *builder.Build
	root  string
	// changes has each source that differs from the baseline's in more than comments and layout.
	changes map[string]*cover.Change
}

// checking is what the checks keep from one version to the next.
type checking struct {
	baseline builder.Programs

	mu sync.Mutex
	// places has the slot in which each check first ran. Its builds are there.
	places map[string]*slot
	// findings has the baseline's own, by check and run.
	findings map[string]baselineFindings
}

// Confirm runs the remaining checks on a measured version, side by side. Outside a
// search it also asks the sanitizers why a version gave a wrong result or crashed.
func (e *Engine) Confirm(ctx context.Context, v Version) (*Trial, error) {
	t := e.memory.trial(v.key())
	if t.Confirmed || t.Rejected() && (e.Impatient || !t.Built || t.Stopped) {
		return t, nil
	}
	progress.Reportf(ctx, "checking %s for wrong results, data races and memory errors", v.Name)
	s, err := e.prepare(ctx, v)
	if err != nil {
		return t, e.conclude(v, t, err)
	}
	// A cause comes before its effects: a wrong pragma or an unset variable can end in a memory error.
	checks := []check{{NoDataRace, worker.checkRaces}, {NoUninitializedRead, worker.checkInitialized}, {NoMemoryError, worker.checkMemory}}
	if !t.Rejected() {
		checks = slices.Concat([]check{{SameResult, worker.checkResults}}, checks, []check{{ChangedCodeRan, worker.checkCoverage}})
	}
	if e.Review != nil && len(s.filesWithDirectives()) > 0 {
		checks = slices.Insert(checks, slices.IndexFunc(checks, func(c check) bool { return c.name == NoUninitializedRead }), check{SoundPragmas, worker.checkDirectives})
	}
	answers := e.runChecks(ctx, s, checks)
	for _, a := range answers {
		if _, rejected := errors.AsType[*rejection](a.err); a.err != nil && !rejected {
			return t, a.err
		}
	}
	t.weigh(answers)
	t.Confirmed, t.Warnings = true, slices.Concat(t.Warnings, e.inputWarnings(), s.flagWarnings())
	return t, e.memory.keepTrial(v.key(), t)
}

func (e *Engine) prepare(ctx context.Context, v Version) (*subject, error) {
	s := &subject{Version: v, changes: map[string]*cover.Change{}}
	for _, files := range []project.Contents{v.Files, e.baseline.Files} {
		for rel := range files {
			if before, after := e.source(e.baseline, rel), e.source(v, rel); project.IsSource(rel) && s.changes[rel] == nil && !bytes.Equal(before, after) {
				s.changes[rel] = cover.Compare(before, after)
			}
		}
	}
	maps.DeleteFunc(s.changes, func(_ string, change *cover.Change) bool { return change.Empty() })
	err := e.slotOf(v).use(ctx, runner.Shared, func(w worker) error {
		made, err := w.plainBuild(ctx, v, e.main)
		if err != nil {
			return err
		}
		s.plain, s.root = made.Build, w.copy.Root
		return w.learnOthers(ctx, func(*input) bool { return true })
	})
	return s, err
}

func (s *subject) flagWarnings() []string {
	refused := s.plain.Log.Refused()
	if len(refused) == 0 {
		return nil
	}
	return []string{"The timed builds left out " + strings.Join(refused, " ") + ", which clang does not know. To time with gcc, pass base_cc and base_cxx."}
}

// mayHaveThreads counts a library too, which may call the program from threads of its own.
func (s *subject) mayHaveThreads() bool {
	return s.plain.Programs.StartThreads() || s.plain.Programs.UseOtherLibraries()
}

// place is a line as a reader knows it.
func (v Version) place(rel string, line int) Line {
	if v.Origin != nil {
		line = v.Origin(rel, line)
	}
	return Line{rel, line}
}

type answer struct {
	evidence
	err error
}

// runChecks gives each slot the next check that it may run. A rejection calls off the checks
// after it, so the reason does not depend on which finished first.
func (e *Engine) runChecks(ctx context.Context, s *subject, checks []check) []answer {
	answers, taken := make([]answer, len(checks)), make([]bool, len(checks))
	contexts, callOff := make([]context.Context, len(checks)), make([]context.CancelFunc, len(checks))
	for i := range checks {
		contexts[i], callOff[i] = context.WithCancel(ctx)
		defer callOff[i]()
	}
	c := &e.checking
	if c.places == nil {
		c.places, c.findings = map[string]*slot{}, map[string]baselineFindings{}
	}
	c.places[SameResult], c.places[SoundPragmas] = e.slotOf(s.Version), e.slotOf(s.Version) // They use the timed build.
	take := func(at *slot) int {
		c.mu.Lock()
		defer c.mu.Unlock()
		for i, next := range checks {
			if !taken[i] && cmp.Or(c.places[next.name], at) == at {
				taken[i], c.places[next.name] = true, at
				return i
			}
		}
		return -1
	}
	var group sync.WaitGroup
	for _, at := range e.slots {
		group.Go(func() {
			for i := take(at); i >= 0; i = take(at) {
				a := &answers[i]
				if a.err = contexts[i].Err(); a.err == nil {
					a.err = at.use(contexts[i], runner.Shared, func(w worker) (err error) {
						a.evidence, err = checks[i].run(w, contexts[i], s)
						return err
					})
				}
				_, rejected := errors.AsType[*rejection](a.err)
				switch {
				case a.err != nil && contexts[i].Err() != nil && ctx.Err() == nil:
					*a = answer{evidence: evidence{Check: Check{checks[i].name, NotRun, rejectedFirst}}}
				case a.err == nil, rejected && checks[i].name == SameResult && !e.Impatient: // The sanitizers may know why.
				default:
					for _, stop := range callOff[i+1:] {
						stop()
					}
				}
			}
		})
	}
	group.Wait()
	return answers
}

// weigh turns the checks' answers into the trial's outcome.
func (t *Trial) weigh(answers []answer) {
	var faults []*rejection
	var doubt *evidence
	for _, a := range answers {
		if rejected, ok := errors.AsType[*rejection](a.err); ok {
			faults = append(faults, rejected)
		}
		if a.doubt != "" && doubt == nil {
			doubt = &a.evidence
		}
	}
	if !t.Rejected() && len(faults) > 0 {
		t.reject(faults[0])
	}
	for _, a := range answers {
		if a.Name != "" {
			t.note(a.Check)
		}
		if !t.Rejected() { // What a wrong version leaves unchecked is of no interest.
			t.Warnings = append(t.Warnings, a.warnings...)
		}
	}
	explained := false
	for _, f := range faults {
		t.note(Check{cmp.Or(f.check, SameResult), Rejected, f.reason})
		if isFinding := f.check != "" && f.check != SameResult; isFinding && !explained {
			if explained = true; f.reason != t.Reason {
				t.Outcome, t.Reason, t.Suspects = Invalid, t.Reason+" "+f.reason, f.suspects
			}
		}
	}
	switch {
	case t.Rejected():
	case doubt != nil:
		t.Outcome, t.Reason, t.Advice = Inconclusive, doubt.doubt, doubt.advice
	default:
		t.Outcome = Valid
	}
}

// unchecked is the evidence of a check that could not run. If it is required, the version is inconclusive.
func unchecked(name, what, why string, required bool) evidence {
	found, text := evidence{Check: Check{name, NotRun, sentence(why)}}, what+" could not be checked. "+sentence(why)
	if required {
		found.doubt, found.advice = text, "Remove what kept the check from running, then call again. `discopop-mcp doctor` tests the compiler."
	} else {
		found.warnings = []string{text}
	}
	return found
}

// listLines names a few lines, joining neighbours: "a.c:3-5, a.c:9 and 2 more".
func listLines(lines []Line) string {
	const maxListed = 8
	lines = slices.Compact(slices.SortedFunc(slices.Values(lines), func(a, b Line) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) }))
	var spans []string
	for i := 0; i < len(lines); i++ {
		first := lines[i]
		for i+1 < len(lines) && lines[i+1] == (Line{first.File, lines[i].Line + 1}) {
			i++
		}
		if spans = append(spans, first.String()); lines[i] != first {
			spans[len(spans)-1] += "-" + strconv.Itoa(lines[i].Line)
		}
	}
	if more := len(spans) - maxListed; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(spans[:maxListed], ", "), more)
	}
	return strings.Join(spans, ", ")
}

func (l Line) String() string { return l.File + ":" + strconv.Itoa(l.Line) }
