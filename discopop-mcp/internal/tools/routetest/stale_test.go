package routetest

import (
	"os"
	"testing"
	"time"
)

func (s sample) wantNothingToGather() {
	s.Helper()
	before := s.tree(".")
	s.do("gather_data", args{"config_name": "small", "hotspot_config_names": "large,small"}).want(`{"suggestions_found": 2, "steps": {
		"hotspot_instrumentation": %[1]s, "hotspot_profiling": [%[1]s, %[1]s], "hotspot_analysis": %[1]s,
		"instrumentation": %[1]s, "profiling": %[1]s, "pattern_detection": %[1]s, "build_restore": "-"}}`, skipped)
	if s.tree(".") != before {
		s.Error("a call that skipped everything wrote to the tree")
	}
}

func (s *scene) wantStale(hotspots, profile bool, nextStep string) {
	s.Helper()
	s.do("get_project_status", nil).want(`{"next_step": %[3]q, "pipeline": {"hotspot_detection": {"stale": %[1]v},
		"instrumentation": {"stale": %[2]v}, "profiling": {"stale": %[2]v}, "pattern_detection": {"stale": %[2]v}, "patch_generation": {"stale": %[2]v}}}`,
		hotspots, profile, "~"+nextStep)
}

func TestStalenessFollowsContent(t *testing.T) {
	s := gathered(t)
	for _, change := range []struct {
		file, from, to    string
		hotspots, profile bool
		named             string
	}{
		{"main.c", "total %ld", "sum %ld", true, true, "main.c changed"},
		{"work.h", "int pause", "int delay", true, true, "work.h changed"},
		{configs + "compile.sh", "-O2", "-O3", true, true, "build script of small changed"},
		{configs + "dp_settings.json", `"CFLAGS": "`, `"CFLAGS": "-DX`, false, true, "dp_settings.json changed"},
		{configs + "small/execute.sh", "8", "9", true, true, "small/execute.sh changed"},
		{configs + "large/execute.sh", "24", "25", true, false, "run_auto_tuning"},
		{configs + "par_settings.json", `"CFLAGS": "`, `"CFLAGS": "-DX `, false, false, "run_auto_tuning"},
	} {
		original := s.read(change.file)
		s.edit(change.file, change.from, change.to)
		s.wantStale(change.hotspots, change.profile, change.named)
		s.write(change.file, original)
		s.wantStale(false, false, "run_auto_tuning")
	}
	s.write("notes.txt", "not a source")
	s.wantNothingToGather()
}

func TestAnEditThatKeepsTheFilesTimeIsGatheredAgain(t *testing.T) {
	s := gathered(t)
	info, err := os.Stat(s.path("work.c"))
	s.must(err)
	s.edit("work.c", "#include <unistd.h>\n\n", "\n#include <unistd.h>\n")
	s.must(os.Chtimes(s.path("work.c"), info.ModTime(), info.ModTime()))
	s.do("get_hotspots", nil).want(`{"warning": "~work.c changed"}`)
	s.do("gather_data", args{"config_name": "small"}).want(`{"steps": {"profiling": %[1]s, "pattern_detection": %[1]s}}`, ran)
	s.wantStale(true, false, "run_auto_tuning")
}

// breakBuild makes any step that is not skipped fail at once, and changes nothing that staleness follows.
func (s *scene) breakBuild() { s.shell("rm prog && mkdir prog") }

func TestOtherConfigurationsAreGatheredAgain(t *testing.T) {
	s := gathered(t)
	s.breakBuild()
	s.do("gather_data", args{"config_name": "small", "hotspot_config_names": "large"}).want(`{"steps": {"hotspot_instrumentation": {"status": "error"}, "profiling": %s}}`, skipped)
	s.call("gather_data", args{"config_name": "large"}).want(`{"steps": {"instrumentation": {"status": "error"}}}`)
}

func TestResultsOfDiscoPoPsOwnToolsAreJudgedByTime(t *testing.T) {
	s := gathered(t)
	s.shell("rm -r .discopop/*/mcp_*")
	s.wantStale(false, false, "run_auto_tuning")
	s.patches("apply", s.slow)
	s.patches("rollback", s.slow)
	s.wantNothingToGather()

	earlier := time.Now().Add(-time.Hour)
	s.must(os.Chtimes(s.path(".discopop/patch_applicator/applied_suggestions.json"), earlier, earlier))
	s.write("main.c", s.read("main.c"))
	s.wantStale(true, true, "main.c changed")
	s.breakBuild()
	s.call("gather_data", args{"config_name": "small"}).want(`{"steps": {"instrumentation": {"status": "error"}}}`)
}

func TestSourcesThatTheScriptsWriteAreNoEdit(t *testing.T) {
	s := newScene(t)
	s.write("main.c", "#include \"stamp.h\"\nint main(void) { return STAMP == 0; }\n")
	s.setUp(`echo "#define STAMP 1$RANDOM$RANDOM" >stamp.h && $CC $CFLAGS main.c -o prog`, `./prog && echo "int table = $RANDOM;" >table.inc`)
	s.do("gather_data", args{"config_name": "small"}).want(`{"suggestions_found": 0, "next_step": "~explain_parallelization"}`)
	s.do("get_project_status", nil).want(`{"suggestions": 0, "pipeline": {"profiling": {"stale": false}}, "next_step": "~explain_parallelization"}`)
}
