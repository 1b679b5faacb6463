package profile

import (
	"cmp"
	"io"
	"slices"
)

// The types of pattern, as tools and pattern_decisions.json name them.
const (
	DoAll     = "doall"
	Reduction = "reduction"
)

// Pattern is one of the explorer's suggestions.
type Pattern struct {
	ID            int      `json:"pattern_id"`
	Type          string   `json:"-"` // DoAll, Reduction, or the name of another detector's list
	NodeID        string   `json:"node_id"`
	Start         Location `json:"start_line"`
	End           Location `json:"end_line"` // of the loop's header: the loop's extent is in its [Decision]
	Applicable    bool     `json:"applicable_pattern"`
	CollapseLevel int      `json:"collapse_level"`
	Pragma        string   `json:"pragma"` // without clauses
	FirstPrivate  []string `json:"first_private"`
	Private       []string `json:"private"`
	LastPrivate   []string `json:"last_private"`
	Shared        []string `json:"shared"`
	Reduction     []string `json:"reduction"` // such as "+:sum"
}

// LoadPatterns reads patterns.json, and returns the patterns of all its lists by rising id.
func LoadPatterns(dir string) ([]Pattern, error) { return load(dir, PatternsFile, parsePatterns) }

func parsePatterns(r io.Reader) ([]Pattern, error) {
	var file struct {
		Patterns map[string][]Pattern `json:"patterns"`
	}
	if err := decodeJSON(r, &file); err != nil || file.Patterns == nil {
		return nil, errNotJSON
	}
	var all []Pattern
	for list, patterns := range file.Patterns {
		if list == "do_all" {
			list = DoAll
		}
		for _, pattern := range patterns {
			pattern.Type = list
			all = append(all, pattern)
		}
	}
	slices.SortStableFunc(all, func(a, b Pattern) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Type, b.Type)) })
	return all, nil
}
