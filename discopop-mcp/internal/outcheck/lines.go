package outcheck

import (
	"bufio"
	"bytes"
	"context"
	"hash/maphash"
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
	steady map[uint64]bool // of each shape seen: is it as frequent in every run?
	novel  int             // the most lines of one run whose shape no other run has
	// tooMany is set if there are more shapes than we keep. Lines of the others
	// are left out.
	tooMany bool
}

var shapeSeed = maphash.MakeSeed()

func shapeOf(line []byte, scratch *[]token) uint64 {
	var hash maphash.Hash
	hash.SetSeed(shapeSeed)
	*scratch = tokenize((*scratch)[:0], line)
	for _, t := range *scratch {
		if t.kind == word || t.kind == mark {
			_, _ = hash.Write(t.text(line)) // cannot fail
		}
	}
	return hash.Sum64()
}

// findRagged returns nil if the files have equally many lines.
func findRagged(ctx context.Context, paths []string) (*ragged, error) {
	totals := make([]int, len(paths))
	if err := eachLine(ctx, paths, func(run int, _ []byte) { totals[run]++ }); err != nil {
		return nil, err
	}
	if slices.Min(totals) == slices.Max(totals) {
		return nil, nil
	}
	r := &ragged{steady: map[uint64]bool{}}
	counts := map[uint64][]int{}
	var scratch []token
	err := eachLine(ctx, paths, func(run int, line []byte) {
		shape := shapeOf(line, &scratch)
		if counts[shape] == nil {
			if len(counts) == maxShapes {
				r.tooMany = true
				return
			}
			counts[shape] = make([]int, len(paths))
		}
		counts[shape][run]++
	})
	novel := make([]int, len(paths))
	for shape, count := range counts {
		r.steady[shape] = slices.Min(count) == slices.Max(count)
		if run := slices.Index(count, 1); run >= 0 && sum(count) == 1 {
			novel[run]++
		}
	}
	r.novel = slices.Max(novel)
	return r, err
}

func sum(values []int) (total int) {
	for _, v := range values {
		total += v
	}
	return total
}

// skipper returns the test for the lines of one run that have no counterpart.
func (r *ragged) skipper() func(line []byte) bool {
	var scratch []token
	allowance := r.novel
	return func(line []byte) bool {
		steady, seen := r.steady[shapeOf(line, &scratch)]
		if seen || r.tooMany {
			return !steady
		}
		allowance--
		return allowance >= 0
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
