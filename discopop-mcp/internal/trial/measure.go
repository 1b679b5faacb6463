package trial

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

// Measure builds each version, checks its result and times it against the
// baseline, unless that is known already. The versions are spread over the nodes.
// After an error the trials that did not finish are nil.
func (e *Engine) Measure(ctx context.Context, versions ...Version) ([]*Trial, error) {
	queues := map[*slot][]Version{}
	queued := map[string]bool{}
	for _, v := range versions {
		if key := v.key(); e.memory.trial(key) == nil && !queued[key] {
			l := e.slots[len(queued)%len(e.slots)]
			queues[l], e.home[key], queued[key] = append(queues[l], v), l, true
		}
	}
	group, groupCtx := errgroup.WithContext(ctx)
	for l, queue := range queues {
		group.Go(func() error {
			for _, v := range queue {
				if err := e.measure(groupCtx, l, v, len(queues) > 1); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := group.Wait()
	trials := make([]*Trial, len(versions))
	for i, v := range versions {
		trials[i] = e.memory.trial(v.key())
	}
	return trials, err
}

func (e *Engine) measure(ctx context.Context, l *slot, v Version, buildAside bool) (err error) {
	t := &Trial{}
	if buildAside {
		err = l.use(ctx, runner.Shared, func(w worker) error {
			_, err := w.plainBuild(ctx, e.baseline, e.main)
			if err == nil {
				_, err = w.plainBuild(ctx, v, e.main)
			}
			return err
		})
	}
	if err == nil {
		err = l.use(ctx, runner.Exclusive, func(w worker) error {
			progress.Reportf(ctx, "measuring %s%s (%d measured so far)", v.Name, w.where(), e.memory.count())
			runs, err := w.rank(ctx, v)
			t.Times, t.Baseline, t.Built = runs.Times, runs.Others, err == nil
			return err
		})
	}
	return e.conclude(v, t, err)
}

// rank makes the few runs that place a new version among the others. Most get
// only one, so it borrows the baseline's latest time if that is recent.
func (w worker) rank(ctx context.Context, v Version) (s series, err error) {
	e := w.engine
	best := e.memory.bestRatio()
	s.bound = e.Binds()
	enough := func(s series) bool {
		return len(s.Times) > 0 && (!e.Impatient || s.ranked(best))
	}
	if latest := e.memory.times(w.timeKey(e.baseline)); time.Since(latest.at) < 10*e.main.wall {
		run, err := w.timeOnce(ctx, v, false, true, s.bound)
		if err != nil {
			return s, err
		}
		if s.add(run, timedRun{seconds: latest.latest}); enough(s) {
			return s, nil
		}
	}
	err = w.alternate(ctx, v, e.baseline, &s, enough)
	return s, err
}

// Faster reports whether a is probably faster than b. Both have been measured, or b is the baseline.
func (e *Engine) Faster(ctx context.Context, a, b Version) (bool, error) {
	key := a.key() + b.key()
	if faster, known := e.memory.comparison(key); known {
		return faster, nil
	}
	first, second := e.memory.trial(a.key()), e.memory.trial(b.key())
	runs := series{bound: e.Binds()}
	switch {
	case first == nil || first.Rejected():
		return false, nil
	case second == nil:
		runs.Times, runs.Others = first.Times, first.Baseline
	case second.Rejected() || farAhead(first, second):
		return true, nil
	}
	decided := func(s series) bool { _, decided := s.ahead(); return decided }
	var err error
	if !decided(runs) {
		err = e.slotOf(a).use(ctx, runner.Exclusive, func(w worker) error {
			progress.Reportf(ctx, "timing %s against %s%s", a.Name, b.Name, w.where())
			return w.alternate(ctx, a, b, &runs, decided)
		})
	}
	if _, rejected := errors.AsType[*rejection](err); rejected {
		return false, e.blame(a, b, err)
	} else if err != nil {
		return false, err
	}
	faster, _ := runs.ahead()
	return faster, e.memory.keepComparison(key, faster)
}

// blame records a rejection met while timing a against b, for whichever it was about.
func (e *Engine) blame(a, b Version, err error) error {
	if _, ok := errors.AsType[*otherError](err); ok {
		a = b
	}
	return e.conclude(a, e.memory.trial(a.key()), err)
}
