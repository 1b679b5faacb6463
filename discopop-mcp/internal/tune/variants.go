package tune

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tune/search"
)

// withClashes adds the conflicts between suggestions that change the same text, unless one is known to hold the other.
func (s *searcher) withClashes(all []search.Suggestion) []search.Suggestion {
	for i, a := range all {
		for _, b := range all[:i] {
			if !slices.Contains(a.NestedIn, b.ID) && !slices.Contains(b.NestedIn, a.ID) && s.survey.Patches.Clash(a.ID, b.ID) {
				all[i].Conflicts = append(all[i].Conflicts, b.ID)
			}
		}
	}
	return all
}

// withVariants adds other forms of the pragmas on hot loops, such as a schedule for uneven work. Only one that is selected gets stored.
func (s *searcher) withVariants(all []search.Suggestion) []search.Suggestion {
	const leastShare = 0.02
	c, nextID := s.catalog, suggestion.NextID(s.project)
	for i, each := range all {
		if c.analysis == nil || each.Share < leastShare || c.get(each.ID).Kind != "" {
			continue
		}
		original := c.get(each.ID)
		for _, pragma := range c.loop(original.ID).Variants(original.Pragma) {
			variant := original.Variant(pragma)
			variant.ID = nextID
			known := slices.ContainsFunc(c.suggestions, func(other suggestion.Suggestion) bool { return other.Pragma == pragma && c.sameLoop(other.ID, each.ID) })
			if !known && s.survey.Patches.Offer(variant.ID, variant.Files) == nil {
				c.suggestions, s.variants[variant.ID], nextID = append(c.suggestions, variant), each.ID, nextID+1
				all[i].Variants = append(all[i].Variants, variant.ID)
			}
		}
	}
	return all
}

// shown names a set by ids that exist: a variant that was not kept goes by its original, with a note.
func (s *searcher) shown(set search.Set) (ids project.IDs, note string) {
	var notes []string
	for _, id := range set {
		if original, isVariant := s.variants[id]; isVariant {
			id, notes = original, append(notes, fmt.Sprintf("`%s` for %d", s.catalog.get(id).Pragma, original))
		}
		ids = append(ids, id)
	}
	return ids, strings.Join(notes, " and ")
}
