package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v3"

	"github.com/cppmcp/cpp-mcp/pkg/register"
)

func setupFlags() []cli.Flag {
	const category = "Registering with a client"
	return []cli.Flag{
		&cli.StringFlag{Name: "setup", Category: category, Local: true, OnlyOnce: true, Usage: "add this server to `CLIENT`: " + strings.Join(register.IDs(), ", ")},
		&cli.BoolFlag{Name: "setup-all", Category: category, Local: true, Usage: "add it to every client that is installed"},
		&cli.StringFlag{Name: "verify", Category: category, Local: true, OnlyOnce: true, Usage: "start the command in `CLIENT`'s entry and list its tools"},
		&cli.BoolFlag{Name: "status", Category: category, Local: true, Usage: "show which clients have an entry"},
		&cli.StringFlag{Name: "remove", Category: category, Local: true, OnlyOnce: true, Usage: "take the entry out of `CLIENT`"},
		&cli.BoolFlag{Name: "full-path", Category: category, Local: true, Usage: "write the command's full path even if it is on PATH"},
		&cli.BoolFlag{Name: "verbose", Aliases: []string{"v"}, Category: category, Local: true, Usage: "show details"},
	}
}

// registrar carries out the set-up flags.
type registrar struct {
	program string
	server  register.Server
	verbose bool
	out     io.Writer
}

// setup does what the set-up flags ask for. Without one, handled is false.
func (p Program) setup(ctx context.Context, cmd *cli.Command) (handled bool, err error) {
	var actions []string
	for _, name := range []string{"setup", "setup-all", "verify", "status", "remove"} {
		if value := cmd.Value(name); cmd.IsSet(name) && value != false {
			actions = append(actions, name)
		}
	}
	switch {
	case len(actions) > 1:
		return true, Usagef(cmd, "--%s and --%s do not go together", actions[0], actions[1])
	case len(actions) == 0 && cmd.Bool("full-path"):
		return true, Usagef(cmd, "--full-path needs --setup or --setup-all")
	case len(actions) == 0:
		return false, nil
	}
	r := registrar{program: p.Name, verbose: cmd.Bool("verbose"), out: cmd.Writer}
	if r.server, err = p.entry(cmd); err != nil {
		return true, err
	}
	action := actions[0]
	switch action {
	case "status":
		return true, r.status()
	case "setup-all":
		return true, r.setupAll()
	}
	client, err := register.Lookup(cmd.String(action))
	switch {
	case err != nil:
		return true, Usagef(cmd, "%w", err)
	case action == "setup":
		return true, r.setup(client)
	case action == "verify":
		return true, r.verify(ctx, client)
	default:
		return true, r.remove(client)
	}
}

func (p Program) entry(cmd *cli.Command) (register.Server, error) {
	server, err := p.Entry(cmd)
	if err != nil {
		return server, err
	}
	if server.Command, err = os.Executable(); err != nil {
		return server, fmt.Errorf("find this program: %w", err)
	}
	server.FullPath = cmd.Bool("full-path")
	if cmd.Bool("debug") {
		server.Args = append(server.Args, "--debug")
	}
	return server, nil
}

func (r registrar) printf(format string, args ...any) { fmt.Fprintf(r.out, format+"\n", args...) }

func (r registrar) setup(client register.Client) error {
	if strings.Contains(filepath.ToSlash(r.server.Command), "/go-build") {
		return errors.New("a binary made by `go run` does not last; `go install` it and run that one")
	}
	change, err := client.Setup(r.server)
	if err != nil {
		return err
	}
	if change.Changed {
		r.printf("%s: wrote %s. Restart it, or check first with `%s --verify %s`.", client.Title, change.File, r.program, client.ID)
	} else {
		r.printf("%s: %s is up to date.", client.Title, change.File)
	}
	for _, note := range change.Notes {
		r.printf("  %s", note)
	}
	if entry, err := client.Entry(r.server); err == nil && r.verbose {
		r.printf("  command: %q", entry.Command)
	}
	return nil
}

func (r registrar) setupAll() error {
	var failures []error
	installed := 0
	for _, client := range register.Clients() {
		if client.Installed() {
			installed++
			failures = append(failures, r.setup(client))
		} else if r.verbose {
			r.printf("%s: not installed.", client.Title)
		}
	}
	if installed == 0 {
		return fmt.Errorf("no client seems to be installed; name one with --setup: %s", strings.Join(register.IDs(), ", "))
	}
	return errors.Join(failures...)
}

func (r registrar) verify(ctx context.Context, client register.Client) error {
	answer, err := client.Verify(ctx, r.server)
	if err != nil {
		return err
	}
	r.printf("%s: the entry starts %s %s, which lists %d tools:", client.Title, answer.Name, answer.Version, len(answer.Tools))
	r.printf("  %s", strings.Join(answer.Tools, ", "))
	if entry, err := client.Entry(r.server); err == nil && r.verbose {
		r.printf("  file: %s\n  command: %q", entry.File, entry.Command)
	}
	return nil
}

func (r registrar) remove(client register.Client) error {
	change, err := client.Remove(r.server)
	switch {
	case err != nil:
		return err
	case change.Changed:
		r.printf("%s: removed the entry from %s. Restart it.", client.Title, change.File)
	default:
		r.printf("%s: %s has no entry.", client.Title, change.File)
	}
	return nil
}

func (r registrar) status() error {
	table := tabwriter.NewWriter(r.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CLIENT\tINSTALLED\tENTRY\tFILE")
	for _, client := range register.Clients() {
		installed := "no"
		if client.Installed() {
			installed = "yes"
		}
		entry, err := client.Entry(r.server)
		state, detail := entryState(entry), entry.File
		if err != nil {
			state, detail = "unreadable", err.Error()
		} else if r.verbose && entry.Present {
			detail += fmt.Sprintf(" %q", entry.Command)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", client.ID, installed, state, detail)
	}
	return table.Flush()
}

func entryState(entry register.Entry) string {
	switch {
	case !entry.Present:
		return "none"
	case entry.Disabled:
		return "switched off"
	case len(entry.Command) == 0:
		return "no command"
	}
	if _, err := exec.LookPath(entry.Command[0]); err != nil {
		return "command not found"
	}
	return "configured"
}
