package querytest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// effects writes an answer of get_side_effects in short: "lines coverage purity [io] [unprofiled]; entry; ...".
// An entry is "access kind name[.members] lines", where a line has one ' for each call that leads there, and ? marks a static one.
func effects(a answer) string {
	f := a.object("function")
	purity := map[any]string{true: "pure", false: "impure", nil: "unknown"}[a["pure_on_observed_inputs"]]
	var text strings.Builder
	fmt.Fprintf(&text, "%s:%v-%v %v %s", filepath.Base(fmt.Sprint(f["file"])), f["start_line"], f["end_line"], a["coverage"], purity)
	if a["performs_file_io"] == true {
		text.WriteString(" io")
	}
	if a["num_unprofiled_calls"] != 0.0 {
		fmt.Fprint(&text, " ", a["unprofiled_calls"])
	}
	for _, list := range []string{"writes", "reads", "unknown_access"} {
		for _, e := range a.list(list) {
			fmt.Fprintf(&text, "; %s%s %v %v", list[:1], map[any]string{"static": "?"}[e["source"]], e["kind"], e["name"])
			if e["members"] != nil {
				fmt.Fprint(&text, e["members"])
			}
			for _, site := range e.list("sites") {
				fmt.Fprint(&text, " ", site["line"], strings.Repeat("'", len(site.list("via"))))
			}
		}
	}
	return text.String()
}

