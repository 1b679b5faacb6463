package output

import (
	"context"
	"fmt"
	"maps"
	"math"
)

// Tolerance holds the user's own limits for floating-point numbers. Where one is nil,
// measurement takes its place: see [Reference.LearnRounding]. Integers get none.
type Tolerance struct{ Relative, Absolute *float64 }

const (
	// defaultRelative needs no evidence. It covers sums of some 10^8 doubles in any order.
	defaultRelative = 1e-9
	// Another order of operations may move a number roundingFactor times as far as another
	// rounding mode does. Sums move less, but what is left after a cancellation is down to chance.
	roundingFactor = 4
	// Up to noise, a double is nothing but rounding error, and two samples say little about its size.
	noise, noiseFactor = 1e-10, 1000
	// However far rounding moves a number, as in a chaotic system, more than this could hide a mistake.
	mostRelative, mostAbsolute = 1e-3, 1e-4
	// Up to this relative difference, a rejection is worth an explanation.
	explained = 1e-2
)

// field names a place in all lines of one shape: a column of a table, or a number with its label.
type field struct {
	shape uint64
	index int
}

// movement is the most that rounding moved the numbers of one field. A single number may stay put
// by chance, so they share it. Errors follow either their size or the field's, so both bounds hold.
type movement struct{ absolute, relative float64 }

func (m movement) at(size float64) float64 { return min(m.absolute, m.relative*size) }

// rounding is the evidence about one stream.
type rounding map[field]movement

func (r rounding) key(f field) field {
	if _, known := r[f]; known || len(r) < maxShapes {
		return f
	}
	return field{} // Fields past the limit share one entry.
}

func (r rounding) add(f field, gap, size float64) {
	if gap > 0 && !math.IsInf(size, 0) {
		f = r.key(f)
		r[f] = movement{max(r[f].absolute, gap), max(r[f].relative, gap/size)}
	}
}

// limits are the tolerances for one pass over one stream.
type limits struct {
	Tolerance
	// exact is for digits in binary data, which are no numbers.
	exact bool
	// moved is nil before rounding is measured, and if it could not be.
	moved        rounding
	unmeasurable bool
}

// allowed is how far a float of some size may be off.
func (l limits) allowed(f field, size float64) float64 {
	moved := l.moved[l.moved.key(f)].at(size)
	relative := max(defaultRelative*size, min(roundingFactor*moved, mostRelative*size))
	absolute := max(min(roundingFactor*moved, mostAbsolute), min(noiseFactor*moved, noise))
	if l.unmeasurable {
		absolute = noise
	}
	if l.Relative != nil {
		relative, absolute = *l.Relative*size, min(absolute, noise)
	}
	if l.Absolute != nil {
		absolute = *l.Absolute
	}
	return max(relative, absolute)
}

// explain sizes up a rejected difference between floats, if it is small enough for rounding to be in question.
func (l limits) explain(f field, a, b float64) string {
	gap, size := math.Abs(a-b), max(math.Abs(a), math.Abs(b))
	moved := l.moved[l.moved.key(f)].at(size)
	switch {
	case !(gap <= max(explained*size, mostAbsolute)) || math.IsInf(size, 0):
		return ""
	case l.moved == nil || l.Relative != nil:
		return fmt.Sprintf(" (a relative difference of %.1e, beyond the tolerance)", gap/size)
	case gap <= moved:
		return fmt.Sprintf(" (a relative difference of %.1e; rounding alone moves it by %.1e, so raise relative_tolerance if that will do)", gap/size, moved/size)
	}
	return fmt.Sprintf(" (a relative difference of %.1e, more than rounding explains)", gap/size)
}

// Accepted is a difference between two floating-point numbers that was taken for rounding.
type Accepted struct {
	Relative float64 `json:"relative"`
	Absolute float64 `json:"absolute"`
	Where    string  `json:"where"`
}

// Exceeds ranks differences so that neither a huge number nor noise around zero comes first.
func (a Accepted) Exceeds(b Accepted) bool {
	return min(a.Relative, a.Absolute) > min(b.Relative, b.Absolute)
}

// LearnRounding adds runs of the baseline that rounded upwards or downwards instead of to the nearest.
// How far that moved each number is how far a reordered computation may move it. Without any run, only noise around zero is allowed.
func (r *Reference) LearnRounding(ctx context.Context, runs ...Run) error {
	all := map[*stream]rounding{}
	if earlier := r.rounding.Load(); earlier != nil {
		for s, moved := range *earlier {
			all[s] = maps.Clone(moved) // Comparisons may be reading it.
		}
	}
	for _, run := range runs {
		paths, _ := pair(r.streams, run, always)
		for _, s := range r.streams {
			if all[s] == nil {
				all[s] = rounding{}
			}
			path, written := paths[s]
			var err error
			switch {
			case written && s.binary:
				err = measureBinary(ctx, s, path, all[s])
			case written:
				err = newTextWalk(s, r, &notes{}, run).measure(ctx, path, all[s])
			}
			if err != nil {
				return fmt.Errorf("reading the baseline's %s: %w", s.title(), err)
			}
		}
	}
	r.rounding.Store(&all)
	return nil
}

func (r *Reference) limits(s *stream) limits {
	l := limits{Tolerance: r.tolerance}
	if all := r.rounding.Load(); all != nil {
		l.moved, l.unmeasurable = (*all)[s], len(*all) == 0
	}
	return l
}

// measure adds to moved how far the results in the file at path are from the baseline's.
func (w *textWalk) measure(ctx context.Context, path string, moved rounding) error {
	files, closeAll, err := openAll([]string{path})
	if err != nil {
		return err
	}
	defer closeAll()
	reader := newLineReader(contextReader{ctx, files[0]})
	if w.stream.ragged != nil {
		reader.skip = w.stream.ragged.skipper(func(reason, []byte) {})
	}
	var got parsed
	var previous uint64
	next := func() { got.set(w.present.blank(reader.next())) }
	next()
	err = w.walk(ctx, func(lines [][]byte) bool {
		w.parse(lines)
		want := &w.wants[0]
		// A solver may take more or fewer steps, each with a line like the one before.
		for got.line != nil && got.shape() != want.shape() && got.shape() == previous {
			next()
		}
		if got.shape() == want.shape() {
			w.measureLine(&got, moved)
		}
		if got.shape() == want.shape() || want.shape() != previous {
			next()
		}
		previous = want.shape()
		return got.line != nil
	})
	if err != nil {
		return err
	}
	return reader.Err()
}

func (w *textWalk) measureLine(got *parsed, moved rounding) {
	want := &w.wants[0]
	if !got.hasWordsOf(want) {
		return
	}
	places, _ := w.places()
	for _, p := range places {
		if !w.numeric(p) || !w.constant(p) && w.sample(p).why() != "" {
			continue
		}
		// The mode also decides how the last printed digit is rounded.
		if a, b := want.number(p), got.number(p); a.isFloat || b.isFloat {
			step, _ := commonPrecision(a, b)
			moved.add(want.field(p), math.Abs(a.value-b.value)-1.01*step, max(math.Abs(a.value), math.Abs(b.value)))
		}
	}
}
