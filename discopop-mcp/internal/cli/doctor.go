package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/toolchain"
	"github.com/cppmcp/cpp-mcp/pkg/command"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name: "doctor", Usage: "test the toolchain with tiny programs, and say how to mend it",
		Action: func(ctx context.Context, cmd *cli.Command) error {
			var verdict error
			for check := range toolchain.Diagnose(ctx, cmd.String("discopop")) {
				state, text := "ok", check.Detail
				if problem, ok := fault.From(check.Err); ok {
					state, text, verdict = "FAILED", problem.Message+"\n"+problem.NextStep, command.ErrReported
				} else if check.Err != nil {
					return check.Err
				} else if check.NotRun {
					state = "not run"
				}
				fmt.Fprintf(cmd.Root().Writer, "%-8s %s: %s\n", state, check.Name, strings.ReplaceAll(text, "\n", "\n         "))
			}
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return verdict
		},
	}
}
