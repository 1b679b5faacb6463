package output

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

// noon is when every run of these tests starts.
var noon = time.Date(2031, time.March, 7, 12, 0, 0, 0, time.UTC)

func writeTemp(t testing.TB, dir, content string) string {
	t.Helper()
	file, err := os.CreateTemp(dir, "stream")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := file.WriteString(content); err != nil {
		t.Fatal(err)
	}
	if err := file.Close(); err != nil {
		t.Fatal(err)
	}
	return filepath.Clean(file.Name())
}

// scene is two runs of the baseline of 0.26 s, at 1 and 3 threads, perhaps a third with
// the fast clock, and another version's of 0.14 s at 4 threads.
type scene struct {
	first, second, fast string
	got                 string
	// up is a run that rounded upwards, and other the three runs on another input.
	up    string
	other *scene
}

func (s scene) reference(t testing.TB, dir string) *Reference {
	t.Helper()
	if s.second == "" {
		s.second = s.first
	}
	runs := []Run{stdoutRun(t, dir, s.first, 1, 260), stdoutRun(t, dir, s.second, 3, 262)}
	if s.fast != "" {
		runs = append(runs, stdoutRun(t, dir, s.fast, 1, 261))
		runs[2].FastClock = true
	}
	var other *Reference
	if s.other != nil {
		other = s.other.reference(t, dir)
	}
	ref, err := NewReference(t.Context(), runs, Tolerance{}, other)
	if err == nil && s.up != "" {
		err = ref.LearnRounding(t.Context(), stdoutRun(t, dir, s.up, 1, 260))
	}
	if err != nil {
		t.Fatal(err)
	}
	return ref
}

func (s scene) play(t testing.TB) (*Reference, Verdict) {
	t.Helper()
	dir := t.TempDir()
	ref := s.reference(t, dir)
	return ref, mustCompare(t, ref, stdoutRun(t, dir, s.got, 4, 140))
}

func stdoutRun(t testing.TB, dir, stdout string, threads int, millis time.Duration) Run {
	t.Helper()
	return Run{
		Streams: map[string]string{"stdout": writeTemp(t, dir, stdout)},
		Threads: threads, Start: noon, Wall: millis * time.Millisecond, Dir: "/space/" + string(rune('a'+threads)),
	}
}

func mustCompare(t testing.TB, ref *Reference, run Run) Verdict {
	t.Helper()
	verdict, err := ref.Compare(t.Context(), run)
	if err != nil {
		t.Fatal(err)
	}
	return verdict
}
