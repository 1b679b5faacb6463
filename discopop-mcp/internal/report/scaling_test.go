package report

import (
	"strings"
	"testing"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/scaling"
)

func TestThePageShowsNoNegativeLoss(t *testing.T) {
	for lost, want := range map[float64]string{0.25: " 25.0% of it is lost", -0.2: " 0.0% of it is lost"} {
		shown := accounting{Accounting: &scaling.Accounting{Threads: 2, Lost: lost}, Bars: []timeBar{{Label: "The program"}}}
		var html strings.Builder
		if err := (page{Accountings: []accounting{shown}}).write(&html); err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(html.String(), want) {
			t.Errorf("with a loss of %v the page lacks %q", lost, want)
		}
	}
}
