package loops

import (
	"fmt"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
)

// The place of an item depends on how many came before it.
//
//	out[cursor[bucket[i]]++] = item[i];
func init() { onVariable(otherwise, scatter) }

func cursorOf(v *shared) *access.Access {
	return find(v.members, func(a *access.Access) bool { return a.Cursor })
}

func scatter(v *shared) bool {
	cursor := cursorOf(v)
	if cursor == nil || changedByLibrary(v) {
		return false
	}
	text := fmt.Sprintf("%s on %s is a scatter through the cursors in %s: where an item goes depends on how many earlier iterations took the same cursor.",
		edit.Quote(cursor.Func.File.Source(statementOf(cursor.Node))), v.where(cursor.Site), edit.Quote(cursor.Name()))
	remedy := "Count for each thread and bucket first, turn the counts into each thread's own starting offsets with a prefix sum, and then scatter in parallel."
	return v.found(Scatter, cursor, v.certainty, text, remedy)
}
