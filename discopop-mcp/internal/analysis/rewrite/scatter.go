package rewrite

// A scatter through cursors, the heart of a counting sort, first counts what each part puts into each bucket.
//
//	for (i = 0; i < n; i++)
//	  sorted[next[bucket(i)]++] = key[i];
//
// becomes three passes: the parts count in parallel; a serial loop turns the
// counts into each part's own cursors; and the parts scatter in parallel.
// Every item lands where it did before. If there is no memory for the counts,
// or a bucket lies outside them, the original loop runs.

import (
	"fmt"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// scatterParts is low, since each part has a cursor for each bucket.
const scatterParts = 16

// cursor returns the step of an element that tells where the loop writes, or nil.
func (t *target) cursor() *access.Access {
	for _, a := range t.Accesses {
		if base, _ := a.Node.Bare().Subscript(); a.Write && a.Cursor && a.Via == nil && !a.Private() && base != nil && t.isPlace(base) && t.DataDependent(a.Ref) {
			return a
		}
	}
	return nil
}

func scatters(t *target) bool { return t.Header.Flaw == "" && t.cursor() != nil && t.worthwhile() }

func scatterByCounts(t *target) (string, error) {
	cursor := t.cursor()
	base, index := cursor.Node.Bare().Subscript()
	whole := operand(t.original(base))
	if cursor.Guard != nil || cursor.In != nil || !cursor.Assignment.IsOp("++", "--") || !cursor.Node.Type.IsInteger() || !edit.Isolated(index) || hasAssignment(index) {
		return "", declinef("The cursor on line %d does not take one step in each iteration.", t.line(cursor.Node))
	}
	if other := t.elementUsedElsewhere([]*syntax.Node{cursor.Node}); other != nil {
		return "", declinef("Line %d also uses the cursors in %s.", t.line(other), edit.Quote(whole))
	}
	targets, err := t.scatteredElements(cursor)
	if err != nil {
		return "", err
	}
	finding, err := t.bucketFinding(index)
	if err != nil {
		return "", err
	}
	length := t.likelyLength(base)
	if length == "" {
		return "", declinef("The source does not show how many cursors %s has.", edit.Quote(whole))
	}
	original := t.loopCode()
	if err := t.solveRest(t.findingsWithin(append(targets, cursor.Node)...)...); err != nil {
		return "", err
	}
	if len(t.edits)+len(t.fix.Before) > 0 || hasClause(t.fix.Clauses, "reduction") {
		return "", declinef("The loop does more than scatter.")
	}
	r, err := t.ranges(scatterParts)
	if err != nil {
		return "", err
	}
	t.assume("the ranges that the cursors in %s run through do not overlap", edit.Quote(whole))
	t.addCost("a second pass over the keys, and %d cursors for each bucket", scatterParts)

	kind := t.elementType(base, cursor.Node)
	table, mine, buckets, fits, slot := t.derived(whole, "parts"), t.derived(whole, "part"), t.name("buckets", "slots"), t.name("fits", "counted"), t.name("slot", "bucket")
	conditions := append([]string{table + " != 0"}, t.guards...)
	t.guards = nil
	row := fmt.Sprintf("%s *%s = %s + %s * %s;", kind, mine, table, r.part, buckets)
	count := t.choice(fmt.Sprintf("%[1]s >= 0 && %[1]s < %[2]s", slot, buckets), mine+"["+slot+"]"+cursor.Assignment.Op+";", fits+" = 0;")
	if count = lines("const long "+slot+" = "+t.text(index)+";", count); t.c89 && finding != "" {
		count = t.block("", count)
	}
	scatterPragma := t.parallelFor("")
	counting := lines(scatterPragma+" reduction(&&:"+fits+")", t.block(r.loop, r.bounds, row, t.block(r.header, finding, count)))

	cell, amount := fmt.Sprintf("%s[%s * %s + %s]", table, r.part, buckets, slot), t.name("amount", "size")
	offsets := t.block(t.counting("long", slot, buckets), t.block(r.loop, fmt.Sprintf("const %s %s = %s;", kind, amount, cell),
		t.block(t.control("if", "%s", amount), fmt.Sprintf("%s = %s[%s];", cell, whole, slot), fmt.Sprintf("%s[%s] += %s;", whole, slot, amount))))

	if err := t.rename(base, base, mine); err != nil {
		return "", err
	}
	t.header = r.header
	scattering := lines(scatterPragma, t.block(r.loop, r.bounds, row, t.loopCode()))
	declarations := lines(r.declarations, fmt.Sprintf("const long %s = %s;", buckets, length),
		t.allocate(kind, table, "calloc", r.parts+" * "+buckets), fmt.Sprintf("int %s = %s;", fits, allOf(conditions)))
	return t.encloseCounted(t.explain("Each part of the range counts its keys first, and so knows where they go."), declarations,
		t.choice(fits, counting, ""), t.choice(fits, lines(t.counter("long", slot), offsets, scattering), original), t.free(table)), nil
}

// scatteredElements returns the elements that the loop writes at the cursor. It may not touch their arrays otherwise.
func (t *target) scatteredElements(cursor *access.Access) (elements []*syntax.Node, err error) {
	user := cursor.Assignment.Parent
	for user.Wraps() || user.IsCast() {
		user = user.Parent
	}
	position := assigned(user).Variable()
	if user.Is("VarDecl") {
		position = user.Var
	}
	for _, a := range t.Accesses {
		if a.Write && a.Root == position && len(a.Path) == 0 && a.Assignment != user {
			return nil, declinef("Line %d changes the position that the cursor gave.", t.line(own(a.Site)))
		}
		element := a.Node
		for element.Is("MemberExpr") && !element.Arrow {
			element = element.Kid(0).Bare()
		}
		if _, index := element.Bare().Subscript(); a.Write && a.Via == nil && index != nil && (index.Uncast() == cursor.Assignment || position != nil && index.Variable() == position) {
			elements = append(elements, a.Node)
		}
	}
	if len(elements) == 0 {
		return nil, errOtherShape
	}
	if other := t.elementUsedElsewhere(elements); other != nil {
		return nil, declinef("Line %d also uses the array that the loop scatters into.", t.line(other))
	}
	return elements, nil
}

// bucketFinding returns the statements that the cursor's subscript needs, which must be safe to run twice.
func (t *target) bucketFinding(index *syntax.Node) (string, error) {
	c := t.cutUp(nil, heavy)
	holder := c.pieceOf(index)
	needed := &piece{in: c.body}
	index.Walk(func(n *syntax.Node) bool {
		if n.Is("DeclRefExpr") && n.Var != nil {
			needed.uses = append(needed.uses, n.Var)
		}
		return true
	})
	needed.accesses = slices.DeleteFunc(slices.Clone(holder.accesses), func(a *access.Access) bool { return !index.Holds(own(a.Site)) })
	var code []string
	for _, s := range slices.Backward(c.body.pieces[:slices.Index(c.body.pieces, holder)]) {
		if s.feeds(needed) {
			code = slices.Insert(code, 0, t.statement(s.node))
			needed.uses, needed.accesses = append(needed.uses, s.uses...), append(needed.accesses, s.accesses...)
			if slices.ContainsFunc(s.declares, func(v *syntax.Var) bool { return !slices.Contains(needed.uses, v) }) {
				return "", declinef("Line %d declares other variables with the one that picks the bucket; declare them apart.", t.line(s.node))
			}
		}
	}
	for _, a := range needed.accesses {
		if !a.Private() && !t.isScratch(a) && a.Root != t.Header.Counter && t.Writes(a.Ref) {
			return "", declinef("The bucket depends on %s, which the loop changes.", edit.Quote(a.Name()))
		}
	}
	return lines(code...), nil
}
