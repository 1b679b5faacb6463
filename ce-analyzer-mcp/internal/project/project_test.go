//go:build unix

package project

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

func newProject(t testing.TB, files map[string]string) *Project {
	t.Helper()
	roots, err := NewRoots([]string{t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range files {
		path := filepath.Join(roots[0], name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return New(roots, func(flag []string) bool { return !strings.Contains(strings.Join(flag, " "), "plugin") })
}

func TestReadCommand(t *testing.T) {
	p := newProject(t, nil)
	for line, want := range map[string]string{
		`ccache /usr/bin/c++ -DA=\"x\" "-DB=a b" -D C -o a.o -c a.c`:                             `/usr/bin/c++ c++ -DA="x"|-DB=a b|-D|C`,
		"env CC=gcc distcc x86_64-linux-gnu-gcc-12 -MD -MT a.o -MF a.d -I inc -g3 -lm a.c b.c":   "x86_64-linux-gnu-gcc-12 c -I|inc",
		"mpicxx -x c++-header -isystem /x --param n=1 -Wl,-z,now -Wa,-a=x a.c && cp -r a b":      "mpicxx c++ -isystem|/x|--param|n=1",
		"clang -Xclang -include-pch -Xclang a.pch -Xclang -include -Xclang a.h -mllvm -enable-x": "clang c -Xclang|-include|-Xclang|a.h|-mllvm|-enable-x",
		"clang -Xclang -load -Xclang plugin.so -Xclang -plugin-arg-x -Xclang -y -O2":             "clang c -O2",
	} {
		c, err := p.readCommand(&entry{Command: line, File: "a.c"})
		if got := c.compiler + " " + c.languageOf("a.c") + " " + strings.Join(c.flags(), "|"); err != nil || got != want {
			t.Errorf("%s\ngave %s (%v)\nwant %s", line, got, err, want)
		}
	}
}

func TestDatabasesAsTheyAreSaved(t *testing.T) {
	const plain = "[\n{\"directory\": \".\", \"file\": \"a.c\", \"arguments\": [\"cc\", \"-O2\", \"a.c\"]}\n]\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		plain: "", "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"): "", wide: "", "// made by hand\n" + strings.Replace(plain, "}", "},", 1): "",
		plain[:30]: "not JSON (line ", "{}": "not a list", `[{"file": "a.c"}]`: "entry 1", strings.ReplaceAll(plain, `"."`, `"/moved"`): "another directory",
	} {
		units, err := newProject(t, map[string]string{"a.c": "", databaseName: text}).Units("a.c", "", "")
		if err != nil {
			t.Fatal(err)
		}
		if u := units[0]; want == "" && !slices.Equal(u.Flags, []string{"-O2"}) || want != "" && !strings.Contains(u.Warnings[1].Message, want) {
			t.Errorf("%q gave %+v", text, u)
		}
	}
}

func TestUnitsOfAHeader(t *testing.T) {
	files := map[string]string{
		"inc/a.h": "", "inc/b.h": `#include "a.h"`, "lonely.h": "",
		"test/t.cpp": "#include <a.h>\nwanted();", "src/other.cpp": "# include <b.h>", "src/a.cpp": "#include <a.h>", "src/none.cpp": "",
	}
	var entries []string
	for _, name := range []string{"test/t.cpp", "src/none.cpp", "src/other.cpp", "src/a.cpp"} {
		entries = append(entries, `{"directory": "../../..", "file": "`+name+`", "command": "c++ -Iinc -c `+name+`"}`)
	}
	files["out/build/release/"+databaseName] = "[" + strings.Join(entries, ",") + "]"
	p := newProject(t, files)
	for _, c := range []struct{ path, function, want string }{
		{"inc/a.h", "", "src/a.cpp src/other.cpp test/t.cpp inc/a.h"},
		{"inc/a.h", "wanted", "src/a.cpp test/t.cpp src/other.cpp inc/a.h"},
		{"lonely.h", "", "src/none.cpp lonely.h"},
	} {
		units, err := p.Units(c.path, "", c.function)
		var names []string
		for _, unit := range units {
			names = append(names, unit.FileName)
		}
		if diff := cmp.Diff(strings.Fields(c.want), names); err != nil || diff != "" {
			t.Errorf("%+v: %v (-want +got):\n%s", c, err, diff)
		}
	}
}

func FuzzCommand(f *testing.F) {
	f.Add(`ccache cc -Xclang -include -Xclang a.h -I "a b" @flags -ffile-prefix-map=a=b --sysroot / -o x -c a.c`)
	p := newProject(f, map[string]string{"flags": "@flags -fplugin=x -O2"})
	f.Fuzz(func(t *testing.T, line string) {
		_, _ = parseDatabase([]byte(line)) // It must not panic.
		c, err := p.readCommand(&entry{Command: line, File: "a.c", Directory: p.Roots[0]})
		if err != nil {
			return
		}
		for _, o := range c.options {
			if o.name == "" || o.is("-o", "-MF") || strings.HasPrefix(o.name, "-fplugin") {
				t.Errorf("%q keeps %q", line, o.tokens)
			}
		}
		p.Invoke("/tree", "a.c", Command{p.Roots[0], c.flags()})
	})
}
