package output

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
)

const (
	sniffBytes = 8 << 10
	// layoutBytes of context decide whether bytes are an array of floats.
	layoutBytes = 2 << 10
	// An integer among floats reads as less than this, and gets no tolerance.
	smallestFloat = 1e-18
)

// looksBinary goes by control characters, so Latin-1 text is text.
func looksBinary(ctx context.Context, path string) (bool, error) {
	var isBinary bool
	err := eachBlock(ctx, []string{path}, sniffBytes, func(b block) bool {
		controls := 0
		for _, c := range b.files[0] {
			if c < '\a' || c > '\r' && c < ' ' && c != 0x1b {
				controls++
			}
		}
		isBinary = bytes.IndexByte(b.files[0], 0) >= 0 || controls*20 > len(b.files[0])
		return false
	})
	return isBinary, err
}

// layout says that bytes are little-endian floats of some width, starting at
// offsets that leave the remainder phase. The zero layout is anything else.
type layout struct{ width, phase int }

// findLayout takes data for floats if nine in ten words have everyday magnitudes,
// which integers, text and pixels do not. Singles come first, since a pair of
// them also reads as a plausible double.
func findLayout(data []byte, around int) layout {
	from := max(0, around-layoutBytes/2) &^ 7
	data = data[from:min(len(data), from+layoutBytes)]
	for _, l := range []layout{{4, 0}, {8, 0}, {8, 4}, {4, 1}, {4, 2}, {4, 3}, {8, 1}, {8, 2}, {8, 3}, {8, 5}, {8, 6}, {8, 7}} {
		plausible, total := 0, 0
		for i := l.phase; i+l.width <= len(data); i += l.width {
			size := math.Abs(l.read(data[i:]))
			if size > smallestFloat && size < 1e15 {
				plausible++
			}
			// Zeros fit any layout, but every other single being zero means doubles.
			if size != 0 || l.width == 4 && !bytes.Equal(data[i&^7:min(len(data), i&^7+8)], make([]byte, 8)) {
				total++
			}
		}
		if plausible > 0 && plausible*10 >= total*9 && (l.width == 8 || total > 4 || len(data)%8 != 0) {
			return l
		}
	}
	return layout{}
}

func (l layout) read(data []byte) float64 {
	if l.width == 4 {
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(data)))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(data))
}

// blockCheck judges the differing bytes of one block.
type blockCheck struct {
	limits limits
	// accept, if set, is told of each difference that is taken for rounding.
	accept    func(x, y float64, i int)
	layout    layout
	layoutEnd int // where the layout must be found anew
}

// floatsAt returns the floats that hold byte i of a and b, and where they end.
func (c *blockCheck) floatsAt(a, b []byte, i int) (x, y float64, end int, ok bool) {
	if i >= c.layoutEnd {
		c.layout, c.layoutEnd = findLayout(a, i), i+layoutBytes/2
	}
	if c.layout.width == 0 || i < c.layout.phase {
		return 0, 0, 0, false
	}
	start := i - (i-c.layout.phase)%c.layout.width
	if end = start + c.layout.width; end > len(a) {
		return 0, 0, 0, false
	}
	return c.layout.read(a[start:]), c.layout.read(b[start:]), end, true
}

// field is all floats of the current width.
func (c *blockCheck) field() field { return field{index: c.layout.width} }

func (c *blockCheck) isNear(x, y float64) bool {
	size := max(math.Abs(x), math.Abs(y))
	return size >= smallestFloat && !math.IsInf(size, 0) && math.Abs(x-y) <= c.limits.allowed(c.field(), size)
}

// nextDifference returns the first index from i at which a and b differ beyond
// rounding, or len(a).
func (c *blockCheck) nextDifference(a, b []byte, i int) int {
	for i < len(a) {
		if i+64 <= len(a) && bytes.Equal(a[i:i+64], b[i:i+64]) {
			i += 64
			continue
		}
		for stop := min(len(a), i+64); i < stop && a[i] == b[i]; {
			i++
		}
		if i == len(a) || a[i] == b[i] {
			continue
		}
		x, y, end, ok := c.floatsAt(a, b, i)
		if !ok || !c.isNear(x, y) {
			return i
		}
		if c.accept != nil {
			c.accept(x, y, i)
		}
		i = end
	}
	return len(a)
}

// wordAround is the aligned four bytes that hold byte i. When one byte of a
// stored timing varies, its neighbours may do so next time.
func wordAround(data []byte, i int) []byte { return data[i&^3 : min(len(data), i&^3+4)] }

// parallelNoise is how far floats may differ between the baseline's runs and still be results.
var parallelNoise = Tolerance{Relative: new(smallSpread), Absolute: new(noise)}

