//go:build linux

package fastclock

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestEveryClockRunsFast(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a C compiler")
	}
	dir := t.TempDir()
	env, err := Build(t.Context(), "cc", dir)
	if err != nil {
		t.Fatal(err)
	}
	program := filepath.Join(dir, "timers")
	if out, err := exec.CommandContext(t.Context(), "cc", "testdata/timers.c", "-o", program).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	cmd := exec.CommandContext(t.Context(), program)
	cmd.Env = append(os.Environ(), env...)
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	var monotonic, timeOfDay, wholeSeconds, clock, usage float64
	if _, err := fmt.Sscan(string(out), &monotonic, &timeOfDay, &wholeSeconds, &clock, &usage); err != nil {
		t.Fatal(err)
	}
	if monotonic < 2 || timeOfDay < 2 || wholeSeconds < 2 {
		t.Errorf("a sleep of 0.2 s must read as 2 s or more: %s", out)
	}
	trueCPU := (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	if clock < 3*trueCPU || usage < 3*trueCPU {
		t.Errorf("%.2f s of CPU time must read as far more: %s", trueCPU, out)
	}
}

func TestPathThatLDPreloadWouldSplit(t *testing.T) {
	if _, err := Build(t.Context(), "cc", "a b"); err == nil {
		t.Error("got no error")
	}
}
