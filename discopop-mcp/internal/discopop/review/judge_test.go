package review_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/review"
)

type list = []string

func TestJudge(t *testing.T) {
	const bare = "#pragma omp parallel for"
	for _, tc := range []struct {
		name, program, text string
		depth               int // of the loop, counted outwards from the text
		given               profile.Pattern
		status              review.Status
		reason, clauses     string
	}{
		{name: "needless clauses go", program: "c", text: "a[i] = b[i] * 2;", status: review.NotRefuted,
			given: profile.Pattern{FirstPrivate: list{"n"}, Private: list{"i"}, Shared: list{"a", "b"}}},
		{name: "right sum", program: "c", text: "sum = a[i] + sum", status: review.NotRefuted, clauses: " reduction(+:sum)",
			given: profile.Pattern{Reduction: list{"-:sum"}}},
		{name: "no reduction", program: "c", text: "sum = a[i] + sum", status: review.Wrong, reason: "adds to `sum`"},
		{name: "private for a sum", program: "c", text: "sum = a[i] + sum", status: review.Wrong, reason: "adds to `sum`", clauses: " firstprivate(sum)",
			given: profile.Pattern{FirstPrivate: list{"sum"}}},
		{name: "max for min", program: "c", text: "low = fmin(", status: review.Wrong, reason: "needs `min`", clauses: " reduction(max:low)",
			given: profile.Pattern{Reduction: list{"max:low"}}},
		{name: "false sum", program: "c", text: "x = x * 0.5 + 1;", status: review.Wrong, reason: "not a sum", clauses: " reduction(+:x)",
			given: profile.Pattern{Reduction: list{"+:x"}}},
		{name: "anti", program: "c", text: "a[i] = a[i + 1] + 1;", status: review.Wrong, reason: "old value of `a[i + 1]`"},
		{name: "distance three", program: "c", text: "a[i] = a[i + 3] + i;", status: review.Wrong, reason: "3 later"},
		{name: "scatter", program: "c", text: "a[idx[i]] = i;", status: review.Wrong, reason: "scatter"},
		{name: "static in another file", program: "c", text: "b[i] = far_counted", status: review.Wrong, reason: "of main.c"},
		{name: "printing", program: "c", text: "    report(i);", status: review.Wrong, reason: "`printf`"},
		{name: "code that never ran counts for other inputs", program: "c", text: "if (a[i] < -1e9)", status: review.Unsafe, reason: "did not run"},
		{name: "a global that a callee reads", program: "c", text: "a[i] = via_global(b[i", status: review.Wrong, reason: "`spare`", clauses: " firstprivate(spare)",
			given: profile.Pattern{FirstPrivate: list{"spare"}}},
		{name: "break", program: "c", text: "if (b[i] > 1e9)", status: review.DoesNotCompile, reason: "`break`"},
		{name: "reduction on a pointer", program: "c", text: "counts[idx[i]] += 2", status: review.DoesNotCompile, reason: "pointer", clauses: " reduction(+:counts)",
			given: profile.Pattern{Reduction: list{"+:counts"}}},
		{name: "shared inner counter", program: "c", text: "flat[i * m + j] *= 2", depth: 1, status: review.Wrong, reason: "`j`"},
		{name: "private inner counter", program: "c", text: "flat[i * m + j] *= 2", depth: 1, status: review.NotRefuted, clauses: " private(j)",
			given: profile.Pattern{Private: list{"j"}}},
		{name: "collapse over a carried level", program: "c", text: "grid[i][j] += grid[i][j - 1]", depth: 1, status: review.Wrong, reason: "grid[i][j - 1]",
			clauses: " collapse(2) private(j)", given: profile.Pattern{CollapseLevel: 2, Private: list{"j"}}},
		{name: "collapse makes the inner counter private", program: "c", text: "grid[j][i] = grid[i][j];", depth: 1, status: review.NotRefuted,
			clauses: " collapse(2) private(k)", given: profile.Pattern{CollapseLevel: 2, Private: list{"k"}}},
		{name: "lost last value", program: "c", text: "last = a[i] + i;", status: review.Wrong, reason: "after the loop", clauses: " private(last)",
			given: profile.Pattern{Private: list{"last"}}},
		{name: "lastprivate of a conditional value", program: "c", text: "      at = i;", status: review.Wrong, reason: "that does so", clauses: " lastprivate(at)",
			given: profile.Pattern{LastPrivate: list{"at"}}},
		{name: "private copy of an input", program: "c", text: "a[i] = b[i] * 2;", status: review.Wrong, reason: "had before", clauses: " private(n)",
			given: profile.Pattern{Private: list{"n"}}},
		{name: "private results", program: "c", text: "a[i] = twice(b[i]);", status: review.Wrong, reason: "results", clauses: " firstprivate(a)",
			given: profile.Pattern{FirstPrivate: list{"a"}}},
		{name: "range-for internals", program: "cpp", text: "p += Vec{1, 1}", status: review.DoesNotCompile, reason: "`__begin2`", clauses: " private(__begin2, __end2)",
			given: profile.Pattern{Private: list{"__end2", "__begin2"}}},
		{name: "push_back in a callee", program: "cpp", text: "      note(i);", status: review.Wrong, reason: "`push_back`"},
		{name: "sum in a lambda", program: "cpp", text: "total += factor", status: review.Wrong, reason: "`total`"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			f := profiled(t, tc.program)
			l := f.around(t, tc.text)[tc.depth]
			got := review.Judge(l, tc.given)
			if got.Status != tc.status || got.Pragma != bare+tc.clauses || !strings.Contains(got.Reason, tc.reason) || (tc.reason == "") != (got.Reason == "") {
				t.Errorf("got %+v, want %s with %q because of %q", got, tc.status, tc.clauses, tc.reason)
			}
		})
	}
}

func TestOnlyACompleteSuggestionSuffices(t *testing.T) {
	f := profiled(t, "c")
	nest := f.around(t, "flat[i * m + j] *= 2")
	inner, outer := nest[0], nest[1]
	if review.Judge(outer, profile.Pattern{}).Suffices || !review.Judge(outer, profile.Pattern{Private: list{"j"}}).Suffices {
		t.Error("private(j) is needed, and enough")
	}
	if all := f.analysis.Worthwhile(); !slices.Contains(all, outer) || slices.Contains(all, inner) {
		t.Error("only the outer loop deserves a trial")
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
		if diff := cmp.Diff(want, outer.Variants("P")); diff != "" {
			t.Errorf("%s: %s", text, diff)
		}
	}
}
