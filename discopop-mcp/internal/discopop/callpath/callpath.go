// Package callpath decodes the call-path states in DiscoPoP's dependences,
// and finds the loop that carries a dependence between two of them.
//
// A state stands for a chain of calls from a root function. In each function
// it tells the loops that are running, with their iteration numbers modulo 3.
package callpath

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// A Loop is one loop of one compiled function.
type Loop struct {
	Function     string // the linker's name
	FileID, Line int
	// Rank counts the function's earlier loops that start on the same line.
	Rank int
}

// A Step is a running loop or a call.
type Step struct {
	// Loop is nil for a call.
	Loop *Loop
	// Phase is the loop's iteration number modulo 3.
	Phase int
	// Call is the calling instruction.
	Call uint32
}

// A Path is what a state stands for.
type Path struct {
	// Root is the function in which the path starts. The profiler starts anew
	// at a function that is called from another file or through a pointer.
	Root  string
	Steps []Step
}

type state struct {
	parent int
	label  string
}

// A Tree holds the states of one instrumented build.
type Tree struct {
	states map[int]state
	loops  map[string][]*Loop
	paths  map[int]*Path
}

const maxLine = 1 << 20

// Read parses stateID_to_callpath_mapping.txt and loopstate_positions.txt.
// The compiler lists every path that could occur, often millions, so only the
// wanted states and their ancestors are kept; that takes two passes.
func Read(states io.ReadSeeker, positions io.Reader, wanted map[int]bool) (*Tree, error) {
	t := &Tree{states: map[int]state{}, loops: map[string][]*Loop{}, paths: map[int]*Path{}}
	if err := t.readPositions(positions); err != nil {
		return nil, fmt.Errorf("loop positions: %w", err)
	}
	keep, err := withAncestors(states, wanted)
	if err == nil {
		_, err = states.Seek(0, io.SeekStart)
	}
	if err == nil {
		err = scanStates(states, func(id, parent int, label []byte) {
			if keep[id] {
				t.states[id] = state{parent, string(label)}
			}
		})
	}
	if err != nil {
		return nil, fmt.Errorf("call paths: %w", err)
	}
	return t, nil
}

func (t *Tree) readPositions(r io.Reader) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLine)
	for lines.Scan() {
		fields := strings.Fields(lines.Text())
		if len(fields) != 5 {
			continue
		}
		loop := &Loop{Function: fields[0]}
		file, line, _ := strings.Cut(fields[4], ":")
		loop.FileID, _ = strconv.Atoi(file) // "-" stands for no place
		loop.Line, _ = strconv.Atoi(line)
		key := loop.Function
		known := t.loops[key]
		// Each unit that uses an inline function lists its loops again. Static
		// functions of one name in two files also meet here: see [Tree.Path].
		if fields[1] != strconv.Itoa(len(known)) {
			if len(known) == 0 || known[0].FileID == loop.FileID {
				continue
			}
			t.loops[key] = []*Loop{{Function: key, FileID: ambiguous}}
			continue
		}
		if n := len(known); n > 0 && known[n-1].Line == loop.Line {
			loop.Rank = known[n-1].Rank + 1
		}
		t.loops[key] = append(known, loop)
	}
	return lines.Err()
}

// ambiguous is the file of the loops of a name that two functions have.
const ambiguous = -1

// maxStates bounds the table of parents at 128 MB for ids that a damaged file may hold.
const maxStates = 1 << 25

func withAncestors(r io.Reader, wanted map[int]bool) (map[int]bool, error) {
	var parents []int32
	err := scanStates(r, func(id, parent int, _ []byte) {
		// Ids are dense, though not in order.
		if id >= maxStates || parent >= maxStates {
			return
		}
		if id >= len(parents) {
			parents = append(parents, make([]int32, id+1-len(parents))...)
		}
		parents[id] = int32(parent) //nolint:gosec // below maxStates
	})
	keep := make(map[int]bool, len(wanted))
	for id := range wanted {
		for id >= 0 && id < len(parents) && !keep[id] {
			keep[id] = true
			id = int(parents[id])
		}
	}
	return keep, err
}

