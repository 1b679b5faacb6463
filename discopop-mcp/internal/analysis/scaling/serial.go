package scaling

import (
	"cmp"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/regions"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/sample"
)

const (
	maxSerialLoops = 3
	// A loop is listed from this part of the serial time on.
	leastSerialPart = 0.1
	// Starting and ending a process, its OpenMP runtime and our tools may take this long.
	startSeconds = 0.03
)

// A SerialLoop runs outside all parallel regions, and holds none.
type SerialLoop struct {
	evidence.Place
	// Share is its part of the run's time on the clock.
	Share   float64       `json:"share"`
	Verdict loops.Verdict `json:"verdict"`
	Blocker string        `json:"blocker,omitempty"`
}

// A serialPart is the time of an outermost loop, or of a line that is in none.
type serialPart struct {
	place evidence.Place
	fn    *syntax.Function
	loop  *syntax.Node
	// part and waiting are parts of the serial time.
	part, waiting float64
}

func (a *accountant) serialSeconds() float64 { return (a.Many.Wall - a.Many.InRegions()).Seconds() }

func (a *accountant) accountForSerialCode() {
	many, alone := a.serialSeconds(), a.serialSeconds()
	if a.One != nil {
		alone = (a.One.Wall - a.One.InRegions()).Seconds()
	}
	l := loss{cause: SerialCode, seconds: a.onAll(many) - alone}
	// The code between very short regions is slowed by them, since they take its data to other cores.
	slowed := a.onAll(max(many-alone, 0))
	for _, r := range a.Many.Regions {
		if part := min(slowed, a.onAll(a.syncCost().Seconds()*float64(r.Entries))); a.isFineGrained(r) {
			a.lose(loss{cause: ShortRegions, place: r.Place, seconds: part, region: r, at: a.directiveOf(r)})
			l.seconds, slowed = l.seconds-part, slowed-part
		}
	}
	var sampled float64
	for _, p := range a.serialParts() {
		l.place, sampled = cmp.Or(l.place, p.place), sampled+p.part*many
	}
	start := min(float64(a.Threads-1)*min(many-sampled, startSeconds), l.seconds)
	a.lose(loss{cause: Other, seconds: start})
	l.seconds -= start
	a.lose(l)
}

// serialParts come largest first.
func (a *accountant) serialParts() (parts []*serialPart) {
	// A loop round a region, such as a time loop, is serial by design. The samples within regions tell which those are.
	aroundRegions := map[*syntax.Node]bool{}
	mark := func(place evidence.Place) {
		_, nest := a.loopsAt(place)
		for _, loop := range nest {
			aroundRegions[loop] = true
		}
	}
	for _, r := range a.Many.Regions {
		mark(r.Place)
		for _, s := range r.Stacks {
			for _, f := range ownFramesOutwards(s) {
				mark(f)
			}
		}
	}
	var sampled float64
	for _, s := range a.Many.Serial {
		sampled += s.Time.Seconds()
	}
	sampled = max(sampled, a.serialSeconds(), 1e-9)
	for _, s := range a.Many.Serial {
		frames := ownFramesOutwards(s)
		if len(frames) == 0 || slices.ContainsFunc(s.Frames, regions.IsOpenMP) {
			continue
		}
		p := &serialPart{place: frames[0]}
		for _, place := range frames {
			fn, nest := a.loopsAt(place)
			if at := slices.IndexFunc(nest, func(loop *syntax.Node) bool { return !aroundRegions[loop] }); at >= 0 {
				p = &serialPart{place: evidence.Place{File: place.File, Line: fn.File.Line(nest[at].Begin)}, fn: fn, loop: nest[at]}
			}
		}
		if at := slices.IndexFunc(parts, func(known *serialPart) bool { return known.place == p.place }); at >= 0 {
			p = parts[at]
		} else {
			parts = append(parts, p)
		}
		if p.part += s.Time.Seconds() / sampled; s.Waiting {
			p.waiting += s.Time.Seconds() / sampled
		}
	}
	slices.SortStableFunc(parts, func(x, y *serialPart) int { return cmp.Compare(y.part, x.part) })
	return parts
}

func ownFramesOutwards(s sample.Stack) (places []evidence.Place) {
	for _, f := range s.Frames {
		if f.Own && f.Line > 0 {
			places = append(places, evidence.Place{File: f.File, Line: f.Line})
		}
	}
	return places
}

// describeSerialCode fills in a finding's words and loops.
func (a *accountant) describeSerialCode(f *Finding) {
	share, parts := a.serialSeconds()/a.Many.Wall.Seconds(), a.serialParts()
	var sampled, waiting float64
	for _, p := range parts {
		sampled += p.part
		if waiting += p.waiting; p.loop == nil || p.part < leastSerialPart || len(f.Loops) == maxSerialLoops {
			continue
		}
		l := a.Of(p.fn, p.loop)
		listed := SerialLoop{Place: p.place, Share: rounded(share * p.part), Verdict: l.Verdict}
		if len(l.Blockers) > 0 && !l.Blockers[0].Solved {
			listed.Blocker = l.Blockers[0].Text
		}
		f.Loops = append(f.Loops, listed)
	}
	f.Text = "For " + percent(share) + " of the run one thread works outside the parallel regions, most of all here, and the others are idle."
	switch {
	case sampled < 0.3:
		f.Text = "For " + percent(share) + " of the run no parallel region runs, and mostly none of the project's code: the time goes to other commands, or to loading."
		f.Remedy = "Take those commands out of the run, or give it more parallel work."
	case waiting > 0.5:
		f.Text = "For " + percent(share) + " of the run the program is outside its parallel regions, mostly waiting for input, output or a sleep."
		f.Remedy = "Wait less, or overlap the waiting with the computation."
	case slices.ContainsFunc(f.Loops, func(l SerialLoop) bool { return l.Verdict == loops.Parallel }):
		f.Remedy = "Make the listed loops parallel, which run_auto_tuning tries."
	case len(f.Loops) > 0:
		f.Remedy = "Remove the blockers of the listed loops, which explain_parallelization gives in full."
	default:
		f.Remedy = "Make that code faster, or give each run more parallel work."
	}
}
