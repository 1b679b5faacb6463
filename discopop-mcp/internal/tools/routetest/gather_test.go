package routetest

import (
	"bytes"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
)

const (
	ran     = `{"status": "success", "elapsed_time": "+"}`
	built   = `{"status": "success", "elapsed_time": "+", "compiled_in_place": true}`
	rebuilt = `{"status": "success", "settings": "par_settings.json"}`
	skipped = `{"status": "skipped", "reason": "results_are_current", "last_run": ` + timeOfDay + `}`
)

func TestGatherReportsEachStep(t *testing.T) {
	s := gathered(t)
	s.gathering.want(`{"status": "success", "hotspot_detection_enabled": true, "suggestions_found": 2, "warning": "-", "cancelled": "-", "next_step": "~run_auto_tuning", "steps": {
		"hotspot_instrumentation": %[1]s, "hotspot_analysis": %[2]s, "instrumentation": %[1]s, "profiling": %[2]s, "pattern_detection": %[2]s, "build_restore": %[3]s,
		"hotspot_profiling": [{"config": "small", "status": "success", "num_runs_accumulated": 1}, {"config": "large", "status": "success", "num_runs_accumulated": 2}]}}`,
		built, ran, rebuilt)
	// Notifications are throttled, so only steps that follow a slow one are sure to be seen.
	if said := strings.Join(s.progress, "\n"); !regexp.MustCompile(`(?s)hotspot.*profile.*patterns`).MatchString(said) {
		t.Errorf("the progress was:\n%s", said)
	}
	s.wantPlainProgram()
	if out := s.shell(smallRun + "; ls -A | xargs"); out != "total 140\n.discopop main.c prog work.c work.h\n" {
		t.Errorf("the project prints and holds %q", out)
	}
	s.do("get_project_status", nil).want(`{"initialized": true, "compile_script_configured": true, "configurations": ["large", "small"],
		"sources_modified_at": %[1]s, "suggestions": 2, "hotspot_results": true, "applied_suggestions": [], "note": "-", "auto_tuning": "-", "next_step": "~run_auto_tuning",
		"pipeline": {"hotspot_detection": %[2]s, "instrumentation": %[2]s, "profiling": %[2]s, "pattern_detection": %[2]s, "patch_generation": %[2]s}}`,
		timeOfDay, `{"at": `+timeOfDay+`, "stale": false, "done": "-"}`)
}

func TestForceRerunsCurrentSteps(t *testing.T) {
	s := gathered(t)
	s.do("gather_data", args{"config_name": "small", "force": true}).want(`{"hotspot_detection_enabled": false, "suggestions_found": 2,
		"steps": {"hotspot_instrumentation": "-", "instrumentation": %s, "profiling": %[2]s, "pattern_detection": %[2]s, "build_restore": %s}}`, built, ran, rebuilt)
	s.wantNothingToGather()
}

func TestCPlusPlusWithAHotspotBuildForEachSize(t *testing.T) {
	s := newScene(t)
	s.write("main.cpp", `extern "C" int printf(const char *, ...);
template <int N> struct Grid { double cells[N]; };
int main() {
  auto *grid = new Grid<SIZE>;
  for (int i = 0; i < SIZE; i++)
    grid->cells[i] = i * 0.5;
  printf("size %d %g\n", SIZE, grid->cells[SIZE - 1]);
  delete grid;
}
`)
	s.setUp("$CXX $CXXFLAGS -DSIZE=100 main.cpp -o prog", "./prog")
	s.configure("large", "./prog")
	s.do("set_compile_script", args{"config_name": "large", "script_body": "$CXX $CXXFLAGS -DSIZE=200000 main.cpp -o prog"})
	s.do("gather_data", args{"config_name": "small", "hotspot_config_names": "small,large"}).want(`{"suggestions_found": "+", "warning": "-"}`)
	s.do("get_execution_results", args{"script": "execute.sh", "include_output": true}).want(`{"execution_results": {
		"small": {"execute.sh": {"hd_settings.json": [{"stdout": "~size 100 "}], "dp_settings.json": [{"stdout": "~size 100 "}]}},
		"large": {"execute.sh": {"hd_settings.json": [{"stdout": "~size 200000 "}], "dp_settings.json": "-"}}}}`)
	s.do("get_hotspots", args{"region_type": "loop", "hotness": "YES,MAYBE,NO"}).want(`{"regions": [{"line": 5}]}`)
	if s.wantPlainProgram(); !strings.HasPrefix(s.shell("./prog"), "size 100 ") {
		t.Error("the plain rebuild is not config_name's")
	}
}

