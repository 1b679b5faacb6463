package tools

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
	"github.com/cppmcp/cpp-mcp/pkg/window"
)

const maxLineBytes = 4096

// notices is what every answer says about its own limits.
type notices struct {
	Warnings          []backend.Warning `json:"warnings"`
	ResponseTruncated bool              `json:"response_truncated"`
	// sections are the answer's pages, which Shrink may shorten.
	sections []section
}

func warning(code, format string, args ...any) backend.Warning {
	return backend.Warning{Code: code, Message: fmt.Sprintf(format, args...)}
}

// warn adds each warning once.
func (n *notices) warn(warnings ...backend.Warning) {
	for _, w := range warnings {
		if !slices.Contains(n.Warnings, w) {
			n.Warnings = append(n.Warnings, w)
		}
	}
}

// clip bounds one line of the named section.
func (n *notices) clip(sectionName, text string) (string, bool) {
	text, cut := sanitize.Truncate(text, maxLineBytes)
	if cut {
		n.warn(warning(sectionName+"_truncated", "Lines over %d bytes were cut, and end in %s.", maxLineBytes, sanitize.Marker))
	}
	return text, cut
}

func (n *notices) clipper(sectionName string) func(string) string {
	return func(text string) string {
		text, _ = n.clip(sectionName, text)
		return text
	}
}

// section is a page whose item type no longer matters.
type section struct {
	itemSizes func() []int
	shorten   func(count int)
}

func encodedSize(value any) int {
	text, _ := json.Marshal(value) // What cannot be encoded fails later, with the whole answer.
	// json.Marshal writes six bytes for each of <, > and &, and an answer writes one.
	size := len(text)
	for i := 0; i+4 < len(text); i++ {
		if text[i] == '\\' {
			if i++; string(text[i:i+3]) == "u00" {
				size -= 5
			}
		}
	}
	return size + 1
}

// paged cuts a window out of items, converts what is in it, and lets n shorten it further.
func paged[T, U any](n *notices, items []T, w outputWindow, convert func(T) U) *window.Page[U] {
	page := window.Map(window.Of(items, w.Offset, cmp.Or(w.Limit, defaultLimit)), convert)
	n.sections = append(n.sections, section{shorten: page.Shorten, itemSizes: func() []int {
		sizes := make([]int, len(page.Items))
		for i, item := range page.Items {
			sizes[i] = encodedSize(item)
		}
		return sizes
	}})
	return &page
}

// pagedByWeight is paged for a table that gets as many rows as fit in budget, going by weigh.
func pagedByWeight[T, U any](n *notices, items []T, offset, budget int, weigh func(T) int, convert func(T) U) *window.Page[U] {
	count := 0
	for offset+count < len(items) {
		if budget -= weigh(items[offset+count]); budget < 0 {
			break
		}
		count++
	}
	return paged(n, items, outputWindow{Offset: offset, Limit: max(count, 1)}, convert)
}

// Shrink takes items off the end of whichever page is largest. A page keeps its
// first item while any other has more, so that following next_offset gets somewhere.
func (n *notices) Shrink(excessBytes int) bool {
	sizes, totals := make([][]int, len(n.sections)), make([]int, len(n.sections))
	for i, s := range n.sections {
		sizes[i] = s.itemSizes()
		for _, size := range sizes[i] {
			totals[i] += size
		}
	}
	shrunk := false
	for least := 1; least >= 0; least-- {
		for excessBytes > 0 {
			largest := -1
			for i := range sizes {
				if len(sizes[i]) > least && (largest < 0 || totals[i] > totals[largest]) {
					largest = i
				}
			}
			if largest < 0 {
				break
			}
			last := len(sizes[largest]) - 1
			excessBytes, totals[largest] = excessBytes-sizes[largest][last], totals[largest]-sizes[largest][last]
			sizes[largest], shrunk = sizes[largest][:last], true
			n.sections[largest].shorten(last)
		}
	}
	n.ResponseTruncated = true
	n.warn(warning("response_budget_truncated", "Pages were shortened to keep the answer within 128,000 bytes. Go on from each page's next_offset."))
	return shrunk
}

// listed never returns nil, for a list that mcptool would otherwise send as null from within another.
func listed[T any](items []T) []T { return append([]T{}, items...) }

func without(text string, unwanted func(rune) bool) string {
	return strings.Join(strings.FieldsFunc(text, unwanted), "")
}

// optional is nil for the zero value.
func optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
