//go:build linux

package survival

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/servertest"
)

func TestKilledWhileProfiling(t *testing.T) {
	s := newScene(t, "project", servertest.Sample())
	s.start()
	s.setUp(servertest.SampleBuild, "trap '' TERM\n"+gate+servertest.SmallRun, servertest.LargeRun)
	s.begin("gather_data", servertest.Arguments{Config: "small"}, nil)
	s.awaitGate()
	s.must(s.Kill())
	s.openGate()
	s.start()
	s.do("get_project_status", servertest.Arguments{})
	s.do("gather_data", servertest.Arguments{Config: "small"})
	s.suggestions()
	s.wantPragmas(0)
	if _, err := os.Stat(filepath.Join(s.dir, "prog")); err == nil {
		s.wantPlainBinary("prog")
	}
}

func TestKilledWhileTuningKeepsPatchesAndFinishedTrials(t *testing.T) {
	s := gatheredScene(t)
	ids := s.suggestions()
	s.do("manage_patches", servertest.Arguments{Action: "apply", IDs: ids[:1]})
	// Each run logs its pragmas. The first set prints a wrong result, a verdict that no
	// load on the machine can change, and the second waits at the gate.
	s.configure("large", `set=$(grep -l 'pragma omp' *.c | tr -d '\n')
		if [ -n "$set" ]; then
			echo "$set" >> "$OUTSIDE/runs"
			if [ "$set" != "$(head -1 "$OUTSIDE/runs")" ]; then `+gate+` else echo wrong; fi
		fi
		`+servertest.LargeRun)
	s.begin("run_auto_tuning", servertest.Arguments{Config: "large", Apply: true}, nil)
	s.awaitGate()
	s.must(s.Kill())
	s.wantPragmas(1)
	s.start()
	if got := s.do("manage_patches", servertest.Arguments{Action: "list"}).Applied; !slices.Equal(got, ids[:1]) {
		t.Errorf("the applied suggestions went from %v to %v", ids[:1], got)
	}
	runs := strings.Fields(string(s.read(s.file("runs"))))
	s.shell(`rm ../arrived; echo "$1" > ../runs`, runs[0])
	wait := s.begin("run_auto_tuning", servertest.Arguments{Config: "large"}, nil)
	s.awaitGate()
	if again := strings.Fields(string(s.read(s.file("runs")))); again[1] == runs[0] {
		t.Errorf("the finished trial ran again: %v, after %v", again, runs)
	}
	s.openGate()
	if answer, err := wait(); err != nil || answer.IsError {
		t.Fatal(answer.Text, err)
	}
	if left := s.shell(`find .. -name kernel.c ! -path ../project/kernel.c -path '*scratch*'`); left != "" {
		t.Errorf("workspaces are left: %s", left)
	}
}

