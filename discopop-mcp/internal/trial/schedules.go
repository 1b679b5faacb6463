package trial

import (
	"bytes"
	"maps"
	"regexp"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

// loopDirective matches a worksharing loop's pragma: its name, then its clauses with any continued lines.
var loopDirective = regexp.MustCompile(`(?m)^([ \t]*#[ \t]*pragma[ \t]+omp[ \t]+(?:parallel[ \t]+)?for(?:[ \t]+simd)?)\b((?:.*\\\r?\n)*.*)`)

// varySchedules lets OMP_SCHEDULE choose for each loop that names no schedule, so that one build serves many.
func (e *Engine) varySchedules(v Version) Version {
	varied := v
	varied.Files = project.Contents{}
	for rel := range e.baseline.Files {
		if content := e.source(v, rel); content != nil && project.IsSource(rel) {
			varied.Files[rel] = content
		}
	}
	maps.Copy(varied.Files, v.Files)
	for rel, content := range varied.Files {
		// A loop with nowait may rely on the next one being divided alike.
		if !loopDirective.Match(content) || bytes.Contains(content, []byte("nowait")) {
			continue
		}
		varied.Files[rel] = loopDirective.ReplaceAllFunc(content, func(directive []byte) []byte {
			if scheduleClause.Match(directive) {
				return directive
			}
			return loopDirective.ReplaceAll(directive, []byte("$1 schedule(runtime)$2"))
		})
	}
	if !slices.ContainsFunc(slices.Collect(maps.Keys(varied.Files)), func(rel string) bool { return !bytes.Equal(varied.Files[rel], e.source(v, rel)) }) {
		return v
	}
	return varied
}

var scheduleClause = regexp.MustCompile(`\bschedule\s*\(`)
