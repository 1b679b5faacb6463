package tune

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax/syntaxtest"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion"
)

func TestSerialSharesAgreeWithTheMeasuredSpeedup(t *testing.T) {
	for _, c := range []struct {
		name                            string
		parallel, serial, speedup, want float64
	}{
		{"nothing selected", 0, 0.4, 1, 0.4},
		{"the profile is right", 0.5, 0.5, 4.0 / 3, 2.0 / 3},
		{"the loop scales badly", 0.5, 0.5, 1.1, 2.0 / 3},
		{"a tiny input overrates printing", 0.3, 0.7, 1.6, 0.4},
		{"a perfect speedup leaves nothing", 0.3, 0.7, 2.1, 0},
	} {
		if got := c.serial * serialScale(c.parallel, 0.5, c.speedup); math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%s: got a share of %g, want %g", c.name, got, c.want)
		}
	}
}

func TestANestWithOneBlockerIsListedOnce(t *testing.T) {
	c := catalog{declined: suggestion.Reasons{}, analysis: loops.Analyze(syntaxtest.Source(t, "main.c", `int printf(const char *, ...);
void show(int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      printf("%d\n", i * j);
}
`), nil)}
	for _, loop := range c.analysis.Loops {
		loop.Share = 0.9
		c.declined[evidence.Place{File: loop.File, Line: loop.Line}] = fmt.Sprintf("No rewrite for line %d.", loop.Line)
	}
	left := c.serialLoops(nil, 2, 1, func(int) string { return "" })
	if len(left) != 1 || !strings.HasSuffix(left[0].Blocker, ". No rewrite for line 3.") {
		t.Errorf("got %+v, want the outer loop alone, with its reason", left)
	}
}
