package output

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
)

// coarseShare: one in so many floats of a stream may be off by a coarseStep.
const coarseShare = 50

// textWalk reads one stream of each of the baseline's runs, and perhaps of another
// version's, line by line and side by side. Nothing is remembered about past lines, so
// which parts vary is found afresh on each walk.
type textWalk struct {
	stream  *stream
	ref     *Reference
	limits  limits
	found   *notes
	present *present

	readers []*lineReader
	wants   []parsed // the current line of each run on the real clock
	// fast is that of the run on the fast clock. It has no tokens unless it has the same words.
	fast      parsed
	hasResult bool

	points      int // decimal points so far, as a count of floats
	coarse      int
	firstCoarse string
}

type parsed struct {
	line   []byte
	tokens []token
	hash   uint64 // of its shape, once that was asked for
}

func (p *parsed) set(line []byte)        { p.line, p.tokens, p.hash = line, tokenize(p.tokens[:0], line), 0 }
func (p *parsed) token(at place) token   { return p.tokens[at.in(p)] }
func (p *parsed) text(at place) []byte   { return p.token(at).text(p.line) }
func (p *parsed) number(at place) number { return parseNumber(p.line, p.token(at)) }

var shapeSeed = maphash.MakeSeed()

// shape identifies the line's text without its numbers and units of time.
func (p *parsed) shape() uint64 {
	if p.hash == 0 {
		var hash maphash.Hash
		hash.SetSeed(shapeSeed)
		for _, t := range p.tokens {
			if !t.isNumber() && secondsPerUnit[string(t.text(p.line))] == 0 {
				_, _ = hash.Write(t.text(p.line)) // cannot fail
			}
		}
		p.hash = hash.Sum64()
	}
	return p.hash
}

func (p *parsed) field(at place) field { return field{p.shape(), min(at.in(p), tableTokens)} }

// hasWordsOf reports whether two lines differ only in numbers and units of time.
func (p *parsed) hasWordsOf(other *parsed) bool {
	return slices.EqualFunc(p.tokens, other.tokens, func(a, b token) bool {
		x, y := a.text(p.line), b.text(other.line)
		return a.isNumber() && b.isNumber() || bytes.Equal(x, y) || areUnits(x, y)
	})
}

func newTextWalk(s *stream, ref *Reference, found *notes, more ...Run) *textWalk {
	w := &textWalk{stream: s, ref: ref, limits: ref.limits(s), found: found, present: newPresent(slices.Concat(ref.runs, ref.fast, more))}
	w.wants, w.limits.exact = make([]parsed, len(s.distinctPaths())), s.binary
	return w
}

// walk calls visit with the next line of each of the baseline's files and of more, nil
// for one that has ended, until all have ended or visit returns false.
func (w *textWalk) walk(ctx context.Context, visit func(lines [][]byte) bool, more ...string) error {
	files, closeAll, err := openAll(slices.Concat(w.stream.distinctPaths(), w.stream.fast, more))
	if err != nil {
		return err
	}
	defer closeAll()
	for _, file := range files {
		reader := newLineReader(contextReader{ctx, file})
		if w.stream.ragged != nil {
			reader.skip = w.stream.ragged.skipper(func(why reason, line []byte) {
				if len(more) == 0 {
					w.note(why, reader, line, 0)
				}
			})
		}
		w.readers = append(w.readers, reader)
	}
	lines := make([][]byte, len(files))
	for goOn := true; goOn; {
		goOn = false
		for i, reader := range w.readers {
			lines[i] = reader.next()
			goOn = goOn || lines[i] != nil
		}
		goOn = goOn && visit(lines)
	}
	for _, reader := range w.readers {
		err = errors.Join(err, reader.Err())
	}
	return err
}

func (w *textWalk) note(why reason, reader *lineReader, line []byte, offset int) {
	w.found.add(why, func() string {
		return fmt.Sprintf("%s line %d, %s", w.stream.title(), reader.number, excerpt(line, offset))
	})
}

func allEqual(lines [][]byte) bool {
	return !slices.ContainsFunc(lines[1:], func(line []byte) bool { return !bytes.Equal(line, lines[0]) })
}

// learn notes what varies between the baseline's runs, and reports whether a result is left.
func (w *textWalk) learn(ctx context.Context) (hasResult bool, err error) {
	err = w.walk(ctx, func(lines [][]byte) bool {
		if w.hasResult && allEqual(lines) {
			return !w.stream.constant
		}
		if w.parse(lines) && !allEqual(lines) {
			w.note(dateOrPath, w.readers[0], lines[0], 0)
		}
		w.learnLine()
		return true
	})
	return w.hasResult, err
}

// parse takes the baseline's lines, and reports whether it blanked out a date or path.
func (w *textWalk) parse(lines [][]byte) bool {
	for i := range w.wants {
		w.wants[i].set(w.present.blank(lines[i]))
	}
	if w.stream.fast != nil {
		if w.fast.set(w.present.blank(lines[len(w.wants)])); !w.fast.hasWordsOf(&w.wants[0]) {
			w.fast.tokens = nil
		}
	}
	return !bytes.Equal(w.wants[0].line, lines[0])
}

// compare returns the first difference, or "".
func (w *textWalk) compare(ctx context.Context, run Run, path string) (difference string, err error) {
	var got parsed
	err = w.walk(ctx, func(lines [][]byte) bool {
		baseline, wants, line := lines[:len(lines)-1], lines[:len(w.wants)], lines[len(lines)-1]
		w.points += bytes.Count(line, []byte("."))
		switch {
		case slices.ContainsFunc(wants, func(want []byte) bool { return bytes.Equal(want, line) }):
		case line == nil:
			difference = fmt.Sprintf("%s ends after line %d, where the baseline goes on with %s", w.stream.title(), w.last().number, excerpt(wants[0], 0))
		case wants[0] == nil:
			difference = fmt.Sprintf("%s goes on at line %d with %s, where the baseline's ends", w.stream.title(), w.last().number, excerpt(line, 0))
		default:
			if w.parse(baseline) && allEqual(baseline) {
				w.note(dateOrPath, w.last(), line, 0)
			}
			got.set(w.present.blank(line))
			difference = w.compareLine(run, &got)
		}
		return difference == ""
	}, path)
	if difference == "" && w.coarse*coarseShare > w.points {
		difference = w.firstCoarse
	}
	return difference, err
}

// last reads the run that is being compared.
func (w *textWalk) last() *lineReader { return w.readers[len(w.readers)-1] }

// describe words a difference at a place, which may lie beyond either line.
func (w *textWalk) describe(got *parsed, p place) string {
	quote := func(line *parsed) string {
		if i := p.in(line); i < 0 || i >= len(line.tokens) {
			return excerpt(line.line, len(line.line))
		}
		return excerpt(line.line, line.token(p).start)
	}
	where := fmt.Sprintf("%s line %d", w.stream.title(), w.last().number)
	if quote(got) == quote(&w.wants[0]) {
		return where + " differs from the baseline's in its spacing or line end: " + quote(got)
	}
	return fmt.Sprintf("%s is %s, but the baseline prints %s", where, quote(got), quote(&w.wants[0]))
}
