// Package jobs lets long work outlive the request that started it, so that a
// client with a short time limit can ask again and get the result.
package jobs

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

const cleanUpPoll = 10 * time.Millisecond

// Key identifies work: a call with an equal key joins it instead of starting more.
type Key struct {
	Project, Tool string
	// Arguments stands for everything else that decides the result.
	Arguments string
}

// Status describes work that has not been collected.
type Status struct {
	Tool     string
	Progress string
	Elapsed  time.Duration
	Finished bool
}

// RunningError is what a wait that ran out gives. The work goes on.
type RunningError struct{ Status }

func (e *RunningError) Error() string { return e.Tool + " is still running" }

type job struct {
	key     Key
	started time.Time
	cancel  context.CancelFunc
	done    chan struct{}
	result  any
	err     error
	// The Board's lock guards the rest.
	progress string
	waiters  []*context.Context
}

// Board holds the jobs of one server. Its zero value is ready.
type Board struct {
	mu   sync.Mutex
	jobs []*job
	// stopping were cancelled, and are cleaning up.
	stopping []*job
}

// Do starts work, or joins it, and waits for its result; a wait of zero has no
// limit. When the last waiter's ctx ends, the work is cancelled and its clean-up awaited.
func Do[T any](ctx context.Context, b *Board, key Key, wait time.Duration, work func(context.Context) (T, error)) (T, error) {
	var none T
	j := b.join(&ctx, key, func(ctx context.Context) (any, error) { return work(ctx) })
	var timeout <-chan time.Time
	if wait > 0 {
		timeout = time.After(wait)
	}
	select {
	case <-j.done:
		b.leave(j, &ctx, true)
	case <-timeout:
		b.leave(j, &ctx, false)
		return none, &RunningError{b.status(j)}
	case <-ctx.Done():
		if last := b.leave(j, &ctx, true); !last {
			return none, ctx.Err()
		}
		j.cancel()
		<-j.done
	}
	result, _ := j.result.(T) // Absent only after a panic.
	return result, j.err
}

func (b *Board) join(waiter *context.Context, key Key, work func(context.Context) (any, error)) *job {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := slices.IndexFunc(b.jobs, func(j *job) bool { return j.key == key }); i >= 0 {
		b.jobs[i].waiters = append(b.jobs[i].waiters, waiter)
		return b.jobs[i]
	}
	j := &job{key: key, started: time.Now(), done: make(chan struct{}), progress: "starting", waiters: []*context.Context{waiter}}
	ctx, cancel := context.WithCancel(context.WithoutCancel(*waiter))
	j.cancel, b.jobs = cancel, append(b.jobs, j)
	ctx = progress.WithListener(ctx, func(message string) {
		b.mu.Lock()
		defer b.mu.Unlock()
		j.progress = message
		for _, waiter := range j.waiters {
			progress.Reportf(*waiter, "%s", message)
		}
	})
	go func() {
		defer close(j.done)
		defer cancel()
		defer func() {
			if cause := recover(); cause != nil {
				j.err = fmt.Errorf("%s hit a bug: %v\n%s", key.Tool, cause, debug.Stack())
			}
		}()
		j.result, j.err = work(ctx)
	}()
	return j
}

// leave reports whether the waiter was the last. If so, and it is final, the job is forgotten.
func (b *Board) leave(j *job, waiter *context.Context, final bool) (last bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	j.waiters = slices.DeleteFunc(j.waiters, func(other *context.Context) bool { return other == waiter })
	if last = len(j.waiters) == 0; last && final {
		b.jobs = slices.DeleteFunc(b.jobs, func(other *job) bool { return other == j })
		b.stopping = slices.DeleteFunc(append(b.stopping, j), (*job).finished)
	}
	return last
}

// AwaitCleanUp waits until a project's cancelled work has ended, or ctx has.
func (b *Board) AwaitCleanUp(ctx context.Context, project string) {
	// Polled, since a job that is about to be cancelled may yet be joined.
	for b.cleaningUp(project) && ctx.Err() == nil {
		time.Sleep(cleanUpPoll)
	}
}

func (b *Board) cleaningUp(project string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	wanted := func(waiter *context.Context) bool { return (*waiter).Err() == nil }
	return slices.ContainsFunc(slices.Concat(b.jobs, b.stopping), func(j *job) bool {
		// The next call can overtake a waiter on its way out.
		abandoned := len(j.waiters) > 0 && !slices.ContainsFunc(j.waiters, wanted)
		return j.key.Project == project && (abandoned || slices.Contains(b.stopping, j) && !j.finished())
	})
}

func (j *job) finished() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

func (b *Board) status(j *job) Status {
	b.mu.Lock()
	defer b.mu.Unlock()
	return Status{Tool: j.key.Tool, Progress: j.progress, Elapsed: time.Since(j.started), Finished: j.finished()}
}

// Of describes a project's oldest job.
func (b *Board) Of(project string) (Status, bool) {
	b.mu.Lock()
	jobs := slices.Clone(b.jobs)
	b.mu.Unlock()
	if i := slices.IndexFunc(jobs, func(j *job) bool { return j.key.Project == project }); i >= 0 {
		return b.status(jobs[i]), true
	}
	return Status{}, false
}

// Forget drops a project's uncollected results, which a change is about to outdate.
func (b *Board) Forget(project string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.jobs = slices.DeleteFunc(b.jobs, func(j *job) bool { return j.key.Project == project && j.finished() })
}

// Close cancels all work, and waits for its clean-up.
func (b *Board) Close() {
	b.mu.Lock()
	jobs := slices.Clone(b.jobs)
	b.mu.Unlock()
	for _, j := range jobs {
		j.cancel()
	}
	for _, j := range jobs {
		<-j.done
	}
}

// StillRunning returns the status in an error from [Do] whose wait ran out.
func StillRunning(err error) (Status, bool) {
	if running, ok := errors.AsType[*RunningError](err); ok {
		return running.Status, true
	}
	return Status{}, false
}
