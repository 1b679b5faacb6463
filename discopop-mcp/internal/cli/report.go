package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/urfave/cli/v3"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/report"
	"github.com/cppmcp/cpp-mcp/pkg/command"
)

func reportCommand() *cli.Command {
	return &cli.Command{
		Name: "report", ArgsUsage: "DIR", Usage: "write a project's hot loops and last tuning as one HTML page",
		Flags: []cli.Flag{&cli.StringFlag{
			Name: "output", Aliases: []string{"o"}, Usage: "write to `FILE`", DefaultText: "DIR/.discopop/report.html", TakesFile: true,
		}},
		Action: func(_ context.Context, cmd *cli.Command) error {
			p, err := project.Open(cmd.Args().First())
			if err != nil {
				return err
			}
			var page bytes.Buffer
			if err := report.Write(&page, p, command.Version()); err != nil {
				return err
			}
			file := cmp.Or(cmd.String("output"), p.Path("report.html"))
			if err := os.WriteFile(file, page.Bytes(), 0o666); err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.Root().Writer, "Wrote %s\n", file)
			return err
		},
	}
}
