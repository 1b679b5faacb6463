package history

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

func TestTheStoredRaceCheckIsTheOneThatRan(t *testing.T) {
	for _, checked := range []bool{false, true} {
		root := t.TempDir()
		p := &project.Project{Root: root, Dir: root}
		if err := Save(p, Search{Config: "large", Threads: 2, Selected: project.IDs{3}, Speedup: 2, Runtime: 1, RaceChecked: checked}); err != nil {
			t.Fatal(err)
		}
		stored, err := os.ReadFile(p.Path(progressFile))
		if want := fmt.Sprintf(`"tsan":%v,"speedup":2`, checked); err != nil || !strings.Contains(string(stored), want) {
			t.Errorf("%s is not in %s (%v)", want, stored, err)
		}
		if got, found := Summary(p); !found || got.Unchecked || !slices.Equal(got.Selected, project.IDs{3}) {
			t.Errorf("race check %v: the unfinished search reads as %+v", checked, got)
		}
	}
}
