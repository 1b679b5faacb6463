package querytest

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// dependences lists those of some lines as "direction TYPE name source>sink [carriers]".
func (p project) dependences(file string, first, last int, filters args) (found []string) {
	p.Helper()
	arguments := args{"file_path": p.path(file), "start_line": first, "end_line": last}
	maps.Copy(arguments, filters)
	a := p.ask("get_data_dependencies", arguments)
	if a["truncated"] == true {
		p.Fatalf("%s:%d-%d has too many", file, first, last)
	}
	end := func(value any) string {
		if far, ok := value.(map[string]any); ok {
			return fmt.Sprint(filepath.Base(fmt.Sprint(far["file"])), ":", far["line"])
		}
		return fmt.Sprint(value)
	}
	for _, direction := range []string{"incoming", "outgoing", "intra_region"} {
		for _, d := range a.object("dependencies").list(direction) {
			text := fmt.Sprintf("%s %v %v %s>%s", direction[:3], d["dep_type"], d["var_name"], end(d["source"]), end(d["sink"]))
			if d["carried_by"] != nil {
				text += fmt.Sprint(" ", d["carried_by"])
			}
			found = append(found, text)
		}
	}
	return found
}

// The Python server drops each of these WARs, and the RAW from the parameter.
func TestDependencesOfStraightCode(t *testing.T) {
	t.Parallel()
	p := ours.gather(t, "pointers")
	p.equal("straight", p.dependences("main.c", 109, 117, nil), []string{
		"int RAW a 109>111", "int RAW b 111>112", "int WAR b 112>113", "int WAR a 111>114",
		"int RAW c 112>114", "int WAR c 114>115", "int RAW b 113>116", "int RAW a 114>116", "int RAW c 115>116",
	})
}

func TestDependencesUseTheSourcesNames(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		program, file string
		line          int
		name          string
		want          []string
	}{
		{"classes", "main.cpp", 60, "quota", []string{"out RAW quota 60>91", "int RAW quota 60>60", "int WAR quota 60>60"}},
		{"classes", "main.cpp", 60, "_ZL5quota", []string{"out RAW quota 60>91", "int RAW quota 60>60", "int WAR quota 60>60"}},
		{"classes", "main.cpp", 61, "stats::samples", []string{"int RAW samples 61>61", "int WAR samples 61>61"}},
		{"classes", "main.cpp", 39, "this", []string{"int RAW this 39>39 [38]", "int WAR this 39>39"}},
		{"classes", "main.cpp", 39, "sum", []string{"out RAW tally 39>91", "int RAW this 39>39 [38]", "int WAR this 39>39"}},
		{"classes", "main.cpp", 86, "count", []string{"out RAW count 86>91", "int RAW count 86>86", "int WAR count 86>86"}},
		{"pointers", "main.c", 50, "counter", []string{"out RAW counter 50>51", "int RAW counter 50>50", "int WAR counter 50>50"}},
		{"pointers", "main.c", 62, "table", []string{"out RAW table 62>136"}},
		{"modern", "main.cpp", 36, "history", []string{"out RAW history 36>107"}},
	} {
		p := ours.gather(t, c.program)
		p.equal(c.name, p.dependences(c.file, c.line, c.line, args{"var_name": c.name}), c.want)
	}
}

func TestDependencesNameTheLoopThatCarriesThem(t *testing.T) {
	t.Parallel()
	p := ours.gather(t, "nests")
	within := func(name string) args { return args{"var_name": name, "directions": []string{"intra_region"}} }
	p.equal("flow", p.dependences("main.cpp", 21, 21, within("b")), []string{"int RAW b 21>21 [20]"})
	p.equal("anti", p.dependences("main.cpp", 28, 28, within("b")), []string{"int WAR b 28>28 [27]"})
	p.equal("between loops", p.dependences("main.cpp", 8, 13, within("a")), []string{"int RAW a 8>13"})
}

