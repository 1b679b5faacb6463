package rewrite

import (
	"math"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// callsAreIndependent fails unless the recursive calls may run in any order. They may count into
// a shared integer, write their own node of a tree, or write their own half of an array.
func (r *recursion) callsAreIndependent() error {
	if err := r.allSeen(); err != nil {
		return err
	}
	for _, e := range r.Effects {
		if e.Kind == access.Throw {
			return declinef("%s on line %d may throw, and an exception cannot leave a task.", edit.Quote(e.Name), r.line(own(e.Site)))
		} else if e.Kind != access.Terminates {
			return declinef("%s on line %d would be called in another order.", edit.Quote(e.Name), r.line(own(e.Site)))
		}
	}
	if r.Func.Body.Any(func(n *syntax.Node) bool { return n.Is("VarDecl") && n.Var != nil && n.Var.Static }) || r.reentersThroughCallee(r.Func, map[*syntax.Function]bool{}) {
		return declinef("The function has a static variable, or is also called by its own callees.")
	}
	for _, w := range r.Accesses {
		byValue := w.Root.Param && !w.Root.Type.IsReference() && !w.Indirect()
		switch {
		case !w.Write || w.Private() || byValue || slices.Contains(r.halved, w.Root):
		case r.isTally(w):
			r.addCost("an atomic update of %s", edit.Quote(w.Name()))
			r.makeAtomic(statementAround(w.Node))
		case r.isOwnLocal(w):
		case r.isOwnNode(w):
			r.assume("no node is reached twice from %s", edit.Quote(w.Root.Name))
		case !w.Loose() && len(w.Path) > 0 && w.Path[0].Field == "":
			r.halved = append(r.halved, w.Root)
		default:
			return declinef("All calls use the same %s, which line %d writes.", edit.Quote(w.Name()), r.line(own(w.Site)))
		}
	}
	var names []string
	for _, array := range r.halved {
		if !r.isHalved(array) {
			return declinef("The calls all write %s, and the source does not show that each keeps to its own part.", edit.Quote(array.Name))
		}
		names = append(names, edit.Quote(array.Name))
	}
	if len(names) > 0 {
		r.assume("each call keeps to its own range of %s", strings.Join(names, " and "))
	}
	return nil
}

func (r *recursion) makeAtomic(stmt *syntax.Node) {
	if code := lines("#pragma omp atomic", r.statement(stmt)); stmt.Parent.Is("CompoundStmt") {
		r.replaceStatements(stmt, stmt, code)
	} else {
		r.replaceWithStatements(stmt, code)
	}
}

func (r *recursion) reentersThroughCallee(fn *syntax.Function, seen map[*syntax.Function]bool) bool {
	seen[fn] = true
	return fn.Body.Any(func(n *syntax.Node) bool {
		return n.IsCall() && slices.ContainsFunc(r.analysis.Resolve(n, fn), func(callee *syntax.Function) bool {
			return callee == r.Func && fn != r.Func || !seen[callee] && r.reentersThroughCallee(callee, seen)
		})
	})
}

// isTally reports whether a write counts into an integer that all calls share, and that none reads.
func (r *recursion) isTally(w *access.Access) bool {
	stmt := w.Assignment
	return w.Via == nil && stmt != nil && addsTo(stmt) != nil && edit.Isolated(stmt) && w.Node.Type.IsInteger() && !w.Root.ThreadLocal &&
		!slices.ContainsFunc(r.calls, stmt.Holds) && (w.Root.Static || r.passedOn(w.Root)) &&
		!slices.ContainsFunc(r.Accesses, func(a *access.Access) bool { return a.Meets(w.Ref) && a.Update != "+" })
}

// argumentsFor returns what each call passes for a parameter, or for the object of a method.
func (r *recursion) argumentsFor(v *syntax.Var) (arguments []*syntax.Node) {
	for _, call := range r.calls {
		argument := call.Callee().Kid(0)
		if v != access.This {
			argument = call.Kid(1 + slices.Index(r.Func.Params, v))
		}
		for argument = argument.Bare(); argument.Is("CXXConstructExpr") && len(argument.Kids) == 1; {
			argument = argument.Kid(0).Bare()
		}
		arguments = append(arguments, argument)
	}
	return arguments
}

// passedOn reports whether every call hands a parameter on as it is.
func (r *recursion) passedOn(v *syntax.Var) bool {
	return (v == access.This || slices.Contains(r.Func.Params, v)) && !slices.ContainsFunc(r.argumentsFor(v), func(n *syntax.Node) bool {
		return n.Variable() != v && (v != access.This || !n.Is("CXXThisExpr"))
	})
}

// isOwnLocal reports whether a write goes to a parameter for which each call gets another array or object of its caller's.
func (r *recursion) isOwnLocal(w *access.Access) bool {
	behindPointer := len(w.Path) > 1 && slices.ContainsFunc(w.Path[1:], func(s access.Step) bool { return s.Pointer })
	if r.loop != nil || r.result != "" || behindPointer || !slices.Contains(r.Func.Params, w.Root) {
		return false
	}
	for i, argument := range r.argumentsFor(w.Root) {
		v := argument.Variable()
		if v == nil || v.Owner != r.Func || v.Param || v.Type.IsReference() || !v.Type.IsArray() && v.Type.Class() != "vector" {
			return false
		}
		for j, call := range r.calls {
			// The test of an if round a call would read it too.
			if j != i && call.Uses(v) || !statementAround(call).Parent.Is("CompoundStmt") || statementAround(call).Parent != statementAround(r.calls[0]).Parent {
				return false
			}
		}
	}
	return true
}

// isOwnNode reports whether a write goes to the node that the call was given, and each call gets another child of it.
func (r *recursion) isOwnNode(w *access.Access) bool {
	v, path := w.Root, w.Path
	if v != access.This && !slices.Contains(r.Func.Params, v) {
		return false
	}
	if len(path) > 0 && path[0].Pointer && len(path[0].Index) == 0 {
		path = path[1:]
	}
	if len(path) == 0 || path[0].Field == "" || slices.ContainsFunc(path, func(s access.Step) bool { return s.Pointer }) {
		return false
	}
	arguments := r.argumentsFor(v)
	for i, argument := range arguments {
		child := argument.Any(func(n *syntax.Node) bool { return n.Is("MemberExpr") && n.Var != nil && n.Var.Field })
		if r.loop != nil {
			child = argument.Any(func(n *syntax.Node) bool { return n.Is("DeclRefExpr") && r.loop.Holds(declarationOf(n)) })
		}
		if !child || slices.ContainsFunc(arguments[:i], func(other *syntax.Node) bool { return syntax.Same(other, argument) }) {
			return false
		}
	}
	return true
}

// isHalved reports whether two calls divide the range of an array between them, as
// f(a, lo, mid) and f(a, mid + 1, hi) do, or f(a, h) and f(a + h, n - h).
func (r *recursion) isHalved(array *syntax.Var) bool {
	if len(r.calls) != 2 || r.loop != nil {
		return false
	}
	if slices.Contains(r.Func.Params, array) && !r.passedOn(array) {
		both := r.argumentsFor(array)
		for i, moved := range both {
			// The one that stays must end where the other begins.
			stays, shift := r.calls[1-i], moved
			for shift.IsOp("+") && shift.Kid(1).Uncast().Is("IntegerLiteral") {
				shift = shift.Kid(0).Bare()
			}
			if shift.IsOp("+") && shift.Kid(0).Variable() == array {
				shift = shift.Kid(1).Bare()
			} else if shift.Is("CXXOperatorCallExpr") && shift.Callee().Name == "operator+" {
				shift = shift.Kid(1).Bare()
			}
			if both[1-i].Variable() == array && len(mentions(stays, shift)) > 0 {
				return true
			}
		}
		return false
	}
	var low, high *syntax.Var
	for _, v := range r.Func.Params {
		if both := r.argumentsFor(v); v.Type.IsInteger() && both[0].Variable() == v && both[1].Variable() != v {
			low = v
		} else if v.Type.IsInteger() && both[1].Variable() == v && both[0].Variable() != v {
			high = v
		}
	}
	if low == nil || high == nil {
		return false
	}
	end, ahead := nearVariable(r.argumentsFor(high)[0])
	begin, behind := nearVariable(r.argumentsFor(low)[1])
	if end == nil || begin == nil || end == begin && ahead > behind || end != begin && (ahead != 0 || behind != 0) {
		return false
	}
	p := positions{recursion: r, weights: map[*syntax.Var]float64{low: 1, high: 1}, arrays: map[*syntax.Var]bool{array: true}}
	return p.anchored(r.Func, 0)
}

// nearVariable splits m + 1.
func nearVariable(n *syntax.Node) (v *syntax.Var, offset int64) {
	switch {
	case n.IsOp("+") && access.Literal(n.Kid(1)) != 0:
		return n.Kid(0).Variable(), access.Literal(n.Kid(1))
	case n.IsOp("-") && access.Literal(n.Kid(1)) != 0:
		return n.Kid(0).Variable(), -access.Literal(n.Kid(1))
	}
	return n.Variable(), 0
}

// positions tells the subscripts that move with a call's range from those that do not, such as
// tmp[i - lo]. A value's weight is how far it moves when both ends of the range move by one.
type positions struct {
	*recursion
	weights map[*syntax.Var]float64
	arrays  map[*syntax.Var]bool
}

const maxCallDepth = 6

// anchored reports whether fn, with its callees, reaches the arrays only at subscripts of weight 1.
func (p positions) anchored(fn *syntax.Function, depth int) bool {
	fn.Body.Walk(func(n *syntax.Node) bool {
		v, value := assigned(n).Variable(), n.Kid(1)
		if n.Is("VarDecl") && n.Var.Init != nil {
			v, value = n.Var, n.Var.Init
		}
		if v == nil || !v.Type.IsInteger() || n.IsOp("++", "--") {
			return true
		}
		weight := p.weight(value, fn, depth)
		if n.Is("CompoundAssignOperator") {
			weight = combine(n.Op[:len(n.Op)-1], p.weights[v], weight, value)
		}
		if old, known := p.weights[v]; known && old != weight {
			weight = math.NaN()
		}
		p.weights[v] = weight
		return true
	})
	return depth < maxCallDepth && !fn.Body.Any(func(n *syntax.Node) bool {
		if n.IsCall() && n.Callee().Func != p.Func && slices.ContainsFunc(p.analysis.Resolve(n, fn), func(callee *syntax.Function) bool { return !p.enter(callee, n, fn, depth) }) {
			return true
		}
		return n.Is("DeclRefExpr") && p.arrays[n.Var] && !p.isAnchoredUse(n, fn, depth)
	})
}

func (p positions) enter(callee *syntax.Function, call *syntax.Node, caller *syntax.Function, depth int) bool {
	arguments := call.Args()[max(0, len(call.Args())-len(callee.Params)):]
	for i, v := range callee.Params[:min(len(arguments), len(callee.Params))] {
		p.weights[v], p.arrays[v] = p.weight(arguments[i], caller, depth), p.arrays[arguments[i].Variable()]
	}
	return p.anchored(callee, depth+1)
}

func (p positions) isAnchoredUse(n *syntax.Node, fn *syntax.Function, depth int) bool {
	user := n.Parent
	for user.Wraps() || user.Is("MemberExpr") && among(user.Name, "begin data") || user.Is("CXXMemberCallExpr") && among(user.Callee().Name, "begin data") {
		user = user.Parent
	}
	switch base, index := user.Bare().Subscript(); {
	case base != nil:
		return p.weight(index, fn, depth) == 1
	case user.IsOp("+"), user.Is("CXXOperatorCallExpr") && user.Callee().Name == "operator+":
		return p.weight(user.Kid(-1), fn, depth) == 1
	}
	return user.IsCall() && len(p.analysis.Resolve(user, fn)) > 0 && !user.Callee().Holds(n) || user.Is("MemberExpr") && user.Name == "size"
}

func (p positions) weight(n *syntax.Node, fn *syntax.Function, depth int) float64 {
	switch n = n.Uncast(); {
	case n == nil:
		return 0
	case n.Is("DeclRefExpr"):
		return p.weights[n.Var]
	case n.IsOp("++", "--"):
		return p.weight(n.Kid(0), fn, depth)
	case n.Is("BinaryOperator"):
		return combine(n.Op, p.weight(n.Kid(0), fn, depth), p.weight(n.Kid(1), fn, depth), n.Kid(1))
	case n.Is("ConditionalOperator"):
		return alike(p.weight(n.Kid(1), fn, depth), p.weight(n.Kid(2), fn, depth))
	case n.Is("CallExpr") && among(n.Callee().Name, "min max") && len(n.Args()) == 2:
		return alike(p.weight(n.Kid(1), fn, depth), p.weight(n.Kid(2), fn, depth))
	case n.Is("CallExpr") && n.Callee().Func != p.Func && len(p.analysis.Resolve(n, fn)) == 1:
		callee := p.analysis.Resolve(n, fn)[0]
		returns := jumps(callee.Body, "ReturnStmt")
		if len(returns) == 0 || !p.enter(callee, n, fn, depth) {
			return math.NaN()
		}
		weight := p.weight(returns[0].Kid(0), callee, depth+1)
		for _, other := range returns[1:] {
			weight = alike(weight, p.weight(other.Kid(0), callee, depth+1))
		}
		return weight
	}
	return 0
}

func alike(a, b float64) float64 {
	if a != b {
		return math.NaN()
	}
	return a
}

func combine(op string, left, right float64, operand *syntax.Node) float64 {
	switch factor := float64(access.Literal(operand)); {
	case op == "+":
		return left + right
	case op == "-":
		return left - right
	case op == "=" || op == ",":
		return right
	case op == "/" && factor != 0:
		return left / factor
	case op == ">>" && factor != 0:
		return left / math.Exp2(factor)
	case left == 0 && right == 0:
		return 0
	}
	return math.NaN()
}
