package loops

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/ast"
)

// reduce reports a sum or the like, in a single place or over an array.
func (q *inquiry) reduce(g *group, op string, single bool) {
	w := find(g.members, isWrite)
	var fixes []fix
	if f, ok := q.objectSum(g); ok && single {
		fixes = append(fixes, f)
	} else if w.Node.Type.IsNumber() && !w.Root.ThreadLocal {
		if f, ok := q.singleReduction(g, op); ok && single {
			fixes = append(fixes, f)
		} else if f, ok := q.arrayReduction(g, op); ok && !single {
			fixes = append(fixes, f)
		}
		if f, ok := q.atomicUpdates(g); ok && (len(fixes) == 0 || fixes[0].bulky) {
			fixes = append(fixes, f)
		}
	}
	q.explainReduction(g, op, single, fixes).fixes = fixes
}

var reductionWords = map[string]string{"+": "sum", "*": "product", "min": "min", "max": "max", "&&": "all", "||": "any", "&": "and", "|": "or", "^": "xor"}

func (q *inquiry) singleReduction(g *group, op string) (fix, bool) {
	if name, _, rest := q.clauseName(g); name != "" && len(rest) == 0 {
		return byClause("reduction", op, name), true
	}
	// A clause cannot name p->sum or y[i]: reduce into a local, and store that.
	target := cmp.Or(find(g.members, func(a *access.Access) bool { return isolated(a.Node) }), g.write).Node
	if !q.reachedThrough(g.members, target) {
		return fix{}, false
	}
	local := q.newName(lastWord(g.write.Name()), reductionWords[op])
	f := byClause("reduction", op, local)
	text := q.file.Source(target)
	f.before = []string{fmt.Sprintf("%s %s = %s;", q.typeName(target.Type), local, text)}
	f.after = []string{fmt.Sprintf("%s = %s;", text, local)}
	var ok bool
	f.splices, ok = q.rename(target, local)
	return f, ok
}

// modularSum handles x = (x + v) % m: each thread's part stays below m, so 64 bits hold their sum.
func (q *inquiry) modularSum(g *group) (fix, bool) {
	name, variable, rest := q.clauseName(g)
	w := g.write
	if name == "" || len(rest) > 0 || len(g.members) != 2 || w.Via != nil || !variable.Type.IsInteger() || !strings.Contains(string(variable.Type), "long") {
		return fix{}, false
	}
	remainder := w.Assignment.Kid(1).Uncast()
	sum := remainder.Kid(0).Bare()
	if !w.Assignment.IsOp("=") || w.Assignment.Parent.Type != "" || !remainder.IsOp("%") || !sum.IsOp("+") || !q.validBefore(remainder.Kid(1)) {
		return fix{}, false
	}
	for sum.IsOp("+") && !ast.Same(sum.Kid(1), w.Node) {
		sum = sum.Kid(0).Bare()
	}
	f := byClause("reduction", "+", name)
	f.after = []string{fmt.Sprintf("%s %%= %s;", name, q.file.Source(remainder.Kid(1)))}
	return f, sum.IsOp("+") || ast.Same(sum, w.Node)
}

// objectSum declares a reduction for an object that the loop only adds its like to, such as a complex number.
func (q *inquiry) objectSum(g *group) (fix, bool) {
	name, variable, _ := q.clauseName(g)
	if name == "" || variable.Type.IsReference() || variable.Field || !every(q.Accesses, func(a *access.Access) bool {
		call := cmp.Or(a.Via, a.Assignment, a.Node.Parent)
		return a.Root != variable || call.Is("CXXOperatorCallExpr") && call.Callee().Name == "operator+=" && a.Update == "+" &&
			call.Kid(1).Variable() == variable && call.Kid(2) != nil && (call.Kid(2).Type.Class() == variable.Type.Class() || a.Via == nil)
	}) {
		return fix{}, false
	}
	if q.sums[variable] == "" {
		q.sums[variable] = q.newName(name, "sum")
	}
	id := q.sums[variable]
	f := byClause("reduction", id, name)
	f.before = []string{fmt.Sprintf("#pragma omp declare reduction(%s : decltype(%s) : omp_out += omp_in) initializer(omp_priv = {})", id, name)}
	return f, true
}

