package loops

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/ast"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/profile"
)

// A study holds the program and its run while the loops are judged.
type study struct {
	*run
	program   *ast.Program
	byName    map[string][]*ast.Function // methods and constructors, by unqualified name
	instances map[*Loop][]instance
	loopOf    map[*ast.Node]*Loop
	loops     []*Loop
	matched   map[profile.Location]bool
	// taken holds the names that our edits declare.
	taken map[takenName]*Loop
}

// An instance is a loop in one compiled function.
type instance struct {
	fn   *ast.Function
	node *ast.Node
	key  loopKey
}

func newStudy(program *ast.Program, r *run) *study {
	s := &study{
		run: r, program: program, byName: map[string][]*ast.Function{}, instances: map[*Loop][]instance{},
		loopOf: map[*ast.Node]*Loop{}, matched: map[profile.Location]bool{}, taken: map[takenName]*Loop{},
	}
	for _, f := range program.Functions {
		if f.Class != "" && !f.Lambda {
			s.byName[unqualified(f.Name)] = append(s.byName[unqualified(f.Name)], f)
		}
	}
	return s
}

func unqualified(name string) string {
	name, _, _ = strings.Cut(name[strings.LastIndex(name, ":")+1:], "<")
	return name
}

// unprofiled reports whether DiscoPoP leaves a function alone. It takes any
// linker name with one of these parts for the compiler's own, and so skips
// everything in an unnamed namespace.
func unprofiled(f *ast.Function) bool {
	return slices.ContainsFunc([]string{"_GLOBAL_", "pthread_", "__cx", "__clang", "__dp_"}, func(part string) bool { return strings.Contains(f.Symbol, part) })
}

// reachable returns the functions that main may call, at any depth.
func (s *study) reachable() map[*ast.Function]bool {
	found := map[*ast.Function]bool{}
	var visit func(*ast.Function)
	visit = func(f *ast.Function) {
		if f == nil || f.Body == nil || found[f] {
			return
		}
		found[f] = true
		for _, root := range append(slices.Clone(f.Inits), f.Body) {
			root.Walk(func(n *ast.Node) bool {
				visit(n.Func)
				if n.IsCall() || n.Is("CXXConstructExpr", "CXXTemporaryObjectExpr") {
					for _, target := range s.resolve(n, f) {
						visit(target)
					}
				}
				return true
			})
		}
	}
	for _, f := range s.program.Functions {
		if f.Symbol == "main" {
			visit(f)
		}
	}
	return found
}

// findLoops lists the loops that ran, and those that the profiler skips but main may reach.
func (s *study) findLoops() []*Loop {
	reachable := sync.OnceValue(s.reachable)
	byPlace := map[[3]int]*Loop{}
	for _, fn := range s.program.Functions {
		onLine := map[int][]*ast.Node{}
		var nodes []*ast.Node
		fn.Body.Walk(func(n *ast.Node) bool {
			if n.IsLoop() && n.Body() != nil && !n.RunsOnce() {
				nodes = append(nodes, n)
				onLine[fn.File.Line(n.Begin)] = append(onLine[fn.File.Line(n.Begin)], n)
			}
			return true
		})
		for _, n := range nodes {
			line := fn.File.Line(n.Begin)
			rank := slices.Index(onLine[line], n)
			count, ran := s.count(fn.File, onLine[line], rank)
			if !ran && (!unprofiled(fn) || !reachable()[fn]) {
				continue
			}
			place := [3]int{fn.File.ID, n.Begin, rank}
			l := byPlace[place]
			if l == nil {
				_, end := fn.File.Span(n)
				l = &Loop{
					FileID: fn.File.ID, Line: line, EndLine: fn.File.Line(max(end-1, n.Begin)), Function: fn.Name,
					Iterations: count.Total, Entries: count.Entries, longest: count.Maximum, offset: n.Begin,
				}
				byPlace[place] = l
				s.loops = append(s.loops, l)
			}
			s.loopOf[n] = l
			s.instances[l] = append(s.instances[l], instance{fn, n, loopKey{profile.Location{File: l.FileID, Line: line}, rank}})
		}
	}
	slices.SortStableFunc(s.loops, func(a, b *Loop) int { return cmp.Or(cmp.Compare(a.FileID, b.FileID), cmp.Compare(a.offset, b.offset)) })
	return s.loops
}

