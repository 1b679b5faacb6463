package loops

import (
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// Some conflicts are only the effect of another blocker.
//
//	while (i < n) { ...; i++; }   // i, of the loop's form
//	out[n++] = v;                 // out, of the cursor n
func init() { onVariable(firstOfAll, explainedElsewhere) }

func explainedElsewhere(v *shared) bool {
	return stepsLoop(v) || v.oneName && throughCursor(v.Loop, v.write) && every(v.members, isWrite)
}

func stepsLoop(v *shared) bool {
	steady := every(v.members, func(a *access.Access) bool { return !a.Write || a.Step != 0 && a.Guard == nil })
	inHeader := some(v.Node.Kids, func(part *syntax.Node) bool { return part != v.Node.Body() && part.Uses(v.write.Root) })
	return v.Header.Flaw != "" && len(v.write.Path) == 0 && steady && inHeader
}
