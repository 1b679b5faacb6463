package access

import (
	"slices"
	"strings"
)

// An OverlapKind tells whether two places meet in different iterations.
type OverlapKind int

// The kinds of overlap.
const (
	Never    OverlapKind = iota
	Unlikely             // not if rows of a flattened array keep to their length
	Unknown
	Same    // all iterations use the same places
	Shifted // the places of iterations a fixed distance apart are the same
)

// An Overlap is the result of comparing subscripts.
type Overlap struct {
	Kind OverlapKind
	// Distance is how many iterations later the second access reaches the first one's place.
	Distance int64
	// Exact tells that the other subscripts agree too.
	Exact bool
}

// Compare tells whether first and second, which meet, can be the same memory in different iterations.
func (b *Body) Compare(first, second *Ref) Overlap {
	result := Overlap{Kind: Same, Exact: true}
	unknown, unlikely := first.Loose(), false
	for i := range min(len(first.Path), len(second.Path)) {
		if first.Path[i].Field != "" {
			continue
		}
		o := b.compareIndex(first.Path[i].Index, second.Path[i].Index)
		if b.moves(first, i) {
			o = Overlap{Kind: Unknown}
		}
		switch o.Kind {
		case Never:
			return o
		case Unlikely:
			unlikely = true
		case Unknown:
			unknown = true
		case Shifted:
			if result.Kind == Shifted && result.Distance != o.Distance {
				return Overlap{Kind: Never}
			}
			result.Kind, result.Distance = Shifted, o.Distance
		case Same:
		}
		result.Exact = result.Exact && o.Exact
	}
	switch {
	case unlikely:
		return Overlap{Kind: Unlikely}
	case unknown && (result.Kind == Same || first.Loose()):
		return Overlap{Kind: Unknown}
	}
	return result
}

func (b *Body) compareIndex(p, q Poly) Overlap {
	stride, restP := p.split()
	strideQ, restQ := q.split()
	highest := max(b.level(restP), b.level(restQ))
	if b.level(stride) != invariant || b.level(strideQ) != invariant || highest == arbitrary {
		return Overlap{Kind: Unknown}
	}
	if highest > invariant && (b.ownBlocks(p, q) || b.ownColumns(p, q)) {
		return Overlap{Kind: Never}
	}
	if !stride.equal(strideQ) {
		return b.compareRanges(p, q)
	}
	gap := restP.plus(restQ, -1)
	_, constantGap := gap.value()
	switch {
	case len(stride) > 0 && highest == invariant:
		return b.shift(stride, gap, true)
	case len(stride) > 0:
		return b.compareFlattened(stride, restP, restQ, highest)
	case highest == tied, highest == invariant && !constantGap:
		return Overlap{Kind: Unknown}
	case highest == invariant && len(gap) > 0:
		return Overlap{Kind: Never}
	}
	return Overlap{Kind: Same, Exact: len(gap) == 0 || constantGap && b.denseInner(restP)}
}

// ownBlocks reports whether the inner counters keep p and q within a row or tile that belongs to one iteration.
//
//	for (j = 0; j < m; j++) a[i*m + j]
//	for (i = 0; i < n; i += 8) for (j = i; j < i + 8; j++) a[j]
func (b *Body) ownBlocks(p, q Poly) bool {
	fits := func(p, q Poly) bool {
		stride, highest := b.atEnd(p, 1, false).split()
		strideQ, lowest := b.atEnd(q, 0, false).split()
		step := max(b.Header.Step, -b.Header.Step)
		room, ok := lowest.plus(highest, -1).plus(stride, step).value()
		return ok && room > 0 && step > 0 && len(stride) > 0 && stride.equal(strideQ) && b.level(highest.plus(stride, 1)) == invariant
	}
	return fits(p, q) && fits(q, p)
}

// ownColumns reports whether the loop's counter picks a column, in rows that are as long as its range.
//
//	for (i = 0; i < n; i++) for (j = 0; j < m; j++) a[j*n + i]
func (b *Body) ownColumns(p, q Poly) bool {
	stride, rest := p.split()
	_, varying := b.partition(rest)
	ends := b.symbols[counterSymbol].ends
	if !p.equal(q) || !isUnit(stride) || ends == nil {
		return false
	}
	return slices.ContainsFunc(b.Inner, func(in *Inner) bool {
		length := ends[1].plus(ends[0], -1).plus(constant(1), 1)
		return in.symbol != 0 && varying.equal(single(in.symbol).times(length))
	})
}

