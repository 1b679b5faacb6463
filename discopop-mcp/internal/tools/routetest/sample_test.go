package routetest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

const (
	sampleBuild = "$CC $CFLAGS -O2 main.c work.c -o prog"
	smallRun    = "./prog 8 100"
	largeRun    = "./prog 24 8000"
)

// sample is the gathered program of testdata/sample. Its slow loop pays, and its sum does not.
type sample struct {
	*scene
	slow, sum string // suggestion ids
	// gathering is what gather_data answered, and progress what it sent meanwhile.
	gathering answer
	progress  []string
}

var first struct {
	sync.Once
	sample
}

func (s *scene) writeSample() { s.must(os.CopyFS(s.dir, os.DirFS("testdata/sample"))) }

// gathered gives a test its own copy of one gathered project, since gathering takes seconds.
func gathered(t *testing.T, flags ...string) sample {
	t.Helper()
	s, kept := newScene(t, flags...), filepath.Join(scratch, "gathered")
	first.Do(func() {
		maker := *s
		maker.dir = kept
		maker.writeSample()
		maker.start()
		maker.setUp(sampleBuild, smallRun)
		maker.configure("large", largeRun)
		arguments := args{"config_name": "small", "hotspot_config_names": []string{"small", "large"}}
		first.gathering = maker.answer(maker.send(t.Context(), "gather_data", arguments, func(message string) { first.progress = append(first.progress, message) }))
		first.slow, first.sum = maker.suggestionAt("main.c", 10), maker.suggestionAt("work.c", 12)
	})
	if first.sum == "" {
		t.Fatalf("the sample could not be gathered: %s", first.gathering.text)
	}
	s.shell(`cp -Rp "$1/." .`, kept)
	copied := first.sample
	copied.scene, copied.gathering.t = s, t
	return copied
}

func (s *scene) suggestionAt(file string, line int) string {
	s.Helper()
	patches := s.do("get_parallelization_patches", args{"file_path": s.path(file)})
	for _, patch := range patches.list("patches") {
		if int(patch.number("line")) == line {
			return fmt.Sprint(patch.at("pattern_id"))
		}
	}
	s.Fatalf("no suggestion for %s:%d in %s", file, line, patches.text)
	return ""
}

func (s *scene) patches(action string, ids ...string) answer {
	s.Helper()
	return s.call("manage_patches", args{"action": action, "suggestion_ids": ids})
}

// wantPragmas checks that the sources are the sample's, with a pragma in the named files and no other change.
func (s sample) wantPragmas(files ...string) {
	s.Helper()
	var patched []string
	for _, name := range []string{"main.c", "work.c"} {
		original, err := os.ReadFile("testdata/sample/" + name)
		s.must(err)
		var rest strings.Builder
		for line := range strings.Lines(s.read(name)) {
			if strings.HasPrefix(line, "  #pragma omp parallel for") {
				patched = append(patched, name)
			} else {
				rest.WriteString(line)
			}
		}
		if rest.String() != string(original) {
			s.Errorf("%s has changed:\n%s", name, s.read(name))
		}
	}
	if fmt.Sprint(patched) != fmt.Sprint(files) {
		s.Errorf("the pragmas are in %v, want %v", patched, files)
	}
}
