package rewrite_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/rewrite"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax/syntaxtest"
)

var update = flag.Bool("update", false, "write the expected results into the archives")

// An archive holds a program and, as "want", each rewrite of it or the reason for none.
// Its comment says what the program is for, and has these fields:
//
//	std:   the language standard
//	sizes: the arguments with which all rewrites must print what the original does
//	bench: the argument for bench/rewrites
//	wrong: yes, if the program only looks like one for its directory's rewrite
type archive struct {
	*txtar.Archive
	path, name string
}

func archives(t *testing.T) (all []archive) {
	t.Helper()
	paths, _ := filepath.Glob("testdata/*/*.txtar")
	for _, path := range paths {
		a, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, archive{a, path, strings.TrimSuffix(strings.TrimPrefix(filepath.ToSlash(path), "testdata/"), ".txtar")})
	}
	return all
}

func (a archive) field(name string) string {
	if match := regexp.MustCompile(`(?m)^` + name + `: (.*)$`).FindSubmatch(a.Comment); match != nil {
		return string(match[1])
	}
	return ""
}

// analyzed is a program with its rewrites.
type analyzed struct {
	program     *syntax.Program
	text        []byte
	suggestions []edit.Suggestion
	declined    []rewrite.Declined
}

// analyze looks at a source file with no evidence, so that the syntax alone must prove each rewrite.
func analyze(t *testing.T, name, std string, text []byte) analyzed {
	t.Helper()
	r := analyzed{program: syntaxtest.Source(t, name, string(text), "-std="+std), text: text}
	shares := map[*syntax.Function]float64{}
	for _, fn := range r.program.Functions {
		shares[fn] = 1
	}
	r.suggestions, r.declined = rewrite.Suggest(loops.Analyze(r.program, nil), shares)
	return r
}

// report shows the lines that each suggestion changes, and the reasons for declining.
func (r analyzed) report() string {
	var b strings.Builder
	for _, s := range r.suggestions {
		fmt.Fprintf(&b, "== line %d: %s\n", s.Loops[0].Line, s.Kind)
		for _, e := range s.Edits {
			begin := bytes.LastIndexByte(r.text[:e.Begin], '\n') + 1
			fmt.Fprintln(&b, strings.TrimSuffix(string(r.text[begin:e.Begin])+e.Text, "\n"))
		}
	}
	for _, d := range r.declined {
		fmt.Fprintf(&b, "== line %d: no %s. %s\n", d.Line, d.Kind, d.Reason)
	}
	return b.String()
}

// kinds has the rewrites that each directory's programs are about.
var kinds = map[string][]edit.Kind{
	"print": {rewrite.OrderedOutput}, "append": {rewrite.OrderedAppend}, "best": {rewrite.BestWithIndex}, "hit": {rewrite.FirstHit},
	"split": {rewrite.SplitLoop, rewrite.OrderedOutput}, "buffer": {rewrite.SecondBuffer}, "tally": {rewrite.ThreadCopies, rewrite.BucketScatter},
	"walk": {rewrite.CollectedWalk, rewrite.CountedLoop, rewrite.OrderedOutput}, "interchange": {rewrite.Interchange},
	"region": {rewrite.OneRegion}, "tasks": {rewrite.Tasks},
}

func TestArchives(t *testing.T) {
	var b batches
	for _, a := range archives(t) {
		t.Run(a.name, func(t *testing.T) {
			source := a.Files[0]
			r := analyze(t, source.Name, a.field("std"), source.Data)
			b.add(a.name, a.field("std"), strings.Fields(a.field("sizes")), r)
			if wanted, ok := kinds[filepath.Base(filepath.Dir(a.path))]; ok {
				offered := slices.ContainsFunc(r.suggestions, func(s edit.Suggestion) bool { return slices.Contains(wanted, s.Kind) })
				if wrong := a.field("wrong") != ""; offered == wrong {
					t.Errorf("%v is offered: %t", wanted, offered)
				}
			}
			if *update {
				a.Files = []txtar.File{source, {Name: "want", Data: []byte(r.report())}}
				if err := os.WriteFile(a.path, txtar.Format(a.Archive), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if diff := cmp.Diff(string(a.Files[len(a.Files)-1].Data), r.report()); diff != "" {
				t.Errorf("run with -update if this is right (-want +got):\n%s", diff)
			}
		})
	}
	b.check(t, 3)
}

// A file as an editor on Windows saves it gets the same rewrites, with its own line ends.
func TestLineEndsAndByteOrderMark(t *testing.T) {
	windows := func(text []byte) []byte {
		return append([]byte("\xef\xbb\xbf"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...)
	}
	for _, a := range archives(t) {
		if !slices.Contains([]string{"split/read-lines", "buffer/filter", "tasks/queens", "region/converge"}, a.name) {
			continue
		}
		source := a.Files[0]
		clean, saved := analyze(t, source.Name, a.field("std"), source.Data), analyze(t, source.Name, a.field("std"), windows(source.Data))
		if len(clean.suggestions) == 0 || len(clean.suggestions) != len(saved.suggestions) {
			t.Fatalf("%s: %d rewrites, and %d with CRLF", a.name, len(clean.suggestions), len(saved.suggestions))
		}
		for i, s := range saved.suggestions {
			want := windows(edit.Apply(clean.text, clean.suggestions[i].Edits))
			if diff := cmp.Diff(string(want), string(edit.Apply(saved.text, s.Edits))); diff != "" {
				t.Errorf("%s (-want +got):\n%s", a.name, diff)
			}
		}
	}
}