// compareRanges handles subscripts that follow different counters, as in the triangular nests of linear algebra.
func (b *Body) compareRanges(p, q Poly) Overlap {
	if b.below(p, q) || b.below(q, p) {
		return Overlap{Kind: Never}
	}
	// With k from i+1 up, a[k] begins at the a[i] of the next iteration.
	for side := range 2 {
		first, second := b.atEnd(p, side, false), b.atEnd(q, side, false)
		stride, restP := first.split()
		strideQ, restQ := second.split()
		if len(stride) > 0 && stride.equal(strideQ) && max(b.level(restP), b.level(restQ)) == invariant {
			if o := b.shift(stride, restP.plus(restQ, -1), true); o.Kind == Shifted {
				return o
			}
		}
	}
	return Overlap{Kind: Unknown}
}

// below reports whether the highest value of p in the whole loop is less than the lowest of q.
func (b *Body) below(p, q Poly) bool {
	highest, lowest := b.atEnd(b.atEnd(p, 1, false), 1, true), b.atEnd(b.atEnd(q, 0, false), 0, true)
	gap, ok := lowest.plus(highest, -1).value()
	return ok && gap > 0 && max(b.level(highest), b.level(lowest)) == invariant
}

// atEnd replaces the inner counters in p, or the loop's own, with the values that make p lowest (0) or highest (1).
func (b *Body) atEnd(p Poly, side int, own bool) Poly {
	result := p
	for term, c := range p {
		for _, r := range term {
			ends := b.symbols[r-firstSymbol].ends
			factor := Poly{strings.Replace(term, string(r), "", 1): 1} // the length of a row, so not negative
			if ends == nil || (r == firstSymbol+counterSymbol) != own || b.level(factor) != invariant || own && term != string(r) {
				continue
			}
			end := ends[side]
			if c < 0 {
				end = ends[1-side]
			}
			result = result.plus(Poly{term: c}, -1).plus(end.times(factor), c)
		}
	}
	return result
}

// denseInner reports whether p is an inner counter of step 1, so that p+1 is a value of p too.
func (b *Body) denseInner(p Poly) bool {
	_, varying := b.partition(p)
	for _, in := range b.Inner {
		if in.symbol != 0 && varying.equal(single(in.symbol)) {
			return in.Header.Step == 1 || in.Header.Step == -1
		}
	}
	return false
}

// shift solves stride*i + gap = stride*j for the number of iterations from i to j.
func (b *Body) shift(stride, gap Poly, exact bool) Overlap {
	if len(gap) == 0 {
		return Overlap{Kind: Never}
	}
	_, constantGap := gap.value()
	_, constantStride := stride.value()
	k, divides := gap.multipleOf(stride)
	step := b.Header.Step
	switch {
	case divides && step != 0 && k%step == 0:
		distance := k / step
		if b.Trips > 0 && max(distance, -distance) >= b.Trips {
			return Overlap{Kind: Never}
		}
		return Overlap{Kind: Shifted, Distance: distance, Exact: exact}
	case divides && step != 0, !divides && constantGap && constantStride:
		return Overlap{Kind: Never}
	case !divides && constantGap:
		return Overlap{Kind: Unlikely}
	}
	return Overlap{Kind: Unknown}
}

// compareFlattened handles subscripts such as i*n + j, with inner counters beside the loop's own.
func (b *Body) compareFlattened(stride, p, q Poly, highest level) Overlap {
	fixedP, varyingP := b.partition(p)
	fixedQ, varyingQ := b.partition(q)
	if isUnit(stride) && (b.hasUnitTerm(varyingP) || b.hasUnitTerm(varyingQ)) {
		return Overlap{Kind: Unknown} // a sliding window, or a tile
	}
	o := b.shift(stride, fixedP.plus(fixedQ, -1), highest == free && varyingP.equal(varyingQ))
	if o.Kind == Never {
		o.Kind = Unlikely
	}
	return o
}

func (b *Body) partition(p Poly) (fixed, varying Poly) {
	fixed, varying = Poly{}, Poly{}
	for term, c := range p {
		if b.level(Poly{term: c}) == invariant {
			fixed[term] = c
		} else {
			varying[term] = c
		}
	}
	return fixed, varying
}

func isUnit(p Poly) bool {
	c, ok := p.value()
	return ok && (c == 1 || c == -1)
}

func (b *Body) hasUnitTerm(p Poly) bool {
	for term, c := range p {
		if len([]rune(term)) == 1 && (c == 1 || c == -1) {
			return true
		}
	}
	return false
}
