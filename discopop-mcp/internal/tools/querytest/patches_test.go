package querytest

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// suggestionAt returns the summary of the first suggestion on a line.
func (p project) suggestionAt(line int) answer {
	p.Helper()
	for _, file := range p.ask("get_parallelization_patches", args{"detail": "summary"}).list("files") {
		for _, s := range file.list("suggestions") {
			if s["line"] == float64(line) {
				return s
			}
		}
	}
	p.Fatalf("no suggestion on line %d", line)
	return nil
}

func TestPatchesSummary(t *testing.T) {
	t.Parallel()
	p := ours.gather(t, "nests")
	outer := p.suggestionAt(6)
	p.has(p.suggestionAt(12), `{"type": "reduction", "pragma": "#pragma omp parallel for reduction(+:sum)", "verdict": "parallel",
		"patch_content": null, "source_file": null, "nested_in": null, "refuted": null, "origin": null}`)
	p.says(p.suggestionAt(7)["nested_in"], fmt.Sprint(outer["pattern_id"]))
	p.says(outer["same_region"], "[")
	p.equal("is classed", slices.Contains([]any{"YES", "MAYBE", "NO"}, outer["hotness"]), true)
	wrong := p.suggestionAt(27)
	p.has(wrong, `{"verdict": "blocked", "refuted": "wrong"}`)
	p.says(wrong["concern"], "b[i + 1]")
}

func TestPatchesOfOurOwn(t *testing.T) {
	t.Parallel()
	p := ours.gather(t, "classes")
	own := p.suggestionAt(38)
	p.has(own, `{"origin": "discopop-mcp", "type": "reduction", "hotness": null}`)
	p.says(own["pragma"], "reduction(+:sum)")
}

func TestPatchesFilters(t *testing.T) {
	t.Parallel()
	p := ours.gather(t, "files")
	all := p.ask("get_parallelization_patches", nil)
	p.says(all["next_step"], "run_auto_tuning")
	ids := slices.Compact(column(all.list("patches"), "pattern_id"))
	one := p.ask("get_parallelization_patches", args{"pattern_id": p.suggestionAt(12)["pattern_id"]})
	p.has(one, `{"status": "success", "project_path": "$P", "num_suggestions": 1, "files": null, "patches": [{"source_file": "$P/main.c", "pragma": null}]}`)
	p.says(one.list("patches")[0]["patch_content"], "--- "+p.path("main.c"), "+    #pragma omp parallel for reduction(+:sum)")
	two := p.ask("get_parallelization_patches", args{"pattern_ids": []string{ids[1], ids[0], "999"}})
	p.equal("by ids", column(two.list("patches"), "pattern_id"), ids[:2])
	cut := p.ask("get_parallelization_patches", args{"limit": 1, "pattern_ids": []string{}})
	p.has(cut, fmt.Sprintf(`{"num_suggestions": %d, "truncated": true, "patches": [{"pattern_id": %q}]}`, len(ids), ids[0]))
	p.says(cut["next_step"], "limit")
	p.has(p.ask("get_parallelization_patches", args{"file_path": "util.h", "detail": "summary"}), `{"num_suggestions": 0, "files": [], "patches": null}`)
	p.refuses("get_parallelization_patches", args{"file_path": "other.c"}, "not part of")
}

// The suggestions are the directories, whatever patterns.json says.
func TestPatchesFollowTheirDirectory(t *testing.T) {
	t.Parallel()
	p := ours.gather(t, "files").copy()
	p.ask("get_parallelization_patches", nil)
	diff := "--- a\n+++ b\n@@ -1,0 +1,2 @@\n+\n+ #pragma omp simd \n" + strings.Repeat(" context\n", 500)
	for id := 100; id < 160; id++ {
		dir := p.path(fmt.Sprint(".discopop/patch_generator/", id))
		p.must(os.Mkdir(dir, 0o700))
		p.must(os.WriteFile(dir+"/1.patch", []byte(diff), 0o600))
		p.must(os.WriteFile(dir+"/3.patch", []byte(diff), 0o600))
	}
	p.has(p.ask("get_parallelization_patches", args{"pattern_ids": "101,100", "limit": 1, "detail": "summary"}), `{"num_suggestions": 2, "truncated": true, "files": [
		{"file": "$P/main.c", "suggestions": [{"pattern_id": "100", "pragma": "#pragma omp simd", "type": null}]},
		{"file": "$P/util.c", "suggestions": [{"pattern_id": "100"}]}]}`)
	summary := p.ask("get_parallelization_patches", args{"file_path": "util.c", "detail": "summary"})
	p.equal("by default", len(summary.list("files")[0].list("suggestions")), 50)
	large := p.ask("get_parallelization_patches", nil)
	p.has(large, `{"truncated": true}`)
	p.says(large["next_step"], fmt.Sprint("Only ", len(slices.Compact(column(large.list("patches"), "pattern_id"))), " of"))
}

func TestPatchesShowWhatTrialsFound(t *testing.T) {
	t.Parallel()
	p := ours.gather(t, "nests").copy()
	wrong := p.suggestionAt(27)
	p.has(wrong, `{"trial": null}`)
	p.ask("run_auto_tuning", args{"config_name": "n300", "suggestion_ids": []any{wrong["pattern_id"]}})
	const rejected = `{"trial": {"outcome": "invalid", "config": "n300"}}`
	p.has(p.suggestionAt(27), rejected)
	p.has(p.explain(28).list("regions")[0].list("suggestions")[0], rejected)
}
