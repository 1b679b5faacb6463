package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/urfave/cli/v3"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
	"github.com/cppmcp/cpp-mcp/pkg/command"
)

// onlyFlag picks one of the two parts of the toolchain.
func onlyFlag(verb string) cli.Flag {
	return &cli.StringFlag{Name: "only", Usage: verb + " only `PART`: clang or discopop", Validator: oneOf("clang", "discopop")}
}

func oneOf(first, second string) func(string) error {
	return func(value string) error {
		if value != first && value != second {
			return fmt.Errorf("choose %s or %s", first, second)
		}
		return nil
	}
}

func installCommand() *cli.Command {
	return &cli.Command{
		Name: "install", Usage: "install clang and DiscoPoP " + toolchain.Version + " for this user",
		Description: "Installs under ~/.local/share (or XDG_DATA_HOME), needs no root, and can be run again after an interruption.\n" +
			"clang takes under a minute and 430 MB, and is all that profile, tune and verify need: `install --only clang`.\n" +
			"DiscoPoP, for gather_data, takes about ten minutes and 900 MB. It is left out if the system lacks the packages to build it.",
		Flags: []cli.Flag{
			onlyFlag("install"),
			&cli.StringFlag{Name: "from", Usage: "fetch clang from `SOURCE`: apt or conda", DefaultText: "the first that works", Validator: oneOf("apt", "conda")},
			&cli.StringFlag{Name: "llvm", Usage: "use the LLVM whose bin and lib are in `DIR`: 16 or newer, and 19 to 22 for DiscoPoP"},
			&cli.BoolFlag{Name: "force", Usage: "replace DiscoPoP, or with --only clang the clang, that is already there"},
		},
		Action: install,
	}
}

func install(ctx context.Context, cmd *cli.Command) error {
	only, opts := cmd.String("only"), toolchain.InstallOptions{LLVM: cmd.String("llvm"), From: cmd.String("from"), Force: cmd.Bool("force")}
	var clang toolchain.Clang
	var discopop toolchain.DiscoPoP
	var clangErr, discopopErr error
	ctx, stop := command.ShowProgress(ctx)
	if only != "clang" {
		discopop, discopopErr = toolchain.Install(ctx, opts)
		// DiscoPoP's LLVM is preferred from now on, so another is fetched only if that lacks a runtime.
		opts = toolchain.InstallOptions{From: opts.From}
	}
	cannotBuild := only == "" && errors.Is(discopopErr, toolchain.ErrPrerequisites)
	if only != "discopop" && ctx.Err() == nil && (discopopErr == nil || !cmd.IsSet("llvm")) {
		clang, clangErr = toolchain.InstallClang(ctx, opts)
	}
	stop()
	out := cmd.Root().Writer
	if clang.Clang != "" && clangErr == nil {
		fmt.Fprintf(out, "clang %d is in %s. `discopop-mcp tune` is ready.\n", clang.Major, clang.Root)
	}
	switch {
	case discopop.BinDir != "":
		fmt.Fprintf(out, "DiscoPoP %s for LLVM %d is in %s. `discopop-mcp doctor` tests it.\n", toolchain.Version, discopop.LLVM.Major, discopop.BinDir)
		if clangErr != nil && ctx.Err() == nil {
			fmt.Fprintf(out, "gather_data works, but profile_program and the checks do not: %v\n", clangErr)
			return nil
		}
	case cannotBuild && clangErr == nil:
		fmt.Fprintf(out, "DiscoPoP, which only gather_data needs, was left out: %v\n", discopopErr)
		return nil
	}
	return cmp.Or(clangErr, discopopErr)
}
