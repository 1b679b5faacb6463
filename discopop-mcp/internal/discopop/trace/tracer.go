package trace

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/callpath"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

type loopKey struct {
	profile.Location
	rank int
}

// A trace is what the profiler saw of one loop.
type trace struct {
	// carried tells of each observation whether it is sure.
	carried map[observation]bool
	// leaving and entering hold the flows across the loop's border. The outer
	// end is 0 unless its path is cut off, so that it may be inside after all.
	leaving, entering map[[2]uint32]bool
	// seen holds the instructions that are known to have run in the loop.
	seen map[uint32]bool
}

// An observation is a dependence that may lead from one iteration to a later one.
type observation struct {
	kind         profile.DepType
	source, sink end
	variable     *profile.Variable
}

// An end is an access, and the instruction in the loop's own function that leads to it.
type end struct{ access, via uint32 }

// assignDependences reads the dependences again, now that the call paths of their states can be decoded.
func (r *run) assignDependences(dir string, wanted map[int]bool) error {
	unreadable := func(name string, err error) error {
		return fmt.Errorf("%w: %w", fault.Newf("cannot read %s", name).Next("Call gather_data with force."), err)
	}
	states, err := os.Open(filepath.Join(dir, statesFile))
	if err != nil {
		return unreadable(statesFile, err)
	}
	defer states.Close()
	positions, err := os.Open(filepath.Join(dir, positionsFile))
	if err != nil {
		return unreadable(positionsFile, err)
	}
	defer positions.Close()
	t := tracer{run: r, distances: map[pairInLoop]int{}, pending: map[doubt]bool{}, visited: map[profile.Access]bool{}, locals: map[uint32]bool{}}
	if t.tree, err = callpath.Read(states, positions, wanted); err != nil {
		return unreadable(statesFile, err)
	}
	_, err = profile.ScanDynamic(dir, t.add)
	t.settle()
	return err
}

func keyOf(l *callpath.Loop) loopKey {
	return loopKey{profile.Location{File: l.FileID, Line: l.Line}, l.Rank}
}

func (r *run) trace(key loopKey) *trace {
	t := r.traces[key]
	if t == nil {
		t = &trace{map[observation]bool{}, map[[2]uint32]bool{}, map[[2]uint32]bool{}, map[uint32]bool{}}
		r.traces[key] = t
	}
	return t
}

// A tracer assigns each dependence to the loops that may carry it.
//
// The profiler counts iterations modulo 3. So a dependence that an outer loop
// carries over 3, 6 or 9 iterations looks like one of an inner loop, or of none.
type tracer struct {
	*run
	tree *callpath.Tree
	// distances has bit d set if the loop carries the pair at distance d modulo 3.
	distances map[pairInLoop]int
	pending   map[doubt]bool
	visited   map[profile.Access]bool
	locals    map[uint32]bool
}

type pairInLoop struct {
	source, sink uint32
	loop         *callpath.Loop
}

// A doubt is an observation whose sureness depends on all the others.
type doubt struct {
	observation
	loop *callpath.Loop
	// around is the first few of the loops in the same phase at both ends.
	around [6]*callpath.Loop
	// restarted tells that the path does not begin in main, so that two calls look like one.
	restarted bool
	// wrapped tells that the phases are equal, but the source does not come first.
	wrapped bool
}

func (t *tracer) visit(a profile.Access) *callpath.Path {
	path := t.tree.Path(int(a.State))
	if path != nil && a.Instruction != 0 && !t.visited[a] {
		t.visited[a] = true
		for _, step := range path.Steps {
			if step.Loop != nil {
				t.trace(keyOf(step.Loop)).seen[a.Instruction] = true
			}
		}
	}
	return path
}

