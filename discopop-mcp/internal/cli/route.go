package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tools"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial"
	"github.com/cppmcp/cpp-mcp/pkg/command"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
)

// route calls tools on one project for a person, as an agent would.
type route struct {
	server *mcptool.Server
	cmd    *cli.Command
	out    io.Writer
}

// arguments holds every tool argument that the commands use.
type arguments struct {
	ProjectPath    string   `json:"project_path"`
	ConfigName     string   `json:"config_name,omitempty"`
	Build          string   `json:"build,omitempty"`
	Run            string   `json:"run,omitempty"`
	BaseCC         string   `json:"base_cc,omitempty"`
	BaseCXX        string   `json:"base_cxx,omitempty"`
	RunSeconds     uint     `json:"run_seconds,omitempty"`
	Force          bool     `json:"force,omitempty"`
	ScriptBody     string   `json:"script_body,omitempty"`
	HotspotConfigs []string `json:"hotspot_config_names,omitempty"`
	Baseline       string   `json:"baseline,omitempty"`
	AlsoRun        []string `json:"also_run,omitempty"`
	Apply          bool     `json:"apply,omitempty"`
	Threads        uint     `json:"threads,omitempty"`
	Timeout        uint     `json:"timeout_seconds,omitempty"`
}

func trialFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "also-run", Usage: "also compare and check `CMD`, such as an odd size or the project's tests; may be repeated"},
		&cli.UintFlag{Name: "threads", Usage: "time with `N` threads", DefaultText: "every core"},
		&cli.UintFlag{Name: "timeout", Usage: "give each stage at most `SECONDS`", DefaultText: "3600"},
	}
}

// onRoute runs steps with a progress display, and then summary.
func onRoute(ctx context.Context, cmd *cli.Command, steps func(context.Context, route) error, summary func(route) error) error {
	service, err := newService(cmd)
	if err != nil {
		return err
	}
	defer service.Close()
	service.Wait, service.AnalysisOnly = 0, false
	r := route{service.Server(), cmd, cmd.Root().Writer}
	r.server.Observe = nil // The progress display says what is happening.
	ctx, stop := command.ShowProgress(ctx)
	err = steps(ctx, r)
	stop()
	if err != nil {
		return err
	}
	return summary(r)
}

// call decodes a tool's answer into result, which may be nil.
func (r route) call(ctx context.Context, tool string, in arguments, result any) error {
	in.ProjectPath = r.cmd.Args().First()
	encoded, err := json.Marshal(in)
	if err != nil {
		return err
	}
	answer := r.server.Call(ctx, tool, encoded)
	if answer.IsError {
		var failure struct {
			Message  string `json:"message"`
			NextStep string `json:"next_step"`
		}
		if err := json.Unmarshal([]byte(answer.Text), &failure); err != nil {
			return err
		}
		return fault.Newf("%s", strings.TrimSuffix(failure.Message, ".")).Next("%s", failure.NextStep)
	}
	if result == nil {
		return nil
	}
	return json.Unmarshal([]byte(answer.Text), result)
}

// configure makes a configuration with a build of its own, which leaves the project's other ones as they are.
func (r route) configure(ctx context.Context, name, run string) error {
	if err := r.call(ctx, "initialize_discopop_directory", arguments{BaseCC: r.cmd.String("cc"), BaseCXX: r.cmd.String("cxx")}, nil); err != nil {
		return err
	}
	if err := r.call(ctx, "create_execution_configuration", arguments{ConfigName: name, ScriptBody: run}, nil); err != nil {
		return err
	}
	if !r.cmd.IsSet("build") {
		return nil
	}
	return r.call(ctx, "set_compile_script", arguments{ConfigName: name, ScriptBody: r.cmd.String("build")}, nil)
}

func (r route) printf(format string, args ...any) { fmt.Fprintf(r.out, format+"\n", args...) }

func (r route) printFigures(f tools.Figures) {
	if len(f.SpeedupInterval) == 2 {
		r.printf("Speedup: %.2fx with %d threads (%.3g s to %.3g s; 99%% confidence %.2fx to %.2fx, from %d pairs of runs)",
			f.Speedup, f.ThreadCount, f.BaselineRuntime, f.Runtime, f.SpeedupInterval[0], f.SpeedupInterval[1], f.Runs)
	}
	for _, check := range f.Checks {
		if check.Status == trial.Partial {
			r.printf("Check %s: %s. %s", check.Name, check.Status, check.Detail)
		} else {
			r.printf("Check %s: %s", check.Name, check.Status)
		}
	}
	if d := f.LargestDifference; d != nil {
		r.printf("Largest difference taken for rounding: %.1e absolute, %.1e relative (%s)", d.Absolute, d.Relative, d.Where)
	}
	for _, ignored := range f.IgnoredOutput {
		r.printf("Not compared: %s", ignored)
	}
	for _, warning := range f.Warnings {
		r.printf("Warning: %s", warning)
	}
}
