package main

import (
	"path/filepath"
	"regexp"
	"runtime"
	"testing"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/servertest"
)

// Beside the lines of the benchmark's archives, these have "says:" and "never-says:", patterns for the
// answer's JSON; shell hooks "before-commit:", "before-edit:" and "after-edit:"; and a "limit:" for the server.
func TestEachEditGetsItsOutcome(t *testing.T) {
	if testing.Short() || runtime.GOOS != "linux" {
		t.Skip("needs the built binary, clang with its sanitizers, and gcc")
	}
	server, err := servertest.Build(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	edits, err := load("testdata")
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range edits {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			a, err := e.verify(t.Context(), server, filepath.Join(t.TempDir(), "my project"))
			if err != nil {
				t.Fatal(err)
			}
			if !e.wants(a.Outcome) {
				t.Fatalf("want %s, got %s", e.field("want"), a.text)
			}
			for field, want := range map[string]bool{"says": true, "never-says": false} {
				for _, pattern := range e.fields[field] {
					if regexp.MustCompile(pattern).MatchString(a.text) != want {
						t.Errorf("%s %s: %s", field, pattern, a.text)
					}
				}
			}
		})
	}
}

func TestHalfTheBenchmarksEditsAreRightAndAllApply(t *testing.T) {
	edits, err := load("programs")
	if err != nil {
		t.Fatal(err)
	}
	right := 0
	for _, e := range edits {
		if e.isRight() {
			right++
		}
		dir := t.TempDir()
		if err := e.writeProgram(dir); err != nil || len(e.replacements) == 0 {
			t.Fatalf("%s has %d replacements: %v", e.name, len(e.replacements), err)
		}
		for _, r := range e.replacements {
			if err := r.apply(dir); err != nil {
				t.Errorf("%s: %v", e.name, err)
			}
		}
	}
	if len(edits) < 40 || 2*right != len(edits) {
		t.Errorf("%d of %d edits are right", right, len(edits))
	}
}
