package command

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/urfave/cli/v3"

	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
	"github.com/cppmcp/cpp-mcp/pkg/progress"
	"github.com/cppmcp/cpp-mcp/pkg/register"
)

type digit struct {
	N int `json:"n" min:"0" max:"9" desc:"A digit | no <b>"`
}

type addInput struct {
	Terms []digit `json:"terms,omitempty" maxItems:"3" desc:"What to add"`
	Mode  string  `json:"mode,omitempty" enum:"sum,fail" default:"sum"`
}

type addOutput struct {
	Sum int `json:"sum"`
}

func (o addOutput) Failed() bool { return o.Sum > 9 }

func calcServer() *mcptool.Server {
	add := func(ctx context.Context, in addInput) (out addOutput, _ error) {
		progress.Reportf(ctx, "adding \x1b[31m%d terms", len(in.Terms))
		if in.Mode == "fail" {
			return out, fault.Newf("told to fail")
		}
		for _, term := range in.Terms {
			out.Sum += term.N
		}
		return out, nil
	}
	return &mcptool.Server{
		Name:    "calc",
		Tools:   []mcptool.Tool{mcptool.New(mcptool.Definition{Name: "add", Description: "Adds a*b, not `a*b`.", ReadOnly: true}, add)},
		Prompts: []mcptool.Prompt{{Name: "sum", Description: "Add up", Arguments: []mcptool.PromptArgument{{Name: "what"}}}},
	}
}

// TestMain turns a copy of the test binary named calc into the program under test.
func TestMain(m *testing.M) {
	if !strings.HasPrefix(filepath.Base(os.Args[0]), "calc") {
		os.Exit(m.Run())
	}
	Program{
		Name: "calc",
		Commands: []*cli.Command{{Name: "echo", ArgsUsage: "WORD", Action: func(_ context.Context, cmd *cli.Command) error {
			_, err := fmt.Println(cmd.Args().First())
			return err
		}}},
		Server: func(context.Context, *cli.Command) (*mcptool.Server, func(), error) {
			if mode := os.Getenv("CALC_MODE"); mode != "" {
				return nil, nil, fmt.Errorf("bad mode %s with token %s", mode, os.Getenv("CALC_TOKEN"))
			}
			return calcServer(), func() { fmt.Fprintln(os.Stderr, "done") }, nil
		},
		Entry: func(*cli.Command) (register.Server, error) {
			return register.Server{Name: "calc", Settings: []string{"CALC_MODE"}, Secrets: []string{"CALC_TOKEN"}, Timeout: time.Minute}, nil
		},
	}.Main()
}

// user has an empty home, with calc as the only command on PATH.
type user struct {
	*testing.T
	home, calc string
	env        []string
	stdin      string
}

func newUser(t *testing.T) *user {
	t.Helper()
	u := &user{T: t, home: t.TempDir()}
	u.calc = u.install("calc")
	return u
}

func (u *user) install(name string) string {
	u.Helper()
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	binary, err := os.ReadFile(os.Args[0])
	path := filepath.Join(u.home, name)
	if err == nil {
		err = os.WriteFile(path, binary, 0o700)
	}
	if err != nil {
		u.Fatal(err)
	}
	return path
}

