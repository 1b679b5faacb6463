package querytest

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

// queries has a call of each tool, on the program "nests".
func (p project) queries() map[string]args {
	lines := args{"file_path": p.path("main.cpp"), "start_line": 4, "end_line": 30}
	return map[string]args{
		"get_hotspots":                {"hotness": []string{"YES", "MAYBE", "NO"}},
		"get_parallelization_patches": {},
		"explain_parallelization":     lines,
		"get_data_dependencies":       lines,
		"get_side_effects":            {"function": "prefix"},
	}
}

// answers returns each query's answer, without its warning and the project's root, and the warnings.
func (p project) answers() (answers, warnings map[string]string) {
	p.Helper()
	answers, warnings = map[string]string{}, map[string]string{}
	for tool, arguments := range p.queries() {
		a := p.ask(tool, arguments)
		warnings[tool], _ = a["warning"].(string)
		delete(a, "warning")
		text, err := json.Marshal(a)
		p.must(err)
		answers[tool] = strings.ReplaceAll(string(text), p.root, "$P")
	}
	return answers, warnings
}

func (p project) answersAsBefore(when string, before map[string]string, warning ...string) {
	p.Helper()
	answers, warnings := p.answers()
	p.equal(when, answers, before)
	for tool, text := range warnings {
		if p.says(text, warning...); len(warning) == 0 && text != "" {
			p.Errorf("%s: %s warns: %s", when, tool, text)
		}
	}
}

func TestAnswersDescribeTheProfiledSources(t *testing.T) {
	for _, gatherer := range []*server{ours, python} {
		t.Run(gatherer.name, func(t *testing.T) {
			t.Parallel()
			first := gatherer.gather(t, "nests")
			before, _ := first.answers()
			p := first.copy()
			p.answersAsBefore("copied", before)
			ids := args{"suggestion_ids": []any{p.suggestionAt(6)["pattern_id"]}, "action": "apply"}
			p.ask("manage_patches", ids)
			p.answersAsBefore("patched", before, "applied", "as they were profiled")
			ids["action"] = "rollback"
			p.ask("manage_patches", ids)
			p.answersAsBefore("rolled back", before)
			if gatherer == ours {
				p.must(os.Chtimes(p.path("main.cpp"), time.Time{}, time.Now()))
				p.answersAsBefore("touched", before)
				p.edit("main.cpp", func(text string) string { return "// one\n// two\n" + text })
				p.answersAsBefore("edited", before, "main.cpp changed", "gather_data", "as they were profiled")
			}
		})
	}
}

func TestAnEditInAProjectThatPythonGathered(t *testing.T) {
	t.Parallel()
	p := python.gather(t, "nests").copy()
	p.edit("main.cpp", func(text string) string { return "// one\n// two\n" + text })
	p.must(os.Chtimes(p.path("main.cpp"), time.Time{}, time.Now().Add(time.Minute)))
	_, warnings := p.answers()
	for _, warning := range warnings {
		p.says(warning, "main.cpp changed")
	}
	p.checkEffects(map[string]string{
		"prefix": "main.cpp:18-23 executed impure; w parameter b 21; r parameter b 21",
		"find":   "main.cpp:32-39 executed unknown; r parameter b 35",
	})
}

func TestDamagedFilesLeadToGatherData(t *testing.T) {
	t.Parallel()
	p := ours.gather(t, "nests").copy()
	before, _ := p.answers()
	for file, tools := range map[string]string{
		"hotspot_detection/Hotspots.json":              "get_hotspots",
		"explorer/patterns.json":                       "get_parallelization_patches",
		"explorer/pattern_decisions.json":              "explain_parallelization",
		"explorer/side_effects.json.gz":                "get_side_effects",
		"profiler/Data.xml":                            "get_side_effects",
		"profiler/static_dependencies.txt":             "get_data_dependencies",
		"profiler/instructionID_to_lineID_mapping.txt": "get_data_dependencies get_side_effects",
	} {
		whole := p.read(".discopop/" + file)
		p.edit(".discopop/"+file, func(text string) string { return text[:len(text)/2] + "\x00" })
		for tool, arguments := range p.queries() {
			if strings.Contains(tools, tool) {
				p.refuses(tool, arguments, file, "gather_data")
			} else {
				p.ask(tool, arguments)
			}
		}
		p.edit(".discopop/"+file, func(string) string { return whole })
	}
	after, _ := p.answers()
	p.equal("restored", after, before)
}

