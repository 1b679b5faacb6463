package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers holds the directories of internal, from the top. A package imports only
// its own directory and those of later rows.
var layers = [][]string{
	{"cli", "servertest", "survival"},
	{"daemon", "report"},
	{"tools"},
	{"tune"},
	{"gather"},
	{"suggestion"},
	{"discopop"}, // reads the syntax to name what DiscoPoP saw
	{"analysis"},
	{"evidence"},
	{"trial"},
	{"build"},
	{"runner", "project"},
}

// readsSyntax is the one step upwards: the evidence places its findings in the syntax tree, which depends on nothing above build.
func readsSyntax(from, to string) bool {
	return strings.HasPrefix(from, "evidence/") && strings.HasPrefix(to+"/", "analysis/syntax/")
}

func TestImportsPointDownwards(t *testing.T) {
	const internal = "github.com/cppmcp/cpp-mcp/discopop-mcp/internal/"
	listing := must(exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./internal/...").Output())
	place := func(path string) (dir string, layer int) {
		dir, _, _ = strings.Cut(path, "/")
		return dir, slices.IndexFunc(layers, func(row []string) bool { return slices.Contains(row, dir) })
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		from := strings.TrimPrefix(paths[0], internal)
		fromDir, fromLayer := place(from)
		if fromLayer < 0 {
			t.Errorf("%s is in no layer", from)
		}
		for _, path := range paths[1:] {
			to, ours := strings.CutPrefix(path, internal)
			if toDir, toLayer := place(to); ours && toDir != fromDir && toLayer <= fromLayer && !readsSyntax(from, to) {
				t.Errorf("%s imports %s, which is not below it", from, to)
			}
		}
	}
}
