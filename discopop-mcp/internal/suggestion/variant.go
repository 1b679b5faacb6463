package suggestion

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion/patch"
)

// Variant is a suggestion with another pragma on its loop. It has no id until it is added.
func (s Suggestion) Variant(pragma string) Suggestion {
	variant := Suggestion{
		Origin: FromUs, Type: s.Type, FileID: s.FileID, Line: s.Line, Pragma: pragma, Assumptions: s.Assumptions, Costs: s.Costs,
		Reason: fmt.Sprintf("It measured faster than suggestion %d.", s.ID),
	}
	for _, file := range s.Files {
		var diff []byte
		for line := range bytes.Lines(file.Diff) {
			if added, ok := bytes.CutPrefix(line, []byte("+")); ok && file.FileID == s.FileID && string(bytes.TrimSpace(added)) == s.Pragma {
				line = bytes.Replace(line, []byte(s.Pragma), []byte(pragma), 1)
			}
			diff = append(diff, line...)
		}
		variant.Files = append(variant.Files, patch.File{FileID: file.FileID, Diff: diff})
	}
	return variant
}

// NextID is the lowest id that neither DiscoPoP nor we have used.
func NextID(p *project.Project) int {
	text, _ := os.ReadFile(p.Path(counterFile)) // The ids in use are enough without it.
	next, _ := patch.ParseID(strings.TrimSpace(string(text)))
	if ids, _ := patch.IDs(p); len(ids) > 0 {
		next = max(next, slices.Max(ids)+1)
	}
	return next
}

// Add stores a variant that has been given an id from [NextID] on.
func Add(p *project.Project, variant Suggestion) error {
	own, err := loadOwn(p)
	if err != nil {
		return err
	}
	own.Suggestions = append(own.Suggestions, variant)
	if err := saveOwn(p, own, max(NextID(p), variant.ID+1)); err != nil {
		return err
	}
	return patch.Save(p, variant.ID, variant.Files)
}
