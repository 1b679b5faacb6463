package runner

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyTimeInWhichAllWorkIsQueuedIsFree(t *testing.T) {
	during := func(ctx context.Context, state func(context.Context) func(), from, to time.Duration) {
		time.AfterFunc(from*time.Second, func() { time.AfterFunc((to-from)*time.Second, state(ctx)) })
	}
	for name, test := range map[string]struct {
		schedule func(context.Context)
		want     time.Duration
	}{
		"never queued":     {func(context.Context) {}, 10},
		"queued twice":     {func(ctx context.Context) { during(ctx, Queued, 1, 101); during(ctx, Queued, 105, 125) }, 130},
		"two in the queue": {func(ctx context.Context) { during(ctx, Queued, 1, 21); during(ctx, Queued, 11, 31) }, 40},
		"one at work":      {func(ctx context.Context) { during(ctx, Queued, 1, 21); during(ctx, Working, 5, 9) }, 26},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			ctx, cancel := WithTimeLimit(t.Context(), 10*time.Second)
			defer cancel()
			test.schedule(ctx)
			<-ctx.Done()
			if took := time.Since(start); took != test.want*time.Second || !errors.Is(context.Cause(ctx), ErrTimeLimit) {
				t.Errorf("%s: ended after %v by %v", name, took, context.Cause(ctx))
			}
		})
	}
}

func TestCancellingIsNotTheTimeLimit(t *testing.T) {
	ctx, cancel := WithTimeLimit(t.Context(), time.Hour)
	if cancel(); !errors.Is(context.Cause(ctx), context.Canceled) {
		t.Errorf("the cause is %v", context.Cause(ctx))
	}
}

func TestExclusiveWorkRunsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		local, start := NewLocal(), time.Now()
		var group sync.WaitGroup
		use := func(need Need) {
			group.Go(func() {
				if err := local.Use(t.Context(), need, func(Node) error { time.Sleep(time.Second); return nil }); err != nil {
					t.Error(err)
				}
			})
			synctest.Wait()
		}
		for range local.Width() {
			use(Shared)
		}
		use(Exclusive)
		use(Shared)
		if group.Wait(); time.Since(start) != 3*time.Second {
			t.Errorf("took %v, want a second each for the shared work, the exclusive work and the last", time.Since(start))
		}
	})
}
