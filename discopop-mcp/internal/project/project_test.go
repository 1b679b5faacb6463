package project

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newProject(t *testing.T) *Project {
	t.Helper()
	p, err := Open(t.TempDir())
	must(t, err)
	_, _, err = p.Initialize(Compilers{CC: "gcc", CFlags: "-O2"})
	must(t, err)
	return p
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o644))
}

func TestOpen(t *testing.T) {
	p := newProject(t)
	link := filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink(p.Root, link))
	if linked, err := Open(link); err != nil || linked.Root != p.Root || linked.Alias != link {
		t.Errorf("through a link: %+v, %v", linked, err)
	}
	for _, path := range []string{"", filepath.Join(p.Root, "missing"), p.ScriptPath("", CompileScript)} {
		if _, err := Open(path); err == nil {
			t.Errorf("%q opens", path)
		}
	}
}

func TestADamagedSettingsFileIsWrittenAgainLikeTheOthers(t *testing.T) {
	p := newProject(t)
	write(t, p.configs(string(Parallel)), `{"CC": `)
	created, skipped, err := p.Initialize(Compilers{})
	must(t, err)
	if !slices.Equal(created, []string{".discopop/project/configs/par_settings.json"}) || len(skipped) != 4 {
		t.Errorf("created %q, skipped %q", created, skipped)
	}
	got, err := p.Settings(Parallel)
	must(t, err)
	if diff := cmp.Diff(Settings{"CC": "gcc", "CXX": "clang++", "CFLAGS": "-O2 -fopenmp", "CXXFLAGS": "-fopenmp"}, got); diff != "" {
		t.Error(diff)
	}
	if !Exists(p.configs(string(Parallel) + ".damaged")) {
		t.Error("the damaged file is lost")
	}
}

func TestSettingsAsUsersSaveThem(t *testing.T) {
	p := newProject(t)
	write(t, p.configs(string(Sequential)), "\ufeff{\r\n\"SIZE\": 12,\r\n\"CC\": \"cc\"}\r\n")
	must(t, os.Remove(p.configs(string(Parallel))))
	mode, got, err := p.PlainSettings()
	if diff := cmp.Diff(Settings{"SIZE": "12", "CC": "cc"}, got); err != nil || mode != Sequential || diff != "" {
		t.Error(mode, err, diff)
	}
}

func TestScriptsResolveToTheConfigurationsOwnFirst(t *testing.T) {
	p := newProject(t)
	save := func(config, script string) string {
		path, err := p.SaveScript(config, script, "true")
		must(t, err)
		return path
	}
	want := Config{Name: "a", Execute: save("a", ExecuteScript)}
	if _, err := p.Config("a"); err == nil {
		t.Error("the placeholder counts as a build script")
	}
	for _, step := range []func(){
		func() { want.Compile = save("", CompileScript) },
		func() { save("", CompileValidateScript) }, // Of no use without validate.sh.
		func() {
			want.Validate, want.CompileValidate = save("a", ValidateScript), p.ScriptPath("", CompileValidateScript)
		},
		func() { want.CompileValidate = save("a", CompileValidateScript) },
		func() { want.Compile = save("a", CompileScript) },
	} {
		step()
		if got, err := p.Config("a"); err != nil || got != want {
			t.Fatalf("got %+v, %v; want %+v", got, err, want)
		}
	}
}

func TestAConfigurationCannotTakeASharedFilesName(t *testing.T) {
	p := newProject(t)
	for _, name := range []string{CompileScript, CompileValidateScript, string(Profiled)} {
		if _, err := p.SaveScript(name, ExecuteScript, "true"); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

func TestTimePattern(t *testing.T) {
	p := newProject(t)
	const printed = "took 3s <DP_EXEC_TIME>1.5e-1</DP_EXEC_TIME>"
	for file, want := range map[string]string{
		`{"enabled": true}`: "1.5e-1", `{"enabled": true, "regex": "took (\\d+)"}`: "3", `{"enabled": false, "regex": "("}`: "wall clock",
		`{"enabled": true, "regex": "("}`: "error", `{"enabled": true, "regex": "no group"}`: "error", `{"enab`: "error",
	} {
		write(t, p.configs("a", "execution_time.json"), file)
		got := "wall clock"
		if pattern, err := p.TimePattern("a"); err != nil {
			got = "error"
		} else if pattern != nil {
			got = pattern.FindStringSubmatch(printed)[1]
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", file, got, want)
		}
	}
}

func TestInputsAreSourcesAndBuildFilesOnly(t *testing.T) {
	p := newProject(t)
	want := []string{"CMakeLists.txt", "Makefile", "inc/a.HPP", "main.c"}
	for _, rel := range append([]string{
		"notes.txt", "prog", ".git/a.c", "sub/.discopop/a.c", "env/pyvenv.cfg", "env/a.h",
		"build/Makefile", "build/cmake_install.cmake", "build/CMakeFiles/id.c",
	}, want...) {
		write(t, filepath.Join(p.Root, rel), rel)
	}
	inputs, err := p.Inputs(nil)
	must(t, err)
	if got := inputs.Differences(nil); !slices.Equal(got, want) {
		t.Errorf("the inputs are %q", got)
	}
	other, err := p.Inputs(Contents{"main.c": []byte("other"), "Makefile": []byte("Makefile")})
	must(t, err)
	if got := inputs.Differences(other); !slices.Equal(got, []string{"main.c"}) || inputs.Digest() == other.Digest() {
		t.Errorf("the differences are %q", got)
	}
}

func TestFilesOfACopyAreItsOwn(t *testing.T) {
	first, p := newProject(t), newProject(t)
	for _, root := range []string{first.Root, p.Root} {
		write(t, filepath.Join(root, "src/a.c"), "")
		write(t, filepath.Join(root, "a.c"), "")
	}
	write(t, p.Path("FileMapping.txt"), "1\t"+first.Root+"/src/a.c\n")
	if files, err := p.Files(); err != nil || files[1] != filepath.Join(p.Root, "src/a.c") {
		t.Errorf("got %v, %v", files, err)
	}
}

func TestLockSaysWhoHoldsIt(t *testing.T) {
	p := newProject(t)
	unlock, err := p.TryLock("gather_data")
	must(t, err)
	if holder, busy := p.Busy(); !busy || !strings.HasPrefix(holder, "gather_data in process") {
		t.Errorf("busy is %v, by %q", busy, holder)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var said string
	_, err = p.Lock(progress.WithListener(ctx, func(message string) { said = message; cancel() }), "manage_patches")
	if !errors.Is(err, context.Canceled) || !strings.HasPrefix(said, "manage_patches is waiting for gather_data") {
		t.Errorf("said %q, and gave %v", said, err)
	}
	unlock()
	if _, busy := p.Busy(); busy {
		t.Error("busy after the unlock")
	}
}
