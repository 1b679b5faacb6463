package sample

import (
	"bytes"
	"encoding/binary"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/llvm"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
)

const userRoot = "/home/user/project"

// A build is a copy of testdata, in which programs are linked with the sampler.
type build struct {
	Runtime
	clang toolchain.Clang
	dir   string
}

func newBuild(t *testing.T, cc string) build {
	t.Helper()
	if testing.Short() || runtime.GOOS != "linux" {
		t.Skip("needs compilers and Linux")
	}
	clang, err := toolchain.FindClang()
	if err != nil {
		t.Fatal(err)
	}
	b := build{clang: clang, dir: filepath.Join(t.TempDir(), "the copy")}
	if err := os.CopyFS(b.dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	if b.Runtime, err = Build(t.Context(), []string{b.compiler(cc)}, t.TempDir()); err != nil {
		t.Fatal(err)
	}
	return b
}

func (b build) compiler(name string) string {
	return strings.NewReplacer("clang++", b.clang.ClangXX, "clang", b.clang.Clang).Replace(name)
}

func (b build) link(t *testing.T, line string) {
	t.Helper()
	args := slices.DeleteFunc(strings.Fields(line), func(arg string) bool { return slices.Contains(b.Drop, arg) })
	cmd := exec.CommandContext(t.Context(), b.compiler(args[0]), slices.Concat(args[1:], b.Compile, b.Link)...)
	cmd.Dir = b.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", line, err, out)
	}
}

