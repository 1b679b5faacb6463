package slurm

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/proc"
	"github.com/cppmcp/cpp-mcp/pkg/progress"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

const (
	// Each look at the queue is a request to the cluster's controller, so they thin out.
	firstQueueLook = time.Second
	lastQueueLook  = time.Minute
	// exitTime is how long srun gets for each way of ending it.
	exitTime = 3 * time.Second
)

// job is one srun and its worker. It is the [runner.Node] once that has greeted us.
type job struct {
	name     string // unique, since a job has no id until Slurm has taken it
	srun     *exec.Cmd
	requests io.WriteCloser
	replies  chan reply    // closed when srun's output ends
	exited   chan struct{} // closed when srun has ended
	stderr   proc.Tail     // may be read after that
	lifeline *os.File      // of the watchdog
	ending   sync.Once

	greeting reply
	failure  error // why the job cannot go on
}

// watchdog cancels the jobs named $1 unless it is told that they are over. A
// killed srun leaves its job behind, and some clients kill the server's whole
// process tree, so the watchdog leaves that tree. It looks twice, in case srun
// was only just submitting.
const watchdog = `(read -r _ <&3 || { scancel --user="$2" --name="$1"; sleep 2; scancel --user="$2" --name="$1"; }) &`

func submit(options []string, worker string) (*job, error) {
	j := &job{name: "discopop-" + strings.ToLower(rand.Text()[:10]), replies: make(chan reply, 1), exited: make(chan struct{})}
	watched, lifeline, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("start a watchdog: %w", err)
	}
	j.lifeline = lifeline
	dog := slurmCommand(context.Background(), "/bin/sh", "-c", watchdog, "watchdog", j.name, strconv.Itoa(os.Getuid()))
	dog.ExtraFiles = []*os.File{watched}
	if err := errors.Join(dog.Run(), watched.Close()); err != nil {
		return nil, errors.Join(fmt.Errorf("start a watchdog: %w", err), lifeline.Close())
	}

	j.srun = slurmCommand(context.Background(), "srun", slices.Concat(options, []string{"--job-name=" + j.name, worker, WorkerCommand})...)
	j.srun.Stderr, j.srun.WaitDelay = &j.stderr, time.Second
	requests, inErr := j.srun.StdinPipe()
	output, outErr := j.srun.StdoutPipe()
	if err := errors.Join(inErr, outErr, j.srun.Start()); err != nil {
		return nil, errors.Join(fmt.Errorf("start srun: %w", err), lifeline.Close())
	}
	j.requests = requests
	go func() {
		for message := range receive[reply](output) {
			j.replies <- message
		}
		close(j.replies)
		_ = j.srun.Wait() // its state and stderr tell
		close(j.exited)
	}()
	return j, nil
}

// usersChoices are among the variables that srun(1) reads, and that no job sets to describe itself.
var usersChoices = []string{
	"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_ACCOUNT", "SLURM_PARTITION", "SLURM_QOS",
	"SLURM_RESERVATION", "SLURM_CONSTRAINT", "SLURM_TIMELIMIT", "SLURM_WCKEY",
}

// slurmCommand runs in its own session, out of reach of signals meant for the server.
func slurmCommand(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// Inside a job, as after salloc, srun would only make steps of that job.
	if os.Getenv("SLURM_JOB_ID") != "" {
		cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
			name, _, _ := strings.Cut(variable, "=")
			return strings.HasPrefix(name, "SLURM_") && !slices.Contains(usersChoices, name)
		})
	}
	return cmd
}

func (j *job) filter() []string {
	return []string{"--user=" + strconv.Itoa(os.Getuid()), "--name=" + j.name}
}

