package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/servertest"
)

// A server is a way to start one of the two.
type server func() *exec.Cmd

// A session is one server process.
type session struct {
	*servertest.Server
	startUp   time.Duration
	listBytes int
}

func (s server) with(ctx context.Context, use func(*session) error) error {
	started := time.Now()
	client, err := servertest.Start(s())
	if err != nil {
		return err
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
