package gather

import (
	"os"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/compiler"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
)

// dropRuntimeMessage removes the line that DiscoPoP prints last, so that a failure quotes the program.
func dropRuntimeMessage(stdout string) {
	const message = "Outputting instrumentation results... done"
	if end, size := script.Tail(stdout); strings.HasSuffix(end, message) {
		_ = os.Truncate(stdout, size-int64(len(message+"\n"))) // The quote is a courtesy.
	}
}

// exitsByDesign tells a program that did its work and ends with a code of its own from one that
// gave up: that says why on stderr, or prints its usage before any loop has gone round.
func (g *gathering) exitsByDesign(flavor compiler.Flavor, out *script.Outcome) bool {
	if _, size := script.Tail(out.Stderr); size > 0 || flavor == compiler.Hotspot {
		return size == 0
	}
	run, err := profile.ScanDynamic(g.project.Dir, func(profile.Dependence) {})
	return err == nil && slices.ContainsFunc(run.Loops, func(loop profile.LoopRun) bool { return loop.Maximum > 2 })
}
