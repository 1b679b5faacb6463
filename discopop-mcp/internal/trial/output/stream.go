package output

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const blockBytes = 256 << 10

// stream is one output that each of the baseline's runs produced.
type stream struct {
	name    string
	renamed bool     // its name holds a number that changes from run to run, or a date
	paths   []string // one for each run on the real clock
	fast    []string // that of the run on the fast clock, or none

	identical, sameSize bool // of paths
	constant            bool // fast is identical too
	binary              bool
	ragged              *ragged // set if the runs differ in their number of lines
	usesClock           bool    // results changed under the fast clock
}

func (s *stream) title() string { return title(s.name) }

func title(name string) string {
	if isStandard(name) {
		return name
	}
	return "file " + strconv.Quote(name)
}

func isStandard(name string) bool { return name == "stdout" || name == "stderr" }

// fileSet hands out each of a run's streams once.
type fileSet map[string]string

func newFileSet(run Run) fileSet {
	files := fileSet{"stdout": os.DevNull, "stderr": os.DevNull}
	maps.Copy(files, run.Streams)
	return files
}

var digitRuns = regexp.MustCompile(`[0-9]+`)

// take removes the named stream; if loosely, one whose name differs in digits only.
func (f fileSet) take(name string, loosely bool) (string, bool) {
	if _, ok := f[name]; !ok && loosely {
		pattern := digitRuns.ReplaceAllString(name, "0")
		for _, other := range f.rest() {
			if digitRuns.ReplaceAllString(other, "0") == pattern {
				name = other
				break
			}
		}
	}
	path, ok := f[name]
	delete(f, name)
	return path, ok
}

func (f fileSet) rest() []string { return slices.Sorted(maps.Keys(f)) }

// commonStreams pairs up the runs' streams: first by name, then those named after
// a date or process id. It also returns the most that any run has left over.
func commonStreams(runs []Run, found *notes) (streams []*stream, strays int) {
	sets := make([]fileSet, len(runs))
	for i, run := range runs {
		sets[i] = newFileSet(run)
	}
	for _, loosely := range []bool{false, true} {
		for _, name := range append([]string{"stdout", "stderr"}, sets[0].rest()...) {
			lacks := func(f fileSet) bool { _, ok := f[name]; return !ok }
			if loosely {
				lacks = func(f fileSet) bool { _, ok := maps.Clone(f).take(name, true); return !ok }
			}
			if slices.ContainsFunc(sets, lacks) {
				continue
			}
			s := &stream{name: name, renamed: loosely || strings.Contains(name, runs[0].Start.Format("2006"))}
			for _, files := range sets {
				path, _ := files.take(name, loosely)
				s.paths = append(s.paths, path)
			}
			streams = append(streams, s)
		}
	}
	for _, files := range sets {
		strays = max(strays, len(files))
		for _, name := range files.rest() {
			found.add(unexplained, func() string { return "only some runs write " + title(name) })
		}
	}
	return streams, strays
}

// pair returns the file of each stream in another run, and those that are left over.
func pair(streams []*stream, run Run, loosely func(*stream) bool) (paths map[*stream]string, rest []string) {
	files := newFileSet(run)
	paths = map[*stream]string{}
	for _, exact := range []bool{true, false} {
		for _, s := range streams {
			if _, paired := paths[s]; !paired {
				if path, ok := files.take(s.name, !exact && loosely(s)); ok {
					paths[s] = path
				}
			}
		}
	}
	return paths, files.rest()
}

func always(*stream) bool { return true }

// learn finds out how the stream varies, and reports whether it holds any result.
func (s *stream) learn(ctx context.Context, ref *Reference, found *notes) (hasResult bool, err error) {
	s.identical, s.sameSize = true, true
	for _, path := range s.paths[1:] {
		sameSize, sameBytes, err := compareFiles(ctx, s.paths[0], path)
		if err != nil {
			return false, err
		}
		s.sameSize, s.identical = s.sameSize && sameSize, s.identical && sameBytes
	}
	if s.binary, err = looksBinary(ctx, s.paths[0]); err != nil || s.binary && s.identical {
		return true, err
	}
	s.constant = s.identical
	if s.fast != nil && s.identical {
		if _, s.constant, err = compareFiles(ctx, s.paths[0], s.fast[0]); err != nil {
			return false, err
		}
	}
	if !s.constant {
		if s.ragged, err = s.findRagged(ctx); err != nil {
			return false, err
		}
	}
	if s.binary && s.sameSize {
		return learnBinary(ctx, s, found)
	}
	return newTextWalk(s, ref, found).learn(ctx)
}

// compare returns the first difference, or "".
func (s *stream) compare(ctx context.Context, ref *Reference, run Run, path string, found *notes) (string, error) {
	if _, same, err := compareFiles(ctx, s.paths[0], path); same || err != nil {
		return "", err
	}
	if !s.binary || !s.sameSize {
		return newTextWalk(s, ref, found, run).compare(ctx, run, path)
	}
	difference, err := compareBinary(ctx, s, ref, run, path, found)
	if difference == "" || err != nil || s.identical {
		return difference, err
	}
	// An image on stdout may be followed by a printed timing of another length.
	if asText, err := newTextWalk(s, ref, found, run).compare(ctx, run, path); asText == "" || err != nil {
		return "", err
	}
	return difference, nil
}

// distinctPaths lists the files that must be read to see each run on the real clock.
func (s *stream) distinctPaths() []string {
	if s.identical {
		return s.paths[:1:1]
	}
	return slices.Clip(s.paths)
}

func compareFiles(ctx context.Context, a, b string) (sameSize, sameBytes bool, err error) {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if err := errors.Join(errA, errB); err != nil || infoA.Size() != infoB.Size() {
		return false, false, err
	}
	sameBytes = true
	err = eachBlock(ctx, []string{a, b}, min(infoA.Size()+1, blockBytes), func(b block) bool {
		sameBytes = bytes.Equal(b.files[0], b.files[1])
		return sameBytes
	})
	return true, sameBytes, err
}

// block is the same stretch of several files. Its own bytes are those from from up
// to to; the margins around them show a value that straddles two blocks.
type block struct {
	offset   int64 // of files[i][0]
	files    [][]byte
	from, to int
}

// eachBlock reads files side by side until the first one ends or visit returns false.
func eachBlock(ctx context.Context, paths []string, size int64, visit func(block) bool) error {
	const margin = layoutBytes / 2
	files, closeAll, err := openAll(paths)
	if err != nil {
		return err
	}
	defer closeAll()
	b := block{files: make([][]byte, len(files))}
	for i := range files {
		b.files[i] = make([]byte, size+2*margin)
	}
	for start := int64(0); ctx.Err() == nil; start += size {
		b.offset = max(0, start-margin)
		b.from = int(start - b.offset)
		for i, file := range files {
			n, err := file.ReadAt(b.files[i][:b.from+int(size)+margin], b.offset)
			if err != nil && !errors.Is(err, io.EOF) {
				return err
			}
			b.files[i] = b.files[i][:n]
		}
		b.to = min(len(b.files[0]), b.from+int(size))
		if !visit(b) || b.to < b.from+int(size) {
			return nil
		}
	}
	return ctx.Err()
}

func openAll(paths []string) (files []*os.File, closeAll func(), err error) {
	var opened []*os.File
	closeAll = func() {
		for _, file := range opened {
			_ = file.Close() // only read
		}
	}
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			closeAll()
			return nil, nil, err
		}
		opened = append(opened, file)
	}
	return opened, closeAll, nil
}
