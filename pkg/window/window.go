// Package window cuts a page out of a list, and says how to get the rest.
//
//	page := window.Of(lines, offset, limit)
package window

// Page is part of a list. Its Items are never nil.
type Page[T any] struct {
	Page  Info `json:"page"`
	Items []T  `json:"items"`
}

// Info places a page within its list.
type Info struct {
	Offset          int  `json:"offset"`
	Limit           int  `json:"limit"`
	Total           int  `json:"total"`
	Returned        int  `json:"returned"`
	TruncatedBefore bool `json:"truncated_before"`
	TruncatedAfter  bool `json:"truncated_after"`
	// NextOffset is nil on the last page.
	NextOffset *int `json:"next_offset"`
}

// Of returns at most limit items from offset on. Neither may be negative.
func Of[T any](items []T, offset, limit int) Page[T] {
	start := min(offset, len(items))
	page := Page[T]{Page: Info{Offset: offset, Limit: limit, Total: len(items), TruncatedBefore: start > 0}}
	page.Items = items[start:]
	if page.Items == nil {
		page.Items = []T{}
	}
	page.Shorten(limit)
	return page
}

// Map converts the items of a page, so that only those on it cost anything.
func Map[T, U any](page Page[T], convert func(T) U) Page[U] {
	items := make([]U, len(page.Items))
	for i, item := range page.Items {
		items[i] = convert(item)
	}
	return Page[U]{Page: page.Page, Items: items}
}

// Shorten keeps at most count items, and points NextOffset at the first one left out.
func (p *Page[T]) Shorten(count int) {
	p.Items = p.Items[:min(count, len(p.Items))]
	p.Page.Returned = len(p.Items)
	if next := p.Page.Offset + len(p.Items); next < p.Page.Total {
		p.Page.TruncatedAfter, p.Page.NextOffset = true, &next
	}
}
