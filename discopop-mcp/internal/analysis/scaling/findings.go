package scaling

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/regions"
)

// Shares of the thread time. Two runs of one program differ by a few percent, so less than notableCause may be noise.
const (
	notableCause = 0.07
	notablePlace = 0.02
	visiblePart  = 0.01
)

const maxFindingsPerCause = 3

// sortLosses puts the largest first, and takes the cause from those that are gains.
func (a *accountant) sortLosses() {
	for _, l := range a.losses {
		if l.seconds < 0 {
			l.cause = Other
		}
	}
	slices.SortStableFunc(a.losses, func(x, y *loss) int { return cmp.Compare(y.seconds, x.seconds) })
}

func (a *accountant) shareOf(cause Cause, in *regions.Region) (share float64) {
	for _, l := range a.losses {
		if l.cause == cause && (in == nil || l.region == in) {
			share += l.seconds / a.total
		}
	}
	return share
}

// parts sums the losses of a region, or of the program, by cause.
func (a *accountant) parts(in *regions.Region) (parts []Part, lost float64) {
	var listed float64
	for _, l := range a.losses {
		if in != nil && l.region != in {
			continue
		}
		lost += l.seconds / a.total
		if share := rounded(a.shareOf(l.cause, in)); l.cause != Other && share >= visiblePart && !slices.Contains(parts, Part{l.cause, share}) {
			parts, listed = append(parts, Part{l.cause, share}), listed+share
		}
	}
	slices.SortStableFunc(parts, func(x, y Part) int { return cmp.Compare(y.Share, x.Share) })
	if rest := lost - listed; max(rest, -rest) >= visiblePart/2 {
		parts = append(parts, Part{Other, rounded(rest)})
	}
	return parts, lost
}

// regions come longest first.
func (a *accountant) regions() (listed []Region) {
	for _, r := range a.Many.Regions {
		region := Region{Place: r.Place, Entries: r.Entries, Share: rounded(a.onAll(r.Wall.Seconds()) / a.total)}
		if region.Share < visiblePart {
			continue
		}
		if r.File == "" {
			region.Library = r.Module
		}
		region.Speedup = rounded(a.One.Region(r).Wall.Seconds() / r.Wall.Seconds())
		region.Parts, _ = a.parts(r)
		listed = append(listed, region)
	}
	slices.SortStableFunc(listed, func(x, y Region) int { return cmp.Compare(y.Share, x.Share) })
	return listed
}

// leastNotable rises with what other programs may have caused: while one thread has no core, all may wait for it.
func (a *accountant) leastNotable() float64 {
	return notableCause + a.onAll(a.Many.Queued.Seconds())/a.total
}

func (a *accountant) isNotable(cause Cause) bool {
	switch cause {
	case Other:
		return false
	case NoOpenMP:
		return true
	case SerialCode, SmallTeam: // No other program can cause these.
		return a.shareOf(cause, nil) >= notableCause
	}
	return a.shareOf(cause, nil) >= a.leastNotable()
}

// findings name the largest places of each notable cause. A line that several regions run is one place.
func (a *accountant) findings() (findings []Finding) {
	counts := map[Cause]int{}
	for _, l := range a.losses {
		if !a.isNotable(l.cause) {
			continue
		}
		share := l.seconds / a.total
		if at := slices.IndexFunc(findings, func(f Finding) bool { return f.Cause == l.cause && f.Place == l.place }); at >= 0 {
			findings[at].Share = rounded(findings[at].Share + share)
		} else if n := counts[l.cause]; n == 0 || n < maxFindingsPerCause && share >= notablePlace {
			f := Finding{Cause: l.cause, Place: l.place, Share: rounded(share)}
			a.describe(&f, l)
			findings, counts[l.cause] = append(findings, f), n+1
		}
	}
	slices.SortStableFunc(findings, func(x, y Finding) int { return cmp.Compare(y.Share, x.Share) })
	return findings
}

