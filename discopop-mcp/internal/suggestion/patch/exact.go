package patch

import (
	"maps"
	"slices"

	"github.com/cppmcp/cpp-mcp/pkg/unidiff"
)

// unspliceExactly takes edits out of a file in which all of them stand untouched, between the lines that they were
// put between. It compares whole files, so it needs no context: a rewrite's own edits leave little of that.
func unspliceExactly(content, profiled []byte, edits []edit) (bare []string, ok bool) {
	original, lines := splitLines(profiled), splitLines(content)
	edits = ordered(edits)
	for i, e := range edits {
		if e.end() > len(original) || !slices.Equal(original[e.at:e.end()], e.removed) || i > 0 && e.at < edits[i-1].end() {
			return nil, false
		}
	}
	expected, _ := splice(original, edits)
	// The places before the first line and after the last always correspond.
	now := map[int]int{-1: -1, len(expected): len(lines)}
	maps.Insert(now, unidiff.Unchanged(expected, lines))
	shift, next := 0, 0
	for _, e := range edits {
		start := e.at + shift
		before, found := now[start-1]
		for i := 0; found && i <= len(e.added); i++ {
			found = now[start+i] == before+1+i && (start+i == len(expected) || before+1+i < len(lines) && lines[before+1+i] == expected[start+i])
		}
		if !found {
			return nil, false
		}
		bare = append(append(bare, lines[next:before+1]...), e.removed...)
		next, shift = before+1+len(e.added), shift+len(e.added)-len(e.removed)
	}
	return append(bare, lines[next:]...), true
}
