package effects

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/effects/memory"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
)

// facts is what a function's code says, whether it ran or not.
type facts struct {
	known      bool
	fileIO     bool
	unprofiled []string
	references []reference
	variables  map[string]*syntax.Var // only for a function without a body
}

// A reference is a mention of a global.
type reference struct {
	memory.Place
	line   int
	access Access
}

func (x *Index) attachFacts(export *profile.Export, graph *callGraph) {
	for _, g := range export.Globals {
		x.globals[g.Name] = &syntax.Var{Name: g.Name, Static: true}
		if g.Const {
			x.globals[g.Name].Type = "const "
		}
	}
	constructors := map[string][]*Function{}
	for _, f := range x.functions {
		if f.body != nil && f.body.Syntax.Class != "" && strings.HasSuffix(f.body.Syntax.Name, "::"+f.body.Syntax.Class) {
			constructors[f.body.Syntax.Class] = append(constructors[f.body.Syntax.Class], f)
		}
	}
	for _, f := range x.functions {
		if f.body != nil {
			f.facts = facts{known: true}
			f.noteReferences()
			x.noteCalls(f, constructors)
		}
	}
	for _, exported := range export.Functions {
		// The export mixes up functions of one name.
		if f := graph.byID[exported.ID]; f != nil && !f.facts.known && exported.HasFacts && len(graph.bySymbol[exported.Name]) == 1 {
			x.copyFacts(f, exported)
		}
	}
}

func (f *Function) noteReferences() {
	note := func(p memory.Place, n *syntax.Node, access Access) {
		switch v := p.Root; {
		case v == nil || !v.Static:
		case v.Library:
			f.facts.fileIO = f.facts.fileIO || slices.Contains(standardStreams, v.Name)
		default:
			f.facts.references = append(f.facts.references, reference{p, f.body.Syntax.File.Line(n.Begin), access})
		}
	}
	for _, a := range f.body.Accesses {
		note(a.Place, a.Node, accessOf(a.Write))
	}
	for _, use := range f.body.Escapes {
		access := Unknown
		if memory.OnlyReads(use) {
			access = Read
		}
		note(memory.Place{Root: use.Var}, use, access)
	}
}

func accessOf(write bool) Access {
	if write {
		return Write
	}
	return Read
}

func (x *Index) noteCalls(f *Function, constructors map[string][]*Function) {
	for _, lambda := range f.body.Lambdas {
		if callee := x.bySyntax[lambda]; callee != nil {
			f.callees = append(f.callees, callee)
		}
	}
	for _, call := range f.body.Calls {
		own := constructors[call.Type.Class()]
		switch callee := x.bySyntax[call.Callee().Func]; {
		case call.IsCall() && callee != nil:
			f.callees = append(f.callees, callee)
			if callee.body.Syntax.Virtual {
				f.callees = append(f.callees, x.overriders(callee)...)
			}
		case call.Is("CXXConstructExpr", "CXXTemporaryObjectExpr") && len(own) > 0:
			for _, constructor := range own {
				if constructor.body.Syntax.Type == call.Op {
					f.callees = append(f.callees, constructor)
				}
			}
		default:
			// What the compiler wrote has no syntax tree, but may be instrumented all the same.
			name := unprofiledName(call)
			if name != "" && !slices.ContainsFunc(f.callees, func(c *Function) bool { return c.body == nil && c.parts.own() == name }) {
				f.facts.unprofiled = append(f.facts.unprofiled, name)
			}
			f.facts.fileIO = f.facts.fileIO || performsFileIO(call)
		}
	}
}

// overriders returns the methods that a virtual call may reach: those of the same name and type.
func (x *Index) overriders(method *Function) []*Function {
	key := func(syntax *syntax.Function) string {
		return strings.TrimPrefix(syntax.Name, syntax.Class) + syntax.Type
	}
	return slices.DeleteFunc(slices.Clone(x.functions), func(f *Function) bool {
		return f.body == nil || key(f.body.Syntax) != key(method.body.Syntax)
	})
}

// copyFacts takes the export's word for a function whose source has changed, or that the compiler wrote.
func (x *Index) copyFacts(f *Function, exported profile.ExportFunction) {
	f.facts.known, f.facts.variables = true, map[string]*syntax.Var{}
	for _, local := range exported.Locals {
		v := cmp.Or(f.facts.variables[local.Name], &syntax.Var{Name: local.Name})
		v.Static = v.Static || local.Static
		if local.Pointer {
			v.Type = "*"
		}
		f.facts.variables[local.Name] = v
	}
	for _, param := range exported.Params {
		f.facts.variables[param.Name] = &syntax.Var{Name: param.Name, Param: true}
		if param.Reachable {
			f.facts.variables[param.Name].Type = "*"
		}
	}
	for _, ref := range exported.GlobalRefs {
		access, known := map[string]Access{"write": Write, "read": Read}[ref.Access]
		if !known {
			access = Unknown
		}
		f.facts.references = append(f.facts.references, reference{memory.Place{Root: x.global(ref.Name)}, ref.Line, access})
	}
	f.facts.unprofiled = slices.DeleteFunc(slices.Clone(exported.UnprofiledCalls), access.IsPure)
}

func (x *Index) global(name string) *syntax.Var {
	return cmp.Or(x.globals[name], &syntax.Var{Name: name, Static: true})
}

// accessAt says what an instruction of f touches. name is the profiler's name for it, or "".
func (x *Index) accessAt(f *Function, at profile.Position, write bool, name string) memory.Access {
	if f.body != nil && at.File == f.File {
		if at.Column == 0 && write && f.body.Syntax.File.Line(f.body.Syntax.Begin) == at.Line && profile.SourceName(name) != memory.This.Name {
			return memory.Access{Place: memory.Temporary, Write: true} // the function stores its arguments
		}
		if access, found := f.body.At(at, write, name); found {
			return access
		}
	}
	return memory.Access{Place: x.placeNamed(f, at, write, name), Write: write}
}

// placeNamed goes by the name alone.
func (x *Index) placeNamed(f *Function, at profile.Position, write bool, name string) memory.Place {
	base, source := profile.BaseName(name), profile.SourceName(name)
	v := f.facts.variables[source]
	if f.body != nil {
		v = f.body.Variable(source)
	}
	switch {
	case source == memory.This.Name:
		return memory.Place{Root: memory.This, Depth: 1}
	case strings.HasPrefix(base, "_Z") || strings.HasPrefix(base, f.Name+"."):
		return memory.Place{Root: x.global(source)}
	case v != nil && !v.Static && (v.Type.IsPointer() || v.Type.IsReference()):
		return memory.Place{Root: v, Depth: 1}
	case v != nil:
		return memory.Place{Root: v}
	case !f.facts.known:
		return memory.Place{}
	case x.globals[source] != nil:
		return memory.Place{Root: x.globals[source]}
	case base == "retval" || base == "agg.result" || memory.IsTemporary(name):
		return memory.Temporary
	case base == "*" || base == "":
		return f.onlyGlobal(at.Line, accessOf(write))
	}
	return memory.Place{}
}

// onlyGlobal returns the global that a line accesses in that way, if there is just one.
func (f *Function) onlyGlobal(line int, access Access) memory.Place {
	var found memory.Place
	for _, ref := range f.facts.references {
		if ref.line == line && ref.access == access {
			if found.Root != nil && found.Name() != ref.Name() {
				return memory.Place{}
			}
			found = ref.Place
		}
	}
	return found
}
