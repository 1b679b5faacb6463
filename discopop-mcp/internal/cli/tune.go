package cli

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/urfave/cli/v3"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tools"
)

// The configurations that `tune` writes.
const (
	tuneConfig    = "tune"
	profileConfig = "tune-profile"
)

func tuneCommand() *cli.Command {
	return &cli.Command{
		Name: "tune", ArgsUsage: "DIR", Usage: "profile a project, and find the OpenMP changes that make it faster",
		DisableSliceFlagSeparator: true,
		Flags: slices.Concat(programFlags(true), []cli.Flag{
			&cli.StringFlag{Name: "profile-run", Usage: "have DiscoPoP profile `CMD`, a tiny run, in place of sampling the --run command"},
			&cli.BoolFlag{Name: "apply", Usage: "put the selected changes into the sources"},
		}, trialFlags()),
		Action: func(ctx context.Context, cmd *cli.Command) error {
			var result tools.TuneOutput
			return onRoute(ctx, cmd,
				func(ctx context.Context, r route) error { return r.tune(ctx, &result) },
				func(r route) error { return r.printTuning(result) })
		},
	}
}

func (r route) tune(ctx context.Context, result *tools.TuneOutput) (err error) {
	timeout := r.cmd.Uint("timeout")
	if r.cmd.IsSet("profile-run") {
		err = r.gather(ctx, timeout)
	} else {
		in := r.program()
		in.Timeout = timeout
		err = r.call(ctx, "profile_program", in, nil)
	}
	if err != nil {
		return err
	}
	return r.call(ctx, "run_auto_tuning", arguments{
		ConfigName: tuneConfig, AlsoRun: r.cmd.StringSlice("also-run"), Apply: r.cmd.Bool("apply"), Threads: r.cmd.Uint("threads"), Timeout: timeout,
	}, result)
}

// gather takes DiscoPoP's route.
func (r route) gather(ctx context.Context, timeout uint) error {
	if err := r.configure(ctx, tuneConfig, r.cmd.String("run")); err != nil {
		return err
	}
	if err := r.configure(ctx, profileConfig, r.cmd.String("profile-run")); err != nil {
		return err
	}
	var status struct {
		Applied  []string `json:"applied_suggestions"`
		Pipeline struct {
			Patches struct {
				Stale bool `json:"stale"`
			} `json:"patch_generation"`
		} `json:"pipeline"`
	}
	if err := r.call(ctx, "get_project_status", arguments{}, &status); err != nil {
		return err
	}
	// A second run finds the first one's pragmas in place. Its profile still holds, and gather_data would refuse.
	if len(status.Applied) > 0 && !status.Pipeline.Patches.Stale {
		return nil
	}
	return r.call(ctx, "gather_data", arguments{ConfigName: profileConfig, Timeout: timeout}, nil)
}

func (r route) printTuning(result tools.TuneOutput) error {
	dir := r.cmd.Args().First()
	p, err := project.Open(dir)
	if err != nil {
		return err
	}
	short := func(path string) string {
		rel, _ := p.Rel(path)
		return rel
	}
	if len(result.Pragmas) == 0 {
		r.printf("%s", result.Message)
	}
	for _, placed := range result.Pragmas {
		r.printf("%s:%d: %s", short(placed.File), placed.Line, describeChange(placed.Rewrite, placed.Pragma))
		for _, assumption := range placed.Assumptions {
			r.printf("  Assumes %s", assumption)
		}
	}
	r.printFigures(result.Figures)
	r.printf("Versions tried: %d (%d wrong, %d failed, %d not faster).", result.Evaluated-1, result.InvalidCount, result.FailedCount, result.NotFasterCount)
	r.printAccounting(result.Limits)
	for _, loop := range result.SerialLoops {
		r.printf("Still serial: %s:%d, %.0f%% of the time. %s", short(loop.File), loop.Line, loop.Share*100, loop.Blocker)
	}
	switch {
	case len(result.Applied) > 0:
		r.printf("The changes are in your sources. Build with -fopenmp.")
	case len(result.Pragmas) > 0:
		request := `{"project_path":` + jsonString(p.Root) + `,"action":"apply","suggestion_ids":"` + strings.Join(result.SuggestionIDs.Strings(), ",") + `"}`
		r.printf("Your sources are unchanged. To apply: discopop-mcp call manage_patches %s", shellescape.Quote(request))
	}
	if result.Partial {
		r.printf("Time ran out. The same command goes on from here.")
	}
	r.printf("For the whole picture: discopop-mcp report %s", shellescape.Quote(dir))
	return nil
}

func jsonString(text string) string {
	encoded, _ := json.Marshal(text) // A string always encodes.
	return string(encoded)
}
