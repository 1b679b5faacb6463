// Package survival drives the real discopop-mcp binary through what real projects
// and clients do to it. Its tests and the soak benchmark share this harness, which
// reads /proc and so needs Linux.
package survival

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
	"strconv"
	"strings"
	"time"

	"github.com/cppmcp/cpp-mcp/pkg/mcptest"
)

// Build compiles the server into dir.
func Build(dir string) (string, error) {
	return mcptest.Build(dir, "github.com/cppmcp/cpp-mcp/discopop-mcp")
}

// Server is one server process, whose descendants can be found by a variable.
type Server struct {
	*mcptest.Client
	marker string
}

// Start runs cmd, a server, with a daemon port that nobody uses.
func Start(cmd *exec.Cmd) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	cmd.Args = append(cmd.Args, "--daemon-port", strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	if err := listener.Close(); err != nil {
		return nil, err
	}
	s := &Server{marker: "SURVIVAL_MARKER=" + rand.Text()}
	cmd.Env = append(cmd.Environ(), s.marker)
	s.Client, err = mcptest.Start(cmd)
	return s, err
}

// Arguments holds those of every tool that the harness calls.
type Arguments struct {
	Project  string   `json:"project_path"`
	Config   string   `json:"config_name,omitempty"`
	Script   string   `json:"script_body,omitempty"`
	Validate string   `json:"validate_script_body,omitempty"`
	Hotspots []string `json:"hotspot_config_names,omitempty"`
	Action   string   `json:"action,omitempty"`
	IDs      []string `json:"suggestion_ids,omitempty"`
	File     string   `json:"file_path,omitempty"`
	Function string   `json:"function,omitempty"`
	Start    int      `json:"start_line,omitempty"`
	End      int      `json:"end_line,omitempty"`
	Apply    bool     `json:"apply,omitempty"`
	Force    bool     `json:"force,omitempty"`
	Timeout  int      `json:"timeout_seconds,omitempty"`
	Wait     int      `json:"wait_seconds,omitempty"`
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

// PeakMiB is the most memory that the server process has held.
func (s *Server) PeakMiB() (int, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib int
	_, err = fmt.Sscan(rest, &kib)
	return kib >> 10, err
}
