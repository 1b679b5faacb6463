package tune

import (
	"testing"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial"
)

func TestATimeoutOnABusyMachineIsNotHeldAgainstASuggestion(t *testing.T) {
	for _, crowded := range []bool{false, true} {
		found := findings{}
		found.note(new(catalog), "large", project.IDs{3}, &trial.Trial{Outcome: trial.Failed, Stopped: true, Crowded: crowded})
		if _, noted := found[3]; noted == crowded {
			t.Errorf("busy %v: the findings are %v", crowded, found)
		}
	}
}
