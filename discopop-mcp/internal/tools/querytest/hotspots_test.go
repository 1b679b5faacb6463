package querytest

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// withHotspots returns a project whose measured times are replaced by fixed ones: "TYPE file line name class max ratio".
func withHotspots(t *testing.T, regions ...string) project {
	t.Helper()
	p := ours.gather(t, "files").copy()
	for i, region := range regions {
		f := strings.Split(region, " ")
		regions[i] = fmt.Sprintf(`{"typ": %q, "fid": %s, "lineNum": %s, "name": %q, "hotness": %q, "maxVal": %s, "runtimes": [0.001, %[6]s], "ratio": %s}`,
			f[0], f[1], f[2], f[3], f[4], f[5], f[6])
	}
	p.edit(".discopop/hotspot_detection/Hotspots.json", func(string) string { return `{"code_regions": [` + strings.Join(regions, ",") + "]}" })
	return p
}

func TestHotspotsRankAndFilter(t *testing.T) {
	t.Parallel()
	p := withHotspots(t, "LOOP 1 50  NO 9 0.5", "LOOP 1 12  YES 2 0.9", "FUNCTION 3 8 _Z6recordPdd MAYBE 5 0.5", "LOOP 1 10  YES 2 0.9", "FUNCTION 1 8 work YES 4 0.9")
	p.has(p.ask("get_hotspots", nil), `{"status": "success", "project_path": "$P", "num_regions_by_hotness": {"YES": 3, "MAYBE": 1, "NO": 1},
		"num_regions": 4, "truncated": null, "warning": null, "regions": [
		{"file": "$P/main.c", "line": 8, "type": "function", "name": "work", "hotness": "YES", "max_runtime": 4, "runtimes": [0.001, 4]},
		{"line": 10, "type": "loop", "name": null}, {"line": 12}, {"file": "$P/util.c", "name": "record(double*, double)"}]}`)
	p.has(p.ask("get_hotspots", args{"hotness": "NO,YES", "region_type": "loop"}), `{"num_regions": 3, "regions": [{"line": 10}, {"line": 12}, {"line": 50}]}`)
	p.has(p.ask("get_hotspots", args{"file_path": "util.c"}), `{"num_regions_by_hotness": {"YES": 3}, "regions": [{"hotness": "MAYBE"}]}`)
	cut := p.ask("get_hotspots", args{"limit": "1"})
	p.has(cut, `{"num_regions": 4, "truncated": true, "regions": [{"name": "work"}]}`)
	p.says(cut["next_step"], "limit")
	p.refuses("get_hotspots", args{"hotness": []string{}}, "hotness")
	p.refuses("get_hotspots", args{"file_path": "other.c"}, "not part of")
}

func TestHotspotsWarnings(t *testing.T) {
	t.Parallel()
	p := withHotspots(t, "LOOP 1 10  MAYBE 2 0.5")
	p.says(p.ask("get_hotspots", nil)["warning"], "one input size")
	p = withHotspots(t)
	p.says(p.ask("get_hotspots", nil)["warning"], "no region")
	p.must(os.RemoveAll(p.path(".discopop/hotspot_detection")))
	none := p.ask("get_hotspots", nil)
	p.has(none, `{"status": "success", "num_regions": 0, "regions": []}`)
	p.says(none["next_step"], "hotspot_config_names")
}

func TestHotspotsLimits(t *testing.T) {
	t.Parallel()
	var regions []string
	for i := range 3000 {
		regions = append(regions, fmt.Sprintf("LOOP 1 %d  YES %[1]d 0.9", i+1))
	}
	p := withHotspots(t, regions...)
	p.equal("by default", len(p.ask("get_hotspots", nil).list("regions")), 20)
	most := p.ask("get_hotspots", args{"limit": 3000})
	p.has(most, `{"num_regions": 3000, "truncated": true}`)
	p.says(most["next_step"], fmt.Sprint(len(most.list("regions")), " of 3000"))
}

func TestHotspotsOfARealRun(t *testing.T) {
	t.Parallel()
	p := ours.gather(t, "nests")
	functions := p.ask("get_hotspots", args{"region_type": "function", "hotness": "YES,MAYBE,NO", "limit": 50}).list("regions")
	p.says(column(functions, "name"), "sweep(double*, double const*, int)")
}
