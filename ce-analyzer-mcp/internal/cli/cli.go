// Package cli is the command line: it reads the operator's settings and chooses the backend.
package cli

import (
	"context"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/local"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/remote"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/tools"
	"github.com/cppmcp/cpp-mcp/pkg/command"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
	"github.com/cppmcp/cpp-mcp/pkg/register"
)

const (
	remoteBackend = "remote"
	localBackend  = "local"
	// clientTimeout covers a catalogue fetch and a comparison whose cases have to queue.
	clientTimeout = 3 * time.Minute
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
		}},
		Server: newServer,
		Entry:  newEntry,
	}.Main()
}

// isLocal refuses a misspelling, since falling back would send private source away.
func isLocal(cmd *cli.Command) (bool, error) {
	kind := cmd.String("backend")
	if kind != "" && kind != remoteBackend && kind != localBackend {
		return false, command.Usagef(cmd, "--backend and %s must be %s or %s", backendVariable, remoteBackend, localBackend)
	}
	return kind == localBackend, nil
}

func newServer(ctx context.Context, cmd *cli.Command) (*mcptool.Server, func(), error) {
	useLocal, err := isLocal(cmd)
	if err != nil {
		return nil, nil, err
	}
	env := environment{lookup: os.LookupEnv}
	s := env.read()
	if err := env.err(); err != nil {
		return nil, nil, err
	}
	if !useLocal {
		s.remote.UserAgent = tools.Name + "/" + command.Version()
		return tools.NewServer(remote.New(s.remote), s.metadataTTL,
			"Source is sent to the Compiler Explorer at "+s.remote.BaseURL.Host+": send nothing that its operator may not see."), nil, nil
	}
	machine, err := local.New(ctx, local.Config{
		Path: os.Getenv("PATH"), Timeout: s.localTimeout, MemoryBytes: s.localMemory, MaxConcurrency: s.maxConcurrency,
	})
	if err != nil {
		return nil, nil, err
	}
	return tools.NewServer(machine, s.metadataTTL,
		"Source stays on this machine, so shortlinks and opcode documentation are unavailable."), nil, nil
}

func newEntry(cmd *cli.Command) (register.Server, error) {
	useLocal, err := isLocal(cmd)
	if err != nil {
		return register.Server{}, err
	}
	env := environment{lookup: os.LookupEnv}
	env.read()
	entry := register.Server{
		Name: "ce-analyzer", Timeout: clientTimeout, Secrets: []string{tokenVariable},
		Settings: slices.DeleteFunc(env.names, func(name string) bool { return name == tokenVariable }),
	}
	// As an argument the choice cannot get lost on the way, which a variable can.
	if useLocal {
		entry.Args, entry.Secrets = []string{"--backend", localBackend}, nil
	}
	return entry, env.err()
}
