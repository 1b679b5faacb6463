package slurm

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
)

// WorkerCommand is the one argument with which this binary must call [Work].
const WorkerCommand = "slurm-worker"

const (
	// tag starts each message, and names the protocol's version. Other lines are a site's prologue.
	tag             = "@discopop-1 "
	maxMessageBytes = 16 << 20
	// settleTime covers the gap between Slurm's signal to a command and its signal to us.
	settleTime = 200 * time.Millisecond
)

type request struct {
	Command runner.Command
	Marker  string // a file that the sender has just made
}

// reply is the worker's greeting, or its answer to a request.
type reply struct {
	Node  string
	Cores int

	Result   runner.Result
	Error    string
	Unshared string // a directory of the request that this node does not see
}

// send writes one line, since srun passes on whole lines. Gob keeps bytes that are not UTF-8.
func send(w io.Writer, message any) error {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(message); err != nil {
		return err
	}
	_, err := fmt.Fprintln(w, tag+base64.StdEncoding.EncodeToString(encoded.Bytes()))
	return err
}

// receive yields the messages of r until it ends or one is cut short.
func receive[T any](r io.Reader) iter.Seq[T] {
	return func(yield func(T) bool) {
		lines := bufio.NewScanner(r)
		for lines.Buffer(nil, maxMessageBytes); lines.Scan(); {
			_, text, ours := strings.Cut(lines.Text(), tag)
			if !ours {
				continue
			}
			var message T
			if gob.NewDecoder(base64.NewDecoder(base64.StdEncoding, strings.NewReader(text))).Decode(&message) != nil || !yield(message) {
				return
			}
		}
	}
}

// Work is the program on the node. It runs the commands that arrive on in until
// that ends. If Slurm stops the job, the running command gets no answer, so that
// its death is not held against it.
func Work(ctx context.Context, in io.Reader, out io.Writer) error {
	if err := takeWholeJob(); err != nil {
		return err
	}
	// SIGCONT follows a suspension, which has spoilt the timing.
	signalled, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGCONT)
	defer stop()
	ctx, dismiss := context.WithCancel(signalled)
	defer dismiss()
	requests := make(chan request)
	go func() {
		defer dismiss()
		for next := range receive[request](in) {
			requests <- next
		}
	}()
	for answer := greeting(); ctx.Err() == nil; {
		if err := send(out, answer); err != nil {
			return err
		}
		select {
		case next := <-requests:
			answer = serve(ctx, next)
		case <-ctx.Done():
		}
	}
	if signalled.Err() != nil {
		return errors.New("the job was stopped or suspended")
	}
	return nil
}

// takeWholeJob starts this worker anew as a step with all of the job's cores.
// `srun --exclusive` reserves a node but confines its own step to one core,
// unless a number of cores was asked for, and it refuses --whole.
func takeWholeJob() error {
	srun, err := exec.LookPath("srun")
	confined := os.Getenv("SLURM_STEP_ID") == "0" && os.Getenv("SLURM_CPUS_PER_TASK") == "" &&
		os.Getenv("SLURM_CPUS_ON_NODE") != os.Getenv("SLURM_JOB_CPUS_PER_NODE")
	if err != nil || !confined {
		return nil //nolint:nilerr // The greeting then tells the truth about the one core.
	}
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "SLURM_EXCLUSIVE=") })
	return syscall.Exec(srun, []string{"srun", "--overlap", "--whole", "--ntasks=1", "--mpi=none", "--cpu-bind=none", os.Args[0], WorkerCommand}, env)
}

func greeting() reply {
	cores := runner.Here{}.Cores()
	// A cluster need not enforce what it grants.
	if granted, err := strconv.Atoi(cmp.Or(os.Getenv("SLURM_CPUS_PER_TASK"), os.Getenv("SLURM_CPUS_ON_NODE"))); err == nil && granted > 0 {
		cores = min(cores, granted)
	}
	return reply{Node: cmp.Or(os.Getenv("SLURMD_NODENAME"), "node"), Cores: cores}
}

func serve(ctx context.Context, r request) reply {
	if _, err := os.Stat(r.Marker); err != nil {
		return reply{Unshared: filepath.Dir(r.Marker)}
	}
	if _, err := os.Stat(cmp.Or(r.Command.Dir, ".")); err != nil {
		return reply{Unshared: r.Command.Dir}
	}
	result, err := runner.Here{}.Run(ctx, r.Command)
	if err != nil || !result.OK() {
		select {
		case <-ctx.Done():
		case <-time.After(settleTime):
		}
	}
	if err != nil {
		return reply{Error: err.Error()}
	}
	return reply{Result: result}
}
