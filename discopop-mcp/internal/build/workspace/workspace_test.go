package workspace

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, dir, rel, content string) {
	t.Helper()
	must(t, project.WriteFile(filepath.Join(dir, rel), []byte(content), 0o644))
}

// expect takes the empty content for a file that must not exist.
func expect(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for rel, want := range files {
		if got, _ := os.ReadFile(filepath.Join(dir, rel)); string(got) != want {
			t.Errorf("%s holds %q, want %q", rel, got, want)
		}
	}
}

func newProject(t *testing.T) *project.Project {
	t.Helper()
	root := filepath.Join(t.TempDir(), "my app")
	write(t, root, "main.c", "serial")
	write(t, root, "input.dat", "data")
	p, err := project.Open(root)
	must(t, err)
	return p
}

func TestTheCopyNamesItselfAndReachesItsNeighbours(t *testing.T) {
	p := newProject(t)
	write(t, p.Root, "run.sh", "cd '"+p.Root+"/src'; cat '"+p.Root+"-other' ../lib/util.h")
	write(t, p.Root, "../lib/util.h", "shared")
	write(t, p.Root, ".git/HEAD", "ref")
	must(t, os.Symlink(filepath.Join(p.Root, "input.dat"), filepath.Join(p.Root, "link")))
	w, err := New(t.Context(), p, p.Scratch("lane"))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(w.Root, "link"), []byte("spoiled"), 0o644))
	expect(t, w.Root, map[string]string{
		"run.sh": "cd '" + w.Root + "/src'; cat '" + p.Root + "-other' ../lib/util.h", "../lib/util.h": "shared", ".git/HEAD": "", "input.dat": "spoiled",
	})
	expect(t, p.Root, map[string]string{"input.dat": "data"})
}

func TestImagesComeBackWhateverARunOrTheUserDid(t *testing.T) {
	p := newProject(t)
	w, err := New(t.Context(), p, p.Scratch("lane"))
	must(t, err)
	write(t, w.Root, "build/prog", "slow program")
	serial, err := w.Capture()
	must(t, err)
	must(t, w.Write("main.c", []byte("parallel")))
	write(t, w.Root, "build/prog", "fast")
	parallel, err := w.Capture()
	must(t, err)

	write(t, p.Root, "main.c", "edited meanwhile")
	write(t, w.Root, "out/result", "42")
	write(t, w.Root, "input.dat", "overwritten")
	written, err := w.Collect(t.TempDir())
	must(t, err)
	if len(written) != 2 {
		t.Errorf("collected %v", written)
	}
	expect(t, "/", map[string]string{written["out/result"]: "42", written["input.dat"]: "overwritten"})

	must(t, w.Activate(serial))
	expect(t, w.Root, map[string]string{"main.c": "serial", "build/prog": "slow program", "input.dat": "data"})
	if project.Exists(filepath.Join(w.Root, "out")) {
		t.Error("a run's directory survived")
	}
	must(t, w.Activate(parallel))
	expect(t, w.Root, map[string]string{"main.c": "parallel", "build/prog": "fast"})
	must(t, w.Revert("main.c"))
	expect(t, w.Root, map[string]string{"main.c": "serial"})
}

func TestOnlyWholeMentionsOfTheProjectAreRedirected(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	for root, texts := range map[string]map[string]string{
		"/src": {
			`cd /src && cc -I/src/inc -I"/src" '/src/a.c' >/src/log`: `cd /W && cc -I/W/inc -I"/W" '/W/a.c' >/W/log`,
			`ROOT=/src; PATH=/bin:/src -DDATA=\"/src/in\" @/src/rsp`: `ROOT=/W; PATH=/bin:/W -DDATA=\"/W/in\" @/W/rsp`,
			`./src lib/src /usr/src $(TOP)/src "$PWD"/src ${A}/src`:  "",
			`/src2 /src.old my-lib/src */src`:                        "",
		},
		"/home/me/my app": {
			`"/home/me/my app/a" /home/me/my\ app ~/my\ app "$HOME/my app"`: `"/W/a" /W /W "/W"`,
		},
	} {
		r := newRedirector(&project.Project{Root: root, Alias: root}, "/W")
		for text, want := range texts {
			if want == "" {
				want = text
			}
			if got := string(r.redirect([]byte(text))); got != want {
				t.Errorf("%s became %s, want %s", text, got, want)
			}
		}
	}
}
