// Package cli is discopop-mcp's command line.
package cli

import (
	"context"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/compiler"
	"github.com/cppmcp/cpp-mcp/pkg/command"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
)

// Main runs the program and exits.
func Main() {
	compiler.Intercept()
	command.Program{
		Name:        "discopop-mcp",
		Usage:       "make C and C++ faster with OpenMP, and prove it",
		Description: "With no command it serves MCP on stdio.",
		Flags:       slices.Concat(serviceFlags(), daemonFlags()),
		Commands:    []*cli.Command{profileCommand(), tuneCommand(), verifyCommand(), reportCommand(), installCommand(), doctorCommand(), workerCommand()},
		Server: func(_ context.Context, cmd *cli.Command) (*mcptool.Server, func(), error) {
			service, err := newService(cmd)
			if err != nil {
				return nil, nil, err
			}
			return service.Server(), service.Close, nil
		},
		Serve: serve,
		Entry: entry,
	}.Main()
}
