package runner

import (
	"context"
	"errors"
	"sync"
	"time"
)

// ErrTimeLimit is the cause of a context whose [WithTimeLimit] ran out.
var ErrTimeLimit = errors.New("the time limit ran out")

type clockKey struct{}

// clock is a deadline that stands still while all work is waiting in a queue.
type clock struct {
	mu              sync.Mutex
	timer           *time.Timer
	left            time.Duration
	since           time.Time
	queued, working int
	paused          bool
}

// WithTimeLimit is like context.WithTimeout, but time spent only waiting for a node does not count.
func WithTimeLimit(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	c := &clock{left: limit, since: time.Now(), timer: time.AfterFunc(limit, func() { cancel(ErrTimeLimit) })}
	return context.WithValue(ctx, clockKey{}, c), func() { c.timer.Stop(); cancel(nil) }
}

// Queued tells ctx's time limit that a [Runner] is waiting for a node, until done is called.
func Queued(ctx context.Context) (done func()) {
	return count(ctx, func(c *clock) *int { return &c.queued })
}

// Working tells ctx's time limit that a [Runner] holds a node, until done is called.
func Working(ctx context.Context) (done func()) {
	return count(ctx, func(c *clock) *int { return &c.working })
}

func count(ctx context.Context, counter func(*clock) *int) func() {
	c, ok := ctx.Value(clockKey{}).(*clock)
	if !ok {
		return func() {}
	}
	add := func(n int) {
		c.mu.Lock()
		defer c.mu.Unlock()
		*counter(c) += n
		switch pause := c.queued > 0 && c.working == 0; {
		case pause && !c.paused:
			c.timer.Stop()
			c.left, c.paused = c.left-time.Since(c.since), true
		case !pause && c.paused:
			c.timer.Reset(c.left)
			c.since, c.paused = time.Now(), false
		}
	}
	add(1)
	return func() { add(-1) }
}
