package access

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A Poly is an integer polynomial over symbols. A key is a product of symbols,
// one rune each in rising order, and "" is the constant term.
type Poly map[string]int64

// firstSymbol is the rune of symbol 0, past the code points that strings cannot hold.
const firstSymbol = 0x10000

const (
	counterSymbol = iota // the analysed loop's counter
	rangeSymbol          // runs over the elements that a library function touches
)

func constant(c int64) Poly {
	if c == 0 {
		return Poly{}
	}
	return Poly{"": c}
}

func single(symbol int) Poly { return Poly{string(rune(firstSymbol + symbol)): 1} } //nolint:gosec // the walk's budget bounds symbols

// plus returns p + factor*q.
func (p Poly) plus(q Poly, factor int64) Poly {
	sum := make(Poly, len(p)+len(q))
	maps.Copy(sum, p)
	for term, c := range q {
		if sum[term] += factor * c; sum[term] == 0 {
			delete(sum, term)
		}
	}
	return sum
}

func (p Poly) times(q Poly) Poly {
	product := Poly{}
	for a, x := range p {
		for b, y := range q {
			symbols := []rune(a + b)
			slices.Sort(symbols)
			term := string(symbols)
			if product[term] += x * y; product[term] == 0 {
				delete(product, term)
			}
		}
	}
	return product
}

// unwieldy reports whether p has grown past anything that a subscript needs.
func (p Poly) unwieldy() bool {
	for term := range p {
		if len(term) > 5*4 {
			return true
		}
	}
	return len(p) > 24
}

func (p Poly) equal(q Poly) bool { return maps.Equal(p, q) }

// value returns p if it is a constant.
func (p Poly) value() (int64, bool) {
	c, ok := p[""]
	return c, p != nil && (len(p) == 0 || ok && len(p) == 1)
}

// multipleOf returns k if p is k*q.
func (p Poly) multipleOf(q Poly) (int64, bool) {
	for term, c := range q {
		k := p[term] / c
		return k, len(p.plus(q, -k)) == 0
	}
	return 0, false
}

// split returns stride and rest such that p is stride*counter + rest.
func (p Poly) split() (stride, rest Poly) {
	stride, rest = Poly{}, Poly{}
	for term, c := range p {
		if other, ok := strings.CutPrefix(term, string(rune(firstSymbol+counterSymbol))); ok {
			stride[other] = c
		} else {
			rest[term] = c
		}
	}
	return stride, rest
}

func (p Poly) key() string {
	var b strings.Builder
	for _, term := range slices.Sorted(maps.Keys(p)) {
		b.WriteString("+" + strconv.FormatInt(p[term], 10) + term)
	}
	return b.String()
}

// A level tells how a value changes as the loop runs.
type level int

const (
	invariant level = iota + 1
	free            // takes the same values in each iteration, like the j of a rectangular nest
	tied            // an inner counter whose range depends on the iteration
	arbitrary
)

// A symbol is an integer that is not a polynomial of others.
type symbol struct {
	// inner marks an inner loop's counter; its operands are the bounds.
	inner    bool
	operands []Poly
	// ends are the lowest and highest value of a counter, where known.
	ends []Poly
	// loaded is where the value was read from.
	loaded *Ref
	level  level // 0 until known
}

func (b *Body) level(p Poly) level {
	highest := invariant
	for term := range p {
		for _, r := range term {
			highest = max(highest, b.symbolLevel(int(r-firstSymbol)))
		}
	}
	return highest
}

// symbolLevel is valid once the walk is over, when all writes are known.
func (b *Body) symbolLevel(id int) level {
	s := b.symbols[id]
	if s.level != 0 {
		return s.level
	}
	l := invariant
	for _, operand := range s.operands {
		l = max(l, b.level(operand))
	}
	switch {
	case s.inner:
		l = min(max(l, free), tied)
	case l == tied || s.loaded != nil && b.Writes(s.loaded):
		l = arbitrary
	}
	s.level = l
	return l
}
