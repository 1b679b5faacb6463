package loops

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/ast"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/profile"
)

// A Suggestion is one of the explorer's, with its clauses as patterns.json lists them.
type Suggestion struct {
	FileID, Line int
	// Collapse is the number of loops that the pragma covers; 0 means 1.
	Collapse                                   int
	Private, FirstPrivate, LastPrivate, Shared []string
	// Reduction has entries such as "+:sum".
	Reduction []string
}

// SuggestionOf converts an entry of patterns.json.
func SuggestionOf(p profile.Pattern) Suggestion {
	return Suggestion{
		FileID: p.Start.File, Line: p.Start.Line, Collapse: p.CollapseLevel,
		Private: p.Private, FirstPrivate: p.FirstPrivate, LastPrivate: p.LastPrivate, Shared: p.Shared, Reduction: p.Reduction,
	}
}

// A Status is what is known of a suggestion before any trial.
type Status string

// The statuses.
const (
	Wrong          Status = "wrong"
	DoesNotCompile Status = "does_not_compile"
	NotRefuted     Status = "not_refuted"
)

// A Judgement is about a suggestion.
type Judgement struct {
	Status Status
	// Reason says why the suggestion is wrong or does not compile. For one
	// that is not refuted it is "", or a doubt that trials may not dispel.
	Reason string
	// Pragma is the suggestion without the clauses that change nothing.
	Pragma string
}

// A need is a finding, reduced to what judging takes.
type need struct {
	name, text                          string
	certainty                           certainty
	clauses                             []clause // that solve it, if clauses alone do
	lostIfPrivate, sometimes, mayReduce bool
	// copyable tells that a private copy of the variable would end the conflict.
	copyable bool
}

// A symbol is a variable that a clause on the loop could name.
type symbol struct {
	kind          ast.Type
	read, written bool // in the loop: the variable itself, not what it points to
	// readCertainty is proven if the profiled run read the variable in the loop.
	readCertainty certainty
	// result tells that the profile saw what the loop writes in it being read later.
	result bool
}

func (q *inquiry) keepForJudging() {
	l := q.loop
	if !q.file.StartsLine(q.Loop.Begin) || !q.placeable() {
		l.refusal = "The loop does not begin its line, so a pragma above that line would not stand before it."
	}
	for _, f := range q.findings {
		n := need{
			name: f.Variable, text: f.Text, certainty: f.certainty, lostIfPrivate: f.lostIfPrivate, sometimes: f.sometimes, mayReduce: f.mayReduce,
			copyable: f.Kind == Temporary || f.Kind == Scratch || f.Kind == LastValue,
		}
		if len(f.fixes) > 0 && f.fixes[0].plain() {
			n.clauses = f.fixes[0].clauses
			n.name = n.clauses[0].name()
		} else {
			// Where we have no clause, a copy may still end a conflict that passes no value on.
			n.copyable = (n.copyable || f.Kind == Anti || f.Kind == Overwrite) && f.ownStorage
		}
		if l.needs = append(l.needs, n); f.rejected {
			l.refusal = f.Text
		}
	}
	l.names = map[string]symbol{}
	for _, v := range q.program.Globals {
		if q.Loop.Uses(v) {
			l.names[v.Name] = symbol{kind: v.Type}
		}
	}
	q.variablesInScope(func(v *ast.Var) { l.names[v.Name] = symbol{kind: v.Type} })
	for _, a := range q.Accesses {
		name, path := a.Root.Name, a.Path
		if a.Root == access.This && len(path) > 0 {
			name, path = path[0].Field, path[1:]
		}
		s, known := l.names[name]
		if a.Fresh || !known && !a.Root.Static {
			continue
		}
		if !known {
			s.kind = a.Root.Type
		}
		behindPointer := slices.ContainsFunc(path, func(step access.Step) bool { return step.Pointer })
		s.read = s.read || !a.Write || behindPointer
		if s.readCertainty = max(s.readCertainty, latent); !a.Write && !q.Cut && q.certainly(a.Site) && !a.Remote {
			s.readCertainty = proven
		}
		s.written = s.written || a.Write && !behindPointer
		s.result = s.result || !behindPointer && q.leaves[a] && q.FollowsCounter(a.Ref)
		l.names[name] = s
	}
}

func (c clause) name() string {
	name, _, _ := strings.Cut(c.item, "[")
	name, _, _ = strings.Cut(name, ":")
	return name
}

// clauseText writes clauses, each after a space, with the variables of one kind together.
func clauseText(clauses []clause) string {
	var b strings.Builder
	for _, kind := range []string{"private", "firstprivate", "lastprivate", "linear", "reduction", "if"} {
		var modifiers []string
		items := map[string][]string{}
		for _, c := range clauses {
			switch {
			case c.kind != kind || slices.Contains(items[c.modifier], c.item):
			case kind == "linear": // a step applies to the whole list
				fmt.Fprintf(&b, " linear(%s)", c.item)
			case kind == "private" && slices.Contains(clauses, clause{"firstprivate", "", c.item}):
			default:
				if items[c.modifier] == nil {
					modifiers = append(modifiers, c.modifier)
				}
				items[c.modifier] = append(items[c.modifier], c.item)
			}
		}
		for _, modifier := range modifiers {
			list := strings.Join(items[modifier], ", ")
			if modifier != "" {
				list = modifier + ":" + list
			}
			fmt.Fprintf(&b, " %s(%s)", kind, list)
		}
	}
	return b.String()
}

const (
	parallelFor = "#pragma omp parallel for"
	// collapsed is the kind of the clause that collapse implies for an inner counter.
	collapsed = "collapsed"
)

