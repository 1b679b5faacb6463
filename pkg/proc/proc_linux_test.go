package proc

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func shell(script string) Spec {
	return Spec{Args: []string{"sh", "-c", script}, Env: []string{"PATH=" + os.Getenv("PATH")}}
}

// stubborn leaves its group and session, ignores SIGTERM, and writes its id to the file "pid".
const stubborn = `setsid sh -c 'trap "" TERM; echo $$ > pid.tmp; mv pid.tmp pid; while :; do sleep 1; done' & while [ ! -e pid ]; do sleep 0.01; done; `

func awaitPID(t *testing.T, dir string) int {
	t.Helper()
	for range 3000 {
		if text, err := os.ReadFile(filepath.Join(dir, "pid")); err == nil {
			pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
			return pid
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Error("the child never started")
	return 0
}

func alive(pid int) bool { return syscall.Kill(pid, 0) == nil }

func TestRunReportsOutputCodeAndOnlyTheGivenEnvironment(t *testing.T) {
	t.Setenv("LEAK", "yes")
	var stdout, stderr Tail
	spec := shell(`cat; printf '%s|%s' "$LEAK" "$GIVEN"; echo oops >&2; exit 3`)
	spec.Env = append(spec.Env, "GIVEN=caf\xe9")
	spec.Stdout, spec.Stderr = &stdout, &stderr
	result, err := Run(t.Context(), spec)
	if err != nil || result.ExitCode != 3 || stdout.String() != "|caf\xe9" || stderr.String() != "oops\n" {
		t.Fatalf("got %+v, %v, %q, %q", result, err, stdout.String(), stderr.String())
	}
}

func TestRunReportsSignalsAndStartFailures(t *testing.T) {
	if result, err := Run(t.Context(), shell(`kill -SEGV $$`)); err != nil || result.ExitCode != 139 {
		t.Errorf("crash: got %+v, %v", result, err)
	}
	spec := shell("true")
	spec.Dir = filepath.Join(t.TempDir(), "missing")
	if _, err := Run(t.Context(), spec); err == nil {
		t.Error("a missing directory went unnoticed")
	}
}

func TestCPUTimeIncludesAChildThatWasNotWaitedFor(t *testing.T) {
	// The child spins until the kernel has charged it 20 ticks of 10 ms. Its parent then leaves it behind.
	spec := shell(`sh -c 'while read -r stat </proc/$$/stat; do set -- $stat; [ $((${14} + ${15})) -ge 20 ] && : >spun; done' &
		until [ -e spun ]; do sleep 0.1; done`)
	spec.Dir = t.TempDir()
	if result, err := Run(t.Context(), spec); err != nil || result.CPU < 200*time.Millisecond {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestNothingOutlivesARun(t *testing.T) {
	for name, test := range map[string]struct {
		rest   string
		limits Spec
		cancel bool
		want   Stop
	}{
		"normal end": {rest: "true"},
		"timeout":    {rest: "sleep 100", limits: Spec{Timeout: time.Second, Grace: 50 * time.Millisecond}, want: StopTimeout},
		"memory":     {rest: "head -c 400000000 /dev/zero | tail; sleep 100", limits: Spec{MemoryLimit: 20 << 20}, want: StopMemory},
		"output":     {rest: "echo 0123456789; sleep 100", limits: Spec{OutputLimit: 5}, want: StopOutput},
		"cancel":     {rest: "sleep 100", limits: Spec{Grace: 50 * time.Millisecond}, cancel: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spec, command := test.limits, shell(stubborn+test.rest)
			spec.Args, spec.Env, spec.Dir = command.Args, command.Env, t.TempDir()
			stdout, err := os.Create(filepath.Join(spec.Dir, "out"))
			if err != nil {
				t.Fatal(err)
			}
			defer stdout.Close()
			spec.Stdout = stdout
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			if test.cancel {
				go func() { awaitPID(t, spec.Dir); cancel() }()
			}
			result, err := Run(ctx, spec)
			if result.Stopped != test.want || errors.Is(err, context.Canceled) != test.cancel {
				t.Errorf("got %+v, %v", result, err)
			}
			if alive(awaitPID(t, spec.Dir)) {
				t.Error("the child is still running")
			}
		})
	}
}

func TestTreeDiesWithAKilledParent(t *testing.T) {
	if dir := os.Getenv("PROC_TEST_PARENT"); dir != "" {
		spec := shell(stubborn + "sleep 100")
		spec.Dir, spec.Grace = dir, time.Hour
		_, err := Run(t.Context(), spec)
		t.Fatalf("the run ended by itself: %v", err)
	}
	dir := t.TempDir()
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestTreeDiesWithAKilledParent$")
	parent.Env = append(os.Environ(), "PROC_TEST_PARENT="+dir)
	parent.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	child := awaitPID(t, dir)
	if err := syscall.Kill(-parent.Process.Pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	_ = parent.Wait()
	for tries := 0; alive(child); tries++ {
		if tries == 3000 {
			t.Fatal("the child outlived its killed parent")
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func TestTailKeepsTheEnd(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	tail, all := Tail{Keep: 50}, ""
	for i := range 300 {
		piece := strings.Repeat(strconv.Itoa(i), random.IntN(30))
		all += piece
		if _, err := tail.Write([]byte(piece)); err != nil {
			t.Fatal(err)
		}
		if want := all[max(0, len(all)-50):]; tail.String() != want || tail.Total() != int64(len(all)) {
			t.Fatalf("got %q, want %q", tail.String(), want)
		}
	}
}
