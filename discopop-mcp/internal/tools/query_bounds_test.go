package tools

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCollapseRuns(t *testing.T) {
	got := collapseRuns([]string{"a", "f(int)", "f(int)", "f(int)", "a"})
	if diff := cmp.Diff([]string{"a", "f(int) x3", "a"}, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestLongNamesShortenTheListOfDependences(t *testing.T) {
	long := slices.Repeat([]dependency{{VarName: strings.Repeat("x", 1000)}}, 100)
	out := dependenciesOutput{NumDependencies: 200, Dependencies: byDirection[[]dependency]{Incoming: long, Within: long}}
	for encodedSize(out) > 50_000 {
		if !out.Shrink(encodedSize(out) - 50_000) {
			t.Fatal("the answer is too long, and cannot shrink")
		}
	}
	kept := len(out.Dependencies.Incoming)
	if !out.Truncated || out.ByDirection == nil || kept < 40 || kept > 50 || len(out.Dependencies.Within) > 0 || !strings.Contains(out.NextStep, " of 200") {
		t.Errorf("kept %d and %d: %s", kept, len(out.Dependencies.Within), out.NextStep)
	}
}

func TestLongNamesShortenTheReadsBeforeTheWrites(t *testing.T) {
	long := slices.Repeat([]effectEntry{{Name: strings.Repeat("x", 1000)}}, 10)
	out := sideEffectsOutput{NextStep: "Read it.", effectsReport: &effectsReport{Writes: long, Reads: long, Summary: effectsSummary{NumEffects: 20}}}
	out.Shrink(1500)
	out.Shrink(1500)
	if !out.Truncated || len(out.Writes) != 10 || strings.Count(out.NextStep, " of 20") != 1 ||
		!strings.Contains(out.NextStep, "first 16 of 20") || !strings.HasSuffix(out.NextStep, "Read it.") {
		t.Errorf("kept %d writes and %d reads: %s", len(out.Writes), len(out.Reads), out.NextStep)
	}
}
