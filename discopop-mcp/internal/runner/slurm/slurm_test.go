package slurm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner/slurm/slurmtest"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/proc"
	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

// TestMain also plays the worker, and a server that has two running jobs and a queued one.
func TestMain(m *testing.M) {
	switch os.Args[len(os.Args)-1] {
	case WorkerCommand:
		if Work(context.Background(), os.Stdin, os.Stdout) != nil {
			syscall.Exit(1)
		}
		syscall.Exit(0) // os.Exit sleeps under the race detector
	case "busy-server":
		r := newRunner()
		for range 3 {
			go func() { _ = r.Use(context.Background(), runner.Exclusive, sleeper(context.Background(), ".")) }()
		}
		time.Sleep(time.Minute)
	default:
		os.Exit(m.Run())
	}
}

func newRunner(args ...string) *Runner {
	r, err := New(args, 3)
	if err != nil {
		panic(err)
	}
	return r
}

// shell runs script in dir, with its output in files named after the node.
func shell(dir string, node runner.Node, script string) runner.Command {
	dir, _ = filepath.Abs(dir)
	log := filepath.Join(dir, node.Name())
	return runner.Command{Args: []string{"/bin/sh", "-c", script}, Dir: dir, Env: []string{"PATH=/usr/bin:/bin"}, Stdout: log + ".out", Stderr: log + ".err"}
}

// sleeper is work that writes its process id to NODE.out and lasts.
func sleeper(ctx context.Context, dir string) func(runner.Node) error {
	return func(node runner.Node) error {
		_, err := node.Run(ctx, shell(dir, node, "echo $$; exec sleep 600"))
		return err
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("timed out waiting for %s", what)
			return
		}
	}
}

// sleeperOn returns the process id of the sleeper on a node, once it runs.
func sleeperOn(t *testing.T, dir, node string) (pid int) {
	t.Helper()
	eventually(t, "a command on "+node, func() bool {
		text, _ := os.ReadFile(filepath.Join(dir, node+".out"))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid > 0
	})
	return pid
}

func alive(pid int) bool { return syscall.Kill(pid, 0) == nil }

func wantFault(t *testing.T, err error, text string) {
	t.Helper()
	if _, ok := fault.From(err); !ok || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want a fault with %q", err, text)
	}
}

func TestOnACluster(t *testing.T) {
	cluster := slurmtest.Start(t)
	for _, test := range []struct {
		name string
		run  func(*testing.T, slurmtest.Cluster)
	}{
		{"results", testResults},
		{"queue", testQueue},
		{"cancellation", testCancellation},
		{"killed server", testKilledServer},
		{"lost job", testLostJob},
		{"refusals", testRefusals},
	} {
		t.Run(test.name, func(t *testing.T) {
			test.run(t, cluster)
			cluster.AwaitQueue("")
		})
	}
}

func testResults(t *testing.T, _ slurmtest.Cluster) {
	t.Setenv("SLURM_JOB_ID", "99999") // as if the server ran inside a job
	dir, ctx := t.TempDir(), t.Context()
	err := newRunner("--label").Use(ctx, runner.Exclusive, func(node runner.Node) error {
		if want := min(2, runtime.NumCPU()); node.Cores() != want {
			t.Errorf("the node has %d cores, want %d", node.Cores(), want)
		}
		value := "caf\xe9 $x '\n" + strings.Repeat("long ", 20000)
		command := shell(dir, node, `printf %s "$VALUE"; exit 7`)
		command.Env = append(command.Env, "VALUE="+value)
		result, err := node.Run(ctx, command)
		if output, _ := os.ReadFile(command.Stdout); result.ExitCode != 7 || string(output) != value {
			t.Errorf("got %+v, %v and %.40q", result, err, output)
		}
		if result, err = node.Run(ctx, shell(dir, node, "kill -KILL $$")); result.ExitCode != 137 || err != nil {
			t.Errorf("a crash gave %+v, %v", result, err)
		}
		if _, err = node.Run(ctx, runner.Command{Args: []string{"/no/such"}, Stdout: command.Stdout, Stderr: command.Stderr}); err == nil {
			t.Error("a missing program ran")
		}
		command = shell(dir, node, "sleep 600")
		command.Timeout = 100 * time.Millisecond
		if result, err = node.Run(ctx, command); result.Stopped != proc.StopTimeout {
			t.Errorf("a timeout gave %+v", result)
		}
		return err
	})
	if files, _ := os.ReadDir(dir); err != nil || len(files) != 2 {
		t.Errorf("got %v and the files %v", err, files)
	}
	err = newRunner("--cpus-per-task=1").Use(ctx, runner.Exclusive, func(node runner.Node) error { return fmt.Errorf("%d cores", node.Cores()) })
	if err.Error() != "1 cores" {
		t.Error(err)
	}
}

func testQueue(t *testing.T, _ slurmtest.Cluster) {
	r, dir := newRunner(), t.TempDir()
	holding, release := context.WithCancel(t.Context())
	defer release()
	var holders sync.WaitGroup
	defer holders.Wait()
	for range 2 {
		holders.Go(func() { _ = r.Use(holding, runner.Exclusive, sleeper(holding, dir)) })
	}
	sleeperOn(t, dir, "n1")
	sleeperOn(t, dir, "n2")

	// The second report comes after three seconds in the queue, which is past the limit.
	ctx, cancel := runner.WithTimeLimit(t.Context(), 2*time.Second)
	defer cancel()
	var reports []string
	ctx = progress.WithListener(ctx, func(message string) {
		if reports = append(reports, message); len(reports) >= 2 && strings.Contains(message, "reason: Resources") || len(reports) == 5 {
			release()
		}
	})
	err := r.Use(ctx, runner.Exclusive, func(runner.Node) error { return ctx.Err() })
	if err != nil || len(reports) < 2 || !regexp.MustCompile(`queue \(job \d+, reason: Resources\)`).MatchString(strings.Join(reports, "\n")) {
		t.Errorf("got %v after %q", err, reports)
	}
	release()
}

