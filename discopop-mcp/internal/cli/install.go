package cli

import (
	"context"
	"fmt"

	"github.com/urfave/cli/v3"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/toolchain"
	"github.com/cppmcp/cpp-mcp/pkg/command"
)

func installCommand() *cli.Command {
	return &cli.Command{
		Name: "install", Usage: "install DiscoPoP " + toolchain.Version + " for this user",
		Description: "Builds DiscoPoP in a private Python environment under ~/.local/share (or XDG_DATA_HOME).\n" +
			"That takes about ten minutes and 900 MB. It needs no root, and can be run again after an interruption.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "llvm", Usage: "build for the LLVM (19 to 22) whose bin and lib are in `DIR`"},
			&cli.BoolFlag{Name: "force", Usage: "replace an install that is already there"},
		},
		Action: func(ctx context.Context, cmd *cli.Command) error {
			ctx, stop := command.ShowProgress(ctx)
			installed, err := toolchain.Install(ctx, toolchain.InstallOptions{LLVM: cmd.String("llvm"), Force: cmd.Bool("force")})
			stop()
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.Root().Writer, "DiscoPoP %s for LLVM %d is in %s. `discopop-mcp doctor` tests it.\n",
				toolchain.Version, installed.LLVM.Major, installed.BinDir)
			return err
		},
	}
}
