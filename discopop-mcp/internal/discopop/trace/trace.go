// Package trace turns what DiscoPoP's profiler wrote into evidence, and makes up for its defects:
// iterations counted modulo 3, functions that it skips, and loops whose counts it merges.
package trace

import (
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
)

const (
	statesFile    = "profiler/stateID_to_callpath_mapping.txt"
	positionsFile = "profiler/loopstate_positions.txt"
)

// Files lists what Read reads in the .discopop directory.
func Files() []string {
	return []string{statesFile, positionsFile, profile.DynamicFile, profile.InstructionsFile}
}

// A run is a profile, with the program that it is of.
type run struct {
	evidence.Evidence
	program      *syntax.Program
	paths        map[int]string
	instructions *profile.Instructions
	counts       map[profile.Location]profile.LoopRun
	// elements holds the reads that go through an array or pointer, rather than fetch the pointer.
	elements map[uint32]bool
	traces   map[loopKey]*trace
}

// Read returns the evidence in a .discopop directory, and the files with loops that
// ran but that the program lacks. Paths is FileMapping.txt.
func Read(dir string, paths map[int]string, program *syntax.Program) (ev *evidence.Evidence, unmatched []string, err error) {
	r := &run{program: program, paths: paths, counts: map[profile.Location]profile.LoopRun{}, elements: map[uint32]bool{}, traces: map[loopKey]*trace{}}
	states, executed := map[int]bool{}, map[uint32]bool{}
	summary, err := profile.ScanDynamic(dir, func(d profile.Dependence) {
		states[int(d.Sink.State)], states[int(d.Source.State)] = true, true
		executed[d.Sink.Instruction], executed[d.Source.Instruction] = true, true
		if d.Type == profile.RAW && d.Variable != nil && profile.IsElement(d.Variable.Name) {
			r.elements[d.Sink.Instruction] = true
		}
	})
	if err != nil {
		return nil, nil, err
	}
	if r.instructions, err = profile.LoadInstructions(dir); err != nil {
		return nil, nil, err
	}
	for _, count := range summary.Loops {
		r.counts[count.Start] = count
	}
	for _, call := range summary.Calls {
		r.Calls, executed[call.Instruction] = append(r.Calls, evidence.Call{Site: r.line(call.Site), Callee: r.line(call.Callee)}), true
	}
	r.Executed = r.places(executed)
	for _, f := range program.Functions {
		if !skipped(f) {
			r.Traced = append(r.Traced, f.Symbol)
		}
	}
	if err := r.assignDependences(dir, states); err != nil {
		return nil, nil, err
	}
	unmatched = r.listLoops()
	return &r.Evidence, unmatched, nil
}

// skipped reports whether DiscoPoP leaves a function alone. It takes any linker name with
// one of these parts for the compiler's own, and so skips everything in an unnamed namespace.
func skipped(f *syntax.Function) bool {
	return slices.ContainsFunc([]string{"_GLOBAL_", "pthread_", "__cx", "__clang", "__dp_"}, func(part string) bool { return strings.Contains(f.Symbol, part) })
}

func (r *run) line(at profile.Location) evidence.Place {
	return evidence.Place{File: r.paths[at.File], Line: at.Line}
}

// place is zero for an instruction without a column, which the source does not spell.
func (r *run) place(instruction uint32) (place evidence.Place) {
	if at, _ := r.instructions.At(instruction); at.Column > 0 {
		place = evidence.Place{File: r.paths[at.File], Line: at.Line, Column: at.Column}
	}
	return place
}

func (r *run) places(instructions map[uint32]bool) (all []evidence.Place) {
	for id := range instructions {
		all = append(all, r.place(id))
	}
	return slices.Compact(access.NewPlaces(all))
}

// describe adds what the profiler saw of a loop's accesses.
func (r *run) describe(l *evidence.Loop, t *trace) {
	at := func(e end) evidence.Access {
		a := evidence.Access{Place: r.place(e.access)}
		if e.via != e.access {
			a.Via = r.place(e.via)
		}
		return a
	}
	for o, sure := range t.carried {
		l.Dependences = append(l.Dependences, evidence.Dependence{
			Kind: evidence.Kind(o.kind.String()), Source: at(o.source), Sink: at(o.sink),
			Variable: profile.SourceName(o.variable.Name), Uncertain: !sure, Inferred: o.variable.Scalar(),
		})
	}
	for flow := range t.entering {
		l.Entering = append(l.Entering, evidence.Access{Place: r.place(flow[0]), Partner: r.place(flow[1]), Plain: !r.elements[flow[0]]})
	}
	for flow := range t.leaving {
		l.Leaving = append(l.Leaving, evidence.Access{Place: r.place(flow[0]), Partner: r.place(flow[1])})
	}
	l.Seen = append(l.Seen, r.places(t.seen)...)
}
