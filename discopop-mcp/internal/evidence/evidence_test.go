package evidence

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestMergeKeepsEveryDependenceAndTheBetterCounts(t *testing.T) {
	hot, cold := Place{"a.c", 3, 5}, Place{"a.c", 9, 5}
	flow, anti := Dependence{Kind: Flow}, Dependence{Kind: Anti}
	sampled := &Evidence{Loops: []Loop{{Place: hot, Coverage: Sampled, Observed: 50, Iterations: 900, Longest: 900, Share: 0.8, Dependences: []Dependence{flow}}}}
	complete := &Evidence{Traced: []string{"main"}, Loops: []Loop{
		{Place: hot, Coverage: Complete, Observed: 9, Iterations: 9, Longest: 9, Dependences: []Dependence{anti}}, {Place: cold, Coverage: Complete},
	}}
	want := &Evidence{Loops: []Loop{
		{Place: hot, Coverage: Sampled, Observed: 50, Iterations: 900, Longest: 900, Share: 0.8, Dependences: []Dependence{flow, anti}}, {Place: cold, Coverage: Complete},
	}}
	if diff := cmp.Diff(want, Merge(sampled, complete)); diff != "" {
		t.Error(diff)
	}
	if Merge(nil, complete) != complete {
		t.Error("merging with nothing changed the evidence")
	}
}
