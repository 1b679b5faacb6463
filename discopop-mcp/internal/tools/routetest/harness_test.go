package routetest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/servertest"
	"github.com/cppmcp/cpp-mcp/pkg/mcptest"
)

var (
	scratch string
	binary  = sync.OnceValues(func() (string, error) {
		return servertest.Build(scratch)
	})
)

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "routetest-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

// args are a tool's arguments. Tests also send ones that no typed input could hold.
type args map[string]any

// scene is one project and one server.
type scene struct {
	*testing.T
	client *mcptest.Client
	// dir is the project. Scripts find outside, the directory above it, in $OUTSIDE.
	dir, outside string
}

func newScene(t *testing.T, flags ...string) *scene {
	t.Helper()
	if testing.Short() {
		t.Skip("needs the built binary, and mostly DiscoPoP")
	}
	t.Parallel()
	outside, err := filepath.EvalSymlinks(t.TempDir())
	s := &scene{T: t, outside: outside, dir: filepath.Join(outside, "my project")}
	s.must(err)
	s.must(os.Mkdir(s.dir, 0o755))
	s.start(flags...)
	return s
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// command runs the binary with a port on which no daemon listens.
func (s *scene) command(arguments ...string) *exec.Cmd {
	s.Helper()
	path, err := binary()
	s.must(err)
	port, err := servertest.FreePort()
	s.must(err)
	cmd := exec.Command(path, append([]string{"--daemon-port", port}, arguments...)...)
	cmd.Dir, cmd.Env = s.outside, append(os.Environ(), "OUTSIDE="+s.outside)
	return cmd
}

// start begins a new server, whose stderr goes to ../stderr.
func (s *scene) start(flags ...string) {
	s.Helper()
	cmd := s.command(flags...)
	stderr, err := os.Create(s.path("../stderr"))
	s.must(err)
	defer stderr.Close()
	cmd.Stderr = stderr
	client, err := mcptest.Start(cmd)
	s.must(err)
	s.client = client
	s.Cleanup(func() {
		if err := client.Close(); err != nil {
			s.Error(err)
		}
	})
}

func (s *scene) send(ctx context.Context, tool string, arguments args, watch func(string)) (mcptest.Result, error) {
	all := args{"project_path": s.dir}
	maps.Copy(all, arguments)
	return s.client.CallWatching(ctx, tool, all, watch)
}

func (s *scene) call(tool string, arguments args) answer {
	s.Helper()
	return s.answer(s.send(s.Context(), tool, arguments, nil))
}

// answer holds every result to the rules that all tools share.
func (s *scene) answer(result mcptest.Result, err error) answer {
	s.Helper()
	s.must(err)
	a := s.parse([]byte(result.Text))
	if status := a.at("status"); status == nil || (status == "error") != result.IsError {
		s.Errorf("isError is %v for %s", result.IsError, result.Text)
	}
	if !result.IsError && (a.at("project_path") == nil || string(result.Structured) == "") {
		s.Errorf("no project_path, or no structured result, in %s", result.Text)
	}
	return a
}

func (s *scene) parse(text []byte) answer {
	s.Helper()
	a := answer{t: s.T, text: string(text)}
	if err := json.Unmarshal(text, &a.value); err != nil {
		s.Fatalf("%v in %s", err, text)
	}
	return a
}

// do is a call that must succeed.
func (s *scene) do(tool string, arguments args) answer {
	s.Helper()
	a := s.call(tool, arguments)
	if a.at("status") != "success" {
		s.Fatalf("%s: %s", tool, a.text)
	}
	return a
}

func (s *scene) path(rel string) string { return filepath.Join(s.dir, rel) }

func (s *scene) exists(rel string) bool {
	_, err := os.Lstat(s.path(rel))
	return err == nil
}

func (s *scene) read(rel string) string {
	s.Helper()
	content, err := os.ReadFile(s.path(rel))
	s.must(err)
	return string(content)
}

func (s *scene) write(rel, content string) {
	s.Helper()
	s.must(os.MkdirAll(filepath.Dir(s.path(rel)), 0o755))
	s.must(os.WriteFile(s.path(rel), []byte(content), 0o644))
}

func (s *scene) edit(rel, from, to string) {
	s.Helper()
	if !strings.Contains(s.read(rel), from) {
		s.Fatalf("%s has no %q", rel, from)
	}
	s.write(rel, strings.Replace(s.read(rel), from, to, 1))
}

func (s *scene) wantFile(rel, want string) {
	s.Helper()
	if got := s.read(rel); got != want {
		s.Errorf("%s is\n%q, want\n%q", rel, got, want)
	}
}

// shell runs a script in the project, as its user would.
func (s *scene) shell(script string, arguments ...string) string {
	s.Helper()
	cmd := exec.Command("bash", append([]string{"-ec", script, "bash"}, arguments...)...)
	cmd.Dir = s.dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// tree is the bytes and times of every file under a directory of the project, outside any .discopop below it.
func (s *scene) tree(rel string) string {
	s.Helper()
	var all strings.Builder
	s.must(filepath.WalkDir(s.path(rel), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			if err == nil && entry.Name() == ".discopop" {
				return filepath.SkipDir
			}
			return err
		}
		info, err := entry.Info()
		s.must(err)
		content, err := os.ReadFile(path)
		fmt.Fprintf(&all, "%s %v %s\n", path, info.ModTime(), content)
		return err
	}))
	return all.String()
}

func (s *scene) configure(name, script string) {
	s.Helper()
	s.do("create_execution_configuration", args{"config_name": name, "script_body": script})
}

func (s *scene) setBuild(script string) {
	s.Helper()
	s.do("set_compile_script", args{"script_body": script})
}

// setUp makes the configuration "small".
func (s *scene) setUp(build, small string) {
	s.Helper()
	s.do("initialize_discopop_directory", nil)
	s.setBuild(build)
	s.configure("small", small)
}

// cancelAtGate starts a call, and cancels it once a script has reached the gate.
func (s *scene) cancelAtGate(tool string, arguments args) {
	s.Helper()
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	ended := make(chan string, 1)
	go func() {
		result, _ := s.send(ctx, tool, arguments, nil) // A cancelled call has no answer.
		ended <- result.Text
	}()
	for !s.exists("../gate") {
		select {
		case text := <-ended:
			s.Fatalf("%s ended before the gate: %s", tool, text)
		case <-time.After(10 * time.Millisecond):
		}
	}
	cancel()
	<-ended
}

// gate is a line for a script. It leaves the id of a child that waits for ever.
const gate = `sleep 1000 & echo $! >"$OUTSIDE/pid" && mv "$OUTSIDE/pid" "$OUTSIDE/gate"; wait`

func (s *scene) wantGateGone() {
	s.Helper()
	if exec.Command("bash", "-c", "kill -0 "+s.read("../gate")).Run() == nil {
		s.Error("the script's child still runs")
	}
}

func (s *scene) wantPlainProgram() {
	s.Helper()
	if program := []byte(s.read("prog")); bytes.Contains(program, []byte("__dp_")) || bytes.Contains(program, []byte("DOT_DISCOPOP")) {
		s.Error("prog is still instrumented")
	}
}
