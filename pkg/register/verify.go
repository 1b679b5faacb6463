package register

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

const (
	verifyTimeout = 30 * time.Second
	maxStderr     = 2000
)

// Entry is a server's entry as a client's file has it, with references unexpanded.
type Entry struct {
	File     string
	Present  bool
	Disabled bool
	Command  []string // the program and its arguments
	env      []string // NAME=value, references expanded
}

// Entry reads the server's entry.
func (c Client) Entry(s Server) (Entry, error) {
	doc, err := c.open(s)
	if err != nil {
		return Entry{}, err
	}
	return c.entry(doc), nil
}

func (c Client) entry(doc *document) Entry {
	entry := Entry{File: doc.file, Command: append(doc.list("command"), doc.list("args")...)}
	_, entry.Present = doc.get()
	enabled, _ := doc.get("enabled")
	disabled, _ := doc.get("disabled")
	entry.Disabled = enabled == false || disabled == true
	for _, name := range doc.list(c.forwardKey) {
		if value, set := os.LookupEnv(name); set {
			entry.env = append(entry.env, name+"="+value)
		}
	}
	value, _ := doc.get(c.envKey)
	variables, _ := value.(map[string]any)
	for name, value := range variables {
		entry.env = append(entry.env, name+"="+c.references.expand(fmt.Sprint(value)))
	}
	return entry
}

// Answer is what a started server said of itself.
type Answer struct {
	Name, Version string
	Tools         []string
}

// Verify starts the entry's command as the client would, with little of our
// own environment, and lists its tools.
func (c Client) Verify(ctx context.Context, s Server) (Answer, error) {
	entry, err := c.Entry(s)
	switch {
	case err != nil:
		return Answer{}, err
	case !entry.Present:
		return Answer{}, fmt.Errorf("%s has no entry for this server; run --setup %s", entry.File, c.ID)
	case len(entry.Command) == 0:
		return Answer{}, fmt.Errorf("the entry in %s names no command; run --setup %s", entry.File, c.ID)
	case entry.Disabled:
		return Answer{}, fmt.Errorf("the entry in %s is switched off; switch it on there", entry.File)
	}
	argv := make([]string, len(entry.Command))
	for i, word := range entry.Command {
		argv[i] = c.references.expand(word)
	}
	answer, stderr, err := listTools(ctx, argv, append(inheritedEnv(), entry.env...))
	if err != nil {
		for _, name := range s.Secrets {
			if secret := os.Getenv(name); secret != "" {
				stderr = strings.ReplaceAll(stderr, secret, "$"+name)
			}
		}
		if stderr != "" {
			err = fmt.Errorf("%w, and it printed:\n%s", err, strings.TrimSpace(stderr))
		}
		return Answer{}, fmt.Errorf("the command in %s does not work (--setup %s writes it anew): %w", entry.File, c.ID, err)
	}
	return answer, nil
}

// inheritedEnv returns the variables that even the most sparing clients pass on.
func inheritedEnv() []string {
	if runtime.GOOS == "windows" {
		return os.Environ()
	}
	var env []string
	for _, name := range []string{"HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"} {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// head keeps the start of a stream, where a program says why it cannot run.
type head struct{ strings.Builder }

func (h *head) Write(p []byte) (int, error) {
	h.Builder.Write(p[:min(len(p), max(0, maxStderr-h.Len()))])
	return len(p), nil
}

func listTools(ctx context.Context, argv, env []string) (answer Answer, stderr string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, verifyTimeout, fmt.Errorf("no answer within %s", verifyTimeout))
	defer cancel()
	var printed head
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env, cmd.Stderr, cmd.WaitDelay = env, &printed, time.Second
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return Answer{}, "", err
	}
	pipes := transport.NewIO(stdout, stdin, io.NopCloser(strings.NewReader("")))
	transport.WithCommandLogger(slog.New(slog.DiscardHandler))(pipes)
	session := client.NewClient(pipes)
	answer, err = handshake(ctx, session)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	_ = session.Close() // the end of its input tells a server to exit
	defer time.AfterFunc(2*time.Second, cancel).Stop()
	if exit := cmd.Wait(); err != nil && exit != nil {
		err = fmt.Errorf("%w (%w)", err, exit)
	}
	return answer, printed.String(), err
}

func handshake(ctx context.Context, session *client.Client) (Answer, error) {
	if err := session.Start(ctx); err != nil {
		return Answer{}, err
	}
	var hello mcp.InitializeRequest
	hello.Params.ProtocolVersion = "2025-06-18" // the newest that every client speaks
	hello.Params.ClientInfo = mcp.Implementation{Name: "verify", Version: "1"}
	welcome, err := session.Initialize(ctx, hello)
	if err != nil {
		return Answer{}, err
	}
	list, err := session.ListTools(ctx, mcp.ListToolsRequest{})
	if err != nil {
		return Answer{}, err
	}
	answer := Answer{Name: welcome.ServerInfo.Name, Version: welcome.ServerInfo.Version}
	for _, tool := range list.Tools {
		answer.Tools = append(answer.Tools, tool.Name)
	}
	return answer, nil
}
