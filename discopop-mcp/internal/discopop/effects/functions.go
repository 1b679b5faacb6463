package effects

import (
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/effects/memory"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
)

// A Function is one that was compiled with instrumentation.
type Function struct {
	Name               string // with its scopes and, in C++, its parameters
	File               int
	StartLine, EndLine int

	symbols []string // a constructor or destructor has several
	parts   signature
	body    *memory.Function // nil without a syntax tree
	facts   facts

	callees  []*Function // that the code names, or that it was seen to call
	calls    []*edge     // that happened
	callers  []*edge
	fromRoot bool // code without instrumentation entered it
	ends     []*end
}

func (f *Function) isMain() bool { return f.Name == "main" }

func (f *Function) executed() bool { return f.fromRoot || len(f.callers) > 0 || len(f.ends) > 0 }

// A callGraph is what Data.xml says about calls, all of which stay within a translation unit.
type callGraph struct {
	calls    map[uint32]*edge // by instruction
	byID     map[string]*Function
	bySymbol map[string][]*Function
}

type functionKey struct {
	file int
	name string
}

// loadFunctions reads Data.xml. A function that several units compile, as from a header, counts once.
func (x *Index) loadFunctions(dir string) (*callGraph, error) {
	type compiled struct {
		node  profile.Node
		lines Function
		calls []profile.NodeCall
	}
	var all []*compiled
	names := map[string]string{}
	err := profile.ScanNodes(dir, func(node profile.Node) {
		if node.Name != "" {
			names[node.ID] = node.Name
		}
		if node.Type == profile.FunctionNode {
			all = append(all, &compiled{node: node})
		}
		if len(all) == 0 || node.Type == profile.StubNode {
			return
		}
		current := all[len(all)-1]
		current.calls = append(current.calls, node.Calls...)
		current.lines.facts.fileIO = current.lines.facts.fileIO || node.PerformsFileIO
		for _, at := range append(node.Lines, node.Start, node.End) {
			current.lines.extend(at)
		}
	})
	if err != nil {
		return nil, err
	}
	graph := &callGraph{calls: map[uint32]*edge{}, byID: map[string]*Function{}, bySymbol: map[string][]*Function{}}
	inFile := map[functionKey]*Function{}
	for _, c := range all {
		key := functionKey{c.lines.File, profile.FunctionName(c.node.Name)}
		f := inFile[key]
		if f == nil {
			f = new(c.lines)
			f.Name, inFile[key] = key.name, f
			f.parts = signatureOf(c.node.Name, f.Name)
			x.functions, x.byFile[f.File] = append(x.functions, f), append(x.byFile[f.File], f)
		}
		if !slices.Contains(f.symbols, c.node.Name) {
			f.symbols = append(f.symbols, c.node.Name)
			graph.bySymbol[c.node.Name] = append(graph.bySymbol[c.node.Name], f)
		}
		graph.byID[c.node.ID] = f
	}
	for _, c := range all {
		caller := graph.byID[c.node.ID]
		for _, call := range c.calls {
			if callee := graph.named(names[call.Stub], caller.File); callee != nil {
				graph.calls[call.Instruction] = &edge{caller: caller, callee: callee, followed: true}
				caller.callees = append(caller.callees, callee)
			}
		}
	}
	return graph, nil
}

// named returns the function of a linker name. Of several static ones, it is the one in the caller's file.
func (g *callGraph) named(symbol string, file int) *Function {
	for _, f := range g.bySymbol[symbol] {
		if f.File == file || len(g.bySymbol[symbol]) == 1 {
			return f
		}
	}
	return nil
}

// extend widens the function's lines to hold a place in its file.
func (f *Function) extend(at profile.Location) {
	switch {
	case !at.Known():
	case f.File == 0:
		f.File, f.StartLine, f.EndLine = at.File, at.Line, at.Line
	case f.File == at.File:
		f.StartLine, f.EndLine = min(f.StartLine, at.Line), max(f.EndLine, at.Line)
	}
}

// attachSyntax gives the functions their bodies, and the lines of their whole definitions.
func (x *Index) attachSyntax(program *syntax.Program) {
	byName := map[functionKey]*Function{}
	for _, f := range x.functions {
		byName[functionKey{f.File, f.Name}] = f
	}
	for _, syntax := range program.Functions {
		first, last := memory.Lines(syntax)
		f := byName[functionKey{syntax.File.ID, profile.FunctionName(syntax.Symbol)}]
		if syntax.Lambda && (f == nil || f.EndLine < first || f.StartLine > last) {
			f = x.lambdaAt(syntax.File.ID, first, last) // the dump may number lambdas otherwise than the compiler
		}
		// A source that was edited since no longer fits its tree.
		if f == nil || !syntax.Body.EndsInMacro && !syntax.File.Spells(syntax.Body.End-1, "}") || f.EndLine < first || f.StartLine > last {
			continue
		}
		x.bySyntax[syntax] = f
		if f.body == nil {
			f.body, f.StartLine, f.EndLine = memory.Read(syntax), min(first, f.StartLine), max(last, f.EndLine)
			if strings.Contains(syntax.Name, "::") && len(syntax.Inits) > 0 {
				f.StartLine, f.EndLine = first, last // not those of the class's member initializers
			}
		}
	}
	slices.SortStableFunc(x.functions, compareFunctions)
}

func (x *Index) lambdaAt(file, first, last int) *Function {
	var widest *Function
	for _, f := range x.byFile[file] {
		if f.body == nil && strings.Contains(f.Name, "operator()") && first <= f.StartLine && f.EndLine <= last &&
			(widest == nil || f.EndLine-f.StartLine > widest.EndLine-widest.StartLine) {
			widest = f
		}
	}
	return widest
}

// innermost returns the smallest functions that hold a position: several for the instances of a template.
// A position without a column is in every function that has a part of its line.
func (x *Index) innermost(at profile.Position) []*Function {
	var found []*Function
	var smallest [2]int
	for _, f := range x.byFile[at.File] {
		if at.Line < f.StartLine || at.Line > f.EndLine {
			continue
		}
		size := [2]int{f.EndLine - f.StartLine}
		if f.body != nil && at.Column > 0 {
			if !memory.Holds(f.body.Syntax, at) {
				continue
			}
			size[1] = f.body.Syntax.Body.End - f.body.Syntax.Begin
		}
		switch order := slices.Compare(size[:], smallest[:]); {
		case found == nil || order < 0:
			found, smallest = []*Function{f}, size
		case order == 0:
			found = append(found, f)
		}
	}
	return found
}

// holds reports whether a line is one of the function's.
func (f *Function) holds(at profile.Location) bool {
	return f.File == at.File && f.StartLine <= at.Line && at.Line <= f.EndLine
}
