// Package perturb changes one thing under a running program, by a preloaded library, to learn
// which of the numbers that it prints depend on it: the speed of its clocks, or how it rounds.
package perturb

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
	"time"
)

// Kind is what a run has changed.
type Kind string

// The changes.
const (
	FastClock Kind = "clock"
	RoundUp   Kind = "up"
	RoundDown Kind = "down"
)

const (
	rate        = 10
	libraryName = "libdiscopop-perturb.so"
)

// Shown is about the most that the fast clock shows for a run of that length. Its jumps
// add up to the ten minutes in some ten million readings.
func Shown(wall time.Duration) time.Duration { return rate*wall + 10*time.Minute }

var (
	//go:embed shim/start.c
	startSource string
	//go:embed shim/clocks.c
	clockSource string
)

// Library is the compiled library for one kind of change.
type Library struct{ dir string }

// Build compiles a library into dir, which it makes, with the C compiler cc.
func Build(ctx context.Context, cc, dir string, kind Kind) (Library, error) {
	if runtime.GOOS != "linux" {
		return Library{}, errors.New("it needs Linux")
	}
	source, flag := startSource+clockSource, fmt.Sprintf("-DRATE=%d", rate)
	if kind != FastClock {
		source, flag = startSource, map[Kind]string{RoundUp: "-DROUNDING=FE_UPWARD", RoundDown: "-DROUNDING=FE_DOWNWARD"}[kind]
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return Library{}, err
	}
	cmd := exec.CommandContext(ctx, cc, "-shared", "-fPIC", flag, "-o", filepath.Join(dir, libraryName), "-x", "c", "-", "-ldl", "-lm")
	cmd.Stdin = strings.NewReader(source)
	if out, err := cmd.CombinedOutput(); err != nil {
		first, _, _ := strings.Cut(string(out), "\n")
		return Library{}, fmt.Errorf("its library does not compile (%w) %s", err, first)
	}
	return Library{dir}, nil
}

// Env returns the variables that make a run use the library. They add to the values that inherited
// gives. The programs that matter are those below root, a path without symbolic links.
func (l Library) Env(root string, inherited func(name string) string) []string {
	env := []string{"DISCOPOP_MCP_PERTURB_ROOT=" + root + "/", "DISCOPOP_MCP_PERTURB_PROOF=" + l.proof()}
	library := filepath.Join(l.dir, libraryName)
	if strings.Contains(library, " ") { // LD_PRELOAD is split at spaces, and the search path is not.
		library = libraryName
		env = append(env, "LD_LIBRARY_PATH="+strings.TrimSuffix(l.dir+":"+inherited("LD_LIBRARY_PATH"), ":"))
	}
	return append(env, "LD_PRELOAD="+strings.TrimSpace(library+" "+inherited("LD_PRELOAD")))
}

func (l Library) proof() string { return filepath.Join(l.dir, "loaded") }

// Reached reports whether a program below the root has loaded the library since the last call.
// One that is linked statically does not, nor one whose script replaces the variables.
func (l Library) Reached() bool { return os.Remove(l.proof()) == nil }
