// Command corpus takes each program of examples/corpus from set-up to applied
// pragmas over MCP, with discopop-mcp and with DiscoPoP's own server, judges what
// each left behind, and prints Markdown tables. Run it from the repository's root.
//
// It exits 1 if discopop-mcp left a program wrong or slower.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"
)

type settings struct {
	corpus, only, servers, results string
	route                          routeOptions
	untimed                        bool
	stopAfter                      time.Duration
}

func main() {
	var s settings
	flag.StringVar(&s.corpus, "corpus", "discopop-mcp/examples/corpus", "directory of the programs")
	flag.StringVar(&s.only, "only", "", "regular expression for the programs to run")
	flag.StringVar(&s.servers, "servers", "sampled,ours,original", "routes to run: ours by profile_program, ours by gather_data, and DiscoPoP's server")
	flag.StringVar(&s.results, "results", "", "file that keeps the results; what it holds is not run again")
	flag.StringVar(&s.route.algorithm, "algorithm", "", "search algorithm, instead of the server's choice")
	flag.BoolVar(&s.route.hotspots, "hotspots", false, "run hotspot detection too")
	flag.BoolVar(&s.untimed, "untimed", false, "judge only right or wrong, as on a busy machine")
	flag.DurationVar(&s.stopAfter, "stop-after", 0, "start no further program after this time; go on later with -results")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, s)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "corpus:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings) error {
	only, err := regexp.Compile(s.only)
	if err != nil {
		return err
	}
	programs, err := loadCorpus(s.corpus, only)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "corpus-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if s.results == "" {
		s.results = filepath.Join(scratch, "results.jsonl")
	}
	names := strings.Split(s.servers, ",")
	began := time.Now()
	for _, name := range names {
		if err := runServer(ctx, s, name, programs, scratch, began); err != nil {
			return err
		}
	}
	records, err := loadRecords(s.results)
	if err != nil {
		return err
	}
	printTables(os.Stdout, programs, records, names)
	for _, name := range []string{"sampled", "ours"} {
		if t := total(programs, records, name); t.wrong+t.slower > 0 {
			return errors.New("discopop-mcp left a program wrong or slower")
		}
	}
	return nil
}

func runServer(ctx context.Context, s settings, name string, programs []program, scratch string, began time.Time) error {
	prepare := map[string]func(string) (server, error){"sampled": samplingServer, "ours": ourServer, "original": originalServer}[name]
	if prepare == nil {
		return fmt.Errorf("the servers are sampled, ours and original, not %q", name)
	}
	records, err := loadRecords(s.results)
	if err != nil {
		return err
	}
	var srv server
	for _, p := range programs {
		if _, done := find(records, p.Name, name); done || s.stopAfter > 0 && time.Since(began) > s.stopAfter {
			continue
		}
		if srv.command == nil {
			if srv, err = prepare(scratch); err != nil {
				return err
			}
		}
		r, err := attempt(ctx, srv, p, scratch, s.route, !s.untimed)
		if err != nil {
			return fmt.Errorf("%s on %s: %w", name, p.Name, err)
		}
		fmt.Fprintf(os.Stderr, "%s, %s: %s after %.1f s\n", p.Name, name, r.outcome(), r.Seconds)
		if err := appendRecord(s.results, r); err != nil {
			return err
		}
	}
	return nil
}

// attempt runs the route on a fresh copy of p, and judges the result.
func attempt(ctx context.Context, srv server, p program, scratch string, options routeOptions, timed bool) (record, error) {
	r := record{Version: formatVersion, Program: p.Name, Server: srv.name}
	parent, err := os.MkdirTemp(scratch, "")
	if err != nil {
		return r, err
	}
	defer os.RemoveAll(parent)
	dir := filepath.Join(parent, "project")
	if err := p.copyTo(dir); err != nil {
		return r, err
	}
	if r.journey, err = srv.route(ctx, p, dir, options); err != nil {
		return r, err
	}
	r.judgement, err = judge(ctx, p, dir, filepath.Join(parent, "serial"), timed)
	return r, err
}