// want runs calc and checks its exit code and a part of each stream, where "" means an empty stream.
func (u *user) want(code int, stdout, stderr string, args ...string) {
	u.Helper()
	var out, errs bytes.Buffer
	cmd := exec.CommandContext(u.Context(), u.calc, args...)
	cmd.Env = append([]string{"HOME=" + u.home, "USERPROFILE=" + u.home, "APPDATA=" + u.home, "PATH=" + u.home, "GORACE=atexit_sleep_ms=0"}, u.env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(u.stdin), &out, &errs
	_ = cmd.Run() // the exit code tells
	has := func(got, want string) bool { return strings.Contains(got, want) && (want != "" || got == "") }
	if cmd.ProcessState.ExitCode() != code || !has(out.String(), stdout) || !has(errs.String(), stderr) {
		u.Errorf("calc %q: %s\nstdout: %s\nstderr: %s\nwant %d, %q, %q", args, cmd.ProcessState, &out, &errs, code, stdout, stderr)
	}
}

func TestCall(t *testing.T) {
	u := newUser(t)
	u.want(0, "{\"sum\":3}\n", "] adding 2 terms\ndone\n", "call", "add", `{"terms":[{"n":1},{"n":2}]}`)
	u.want(0, `{"sum":0}`, "done", "call", "add", "--debug")
	u.want(1, `{"sum":18}`, "done", "call", "add", `{"terms":[{"n":9},{"n":9}]}`)
	u.want(1, "", "done\ncalc: told to fail\n", "call", "add", `{"mode":"fail"}`)
	u.want(1, "", "Call one of: add", "call", "nothing")
	u.stdin = "\uFEFF{\"terms\": [{\"n\": 4}]}\r\n"
	u.want(0, `{"sum":4}`, "done", "call", "add", "-")
}

func TestMistakesGoToStderr(t *testing.T) {
	u := newUser(t)
	u.want(2, "", "-bogus\nRun 'calc --help'", "--bogus")
	u.want(2, "", "Run 'calc call --help'", "call", "--status")
	u.want(2, "", `unknown command "serve"`, "serve")
	u.want(2, "", "call needs TOOL", "call")
	u.want(2, "", "at most 2 arguments", "call", "add", "{}", "{}")
	u.want(2, "", "not JSON (at byte 2)", "call", "add", "{terms}")
	u.want(2, "", "a JSON object", "call", "add", "[]")
	u.want(2, "", "do not go together", "--status", "--setup-all")
	u.want(2, "", "choose one of claude_code", "--setup", "emacs")
	u.want(2, "", "needs --setup", "--full-path")
	u.want(0, "help\n", "", "echo", "help")
	u.want(0, "--setup CLIENT", "", "--help")
	u.want(0, "calc devel", "", "--version")
}

func TestSetupVerifyRemove(t *testing.T) {
	u := newUser(t)
	u.want(1, "", "no client seems to be installed", "--setup-all")
	u.want(1, "", "run --setup codex", "--verify", "codex")
	u.install("claude")
	u.want(0, `command: ["calc" "--debug"]`, "", "--setup-all", "--debug", "-v")
	u.want(0, "claude_code     yes        configured", "", "--status")
	u.want(0, "opencode        no         none", "", "--status")
	u.want(0, `was ["calc" "--debug"] and is now ["calc"]`, "", "--setup", "claude_code")
	for _, id := range []string{"claude_code", "opencode", "codex"} {
		u.want(0, "--verify "+id, "", "--setup", id, "--full-path")
		u.want(0, "is up to date", "", "--setup", id, "--full-path")
		u.want(0, "which lists 1 tools:\n  add", "", "--verify", id)
		u.want(0, "removed the entry", "", "--remove", id)
		u.want(0, "has no entry", "", "--remove", id)
	}
}

func TestVerifyShowsWhyAnEntryFails(t *testing.T) {
	u := newUser(t)
	u.env = []string{"CALC_MODE=odd", "CALC_TOKEN=hunter2"}
	u.want(0, "wrote", "", "--setup", "cursor")
	u.env = u.env[1:]
	u.want(1, "", "bad mode odd with token $CALC_TOKEN", "--verify", "cursor")

	original := u.calc
	u.calc = u.install("calc2")
	if err := os.Remove(original); err != nil {
		t.Fatal(err)
	}
	u.want(0, "command not found", "", "--status")
	u.want(1, "", "not found", "--verify", "cursor")
}

func TestReference(t *testing.T) {
	const saved = "testdata/reference.md"
	server := calcServer()
	if err := CheckReference(server, saved); err != nil {
		t.Error(err)
	}
	newUser(t).want(0, reference(server), "done", "reference")
	server.Tools[0].Description = "Subtracts."
	if err := CheckReference(server, saved); err == nil || !strings.Contains(err.Error(), "+Subtracts.") {
		t.Errorf("drift gave %v", err)
	}
	if CheckReference(server, "testdata/missing.md") == nil {
		t.Error("a missing file passed")
	}
}

func TestVersionOfEachKindOfBuild(t *testing.T) {
	clone := &debug.BuildInfo{Main: debug.Module{Version: "(devel)"}, Settings: []debug.BuildSetting{
		{Key: "vcs.revision", Value: "0123456789abcdef"}, {Key: "vcs.modified", Value: "true"},
	}}
	got := []string{
		versionOf("v1.2.3", clone), versionOf("", &debug.BuildInfo{Main: debug.Module{Version: "v0.4.0"}}),
		versionOf("", clone), versionOf("", nil),
	}
	if diff := cmp.Diff([]string{"1.2.3", "0.4.0", "devel+0123456789ab.dirty", "devel"}, got); diff != "" {
		t.Error(diff)
	}
}
