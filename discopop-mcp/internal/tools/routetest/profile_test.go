package routetest

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// The first loop waits, so its share and its gain hold on a busy machine too. The second is a recurrence through an alias.
const waitingProgram = `#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void carry(long *to, const long *from, int n, int pause) {
  for (int i = 0; i < n; i++) {
    usleep(pause);
    to[i] = from[i] + i;
  }
}

int main(void) {
  int n, pause;
  if (scanf("%d %d", &n, &pause) != 2) {
    fprintf(stderr, "expected a size and a pause\n");
    return 2;
  }
  long *a = calloc(n + 3, sizeof *a);
  for (int i = 0; i < n; i++) {
    usleep(5 * pause);
    a[i] = i * i;
  }
  carry(a + 3, a, n, pause);
  printf("%ld\n", a[n + 2]);
  free(a);
  return 0;
}
`

func bareProject(t *testing.T, flags ...string) (s *scene, commands args) {
	t.Helper()
	s = newScene(t, flags...)
	s.write("main.c", waitingProgram)
	s.write("Makefile", "prog: main.c\n\tgcc -O2 -fipa-pta main.c -o prog\n")
	s.write("input.txt", "16 6000\n")
	return s, args{"build": "make", "run": "./prog < input.txt"}
}

func (s *scene) wantProfile(profile answer) {
	s.Helper()
	profile.want(`{"config_name": "main", "runtime": "+", "waiting_share": "+", "next_step": "~^Call run_auto_tuning.*rewrite the loop at main.c:6 ", "hot_loops": [
		{"file": "main.c", "line": 19, "function": "main", "share": "~^0\\.[6-9]", "verdict": "parallel", "observed": "all 16 iterations",
			"suggestions": [{"id": "*", "pragma": "#pragma omp parallel for"}], "blockers": "-"},
		{"line": 6, "function": "carry", "verdict": "blocked", "suggestions": "-", "blockers": [{"kind": "flow_dependence", "remedy": "*"}]}]}`)
	profile.list("library_calls")[0].want(`{"waiting": true, "file": "main.c", "line": 20}`)
}

func TestTwoCallsGoFromABareProjectToAppliedPragmas(t *testing.T) {
	s, commands := bareProject(t)
	before := s.tree(".")
	profile := s.do("profile_program", commands)
	if s.wantProfile(profile); s.tree(".") != before || !s.exists(fmt.Sprint(profile.at("pprof_file"))) {
		t.Errorf("the project changed, or the samples are missing:\n%s", s.tree("."))
	}
	id := profile.at("hot_loops", "0", "suggestions", "0", "id")
	s.do("run_auto_tuning", args{"apply": true, "threads": 4}).want(`{"applied": [%q], "algorithm": "hotspot_guided", "serial_loops": [{"line": 6}]}`, id)
	if !strings.Contains(s.read("main.c"), "  #pragma omp parallel for\n  for (int i = 0; i < n; i++) {\n    usleep(5") {
		t.Fatalf("the pragma is not in place:\n%s", s.read("main.c"))
	}
	s.do("get_project_status", nil).want(`{"hotspot_results": true, "next_step": "~^Tuning is done", "pipeline": {"sampling": {"stale": false}, "profiling": {"done": false}}}`)
	s.run(0, "report", "report", "my project", "--output", "report.html")
	if page := s.read("../report.html"); !strings.Contains(page, "main.c:19") || !strings.Contains(page, "Shares are sampled") {
		t.Errorf("the report lacks the sampled loop:\n%s", page)
	}

	// After an edit the program is profiled again without the pragma, which stays applied and can be rolled back.
	const comment = "/* An edit that\n   moves every line. */\n"
	s.write("main.c", comment+s.read("main.c"))
	s.do("get_project_status", nil).want(`{"next_step": "~main.c changed. Call profile_program"}`)
	s.do("profile_program", nil).list("hot_loops")[0].want(`{"line": 21, "suggestions": [{"id": %q}]}`, id)
	s.patches("rollback", fmt.Sprint(id)).want(`{"status": "success"}`)
	s.wantFile("main.c", comment+waitingProgram)
}

