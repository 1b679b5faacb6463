package access

import (
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// method handles a method or operator of a library class, or one that the compiler wrote.
func (w *walker) method(n *syntax.Node, name string, object argument, args []argument) value {
	t := object.node.Type
	class := t.Class()
	if t.IsPointer() {
		class = syntax.Type(strings.TrimRight(string(t.Plain()), "* ")).Class()
	}
	op, isOperator := strings.CutPrefix(name, "operator")
	if name == "at" {
		w.throw(n, nil, name)
	}
	switch {
	case strings.Contains(class, "atomic") || strings.HasSuffix(class, "mutex"):
		w.inspectAll(args, name)
		return value{}
	case strings.HasSuffix(class, "stream") || class == "basic_ios":
		return w.stream(n, name, object, args)
	case class == "_Bit_reference" || class == "reference":
		if bit := w.cells[object.at.cell()].target; assigns(op) && bit != nil && !bit.Private() {
			w.effect(n, PackedBits, bit.Name())
		}
		w.inspectAll(args, name)
		return value{}
	case pointerLike(t) && !t.IsPointer():
		if v, ok := w.throughPointer(n, name, object, args); ok {
			return v
		}
	case !strings.Contains(class, "map") && !strings.HasSuffix(class, "set") || class == "bitset":
		if v, ok := w.element(n, name, object, args); ok {
			return v
		}
	}
	switch {
	case among(name, "size length empty capacity"):
		w.record(object.at.with(Step{Field: sizeField}), object.node, false).Library = name
		return w.size(object.at)
	case op == "()" && isOperator:
		return w.functor(n, class, object, args)
	case op == "=" && len(args) == 1, among(name, "clear assign fill"):
		w.inspectAll(args, name)
		w.libraryWrite(object.at, object.node, n, name)
		return value{at: object.at}
	case t.IsConst() || isOperator && !assigns(op) && op != "[]" || among(name, "find count contains at begin end top front back real imag lower_bound upper_bound"):
		w.record(object.at, object.node, false).Library = name
		w.inspectAll(args, name)
		if among(name, "at top front back") || op == "[]" {
			return value{at: object.at.with(Step{Index: w.unknown()})}
		}
		if pointerLike(n.Type) {
			return value{target: object.at.with(Step{Index: w.unknown()})}
		}
		return value{}
	}
	if f := n.Callee().Func; f != nil && f.Symbol != "" && !isOperator {
		w.effect(n, Opaque, f.Name) // declared by the project, defined elsewhere
	}
	w.inspectAll(args, name)
	w.record(object.at, object.node, false).Library = name
	a := w.record(object.at, object.node, true)
	a.Library, a.Assignment = name, n
	if op == "[]" {
		return value{at: temporary()}
	}
	return value{at: object.at}
}

func (w *walker) size(container *Ref) value {
	return w.content(container.with(Step{Field: sizeField}), "long")
}

func (w *walker) inspectAll(args []argument, name string) {
	for _, arg := range args {
		w.inspect(arg, name)
	}
}

func (w *walker) stream(n *syntax.Node, name string, object argument, args []argument) value {
	reads := name == "operator>>" || among(name, "get getline read ignore")
	switch {
	case object.at.Private(), object.node.Type.IsConst():
	case reads:
		w.effect(n, Input, object.at.Name())
	default:
		w.effect(n, Output, object.at.Name())
	}
	for _, arg := range args {
		if reads && arg.at != nil {
			w.libraryWrite(arg.at, arg.node, n, name)
		} else {
			w.inspect(arg, name)
		}
	}
	return value{at: object.at}
}

// throughPointer handles iterators, smart pointers and spans as the pointers that they wrap.
func (w *walker) throughPointer(n *syntax.Node, name string, object argument, args []argument) (value, bool) {
	op := strings.TrimPrefix(name, "operator")
	operand := value{number: constant(1)}
	if len(args) > 0 && op != "++" && op != "--" {
		operand = w.inspect(args[0], "")
	}
	switch {
	case op == "=":
		w.store(object.at, object.node, n, operand)
		return value{at: object.at}, true
	case op == "++" || op == "--" || op == "+=" || op == "-=":
		old := w.content(object.at, object.node.Type)
		w.record(object.at, object.node, false).Assignment = n
		w.store(object.at, object.node, n, w.arithmetic(op[:1], old, operand))
		if n.LValue {
			return value{at: object.at}, true
		}
		return old, true
	case op == "+" || op == "-":
		return w.arithmetic(op, w.load(object.at, object.node), operand), true
	case op == "*":
		return value{at: w.targetOf(object.value, object.node)}, true
	case op == "[]":
		return value{at: w.targetOf(object.value, object.node).shifted(w.number(operand))}, true
	case among(op, "-> get data begin"):
		return value{target: w.targetOf(object.value, object.node)}, true
	}
	return value{}, false
}

// element handles the methods of sequences that give access to elements.
func (w *walker) element(n *syntax.Node, name string, object argument, args []argument) (value, bool) {
	index := Poly{}
	switch {
	case (name == "operator[]" || name == "at") && len(args) == 1:
		index = w.number(w.inspect(args[0], ""))
	case among(name, "back end cend"):
		index = w.number(w.size(object.at))
	case name == "get":
		return value{at: object.at.with(Step{Field: string(n.Type)})}, true
	case !among(name, "front begin cbegin data c_str"):
		return value{}, false
	}
	if name == "back" {
		index = index.plus(constant(1), -1)
	}
	r := object.at.with(Step{Index: index})
	if n.LValue {
		return value{at: r}, true
	}
	return value{target: r}, true // an iterator, or the proxy of a bit
}

// functor handles a call of a library object, such as a random-number engine or a std::function.
func (w *walker) functor(n *syntax.Node, class string, object argument, args []argument) value {
	changed := []argument{object}
	switch {
	case strings.HasSuffix(class, "_distribution"):
		// Of the usual ones, only these keep a spare number between calls.
		if changed = args; strings.Contains(class, "normal") || strings.Contains(class, "gamma") {
			changed = append(changed, object)
		}
	case object.node.Type.IsConst():
		if class == "function" {
			w.effect(n, Opaque, object.at.Name())
		}
		w.inspectAll(args, "operator()")
		return value{}
	}
	for _, arg := range changed {
		if arg.at != nil && !arg.node.Type.IsConst() {
			w.record(arg.at, arg.node, false).Library = Generator
			a := w.record(arg.at, arg.node, true)
			a.Library, a.Assignment = Generator, n
		}
	}
	return value{}
}

// Generator is the Library of an access that draws a random number.
const Generator = "a random-number generator"
