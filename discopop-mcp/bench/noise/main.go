// Command noise runs searches while a busy loop switches on and off on one core, and
// times whatever they select again without it. It fails if a selection is slower then.
package main

import (
	"context"
	_ "embed"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/servertest"
)

//go:embed testdata/sweeps.c
var source string

// cells are the program's sizes. They lie around the one at which parallel loops break even.
var cells = []int{1000, 3000, 8000, 20000, 200000}

const pairs = 21

func main() {
	searches := flag.Int("searches", 20, "number of searches")
	seed := flag.Uint64("seed", 1, "seed for the busy loop's spells")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *searches, rand.New(rand.NewPCG(*seed, 0)))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "noise:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, searches int, random *rand.Rand) error {
	scratch, err := os.MkdirTemp("", "noise-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	binary, err := servertest.Build(scratch)
	if err != nil {
		return err
	}
	fmt.Println("| Cells | The search said | Timed again |\n|--:|---|--:|")
	selected, slower := 0, 0
	for i := range searches {
		dir, size := filepath.Join(scratch, strconv.Itoa(i)), strconv.Itoa(cells[i%len(cells)])
		said, err := search(ctx, binary, dir, size, random)
		if err != nil {
			return err
		}
		again := ""
		if tuned, err := os.ReadFile(filepath.Join(dir, "main.c")); err != nil {
			return err
		} else if string(tuned) != source {
			speedup, err := timeAgain(ctx, dir, size)
			if err != nil {
				return err
			}
			if selected, again = selected+1, fmt.Sprintf("%.2fx", speedup); speedup < 1 {
				slower++
			}
		}
		fmt.Printf("| %s | %s | %s |\n", size, said, again)
	}
	fmt.Printf("\n%d searches, %d selections, %d of them slower.\n", searches, selected, slower)
	if slower > 0 {
		return fmt.Errorf("%d selections are slower", slower)
	}
	return nil
}

// search tunes the program in dir under load, and returns the answer's gist.
func search(ctx context.Context, binary, dir, size string, random *rand.Rand) (string, error) {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(dir, "main.c"), []byte(source), 0o644); err != nil {
		return "", err
	}
	loaded, quiet := context.WithCancel(ctx)
	ended := make(chan error)
	go func() { ended <- load(loaded, random) }()
	out, err := exec.CommandContext(ctx, binary, "tune", "--apply", "--build", "$CC -O2 main.c -o app", "--run", "./app "+size, dir).CombinedOutput()
	quiet()
	if loadErr := <-ended; loadErr != nil {
		return "", loadErr
	} else if err != nil {
		return "", fmt.Errorf("tune: %w: %s", err, out)
	}
	for line := range strings.Lines(string(out)) {
		if speedup, ok := strings.CutPrefix(line, "Speedup: "); ok {
			return strings.Fields(speedup)[0], nil
		} else if strings.Contains(line, "could not tell") {
			return "could not tell", nil
		}
	}
	return "nothing is faster", nil
}

// load keeps the first core busy and idle in turn, for 0.2 to 3 s each, until ctx ends.
func load(ctx context.Context, random *rand.Rand) error {
	spell := func() time.Duration {
		return 200*time.Millisecond + time.Duration(random.Int64N(int64(2800*time.Millisecond)))
	}
	for ctx.Err() == nil {
		busy, stop := context.WithTimeout(ctx, spell())
		err := exec.CommandContext(busy, "taskset", "-c", "0", "sh", "-c", "while :; do :; done").Run()
		early := busy.Err() == nil
		if stop(); early {
			return fmt.Errorf("the busy loop ended by itself: %w", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(spell()):
		}
	}
	return nil
}

// timeAgain builds the program as it was and as it is in dir, and returns the ratio of their median times.
func timeAgain(ctx context.Context, dir, size string) (float64, error) {
	llvm, err := toolchain.FindLLVM()
	if err != nil {
		return 0, err
	}
	if err := os.WriteFile(filepath.Join(dir, "serial.c"), []byte(source), 0o644); err != nil {
		return 0, err
	}
	names := []string{filepath.Join(dir, "serial"), filepath.Join(dir, "main")}
	for _, name := range names {
		if out, err := exec.CommandContext(ctx, llvm.Clang, "-O2", "-fopenmp", name+".c", "-o", name).CombinedOutput(); err != nil {
			return 0, fmt.Errorf("%w: %s", err, out)
		}
	}
	times := make([][]float64, len(names))
	for range pairs {
		for i, name := range names {
			started := time.Now()
			if err := exec.CommandContext(ctx, name, size).Run(); err != nil {
				return 0, err
			}
			times[i] = append(times[i], time.Since(started).Seconds())
		}
	}
	slices.Sort(times[0])
	slices.Sort(times[1])
	return times[0][pairs/2] / times[1][pairs/2], nil
}
