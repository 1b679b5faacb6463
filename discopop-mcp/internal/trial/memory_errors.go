package trial

import (
	"context"
	"slices"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial/sanitize"
)

// Three threads divide few sizes evenly.
const sanitizerThreads = 3

// slowdown is how many times the baseline's time a sanitizer gets. A search's own changes earn less.
func (e *Engine) slowdown(times time.Duration) time.Duration {
	if e.Impatient {
		return times / 2
	}
	return times
}

// checkMemory looks for accesses out of bounds or after a free, for undefined
// behaviour, and for a result that depends on what new memory holds.
func (w worker) checkMemory(ctx context.Context, s *subject) (evidence, error) {
	e := w.engine
	notChecked := func(why string) evidence { return unchecked(NoMemoryError, "Memory errors", why, !e.Impatient) }
	clang, err := toolchain.FindClang()
	if err != nil {
		return notChecked("There is no sanitizer: " + err.Error()), nil //nolint:nilerr // It is the evidence.
	}
	z, err := w.newSanitizer(ctx, s, clang, sanitize.Address(true), withClang, withGCC)
	if err != nil {
		return evidence{}, err
	}
	for _, in := range e.inputs() {
		if err := z.watchMemory(ctx, in); err != nil {
			return evidence{}, err
		}
	}
	if !z.watched() {
		found := notChecked(z.lost[0])
		if len(z.inherited) > 0 { // The baseline's own error ends its run, and nobody can be blamed for that.
			found = unchecked(NoMemoryError, "Memory errors after that", z.lost[0], false)
		}
		found.warnings = append(z.inherited, found.warnings...)
		return found, nil
	}
	return z.evidence(NoMemoryError, "error"), nil
}

func (z *sanitizer) watchMemory(ctx context.Context, in *input) error {
	e := z.engine
	x, logs, err := z.runSubject(ctx, z.subject.Version, in, conditions{threads: sanitizerThreads, limit: e.limit(in, e.slowdown(10))})
	if x == nil || err != nil {
		return err
	}
	defer x.Discard()
	// Anything else that is built or run in the copy removes this run's files.
	same, err := z.sameResult(ctx, x)
	if err != nil {
		return err
	}
	found := z.memoryErrors(z.subject.Version, logs)
	if err := z.judge(ctx, NoMemoryError, x, found, &e.baseline, z.memoryErrors); err != nil {
		return err
	}
	if z.count(x, logs); same || len(found) > 0 || !logs.Started() || x.Stopped != "" {
		return nil
	}
	return z.blameGarbage(ctx, x)
}

// sameResult compares a run without noting anything of it. Where validate.sh decides, it cannot tell, and says yes.
func (w worker) sameResult(ctx context.Context, x *execution) (bool, error) {
	if x.in.reference == nil || !x.normal() {
		return x.normal(), nil
	}
	run, err := w.captured(x)
	if err != nil {
		return false, err
	}
	verdict, err := w.compare(ctx, x.in, run)
	return verdict.Same, err
}

func (z *sanitizer) memoryErrors(v Version, logs sanitize.Logs) (found []finding) {
	for _, f := range logs.Findings() {
		title := "Memory error"
		if f.Undefined {
			title = "Undefined behaviour"
		}
		found = append(found, z.describe(v, title, f))
	}
	return found
}

func (z *sanitizer) describe(v Version, title string, f sanitize.Finding) finding {
	lines := z.ownLines(v, f.Stack)
	text := title + v.where(lines) + ": " + f.What
	origin := z.ownLines(v, f.Origin)
	if len(origin) > 0 {
		text += "; it was " + f.Event + v.where(origin)
	}
	return finding{kind: f.Kind, text: sentence(text), at: lines[:min(len(lines), 1)], stack: slices.Concat(lines, origin)}
}
