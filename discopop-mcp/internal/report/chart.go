package report

import (
	"fmt"
	"math"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tune/history"
)

// The plot's area within the chart's 640 by 260 units.
const (
	plotLeft, plotRight = 48.0, 610.0
	plotTop, plotBottom = 22.0, 218.0
	labelWidth          = 60
	maxGridLines        = 5
)

// chart is speedup over threads, in the units of the drawing.
type chart struct {
	Left, Right, Top, Bottom float64
	Grid                     []mark
	Points                   []mark
	Measured, Ideal          string // the points of two polylines
}

type mark struct {
	history.Point
	X, Y     float64
	Labelled bool // there is room for its text
}

// plot lays out points, which are sorted by threads, on linear axes.
func plot(points []history.Point) chart {
	most := float64(max(2, points[len(points)-1].Threads))
	top := 0.0
	for _, p := range points {
		top = max(top, p.Speedup)
	}
	// Leave room for the ideal line, unless that would flatten what was measured.
	top = max(1, top, min(most, 1.5*top))
	step := 0.5
	for top/step > maxGridLines {
		step *= 2
	}
	top = math.Ceil(top/step) * step
	place := func(threads, speedup float64) (x, y float64) {
		round := func(v float64) float64 { return math.Round(v*10) / 10 }
		const inset = 30 // keeps the first point's label off the axis
		return round(plotLeft + inset + (plotRight-plotLeft-2*inset)*(threads-1)/(most-1)), round(plotBottom - (plotBottom-plotTop)*speedup/top)
	}

	c := chart{Left: plotLeft, Right: plotRight, Top: plotTop, Bottom: plotBottom}
	for speedup := 0.0; speedup <= top; speedup += step {
		_, y := place(1, speedup)
		c.Grid = append(c.Grid, mark{Point: history.Point{Speedup: speedup}, Y: y})
	}
	var measured []string
	lastLabel := 0.0
	for _, p := range points {
		x, y := place(float64(p.Threads), p.Speedup)
		labelled := x-lastLabel >= labelWidth
		if labelled {
			lastLabel = x
		}
		c.Points = append(c.Points, mark{p, x, y, labelled})
		measured = append(measured, fmt.Sprint(x, y))
	}
	c.Measured = strings.Join(measured, " ")
	end := min(most, top)
	c.Ideal = fmt.Sprint(place(1, 1)) + " " + fmt.Sprint(place(end, end))
	return c
}
