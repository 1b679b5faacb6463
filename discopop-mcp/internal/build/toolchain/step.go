package toolchain

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/pkg/proc"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

const tailBytes = 1500

// step is a command of the installer or the doctor.
type step struct {
	argv   []string
	dir    string
	env    []string  // overrides ours
	output io.Writer // gets stdout and stderr; may be nil
}

// run fails with the end of the command's output unless it exits 0.
func (s step) run(ctx context.Context) error {
	var end proc.Tail
	output := io.Writer(&end)
	if s.output != nil {
		output = io.MultiWriter(&end, s.output)
	}
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.ContainsFunc(s.env, func(override string) bool { return strings.HasPrefix(override, name+"=") })
	})
	result, err := proc.Run(ctx, proc.Spec{Args: s.argv, Dir: s.dir, Env: append(inherited, s.env...), Stdout: output, Stderr: output})
	if err == nil && !result.OK() {
		return fmt.Errorf("exit code %d: %s", result.ExitCode, tail(end.String()))
	}
	return err
}

func tail(output string) string { return strings.TrimSpace(sanitize.Tail(output, tailBytes)) }
