package output

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"slices"
)

const (
	// A long line is read in pieces of so many fields. Counting fields, not bytes,
	// keeps the pieces of two runs aligned when their numbers differ in width.
	pieceFields = 1024
	pieceBytes  = 1 << 20
	maxShapes   = 50_000
)

// lineReader yields a stream's lines with their ends, long ones in pieces.
type lineReader struct {
	*bufio.Scanner
	number    int // of the current line, from 1
	continued bool
	skip      func(line []byte) bool
}

func newLineReader(r io.Reader) *lineReader {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, 64<<10), 2*pieceBytes)
	scanner.Split(splitPiece)
	return &lineReader{Scanner: scanner}
}

// next returns nil at the end. The bytes are valid until the next call.
func (r *lineReader) next() []byte {
	for r.Scan() {
		line := r.Bytes()
		if !r.continued {
			r.number++
		}
		r.continued = line[len(line)-1] != '\n'
		if r.skip == nil || !r.skip(line) {
			return line
		}
	}
	return nil
}

func splitPiece(data []byte, atEOF bool) (int, []byte, error) {
	if end := bytes.IndexByte(data[:min(len(data), pieceFields)], '\n'); end >= 0 && bytes.IndexByte(data[:end], '\r') < 0 {
		return end + 1, data[:end+1], nil
	}
	fields, inField := 0, false
	for i, c := range data {
		// A lone CR ends a line too: progress displays redraw with it.
		if i > 0 && c != '\n' && data[i-1] == '\r' || i == pieceBytes {
			return i, data[:i], nil
		}
		if c == '\n' {
			return i + 1, data[:i+1], nil
		}
		separator := isBlank(c) || c == ',' || c == ';'
		if inField && separator {
			if fields++; fields == pieceFields {
				return i, data[:i], nil
			}
		}
		inField = !separator
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

// ragged lines up runs that print different numbers of lines, such as one for
// each thread or each second. It goes by a line's shape: its text less numbers.
type ragged struct {
	shapes map[uint64]reason // of each shape seen: why its frequency varies, or ""
	novel  int               // the most lines of one run whose shape no other run has
}

// findRagged returns nil if the runs have equally many lines. It gives up the fast run if that
// has fewer than the others, since a deadline may have cut its results short.
func (s *stream) findRagged(ctx context.Context) (*ragged, error) {
	totals, plain := make([]int, len(s.paths)+len(s.fast)), len(s.paths)
	if err := eachLine(ctx, slices.Concat(s.paths, s.fast), func(run int, _ []byte) { totals[run]++ }); err != nil {
		return nil, err
	}
	if s.fast != nil && totals[plain] < slices.Min(totals[:plain]) {
		s.fast, s.usesClock, totals = nil, true, totals[:plain]
	}
	if slices.Min(totals) == slices.Max(totals) {
		return nil, nil
	}
	r := &ragged{shapes: map[uint64]reason{}}
	counts := map[uint64][]int{}
	var current parsed
	err := eachLine(ctx, slices.Concat(s.paths, s.fast), func(run int, line []byte) {
		current.set(line)
		shape := current.shape()
		if counts[shape] == nil && len(counts) < maxShapes {
			counts[shape] = make([]int, len(totals))
		}
		if counts[shape] != nil {
			counts[shape][run]++
		}
	})
	novel := make([]int, len(totals))
	for shape, count := range counts {
		switch {
		case slices.Min(count) == slices.Max(count):
			r.shapes[shape] = ""
		case s.fast != nil && (count[plain] == count[0] || count[plain] > slices.Max(count[:plain])): // It follows the threads, or the clock.
			r.shapes[shape] = perRunLines
		default:
			r.shapes[shape] = unexplained
		}
		if run := slices.Index(count, 1); run >= 0 && slices.Max(slices.Delete(count, run, run+1)) == 0 {
			novel[run]++
		}
	}
	r.novel = slices.Max(novel)
	return r, err
}

// skipper returns the test for the lines of one run that have no counterpart, and tells skipped of each.
func (r *ragged) skipper(skipped func(why reason, line []byte)) func(line []byte) bool {
	var current parsed
	allowance := r.novel
	return func(line []byte) bool {
		current.set(line)
		why, seen := r.shapes[current.shape()]
		if !seen && (allowance > 0 || len(r.shapes) == maxShapes) {
			why, allowance = unexplained, allowance-1
		}
		if why == unexplained && (threadName.Match(bytes.ToLower(line)) || ratioName.Match(line)) {
			why = perRunLines
		}
		if why != "" {
			skipped(why, line)
		}
		return why != ""
	}
}

func eachLine(ctx context.Context, paths []string, visit func(run int, line []byte)) error {
	files, closeAll, err := openAll(paths)
	if err != nil {
		return err
	}
	defer closeAll()
	for run, file := range files {
		reader := newLineReader(contextReader{ctx, file})
		for line := reader.next(); line != nil; line = reader.next() {
			visit(run, line)
		}
		if err := reader.Err(); err != nil {
			return err
		}
	}
	return nil
}

type contextReader struct {
	ctx context.Context
	io.Reader
}

func (r contextReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}
