package routetest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// roots sums square roots in the type REAL, and prints a timing that ordinary runs agree on, under no telling name.
const roots = `#include <math.h>
#include <stdio.h>
#include <time.h>

int main(void) {
  time_t start = time(NULL);
  REAL sum = 0;
  for (int i = 0; i < 20000; i++) sum += sqrt(i % 13 + 1);
  printf("%.2f\nphase %.1f\n", sum, (double)(time(NULL) - start));
  puts("<DP_EXEC_TIME>1</DP_EXEC_TIME>");
}
`

// summing is roots in git, beside a file that is never compiled and names the type float.
func summing(t *testing.T, flags string) *scene {
	t.Helper()
	s := newScene(t, "--discopop", "nowhere")
	s.write("main.c", roots)
	s.write("plot.h", "float scale = 1;\n")
	s.setUp("$CC -O2 main.c -o prog -lm "+flags, "./prog")
	s.configure("clocked", "OMP_WAIT_POLICY=passive ./prog")
	s.write(configs+"clocked/execution_time.json", `{"enabled": true}`)
	s.shell("git init -q . && " + commit)
	return s
}

func TestAnUnrelatedFloatLoosensNothing(t *testing.T) {
	s := summing(t, "-DREAL=double")
	s.edit("main.c", "i < 20000", "i < 19990")
	s.verify(nil).want(`{"outcome": "invalid", "reason": "~more than rounding explains"}`)
}

func TestAReorderedFloatSumIsValid(t *testing.T) {
	s := summing(t, "-DREAL=float")
	s.edit("main.c", "  for (", "  #pragma omp parallel for reduction(+:sum)\n  for (")
	result := s.verify(nil).want(`{"outcome": "valid", "largest_difference": {"relative": "+", "where": "~stdout line 1"}, "ignored_output": "~timing.*phase"}`)
	if strings.Contains(result.text, "fast clock") {
		t.Errorf("the fast clock did not run: %s", result.text)
	}
}

func TestAFastClockThatDidNotRunIsNamed(t *testing.T) {
	s := summing(t, "-DREAL=double")
	s.configure("clocked", "LD_PRELOAD= ./prog | grep -v phase")
	s.edit("main.c", "i % 13 + 1", "1 + i % 13")
	s.verify(nil).want(`{"outcome": "valid", "warnings": "~fast clock failed.*LD_PRELOAD"}`)
}

func TestARateThatIsZeroOnTheTinyInputIsNoResult(t *testing.T) {
	s := newScene(t)
	s.must(os.CopyFS(s.dir, os.DirFS("testdata/rate")))
	// The pause makes the tiny run of the parallel version long enough for its clock, and so its rate no longer zero.
	s.edit("main.c", "  double seconds =", "  if (getenv(\"PAUSE\")) system(\"sleep 0.01\");\n  double seconds =")
	s.setUp("$CC -O2 main.c -o prog -lm", hasSlow+" && export PAUSE=1; ./prog 10")
	s.configure("clocked", "t=2; "+hasSlow+` && t=1; OMP_WAIT_POLICY=passive ./prog 20000 && echo "<DP_EXEC_TIME>$t</DP_EXEC_TIME>"`)
	s.write(configs+"clocked/execution_time.json", `{"enabled": true}`)
	s.do("gather_data", args{"config_name": "small"})
	s.tune(args{"threads": 2}).want(`{"pragmas": [{"pragma": "~reduction"}], "ignored_output": "~Samples/s", "checks": "~small"}`)
}

func TestASearchSaysWhenItCouldNotTell(t *testing.T) {
	s := gathered(t)
	// With a pragma on the slow loop, every third run is slower than the baseline.
	s.configure("clocked", fmt.Sprintf(`t=4; if %s; then echo >>%[2]q; t=$(($(wc -l <%[2]q) %% 3 ? 2 : 9)); fi
		OMP_WAIT_POLICY=passive ./prog 8 0 && echo "<DP_EXEC_TIME>$t</DP_EXEC_TIME>"`, hasSlow, filepath.Join(t.TempDir(), "runs")))
	s.write(configs+"clocked/execution_time.json", `{"enabled": true}`)
	s.tune(args{"apply": true}).want(`{"suggestion_ids": [], "applied": false, "message": "~could not tell", "next_step": "~quiet"}`)
}

func TestASearchWithoutAnAnalysisClaimsNothingAboutSerialLoops(t *testing.T) {
	s := gathered(t)
	s.clock(1, "")
	s.write(".discopop/profiler/ast_dump.json", "{")
	s.tune(args{"apply": true}).want(`{"next_step": "~could not be analyzed"}`)
}