func scanStates(r io.Reader, visit func(id, parent int, label []byte)) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), maxLine)
	for lines.Scan() {
		id, rest, ok := number(lines.Bytes())
		parent, label, ok2 := number(rest)
		if ok && ok2 {
			visit(id, parent, label)
		}
	}
	return lines.Err()
}

// number cuts up to nine digits and a space off b.
func number(b []byte) (n int, rest []byte, ok bool) {
	i := 0
	for ; i < min(len(b), 9) && b[i] >= '0' && b[i] <= '9'; i++ {
		n = n*10 + int(b[i]-'0')
	}
	if i == 0 || i == len(b) || b[i] != ' ' {
		return 0, nil, false
	}
	return n, b[i+1:], true
}

// Path decodes a state, or returns nil for an unknown one.
func (t *Tree) Path(id int) *Path {
	if p, ok := t.paths[id]; ok {
		return p
	}
	var labels []string
	for at := id; len(labels) <= len(t.states); {
		s, ok := t.states[at]
		if !ok || s.parent == at {
			break
		}
		labels, at = append(labels, s.label), s.parent
	}
	var p *Path
	if len(labels) > 0 && len(labels) <= len(t.states) {
		p = &Path{Root: labels[len(labels)-1]}
		for i := len(labels) - 2; i >= 0; i-- {
			if call, err := strconv.ParseUint(strings.TrimPrefix(labels[i], "call_"), 10, 32); err == nil {
				p.Steps = append(p.Steps, Step{Call: uint32(call)})
			} else if i == 0 || !strings.Contains(labels[i-1], loopState) {
				// A loop state replaces the ones directly above it.
				p.Steps = append(p.Steps, t.running(labels[i])...)
			}
		}
	}
	t.paths[id] = p
	return p
}

const loopState = "_loopstate"

func (t *Tree) running(label string) []Step {
	at := strings.LastIndex(label, loopState)
	if at < 0 {
		return nil
	}
	loops, digits := t.loops[label[:at]], label[at+len(loopState):]
	var steps []Step
	for i, digit := range []byte(digits) {
		if digit < '0' || digit > '2' {
			continue
		}
		loop := &unknownLoop
		if len(loops) == len(digits) && loops[0].FileID != ambiguous {
			loop = loops[i]
		}
		steps = append(steps, Step{Loop: loop, Phase: int(digit - '0')})
	}
	return steps
}

var unknownLoop = Loop{FileID: ambiguous}

// A Relation tells how the paths of a dependence's two ends meet.
type Relation struct {
	// Shared lists the loops, outermost first, that run at both ends with equal phases.
	Shared []*Loop
	// Carrier is the next loop that runs at both ends, with different phases, or nil.
	Carrier *Loop
	// Distance is the carrier's distance modulo 3.
	Distance int
	// Rest counts the steps that the ends have in common, the carrier aside.
	Rest int
}

// Relate compares the paths of an earlier and a later access.
func Relate(source, sink *Path) Relation {
	var r Relation
	if source == nil || sink == nil || source.Root != sink.Root {
		return r
	}
	for ; r.Rest < min(len(source.Steps), len(sink.Steps)); r.Rest++ {
		a, b := source.Steps[r.Rest], sink.Steps[r.Rest]
		switch {
		case a.Loop != b.Loop || a.Call != b.Call:
			return r
		case a.Loop == nil:
		case a.Phase != b.Phase:
			r.Carrier, r.Distance = a.Loop, (b.Phase-a.Phase+3)%3
			return r
		default:
			r.Shared = append(r.Shared, a.Loop)
		}
	}
	return r
}

// Position returns the instruction that stands for an access in the function
// where its path has taken n steps: the next call, or the access itself.
func (p *Path) Position(n int, access uint32) uint32 {
	for _, step := range p.Steps[n:] {
		if step.Loop == nil {
			return step.Call
		}
	}
	return access
}
