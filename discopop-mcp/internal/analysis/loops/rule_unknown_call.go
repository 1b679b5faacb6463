package loops

import (
	"fmt"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
)

// A function without source may write to what it is given.
//
//	for (...) solve(&context, i);
func init() { onVariable(firstOfAll, unknownCall) }

func unknownCall(v *shared) bool {
	w := v.write
	if !w.Guessed {
		return false
	}
	text := fmt.Sprintf("Every iteration passes %s to %s on %s, which has no source here and may write to it.", edit.Quote(w.Name()), edit.Quote(w.Library), v.where(w.Site))
	return v.found(Library, w, Doubted, text, "If it does, give each thread its own copy.")
}
