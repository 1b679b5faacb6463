package loops_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops"
)

type list = []string

func TestJudge(t *testing.T) {
	const bare = "#pragma omp parallel for"
	for _, tc := range []struct {
		name, program, text string
		depth               int // of the loop, counted outwards from the text
		given               loops.Suggestion
		status              loops.Status
		reason, clauses     string
	}{
		{name: "needless clauses go", program: "c", text: "a[i] = b[i] * 2;", status: loops.NotRefuted,
			given: loops.Suggestion{FirstPrivate: list{"n"}, Private: list{"i"}, Shared: list{"a", "b"}}},
		{name: "right sum", program: "c", text: "sum = a[i] + sum", status: loops.NotRefuted, clauses: " reduction(+:sum)",
			given: loops.Suggestion{Reduction: list{"-:sum"}}},
		{name: "no reduction", program: "c", text: "sum = a[i] + sum", status: loops.Wrong, reason: "adds to `sum`"},
		{name: "private for a sum", program: "c", text: "sum = a[i] + sum", status: loops.Wrong, reason: "adds to `sum`", clauses: " firstprivate(sum)",
			given: loops.Suggestion{FirstPrivate: list{"sum"}}},
		{name: "max for min", program: "c", text: "low = fmin(", status: loops.Wrong, reason: "needs `min`", clauses: " reduction(max:low)",
			given: loops.Suggestion{Reduction: list{"max:low"}}},
		{name: "false sum", program: "c", text: "x = x * 0.5 + 1;", status: loops.Wrong, reason: "not a sum", clauses: " reduction(+:x)",
			given: loops.Suggestion{Reduction: list{"+:x"}}},
		{name: "anti", program: "c", text: "a[i] = a[i + 1] + 1;", status: loops.Wrong, reason: "old value of `a[i + 1]`"},
		{name: "distance three", program: "c", text: "a[i] = a[i + 3] + i;", status: loops.Wrong, reason: "3 later"},
		{name: "scatter", program: "c", text: "a[idx[i]] = i;", status: loops.Wrong, reason: "scatter"},
		{name: "static in another file", program: "c", text: "b[i] = far_counted", status: loops.Wrong, reason: "of main.c"},
		{name: "printing", program: "c", text: "    report(i);", status: loops.Wrong, reason: "`printf`"},
		{name: "code that never ran is only a doubt", program: "c", text: "if (a[i] < -1e9)", status: loops.NotRefuted, reason: "did not run"},
		{name: "break", program: "c", text: "if (b[i] > 1e9)", status: loops.DoesNotCompile, reason: "`break`"},
		{name: "reduction on a pointer", program: "c", text: "counts[idx[i]] += 2", status: loops.DoesNotCompile, reason: "pointer", clauses: " reduction(+:counts)",
			given: loops.Suggestion{Reduction: list{"+:counts"}}},
		{name: "shared inner counter", program: "c", text: "flat[i * m + j] *= 2", depth: 1, status: loops.Wrong, reason: "`j`"},
		{name: "private inner counter", program: "c", text: "flat[i * m + j] *= 2", depth: 1, status: loops.NotRefuted, clauses: " private(j)",
			given: loops.Suggestion{Private: list{"j"}}},
		{name: "collapse over a carried level", program: "c", text: "grid[i][j] += grid[i][j - 1]", depth: 1, status: loops.Wrong, reason: "grid[i][j - 1]",
			clauses: " collapse(2) private(j)", given: loops.Suggestion{Collapse: 2, Private: list{"j"}}},
		{name: "collapse makes the inner counter private", program: "c", text: "grid[j][i] = grid[i][j];", depth: 1, status: loops.NotRefuted,
			clauses: " collapse(2) private(k)", given: loops.Suggestion{Collapse: 2, Private: list{"k"}}},
		{name: "lost last value", program: "c", text: "last = a[i] + i;", status: loops.Wrong, reason: "after the loop", clauses: " private(last)",
			given: loops.Suggestion{Private: list{"last"}}},
		{name: "lastprivate of a conditional value", program: "c", text: "      at = i;", status: loops.Wrong, reason: "that does so", clauses: " lastprivate(at)",
			given: loops.Suggestion{LastPrivate: list{"at"}}},
		{name: "private copy of an input", program: "c", text: "a[i] = b[i] * 2;", status: loops.Wrong, reason: "had before", clauses: " private(n)",
			given: loops.Suggestion{Private: list{"n"}}},
		{name: "private results", program: "c", text: "a[i] = twice(b[i]);", status: loops.Wrong, reason: "results", clauses: " firstprivate(a)",
			given: loops.Suggestion{FirstPrivate: list{"a"}}},
		{name: "range-for internals", program: "cpp", text: "p += Vec{1, 1}", status: loops.DoesNotCompile, reason: "`__begin2`", clauses: " private(__begin2, __end2)",
			given: loops.Suggestion{Private: list{"__end2", "__begin2"}}},
		{name: "push_back in a callee", program: "cpp", text: "      note(i);", status: loops.Wrong, reason: "`push_back`"},
		{name: "sum in a lambda", program: "cpp", text: "total += factor", status: loops.Wrong, reason: "`total`"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			f := profiled(t, tc.program)
			l := f.around(t, tc.text)[tc.depth]
			tc.given.FileID, tc.given.Line = l.FileID, l.Line
			got := f.analysis.Judge(tc.given)
			if got.Status != tc.status || got.Pragma != bare+tc.clauses || !strings.Contains(got.Reason, tc.reason) || (tc.reason == "") != (got.Reason == "") {
				t.Errorf("got %+v, want %s with %q because of %q", got, tc.status, tc.clauses, tc.reason)
			}
		})
	}
}

