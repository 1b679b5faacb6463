package routetest

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

// Conditions for scripts. They run in a trial's copy, so they see its sources.
const (
	hasSlow = "grep -q pragma main.c"
	hasSum  = "grep -q pragma work.c"
)

// clockedRun prints times that no busy machine can change: 4 s, or slow with a
// pragma on the slow loop, and 1 s more with one on the sum.
func clockedRun(slow int) string {
	return fmt.Sprintf(`t=4; %s && t=%d; %s && t=$((t+1)); OMP_WAIT_POLICY=passive ./prog 8 0 && echo "<DP_EXEC_TIME>$t</DP_EXEC_TIME>"`, hasSlow, slow, hasSum)
}

// clock makes the configuration "clocked" of a [clockedRun].
func (s *scene) clock(slow int, validate string) {
	s.Helper()
	s.do("create_execution_configuration", args{"config_name": "clocked", "script_body": clockedRun(slow), "validate_script_body": validate})
	s.write(configs+"clocked/execution_time.json", `{"enabled": true}`)
}

func (s *scene) tune(arguments args) answer {
	s.Helper()
	all := args{"config_name": "clocked", "threads": 4}
	maps.Copy(all, arguments)
	return s.call("run_auto_tuning", all)
}

func (s *scene) wantNoCopies() {
	s.Helper()
	if found := s.shell(`find .. -name main.c`); found != "../my project/main.c\n" {
		s.Errorf("main.c is at\n%s", found)
	}
}

const allChecksRan = `[{"check": "same_result", "status": "~passed|partial"}, {"check": "no_data_race", "status": "~passed|partial"},
	{"check": "no_memory_error", "status": "~passed|partial"}, {"check": "no_uninitialized_read", "status": "~passed|partial"},
	{"check": "changed_code_ran", "status": "~passed|partial"}]`

func TestSearchFindsARealGainAndAppliesIt(t *testing.T) {
	s := gathered(t)
	s.configure("large", "OMP_WAIT_POLICY=passive ./prog 6 150000") // Threads that spin lose their gain on a busy machine.
	var said []string
	result := s.answer(s.send(t.Context(), "run_auto_tuning", args{"config_name": "large", "apply": true, "threads": 3}, func(message string) { said = append(said, message) }))
	result.want(`{"status": "success", "applied": ["*"], "pragmas": [{"file": %q, "line": 10}], "checks": %s, "thread_count": 3}`, s.path("main.c"), allChecksRan)
	if result.number("speedup") < 1.3 || !strings.Contains(strings.Join(said, "\n"), "measured so far") {
		t.Errorf("the progress was %q, the result %s", said, result.text)
	}
	s.wantPragmas("main.c")
	s.patches("rollback", fmt.Sprint(result.at("applied", "0")))
	s.wantPragmas()
}

func TestSearchReportsAndLeavesTheTreeAsItWas(t *testing.T) {
	s := gathered(t)
	s.clock(1, "")
	s.patches("apply", s.sum)
	before := s.tree(".")
	s.tune(nil).want(`{"status": "success", "mode": "-", "config_name": "clocked", "algorithm": "hotspot_guided", "algorithm_selection": "~hotspot results",
		"suggestion_ids": [%[1]q], "speedup": 4, "speedup_range": [4, 4], "speedup_interval": ["~^3\\.", "~^4\\."], "efficiency": 1, "runtime": 1, "baseline_runtime": 4, "thread_count": 4,
		"evaluated_configurations": "+", "valid_count": "+", "invalid_count": 0, "failed_count": 0, "not_applied_count": 0, "optimization_time_s": "+",
		"partial": "-", "applied": false, "cleared_before_tuning": [%[2]q], "message": "*", "next_step": "~clear.*apply.*\"%[1]s\"", "checks": %[3]s}`, s.slow, s.sum, allChecksRan)
	if s.tree(".") != before {
		t.Error("the search wrote to the tree")
	}
	s.wantNoCopies()
	s.do("get_project_status", nil).want(`{"applied_suggestions": [%q], "next_step": "~manage_patches",
		"auto_tuning": {"at": %s, "config": "clocked", "complete": true, "suggestion_ids": [%q], "speedup": 4, "thread_count": 4, "stale": "-"}}`, s.sum, timeOfDay, s.slow)
	s.parse([]byte(s.read(".discopop/auto_tuner/results.json"))).want(`{"clocked": {"applied_suggestions": [%q], "speedup": 4, "time": 1}}`, s.slow)
	for _, run := range s.do("get_execution_results", args{"config_name": "clocked"}).want(`{"num_runs": "+"}`).list("execution_results", "clocked", "execute.sh", "par_settings.json") {
		run.want(`{"time_source": "console", "wall_clock_time": "+", "thread_count": 4}`)
	}

	// A given selection replaces what is applied, but not the record of the search.
	record := s.tree(".discopop/auto_tuner")
	s.tune(args{"suggestion_ids": []any{s.slow}, "apply": true}).want(`{"outcome": "valid", "applied": [%q], "cleared_before_tuning": [%q]}`, s.slow, s.sum)
	if s.wantPragmas("main.c"); s.tree(".discopop/auto_tuner") != record {
		t.Error("the selection changed the record of the last search")
	}
}

