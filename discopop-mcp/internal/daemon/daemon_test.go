package daemon

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/cppmcp/cpp-mcp/pkg/mcptest"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

type probeInput struct {
	Project string `json:"project_path,omitempty"`
	Number  int64  `json:"number,omitempty"`
	// Hold makes the call last until it is cancelled, and then write this file.
	Hold string `json:"hold,omitempty"`
}

type probeOutput struct {
	Project string `json:"z_project"`
	Number  int64  `json:"number"`
	PID     int    `json:"pid"`
}

func probe(ctx context.Context, in probeInput) (probeOutput, error) {
	if in.Hold != "" {
		progress.Reportf(ctx, "holding")
		<-ctx.Done()
		time.Sleep(100 * time.Millisecond) // a clean-up takes time
		return probeOutput{}, errors.Join(ctx.Err(), os.WriteFile(in.Hold, nil, 0o600))
	}
	return probeOutput{in.Project, in.Number, os.Getpid()}, nil
}

// TestMain runs as "ROLE PORT SETTINGS" when started by a test, with a tool that shows where it ran.
func TestMain(m *testing.M) {
	if len(os.Args) != 4 || strings.HasPrefix(os.Args[1], "-") {
		os.Exit(m.Run())
	}
	port, _ := strconv.Atoi(os.Args[2])
	config := Config{Port: port, Settings: os.Args[3]}
	tools := &mcptool.Server{Name: "test", Version: "1", Tools: []mcptool.Tool{mcptool.New(mcptool.Definition{Name: "probe"}, probe)}}
	ctx, _ := mcptool.WithSignals(context.Background())
	var err error
	switch os.Args[1] {
	case "daemon":
		err = Serve(ctx, tools, config)
	case "proxy":
		err = tools.ServeStdio(ctx, Proxy(tools, config))
	case "impatient-proxy":
		err = tools.ServeStdio(ctx, server.WithToolHandlerMiddleware((&proxy{tools: tools, config: config, silenceLimit: time.Second}).route))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(1)
	}
	syscall.Exit(0) // os.Exit sleeps under the race detector
}

// user has a home of its own and a free port.
type user struct {
	*testing.T
	home string
	port int
}

func newUser(t *testing.T) user {
	t.Helper()
	t.Parallel()
	return user{t, t.TempDir(), freePort(t)}
}

var takenPorts sync.Map

func freePort(t *testing.T) int {
	t.Helper()
	for {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		port := listener.Addr().(*net.TCPAddr).Port
		listener.Close()
		if _, taken := takenPorts.LoadOrStore(port, true); !taken {
			return port
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (u user) command(binary string, args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Env = []string{"HOME=" + u.home, "PATH=" + os.Getenv("PATH")}
	return cmd
}

func (u user) role(role, settings string) *exec.Cmd {
	return u.command(must(os.Executable()), role, strconv.Itoa(u.port), settings)
}

// listen starts cmd as a daemon, and returns once it listens. log returns what it has printed since, after its end.
func (u user) listen(cmd *exec.Cmd) (log func() string) {
	u.Helper()
	stderr := bufio.NewReader(must(cmd.StderrPipe()))
	if err := cmd.Start(); err != nil {
		u.Fatal(err)
	}
	u.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	for line := ""; !strings.Contains(line, "daemon listening"); {
		next, err := stderr.ReadString('\n')
		if line += next; err != nil {
			u.Fatalf("the daemon did not start: %s", line)
		}
	}
	rest := make(chan []byte, 1)
	go func() { text, _ := io.ReadAll(stderr); rest <- text }()
	return func() string { return string(<-rest) }
}

func (u user) daemon() *exec.Cmd {
	u.Helper()
	cmd := u.role("daemon", "same")
	u.listen(cmd)
	return cmd
}

func (u user) session(cmd *exec.Cmd) *mcptest.Client {
	session := must(mcptest.Start(cmd))
	u.Cleanup(func() { _ = session.Close() })
	return session
}

func (u user) proxy() *mcptest.Client { return u.session(u.role("proxy", "same")) }

func (u user) wantRunsIn(session *mcptest.Client, process *exec.Cmd) {
	u.Helper()
	var out probeOutput
	result := must(session.Call(u.Context(), "probe", probeInput{}))
	if err := result.Decode(&out); err != nil || out.PID != process.Process.Pid {
		u.Errorf("got %s, want a call in process %d", result.Text, process.Process.Pid)
	}
}

// hold starts a call that lasts, and returns once its progress has arrived.
func (u user) hold(ctx context.Context, session *mcptest.Client) (cleanedUp string, result <-chan mcptest.Result) {
	cleanedUp = filepath.Join(u.TempDir(), "cleaned-up")
	holding, results := make(chan struct{}), make(chan mcptest.Result, 1)
	started := sync.OnceFunc(func() { close(holding) })
	go func() {
		result, _ := session.CallWatching(ctx, "probe", probeInput{Hold: cleanedUp}, func(string) { started() })
		results <- result
		started() // or a call that failed early would hang the test
	}()
	<-holding
	return cleanedUp, results
}

func (u user) waitFor(file string) {
	u.Helper()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(file); err == nil {
			return
		}
	}
	u.Error("the daemon's call was not cancelled")
}

func (u user) token() string {
	return strings.TrimSpace(string(must(os.ReadFile(filepath.Join(u.home, tokenFile)))))
}

// squat puts handler on the user's port, and returns what it has been sent.
func (u user) squat(handler http.Handler) (received func() string) {
	var mu sync.Mutex
	var seen strings.Builder
	web := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		seen.Write(must(httputil.DumpRequest(r, true)))
		mu.Unlock()
		handler.ServeHTTP(w, r)
	}))
	web.Listener.Close()
	web.Listener = must(net.Listen("tcp", Config{Port: u.port}.address()))
	web.Start()
	u.Cleanup(web.Close)
	return func() string { mu.Lock(); defer mu.Unlock(); return seen.String() }
}

