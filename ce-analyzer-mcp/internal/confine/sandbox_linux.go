package confine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	llsyscall "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"github.com/cppmcp/cpp-mcp/pkg/proc"
)

const (
	helperArgument = "--become-confined-program"
	// helperFailed is the helper's exit code if it could not confine itself. Compilers use small codes.
	helperFailed = 125
)

// order is what the helper is told.
type order struct {
	Policy
	Hide bool
}

// New tries confinement out, and fails with the reason where it does not work.
func New(ctx context.Context) (Sandbox, error) {
	if _, err := llsyscall.LandlockGetABIVersion(); err != nil {
		return Sandbox{}, fmt.Errorf("this kernel offers no Landlock (%w); it needs Linux 5.13 or later, with landlock in the lsm= boot list and not blocked by a container", err)
	}
	dir, err := os.MkdirTemp("", "ce-analyzer-")
	if err != nil {
		return Sandbox{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	policy := Policy{Work: filepath.Join(dir, "work"), Spare: filepath.Join(dir, "spare")}
	if err := errors.Join(os.Mkdir(policy.Work, 0o700), os.Mkdir(policy.Spare, 0o700)); err != nil {
		return Sandbox{}, err
	}
	for _, sandbox := range []Sandbox{{Hides: true}, {}} {
		var log proc.Tail
		// Without a program the helper stops once it is confined.
		if _, err = sandbox.Run(ctx, policy, proc.Spec{Dir: policy.Work, Stderr: &log, Timeout: time.Minute}); err == nil {
			return sandbox, nil
		}
		err = fmt.Errorf("%w: %s", err, strings.TrimSpace(log.String()))
	}
	return Sandbox{}, err
}

// Run is proc.Run under policy. spec.Args[0] must be an absolute path.
func (s Sandbox) Run(ctx context.Context, policy Policy, spec proc.Spec) (proc.Result, error) {
	encoded, err := json.Marshal(order{policy, s.Hides})
	if err != nil {
		return proc.Result{}, err
	}
	spec.Args, spec.Namespaces = append([]string{"/proc/self/exe", helperArgument, string(encoded)}, spec.Args...), s.Hides
	result, err := proc.Run(ctx, spec)
	if err == nil && (result.ExitCode == helperFailed || len(spec.Args) == 3 && !result.OK()) {
		err = errors.New("confinement could not be set up")
	}
	return result, err
}
