package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/toolchain"
	"github.com/cppmcp/cpp-mcp/pkg/mcptest"
)

// A server is a way to start one of the two.
type server struct {
	command []string
	env     []string
}

func servers(scratch string) (ours, python server, err error) {
	discopop, err := toolchain.Find("")
	if err != nil {
		return ours, python, err
	}
	offline, err := discopop.ExplorerEnv()
	if err != nil {
		return ours, python, err
	}
	binary, err := mcptest.Build(scratch, "github.com/cppmcp/cpp-mcp/discopop-mcp")
	if err != nil {
		return ours, python, err
	}
	port, err := unusedPort()
	return server{[]string{binary, "--daemon-port", port}, os.Environ()},
		server{[]string{discopop.Command("discopop_mcp_server"), "--daemon-port", port}, append(os.Environ(), offline...)}, err
}

// unusedPort keeps both servers away from a daemon that the user has running.
func unusedPort() (string, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, errors.Join(err, listener.Close())
}

// A session is one server process.
type session struct {
	*mcptest.Client
	startUp   time.Duration
	listBytes int
}

func (s server) with(ctx context.Context, use func(*session) error) error {
	cmd := exec.CommandContext(ctx, s.command[0], s.command[1:]...)
	cmd.Env = s.env
	started := time.Now()
	client, err := mcptest.Start(cmd)
	if err != nil {
		return fmt.Errorf("starting %s: %w", s.command[0], err)
	}
	list, err := client.Request(ctx, "tools/list", nil)
	if err == nil {
		err = use(&session{client, time.Since(started), len(list)})
	}
	return errors.Join(err, client.Close())
}

type arguments = map[string]any

// A call is timed only if it succeeds and its answer has the expected text.
type call struct {
	tool      string
	arguments arguments
	expected  string
}

func (s *session) call(ctx context.Context, c call) (time.Duration, error) {
	started := time.Now()
	result, err := s.Call(ctx, c.tool, c.arguments)
	took := time.Since(started)
	if err == nil && (result.IsError || !strings.Contains(result.Text, c.expected)) {
		err = fmt.Errorf("%s of %s: %.500s", c.tool, s.Cmd.Path, result.Text)
	}
	return took, err
}

func (s *session) peakBytes() (int, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes int
	_, err = fmt.Sscan(rest, &kilobytes)
	return kilobytes * 1024, err
}