func TestTheFirstCallDecides(t *testing.T) {
	u := newUser(t)
	early, idle := u.proxy(), u.proxy()
	u.wantRunsIn(early, early.Cmd)
	daemon := u.daemon()
	u.wantRunsIn(early, early.Cmd)
	u.wantRunsIn(idle, daemon)
	u.wantRunsIn(u.proxy(), daemon)
}

func TestAnswersPassUnchanged(t *testing.T) {
	u := newUser(t)
	daemon := u.daemon()
	cmd := u.role("proxy", "same")
	cmd.Dir = must(filepath.EvalSymlinks(t.TempDir()))
	session := u.session(cmd)
	result := must(session.Call(t.Context(), "probe", probeInput{Project: "./a<b>", Number: 1<<53 - 1}))
	want := fmt.Sprintf(`{"z_project":"%s/a<b>","number":9007199254740991,"pid":%d}`, cmd.Dir, daemon.Process.Pid)
	if structured := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(string(result.Structured)); result.Text != want || structured != want {
		t.Errorf("got %s and %s\nwant %s", result.Text, structured, want)
	}
	if result = must(session.Call(t.Context(), "nothing", nil)); !result.IsError || !strings.Contains(result.Text, "unknown tool nothing") {
		t.Errorf("an unknown tool gave %+v", result)
	}
	if result = must(session.Call(t.Context(), "probe", json.RawMessage(`{"project_path":[1]}`))); !result.IsError {
		t.Errorf("a bad argument gave %+v", result)
	}
	u.wantRunsIn(session, daemon)
}

func TestCancellationReachesOnlyItsOwnCall(t *testing.T) {
	u := newUser(t)
	daemon, first, second := u.daemon(), u.proxy(), u.proxy()
	ctx, cancel := context.WithCancel(t.Context())
	cancelled, _ := u.hold(ctx, first)
	other, _ := u.hold(t.Context(), second)
	cancel()
	u.waitFor(cancelled)
	u.wantRunsIn(first, daemon)
	if _, err := os.Stat(other); err == nil {
		t.Error("the other session's call ended too")
	}
	_ = second.Cmd.Process.Kill()
	u.waitFor(other)
}

func TestADaemonLostInMidCall(t *testing.T) {
	for name, signal := range map[string]syscall.Signal{"proxy": syscall.SIGKILL, "impatient-proxy": syscall.SIGSTOP} {
		t.Run(signal.String(), func(t *testing.T) {
			u := newUser(t)
			daemon, session := u.daemon(), u.session(u.role(name, "same"))
			_, results := u.hold(t.Context(), session)
			_ = daemon.Process.Signal(signal)
			if result := <-results; !result.IsError || !strings.Contains(result.Text, "daemon was lost") {
				t.Errorf("got %+v", result)
			}
			u.wantRunsIn(session, session.Cmd)
		})
	}
}

func TestAStoppedDaemonCleansUpFirst(t *testing.T) {
	u := newUser(t)
	daemon, session, patient := u.daemon(), u.proxy(), u.proxy()
	u.wantRunsIn(patient, daemon)
	cleanedUp, results := u.hold(t.Context(), session)
	if err := errors.Join(daemon.Process.Signal(os.Interrupt), daemon.Wait()); err != nil {
		t.Error(err)
	}
	if _, err := os.Stat(cleanedUp); err != nil || !(<-results).IsError {
		t.Errorf("no clean-up or no error: %v", err)
	}
	u.wantRunsIn(session, session.Cmd)
	u.wantRunsIn(patient, u.daemon()) // it was restarted between two calls
}

func TestOtherSettingsRunInline(t *testing.T) {
	u := newUser(t)
	u.daemon()
	var log strings.Builder
	cmd := u.role("proxy", "other")
	cmd.Stderr = &log
	session := u.session(cmd)
	u.wantRunsIn(session, cmd)
	if _ = session.Close(); !strings.Contains(log.String(), "another version") {
		t.Errorf("the log does not say why: %s", &log)
	}
}

