// Package fastclock makes a program's clocks run fast, to learn which of the
// numbers that it prints are timings: those change, and results do not.
package fastclock

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/outcheck"
)

//go:embed shim/clocks.c
var source string

// Build compiles the clock library into dir with the C compiler cc, and returns
// the variables that make a run use it. Such a run is an [outcheck.Run] with
// FastClock set. A statically linked program is not affected.
func Build(ctx context.Context, cc, dir string) ([]string, error) {
	library := filepath.Join(dir, "fastclock.so")
	if runtime.GOOS != "linux" {
		return nil, errors.ErrUnsupported
	}
	if strings.ContainsAny(library, " :") {
		return nil, errors.New("LD_PRELOAD cannot name a path with a space or a colon")
	}
	cmd := exec.CommandContext(ctx, cc, "-shared", "-fPIC", fmt.Sprintf("-DRATE=%d", outcheck.FastClockRate),
		"-o", library, "-x", "c", "-", "-ldl")
	cmd.Stdin = strings.NewReader(source)
	if out, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("compiling the fast clock: %w: %s", err, out)
	}
	return []string{"LD_PRELOAD=" + strings.TrimSpace(library+" "+os.Getenv("LD_PRELOAD"))}, nil
}
