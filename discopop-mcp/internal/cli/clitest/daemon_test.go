package clitest

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cppmcp/cpp-mcp/pkg/mcptest"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/servertest"
)

func (u *user) eventually(what string, done func() bool) {
	u.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			u.Fatalf("timed out waiting for %s", what)
		}
	}
}

func TestSessionsShareADaemon(t *testing.T) {
	u := newUser(t).withDiscoPoP()
	port, started := must(servertest.FreePort()), filepath.Join(u.home, "started")
	dir := u.setUp("project", "int main(void) { return 0; }\n", map[string]string{"slow": "; touch " + started + "; sleep 600"})

	daemon := u.command("--daemon", "--daemon-port", port, "--tools", "all")
	logFile := must(os.Create(filepath.Join(u.home, "daemon.log")))
	defer logFile.Close()
	daemon.Dir, daemon.Stderr = "/", logFile
	if err := daemon.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = daemon.Process.Kill(), daemon.Wait() })
	log := func() string { return string(must(os.ReadFile(logFile.Name()))) }
	u.eventually("the daemon", func() bool { return strings.Contains(log(), "daemon listening") })

	session := func(flags ...string) *mcptest.Client {
		client := must(mcptest.Start(u.command(append(flags, "--daemon-port", port)...)))
		t.Cleanup(func() { _ = client.Close() })
		return client
	}
	here := arguments{"project_path": "project"}
	u.wantIn(must(session("--tools", "analysis").Call(t.Context(), "get_configurations", here)).Text, `"slow"`)
	if strings.Contains(log(), "get_configurations") {
		t.Error("a session with other settings used the daemon")
	}

	// Work that one session starts is there for the next.
	first, second := session(), session()
	gather := arguments{"project_path": "project", "config_name": "slow", "wait_seconds": 1}
	u.wantIn(must(first.Call(t.Context(), "gather_data", gather)).Text, `"status":"running"`, dir)
	if err := first.Close(); err != nil {
		t.Error(err)
	}
	u.eventually("the profiling run", func() bool { _, err := os.Stat(started); return !errors.Is(err, os.ErrNotExist) })
	delete(gather, "wait_seconds")
	lost := make(chan mcptest.Result)
	go func() { lost <- must(second.Call(t.Context(), "gather_data", gather)) }()
	u.eventually("the second call", func() bool { return strings.Count(log(), "Incoming call: gather_data") == 2 })

	_ = daemon.Process.Kill()
	u.wantIn((<-lost).Text, `"status":"error"`, "daemon was lost", `"next_step":"Call again`)
	u.wantIn(must(second.Call(t.Context(), "get_project_status", here)).Text, `"status":"success"`)
}
