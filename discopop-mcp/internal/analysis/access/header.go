package access

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// A Header is the control of a loop.
type Header struct {
	// Counter is the variable that the header steps, even if Flaw is set, or nil.
	Counter *syntax.Var
	// Start and Bound are the first value and the limit of Counter.
	Start, Bound *syntax.Node
	// Test compares Counter, on the left, with Bound.
	Test string
	// Step is what an iteration adds to Counter, or 0 if that is not a literal.
	Step int64
	// Flaw says why OpenMP cannot count the iterations in advance, or is "".
	Flaw string
}

// ParseHeader checks a loop against OpenMP's canonical form.
func ParseHeader(loop *syntax.Node) Header {
	switch loop.Kind {
	case "WhileStmt":
		return Header{Flaw: "it is a while loop"}
	case "DoStmt":
		return Header{Flaw: "it is a do-while loop"}
	case "CXXForRangeStmt":
		h := Header{Step: 1, Test: "!="}
		if begin := loop.Kid(2).Kid(0); begin != nil && begin.Var != nil {
			h.Counter = begin.Var
			h.Flaw = counterFlaw(h.Counter)
		}
		return h
	}
	var h Header
	inc := loop.Kid(3).Bare()
	several := inc.IsOp(",")
	for inc.IsOp(",") {
		if inc = inc.Kid(0).Bare(); inc != nil && !inc.IsOp(",") && !loop.Kid(2).Uses(stepped(inc)) {
			inc = loop.Kid(3).Bare().Kid(1).Bare()
			break
		}
	}
	if h.Counter = stepped(inc); h.Counter == nil {
		h.Flaw = "its header does not step a counter"
		return h
	}
	var additive bool
	h.Step, additive = stepOf(inc, h.Counter)
	h.Start = startOf(loop.Kid(0), h.Counter)
	h.Test, h.Bound = testOf(loop.Kid(2), h.Counter)
	name := "`" + h.Counter.Name + "`"
	switch {
	case !additive:
		h.Flaw = name + " does not advance by a fixed amount"
	case several:
		h.Flaw = "its header steps more than one variable"
	case h.Start == nil:
		h.Flaw = "its header does not begin by setting " + name + " alone"
	case h.Bound == nil || h.Test == "!=" && h.Step != 1 && h.Step != -1:
		h.Flaw = "its test is not a plain comparison of " + name + " with a bound"
	default:
		h.Flaw = counterFlaw(h.Counter)
	}
	return h
}

func counterFlaw(v *syntax.Var) string {
	switch {
	case v.Type.IsFloating():
		return "`" + v.Name + "` is a floating-point counter"
	case slices.ContainsFunc([]string{"_List_", "_Rb_tree", "_Node_", "_Fwd_list", "__list_", "__tree_", "__hash_", "__map_", "stream_iterator"},
		func(part string) bool { return strings.Contains(v.Type.Class(), part) }):
		return "it walks a list, set or map, which has no random access"
	}
	return ""
}

// operation returns the operator and operands of a built-in or overloaded operation.
func operation(n *syntax.Node) (op string, left, right *syntax.Node) {
	switch n = n.Bare(); {
	case n.Is("BinaryOperator", "UnaryOperator", "CompoundAssignOperator"):
		return n.Op, n.Kid(0), n.Kid(1)
	case n.Is("CXXOperatorCallExpr"):
		return strings.TrimPrefix(n.Callee().Name, "operator"), n.Kid(1), n.Kid(2)
	}
	return "", nil, nil
}

func assigns(op string) bool {
	return op == "++" || op == "--" || strings.HasSuffix(op, "=") && !slices.Contains([]string{"==", "!=", "<=", ">="}, op)
}

// stepped returns the variable that n assigns.
func stepped(n *syntax.Node) *syntax.Var {
	if op, left, _ := operation(n); assigns(op) {
		return left.Variable()
	}
	return nil
}

func stepOf(inc *syntax.Node, counter *syntax.Var) (step int64, additive bool) {
	op, _, amount := operation(inc)
	if op == "=" {
		var left *syntax.Node
		op, left, amount = operation(amount)
		if op == "+" && amount.Variable() == counter {
			left, amount = amount, left
		}
		if left.Variable() != counter || amount == nil {
			return 0, false
		}
		op += "="
	}
	switch op {
	case "++":
		return 1, true
	case "--":
		return -1, true
	case "+=":
		return Literal(amount), !amount.Uses(counter)
	case "-=":
		return -Literal(amount), !amount.Uses(counter)
	}
	return 0, false
}

// Literal returns the value of an integer literal, or else 0.
func Literal(n *syntax.Node) int64 {
	if n = n.Uncast(); n.IsOp("-") && len(n.Kids) == 1 {
		return -Literal(n.Kid(0))
	}
	if !n.Is("IntegerLiteral") {
		return 0
	}
	value, _ := strconv.ParseInt(n.Op, 10, 32) // saturates
	return value
}

func startOf(init *syntax.Node, counter *syntax.Var) *syntax.Node {
	if init.Is("DeclStmt") && len(init.Kids) == 1 && init.Kid(0) != nil && init.Kid(0).Var == counter {
		return counter.Init
	}
	if op, left, right := operation(init); op == "=" && left.Variable() == counter {
		return right
	}
	return nil
}

var mirrored = map[string]string{"<": ">", "<=": ">=", ">": "<", ">=": "<=", "!=": "!="}

func testOf(cond *syntax.Node, counter *syntax.Var) (test string, bound *syntax.Node) {
	op, left, right := operation(cond)
	if op == "!" { // C++20 turns a != b into !(a == b)
		if op, left, right = operation(left); op != "==" {
			return "", nil
		}
		op = "!="
	}
	switch {
	case mirrored[op] == "":
	case left.Variable() == counter && !right.Uses(counter):
		return op, right
	case right.Variable() == counter && !left.Uses(counter):
		return mirrored[op], left
	}
	return "", nil
}
