package review_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/review"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

// A fixture is a program that DiscoPoP's own wrappers built and profiled.
type fixture struct {
	root     string
	sources  []string
	compiler string // the plain one
	files    map[int]string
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

// unpack writes the sources of the labelled loops in a language to dir.
func unpack(t testing.TB, language, dir string, convert func([]byte) []byte) {
	t.Helper()
	archive, err := txtar.ParseFile("../../analysis/loops/testdata/labelled_" + language + ".txtar")
	must(t, err)
	for _, f := range archive.Files {
		if filepath.Ext(f.Name) != "" {
			must(t, project.WriteFile(filepath.Join(dir, f.Name), convert(f.Data), 0o600))
		}
	}
}

// profiled returns the labelled loops of a language, profiled once for all tests.
func profiled(t testing.TB, name string) *fixture {
	t.Helper()
	skipIfShort(t)
	mu.Lock()
	defer mu.Unlock()
	if fixtures[name] == nil {
		root := filepath.Join(scratch, name)
		unpack(t, name, root, bytes.Clone)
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
	f.files, err = (&project.Project{Dir: dir}).FileMapping()
	must(t, err)
	f.analysis, err = f.analyze(dir, os.ReadFile)
	must(t, err)
	return f
}

func (f *fixture) dir() string { return filepath.Join(f.root, ".discopop") }

func (f *fixture) analyze(dir string, read func(path string) ([]byte, error)) (*loops.Analysis, error) {
	program, err := syntax.Load(dir, f.files, func(id int) ([]byte, error) { return read(f.files[id]) })
	if err != nil {
		return nil, err
	}
	return review.Analyze(dir, f.files, program)
}

// find returns the place of the only line that contains text.
func (f *fixture) find(t testing.TB, text string) (file string, line int) {
	t.Helper()
	for id := range f.files {
		for i, content := range f.lines(t, id) {
			if strings.Contains(content, text) {
				if line != 0 {
					t.Fatalf("%q is on several lines", text)
				}
				file, line = f.files[id], i+1
			}
		}
	}
	if line == 0 {
		t.Fatalf("no line has %q", text)
	}
	return file, line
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
func (f *fixture) build(t testing.TB, edits []edit.Edit, flags ...string) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(f.root)))
	for _, source := range f.analysis.Program.Files {
		own := slices.DeleteFunc(slices.Clone(edits), func(e edit.Edit) bool { return e.File != source.Path })
		must(t, os.WriteFile(filepath.Join(dir, filepath.Base(source.Path)), edit.Apply(source.Text, own), 0o600))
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