func TestQueriesAnswerFromTheSamplesOfAMovedProject(t *testing.T) {
	s, commands := bareProject(t)
	s.write("main.c", "\ufeff"+strings.ReplaceAll(waitingProgram, "\n", "\r\n"))
	s.do("profile_program", commands)
	s.shell(`cd .. && mv "my project" moved`)
	s.dir = s.path("../moved")
	wantAnswers := func() {
		t.Helper()
		s.do("get_hotspots", args{"region_type": "loop"}).want(`{"warning": "-", "regions": [{"file": %q, "line": 19, "hotness": "YES", "share": "+"}, {"line": 6}]}`, s.path("main.c"))
		s.do("explain_parallelization", args{"file_path": "main.c", "start_line": 8}).want(`{"warning": "-", "regions": [{"start_line": 6, "verdict": "blocked"}]}`)
	}
	wantAnswers()
	s.do("get_parallelization_patches", nil).want(`{"patches": [{"line": 19, "verdict": "parallel", "patch_content": "~\\+  #pragma omp parallel for\r\n"}]}`)
	s.call("get_data_dependencies", args{"file_path": "main.c", "start_line": 6, "end_line": 9}).refused(".", "gather_data")

	// DiscoPoP's profile adds its dependences, and the measured shares stay.
	s.configure("small", "echo 8 1 | ./prog")
	s.do("set_compile_script", args{"config_name": "small", "script_body": "$CC main.c -o prog"})
	s.do("gather_data", args{"config_name": "small", "explorer_seconds": 0})
	s.do("get_data_dependencies", args{"file_path": "main.c", "start_line": 6, "end_line": 9})
	wantAnswers()
}

func TestAKilledProfileGoesOnFromItsSamples(t *testing.T) {
	s, commands := bareProject(t)
	// The gate stops the first run that has the probe.
	commands["run"] = `if [[ $DISCOPOP_MCP_SAMPLES ]]; then echo >> "$OUTSIDE/sampled"; elif [[ ! -e $OUTSIDE/gate ]]; then ` + gate + "; fi\n./prog < input.txt"
	before := s.tree(".")
	killed := s.command("profile", "my project", "--config", "main", "--build", "make", "--run", fmt.Sprint(commands["run"]))
	s.must(killed.Start())
	for deadline := time.Now().Add(5 * time.Minute); !s.exists("../gate") && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
	}
	s.must(killed.Process.Kill())
	_ = killed.Wait() // It was killed.
	runs := s.read("../sampled")
	s.wantProfile(s.do("profile_program", commands))
	if s.read("../sampled") != runs || s.tree(".") != before {
		t.Error("the program was sampled again, or the project changed")
	}
}

func TestAFailedProfileQuotesTheCause(t *testing.T) {
	s, commands := bareProject(t)
	s.call("profile_program", nil).refused("no configuration", "build and run")
	s.call("profile_program", args{"run": "./prog"}).refused("builds the program", "Pass build")
	s.call("profile_program", args{"build": "make", "run": "./prog"}).refused("exited with code 2: expected a size and a pause", "run command")
	s.edit("main.c", "i * i", "i * j")
	s.call("profile_program", commands).refused("main.c:21:.*j", "Fix the source")
	s.start("--tools", "analysis")
	s.call("profile_program", commands).refused("--tools analysis", "config_name")
}

func TestAProjectThatOnlyGCCBuildsIsTimedWithGCC(t *testing.T) {
	s, commands := bareProject(t)
	commands["build"] = "$CC -O2 -fipa-pta main.c -o prog"
	s.wantProfile(s.do("profile_program", commands).want(`{"warnings": ["~now gcc and g\\+\\+.*-fipa-pta"]}`))
	if settings := s.read(configs + "par_settings.json"); !strings.Contains(settings, `"gcc"`) {
		t.Errorf("trials would use these settings:\n%s", settings)
	}
	s.do("get_project_status", nil).want(`{"pipeline": {"sampling": {"stale": false}}}`)
}

func TestAProgramTooShortToSampleGetsAdvice(t *testing.T) {
	s := newScene(t)
	s.write("main.c", "int main(void) { return 0; }\n")
	s.do("profile_program", args{"build": "$CC main.c -o prog", "run": "./prog"}).
		want(`{"suggestions": 0, "hot_loops": [], "warnings": ["~so short"], "next_step": "~real input"}`)
	s.do("get_parallelization_patches", nil).want(`{"num_suggestions": 0}`)
}

func TestAMakefileFindsTheCompilersFamilyInItsName(t *testing.T) {
	s := newScene(t)
	s.write("main.c", "#if WANTS_CLANG != __clang__ + 0\n#error the flags of another compiler\n#endif\nint main(void) { return 0; }\n")
	s.write("Makefile", "prog:\n\t$(CC) $(if $(findstring clang,$(CC)),-DWANTS_CLANG=1,$(if $(findstring gcc,$(CC)),,-DWANTS_CLANG=2)) main.c -o prog\n")
	for _, cc := range []string{"clang", "gcc"} {
		s.do("profile_program", args{"build": "make", "run": "./prog", "base_cc": cc, "base_cxx": "c++"})
	}
}
