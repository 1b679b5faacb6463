package rewrite

// A loop that counts into a map, or scatters sums, gives each thread a copy and merges them.
//
//	for (int i = 0; i < n; i++)
//	  counts[key(i)]++;
//
// becomes
//
//	#pragma omp parallel
//	{
//	  std::map<int, long> counts_local;
//	  #pragma omp for nowait
//	  for (int i = 0; i < n; i++)
//	    counts_local[key(i)]++;
//	  #pragma omp critical
//	  for (const auto &entry : counts_local)
//	    counts[entry.first] += entry.second;
//	}
//
// The copy of an array lies on the heap. For arrays, the analysis offers atomic updates too.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

func tallies(t *target) bool {
	return t.worthwhile() && (len(t.sharedPlaces(talliesIn)) > 0 || slices.ContainsFunc(t.findings, wantsCopies))
}

// addsTo returns the element that n, a statement, adds to or subtracts from.
func addsTo(n *syntax.Node) *syntax.Node {
	if !n.IsOp("++", "--", "+=", "-=") || !isStatement(n) || !n.Kid(0).Type.IsNumber() || n.Kid(0).Type.IsBool() || n.Floating && !n.Kid(0).Type.IsFloating() {
		return nil
	}
	return n.Kid(0).Bare()
}

// talliesIn returns the map that n adds to, or the set that it inserts into.
func talliesIn(n *syntax.Node) *syntax.Node {
	if callee := n.Callee(); n.Is("CXXMemberCallExpr") && callee.Name == "insert" && !callee.Arrow && len(n.Args()) == 1 && isStatement(n) &&
		among(callee.Kid(0).Type.Class(), "set unordered_set") {
		return callee.Kid(0).Bare()
	}
	if base, _ := addsTo(n).Bare().Subscript(); base != nil && among(base.Type.Class(), "map unordered_map") {
		return base
	}
	return nil
}

func mapTallies(t *target) (partials []*partial, err error) {
	for _, uses := range t.sharedPlaces(talliesIn) {
		place, whole := uses[0], operand(t.original(uses[0]))
		class, arguments := place.Type.Class(), templateArguments(place.Type)
		isMap := strings.HasSuffix(class, "map")
		if len(arguments) == 0 || len(arguments) > 2 || !isMap && len(arguments) > 1 || !hasOneForm(arguments[0]) {
			return nil, declinef("Keys of %s that count as equal may differ, so it matters which came first.", edit.Quote(whole))
		}
		if strings.HasPrefix(class, "unordered") && !t.onlyLookedUp(place) {
			return nil, declinef("Merged copies would change the order in which the unordered %s is walked afterwards.", edit.Quote(whole))
		}
		p := &partial{within: uses, why: "Each thread counts into its own copy of " + edit.Quote(whole) + ", and the copies are merged."}
		var name string
		if name, p.declare, err = t.ownContainer(uses, "local"); err != nil {
			return nil, err
		}
		p.join = fmt.Sprintf("%[1]s.insert(%[2]s.begin(), %[2]s.end());", whole, name)
		if isMap {
			entry := t.name("entry", "item")
			p.join = t.under(t.control("for", "const auto &%s : %s", entry, name), fmt.Sprintf("%[1]s[%[2]s.first] += %[2]s.second;", whole, entry))
		}
		t.addCost("a copy of %s for each thread", edit.Quote(whole))
		partials = append(partials, p)
	}
	return partials, nil
}

// hasOneForm reports whether equal keys of a type cannot be told apart, as 0.0 and -0.0 can.
func hasOneForm(key syntax.Type) bool {
	if among(key.Class(), "pair tuple vector") {
		return !slices.ContainsFunc(templateArguments(key), func(part syntax.Type) bool { return !hasOneForm(part) })
	}
	return key.IsInteger() || key.IsPointer() || among(key.Class(), "basic_string string") || strings.HasSuffix(string(key), "_t")
}

