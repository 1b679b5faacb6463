// Package local is the backend that uses this machine's gcc and clang, confined.
package local

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/confine"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/proc"
)

// Config holds the operator's limits, which apply to each run of a compiler or analyzer.
type Config struct {
	// Path is searched for programs, before the system's usual directories.
	Path           string
	Timeout        time.Duration
	MemoryBytes    int64
	MaxConcurrency int
	// Roots are the directories whose files may be compiled, within ProjectTimeout and ProjectMemoryBytes.
	Roots              project.Roots
	ProjectTimeout     time.Duration
	ProjectMemoryBytes int64
}

// Backend implements backend.Backend and backend.Project.
type Backend struct {
	config  Config
	run     runner
	slots   chan struct{}
	machine func() *machine
	project *project.Project
	cache   cache
}

type runner func(context.Context, confine.Policy, proc.Spec) (proc.Result, error)

// New fails where compilers cannot be confined. It looks for them on first use.
func New(ctx context.Context, config Config) (*Backend, error) {
	sandbox, err := confine.New(ctx)
	if err != nil {
		return nil, fmt.Errorf("the local backend does not run a compiler unconfined, and %w. Use --backend remote with a Compiler Explorer that you trust", err)
	}
	if !sandbox.Hides {
		slog.Warn("user namespaces are unavailable: compilers cannot read your files, but can tell whether one exists")
	}
	go removeAbandoned()
	return newBackend(config, sandbox.Run), nil
}

func newBackend(config Config, run runner) *Backend {
	return &Backend{
		config: config, run: run, slots: make(chan struct{}, config.MaxConcurrency),
		machine: sync.OnceValue(func() *machine { return discover(config.Path) }),
		project: project.New(config.Roots, func(flag []string) bool { return checkCompilerFlags(flag) == nil }),
	}
}

// Compilers lists every installed version of gcc and clang.
func (b *Backend) Compilers(context.Context) ([]backend.Compiler, error) {
	m := b.machine()
	if len(m.compilers) == 0 {
		return nil, fault.Newf("no g++ or clang++ was found on this machine").
			Next("Ask the user to install one (apt-get install g++ clang) or to put it on PATH, and to restart this server.")
	}
	var tools []string
	for _, tool := range m.tools {
		tools = append(tools, tool.id)
	}
	compilers := make([]backend.Compiler, len(m.compilers))
	for i, c := range m.compilers {
		compilers[i] = backend.Compiler{
			ID: c.id, Name: hostName + " " + c.kind + " " + c.version, Version: c.version, Categories: []string{c.kind},
			Host: true, InstructionSet: hostInstructionSet, ReleaseTrack: "stable", Tools: tools,
			SupportsRemarks: new(true), SupportsStackUsage: new(c.kind == gcc || c.major() >= 13), SupportsIR: new(c.kind == clang),
		}
	}
	return compilers, nil
}

// Libraries is empty: installed headers need no selection.
func (b *Backend) Libraries(context.Context) ([]backend.Library, error) { return nil, nil }

// Tools lists every installed version of clang-tidy, llvm-mca and include-what-you-use.
func (b *Backend) Tools(context.Context) ([]backend.Tool, error) {
	var tools []backend.Tool
	for _, t := range b.machine().tools {
		tool := backend.Tool{ID: t.id, Name: t.kind + " (" + t.version + ")", Kind: "independent"}
		if t.kind == llvmMCA {
			tool.Kind = "postcompilation"
		}
		tools = append(tools, tool)
	}
	return tools, nil
}

// Fingerprint hashes the request, whose compiler ID holds the compiler's version.
func (b *Backend) Fingerprint(request backend.Request) string {
	if len(request.Arguments) == 0 {
		request.Arguments = nil // [] and null mean the same.
	}
	request.Tools = slices.Clone(request.Tools)
	for i, tool := range request.Tools {
		if len(tool.Arguments) == 0 {
			request.Tools[i].Arguments = nil
		}
	}
	encoded, _ := json.Marshal(request) // Strings and booleans always encode.
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:])
}