func (b build) run(t *testing.T, script string, wantCode int) *Profile {
	t.Helper()
	out := t.TempDir()
	cmd := exec.CommandContext(t.Context(), "sh", "-c", script+"; exit $?")
	cmd.Dir, cmd.Env = b.dir, append(os.Environ(), Env(out)...)
	if text, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != wantCode {
		t.Fatalf("%s ended with %v, want code %d: %s", script, cmd.ProcessState, wantCode, text)
	}
	p, err := Read(t.Context(), out, Sources{Symbolizer: b.clang.Symbolizer, Copy: b.dir, Root: userRoot})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// running returns the CPU time of the stacks that hold a frame of each function.
func running(p *Profile, functions ...string) (sum time.Duration) {
	for _, s := range p.Stacks {
		if !s.Waiting && !slices.ContainsFunc(functions, func(name string) bool {
			return !slices.ContainsFunc(s.Frames, func(f Frame) bool { return f.Own && strings.Contains(f.Function, name) })
		}) {
			sum += s.Time
		}
	}
	return sum
}

func TestTimeGoesToTheRightLine(t *testing.T) {
	for _, line := range []string{
		"clang++ -O2 shares.cpp",
		"clang++ -O0 -no-pie -fdebug-compilation-dir=. shares.cpp",
		"g++ -O2 -flto -s shares.cpp",
		"g++ -O2 -static shares.cpp",
	} {
		t.Run(line, func(t *testing.T) {
			b := newBuild(t, map[byte]string{'c': "clang", 'g': "gcc"}[line[0]])
			b.link(t, line)
			p := b.run(t, "./a.out", 3)
			for line, want := range map[int]float64{21: 0.2, 22: 0.1, 25: 0.1} {
				got := p.Total.Seconds() * p.Share(func(f Frame) bool { return f.File == userRoot+"/shares.cpp" && f.Line == line })
				if math.Abs(got-want) > 0.045 {
					t.Errorf("line %d took %.3f s, want %.1f", line, got, want)
				}
			}
			if functions := p.Functions(); !slices.ContainsFunc(functions, func(f Function) bool {
				return strings.Contains(f.Name, "spin<200000>") && f.Line == 7 && f.Self > 0.25
			}) {
				t.Errorf("the inlined template is missing from %+v", functions)
			}
			calls := p.Calls()
			if !slices.ContainsFunc(calls, func(c Call) bool { return c.Caller.Line == 25 && strings.Contains(c.Function, "erf") && !c.Waiting }) ||
				!slices.ContainsFunc(calls, func(c Call) bool { return c.Caller.Line == 26 && strings.Contains(c.Function, "sleep") && c.Waiting }) {
				t.Errorf("erf or the sleep is missing from %+v", calls)
			}
			if p.Waiting < 50*time.Millisecond || len(p.Notes) > 0 {
				t.Errorf("waited for %v, want 100ms; notes %q", p.Waiting, p.Notes)
			}
		})
	}
}

func TestHabitsOfPrograms(t *testing.T) {
	b := newBuild(t, "clang")
	b.link(t, "clang -O2 habits.c -ldl")
	for _, test := range []struct {
		habit     string
		code      int
		functions []string
		atLeast   time.Duration
		note      string
	}{
		{habit: "threads", functions: []string{"in_thread"}, atLeast: 300 * time.Millisecond},
		{habit: "fork", functions: []string{"in_child", "main"}},
		{habit: "exec", functions: []string{"main"}, atLeast: 200 * time.Millisecond},
		{habit: "handlers", functions: []string{"in_handler", "main"}},
		{habit: "urgent", functions: []string{"before"}, note: "SIGURG"},
		{habit: "sleeps"},
		{habit: "loader", functions: []string{"main"}},
		{habit: "deep", functions: []string{"at_bottom", "descend", "main"}, atLeast: 50 * time.Millisecond},
		{habit: "branches", functions: []string{"branch", "main"}},
		{habit: "killed", code: 137, functions: []string{"before"}},
	} {
		t.Run(test.habit, func(t *testing.T) {
			p := b.run(t, "./a.out "+test.habit, test.code)
			if test.habit == "sleeps" {
				return // Its exit code shows that no sleep was interrupted. On a busy machine few ticks find it running.
			}
			if test.atLeast == 0 {
				test.atLeast = 90 * time.Millisecond
			}
			if got := running(p, test.functions...); got < test.atLeast {
				t.Errorf("%v ran for %v of %v, want at least %v", test.functions, got, p.Total, test.atLeast)
			}
			if notes := strings.Join(p.Notes, " "); !strings.Contains(notes, test.note) || test.note == "" && notes != "" {
				t.Errorf("the notes are %q, want %q", notes, test.note)
			}
			if test.habit == "fork" && p.Waiting > p.Total/2 {
				t.Errorf("%v of %v count as waiting, though the child ran", p.Waiting, p.Total)
			}
			if slices.ContainsFunc(p.Stacks, func(s Stack) bool { return len(s.Frames) > 60 }) {
				t.Error("a recursion was not folded")
			}
		})
	}
}

func TestSharedLibraryIsSampledOnce(t *testing.T) {
	b := newBuild(t, "gcc")
	if err := os.WriteFile(filepath.Join(b.dir, "start.c"), []byte("int chdir(const char *); void *before(void *);\nint main(void) { return chdir(\"/\") || !before(0); }\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	b.link(t, "gcc -O2 -shared -fPIC -Dmain=unused -Wl,--no-undefined habits.c -o libhabits.so")
	b.link(t, "gcc -O2 start.c -L. -lhabits")
	p := b.run(t, "export LD_LIBRARY_PATH=.; ./a.out; ./a.out", 0)
	if got := running(p, "before", "main"); got < 200*time.Millisecond || got > 350*time.Millisecond {
		t.Errorf("two runs of 150ms in the library gave %v", got)
	}
}

func TestPartsOfAFunctionAreOne(t *testing.T) {
	p := &Profile{Total: 4}
	for line, name := range []string{"f(int)", "f(int) (.omp_outlined_debug__)", "f(int) [clone ._omp_fn.0]", "f(int) (.constprop.0)"} {
		p.Stacks = append(p.Stacks, Stack{Time: 1, Frames: []Frame{{Own: true, Frame: llvm.Frame{Function: name, File: "a.cpp", StartLine: line + 1}}}})
	}
	if got := p.Functions(); !slices.Equal(got, []Function{{"f(int)", "a.cpp", 1, 1, 1}}) {
		t.Errorf("got %+v", got)
	}
}

func TestRunWithoutTheSamplerIsRefused(t *testing.T) {
	if _, err := Read(t.Context(), t.TempDir(), Sources{}); err == nil || !strings.Contains(err.Error(), "$CC") {
		t.Errorf("got %v", err)
	}
}

func FuzzTable(f *testing.F) {
	seed, _ := binary.Append(nil, binary.LittleEndian, []node{{}, {Key: rootModule << 48}, {Key: 1<<48 | 16, Parent: 1, Running: 5, Blocked: 4, Idle: 3}, {Parent: 3, Running: 1}})
	f.Add(uint32(3), seed)
	f.Add(uint32(math.MaxUint32), seed[:100])
	f.Fuzz(func(t *testing.T, last uint32, nodes []byte) {
		content := append(make([]byte, nodesAt, nodesAt+len(nodes)), nodes...)
		binary.LittleEndian.PutUint32(content[8:], last)
		parsed, err := parseTable(content)
		if err != nil {
			return
		}
		p := assemble([]*table{parsed}, map[llvm.Address][]Frame{{Offset: 16}: {{Own: true, Frame: llvm.Frame{Function: "f"}}}})
		p.Functions()
		p.Calls()
		var saved bytes.Buffer
		if err := p.WritePprof(&saved); err != nil {
			t.Fatal(err)
		}
		read, err := profile.Parse(&saved)
		if err != nil {
			t.Fatal(err)
		}
		var sum time.Duration
		for _, s := range read.Sample {
			sum += time.Duration(s.Value[0])
		}
		if sum != p.Total {
			t.Errorf("pprof's samples add up to %v, want %v", sum, p.Total)
		}
	})
}
