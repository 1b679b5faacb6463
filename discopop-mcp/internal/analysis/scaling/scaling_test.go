package scaling

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax/syntaxtest"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/llvm"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/regions"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/sample"
)

const measured = `int omp_get_thread_num(void);
double a[1000], sums[64], total, f(int);
int main(void) {
  for (int i = 0; i < 1000; i++)                // 4
    a[i] = i;
  #pragma omp parallel                          // 6
  {
    int id = omp_get_thread_num();
    #pragma omp for                             // 9
    for (int i = 0; i < 1000; i++) {
      a[i] = f(i);                              // 11
      #pragma omp critical                      // 12
      total += a[i];
    }
    #pragma omp single                          // 15
    total = f(0);
    #pragma omp for schedule(dynamic, 64)       // 17
    for (int i = 0; i < 1000; i++) {
      a[i] *= 2;                                // 19
      if (a[i] < 0) {
        #pragma omp atomic                      // 21
        total += 1;
      }
    }
    for (int i = 0; i < 1000; i++)
      sums[id] += a[i];                         // 26
    for (int i = 0; i < 1000; i++)
      f(i + id);                                // 28
  }
}
`

const ms = time.Millisecond

// A scenario starts as 4 s of work in one region, shared perfectly among four threads.
type scenario struct {
	*regions.Measurements
	region *regions.Region
	file   string
}

func newScenario(file string) scenario {
	s := scenario{file: file}
	run := func(threads int) *regions.Run {
		// As with gcc, the region is known by a line within it.
		r := &regions.Region{Place: s.at(11), Entries: 1, Starts: int64(threads), Wall: 4000 * ms / time.Duration(threads), TeamTime: 4000 * ms, Work: 4000 * ms}
		r.Stacks = []sample.Stack{s.stack(11, 2000*ms, ""), s.stack(19, 1500*ms, ""), s.stack(26, 500*ms, "")}
		return &regions.Run{Threads: threads, Wall: r.Wall, Regions: []*regions.Region{r}}
	}
	s.Measurements = &regions.Measurements{Threads: 4, Cores: 4, One: run(1), Many: run(4)}
	s.region = s.Many.Regions[0]
	return s
}

func (s scenario) at(line int) evidence.Place { return evidence.Place{File: s.file, Line: line} }

// stack is time at a line, in a callee such as "libc.so.6 malloc" if there is one.
func (s scenario) stack(line int, t time.Duration, callee string) sample.Stack {
	stack := sample.Stack{Time: t}
	if module, function, found := strings.Cut(callee, " "); found {
		stack.Frames = []sample.Frame{{Module: module, Frame: llvm.Frame{Function: function}}}
	}
	stack.Frames = append(stack.Frames, sample.Frame{Own: true, Frame: llvm.Frame{File: s.file, Line: line}})
	return stack
}

func (s scenario) idle(t time.Duration) {
	s.region.TeamTime, s.region.Wall, s.Many.Wall = s.region.TeamTime+t, s.region.Wall+t/4, s.Many.Wall+t/4
}

func (s scenario) grow(line int, t time.Duration, callee string) {
	s.idle(t)
	s.region.Work, s.region.Stacks = s.region.Work+t, append(s.region.Stacks, s.stack(line, t, callee))
}

// wait is at a barrier with a useless line, after work at another.
func (s scenario) wait(after int, t time.Duration, count int64) {
	s.idle(t)
	s.region.Waits = append(s.region.Waits, regions.Wait{Place: s.at(8), Time: t, Count: count, Before: []sample.Stack{s.stack(after, t, "")}})
}

func (s scenario) serial(t time.Duration) {
	s.Many.Wall, s.One.Wall, s.Many.Serial = s.Many.Wall+t, s.One.Wall+t, append(s.Many.Serial, s.stack(5, t, ""))
}

func (s scenario) underTraffic(work time.Duration) {
	s.UnderTraffic = &regions.Run{Regions: []*regions.Region{{Place: s.at(11), Entries: 1, Work: work}}}
}

