// Package runner is where commands run: on this machine, or on a cluster's nodes.
// Code above it does not know which, so it passes only paths that every node shares.
package runner

import (
	"context"
	"time"

	"github.com/cppmcp/cpp-mcp/pkg/proc"
)

// Runner lends out nodes. It is safe for concurrent use.
type Runner interface {
	// Width is how many calls of Use can usefully run at once.
	Width() int
	// Use waits for a node, and holds it while work runs. If the node is lost, it
	// calls work again on another, so work must start from scratch each time and
	// must return the errors of [Node.Run], wrapped or not. Waiting is reported as
	// progress, and pauses the clock of a context from [WithTimeLimit].
	// Calls of Use do not nest.
	Use(ctx context.Context, need Need, work func(Node) error) error
}

// Need says how much of a node work needs.
type Need int

const (
	// Shared work, such as a build, may run beside other shared work.
	Shared Need = iota
	// Exclusive work, such as a timing, runs alone.
	Exclusive
)

// Node runs commands one at a time.
type Node interface {
	Name() string
	// Cores is how many cores a command may use.
	Cores() int
	// Run returns once the command's whole process tree is gone. A command that
	// fails or meets a limit is a Result, not an error.
	Run(ctx context.Context, command Command) (Result, error)
}

// Command is a program with its limits. Its stdin is empty.
type Command struct {
	Args []string
	Dir  string
	// Env is the whole environment.
	Env []string
	// Stdout and Stderr are files to create.
	Stdout, Stderr string
	// Timeout counts from the command's own start. Zero is no limit, here and below.
	Timeout     time.Duration
	MemoryLimit int64
	OutputLimit int64
}

// Result is measured on the node.
type Result struct {
	proc.Result
	// MemoryLimit is the limit that applied.
	MemoryLimit int64
	// Contended says that other programs took cores that the command could have used.
	Contended bool
}
