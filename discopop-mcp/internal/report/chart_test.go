package report

import (
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tune/history"
)

func TestPerfectScalingLiesOnTheIdealLine(t *testing.T) {
	c := plot([]history.Point{{Threads: 1, Speedup: 1}, {Threads: 4, Speedup: 4}})
	if c.Measured != c.Ideal || c.Measured != "78 169 580 22" {
		t.Errorf("measured %q, ideal %q", c.Measured, c.Ideal)
	}
}

func TestEveryChartFitsItsFrame(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var points []history.Point
		for threads, most := 1, 1<<random.IntN(9); threads <= most; threads *= 2 {
			points = append(points, history.Point{Threads: threads, Speedup: random.Float64() * 2 * float64(threads)})
		}
		c := plot(points)
		for _, p := range c.Points {
			if !(c.Left <= p.X && p.X <= c.Right && c.Top <= p.Y && p.Y <= c.Bottom) || len(c.Grid) > maxGridLines+1 {
				t.Fatalf("%+v gave %+v", points, c)
			}
		}
	}
}

func TestSharesAreMeasuredOnlyIfEveryHotLoopIs(t *testing.T) {
	hot := &loops.Loop{Func: &syntax.Function{File: &syntax.File{ID: 1}}}
	cold := new(*hot)
	hot.Line, hot.Share, cold.Line, cold.Share = 3, 0.9, 9, 0.001
	hotspots := []profile.Hotspot{{Type: "FUNCTION", File: 1, Line: 1, Max: 4}, {Type: profile.HotspotLoop, File: 1, Line: 3, Max: 3}}
	shares, measured := sharesOf([]*loops.Loop{hot, cold}, hotspots)
	if diff := cmp.Diff([]float64{0.75, 0}, []float64{shares[hot], shares[cold]}); diff != "" || !measured {
		t.Error(diff, measured)
	}
	if shares, measured = sharesOf([]*loops.Loop{hot, cold}, hotspots[:1]); shares[hot] != 0.9 || measured {
		t.Errorf("got %v, measured: %v", shares[hot], measured)
	}
}