// Each line says what the source shows. Those under "differs" are the ones that the Python server gets wrong or leaves short.
var wantedEffects = map[string]struct{ agrees, differs map[string]string }{
	"pointers": {agrees: map[string]string{
		"square":        "main.c:17-17 executed pure",
		"store":         "main.c:24-27 executed impure; w parameter out 26",
		"forward":       "main.c:29-32 executed impure; w parameter out 26'",
		"through_alias": "main.c:78-82 executed impure; w other cursor 81",
		"wipe":          "main.c:84-87 executed unknown [memset]",
		"set_shared":    "main.c:94-97 executed impure; w global shared 96; r global shared 96",
	}, differs: map[string]string{
		"norm":         "main.c:19-22 executed pure; r? parameter p[x y] 21",
		"use_scratch":  "main.c:34-39 executed pure",
		"fill":         "main.c:41-45 executed impure; w parameter b[cells] 44; r parameter b[cells len] 43 44",
		"next_id":      "main.c:47-52 executed impure; w global counter 50; r global counter 50 51",
		"draw":         "main.c:54-58 executed impure; w global seed 56; r global seed 56 57",
		"mark":         "main.c:60-64 executed impure; w global table 62 63",
		"paint":        "main.c:66-70 executed impure; w global grid 69",
		"shift":        "main.c:72-76 executed impure; w global origin[x y] 74 75; r global origin[x] 74",
		"copy_point":   "main.c:89-92 executed impure; w? parameter to 91; r? parameter from 91",
		"capped":       "main.c:99-102 executed pure; r? global limit 101",
		"never_called": "main.c:104-107 not_executed unknown; w? global total 106",
		"straight":     "main.c:109-117 executed pure",
	}},
	"classes": {agrees: map[string]string{
		"scale(double*, int)": "main.cpp:44-48 executed impure; w parameter v 47; r parameter v 47",
		"scale(int&)":         "main.cpp:50-53 executed impure; w parameter v 52; r parameter v 52",
	}, differs: map[string]string{
		"Grid::Grid":      "main.cpp:12-12 executed impure; w global instances 12; w parameter this 12; r global instances 12",
		"size":            "main.cpp:14-14 executed pure; r parameter this[width] 14",
		"resize":          "main.cpp:16-19 executed impure; w parameter this[width] 18",
		"Grid::scale":     "main.cpp:21-25 executed impure; w parameter this[cells] 24; r parameter this[cells width] 23 24",
		"Tally::Tally":    "main.cpp:32-34 executed impure; w parameter this 33 34",
		"add_all":         "main.cpp:36-41 executed impure; w parameter this[hits sum] 39 40; r parameter from 39; r parameter this[hits sum] 39 40",
		"twice<int>":      "main.cpp:55-55 executed pure",
		"twice<double>":   "main.cpp:55-55 executed pure",
		"clear":           "main.cpp:65-69 executed impure; w parameter grid[cells] 68; r parameter grid[cells width] 67 68",
		"$_0::operator()": "main.cpp:85-87 executed impure; w other count 86; r other count 86",
		"tick": "main.cpp:57-63 executed impure; w global quota 60; w global samples 61; w global ticks 62; " +
			"r global quota 60; r global samples 61; r global ticks 62",
	}},
	"calls": {agrees: map[string]string{
		"descend":     "main.cpp:14-19 partial impure; w global depth 16; r global depth 16",
		"maybe_reset": "main.cpp:50-54 executed unknown; w? global depth 53",
	}, differs: map[string]string{
		"factorial": "main.cpp:9-12 partial unknown",
		"is_even":   "main.cpp:22-22 partial unknown",
		"is_odd":    "main.cpp:23-23 partial unknown",
		"level7":    "main.cpp:25-25 executed impure; w global bottom 25",
		"level1":    "main.cpp:31-31 executed impure; w global bottom 25''''''",
		"negate":    "main.cpp:33-37 untracked impure; w global applied 35; r global applied 35",
		"apply":     "main.cpp:39-42 partial impure [op (call through a function pointer)]; w global applied 35'; r global applied 35'",
		"compare":   "main.cpp:44-48 untracked impure; w global compared 46; r global compared 46; r? parameter a 47; r? parameter b 47",
		"noise":     "main.cpp:56-59 executed unknown [rand]",
	}},
	"files": {agrees: map[string]string{
		"finish": "main.c:27-30 executed impure io [printf]",
	}, differs: map[string]string{
		"work":     "main.c:7-15 executed impure; w parameter v 11; r parameter v 13",
		"clamp":    "util.h:6-9 executed pure",
		"keep":     "main.c:32-35 executed impure; w global calls 9'; w parameter into 10'; r global calls 9'",
		"greet":    "main.c:37-40 executed impure io [printf]; w global util_state 15''; r global util_state 15''",
		"record":   "util.c:7-11 executed impure; w global calls 9; w parameter into 10; r global calls 9",
		"announce": "util.c:23-27 executed impure io [printf]; w global util_state 15'; r global util_state 15'",
	}},
	"values": {differs: map[string]string{
		"Ray::Ray":    "main.cpp:12-12 executed unknown; w? parameter this 12",
		"Vec::Vec":    "main.cpp:6-6 executed impure; w parameter this 6",
		"doubled":     "main.cpp:15-19 executed pure; r parameter v[e] 18; r parameter this[e] 8'",
		"aim":         "main.cpp:21-25 executed pure",
		"bump_first":  "main.cpp:27-30 executed impure; w parameter v[e] 29; r parameter v[e] 29",
		"ring":        "main.cpp:42-42 partial impure; w global rings 39'; r global rings 39'; r parameter bell 42",
		"walk":        "main.cpp:45-52 partial impure; w global visits 44'; r global visits 44'",
		"after_loops": "main.cpp:55-55 executed unknown [hidden]",
	}},
	"modern": {agrees: map[string]string{
		"read_at": "main.cpp:85-85 executed pure; r parameter from 85",
		"step":    "main.cpp:87-87 executed pure; r? global steps 87",
	}, differs: map[string]string{
		"Counter::add":    "counter.cpp:5-8 executed impure; w parameter this[value] 7; r parameter this[value] 7",
		"double_all":      "main.cpp:16-20 executed impure; w other item 19; r other item 19",
		"set_first":       "main.cpp:22-25 executed impure; w parameter items 24",
		"local_vector":    "main.cpp:27-32 executed unknown [vector]",
		"remember":        "main.cpp:34-37 executed impure; w global history 36",
		"by_value":        "main.cpp:39-43 executed pure",
		"assign":          "main.cpp:45-48 executed impure; w? parameter to 47",
		"weigh":           "main.cpp:50-54 executed impure; w other n[weight] 53; r other n[next] 52",
		"corner":          "main.cpp:56-59 executed impure; w parameter m 58; r? parameter m 58",
		"own_counter":     "main.cpp:61-66 executed pure",
		"quiet":           "main.cpp:68-68 partial unknown; w? global log_lines 17'; r? global log_lines 17'",
		"shout":           "main.cpp:70-70 executed impure io [operator<<]",
		"digits":          "main.cpp:72-76 executed unknown [snprintf]",
		"count_odd":       "main.cpp:78-83 partial unknown [for_each]",
		"$_0::operator()": "main.cpp:81-81 untracked impure; w other odd 81; r other odd 81",
		"read_own":        "main.cpp:86-86 executed pure; r parameter from 85'",
		"measure":         "main.cpp:88-88 partial unknown [area]; r parameter shape 88; r parameter this[side] 11'",
		"sum_of":          "shapes.h:25-32 executed pure; r other item 30",
	}},
}

