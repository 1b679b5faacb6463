package runner

import (
	"bytes"
	"context"
	"os"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/cppmcp/cpp-mcp/pkg/proc"
)

const (
	// Clients kill a server soon after asking it to stop, so a script gets little time to tidy up.
	grace = 300 * time.Millisecond
	// Each lane of trials has its own copy of the project, which bounds how many are worth having.
	maxWidth = 4
)

// Local runs commands on this machine.
type Local struct {
	lanes *semaphore.Weighted
}

// NewLocal returns a runner whose exclusive work excludes only its own other work.
func NewLocal() *Local { return &Local{lanes: semaphore.NewWeighted(int64(localWidth()))} }

func localWidth() int { return min(Here{}.Cores(), maxWidth) }

// Width implements [Runner].
func (*Local) Width() int { return localWidth() }

// Use implements [Runner].
func (l *Local) Use(ctx context.Context, need Need, work func(Node) error) error {
	weight := int64(1)
	if need == Exclusive {
		weight = int64(localWidth())
	}
	if err := l.lanes.Acquire(ctx, weight); err != nil {
		return err
	}
	defer l.lanes.Release(weight)
	return work(Here{})
}

// Here is the machine that this process runs on.
type Here struct{}

// Name implements [Node].
func (Here) Name() string { return "" }

// cores respects the affinity mask and a container's CPU quota, which Go rounds up to two.
var cores = min(runtime.NumCPU(), runtime.GOMAXPROCS(0))

// Cores implements [Node].
func (Here) Cores() int { return cores }

// Run implements [Node].
func (Here) Run(ctx context.Context, command Command) (Result, error) {
	stdout, err := os.Create(command.Stdout)
	if err != nil {
		return Result{}, err
	}
	defer stdout.Close()
	stderr, err := os.Create(command.Stderr)
	if err != nil {
		return Result{}, err
	}
	defer stderr.Close()
	if command.MemoryLimit == HalfOfMemory {
		command.MemoryLimit = usableMemory() / 2
	}
	before, _ := machineLoad()
	result, err := proc.Run(ctx, proc.Spec{
		Args: command.Args, Dir: command.Dir, Env: command.Env, Stdout: stdout, Stderr: stderr, Grace: grace,
		Timeout: command.Timeout, MemoryLimit: command.MemoryLimit, OutputLimit: command.OutputLimit,
	})
	after, machineCores := machineLoad()
	// The kernel counts in hundredths of a second, so short runs need the slack.
	spare := time.Duration(float64(result.Wall)*(float64(machineCores-cores)+0.3)) + 40*time.Millisecond
	return Result{Result: result, MemoryLimit: command.MemoryLimit, Contended: machineCores > 0 && after-before-result.CPU > spare}, err
}

// machineLoad is the CPU time that all programs have used, and the number of cores. Both are zero without /proc.
func machineLoad() (busy time.Duration, machineCores int) {
	stat, _ := os.ReadFile("/proc/stat")
	total, _, _ := bytes.Cut(stat, []byte("\n"))
	const idle, waiting, guest = 4, 5, 9
	for i, field := range bytes.Fields(total) {
		if ticks, err := strconv.Atoi(string(field)); err == nil && i != idle && i != waiting && i < guest {
			busy += time.Duration(ticks) * 10 * time.Millisecond
		}
	}
	return busy, bytes.Count(stat, []byte("\ncpu"))
}