func (s Suggestion) clauses() []clause {
	var all []clause
	for i, names := range [][]string{s.Private, s.FirstPrivate, s.LastPrivate} {
		for _, name := range slices.Sorted(slices.Values(names)) {
			all = append(all, clause{kind: []string{"private", "firstprivate", "lastprivate"}[i], item: name})
		}
	}
	for _, entry := range slices.Sorted(slices.Values(s.Reduction)) {
		op, name, _ := strings.Cut(entry, ":")
		if op == "-" {
			op = "+" // the same reduction, and OpenMP 5.2 deprecates the minus
		}
		all = append(all, clause{"reduction", op, name})
	}
	return all
}

// Judge checks a suggestion against the loop's analysis. It says Wrong only
// where the profiled run itself would have raced or gone wrong.
func (a *Analysis) Judge(s Suggestion) Judgement {
	j, _ := a.judge(s)
	return j
}

// judge also reports whether the suggestion handles all that we found.
func (a *Analysis) judge(s Suggestion) (j Judgement, complete bool) {
	clauses := s.clauses()
	l := a.At(s.FileID, s.Line)
	if l != nil && l.names == nil {
		l = nil // not analysed
	}
	if l != nil {
		clauses = slices.DeleteFunc(clauses, l.needless)
	}
	j = Judgement{Status: NotRefuted, Pragma: parallelFor}
	if s.Collapse > 1 {
		j.Pragma += fmt.Sprintf(" collapse(%d)", s.Collapse)
	}
	j.Pragma += clauseText(clauses)
	if l == nil {
		return j, false
	}
	nest, implied := []*Loop{l}, slices.Clone(clauses)
	for inner := l.first; inner != nil && len(nest) < s.Collapse; inner = inner.first {
		nest, implied = append(nest, inner), append(implied, clause{collapsed, "", inner.counter})
	}
	var reason string
	var c certainty
	for _, level := range nest {
		if text, found := level.shortfall(implied); found > c {
			reason, c = text, found
		}
	}
	switch refusal := l.refuses(clauses); {
	case refusal != "":
		j.Status, j.Reason = DoesNotCompile, refusal
	case c == proven:
		j.Status, j.Reason = Wrong, reason
	default:
		j.Reason = reason
	}
	return j, j.Reason == ""
}

// needless reports whether leaving a clause out changes nothing.
func (l *Loop) needless(c clause) bool {
	s, known := l.names[c.item]
	switch {
	case c.item == l.counter && !strings.HasPrefix(c.item, "__"):
		return c.kind != "lastprivate" || !known
	case !known || c.kind == "reduction":
		return false
	}
	return !s.written && (c.kind == "firstprivate" || !s.read)
}

func (l *Loop) refuses(clauses []clause) string {
	if l.refusal != "" {
		return l.refusal
	}
	for i, c := range clauses {
		s, known := l.names[c.item]
		element := ast.Type(strings.TrimSpace(strings.Split(string(s.kind), "[")[0]))
		switch {
		case !known:
			return fmt.Sprintf("Its `%s` clause names %s, which is not declared before the loop.", c.kind, code(c.item))
		case c.kind == "reduction" && (s.kind.IsPointer() || element.Class() == "vector"):
			return fmt.Sprintf("It asks for a reduction on %s, which is a pointer or container, not a number.", code(c.item))
		case slices.ContainsFunc(clauses[:i], func(d clause) bool { return d.item == c.item && d != c && d.kind+c.kind != "firstprivatelastprivate" }):
			return fmt.Sprintf("It lists %s in two clauses.", code(c.item))
		}
	}
	return ""
}

// shortfall returns the best-established fault of a pragma with these clauses, if any.
func (l *Loop) shortfall(clauses []clause) (reason string, worst certainty) {
	fault := func(c certainty, text string) {
		if c > worst {
			reason, worst = text, c
		}
	}
	has := func(name string, kinds ...string) (clause, bool) {
		i := slices.IndexFunc(clauses, func(c clause) bool { return c.item == name && slices.Contains(kinds, c.kind) })
		if i < 0 {
			return clause{}, false
		}
		return clauses[i], true
	}
	for _, n := range l.needs {
		given, reduced := has(n.name, "reduction")
		_, copied := has(n.name, "private", "firstprivate", "lastprivate", collapsed)
		missing := slices.DeleteFunc(slices.Clone(n.clauses), func(c clause) bool {
			return slices.Contains(clauses, c) || c.kind == "private" && copied
		})
		_, last := has(n.name, "lastprivate")
		switch {
		case len(n.clauses) > 0 && len(missing) == 0:
		case copied && n.sometimes && n.lostIfPrivate:
			fault(proven, n.text) // OpenMP leaves the value unspecified, whatever a trial shows
		case reduced && len(n.clauses) > 0 && n.clauses[0].kind == "reduction":
			c := n.certainty
			if want := n.clauses[0].modifier; want == "||" || want == "&&" {
				c = doubted // truth values can be combined in several ways
			}
			fault(c, fmt.Sprintf("It combines %s with `%s`, but the loop needs `%s`.", code(n.name), given.modifier, n.clauses[0].modifier))
		case reduced && (n.mayReduce || n.copyable), copied && n.copyable && (last || !n.lostIfPrivate):
			fault(min(n.certainty, latent), n.text)
		default:
			fault(n.certainty, n.text)
		}
	}
	for _, c := range clauses {
		switch s, known := l.names[c.item]; {
		case !known || c.kind == "reduction" || c.kind == collapsed:
		case s.result:
			fault(proven, fmt.Sprintf("It makes %s private, but the loop's results in it are read afterwards.", code(c.item)))
		case s.read && !s.written && c.item != l.counter:
			if _, first := has(c.item, "firstprivate"); !first {
				fault(s.readCertainty, fmt.Sprintf("It makes %s private, but the loop reads the value that it had before.", code(c.item)))
			}
		}
	}
	return reason, worst
}
