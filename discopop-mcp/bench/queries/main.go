// Command queries times this server and DiscoPoP's Python server on one gathered project, and prints Markdown tables.
//
//	go run ./discopop-mcp/bench/queries [-runs 3] [-kernels 5]
//
// It needs Linux, and a DiscoPoP installation that has discopop_mcp_server.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/servertest"
)

func main() {
	runs := flag.Int("runs", 3, "fresh processes for each figure, of which the median counts")
	kernels := flag.Int("kernels", 5, "functions in the program; the large one has ten times as many")
	flag.Parse()
	if err := run(context.Background(), max(*runs, 1), max(*kernels, 1)); err != nil {
		fmt.Fprintln(os.Stderr, "queries:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, runs, kernels int) error {
	scratch, err := os.MkdirTemp("", "bench-queries-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	ours, oursErr := servertest.Ours(scratch)
	python, pythonErr := servertest.Original(scratch)
	if err := errors.Join(oursErr, pythonErr); err != nil {
		return err
	}
	small, large := project{filepath.Join(scratch, "small"), kernels}, project{filepath.Join(scratch, "large"), 10 * kernels}
	// The servers take turns, so that a change in the machine's load meets both. Ours gathers last.
	var pythonGathers, ourGathers []float64
	for range min(runs, 3) {
		pythonTook, err := small.gather(ctx, python)
		if err != nil {
			return err
		}
		ourTook, err := small.gather(ctx, ours)
		if err != nil {
			return err
		}
		pythonGathers, ourGathers = append(pythonGathers, pythonTook.Seconds()), append(ourGathers, ourTook.Seconds())
	}
	if _, err := large.gather(ctx, ours); err != nil {
		return err
	}
	columns := []struct {
		server  server
		project project
		figures figures
	}{{python, small, figures{}}, {ours, small, figures{}}, {ours, large, figures{}}}
	for range runs {
		for _, column := range columns {
			if err := column.figures.measure(ctx, column.server, column.project); err != nil {
				return err
			}
		}
	}
	fmt.Printf("Profile: %d KB; the large one: %d KB.\n\n", small.profileBytes()/1000, large.profileBytes()/1000)
	fmt.Println("| measure | Python | ours | Python / ours | ours, large | large / small |\n|---|--:|--:|--:|--:|--:|")
	for _, name := range figureNames(small) {
		theirs, our, ourLarge := median(columns[0].figures[name]), median(columns[1].figures[name]), median(columns[2].figures[name])
		fmt.Printf("| %s | %.2f | %.2f | %.1f | %.2f | %.1f |\n", name, theirs, our, theirs/our, ourLarge, ourLarge/our)
	}
	fmt.Printf("\ngather_data with hotspots: Python %.2f s, ours %.2f s, which is %.2f of its time.\n",
		median(pythonGathers), median(ourGathers), median(ourGathers)/median(pythonGathers))
	return nil
}

// figures holds the samples of each measure.
type figures map[string][]float64

const (
	startUp  = "start-up to the tools/list answer, ms"
	listSize = "tools/list, KB"
	memory   = "peak memory after every query, MB"
	first    = ", as a process's first call, ms"
	inTurn   = ", first use in one session, ms"
	repeated = ", repeated, ms"
	repeats  = 20
)

func figureNames(p project) []string {
	names := []string{startUp, listSize, memory}
	for _, when := range []string{first, inTurn, repeated} {
		for _, q := range p.queries() {
			names = append(names, q.tool+when)
		}
	}
	return names
}

func (f figures) add(name string, took time.Duration) { f[name] = append(f[name], took.Seconds()*1000) }

// measure times each query as the first call of a fresh process, and then all of them over and over in one.
func (f figures) measure(ctx context.Context, s server, p project) error {
	for _, q := range p.queries() {
		err := s.with(ctx, func(c *session) error {
			f.add(startUp, c.startUp)
			f[listSize] = append(f[listSize], float64(c.listBytes)/1000)
			took, err := c.call(ctx, q)
			f.add(q.tool+first, took)
			return err
		})
		if err != nil {
			return err
		}
	}
	return s.with(ctx, func(c *session) error {
		for _, q := range p.queries() {
			for i := range repeats + 1 {
				took, err := c.call(ctx, q)
				if err != nil {
					return err
				}
				if i == 0 {
					f.add(q.tool+inTurn, took)
				} else {
					f.add(q.tool+repeated, took)
				}
			}
		}
		peak, err := c.PeakBytes()
		f[memory] = append(f[memory], float64(peak)/1e6)
		return err
	})
}

func median(samples []float64) float64 { return slices.Sorted(slices.Values(samples))[len(samples)/2] }
