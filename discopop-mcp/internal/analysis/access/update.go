package access

import (
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// reduction matches a statement that folds a value into a variable with an
// operator for which the order does not matter. It returns OpenMP's name for
// the operator, and each mention of the variable that belongs to the fold.
func reduction(stmt *syntax.Node) (op string, mentions []*syntax.Node) {
	if stmt.Is("IfStmt") {
		return guardedExtreme(stmt)
	}
	n := stmt.Bare()
	spelling, target, value := operation(n)
	if !assigns(spelling) || target == nil {
		return "", nil
	}
	kind := target.Type
	if n.Is("CXXOperatorCallExpr") && kind.Class() != "complex" || kind.IsPointer() {
		return "", nil
	}
	if spelling == "=" {
		op, mentions = fold(target, value)
	} else {
		op = family(strings.TrimSuffix(spelling, "="), kind)
		if n.Floating && !kind.IsFloating() {
			op = "" // each step rounds to an integer
		}
	}
	return op, append(mentions, target)
}

func family(op string, kind syntax.Type) string {
	switch op {
	case "+", "-", "++", "--":
		return "+"
	case "/":
		if kind.IsFloating() {
			return "*"
		}
	case "*", "&", "|", "^", "&&", "||":
		return op
	}
	return ""
}

// fold matches the value in target = value.
func fold(target, value *syntax.Node) (op string, mentions []*syntax.Node) {
	value = value.Uncast()
	if op, a, b := extreme(value); op != "" {
		for _, operand := range []*syntax.Node{a, b} {
			if syntax.Same(operand.Uncast(), target) {
				return op, mentionsOf(value, target)
			}
			if inner, found := fold(target, operand); inner == op {
				return op, found
			}
		}
		return "", nil
	}
	if value.Is("ConditionalOperator") { // x = c ? x + 1 : x
		for i := 1; i <= 2; i++ {
			if op, found := fold(target, value.Kid(i)); op != "" && syntax.Same(value.Kid(3-i), target) {
				return op, append(found, value.Kid(3-i))
			}
		}
	}
	if value.Is("CallExpr") && among(value.Callee().Name, "fma fmaf") && syntax.Same(value.Kid(3), target) {
		return "+", []*syntax.Node{value.Kid(3)}
	}
	if !value.Is("BinaryOperator") || value.Type.IsFloating() && !target.Type.IsFloating() {
		return "", nil
	}
	op = family(value.Op, target.Type)
	for i, operand := range value.Kids {
		if op == "" || i == 1 && (value.Op == "-" || value.Op == "/") {
			break
		}
		// A short circuit would skip the other operand's effects at different iterations.
		if i == 0 && (op == "&&" || op == "||") && value.Kid(1).Any(func(n *syntax.Node) bool { o, _, _ := operation(n); return assigns(o) }) {
			break
		}
		if syntax.Same(operand, target) {
			return op, []*syntax.Node{operand}
		}
		if inner, found := fold(target, operand); inner == op {
			return op, found
		}
	}
	return "", nil
}

func mentionsOf(n, target *syntax.Node) []*syntax.Node {
	var found []*syntax.Node
	n.Walk(func(m *syntax.Node) bool {
		if syntax.Same(m, target) {
			found = append(found, m)
			return false
		}
		return true
	})
	return found
}

// extreme matches the smaller or larger of a and b, as a call or with ?:.
func extreme(n *syntax.Node) (op string, a, b *syntax.Node) {
	if n.Is("ConditionalOperator") {
		return chosen(n.Kid(0), n.Kid(1), n.Kid(2)), n.Kid(1), n.Kid(2)
	}
	if !n.Is("CallExpr") || len(n.Args()) != 2 {
		return "", nil, nil
	}
	return extremeFunction(n.Callee()), n.Kid(1), n.Kid(2)
}

// extremeFunction returns "min" or "max" for a function that computes one.
func extremeFunction(callee *syntax.Node) string {
	f := callee.Func
	if f == nil || f.Body == nil {
		name := strings.TrimPrefix(callee.Name, "__builtin_")
		for _, op := range []string{"min", "max"} {
			if slices.Contains([]string{op, "f" + op, "f" + op + "f", "f" + op + "l"}, name) {
				return op
			}
		}
		return ""
	}
	if len(f.Params) != 2 {
		return ""
	}
	var cond, yes, no *syntax.Node
	switch first := f.Body.Kid(0); {
	case len(f.Body.Kids) == 1 && first.Is("ReturnStmt") && first.Kid(0).Uncast().Is("ConditionalOperator"):
		choice := first.Kid(0).Uncast()
		cond, yes, no = choice.Kid(0), choice.Kid(1), choice.Kid(2)
	case first.Is("IfStmt") && len(f.Body.Kids) <= 2:
		otherwise := f.Body.Kid(1)
		if first.HasElse {
			otherwise = first.Kid(2)
		}
		cond, yes, no = first.Kid(0), returned(first.Kid(1)), returned(otherwise)
	}
	if !slices.Contains(f.Params, yes.Variable()) || !slices.Contains(f.Params, no.Variable()) {
		return ""
	}
	return chosen(cond, yes, no)
}

func returned(stmt *syntax.Node) *syntax.Node {
	if stmt = Only(stmt); stmt.Is("ReturnStmt") {
		return stmt.Kid(0)
	}
	return nil
}

// Only strips the braces around a single statement.
func Only(stmt *syntax.Node) *syntax.Node {
	for stmt.Is("CompoundStmt") && len(stmt.Kids) == 1 {
		stmt = stmt.Kid(0)
	}
	return stmt
}

// chosen tells whether cond ? yes : no is the minimum or maximum of the two.
func chosen(cond, yes, no *syntax.Node) string {
	if cond = cond.Bare(); !cond.IsOp("<", "<=", ">", ">=") {
		return ""
	}
	less := cond.Op[0] == '<'
	left, right := cond.Kid(0).Uncast(), cond.Kid(1).Uncast()
	switch yes, no = yes.Uncast(), no.Uncast(); {
	case syntax.Same(left, no) && syntax.Same(right, yes):
		less = !less
	case !syntax.Same(left, yes) || !syntax.Same(right, no):
		return ""
	}
	if less {
		return "min"
	}
	return "max"
}

// guardedExtreme matches if (v < x) x = v, also as one of several conditions.
func guardedExtreme(stmt *syntax.Node) (op string, mentions []*syntax.Node) {
	set := Only(stmt.Kid(1)).Bare()
	if !set.IsOp("=") || stmt.HasElse && stmt.Kid(2).Any(func(n *syntax.Node) bool { return !n.Is("CompoundStmt", "NullStmt") }) {
		return "", nil
	}
	conds := []*syntax.Node{stmt.Kid(0).Bare()}
	for i := 0; i < len(conds); i++ {
		if conds[i].IsOp("&&") {
			conds = append(conds, conds[i].Kid(0).Bare(), conds[i].Kid(1).Bare())
		} else if op := chosen(conds[i], set.Kid(1), set.Kid(0)); op != "" {
			return op, append(mentionsOf(conds[i], set.Kid(0)), set.Kid(0))
		}
	}
	return "", nil
}

// Extreme reports whether stmt lies in an if that compares something with target, as in a search for the best.
func Extreme(stmt, target *syntax.Node) bool {
	for n := stmt; n != nil && !n.IsLoop(); n = n.Parent {
		if n.Is("IfStmt") && n.Kid(0).Any(func(c *syntax.Node) bool { return chosen(c, stmt.Kid(1), target) != "" }) {
			return true
		}
	}
	return false
}