func TestDependencesFiltersAndFiles(t *testing.T) {
	t.Parallel()
	p := ours.gather(t, "files")
	p.equal("other files come last", p.dependences("util.c", 9, 10, args{"dep_types": "RAW", "directions": "outgoing"}),
		[]string{"out RAW calls 9>main.c:52", "out RAW kept 10>main.c:52"})
	p.has(p.ask("get_data_dependencies", args{"file_path": "util.c", "start_line": 15, "end_line": 15, "var_name": "util_state", "dep_types": []string{}}), `{
		"status": "success", "project_path": "$P", "file_path": "util.c", "start_line": 15, "end_line": 15, "num_dependencies": 1,
		"incoming_excluded_due_to_var_name_filter": true, "truncated": null, "num_dependencies_by_direction": null, "next_step": null,
		"dependencies": {"incoming": [], "outgoing": [], "intra_region": [{"dep_type": "WAR", "var_name": "util_state", "source": 15, "sink": 15}]}}`)
	none := p.ask("get_data_dependencies", args{"file_path": "util.c", "start_line": 1, "end_line": 2, "var_name": "x", "directions": "outgoing"})
	p.has(none, `{"num_dependencies": 0, "incoming_excluded_due_to_var_name_filter": null}`)
	p.says(none["next_step"], "does not prove")
	p.refuses("get_data_dependencies", args{"file_path": "other.c", "start_line": 1, "end_line": 2}, "not part of", "util.c")
	p.refuses("get_data_dependencies", args{"file_path": "util.c", "start_line": 3, "end_line": 2}, "end_line")
}

func TestDependencesOfCodeThatNeverRan(t *testing.T) {
	t.Parallel()
	p := ours.gather(t, "pointers")
	p.has(p.ask("get_data_dependencies", args{"file_path": "main.c", "start_line": 158, "end_line": 163, "var_name": "twice"}),
		`{"dependencies": {"intra_region": [{"dep_type": "RAW", "static_only": true}]}}`)
}

func TestDependencesLimit(t *testing.T) {
	t.Parallel()
	p := ours.gather(t, "many")
	a := p.ask("get_data_dependencies", args{"file_path": "main.c", "start_line": 138, "end_line": 247})
	p.has(a, `{"num_dependencies": 220, "truncated": true, "num_dependencies_by_direction": {"incoming": 0, "outgoing": 0, "intra_region": 220}}`)
	listed := a.object("dependencies").list("intra_region")
	p.equal("the last one", column(listed[199:], "var_name"), []string{"g099"})
	p.says(a["next_step"], "200 of 220", "var_name", "dep_types", "directions")
}

// Every dependence that the Python server lists is among ours, under the same name unless its own is not in the source.
func TestDependencesIncludePythons(t *testing.T) {
	for _, program := range []string{"pointers", "classes", "calls", "files", "nests", "modern"} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			p := ours.gather(t, program)
			sources, _ := filepath.Glob(p.path("*.c*"))
			for _, source := range sources {
				p.compareDependences(filepath.Base(source))
			}
		})
	}
}

func (p project) compareDependences(file string) {
	words := map[string]bool{}
	for word := range strings.FieldsFuncSeq(p.read(file), func(r rune) bool { return r != '_' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z') }) {
		words[word] = true
	}
	compared := 0
	for first := 1; first <= strings.Count(p.read(file), "\n"); first += 20 {
		found := p.dependences(file, first, first+19, nil)
		for _, theirs := range p.askedOf(python).dependences(file, first, first+19, nil) {
			compared++
			want := strings.Split(theirs, " ")
			if !slices.ContainsFunc(found, func(our string) bool {
				got := strings.Split(our, " ")
				return got[0] == want[0] && got[1] == want[1] && got[3] == want[3] && (got[2] == want[2] || !words[want[2]])
			}) {
				p.Errorf("%s: we lack %q", file, theirs)
			}
		}
	}
	if compared == 0 {
		p.Errorf("%s: nothing was compared", file)
	}
}
