package routetest

import (
	"regexp"
	"strings"
	"testing"
)

// run runs a command of the binary, and checks its exit code and what it prints.
func (s *scene) run(code int, prints string, arguments ...string) string {
	s.Helper()
	cmd := s.command(arguments...)
	out, _ := cmd.CombinedOutput() // The exit code tells.
	if cmd.ProcessState.ExitCode() != code || !regexp.MustCompile("(?s)"+prints).Match(out) {
		s.Errorf("%q: want code %d and %s, got %v:\n%s", arguments, code, prints, cmd.ProcessState, out)
	}
	return string(out)
}

func TestVerifyCommandFailsUnlessTheOutcomeIsValid(t *testing.T) {
	s := committed(t)
	s.run(2, "--config with one of clocked, small", "verify", "my project")
	s.run(1, "nothing to verify", "verify", "my project", "--config", "clocked")
	s.edit("main.c", slowLoop, parallelLine+slowLoop)
	s.run(0, `HEAD: main.c.*Speedup: 4.00x with 2 threads.*no_data_race: (passed|partial. ThreadSanitizer).*1 threads.*Outcome: valid`, "verify", "my project", "--config", "clocked", "--threads", "2")

	s.edit("work.c", "i * i", "i + i")
	s.shell("rm -r .discopop")
	s.run(1, `Outcome: invalid.*total 56`, "verify", "my project", "--build", sampleBuild, "--run", smallRun)
}

func TestTuneCommandGoesFromSourcesToPragmas(t *testing.T) {
	s := sample{scene: newScene(t)}
	s.writeSample()
	s.write(configs+"tune/execution_time.json", `{"enabled": true}`)
	tune := []string{"tune", "my project", "--build", sampleBuild, "--profile-run", smallRun, "--run", clockedRun(1), "--threads", "4"}
	out := s.run(0, `main.c:10: #pragma omp parallel for.*Speedup: 4.00x with 4 threads.*sources are unchanged`, tune...)
	s.wantPragmas()

	_, hint, _ := strings.Cut(out, "To apply: discopop-mcp ")
	hint, _, _ = strings.Cut(hint, "\n")
	s.shell(`"$@" `+hint, s.command().Args...)
	s.wantPragmas("main.c")
	s.run(0, "changes are in your sources", append(tune, "--apply")...)
	s.wantPragmas("main.c")
}