func offered(candidates []loops.Candidate, l *loops.Loop) []loops.Candidate {
	return slices.DeleteFunc(slices.Clone(candidates), func(c loops.Candidate) bool { return c.Loop != l })
}

func TestCandidatesFillOnlyTheGaps(t *testing.T) {
	f := profiled(t, "c")
	nest := f.around(t, "flat[i * m + j] *= 2")
	inner, outer := nest[0], nest[1]
	for name, tc := range map[string]struct {
		given []loops.Suggestion
		want  int
	}{
		"nothing":        {nil, 1},
		"only the inner": {[]loops.Suggestion{{FileID: inner.FileID, Line: inner.Line}}, 1},
		"a wrong one":    {[]loops.Suggestion{{FileID: outer.FileID, Line: outer.Line}}, 1},
		"a right one":    {[]loops.Suggestion{{FileID: outer.FileID, Line: outer.Line, Private: list{"j"}}}, 0},
	} {
		all := f.analysis.Candidates(tc.given)
		if got := len(offered(all, outer)); got != tc.want || len(offered(all, inner)) != 0 {
			t.Errorf("given %s: %d for the outer loop and %d for the inner, want %d and 0", name, got, len(offered(all, inner)), tc.want)
		}
	}
	for _, c := range f.analysis.Candidates(nil) {
		if c.Loop.Verdict == loops.Blocked {
			t.Errorf("a candidate for the blocked loop on line %d", c.Loop.Line)
		}
	}
}

func TestEditsReadAsAPersonWouldWriteThem(t *testing.T) {
	f := profiled(t, "c")
	all := f.analysis.Candidates(nil)
	l := f.around(t, "*out = MAX")[0]
	want := []loops.Edit{
		{FileID: l.FileID, Line: l.Line, Lines: list{"    {", "    double out_max = *out;", "    #pragma omp parallel for reduction(max:out_max)"}},
		{FileID: l.FileID, Line: l.Line + 1, Replace: true, Lines: list{"      out_max = MAX(out_max, b[i]); // the largest", "    *out = out_max;", "    }"}},
	}
	if diff := cmp.Diff(want, offered(all, l)[0].Edits); diff != "" {
		t.Error(diff)
	}
	l = f.around(t, "counts[idx[i]] += 2")[0]
	both := offered(all, l)
	want = []loops.Edit{
		{FileID: l.FileID, Line: l.Line, Lines: list{"  #pragma omp parallel for"}},
		{FileID: l.FileID, Line: l.Line + 1, Lines: list{"    #pragma omp atomic"}},
	}
	if len(both) != 2 || both[0].Type != "reduction" || !cmp.Equal(want, both[1].Edits) {
		t.Errorf("want an array section, then atomics; got %+v", both)
	}
}

func TestVariantsFollowTheShape(t *testing.T) {
	f := profiled(t, "c")
	for text, want := range map[string]list{
		"grid[j][i] = grid[i][j];": {"P schedule(dynamic)"},
		"flat[i * m + j] *= 2":     nil,
		"a[i] = fib(i);":           {"P schedule(dynamic)"},
		"if (k * k > a[i])":        {"P schedule(dynamic)", "P schedule(dynamic, 64)"},
		"grid[plane][j] = plane":   {"P collapse(2)"},
	} {
		nest := f.around(t, text)
		outer := nest[len(nest)-1]
		if diff := cmp.Diff(want, f.analysis.Variants(outer.FileID, outer.Line, "P")); diff != "" {
			t.Errorf("%s: %s", text, diff)
		}
	}
}
