package trial

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

// otherError is a rejection of the version that another was being timed against.
type otherError struct{ error }

func (e *otherError) Unwrap() error { return e.error }

func (w worker) timedConditions(threads int) conditions {
	wall := w.engine.main.wall
	limit := max(3*time.Second, 2*wall)
	if w.engine.Impatient {
		limit = min(limit, wall*3/2+time.Second)
	}
	return conditions{threads: threads, limit: limit, timed: true}
}

// timedRun is the time of one run, and whether other programs may have added to it.
type timedRun struct {
	seconds float64
	delayed bool
}

// delayed is false for a baseline that had its one core throughout, whatever ran on the others.
func delayed(x *execution, isBaseline bool) bool {
	return x.Contended && (!isBaseline || math.Abs(x.CPU.Seconds()/x.Wall.Seconds()-1) > 0.05)
}

// timeOnce adds a timed run of v. Its result is checked too, unless v is only there to be compared with.
// A validate.sh can be slow, so it checks only the first run.
func (w worker) timeOnce(ctx context.Context, v Version, isOther, first, bind bool) (run timedRun, err error) {
	e := w.engine
	c, check := w.timedConditions(w.threads), w.verify
	if isOther || !first && e.main.Validate != "" {
		check = func(_ context.Context, x *execution) error { return w.ended(x) }
	}
	if isOther {
		c.limit *= 10
	}
	if bind && v.key() != e.baseline.key() {
		c.env = []string{"OMP_PROC_BIND=true"}
	}
	made, err := w.plainBuild(ctx, v, e.main)
	if err == nil {
		run.seconds, err = w.try(ctx, made, e.main, c, first && !isOther, func(ctx context.Context, x *execution) error {
			run.delayed = delayed(x, v.key() == e.baseline.key() && !e.checking.baseline.StartThreads())
			return check(ctx, x)
		})
	}
	switch {
	case err == nil:
		e.memory.keepTime(w.timeKey(v), run.seconds)
	case isOther:
		err = e.otherFailed(v, err)
	}
	return run, err
}

// Binds reports whether a search ranks its versions with each thread bound to a core. Linux can leave two
// threads on one core for a whole run, which makes a few runs say little. Fresh runs are never
// bound, since the user's are not. Nor are the user's own choice or the program's own threads overruled.
func (e *Engine) Binds() bool {
	chosen := func(name string) bool { return cmp.Or(e.settings[name], os.Getenv(name)) != "" }
	return e.Impatient && e.Threads == 0 && !e.checking.baseline.StartThreads() && runtime.GOOS == "linux" &&
		!slices.ContainsFunc([]string{"OMP_PROC_BIND", "OMP_PLACES", "KMP_AFFINITY", "GOMP_CPU_AFFINITY"}, chosen)
}

// timeKey names the runs whose times can be compared.
func (w worker) timeKey(v Version) string { return v.key() + w.node.Name() }

// alternate adds pairs of runs of v and other to s until there are enough. After an error s has those that finished.
func (w worker) alternate(ctx context.Context, v, other Version, s *series, enough func(series) bool) error {
	e := w.engine
	// No build comes between the two runs of a pair.
	if _, err := w.plainBuild(ctx, other, e.main); err != nil {
		return e.otherFailed(other, err)
	}
	if _, err := w.plainBuild(ctx, v, e.main); err != nil {
		return err
	}
	for first := true; !enough(*s); first = false {
		var runs [2]timedRun
		started := time.Now()
		// In a fixed order, one of the two could keep meeting a periodic load.
		for _, i := range rand.Perm(2) {
			var err error
			if runs[i], err = w.timeOnce(ctx, [2]Version{v, other}[i], i == 1, first, s.bound); err != nil {
				return err
			}
		}
		s.add(runs[0], runs[1])
		s.Elapsed += time.Since(started).Seconds()
		s.Best = e.memory.times(w.timeKey(other)).Shortest / e.memory.times(w.timeKey(v)).Shortest
	}
	return nil
}

func (e *Engine) otherFailed(other Version, err error) error {
	rejected, ok := errors.AsType[*rejection](err)
	switch {
	case !ok:
		return err
	case other.key() == e.baseline.key():
		return fault.Newf("%s worked at first, but not again: %s", other.Name, rejected.reason).Next("Make the program and its scripts repeatable, then call again.")
	}
	return &otherError{err}
}

// Speed is what the runs so far say of a measured version: the fresh ones if there
// are enough, else the trial's own few, which flatter a version that was picked by them.
func (e *Engine) Speed(v Version) Speed {
	if fresh := e.memory.fresh(v.key()); len(fresh.Times) >= fewestPairs {
		return fresh.speed()
	}
	t := e.memory.trial(v.key())
	return series{Times: t.Times, Others: t.Baseline}.speed()
}

// Time times a measured version afresh against the baseline, until [Engine.Speed] can tell or more runs
// are of no use. A gain that is not robust gets more runs each time that this is called, since
// the machine may have changed in between. The runs can still reject the version.
func (e *Engine) Time(ctx context.Context, v Version) (*Trial, error) {
	const laterPairs = 3
	fresh := e.memory.fresh(v.key())
	least := len(fresh.Times)
	if least > 0 && fresh.speed().Lower <= robust {
		least += laterPairs
	}
	err := e.slotOf(v).use(ctx, runner.Exclusive, func(w worker) error {
		progress.Reportf(ctx, "timing %s afresh%s", v.Name, w.where())
		return w.alternate(ctx, v, e.baseline, &fresh, func(s series) bool { return len(s.Times) >= least && s.settled() })
	})
	e.memory.keepFresh(v.key(), fresh)
	t := e.memory.trial(v.key())
	return t, e.conclude(v, t, err)
}

// Settle gives the figures that are reported for a valid version. Its runs can still reject it.
func (e *Engine) Settle(ctx context.Context, v Version) (*Trial, Speed, error) {
	t, err := e.Time(ctx, v)
	if err != nil || t.Rejected() {
		return t, Speed{}, err
	}
	speed := e.Speed(v)
	err = e.slotOf(v).use(ctx, runner.Exclusive, func(w worker) (err error) {
		err = w.scale(ctx, v, &speed)
		speed.Scaling = append(speed.Scaling, ThreadTime{w.threads, speed.Runtime})
		return err
	})
	return t, speed, e.conclude(v, t, err)
}

// scale runs a version once at each power of two below the full thread count.
func (w worker) scale(ctx context.Context, v Version, speed *Speed) error {
	made, err := w.plainBuild(ctx, v, w.engine.main)
	if err != nil {
		return err
	}
	for threads := 1; threads < w.threads; threads *= 2 {
		c := w.timedConditions(threads)
		c.limit *= time.Duration(w.threads/threads + 1) // The baseline may be parallel too.
		seconds, err := w.try(ctx, made, w.engine.main, c, false, w.verify)
		if rejected, ok := errors.AsType[*rejection](err); ok && !rejected.stopped && w.baselineFails(ctx, resultPass{w.engine.main, c}) {
			speed.Warnings = append(speed.Warnings, "The baseline has this too. "+rejected.reason)
			continue
		} else if err != nil {
			return err
		}
		speed.Scaling = append(speed.Scaling, ThreadTime{threads, seconds})
	}
	return nil
}
