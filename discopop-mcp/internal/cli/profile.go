package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/urfave/cli/v3"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tools"
)

// programFlags say how to build and run the program that is profiled.
func programFlags(required bool) []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "build", Required: required, Usage: "build with the shell command `CMD`, such as make"},
		&cli.StringFlag{Name: "run", Required: required, Usage: "run `CMD`, which should take 1 to 20 s and print or write its results"},
		&cli.StringFlag{Name: "cc", Usage: "time with the C compiler `NAME`", DefaultText: "clang"},
		&cli.StringFlag{Name: "cxx", Usage: "time with the C++ compiler `NAME`", DefaultText: "clang++"},
	}
}

func profileCommand() *cli.Command {
	return &cli.Command{
		Name: "profile", ArgsUsage: "DIR", Usage: "show where a program spends its time, and which of its loops can run in parallel",
		Flags: slices.Concat(programFlags(false), []cli.Flag{
			&cli.StringFlag{Name: "config", Usage: "profile the project's configuration `NAME`, in place of --build and --run"},
			&cli.UintFlag{Name: "run-seconds", Usage: "profile only the first `SECONDS` of the run", DefaultText: "30"},
			&cli.BoolFlag{Name: "force", Usage: "profile again though no source has changed"},
		}),
		Action: func(ctx context.Context, cmd *cli.Command) error {
			var result tools.ProfileOutput
			return onRoute(ctx, cmd, func(ctx context.Context, r route) error {
				in := r.program()
				if in.RunSeconds, in.Force = cmd.Uint("run-seconds"), cmd.Bool("force"); cmd.IsSet("config") || !cmd.IsSet("run") {
					in.ConfigName = cmd.String("config")
				}
				return r.call(ctx, "profile_program", in, &result)
			}, func(r route) error {
				r.printProfile(result)
				return nil
			})
		},
	}
}

// program is what [programFlags] say, as profile_program's arguments.
func (r route) program() arguments {
	return arguments{ConfigName: tuneConfig, Build: r.cmd.String("build"), Run: r.cmd.String("run"), BaseCC: r.cmd.String("cc"), BaseCXX: r.cmd.String("cxx")}
}

func (r route) printProfile(result tools.ProfileOutput) {
	row := func(share float64, format string, args ...any) {
		r.printf("%4.0f%%  %s", 100*share, fmt.Sprintf(format, args...))
	}
	detail := func(parts ...string) { r.printf("         %s", strings.Join(parts, " ")) }
	offer := func(suggestions []tools.LoopSuggestion, noRewrite string) {
		for _, s := range suggestions {
			detail(fmt.Sprintf("Suggestion %d: %s", s.ID, describeChange(s.Rewrite, s.Pragma)))
			for _, cost := range s.Costs {
				detail("  Costs", cost)
			}
			for _, assumption := range s.Assumptions {
				detail("  Assumes", assumption)
			}
		}
		if noRewrite != "" {
			detail(noRewrite)
		}
	}
	r.printRaces(result.Races)
	r.printAccounting(result.Scaling)
	r.printf("The profiled run took %.3g s. Its functions, without their callees:", result.Runtime)
	for _, f := range result.Functions {
		row(f.Self, "%s (%s:%d)", f.Name, f.File, f.Line)
		offer(f.Suggestions, f.NoRewrite)
	}
	for _, c := range result.Calls {
		how := "in"
		if c.Waiting {
			how = "waiting in"
		}
		row(c.Share, "of that %s %s, called at %s:%d", how, strings.TrimSpace(c.Library+" "+c.Function), c.File, c.Line)
	}
	if len(result.Loops) > 0 {
		r.printf("Hot loops:")
	}
	for _, loop := range result.Loops {
		row(loop.Share, "%s:%d in %s: %s", loop.File, loop.Line, loop.Function, strings.TrimSuffix(string(loop.Verdict)+", "+loop.Observed, ", "))
		for _, b := range loop.Blockers {
			detail(b.Message, b.Remedy)
		}
		offer(loop.Suggestions, loop.NoRewrite)
	}
	for _, warning := range result.Warnings {
		r.printf("Warning: %s", warning)
	}
	r.printf("%s", result.Message)
	r.printf("For a flame graph: go tool pprof -http=: %s", shellescape.Quote(filepath.Join(r.cmd.Args().First(), result.PprofFile)))
	if result.Suggestions > 0 {
		r.printf("To try the suggestions, run the same command with tune in place of profile.")
	}
}

func describeChange(rewrite edit.Kind, pragma string) string {
	if rewrite == "" {
		return pragma
	}
	return strings.TrimSuffix(fmt.Sprintf("rewrite (%s), %s", rewrite, pragma), ", ")
}
