package loops

import (
	"cmp"
	"fmt"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// The iterations fold values into one place, in an order that does not matter.
//
//	sum += a[i];      // reduction(+:sum)
//	s->sum += a[i];   // the same on a local, which is stored after the loop
//	centre += p[i];   // declare reduction
//	count_call();     // omp atomic in the callee
func init() {
	onVariable(usualCase, func(v *shared) bool { return v.single && v.update != "" && reduce(v, v.update) })
}

var operators = map[string]struct{ noun, verb string }{
	"+": {"sum", "adds to"}, "*": {"product", "multiplies into"}, "min": {"min", "keeps a minimum in"}, "max": {"max", "keeps a maximum in"},
	"&&": {"all", "may clear the flag"}, "||": {"any", "may set the flag"}, "&": {"and", "ANDs into"}, "|": {"or", "ORs into"}, "^": {"xor", "XORs into"},
}

func reduce(v *shared, op string) bool {
	fixes := objectSum(v)
	if w := find(v.members, isWrite); fixes == nil && w.Node.Type.IsNumber() && !w.Root.ThreadLocal {
		if fixes = numberReduction(v, op); fixes == nil {
			fixes = atomicUpdates(v)
		}
	}
	return reportReduction(v, op, fixes...)
}

func reportReduction(v *shared, op string, fixes ...Fix) bool {
	w := find(v.members, isWrite)
	text := fmt.Sprintf("Each iteration %s %s, so threads would lose each other's updates.", operators[op].verb, v.cite(w))
	remedy := fmt.Sprintf("Accumulate in a local number with `reduction(%s:...)`, and store it after the loop.", op)
	if w.Via != nil {
		remedy = fmt.Sprintf("Have %s return its part, and accumulate that in a local number with `reduction(%s:...)`.", w.Func.Name, op)
	}
	return v.found(Reduction, w, v.certainty, text, remedy, fixes...)
}

func numberReduction(v *shared, op string) []Fix {
	if v.whole() {
		return []Fix{byClause("reduction", op, v.listed.Name)}
	}
	target := cmp.Or(find(v.members, func(a *access.Access) bool { return edit.Isolated(a.Node) }), v.write).Node
	if !v.reachedThrough(v.members, target) {
		return nil
	}
	local, text := v.declare(v.write.Name(), operators[op].noun), v.file.Source(target)
	f := byClause("reduction", op, local)
	f.Before, f.After = []string{fmt.Sprintf("%s %s = %s;", v.TypeName(target.Type), local, text)}, []string{fmt.Sprintf("%s = %s;", text, local)}
	edits, ok := v.rename(target, local)
	return only(ok, Join(f, Fix{Edits: edits}))
}

// objectSum declares a reduction for an object that the loop only adds its like to, such as a complex number.
func objectSum(v *shared) []Fix {
	object := v.listed
	addsItsLike := func(a *access.Access) bool {
		call := cmp.Or(a.Via, a.Assignment, a.Node.Parent)
		if !call.Is("CXXOperatorCallExpr") || call.Callee().Name != "operator+=" || a.Update != "+" {
			return false
		}
		return call.Kid(1).Variable() == object && call.Kid(2) != nil && (call.Kid(2).Type.Class() == object.Type.Class() || a.Via == nil)
	}
	if object == nil || object.Type.IsReference() || object.Field {
		return nil
	}
	if !every(v.Accesses, func(a *access.Access) bool { return a.Root != object || addsItsLike(a) }) {
		return nil
	}
	id := v.NewName(object.Name, "sum") // the same for each of its fields
	f := byClause("reduction", id, object.Name)
	f.Before = []string{fmt.Sprintf("#pragma omp declare reduction(%s : decltype(%s) : omp_out += omp_in) initializer(omp_priv = {})", id, object.Name)}
	return []Fix{f}
}

// atomicUpdates puts `omp atomic` before each update, wherever it is.
func atomicUpdates(v *shared) []Fix {
	f := Fix{remedy: "put `#pragma omp atomic` before each update"}
	updates := filter(v.members, isWrite)
	for _, a := range updates {
		stmt := a.Assignment
		for stmt != nil && stmt.Parent.Is("ExprWithCleanups") {
			stmt = stmt.Parent
		}
		if !hasAtomicForm(a) || !standsAlone(stmt) {
			return nil
		}
		f.Edits = append(f.Edits, edit.Before(a.Func.File, stmt, "#pragma omp atomic"))
	}
	cost := fmt.Sprintf("atomic updates of %s: %d in each iteration", edit.Quote(v.write.Name()), len(updates))
	if some(updates, func(a *access.Access) bool { return a.In != nil }) {
		cost += " of an inner loop"
	}
	f.Costs = []string{cost}
	return []Fix{f}
}

func hasAtomicForm(a *access.Access) bool {
	if value := a.Assignment.Kid(1).Bare(); a.Assignment.IsOp("=") {
		return value.IsOp("+", "-", "*", "/", "&", "|", "^") && some(value.Kids, func(operand *syntax.Node) bool { return syntax.Same(operand, a.Node) })
	}
	return a.Assignment.IsOp("++", "--", "+=", "-=", "*=", "/=", "&=", "|=", "^=")
}

// standsAlone reports whether an expression is a statement of its own, outside any loop's header and any macro.
func standsAlone(n *syntax.Node) bool {
	inHeader := n.Parent.IsLoop() && n.Parent.Body() != n
	return n.Parent != nil && n.Parent.Type == "" && !inHeader && edit.Isolated(n)
}