func (q *inquiry) arrayReduction(g *group, op string) (fix, bool) {
	w := g.write
	if !every(g.all, func(a *access.Access) bool { return a.Update == op || isSize(a) }) {
		return fix{}, false
	}
	name, variable, rest := q.clauseName(g)
	if name != "" && variable.Type.IsArray() && !slices.ContainsFunc(rest, func(s access.Step) bool { return s.Pointer || s.Field != "" }) {
		f := byClause("reduction", op, name)
		count, known := elements(variable.Type)
		f.bulky = !known || count > maxCopiedElements/16
		return f, !known || count <= maxCopiedElements
	}
	base, _ := subscripted(w.Node)
	if base == nil || !q.Fixed(&access.Ref{Root: w.Root, Path: w.Path[:max(len(w.Path)-1, 0)], Fresh: w.Fresh}) {
		return fix{}, false
	}
	data, length := q.file.Source(base), ""
	switch class := base.Type.Class(); {
	case w.Via != nil:
		return fix{}, false
	case class == "vector" || class == "array":
		data, length = data+".data()", data+".size()"
	case base.Type.IsArray():
		length = fmt.Sprintf("sizeof %s / sizeof *%s", data, data)
	case base.Type.IsPointer():
		length = q.extent(g, base)
	}
	if length == "" {
		return fix{}, false
	}
	updates := slices.DeleteFunc(slices.Clone(g.all), isSize)
	// Clang 19 miscompiles a section of a global pointer, so only a local one is listed as it is.
	if v := base.Variable(); v != nil && v == w.Root && name != "" && !v.Static && v.Type.IsPointer() && !v.Type.IsReference() && v.Owner == q.Func {
		f := byClause("reduction", op, name+"[:"+length+"]")
		f.bulky = true
		return f, true
	}
	if !q.reachedThrough(updates, base) {
		return fix{}, false
	}
	local := q.newName(lastWord(w.Name()), "data")
	f := byClause("reduction", op, local+"[:"+length+"]")
	f.bulky = true
	f.before = []string{fmt.Sprintf("%s *%s = %s;", q.typeName(w.Node.Type), local, data)}
	for _, a := range updates {
		inner, _ := subscripted(a.Node)
		s, ok := q.replace(inner, base, local)
		if !ok || !ast.Same(inner, base) {
			return fix{}, false
		}
		f.splices = append(f.splices, s)
	}
	return f, true
}

func isSize(a *access.Access) bool { return a.Library == "size" }

// atomicUpdates puts `omp atomic` before each update, wherever it is.
func (q *inquiry) atomicUpdates(g *group) (fix, bool) {
	f := fix{atomic: true}
	for _, a := range g.members {
		if !a.Write {
			continue
		}
		stmt := a.Assignment
		if !stmt.IsOp("++", "--", "+=", "-=", "*=", "/=", "&=", "|=", "^=") {
			value := stmt.Kid(1).Bare()
			if !stmt.IsOp("=") || !value.IsOp("+", "-", "*", "/", "&", "|", "^") || !ast.Same(value.Kid(0), a.Node) && !ast.Same(value.Kid(1), a.Node) {
				return fix{}, false
			}
		}
		for stmt.Parent.Is("ExprWithCleanups") {
			stmt = stmt.Parent
		}
		inHeader := stmt.Parent.IsLoop() && stmt.Parent.Body() != stmt
		if stmt.Parent == nil || stmt.Parent.Type != "" || inHeader || !isolated(stmt) {
			return fix{}, false
		}
		f.splices = append(f.splices, splice{file: a.Func.File, begin: stmt.Begin, end: stmt.Begin, lines: []string{"#pragma omp atomic"}})
	}
	return f, true
}
