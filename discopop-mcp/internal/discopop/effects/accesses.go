package effects

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/callpath"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/effects/memory"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
)

// An edge is a call instruction with a function that it entered.
type edge struct {
	caller, callee *Function
	node           *syntax.Node // nil if the source does not name the callee there
	// followed is false for a call through a pointer, a virtual call, and one through library code.
	followed bool
}

// A context is the chain of calls that a call-path state stands for.
// The profiler starts a new chain at a call into another file, or keeps the caller's.
type context struct {
	root  *Function
	calls []*edge
	steps []callpath.Step
	marks []int // how many steps lead into each of the calls' callees
}

func (c *context) last() *Function {
	if len(c.calls) == 0 {
		return c.root
	}
	return c.calls[len(c.calls)-1].callee
}

// depthOf returns how many calls lead to the outermost f, or -1.
func (c *context) depthOf(f *Function) int {
	if c.root == f {
		return 0
	}
	if at := slices.IndexFunc(c.calls, func(e *edge) bool { return e.callee == f }); at >= 0 {
		return at + 1
	}
	return -1
}

// A site is an instruction of one function.
type site struct {
	memory.Access
	owner   *Function
	at      profile.Location
	name    string
	element bool
}

// An end is an instruction under one state, with the other ends of its dependences.
type end struct {
	*site
	context  *context
	partners []*end
	first    bool // it wrote memory that nothing had written
}

// accessLoader holds what is needed only while the dependences are read.
type accessLoader struct {
	*Index
	graph  *callGraph
	ends   map[profile.Access]*end
	writes map[uint32]bool
	names  map[uint32]string
	owners map[uint32][]*Function
}

func (x *Index) loadAccesses(dir string, graph *callGraph) error {
	l := accessLoader{x, graph, map[profile.Access]*end{}, map[uint32]bool{}, map[uint32]string{}, map[uint32][]*Function{}}
	run, err := profile.ScanDynamic(dir, l.note)
	if err != nil {
		return err
	}
	for _, call := range run.Calls {
		l.noteCall(call)
	}
	for _, f := range x.functions {
		f.fromRoot = f.fromRoot || f.isMain()
		slices.SortFunc(f.calls, func(a, b *edge) int {
			return cmp.Or(compareFunctions(a.callee, b.callee), cmp.Compare(a.begin(), b.begin()))
		})
		slices.SortFunc(f.callees, compareFunctions)
		f.callees = slices.Compact(f.callees)
	}
	contexts, err := l.loadContexts(dir)
	if err != nil {
		return err
	}
	l.place(contexts)
	return nil
}

func (e *edge) begin() int {
	if e.node == nil {
		return 0
	}
	return e.node.Begin
}

func compareFunctions(a, b *Function) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.StartLine, b.StartLine), cmp.Compare(a.Name, b.Name))
}

func (l *accessLoader) note(d profile.Dependence) {
	if d.Variable.Scalar() {
		return
	}
	sink := l.endAt(d.Sink, d.Type != profile.RAW)
	l.names[d.Sink.Instruction] = d.Variable.Name
	if d.Type == profile.INIT {
		sink.first = true
		return
	}
	source := l.endAt(d.Source, d.Type != profile.WAR)
	sink.partners, source.partners = append(sink.partners, source), append(source.partners, sink)
}

func (l *accessLoader) endAt(access profile.Access, write bool) *end {
	e := l.ends[access]
	if e == nil {
		e = &end{}
		l.ends[access], l.writes[access.Instruction] = e, write
	}
	return e
}

func (l *accessLoader) ownersOf(instruction uint32) []*Function {
	owners, known := l.owners[instruction]
	if at, placed := l.instructions.At(instruction); placed && !known {
		owners = l.innermost(at)
		l.owners[instruction] = owners
	}
	return owners
}

// noteCall adds the edges for one "BGN func" line, which gives only a line of the callee.
func (l *accessLoader) noteCall(call profile.Call) {
	at, _ := l.instructions.At(call.Instruction)
	if e := l.graph.calls[call.Instruction]; e != nil && (e.callee.body == nil || e.callee.holds(call.Callee)) {
		if !slices.Contains(e.caller.calls, e) {
			e.node = e.caller.callAt(at, e.callee)
			e.link()
		}
		return
	}
	nearest := l.enteredAt(call.Callee)
	callers := l.ownersOf(call.Instruction)
	for _, callee := range nearest {
		callee.fromRoot = callee.fromRoot || len(callers) == 0
	}
	for _, caller := range callers {
		named := false
		for _, callee := range l.byFile[call.Callee.File] {
			if !callee.holds(call.Callee) {
				continue
			}
			if node := caller.callAt(at, callee); node != nil {
				named = true
				(&edge{caller: caller, callee: callee, node: node, followed: !callee.body.Syntax.Virtual}).link()
			}
		}
		for _, callee := range nearest {
			if !named && (callee != caller || len(nearest) == 1) {
				// No expression names a destructor.
				(&edge{caller: caller, callee: callee, followed: strings.Contains(callee.Name, "::~")}).link()
			}
		}
	}
}