// onlyLookedUp reports whether a container is a local of which the function only asks for keys and the size.
func (t *target) onlyLookedUp(place *syntax.Node) bool {
	v := place.Variable()
	return v != nil && t.isLocal(v) && !slices.ContainsFunc(mentions(t.Func.Body, place), func(n *syntax.Node) bool {
		user := n.Parent
		for user.Wraps() {
			user = user.Parent
		}
		base, _ := user.Bare().Subscript()
		return base != n && (!user.Is("MemberExpr") || !among(user.Name, "size empty count contains at find end insert reserve clear"))
	})
}

// wantsCopies reports whether a finding is a sum over an array that has no reduction clause.
func wantsCopies(f *loops.Finding) bool {
	return f.Kind == loops.Histogram && !slices.ContainsFunc(f.Fixes, func(fix loops.Fix) bool { return hasClause(fix.Clauses, "reduction") })
}

func arrayTallies(t *target) (partials []*partial, err error) {
	var updates []*syntax.Node
	groups := t.sharedPlaces(func(n *syntax.Node) *syntax.Node {
		element := addsTo(n)
		base, _ := element.Bare().Subscript()
		if base == nil || !slices.ContainsFunc(t.findings, func(f *loops.Finding) bool {
			return wantsCopies(f) && slices.ContainsFunc(f.Accesses, func(a *access.Access) bool { return a.Node == element })
		}) {
			return nil
		}
		updates = append(updates, n)
		return base
	})
	for _, uses := range groups {
		own := slices.DeleteFunc(slices.Clone(updates), func(n *syntax.Node) bool { return !slices.ContainsFunc(uses, n.Kid(0).Holds) })
		p, err := t.arrayCopy(uses[0], own)
		if err != nil {
			return nil, err
		}
		partials = append(partials, p)
	}
	return partials, nil
}

func (t *target) arrayCopy(base *syntax.Node, updates []*syntax.Node) (*partial, error) {
	whole := operand(t.original(base))
	p := &partial{why: "Each thread adds into its own copy of " + edit.Quote(whole) + ", and the copies are merged."}
	for _, update := range updates {
		p.within = append(p.within, update.Kid(0).Bare())
	}
	if other := t.elementUsedElsewhere(p.within); other != nil {
		return nil, declinef("Line %d also uses %s, and would see only a part of the sums.", t.line(other), edit.Quote(whole))
	}
	name, slot := t.derived(whole, "local"), t.name("slot", "bin")
	t.addCost("a copy of %s for each thread", edit.Quote(whole))
	if base.Type.Class() == "vector" {
		kind, err := t.typeOfPlace(base)
		if err != nil {
			return nil, err
		}
		t.allocatesInRegion()
		p.declare = fmt.Sprintf("%s(%s.size());", kind.declare(name), whole)
		p.join = t.under(t.counting("std::size_t", slot, name+".size()"), fmt.Sprintf("%[1]s[%[3]s] += %[2]s[%[3]s];", whole, name, slot))
		for _, element := range p.within {
			if base, _ := element.Bare().Subscript(); t.rename(base, base, name) != nil {
				return nil, errOtherShape
			}
		}
		return p, nil
	}
	length := t.likelyLength(base)
	if length == "" {
		return nil, declinef("The source does not show how long %s is, so it cannot be copied.", edit.Quote(whole))
	}
	// What lies past the copy, or finds no memory for one, goes to the array itself.
	size := t.derived(whole, "size")
	p.declare = lines(t.allocate(t.elementType(base, p.within[0]), name, "calloc", length),
		fmt.Sprintf("const long %s = %s ? %s : 0;", size, name, operand(length)), t.counter("long", slot))
	for _, update := range updates {
		_, index := update.Kid(0).Bare().Subscript()
		if !edit.Isolated(update) || !edit.Isolated(index) || update.Kid(1) != nil && !edit.Isolated(update.Kid(1)) {
			return nil, declinef("A macro on line %d hides the update of %s.", t.line(update), edit.Quote(whole))
		}
		declarations, change := "const long "+slot+" = "+t.text(index)+";", update.Op
		if t.c89 {
			declarations = slot + " = " + t.text(index) + ";"
		}
		if amount := update.Kid(1); amount != nil {
			change = " " + update.Op + " " + t.text(amount)
		}
		to := func(array string) string { return array + "[" + slot + "]" + change + ";" }
		t.replaceWithStatements(update, declarations, t.choice(fmt.Sprintf("%[1]s >= 0 && %[1]s < %[2]s", slot, size), to(name), lines("#pragma omp atomic", to(whole))))
	}
	p.join = t.under(t.counting("long", slot, size), t.control("if", "%s[%s]", name, slot)+fmt.Sprintf(" %[1]s[%[3]s] += %[2]s[%[3]s];", whole, name, slot))
	p.release, p.waits = t.free(name), true
	t.copyInvariants(base)
	return p, nil
}

