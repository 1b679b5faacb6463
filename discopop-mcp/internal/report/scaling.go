package report

import (
	"fmt"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/scaling"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
)

// An accounting is drawn as bars of thread time: one for the program, and below it those of its regions, to the same scale.
type accounting struct {
	*scaling.Accounting
	Title  string
	Bars   []timeBar
	Legend []segment
}

type timeBar struct {
	Label    string
	Segments []segment
}

// A segment's Colour counts from 1 in the order of the legend. Useful work has 0.
type segment struct {
	scaling.Part
	Colour int
}

const usefulWork scaling.Cause = "useful work"

// colours is the number of those for causes in page.css.
const colours = 6

// accounting returns none for a nil one.
func (r reader) accounting(title string, whole *scaling.Accounting) []accounting {
	if whole == nil {
		return nil
	}
	a := accounting{Title: title, Accounting: whole.Moved(func(place evidence.Place) evidence.Place {
		if rel, inside := r.Rel(place.File); inside {
			place.File = rel
		}
		return place
	})}
	if len(a.Regions) == 0 {
		return []accounting{a}
	}
	a.Bars = []timeBar{{"The program", a.segments(1, a.Parts)}}
	a.Legend = a.Bars[0].Segments
	for _, region := range a.Regions {
		label := region.Library
		if region.File != "" {
			label = fmt.Sprintf("%s:%d", region.File, region.Line)
		}
		a.Bars = append(a.Bars, timeBar{label, a.segments(region.Share, region.Parts)})
	}
	return []accounting{a}
}

// segments divides a share of the thread time. A negative part, which is a gain, counts as useful work.
func (a accounting) segments(share float64, parts []scaling.Part) []segment {
	all := []segment{{Part: scaling.Part{Cause: usefulWork, Share: share}}}
	for _, part := range parts {
		colour := colours
		if at := slices.IndexFunc(a.Parts, func(p scaling.Part) bool { return p.Cause == part.Cause }); at >= 0 && part.Cause != scaling.Other {
			colour = min(at+1, colours)
		}
		if part.Share > 0 {
			all = append(all, segment{part, colour})
			all[0].Share = max(all[0].Share-part.Share, 0)
		}
	}
	return all
}
