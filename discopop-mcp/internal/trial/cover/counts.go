package cover

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"slices"
)

// The arguments of a build that counts. Clang's counts go straight to their file, so a run may be
// stopped at any time. They are wrong inside OpenMP constructs, so that build leaves OpenMP out.
var (
	ClangFlags = []string{"-O1", "-fno-lto", "-fprofile-instr-generate", "-fcoverage-mapping", "-mllvm", "-runtime-counter-relocation"}
	GCCFlags   = []string{"-w", "-O0", "-fno-lto", "--coverage", "-fprofile-abs-path"}
)

// ClangEnv makes each program of a run leave a file of counts in dir.
func ClangEnv(dir string) []string {
	return []string{"LLVM_PROFILE_FILE=" + filepath.Join(dir, "%m%c.profraw")}
}

type state int

// A later state outweighs an earlier one.
const (
	noCode state = iota
	notRun
	ran
)

// Counts says which parts of a file ran, as stretches in the order of the text.
type Counts []stretch

type stretch struct {
	start Position
	state state
}

// NotBuilt is the counts of a file that is no part of the program.
var NotBuilt = Counts{{state: notRun}}

func (p Position) compare(q Position) int {
	return cmp.Or(cmp.Compare(p.Line, q.Line), cmp.Compare(p.Column, q.Column))
}

func (c Counts) at(p Position) state {
	i, exact := slices.BinarySearchFunc(c, p, func(s stretch, p Position) int { return s.start.compare(p) })
	switch {
	case exact:
		return c[i].state
	case i > 0:
		return c[i-1].state
	}
	return noCode
}

// ReadLLVM reads the output of `llvm-cov export`, by absolute path.
func ReadLLVM(r io.Reader) (map[string][]Counts, error) {
	var export struct {
		Data []struct {
			Files []struct {
				Filename string
				// Line, column, count, and whether it has a count, begins a region, and is only the gap between two.
				Segments [][6]any
			}
		}
	}
	if err := json.NewDecoder(r).Decode(&export); err != nil {
		return nil, err
	}
	files := map[string][]Counts{}
	for _, data := range export.Data {
		for _, file := range data.Files {
			var counts Counts
			for _, segment := range file.Segments {
				number := func(i int) float64 { n, _ := segment[i].(float64); return n }
				next := stretch{start: Position{int(number(0)), int(number(1))}}
				switch counted, begins, gap := segment[3] == true, segment[4] == true, segment[5] == true; {
				case gap:
				case counted && number(2) > 0:
					next.state = ran
				case counted || begins: // The second is text that the preprocessor skipped.
					next.state = notRun
				}
				counts = append(counts, next)
			}
			path := filepath.Clean(file.Filename)
			files[path] = append(files[path], counts)
		}
	}
	return files, nil
}

// ReadGcov reads the output of `gcov --json-format --stdout`, by absolute path. It knows whole lines only.
func ReadGcov(r io.Reader) (map[string][]Counts, error) {
	files := map[string][]Counts{}
	for decoder := json.NewDecoder(r); ; {
		var unit struct {
			Files []struct {
				File  string
				Lines []struct {
					Number int `json:"line_number"`
					Count  float64
				}
			}
		}
		if err := decoder.Decode(&unit); errors.Is(err, io.EOF) {
			return files, nil
		} else if err != nil {
			return nil, err
		}
		for _, file := range unit.Files {
			states := map[int]state{} // A template has a line once for each instance.
			for _, line := range file.Lines {
				if states[line.Number] = max(states[line.Number], notRun); line.Count > 0 {
					states[line.Number] = ran
				}
				states[line.Number+1] = max(states[line.Number+1], noCode)
			}
			var counts Counts
			for _, line := range slices.Sorted(maps.Keys(states)) {
				counts = append(counts, stretch{Position{line, 0}, states[line]})
			}
			path := filepath.Clean(file.File)
			files[path] = append(files[path], counts)
		}
	}
}

// Result lists the changed lines that hold code which ran, and code which did not. A line can be in both.
type Result struct{ Ran, NotRun []int }

// Judge holds the change against the counts of any number of runs.
func (c *Change) Judge(runs []Counts) (r Result) {
	stateOf := func(i int) (best state) {
		for _, counts := range runs {
			best = max(best, counts.at(c.tokens[i].Position))
		}
		return best
	}
	note := func(i int, s state) {
		if lines := map[state]*[]int{ran: &r.Ran, notRun: &r.NotRun}[s]; lines != nil {
			*lines = append(*lines, c.tokens[i].Line)
		}
	}
	for _, i := range c.added {
		if !c.isInert(i) {
			note(i, stateOf(c.standIn(i, stateOf)))
		}
	}
	for _, i := range c.gaps {
		// Between two functions a gap is in neither.
		if before, after := stateOf(i-1), stateOf(i); before != noCode && after != noCode {
			note(i, max(before, after))
		}
	}
	slices.Sort(r.Ran)
	slices.Sort(r.NotRun)
	return Result{slices.Compact(r.Ran), slices.Compact(r.NotRun)}
}

// isInert reports a token that is never executed itself: punctuation, or a directive other than a pragma or a macro.
func (c *Change) isInert(i int) bool {
	if start := c.tokens[i].directive; start >= 0 {
		return start+1 == len(c.tokens) || c.tokens[start+1].text != "pragma" && c.tokens[start+1].text != "define"
	}
	return c.tokens[i].isPunctuation()
}

func (t token) isPunctuation() bool { return t.text == "{" || t.text == "}" || t.text == ";" }

// standIn is the token whose count holds for another. A function's heading has none, so it takes that of its body.
func (c *Change) standIn(i int, stateOf func(int) state) int {
	const longestHeading = 500
	for j := i; j < min(len(c.tokens), i+longestHeading) && c.tokens[j].directive == c.tokens[i].directive; j++ {
		if stateOf(j) != noCode || c.tokens[j].isPunctuation() {
			return j
		}
	}
	return i
}
