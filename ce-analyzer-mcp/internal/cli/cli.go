// Package cli is the command line: it reads the operator's settings and chooses the backend.
package cli

import (
	"context"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/local"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/remote"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/tools"
	"github.com/cppmcp/cpp-mcp/pkg/command"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
	"github.com/cppmcp/cpp-mcp/pkg/register"
)

const (
	remoteBackend = "remote"
	localBackend  = "local"
	rootFlag      = "project-root"
	// clientTimeout covers a catalogue fetch and a comparison whose cases have to queue.
	clientTimeout = 3 * time.Minute
	// projectClientTimeout covers a real unit that compiles until its own limit.
	projectClientTimeout = 11 * time.Minute
)

// Main runs the program, and exits.
func Main() {
	// Little stays alive between calls, so collecting early is cheap, and some clients run a server for each thread.
	debug.SetGCPercent(70)
	command.Program{
		Name:  tools.Name,
		Usage: "an MCP server that shows what C++ compilers make of your code",
		Description: "By default source goes to the Compiler Explorer at CE_API_BASE_URL, which is the public\n" +
			"https://godbolt.org/ unless you set it. With --backend local it stays on this machine.",
		Flags: []cli.Flag{&cli.StringFlag{
			Name: "backend", Sources: cli.EnvVars(backendVariable), DefaultText: remoteBackend,
			Usage: "`KIND` is remote (Compiler Explorer) or local (this machine's gcc and clang, confined; Linux)",
		}, &cli.StringSliceFlag{
			Name:  rootFlag,
			Usage: "let tools compile the files under `DIR` by path; repeatable, and needs --backend local [$" + rootsVariable + "]",
		}},
		Server: newServer,
		Entry:  newEntry,
	}.Main()
}

// choices are what the command line decides.
type choices struct {
	local bool
	roots project.Roots
}

// choose refuses a misspelt backend, since falling back would send private source away.
func choose(cmd *cli.Command) (choices, error) {
	kind := cmd.String("backend")
	if kind != "" && kind != remoteBackend && kind != localBackend {
		return choices{}, command.Usagef(cmd, "--backend and %s must be %s or %s", backendVariable, remoteBackend, localBackend)
	}
	dirs := cmd.StringSlice(rootFlag)
	if len(dirs) == 0 {
		env := environment{lookup: os.LookupEnv}
		dirs = slices.DeleteFunc(filepath.SplitList(env.text(rootsVariable, "")), func(dir string) bool { return dir == "" })
	}
	if len(dirs) > 0 && kind != localBackend {
		return choices{}, command.Usagef(cmd, "--%s and %s need --backend %s, so that the project's files stay on this machine", rootFlag, rootsVariable, localBackend)
	}
	roots, err := project.NewRoots(dirs)
	if err != nil {
		return choices{}, command.Usagef(cmd, "%w", err)
	}
	return choices{kind == localBackend, roots}, nil
}

func newServer(ctx context.Context, cmd *cli.Command) (*mcptool.Server, func(), error) {
	chosen, err := choose(cmd)
	if err != nil {
		return nil, nil, err
	}
	env := environment{lookup: os.LookupEnv}
	s := env.read()
	if err := env.err(); err != nil {
		return nil, nil, err
	}
	config := tools.Config{MetadataTTL: s.metadataTTL, Privacy: "No tool reads your files. "}
	if !chosen.local {
		s.remote.UserAgent = tools.Name + "/" + command.Version()
		config.Backend = remote.New(s.remote)
		config.Privacy += "Source is sent to the Compiler Explorer at " + s.remote.BaseURL.Host + ": send nothing that its operator may not see."
		return tools.NewServer(config), nil, nil
	}
	s.local.Path, s.local.Roots = os.Getenv("PATH"), chosen.roots
	machine, err := local.New(ctx, s.local)
	if err != nil {
		return nil, nil, err
	}
	if config.Backend = machine; len(chosen.roots) > 0 {
		config.Project = machine
		config.Privacy = "For a file under " + project.Few(chosen.roots) + ", pass `path` in place of its text. Nothing is written there. "
	}
	config.Privacy += "Source stays on this machine, so shortlinks and opcode documentation are unavailable."
	return tools.NewServer(config), nil, nil
}

func newEntry(cmd *cli.Command) (register.Server, error) {
	chosen, err := choose(cmd)
	if err != nil {
		return register.Server{}, err
	}
	env := environment{lookup: os.LookupEnv}
	env.read()
	entry := register.Server{
		Name: "ce-analyzer", Timeout: clientTimeout, Secrets: []string{tokenVariable},
		Settings: slices.DeleteFunc(env.names, func(name string) bool { return name == tokenVariable }),
	}
	// As arguments the choices cannot get lost on the way, which variables can.
	if chosen.local {
		entry.Args, entry.Secrets = []string{"--backend", localBackend}, nil
	}
	for _, root := range chosen.roots {
		entry.Args, entry.Timeout = append(entry.Args, "--"+rootFlag, root), projectClientTimeout
	}
	return entry, env.err()
}
