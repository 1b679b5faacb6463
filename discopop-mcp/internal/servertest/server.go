// Package servertest starts the real discopop-mcp binary, or DiscoPoP's own server,
// for tests and benchmarks. Finding a server's descendants and memory needs Linux.
package servertest

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
	"github.com/cppmcp/cpp-mcp/pkg/mcptest"
)

// Build compiles the server into dir, with the race detector if this program has it.
func Build(dir string) (string, error) {
	const server = "github.com/cppmcp/cpp-mcp/discopop-mcp"
	if info, ok := debug.ReadBuildInfo(); !ok || !slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return mcptest.Build(dir, server)
	}
	// A race must end the server at once, since many tests kill it. By default each exit would also sleep for a second.
	if err := os.Setenv("GORACE", "halt_on_error=1 atexit_sleep_ms=0"); err != nil {
		return "", err
	}
	return mcptest.Build(dir, server, "-race")
}

// Original returns the command of DiscoPoP's Python server. dir gets links to its compilers.
func Original(dir string) (func() *exec.Cmd, error) {
	discopop, err := toolchain.Find("")
	if err != nil {
		return nil, err
	}
	path, pathErr := discopop.Path(dir)
	env, envErr := discopop.ExplorerEnv()
	return func() *exec.Cmd {
		cmd := exec.CommandContext(context.Background(), discopop.Command("discopop_mcp_server"))
		cmd.Env = slices.Concat(os.Environ(), env, []string{"PATH=" + path})
		return cmd
	}, errors.Join(pathErr, envErr)
}

// Ours is [Original] for discopop-mcp, which it builds in dir.
func Ours(dir string) (func() *exec.Cmd, error) {
	binary, err := Build(dir)
	return func() *exec.Cmd { return exec.CommandContext(context.Background(), binary) }, err
}

// FreePort returns a port on which no daemon listens.
func FreePort() (string, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), listener.Close()
}

// Server is one server process, whose descendants can be found by a variable.
type Server struct {
	*mcptest.Client
	marker string
}

// Start runs cmd, a server, with a daemon port that nobody uses.
func Start(cmd *exec.Cmd) (*Server, error) {
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	cmd.Args = append(cmd.Args, "--daemon-port", port)
	s := &Server{marker: "SURVIVAL_MARKER=" + rand.Text()}
	cmd.Env = append(cmd.Environ(), s.marker)
	s.Client, err = mcptest.Start(cmd)
	return s, err
}

// Arguments holds those of every tool that the harness calls.
type Arguments struct {
	Project   string   `json:"project_path"`
	CC        string   `json:"base_cc,omitempty"`
	CXX       string   `json:"base_cxx,omitempty"`
	Algorithm string   `json:"algorithm,omitempty"`
	Config    string   `json:"config_name,omitempty"`
	Build     string   `json:"build,omitempty"`
	Run       string   `json:"run,omitempty"`
	Script    string   `json:"script_body,omitempty"`
	Validate  string   `json:"validate_script_body,omitempty"`
	Hotspots  []string `json:"hotspot_config_names,omitempty"`
	Action    string   `json:"action,omitempty"`
	IDs       []string `json:"suggestion_ids,omitempty"`
	File      string   `json:"file_path,omitempty"`
	Function  string   `json:"function,omitempty"`
	Start     int      `json:"start_line,omitempty"`
	End       int      `json:"end_line,omitempty"`
	Apply     bool     `json:"apply,omitempty"`
	Force     bool     `json:"force,omitempty"`
	Timeout   int      `json:"timeout_seconds,omitempty"`
	Wait      int      `json:"wait_seconds,omitempty"`
}

// Answer holds the result fields that the harness reads.
type Answer struct {
	Text    string `json:"-"`
	IsError bool   `json:"-"`

	Status   string   `json:"status"`
	NextStep string   `json:"next_step"`
	Outcome  string   `json:"outcome"`
	Applied  []string `json:"applied_suggestions"`
	Patches  []struct {
		ID string `json:"pattern_id"`
	} `json:"patches"`
}

// Ask calls a tool, and passes each progress message to watch, which may be nil.
func (s *Server) Ask(ctx context.Context, tool string, arguments Arguments, watch func(string)) (Answer, error) {
	result, err := s.CallWatching(ctx, tool, arguments, watch)
	if err != nil {
		return Answer{}, fmt.Errorf("%s: %w", tool, err)
	}
	answer := Answer{Text: result.Text, IsError: result.IsError}
	if err := result.Decode(&answer); err != nil && !result.IsError {
		return answer, fmt.Errorf("%s: %w in %s", tool, err, result.Text)
	}
	return answer, nil
}

// Do is Ask for a call that must not fail.
func (s *Server) Do(ctx context.Context, tool string, arguments Arguments) (Answer, error) {
	answer, err := s.Ask(ctx, tool, arguments, nil)
	if err == nil && answer.IsError {
		err = fmt.Errorf("%s: %s", tool, answer.Text)
	}
	return answer, err
}

// SetUp initializes a project with the configurations "small" and "large".
func (s *Server) SetUp(ctx context.Context, project, build, small, large string) error {
	_, err := s.Do(ctx, "initialize_discopop_directory", Arguments{Project: project})
	if err == nil {
		_, err = s.Do(ctx, "set_compile_script", Arguments{Project: project, Script: build})
	}
	for config, script := range map[string]string{"small": small, "large": large} {
		if err == nil {
			_, err = s.Do(ctx, "create_execution_configuration", Arguments{Project: project, Config: config, Script: script})
		}
	}
	return err
}

// Suggestions lists the ids of the sample's two suggestions.
func (s *Server) Suggestions(ctx context.Context, project string) ([]string, error) {
	answer, err := s.Do(ctx, "get_parallelization_patches", Arguments{Project: project})
	if err == nil && len(answer.Patches) != 2 {
		err = fmt.Errorf("want a suggestion for each of two loops, got %s", answer.Text)
	}
	var ids []string
	for _, patch := range answer.Patches {
		ids = append(ids, patch.ID)
	}
	return ids, err
}

// Kill sends SIGKILL to the server alone, and fails if anything outlives it.
func (s *Server) Kill() error {
	if err := s.Cmd.Process.Kill(); err != nil {
		return err
	}
	_ = s.Wait() // It reports the signal.
	return s.CheckNoChildren()
}

// CheckNoChildren waits for the server's descendants to end. It kills and names
// those that do not.
func (s *Server) CheckNoChildren() error {
	const patience = 15 * time.Second
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if len(s.children()) == 0 {
			return nil
		}
	}
	var left []error
	for _, pid := range s.children() {
		command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // It may just have ended.
		left = append(left, fmt.Errorf("process %d is left: %q", pid, command))
		if process, err := os.FindProcess(pid); err == nil {
			left = append(left, process.Kill())
		}
	}
	return errors.Join(left...)
}

func (s *Server) children() []int {
	var pids []int
	files, _ := filepath.Glob("/proc/[0-9]*/environ") // The pattern is well formed.
	for _, file := range files {
		pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
		if env, err := os.ReadFile(file); err == nil && pid != s.Cmd.Process.Pid && bytes.Contains(env, []byte(s.marker)) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// PeakBytes is the most memory that the server process has held.
func (s *Server) PeakBytes() (int, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib int
	_, err = fmt.Sscan(rest, &kib)
	return kib << 10, err
}
