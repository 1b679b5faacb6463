// Package loops judges each loop that a profiled run executed, says what
// blocks it, and writes the pragma that it needs.
//
//	analysis, err := loops.Analyze(loops.Input{Dir: dir, Files: files, Source: read})
//
// It joins two kinds of evidence: the dependences that DiscoPoP's profiler
// saw, and clang's syntax tree, which shows what the profiler cannot. It
// needs nothing from the explorer and starts no process.
package loops

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/ast"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/profile"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

const (
	statesFile    = "profiler/stateID_to_callpath_mapping.txt"
	positionsFile = "profiler/loopstate_positions.txt"
)

// Files lists what Analyze reads in the .discopop directory, for a cache to watch.
func Files() []string {
	return []string{ast.DumpFile, statesFile, positionsFile, profile.DynamicFile, profile.InstructionsFile}
}

// Input names a profile.
type Input struct {
	// Dir is the .discopop directory.
	Dir string
	// Files is FileMapping.txt.
	Files map[int]string
	// Source returns a file as it was profiled. The loops of a file for which it fails are left out.
	Source func(fileID int) ([]byte, error)
	// Program is the result of ast.Load for the same input, if the caller has it already.
	Program *ast.Program
}

// An Analysis is read-only, and safe for concurrent use.
type Analysis struct {
	// Loops are the executed loops, by file and place.
	Loops []*Loop
	// Warnings name what could not be analysed.
	Warnings []string

	carriers map[carrierKey][]carrier
}

// A Verdict sums up a loop.
type Verdict string

// The verdicts.
const (
	// Parallel: nothing was found that Pragma does not handle. That is no proof.
	Parallel Verdict = "parallel"
	// Doubtful: there are signs of a conflict that neither the profile nor the source settles.
	Doubtful Verdict = "doubtful"
	// Blocked: the loop needs a rewrite, or must stay serial.
	Blocked Verdict = "blocked"
)

// A Loop is a loop of the source. The instances of a template are one Loop.
type Loop struct {
	FileID, Line, EndLine int
	Function              string
	// Parents are the loops directly around this one, also in the functions that call it.
	Parents []*Loop
	// Iterations is the total over all Entries. Both are 0 for a loop that the profiler did not count; Unseen says why.
	Iterations, Entries int64
	// Share estimates the part of the profiled run's work done in the loop, inner loops and callees included.
	Share   float64
	Verdict Verdict
	// Pragma is that of our first candidate for the loop, or "" if there can be none.
	Pragma string
	// Blockers holds the unsolved ones first.
	Blockers []Blocker
	// Unseen has a sentence for each thing that the profile could not see.
	Unseen []string

	offset   int
	longest  int64 // the most iterations of one entry
	children []*Loop
	plan
}

// A Blocker is one reason why a bare `parallel for` would be wrong on a loop.
type Blocker struct {
	Kind Kind
	// Variable is the source's name for the memory or function concerned, or "".
	Variable     string
	FileID, Line int
	// Text says what goes wrong, and Remedy what is usually done about it.
	Text, Remedy string
	// Proven is false if the profiled input did not show the conflict.
	Proven bool
	// Solved tells that a clause or edit of ours handles it.
	Solved bool
}

// A Kind classes blockers.
type Kind string

// The kinds of blockers.
const (
	Flow       Kind = "flow_dependence"
	Anti       Kind = "anti_dependence"
	Overwrite  Kind = "output_dependence"
	Recurrence Kind = "recurrence"
	Scatter    Kind = "scatter"
	Reduction  Kind = "reduction"
	Histogram  Kind = "histogram"
	Temporary  Kind = "shared_temporary"
	Scratch    Kind = "scratch_buffer"
	LastValue  Kind = "last_value"
	Container  Kind = "shared_container"
	Printing   Kind = "input_output"
	Library    Kind = "library_state"
	EarlyExit  Kind = "early_exit"
	Switch     Kind = "switched_off_code"
	Form       Kind = "loop_form"
)