func testCancellation(t *testing.T, cluster slurmtest.Cluster) {
	r, dir := newRunner(), t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	results := make(chan error)
	for range 4 { // two run, one is queued, and one is over --jobs
		go func() { results <- r.Use(ctx, runner.Exclusive, sleeper(ctx, dir)) }()
	}
	pids := []int{sleeperOn(t, dir, "n1"), sleeperOn(t, dir, "n2")}
	cluster.AwaitQueue("PENDING RUNNING RUNNING")
	cancel()
	for range 4 {
		if err := <-results; !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
	if slices.ContainsFunc(pids, alive) {
		t.Error("a command outlived Use")
	}
}

func testKilledServer(t *testing.T, cluster slurmtest.Cluster) {
	for _, wholeTree := range []bool{false, true} {
		self, _ := os.Executable()
		server := exec.Command(self, "busy-server")
		server.Dir = t.TempDir()
		if err := server.Start(); err != nil {
			t.Fatal(err)
		}
		pids := []int{sleeperOn(t, server.Dir, "n1"), sleeperOn(t, server.Dir, "n2")}
		cluster.AwaitQueue("PENDING RUNNING RUNNING")
		if wholeTree {
			_ = server.Process.Signal(syscall.SIGSTOP)
			for child := range strings.FieldsSeq(cluster.Run("pgrep", "-P", strconv.Itoa(server.Process.Pid))) {
				pid, _ := strconv.Atoi(child)
				_ = syscall.Kill(-pid, syscall.SIGKILL) // srun leads a group, with its own helper
			}
		}
		_, _ = server.Process.Kill(), server.Wait()
		cluster.AwaitQueue("")
		eventually(t, "the commands to end", func() bool { return !slices.ContainsFunc(pids, alive) })
	}
}

func testLostJob(t *testing.T, cluster slurmtest.Cluster) {
	for name, disturb := range map[string]func(node string){
		"failed node": func(node string) {
			cluster.Run("scontrol", "update", "nodename="+node, "state=down", "reason=test")
			t.Cleanup(func() { cluster.Run("scontrol", "update", "nodename="+node, "state=resume") })
		},
		"pre-emption": func(node string) {
			cluster.Run("srun", "--partition=urgent", "--exclusive", "--nodelist="+node, "true")
		},
	} {
		dir, ctx := t.TempDir(), t.Context()
		var exitCodes []int
		var disturber sync.WaitGroup
		tries := 0
		err := newRunner().Use(ctx, runner.Exclusive, func(node runner.Node) error {
			script := "true"
			if tries++; tries == 1 {
				script = "echo $$; exec sleep 600"
				disturber.Go(func() { sleeperOn(t, dir, node.Name()); disturb(node.Name()) })
			}
			result, err := node.Run(ctx, shell(dir, node, script))
			if err == nil {
				exitCodes = append(exitCodes, result.ExitCode)
			}
			return err
		})
		disturber.Wait()
		if err != nil || tries != 2 || !cmp.Equal(exitCodes, []int{0}) {
			t.Errorf("%s: %v after %d tries with the exit codes %v", name, err, tries, exitCodes)
		}
	}
}

func testRefusals(t *testing.T, _ slurmtest.Cluster) {
	use := func(r *Runner) error {
		return r.Use(t.Context(), runner.Shared, func(runner.Node) error { return nil })
	}
	wantFault(t, use(newRunner("--partition=nowhere")), "invalid partition specified: nowhere")
	wantFault(t, use(newRunner("--bogus")), "unrecognized option")
	elsewhere := newRunner()
	elsewhere.worker = "/not/on/the/node"
	wantFault(t, use(elsewhere), "does not share /not/on/the/node")
	wantFault(t, newRunner().Use(t.Context(), runner.Shared, func(node runner.Node) error {
		command := shell(t.TempDir(), node, "true")
		command.Dir = "/not/on/the/node"
		_, _ = node.Run(t.Context(), command)
		return nil
	}), "does not share /not/on/the/node")
}

func TestSettingsAreChecked(t *testing.T) {
	_, err := New([]string{"-p", "short"}, 1)
	wantFault(t, err, "--slurm-arg=--partition=short")
	_, err = New(nil, 0)
	wantFault(t, err, "--jobs")
	t.Setenv("PATH", t.TempDir())
	wantFault(t, newRunner().Use(t.Context(), runner.Shared, nil), "srun is not on")
}

func TestADirectoryOfTheSameNameIsNotShared(t *testing.T) {
	dir := t.TempDir()
	if got := serve(t.Context(), request{runner.Command{Dir: dir}, filepath.Join(dir, "marker")}); got.Unshared != dir {
		t.Errorf("got %+v", got)
	}
}

func FuzzMessages(f *testing.F) {
	f.Add("Welcome to the cluster\n0: ", "a\xff\nb")
	f.Fuzz(func(t *testing.T, noise, text string) {
		stream := bytes.NewBufferString(noise)
		if err := send(stream, reply{Error: text}); err != nil {
			t.Fatal(err)
		}
		got := slices.Collect(receive[reply](stream))
		if !strings.Contains(noise, tag) && !cmp.Equal(got, []reply{{Error: text}}) {
			t.Errorf("got %+v", got)
		}
	})
}
