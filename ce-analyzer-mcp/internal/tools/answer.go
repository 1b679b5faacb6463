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

const (
	maxLineBytes = 4096
	// maxSignatureBytes bounds a function's name where it is only mentioned.
	maxSignatureBytes = 200
	// Gemini CLI cuts an answer at 40,000 characters, and Codex at about 10,000 tokens.
	defaultAnswerBytes = 30_000
	// surveyAnswerBytes is for the first look at what an edit did to a whole unit. VS Code moves an answer over 8 KB to a file.
	surveyAnswerBytes = 7800
)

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
	// favoured marks a summary, which gets more room than the detail beside it.
	favoured bool
}

// favourLast marks the page that was added last.
func (n *notices) favourLast() { n.sections[len(n.sections)-1].favoured = true }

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

// fit shortens the pages of out, which holds n, unless the caller asked for large ones.
// Each keeps its first item, so that following next_offset gets somewhere.
func (n *notices) fit(out any, w outputWindow, budget int) {
	if w.large() || encodedSize(out) <= budget {
		return
	}
	n.warn(warning("response_budget_truncated",
		"Pages were shortened to keep the answer small. Continue from a page's next_offset, or set window.limit above 200 for up to 128,000 bytes."))
	for n.ResponseTruncated = true; ; {
		if excess := encodedSize(out) - budget; excess <= 0 || !n.drop(excess, 1) {
			return
		}
	}
}

// Shrink is fit for the largest answer, where a page may have to give up its last item too.
func (n *notices) Shrink(excessBytes int) bool {
	n.ResponseTruncated = true
	n.warn(warning("response_budget_truncated", "Pages were shortened to keep the answer within 128,000 bytes. Continue from a page's next_offset."))
	return n.drop(excessBytes, 1) || n.drop(excessBytes, 0)
}

// drop takes items off the end of whichever page is largest, down to least, and reports whether it took any.
func (n *notices) drop(excessBytes, least int) (dropped bool) {
	const favouredShare = 16
	sizes, totals := make([][]int, len(n.sections)), make([]int, len(n.sections))
	for i, s := range n.sections {
		sizes[i] = s.itemSizes()
		for _, size := range sizes[i] {
			totals[i] += size
		}
	}
	weight := func(i int) int {
		if n.sections[i].favoured {
			return totals[i] / favouredShare
		}
		return totals[i]
	}
	for excessBytes > 0 {
		largest := -1
		for i := range sizes {
			if len(sizes[i]) > least && (largest < 0 || weight(i) > weight(largest)) {
				largest = i
			}
		}
		if largest < 0 {
			break
		}
		last := len(sizes[largest]) - 1
		excessBytes, totals[largest] = excessBytes-sizes[largest][last], totals[largest]-sizes[largest][last]
		sizes[largest], dropped = sizes[largest][:last], true
		n.sections[largest].shorten(last)
	}
	return dropped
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
