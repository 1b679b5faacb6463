package scaling

import (
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
)

// A Cause is a way to lose time.
type Cause string

// The causes.
const (
	NoOpenMP       Cause = "built_without_openmp"
	TooManyThreads Cause = "too_many_threads"
	SerialCode     Cause = "serial_code"
	SmallTeam      Cause = "small_team"
	UnevenWork     Cause = "uneven_work"
	ShortRegions   Cause = "short_regions"
	SmallChunks    Cause = "small_chunks"
	SmallTasks     Cause = "small_tasks"
	Barrier        Cause = "barrier"
	Critical       Cause = "critical"
	Atomic         Cause = "atomic"
	Lock           Cause = "lock"
	Allocator      Cause = "allocator"
	FalseSharing   Cause = "false_sharing"
	Bandwidth      Cause = "memory_bandwidth"
	// SlowerWork is work that takes longer on more threads, for a reason that the runs do not show.
	SlowerWork Cause = "slower_work"
	// Other sums up what is too small to tell from noise. It is negative where work gets faster.
	Other Cause = "other"
)

// An Accounting divides a run's thread time. Its shares are parts of that, from 0 to 1.
type Accounting struct {
	Threads int      `json:"threads"`
	Timings []Timing `json:"timings,omitempty"`
	// Lost is the sum of Parts.
	Lost     float64   `json:"lost"`
	Parts    []Part    `json:"parts,omitempty"`
	Regions  []Region  `json:"regions,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
	Notes    []string  `json:"notes,omitempty"`
}

// Loss is Lost for a sentence: a program that gains more than its thread count loses nothing.
func (a *Accounting) Loss() float64 { return max(a.Lost, 0) }

// A Timing is the time of the whole program.
type Timing struct {
	Threads int     `json:"threads"`
	Seconds float64 `json:"seconds"`
}

// A Part is what one cause loses.
type Part struct {
	Cause Cause   `json:"cause"`
	Share float64 `json:"share"`
}

// A Region is the accounting of one parallel directive. Its Parts are shares of the whole run.
type Region struct {
	evidence.Place
	// Library is set in place of a file for a region that is not the project's.
	Library string  `json:"library,omitempty"`
	Entries int64   `json:"entries"`
	Share   float64 `json:"share"`
	// Speedup is over one thread, or 0 if that was not measured.
	Speedup float64 `json:"speedup,omitempty"`
	Parts   []Part  `json:"parts,omitempty"`
}

// A Finding is a cause at one line. They come largest first.
type Finding struct {
	Cause Cause `json:"cause"`
	evidence.Place
	Share    float64 `json:"share"`
	Variable string  `json:"variable,omitempty"`
	Text     string  `json:"text"`
	Remedy   string  `json:"remedy"`
	// Loops are the hottest of serial code.
	Loops []SerialLoop `json:"loops,omitempty"`
}

// Moved returns a copy with other places, such as those in another version of the sources. a may be nil.
func (a *Accounting) Moved(move func(evidence.Place) evidence.Place) *Accounting {
	if a == nil {
		return nil
	}
	out := *a
	out.Regions, out.Findings = slices.Clone(a.Regions), slices.Clone(a.Findings)
	for i, r := range out.Regions {
		out.Regions[i].Place = move(r.Place)
	}
	for i, f := range out.Findings {
		out.Findings[i].Place, out.Findings[i].Loops = move(f.Place), slices.Clone(f.Loops)
		for j, l := range f.Loops {
			out.Findings[i].Loops[j].Place = move(l.Place)
		}
	}
	return &out
}
