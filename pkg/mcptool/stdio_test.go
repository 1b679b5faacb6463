//go:build unix

package mcptool

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cppmcp/cpp-mcp/pkg/mcptest"
	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

type blockInput struct {
	Marker string `json:"marker"`
}

// block reports until it is cancelled, then leaves a file to show that it cleaned up.
func block(ctx context.Context, in blockInput) (struct{}, error) {
	for ctx.Err() == nil {
		progress.Reportf(ctx, "blocked")
		time.Sleep(20 * time.Millisecond)
	}
	return struct{}{}, os.WriteFile(in.Marker, nil, 0o600)
}

func TestMain(m *testing.M) {
	if os.Getenv("MCPTOOL_TEST_SERVE") == "" {
		os.Exit(m.Run())
	}
	server := echoServer(Strict)
	server.MaxRequestBytes = 100_000
	server.Tools = append(server.Tools, New(Definition{Name: "block"}, block))
	server.Prompts = []Prompt{{Name: "greet", Template: "Hello {who}", Arguments: []PromptArgument{{Name: "who"}}}}
	if server.ServeStdio(context.Background()) != nil {
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

func serverCommand() *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), os.Args[0])
	cmd.Env = append(os.Environ(), "MCPTOOL_TEST_SERVE=1")
	return cmd
}

func connect(t *testing.T, start func(*exec.Cmd) (*mcptest.Client, error)) *mcptest.Client {
	t.Helper()
	client, err := start(serverCommand())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := client.Close(); err != nil {
			t.Error(err)
		}
	})
	return client
}

func TestHandshakeEra(t *testing.T) {
	client := connect(t, mcptest.Start)
	_, err := client.Call(t.Context(), "echo", echoInput{Name: strings.Repeat("x", 300_000)})
	if refusal, ok := errors.AsType[*mcptest.RPCError](err); !ok || !strings.Contains(refusal.Message, "over 100000 bytes") {
		t.Errorf("an oversized request gave %v", err)
	}
	result, err := client.Call(t.Context(), "echo", echoInput{Name: "x"})
	if err != nil || result.Text != `{"name":"x","count":2}` || string(result.Structured) != result.Text {
		t.Errorf("echo gave %+v, %v", result, err)
	}
	result, err = client.Call(t.Context(), "ohce", nil)
	if err != nil || !result.IsError || !strings.Contains(result.Text, "unknown tool ohce. Call one of: echo, block") {
		t.Errorf("an unknown tool gave %+v, %v", result, err)
	}
	prompt, err := client.Request(t.Context(), "prompts/get", json.RawMessage(`{"name":"greet","arguments":{"who":"{who}!"}}`))
	if err != nil || !strings.Contains(string(prompt), "Hello {who}!") {
		t.Errorf("the prompt gave %s, %v", prompt, err)
	}
	_, err = client.Request(t.Context(), "prompts/get", json.RawMessage(`{"name":"greet"}`))
	if refusal, ok := errors.AsType[*mcptest.RPCError](err); !ok || refusal.Code != -32602 || !strings.Contains(refusal.Message, "who") {
		t.Errorf("a prompt without its argument gave %v", err)
	}
}

func TestACancelledRequestGetsNoResponse(t *testing.T) {
	call := func(id string) string {
		return `{"jsonrpc":"2.0","id":` + id + `,"method":"tools/call","params":{"name":"block","arguments":{"marker":"` + os.DevNull + `"}}}` + "\n"
	}
	cancel := func(id string) string {
		return `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":` + id + `}}` + "\n"
	}
	// The server waits for every call when its input ends. A cancellation of an unknown id counts for nothing.
	cmd := serverCommand()
	cmd.Stdin = strings.NewReader(call("1") + call(`"two"`) + cancel("3") + call("3") + cancel("1") + cancel(`"two"`))
	output, err := cmd.Output()
	if responses := strings.Split(strings.TrimSpace(string(output)), "\n"); err != nil || len(responses) != 1 || !strings.Contains(responses[0], `"id":3`) {
		t.Errorf("want one response, to request 3; got %s, %v", output, err)
	}
}

func TestModernEra(t *testing.T) {
	const meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{},` +
		`"io.modelcontextprotocol/clientInfo":{"name":"t","version":"1"}}`
	client := connect(t, mcptest.Launch)
	list, err := client.Request(t.Context(), "tools/list", json.RawMessage(`{`+meta+`}`))
	for _, want := range []string{`"ttlMs"`, `"cacheScope"`, `"resultType"`, `"echo"`} {
		if err != nil || !strings.Contains(string(list), want) {
			t.Errorf("tools/list lacks %s: %s, %v", want, list, err)
		}
	}
	answer, err := client.Request(t.Context(), "tools/call", json.RawMessage(`{"name":"echo","arguments":{"name":"x"},`+meta+`}`))
	if err != nil || !strings.Contains(string(answer), `"structuredContent":{"name":"x"`) {
		t.Errorf("tools/call gave %s, %v", answer, err)
	}
}

func awaitFile(t *testing.T, path string) {
	t.Helper()
	for range 3000 {
		if _, err := os.Stat(path); err == nil {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Fatal("the call never cleaned up")
}

func TestEveryEndLetsACallCleanUp(t *testing.T) {
	send := func(signal os.Signal) func(*mcptest.Client, func()) {
		return func(c *mcptest.Client, _ func()) { _ = c.Cmd.Process.Signal(signal) }
	}
	for name, end := range map[string]func(*mcptest.Client, func()){
		"cancel": func(_ *mcptest.Client, cancel func()) { cancel() },
		"EOF":    func(c *mcptest.Client, _ func()) { _ = c.Stdin.Close() },
		"INT":    send(syscall.SIGINT), "TERM": send(syscall.SIGTERM), "HUP": send(syscall.SIGHUP),
	} {
		t.Run(name, func(t *testing.T) {
			client, marker := connect(t, mcptest.Start), filepath.Join(t.TempDir(), "cleaned")
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			_, _ = client.CallWatching(ctx, "block", blockInput{marker}, func(string) { end(client, cancel) })
			awaitFile(t, marker)
		})
	}
}

func TestADeadClientEndsTheServer(t *testing.T) {
	cmd, marker := serverCommand(), filepath.Join(t.TempDir(), "cleaned")
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	_, _ = stdin.Write([]byte(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}` + "\n"))
	_, _ = stdout.Read(make([]byte, 4096))
	_, _ = stdin.Write([]byte(`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"block","arguments":{"marker":"` + marker + `"},"_meta":{"progressToken":1}}}` + "\n"))
	_ = stdout.Close()
	awaitFile(t, marker)
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
}
