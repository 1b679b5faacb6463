package cli

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
	"github.com/cppmcp/cpp-mcp/pkg/command"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name: "doctor", Usage: "test clang and DiscoPoP with tiny programs, and say what is ready and how to fix the rest",
		Flags: []cli.Flag{onlyFlag("test")}, Action: doctor,
	}
}

func doctor(ctx context.Context, cmd *cli.Command) (verdict error) {
	out, summary := cmd.Root().Writer, ""
	for _, part := range []struct {
		name, serves string
		checks       iter.Seq[toolchain.Check]
	}{
		{"clang", "profile, tune and verify (profile_program, run_auto_tuning, verify_changes)", toolchain.DiagnoseClang(ctx)},
		{"discopop", "tune --profile-run (gather_data, get_data_dependencies, get_side_effects)", toolchain.DiagnoseDiscoPoP(ctx, cmd.String("discopop"))},
	} {
		if cmd.IsSet("only") && cmd.String("only") != part.name {
			continue
		}
		readiness := "Ready"
		for check := range part.checks {
			state, text := "ok", check.Detail
			if problem, ok := fault.From(check.Err); ok {
				state, text, readiness, verdict = "FAILED", problem.Message+"\n"+problem.NextStep, "Not ready", command.ErrReported
			} else if check.Err != nil {
				return check.Err
			} else if check.NotRun {
				state = "not run"
			}
			fmt.Fprintf(out, "%-8s %s: %s\n", state, check.Name, strings.ReplaceAll(text, "\n", "\n         "))
		}
		summary += fmt.Sprintf("\n%s: %s", readiness, part.serves)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	fmt.Fprintln(out, summary)
	return verdict
}