// Our own record knows the files, but DiscoPoP's tools leave none.
func TestDamagedFileMapping(t *testing.T) {
	t.Parallel()
	p := python.gather(t, "nests").copy()
	p.edit(".discopop/FileMapping.txt", func(text string) string { return text[:len(text)/2] })
	for tool, arguments := range p.queries() {
		p.refuses(tool, arguments, "FileMapping.txt", "gather_data")
	}
}

func TestQueriesBeforeGatherData(t *testing.T) {
	t.Parallel()
	p := ours.gather(t, "nests").copy()
	p.must(os.RemoveAll(p.path(".discopop")))
	for tool, arguments := range p.queries() {
		if tool == "get_hotspots" {
			p.says(p.ask(tool, arguments)["next_step"], "gather_data")
		} else {
			p.refuses(tool, arguments, "gather_data")
		}
	}
	if _, err := os.Stat(p.path(".discopop")); err == nil {
		t.Error("a query made .discopop")
	}
}

// Where the Python server is right, each of its fields has the same value here.
func TestAnswersHoldPythonsFields(t *testing.T) {
	t.Parallel()
	p := python.gather(t, "nests")
	queries := p.queries()
	delete(queries, "get_data_dependencies") // see TestDependencesIncludePythons
	check := func(tool string, arguments args) {
		theirs := p.askedOf(python).ask(tool, arguments)
		delete(theirs, "next_step")
		delete(theirs, "notes")
		text, err := json.Marshal(theirs)
		p.must(err)
		p.has(p.ask(tool, arguments), string(text))
	}
	for tool, arguments := range queries {
		check(tool, arguments)
	}
	check("get_parallelization_patches", args{"detail": "summary", "limit": 3})
}

func TestOurToolsWorkOnPythonsPatchedProject(t *testing.T) {
	t.Parallel()
	p := python.gather(t, "inplace")
	plain := p.read("main.cpp")
	id := p.suggestionAt(12)["pattern_id"]
	p.askedOf(python).ask("manage_patches", args{"action": "apply", "suggestion_ids": []any{id}})
	p.has(p.ask("get_project_status", nil), fmt.Sprintf(`{"initialized": true, "applied_suggestions": [%q]}`, id))
	p.has(p.explain(28), `{"regions": [{"start_line": 27, "verdict": "blocked"}]}`)
	p.says(p.explain(28)["warning"], "applied")
	p.says(p.ask("get_execution_results", nil), "execute.sh")
	p.ask("manage_patches", args{"action": "clear"})
	p.equal("cleared", p.read("main.cpp"), plain)
}

func TestPythonsToolsWorkOnOurProject(t *testing.T) {
	t.Parallel()
	p := ours.gather(t, "inplace").askedOf(python)
	plain := p.read("main.cpp")
	for tool, arguments := range p.queries() {
		p.has(p.ask(tool, arguments), `{"status": "success"}`)
	}
	p.has(p.ask("get_project_status", nil), `{"pipeline": {"pattern_detection": {"stale": false}, "patch_generation": {"stale": false}}}`)
	p.has(p.ask("get_configurations", nil), `{"configurations": [{"name": "n8"}]}`)
	p.says(p.ask("get_execution_results", nil), "execute.sh")
	ids := []any{p.suggestionAt(6)["pattern_id"], p.suggestionAt(12)["pattern_id"]}
	p.has(p.ask("run_auto_tuning", args{"config_name": "n8", "suggestion_ids": ids}), `{"outcome": "valid"}`)
	p.ask("manage_patches", args{"action": "apply", "suggestion_ids": ids})
	p.equal("pragmas", strings.Count(p.read("main.cpp"), "#pragma omp"), 2)
	p.askedOf(ours).ask("manage_patches", args{"action": "rollback", "suggestion_ids": ids[:1]})
	p.ask("manage_patches", args{"action": "clear"})
	p.equal("cleared", p.read("main.cpp"), plain)
}
