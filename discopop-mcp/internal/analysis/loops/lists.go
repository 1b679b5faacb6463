package loops

import (
	"cmp"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

func some[T any](list []T, holds func(T) bool) bool { return slices.ContainsFunc(list, holds) }

func every[T any](list []T, holds func(T) bool) bool {
	return !some(list, func(item T) bool { return !holds(item) })
}

func find[T any](list []T, holds func(T) bool) (first T) {
	if i := slices.IndexFunc(list, holds); i >= 0 {
		return list[i]
	}
	return first
}

func filter[T any](list []T, holds func(T) bool) (kept []T) {
	for _, item := range list {
		if holds(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// prefer narrows list to what matches, unless nothing does.
func prefer[T any](list []T, matches func(T) bool) []T {
	if kept := filter(list, matches); kept != nil {
		return kept
	}
	return list
}

func distinct[T comparable](list []T) (kept []T) {
	for _, item := range list {
		if !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func isWrite(a *access.Access) bool   { return a.Write }
func isRead(a *access.Access) bool    { return !a.Write }
func isRemote(a *access.Access) bool  { return a.Remote }
func byOrder(a, b *access.Access) int { return cmp.Compare(a.Order, b.Order) }

func isScalar(t syntax.Type) bool { return t.IsNumber() || t.IsPointer() }
