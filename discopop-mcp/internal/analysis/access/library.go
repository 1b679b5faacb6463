package access

import (
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

func among(name, list string) bool { return slices.Contains(strings.Fields(list), name) }

// pointerLike reports whether a library class refers to memory that it shares with its copies.
func pointerLike(t syntax.Type) bool {
	class := t.Class()
	return strings.HasSuffix(class, "iterator") || among(class, "__wrap_iter unique_ptr shared_ptr __shared_ptr __shared_ptr_access span")
}

func isStream(t syntax.Type) bool { return strings.HasSuffix(t.Class(), "stream") }

// library handles a call of a function without source. Its object is the
// receiver of a method, or the left operand of an operator.
func (w *walker) library(n *syntax.Node, object argument, args []argument) value {
	name := n.Callee().Name
	w.frame.library, w.frame.items = n, nil
	defer func() { w.frame.library = nil }()
	if len(args) > 0 && args[0].target != nil {
		w.frame.items = w.reach(args[0], name)
	}
	if object.node != nil {
		return w.method(n, name, object, args)
	}
	name = strings.TrimPrefix(name, "__builtin_")
	kind := libraryKinds[name]
	if f := n.Callee().Func; f != nil && f.Body != nil {
		kind = harmless // the project's own min or max
	}
	switch {
	case kind == forwards && len(args) == 1:
		return args[0].value
	case len(args) == 1 && args[0].at != nil && among(name, "begin end cbegin cend data get"):
		return w.method(n, name, args[0], nil)
	case kind == terminates:
		w.effect(n, Terminates, name)
		return value{}
	case among(name, "stoi stol stod"):
		w.throw(n, nil, name)
	case kind == synchronize, strings.HasPrefix(name, "__sync_"), strings.HasPrefix(name, "atomic_"):
		return value{}
	case kind == prints:
		w.effect(n, Output, name)
	case kind == scans || kind == files:
		w.effect(n, Input, name)
	case kind == stateful:
		w.effect(n, HiddenState, name)
	case kind == unlisted && strings.HasPrefix(name, "_mm"): // vector intrinsics
	case kind == unlisted && n.Callee().Func == nil:
		w.effect(n, Opaque, w.frame.fn.File.Source(n.Callee()))
	case kind == unlisted:
		w.effect(n, Opaque, name)
	}
	operands := w.passTo(n, name, kind, args)
	switch {
	case kind == allocates:
		return allocation()
	case len(args) > 0 && args[0].target != nil && among(name, "min_element max_element find find_if lower_bound upper_bound strchr strrchr strstr memchr"):
		return value{target: args[0].target.shifted(w.unknown())}
	case (kind == pure || kind == harmless) && len(args) > 0 && len(operands) == len(args):
		return value{number: w.opaque(name, nil, operands...)}
	}
	return value{}
}

// passTo records what a library function does to its arguments, and returns the integers among them.
func (w *walker) passTo(n *syntax.Node, name string, kind libraryKind, args []argument) (operands []Poly) {
	filled := -1
	for i, arg := range args {
		if kind == fillsFirst && i == 0 || arg.target != nil && (kind == fillsLast || i == 1 && among(name, "strtol strtoul strtod")) {
			filled = i
		}
	}
	for i, arg := range args {
		memory := w.reach(arg, name)
		constant := arg.node.Type.IsConst()
		switch {
		case memory == nil:
		case kind == scans && !constant && !isStream(arg.node.Type) && !strings.Contains(string(arg.node.Type), "FILE") && !arg.node.Bare().Is("StringLiteral"):
			if n.Parent.Is("CompoundStmt") { // if the read fails, the old value stays unnoticed
				w.record(memory, arg.node, false).Library = name
			}
			w.libraryWrite(memory, arg.node, n, name)
			continue
		case i == filled:
			w.libraryWrite(memory, arg.node, n, name)
			continue
		case kind == fillsFirst && filled == 0 && args[0].target != nil && memory.Meets(args[0].target) && !strings.HasPrefix(name, "mem"):
			continue // the end of the range
		case !constant && (kind == changesAll || kind == unlisted && !isStream(arg.node.Type)):
			w.record(memory, arg.node, false).Library = name
			w.libraryWrite(memory, arg.node, n, name).Guessed = kind == unlisted
			continue
		}
		if v := w.inspect(arg, name); v.number != nil {
			operands = append(operands, v.number)
		}
	}
	return operands
}

// reach returns the memory that a library function can get at through an argument.
func (w *walker) reach(arg argument, name string) *Ref {
	switch {
	case arg.target != nil && len(arg.target.Path) > 0 && arg.target.Path[len(arg.target.Path)-1].Field == "" && !among(name, "iter_swap frexp modf sincos rand_r"):
		// Any number of elements from there on: like the counter of an inner loop.
		return arg.target.shifted(single(rangeSymbol))
	case arg.target != nil:
		return arg.target
	}
	return arg.at
}

func (w *walker) libraryWrite(r *Ref, target, call *syntax.Node, name string) *Access {
	a := w.store(r, target, call, value{})
	a.Library = name
	return a
}

// inspect records that a library function reads an argument, and may call it if it is a function.
func (w *walker) inspect(arg argument, name string) value {
	if callback := callbackOf(arg.node); callback != nil && name != "" {
		items := make([]argument, len(callback.Params))
		for i, param := range callback.Params {
			if param != nil && param.Type.IsReference() {
				items[i].at = w.frame.items
			} else if param != nil && strings.HasSuffix(string(param.Type), "void *") {
				items[i].target = w.frame.items
			}
		}
		w.either(arg.node, nil, func(n *syntax.Node) bool { w.enter(callback, n, nil, items); return false })
	}
	if arg.at != nil {
		return w.load(arg.at, arg.node)
	}
	if memory := w.reach(arg, name); memory != nil && name != "" && name != "free" {
		w.record(memory, arg.node, false).Library = name
	}
	return arg.value
}

func callbackOf(n *syntax.Node) *syntax.Function {
	for n = n.Bare(); n.Is("CXXConstructExpr") && len(n.Kids) == 1; {
		n = n.Kid(0).Bare()
	}
	if v := n.Variable(); v != nil {
		n = v.Init.Bare()
	}
	if n.Is("LambdaExpr", "DeclRefExpr") && n.Func != nil && n.Func.Body != nil {
		return n.Func
	}
	return nil
}
