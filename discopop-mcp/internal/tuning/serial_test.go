package tuning

import (
	"math"
	"testing"
)

func TestSerialSharesAgreeWithTheMeasuredSpeedup(t *testing.T) {
	for _, c := range []struct {
		name                            string
		parallel, serial, speedup, want float64
	}{
		{"nothing selected", 0, 0.4, 1, 0.4},
		{"the profile is right", 0.5, 0.5, 4.0 / 3, 2.0 / 3},
		{"the loop scales badly", 0.5, 0.5, 1.1, 2.0 / 3},
		{"a tiny input overrates printing", 0.3, 0.7, 1.6, 0.4},
		{"a perfect speedup leaves nothing", 0.3, 0.7, 2.1, 0},
	} {
		if got := c.serial * serialScale(c.parallel, 0.5, c.speedup); math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%s: got a share of %g, want %g", c.name, got, c.want)
		}
	}
}
