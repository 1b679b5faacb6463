package rewrite

// A loop that appends fills parts, and joins them in order.
//
//	for (int n = 0; n < limit; n++)
//	  if (is_prime(n)) primes.push_back(n);
//
// becomes
//
//	#pragma omp parallel for ordered schedule(dynamic)
//	for (int part = 0; part < PARTS; part++) {
//	  const int begin = total * part / PARTS;
//	  const int end = total * (part + 1) / PARTS;
//	  std::vector<int> primes_part;
//	  for (int n = begin; n < end; n++)
//	    if (is_prime(n)) primes_part.push_back(n);
//	  #pragma omp ordered
//	  primes.insert(primes.end(), primes_part.begin(), primes_part.end());
//	}
//
// C has no array that grows, so out[n++] = v goes to the serial loop of split.go.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

func appends(t *target) bool {
	return t.worthwhile() && slices.ContainsFunc(t.obstacles(), func(f *loops.Finding) bool {
		return slices.ContainsFunc(f.Accesses, func(a *access.Access) bool {
			return among(a.Library, "push_back emplace_back append operator+=") || f.Kind == loops.Scatter && a.Step != 0 && t.Fixed(a.Ref)
		})
	})
}

// appendsTo returns the container that n, a statement, adds to the end of.
func appendsTo(n *syntax.Node) *syntax.Node {
	var container *syntax.Node
	switch callee := n.Callee(); {
	case n.Is("CXXMemberCallExpr") && among(callee.Name, "push_back emplace_back append") && !callee.Arrow:
		container = callee.Kid(0).Bare()
	case n.Is("CXXOperatorCallExpr") && callee.Name == "operator+=":
		container = n.Kid(1).Bare()
	}
	if container == nil || !among(container.Type.Class(), "vector deque list basic_string string") || n.Callee().Func != nil && n.Callee().Func.Body != nil || !isStatement(n) {
		return nil
	}
	return container
}

// sharedPlaces groups what pick finds in the loop's own text by the shared object that it names.
func (t *target) sharedPlaces(pick func(*syntax.Node) *syntax.Node) (groups [][]*syntax.Node) {
	t.Loop.Body().Walk(func(n *syntax.Node) bool {
		place := pick(n)
		if place == nil || !t.isPlace(place) || place.Variable() != nil && t.isTemporary(place.Variable()) {
			return true
		}
		if i := slices.IndexFunc(groups, func(g []*syntax.Node) bool { return syntax.Same(g[0], place) }); i >= 0 {
			groups[i] = append(groups[i], place)
		} else {
			groups = append(groups, []*syntax.Node{place})
		}
		return true
	})
	return groups
}

// ownContainer declares an empty container like a shared one, and has the loop use it.
func (t *target) ownContainer(uses []*syntax.Node, suffix string) (name, declaration string, err error) {
	place := uses[0]
	if other := t.touchedElsewhere(place, uses); other != nil {
		return "", "", declinef("Line %d also uses %s, and would see only a part of it.", t.line(other), edit.Quote(t.original(place)))
	}
	kind, err := t.typeOfPlace(place)
	if err != nil {
		return "", "", err
	}
	name = t.derived(t.original(place), suffix)
	t.allocatesInRegion()
	return name, kind.declare(name) + ";", t.rename(t.Loop.Body(), place, name)
}

func appended(t *target) (partials []*partial, err error) {
	for _, uses := range t.sharedPlaces(appendsTo) {
		whole := operand(t.original(uses[0]))
		p := &partial{within: uses, ordered: true, why: "Each part of the range fills its own " + edit.Quote(whole) + ", and the parts are joined in order."}
		var name string
		if name, p.declare, err = t.ownContainer(uses, "part"); err != nil {
			return nil, err
		}
		if arguments := templateArguments(uses[0].Type); len(arguments) == 0 || isScalar(arguments[0]) {
			p.join = fmt.Sprintf("%[1]s.insert(%[1]s.end(), %[2]s.begin(), %[2]s.end());", whole, name)
		} else {
			item := t.name("item", "element")
			p.join = t.under(t.control("for", "auto &%s : %s", item, name), fmt.Sprintf("%s.push_back(std::move(%s));", whole, item))
		}
		partials = append(partials, p)
	}
	return partials, nil
}

func templateArguments(kind syntax.Type) (arguments []syntax.Type) {
	_, list, _ := strings.Cut(string(kind), "<")
	depth, begin := 0, 0
	for i, c := range list {
		if depth == 0 && (c == ',' || c == '>') {
			arguments, begin = append(arguments, syntax.Type(strings.TrimSpace(list[begin:i]))), i+1
		}
		switch c {
		case '<', '(':
			depth++
		case '>', ')':
			depth--
		}
	}
	return arguments
}
