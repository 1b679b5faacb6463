package trial

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial/race"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial/sanitize"
)

const uninitializedTitle = "Uninitialized read"

// checkInitialized runs MemorySanitizer, on as much memory as it can follow without false
// alarms. [sanitizer.blameGarbage] covers the rest, as far as it changes the result.
func (w worker) checkInitialized(ctx context.Context, s *subject) (evidence, error) {
	e := w.engine
	notChecked := func(why string) evidence { return unchecked(NoUninitializedRead, "Uninitialized reads", why, false) }
	clang, err := toolchain.FindClang()
	if err != nil {
		return notChecked("There is no sanitizer: " + err.Error()), nil //nolint:nilerr // It is the evidence.
	}
	reach, what := sanitize.Everything, "uninitialized read"
	if !s.isSelfContained() {
		reach, what = sanitize.Locals, "uninitialized local variable"
	}
	z, err := w.newSanitizer(ctx, s, clang, sanitize.Memory(reach), withClang, serialClang)
	if err != nil {
		return evidence{}, err
	}
	for _, in := range e.inputs() {
		if err := z.watchInitialization(ctx, in); err != nil {
			return evidence{}, err
		}
	}
	if !z.watched() {
		return notChecked(z.lost[0]), nil
	}
	return z.evidence(NoUninitializedRead, what), nil
}

// isSelfContained reports that MemorySanitizer sees every write of the program.
func (s *subject) isSelfContained() bool {
	return !s.plain.Programs.Import(sanitize.UnseenWriter) && !s.plain.Programs.UseOtherLibraries()
}

func (z *sanitizer) watchInitialization(ctx context.Context, in *input) error {
	e := z.engine
	x, logs, err := z.runSubject(ctx, z.subject.Version, in, conditions{threads: sanitizerThreads, limit: e.limit(in, e.slowdown(4))})
	if x == nil || err != nil {
		return err
	}
	defer x.Discard()
	z.count(x, logs)
	found := z.uninitializedReads(z.subject.Version, logs)
	err = z.judge(ctx, NoUninitializedRead, x, found, &e.baseline, z.uninitializedReads)
	if _, rejected := errors.AsType[*rejection](err); rejected {
		return z.traceOrigin(ctx, x, err)
	}
	return err
}

func (z *sanitizer) uninitializedReads(v Version, logs sanitize.Logs) (found []finding) {
	for _, report := range logs.Findings() {
		// A directive hands variables to OpenMP's library, whether or not anything reads them.
		if f := z.describe(v, uninitializedTitle, report); report.Kind == sanitize.Uninitialized && len(f.at) > 0 && !race.IsDirective(f.at[0].text) {
			found = append(found, f)
		}
	}
	return found
}

// blameGarbage follows up a wrong result of a run whose new memory was filled with garbage. If zeros
// give the right one, the version reads that memory. If not, the cause may be the other compiler or flags.
func (z *sanitizer) blameGarbage(ctx context.Context, x *execution) error {
	e := z.engine
	isRight := func(with *sanitizer, v Version) (bool, error) {
		run, _, err := with.run(ctx, v, x.in, conditions{threads: x.threads, limit: 3 * x.limit})
		if _, unbuilt := errors.AsType[*rejection](err); unbuilt {
			return false, nil
		} else if err != nil {
			return false, err
		}
		defer run.Discard()
		return z.sameResult(ctx, run)
	}
	withZeros, err := z.newSanitizer(ctx, z.subject, z.clang, sanitize.Address(false), withClang, withGCC)
	if err != nil {
		return err
	}
	switch right, err := isRight(withZeros, z.subject.Version); {
	case err == nil && !right && z.subject.isSelfContained() && !e.Impatient:
		return z.watchUnoptimized(ctx, x.in)
	case err != nil || !right:
		return err
	}
	const text = "The result depends on uninitialized memory: it is wrong when new memory holds garbage, and right when that is zero."
	if right, err := isRight(z, e.baseline); err != nil || !right {
		z.inherited = append(z.inherited, "The baseline has this too. "+text)
		return err
	}
	return z.traceOrigin(ctx, x, z.reject(x, &rejection{outcome: Invalid, check: NoUninitializedRead, reason: text}))
}

// watchUnoptimized finds a read that the optimizer hides from MemorySanitizer, by giving the variable a value of its choice.
func (z *sanitizer) watchUnoptimized(ctx context.Context, in *input) error {
	tracer, err := z.newSanitizer(ctx, z.subject, z.clang, sanitize.Memory(sanitize.Origins), withClang)
	if err != nil {
		return err
	}
	return tracer.watchInitialization(ctx, in)
}

// traceOrigin replaces the rejection for a proven uninitialized read with one that names the
// first use and the variable, if an unoptimized run gets that far.
func (z *sanitizer) traceOrigin(ctx context.Context, x *execution, proven error) error {
	s := z.subject
	tracer, err := z.newSanitizer(ctx, s, z.clang, sanitize.Memory(sanitize.Origins), withClang, serialClang)
	if err != nil {
		return err
	}
	if s.isSelfContained() && len(z.inherited) == 0 {
		tracer.tool.Options += " halt_on_error=1"
	}
	run, logs, err := tracer.runSubject(ctx, s.Version, x.in, conditions{threads: x.threads, limit: z.engine.limit(x.in, 3)})
	if run == nil || err != nil {
		return cmp.Or(err, proven)
	}
	defer run.Discard()
	for _, report := range logs.Findings() {
		f := z.describe(s.Version, uninitializedTitle, report)
		if report.Kind != sanitize.Uninitialized || len(f.at) == 0 || race.IsDirective(f.at[0].text) {
			continue
		}
		// The false alarms that a library causes are in its headers, or in code that has not changed.
		_, inProject := z.lineAt(s.Version, report.Stack[0].Place)
		if s.isSelfContained() && len(z.inherited) == 0 || inProject && slices.ContainsFunc(f.stack, s.changed) {
			return z.reject(x, s.sift(NoUninitializedRead, []finding{f}, baselineFindings{}, nil))
		}
	}
	return proven
}
