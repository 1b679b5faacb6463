// Command rewrites takes each program of the rewrites' test archives through one
// `discopop-mcp tune --apply`, times the result against the original on two
// threads, and prints a Markdown table. Run it from the repository's root.
//
// It exits 1 if a program's output changed, or if one was not made fast enough.
package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/servertest"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion/patch"
)

const (
	archives = "discopop-mcp/internal/analysis/rewrite/testdata"
	// wanted is the least speedup that counts, and pairs the number of runs of each version.
	wanted = 1.4
	pairs  = 5
)

type benchmark struct {
	binary, scratch string
	llvm            toolchain.LLVM
}

func main() {
	only := flag.String("only", "", "regular expression for the programs to run")
	binary := flag.String("binary", "", "discopop-mcp to use, instead of building it")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *only, *binary)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "rewrites:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, only, binary string) error {
	selected, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	b := benchmark{binary: binary}
	if b.llvm, err = toolchain.FindLLVM(); err != nil {
		return err
	}
	if b.scratch, err = os.MkdirTemp("", "rewrites-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	if binary == "" {
		if b.binary, err = servertest.Build(b.scratch); err != nil {
			return err
		}
	}
	paths, _ := filepath.Glob(archives + "/*/*.txtar")
	if len(paths) == 0 {
		return errors.New("no programs found; run this from the repository's root")
	}
	fmt.Println("| Program | Standard | Applied | Speedup | `tune` took |\n| --- | --- | --- | --- | --- |")
	var failures []error
	for _, path := range paths {
		if name := strings.TrimSuffix(strings.TrimPrefix(path, archives+"/"), ".txtar"); selected.MatchString(name) && ctx.Err() == nil {
			if err := b.measure(ctx, name, path); err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", name, err))
			}
		}
	}
	return errors.Join(append(failures, ctx.Err())...)
}

func (b benchmark) measure(ctx context.Context, name, path string) error {
	archive, err := txtar.ParseFile(path)
	if err != nil {
		return err
	}
	std, size, source := field(archive, "std"), field(archive, "bench"), archive.Files[0]
	if size == "" {
		return nil
	}
	dir, variable, compiler := filepath.Join(b.scratch, name), "$CC", b.llvm.Clang
	if strings.Contains(std, "++") {
		variable, compiler = "$CXX", b.llvm.ClangXX
	}
	if err := project.WriteFile(filepath.Join(dir, source.Name), source.Data, 0o644); err != nil {
		return err
	}
	flags := []string{"-std=" + std, "-O2", source.Name, "-lm", "-o"}
	if _, err := command(ctx, dir, compiler, append(flags, "../before")...); err != nil {
		return err
	}
	start := time.Now()
	build := variable + " " + strings.Join(flags, " ") + " app"
	if _, err := command(ctx, dir, b.binary, "tune", "--apply", "--threads", "2", "--build", build, "--run", "./app "+size, "."); err != nil {
		return err
	}
	took := time.Since(start)
	if _, err := command(ctx, dir, compiler, append(flags, "../after", "-fopenmp", "-Wl,-rpath,"+filepath.Join(b.llvm.Root, "lib"))...); err != nil {
		return err
	}
	speedup, err := compare(ctx, dir, size)
	if err != nil {
		return err
	}
	kinds, err := applied(dir)
	fmt.Printf("| %s | %s | %s | %.2fx | %.0f s |\n", name, std, strings.Join(kinds, ", "), speedup, took.Seconds())
	if err == nil && speedup < wanted {
		return fmt.Errorf("only %.2fx", speedup)
	}
	return err
}

func field(archive *txtar.Archive, name string) string {
	if match := regexp.MustCompile(`(?m)^` + name + `: (.*)$`).FindSubmatch(archive.Comment); match != nil {
		return string(match[1])
	}
	return ""
}

// compare runs both versions in turn, and returns the median ratio of their times.
func compare(ctx context.Context, dir, size string) (float64, error) {
	var ratios []float64
	for range pairs {
		var outputs [2][]byte
		var seconds [2]float64
		for i, program := range []string{"../before", "../after"} {
			start := time.Now()
			out, err := command(ctx, dir, program, size)
			if err != nil {
				return 0, err
			}
			outputs[i], seconds[i] = out, time.Since(start).Seconds()
		}
		if !bytes.Equal(outputs[0], outputs[1]) {
			return 0, errors.New("the output changed")
		}
		ratios = append(ratios, seconds[0]/seconds[1])
	}
	slices.Sort(ratios)
	return ratios[pairs/2], nil
}

// applied returns the kinds of the suggestions that are in a project's sources.
func applied(dir string) (kinds []string, err error) {
	p, err := project.Open(dir)
	if err != nil {
		return nil, err
	}
	state := patch.Load(p)
	all, err := suggestion.Load(p)
	for _, s := range all {
		if kind := cmp.Or(string(s.Kind), "pragma"); slices.Contains(state.Applied, s.ID) && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds, err
}

func command(ctx context.Context, dir, name string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), "OMP_NUM_THREADS=2"), &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", filepath.Base(name), err, stderr.Bytes())
	}
	return out, nil
}
