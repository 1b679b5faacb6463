package loops_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/toolchain"
)

// A fixture is a program that DiscoPoP's own wrappers built and profiled.
type fixture struct {
	root     string
	sources  []string
	compiler string // the plain one
	files    profile.FileMapping
	analysis *loops.Analysis
}

var (
	scratch  string
	mu       sync.Mutex
	fixtures = map[string]*fixture{}
)

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "loops test"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

// profiled returns the program in testdata/name, profiled once for all tests.
func profiled(t testing.TB, name string) *fixture {
	t.Helper()
	skipIfShort(t)
	mu.Lock()
	defer mu.Unlock()
	if fixtures[name] == nil {
		root := filepath.Join(scratch, name)
		must(t, os.CopyFS(root, os.DirFS(filepath.Join("testdata", name))))
		fixtures[name] = profileDir(t, root)
	}
	return fixtures[name]
}

func skipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs DiscoPoP")
	}
}

func profileDir(t testing.TB, root string) *fixture {
	t.Helper()
	skipIfShort(t)
	dp, err := toolchain.Find("")
	must(t, err)
	path, err := dp.Path(t.TempDir())
	must(t, err)
	root, err = filepath.EvalSymlinks(root)
	must(t, err)
	f, wrapper := &fixture{root: root, compiler: dp.LLVM.Clang}, "discopop_cc"
	must(t, filepath.WalkDir(root, func(path string, _ os.DirEntry, err error) error {
		if filepath.Ext(path) == ".cpp" {
			f.compiler, wrapper = dp.LLVM.ClangXX, "discopop_cxx"
		}
		if filepath.Ext(path) == ".cpp" || filepath.Ext(path) == ".c" {
			f.sources = append(f.sources, strings.TrimPrefix(path, root+"/"))
		}
		return err
	}))
	dir := filepath.Join(root, ".discopop")
	must(t, os.MkdirAll(filepath.Join(dir, "profiler"), 0o750))
	env := []string{"PATH=" + path, "DP_PROJECT_ROOT_DIR=" + root, "DOT_DISCOPOP=" + dir}
	run(t, root, env, dp.Command(wrapper), append(slices.Clone(f.sources), "-o", "profiled", "-lm")...)
	run(t, root, env, "./profiled")
	f.files, err = profile.LoadFileMapping(dir)
	must(t, err)
	f.analysis, err = loops.Analyze(f.input())
	must(t, err)
	return f
}

func (f *fixture) input() loops.Input {
	return loops.Input{
		Dir: filepath.Join(f.root, ".discopop"), Files: f.files,
		Source: func(id int) ([]byte, error) { return os.ReadFile(f.files[id]) },
	}
}

// find returns the place of the only line that contains text.
func (f *fixture) find(t testing.TB, text string) (fileID, line int) {
	t.Helper()
	for id := range f.files {
		for i, content := range f.lines(t, id) {
			if strings.Contains(content, text) {
				if line != 0 {
					t.Fatalf("%q is on several lines", text)
				}
				fileID, line = id, i+1
			}
		}
	}
	if line == 0 {
		t.Fatalf("no line has %q", text)
	}
	return fileID, line
}

// around returns the loops around the line that contains text, innermost first.
func (f *fixture) around(t testing.TB, text string) []*loops.Loop {
	t.Helper()
	id, line := f.find(t, text)
	found := f.analysis.Overlapping(id, line, line)
	if len(found) == 0 {
		t.Fatalf("no loop around %q", text)
	}
	return found
}

func (f *fixture) lines(t testing.TB, id int) []string {
	t.Helper()
	text, err := os.ReadFile(f.files[id])
	must(t, err)
	return strings.Split(string(text), "\n")
}

// build compiles a copy of the program with the edits, and returns its directory.
func (f *fixture) build(t testing.TB, edits []loops.Edit, flags ...string) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(f.root)))
	for id, path := range f.files {
		var out []string
		for i, line := range f.lines(t, id) {
			replacement := []string{line}
			for _, e := range edits {
				if e.FileID == id && e.Line == i+1 && e.Replace {
					replacement = e.Lines
				} else if e.FileID == id && e.Line == i+1 {
					out = append(out, e.Lines...)
				}
			}
			out = append(out, replacement...)
		}
		relative, err := filepath.Rel(f.root, path)
		must(t, err)
		must(t, os.WriteFile(filepath.Join(dir, relative), []byte(strings.Join(out, "\n")), 0o600))
	}
	run(t, dir, nil, f.compiler, slices.Concat(f.sources, flags, []string{"-o", "program", "-lm"})...)
	return dir
}

func run(t testing.TB, dir string, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, out[max(0, len(out)-4000):])
	}
	return string(out)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
