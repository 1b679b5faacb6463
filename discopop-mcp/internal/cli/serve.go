package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/daemon"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tools"
	"github.com/cppmcp/cpp-mcp/pkg/command"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
	"github.com/cppmcp/cpp-mcp/pkg/register"
)

// A client should wait for the tools' own default limit, and the clean-up after it.
const clientTimeout = time.Hour + 5*time.Minute

func daemonFlags() []cli.Flag {
	const category = "Sharing one server between sessions"
	return []cli.Flag{
		&cli.BoolFlag{Name: "daemon", Category: category, Local: true, Usage: "serve on loopback until stopped, in place of stdio"},
		&cli.IntFlag{
			Name: "daemon-port", Value: daemon.DefaultPort, Category: category, Usage: "the `PORT` of the daemon, to serve on or to look at",
			Validator: func(port int) error {
				if port < 1 || port > 65535 {
					return errors.New("a port is from 1 to 65535")
				}
				return nil
			},
		},
	}
}

func serve(ctx context.Context, cmd *cli.Command, server *mcptool.Server) error {
	args, err := serviceArgs(cmd)
	if err != nil {
		return err
	}
	config := daemon.Config{Port: cmd.Int("daemon-port"), Settings: fmt.Sprintf("%s %d %q", server.Version, binarySize(), args)}
	if cmd.Bool("daemon") {
		return daemon.Serve(ctx, server, config)
	}
	slog.Info("Starting DiscoPoP MCP Server (stdio mode)")
	return server.ServeStdio(ctx, daemon.Proxy(server, config))
}

// binarySize tells apart builds of changed sources, which have the same version.
func binarySize() int64 {
	self, _ := os.Executable() // then Stat fails
	info, err := os.Stat(self)
	if err != nil {
		return 0
	}
	return info.Size()
}

// serviceArgs spells the service flags that are not at their defaults, so that they mean the same in any directory.
func serviceArgs(cmd *cli.Command) ([]string, error) {
	var args []string
	for _, flag := range serviceFlags() {
		name := flag.Names()[0]
		switch value := cmd.Value(name); {
		// A memory limit of 0 lifts the default one.
		case !cmd.IsSet(name), name != "memory-limit" && fmt.Sprint(value) == fmt.Sprint(flag.Get()):
		case name == "discopop":
			dir, err := filepath.Abs(cmd.String(name))
			if err != nil {
				return nil, fmt.Errorf("resolve --discopop: %w", err)
			}
			args = append(args, "--discopop", dir)
		case name == "slurm-arg":
			for _, option := range cmd.StringSlice(name) {
				args = append(args, "--slurm-arg="+option)
			}
		default:
			args = append(args, "--"+name, fmt.Sprint(value))
		}
	}
	return args, nil
}

// entry is how a client is to start a server like the one that the flags describe.
func entry(cmd *cli.Command) (register.Server, error) {
	if cmd.Bool("daemon") {
		return register.Server{}, command.Usagef(cmd, "a client starts the stdio server; leave out --daemon, and start that yourself")
	}
	if _, err := newService(cmd); err != nil {
		return register.Server{}, err
	}
	args, err := serviceArgs(cmd)
	if err != nil {
		return register.Server{}, err
	}
	// Clients do not pass on the variables by which DiscoPoP and Slurm are found.
	if venv := os.Getenv("VIRTUAL_ENV"); venv != "" && !slices.Contains(args, "--discopop") {
		if _, err := toolchain.Find(venv); err == nil {
			args = append(args, "--discopop", venv)
		}
	}
	settings := []string{"XDG_DATA_HOME"}
	if cmd.String("runner") == "slurm" {
		settings = append(settings, "SLURM_CONF", "SLURM_CONF_SERVER")
	}
	if cmd.IsSet("daemon-port") {
		args = append(args, "--daemon-port", strconv.Itoa(cmd.Int("daemon-port")))
	}
	server := register.Server{Name: tools.ServerName, Args: args, Settings: settings, Timeout: clientTimeout}
	if !cmd.IsSet("wait-seconds") {
		server.ArgsWithin = func(limit time.Duration) []string {
			return []string{"--wait-seconds", strconv.Itoa(int(limit.Seconds()) * 3 / 4)}
		}
	}
	return server, nil
}
