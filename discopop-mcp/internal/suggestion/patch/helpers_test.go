package patch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/unidiff"
)

const pragma = "#pragma omp parallel for"

// fixture is a gathered project with the sources a.c and b.c, whose file ids are 1 and 2.
type fixture struct {
	*testing.T
	*project.Project
	sources []string
}

var sourceNames = []string{"a.c", "b.c"}

func newFixture(t *testing.T, sources ...string) *fixture {
	t.Helper()
	p, err := project.Open(t.TempDir())
	f := &fixture{t, p, sources}
	f.must(err)
	for i, source := range sources {
		f.write(sourceNames[i], source)
	}
	inputs, err := p.Inputs(nil)
	f.must(err)
	f.must(p.Snapshot(project.ProfilerStage, inputs, nil))
	f.must(p.SaveRecord(project.ProfilerStage, project.Record{Complete: true, Inputs: inputs, Files: map[int]string{1: "a.c", 2: "b.c"}}))
	f.must(ResetRecord(p))
	return f
}

// asGatheredByDiscoPoP takes our record and copies away.
func (f *fixture) asGatheredByDiscoPoP() {
	f.must(os.RemoveAll(f.Path("profiler")))
	f.write(".discopop/FileMapping.txt", "1\t"+f.file("a.c")+"\n2\t"+f.file("b.c")+"\n")
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) file(rel string) string { return filepath.Join(f.Root, rel) }

func (f *fixture) write(rel, content string) {
	f.Helper()
	f.must(os.WriteFile(f.file(rel), []byte(content), 0o644))
}

func (f *fixture) read(rel string) string {
	f.Helper()
	content, err := os.ReadFile(f.file(rel))
	f.must(err)
	return string(content)
}

func (f *fixture) want(rel, want string) {
	f.Helper()
	if got := f.read(rel); got != want {
		f.Fatalf("%s is\n%q, want\n%q", rel, got, want)
	}
}

// suggest stores a suggestion with a list of changes for each source.
func (f *fixture) suggest(id int, changes ...[]Change) {
	f.Helper()
	var files []File
	for i, list := range changes {
		diff, ok := Diff(sourceNames[i], []byte(f.sources[i]), list)
		if !ok {
			f.Fatalf("no diff for %v", list)
		}
		files = append(files, File{i + 1, diff})
	}
	f.must(Save(f.Project, id, files))
}

func above(line int, lines ...string) []Change { return []Change{{Line: line, Lines: lines}} }

func (f *fixture) apply(ids ...int) Outcome {
	f.Helper()
	outcome, err := Load(f.Project).Apply(ids)
	f.must(err)
	return outcome
}

func (f *fixture) rollback(ids ...int) Outcome {
	f.Helper()
	outcome, err := Load(f.Project).Rollback(ids)
	f.must(err)
	return outcome
}

func (f *fixture) loseRecord() { f.must(os.RemoveAll(f.Path(appliedFile))) }

// Change puts lines before a line of a source, or in its place.
type Change struct {
	Line    int
	Replace bool
	// Lines have no line endings.
	Lines []string
}

// Diff renders changes to the file at path, whose text is source, with that file's line endings.
// It fails if source lacks a line.
func Diff(path string, source []byte, changes []Change) (diff []byte, ok bool) {
	lines := splitLines(source)
	edits := make([]edit, len(changes))
	for i, change := range changes {
		if change.Line < 1 || change.Line > len(lines) {
			return nil, false
		}
		at, ending := change.Line-1, "\n"
		// The last line may have no ending of its own.
		if strings.HasSuffix(lines[at], "\r\n") || at > 0 && !strings.HasSuffix(lines[at], "\n") && strings.HasSuffix(lines[at-1], "\r\n") {
			ending = "\r\n"
		}
		edits[i].at = at
		for _, line := range change.Lines {
			edits[i].added = append(edits[i].added, line+ending)
		}
		if change.Replace {
			edits[i].removed = lines[at : at+1]
		}
	}
	changed, _ := splice(lines, edits)
	return []byte(unidiff.Text(path, path, string(source), strings.Join(changed, ""))), true
}
