package rewrite

// A loop that keeps a best value with its index finds the best of each part.
// The parts are compared in order and with the loop's own test, so a tie ends as before.
//
//	for (long i = 0; i < n; i++) {
//	  int steps = chain(i);
//	  if (steps > longest) { longest = steps; best = i; }
//	}
//
// becomes
//
//	const int longest_start = longest;
//	#pragma omp parallel for ordered schedule(dynamic)
//	for (int part = 0; part < PARTS; part++) {
//	  ...
//	  int longest_part = longest_start;
//	  long best_part = 0;
//	  for (long i = begin; i < end; i++) {
//	    int steps = chain(i);
//	    if (steps > longest_part) { longest_part = steps; best_part = i; }
//	  }
//	  #pragma omp ordered
//	  if (longest_part > longest) { longest = longest_part; best = best_part; }
//	}

import (
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// A contest is an if statement that keeps the best so far.
type contest struct {
	stmt *syntax.Node
	// places are what it sets, and key is the one that the test reads.
	places []*syntax.Node
	key    *syntax.Node
	// held is the side of the test that reads key, and beats is the operator with the newcomer on its left.
	held  *syntax.Node
	beats string
}

func keepsBest(t *target) bool { return t.worthwhile() && len(t.contests()) > 0 }

// contests returns those that an ordinary reduction does not cover.
func (t *target) contests() (found []contest) {
	t.Loop.Body().Walk(func(n *syntax.Node) bool {
		if c, ok := t.contestOf(n); ok && slices.ContainsFunc(t.obstacles(), func(f *loops.Finding) bool {
			return slices.ContainsFunc(f.Accesses, func(a *access.Access) bool { return a.Write && n.Holds(a.Node) })
		}) {
			found = append(found, c)
		}
		return true
	})
	return found
}

var mirrored = map[string]string{"<": ">", "<=": ">=", ">": "<", ">=": "<="}

func (t *target) contestOf(n *syntax.Node) (c contest, ok bool) {
	if !n.Is("IfStmt") || len(n.Kids) != 2 {
		return c, false
	}
	c.stmt = n
	var values []*syntax.Node
	for _, stmt := range statementsOf(n.Kid(1)) {
		for _, set := range commaList(stmt.Bare()) {
			place := assigned(set)
			if place == nil || !set.IsOp("=") && set.Callee().Name != "operator=" || !t.isPlace(place) || hasAssignment(set.Kid(-1)) {
				return c, false
			}
			c.places, values = append(c.places, place), append(values, set.Kid(-1))
		}
	}
	for _, test := range conjuncts(n.Kid(0)) {
		if test = test.Bare(); !test.Is("BinaryOperator") || mirrored[test.Op] == "" {
			continue
		}
		for i, place := range c.places {
			for side, beats := range []string{mirrored[test.Op], test.Op} {
				held, newcomer := test.Kid(side), test.Kid(1-side)
				isIndex := place.Type.IsInteger() && values[i].Variable() != nil && held.Any(func(m *syntax.Node) bool {
					_, index := m.Bare().Subscript()
					return index != nil && syntax.Same(index, place)
				})
				if len(mentions(held, place)) > 0 && becomes(held, place, values[i], newcomer) && (isIndex || holdsExactly(place.Type, values[i].Bare().Type)) {
					c.key, c.held, c.beats = place, held, beats
					return c, true
				}
			}
		}
	}
	return c, false
}

func commaList(n *syntax.Node) []*syntax.Node {
	if n.IsOp(",") {
		return append(commaList(n.Kid(0).Bare()), n.Kid(1).Bare())
	}
	return []*syntax.Node{n}
}

// becomes reports whether from, with value in the stead of place, is written like to.
func becomes(from, place, value, to *syntax.Node) bool {
	if from, to = from.Bare(), to.Bare(); from == nil || to == nil {
		return from == to
	}
	if syntax.Same(from, place) {
		return syntax.Same(value, to)
	}
	return from.Kind == to.Kind && from.Op == to.Op && from.Name == to.Name && from.Var == to.Var &&
		slices.EqualFunc(from.Kids, to.Kids, func(a, b *syntax.Node) bool { return becomes(a, place, value, b) })
}

// holdsExactly reports whether storing a value loses nothing. With `int best = 2.5`, the order would matter.
func holdsExactly(place, value syntax.Type) bool {
	to, from := string(place.Plain()), string(value.Plain())
	wider := map[string]string{"long": "int short char", "long long": "long int short char", "int": "short char", "double": "float int", "long double": "double float"}
	return to == from || among(from, wider[to]) || from == "unsigned int" && to == "unsigned long"
}

func bests(t *target) (partials []*partial, err error) {
	for _, c := range t.contests() {
		p, err := t.bestOfPart(c)
		if err != nil {
			return nil, err
		}
		partials = append(partials, p)
	}
	return partials, nil
}

func (t *target) bestOfPart(c contest) (*partial, error) {
	if !edit.Isolated(c.held) || c.stmt.BeginsInMacro {
		return nil, declinef("A macro on line %d hides the comparison.", t.line(c.stmt))
	}
	if slices.ContainsFunc(t.Accesses, func(a *access.Access) bool {
		return c.held.Holds(own(a.Site)) && !a.Private() && t.Writes(a.Ref) && len(mentions(a.Node, c.key)) == 0
	}) || c.held.Any(func(n *syntax.Node) bool {
		return n.Is("DeclRefExpr") && n.Var != nil && (n.Var == t.Header.Counter || t.Loop.Holds(n.Var.Decl))
	}) {
		return nil, declinef("The best so far, %s, is measured anew in each iteration.", edit.Quote(t.original(c.held)))
	}
	p := &partial{ordered: true, why: "Each part of the range finds its own best; compared in order, ties end as in one loop."}
	var copies []string
	for _, place := range c.places {
		uses := []*syntax.Node{place}
		if place == c.key {
			uses = append(uses, mentions(c.held, place)...)
		}
		if other := t.touchedElsewhere(place, uses); other != nil {
			return nil, declinef("Line %d also uses %s, and would see only the best of a part.", t.line(other), edit.Quote(t.original(place)))
		}
		kind, err := t.typeOfPlace(place)
		if err != nil {
			return nil, err
		}
		if t.storedSize(place.Type, 0) == 0 {
			return nil, declinef("%s cannot be made without a value, so a part cannot have its own.", edit.Quote(t.original(place)))
		}
		whole := t.original(place)
		name, initial := t.derived(whole, "part"), t.zero(place.Type)
		if place == c.key {
			start := t.derived(whole, "start")
			p.start, initial = constant(kind).declare(start)+" = "+whole+";", " = "+start
		}
		p.within, p.declare = append(p.within, uses...), lines(p.declare, kind.declare(name)+initial+";")
		copies = append(copies, whole+" = "+name+";")
		if err := t.rename(c.stmt, place, name); err != nil {
			return nil, err
		}
	}
	p.within = append(p.within, c.held)
	test := t.text(c.held) + " " + c.beats + " " + t.original(c.held)
	// A part that found nothing would tie, and after no iteration at all a[best] may not exist.
	if strings.HasSuffix(c.beats, "=") || c.held.Any(func(n *syntax.Node) bool {
		base, _ := n.Bare().Subscript()
		return base != nil || n.Arrow || n.IsCall()
	}) {
		found := t.name("found", "improved")
		var branch []string
		for _, stmt := range statementsOf(c.stmt.Kid(1)) {
			branch = append(branch, t.statement(stmt))
		}
		t.put(c.stmt.Begin, t.end(c.stmt), t.block(t.control("if", "%s", t.text(c.stmt.Kid(0))), append(branch, found+" = 1;")...))
		p.declare, test = lines(p.declare, "int "+found+" = 0;"), found+" && "+test
	}
	p.join = t.block(t.control("if", "%s", test), copies...)
	return p, nil
}

func constant(kind spelling) spelling {
	if strings.HasSuffix(kind.before, "*") {
		return spelling{kind.before + "const", kind.after}
	}
	return spelling{"const " + kind.before, kind.after}
}

// zero returns an initializer for a value that is set before it counts.
func (t *target) zero(kind syntax.Type) string {
	switch {
	case kind.IsNumber() || !t.cxx && (kind.IsPointer() || strings.HasPrefix(string(kind), "enum ")):
		return " = 0"
	case t.cxx:
		return "{}"
	}
	return " = {0}"
}
