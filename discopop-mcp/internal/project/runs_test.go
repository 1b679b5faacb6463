package project

import (
	"fmt"
	"slices"
	"sync"
	"testing"
)

var key = RunKey{"small", ExecuteScript, Parallel}

const discopopsRuns = `{"small": {"execute.sh": {
	"par_settings.json": [{"applied_suggestions": ["3"], "requested_suggestions": [3], "label": "", "code": 0, "thread_count": 2, "extra": 1}],
	"seq_settings.json": {"applied_suggestions": [4], "code": 124}}}}`

func TestARunReplacesOnlyItsOwnKind(t *testing.T) {
	p := newProject(t)
	write(t, p.runsPath(), discopopsRuns)
	for _, run := range []Run{{Applied: IDs{3}, ThreadCount: 2, Code: 1}, {Applied: IDs{3}, ThreadCount: 4}, {ThreadCount: 2}, {Applied: IDs{3}, ThreadCount: 2, Code: 2}} {
		must(t, p.RecordRun(key, run))
	}
	runs, err := p.Runs()
	must(t, err)
	var got []string
	for _, run := range runs {
		got = append(got, fmt.Sprintf("%.3s %q %v x%d: %d", run.Mode, run.Label, run.Applied, run.ThreadCount, run.Code))
	}
	want := []string{`par "" [3] x2: 0`, `par "mcp" [3] x4: 0`, `par "mcp" [] x2: 0`, `par "mcp" [3] x2: 2`, `seq "" [4] x0: 124`}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestRunsRecordedAtOnceAreAllKept(t *testing.T) {
	p := newProject(t)
	var group sync.WaitGroup
	for threads := range 8 {
		group.Go(func() {
			if err := p.RecordRun(key, Run{ThreadCount: threads}); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if runs, err := p.Runs(); err != nil || len(runs) != 8 {
		t.Errorf("%d runs, %v", len(runs), err)
	}
}

// FuzzRuns checks that any file is either read or set aside, and then takes a new run.
func FuzzRuns(f *testing.F) {
	for _, seed := range []string{discopopsRuns, discopopsRuns[:50], "null", `{"small": null}`, `{"small": {"execute.sh": {"par_settings.json": [null, 1]}}}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		p := &Project{Dir: t.TempDir()}
		write(t, p.runsPath(), content)
		before, err := p.Runs()
		must(t, p.MendRuns())
		if setAside := Exists(p.runsPath() + ".damaged"); setAside != (err != nil) {
			t.Fatalf("set aside: %v, after %v", setAside, err)
		}
		must(t, p.RecordRun(key, Run{ThreadCount: 77_777, Stdout: "new"}))
		after, err := p.Runs()
		must(t, err)
		if len(after) != len(before)+1 || !slices.ContainsFunc(after, func(run KeyedRun) bool { return run.RunKey == key && run.Stdout == "new" }) {
			t.Errorf("before: %+v\nafter: %+v", before, after)
		}
	})
}
