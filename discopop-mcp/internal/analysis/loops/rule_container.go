package loops

import (
	"fmt"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
)

// The standard containers cannot be changed by several threads.
//
//	for (...) out.push_back(f(i));
//	for (...) marks[i] = true;   // a vector<bool>
func init() {
	onLoop(packedBits)
	onVariable(otherwise, container)
}

func packedBits(l *Loop) {
	for _, e := range effects(l, access.PackedBits) {
		text := fmt.Sprintf("%s packs its elements into bits, so the write on %s also rewrites its neighbours.", edit.Quote(e.Name), l.where(e.Site))
		l.report(Container, e.Name, e.Site, Latent, text, "Store a char for each element.")
	}
}

func changedByLibrary(v *shared) bool { return v.write.Library != "" && v.Fixed(v.write.Ref) }

func container(v *shared) bool {
	if !changedByLibrary(v) {
		return false
	}
	w, c := v.write, v.certainty
	if w.Library != "operator[]" { // which may only look a key up
		c = max(c, v.run.certainty(w.Site))
	}
	text := fmt.Sprintf("Iterations change the shared container %s, with %s on %s; that is not thread-safe, and its order would vary.", edit.Quote(w.Name()), edit.Quote(w.Library), v.where(w.Site))
	return v.found(Container, w, c, text, "Size it before the loop and write each iteration's own element, or fill one container for each thread and join them in order.")
}
