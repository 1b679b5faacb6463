package loops

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

var stdArray = regexp.MustCompile(`^(?:const )?std::array<[^<]*, (\d+)[UL]*>`)

// elements returns the number of elements of an array type, if it is a constant.
func elements(t syntax.Type) (count int64, known bool) {
	if size := stdArray.FindStringSubmatch(string(t)); size != nil {
		t = syntax.Type("T[" + size[1] + "]")
	} else if !t.IsArray() {
		return 0, false
	}
	count = 1
	for _, dimension := range strings.Split(string(t), "[")[1:] {
		n, err := strconv.ParseInt(strings.TrimSuffix(dimension, "]"), 10, 32)
		if err != nil {
			return 0, false
		}
		count = min(count*n, 1<<31)
	}
	return count, true
}

// Extent returns an expression, valid before the loop, for the number of
// elements that the accesses use behind the pointer base, or "". It is never a
// number from the profile, since the tuned build may have other sizes.
func (l *Loop) Extent(accesses []*access.Access, base *syntax.Node) string {
	if bound := boundOf(l, accesses[0]); bound != "" && every(accesses, func(a *access.Access) bool { return boundOf(l, a) == bound }) {
		return bound
	}
	v := base.Variable()
	switch {
	case v == nil:
		return ""
	case !v.Param:
		return allocated(l, v)
	case l.index.assignments(l.Func, v) != nil || v.Owner != l.Func:
		return ""
	}
	// Clang's tree has only the pointer that a parameter such as h[BINS] decays to.
	if _, rest, isArray := strings.Cut(l.file.Source(v.Decl), "["); isArray && !v.Decl.EndsInMacro {
		if size := strings.TrimSuffix(rest, "]"); size != "" && !strings.ContainsAny(size, "[] ") {
			return size
		}
	}
	byByte := every(accesses, func(a *access.Access) bool {
		_, index := a.Node.Subscript()
		return index.Bare() != nil && index.Bare().Type.Plain() == "unsigned char"
	})
	if byByte && alwaysGiven(l, v, 256) {
		return "256"
	}
	return ""
}

// alwaysGiven reports whether each call passes the parameter v a buffer of at least count elements.
func alwaysGiven(l *Loop, v *syntax.Var, count int64) bool {
	calls := l.index.calls[l.Func]
	return len(calls) > 0 && !l.index.hasUnknownCallers(l.Func) && every(calls, func(call access.Site) bool {
		arg := argumentFor(call, l.Func, v).Bare()
		size, _ := elements(arg.Type)
		if given := arg.Variable(); given != nil && given.Init.Uncast().IsCall() {
			size = access.Literal(allocationCount(given.Init))
		}
		return size >= count
	})
}

// plus writes n + c as an operand of a sum.
func plus(f *syntax.File, n *syntax.Node, c int64) string {
	text := f.Source(n)
	if m := n.Uncast(); m.Is("BinaryOperator", "ConditionalOperator") && !m.IsOp("+", "-", "*", "/") && !n.Bare().Parent.Is("ParenExpr") {
		text = "(" + text + ")"
	}
	return strings.TrimSuffix(fmt.Sprintf("%s + %d", text, c), " + 0")
}

// allocationCount returns the n in calloc(n, sizeof x), malloc(n * sizeof x) or new T[n], or nil.
func allocationCount(n *syntax.Node) *syntax.Node {
	isSize := func(n *syntax.Node) bool { return n.Uncast().Is("UnaryExprOrTypeTraitExpr") }
	call := n.Uncast()
	product := call.Kid(1).Uncast()
	switch {
	case call.Is("CXXNewExpr"):
		return call.Kid(0)
	case !call.Is("CallExpr"):
	case call.Callee().Name == "calloc" && isSize(call.Kid(2)):
		return call.Kid(1)
	case call.Callee().Name != "malloc" || !product.IsOp("*"):
	case isSize(product.Kid(1)):
		return product.Kid(0)
	case isSize(product.Kid(0)):
		return product.Kid(1)
	}
	return nil
}

// countsUp reports whether a counter rises from a literal to a bound that is known before l.
func countsUp(l *Loop, h access.Header) bool {
	return h.Step > 0 && h.Start.Uncast().Is("IntegerLiteral") && l.ValidBefore(h.Bound)
}

// boundOf returns what one access's subscript stays below, or "".
func boundOf(l *Loop, a *access.Access) string {
	_, index := a.Node.Subscript()
	if a.Via != nil || index == nil {
		return ""
	}
	if in := l.Sweep(a); in != nil && countsUp(l, in.Header) && index.Variable() == in.Header.Counter {
		if in.Header.Test == "<=" {
			return plus(l.file, in.Header.Bound, 1)
		}
		return l.file.Source(in.Header.Bound)
	}
	if v := index.Variable(); v != nil && v.Init != nil && l.holds(v.Decl) && l.index.assignments(l.Func, v) == nil {
		index = v.Init
	}
	switch index = index.Uncast(); {
	case index == nil:
	case index.IsOp("%") && l.ValidBefore(index.Kid(1)):
		return l.file.Source(index.Kid(1))
	case index.IsOp("&") && len(index.Kids) == 2 && l.ValidBefore(index.Kid(1)):
		return plus(l.file, index.Kid(1), 1)
	}
	return ""
}

// allocated returns the element count in the only allocation that v ever points to, or "".
func allocated(l *Loop, v *syntax.Var) string {
	values := l.index.valuesOf(v)
	onlyValue := len(values) == 1 && (!v.Static || l.index.SeesAll(v.Name))
	if inSight := v.Init != nil && v.File == l.file || l.index.assignments(l.Func, v) != nil; !onlyValue || !inSight {
		return ""
	}
	count := allocationCount(values[0])
	if count == nil || !count.Type.IsInteger() || !l.ValidBefore(count) || count.Any(func(n *syntax.Node) bool {
		return n.Is("DeclRefExpr") && n.Var != nil && some(l.index.assignments(l.Func, n.Var), func(set *syntax.Node) bool { return set == nil || set.Begin > count.Begin })
	}) {
		return ""
	}
	for count.Wraps() && count.Kid(-1).Begin > count.Begin || count.Is("ImplicitCastExpr") {
		count = count.Kid(-1) // drops the parentheses that the source has, not those of a macro
	}
	return l.file.Source(count)
}
