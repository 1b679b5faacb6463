package compiler

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The fields are in clang's order, and it leaves out a file or line that it last printed.
type location struct {
	Offset       int       `json:"offset,omitempty"`
	File         string    `json:"file,omitempty"`
	Line         int       `json:"line,omitempty"`
	Col          int       `json:"col,omitempty"`
	IncludedFrom *location `json:"includedFrom,omitempty"`
	Spelling     *location `json:"spellingLoc,omitempty"`
	Expansion    *location `json:"expansionLoc,omitempty"`
}

type node struct {
	ID    string   `json:"id"`
	Loc   location `json:"loc"`
	Name  string   `json:"name,omitempty"`
	Inner []node   `json:"inner,omitempty"`
}

func isOwn(file string) (string, bool) { return file, strings.HasPrefix(file, "/p/") }

func filter(t *testing.T, units ...node) (kept []node) {
	t.Helper()
	var dump bytes.Buffer
	encoder := json.NewEncoder(&dump)
	encoder.SetIndent("", "  ")
	for _, unit := range units {
		if err := encoder.Encode(unit); err != nil {
			t.Fatal(err)
		}
	}
	out, err := keepOwnDeclarations(&dump, isOwn)
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(out) {
		var unit node
		if err := json.Unmarshal(line, &unit); err != nil {
			t.Fatalf("%v in %s", err, line)
		}
		kept = append(kept, unit)
	}
	return kept
}

func TestOnlyTheProjectsDeclarationsAreKept(t *testing.T) {
	own, system := "/p/a.c", "/usr/stdio.h"
	from := &location{File: own}
	macro := &location{Offset: 5, Col: 1, File: system, Line: 7, IncludedFrom: from}
	builtin := node{ID: "built in"}
	got := filter(t,
		node{Inner: []node{
			builtin,
			{ID: "system", Loc: location{Offset: 1, Col: 1, File: system, Line: 3, IncludedFrom: from}},
			{ID: "system, file left out", Loc: location{Offset: 2, Col: 1, Line: 4, IncludedFrom: from}, Inner: []node{{Loc: location{Offset: 9, Col: 1, File: own, Line: 8}}}},
			{ID: "own, both left out", Loc: location{Offset: 10, Col: 1}, Name: `"file": "}"`},
			{ID: "own use of a system macro", Loc: location{Spelling: macro, Expansion: &location{Offset: 11, Col: 1, File: own, Line: 9}}},
			{ID: "system use of an own macro", Loc: location{Spelling: &location{Offset: 1, Col: 1, Line: 1}, Expansion: macro}},
		}},
	)
	want := []node{{Inner: []node{
		builtin,
		{ID: "own, both left out", Loc: location{Offset: 10, Col: 1, File: own, Line: 8}, Name: `"file": "}"`},
		{ID: "own use of a system macro", Loc: location{Spelling: macro, Expansion: &location{Offset: 11, Col: 1, File: own, Line: 9}}},
	}}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// FuzzSyntaxFilter reads its input twice: as a dump, and as a list of declarations whose right result is known.
func FuzzSyntaxFilter(f *testing.F) {
	f.Add([]byte("{\n  \"inner\": [\n    {\n      \"loc\": {\n        \"offset\": 1,\n        \"file\": \"/p/a.c\"\n      }\n    }\n  ]\n}\n"))
	f.Add([]byte{0, 1, 1, 2, 7, 4, 4})
	f.Fuzz(func(t *testing.T, input []byte) {
		_, _ = keepOwnDeclarations(bytes.NewReader(input), isOwn) // Only a crash is wrong.

		unit, want := node{Inner: []node{{ID: "built in"}}}, node{Inner: []node{{ID: "built in"}}}
		var last location
		for i, b := range input[:min(len(input), 64)] {
			whole := location{Offset: i + 1, Col: 1, File: []string{"/p/a.c", "/usr/b.h", "/p/{c}.h", `/"d".h`}[b%4], Line: int(b/4%3) + 1}
			printed := whole
			if whole.File == last.File {
				if printed.File = ""; whole.Line == last.Line {
					printed.Line = 0
				}
			}
			name := fmt.Sprintf("%+q", input[i:min(len(input), i+8)])
			last, unit.Inner = whole, append(unit.Inner, node{Loc: printed, Name: name})
			if _, own := isOwn(whole.File); own {
				want.Inner = append(want.Inner, node{Loc: whole, Name: name})
			}
		}
		if diff := cmp.Diff([]node{want}, filter(t, unit)); diff != "" {
			t.Error(diff)
		}
	})
}

func FuzzScan(f *testing.F) {
	f.Add("# 1 \"a.c\"\n#define A\n#include <b.h>\n# 1 \"/usr/b.h\" 1 3\nint b;\n# 3 \"a.c\" 2\n#pragma omp for\n# 1 \"c.h\" 1\nint c;\n# 5 \"a.c\" 2\n")
	f.Fuzz(func(t *testing.T, preprocessed string) {
		scan := &Scan{dir: "/p"}
		if err := (Dumper{Root: "/p", Bulk: 4}).readScan(scan, nil, strings.NewReader(preprocessed)); err != nil {
			t.Fatal(err)
		}
		for file := range scan.Code {
			if !filepath.IsLocal(file) {
				t.Errorf("%q is not the project's", file)
			}
		}
	})
}