func TestHotspotsOfAProgramThatRunsCodeBeforeMain(t *testing.T) {
	s := newScene(t)
	s.write("main.cpp", `struct Table { int cells[50000]; Table() { cells[7] = 1; } } table;
int main() {
  for (int i = 0; i < 50000; i++)
    table.cells[i] *= 2;
  return table.cells[7] - 2;
}
`)
	s.setUp("$CXX $CXXFLAGS main.cpp -o prog", "./prog")
	s.configure("again", "./prog")
	s.do("gather_data", args{"config_name": "small", "hotspot_config_names": "small,again"}).want(`{"warning": "-"}`)
	s.do("get_hotspots", args{"region_type": "loop", "hotness": "YES,MAYBE,NO"}).want(`{"regions": [{"line": 3}]}`)
}

func TestBuildErrorsShowTheCompilersMessage(t *testing.T) {
	for name, test := range map[string]struct{ file, source, build, message string }{
		"C":    {"main.c", "int main(void) { return missing; }", "$CC $CFLAGS main.c -o prog", "main.c:1:25: error: use of undeclared identifier 'missing'"},
		"C++":  {"main.cpp", "int main() { int *p = 1.5; }", "$CXX $CXXFLAGS main.cpp -o prog\necho done", "main.cpp:1:19: error: cannot initialize"},
		"link": {"main.c", "int absent(void); int main(void) { return absent(); }", "$CC $CFLAGS main.c -o prog || true", "undefined reference to `absent'"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.write(test.file, test.source)
			s.setUp(test.build, "./prog")
			s.call("gather_data", args{"config_name": "small", "hotspot_config_names": "small"}).want(`{
				"status": "error", "message": %[1]q, "next_step": "~Fix the source", "suggestions_found": "-", "warning": "~no hotspot results", "steps": {
				"hotspot_instrumentation": {"status": "error"}, "hotspot_profiling": [%[2]s], "hotspot_analysis": %[2]s,
				"instrumentation": {"status": "error", "returncode": 1, "stderr": %[1]q}, "profiling": "-", "build_restore": "*"}}`,
				"~"+test.message, `{"status": "not_run", "reason": "hotspot_instrumentation_failed"}`)
			s.do("get_execution_results", args{"failed_only": true, "include_output": true}).
				want(`{"execution_results": {"small": {"compile.sh": {"dp_settings.json": [{"code": 1, "stderr": %q}]}}}}`, "~"+test.message)
			s.do("get_project_status", nil).want(`{"pipeline": {"instrumentation": {"done": false}}, "next_step": "~gather_data"}`)
		})
	}
}

func TestAFailedRunEndsTheCallAfterThePlainRebuild(t *testing.T) {
	s := newScene(t)
	s.writeSample()
	s.setUp(sampleBuild, smallRun+"; seq 2000 >&2; exit 3")
	s.call("gather_data", args{"config_name": "small"}).want(`{"status": "error", "message": "~profiling: execute.sh exited with code 3", "steps": {"instrumentation": %s,
		"profiling": {"status": "error", "returncode": 3, "stderr": "~^(?s:.){1000}(?s:.){900,1000}2000\\n?$", "stderr_length": 8893}, "pattern_detection": "-", "build_restore": %s}}`, built, rebuilt)
	s.wantPlainProgram()
	if s.exists(".discopop/profiler/dynamic_dependencies.txt") {
		t.Error("the failed run's profile is kept")
	}

	s.configure("small", "echo no program")
	s.shell("rm " + configs + "par_settings.json")
	s.call("gather_data", args{"config_name": "small"}).want(`{"message": "~left no profile", "steps": {"build_restore": {"settings": "seq_settings.json"}}}`)

	s.shell("rm " + configs + "seq_settings.json")
	s.call("gather_data", args{"config_name": "small"}).want(`{"warning": "~build the project yourself", "steps": {"build_restore": {"reason": "no_plain_settings_file"}}}`)
	s.wantPlainProgram()
}

