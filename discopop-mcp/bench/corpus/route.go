package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/servertest"
)

const stepSeconds = 600

// server is an MCP server that offers the route to parallel code.
type server struct {
	name    string
	command func() *exec.Cmd
	setUp   arguments // for initialize_discopop_directory
	// samples says that it takes profile_program's route, on the large input alone.
	samples bool
}

type arguments = servertest.Arguments

func ourServer(scratch string) (server, error) {
	command, err := servertest.Ours(scratch)
	return server{name: "ours", command: command}, err
}

func samplingServer(scratch string) (server, error) {
	command, err := servertest.Ours(scratch)
	return server{name: "sampled", command: command, samples: true}, err
}

func originalServer(scratch string) (server, error) {
	command, err := servertest.Original(scratch)
	// Left to itself it takes plain clang, which may lack OpenMP and fail every trial.
	discopop, _ := toolchain.Find("") // err tells
	return server{name: "original", command: command, setUp: arguments{CC: discopop.LLVM.Clang, CXX: discopop.LLVM.ClangXX}}, err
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
	if s.samples {
		return []step{{"profile_program", arguments{Config: "large", Build: p.buildScript(), Run: "./prog " + p.Tune + "\n"}}}
	}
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
	client, err := servertest.Start(s.command())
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
