package regions

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/sample"
	"github.com/cppmcp/cpp-mcp/pkg/proc"
)

func TestMeasure(t *testing.T) {
	if testing.Short() || runtime.GOOS != "linux" || runtime.NumCPU() < 2 {
		t.Skip("needs compilers, Linux and two cores")
	}
	clang, err := toolchain.FindClang()
	if err != nil {
		t.Fatal(err)
	}
	dir, _ := filepath.Abs("testdata")
	sampler, err := sample.Build(t.Context(), []string{clang.Clang}, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	tool, err := Build(t.Context(), clang.Clang, clang.OpenMPRuntime(), filepath.Join(t.TempDir(), "a tool"))
	if err != nil {
		t.Fatal(err)
	}
	// With three threads on two cores, the accounting comes from a run that is limited to two.
	for cc, threads := range map[string]int{clang.Clang: 2, "gcc": 3} {
		program := filepath.Join(t.TempDir(), "waits")
		args := slices.Concat([]string{"-O2", "-fopenmp", filepath.Join(dir, "waits.c"), "-o", program}, sampler.Compile, sampler.Link)
		if out, err := exec.Command(cc, args...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		m, err := tool.Measure(t.Context(), Plan{
			Threads: threads, Cores: 2, Limit: time.Minute, Dir: t.TempDir(), Sources: sample.Sources{Symbolizer: clang.Symbolizer, Copy: dir, Root: dir},
			Run: func(threads int, env []string, limit time.Duration) (proc.Result, error) {
				result, err := proc.Run(t.Context(), proc.Spec{Args: []string{program}, Env: slices.Concat(os.Environ(), env, []string{fmt.Sprint("OMP_NUM_THREADS=", threads)}), Timeout: limit})
				result.Wall += repeatBudget // One run of each kind is enough here.
				return result, err
			},
		})
		if err != nil || m == nil || m.One == nil {
			t.Fatalf("%s: %+v, %v", cc, m, err)
		}
		directives := map[int]int{7: 7, 8: 7, 23: 7, 13: 13, 15: 13}
		m = m.Grouped(func(p evidence.Place) evidence.Place { return evidence.Place{File: p.File, Line: directives[p.Line]} })
		if len(m.Many.Regions) != 2 {
			t.Fatalf("%s: %d regions", cc, len(m.Many.Regions))
		}
		if m.Threads != 2 || m.Many.Threads != 2 || m.One.Threads != 1 || (m.Crowded != nil) != (threads == 3) {
			t.Errorf("%s: the thread counts are wrong in %+v", cc, m)
		}
		often, long := m.Many.Regions[0], m.Many.Regions[1]
		if often.Line != 7 || often.Entries != 5 || often.Starts != 10 || long.Line != 13 || m.One.Region(long).Entries != 1 {
			t.Errorf("%s: the regions are %+v and %+v", cc, often.Place, long.Place)
		}
		// The tasks run at a barrier, and count as work.
		if long.Work < 340*time.Millisecond || long.Work > long.TeamTime-150*time.Millisecond {
			t.Errorf("%s: the work is %v of %v, want 340ms and a wait of 200ms", cc, long.Work, long.TeamTime)
		}
		if !slices.ContainsFunc(long.Waits, func(w Wait) bool { return w.Line == 16 && w.Count == 2 && w.Time > 100*time.Millisecond }) {
			t.Errorf("%s: the barrier is missing from %d waits", cc, len(long.Waits))
		}
		if !slices.ContainsFunc(m.Many.Serial, func(s sample.Stack) bool { own, _ := s.Caller(); return s.Waiting && own.Line == 12 }) {
			t.Errorf("%s: the serial sleep is missing", cc)
		}
	}
}

func FuzzParse(f *testing.F) {
	start, _ := binary.Append(nil, binary.LittleEndian, header{Version: 1, LastSite: 1, LastRow: 1})
	start, _ = binary.Append(start, binary.LittleEndian, []site{{}, {Kind: kindRegion, Entries: 1, Region: 1}})
	f.Add(start, true)
	f.Add(start, false)
	f.Fuzz(func(t *testing.T, content []byte, whole bool) {
		if whole {
			content = slices.Concat(content, make([]byte, 2<<20))
		}
		if parsed, err := parse(content); err == nil {
			if run := parsed.assemble(&sample.Profile{}, nil, newPlaces()); len(run.Regions) > len(parsed.sites) {
				t.Errorf("%d regions from %d sites", len(run.Regions), len(parsed.sites))
			}
		}
	})
}
