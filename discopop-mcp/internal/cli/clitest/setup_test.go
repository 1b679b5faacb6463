package clitest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestMistakenFlags(t *testing.T) {
	u := newUser(t)
	for flags, want := range map[string]string{
		"--runner pbs":                        "local or slurm",
		"--slurm-arg=--partition=short":       "need --runner slurm",
		"--runner slurm --slurm-arg short":    "not an option of srun",
		"--runner slurm --jobs 0":             "at least 1",
		"--daemon --daemon-port 70000":        "from 1 to 65535",
		"--setup claude_code --tools setting": "all or analysis",
		"--setup claude_code --daemon":        "leave out --daemon",
		"report":                              "needs DIR",
	} {
		stdout, stderr := u.run(2, strings.Fields(flags)...)
		if u.wantIn(stderr, want); stdout != "" {
			t.Errorf("%s printed %q", flags, stdout)
		}
	}
	if left := must(os.ReadDir(u.home)); len(left) > 0 {
		t.Errorf("a refused command wrote %v", left)
	}
}

func TestTheEntryKeepsTheServersOptions(t *testing.T) {
	u := newUser(t)
	stdout, _ := u.run(0, "--setup", "opencode", "-v", "--tools", "analysis", "--discopop", "venv", "--memory-limit", "0",
		"--runner", "slurm", "--slurm-arg=--nodelist=a,b", "--jobs", "4", "--daemon-port", "8888", "--debug")
	u.wantIn(stdout, `"--discopop" "`+filepath.Join(u.home, "venv")+`" "--tools" "analysis" "--memory-limit" "0" `+
		`"--runner" "slurm" "--slurm-arg=--nodelist=a,b" "--daemon-port" "8888" "--debug"]`)
	stdout, _ = u.run(0, "--verify", "opencode")
	if u.wantIn(stdout, "discopop_mcp_server", "gather_data"); strings.Contains(stdout, "set_compile_script") {
		t.Errorf("the entry lost --tools: %s", stdout)
	}

	stdout, _ = u.withDiscoPoP().run(0, "--setup", "claude_desktop", "-v")
	u.wantIn(stdout, `"--discopop" "`+strings.TrimPrefix(u.env[0], "VIRTUAL_ENV=")+`" "--wait-seconds" "45"]`)
}

func TestWithoutDiscoPoPTheDoctorAndTheToolsAgree(t *testing.T) {
	u := newUser(t)
	const advice = "Run `discopop-mcp install`"
	stdout, _ := u.run(1, "doctor")
	u.wantIn(stdout, "FAILED   DiscoPoP: DiscoPoP is not installed", advice, "ok       race checker", "not run  hotspot detection",
		"\nReady: profile, tune", "\nNot ready: tune --profile-run")
	u.run(0, "doctor", "--only", "clang")
	stdout, _ = u.run(0, "install", "--only", "clang")
	u.wantIn(stdout, "is ready")
	u.setUp("project", "int main(void) { return 0; }\n", map[string]string{"small": ""})
	stdout, _ = u.run(1, "call", "gather_data", `{"project_path": "project", "config_name": "small"}`)
	u.wantIn(stdout, advice)
}
