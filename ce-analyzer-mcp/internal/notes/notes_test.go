package notes

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
)

func messages(text string) []backend.Message {
	var all []backend.Message
	for line := range strings.SplitSeq(text, "\n") {
		all = append(all, backend.Pasted.Message(backend.Stderr, line))
	}
	return all
}

func summary(remarks []Remark) []string {
	var lines []string
	for _, r := range remarks {
		lines = append(lines, fmt.Sprint(r.Source.Line, " ", r.Pass, ": ", r.Text))
	}
	return lines
}

func TestGCCRemarks(t *testing.T) {
	remark := func(kind string, line int, text string) backend.Remark {
		return backend.Remark{Kind: kind, Text: text, Source: backend.Location{Line: line, Column: 1}}
	}
	remarks := Remarks([]backend.Remark{
		remark(backend.Analysis, 0, "Unit growth"), remark(backend.Passed, 9, " Inlining int vectorize(int)/2 into int g()/3."),
		remark(backend.Missed, 4, gccFailure), remark(backend.Missed, 5, gccLastAttempt+": _4 = *_3;"),
		remark(backend.Missed, 4, gccFailure), remark(backend.Missed, 5, gccLastAttempt+": _4 = *_3;"),
		remark(backend.Analysis, 3, "vectorized 0 loops in function."), remark(backend.Missed, 8, "statement clobbers memory: g ();"),
	}, "")
	remarks = WithGCCReasons(remarks, messages(`<source>:2:1: missed:  not consecutive access
<source>:5:9: missed:   not vectorized, possible dependence
<source>:4:1: missed:  bad data dependence.
<source>:4:1: missed:   not vectorized: no vectype for stmt: _4 = *_3;
<source>:4:1: missed: couldn't vectorize loop`))
	want := []string{"4 loop-vectorize: " + gccFailure, "5 loop-vectorize: not vectorized, possible dependence", "9 inline: Inlining int vectorize(int) into int g()."}
	if diff := cmp.Diff(want, summary(remarks)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	for filter, want := range map[Filter][]string{{Line: 4}: want[:2], {Pass: "Vectorization"}: want[:2], {Kind: "passed"}: want[2:], {Pass: "inline", Line: 4}: nil} {
		if diff := cmp.Diff(want, summary(filter.Apply(remarks))); diff != "" {
			t.Errorf("%+v (-want +got):\n%s", filter, diff)
		}
	}
}

func TestWarningsAt(t *testing.T) {
	const (
		other   = "<source>: In function 'void f()':\n<source>:2:7: warning: unused\n    2 |   int a;\n"
		inlined = "In file included from <source>:1:\na.h: In instantiation of 'g':\n<source>:9:3:   required from here\na.h:4:1: warning: narrow\n    4 | x\n"
		errored = "<source>:3:1: error: no"
	)
	kept, dropped := WarningsAt(messages("cc1plus: warning: ignored\n"+other+inlined+errored), func(at backend.Location) bool { return at.MainLine() == 9 })
	if diff := cmp.Diff(messages("cc1plus: warning: ignored\n"+inlined+errored), kept); diff != "" || dropped != 1 {
		t.Errorf("%d dropped (-want +got):\n%s", dropped, diff)
	}
}

func TestThroughputs(t *testing.T) {
	got := Throughputs(messages("Iterations: 50\nInstructions: 200\nTotal Cycles: 153\nResources:\n[0] - Div\n[1.0] - Load\n[1.1] - Load\n\n" +
		"Resource pressure per iteration:\n[0] [1.0] [1.1]\n - 0.50 1.25"))
	if diff := cmp.Diff([]Throughput{{Instructions: 4, CyclesPerIteration: 3.06, BusiestResource: "Load", BusiestResourceCycles: 1.25}}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
