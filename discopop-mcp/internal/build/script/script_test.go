package script

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/compiler"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
	"github.com/cppmcp/cpp-mcp/pkg/proc"
)

func TestMain(m *testing.M) {
	compiler.Intercept()
	m.Run()
}

func run(t *testing.T, body string, job Job) *Outcome {
	t.Helper()
	p, err := project.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	job.Root, job.Script = p.Root, filepath.Join(p.Root, "my script.sh")
	if err := os.WriteFile(job.Script, []byte(body), 0o644); err != nil {
		t.Fatal(err)
	}
	out, err := Host{}.Run(t.Context(), runner.Here{}, p, job)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func TestAProblemQuotesTheProgram(t *testing.T) {
	for body, want := range map[string]string{
		`echo progress; echo "cannot open $PWD/in.dat" >&2; exit 2`:                "exited with code 2: cannot open in.dat",
		`echo "bad checksum"; echo "=========="; exit 1`:                           "exited with code 1: bad checksum",
		`echo "no such mesh" >&2; echo "make: *** [run] Error 1" >&2; exit 2`:      "exited with code 2: no such mesh",
		`echo "make: *** No rule to make target 'all'" >&2; exit 2`:                "exited with code 2: make: *** No rule to make target 'all'",
		`ulimit -c 0; sh -c 'echo "assertion failed" >&2; kill -ABRT $$'; exit $?`: "crashed (aborted, code 134): assertion failed",
		`exit 7`: "exited with code 7",
	} {
		// macOS calls the signal "abort trap".
		if got := strings.Replace(run(t, body, Job{}).Problem(), "abort trap", "aborted", 1); got != want {
			t.Errorf("%s\n got %q\nwant %q", body, got, want)
		}
	}
}

func TestAScriptIsStoppedAtItsLimit(t *testing.T) {
	out := run(t, "sleep 100", Job{Timeout: 100 * time.Millisecond})
	if out.Stopped != proc.StopTimeout || out.Code() != project.TimeoutCode || !out.Run().TimeoutExpired || out.Problem() != "timed out after 100ms" {
		t.Errorf("got %+v: %s", out.Result, out.Problem())
	}
}

func TestAScriptFromWindowsGetsItsVariablesThroughTheLauncher(t *testing.T) {
	out := run(t, "\ufeffecho $A $B $C $OMP_NUM_THREADS\r\n", Job{
		Settings: project.Settings{"A": "setting", "B": "setting"}, Env: []string{"B=job"}, Launcher: []string{"env", "C=launcher"}, Threads: 3,
	})
	if got := out.Run().Stdout; strings.TrimSpace(got) != "setting job launcher 3" {
		t.Errorf("got %q", got)
	}
}

func TestACompileThatFailsBehindTheScriptsBackIsAFailure(t *testing.T) {
	broken := []string{"sh", "-c", "echo 'a.c:1: error: no' >&2; exit 4", "sh"}
	out := run(t, "$CC a.c -o a; true", Job{Driver: &compiler.Config{Flavor: compiler.Plain, CC: broken}})
	if out.Succeeded() || out.Code() != 4 || out.Problem() != "failed: a.c:1: error: no" {
		t.Errorf("code %d: %s", out.Code(), out.Problem())
	}
}