func TestEachAlgorithmByNameOrNumber(t *testing.T) {
	for value, name := range map[any]string{"0": "independent", 1: "linear", "evolutionary": "evolutionary", "greedy": "greedy", 5: "coordinate_descent", "6": "hotspot_guided"} {
		t.Run(name, func(t *testing.T) {
			s := gathered(t)
			s.clock(1, "")
			result := s.tune(args{"algorithm": value}).want(`{"status": "success", "algorithm": %q, "algorithm_selection": "-"}`, name)
			if name == "linear" { // It keeps whatever is valid, as long as the whole is faster.
				result.want(`{"suggestion_ids": %q, "speedup": "~^[24]$"}`, "~"+s.slow)
			} else {
				result.want(`{"suggestion_ids": [%q], "speedup": 4}`, s.slow)
			}
		})
	}
}

func TestSearchNeverSelectsSomethingSlower(t *testing.T) {
	s := gathered(t)
	s.clock(5, "")
	s.shell("rm -r .discopop/hotspot_detection")
	s.tune(args{"algorithm": "hotspot_guided"}).refused("hotspot", "gather_data")
	result := s.tune(args{"apply": true}).want(`{"status": "success", "algorithm": "greedy", "algorithm_selection": "~no hotspot",
		"suggestion_ids": [], "speedup": 1, "applied": false, "message": "~none was selected", "candidates": "~not_faster"}`)
	for _, candidate := range result.list("candidates") {
		candidate.want(`{"reason": "~."}`)
	}
	s.wantPragmas()
	s.do("get_project_status", nil).want(`{"auto_tuning": {"complete": true, "suggestion_ids": []}, "next_step": "~Tuning is done"}`)
}

func TestASearchWithNothingToMeasureIsAnError(t *testing.T) {
	s := gathered(t)
	s.configure("clocked", "./prog 8 0; echo no input >&2; exit 3")
	s.tune(nil).refused("sequential program does not work.*code 3: no input", "get_execution_results")
	s.configure("clocked", "echo total 140")
	s.tune(nil).refused("does not run the program", "create_execution_configuration")
	s.clock(1, "")
	s.setBuild("! grep -q pragma main.c work.c && " + sampleBuild)
	s.tune(nil).refused("no suggestion could be built", "get_execution_results")
}

func TestTuningRefusesBeforeItRunsAnything(t *testing.T) {
	s := gathered(t)
	s.clock(1, "")
	runs := s.read(runsFile)
	s.tune(args{"suggestion_ids": []string{s.slow, "99"}}).refused("no suggestion 99", "get_parallelization_patches")
	s.tune(args{"suggestion_ids": []string{"x"}}).refused("not an id", ".")
	s.tune(args{"suggestion_ids": s.slow, "algorithm": "greedy"}).refused("cannot be combined", ".")
	s.tune(args{"algorithm": 2}).refused("algorithm must be one of", ".")
	s.tune(args{"config_name": "missing"}).refused("no configuration", "clocked")
	s.write(configs+"large/execution_time.json", `{"enabled": true, "regex": "("}`)
	s.tune(args{"config_name": "large"}).refused("execution_time.json", "regex")
	s.patches("apply", s.sum)
	s.edit("work.c", "parallel for", "parallel for simd")
	s.tune(nil).refused("cannot be taken out", "verify_changes")
	s.wantFile(runsFile, runs)
	s.do("initialize_discopop_directory", args{"reset": true})
	s.tune(nil).refused("no suggestions", "gather_data")
}

// tuneUntilGate repeats a call with more time until it has timed out at the gate, however busy the machine is.
func (s *scene) tuneUntilGate(arguments args) answer {
	s.Helper()
	for seconds := 4; ; seconds *= 2 {
		arguments["timeout_seconds"] = seconds
		if result := s.tune(arguments); s.exists("../gate") || seconds > 100 {
			s.wantGateGone()
			s.wantNoCopies()
			return result
		}
	}
}

// Only the fresh runs of a version that has passed every check use one thread.
const gateAtTheLastRuns = `if [ "$OMP_NUM_THREADS" = 1 ]; then ` + gate + `; fi`

func TestATimeoutGivesTheBestCheckedSet(t *testing.T) {
	s := gathered(t)
	s.clock(1, gateAtTheLastRuns)
	s.tuneUntilGate(args{}).want(`{"status": "timeout", "partial": true, "suggestion_ids": [%q], "speedup": 4, "checks": %s}`, s.slow, allChecksRan)
	s.do("get_project_status", nil).want(`{"auto_tuning": {"complete": false, "suggestion_ids": [%q]}}`, s.slow)
}

func TestATimeoutNeverGivesAnUncheckedSet(t *testing.T) {
	s := gathered(t)
	s.clock(1, `if [ "$OMP_NUM_THREADS" = 3 ]; then `+gate+`; fi`)
	s.tuneUntilGate(args{"apply": true}).want(`{"status": "timeout", "partial": true, "suggestion_ids": [], "applied": false, "message": "~in time", "next_step": "~again"}`)
	s.wantPragmas()
}

func TestCancellingASearchLeavesNoTrace(t *testing.T) {
	s := gathered(t)
	s.clock(1, "if "+hasSlow+"; then "+gate+"; fi")
	s.patches("apply", s.sum)
	s.cancelAtGate("run_auto_tuning", args{"config_name": "clocked", "apply": true})
	s.do("get_project_status", nil).want(`{"running": "-", "applied_suggestions": [%q], "auto_tuning": "-"}`, s.sum)
	s.wantGateGone()
	s.wantNoCopies()
	s.wantPragmas("work.c")
}
