// Package survival drives the real binary through what real projects and clients do to it.
//go:build linux

package survival

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/servertest"
)

var (
	scratch string
	binary  = sync.OnceValues(func() (string, error) { return servertest.Build(scratch) })
	// gathered is the sample after gather_data. Tests copy it, as profiling is slow.
	gathered = sync.OnceValues(gatherSample)
)

func TestMain(m *testing.M) {
	flag.Parse()
	var err error
	if scratch, err = os.MkdirTemp("", "survival-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	os.RemoveAll(scratch)
	os.Exit(code)
}

func gatherSample() (dir string, err error) {
	ctx, dir := context.Background(), filepath.Join(scratch, "gathered")
	path, err := binary()
	if err != nil {
		return "", err
	}
	server, err := servertest.Start(exec.CommandContext(ctx, path))
	if err != nil {
		return "", err
	}
	defer server.Close()
	if err := servertest.Sample().Write(dir); err != nil {
		return "", err
	}
	if err := server.SetUp(ctx, dir, servertest.SampleBuild, servertest.SmallRun, servertest.LargeRun); err != nil {
		return "", err
	}
	_, err = server.Do(ctx, "gather_data", servertest.Arguments{Project: dir, Config: "small"})
	return dir, err
}

// scene is one project with one server, which fails its test on any surprise.
type scene struct {
	*testing.T
	*servertest.Server
	dir     string // the project
	path    string // what calls name it
	outside string // a directory for the test's own files
	sources servertest.Sources
}

// newScene writes sources to a project with the given name. It starts no server.
func newScene(t *testing.T, name string, sources servertest.Sources) *scene {
	t.Helper()
	if testing.Short() {
		t.Skip("needs DiscoPoP and clang")
	}
	t.Parallel()
	outside := t.TempDir()
	s := &scene{T: t, dir: filepath.Join(outside, name), outside: outside, sources: sources}
	s.path = s.dir
	s.must(sources.Write(s.dir))
	return s
}

// gatheredScene has a server, and a copy of the gathered sample.
func gatheredScene(t *testing.T) *scene {
	t.Helper()
	s := newScene(t, "project", nil)
	from, err := gathered()
	s.must(err)
	s.shell(`cp -a "$1/." .`, from)
	s.sources = servertest.Sample()
	s.start()
	return s
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) command(flags ...string) *exec.Cmd {
	s.Helper()
	path, err := binary()
	s.must(err)
	cmd := exec.CommandContext(context.WithoutCancel(s.Context()), path, flags...)
	cmd.Dir = s.outside
	cmd.Env = append(os.Environ(), "WITNESS="+s.file("witness"), "OUTSIDE="+s.outside)
	return cmd
}

func (s *scene) start(flags ...string) { s.Helper(); s.launch(s.command(flags...)) }

func (s *scene) launch(cmd *exec.Cmd) {
	s.Helper()
	server, err := servertest.Start(cmd)
	s.must(err)
	s.Server = server
	s.Cleanup(func() {
		_ = server.Close() // Some tests kill it.
		if err := server.CheckNoChildren(); err != nil {
			s.Error(err)
		}
	})
}

func (s *scene) file(name string) string { return filepath.Join(s.outside, name) }

func (s *scene) read(path string) []byte {
	s.Helper()
	content, err := os.ReadFile(path)
	s.must(err)
	return content
}

// shell runs a script in the project, as its user would.
func (s *scene) shell(script string, arguments ...string) string {
	s.Helper()
	cmd := exec.CommandContext(s.Context(), "bash", append([]string{"-ec", script, "bash"}, arguments...)...)
	cmd.Dir = s.dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func (s *scene) setUp(build, small, large string) {
	s.Helper()
	s.must(s.SetUp(s.Context(), s.path, build, small, large))
}

func (s *scene) ask(tool string, arguments servertest.Arguments) servertest.Answer {
	s.Helper()
	arguments.Project = s.path
	answer, err := s.Ask(s.Context(), tool, arguments, nil)
	s.must(err)
	return answer
}

func (s *scene) do(tool string, arguments servertest.Arguments) servertest.Answer {
	s.Helper()
	answer := s.ask(tool, arguments)
	if answer.IsError {
		s.Fatalf("%s: %s", tool, answer.Text)
	}
	return answer
}

// begin starts a call, and returns a function that waits for its answer.
func (s *scene) begin(tool string, arguments servertest.Arguments, watch func(string)) func() (servertest.Answer, error) {
	arguments.Project = s.path
	server := s.Server
	wait := sync.OnceValues(func() (servertest.Answer, error) { return server.Ask(s.Context(), tool, arguments, watch) })
	go func() { _, _ = wait() }() // The caller gets the results.
	return wait
}

// gate is a line for a script. It says that the script has got there, and holds it
// until the test opens the gate.
const gate = `touch "$OUTSIDE/arrived"; until [ -e "$OUTSIDE/open" ]; do sleep 0.05; done` + "\n"

func (s *scene) awaitGate() {
	s.Helper()
	for deadline := time.Now().Add(3 * time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(s.file("arrived")); err == nil {
			return
		}
	}
	s.Fatal("the script never reached its gate")
}

func (s *scene) openGate() { s.Helper(); s.must(os.WriteFile(s.file("open"), nil, 0o644)) }

func (s *scene) configure(name, script string) {
	s.Helper()
	s.do("create_execution_configuration", servertest.Arguments{Config: name, Script: script})
}

func (s *scene) suggestions() []string {
	s.Helper()
	ids, err := s.Suggestions(s.Context(), s.path)
	s.must(err)
	return ids
}

func (s *scene) wantPragmas(want int) {
	s.Helper()
	got, err := s.sources.Pragmas(s.dir)
	if s.must(err); got != want {
		s.Fatalf("the sources hold %d pragmas, want %d", got, want)
	}
}

func (s *scene) wantText(answer servertest.Answer, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.ToLower(answer.Text), strings.ToLower(part)) {
			s.Errorf("the answer does not mention %q: %s", part, answer.Text)
		}
	}
}

// applyBoth measures and applies both suggestions. A given selection is applied
// whatever its speed, so a busy machine cannot fail the test.
func (s *scene) applyBoth() {
	s.Helper()
	answer := s.do("run_auto_tuning", servertest.Arguments{Config: "large", IDs: s.suggestions(), Apply: true})
	if answer.Outcome != "valid" {
		s.Fatalf("right suggestions are not valid: %s", answer.Text)
	}
	s.wantPragmas(2)
	if _, err := os.Stat(s.file("witness")); err != nil {
		s.Errorf("no trial ran the parallel program: %s", answer.Text)
	}
}

func (s *scene) wantPlainBinary(path string) {
	s.Helper()
	if bytes.Contains(s.read(filepath.Join(s.dir, path)), []byte("__dp_")) {
		s.Errorf("%s is still instrumented", path)
	}
}

// snapshot describes every file under dir, so that any write shows.
func (s *scene) snapshot(dir string) string {
	s.Helper()
	var lines strings.Builder
	s.must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			fmt.Fprintln(&lines, path, info.Size(), info.ModTime().UnixNano())
		}
		return err
	}))
	return lines.String()
}

// commitThenEdit makes the sources a git baseline, and then edits a comment into main.c.
func (s *scene) commitThenEdit() {
	s.Helper()
	s.shell(`git init -q . && git add *.c && git -c user.name=test -c user.email=test@example.invalid commit -qm baseline
		echo '/* edited */' >> main.c`)
}
