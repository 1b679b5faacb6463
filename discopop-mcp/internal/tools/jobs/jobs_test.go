package jobs

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

var key = Key{Project: "/p", Tool: "gather_data"}

// worker takes a minute, or a second to clean up. Its result counts its starts.
type worker struct{ starts, cleanUps int }

func (w *worker) work(ctx context.Context) (int, error) {
	w.starts++
	time.Sleep(5 * time.Second)
	progress.Reportf(ctx, "building")
	select {
	case <-time.After(55 * time.Second):
		return w.starts, nil
	case <-ctx.Done():
		time.Sleep(time.Second)
		w.cleanUps++
		return 0, ctx.Err()
	}
}

func inBubble(t *testing.T, test func(*testing.T, *Board, *worker)) {
	synctest.Test(t, func(t *testing.T) { test(t, new(Board), new(worker)) })
}

func TestARepeatedCallJoinsTheWork(t *testing.T) {
	inBubble(t, func(t *testing.T, b *Board, w *worker) {
		request, answered := context.WithCancel(t.Context())
		_, err := Do(request, b, key, 10*time.Second, w.work)
		answered()
		want := Status{Tool: key.Tool, Progress: "building", Elapsed: 10 * time.Second}
		if got, running := StillRunning(err); !running || got != want {
			t.Fatalf("got %+v, %v", got, err)
		}
		if got, ok := b.Of(key.Project); !ok || got != want {
			t.Errorf("the board has %+v", got)
		}
		if _, ok := b.Of("/other"); ok {
			t.Error("another project has the job")
		}
		for _, want := range []int{1, 2} { // A collected result is not given twice.
			if starts, err := Do(t.Context(), b, key, 0, w.work); starts != want || err != nil {
				t.Errorf("got %d, %v; want %d", starts, err, want)
			}
		}
	})
}

func TestAResultWaitsUntilItIsCollectedOrOutdated(t *testing.T) {
	for forget, want := range map[bool]int{false: 1, true: 2} {
		inBubble(t, func(t *testing.T, b *Board, w *worker) {
			_, _ = Do(t.Context(), b, key, time.Second, w.work)
			b.Forget(key.Project) // Running work is never forgotten.
			time.Sleep(time.Hour)
			if status, _ := b.Of(key.Project); !status.Finished {
				t.Errorf("the status is %+v", status)
			}
			if forget {
				b.Forget(key.Project)
			}
			if starts, err := Do(t.Context(), b, key, 0, w.work); starts != want || err != nil {
				t.Errorf("forget %v: got %d, %v", forget, starts, err)
			}
		})
	}
}

func TestCancellingWaitsForTheCleanUp(t *testing.T) {
	inBubble(t, func(t *testing.T, b *Board, w *worker) {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		if _, err := Do(ctx, b, key, 0, w.work); !errors.Is(err, context.Canceled) || w.cleanUps != 1 {
			t.Errorf("got %v after %d clean-ups", err, w.cleanUps)
		}
		if _, ok := b.Of(key.Project); ok {
			t.Error("the cancelled job is still on the board")
		}
	})
}

func TestOnlyCancelledWorkIsAwaited(t *testing.T) {
	inBubble(t, func(t *testing.T, b *Board, w *worker) {
		ctx, cancel := context.WithCancel(t.Context())
		go func() { _, _ = Do(ctx, b, key, 0, w.work) }()
		time.Sleep(10 * time.Second)
		start := time.Now()
		b.AwaitCleanUp(t.Context(), key.Project)
		cancel()
		if b.AwaitCleanUp(t.Context(), "/other"); time.Since(start) != 0 {
			t.Errorf("waited %v with nothing to wait for", time.Since(start))
		}
		if b.AwaitCleanUp(t.Context(), key.Project); w.cleanUps != 1 {
			t.Errorf("%d clean-ups", w.cleanUps)
		}
	})
}

func TestWorkGoesOnWhileAnyoneWaits(t *testing.T) {
	inBubble(t, func(t *testing.T, b *Board, w *worker) {
		impatient, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		go func() { _, _ = Do(impatient, b, key, 0, w.work) }()
		synctest.Wait()
		var heard string
		starts, err := Do(progress.WithListener(t.Context(), func(message string) { heard = message }), b, key, 0, w.work)
		if starts != 1 || err != nil || heard != "building" {
			t.Errorf("got %d, %v, and heard %q", starts, err, heard)
		}
	})
}

func TestCloseStopsWorkThatNobodyWaitsFor(t *testing.T) {
	inBubble(t, func(t *testing.T, b *Board, w *worker) {
		_, _ = Do(t.Context(), b, key, time.Second, w.work)
		if b.Close(); w.cleanUps != 1 {
			t.Errorf("%d clean-ups", w.cleanUps)
		}
	})
}

func TestAPanicIsAnError(t *testing.T) {
	_, err := Do(t.Context(), new(Board), key, 0, func(context.Context) (int, error) { panic("boom") })
	if err == nil || !strings.Contains(err.Error(), "gather_data hit a bug: boom") {
		t.Errorf("got %v", err)
	}
}
