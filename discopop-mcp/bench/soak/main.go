// Command soak kills discopop-mcp at seeded random moments of gather_data,
// run_auto_tuning, apply and rollback, and checks after each kill that no source
// byte is lost, no process is left, and the next call succeeds. After every tenth
// kill the project must complete its whole route.
package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/servertest"
)

func main() {
	kills := flag.Int("kills", 200, "number of kills, rounded up to a multiple of ten")
	seed := flag.Uint64("seed", 1, "seed for the order of the calls and the moments")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *kills, *seed)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, kills int, seed uint64) error {
	scratch, err := os.MkdirTemp("", "soak-")
	if err != nil {
		return err
	}
	s := &soak{
		dir: filepath.Join(scratch, "project"), random: rand.New(rand.NewPCG(seed, 0)),
		lasts: map[operation]time.Duration{}, kills: map[operation]int{}, inMidCall: map[operation]int{},
	}
	if s.binary, err = servertest.Build(scratch); err != nil {
		return err
	}
	if err := s.run(ctx, kills); err != nil {
		return fmt.Errorf("%w\nthe project is kept in %s", err, s.dir)
	}
	fmt.Println("| Call | Kills | Before its answer |\n|---|---|---|")
	for _, op := range []operation{gather, tune, apply, rollback} {
		fmt.Printf("| %s | %d | %d |\n", op, s.kills[op], s.inMidCall[op])
	}
	return os.RemoveAll(scratch)
}