func TestSideEffects(t *testing.T) {
	for program, wanted := range wantedEffects {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			p := ours.gather(t, program)
			p.checkEffects(wanted.agrees)
			p.checkEffects(wanted.differs)
			p = p.askedOf(python)
			p.checkEffects(wanted.agrees)
			for function, right := range wanted.differs {
				var theirs answer // it does not even find some of them
				result, err := python.call(p.root, "get_side_effects", args{"function": function})
				if p.must(errors.Join(err, result.Decode(&theirs))); effects(theirs) == right {
					t.Errorf("%s belongs under agrees", function)
				}
			}
		})
	}
}

func (p project) checkEffects(wanted map[string]string) {
	p.Helper()
	for function, want := range wanted {
		p.equal(p.server.name+": "+function, effects(p.ask("get_side_effects", args{"function": function})), want)
	}
}

// With hotspots, the Python server's export misplaces functions and loses their calls.
func TestSideEffectsOfAProjectThatPythonGathered(t *testing.T) {
	t.Parallel()
	p := python.gather(t, "files")
	p.checkEffects(wantedEffects["files"].agrees)
	p.checkEffects(wantedEffects["files"].differs)
}

func TestSideEffectsWholeAnswer(t *testing.T) {
	t.Parallel()
	p := ours.gather(t, "files")
	p.has(p.ask("get_side_effects", args{"function": "keep", "kinds": []string{"parameter"}}), `{
		"status": "success", "project_path": "$P", "function": {"name": "keep", "file": "$P/main.c", "start_line": 32, "end_line": 35},
		"coverage": "executed", "pure_on_observed_inputs": false, "performs_file_io": false, "unprofiled_calls": [],
		"num_unprofiled_calls": 0, "unmapped_records": 0, "truncated": false, "next_step": null, "warning": null,
		"summary": {"num_effects": 1, "by_access": {"write": 1, "read": 0, "unknown": 0}, "by_kind": {"global": 0, "parameter": 1, "other": 0},
			"num_contributing_callees": 1, "contributing_callees": ["record"]},
		"writes": [{"name": "into", "kind": "parameter", "through_pointer": true, "source": "observed", "num_sites": 1,
			"sites": [{"file": "$P/util.c", "line": 10, "via": ["record"]}], "outside_names": ["kept", "v"]}],
		"reads": [], "unknown_access": null, "notes": ["These effects were observed on the profiled inputs only."]}`)
}

func TestSideEffectsFilters(t *testing.T) {
	t.Parallel()
	p := ours.gather(t, "pointers")
	const fill, forward = "main.c:41-45 executed impure", "main.c:29-32 executed impure"
	for _, c := range []struct {
		arguments args
		want      string
	}{
		{args{"function": "fill", "access": "write"}, fill + "; w parameter b[cells] 44"},
		{args{"function": "fill", "access": "read", "kinds": []string{}}, fill + "; r parameter b[cells len] 43 44"},
		{args{"function": "fill", "kinds": "global,other"}, fill},
		{args{"function": "fill", "var_name": "len"}, fill + "; r parameter len 43"},
		{args{"function": "fill", "var_name": "crate"}, fill + "; r parameter b[cells len] 43 44"},
		{args{"function": "forward", "var_name": "GEPRESULT_out"}, forward + "; w parameter out 26'"},
		{args{"function": "forward", "var_name": "scratch"}, forward},
		{args{"function": "forward", "include_callees": false}, forward},
	} {
		p.equal(fmt.Sprint(c.arguments), effects(p.ask("get_side_effects", c.arguments)), c.want)
	}
	p.has(p.ask("get_side_effects", args{"function": "fill", "var_name": "len"}), `{"reads": [{"name": "len", "member_of": "b"}]}`)
	p.has(p.ask("get_side_effects", args{"function": "hand_out", "access": "read"}),
		`{"pure_on_observed_inputs": null, "unknown_access": [{"name": "table", "source": "static"}]}`)
	lost := p.ask("get_side_effects", args{"function": "leak"})
	p.has(lost, `{"coverage": "partial", "unmapped_records": 1, "pure_on_observed_inputs": null, "writes": []}`)
	p.says(lost["notes"], "could not be attributed", "unprofiled_calls")
	p.says(lost["next_step"], "unknown")
	p.says(p.ask("get_side_effects", args{"function": "never_called"})["next_step"], "gather_data")
}

