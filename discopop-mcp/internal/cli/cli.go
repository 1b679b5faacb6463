// Package cli is discopop-mcp's command line.
package cli

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/driver"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tools"
	"github.com/cppmcp/cpp-mcp/pkg/command"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
	"github.com/cppmcp/cpp-mcp/pkg/register"
)

// A client should wait as long as the tools' own default limit.
const clientTimeout = time.Hour

// Main runs the program and exits.
func Main() {
	driver.Intercept()
	command.Program{
		Name:        "discopop-mcp",
		Usage:       "make C and C++ faster with OpenMP, and prove it",
		Description: "With no command it serves MCP on stdio.",
		Flags:       serverFlags(),
		Commands:    []*cli.Command{installCommand(), doctorCommand()},
		Server: func(_ context.Context, cmd *cli.Command) (*mcptool.Server, func(), error) {
			service, err := newService(cmd)
			if err != nil {
				return nil, nil, err
			}
			return service.Server(), service.Close, nil
		},
		Serve: func(ctx context.Context, _ *cli.Command, server *mcptool.Server) error {
			slog.Info("Starting DiscoPoP MCP Server (stdio mode)")
			return server.ServeStdio(ctx)
		},
		Entry: entry,
	}.Main()
}

func serverFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "discopop", Usage: "use the DiscoPoP in the Python environment `DIR`", TakesFile: true},
		&cli.StringFlag{Name: "tools", Value: "all", Usage: "`SET` of tools: all, or analysis, which leaves out those that set a project up"},
		&cli.UintFlag{Name: "wait-seconds", Usage: "default of wait_seconds: long calls answer \"running\" after `N` seconds; 0 blocks"},
		&cli.UintFlag{Name: "memory-limit", Usage: "stop a build or run that takes more than `MIB` of memory; 0 is no limit", DefaultText: "half of the memory"},
	}
}

func newService(cmd *cli.Command) (*tools.Service, error) {
	if !slices.Contains([]string{"all", "analysis"}, cmd.String("tools")) {
		return nil, command.Usagef(cmd, "--tools must be all or analysis")
	}
	host := script.Host{Runner: runner.NewLocal(), MemoryLimit: runner.HalfOfMemory}
	if cmd.IsSet("memory-limit") {
		host.MemoryLimit = int64(cmd.Uint("memory-limit")) << 20
	}
	return &tools.Service{Options: tools.Options{
		Host: host, DiscoPoP: cmd.String("discopop"), AnalysisOnly: cmd.String("tools") == "analysis",
		Wait: time.Duration(cmd.Uint("wait-seconds")) * time.Second,
	}}, nil
}

func entry(*cli.Command) (register.Server, error) {
	return register.Server{Name: tools.ServerName, Timeout: clientTimeout}, nil
}
