// Package clitest uses the built binary as a person at a shell would.
package clitest

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/servertest"
)

var binary func() (string, error)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "clitest")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = sync.OnceValues(func() (string, error) { return servertest.Build(dir) })
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// user has an empty home, and little else in the environment.
type user struct {
	*testing.T
	home string
	env  []string
}

func newUser(t *testing.T) *user {
	t.Helper()
	if testing.Short() {
		t.Skip("builds the binary")
	}
	return &user{T: t, home: must(filepath.EvalSymlinks(t.TempDir()))}
}

// withDiscoPoP activates this machine's DiscoPoP, with its explorer's caches.
func (u *user) withDiscoPoP() *user {
	u.env = append(u.env, "VIRTUAL_ENV="+filepath.Dir(must(toolchain.Find("")).BinDir), "XDG_CACHE_HOME="+must(os.UserCacheDir()))
	return u
}

func (u *user) command(args ...string) *exec.Cmd {
	cmd := exec.Command(must(binary()), args...)
	cmd.Dir, cmd.Env = u.home, append([]string{"HOME=" + u.home, "PATH=/usr/bin:/bin", "GORACE=" + os.Getenv("GORACE")}, u.env...)
	return cmd
}

// run returns what the binary prints, and stops the test unless it exits with code.
func (u *user) run(code int, args ...string) (stdout, stderr string) {
	u.Helper()
	var out, errs bytes.Buffer
	cmd := u.command(args...)
	cmd.Stdout, cmd.Stderr = &out, &errs
	if _ = cmd.Run(); cmd.ProcessState.ExitCode() != code {
		u.Fatalf("%q: %s, want code %d\n%s%s", args, cmd.ProcessState, code, &out, &errs)
	}
	return out.String(), errs.String()
}

type arguments map[string]any

func (u *user) call(tool, project string, args arguments, flags ...string) (stdout, stderr string) {
	u.Helper()
	args["project_path"] = project
	return u.run(0, append(flags, "call", tool, string(must(json.Marshal(args))))...)
}

// setUp makes a project of main.c, with one configuration for each named argument list.
func (u *user) setUp(name, source string, configs map[string]string) string {
	u.Helper()
	dir := filepath.Join(u.home, name)
	if err := os.Mkdir(dir, 0o700); err != nil {
		u.Fatal(err)
	}
	u.write(filepath.Join(dir, "main.c"), source)
	u.call("initialize_discopop_directory", dir, arguments{})
	u.call("set_compile_script", dir, arguments{"script_body": "$CC $CFLAGS -O2 main.c -o prog -lm"})
	for config, args := range configs {
		u.call("create_execution_configuration", dir, arguments{"config_name": config, "script_body": "./prog " + args})
	}
	return dir
}

func (u *user) write(file, content string) {
	u.Helper()
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		u.Fatal(err)
	}
}

func (u *user) wantIn(text string, parts ...string) {
	u.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			u.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
