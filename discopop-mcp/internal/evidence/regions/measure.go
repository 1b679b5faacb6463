package regions

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/sample"
	"github.com/cppmcp/cpp-mcp/pkg/proc"
	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

const (
	// Short runs are noisy, so they are repeated while that takes less than repeatBudget, and the fastest is kept.
	repeats      = 3
	repeatBudget = 2 * time.Second
	// A run whose threads lack a core for more than this part of their time tells nothing about the program.
	queuedLimit = 0.15
	// Work that grows by this part of all threads' time is worth a run that looks for the cause.
	notableGrowth = 0.05
	// A region that is shorter than this cannot move more data than a core's own caches hold.
	streamingTime = 20 * time.Microsecond
)

// A Plan says what to measure, and how to run the program.
type Plan struct {
	// Threads is the count that the user runs with, and Cores what the machine or its container allows.
	Threads, Cores int
	// Limit cuts the first run short. A run on fewer threads may take up to four times as long.
	Limit time.Duration
	// Dir gets the runs' files.
	Dir     string
	Sources sample.Sources
	// Libraries is the program's own LD_LIBRARY_PATH.
	Libraries string
	// Run runs the program, alone on its machine, with OMP_NUM_THREADS and further variables.
	Run func(threads int, env []string, limit time.Duration) (proc.Result, error)
}

// Measurements are the runs of one program.
type Measurements struct {
	// Threads is the count of Many, and no more than Cores.
	Threads, Cores int
	Many           *Run
	// One is nil if the program did not end as usual on one thread, or if Many was cut.
	One *Run
	// Crowded is the program as it was asked for, if that has more threads than Cores.
	Crowded *Run
	// UnderTraffic is like One, while the other cores stream through memory. It is made if work grows.
	UnderTraffic *Run
	// Timings are by rising thread count, and leave out runs that were cut.
	Timings []Timing
	// WithoutOpenMP are the files of regions that the user's own build compiles without -fopenmp. The caller fills it in.
	WithoutOpenMP []string
}

// A Timing is the time of a whole run.
type Timing struct {
	Threads int
	Wall    time.Duration
}

// Disturbed reports whether other programs took the cores that the run needed.
func (r *Run) Disturbed() bool {
	return r != nil && isDisturbed(r.Queued, r.Wall, r.Threads)
}

func isDisturbed(queued, wall time.Duration, threads int) bool {
	return queued.Seconds() > queuedLimit*wall.Seconds()*float64(threads)
}

// A setting is one way to run the program.
type setting struct {
	threads int
	// limited also overrules the program's own omp_set_num_threads and num_threads.
	limited bool
	traffic int
}

type recording struct {
	proc.Result
	dir    string
	file   *file
	queued time.Duration
}

type measurer struct {
	Plan
	tool   Tool
	first  *recording
	places places
}

// Measure runs the program at several thread counts. It returns nil if no parallel region ran to its end.
func (t Tool) Measure(ctx context.Context, plan Plan) (*Measurements, error) {
	m, asked := &measurer{Plan: plan, tool: t, places: newPlaces()}, setting{threads: plan.Threads}
	var err error
	if m.first, err = m.record(ctx, asked, plan.Limit); err != nil || m.first.file == nil || m.first.file.UntilLastEnd <= 0 {
		return nil, err
	}
	if allowed := int(m.first.file.Cores); allowed > 0 {
		m.Cores = min(m.Cores, allowed)
	}
	out, most := &Measurements{Cores: m.Cores}, int(m.first.file.MostThreads)
	out.Threads = min(max(plan.Threads, most), out.Cores)
	if out.Many, err = m.fastest(ctx, asked, m.first); err != nil {
		return nil, err
	}
	if most > out.Cores {
		out.Crowded = out.Many
		if out.Many, err = m.fastest(ctx, setting{threads: out.Threads, limited: true}, nil); err != nil || out.Many == nil {
			return nil, err
		}
	}
	if out.Many.Cut {
		return out, nil
	}
	if out.One, err = m.fastest(ctx, setting{threads: 1, limited: true}, nil); err != nil {
		return nil, err
	}
	if out.One != nil && (out.One.Threads > 1 || out.One.Cut) { // The run command may set OMP_THREAD_LIMIT itself.
		out.One = nil
	}
	if out.Timings, err = m.timings(ctx, out); err != nil {
		return nil, err
	}
	if out.mayLackBandwidth() {
		out.UnderTraffic, err = m.fastest(ctx, setting{threads: 1, limited: true, traffic: out.Threads - 1}, nil)
	}
	return out, err
}

