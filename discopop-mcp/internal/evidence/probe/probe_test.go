package probe

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax/syntaxtest"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/sample"
)

var (
	scratch string
	once    sync.Once
	clang   toolchain.Clang
	built   Runtime
)

func TestMain(m *testing.M) {
	scratch = must(os.MkdirTemp("", "probe test"))
	defer os.RemoveAll(scratch)
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var expectation = regexp.MustCompile(`// ((?:complete|sampled|not_run).*?)\r?$`)

type probed struct {
	*evidence.Evidence
	home, output string
}

// run probes the loops that have an expectation on their line, and checks it. In the script, cc and cxx
// compile and link. Budget is the accesses of the first window, of later ones and of overtime, or empty.
func run(t *testing.T, files map[string]string, script, budget string) probed {
	t.Helper()
	if testing.Short() {
		t.Skip("needs clang")
	}
	once.Do(func() {
		clang = must(toolchain.FindClang())
		built = must(Build(t.Context(), clang, scratch))
	})
	home, out := syntaxtest.Write(t, files), t.TempDir()
	var loops []evidence.Place
	want := map[string]string{}
	for name, text := range files {
		for i, line := range strings.Split(text, "\n") {
			if match := expectation.FindStringSubmatch(line); match != nil {
				loops, want[fmt.Sprint(name, ":", i+1)] = append(loops, evidence.Place{File: filepath.Join(home, name), Line: i + 1}), match[1]
			}
		}
	}
	plan := NewPlan(syntaxtest.Dir(t, home), loops)
	root := syntaxtest.Write(t, files)
	for path, text := range plan.Sources() {
		if err := os.WriteFile(filepath.Join(root, must(filepath.Rel(home, path))), text, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	flags := "'" + strings.Join(slices.Concat(built.Compile, built.Link), "' '") + "'"
	cmd := exec.CommandContext(t.Context(), "sh", "-c", fmt.Sprintf(`cc() { '%s' "$@" -w %s; }; cxx() { '%s' "$@" -w %[2]s; }; %[4]s`, clang.Clang, flags, clang.ClangXX, script))
	cmd.Dir, cmd.Env = root, append(os.Environ(), plan.Env(out, time.Second)...)
	if budget != "" {
		cmd.Env = append(cmd.Env, fmt.Sprint("DISCOPOP_MCP_PROBE_PLAN=", len(plan.loops), " ", budget))
	}
	output, _ := cmd.CombinedOutput() // The status means nothing.
	found := must(plan.Read(t.Context(), out, sample.Sources{Symbolizer: clang.Symbolizer, Copy: root, Root: home}))
	got := map[string]string{}
	for _, loop := range found.Loops {
		var words []string
		for _, d := range loop.Dependences {
			words = append(words, fmt.Sprint(d.Kind, d.Distance))
		}
		got[fmt.Sprint(filepath.Base(loop.File), ":", loop.Line)] = strings.Join(append([]string{string(loop.Coverage)}, sorted(words, strings.Compare)...), " ")
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s\n%s", diff, output)
	}
	return probed{found, home, string(output)}
}

func (p probed) at(line int) evidence.Loop {
	return p.Loops[slices.IndexFunc(p.Loops, func(l evidence.Loop) bool { return l.Line == line })]
}

func (p probed) place(file string, line, column int) evidence.Place {
	return evidence.Place{File: filepath.Join(p.home, file), Line: line, Column: column}
}

func TestDependencesOfC(t *testing.T) {
	t.Parallel()
	got := run(t, map[string]string{"kinds.c": string(must(os.ReadFile("testdata/kinds.c")))}, "cc -O3 -flto -fopenmp kinds.c && ./a.out", "")
	if got.output != "32 8 64\n" {
		t.Errorf("the marked program printed %q", got.output)
	}
}

func TestDependencesOfCPlusPlus(t *testing.T) {
	t.Parallel()
	got := run(t, map[string]string{"kinds.cpp": string(must(os.ReadFile("testdata/kinds.cpp")))}, "cxx kinds.cpp && ./a.out", "")
	if got.output != "4856\n" {
		t.Errorf("the marked program printed %q", got.output)
	}
}

func TestPlacesAreThoseOfTheOriginalFiles(t *testing.T) {
	t.Parallel()
	got := run(t, map[string]string{
		"lib.c": "int total;\r\nvoid add(int x) {\r\n  total += x;\r\n}\r\nint pure(int x) { return x; }\r\n",
		"main.c": "\ufeff/* \xe9 */ void add(int); int pure(int), (*step)(int) = pure, in[9], out[9], unread[9];\r\n" +
			"int main(void) {\r\n" +
			"\tfor (int i = 0; i < 9; i++) { add(in[i]); out[i] = step(i); unread[i] = 1; } // complete RAW1 WAW1\r\n" +
			"\treturn out[8];\r\n}\r\n",
	}, `cc -std=gnu89 -shared -fPIC -Wl,--no-undefined lib.c -o liblib.so && cc -std=gnu89 main.c ./liblib.so && ./a.out`, "")
	update := evidence.Access{Place: got.place("lib.c", 3, 9), Via: got.place("main.c", 3, 32)}
	read, write, step := got.place("main.c", 3, 36), got.place("main.c", 3, 51), got.place("main.c", 3, 53)
	want := evidence.Loop{
		Place: got.place("main.c", 3, 2), Coverage: evidence.Complete, Entries: 1, Iterations: 9, Longest: 9, Observed: 9,
		Dependences: []evidence.Dependence{{Kind: evidence.Flow, Source: update, Sink: update, Distance: 1}, {Kind: evidence.Output, Source: update, Sink: update, Distance: 1}},
		Entering:    []evidence.Access{update, {Place: read}, {Place: step}},
		Leaving:     []evidence.Access{{Place: write}},
		Seen:        []evidence.Place{update.Place, read, write, step, got.place("main.c", 3, 72)},
	}
	if diff := cmp.Diff(want, got.at(3)); diff != "" {
		t.Error(diff)
	}
	if !slices.ContainsFunc(got.Calls, func(c evidence.Call) bool { return c.Site == step && c.Callee.Line == 5 }) {
		t.Errorf("the call through a pointer is not among %v", got.Calls)
	}
}

func TestCoverageIsHonestWithinABudget(t *testing.T) {
	t.Parallel()
	got := run(t, map[string]string{"a.c": `#include <signal.h>
int a[200000], b[4][50000];
int main(void) {
  for (int i = 1; i < 200000; i++) a[i] = i > 90000 ? a[i - 1] : 0; // sampled RAW1
  for (int i = 0; i < 4; i++) // not_run
    for (int j = 0; j < 50000; j++) b[i][j] = j; // sampled
  for (int t = 0; t < 4; t++) // not_run RAW0 WAW0
    for (int j = 0; j < 200000; j++) a[j] += t;
  for (int i = 0; i < 100; i++) // sampled
    for (int j = 0; j < 2000; j++) a[i * 2000 + j] = j;
  for (int i = 0; ; i++) { a[0] += i; if (i == 50) raise(SIGKILL); } // sampled RAW1 WAW1
  for (int i = 0; i < 9; i++) a[i] = 0; // not_run
}`}, "cc a.c && ./a.out", "1000 200 20000")
	if long := got.at(4); long.Iterations != 199999 || long.Observed > 3000 {
		t.Errorf("%d of %d iterations were watched", long.Observed, long.Iterations)
	}
	if huge := got.at(5); huge.Iterations != 4 || huge.Seen != nil || len(huge.Notes) != 1 {
		t.Errorf("a loop of which no iteration was watched gives %+v", huge)
	}
	if killed := got.at(11); killed.Iterations != 51 {
		t.Errorf("the killed loop had %d iterations", killed.Iterations)
	}
}

func TestTheProgramEndsWhenAllWindowsAreSpent(t *testing.T) {
	t.Parallel()
	run(t, map[string]string{"a.c": "int a[8];\nint main(void) {\nfor (unsigned i = 0; ; i++) a[i % 8] = i; // sampled WAW8\n}"}, "cc a.c && ./a.out", "100 100 100")
}

func TestReportsEndAfterALoopWithoutAccesses(t *testing.T) {
	t.Parallel()
	got := run(t, map[string]string{"a.c": `#include <stdio.h>
extern char *__asan_shadow_memory_dynamic_address;
volatile int v;
int main(int n, char **args) {
  for (int i = 0; i < 9; i++) n = n * n + i; // complete
  for (int i = 0; i < 100000; i++) v = n;
  printf("%d", *__asan_shadow_memory_dynamic_address);
}`}, "cc a.c && ./a.out", "100 100 100")
	if got.output != "0" {
		t.Errorf("the reports are still on: %s", got.output)
	}
}

func TestForksAndThreadsAddUp(t *testing.T) {
	t.Parallel()
	got := run(t, map[string]string{"a.c": `#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
void *work(void *part) {
  for (int i = 0; i < 100000; i++) { int *volatile p = malloc(4); *p = i; ((int *)part)[i] = *p; free(p); } // sampled
  return 0;
}
int a[4][100000], b[10];
int main(void) {
  int parent = fork();
  for (int i = 1; i < 10; i++) b[i] = parent ? i : b[i - 1]; // sampled RAW1
  if (!parent) abort();
  pthread_t threads[4];
  for (int i = 0; i < 4; i++) pthread_create(&threads[i], 0, work, a[i]);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
  wait(0);
}`}, "cc a.c && ulimit -c 0 && ./a.out", "1000 1000 1000")
	if both := got.at(12); both.Entries != 2 || both.Iterations != 18 {
		t.Errorf("%d iterations in %d entries", both.Iterations, both.Entries)
	}
}

// sparse is a file of zeros but for two pieces.
type sparse struct{ head, findings []byte }

func (s sparse) ReadAt(into []byte, offset int64) (int, error) {
	clear(into)
	if rest := int(offset) - headerSize; rest >= 0 {
		_, _ = bytes.NewReader(s.findings).ReadAt(into, int64(rest%(maxSites*siteSize)))
	} else {
		copy(into, s.head)
	}
	return len(into), nil
}

func FuzzResults(f *testing.F) {
	f.Add([]byte{1}, append(make([]byte, 32), 2, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1))
	f.Fuzz(func(t *testing.T, head, findings []byte) {
		p, err := readProcess(sparse{head, findings}, 1)
		if p == nil || err != nil {
			return
		}
		r := reader{Plan: &Plan{loops: []evidence.Loop{{Place: evidence.Place{File: "a.c", Line: 1}}}}}
		for _, d := range r.evidence([]*process{p}).Loops[0].Dependences {
			if d.Source.File == "" || d.Sink.File == "" {
				t.Errorf("%+v has no place", d)
			}
		}
	})
}
