// Package command is the command line that both servers share.
//
//	func main() { command.Program{Name: "calc-mcp", Server: newServer, Entry: entry}.Main() }
//
// With no arguments a program serves MCP on stdio. It also gets `call`,
// `reference`, --version, --debug and the flags that register it with clients.
// Stdout carries results only. The exit code is 1 after a failure and 2 after
// a mistake in the command line.
package command

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
	"github.com/cppmcp/cpp-mcp/pkg/register"
)

// Program describes one server's command line.
type Program struct {
	Name        string // of the binary
	Usage       string // one line
	Description string
	// Flags are valid before and after any subcommand, unless marked Local.
	Flags []cli.Flag
	// Commands are more subcommands. Each accepts as many arguments as its
	// ArgsUsage names, where [brackets] mark an optional one.
	Commands []*cli.Command
	// Server makes the server that the flags ask for. Its Version is filled in.
	// done, which may be nil, is called before the program exits.
	Server func(context.Context, *cli.Command) (server *mcptool.Server, done func(), err error)
	// Serve, if set, replaces serving on stdio.
	Serve func(context.Context, *cli.Command, *mcptool.Server) error
	// Entry describes the entry that --setup writes. Its Command and FullPath
	// are filled in, and --debug is added to its Args when given.
	Entry func(*cli.Command) (register.Server, error)
}

// ErrReported makes a program fail without another word, for a command that has printed why.
var ErrReported = errors.New("failed")

// usageError is a mistake in the command line.
type usageError struct {
	command *cli.Command
	error
}

// Usagef reports a mistake in cmd's arguments.
func Usagef(cmd *cli.Command, format string, args ...any) error {
	return usageError{cmd, fmt.Errorf(format, args...)}
}

// Main runs the program with the process's arguments, and exits. Its context
// ends on SIGINT, SIGTERM and SIGHUP.
func (p Program) Main() {
	ctx, stop := mcptool.WithSignals(context.Background())
	err := p.root().Run(ctx, os.Args)
	stop()
	if mistake, ok := errors.AsType[usageError](err); ok {
		fmt.Fprintf(os.Stderr, "%s: %v\nRun '%s --help' for usage.\n", p.Name, mistake.error, mistake.command.FullName())
		os.Exit(2)
	}
	if err != nil {
		if !errors.Is(err, ErrReported) {
			fmt.Fprintf(os.Stderr, "%s: %v\n", p.Name, err)
		}
		os.Exit(1)
	}
}

func (p Program) root() *cli.Command {
	root := &cli.Command{
		Name: p.Name, Usage: p.Usage, Description: p.Description,
		Flags: slices.Concat(p.Flags, []cli.Flag{
			&cli.BoolFlag{Name: "debug", Usage: "log in detail on stderr; with --setup, put this flag in the entry"},
			&cli.BoolFlag{Name: "version", Usage: "print the version", Local: true},
		}, setupFlags()),
		Commands:       slices.Concat(p.Commands, []*cli.Command{p.callCommand(), p.referenceCommand()}),
		Action:         p.run,
		ExitErrHandler: func(context.Context, *cli.Command, error) {}, // Main exits
	}
	for _, cmd := range append([]*cli.Command{root}, root.Commands...) {
		// An argument such as a directory may be called "help".
		cmd.HideHelpCommand = cmd != root
		// A comma is ordinary text in a compiler's or a scheduler's argument.
		cmd.DisableSliceFlagSeparator = true
		cmd.OnUsageError = func(_ context.Context, cmd *cli.Command, err error, _ bool) error { return usageError{cmd, err} }
		action := cmd.Action
		cmd.Action = func(ctx context.Context, cmd *cli.Command) error {
			if err := checkArguments(cmd); err != nil {
				return err
			}
			if cmd.Bool("debug") {
				slog.SetLogLoggerLevel(slog.LevelDebug)
			}
			return action(ctx, cmd)
		}
	}
	return root
}

func checkArguments(cmd *cli.Command) error {
	names, given := strings.Fields(cmd.ArgsUsage), cmd.Args().Slice()
	switch {
	case len(given) > 0 && cmd == cmd.Root():
		return Usagef(cmd, "unknown command %q", given[0])
	case len(given) > len(names):
		return Usagef(cmd, "%s takes at most %d arguments but got %d; quote one that has spaces", cmd.Name, len(names), len(given))
	case len(given) < len(names) && !strings.HasPrefix(names[len(given)], "["):
		return Usagef(cmd, "%s needs %s", cmd.Name, names[len(given)])
	}
	return nil
}

func (p Program) run(ctx context.Context, cmd *cli.Command) error {
	if cmd.Bool("version") {
		_, err := fmt.Fprintln(cmd.Writer, p.Name, Version())
		return err
	}
	if handled, err := p.setup(ctx, cmd); handled {
		return err
	}
	return p.withServer(ctx, cmd, func(server *mcptool.Server) error {
		if p.Serve != nil {
			return p.Serve(ctx, cmd, server)
		}
		return server.ServeStdio(ctx)
	})
}

func (p Program) withServer(ctx context.Context, cmd *cli.Command, use func(*mcptool.Server) error) error {
	server, done, err := p.Server(ctx, cmd)
	if err != nil {
		return err
	}
	if done != nil {
		defer done()
	}
	server.Version = Version()
	return use(server)
}