// awaitNode returns once the worker runs, and until then reports why it does not.
func (j *job) awaitNode(ctx context.Context) error {
	defer runner.Queued(ctx)()
	for pause := firstQueueLook; ; pause = min(2*pause, lastQueueLook) {
		select {
		case greeting, ok := <-j.replies:
			if !ok {
				return j.explain()
			}
			j.greeting = greeting
			slog.Debug("Slurm job started", "name", j.name, "node", greeting.Node, "cores", greeting.Cores)
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
			look, cancel := context.WithTimeout(ctx, exitTime)
			state, _ := slurmCommand(look, "squeue", append(j.filter(), "--noheader", "--states=PENDING", "--format= (job %i, reason: %r)")...).Output()
			cancel()
			progress.Reportf(ctx, "waiting in Slurm's queue%s", strings.TrimRight(string(state), "\n"))
		}
	}
}

// Name implements [runner.Node].
func (j *job) Name() string { return j.greeting.Node }

// Cores implements [runner.Node].
func (j *job) Cores() int { return j.greeting.Cores }

// Run implements [runner.Node].
func (j *job) Run(ctx context.Context, command runner.Command) (runner.Result, error) {
	if err := errors.Join(j.failure, ctx.Err()); err != nil {
		return runner.Result{}, err
	}
	// A node may have a directory of the same name that is not the same directory.
	marker := filepath.Join(filepath.Dir(command.Stdout), "."+j.name+"-"+rand.Text())
	if err := os.WriteFile(marker, nil, 0o600); err != nil {
		return runner.Result{}, err
	}
	defer os.Remove(marker)
	_ = send(j.requests, request{command, marker}) // a worker that has gone shows below
	select {
	case <-ctx.Done():
		j.end()
		j.failure = errLost
		return runner.Result{}, ctx.Err()
	case answer, ok := <-j.replies:
		switch {
		case !ok:
			j.failure = j.explain()
		case answer.Unshared != "":
			j.failure = unshared(j.Name(), answer.Unshared)
		case answer.Error != "":
			return runner.Result{}, fmt.Errorf("on node %s: %s", j.Name(), answer.Error)
		}
		return answer.Result, j.failure
	}
}

func unshared(node, path string) error {
	return fault.Newf("Slurm's %s does not share %s with this machine", node, path).
		Next("Keep the project, discopop-mcp and DiscoPoP on a file system that all nodes mount at the same path.")
}

var interrupted = regexp.MustCompile(`(?i)node fail|preempt|revoked|launch failed|CANCELLED AT|Job step aborted`)

// explain says why srun ended when it should not have.
func (j *job) explain() error {
	j.end()
	said := strings.TrimSpace(sanitize.Tail(j.stderr.String(), 1000))
	switch {
	case strings.Contains(said, "DUE TO TIME LIMIT"):
		return fault.Newf("Slurm ended a job at its time limit: %s", said).
			Next("Use a smaller input, or have the operator raise the limit with --slurm-arg=--time=MINUTES.")
	case j.greeting.Node != "" || interrupted.MatchString(said):
		return fmt.Errorf("%w: %s", errLost, said)
	case strings.Contains(said, "execve()") && strings.Contains(said, "No such file"):
		return unshared("node", j.srun.Args[len(j.srun.Args)-2])
	default:
		return fault.Newf("Slurm refused the job: %s", said).Next("Have the operator correct the server's --slurm-arg options.")
	}
}

// end returns once srun is gone and the job is over, or left to the watchdog.
func (j *job) end() {
	j.ending.Do(func() {
		defer j.lifeline.Close()
		go func() {
			for range j.replies { //nolint:revive // An answer to a cancelled command must not block srun's reader.
			}
		}()
		// The end of its input stops a worker. A job that is still queued has none.
		_ = j.requests.Close()
		if j.greeting.Node != "" && j.exitsInTime() && j.srun.ProcessState.Success() {
			_, _ = j.lifeline.WriteString("over\n")
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), exitTime)
		defer cancel()
		_ = slurmCommand(ctx, "scancel", j.filter()...).Run() // the watchdog tries again
		_ = j.srun.Process.Signal(syscall.SIGTERM)
		if !j.exitsInTime() {
			_ = j.srun.Process.Kill()
			<-j.exited
		}
	})
}

func (j *job) exitsInTime() bool {
	select {
	case <-j.exited:
		return true
	case <-time.After(exitTime):
		return false
	}
}
