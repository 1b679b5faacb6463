package cli

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner/slurm"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tools"
	"github.com/cppmcp/cpp-mcp/pkg/command"
)

// serviceFlags change what a call does. They go into a client's entry, and a daemon and its proxies must agree on them.
func serviceFlags() []cli.Flag {
	const cluster = "Running on a cluster"
	return []cli.Flag{
		&cli.StringFlag{Name: "discopop", Usage: "use the DiscoPoP in the Python environment `DIR`", TakesFile: true},
		&cli.StringFlag{Name: "tools", Value: "all", Usage: "`SET` of tools: all, or analysis, which leaves out those that set a project up"},
		&cli.UintFlag{Name: "wait-seconds", Usage: "default of wait_seconds: long calls answer \"running\" after `N` seconds; 0 blocks"},
		&cli.UintFlag{Name: "memory-limit", Usage: "stop a build or run that takes more than `MIB` of memory; 0 is no limit", DefaultText: "half of the memory"},
		&cli.StringFlag{Name: "runner", Value: "local", Category: cluster, Usage: "`WHERE` builds and runs go: local or slurm"},
		&cli.StringSliceFlag{Name: "slurm-arg", Category: cluster, Usage: "give srun an `OPTION`, as in --slurm-arg=--partition=short"},
		&cli.IntFlag{Name: "jobs", Value: 4, Category: cluster, Usage: "have at most `N` Slurm jobs at once"},
	}
}

func newService(cmd *cli.Command) (*tools.Service, error) {
	if !slices.Contains([]string{"all", "analysis"}, cmd.String("tools")) {
		return nil, command.Usagef(cmd, "--tools must be all or analysis")
	}
	nodes, err := newRunner(cmd)
	if err != nil {
		return nil, err
	}
	host := script.Host{Runner: nodes, MemoryLimit: runner.HalfOfMemory}
	if cmd.IsSet("memory-limit") {
		host.MemoryLimit = int64(cmd.Uint("memory-limit")) << 20
	}
	return &tools.Service{Options: tools.Options{
		Host: host, DiscoPoP: cmd.String("discopop"), AnalysisOnly: cmd.String("tools") == "analysis",
		Wait: time.Duration(cmd.Uint("wait-seconds")) * time.Second,
	}}, nil
}

func newRunner(cmd *cli.Command) (runner.Runner, error) {
	switch where := cmd.String("runner"); {
	case where == "slurm":
		cluster, err := slurm.New(cmd.StringSlice("slurm-arg"), cmd.Int("jobs"))
		if err != nil {
			return nil, command.Usagef(cmd, "%w", err)
		}
		return cluster, nil
	case where != "local":
		return nil, command.Usagef(cmd, "--runner must be local or slurm")
	case cmd.IsSet("slurm-arg") || cmd.IsSet("jobs"):
		// Going on would put heavy work on a login node.
		return nil, command.Usagef(cmd, "--slurm-arg and --jobs need --runner slurm")
	}
	return runner.NewLocal(), nil
}

// workerCommand is what srun starts on a node.
func workerCommand() *cli.Command {
	return &cli.Command{
		Name: slurm.WorkerCommand, Hidden: true,
		Action: func(ctx context.Context, _ *cli.Command) error { return slurm.Work(ctx, os.Stdin, os.Stdout) },
	}
}
