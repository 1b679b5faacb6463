//go:build !linux

package confine

import (
	"context"
	"errors"

	"github.com/cppmcp/cpp-mcp/pkg/proc"
)

var errNotLinux = errors.New("a compiler can be confined only on Linux")

// New fails, since there is no confinement on this system.
func New(context.Context) (Sandbox, error) { return Sandbox{}, errNotLinux }

// Run fails, since there is no confinement on this system.
func (Sandbox) Run(context.Context, Policy, proc.Spec) (proc.Result, error) {
	return proc.Result{}, errNotLinux
}
