package catalog

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// normalize lowers text and puts single spaces around its words, so that every
// separator is alike and a whole word can be found as a substring.
func normalize(text string) string { return " " + strings.Join(words(text), " ") + " " }

func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return r != '+' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

// document is the normalized metadata of an entry.
type document struct{ id, name, version, all string }

func newDocument(id, name, version string, more ...string) document {
	return document{
		id: normalize(id), name: normalize(name), version: normalize(version),
		all: normalize(id + " " + name + " " + version + " " + strings.Join(more, " ")),
	}
}

func (d *document) searchText() *document { return d }

// score says how surely a normalized term means this entry. In "gcc 14" the
// number means 14.2, less so 3.14, and hardly the ID armg1140.
func (d *document) score(term string) int {
	numeric := unicode.IsDigit(rune(term[1]))
	switch {
	case term == d.id:
		return 4
	case strings.HasPrefix(d.version, term), !numeric && strings.Contains(d.name, term):
		return 3
	case strings.Contains(d.all, term):
		return 2
	case strings.Contains(d.all, term[1:]):
		return 1
	}
	return 0
}

// search returns the entries that hold every word of query: the best matches
// first, and equal ones in their given order.
func search[T interface{ searchText() *document }](entries []T, query string) []T {
	required, whole := words(query), normalize(query)
	if len(required) == 0 {
		return entries
	}
	var terms []string
	for field := range strings.FieldsSeq(query) {
		if len(words(field)) > 0 {
			terms = append(terms, normalize(field))
		}
	}
	type hit struct{ index, score int }
	var hits []hit
	for i, entry := range entries {
		d := entry.searchText()
		if slices.ContainsFunc(required, func(word string) bool { return !strings.Contains(d.all, word) }) {
			continue
		}
		score := 0
		for _, term := range terms {
			score += d.score(term)
		}
		if whole == d.id {
			score += 100
		}
		hits = append(hits, hit{i, score})
	}
	slices.SortFunc(hits, func(a, b hit) int { return cmp.Or(b.score-a.score, a.index-b.index) })
	found := make([]T, len(hits))
	for i, h := range hits {
		found[i] = entries[h.index]
	}
	return found
}

const maxSuggestions = 3

// nearest returns the few ids that take the fewest edits to reach from selector, after those in first.
func nearest(selector string, first, ids []string) []string {
	target := normalize(selector)
	distance := make(map[string]int, len(ids))
	for _, id := range ids {
		distance[id] = levenshtein.ComputeDistance(target, normalize(id))
	}
	ids = slices.SortedStableFunc(slices.Values(ids), func(a, b string) int { return distance[a] - distance[b] })
	var best []string
	for _, id := range slices.Concat(first, ids) {
		if len(best) < maxSuggestions && !slices.Contains(best, id) {
			best = append(best, id)
		}
	}
	return best
}

func listOrNone(names []string) string { return cmp.Or(strings.Join(names, ", "), "none") }

// parseVersion reads a release number such as 14.2, and returns nil for anything else.
func parseVersion(text string) []int {
	var version []int
	for part := range strings.SplitSeq(text, ".") {
		number, err := strconv.ParseUint(part, 10, 31)
		if err != nil {
			return nil
		}
		version = append(version, int(number))
	}
	return version
}

// findVersion returns the last release number that stands as a word of text, as in "g++ 12.x" or "clang (19.1.7)".
func findVersion(text string) string {
	for _, word := range slices.Backward(strings.Fields(text)) {
		word = strings.TrimSuffix(strings.TrimPrefix(strings.Trim(word, "(),"), "v"), ".x")
		if parseVersion(word) != nil {
			return word
		}
	}
	return ""
}
