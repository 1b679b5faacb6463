package scaling

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

const cacheLine = 64

// A slot is memory that one thread writes, less than a cache line from what the next one writes:
//
//	sum[omp_get_thread_num()] += x;
//	count[i]++; // under schedule(static, 1)
type slot struct {
	name string
	fn   *syntax.Function
	// target is what is written. It is element, or a part of it, unless a pointer or reference leads there.
	target, element *syntax.Node
	// dealer is the loop construct whose schedule puts the threads side by side, or nil.
	dealer *construct
}

// slotWrittenBy returns the slot that an assignment writes, or nil.
func (a *accountant) slotWrittenBy(fn *syntax.Function, n *syntax.Node) *slot {
	target := n.Written()
	if target == nil {
		return nil
	}
	for part := target; part != nil; part = a.container(part) {
		array, index := part.Subscript()
		if array == nil {
			continue
		}
		size := a.sizeOf(part.Type)
		if size == 0 || size >= cacheLine || a.isPrivate(array) {
			return nil
		}
		s := &slot{name: fn.File.Source(array), fn: fn, target: target, element: part}
		if a.isThreadNumber(fn, index, 0) {
			return s
		}
		if c := a.around(n).within("for"); c != nil && c.stmt.IsLoop() && index.Variable() != nil && index.Variable() == access.ParseHeader(c.stmt).Counter {
			if chunk := a.neighboursPerThread(c); chunk > 0 && chunk*size < cacheLine {
				s.dealer = c
				return s
			}
		}
	}
	return a.sectionSlot(fn, target)
}

// container returns the object of which n is a member or an element, seeing through a local pointer or reference.
func (a *accountant) container(n *syntax.Node) *syntax.Node {
	if array, _ := n.Subscript(); array != nil {
		return array
	}
	if v := n.Variable(); v != nil && !v.Static && !v.Param && (v.Type.IsReference() || v.Type.IsPointer()) {
		return v.Init.Uncast()
	}
	if n.Is("MemberExpr") || n.IsOp("*", "&") && len(n.Kids) == 1 {
		return n.Kid(0).Bare()
	}
	return nil
}

// sectionSlot finds variables that lie side by side, and that different sections write.
func (a *accountant) sectionSlot(fn *syntax.Function, target *syntax.Node) *slot {
	section := a.around(target).within("section")
	if section == nil || section.outer == nil || a.isPrivate(target) {
		return nil
	}
	isNeighbour := func(n *syntax.Node) bool {
		other := n.Written()
		if other == nil || section.stmt.Holds(n) || syntax.Same(other, target) || a.isPrivate(other) {
			return false
		}
		if target.Is("MemberExpr") && other.Is("MemberExpr") {
			size := a.sizeOf(target.Kid(0).Bare().Type)
			return syntax.Same(target.Kid(0), other.Kid(0)) && size > 0 && size <= cacheLine
		}
		v, w := target.Variable(), other.Variable()
		return v != nil && w != nil && v.Owner == w.Owner && v.Static == w.Static
	}
	if !section.outer.stmt.Any(isNeighbour) {
		return nil
	}
	return &slot{name: fn.File.Source(target), fn: fn, target: target, element: target}
}

// neighboursPerThread returns how many consecutive iterations one thread gets, or 0 for many.
func (a *accountant) neighboursPerThread(c *construct) int {
	kind, chunk := c.schedule()
	bound := access.ParseHeader(c.stmt).Bound
	switch trips := int(a.bodyOf(c.fn, c.stmt).Trips); {
	case chunk != 0 && kind != "guided":
		return max(chunk, 0)
	case kind == "dynamic", derivesFrom(c.fn, bound, "omp_get_max_threads"), derivesFrom(c.fn, bound, "omp_get_num_threads"):
		return 1
	default:
		return (trips + a.Threads - 1) / a.Threads
	}
}

// derivesFrom reports whether n calls a function, or is a variable that fn sets to its result.
func derivesFrom(fn *syntax.Function, n *syntax.Node, function string) bool {
	calls := func(n *syntax.Node) bool { return n.Uncast().Is("CallExpr") && n.Uncast().Callee().Name == function }
	v := n.Uncast().Variable()
	return calls(n) || v != nil && (calls(v.Init) || fn.Body.Any(func(m *syntax.Node) bool {
		return m.IsOp("=") && m.Kid(0).Variable() == v && calls(m.Kid(1))
	}))
}

// isThreadNumber also follows a parameter to the arguments of the function's callers.
func (a *accountant) isThreadNumber(fn *syntax.Function, n *syntax.Node, depth int) bool {
	if derivesFrom(fn, n, "omp_get_thread_num") {
		return true
	}
	at := slices.Index(fn.Params, n.Uncast().Variable())
	return at >= 0 && depth < 3 && slices.ContainsFunc(a.Program.Functions, func(caller *syntax.Function) bool {
		return caller.Body.Any(func(call *syntax.Node) bool {
			return call.Is("CallExpr", "CXXMemberCallExpr") && call.Callee().Func == fn && at < len(call.Args()) && a.isThreadNumber(caller, call.Args()[at], depth+1)
		})
	})
}

// isPrivate reports whether each thread has its own copy of a variable, or of an array that n is part of.
func (a *accountant) isPrivate(n *syntax.Node) bool {
	v := n.Variable()
	if v == nil || v.Type.IsPointer() || v.Type.IsReference() {
		return false
	}
	for c := a.around(n); c != nil; c = c.outer {
		if c.privatizes(v.Name) {
			return true
		}
		if c.is("parallel") {
			return v.ThreadLocal || !v.Static && c.stmt.Holds(v.Decl)
		}
	}
	return v.ThreadLocal || !v.Static
}

var firstExtent = regexp.MustCompile(`^([^\[]*?) ?\[(\d+)\](.*)$`)

// sizeOf estimates a type's size from below, as padding and alignment are not in the tree. It is 0 if unknown.
func (a *accountant) sizeOf(t syntax.Type) (size int) {
	if m := firstExtent.FindStringSubmatch(string(t)); m != nil {
		count, _ := strconv.Atoi(m[2]) // Out of range is the largest int.
		return min(count, 1<<24) * min(a.sizeOf(syntax.Type(m[1]+m[3])), 1<<24)
	}
	switch plain := t.Plain(); {
	case slices.Contains([]syntax.Type{"char", "signed char", "unsigned char"}, plain), t.IsBool():
		return 1
	case slices.Contains([]syntax.Type{"int", "unsigned int", "float", "short", "unsigned short"}, plain):
		return 4
	case t.IsNumber(), t.IsPointer():
		return 8
	}
	for _, record := range a.Program.Records {
		if record.Name != t.Class() {
			continue
		}
		for _, field := range record.Fields {
			if field.Type.Class() == record.Name && !field.Type.IsPointer() || a.sizeOf(field.Type) == 0 || isAligned(field) {
				return 0
			}
			size += a.sizeOf(field.Type)
		}
		break
	}
	return size
}

var alignment = regexp.MustCompile(`(?i)align`)

// isAligned looks for an alignment from the line before a field up to its end, which may be its class's.
func isAligned(field *syntax.Var) bool {
	if field.File == nil || field.Decl == nil {
		return false
	}
	line := field.File.Line(field.Decl.Begin)
	return alignment.Match(field.File.Text[field.File.Offset(max(line-1, 1), 1):field.File.Offset(line+2, 1)])
}
