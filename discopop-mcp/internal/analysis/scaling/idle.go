package scaling

import (
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/regions"
)

// syncCost is the most that a start or a barrier takes when all threads arrive
// together. A wait counts as that cost up to here, and beyond as waiting for work.
func (a *accountant) syncCost() time.Duration {
	return 4*time.Microsecond + time.Duration(a.Threads)*250*time.Nanosecond
}

// isFineGrained reports whether a region's threads meet so often that nothing but the meeting counts.
func (a *accountant) isFineGrained(r *regions.Region) bool {
	meetings := r.Starts
	for _, w := range r.Waits {
		meetings += w.Count
	}
	return r.TeamTime < 3*a.syncCost()*time.Duration(meetings)
}

// accountForIdleThreads divides the time in which a region's threads did not work.
func (a *accountant) accountForIdleThreads(r *regions.Region) {
	region, place := a.directiveOf(r), r.Place
	a.lose(loss{cause: SmallTeam, place: place, seconds: a.onAll(r.Wall.Seconds()) - r.TeamTime.Seconds(), region: r, at: region})

	first := len(a.losses)
	split := func(wait, cost time.Duration) (meeting, waiting float64) {
		if a.isFineGrained(r) {
			cost = wait
		}
		return min(wait, cost).Seconds(), max(wait-cost, 0).Seconds()
	}
	atEnd := r.TeamTime - r.Work
	for _, w := range r.Waits {
		atEnd -= w.Time
		meeting, waiting := split(w.Time, time.Duration(w.Count)*a.syncCost())
		at := a.endedBy(w)
		where := at.placeOr(w.Place)
		switch {
		case w.ForTasks:
			a.lose(loss{cause: SmallTasks, place: w.Place, seconds: meeting, region: r})
			where, at = w.Place, nil
		case at == region && at != nil:
			a.lose(loss{cause: ShortRegions, place: place, seconds: meeting, region: r, at: region})
		default:
			a.lose(loss{cause: Barrier, place: where, seconds: meeting, passes: w.Count, region: r, at: at})
		}
		a.lose(loss{cause: causeOfWait(at, w.ForTasks), place: where, seconds: waiting, region: r, at: at})
	}
	// A thread that starts late keeps the others waiting as long again.
	meeting, waiting := split(atEnd, time.Duration(r.Starts)*a.syncCost()+r.StartDelay*time.Duration(a.Threads))
	a.lose(loss{cause: ShortRegions, place: place, seconds: meeting, region: r, at: region})
	last := a.lastWorkIn(region)
	a.lose(loss{cause: causeOfWait(last, last == nil), place: last.placeOr(place), seconds: waiting, region: r, at: last})

	// Starting and meeting cost something on one thread too, and only the rest is lost.
	alone := a.One.Region(r)
	idle, unavoidable := (r.TeamTime - r.Work).Seconds(), (alone.Wall - alone.Work).Seconds()
	for _, l := range a.losses[first:] {
		l.seconds *= max(idle-unavoidable, 0) / max(idle, 1e-9)
	}
	a.lose(loss{cause: Other, seconds: min(idle-unavoidable, 0), region: r})
}

// causeOfWait tells waiting for work that was divided unevenly from waiting for what one thread does.
func causeOfWait(after *construct, divided bool) Cause {
	if divided || after.is("for", "sections", "parallel") || after.is("single") && after.makesTasks() {
		return UnevenWork
	}
	return Barrier
}
