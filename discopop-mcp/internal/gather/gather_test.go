package gather

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
)

// profiledProject has the record of a finished profile of the configuration "small".
type profiledProject struct {
	*testing.T
	*project.Project
}

func newProfiledProject(t *testing.T) profiledProject {
	t.Helper()
	opened, err := project.Open(t.TempDir())
	p := profiledProject{t, opened}
	p.must(err)
	_, _, err = p.Initialize(project.Compilers{})
	p.must(err)
	p.write("main.c", "int main(void) {}\n")
	p.write(".discopop/project/configs/compile.sh", "echo plain >built\n")
	p.write(".discopop/project/configs/small/execute.sh", "./prog\n")
	p.write(".discopop/"+profile.DynamicFile, "START 1:1\n")
	record := project.Record{Configs: []string{"small"}, Inputs: p.look().Inputs}
	record.Recipe, err = recipe(opened, project.ProfilerStage, record.Configs)
	p.must(errors.Join(err, p.Snapshot(project.ProfilerStage, record.Inputs, nil), seal(opened, project.ProfilerStage, record)))
	return p
}

func (p profiledProject) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p profiledProject) write(rel, content string) {
	p.Helper()
	p.must(project.WriteFile(filepath.Join(p.Root, rel), []byte(content), 0o644))
}

func (p profiledProject) look() *Survey {
	p.Helper()
	survey, err := Look(p.Project)
	p.must(err)
	return survey
}

func TestWhatMakesAProfileStale(t *testing.T) {
	for name, test := range map[string]struct {
		file, content, stale string
		reusable             bool
	}{
		"the same bytes, written later": {"main.c", "int main(void) {}\n", "", true},
		"input data":                    {"input.dat", "1 2 3", "", true},
		"another configuration":         {".discopop/project/configs/large/execute.sh", "./prog 9\n", "", true},
		"a source":                      {"main.c", "int main(void) { return 0; }\n", "main.c changed", false},
		"a new header":                  {"new.h", "\n", "new.h changed", false},
		"the run script":                {".discopop/project/configs/small/execute.sh", "./prog 2\n", "small/execute.sh changed", false},
		"the build script":              {".discopop/project/configs/compile.sh", "make\n", "the build script of small changed", false},
		"a damaged result":              {".discopop/" + profile.DynamicFile, "START", "", false},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProfiledProject(t)
			p.write(test.file, test.content)
			survey := p.look()
			if got := survey.Standing(project.ProfilerStage); got != (Standing{Done: true, Stale: test.stale}) {
				t.Errorf("got %+v, want stale: %q", got, test.stale)
			}
			if got := survey.reusable(project.ProfilerStage, []string{"small"}); got != test.reusable {
				t.Errorf("reusable = %t", got)
			}
			if survey.reusable(project.ProfilerStage, []string{"large"}) {
				t.Error("it stands in for another configuration")
			}
		})
	}
}

func TestAnUnfinishedStageIsNotDone(t *testing.T) {
	p := newProfiledProject(t)
	p.must((&gathering{project: p.Project}).begin(project.ProfilerStage))
	p.write(".discopop/"+profile.DynamicFile, "START 1:1\n")
	if got := p.look().Standing(project.ProfilerStage); got.Done {
		t.Errorf("got %+v", got)
	}
}

func TestDiscoPoPsOwnProfileIsJudgedByTime(t *testing.T) {
	p := newProfiledProject(t)
	p.must(os.Remove(p.Path("profiler", "mcp_record.json")))
	for age, want := range map[time.Duration]string{-time.Hour: "", time.Hour: "main.c changed"} {
		p.must(os.Chtimes(filepath.Join(p.Root, "main.c"), time.Time{}, time.Now().Add(age)))
		if got := p.look().Standing(project.ProfilerStage); got != (Standing{Done: true, Stale: want}) {
			t.Errorf("with a source %s newer: %+v", age, got)
		}
	}
}

func TestRepairAfterAKilledInstrumentedBuild(t *testing.T) {
	p := newProfiledProject(t)
	p.write("lib.o", "\x7fELF the user's own")
	p.must(errors.Join(project.WriteJSON(pendingPath(p.Project), pendingRebuild{1, "small", time.Minute}), backup(p.Project).Take()))
	p.write("lib.o", "\x7fELF __dp_read")
	if !NeedsRepair(p.Project) {
		t.Fatal("the instrumented build went unnoticed")
	}
	p.must(Repair(t.Context(), script.Host{Runner: runner.NewLocal()}, p.Project))
	if object, _ := os.ReadFile(filepath.Join(p.Root, "lib.o")); !strings.Contains(string(object), "user's own") {
		t.Errorf("lib.o is %q", object)
	}
	if !project.Exists(filepath.Join(p.Root, "built")) || project.Exists(pendingPath(p.Project)) {
		t.Error("the plain build was not made, or is still pending")
	}
}

func TestTheExplorersLastStage(t *testing.T) {
	p := newProfiledProject(t)
	for log, want := range map[string]string{
		"": "",
		"Loading AST...\n✓ Loading AST (0.0s)\n[8/14] Inlining function calls...\n[DP][Explorer] WARNING: wait...\n": "Inlining function calls",
	} {
		p.write("log", log)
		if got := lastStage(filepath.Join(p.Root, "log")); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
