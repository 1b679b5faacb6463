// Package proc runs a process tree within limits, and stops all of it.
//
//	var log proc.Tail
//	result, err := proc.Run(ctx, proc.Spec{Args: []string{"make"}, Env: os.Environ(), Stderr: &log, Timeout: time.Minute})
//
// Each tree runs under a supervisor, which is this same binary: importing the
// package is enough. The supervisor adopts orphans, ends whatever the command
// leaves behind, and kills the tree when this process dies, even by SIGKILL.
// On macOS a descendant that starts its own session escapes; Windows is not supported.
package proc

import (
	"io"
	"time"
)

// Spec is a command and its limits. The command's stdin is empty.
type Spec struct {
	// Args holds the program, looked up in this process's PATH, and its arguments.
	Args []string
	Dir  string
	// Env is the whole environment: nothing is inherited.
	Env []string
	// Stdout and Stderr may be nil. An *os.File is written to directly.
	Stdout, Stderr io.Writer `json:"-"`
	// Timeout and MemoryLimit, in resident bytes of the whole tree, are off when zero.
	// Memory is watched on Linux only.
	Timeout     time.Duration
	MemoryLimit int64
	// OutputLimit stops the tree once a Stdout or Stderr that is a file grows past it.
	OutputLimit int64
	// Grace is the time between SIGTERM and SIGKILL. Zero kills at once.
	Grace time.Duration
	// Namespaces starts the command as root of new user, mount, PID and IPC
	// namespaces. It is for Linux, and fails where the system forbids them.
	Namespaces bool
}

// Stop is the limit that ended a run.
type Stop string

// The limits. A command that ended by itself has the empty Stop.
const (
	StopTimeout Stop = "timeout"
	StopMemory  Stop = "memory"
	StopOutput  Stop = "output"
)

// Result describes a run that started.
type Result struct {
	// ExitCode is 128 plus the signal's number for a command that a signal ended.
	ExitCode int
	Stopped  Stop
	// Wall and CPU are measured by the supervisor, so they leave out its start.
	Wall, CPU time.Duration
	// PeakMemory is the largest resident size of one process, in bytes.
	PeakMemory int64
}

// OK reports a run that ended by itself with code 0.
func (r Result) OK() bool { return r.ExitCode == 0 && r.Stopped == "" }
