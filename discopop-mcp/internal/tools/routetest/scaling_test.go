package routetest

import (
	"runtime"
	"strings"
	"testing"
)

// It sleeps in place of working, so its shares and its gain hold on a busy machine too.
const unevenProgram = `#include <stdio.h>
#include <unistd.h>

int main(void) {
  long sum = 0;
  usleep(150000);
  #pragma omp parallel for reduction(+:sum)
  for (int i = 0; i < 256; i++) {
    if (i < 8) usleep(50000);
    sum += i;
  }
  printf("%ld\n", sum);
  return 0;
}
`

func TestAProgramThatHasOpenMPIsAccountedForAndFixed(t *testing.T) {
	if runtime.NumCPU() < 2 {
		t.Skip("needs two cores")
	}
	s := newScene(t)
	s.write("main.c", unevenProgram)
	profile := s.do("profile_program", args{"build": "$CC -O2 -fopenmp main.c -o prog", "run": "OMP_WAIT_POLICY=passive ./prog"})
	profile.want(`{"message": "~uneven work at main.c:7", "next_step": "~^Call run_auto_tuning",
		"scaling": {"lost": "+", "regions": [{"file": "main.c", "line": 7, "entries": 1}]}}`)

	s.do("run_auto_tuning", args{"config_name": "main", "apply": true, "threads": 2}).
		want(`{"serial_loops": "-", "limits": {"threads": 2, "lost": "+", "regions": [{"file": "main.c", "line": 7}]}}`)
	if got := s.read("main.c"); !strings.Contains(got, "reduction(+:sum) schedule(") {
		t.Errorf("no schedule was applied:\n%s", got)
	}
	s.must(s.command("report", s.dir).Run())
	page := s.read(".discopop/report.html")
	for _, want := range []string{`class="cause1"`, "uneven work</b> at main.c:7", "serial code", "after tuning"} {
		if !strings.Contains(page, want) {
			t.Errorf("the report lacks %q", want)
		}
	}
	s.do("manage_patches", args{"action": "clear"})
	s.wantFile("main.c", unevenProgram)
}

func TestARaceAndAMissingFlagAreNamed(t *testing.T) {
	if runtime.NumCPU() < 2 {
		t.Skip("needs two cores")
	}
	s := newScene(t)
	s.write("main.c", strings.NewReplacer(" reduction(+:sum)", "", "i < 8", "i % 4 == 0", "(50000)", "(5000)", "usleep(150000)", "").Replace(unevenProgram))
	profile := s.do("profile_program", args{"build": "gcc -O2 main.c -o prog", "run": "OMP_WAIT_POLICY=passive ./prog", "base_cc": "gcc"})
	profile.want(`{"message": "~^The directive on the loop at main.c:8 is wrong", "next_step": "~^Add reduction",
		"races": [{"line": 8, "variable": "sum", "accesses": ["main.c:10", "main.c:10"], "missing_clause": "reduction(+:sum)"}],
		"scaling": {"findings": [{"cause": "built_without_openmp", "file": "main.c", "line": 7}]}}`)
}
