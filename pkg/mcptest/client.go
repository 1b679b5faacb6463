// Package mcptest drives a real server process over stdio, for tests and benchmarks.
//
//	client, err := mcptest.Start(exec.Command(binary))
//	defer client.Close()
//	result, err := client.Call(ctx, "add", map[string]int{"a": 1})
//
// It speaks raw JSON-RPC, so that it shares no code with the servers under test.
package mcptest

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"
)

// ErrServerGone is returned for a request that the server died before answering.
var ErrServerGone = errors.New("the server closed its output")

// Client is one connection. It is safe for concurrent use.
type Client struct {
	// Cmd is the server, for its process id and state.
	Cmd *exec.Cmd
	// Stdin is the server's input, for raw messages.
	Stdin io.WriteCloser
	// Initialized is the result of the handshake.
	Initialized json.RawMessage

	exited  chan struct{}
	exitErr error

	mu       sync.Mutex
	lastID   int
	waiting  map[int]chan message
	watchers map[int]func(string)
}

// RPCError is an error of the protocol, as opposed to a tool's.
type RPCError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *RPCError) Error() string { return fmt.Sprintf("JSON-RPC error %d: %s", e.Code, e.Message) }

type message struct {
	ID     int             `json:"id"`
	Method string          `json:"method"`
	Result json.RawMessage `json:"result"`
	Error  *RPCError       `json:"error"`
	Params struct {
		ProgressToken int    `json:"progressToken"`
		Message       string `json:"message"`
	} `json:"params"`
}

// Result is a tool's answer.
type Result struct {
	Text       string
	Structured json.RawMessage
	IsError    bool
}

// Decode reads the answer's text as JSON.
func (r Result) Decode(into any) error { return json.Unmarshal([]byte(r.Text), into) }

// Build compiles a main package into dir, and returns the binary's path.
func Build(dir, importPath string, flags ...string) (string, error) {
	binary := filepath.Join(dir, filepath.Base(importPath))
	arguments := append(append([]string{"build", "-o", binary}, flags...), importPath)
	if output, err := exec.CommandContext(context.Background(), "go", arguments...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", importPath, err, output)
	}
	return binary, nil
}

// Launch starts cmd with no handshake, as the 2026-07-28 protocol does.
func Launch(cmd *exec.Cmd) (*Client, error) {
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	c := &Client{Cmd: cmd, Stdin: stdin, exited: make(chan struct{}), waiting: map[int]chan message{}, watchers: map[int]func(string){}}
	go c.read(stdout)
	return c, nil
}

// Start starts cmd and shakes hands with it.
func Start(cmd *exec.Cmd) (*Client, error) {
	c, err := Launch(cmd)
	if err != nil {
		return nil, err
	}
	c.Initialized, err = c.Request(context.Background(), "initialize", json.RawMessage(
		`{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"mcptest","version":"1"}}`))
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, c.send(map[string]any{"method": "notifications/initialized"})
}

func (c *Client) read(stdout io.Reader) {
	lines := bufio.NewScanner(stdout)
	lines.Buffer(nil, 64<<20)
	var stray error
	for lines.Scan() {
		var m message
		if err := json.Unmarshal(lines.Bytes(), &m); err != nil {
			stray = fmt.Errorf("stdout holds something other than JSON-RPC: %.200q", lines.Text())
			continue
		}
		c.mu.Lock()
		reply, watch := c.waiting[m.ID], c.watchers[m.Params.ProgressToken]
		c.mu.Unlock()
		if m.Method == "notifications/progress" && watch != nil {
			watch(m.Params.Message)
		} else if reply != nil {
			reply <- m
		}
	}
	c.exitErr = errors.Join(stray, c.Cmd.Wait())
	close(c.exited)
}

func (c *Client) send(fields map[string]any) error {
	fields["jsonrpc"] = "2.0"
	line, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	_, err = c.Stdin.Write(append(line, '\n'))
	return err
}

// Request sends any method. Cancelling ctx sends notifications/cancelled.
func (c *Client) Request(ctx context.Context, method string, params any) (json.RawMessage, error) {
	return c.request(ctx, method, nil, func(int) any { return params })
}

func (c *Client) request(ctx context.Context, method string, watch func(string), params func(id int) any) (json.RawMessage, error) {
	reply := make(chan message, 1)
	c.mu.Lock()
	c.lastID++
	id := c.lastID
	c.waiting[id], c.watchers[id] = reply, watch
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.waiting, id)
		delete(c.watchers, id)
	}()
	request := map[string]any{"id": id, "method": method}
	if value := params(id); value != nil {
		request["params"] = value
	}
	if err := c.send(request); err != nil {
		return nil, errors.Join(ErrServerGone, err)
	}
	var m message
	select {
	case m = <-reply:
	case <-c.exited:
		if len(reply) == 0 {
			return nil, ErrServerGone
		}
		m = <-reply
	case <-ctx.Done():
		return nil, errors.Join(ctx.Err(), c.send(map[string]any{"method": "notifications/cancelled", "params": map[string]int{"requestId": id}}))
	}
	if m.Error != nil {
		return nil, m.Error
	}
	return m.Result, nil
}

// Call runs a tool. Its arguments are any value that encodes as a JSON object.
func (c *Client) Call(ctx context.Context, tool string, arguments any) (Result, error) {
	return c.CallWatching(ctx, tool, arguments, nil)
}

// CallWatching is Call with a progress token; watch gets each message.
func (c *Client) CallWatching(ctx context.Context, tool string, arguments any, watch func(message string)) (Result, error) {
	raw, err := c.request(ctx, "tools/call", watch, func(id int) any {
		params := map[string]any{"name": tool, "arguments": arguments}
		if watch != nil {
			params["_meta"] = map[string]int{"progressToken": id}
		}
		return params
	})
	if err != nil {
		return Result{}, err
	}
	var answer struct {
		Content    []struct{ Text string } `json:"content"`
		Structured json.RawMessage         `json:"structuredContent"`
		IsError    bool                    `json:"isError"`
	}
	if err := json.Unmarshal(raw, &answer); err != nil {
		return Result{}, err
	}
	if len(answer.Content) == 0 {
		return Result{}, errors.New("the answer has no text")
	}
	return Result{Text: answer.Content[0].Text, Structured: answer.Structured, IsError: answer.IsError}, nil
}

// Wait blocks until the server exits. It fails if the server did, or wrote stray output.
func (c *Client) Wait() error {
	<-c.exited
	return c.exitErr
}

// Close ends the server's input and waits for it, killing it after a minute.
func (c *Client) Close() error {
	_ = c.Stdin.Close() // It may be closed already.
	defer time.AfterFunc(time.Minute, func() { _ = c.Cmd.Process.Signal(os.Kill) }).Stop()
	return c.Wait()
}