func TestSideEffectsPicksAmongFunctionsOfOneName(t *testing.T) {
	t.Parallel()
	p := ours.gather(t, "files")
	p.has(p.ask("get_side_effects", args{"function": "step"}), `{"status": "ambiguous", "num_candidates": 2, "coverage": null, "candidates": [
		{"name": "step", "file": "$P/main.c", "start_line": 17, "end_line": 20}, {"name": "step", "file": "$P/util.c", "start_line": 13, "end_line": 16}]}`)
	p.equal("by file", effects(p.ask("get_side_effects", args{"function": "step", "file_path": "util.c"})),
		"util.c:13-16 executed impure; w global util_state 15; r global util_state 15")
	p.equal("by line", effects(p.ask("get_side_effects", args{"function": "step", "line": 17})),
		"main.c:17-20 executed impure; w global main_state 19; r global main_state 19")
	p.refuses("get_side_effects", args{"function": "step", "file_path": p.path("util.c"), "line": 17}, "main.c:17-20", "util.c:13-16")
	p.refuses("get_side_effects", args{"function": "stop"}, "no profiled function", "spelling")
	p.refuses("get_side_effects", args{"function": ""}, "function")
}

func TestSideEffectsLimits(t *testing.T) {
	t.Parallel()
	p := ours.gather(t, "many")
	all := p.ask("get_side_effects", args{"function": "touch"})
	p.has(all, `{"truncated": true, "reads": [], "summary": {"num_effects": 222, "by_access": {"write": 111}, "num_contributing_callees": 25}}`)
	p.equal("lengths", []int{len(all.list("writes")), len(all.object("summary").list("contributing_callees"))}, []int{100, 20})
	p.says(all["next_step"], "100 of 222", "var_name")
	usual, named := all.list("writes")[0], p.ask("get_side_effects", args{"function": "touch", "var_name": "a_lot"}).list("writes")[0]
	p.has(usual, `{"name": "a_lot", "num_sites": 65, "sites": [{"via": null}, {"via": null}, {"via": null}]}`)
	p.equal("sites of one variable", len(named.list("sites")), 50)
}

func TestSideEffectsRefusesAnExportThatIsNotTheProfiles(t *testing.T) {
	t.Parallel()
	p := ours.gather(t, "pointers").copy()
	square := args{"function": "square"}
	p.ask("get_side_effects", square)
	p.must(os.Chtimes(p.path(".discopop/profiler/dynamic_dependencies.txt"), time.Time{}, time.Now()))
	p.refuses("get_side_effects", square, "stale", "gather_data")
	p.must(os.Remove(p.path(".discopop/explorer/side_effects.json.gz")))
	p.refuses("get_side_effects", square, "side_effects.json.gz", "gather_data")
}

// Without a syntax tree, the export's facts and the profiler's names are all there is.
func TestSideEffectsWithoutASyntaxTree(t *testing.T) {
	t.Parallel()
	p := ours.gather(t, "pointers").copy()
	p.must(os.Remove(p.path(".discopop/profiler/ast_dump.json")))
	p.checkEffects(map[string]string{
		"fill":       "main.c:41-45 executed impure; w parameter b 44; r parameter b 43 44",
		"next_id":    "main.c:50-51 executed impure; w global counter 50; r global counter 50 51",
		"mark":       "main.c:62-64 executed impure; w global table 62 63",
		"copy_point": "main.c:89-92 executed unknown",
	})
	p.says(p.ask("get_side_effects", args{"function": "copy_point"})["notes"], "facts are missing")
}
