package routetest

import (
	"strings"
	"testing"
)

func TestApplyAndRollBack(t *testing.T) {
	s := gathered(t)
	listing := s.shell("ls -A")
	s.patches("list").want(`{"status": "success", "action": "list", "returncode": 0, "applied_suggestions": []}`)
	s.patches("apply", s.sum).want(`{"status": "success", "action": "apply", "returncode": 0,
		"suggestion_ids": [%[1]q], "applied_now": [%[1]q], "not_applied": "-", "next_step": "~-fopenmp"}`, s.sum)
	s.patches("apply", s.sum, s.slow).want(`{"status": "success", "applied_now": [%q]}`, s.slow)
	s.patches("list").want(`{"applied_suggestions": [%q, %q]}`, s.sum, s.slow)
	s.wantPragmas("main.c", "work.c")
	s.call("gather_data", args{"config_name": "small"}).refused("are applied", "clear")
	s.do("get_project_status", nil).want(`{"applied_suggestions": [%q, %q], "note": "~without them", "pipeline": {"profiling": {"stale": false}}}`, s.sum, s.slow)

	for range 2 { // Rolling back what is not applied is no fault.
		s.patches("rollback", s.sum).want(`{"status": "success", "action": "rollback", "returncode": 0, "applied_suggestions": [%q], "applied_now": "-"}`, s.slow)
	}
	s.wantPragmas("main.c")
	s.patches("rollback", s.slow)
	s.wantPragmas()
	if now := s.shell("ls -A"); now != listing {
		t.Errorf("the project holds %q, and held %q", now, listing)
	}
	s.wantNothingToGather()
}

func TestClearSavesWhatLoadApplies(t *testing.T) {
	s := gathered(t)
	s.patches("load").refused("no saved list", "apply")
	s.patches("apply", s.slow, s.sum)
	s.patches("clear").want(`{"status": "success", "action": "clear", "returncode": 0, "applied_suggestions": []}`)
	s.wantPragmas()
	s.patches("load").want(`{"status": "success", "action": "load", "returncode": 0, "applied_suggestions": [%q, %q]}`, s.slow, s.sum)
	s.wantPragmas("main.c", "work.c")

	s.patches("rollback", s.slow)
	s.patches("clear")
	s.patches("load").want(`{"applied_suggestions": [%q]}`, s.sum)
	s.patches("clear")
	s.patches("clear").want(`{"status": "partial", "returncode": 3, "message": "~nothing to clear"}`)
}

func TestSuggestionsThatCannotGoIn(t *testing.T) {
	s := gathered(t)
	s.patches("apply").refused("needs suggestion_ids", ".")
	s.patches("rollback").refused("needs suggestion_ids", ".")
	s.patches("apply", s.slow, "../1").refused(`suggestion_ids\[1\] is not an id`, ".")
	s.patches("undo").refused("must be one of apply, rollback, clear, load, list", ".")
	s.patches("apply", "99").want(`{"status": "error", "returncode": 1, "applied_now": [], "not_applied": ["99"], "message": "~no suggestion 99", "next_step": "~ids"}`)
	s.wantPragmas()

	s.edit("work.c", "i < n", "n > i")
	s.patches("apply", s.sum, s.slow).want(`{"status": "partial", "returncode": 2, "applied_now": [%q], "not_applied": [%q],
		"message": "~work.c has changed around line 12", "warnings": ["~stale: work.c"]}`, s.slow, s.sum)
	s.patches("apply", s.sum, s.slow).want(`{"status": "error", "returncode": 2, "applied_now": []}`)
}

func TestEditsByHandSurvive(t *testing.T) {
	s := gathered(t)
	s.patches("apply", s.slow, s.sum)
	s.edit("main.c", "int main", "/* mine */\nint main")
	s.edit("work.c", "parallel for", "parallel for simd")
	edited := s.read("work.c")
	s.patches("clear").want(`{"status": "partial", "returncode": 2, "applied_suggestions": [%q], "message": "~edited by hand", "next_step": "~delete its pragma"}`, s.sum)
	if s.wantFile("work.c", edited); strings.Contains(s.read("main.c"), "#pragma") {
		t.Error("main.c is still patched")
	}
	s.edit("main.c", "/* mine */\n", "")
	s.shell("grep -v pragma work.c >bare && mv bare work.c")
	s.patches("list").want(`{"applied_suggestions": [], "warnings": ["~no longer in the sources"]}`)
	s.wantPragmas()
}
