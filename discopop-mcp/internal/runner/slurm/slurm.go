// Package slurm is a [runner.Runner] that borrows nodes from a Slurm cluster.
//
// Each use of a node is one job. srun starts this same binary there as a worker
// (see [Work]), which runs and times commands until its input ends. A trial and
// its baseline thus share a node, and no time in the queue is ever measured.
package slurm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

// attempts is how many nodes one piece of work may lose before we give up.
const attempts = 4

// errLost marks a job that Slurm or a failing node ended. It says nothing about the work.
var errLost = errors.New("the job was lost")

// Runner submits jobs with srun.
type Runner struct {
	args   []string
	worker string        // this binary
	slots  chan struct{} // one for each job that is queued or running
}

// New returns a runner that has at most jobs jobs at once, and gives each srun the options args.
func New(args []string, jobs int) (*Runner, error) {
	for _, arg := range args {
		// Anything else would be taken for the program to run.
		if !strings.HasPrefix(arg, "-") || arg == "-" || arg == "--" {
			return nil, fault.Newf("%q is not an option of srun", arg).Next("Join each option to its value, as in --slurm-arg=--partition=short.")
		}
	}
	if jobs < 1 {
		return nil, fault.Newf("--jobs must be at least 1")
	}
	worker, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find this program: %w", err)
	}
	return &Runner{args: args, worker: worker, slots: make(chan struct{}, jobs)}, nil
}

// Width implements [runner.Runner].
func (r *Runner) Width() int { return cap(r.slots) }

// Use implements [runner.Runner].
func (r *Runner) Use(ctx context.Context, need runner.Need, work func(runner.Node) error) error {
	if _, err := exec.LookPath("srun"); err != nil {
		return fault.Newf("srun is not on the server's PATH").Next("Start the server on a cluster's login node, or leave out --runner slurm.")
	}
	waited := runner.Queued(ctx)
	select {
	case r.slots <- struct{}{}:
		waited()
		defer func() { <-r.slots }()
	case <-ctx.Done():
		waited()
		return ctx.Err()
	}
	for attempt := 1; ; attempt++ {
		err := r.useOnce(ctx, need, work)
		switch {
		case !errors.Is(err, errLost):
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case attempt == attempts:
			return fault.Newf("%d Slurm jobs in a row were ended early; the last: %v", attempts, err).
				Next("Try again later, or have the operator choose a partition without pre-emption.")
		}
		progress.Reportf(ctx, "a Slurm job was lost; running its work again")
	}
}

func (r *Runner) useOnce(ctx context.Context, need runner.Need, work func(runner.Node) error) error {
	j, err := submit(r.options(need), r.worker)
	if err != nil {
		return err
	}
	defer j.end()
	if err := j.awaitNode(ctx); err != nil {
		return err
	}
	defer runner.Working(ctx)()
	err = work(j)
	if j.failure != nil && ctx.Err() == nil {
		return j.failure // even if work took it for a fault of the program
	}
	return err
}

// options puts the operator's first, so that those that the worker depends on win.
func (r *Runner) options(need runner.Need) []string {
	options := append(slices.Clone(r.args), "--nodes=1", "--ntasks=1", "--mpi=none", "--cpu-bind=none", "--chdir=/")
	sharingChosen := slices.ContainsFunc(r.args, func(arg string) bool {
		return arg == "-s" || arg == "--oversubscribe" || strings.HasPrefix(arg, "--exclusive")
	})
	if need == runner.Exclusive && !sharingChosen {
		options = append(options, "--exclusive")
	}
	return options
}
