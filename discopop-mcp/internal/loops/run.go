package loops

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/ast"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/callpath"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/profile"
)

// A run is what the profiler saw, arranged by loop.
type run struct {
	files        map[int]*ast.File
	instructions *profile.Instructions
	counts       map[profile.Location]profile.LoopRun
	calls        map[profile.Location][]profile.Location
	executed     offsets
	// elements holds the reads that go through an array or pointer, rather than fetch the pointer.
	elements map[uint32]bool
	traces   map[loopKey]*trace
}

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

func (o observation) scalar() bool { return strings.HasPrefix(o.variable.Region, "S") }

// offsets holds places in the sources, sorted, by file.
type offsets map[int][]int

func (r *run) offsetsOf(instructions map[uint32]bool) offsets {
	all := offsets{}
	for id := range instructions {
		if file, at, ok := r.place(id); ok {
			all[file] = append(all[file], at)
		}
	}
	for _, list := range all {
		slices.Sort(list)
	}
	return all
}

// within reports whether one of the places lies in n.
func (o offsets) within(f *ast.File, n *ast.Node) bool {
	i, _ := slices.BinarySearch(o[f.ID], n.Begin)
	return i < len(o[f.ID]) && o[f.ID][i] < max(n.End, n.Begin+1)
}

func (r *run) place(instruction uint32) (file, offset int, ok bool) {
	at, ok := r.instructions.At(instruction)
	if f := r.files[at.File]; ok && f != nil && at.Column > 0 {
		return at.File, f.Offset(at.Line, at.Column), true
	}
	return 0, 0, false
}

func readRun(dir string, program *ast.Program) (*run, error) {
	files := map[int]*ast.File{}
	for _, f := range program.Files {
		files[f.ID] = f
	}
	r := &run{
		files: files, counts: map[profile.Location]profile.LoopRun{},
		calls: map[profile.Location][]profile.Location{}, traces: map[loopKey]*trace{}, elements: map[uint32]bool{},
	}
	states, executed := map[int]bool{}, map[uint32]bool{}
	summary, err := profile.ScanDynamic(dir, func(d profile.Dependence) {
		states[int(d.Sink.State)], states[int(d.Source.State)] = true, true
		executed[d.Sink.Instruction], executed[d.Source.Instruction] = true, true
		if d.Type == profile.RAW && d.Variable != nil && profile.IsElement(d.Variable.Name) {
			r.elements[d.Sink.Instruction] = true
		}
	})
	if err != nil {
		return nil, err
	}
	if r.instructions, err = profile.LoadInstructions(dir); err != nil {
		return nil, err
	}
	for _, count := range summary.Loops {
		r.counts[count.Start] = count
	}
	for _, call := range summary.Calls {
		r.calls[call.Site] = append(r.calls[call.Site], call.Callee)
		executed[call.Instruction] = true
	}
	r.executed = r.offsetsOf(executed)
	tree, err := readPaths(dir, states)
	if err != nil {
		return nil, err
	}
	t := tracer{
		run: r, tree: tree, functions: program.Functions, distances: map[pairInLoop]int{},
		pending: map[doubt]bool{}, visited: map[profile.Access]bool{}, locals: map[uint32]bool{},
	}
	if _, err := profile.ScanDynamic(dir, t.add); err != nil {
		return nil, err
	}
	t.settle()
	return r, nil
}

func readPaths(dir string, wanted map[int]bool) (*callpath.Tree, error) {
	states, err := os.Open(filepath.Join(dir, statesFile))
	if err != nil {
		return nil, missing(statesFile, err)
	}
	defer states.Close()
	positions, err := os.Open(filepath.Join(dir, positionsFile))
	if err != nil {
		return nil, missing(positionsFile, err)
	}
	defer positions.Close()
	tree, err := callpath.Read(states, positions, wanted)
	if err != nil {
		return nil, missing(statesFile, err)
	}
	return tree, nil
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
	functions []*ast.Function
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
	case len(rel.Shared) > 0 && !last.scalar() && last.source.via >= last.sink.via && !sameCall(last):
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
	file, offset, _ := t.place(d.Sink.Instruction)
	name := profile.SourceName(d.Variable.Name)
	for _, f := range t.functions {
		if f.File.ID == file && f.Begin <= offset && offset < f.Body.End {
			own = own || f.Body.Any(func(n *ast.Node) bool {
				return n.Is("VarDecl") && n.Name == name && n.Var != nil && !n.Var.Static && !n.Type.IsPointer() && !n.Type.IsReference() && !strings.Contains(string(n.Type), "<")
			})
		}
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
