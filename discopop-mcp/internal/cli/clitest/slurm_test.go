package clitest

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner/slurm/slurmtest"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tune/history"
)

// Both loops look parallel at the profiled size, but the second one's slots repeat at a larger one.
const rightAndWrong = `#include <math.h>
#include <stdio.h>
#include <stdlib.h>
static unsigned marks[400000], table[512];
int main(int argc, char **argv) {
  int n = atoi(argv[1]);
  for (int i = 0; i < n; i++) {
    marks[i] = (unsigned)(1000 * (2 + sin(i)) * pow(i, 0.2));
  }
  for (int i = 0; i < n; i++) {
    table[i % 512] = table[i % 512] * 31 + marks[i] + (unsigned)cbrt(i);
  }
  printf("%u %u\n", table[7], table[99]);
  return 0;
}
`

func TestSlurmJudgesAsThisMachineDoes(t *testing.T) {
	u := newUser(t).withDiscoPoP()
	cluster := slurmtest.Start(t)
	u.env = append(u.env, "SLURM_CONF="+os.Getenv("SLURM_CONF"))
	onSlurm := []string{"--runner", "slurm", "--jobs", "2", "--debug"}

	// judge returns whether each candidate was right, and the server's log.
	judge := func(name, large string, flags ...string) (right map[int]bool, log string) {
		dir := u.setUp(name, rightAndWrong, map[string]string{"small": "200", "large": large})
		_, gathering := u.call("gather_data", dir, arguments{"config_name": "small"}, flags...)
		answer, tuning := u.call("run_auto_tuning", dir, arguments{"config_name": "large", "algorithm": "independent"}, flags...)
		var result struct{ Candidates []history.Trial }
		if err := json.Unmarshal([]byte(answer), &result); err != nil {
			t.Fatal(err)
		}
		right = map[int]bool{}
		for _, trial := range result.Candidates {
			// Speed is not compared, since the two nodes share this machine's cores.
			right[trial.IDs[0]] = slices.Contains([]string{"valid", "not_faster"}, trial.Outcome)
		}
		return right, gathering + tuning
	}
	local, _ := judge("local", "400000")

	// The first run of the right candidate hangs, and the nodes fail under it.
	hung := filepath.Join(u.home, "hung")
	var failure sync.WaitGroup
	t.Cleanup(failure.Wait)
	failure.Go(func() {
		for ; t.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
			if _, err := os.Stat(hung); err == nil {
				cluster.Run("scontrol", "update", "nodename=n1,n2", "state=down", "reason=test")
				cluster.Run("scontrol", "update", "nodename=n1,n2", "state=resume")
				return
			}
		}
	})
	hangOnce := `; if sed -n 7p main.c | grep -q pragma && mkdir "$HOME/hung" 2>/dev/null; then sleep 600; fi`
	remote, log := judge("remote", "400000"+hangOnce, onSlurm...)
	if diff := cmp.Diff(map[int]bool{0: true, 1: false}, local) + cmp.Diff(local, remote); diff != "" {
		t.Errorf("%s\n%s", diff, log)
	}
	u.wantIn(log, "node=n1", "node=n2", "running its work again")
	cluster.AwaitQueue("")

	u.write(filepath.Join(u.home, "remote", "main.c"), rightAndWrong+"// edited\n")
	request := `{"project_path": "remote", "config_name": "large"}`
	answer, _ := u.run(1, append(onSlurm, "--slurm-arg=--partition=nowhere", "call", "verify_changes", request)...)
	u.wantIn(answer, "invalid partition specified: nowhere")
}

// onlyInAJob fails a script that is no descendant of a job's step.
const onlyInAJob = `pid=$$; until grep -q slurmstepd /proc/$pid/comm; do pid=$(awk '/^PPid/ {print $2}' /proc/$pid/status); ((pid)) || exit 200; done; `

const roots = `#include <math.h>
#include <stdio.h>
static double roots[600000], last;
int main(void) {
  for (int i = 0; i < 600000; i++) {
    double root = cbrt(i + sin(i));
    roots[i] = root;
  }
  printf("%g\n", roots[599999]);
  return 0;
}
`

func TestProfilingAndTheChecksRunOnSlurm(t *testing.T) {
	u := newUser(t) // who has no DiscoPoP
	cluster := slurmtest.Start(t)
	u.env = append(u.env, "SLURM_CONF="+os.Getenv("SLURM_CONF"))
	onSlurm, dir := []string{"--runner", "slurm", "--jobs", "2"}, t.TempDir()
	u.write(filepath.Join(dir, "main.c"), roots)
	answer, _ := u.call("profile_program", dir, arguments{"config_name": "real", "build": onlyInAJob + "$CC -O2 main.c -o prog -lm", "run": onlyInAJob + "./prog"}, onSlurm...)
	u.wantIn(answer, `"parallel"`, "run_auto_tuning")

	verify := func(edits ...string) (outcome string, checks map[string]string) {
		u.write(filepath.Join(dir, "main.c"), strings.NewReplacer(edits...).Replace(roots))
		answer, _ = u.call("verify_changes", dir, arguments{"config_name": "real"}, onSlurm...)
		var result struct {
			Outcome string
			Checks  []struct{ Check, Status string }
		}
		if err := json.Unmarshal([]byte(answer), &result); err != nil {
			t.Fatal(err)
		}
		checks = map[string]string{}
		for _, check := range result.Checks {
			checks[check.Check] = check.Status
		}
		return result.Outcome, checks
	}
	const loop, parallel = "  for (", "#pragma omp parallel for\n  for ("
	if outcome, checks := verify(loop, parallel); outcome != "valid" || checks["no_data_race"] == "" || checks["no_memory_error"] == "" || slices.Contains(slices.Collect(maps.Values(checks)), "not_run") {
		t.Errorf("a right edit: %s", answer)
	}
	if outcome, _ := verify(loop, parallel, "    roots[i] = root;", "    roots[i] = root;\n    *(volatile double *)&last = root;"); outcome != "invalid" || !strings.Contains(answer, "race") {
		t.Errorf("a race that the output does not show: %s", answer)
	}
	cluster.AwaitQueue("")
}
