package loops

import (
	"fmt"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
)

// The other threads have their own copy of a thread-local variable: not what was set before the loop, nor what is read after it.
//
//	thread_local double scale; ... for (...) a[i] *= scale;
func init() { onLoop(threadLocal) }

func threadLocal(l *Loop) {
	a := find(l.Accesses, func(a *access.Access) bool {
		onlyRead := !a.Write && !a.Root.Type.IsConst() && !l.Writes(a.Ref)
		return a.Root.ThreadLocal && (onlyRead || a.Write && l.FollowsCounter(a.Ref))
	})
	if a != nil {
		text := fmt.Sprintf("%s is thread-local, so the other threads would use their own.", l.cite(a))
		l.report(Library, a.Root.Name, a.Site, Latent, text, "Take a reference or pointer to it before the loop, and use that in the body.")
	}
}