func TestEachCauseIsNamedWithItsLineAndShare(t *testing.T) {
	analysis := loops.Analyze(syntaxtest.Source(t, "main.c", measured), nil)
	for _, test := range []struct {
		want   string
		change func(s scenario)
	}{
		{"", func(scenario) {}},
		{"", func(s scenario) { s.wait(11, 200*ms, 4) }},
		{"serial_code:4 0.38 [parallel]", func(s scenario) { s.serial(1000 * ms) }},
		{"uneven_work:9 0.2", func(s scenario) { s.wait(11, 1000*ms, 4) }},
		{"barrier:15 0.2", func(s scenario) { s.wait(16, 1000*ms, 4) }},
		{"barrier:9 0.2", func(s scenario) { s.wait(11, 1000*ms, 4e6) }},
		{"short_regions:6 0.5", func(s scenario) { s.idle(3000 * ms); s.grow(11, 1000*ms, ""); s.region.Starts = 4e6 }},
		{"small_team:6 0.5", func(s scenario) { s.region.Wall, s.Many.Wall = 2000*ms, 2000*ms }},
		{"critical:12 0.2", func(s scenario) { s.grow(13, 1000*ms, "libomp.so.5 __kmpc_end_critical") }},
		{"critical:12 0.25", func(s scenario) { s.grow(12, 1333*ms, "libomp.so.5 GOMP_critical_start"); s.One = nil }},
		{"atomic:21 0.2 total", func(s scenario) { s.grow(22, 1000*ms, "") }},
		{"lock:11 0.2", func(s scenario) { s.grow(11, 1000*ms, "libc.so.6 rand") }},
		{"allocator:11 0.2", func(s scenario) { s.grow(11, 1000*ms, "libstdc++.so.6 operator new") }},
		{"small_chunks:17 0.2", func(s scenario) { s.grow(17, 1000*ms, "libomp.so.5 __kmpc_dispatch_next_4") }},
		{"small_tasks:11 0.2", func(s scenario) { s.grow(11, 1000*ms, "libomp.so.5 __kmpc_omp_task_alloc") }},
		{"false_sharing:26 0.2 sums", func(s scenario) { s.grow(26, 1000*ms, ""); s.underTraffic(4100 * ms) }},
		{"memory_bandwidth:6 0.2", func(s scenario) { s.grow(26, 1000*ms, ""); s.underTraffic(4900 * ms) }},
		{"slower_work:6 0.2", func(s scenario) { s.grow(28, 1000*ms, ""); s.underTraffic(4900 * ms) }},
		{"false_sharing:26 0.33 sums", func(s scenario) {
			s.grow(26, 1000*ms, "")
			s.grow(8, 1000*ms, "libomp.so.5 omp_get_thread_num")
		}},
		// The atomic in this loop is seldom reached, so it is not the cause.
		{"slower_work:6 0.2", func(s scenario) { s.grow(19, 1000*ms, ""); s.underTraffic(4100 * ms) }},
		{"too_many_threads:6 0.5", func(s scenario) { s.Crowded = &regions.Run{Threads: 64, Wall: 2000 * ms} }},
		{"built_without_openmp:6 0.75", func(s scenario) { s.WithoutOpenMP = []string{s.file} }},
		// Other programs can make one thread late, but no code serial.
		{"serial_code:4 0.13 [parallel]", func(s scenario) { s.serial(200 * ms); s.Many.Queued = 300 * ms }},
		{"", func(s scenario) { s.wait(11, 1000*ms, 4); s.Many.Queued = 300 * ms }},
		{"", func(s scenario) { s.wait(11, 4000*ms, 4); s.Many.Queued = 4000 * ms }},
	} {
		s := newScenario(analysis.Program.Files[0].Path)
		test.change(s)
		accounting, _ := Account(s.Measurements, analysis)
		var words []string
		for _, f := range accounting.Findings {
			words = append(words, strings.TrimSpace(fmt.Sprintf("%s:%d %v %s", f.Cause, f.Line, f.Share, f.Variable)))
			for _, l := range f.Loops {
				words = append(words, fmt.Sprintf("[%s]", l.Verdict))
			}
			if f.Text == "" || f.Remedy == "" {
				t.Errorf("%+v lacks its words", f)
			}
		}
		if got := strings.Join(words, " "); got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestSharesAddUpToTheLoss(t *testing.T) {
	analysis := loops.Analyze(syntaxtest.Source(t, "main.c", measured), nil)
	random := rand.New(rand.NewPCG(1, 2))
	some := func() time.Duration { return time.Duration(random.IntN(2)*random.IntN(3000)) * ms }
	for range 200 {
		s := newScenario(analysis.Program.Files[0].Path)
		s.serial(some())
		s.idle(some())
		s.wait(11, some(), random.Int64N(1e6))
		s.grow(13, some(), "libomp.so.5 __kmpc_critical")
		s.grow(26, some(), "")
		alone, overhead := s.One.Regions[0], some()
		alone.Wall, s.One.Wall, alone.Work = alone.Wall+overhead, s.One.Wall+overhead, alone.Work+overhead*time.Duration(random.IntN(2))
		accounting, _ := Account(s.Measurements, analysis)
		var sum float64
		for _, part := range accounting.Parts {
			sum += part.Share
		}
		if want := 1 - s.One.Wall.Seconds()/s.Many.Wall.Seconds()/4; math.Abs(sum-want) > 0.011 || math.Abs(accounting.Lost-want) > 0.011 {
			t.Fatalf("the parts %v and the loss %v should be %.3f", accounting.Parts, accounting.Lost, want)
		}
	}
}