// copyInvariants makes the scalars that the loop only reads firstprivate. While they are shared,
// an atomic update anywhere in the loop has the compiler load them anew in each iteration.
func (t *target) copyInvariants(except *syntax.Node) {
	t.Loop.Body().Walk(func(n *syntax.Node) bool {
		if !n.Is("DeclRefExpr") || n.Var == nil || n.Var == except.Variable() {
			return true
		}
		if isScalar(n.Var.Type) && t.isLocal(n.Var) && t.invariant(n) {
			t.addClause("firstprivate", n.Var.Name)
		}
		return true
	})
}

// replaceWithStatements puts a block in the place of a statement.
func (t *target) replaceWithStatements(stmt *syntax.Node, code ...string) {
	for stmt.Parent.Wraps() {
		stmt = stmt.Parent
	}
	block := t.block("", code...)
	before := strings.TrimRight(string(t.file.Text[:stmt.Begin]), " \t\r\n")
	if stmt.Parent.Is("CompoundStmt") || t.allman || !strings.HasSuffix(before, ")") || strings.Contains(before[strings.LastIndexByte(before, '\n')+1:], "//") {
		t.put(stmt.Begin, t.end(stmt), block)
		return
	}
	t.put(len(before), t.end(stmt), " "+block)
}

// elementUsedElsewhere returns an access to the array of the given elements, other than those, or nil.
func (t *target) elementUsedElsewhere(elements []*syntax.Node) *syntax.Node {
	for _, w := range t.Accesses {
		if !w.Write || !slices.Contains(elements, w.Node) {
			continue
		}
		for _, a := range t.Accesses {
			if a.Meets(w.Ref) && !slices.Contains(elements, a.Node) {
				return own(a.Site)
			}
		}
	}
	return nil
}

// likelyLength returns the number of elements of an array, from its type or its allocation, or else
// from the last loop before this one that sweeps it. The code that uses it must check each subscript.
func (t *target) likelyLength(base *syntax.Node) (length string) {
	if length = t.length(base); length != "" {
		return length
	}
	t.Func.Body.Walk(func(n *syntax.Node) bool {
		if n.Is("ForStmt") && n.End <= t.Loop.Begin {
			h := access.ParseHeader(n)
			sweeps := n.Body().Any(func(m *syntax.Node) bool {
				array, index := m.Bare().Subscript()
				return array != nil && syntax.Same(array, base) && index.Variable() == h.Counter
			})
			if sweeps && h.Flaw == "" && h.Test == "<" && t.judged.ValidBefore(h.Bound) {
				length = t.original(h.Bound)
			}
		}
		return true
	})
	return length
}

// length returns the number of elements of an array, if the source shows it.
func (t *target) length(base *syntax.Node) string {
	switch whole := operand(t.original(base)); {
	case among(base.Type.Class(), "vector array"):
		return whole + ".size()"
	case base.Type.IsArray() && !strings.Contains(string(base.Type), "[]"):
		return fmt.Sprintf("sizeof %[1]s / sizeof *%[1]s", whole)
	}
	return t.judged.Extent(slices.DeleteFunc(slices.Clone(t.Accesses), func(a *access.Access) bool {
		array, _ := a.Node.Bare().Subscript()
		return array == nil || !syntax.Same(array, base)
	}), base)
}