// Analyze judges the loops of a profile.
func Analyze(in Input) (*Analysis, error) {
	a := &Analysis{carriers: map[carrierKey][]carrier{}}
	program := in.Program
	if program == nil {
		var err error
		if program, err = ast.Load(in.Dir, in.Files, in.Source); err != nil {
			return nil, err
		}
	}
	if program.Damaged {
		a.Warnings = append(a.Warnings, ast.DumpFile+" is damaged, so loops may be missing; call gather_data with force.")
	}
	run, err := readRun(in.Dir, program)
	if err != nil {
		return nil, err
	}
	s := newStudy(program, run)
	a.Loops = s.findLoops()
	s.link()
	for _, l := range a.Loops {
		s.judge(l, a)
	}
	for _, l := range a.Loops {
		l.pointInwards()
	}
	for _, id := range s.unmatchedFiles() {
		a.Warnings = append(a.Warnings, fmt.Sprintf("Some loops of %s have no verdict: the file is not as it was profiled, or its syntax tree is missing.", filepath.Base(in.Files[id])))
	}
	return a, nil
}

func missing(name string, err error) error {
	return fmt.Errorf("%w: %w", fault.Newf("cannot read %s", name).Next("Call gather_data with force."), err)
}

// At returns the first loop that starts on a line, or nil if none ran.
func (a *Analysis) At(fileID, line int) *Loop {
	i, found := slices.BinarySearchFunc(a.Loops, line, func(l *Loop, line int) int {
		return cmp.Or(cmp.Compare(l.FileID, fileID), cmp.Compare(l.Line, line))
	})
	if !found {
		return nil
	}
	return a.Loops[i]
}

// Overlapping returns the loops that have a line from first to last, shortest first.
func (a *Analysis) Overlapping(fileID, first, last int) []*Loop {
	var found []*Loop
	for _, l := range a.Loops {
		if l.FileID == fileID && l.Line <= last && l.EndLine >= first {
			found = append(found, l)
		}
	}
	slices.SortFunc(found, func(x, y *Loop) int {
		return cmp.Or(cmp.Compare(x.EndLine-x.Line, y.EndLine-y.Line), cmp.Compare(y.offset, x.offset))
	})
	return found
}

// Inside reports whether l ran within outer, at any depth and through calls.
func (l *Loop) Inside(outer *Loop) bool {
	seen := map[*Loop]bool{l: true}
	for queue := []*Loop{l}; len(queue) > 0; queue = queue[1:] {
		for _, parent := range queue[0].Parents {
			if parent == outer && outer != l {
				return true
			}
			if !seen[parent] {
				seen[parent] = true
				queue = append(queue, parent)
			}
		}
	}
	return false
}

// A Dependence is one of the profile's, by its lines.
type Dependence struct {
	Type                   string // RAW, WAR or WAW
	SourceFile, SourceLine int
	SinkFile, SinkLine     int
	// Variable is the profiler's or the source's name; "" stands for any.
	Variable string
}

type carrierKey struct {
	kind         string
	source, sink profile.Location
}

type carrier struct {
	loop  *Loop
	names [2]string // the profiler's and the source's
}

// Carriers returns the loops from one iteration of which d leads to a later one, by file and place.
func (a *Analysis) Carriers(d Dependence) []*Loop {
	key := carrierKey{d.Type, profile.Location{File: d.SourceFile, Line: d.SourceLine}, profile.Location{File: d.SinkFile, Line: d.SinkLine}}
	name := profile.SourceName(d.Variable)
	var found []*Loop
	for _, c := range a.carriers[key] {
		if (d.Variable == "" || slices.Contains(c.names[:], name)) && !slices.Contains(found, c.loop) {
			found = append(found, c.loop)
		}
	}
	return found
}

func (a *Analysis) addCarrier(key carrierKey, l *Loop, profiled string, r *access.Ref) {
	c := carrier{l, [2]string{profile.SourceName(profiled)}}
	if r != nil {
		c.names[1] = r.Root.Name
	}
	if !slices.Contains(a.carriers[key], c) {
		a.carriers[key] = append(a.carriers[key], c)
	}
}
