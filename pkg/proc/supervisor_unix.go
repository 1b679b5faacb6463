//go:build unix

package proc

import (
	"bufio"
	"encoding/gob"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const (
	supervisorName = "cpp-mcp-supervisor"
	ordersFD       = 3
	reportsFD      = 4
	watchInterval  = 100 * time.Millisecond
	sweepInterval  = 2 * time.Millisecond
	// A process stuck in the kernel cannot be killed; do not wait for it for ever.
	sweepLimit = 10 * time.Second
)

func init() {
	if len(os.Args) == 1 && os.Args[0] == supervisorName {
		// Not os.Exit, which sleeps for a second under the race detector.
		syscall.Exit(supervise())
	}
}

func supervise() int {
	syscall.CloseOnExec(ordersFD)
	syscall.CloseOnExec(reportsFD)
	lifeline := bufio.NewReader(os.NewFile(ordersFD, "orders"))
	var job order
	if gob.NewDecoder(lifeline).Decode(&job) != nil {
		return 1
	}
	var outcome report
	if tree, err := start(job); err != nil {
		outcome.StartError = err.Error()
	} else {
		outcome.Result = tree.watch(lifeline)
		outcome.Result.CPU = treeCPU()
	}
	if gob.NewEncoder(os.NewFile(reportsFD, "reports")).Encode(outcome) != nil {
		return 1
	}
	return 0
}

// treeCPU includes the processes that outlived their parent, as a stopped script's program does.
func treeCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage) // It fails only on bad arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// tree is a running command and its descendants.
type tree struct {
	order
	root    int
	ended   chan Result   // the command's own end
	empty   chan struct{} // closed when no child is left
	signals chan os.Signal
}

func start(job order) (*tree, error) {
	if err := adoptOrphans(); err != nil {
		return nil, err
	}
	t := &tree{order: job, ended: make(chan Result, 1), empty: make(chan struct{}), signals: make(chan os.Signal, 1)}
	signal.Notify(t.signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	attributes := &syscall.SysProcAttr{Setpgid: true}
	if job.Namespaces {
		if err := useNamespaces(attributes); err != nil {
			return nil, err
		}
	}
	began := time.Now()
	var err error
	t.root, err = syscall.ForkExec(job.Path, job.Args, &syscall.ProcAttr{
		Dir: job.Dir, Env: job.Env, Files: []uintptr{0, 1, 2}, Sys: attributes,
	})
	if err != nil {
		return nil, err
	}
	go t.reap(began)
	return t, nil
}

func (t *tree) reap(began time.Time) {
	defer close(t.empty)
	for {
		var status syscall.WaitStatus
		var usage syscall.Rusage
		pid, err := syscall.Wait4(-1, &status, 0, &usage)
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return
		}
		if pid != t.root {
			continue
		}
		result := Result{ExitCode: status.ExitStatus(), Wall: time.Since(began), PeakMemory: peakBytes(&usage)}
		if status.Signaled() {
			result.ExitCode = 128 + int(status.Signal())
		}
		t.ended <- result
	}
}

// watch waits for the command's end or a reason to end it, then clears the tree.
func (t *tree) watch(lifeline *bufio.Reader) Result {
	cancelled, orphaned := make(chan struct{}), make(chan struct{})
	go func() {
		if _, err := lifeline.ReadByte(); err == nil {
			close(cancelled)
			_, _ = lifeline.ReadByte() // Only the end of the pipe can follow.
		}
		close(orphaned)
	}()
	var deadline, checks <-chan time.Time
	if t.Timeout > 0 {
		deadline = time.After(t.Timeout)
	}
	if t.MemoryLimit > 0 || t.OutputLimit > 0 {
		checks = time.Tick(watchInterval)
	}
	var stop Stop
	for running := true; running; {
		running = false
		select {
		case result := <-t.ended:
			t.kill()
			return result
		case <-checks:
			stop = t.exceeded()
			running = stop == ""
		case <-deadline:
			stop = StopTimeout
			t.terminate(orphaned)
		case <-cancelled:
			t.terminate(orphaned)
		case <-t.signals:
		case <-orphaned:
		}
	}
	t.kill()
	result := Result{ExitCode: 128 + int(syscall.SIGKILL)}
	if len(t.ended) > 0 {
		result = <-t.ended
	}
	result.Stopped = stop
	return result
}

func (t *tree) exceeded() Stop {
	if t.MemoryLimit > 0 && residentBytes(descendants()) > t.MemoryLimit {
		return StopMemory
	}
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if info, err := stream.Stat(); err == nil && t.OutputLimit > 0 && info.Size() > t.OutputLimit {
			return StopOutput
		}
	}
	return ""
}

// terminate asks the tree to end, and waits out the grace unless our parent dies.
func (t *tree) terminate(orphaned <-chan struct{}) {
	if t.Grace == 0 {
		return
	}
	t.send(syscall.SIGTERM)
	select {
	case <-t.empty:
	case <-orphaned:
	case <-time.After(t.Grace):
	}
}

// kill repeats until nothing is left, since a process may fork while we list them.
func (t *tree) kill() {
	for limit := time.After(sweepLimit); ; {
		t.send(syscall.SIGKILL)
		select {
		case <-t.empty:
			return
		case <-limit:
			return
		case <-time.After(sweepInterval):
		}
	}
}

func (t *tree) send(signal syscall.Signal) {
	for _, pid := range targets(t.root) {
		_ = syscall.Kill(pid, signal) // It may have just ended.
	}
}
