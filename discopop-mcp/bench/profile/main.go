// Command profile measures what `discopop-mcp profile` costs, beside one plain build and one plain
// run of the same program, and prints a row of a Markdown table. The program is a directory, or generated:
//
//	go run ./discopop-mcp/bench/profile -dir XSBench -build 'make CC="$CC"' -run './XSBench -s small'
//	go run ./discopop-mcp/bench/profile -lines 100000
//
// The plain build uses clang, unless $CC and $CXX are set. It exits 1 if the cost is above four builds and ten runs, or above ten times the run's memory and 500 MB.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/servertest"
)

type program struct {
	dir, build, run string
	lines           int
}

func main() {
	var p program
	flag.StringVar(&p.dir, "dir", "", "the program's directory, which is copied")
	flag.StringVar(&p.build, "build", `make CC="$CC"`, "the build command")
	flag.StringVar(&p.run, "run", "./program", "the run command")
	flag.IntVar(&p.lines, "lines", 10000, "without -dir, generate a C project of this many lines")
	binary := flag.String("binary", "", "the discopop-mcp to measure, in place of a fresh build")
	flag.Parse()
	if err := run(context.Background(), p, *binary); err != nil {
		fmt.Fprintln(os.Stderr, "profile:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, p program, binary string) error {
	clang, err := toolchain.FindClang()
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "profile-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if binary == "" {
		if binary, err = servertest.Build(scratch); err != nil {
			return err
		}
	}
	if p.dir == "" {
		p.dir = filepath.Join(scratch, fmt.Sprint(p.lines, " lines"))
		if err := generate(p.dir, p.lines); err != nil {
			return err
		}
	}
	plain, profiled := filepath.Join(scratch, "plain"), filepath.Join(scratch, "profiled")
	if err := errors.Join(os.CopyFS(plain, os.DirFS(p.dir)), os.CopyFS(profiled, os.DirFS(p.dir))); err != nil {
		return err
	}
	env := []string{"CC=" + cmp.Or(os.Getenv("CC"), clang.Clang), "CXX=" + cmp.Or(os.Getenv("CXX"), clang.ClangXX), "OMP_NUM_THREADS=1"}
	build, err := measure(ctx, plain, env, "sh", "-c", p.build)
	if err != nil {
		return err
	}
	once, _ := measure(ctx, plain, env, "sh", "-c", p.run) // Some exit non-zero by design.
	ours, err := measure(ctx, profiled, nil, binary, "profile", "--build", p.build, "--run", p.run, ".")
	if err != nil {
		return err
	}
	allowed := cost{4*build.wall + 10*once.wall, 4*build.cpu + 10*once.cpu, 10*once.megabytes + 500}
	fmt.Println("| program | build | run | profile | allowed | run's memory | profile's |\n|---|--:|--:|--:|--:|--:|--:|")
	fmt.Printf("| %s | %s | %s | %s | %s | %d MB | %d MB |\n", filepath.Base(p.dir), build, once, ours, allowed, once.megabytes, ours.megabytes)
	if ours.wall > allowed.wall || ours.megabytes > allowed.megabytes {
		return errors.New("the cost is above what is allowed")
	}
	return nil
}

type cost struct {
	wall, cpu time.Duration
	// megabytes is the peak of the largest process.
	megabytes int64
}

// String gives the elapsed time, and the CPU time in parentheses.
func (c cost) String() string { return fmt.Sprintf("%.1f (%.1f) s", c.wall.Seconds(), c.cpu.Seconds()) }

func measure(ctx context.Context, dir string, env []string, name string, args ...string) (cost, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	start := time.Now()
	out, err := cmd.CombinedOutput()
	spent := cost{wall: time.Since(start)}
	if cmd.ProcessState != nil {
		spent.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
			spent.megabytes = usage.Maxrss >> 10
		}
	}
	if err != nil {
		return spent, fmt.Errorf("%q: %w: %s", args, err, out[max(len(out)-2000, 0):])
	}
	return spent, nil
}
