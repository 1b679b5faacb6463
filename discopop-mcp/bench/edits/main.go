// Command edits puts right and subtly wrong edits through verify_changes, and prints a
// Markdown table. Its arguments are further directories of archives. Run it from the
// repository's root. It exits 1 if a wrong edit was valid, or a right one was not.
//
// An archive is a txtar file with a program's files, or a "source:" directory relative to it,
// and lines that say how to verify it: build, run, also-run, base-cc and base-cxx. Each of its
// files edit/NAME is one edit, with more such lines, a "want:", and its replacements:
//
//	want: not valid
//	@ main.c
//	- i < n
//	+ i <= n
//
// An archive with no such file is one edit, whose new files lie under edited/.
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

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/servertest"
)

func main() {
	programs := flag.String("programs", "discopop-mcp/bench/edits/programs", "directory of the archives")
	only := flag.String("only", "", "regular expression for the edits to run")
	server := flag.String("server", "", "discopop-mcp binary, instead of a fresh build")
	verbose := flag.Bool("v", false, "print each whole answer")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, append([]string{*programs}, flag.Args()...), *only, *server, *verbose)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "edits:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, dirs []string, only, server string, verbose bool) error {
	chosen, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "edits-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if server == "" {
		if server, err = servertest.Build(scratch); err != nil {
			return err
		}
	}
	counts, missed := map[bool]map[string]int{true: {}, false: {}}, false
	fmt.Println("| Edit | Want | Outcome | Seconds | Reason |\n|---|---|---|--:|---|")
	for _, dir := range dirs {
		edits, err := load(dir)
		if err != nil {
			return err
		}
		for _, e := range edits {
			if !chosen.MatchString(e.name) {
				continue
			}
			started, project := time.Now(), filepath.Join(scratch, "project")
			a, err := e.verify(ctx, server, project)
			if err = errors.Join(err, os.RemoveAll(project)); err != nil {
				return fmt.Errorf("%s: %w", e.name, err)
			}
			if counts[e.isRight()][a.Outcome]++; !e.wants(a.Outcome) {
				a.Outcome, missed = "**"+a.Outcome+"**", true
			}
			fmt.Printf("| %s | %s | %s | %.0f | %s |\n", e.name, e.field("want"), a.Outcome, time.Since(started).Seconds(), strings.ReplaceAll(a.Reason+a.Message, "|", `\|`))
			if verbose {
				fmt.Println(a.text)
			}
		}
	}
	fmt.Printf("\nRight edits: %v. Wrong edits: %v.\n", counts[true], counts[false])
	if missed {
		return errors.New("an edit did not get its outcome")
	}
	return nil
}
