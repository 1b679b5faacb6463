package tools

import (
	"encoding/json"
	"slices"
	"strings"
)

// usualAnswerBytes is what the lists of an answer may take, unless the caller asks for a count.
const usualAnswerBytes = answerBudget * 9 / 10

func firstOf[T any](items []T, most int) []T { return items[:min(len(items), most)] }

// cutAt returns at most that many items, and their total if some were left out.
func cutAt[T any](items []T, most int) (kept []T, totalIfCut int) {
	if len(items) <= most {
		return items, 0
	}
	return items[:most], len(items)
}

// within returns the leading items whose JSON fits the bytes, and at least one.
func within[T any](items []T, bytes int) []T {
	for i, item := range items {
		if bytes -= encodedSize(item); bytes < 0 {
			return items[:max(i, 1)]
		}
	}
	return items
}

// without drops items from the end until that many bytes of JSON are gone.
func without[T any](items []T, bytes int) []T {
	for ; bytes > 0 && len(items) > 0; items = items[:len(items)-1] {
		bytes -= encodedSize(items[len(items)-1])
	}
	return items
}

func encodedSize(value any) int {
	text, _ := json.Marshal(value) // The answer's own encoding reports a failure.
	return len(text)
}

// orEmpty makes an absent list read [] rather than null.
func orEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

// allows reports whether a filter lets a value pass. An empty filter lets all pass.
func allows(filter []string, value string) bool {
	return len(filter) == 0 || slices.Contains(filter, value)
}

// sentences joins those that are not empty.
func sentences(parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), " ")
}
