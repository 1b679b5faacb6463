//go:build linux

package survival

import (
	"strings"
	"testing"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/servertest"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tools"
)

// oneFile is a scene with a server, for a program with the given main.
func oneFile(t *testing.T, body string, flags ...string) *scene {
	t.Helper()
	source := "#include <signal.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include <unistd.h>\n" +
		"int main(void) {\n" + body + "\nreturn 0;\n}\n"
	s := newScene(t, "project", servertest.Sources{"main.c": []byte(source)})
	s.start(flags...)
	s.setUp(tools.PlainRecipe, "./prog\n", "./prog\n")
	return s
}

// wantUnharmed checks what must hold after any program: a small answer, a small
// server that still answers, and no process left.
func (s *scene) wantUnharmed(answer servertest.Answer) {
	s.Helper()
	if len(answer.Text) > 16<<10 {
		s.Errorf("the answer has %d bytes", len(answer.Text))
	}
	s.must(s.CheckNoChildren())
	s.do("get_project_status", servertest.Arguments{})
	peak, err := s.PeakBytes()
	if s.must(err); peak >= 100<<20 {
		s.Errorf("the server reached %d MiB", peak>>20)
	}
}

func TestProfiledProgramsThatFail(t *testing.T) {
	for name, c := range map[string]struct {
		body    string
		timeout int
		flags   []string
		want    string
	}{
		"crash":               {body: `puts("\xff\xfe"); fflush(stdout); raise(SIGSEGV);`, want: "segmentation"},
		"hang, deaf to TERM":  {body: `signal(SIGTERM, SIG_IGN); fork(); for (;;) pause();`, timeout: 15, want: "timed out"},
		"flood, then failure": {body: `static char b[1 << 20]; memset(b, 0xe9, sizeof b); for (int i = 0; i < 500; i++) write(2, b, sizeof b); _exit(3);`, want: "3"},
		"memory hog": {
			body:  `for (int i = 0; i < 60; i++) { memset(malloc(1 << 25), 1, 1 << 25); usleep(20000); } sleep(20);`,
			flags: []string{"--memory-limit", "600"}, want: "smaller input",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := oneFile(t, c.body, c.flags...)
			answer := s.ask("gather_data", servertest.Arguments{Config: "small", Timeout: c.timeout})
			if s.wantText(answer, "profiling", c.want); !answer.IsError {
				t.Errorf("got no error: %s", answer.Text)
			}
			s.wantUnharmed(answer)
		})
	}
}

func TestVerifiedProgramsThatAreRude(t *testing.T) {
	for name, body := range map[string]string{
		"reads stdin":       `printf("%d\n", getchar()); if (getchar() != EOF) return 1;`,
		"background child":  `puts("7"); fflush(stdout); if (fork() == 0) { setsid(); sleep(600); }`,
		"500 MB, not UTF-8": `static char b[1 << 20]; memset(b, 0xe9, sizeof b); for (int i = 0; i < 500; i++) write(1, b, sizeof b);`,
	} {
		t.Run(name, func(t *testing.T) {
			s := oneFile(t, body)
			s.commitThenEdit()
			answer := s.do("verify_changes", servertest.Arguments{Config: "large"})
			// A stalled disk can hold up one run of 500 MB past its limit.
			if answer.Outcome != "valid" && (!strings.Contains(name, "MB") || !strings.Contains(answer.Text, "timed out")) {
				t.Errorf("a comment changed the outcome: %s", answer.Text)
			}
			s.wantUnharmed(answer)
		})
	}
}

func TestEditsThatCrashOrHang(t *testing.T) {
	for name, edit := range map[string]string{"crash": "raise(SIGSEGV);", "hang": "signal(SIGTERM, SIG_IGN); for (;;) pause();"} {
		t.Run(name, func(t *testing.T) {
			s := oneFile(t, `puts("7"); fflush(stdout);`)
			s.commitThenEdit()
			s.shell(`sed -i "s/^return 0;/$1/" main.c`, edit)
			answer := s.do("verify_changes", servertest.Arguments{Config: "large"})
			if answer.Status != "rejected" {
				t.Errorf("got %s", answer.Text)
			}
			s.wantUnharmed(answer)
		})
	}
}