// count returns the iterations of the loop with the given rank among those on its line.
func (s *study) count(f *ast.File, sameLine []*ast.Node, rank int) (count profile.LoopRun, ran bool) {
	n := sameLine[rank]
	// The profiler names a loop after the first instruction that it repeats.
	first := n.Kid(-2)
	switch {
	case n.Is("CXXForRangeStmt"):
		first = n.Kid(4)
	case n.Is("ForStmt"):
		first = n.Kid(2)
	}
	if first == nil || n.Is("DoStmt") || first.Uncast().Is("IntegerLiteral", "CXXBoolLiteralExpr") {
		for first = n.Body(); first.Is("CompoundStmt") && first.Kid(0) != nil; {
			first = first.Kid(0)
		}
	}
	var at profile.Location
	for line := f.Line(first.Begin); line >= f.Line(n.Begin) && !ran; line-- {
		at = profile.Location{File: f.ID, Line: line}
		count, ran = s.counts[at]
	}
	if !ran {
		return count, s.executed.within(f, n.Body())
	}
	s.matched[at] = true
	// The counts of a nest on one line are added up. A guess at the outer loop's entries tells them apart.
	if len(sameLine) == 2 && sameLine[0].Holds(sameLine[1]) && count.Entries > 1 {
		entries := int64(1)
		for around := sameLine[0].Parent; around != nil && entries == 1; around = around.Parent {
			if l := s.loopOf[around]; l != nil && 2*l.Iterations <= count.Entries {
				entries = max(l.Iterations, 1)
			}
		}
		outer := count.Entries - entries
		count = []profile.LoopRun{{Total: outer, Entries: entries}, {Total: count.Total - outer, Entries: outer}}[rank]
	}
	count.Maximum = max(count.Maximum, count.Total/max(count.Entries, 1))
	return count, count.Total > 0 || s.executed.within(f, n.Body())
}

// unmatchedFiles returns the files with a loop that ran, but that the syntax tree lacks.
func (s *study) unmatchedFiles() []int {
	files := map[int]bool{}
	for at, count := range s.counts {
		covered := slices.ContainsFunc(s.loops, func(l *Loop) bool { return l.FileID == at.File && l.Line <= at.Line && at.Line <= l.EndLine })
		// The compiler makes loops of its own, to fill arrays.
		if f := s.files[at.File]; f != nil {
			begin, end := f.LineBounds(at.Line)
			covered = covered || slices.ContainsFunc(s.program.Functions, func(fn *ast.Function) bool { return fn.File == f }) &&
				!bytes.Contains(f.Text[begin:end], []byte("for")) && !bytes.Contains(f.Text[begin:end], []byte("while"))
		}
		if at.Known() && count.Total > 0 && !s.matched[at] && !covered {
			files[at.File] = true
		}
	}
	return slices.Sorted(maps.Keys(files))
}

// resolve returns the project's functions that a call or construction in fn may run.
func (s *study) resolve(n *ast.Node, fn *ast.Function) []*ast.Function {
	if !n.IsCall() {
		class := n.Type.Class()
		i := slices.IndexFunc(s.byName[class], func(f *ast.Function) bool { return f.Type == n.Op })
		if i < 0 {
			return nil
		}
		return s.byName[class][i : i+1]
	}
	callee := n.Callee()
	f := callee.Func
	switch {
	case f != nil && f.Virtual:
		all := slices.DeleteFunc(slices.Clone(s.byName[unqualified(f.Name)]), func(g *ast.Function) bool { return len(g.Params) != len(n.Args()) })
		if entered := s.entered(n, fn, all); len(entered) > 0 {
			return entered
		}
		return all
	case f != nil && f.Body != nil:
		return []*ast.Function{f}
	case callee.Var != nil || !callee.Is("DeclRefExpr", "MemberExpr"):
		return s.enteredUnnamed(n, fn, len(n.Args()))
	case callee.Name == "operator()" && n.Kid(1) != nil && n.Kid(1).Type.Class() == "function":
		return s.enteredUnnamed(n, fn, len(n.Args())-1)
	}
	return nil
}

// enteredUnnamed returns what the profiler saw a call through a pointer enter.
func (s *study) enteredUnnamed(n *ast.Node, fn *ast.Function, params int) []*ast.Function {
	line := fn.File.Line(n.Begin)
	return slices.DeleteFunc(s.entered(n, fn, s.program.Functions), func(f *ast.Function) bool {
		return f == fn || unprofiled(fn) || unprofiled(f) || len(f.Params) != params || fn.Body.Any(func(m *ast.Node) bool {
			return m.IsCall() && m.Callee().Func == f && fn.File.Line(m.Begin) == line
		})
	})
}

// entered picks the functions that were entered from the lines of the call n.
// Where the profiler cannot tell, a function counts as entered.
func (s *study) entered(n *ast.Node, fn *ast.Function, among []*ast.Function) []*ast.Function {
	found := slices.DeleteFunc(slices.Clone(among), func(f *ast.Function) bool { return !unprofiled(f) && !unprofiled(fn) })
	for line := fn.File.Line(n.Begin); line <= fn.File.Line(n.End); line++ {
		for _, start := range s.calls[profile.Location{File: fn.File.ID, Line: line}] {
			for _, f := range among {
				if f.File.ID == start.File && f.File.Line(f.Begin) <= start.Line && start.Line <= f.File.Line(f.Body.End) && !slices.Contains(found, f) {
					found = append(found, f)
				}
			}
		}
	}
	slices.SortStableFunc(found, func(a, b *ast.Function) int {
		return cmp.Or(cmp.Compare(a.File.ID, b.File.ID), cmp.Compare(a.Begin, b.Begin))
	})
	return found
}
