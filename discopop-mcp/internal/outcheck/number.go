package outcheck

import (
	"bytes"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Tolerance says how far a floating-point result may move when its operations are
// reordered. Integers get none.
type Tolerance struct {
	Relative float64
	// Absolute accepts rounding noise around zero, such as a residual.
	Absolute float64
	// Float32 is the relative tolerance for a number that may have been computed
	// in single precision, going by its digits. Zero turns it off.
	Float32 float64
}

// DefaultTolerance suits sums of up to some 10^8 terms. Pass whether any source
// [UsesFloat32]: six printed digits alone do not tell a float from a double.
func DefaultTolerance(usesFloat32 bool) Tolerance {
	t := Tolerance{Relative: 1e-9, Absolute: 1e-10}
	if usesFloat32 {
		t.Float32 = 1e-3
	}
	return t
}

var commentsStringsOrFloat = regexp.MustCompile(`(?s)//[^\n]*|/\*.*?\*/|"(?:[^"\\\n]|\\.)*"|<float\.h>|\bfloat(?:32_t)?\b`)

// UsesFloat32 reports whether C or C++ source names the type float.
func UsesFloat32(source []byte) bool {
	for bytes.Contains(source, []byte("float")) {
		span := commentsStringsOrFloat.FindIndex(source)
		if span == nil {
			return false
		}
		if source[span[0]] == 'f' {
			return true
		}
		source = source[span[1]:]
	}
	return false
}

const (
	// Rounding noise from values near 1 is never smaller than this, unless it is
	// zero or squared. A smaller number is a real quantity, like a mass in kg.
	smallestNoise = 1e-18
	float32Digits = 7
	// float32Noise times Tolerance.Float32 is the absolute tolerance for a residual.
	float32Noise = 1e-2
	// printfDigits is the default precision of %g and of C++ streams.
	printfDigits = 6
)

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

// mayBeFloat32 reports whether printing some float32 gives these digits.
func (n number) mayBeFloat32() bool {
	return n.digits <= float32Digits || math.Abs(float64(float32(n.value))-n.value) <= n.step*0.51+math.Abs(n.value)*1e-16
}

// isCount reports a whole number small enough for float32 to add exactly.
func (n number) isCount() bool {
	return n.value == math.Trunc(n.value) && math.Abs(n.value) < 1<<20 && n.step < 0.1
}

type closeness int

const (
	apart closeness = iota
	// coarseStep is one unit in the last of very few digits, as 0.5 against 0.6.
	// Only in a long table can that be a tie that rounded the other way.
	coarseStep
	near
)

// closeness compares two printed numbers. isResidual is asked only if it matters.
func (t Tolerance) closeness(a, b number, isResidual func() bool) closeness {
	if !a.isFloat && !b.isFloat {
		if a.value == 0 && b.value == 0 { // %g prints -0
			return near
		}
		return apart
	}
	gap, size := math.Abs(a.value-b.value), max(math.Abs(a.value), math.Abs(b.value))
	if math.IsInf(size, 0) {
		return apart
	}
	step, digits := min(a.step, b.step), max(a.digits, b.digits)
	if a.decimals != b.decimals && digits < printfDigits { // %g dropped trailing zeros
		step *= math.Pow10(digits - printfDigits)
		digits = printfDigits
	}
	single := t.Float32 > 0 && a.mayBeFloat32() && b.mayBeFloat32() && (!a.isCount() || !b.isCount())
	allowed := t.Relative * size
	if single {
		allowed = max(allowed, t.Float32*size)
	}
	switch {
	case gap <= allowed,
		gap <= t.Absolute && (size >= smallestNoise || a.value == 0 || b.value == 0 || isResidual()),
		single && gap <= t.Float32*float32Noise && isResidual():
		return near
	case gap > allowed+step*1.01 || t == Tolerance{}:
		return apart
	case digits >= 4 || digits == 3 && a.decimals >= 2:
		return near
	}
	return coarseStep
}
