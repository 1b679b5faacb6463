package output

import (
	"bytes"
	"math"
	"strconv"
	"strings"
)

// printfDigits is the default precision of %g and of C++ streams.
const printfDigits = 6

// number is a printed value with the precision that its text shows.
type number struct {
	value    float64
	step     float64 // one unit of the last printed digit
	digits   int     // significant ones, trailing zeros included
	zeros    int     // trailing zeros after the point
	decimals int
	isFloat  bool
}

func parseNumber(line []byte, t token) number {
	text := t.text(line)
	if t.kind == duration {
		return parseDuration(string(text))
	}
	if bytes.IndexByte(text, ',') >= 0 {
		text = bytes.ReplaceAll(text, []byte(","), nil)
	}
	n := number{isFloat: t.kind == float}
	if bytes.HasSuffix(text, []byte("nan")) {
		text = []byte("nan") // Its sign means nothing.
	}
	n.value, _ = strconv.ParseFloat(string(text), 64) // out of range gives an infinity, which is close to nothing
	exponent, afterPoint := 0, false
	for i, c := range text {
		if c|0x20 == 'x' {
			return number{value: n.value, digits: 17, isFloat: true}
		}
		if c|0x20 == 'e' {
			exponent, _ = strconv.Atoi(string(text[i+1:]))
			break
		}
		afterPoint = afterPoint || c == '.'
		if !isDigit(c) {
			continue
		}
		if afterPoint {
			n.decimals++
		}
		if c != '0' || n.digits > 0 {
			n.digits++
		}
		if n.zeros++; c != '0' || !afterPoint {
			n.zeros = 0
		}
	}
	n.step = math.Pow10(exponent - n.decimals)
	return n
}

// parseDuration gives seconds.
func parseDuration(text string) number {
	parts := strings.FieldsFunc(text, func(r rune) bool { return r == ':' || r == 'm' || r == 's' })
	last := []byte(parts[len(parts)-1])
	n := parseNumber(last, token{integer, 0, len(last)})
	n.isFloat = n.decimals > 0
	for i, scale := len(parts)-2, 60.0; i >= 0; i, scale = i-1, scale*60 {
		part, _ := strconv.ParseFloat(parts[i], 64)
		n.value += part * scale
	}
	return n
}

// isCoarse reports whether a measurement could have come out the same twice.
func (n number) isCoarse() bool { return n.digits-n.zeros <= 3 || n.digits <= 5 && n.decimals <= 2 }

type closeness int

const (
	apart closeness = iota
	// coarseStep is one unit in the last of very few digits, as 0.5 against 0.6.
	// Only in a long table can that be a tie that rounded the other way.
	coarseStep
	near
)

// commonPrecision is the last digit's unit, and the number of digits, in the format that printed a and b.
func commonPrecision(a, b number) (step float64, digits int) {
	step, digits = min(a.step, b.step), max(a.digits, b.digits)
	if a.decimals != b.decimals && digits < printfDigits { // %g dropped trailing zeros
		return step * math.Pow10(digits-printfDigits), printfDigits
	}
	return step, digits
}

// closeness compares two numbers that were printed in a field.
func (l limits) closeness(f field, a, b number) closeness {
	gap, size := math.Abs(a.value-b.value), max(math.Abs(a.value), math.Abs(b.value))
	switch {
	case l.exact:
		return apart
	case size == 0, math.IsNaN(a.value) && math.IsNaN(b.value): // %g prints -0
		return near
	case !a.isFloat && !b.isFloat, math.IsInf(size, 0), math.IsNaN(gap):
		return apart
	}
	step, digits := commonPrecision(a, b)
	switch allowed := l.allowed(f, size); {
	case gap <= allowed:
		return near
	case gap > allowed+step*1.01:
		return apart
	case digits >= 4 || digits == 3 && a.decimals >= 2:
		return near
	}
	return coarseStep
}
