package cli

import (
	"context"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tools"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial"
	"github.com/cppmcp/cpp-mcp/pkg/command"
)

// verifyConfig is the configuration that `verify --run` writes.
const verifyConfig = "verify"

func verifyCommand() *cli.Command {
	return &cli.Command{
		Name: "verify", ArgsUsage: "DIR", Usage: "check a project's edits for wrong results, data races and memory errors, and time them; fails unless they are valid",
		DisableSliceFlagSeparator: true,
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "config", Usage: "run the project's configuration `NAME`", DefaultText: "its only one, or that of tune"},
			&cli.StringFlag{Name: "build", Usage: "with --run: build with the shell command `CMD`, such as make"},
			&cli.StringFlag{Name: "run", Usage: "run `CMD`, in place of a configuration"},
			&cli.StringFlag{Name: "cc", Usage: "time with the C compiler `NAME`", DefaultText: "clang"},
			&cli.StringFlag{Name: "cxx", Usage: "time with the C++ compiler `NAME`", DefaultText: "clang++"},
			&cli.StringFlag{Name: "baseline", Usage: "compare with the git revision `REV`", DefaultText: "the sources as last profiled, else HEAD"},
		}, trialFlags()...),
		Action: func(ctx context.Context, cmd *cli.Command) error {
			config, err := configToVerify(cmd)
			if err != nil {
				return err
			}
			var result tools.VerifyOutput
			return onRoute(ctx, cmd, func(ctx context.Context, r route) error {
				return r.call(ctx, "verify_changes", arguments{
					ConfigName: config, Build: cmd.String("build"), Run: cmd.String("run"), BaseCC: cmd.String("cc"), BaseCXX: cmd.String("cxx"),
					AlsoRun: cmd.StringSlice("also-run"), Baseline: cmd.String("baseline"), Threads: cmd.Uint("threads"), Timeout: cmd.Uint("timeout"),
				}, &result)
			}, func(r route) error { return r.printVerification(result) })
		},
	}
}

func configToVerify(cmd *cli.Command) (string, error) {
	p, err := project.Open(cmd.Args().First())
	if err != nil {
		return "", err
	}
	switch names := p.ConfigNames(); {
	case cmd.IsSet("run") && cmd.IsSet("config"), cmd.IsSet("build") && !cmd.IsSet("run"):
		return "", command.Usagef(cmd, "give either --config, or --run with --build")
	case cmd.IsSet("run"):
		return verifyConfig, nil
	case cmd.IsSet("config"):
		return cmd.String("config"), nil
	case len(names) == 1:
		return names[0], nil
	case p.CheckConfig(tuneConfig) == nil:
		return tuneConfig, nil
	case len(names) > 1:
		return "", command.Usagef(cmd, "give --config with one of %s", strings.Join(names, ", "))
	}
	return "", command.Usagef(cmd, "the project has no configuration: give --build and --run")
}

func (r route) printVerification(result tools.VerifyOutput) error {
	r.printf("Changed since %s: %s", result.Baseline, strings.Join(result.ChangedFiles, ", "))
	r.printFigures(result.Figures)
	for _, point := range result.Scaling {
		r.printf("  %3d threads: %.3g s, %.2fx", point.Threads, point.Runtime, point.Speedup)
	}
	r.printf("Outcome: %s. %s", result.Outcome, result.Reason+result.Message)
	if result.Outcome == trial.Inconclusive {
		r.printf("%s", strings.ReplaceAll(result.NextStep, "also_run", "--also-run"))
	}
	if result.Outcome != trial.Valid {
		return command.ErrReported
	}
	return nil
}