// enteredAt returns the functions whose entry the profiler may report at a line.
func (l *accessLoader) enteredAt(at profile.Location) []*Function {
	if found := l.innermost(profile.Position{Location: at}); len(found) > 0 {
		return found
	}
	// Without a syntax tree a function's lines can leave out its signature.
	var next *Function
	for _, f := range l.byFile[at.File] {
		if f.StartLine > at.Line && (next == nil || f.StartLine < next.StartLine) {
			next = f
		}
	}
	if next == nil {
		return nil
	}
	next.extend(at)
	return []*Function{next}
}

func (e *edge) link() {
	e.caller.calls, e.callee.callers = append(e.caller.calls, e), append(e.callee.callers, e)
	e.caller.callees = append(e.caller.callees, e.callee)
}

func (f *Function) callAt(at profile.Position, callee *Function) *syntax.Node {
	if f.body == nil || callee.body == nil {
		return nil
	}
	return f.body.CallAt(at, callee.body.Syntax)
}

func (l *accessLoader) loadContexts(dir string) (map[uint32]*context, error) {
	wanted := map[int]bool{}
	for access := range l.ends {
		wanted[int(access.State)] = true
	}
	tree, err := profile.Load(dir, profile.LoopStatesFile, func(positions io.ReadSeeker) (*callpath.Tree, error) {
		return profile.Load(dir, profile.StatesFile, func(states io.ReadSeeker) (*callpath.Tree, error) {
			return callpath.Read(states, positions, wanted)
		})
	})
	if err != nil {
		return nil, err
	}
	contexts := make(map[uint32]*context, len(wanted))
	for access := range l.ends {
		if contexts[access.State] == nil {
			contexts[access.State] = l.contextOf(tree.Path(int(access.State)))
		}
	}
	return contexts, nil
}

// contextOf gives a context without a root for a path that is not known.
func (l *accessLoader) contextOf(path *callpath.Path) *context {
	if path == nil {
		return &context{}
	}
	c := &context{steps: path.Steps}
	if roots := l.graph.bySymbol[path.Root]; len(roots) == 1 {
		c.root = roots[0]
	}
	for i, step := range path.Steps {
		if step.Loop != nil {
			continue
		}
		e := l.graph.calls[step.Call]
		if e == nil {
			return &context{}
		}
		if len(c.calls) == 0 {
			c.root = e.caller
		}
		c.calls, c.marks = append(c.calls, e), append(c.marks, i+1)
	}
	return c
}

// place gives each end its function, its context and its meaning.
func (l *accessLoader) place(contexts map[uint32]*context) {
	type siteKey struct {
		instruction uint32
		owner       *Function
	}
	sites := map[siteKey]*site{}
	for access, e := range l.ends {
		e.context = contexts[access.State]
		at, placed := l.instructions.At(access.Instruction)
		owners := l.ownersOf(access.Instruction)
		// A member's default initializer lies outside the constructor that runs it.
		if last := e.context.last(); last != nil && (len(owners) == 0 || slices.Contains(owners, last)) {
			owners = []*Function{last}
		}
		for _, owner := range owners {
			if !placed || len(owners) > 1 && !owner.executed() {
				continue
			}
			key := siteKey{access.Instruction, owner}
			if sites[key] == nil {
				name := l.names[access.Instruction]
				found := l.accessAt(owner, at, l.writes[access.Instruction], name)
				sites[key] = &site{found, owner, at.Location, found.Name(), profile.IsElement(name)}
				if found.Name() == "" && owner.body == nil {
					sites[key].name = profile.SourceName(name) // with a syntax tree, that would be one of LLVM's
				}
			}
			if e.site != nil {
				e = new(*e) // the instances of a template share their positions
			}
			e.site = sites[key]
			owner.ends = append(owner.ends, e)
		}
	}
}
