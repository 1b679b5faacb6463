package tuning

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/search"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggest"
)

const (
	// A variant of a smaller loop could not gain more than the noise.
	minVariedShare = 0.1
	// Two sets' own timings were taken at different moments, so one that looks
	// this much slower than the best is still timed against it.
	closeCall   = 1.15
	maxVariants = 6
)

// refine tries other forms of the pragmas on hot loops that ran rightly, such as a schedule
// for uneven work, and keeps those that are measurably better. The result is usable after an error too.
func (s *searcher) refine(ctx context.Context, best search.Set) (search.Set, error) {
	c := s.catalog
	if c.analysis == nil {
		return best, nil
	}
	nextID := suggest.NextID(s.project)
	for _, id := range s.worthVarying() {
		original := c.get(id)
		for _, pragma := range c.analysis.Variants(original.FileID, original.Line, original.Pragma) {
			if len(s.variants) == maxVariants {
				return best, nil
			}
			variant := original.Variant(pragma)
			variant.ID = nextID
			known := slices.ContainsFunc(c.suggestions, func(other suggest.Suggestion) bool { return other.Pragma == pragma && c.sameLoop(other.ID, id) })
			covered := slices.ContainsFunc(best, func(outer int) bool { return c.inside(id, outer) })
			if known || covered || s.survey.Patches.Offer(variant.ID, variant.Files) != nil {
				continue
			}
			c.suggestions, s.variants[variant.ID], nextID = append(c.suggestions, variant), id, nextID+1
			set := append(slices.DeleteFunc(slices.Clone(best), func(other int) bool { return c.sameLoop(other, id) || c.inside(other, id) }), variant.ID)
			if wins, err := s.beats(ctx, set, best); err != nil {
				return best, err
			} else if wins {
				best = set
			}
		}
	}
	return best, nil
}

// worthVarying lists the hot suggestions that were in a trial with the right result, hottest first.
func (s *searcher) worthVarying() (ids project.IDs) {
	share := func(id int) float64 { return s.catalog.share(s.catalog.loop(id)) }
	for _, set := range s.tried {
		// No schedule mends a loop that is entered too often.
		if t := s.known(set); t.Rejected() || t.Ratio() > 1.2 {
			continue
		}
		for _, id := range set {
			if share(id) >= minVariedShare && !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
	}
	slices.SortStableFunc(ids, func(a, b int) int { return cmp.Compare(share(b), share(a)) })
	return ids
}

func (s *searcher) beats(ctx context.Context, set, best search.Set) (bool, error) {
	scores, err := s.Measure(ctx, []search.Set{set})
	if err != nil || !scores[0].Valid || len(best) > 0 && scores[0].Time >= closeCall*s.known(best).Ratio() {
		return false, err
	}
	if faster, err := s.Faster(ctx, set, best); err != nil || !faster {
		return false, err
	}
	valid, _, err := s.Confirm(ctx, set)
	return valid, err
}

// shown names a set by ids that exist: a variant that was not kept goes by its original, with a note.
func (s *searcher) shown(set search.Set) (ids project.IDs, note string) {
	for _, id := range set {
		if original, isVariant := s.variants[id]; isVariant {
			id, note = original, fmt.Sprintf("With `%s` for %d.", s.catalog.get(id).Pragma, original)
		}
		ids = append(ids, id)
	}
	return ids, note
}
