package race

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial/sanitize"
)

const report = `==================
WARNING: ThreadSanitizer: data race (pid=7)
  Write of size 8 at 0x7ffd by thread T2:
    #0 std::vector<int, std::allocator<int>>::push_back(int const&) /usr/include/c++/12/bits/stl_vector.h:1283:6 (prog+0xe1) (BuildId: 1f)
    #1 main.omp_outlined_debug__ /src/my project/build/../main.cpp:12:10 (prog+0xe2) (BuildId: 1f)
    #2 __kmp_invoke_microtask <null> (libomp.so.5+0xc5)

  Previous read of size 8 at 0x7ffd by main thread:
    #0 grow(int) /src/my project/grow.cpp:4 (prog+0xe3)

  Location is global 'found' of size 24 at 0x55 (prog+0x14)

  Thread T2 (tid=9, running) created by main thread at:
    #0 main /src/my project/main.cpp:9:1 (prog+0xe4)

SUMMARY: ThreadSanitizer: data race
==================
WARNING: ThreadSanitizer: thread leak (pid=7)
`

func TestAReportGivesBothStacks(t *testing.T) {
	want := []Report{{
		Later: Access{Writes: true, Stack: []sanitize.Frame{
			{Function: "std::vector<int, std::allocator<int>>::push_back(int const&)", Place: sanitize.Place{File: "/usr/include/c++/12/bits/stl_vector.h", Line: 1283, Column: 6}},
			{Function: "main.omp_outlined_debug__", Place: sanitize.Place{File: "/src/my project/main.cpp", Line: 12, Column: 10}},
		}},
		Earlier: Access{Stack: []sanitize.Frame{{Function: "grow(int)", Place: sanitize.Place{File: "/src/my project/grow.cpp", Line: 4, Column: 0}}}},
		Global:  "found",
	}}
	if diff := cmp.Diff(want, parseReports(report)); diff != "" {
		t.Error(diff)
	}
}

func TestTheVariableIsReadFromTheLine(t *testing.T) {
	// The @ stands before the column that clang gives.
	for marked, want := range map[string]string{
		"@#pragma omp parallel for":                  "",
		"a[i] @= a[i + 1] + 1;":                      "a",
		"b[i] = @a[i + 1] + 1;":                      "a",
		"for (i = 0; i < n; i++) x[idx[i]] @= i;":    "x",
		"grid.@cells[i] = 0;":                        "grid.cells",
		"bodies[i].speed @+= pull;":                  "bodies",
		"out->items.@push_back(i);":                  "out->items",
		"@memcpy(a, b, n);":                          "",
		"sum @*= 2;":                                 "sum",
		"y = k * @*p;":                               "p",
		"hist[bin(v[i])]@++;":                        "hist",
		"if (v[i] > 0) count[v[i]] @= count[0] + 1;": "count",
	} {
		if got := nameAt(strings.Replace(marked, "@", "", 1), strings.Index(marked, "@")); got != want {
			t.Errorf("%s: got %q, want %q", marked, got, want)
		}
	}
}

func FuzzEveryReportHasASubject(f *testing.F) {
	f.Add(report, "a[i] = 1;")
	f.Fuzz(func(t *testing.T, log, line string) {
		if reached := Parse(sanitize.Logs{Files: map[string]string{"reached": log}}).Reached; len(reached) > strings.Count(log, ";") {
			t.Fatalf("%d places in %q", len(reached), log)
		}
		for _, r := range parseReports(log) {
			if r.Subject(func(sanitize.Place) (string, bool) { return line, true }) == "" {
				t.Fatalf("no subject for %+v", r)
			}
		}
	})
}
