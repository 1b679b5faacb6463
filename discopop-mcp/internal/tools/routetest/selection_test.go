package routetest

import (
	"runtime"
	"strconv"
	"testing"
)

func TestAValidSelectionIsAppliedEvenIfSlower(t *testing.T) {
	s := gathered(t)
	s.clock(4, "")
	number, _ := strconv.Atoi(s.sum)
	s.tune(args{"suggestion_ids": []any{number}, "apply": true}).want(`{"status": "success", "mode": "selection", "config_name": "clocked", "suggestion_ids": [%[1]q],
		"outcome": "valid", "result_valid": true, "return_code": 0, "runtime": 5, "baseline_runtime": 4, "speedup": 0.8, "efficiency": 0.2, "thread_count": 4,
		"faster": false, "message": "~slower", "applied": [%[1]q], "checks": %[2]s, "algorithm": "-", "valid_count": "-", "diagnosis_hint": "-"}`, s.sum, allChecksRan)
	s.wantPragmas("work.c")
	s.do("get_project_status", nil).want(`{"auto_tuning": "-"}`)
}

func TestSelectionsThatAreRejected(t *testing.T) {
	for name, test := range map[string]struct{ build, run, validate, want string }{
		"exit code":    {run: "exit 3", want: `{"outcome": "invalid", "result_valid": false, "return_code": 3}`},
		"stdout":       {run: "echo more", want: `{"outcome": "invalid", "reason": "~stdout.*more", "return_code": 0, "runtime": "+"}`},
		"stderr":       {run: "echo more >&2", want: `{"outcome": "invalid", "reason": "~stderr.*more"}`},
		"written file": {run: "echo 2 >out.txt", want: `{"outcome": "invalid", "reason": "~out.txt"}`},
		"odd threads":  {run: `[ $OMP_NUM_THREADS != 3 ]`, want: `{"outcome": "invalid", "reason": "~3 threads"}`},
		"many threads": {run: `[ $OMP_NUM_THREADS -le ` + strconv.Itoa(max(4, runtime.NumCPU())) + ` ]`, want: `{"outcome": "invalid"}`},
		"validate.sh":  {validate: "! " + hasSum, want: `{"outcome": "invalid", "result_valid": false, "reason": "~validate.sh exited with code 1"}`},
		"crash":        {run: "kill -SEGV $$", want: `{"outcome": "failed", "result_valid": null, "reason": "~crashed"}`},
		"hang":         {run: "sleep 1000", want: `{"outcome": "failed", "result_valid": null, "return_code": 124, "reason": "~timed out"}`},
		"build":        {build: "$CC -c missing.c", want: `{"outcome": "failed", "result_valid": null, "return_code": 1, "reason": "~missing.c"}`},
	} {
		t.Run(name, func(t *testing.T) {
			s := gathered(t)
			ifSelected := func(command string) string { return "\nif " + hasSum + "; then :; " + command + "\nfi" }
			s.setBuild(sampleBuild + ifSelected(test.build))
			s.do("create_execution_configuration", args{
				"config_name": "clocked", "script_body": "./prog 8 0 && echo 1 >out.txt || exit" + ifSelected(test.run), "validate_script_body": test.validate,
			})
			s.tune(args{"suggestion_ids": s.sum, "apply": true}).want("%s", test.want).
				want(`{"status": "rejected", "mode": "selection", "baseline_runtime": "+", "speedup": "-", "efficiency": "-", "applied": false, "diagnosis_hint": "~get_execution_results"}`)
			s.do("get_execution_results", args{"failed_only": true}).want(`{"num_failed": "+", "execution_results": {"clocked": %q}}`, `~applied_suggestions:\[`+s.sum+`\]`)
			s.wantPragmas()
		})
	}
}

func TestASelectionThatDoesNotFitIsNotMeasured(t *testing.T) {
	s := gathered(t)
	s.clock(1, "")
	s.edit("work.c", "i < n", "n > i")
	s.tune(args{"suggestion_ids": []string{s.slow, s.sum}, "apply": true}).want(`{"status": "rejected", "outcome": "not_applied", "not_applied": [%q],
		"result_valid": null, "runtime": "-", "applied": false, "reason": "~work.c has changed"}`, s.sum)
	s.do("get_execution_results", args{"config_name": "clocked"}).want(`{"num_runs": 0}`)
}

func TestValidateScriptDecidesWithItsOwnBuild(t *testing.T) {
	s := gathered(t)
	s.do("create_execution_configuration", args{
		"config_name": "clocked", "script_body": "./prog 8 0 >out.txt || exit; " + hasSum + " && echo differs; true",
		"validate_script_body": `./checker 8 0 | cmp - out.txt && echo "$OMP_NUM_THREADS" >>"$OUTSIDE/validated"`,
	})
	s.do("set_compile_script", args{"purpose": "validate", "script_body": "exit 1"})
	s.do("set_compile_script", args{"purpose": "validate", "config_name": "clocked", "script_body": "test -s out.txt && $CC $CFLAGS main.c work.c -o checker"})
	s.tune(args{"suggestion_ids": s.sum, "threads": nil}).want(`{"outcome": "valid", "thread_count": %d, "warnings": "~too short to judge",
		"checks": [{"detail": "~validate.sh passed"}, {"check": "no_data_race"}, "*", "*", "*"]}`, min(runtime.NumCPU(), runtime.GOMAXPROCS(0)))
	if counts := s.shell("sort -u ../validated | wc -l | xargs"); counts < "3" || s.exists("checker") || s.exists("out.txt") {
		t.Errorf("validate.sh saw %s thread counts, or a trial wrote to the tree", counts)
	}
	s.do("get_execution_results", args{"config_name": "clocked"}).want(`{"execution_results": {"clocked": {"compile_validate.sh": "*", "validate.sh": "*"}}}`)
}

func TestTheProgramsOwnTimeIsTheLastMatchOnStdoutElseStderr(t *testing.T) {
	for name, test := range map[string]struct{ prints, want string }{
		"stdout":  {"echo took 9; echo took 7; echo took 8 >&2", `{"baseline_runtime": 7}`},
		"stderr":  {"echo took 8 >&2", `{"baseline_runtime": 8}`},
		"neither": {"true", `{"baseline_runtime": "+", "warnings": "~execution_time.json gave no time"}`},
	} {
		t.Run(name, func(t *testing.T) {
			s := gathered(t)
			s.configure("clocked", "./prog 8 0 || exit; "+test.prints+"; ! "+hasSum+" || echo wrong") // A rejection ends the call soon.
			s.write(configs+"clocked/execution_time.json", `{"enabled": true, "regex": "took (\\d+)"}`)
			s.tune(args{"suggestion_ids": s.sum}).want("%s", test.want)
		})
	}
}

func TestATimeoutBeforeTheMeasurementIsAnError(t *testing.T) {
	s := gathered(t)
	s.clock(1, gate)
	s.tune(args{"suggestion_ids": s.slow, "timeout_seconds": 1}).refused("timed out after 1s", "timeout_seconds")
	s.wantNoCopies()
}

func TestATimeoutAfterTheMeasurementKeepsIt(t *testing.T) {
	s := gathered(t)
	s.clock(1, gateAtTheLastRuns)
	s.tuneUntilGate(args{"suggestion_ids": s.slow}).want(`{"status": "success", "outcome": "valid", "speedup": 4, "warnings": "~Time ran out"}`)
}
