// Command scaling runs profile_program and run_auto_tuning on OpenMP programs with one planted cause of
// poor scaling each, and on some that scale well.
//
// In testdata, a comment such as "// critical, fixable" marks the cause and the lines that may be named
// for it. NAME.clean.c is the same program without the cause.
package main

import (
	"context"
	"embed"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/scaling"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/servertest"
)

//go:embed testdata
var programs embed.FS

func main() {
	binary := flag.String("binary", "", "measure this discopop-mcp, and build none")
	only := flag.String("only", "", "take the programs whose names match `REGEXP`")
	tune := flag.Bool("tune", true, "also tune the programs that have a fix")
	twins := flag.Bool("twins", false, "also profile the clean twins")
	cc := flag.String("cc", "clang", "the C compiler, clang or gcc")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *binary, *only, *cc, *tune, *twins)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "scaling:", err)
		os.Exit(1)
	}
}

type tally struct{ passed, of int }

func (t *tally) count(passed bool) {
	if t.of++; passed {
		t.passed++
	}
}

func run(ctx context.Context, binary, only, cc string, tune, twins bool) error {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "scaling-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if binary == "" {
		if binary, err = servertest.Build(scratch); err != nil {
			return err
		}
	}
	server, err := servertest.Start(exec.CommandContext(ctx, binary))
	if err != nil {
		return err
	}
	defer server.Close()

	var named, noneAbsent, quiet, gone, addsUp, fixed tally
	fmt.Printf("%d threads, %s.\n\n| Program | Planted | Findings | Shares | Measured loss | Tuned, of clean |\n|---|---|---|--:|--:|--:|\n", runtime.NumCPU(), cc)
	entries, _ := programs.ReadDir("testdata") // It is embedded.
	for _, entry := range entries {
		isTwin := strings.Contains(entry.Name(), ".clean.")
		if isTwin && !twins || !wanted.MatchString(entry.Name()) {
			continue
		}
		p := newProgram(entry.Name(), scratch, cc)
		r, err := p.try(ctx, server, tune)
		if err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
		var findings []string
		absent := false
		for _, f := range r.Findings {
			findings, absent = append(findings, fmt.Sprintf("%s:%d %.0f%%", f.Cause, f.Line, 100*f.Share)), absent || f.Cause != p.cause
		}
		switch {
		case isTwin:
			planted := newProgram(strings.Replace(p.name, ".clean.", ".", 1), scratch, cc).cause
			gone.count(!slices.ContainsFunc(r.Findings, func(f scaling.Finding) bool { return f.Cause == planted }))
		case p.cause == "":
			quiet.count(len(r.Findings) == 0 && len(r.Regions) > 0)
		default:
			named.count(len(r.Findings) > 0 && r.Findings[0].Cause == p.cause && p.lines[r.Findings[0].Line])
			noneAbsent.count(!absent)
		}
		var sum float64
		for _, part := range r.Parts {
			sum += part.Share
		}
		if !isTwin { // One of them has no directive left.
			addsUp.count(math.Abs(sum-r.loss) <= 0.1)
		}
		tuned := ""
		if r.tuned > 0 {
			tuned = fmt.Sprintf("%.0f%%", 100*r.tuned)
			fixed.count(r.tuned >= 0.9)
		}
		fmt.Printf("| %s | %s | %s | %.0f%% | %.0f%% | %s |\n", p.name, p.cause, strings.Join(findings, ", "), 100*sum, 100*r.loss, tuned)
	}
	fmt.Println()
	for _, line := range []struct {
		tally
		what string
	}{
		{named, "have the planted cause and line as their first finding"},
		{noneAbsent, "have no finding with another cause"},
		{quiet, "that scale well have no finding"},
		{gone, "clean twins have no finding with the planted cause"},
		{addsUp, "have shares within ten points of the measured loss"},
		{fixed, "reach 90% of the clean program's speed by tuning"},
	} {
		fmt.Printf("- %d of %d %s.\n", line.passed, line.of, line.what)
	}
	return nil
}
