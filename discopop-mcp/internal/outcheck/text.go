package outcheck

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
)

const (
	// coarseShare: one in so many floats of a stream may be off by a coarseStep.
	coarseShare = 50
	headerBytes = 200
	// More bare numbers than this that look like timings are a column of results.
	maxBareGuesses = 2
)

// textWalk reads one stream of every sequential run, and perhaps of a candidate,
// line by line and side by side. Nothing is remembered about past lines, so which
// parts vary is found afresh on each walk.
type textWalk struct {
	stream    *stream
	runs      []Run
	tolerance Tolerance
	found     *notes
	present   *present

	readers   []*lineReader
	wants     []parsed // the current line of each sequential run
	header    []byte
	hasResult bool

	points      int // decimal points so far, as a count of floats
	guesses     int // bare numbers excused as timings
	coarse      int
	firstCoarse string
}

type parsed struct {
	line   []byte
	tokens []token
}

func (p *parsed) set(line []byte)   { p.line, p.tokens = line, tokenize(p.tokens[:0], line) }
func (p *parsed) text(i int) []byte { return p.tokens[i].text(p.line) }

func newTextWalk(s *stream, ref *Reference, found *notes) *textWalk {
	w := &textWalk{stream: s, runs: ref.runs, tolerance: ref.tolerance, found: found}
	w.wants = make([]parsed, len(s.distinctPaths()))
	if s.binary {
		w.tolerance = Tolerance{} // digits in binary data are not numbers
	}
	return w
}

// walk calls visit with the next line of each file, nil for one that has ended,
// until all have ended or visit returns false.
func (w *textWalk) walk(ctx context.Context, paths []string, visit func(lines [][]byte) bool) error {
	files, closeAll, err := openAll(paths)
	if err != nil {
		return err
	}
	defer closeAll()
	for _, file := range files {
		reader := newLineReader(contextReader{ctx, file})
		if w.stream.ragged != nil {
			reader.skip = w.skipper(reader, len(paths) == len(w.wants))
		}
		w.readers = append(w.readers, reader)
	}
	lines := make([][]byte, len(files))
	for more := true; more; {
		more = false
		for i, reader := range w.readers {
			lines[i] = reader.next()
			more = more || lines[i] != nil
		}
		if len(lines[0]) < headerBytes && !slices.ContainsFunc(lines[0], isDigit) && slices.ContainsFunc(lines[0], isLetter) {
			w.header = append(w.header[:0], lines[0]...)
		}
		more = more && visit(lines)
	}
	for _, reader := range w.readers {
		err = errors.Join(err, reader.Err())
	}
	return err
}

func (w *textWalk) skipper(reader *lineReader, report bool) func([]byte) bool {
	skip := w.stream.ragged.skipper()
	if !report {
		return skip
	}
	return func(line []byte) bool {
		if !skip(line) {
			return false
		}
		why := unexplained
		if l := (label{before: splitWords(line)}); l.has(threadWords) || l.has(progressWords) || l.isTime() || l.isRate() {
			why = perRunLines
		}
		w.note(why, reader, line, 0)
		return true
	}
}

var progressWords = words(`% progress eta worker rank`)

func (w *textWalk) note(why reason, reader *lineReader, line []byte, offset int) {
	w.found.add(w.stream.name, why, func() string {
		return fmt.Sprintf("%s line %d, %s", w.stream.title(), reader.number, excerpt(line, offset))
	})
}

func allEqual(lines [][]byte) bool {
	return !slices.ContainsFunc(lines[1:], func(line []byte) bool { return !bytes.Equal(line, lines[0]) })
}

// study notes what varies between the sequential runs, and reports whether a
// result is left.
func (w *textWalk) study(ctx context.Context) (hasResult bool, err error) {
	w.present = newPresent(w.runs)
	err = w.walk(ctx, w.stream.distinctPaths(), func(lines [][]byte) bool {
		if w.hasResult && allEqual(lines) {
			return !w.stream.identical
		}
		if w.parseWants(lines) && !w.stream.identical {
			w.note(dateOrPath, w.readers[0], lines[0], 0)
		}
		w.studyLine()
		return true
	})
	return w.hasResult, err
}

// parseWants reports whether it blanked out a date or path.
func (w *textWalk) parseWants(lines [][]byte) bool {
	for i := range w.wants {
		w.wants[i].set(w.present.blank(lines[i]))
	}
	return !bytes.Equal(w.wants[0].line, lines[0])
}

// compare returns the first difference, or "".
func (w *textWalk) compare(ctx context.Context, run Run, path string) (difference string, err error) {
	w.present = newPresent(append(slices.Clip(w.runs), run))
	var got parsed
	err = w.walk(ctx, append(w.stream.distinctPaths(), path), func(lines [][]byte) bool {
		wants, line := lines[:len(w.wants)], lines[len(w.wants)]
		w.points += bytes.Count(line, []byte("."))
		switch {
		case slices.ContainsFunc(wants, func(want []byte) bool { return bytes.Equal(want, line) }):
		case line == nil:
			difference = fmt.Sprintf("%s ends after line %d, where the sequential program goes on with %s",
				w.stream.title(), w.candidate().number, excerpt(wants[0], 0))
		case wants[0] == nil:
			difference = fmt.Sprintf("%s goes on at line %d with %s, where the sequential program's ends",
				w.stream.title(), w.candidate().number, excerpt(line, 0))
		default:
			if w.parseWants(wants) && allEqual(wants) {
				w.note(dateOrPath, w.candidate(), line, 0)
			}
			got.set(w.present.blank(line))
			difference = w.compareLine(run, &got)
		}
		return difference == ""
	})
	if difference == "" && w.coarse*coarseShare > w.points {
		difference = w.firstCoarse
	}
	return difference, err
}

func (w *textWalk) candidate() *lineReader { return w.readers[len(w.readers)-1] }

// describe words a difference at the given tokens.
func (w *textWalk) describe(got *parsed, gotIndex, wantIndex int) string {
	want := &w.wants[0]
	quote := func(p *parsed, i int) string {
		if i < 0 || i >= len(p.tokens) {
			return excerpt(p.line, len(p.line))
		}
		return excerpt(p.line, p.tokens[i].start)
	}
	where := fmt.Sprintf("%s line %d", w.stream.title(), w.candidate().number)
	if quote(got, gotIndex) == quote(want, wantIndex) {
		return where + " differs from the sequential program's in its spacing or line end: " + quote(got, gotIndex)
	}
	return fmt.Sprintf("%s is %s, but the sequential program prints %s", where, quote(got, gotIndex), quote(want, wantIndex))
}
