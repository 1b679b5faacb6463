package routetest

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/cppmcp/cpp-mcp/pkg/unidiff"
)

// trap is a loop, named by the comment on its first line, with a wrong pragma and what the rejection must say.
type trap struct{ loop, clauses, reason string }

// A wrong result may show before the race check runs, so most traps have two right reasons.
const differs = `|stdout.*line \d+`

func TestWrongLoopsAreRejectedWithNoValidateScript(t *testing.T) {
	for _, program := range []struct {
		dir, file, build string
		traps            []trap
	}{
		{"traps", "main.c", "$CC $CFLAGS -O2 main.c counter.c -o prog -lm", []trap{
			{"shift", "", `race on .?a\b.*main.c:18.*main.c:18` + differs},
			{"scatter", "", `race on .?scattered.*main.c:24` + differs},
			{"fmin", " reduction(max:x)", differs[1:]},
			{"recurrence", " reduction(+:x)", differs[1:]},
			{"print", "", differs[1:]},
			{"static counter", "", `race on .?count.*counter.c:4` + differs},
			{"rand", "", `race on .*rand` + differs},
			{"strtok", "", `race on .*strtok` + differs},
		}},
		{"vector", "main.cpp", "$CXX $CXXFLAGS -O2 main.cpp -o prog", []trap{{"push_back", "", `race on .*main.cpp:5` + differs}}},
	} {
		t.Run(program.dir, func(t *testing.T) {
			s := newScene(t)
			s.must(os.CopyFS(s.dir, os.DirFS("testdata/"+program.dir)))
			s.setUp(program.build, "./prog")
			s.do("gather_data", args{"config_name": "small"})
			source := s.read(program.file)
			for i, trap := range program.traps {
				id := s.plant(100+i, program.file, trap)
				s.call("run_auto_tuning", args{"config_name": "small", "suggestion_ids": id, "apply": true, "threads": 2}).want(`{
					"status": "rejected", "outcome": "invalid", "result_valid": false, "reason": %q, "speedup": "-", "applied": false, "diagnosis_hint": "~get_execution_results"}`,
					"~"+trap.reason)
				s.wantFile(program.file, source)
			}
			s.patches("apply", "100").want(`{"status": "success", "applied_now": ["100"], "warnings": ["~Suggestion 100 was rejected"]}`)
		})
	}
}

// plant stores a trap as a suggestion, so that it is tried whatever the explorer thought of the loop.
func (s *scene) plant(id int, file string, trap trap) string {
	s.Helper()
	source := s.read(file)
	before, _, found := strings.Cut(source, "// "+trap.loop+"\n")
	if !found {
		s.Fatalf("%s has no loop marked %q", file, trap.loop)
	}
	line := 1 + strings.Count(before, "\n")
	lines := slices.Insert(strings.SplitAfter(source, "\n"), line-1, "#pragma omp parallel for"+trap.clauses+"\n")
	diff := unidiff.Text(file, file, source, strings.Join(lines, ""))
	for entry := range strings.Lines(s.read(".discopop/FileMapping.txt")) {
		if fileID, path, _ := strings.Cut(strings.TrimSpace(entry), "\t"); path == s.path(file) {
			s.write(fmt.Sprintf(".discopop/patch_generator/%d/%s.patch", id, fileID), diff)
		}
	}
	return fmt.Sprint(id)
}