// results lists the files under .discopop other than the user's scripts and settings.
func (s *scene) results() (paths []string) {
	s.Helper()
	s.must(filepath.WalkDir(filepath.Join(s.dir, ".discopop"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !strings.Contains(path, "/project/configs/") {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func (s *scene) queries() map[string]servertest.Arguments {
	kernel := filepath.Join(s.dir, "kernel.c")
	return map[string]servertest.Arguments{
		"get_project_status": {}, "get_parallelization_patches": {}, "get_execution_results": {}, "get_hotspots": {},
		"manage_patches":          {Action: "list"},
		"get_side_effects":        {Function: "damp"},
		"get_data_dependencies":   {File: kernel, Start: 5, End: 9},
		"explain_parallelization": {File: kernel, Start: 6},
	}
}

func TestDamagedFilesGiveANextStepAndAreRepaired(t *testing.T) {
	s := gatheredScene(t)
	paths := s.results()
	for _, path := range paths {
		whole := s.read(path)
		for _, damaged := range [][]byte{whole[:len(whole)/2], []byte("\x00\xff{[<garbled\n")} {
			s.must(os.WriteFile(path, damaged, 0o644))
			for tool, arguments := range s.queries() {
				if answer := s.ask(tool, arguments); answer.IsError && answer.NextStep == "" {
					t.Errorf("with %s damaged, %s gives no next step: %s", filepath.Base(path), tool, answer.Text)
				}
			}
		}
		s.must(os.WriteFile(path, whole, 0o644))
	}
	// gather_data must notice damage to any one result, with all else current.
	s.shell(`truncate -s 40 .discopop/profiler/Data.xml .discopop/explorer/patterns.json .discopop/project/execution_results.json`)
	s.do("gather_data", servertest.Arguments{Config: "small"})
	for tool, arguments := range s.queries() {
		s.do(tool, arguments)
	}
	s.suggestions()
}

func TestLostRecordOfPatchesIsRecovered(t *testing.T) {
	s := gatheredScene(t)
	ids := s.suggestions()
	for _, damage := range []string{`rm "$1"`, `: > "$1"`, `echo '{"applied": [' > "$1"`} {
		s.do("manage_patches", servertest.Arguments{Action: "apply", IDs: ids})
		s.shell(damage, ".discopop/patch_applicator/applied_suggestions.json")
		if got := s.do("manage_patches", servertest.Arguments{Action: "list"}).Applied; !slices.Equal(got, ids) {
			t.Errorf("after %s, the applied suggestions are %v, want %v", damage, got, ids)
		}
		s.do("manage_patches", servertest.Arguments{Action: "clear"})
		s.wantPragmas(0)
	}
}

func TestFullDiskLosesNothing(t *testing.T) {
	s := gatheredScene(t)
	ids := s.suggestions()
	scripts := s.do("get_configurations", servertest.Arguments{}).Text
	// A limit on file size fails writes as a full disk does, and needs no mount. At
	// 512 bytes the new kernel.c still fits, and main.c does not.
	for _, limit := range []string{"0", "512"} {
		cmd := s.command()
		cmd.Path, cmd.Args = "/usr/bin/prlimit", append([]string{"prlimit", "--fsize=" + limit}, cmd.Args...)
		s.launch(cmd)
		for tool, arguments := range map[string]servertest.Arguments{
			"manage_patches":     {Action: "apply", IDs: ids},
			"set_compile_script": {Script: strings.Repeat("# long\n", 100) + servertest.SampleBuild},
			"gather_data":        {Config: "small", Force: true},
			"run_auto_tuning":    {Config: "large", Apply: true},
		} {
			if answer := s.ask(tool, arguments); !answer.IsError {
				t.Errorf("%s claims success with %s bytes to write: %s", tool, limit, answer.Text)
			}
			s.wantPragmas(0)
		}
	}
	s.start()
	if now := s.do("get_configurations", servertest.Arguments{}).Text; now != scripts {
		t.Errorf("the scripts went from %s to %s", scripts, now)
	}
	s.do("gather_data", servertest.Arguments{Config: "small"})
	s.do("manage_patches", servertest.Arguments{Action: "apply", IDs: s.suggestions()})
	s.wantPragmas(2)
}

func TestTwoServersTakeTurns(t *testing.T) {
	s := gatheredScene(t)
	ids := s.suggestions()
	s.configure("large", gate+servertest.LargeRun)
	tuned := s.begin("run_auto_tuning", servertest.Arguments{Config: "large", IDs: ids[:1]}, nil)
	s.awaitGate()
	s.start()
	waiting := make(chan struct{})
	told := sync.OnceFunc(func() { close(waiting) })
	applied := s.begin("manage_patches", servertest.Arguments{Action: "apply", IDs: ids}, func(message string) {
		if strings.Contains(message, "waiting for run_auto_tuning") {
			told()
		}
	})
	returned := make(chan struct{})
	go func() { _, _ = applied(); close(returned) }() // The results are read below.
	select {
	case <-waiting:
	case <-returned:
		t.Error("the second server did not wait, or did not say for what")
	}
	s.wantPragmas(0)
	s.openGate()
	for _, wait := range []func() (servertest.Answer, error){tuned, applied} {
		if answer, err := wait(); err != nil || answer.IsError {
			t.Error(answer.Text, err)
		}
	}
	s.wantPragmas(2)
}

func TestWaitSecondsLeavesTheWorkRunning(t *testing.T) {
	s := gatheredScene(t)
	s.configure("large", gate+servertest.LargeRun)
	call := servertest.Arguments{Config: "large", IDs: s.suggestions(), Apply: true, Wait: 1}
	if answer := s.do("run_auto_tuning", call); answer.Status != "running" {
		t.Fatalf("got %s", answer.Text)
	}
	s.awaitGate()
	s.wantText(s.do("get_project_status", servertest.Arguments{}), "run_auto_tuning", "running")
	s.openGate()
	answer := s.do("run_auto_tuning", call)
	for answer.Status == "running" {
		answer = s.do("run_auto_tuning", call)
	}
	if answer.Outcome != "valid" {
		t.Errorf("got %s", answer.Text)
	}
	s.wantPragmas(2)
}
