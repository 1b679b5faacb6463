package catalog

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestCacheExpiresAndOutlivesItsFirstCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		loads := 0
		c := cache[int]{ttl: time.Minute, load: func(ctx context.Context) (int, error) {
			time.Sleep(time.Second)
			loads++
			return loads, ctx.Err()
		}}
		impatient, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if _, err := c.get(impatient); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the first caller got %v", err)
		}
		for i, want := range []int{1, 1, 2} {
			if got, err := c.get(t.Context()); got != want || err != nil {
				t.Errorf("call %d got load %d (%v), want %d", i, got, err, want)
			}
			time.Sleep(40 * time.Second)
		}
	})
}