func learnBinary(ctx context.Context, s *stream, found *notes) (hasResult bool, err error) {
	varying, total, first := 0, 0, int64(-1)
	err = eachBlock(ctx, s.paths, blockBytes, func(b block) bool {
		total += b.to - b.from
		most := 0
		for _, other := range b.files[1:] {
			check, count := blockCheck{limits: limits{Tolerance: parallelNoise}}, 0
			for i := b.from; len(other) == len(b.files[0]); i = i&^3 + 4 {
				if i = check.nextDifference(b.files[0], other, i); i >= b.to {
					break
				}
				if count += 4; first < 0 {
					first = b.offset + int64(i)
				}
			}
			most = max(most, count)
		}
		varying += most
		return true
	})
	if varying > 0 {
		why := unexplained
		if varying <= 16 && total > 16*varying { // room for a timing and a date in a header
			why = processFact
		}
		found.add(why, func() string {
			return fmt.Sprintf("about %d bytes of %s, from byte %d", min(varying, total), s.title(), first)
		})
	}
	return varying*2 < total, err
}

func compareBinary(ctx context.Context, s *stream, ref *Reference, run Run, path string, found *notes) (difference string, err error) {
	err = eachBlock(ctx, append(s.distinctPaths(), path), blockBytes, func(b block) bool {
		wants, got := b.files[:len(b.files)-1], b.files[len(b.files)-1]
		if slices.ContainsFunc(wants, func(want []byte) bool { return len(want) != len(got) }) {
			comparison := "shorter"
			if len(got) > len(wants[0]) {
				comparison = "longer"
			}
			difference = fmt.Sprintf("%s is %s than the baseline's", s.title(), comparison)
			return false
		}
		check := blockCheck{limits: ref.limits(s), accept: func(x, y float64, i int) {
			found.accept(x, y, func() string { return fmt.Sprintf("%s, byte %d: %g for %g", s.title(), b.offset+int64(i), y, x) })
		}}
		for i := b.from; ; i = i&^3 + 4 {
			if i = check.nextDifference(wants[0], got, i); i >= b.to {
				return true
			}
			if !check.varies(wants, i) && (!holdsNow(ref.runs[0], wants[0], i) || !holdsNow(run, got, i)) {
				difference, found.mayBeRounding = check.describe(s, b.offset, wants[0], got, i)
				return false
			}
		}
	})
	return difference, err
}

// measureBinary adds to moved how far the floats in the file at path are from the baseline's.
func measureBinary(ctx context.Context, s *stream, path string, moved rounding) error {
	return eachBlock(ctx, append(s.distinctPaths(), path), blockBytes, func(b block) bool {
		wants, got := b.files[:len(b.files)-1], b.files[len(b.files)-1]
		length := len(slices.MinFunc(b.files, func(x, y []byte) int { return len(x) - len(y) }))
		for i := range b.files {
			b.files[i] = b.files[i][:length]
		}
		var check blockCheck
		for i := b.from; i < min(b.to, length); i++ {
			if wants[0][i] == got[i] {
				continue
			}
			if x, y, end, ok := check.floatsAt(wants[0], got, i); ok && !check.varies(wants, i) {
				moved.add(check.field(), math.Abs(x-y), max(math.Abs(x), math.Abs(y)))
				i = end - 1
			}
		}
		return true
	})
}

// varies reports whether the baseline's runs differ around byte i beyond rounding.
func (c *blockCheck) varies(wants [][]byte, i int) bool {
	return slices.ContainsFunc(wants[1:], func(other []byte) bool {
		if x, y, _, ok := c.floatsAt(wants[0], other, i); ok && x != y {
			return !(&blockCheck{limits: limits{Tolerance: parallelNoise}}).isNear(x, y)
		}
		return !bytes.Equal(wordAround(wants[0], i), wordAround(other, i))
	})
}

// holdsNow finds a Unix time such as the one in a gzip header.
func holdsNow(run Run, data []byte, i int) bool {
	word := wordAround(data, i)
	return len(word) == 4 && isNow(run, number{value: float64(binary.LittleEndian.Uint32(word))})
}

func (c *blockCheck) describe(s *stream, offset int64, want, got []byte, i int) (_ string, mayBeRounding bool) {
	where := fmt.Sprintf("%s differs at byte %d", s.title(), offset+int64(i))
	if x, y, _, ok := c.floatsAt(want, got, i); ok {
		bits, explanation := c.layout.width*8, c.limits.explain(c.field(), x, y)
		return fmt.Sprintf("%s: read as a %d-bit float it holds %.*g, but the baseline writes %.*g", where, bits, bits/4, y, bits/4, x) + explanation, explanation != ""
	}
	end := min(len(got), i+8)
	return fmt.Sprintf("%s: it holds % x, but the baseline writes % x", where, got[i:end], want[i:end]), false
}