// mayLackBandwidth looks for work outside the OpenMP runtime that grew, but no more than if the threads had taken turns.
func (m *Measurements) mayLackBandwidth() bool {
	if m.One == nil || m.Many.Disturbed() {
		return false
	}
	var growth time.Duration
	for _, r := range m.Many.Regions {
		if many, alone := r.ownWork(), m.One.Region(r).ownWork(); r.Wall > streamingTime*time.Duration(r.Entries) && many > alone && many < alone*time.Duration(m.Threads+1) {
			growth += many - alone
		}
	}
	return growth.Seconds() > notableGrowth*m.Many.Wall.Seconds()*float64(m.Threads)
}

// ownWork is the part of Work that is neither blocked nor in the OpenMP runtime, by the samples.
func (r *Region) ownWork() time.Duration {
	var own, all float64
	for _, s := range r.Stacks {
		if all += s.Time.Seconds(); !s.Waiting && !slices.ContainsFunc(s.Frames, IsOpenMP) {
			own += s.Time.Seconds()
		}
	}
	return time.Duration(float64(r.Work) * own / max(all, 1e-9))
}

func (m *measurer) timings(ctx context.Context, out *Measurements) (timings []Timing, err error) {
	if out.One != nil && out.Threads > 1 {
		timings = append(timings, Timing{1, out.One.Wall})
	}
	for _, threads := range []int{out.Threads / 4, out.Threads / 2} {
		if threads < 2 {
			continue
		}
		r, err := m.record(ctx, setting{threads: threads, limited: true}, m.limit(threads))
		if err != nil {
			return nil, err
		}
		if m.isLikeFirst(r) {
			timings = append(timings, Timing{threads, r.Wall})
		}
	}
	timings = append(timings, Timing{out.Threads, out.Many.Wall})
	if out.Crowded != nil && !out.Crowded.Cut {
		timings = append(timings, Timing{out.Crowded.Threads, out.Crowded.Wall})
	}
	return timings, nil
}

// limit is generous for a program that scales perfectly, and ends one that needs its threads to go on.
func (m *measurer) limit(threads int) time.Duration {
	if m.first.Stopped != "" {
		return m.Limit
	}
	return min(3*m.first.Wall*time.Duration(max(m.Threads/threads, 1))+10*time.Second, 4*m.Limit)
}

func (m *measurer) isLikeFirst(r *recording) bool {
	return r.file != nil && (m.first.Stopped != "" || r.Stopped == "" && r.ExitCode == m.first.ExitCode)
}

// fastest returns the best of a setting's runs, or nil if the program does not end as it did at first.
func (m *measurer) fastest(ctx context.Context, s setting, best *recording) (*Run, error) {
	var (
		spent time.Duration
		n     int
	)
	if best != nil {
		spent, n = best.Wall, 1
	}
	// Threads that had to share a core do not contend for anything, so a disturbed run can be the fastest.
	lackedCores := func(r *recording) bool {
		return int(r.file.MostThreads) <= m.Cores && isDisturbed(r.queued, r.Wall, int(r.file.MostThreads)+s.traffic)
	}
	wantsMore := func() bool {
		if lackedCores(best) {
			return n < 2 || n < 2*repeats && spent < 2*repeatBudget
		}
		return n < repeats && spent < repeatBudget
	}
	for ; n == 0 || best.Stopped == "" && wantsMore(); n++ {
		r, err := m.record(ctx, s, m.limit(s.threads))
		if err != nil {
			return nil, err
		}
		if spent += r.Wall; !m.isLikeFirst(r) {
			break
		}
		if best == nil || !lackedCores(r) && (lackedCores(best) || r.Wall < best.Wall) {
			best = r
		}
	}
	if best == nil {
		return nil, nil
	}
	run, err := best.file.symbolized(ctx, best.dir, m.Sources, m.places)
	if err != nil {
		return nil, err
	}
	if run.Cut, run.Queued = best.Stopped != "", best.queued; !run.Cut {
		run.Wall = best.Wall
	}
	return run, nil
}

func (m *measurer) record(ctx context.Context, s setting, limit time.Duration) (*recording, error) {
	progress.Reportf(ctx, "timing the parallel regions with OMP_NUM_THREADS=%d", s.threads)
	dir, err := os.MkdirTemp(m.Dir, "threads")
	if err != nil {
		return nil, err
	}
	env := append(m.tool.env(dir, m.Libraries), fmt.Sprintf("DISCOPOP_MCP_TRAFFIC=%d", s.traffic))
	if s.limited {
		env = append(env, fmt.Sprintf("OMP_THREAD_LIMIT=%d", s.threads))
	}
	r := &recording{dir: dir}
	if r.Result, err = m.Run(s.threads, env, limit); err != nil {
		return nil, err
	}
	if r.queued, err = sample.Queued(dir); err != nil {
		return nil, err
	}
	r.file, err = load(dir)
	return r, err
}