func TestAStrangerGetsNothing(t *testing.T) {
	wantInline := func(u user, session *mcptest.Client, stranger http.Handler) {
		u.Helper()
		received := u.squat(stranger)
		u.wantRunsIn(session, session.Cmd)
		if got := received(); !strings.Contains(got, helloPath) || strings.Contains(got, u.token()) || strings.Contains(got, "POST") {
			u.Errorf("the stranger received:\n%s", got)
		}
	}
	t.Run("that passes the challenge on to a real daemon", func(t *testing.T) {
		u := newUser(t)
		elsewhere := user{t, u.home, freePort(t)}
		elsewhere.daemon()
		target := &url.URL{Scheme: "http", Host: Config{Port: elsewhere.port}.address()}
		wantInline(u, u.proxy(), &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }})
	})
	t.Run("that takes over the port", func(t *testing.T) {
		u := newUser(t)
		daemon, session := u.daemon(), u.proxy()
		u.wantRunsIn(session, daemon)
		_, _ = daemon.Process.Kill(), daemon.Wait()
		wantInline(u, session, http.NotFoundHandler())
	})
}

func TestGuard(t *testing.T) {
	u := newUser(t)
	u.daemon()
	address, bearer := Config{Port: u.port}.address(), "Bearer "+u.token()
	for _, test := range []struct {
		route, host, origin, authorization string
		want                               int
	}{
		{"POST /mcp", address, "", bearer, http.StatusOK},
		{"POST /mcp", "localhost:" + strconv.Itoa(u.port), "", bearer, http.StatusOK},
		{"POST /mcp", address, "", "", http.StatusUnauthorized},
		{"POST /mcp", address, "", bearer + "x", http.StatusUnauthorized},
		{"GET /sse", address, "", "", http.StatusUnauthorized},
		{"POST /messages/", address, "", "", http.StatusUnauthorized},
		{"POST /mcp", "page.example:" + strconv.Itoa(u.port), "", bearer, http.StatusForbidden},
		{"GET /sse", address, "http://page.example", bearer, http.StatusForbidden},
		{"POST /mcp", address, "null", bearer, http.StatusForbidden},
	} {
		method, path, _ := strings.Cut(test.route, " ")
		request := must(http.NewRequestWithContext(t.Context(), method, "http://"+address+path, strings.NewReader(
			`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`)))
		request.Host = test.host
		request.Header = http.Header{"Origin": {test.origin}, "Authorization": {test.authorization}, "Content-Type": {"application/json"}}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != test.want {
			t.Errorf("%+v: got %d", test, response.StatusCode)
		}
	}
}

func TestStartUpFaults(t *testing.T) {
	u := newUser(t)
	u.daemon()
	file := filepath.Join(u.home, tokenFile)
	if mode := must(os.Stat(file)).Mode(); mode != 0o600 {
		t.Errorf("the token's mode is %s", mode)
	}
	wantFailure := func(want string) {
		t.Helper()
		if output, err := u.role("daemon", "same").CombinedOutput(); err == nil || !strings.Contains(string(output), want) {
			t.Errorf("got %v: %s\nwant %q", err, output, want)
		}
	}
	wantFailure("another --daemon-port")
	if err := os.Chmod(file, 0o644); err != nil {
		t.Fatal(err)
	}
	wantFailure("other users have access")
}

func TestSSE(t *testing.T) {
	u := newUser(t)
	u.daemon()
	session := must(client.NewSSEMCPClient("http://"+Config{Port: u.port}.address()+"/sse",
		client.WithHeaders(map[string]string{"Authorization": "Bearer " + u.token()})))
	holding := make(chan struct{})
	started := sync.OnceFunc(func() { close(holding) })
	session.OnNotification(func(mcp.JSONRPCNotification) { started() })
	if err := session.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	must(session.Initialize(t.Context(), mcp.InitializeRequest{Params: mcp.InitializeParams{ProtocolVersion: "2024-11-05"}}))
	call := mcp.CallToolRequest{Params: mcp.CallToolParams{Name: "probe", Arguments: probeInput{Number: 7}}}
	if result := must(session.CallTool(t.Context(), call)); !strings.Contains(mcp.GetTextFromContent(result.Content[0]), `"number":7`) {
		t.Errorf("got %+v", result)
	}

	cleanedUp := filepath.Join(t.TempDir(), "cleaned-up")
	call.Params.Arguments, call.Params.Meta = probeInput{Hold: cleanedUp}, &mcp.Meta{ProgressToken: 1}
	go func() { _, _ = session.CallTool(context.WithoutCancel(t.Context()), call) }()
	<-holding
	session.Close()
	u.waitFor(cleanedUp)
}
