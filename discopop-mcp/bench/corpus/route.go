package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/toolchain"
	"github.com/cppmcp/cpp-mcp/pkg/mcptest"
)

const stepSeconds = 600

// server is an MCP server that offers the route to parallel code.
type server struct {
	name   string
	binary string
	env    []string
	setUp  arguments // for initialize_discopop_directory
}

func ourServer(scratch string) (server, error) {
	binary, err := mcptest.Build(scratch, "github.com/cppmcp/cpp-mcp/discopop-mcp")
	return server{name: "ours", binary: binary}, err
}

func originalServer(scratch string) (server, error) {
	discopop, err := toolchain.Find("")
	if err != nil {
		return server{}, err
	}
	path, err := discopop.Path(scratch)
	if err != nil {
		return server{}, err
	}
	env, err := discopop.ExplorerEnv()
	return server{
		name: "original", binary: discopop.Command("discopop_mcp_server"), env: append(env, "PATH="+path),
		// Left to itself it takes plain clang, which may lack OpenMP and fail every trial.
		setUp: arguments{CC: discopop.LLVM.Clang, CXX: discopop.LLVM.ClangXX},
	}, err
}

// start names an unused daemon port, so that no daemon of the user's takes the calls.
func (s server) start(ctx context.Context) (*mcptest.Client, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	port := listener.Addr().(*net.TCPAddr).Port
	if err := listener.Close(); err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, s.binary, "--daemon-port", strconv.Itoa(port))
	cmd.Env = append(os.Environ(), s.env...)
	return mcptest.Start(cmd)
}

// arguments holds those of every tool on the route.
type arguments struct {
	Project   string   `json:"project_path"`
	CC        string   `json:"base_cc,omitempty"`
	CXX       string   `json:"base_cxx,omitempty"`
	Config    string   `json:"config_name,omitempty"`
	Script    string   `json:"script_body,omitempty"`
	Hotspots  []string `json:"hotspot_config_names,omitempty"`
	Algorithm string   `json:"algorithm,omitempty"`
	IDs       []string `json:"suggestion_ids,omitempty"`
	Apply     bool     `json:"apply,omitempty"`
	Timeout   int      `json:"timeout_seconds,omitempty"`
}

// routeOptions leave a server to its defaults when zero.
type routeOptions struct {
	algorithm string
	hotspots  bool
}

// journey is what happened on the route.
type journey struct {
	Seconds       float64 `json:"route_seconds"`
	GatherSeconds float64 `json:"gather_seconds"`
	Failure       string  `json:"failure,omitempty"` // a tool's error
	Answer        string  `json:"answer,omitempty"`  // of run_auto_tuning
}

type step struct {
	tool string
	arguments
}

func (s server) gatherSteps(p program, options routeOptions) []step {
	gather := arguments{Config: "small", Timeout: stepSeconds}
	if options.hotspots {
		gather.Hotspots = []string{"small", "large"}
	}
	return []step{
		{"initialize_discopop_directory", s.setUp},
		{"set_compile_script", arguments{Script: p.buildScript()}},
		{"create_execution_configuration", arguments{Config: "small", Script: "./prog " + p.Profile + "\n"}},
		{"create_execution_configuration", arguments{Config: "large", Script: "./prog " + p.Tune + "\n"}},
		{"gather_data", gather},
	}
}

// route takes the copy of p in dir from set-up to applied pragmas, in a new server
// process and with no validate.sh.
func (s server) route(ctx context.Context, p program, dir string, options routeOptions) (j journey, err error) {
	began := time.Now()
	client, err := s.start(ctx)
	if err != nil {
		return j, err
	}
	defer func() { err = errors.Join(err, client.Close()) }()
	tune := step{"run_auto_tuning", arguments{Config: "large", Algorithm: options.algorithm, Apply: true, Timeout: stepSeconds}}
	for _, step := range append(s.gatherSteps(p, options), tune) {
		step.Project = dir
		j.GatherSeconds = time.Since(began).Seconds()
		result, err := client.Call(ctx, step.tool, step.arguments)
		if err != nil {
			return j, fmt.Errorf("%s: %w", step.tool, err)
		}
		if j.Answer = result.Text; result.IsError {
			j.Failure, j.Answer = step.tool+": "+result.Text, ""
			break
		}
	}
	j.Seconds = time.Since(began).Seconds()
	return j, nil
}
