package querytest

import (
	"os"
	"strings"
	"testing"
	"time"
)

func (p project) explain(line int) answer {
	p.Helper()
	return p.ask("explain_parallelization", args{"file_path": "main.cpp", "start_line": line})
}

func TestExplainListsInnermostFirst(t *testing.T) {
	t.Parallel()
	p := ours.gather(t, "nests")
	a := p.explain(8)
	p.has(a, `{"status": "success", "project_path": "$P", "file_path": "main.cpp", "start_line": 8, "end_line": 8, "num_regions": 2,
		"truncated": null, "warning": null, "other_loops": null, "regions": [
		{"file": "$P/main.cpp", "start_line": 7, "kind": "loop", "considered_for": ["doall", "reduction"], "outcome": "accepted", "verdict": "parallel"},
		{"start_line": 6, "outcome": "accepted", "verdict": "parallel", "reasons": null}]}`)
	p.says(a["next_step"], "run_auto_tuning")
	id := a.list("regions")[0].list("suggestions")[0]["pattern_id"]
	p.has(p.ask("get_parallelization_patches", args{"pattern_id": id}), `{"patches": [{"line": 7}]}`)
}

func TestExplainARejectedLoop(t *testing.T) {
	t.Parallel()
	p := ours.gather(t, "nests")
	a := p.explain(21)
	p.has(a, `{"regions": [{"outcome": "rejected", "suggestions": null, "verdict": "blocked",
		"reasons": [{"kind": "loop_carried_dependency", "dependency": {"type": "RAW", "variable": "b", "element_access": true, "origin": "dynamic",
			"source": {"file": "$P/main.cpp", "line": 21}, "sink": {"file": "$P/main.cpp", "line": 21}}}],
		"blockers": [{"kind": "flow_dependence", "variable": "b", "line": 21, "unproven": null, "solved": null}]}]}`)
	p.says(a["next_step"], "line 20", "verify_changes", "get_data_dependencies")
	p.says(a.list("regions")[0].list("blockers")[0]["message"], "b[i - 1]")
}

func TestExplainRefutesAnAcceptedLoop(t *testing.T) {
	t.Parallel()
	p := ours.gather(t, "nests")
	p.has(p.explain(28), `{"regions": [{"outcome": "accepted", "suggestions": [{"type": "doall", "refuted": "wrong"}],
		"overruled": "DiscoPoP's explorer accepted this loop, but missed the blockers.",
		"verdict": "blocked", "blockers": [{"kind": "anti_dependence"}]}]}`)
}

func TestExplainOtherReasons(t *testing.T) {
	t.Parallel()
	p := ours.gather(t, "nests")
	p.has(p.explain(35), `{"regions": [{"reasons": [{"kind": "early_exit", "details": {"exit_lines": [{"file": "$P/main.cpp", "line": 35}]}}]}]}`)
	once := p.explain(47)
	p.has(once, `{"regions": [{"reasons": [{"kind": "too_few_iterations", "details": {"maximum_iteration_count": 1}}]}]}`)
	p.says(once["next_step"], "too few iterations")
	nothing := p.explain(2)
	p.has(nothing, `{"num_regions": 0, "regions": []}`)
	p.says(nothing["next_step"], "gather_data")
	p.refuses("explain_parallelization", args{"file_path": "main.cpp", "start_line": 9, "end_line": 8}, "end_line")
}

func TestExplainUsesTheSourcesNames(t *testing.T) {
	t.Parallel()
	p := ours.gather(t, "classes")
	region := p.explain(39).list("regions")[0]
	p.has(region, `{"outcome": "rejected", "reasons": [{"dependency": {"variable": "this"}}], "verdict": "parallel", "candidates": [{"type": "reduction"}]}`)
	p.says(region.list("reasons")[0]["message"], "'this'")
}

func TestExplainSaysWhatTheProfileCouldNotSee(t *testing.T) {
	t.Parallel()
	p := ours.gather(t, "files")
	region := p.ask("explain_parallelization", args{"file_path": "main.c", "start_line": 51}).list("regions")[0]
	p.says(region["unseen"], "record")
	p.says(column(region.list("blockers"), "file"), p.path("util.c"))
}

func TestExplainLimits(t *testing.T) {
	t.Parallel()
	p := ours.gather(t, "many")
	a := p.ask("explain_parallelization", args{"file_path": "main.c", "start_line": 1, "end_line": 9999})
	p.has(a, `{"num_regions": 22, "truncated": true, "other_loops": null}`)
	p.equal("regions", len(a.list("regions")), 20)

	p = ours.gather(t, "nests").copy()
	reason := `{"kind": "duplicate_pattern", "message": "m", "details": {"pattern_id": 3, "file_id": 1}}`
	p.edit(".discopop/explorer/pattern_decisions.json", func(string) string {
		return `{"format_version": 1, "decisions": [{"outcome": "not_reported", "region": {"file_id": 1, "start_line": 6, "end_line": 10},
			"reasons": [` + strings.Repeat(reason+",", 11) + reason + `]}]}`
	})
	a = p.explain(8)
	p.has(a, `{"regions": [{"outcome": "not_reported", "num_reasons": 12}], "other_loops": [{"start_line": 7, "verdict": "parallel"}], "warning": null}`)
	reasons := a.list("regions")[0].list("reasons")
	p.equal("reasons", len(reasons), 10)
	p.has(reasons[0], `{"details": {"pattern_id": "3", "file": "$P/main.cpp", "file_id": null}}`)

	p.must(os.Chtimes(p.path(".discopop/explorer/patterns.json"), time.Time{}, time.Now().Add(time.Minute)))
	p.says(p.explain(8)["warning"], "newer")
}

func TestExplainAfterTheExplorerFailed(t *testing.T) {
	t.Parallel()
	p := ours.gather(t, "nests").copy()
	p.must(os.Remove(p.path(".discopop/explorer/pattern_decisions.json")))
	p.refuses("explain_parallelization", args{"file_path": "main.cpp", "start_line": 21}, "pattern_decisions.json", "gather_data")
	p.edit(".discopop/explorer/mcp_record.json", func(text string) string { return strings.Replace(text, "{", `{"failure": "it crashed",`, 1) })
	a := p.explain(21)
	p.has(a, `{"num_regions": 1, "other_loops": null, "regions": [{"start_line": 20, "verdict": "blocked", "outcome": "not_reported"}]}`)
	p.says(a["warning"], "did not finish")
}