func TestAStepStopsAtTheTimeout(t *testing.T) {
	s := newScene(t)
	s.setUp("sleep 1000", "./prog")
	s.call("gather_data", args{"config_name": "small", "timeout_seconds": 1}).
		want(`{"status": "error", "message": "~timed out after 1s", "next_step": "~timeout_seconds", "steps": {"instrumentation": {"returncode": 124}}}`)
	s.do("get_execution_results", nil).want(`{"execution_results": {"small": {"compile.sh": {"dp_settings.json": [{"code": 124, "timeout_expired": true}]}}}}`)
}

func TestFailedHotspotsAndRebuildOnlyWarn(t *testing.T) {
	s := gathered(t)
	s.configure("broken", "exit 4")
	s.edit(configs+"par_settings.json", "-fopenmp", "-fno-such-flag")
	s.do("gather_data", args{"config_name": "small", "hotspot_config_names": "small,broken,large"}).want(`{
		"warning": "~no hotspot results: execute.sh exited with code 4.*plain rebuild did not succeed", "suggestions_found": 2, "steps": {
		"hotspot_profiling": [{"status": "success"}, {"config": "broken", "status": "error", "returncode": 4}, %[1]s], "hotspot_analysis": %[1]s,
		"profiling": %s, "build_restore": {"status": "error", "stderr": "~-fno-such-flag"}}}`, `{"status": "not_run", "reason": "hotspot_profiling_failed"}`, skipped)
	s.do("get_project_status", nil).want(`{"hotspot_results": false, "pipeline": {"hotspot_detection": {"done": false}}}`)
	s.wantPlainProgram()
}

func TestCancellingStopsTheScriptsAndRebuildsPlainly(t *testing.T) {
	s := newScene(t)
	s.writeSample()
	s.setUp(sampleBuild, gate)
	s.cancelAtGate("gather_data", args{"config_name": "small"})
	// Even a query waits for the clean-up.
	s.do("get_execution_results", nil).want(`{"execution_results": {"small": {"compile.sh": {"par_settings.json": [{"code": 0}]}}}}`)
	s.wantGateGone()
	s.wantPlainProgram()
	s.do("get_project_status", nil).want(`{"running": "-", "pipeline": {"profiling": {"done": false}}}`)
}

func TestAnInterruptedCallSaysSo(t *testing.T) {
	s := newScene(t)
	s.setUp(`[ "$CC" = discopop_cc ] || exit 0; `+gate, "./prog")
	var out bytes.Buffer
	cmd := s.command("call", "gather_data", `{"project_path": "my project", "config_name": "small"}`)
	cmd.Stdout = &out
	s.must(cmd.Start())
	for deadline := time.Now().Add(time.Minute); !s.exists("../gate") && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	s.must(cmd.Process.Signal(os.Interrupt))
	if cmd.Wait() == nil {
		t.Error("it exits 0")
	}
	s.parse(out.Bytes()).want(`{"status": "error", "cancelled": true, "steps": {"build_restore": %s}}`, rebuilt)
	s.wantGateGone()
}

func TestScriptsGetTheirEnvironment(t *testing.T) {
	s := newScene(t)
	s.setUp(`echo "$PWD|$DP_PROJECT_ROOT_DIR|$DOT_DISCOPOP|$OMP_NUM_THREADS|$CC|$CFLAGS|$EXTRA|$(cat)" >>"$OUTSIDE/env"; exit 1`, "./prog")
	s.write(configs+"dp_settings.json", `{"CC": "discopop_cc", "CFLAGS": "-DX=\"a b\"", "EXTRA": "mine", "OMP_NUM_THREADS": "8"}`)
	s.call("gather_data", args{"config_name": "small"})
	want := strings.ReplaceAll(`P|P|P/.discopop|1|discopop_cc|-DX="a b"|mine|`+"\n", "P", s.dir)
	if got := s.read("../env"); !strings.HasPrefix(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestGatherWithoutDiscoPoPSaysHowToInstallIt(t *testing.T) {
	s := newScene(t, "--discopop", "nowhere")
	s.setUp(sampleBuild, smallRun)
	s.call("gather_data", args{"config_name": "small"}).refused("DiscoPoP", "install")
}
