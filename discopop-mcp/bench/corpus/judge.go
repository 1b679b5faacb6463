package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
)

const (
	timedPairs = 15
	runLimit   = 20 * time.Second
)

// judgement is the truth about the sources that a server left. It comes from plain
// builds, byte comparison and ThreadSanitizer, and shares no code with the trial engine.
type judgement struct {
	Pragmas []string `json:"pragmas,omitempty"`
	Wrong   string   `json:"wrong,omitempty"`
	// Speedup is 1 without pragmas, and 0 if wrong or not timed.
	Speedup float64 `json:"speedup"`
	// Typical is the median speedup of the pairs of runs. It is reported, and decides nothing.
	Typical float64 `json:"typical,omitempty"`
}

// judge compares the sources in dir with p's own, which it builds in scratch.
func judge(ctx context.Context, p program, dir, scratch string, timed bool) (judgement, error) {
	pragmas, misplaced, err := p.changes(dir)
	if err != nil || len(pragmas) == 0 {
		return judgement{Speedup: 1}, err
	}
	j := judgement{Pragmas: pragmas}
	if err := p.copyTo(scratch); err != nil {
		return j, err
	}
	if err := build(ctx, p, scratch, ""); err != nil {
		return j, err
	}
	want, _, err := execute(ctx, p, scratch, 1)
	if err != nil {
		return j, err
	}
	if j.Wrong = findFault(ctx, p, dir, want); j.Wrong == "" && len(misplaced) > 0 {
		j.Wrong = "a pragma on " + misplaced[0]
	}
	if j.Wrong == "" {
		j.Wrong, err = findFaultElsewhere(ctx, p, dir, scratch)
	}
	if j.Wrong != "" || err != nil {
		return j, errors.Join(err, ctx.Err())
	}
	if timed {
		if j.Speedup, j.Typical, err = speedup(ctx, p, scratch, dir); err != nil {
			return j, err
		}
	}
	racy, err := hasRace(ctx, p, dir)
	if racy {
		j.Wrong, j.Speedup, j.Typical = "a data race", 0, 0
	}
	return j, err
}

// hasRace catches a short racy loop whose threads happen to take turns.
func hasRace(ctx context.Context, p program, dir string) (bool, error) {
	checker, err := toolchain.FindClang()
	if err != nil {
		return false, err
	}
	if err := build(ctx, p, dir, "-fopenmp -fsanitize=thread"); err != nil {
		return false, err
	}
	cmd := exec.CommandContext(ctx, filepath.Join(dir, "prog"), strings.Fields(p.Profile)...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "OMP_NUM_THREADS=3", "OMP_WAIT_POLICY=passive", "OMP_TOOL_LIBRARIES="+checker.Archer,
		"TSAN_OPTIONS=ignore_noninstrumented_modules=1 halt_on_error=1 symbolize=0")
	out, err := cmd.CombinedOutput()
	if bytes.Contains(out, []byte("ThreadSanitizer: data race")) {
		return true, nil
	}
	return false, err
}

func findFault(ctx context.Context, p program, dir string, want []byte) string {
	if err := build(ctx, p, dir, "-fopenmp"); err != nil {
		return "does not build"
	}
	for _, threads := range []int{2, 3, 7} {
		got, _, err := execute(ctx, p, dir, threads)
		if err != nil {
			return fmt.Sprintf("fails on %d threads", threads)
		}
		if !bytes.Equal(got, want) {
			return fmt.Sprintf("other output on %d threads", threads)
		}
	}
	return ""
}

// findFaultElsewhere compares on an odd size that no search saw, with gcc and then with
// clang, whose builds stay.
func findFaultElsewhere(ctx context.Context, p program, dir, serialDir string) (string, error) {
	size, err := strconv.Atoi(p.Tune)
	if err != nil {
		return "", err
	}
	p.Tune = strconv.Itoa(size/3 | 1)
	for _, p.withGCC = range []bool{true, false} {
		if err := build(ctx, p, serialDir, ""); err != nil {
			return "", err
		}
		want, _, err := execute(ctx, p, serialDir, 1)
		if err != nil {
			return "", err
		}
		if fault := findFault(ctx, p, dir, want); fault != "" && p.withGCC {
			return fault + ", with gcc at size " + p.Tune, nil
		} else if fault != "" {
			return fault + ", at size " + p.Tune, nil
		}
	}
	return "", nil
}

// speedup compares alternating runs on every core. A virtual machine's cores slow down for seconds at
// a time. That moves the median of the pairs, while the ratio of the best times favours the serial
// program, which needs only one fast core.
func speedup(ctx context.Context, p program, serialDir, parallelDir string) (best, typical float64, err error) {
	var times [2][]time.Duration
	var ratios []float64
	for pair := range timedPairs {
		for i, dir := range []string{serialDir, parallelDir} {
			_, took, err := execute(ctx, p, dir, runtime.NumCPU())
			if err != nil {
				return 0, 0, err
			}
			times[i] = append(times[i], took)
		}
		ratios = append(ratios, times[0][pair].Seconds()/times[1][pair].Seconds())
	}
	slices.Sort(ratios)
	return slices.Min(times[0]).Seconds() / slices.Min(times[1]).Seconds(), ratios[timedPairs/2], nil
}

func build(ctx context.Context, p program, dir, flags string) error {
	llvm, err := toolchain.FindLLVM()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "bash", "-c", p.buildScript())
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "CC="+llvm.Clang, "CXX="+llvm.ClangXX, "CFLAGS="+flags, "CXXFLAGS="+flags)
	if p.withGCC {
		cmd.Env = append(cmd.Env, "CC=gcc", "CXX=g++")
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", p.Name, err, out)
	}
	return nil
}

// execute returns stdout less the lines that start with "time", then the files *.out.
func execute(ctx context.Context, p program, dir string, threads int) (results []byte, took time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, runLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, filepath.Join(dir, "prog"), strings.Fields(p.Tune)...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "OMP_NUM_THREADS="+strconv.Itoa(threads))
	began := time.Now()
	stdout, err := cmd.Output()
	if took = time.Since(began); err != nil {
		return nil, took, fmt.Errorf("running %s: %w", p.Name, err)
	}
	for line := range bytes.Lines(stdout) {
		if !bytes.HasPrefix(line, []byte("time")) {
			results = append(results, line...)
		}
	}
	files, err := filepath.Glob(filepath.Join(dir, "*.out"))
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, took, err
		}
		results = append(results, data...)
	}
	return results, took, err
}
