//go:build linux

package perturb

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// run builds a program in a directory with a space, and runs it through a shell with one kind of change.
func run(t *testing.T, kind Kind, source string, flags ...string) (output string, cpu float64, reached bool) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a C compiler")
	}
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	library, err := Build(t.Context(), "cc", filepath.Join(dir, "my library"), kind)
	root := filepath.Join(dir, "my project")
	if err != nil || os.Mkdir(root, 0o755) != nil {
		t.Fatal(err)
	}
	if out, err := exec.CommandContext(t.Context(), "cc", append(flags, source, "-o", filepath.Join(root, "program"))...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	cmd := exec.CommandContext(t.Context(), "sh", "-c", "./program; true")
	cmd.Dir, cmd.Env = root, append(os.Environ(), library.Env(root, os.Getenv)...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatal(err)
	}
	return string(out), (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), library.Reached()
}

func TestEveryClockRunsFast(t *testing.T) {
	out, trueCPU, reached := run(t, FastClock, "testdata/timers.c")
	var monotonic, timeOfDay, wholeSeconds, clock, usage float64
	if _, err := fmt.Sscan(out, &monotonic, &timeOfDay, &wholeSeconds, &clock, &usage); err != nil || !reached {
		t.Fatal(out, err, reached)
	}
	if monotonic < 3 || timeOfDay < 3 || wholeSeconds < 3 {
		t.Errorf("a sleep of 0.2 s and a jump must read as 3 s or more: %s", out)
	}
	if clock < 1+3*trueCPU || usage < 1+3*trueCPU {
		t.Errorf("%.2f s of CPU time and a jump must read as far more: %s", trueCPU, out)
	}
}

func TestRoundingModesEncloseTheSum(t *testing.T) {
	sums := map[Kind]float64{}
	for _, kind := range []Kind{RoundDown, FastClock, RoundUp} {
		out, _, reached := run(t, kind, "testdata/sum.c")
		var sum float64
		if _, err := fmt.Sscan(out, &sum); err != nil || !reached {
			t.Fatal(kind, out, err, reached)
		}
		sums[kind] = sum
	}
	if sums[RoundDown] >= sums[FastClock] || sums[FastClock] >= sums[RoundUp] {
		t.Errorf("got %v", sums)
	}
}

func TestAStaticProgramIsNotReached(t *testing.T) {
	if _, _, reached := run(t, FastClock, "testdata/sum.c", "-static"); reached {
		t.Error("the shell was taken for the program")
	}
}
