package routetest

import (
	"fmt"
	"strings"
	"testing"
)

const runsFile = ".discopop/project/execution_results.json"

func TestGatheringRecordsItsRuns(t *testing.T) {
	s := gathered(t)
	s.do("get_execution_results", nil).want(`{"num_runs": 6, "num_failed": 0, "next_step": "-", "execution_results": {
		"small": {"compile.sh": {"hd_settings.json": %[1]s, "dp_settings.json": %[1]s, "par_settings.json": %[1]s}, "execute.sh": {"hd_settings.json": %[1]s, "dp_settings.json": %[1]s}},
		"large": {"execute.sh": {"hd_settings.json": %[1]s}}}}`,
		`[{"code": 0, "time": "+", "time_source": "wall_clock", "thread_count": 1, "applied_suggestions": [], "label": "mcp",
		"wall_clock_time": "-", "repetitions": "-", "timeout_expired": "-", "failed_suggestions": "-", "stdout": "-"}]`)
	// DiscoPoP's tuner crashes on an entry without these.
	s.parse([]byte(s.read(runsFile))).want(`{"small": {"execute.sh": {"dp_settings.json": [
		{"applied_suggestions": [], "requested_suggestions": [], "thread_count": 1, "label": "mcp", "executed": true}]}}}`)
}

func TestRunsOfOtherProgramsAreShownAndFiltered(t *testing.T) {
	s := newScene(t)
	s.write(runsFile, fmt.Sprintf(`{
		"a": {"execute.sh": {"par_settings.json": [
			{"applied_suggestions": ["3"], "code": 0, "time": 1.5, "wall_clock_time": 2.5, "time_source": "console", "thread_count": 4, "repetitions": 3, "stdout": %q, "stderr": "note"},
			{"applied_suggestions": ["4"], "code": 124},
			{"applied_suggestions": [], "code": 0, "timeout_expired": true},
			{"applied_suggestions": [], "code": 0, "failed_suggestions": [5], "suggestion_application_failed": true}]}},
		"b": {"compile.sh": {"seq_settings.json": {"code": 2, "label": "gui"}}}}`, strings.Repeat("x", 3000)+"end"))
	s.do("get_execution_results", args{"config_name": "a", "include_output": true}).want(`{"num_runs": 4, "num_failed": 3, "execution_results": {"b": "-", "a": {"execute.sh": {"par_settings.json": [
		{"applied_suggestions": ["3"], "time": 1.5, "wall_clock_time": 2.5, "time_source": "console", "thread_count": 4, "repetitions": 3, "label": "-",
			"stdout": "~^\\[truncated]\\nx{1000}x{900,997}end$", "stdout_length": 3003, "stderr": "note", "stderr_length": "-"},
		{"code": 124}, {"timeout_expired": true}, {"failed_suggestions": "~^\\[5\\]$"}]}}}}`)
	s.do("get_execution_results", args{"failed_only": true}).
		want(`{"num_runs": 5, "num_failed": 4, "next_step": "~include_output", "execution_results": {"a": {"execute.sh": {"par_settings.json": ["*", "*", "*"]}}}}`)
	s.do("get_execution_results", args{"script": "compile.sh"}).
		want(`{"num_runs": 1, "execution_results": {"a": "-", "b": {"compile.sh": {"seq_settings.json": [{"code": 2, "label": "gui"}]}}}}`)
	s.do("get_execution_results", args{"config_name": "c"}).want(`{"num_runs": 0, "next_step": "~No run matches"}`)
}

func TestManyRunsStayWithinAnAnswer(t *testing.T) {
	s := newScene(t)
	run := fmt.Sprintf(`{"code": 1, "stdout": %[1]q, "stderr": %[1]q}`, strings.Repeat("\"\n", 1000))
	s.write(runsFile, `{"a": {"execute.sh": {"par_settings.json": [`+strings.Repeat(run+",", 499)+run+`]}}}`)
	shown := s.do("get_execution_results", args{"include_output": true}).want(`{"num_runs": 500, "truncated": true, "next_step": "~Narrow"}`)
	if len(shown.text) > 41_000 {
		t.Errorf("the answer takes %d bytes", len(shown.text))
	}
}

func TestStatusReadsTheLastRunOfDiscoPoPsTuner(t *testing.T) {
	s := gathered(t)
	const progress = ".discopop/auto_tuner/progress.jsonl"
	measured := fmt.Sprintf(`{"event": "baseline", "config": "large", "runtime": 2, "valid": true, "thread_count": 4}
{"event": "measurement", "suggestions": [%s], "runtime": 1, "return_code": 0, "valid": true, "tsan": true, "speedup": 2}
{"event": "measurement", "suggestions": [%s], "runtime": 0.1, "return_code": 1, "valid": false, "tsan": true, "speedup": null}
{"event": "broken
`, s.slow, s.sum)
	s.write(progress, measured)
	s.do("get_project_status", nil).want(`{"next_step": "~own tuner.*run_auto_tuning",
		"auto_tuning": {"unchecked": true, "at": %[2]s, "config": "large", "complete": false, "suggestion_ids": [%[1]q], "speedup": 2, "thread_count": 4, "stale": "-"}}`, s.slow, timeOfDay)
	s.write(progress, measured+`{"event": "result", "suggestions": [`+s.slow+`], "speedup": 1.9}`)
	s.patches("apply", s.slow)
	s.do("get_project_status", nil).want(`{"auto_tuning": {"complete": true, "speedup": 1.9}, "next_step": "~own tuner"}`)
	s.shell("touch -t 200001010000 " + progress)
	s.do("get_project_status", nil).want(`{"auto_tuning": {"stale": true}, "next_step": "~run_auto_tuning"}`)
}
