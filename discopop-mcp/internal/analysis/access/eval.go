package access

import (
	"strconv"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// A value is what is known of an expression; all of it may be nil.
type value struct {
	number Poly
	target *Ref // what a pointer or iterator points to
	at     *Ref // where an lvalue lies
}

func (w *walker) unknown() Poly {
	w.symbols = append(w.symbols, &symbol{level: arbitrary})
	return single(len(w.symbols) - 1)
}

// opaque names the result of an operation that polynomials cannot express.
func (w *walker) opaque(op string, loaded *Ref, operands ...Poly) Poly {
	var key strings.Builder
	key.WriteString(op)
	for _, operand := range operands {
		key.WriteString("," + operand.key())
	}
	name := cellKey{path: key.String()}
	if loaded != nil {
		name.root = loaded.Root
	}
	id, ok := w.interns[name]
	if !ok {
		id = len(w.symbols)
		w.symbols = append(w.symbols, &symbol{operands: operands, loaded: loaded})
		w.interns[name] = id
	}
	return single(id)
}

func indexes(r *Ref) []Poly {
	var all []Poly
	for _, step := range r.Path {
		if step.Field == "" {
			all = append(all, step.Index)
		}
	}
	return all
}

func (w *walker) number(v value) Poly {
	if v.number == nil {
		return w.unknown()
	}
	return v.number
}

func temporary() *Ref { return &Ref{Root: &syntax.Var{}, Fresh: true} }

// place returns where v lies, making a temporary for a value that lies nowhere.
func (w *walker) place(v value) *Ref {
	if v.at != nil {
		return v.at
	}
	r := temporary()
	w.cells[r.cell()] = cell{v, true}
	return r
}

// somewhere is the target of a pointer of unknown origin.
func (w *walker) somewhere(n *syntax.Node) *Ref {
	root := &syntax.Var{Name: w.frame.fn.File.Source(n)}
	return &Ref{Root: root, Fresh: true, Path: []Step{{Index: w.unknown(), Pointer: true}}}
}

func (w *walker) pointee(n *syntax.Node) *Ref { return w.targetOf(w.eval(n), n) }

func (w *walker) targetOf(v value, n *syntax.Node) *Ref {
	if v.at != nil {
		v = w.load(v.at, n)
	}
	if v.target == nil && n != nil {
		return w.somewhere(n)
	}
	if v.target == nil {
		return temporary()
	}
	return v.target
}

func (w *walker) variable(v *syntax.Var) *Ref {
	if alias := w.aliases[v]; alias != nil {
		return alias
	}
	return &Ref{Root: v, Fresh: w.fresh[v], Remote: w.frame.remote}
}

func (w *walker) record(r *Ref, n *syntax.Node, write bool) *Access {
	a := &Access{Ref: r, Write: write, In: w.inner, Call: w.frame.library}
	if n = n.Uncast(); n == nil || w.muted || r.Root.Name == "" && !write && r.Private() {
		return a
	}
	a.Site, a.Update, a.Order = w.site(n), w.updates[n], len(w.Accesses)
	for whole := *r; !write && !a.Covered; whole.Path = whole.Path[:len(whole.Path)-1] {
		a.Covered = w.cells[whole.cell()].defined
		if len(whole.Path) == 0 || whole.Path[len(whole.Path)-1].Pointer {
			break
		}
	}
	w.Accesses = append(w.Accesses, a)
	return a
}

// load reads the place r, which the expression n names.
func (w *walker) load(r *Ref, n *syntax.Node) value {
	w.record(r, n, false)
	if n == nil {
		return value{}
	}
	return w.content(r, n.Type)
}

func (w *walker) content(r *Ref, t syntax.Type) value {
	c, stored := w.cells[r.cell()]
	switch {
	case c.number != nil || c.target != nil:
		return c.value
	case t.IsPointer() || pointerLike(t):
		if r.Fresh && !r.Indirect() || stored && c.defined {
			return value{target: (&Ref{Root: r.Root, Path: r.Path, Fresh: true}).with(Step{Index: w.unknown(), Pointer: true})}
		}
		return value{target: r.with(Step{Index: Poly{}, Pointer: true})}
	case r.Fresh || t.IsFloating():
		return value{}
	}
	if v := r.Root; len(r.Path) == 0 && v.Type.IsConst() && !v.Param && Literal(v.Init) != 0 {
		return value{number: constant(Literal(v.Init))}
	}
	return value{number: w.opaque(r.Shape(), r, indexes(r)...)}
}

func (w *walker) store(r *Ref, target, assignment *syntax.Node, v value) *Access {
	a := w.record(r, target, true)
	a.Assignment = assignment
	if len(indexes(r)) > 0 && !r.Private() || v.number.unwieldy() {
		v = value{} // another subscript may reach the same element
	}
	w.set(r.cell(), cell{value{number: v.number, target: v.target}, true})
	return a
}

// eval walks an expression, records its accesses and returns its value.
func (w *walker) eval(n *syntax.Node) value {
	if n == nil {
		return value{}
	}
	w.nodes++
	switch n.Kind {
	case "IntegerLiteral", "CharacterLiteral":
		if c, err := strconv.ParseInt(n.Op, 10, 32); err == nil {
			return value{number: constant(c)}
		}
		return value{number: w.opaque(n.Op, nil)}
	case "StringLiteral", "PredefinedExpr":
		return value{at: temporary()}
	case "UnaryExprOrTypeTraitExpr":
		return value{number: w.opaque("sizeof"+strconv.Itoa(n.Begin), nil)}
	case "DeclRefExpr":
		if n.Var != nil {
			return value{at: w.variable(n.Var)}
		}
		return value{number: w.opaque(n.Name, nil)}
	case "CXXThisExpr":
		return value{target: w.frame.this}
	case "MemberExpr":
		return w.member(n)
	case "ArraySubscriptExpr":
		base, index := n.Kid(0), n.Kid(1)
		if base != nil && base.Type.IsInteger() {
			base, index = index, base
		}
		return value{at: w.pointee(base).shifted(w.number(w.eval(index)))}
	case "UnaryOperator":
		return w.unary(n)
	case "BinaryOperator", "CompoundAssignOperator":
		return w.binary(n)
	case "ConditionalOperator":
		return w.choice(n)
	case "CallExpr", "CXXMemberCallExpr", "CXXOperatorCallExpr":
		return w.call(n)
	case "CXXConstructExpr", "CXXTemporaryObjectExpr":
		return w.construct(n, temporary())
	case "MaterializeTemporaryExpr":
		return value{at: w.place(w.eval(n.Kid(0)))}
	case "StmtExpr":
		w.statements(n.Kids)
		return value{}
	case "CXXThrowExpr":
		w.throw(n, n.Kid(0), "throw")
		return value{}
	}
	if n.Wraps() || n.IsCast() {
		return w.convert(n)
	}
	for _, kid := range n.Kids {
		w.eval(kid)
	}
	if n.Is("CXXNewExpr") {
		return allocation()
	}
	return value{}
}

func allocation() value { return value{target: temporary().with(Step{Index: Poly{}})} }

func (w *walker) effect(n *syntax.Node, kind EffectKind, name string) {
	if !w.muted {
		w.Effects = append(w.Effects, Effect{w.site(n), kind, name})
	}
}

func (w *walker) convert(n *syntax.Node) value {
	v := w.eval(n.Kid(-1))
	switch {
	case n.Op == "LValueToRValue" && v.at != nil:
		return w.load(v.at, n.Kid(-1))
	case n.Op == "ArrayToPointerDecay" && v.at != nil:
		return value{target: v.at.with(Step{Index: Poly{}})}
	case n.Op == "IntegralToFloating", n.Op == "IntegralToBoolean":
		return value{}
	case n.Op == "IntegralCast" && strings.Contains(string(n.Type), "char") && v.number != nil:
		return value{number: w.opaque("narrow", nil, v.number)}
	}
	return v
}

func (w *walker) member(n *syntax.Node) value {
	var object *Ref
	if n.Arrow {
		object = w.pointee(n.Kid(0))
	} else {
		object = w.place(w.eval(n.Kid(0)))
	}
	switch {
	case n.Var != nil && n.Var.Static:
		return value{at: w.variable(n.Var)}
	case n.Name == "": // an anonymous struct or union
		return value{at: object}
	}
	field := object.with(Step{Field: n.Name})
	field.Remote = field.Remote || w.frame.remote && object.Root == This && len(object.Path) == 0
	if n.Var != nil && n.Var.Type.IsReference() && field.Fresh {
		if bound := w.cells[field.cell()].target; bound != nil {
			return value{at: bound}
		}
		return value{at: w.somewhere(n)}
	}
	return value{at: field}
}

func (w *walker) unary(n *syntax.Node) value {
	switch n.Op {
	case "*":
		return value{at: w.pointee(n.Kid(0))}
	case "&":
		return value{target: w.eval(n.Kid(0)).at}
	case "++", "--":
		return w.modify(n, n.Op[:1], n.Kid(0), value{number: constant(1)}, n.Postfix)
	}
	v := w.eval(n.Kid(0))
	switch {
	case n.Op == "+" || n.Op == "__extension__":
		return v
	case v.number == nil:
		return value{}
	case n.Op == "-":
		return value{number: Poly{}.plus(v.number, -1)}
	}
	return value{number: w.opaque(n.Op, nil, v.number)}
}

func (w *walker) binary(n *syntax.Node) value {
	switch {
	case n.Op == "=":
		v := w.eval(n.Kid(1))
		at := w.place(w.eval(n.Kid(0)))
		a := w.store(at, n.Kid(0), n, v)
		if literal := n.Kid(1).Uncast(); literal.Is("IntegerLiteral", "CXXBoolLiteralExpr") {
			a.Constant = literal.Op
		}
		if step, _ := stepOf(n, n.Kid(0).Variable()); n.Kid(0).Variable() != nil {
			a.Step = step
		}
		if n.LValue {
			return value{at: at}
		}
		return v
	case assigns(n.Op):
		return w.modify(n, strings.TrimSuffix(n.Op, "="), n.Kid(0), w.eval(n.Kid(1)), false)
	case n.Op == "&&" || n.Op == "||":
		w.eval(n.Kid(0))
		w.either(n.Kid(1), nil, func(operand *syntax.Node) bool { w.eval(operand); return false })
		return value{}
	}
	left := w.eval(n.Kid(0))
	right := w.eval(n.Kid(1))
	if n.Op == "," {
		return right
	}
	return w.arithmetic(n.Op, left, right)
}

// modify handles target op= amount, and returns the old or the new value.
func (w *walker) modify(n *syntax.Node, op string, target *syntax.Node, amount value, postfix bool) value {
	at := w.place(w.eval(target))
	if target == nil {
		return value{}
	}
	w.record(at, target, false).Assignment = n
	old := w.content(at, target.Type)
	updated := w.arithmetic(op, old, amount)
	a := w.store(at, target, n, updated)
	if step, ok := amount.number.value(); ok && op == "+" {
		a.Step = step
	} else if ok && op == "-" {
		a.Step = -step
	}
	user := n.Parent
	for user.Wraps() || user.IsCast() {
		user = user.Parent
	}
	a.Cursor = a.Step != 0 && a.Update == "" && (user.Is("ArraySubscriptExpr", "VarDecl") || user.IsOp("*", "=") || user.Is("CXXOperatorCallExpr"))
	switch {
	case postfix:
		return old
	case n.LValue:
		return value{at: at}
	}
	return updated
}

func (w *walker) arithmetic(op string, a, b value) value {
	if op == "+" && b.target != nil {
		a, b = b, a
	}
	var result Poly
	shift, constantShift := b.number.value()
	switch {
	case a.target != nil && b.target == nil && op == "+":
		return value{target: a.target.shifted(w.number(b))}
	case a.target != nil && b.target == nil && op == "-":
		return value{target: a.target.shifted(Poly{}.plus(w.number(b), -1))}
	case a.number == nil || b.number == nil:
		return value{}
	case op == "+":
		result = a.number.plus(b.number, 1)
	case op == "-":
		result = a.number.plus(b.number, -1)
	case op == "*":
		result = a.number.times(b.number)
	case op == "<<" && constantShift && shift >= 0 && shift < 31:
		result = a.number.times(constant(1 << shift))
	case op == "/" && constantShift && shift != 0:
		if dividend, ok := a.number.value(); ok {
			result = constant(dividend / shift)
		}
	}
	if result == nil || result.unwieldy() {
		result = w.opaque(op, nil, a.number, b.number)
	}
	return value{number: result}
}

func (w *walker) choice(n *syntax.Node) value {
	cond := w.eval(n.Kid(0))
	var results []value
	w.either(n.Kid(1), n.Kid(2), func(branch *syntax.Node) bool {
		v := w.eval(branch)
		if v.at != nil && n.Parent != nil && n.Parent.Op == "LValueToRValue" || v.at != nil && branch.Type.IsNumber() {
			v = w.load(v.at, branch)
		}
		results = append(results, v)
		return false
	})
	switch {
	case len(results) != 2:
		return value{}
	case results[0].at != nil:
		return value{at: w.targetOf(w.merge(value{target: results[0].at}, value{target: results[1].at}), n)}
	case cond.number != nil && results[0].number != nil && results[1].number != nil:
		return value{number: w.opaque("?", nil, cond.number, results[0].number, results[1].number)}
	}
	return w.merge(results[0], results[1])
}
