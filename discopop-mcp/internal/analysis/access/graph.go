package access

import (
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
)

// Places are sorted by [evidence.Place.Compare].
type Places []evidence.Place

// NewPlaces sorts a copy of the lists.
func NewPlaces(lists ...[]evidence.Place) Places {
	return slices.SortedFunc(slices.Values(slices.Concat(lists...)), evidence.Place.Compare)
}

// Within reports whether one of the places lies in n.
func (p Places) Within(f *syntax.File, n *syntax.Node) bool {
	i, _ := slices.BinarySearchFunc(p, f.Place(n.Begin), evidence.Place.Compare)
	return i < len(p) && p[i].Compare(f.Place(max(n.End, n.Begin+1))) < 0
}

// A Graph tells which functions a call may run, from the syntax and from the calls that a run made.
type Graph struct {
	program *syntax.Program
	methods map[string][]*syntax.Function       // with constructors, by unqualified name
	calls   map[evidence.Place][]evidence.Place // by the line of the call
	traced  map[string]bool
}

// NewGraph indexes a program and its run.
func NewGraph(program *syntax.Program, ev *evidence.Evidence) *Graph {
	g := &Graph{program, map[string][]*syntax.Function{}, map[evidence.Place][]evidence.Place{}, map[string]bool{}}
	for _, f := range program.Functions {
		if f.Class != "" && !f.Lambda {
			g.methods[unqualified(f.Name)] = append(g.methods[unqualified(f.Name)], f)
		}
	}
	for _, call := range ev.Calls {
		call.Site.Column = 0
		g.calls[call.Site] = append(g.calls[call.Site], call.Callee)
	}
	for _, symbol := range ev.Traced {
		g.traced[symbol] = true
	}
	return g
}

func unqualified(name string) string {
	name, _, _ = strings.Cut(name[strings.LastIndex(name, ":")+1:], "<")
	return name
}

// Traced reports whether the evidence lists all that ran in f.
func (g *Graph) Traced(f *syntax.Function) bool { return g.traced[f.Symbol] }

// Resolve is a [Resolver]. Of the targets of a virtual call it keeps those that ran, if any did.
func (g *Graph) Resolve(n *syntax.Node, fn *syntax.Function) []*syntax.Function {
	if !n.IsCall() {
		constructors := g.methods[n.Type.Class()]
		if i := slices.IndexFunc(constructors, func(f *syntax.Function) bool { return f.Type == n.Op }); i >= 0 && n.Is("CXXConstructExpr", "CXXTemporaryObjectExpr") {
			return constructors[i : i+1]
		}
		return nil
	}
	callee := n.Callee()
	switch f := callee.Func; {
	case f != nil && f.Virtual:
		all := g.Overriders(n)
		if ran := keep(all, func(f *syntax.Function) bool { return g.entered(n, fn, f) || g.Traced(fn) && !g.Traced(f) }); len(ran) > 0 {
			return ran
		}
		return all
	case f != nil && f.Body != nil:
		return []*syntax.Function{f}
	case callee.Var != nil || !callee.Is("DeclRefExpr", "MemberExpr"):
		return g.throughPointer(n, fn, len(n.Args()))
	case callee.Name == "operator()" && n.Kid(1) != nil && n.Kid(1).Type.Class() == "function":
		return g.throughPointer(n, fn, len(n.Args())-1)
	}
	return nil
}

// Overriders returns all the methods that a virtual call may run.
func (g *Graph) Overriders(call *syntax.Node) []*syntax.Function {
	return keep(g.methods[unqualified(call.Callee().Func.Name)], func(f *syntax.Function) bool { return len(f.Params) == len(call.Args()) })
}

func keep(all []*syntax.Function, wanted func(*syntax.Function) bool) []*syntax.Function {
	return slices.DeleteFunc(slices.Clone(all), func(f *syntax.Function) bool { return !wanted(f) })
}

// throughPointer returns what the run entered from the line of n, and no other call on that line names.
func (g *Graph) throughPointer(n *syntax.Node, fn *syntax.Function, params int) []*syntax.Function {
	return keep(g.program.Functions, func(f *syntax.Function) bool {
		return f != fn && len(f.Params) == params && g.entered(n, fn, f) && !fn.Body.Any(func(m *syntax.Node) bool {
			return m.IsCall() && m.Callee().Func == f && fn.File.Line(m.Begin) == fn.File.Line(n.Begin)
		})
	})
}

func (g *Graph) entered(call *syntax.Node, fn, callee *syntax.Function) bool {
	for line := fn.File.Line(call.Begin); line <= fn.File.Line(call.End); line++ {
		for _, at := range g.calls[evidence.Place{File: fn.File.Path, Line: line}] {
			if f := callee.File; f.Path == at.File && f.Line(callee.Begin) <= at.Line && at.Line <= f.Line(callee.Body.End) {
				return true
			}
		}
	}
	return false
}

// Callees returns the functions that n, a node of fn, runs, without those that the run is known not to have entered there.
// A lambda counts where it is passed on, since a library may call it.
func (g *Graph) Callees(n *syntax.Node, fn *syntax.Function) []*syntax.Function {
	targets := g.Resolve(n, fn)
	if n.Is("LambdaExpr") && n.Func != nil && !n.Parent.Is("VarDecl") && !n.Parent.Parent.Is("VarDecl") {
		n, targets = n.Parent, []*syntax.Function{n.Func}
	}
	return keep(targets, func(f *syntax.Function) bool { return !g.Traced(fn) || !g.Traced(f) || g.entered(n, fn, f) })
}

// Reach walks root, a node of fn, and each function that is called or named where visit returns true.
func (g *Graph) Reach(fn *syntax.Function, root *syntax.Node, visit func(*syntax.Node) bool) {
	seen := map[*syntax.Function]bool{}
	var walk func(*syntax.Function, ...*syntax.Node)
	walk = func(fn *syntax.Function, roots ...*syntax.Node) {
		for _, root := range roots {
			root.Walk(func(n *syntax.Node) bool {
				if !visit(n) {
					return false
				}
				for _, f := range append(slices.Clip(g.Resolve(n, fn)), n.Func) {
					if f != nil && f.Body != nil && !seen[f] {
						seen[f] = true
						walk(f, append(slices.Clip(f.Inits), f.Body)...)
					}
				}
				return true
			})
		}
	}
	walk(fn, root)
}

// Loops returns the loops of a function in order, without those of its lambdas.
func Loops(fn *syntax.Function) (all []*syntax.Node) {
	fn.Body.Walk(func(n *syntax.Node) bool {
		if n.IsLoop() && n.Body() != nil && !n.RunsOnce() {
			all = append(all, n)
		}
		return true
	})
	return all
}