func rounded(share float64) float64 { return math.Round(share*100) / 100 }

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func (a *accountant) describe(f *Finding, l *loss) {
	say := func(remedy, format string, args ...any) { f.Text, f.Remedy = fmt.Sprintf(format, args...), remedy }
	r := l.region
	switch l.cause {
	case NoOpenMP:
		say("Add -fopenmp to the build's compile and link commands.", "The build compiles this file without -fopenmp, so its directives are ignored.")
	case TooManyThreads:
		say(fmt.Sprintf("Use at most %d: remove omp_set_num_threads or num_threads, lower OMP_NUM_THREADS, and do not nest regions.", a.Cores),
			"The program runs %d threads, where the machine, its affinity mask or its container allows %d cores.", a.Crowded.Threads, a.Cores)
	case SerialCode:
		a.describeSerialCode(f)
	case SmallTeam:
		say("Remove its num_threads or if clause, or the call of omp_set_num_threads.",
			"This region runs on %.2g of the %d threads, on average.", r.TeamTime.Seconds()/r.Wall.Seconds(), a.Threads)
	case UnevenWork:
		remedy := "Divide the work into more and smaller parts, such as tasks or the iterations of a loop with schedule(dynamic)."
		if l.at.is("for") {
			remedy = "Use schedule(dynamic) or smaller chunks, or collapse if the loop has few iterations."
		}
		say(remedy, "Some threads finish their part of this work early, and wait for the others.")
	case ShortRegions:
		say("Make a loop further out parallel, merge it with its neighbours, or run short entries serially with an if clause.",
			"This region starts %d times and lasts %.2g µs on average, too short for what starting and ending it costs.", r.Entries, 1e6*r.Wall.Seconds()/float64(r.Entries))
	case SmallChunks:
		say("Use a larger chunk, schedule(guided) or schedule(static).", "The threads spend their time asking for the next iterations, because each chunk is so little work.")
	case SmallTasks:
		say("Stop making tasks below a size or depth, and compute the rest directly.", "The tasks are so small that making and waiting for them takes a large part of the time.")
	case Barrier:
		if l.passes > 0 && a.isFineGrained(r) {
			say("Do more work between barriers, or use nowait where the next loop does not need this one's results.",
				"The threads meet at this barrier %d times, with too little work in between.", l.passes/int64(a.Threads))
		} else {
			say("Share that work among the threads, or let the others go on with nowait.", "The threads wait at this barrier while one of them is still working.")
		}
	case Critical:
		say("Use a reduction or a result for each thread, and keep only the merging inside.", "The threads wait for their turn in this critical or ordered section.")
	case Atomic:
		f.Variable = l.name
		say("Use a reduction, or count locally and add once for each thread.", "The threads' atomic updates here hit the same cache line, which moves between the cores each time.")
	case Lock:
		say("Take the lock less often, or give each thread its own data, generator or buffer.", "The threads wait here for %s.", l.name)
	case Allocator:
		say("Allocate once for each thread, outside the loop, and reuse the memory.", "Allocating and freeing here gets slower with more threads, because they contend for the allocator.")
	case FalseSharing:
		f.Variable = l.name
		say("Accumulate in a local variable and store it once, or give each thread whole cache lines.",
			"The threads write different parts of `%s` that share a cache line, which moves between the cores each time.", l.name)
	case Bandwidth:
		say("Move less data: fuse loops, work in blocks that fit the cache, or use smaller types. More threads will not help.",
			"The work in this region %s, for lack of memory bandwidth or shared cache: one thread slows down alike when the other cores only stream through memory.", a.growthOf(r))
	default:
		say("Check that the threads do not repeat each other's work or write near each other; two threads on one core and a lower clock have this effect too.",
			"The work in this region %s, and the runs do not show why.", a.growthOf(r))
	}
}

func (a *accountant) growthOf(r *regions.Region) string {
	return fmt.Sprintf("takes %.2f times as long in all as on one thread", r.Work.Seconds()/max(a.One.Region(r).Work.Seconds(), 1e-9))
}
