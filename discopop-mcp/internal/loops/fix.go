package loops

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/ast"
)

// A clause is one variable in one of OpenMP's clauses.
type clause struct {
	kind     string // private, firstprivate, lastprivate, linear, reduction or if
	modifier string // a reduction's operator
	item     string
}

// A fix solves one finding, with a clause, edits of the source, or both.
type fix struct {
	clauses       []clause
	before, after []string // statements around the loop
	splices       []splice
	atomic        bool
	// bulky tells that each thread gets a copy of unknown size on its stack.
	bulky bool
}

func (f fix) plain() bool { return len(f.before)+len(f.after)+len(f.splices) == 0 }

func byClause(kind, modifier, item string) fix { return fix{clauses: []clause{{kind, modifier, item}}} }

// maxCopiedElements bounds an array that each thread copies to its stack.
const maxCopiedElements = 1 << 17

// clauseName returns the name by which a clause can list the group's variable, or "".
// Only a whole variable or a member of *this will do, and only where the loop itself names it.
func (q *inquiry) clauseName(g *group) (name string, variable *ast.Var, rest []access.Step) {
	w := g.write
	if w.Fresh || slices.ContainsFunc(g.all, func(a *access.Access) bool { return a.Remote }) {
		return "", nil, nil
	}
	if w.Root != access.This && (w.Root.ThreadLocal || !q.inScope(w.Root)) {
		return "", nil, nil
	}
	if w.Root != access.This {
		return w.Root.Name, w.Root, w.Path
	}
	if len(w.Path) == 0 {
		return "", nil, nil
	}
	q.Loop.Walk(func(n *ast.Node) bool {
		if n.Is("MemberExpr") && n.Name == w.Path[0].Field && n.Kid(0).Bare().Is("CXXThisExpr") {
			variable = n.Var
		}
		return variable == nil
	})
	if variable == nil {
		return "", nil, nil
	}
	return variable.Name, variable, w.Path[1:]
}

// privatizeSingle reports a value that each iteration sets before it uses it.
func (q *inquiry) privatizeSingle(g *group) {
	live, seen := q.liveAfter(g)
	if g.write.Root.ThreadLocal && !live {
		return
	}
	always := slices.ContainsFunc(g.members, func(a *access.Access) bool { return a.Write && q.AlwaysAssigned(a) })
	name, variable, rest := q.clauseName(g)
	var fixes []fix
	switch {
	case name == "" || !q.ownsAllWrites(g, rest):
	case live && always && len(rest) == 0:
		fixes = append(fixes, byClause("lastprivate", "", name))
	case live && always:
		fixes = append(fixes, fix{clauses: []clause{{"firstprivate", "", name}, {"lastprivate", "", name}}})
	case live && len(rest) == 0 && q.keepsLastIndex(g):
		fixes = append(fixes, byClause("reduction", "max", name))
	case live:
	case len(rest) == 0 && (variable.Type.IsNumber() || variable.Type.IsPointer()), q.selfContained(g) && variable.Type.IsArray():
		fixes = append(fixes, byClause("private", "", name))
	default:
		fixes = append(fixes, byClause("firstprivate", "", name))
	}
	f := q.explainTemporary(g, live, always, fixes)
	f.fixes, f.lostIfPrivate, f.sometimes = fixes, seen, !always
}

// keepsLastIndex reports whether the loop only stores its rising counter in a
// variable that starts no higher, so that the last value is the largest.
// The general clause, lastprivate(conditional:), gives wrong values with clang 19.
func (q *inquiry) keepsLastIndex(g *group) bool {
	v, h := g.write.Root, q.Header
	literal := func(n *ast.Node) bool { return access.Literal(n) != 0 || n.Uncast().Is("IntegerLiteral") }
	return h.Step > 0 && literal(h.Start) && literal(v.Init) && access.Literal(v.Init) <= access.Literal(h.Start) &&
		!v.Static && v.Type.IsInteger() && !strings.Contains(string(v.Type), "unsigned") && len(q.assignments(v)) == len(g.members) &&
		v.Decl.Parent.Parent == q.Loop.Parent &&
		every(g.members, func(a *access.Access) bool { return a.Write && a.Assignment.Kid(1).Variable() == h.Counter })
}

