package loops

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// aliasConflicts compares what the loop writes with what it uses under other names.
// Where the source leaves open whether two names overlap, the loop gets a run-time test or an assumption.
//
//	shift(a + 3, a, n);   // to[i] = from[i]: a conflict at a distance of 3
//	shift(a + k, a, n);   // if(to >= from + n || from >= to + n)
//	shift(p, q, n);       // assumes that they do not partly overlap
func aliasConflicts(l *Loop) (conflicts []conflict) {
	arrays := byArray(l)
	var written, others []string
	partly := true
	for i, first := range arrays {
		for j, second := range arrays {
			w, other := find(first, isWrite), second[0]
			if compared := i == j || j < i && some(second, isWrite); compared || w == nil {
				continue
			}
			if !mayAlias(w, other) || isRestricted(w) || isRestricted(other) {
				continue
			}
			apart, gaps := meetArrays(l, w, other)
			inexact := false
			for _, gap := range gaps {
				found, ok := conflictsAt(l, first, second, gap)
				conflicts, inexact = append(conflicts, found...), inexact || !ok
			}
			if test := apartTest(l, first, second); inexact && test != "" {
				l.Premises = Join(l.Premises, byClause("if", "", test))
				continue
			}
			if apart || !isArray(w) || !isArray(other) || some(l.undecided, func(a *access.Access) bool { return a.Name() == w.Name() }) {
				continue // the assumption about an undecided array covers its other names
			}
			found, comparable := conflictsAt(l, first, second, origin{exact: true})
			inPlace := comparable && len(found) == 0    // the same array under both names would do no harm
			whole := !w.Indirect() && !other.Indirect() // containers are the same or apart
			if !whole || !inPlace {
				written, others, partly = append(written, edit.Quote(w.Name())), append(others, edit.Quote(other.Name())), partly && inPlace
			}
		}
	}
	verb := map[bool]string{true: "partly overlap", false: "overlap"}[partly]
	if written = distinct(written); len(written) == 1 {
		l.assume("%s does not %s %s", written[0], verb, either(others))
	} else if len(written) > 1 {
		l.assume("%s do not %s other arrays", enumerate(written), verb)
	}
	return conflicts
}

// byArray groups the accesses to shared memory by name and type, one for each subscript and direction.
func byArray(l *Loop) (arrays [][]*access.Access) {
	type key struct {
		root  *syntax.Var
		shape string
	}
	index := map[key]int{}
	for _, a := range l.Accesses {
		if a.Fresh || a.Guessed || isCounter(l, a) {
			continue
		}
		k := key{a.Root, a.Shape()}
		if _, known := index[k]; !known {
			index[k], arrays = len(arrays), append(arrays, nil)
		}
		if same := &arrays[index[k]]; len(*same) < maxCompared/10 && !some(*same, func(b *access.Access) bool { return a.Write == b.Write && a.Key() == b.Key() }) {
			*same = append(*same, a)
		}
	}
	return arrays
}

// isArray tells an element from a single variable, which only a known pointer to it is taken to overlap.
func isArray(a *access.Access) bool {
	return some(a.Path, func(s access.Step) bool { return len(s.Index) > 0 })
}

func isRestricted(a *access.Access) bool { return strings.Contains(string(a.Root.Type), "restrict") }

// meetArrays is [meet] for two accesses. It knows nothing of a pointer that is kept in memory.
func meetArrays(l *Loop, a, b *access.Access) (apart bool, gaps []origin) {
	stored := func(a *access.Access) bool {
		return len(a.Path) > 1 && some(a.Path[1:], func(s access.Step) bool { return s.Pointer })
	}
	if stored(a) || stored(b) || a.Root == b.Root {
		return a.Root == b.Root && !stored(a) && !stored(b), nil
	}
	return l.index.meet(l.Func, l.index.originOfVariable(l.Func, a.Root), l.index.originOfVariable(l.Func, b.Root), maxCallers)
}

// conflictsAt returns the conflicts of two arrays that lie a gap apart, or fails if their subscripts cannot be compared.
func conflictsAt(l *Loop, first, second []*access.Access, gap origin) (found []conflict, ok bool) {
	scalar := len(first[0].Path) == 0 || len(second[0].Path) == 0
	if !gap.exact || !scalar && first[0].Shape() != second[0].Shape() {
		return nil, false
	}
	ok = true
	for _, a := range first {
		for _, b := range filter(second, func(b *access.Access) bool { return a.Write || b.Write }) {
			c := conflict{first: a, second: b, overlap: l.Compare(a.Ref, b.Moved(gap.offset)), certainty: Latent}
			if c.ordered = c.overlap.Kind == access.Shifted; c.overlap.Distance < 0 || !c.ordered && !a.Write {
				c.first, c.second, c.overlap.Distance = b, a, -c.overlap.Distance
			}
			if c.ordered || c.overlap.Kind == access.Same {
				found = append(found, c)
			}
			ok = ok && c.overlap.Kind != access.Unknown
		}
	}
	return found, ok
}

// apartTest returns the condition that two pointers, subscripted by the counter plus constants, keep apart; or "".
func apartTest(l *Loop, first, second []*access.Access) string {
	h := l.Header
	if !countsUp(l, h) || h.Step != 1 || h.Test != "<" {
		return ""
	}
	var offsets []int64
	for _, a := range slices.Concat(first, second) {
		c, ok := a.CounterOffset()
		plain := len(a.Path) == 1 && (a.Root.Type.IsPointer() || a.Root.Type.IsArray())
		if !ok || !plain || !l.inScope(a.Root) {
			return ""
		}
		offsets = append(offsets, c)
	}
	length := plus(l.file, h.Bound, slices.Max(offsets)-slices.Min(offsets))
	return fmt.Sprintf("(%[1]s >= %[2]s + %[3]s || %[2]s >= %[1]s + %[3]s)", first[0].Root.Name, second[0].Root.Name, length)
}