func (t *tracer) add(d profile.Dependence) {
	source, sink := t.visit(d.Source), t.visit(d.Sink)
	if d.Type == profile.INIT || source == nil || sink == nil || d.Variable == nil {
		return
	}
	rel := callpath.Relate(source, sink)
	if d.Type == profile.RAW {
		t.cross(d, source, sink, rel)
	}
	observe := func(step int) observation {
		return observation{
			d.Type,
			end{d.Source.Instruction, source.Position(step, d.Source.Instruction)},
			end{d.Sink.Instruction, sink.Position(step, d.Sink.Instruction)},
			d.Variable,
		}
	}
	last := observe(rel.Rest)
	entry := doubt{observation: last, loop: rel.Carrier, restarted: source.Root != "main"}
	copy(entry.around[:], rel.Shared)
	switch {
	case rel.Carrier != nil:
		t.distances[pairInLoop{d.Source.Instruction, d.Sink.Instruction, rel.Carrier}] |= 1 << rel.Distance
		t.pending[entry] = true
	case len(rel.Shared) > 0 && !d.Variable.Scalar() && last.source.via >= last.sink.via && !sameCall(last):
		for i, step := range source.Steps[:rel.Rest] {
			if step.Loop != nil {
				entry.observation, entry.loop, entry.wrapped = observe(i), step.Loop, true
				t.pending[entry] = true
			}
		}
	}
}

// sameCall reports whether both ends lie in one call whose paths the profiler did not follow.
func sameCall(o observation) bool {
	return o.source.via == o.sink.via && o.source.via != o.source.access
}

// cross records a flow for each loop that holds only one of its ends.
func (t *tracer) cross(d profile.Dependence, source, sink *callpath.Path, rel callpath.Relation) {
	// A local of a later call merely has the address of something that is gone.
	if (sink.Position(rel.Rest, 0) != 0 || source.Root != sink.Root && sink.Root != "main") && t.readsOwnLocal(d) {
		return
	}
	out, in := [2]uint32{d.Source.Instruction}, [2]uint32{d.Sink.Instruction}
	if source.Root != sink.Root {
		out[1], in[1] = in[0], out[0]
	}
	from := rel.Rest
	if rel.Carrier != nil {
		from++
	}
	for _, step := range source.Steps[from:] {
		if step.Loop != nil {
			t.trace(keyOf(step.Loop)).leaving[out] = true
		}
	}
	for _, step := range sink.Steps[from:] {
		if step.Loop != nil {
			t.trace(keyOf(step.Loop)).entering[in] = true
		}
	}
}

// readsOwnLocal reports whether the sink reads the storage of a local variable of its function.
func (t *tracer) readsOwnLocal(d profile.Dependence) bool {
	own, known := t.locals[d.Sink.Instruction]
	if known {
		return own
	}
	name := profile.SourceName(d.Variable.Name)
	for _, f := range t.program.FunctionsAt(t.place(d.Sink.Instruction)) {
		own = own || f.Body.Any(func(n *syntax.Node) bool {
			borrows := n.Type.IsPointer() || n.Type.IsReference() || strings.Contains(string(n.Type), "<")
			return n.Is("VarDecl") && n.Name == name && n.Var != nil && !n.Var.Static && !borrows
		})
	}
	t.locals[d.Sink.Instruction] = own
	return own
}

func (t *tracer) settle() {
	for d := range t.pending {
		distances := func(l *callpath.Loop) int { return t.distances[pairInLoop{d.source.access, d.sink.access, l}] }
		sure := !d.restarted || t.counts[keyOf(cmp.Or(d.around[0], d.loop)).Location].Entries == 1
		explained, within := false, false
		for _, other := range d.around {
			if other == nil {
				break
			}
			within = within || other == d.loop
			// An outer loop that carries the pair only to its next iteration is unlikely to carry it 3 further too.
			far := distances(other)&(1<<2) != 0
			explained = explained || far || within && distances(other) != 0
			count, counted := t.counts[keyOf(other).Location]
			long := !counted || count.Maximum > 3
			if other != d.loop && long && (far || d.wrapped && distances(other) == 0) {
				sure = false
			}
		}
		if d.wrapped && explained {
			continue
		}
		carried := t.trace(keyOf(d.loop)).carried
		carried[d.observation] = carried[d.observation] || sure
	}
}
