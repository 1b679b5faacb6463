//go:build linux

package survival

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/servertest"
)

func TestFilesAsUsersSaveThemUnderARelativePath(t *testing.T) {
	sources := servertest.Sample()
	sources["main.c"] = append([]byte("\xef\xbb\xbf"), bytes.ReplaceAll(sources["main.c"], []byte("\n"), []byte("\r\n"))...)
	sources["kernel.c"] = append([]byte("/* D\xe4mpfung */\n"), bytes.TrimSpace(sources["kernel.c"])...)
	s := newScene(t, "größe 1", sources)
	s.path = "größe 1"
	s.start()
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	s.setUp(crlf("#!/bin/bash\nset -e\n"+servertest.SampleBuild), crlf(servertest.SmallRun), crlf(servertest.LargeRun))
	s.do("gather_data", servertest.Arguments{Config: "small"})
	s.applyBoth()
	if main := s.read(filepath.Join(s.dir, "main.c")); bytes.Count(main, []byte("\n")) != bytes.Count(main, []byte("\r\n")) {
		t.Error("the pragma's line does not end in CRLF")
	}
	s.do("manage_patches", servertest.Arguments{Action: "rollback", IDs: s.suggestions()})
	s.wantPragmas(0)
}

func TestCopiedProjectLeavesTheFirstAlone(t *testing.T) {
	s := gatheredScene(t)
	first := s.dir
	s.do("manage_patches", servertest.Arguments{Action: "apply", IDs: s.suggestions()[:1]})
	s.shell("cp -a . ../second")
	before := s.snapshot(first)
	s.dir, s.path = s.file("second"), s.file("second")
	s.do("manage_patches", servertest.Arguments{Action: "clear"})
	s.wantPragmas(0)
	s.applyBoth()
	if s.snapshot(first) != before {
		t.Error("the first project was written to")
	}
}

func TestEditDuringTuningIsKept(t *testing.T) {
	s := gatheredScene(t)
	ids := s.suggestions()
	s.do("manage_patches", servertest.Arguments{Action: "apply", IDs: ids[:1]})
	s.configure("large", gate+servertest.LargeRun)
	wait := s.begin("run_auto_tuning", servertest.Arguments{Config: "large", IDs: ids, Apply: true}, nil)
	s.awaitGate()
	s.shell(`for f in main.c kernel.c; do echo '/* mine */' >> $f; done`)
	s.openGate()
	_, err := wait()
	s.must(err)
	for _, name := range []string{"main.c", "kernel.c"} {
		s.sources[name] = append(s.sources[name], "/* mine */\n"...)
	}
	s.wantPragmas(len(s.do("manage_patches", servertest.Arguments{Action: "list"}).Applied))
	s.do("manage_patches", servertest.Arguments{Action: "clear"})
	s.wantPragmas(0)
}

func TestLargeInputIsNotFilledInOrDamagedAndGitIsNotCopied(t *testing.T) {
	s := gatheredScene(t)
	s.shell(`echo input > big.dat; truncate -s 1G big.dat; echo small > small.dat; mkdir .git; echo object > .git/pack`)
	s.configure("large", `stat -L -c %b big.dat >> "$OUTSIDE/blocks"
		if [ -f .git/pack ] && [ ! -L .git ]; then touch "$OUTSIDE/git-was-copied"; fi
		echo damage > small.dat
		`+servertest.LargeRun)
	s.applyBoth()
	for blocks := range strings.FieldsSeq(string(s.read(s.file("blocks")))) {
		if n, err := strconv.Atoi(blocks); err != nil || n > 1<<14 {
			t.Fatalf("the sparse input takes %s blocks in a workspace", blocks)
		}
	}
	if _, err := os.Stat(s.file("git-was-copied")); err == nil {
		t.Error(".git was copied")
	}
	if got := s.shell("cat small.dat; head -c 6 big.dat"); got != "small\ninput\n" {
		t.Errorf("the inputs now hold %q", got)
	}
}

func TestNamesThatLeaveTheProjectAreRefused(t *testing.T) {
	s := gatheredScene(t)
	s.shell("mkdir .discopop/project/x; echo true > .discopop/project/x/execute.sh")
	for _, name := range []string{"../x", "..", "/x", "a/../../x"} {
		for tool, script := range map[string]string{
			"create_execution_configuration": "false", "set_compile_script": "false",
			"delete_execution_configuration": "", "gather_data": "", "run_auto_tuning": "", "verify_changes": "",
		} {
			if answer := s.ask(tool, servertest.Arguments{Config: name, Script: script}); !answer.IsError {
				t.Errorf("%s took %q: %s", tool, name, answer.Text)
			}
		}
		if answer := s.ask("manage_patches", servertest.Arguments{Action: "apply", IDs: []string{name}}); !answer.IsError {
			t.Errorf("manage_patches took %q: %s", name, answer.Text)
		}
	}
	if got := s.shell("cat .discopop/project/x/*"); got != "true\n" {
		t.Errorf("a directory outside the configurations now holds %q", got)
	}
}