// ownsAllWrites reports whether copying the group's whole variable, of which rest is a part, loses no result.
func (q *inquiry) ownsAllWrites(g *group, rest []access.Step) bool {
	if len(rest) == 0 {
		return true
	}
	whole := &access.Ref{Root: g.write.Root, Path: g.write.Path[:len(g.write.Path)-len(rest)]}
	return !slices.ContainsFunc(rest, func(s access.Step) bool { return s.Pointer }) && every(q.Accesses, func(a *access.Access) bool {
		if !a.Meets(whole) {
			return true
		}
		return !a.Remote && (!a.Write || slices.Contains(g.members, a) || a.Update == "" && !q.FollowsCounter(a.Ref) && q.leaves[a] == q.leaves[g.write])
	})
}

// selfContained reports whether no iteration reads a part of the variable that was set before the loop.
func (q *inquiry) selfContained(g *group) bool {
	return every(q.Accesses, func(a *access.Access) bool {
		return a.Root != g.write.Root || a.Write || !q.enters[a] && slices.ContainsFunc(g.members, func(w *access.Access) bool {
			return w.Write && w.Guard == nil && w.Meets(a.Ref) && q.sameRange(w, a)
		})
	})
}

// sameRange reports whether the write plainly covers the read.
func (q *inquiry) sameRange(w, r *access.Access) bool {
	if r.Covered || w.Library == "memset" {
		return true
	}
	filled, used := q.Sweep(w), q.Sweep(r)
	return filled != nil && used != nil && len(w.Path) == 1 && filled.Header.Test == used.Header.Test &&
		ast.Same(filled.Header.Start, used.Header.Start) && ast.Same(filled.Header.Bound, used.Header.Bound)
}

// privatizeBuffer reports an array or container that each iteration fills and then uses.
func (q *inquiry) privatizeBuffer(g *group) {
	live, seen := q.liveAfter(g)
	if g.write.Root.ThreadLocal && !live {
		return
	}
	name, variable, rest := q.clauseName(g)
	var fixes []fix
	switch {
	case name == "":
	case q.ownsAllWrites(g, rest):
		count, known := elements(variable.Type)
		var f fix
		if !variable.Type.IsArray() || !q.selfContained(g) || live {
			f.clauses = append(f.clauses, clause{"firstprivate", "", name})
		} else {
			f.clauses = append(f.clauses, clause{"private", "", name})
		}
		if live {
			f.clauses = append(f.clauses, clause{"lastprivate", "", name})
		}
		if (!known || count <= maxCopiedElements) && (!live || g.members[0].Guard == nil) {
			fixes = append(fixes, f)
		}
	case !live:
		if f, ok := q.ownBuffer(g); ok {
			fixes = append(fixes, f)
		}
	}
	f := q.explainScratch(g, live, fixes)
	f.fixes, f.lostIfPrivate = fixes, seen
}

// ownBuffer replaces scratch memory behind a pointer with an array that a clause can make private.
func (q *inquiry) ownBuffer(g *group) (fix, bool) {
	w := g.write
	var base *ast.Node
	q.Loop.Body().Walk(func(n *ast.Node) bool {
		if n.Is("DeclRefExpr") && n.Var == w.Root {
			base = n
		}
		return base == nil
	})
	element := find(g.members, func(a *access.Access) bool { return a.Library == "" })
	if base == nil || len(w.Path) != 1 || element == nil || !element.Node.Type.IsNumber() || q.Writes(&access.Ref{Root: w.Root}) ||
		slices.ContainsFunc(g.all, func(a *access.Access) bool { return q.enters[a] }) {
		return fix{}, false
	}
	length := q.extent(g, base)
	if length == "" {
		return fix{}, false
	}
	local := q.newName(w.Root.Name, "private")
	f := byClause("private", "", local)
	f.before = []string{fmt.Sprintf("%s %s[%s];", element.Node.Type.Plain(), local, length)}
	var ok bool
	f.splices, ok = q.rename(base, local)
	return f, ok
}

// linear returns the clause for a variable that every iteration raises by the same constant.
func (q *inquiry) linear(g *group) (fix, bool) {
	name, variable, rest := q.clauseName(g)
	if name == "" || len(rest) > 0 || variable.Field || q.Header.Flaw != "" || !variable.Type.IsInteger() && !variable.Type.IsPointer() {
		return fix{}, false
	}
	var step int64
	for _, a := range g.members {
		if a.Write && (a.Step == 0 || a.Guard != nil || a.In != nil) {
			return fix{}, false
		}
		step += a.Step
	}
	if step != 1 {
		name += fmt.Sprintf(":%d", step)
	}
	return byClause("linear", "", name), step != 0
}

func lastWord(name string) string {
	name = strings.TrimRight(name, "[]")
	return name[strings.LastIndexAny(name, ".>*")+1:]
}
