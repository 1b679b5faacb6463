package loops

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
)

// A Violation is a directive in the source that the source itself shows to be wrong.
type Violation struct {
	Loop evidence.Place
	// Directive follows "#pragma omp".
	Directive, Variable, Text string
	// Clause is the one that is missing, or "" if none would help.
	Clause string
	// First and Second are the accesses in conflict. They may be the same.
	First, Second evidence.Place
}

// CheckDirectives applies the rules to the `for` and `simd` loops of a program, without evidence.
// It leaves out whatever depends on the data, and whatever another directive or a lock may protect.
func CheckDirectives(program *syntax.Program) (all []Violation) {
	a := newAnalysis(program, &evidence.Evidence{})
	var written []*Loop
	for _, fn := range program.Functions {
		for _, n := range access.Loops(fn) {
			if directives := DirectivesOf(fn.File, n); directives != nil && directives[len(directives)-1].Is("for", "simd") {
				written = append(written, a.Of(fn, n))
			}
		}
	}
	for _, l := range written {
		all = append(all, violations(l, l, l.Directive)...)
		for level, count := l, collapseOf(l.Directive); count > 1 && len(level.Inner) > 0; count-- {
			level = a.Of(l.Func, level.Inner[0].Node)
			all = append(all, violations(l, level, l.Directive)...)
		}
	}
	slices.SortStableFunc(all, func(a, b Violation) int { return a.Loop.Compare(b.Loop) })
	return filter(distinct(all), func(v Violation) bool {
		return v == find(all, func(first Violation) bool { return first.Loop == v.Loop && first.Variable == v.Variable })
	})
}

func collapseOf(d *Directive) int {
	argument, _ := d.Argument("collapse")
	count, _ := strconv.Atoi(argument)
	return count
}

// violations returns those in one level of the nest that the directive on l covers.
func violations(l, level *Loop, d *Directive) (all []Violation) {
	if _, ordered := d.Argument("ordered"); ordered || level.Trips == 1 || d.Is("target") || waits(level) {
		return nil
	}
	for _, f := range level.Findings {
		v := f.shared
		if v == nil || f.Certainty < Latent || some(v.members, func(a *access.Access) bool { return a.Guessed || protected(l, a) }) {
			continue
		}
		first, second := find(v.members, isWrite), prefer(v.members, isRead)[0]
		text, clause := f.Text, ""
		if needed := f.clauses(); needed != nil {
			clause = strings.TrimSpace(ClauseText(needed))
		}
		switch listing, c := listingOf(l, v), provenDistance(f, d); {
		case listing.Kind == "reduction" && f.Kind == Reduction && differs(listing.Modifier, v.update):
			text = fmt.Sprintf("It combines %s with `%s`, but the loop needs `%s`.", edit.Quote(f.Variable), listing.Modifier, v.update)
		case listing.Kind == "private" && f.Kind == Reduction && v.whole() && d.Is("parallel"):
			text = fmt.Sprintf("It makes %s private, so what the iterations accumulate in it is lost.", edit.Quote(f.Variable))
		case listing.Kind != "":
			continue
		case c.first != nil:
			first, second = c.first, c.second
		case !provenRace(l, f, d):
			continue
		}
		place := func(a *access.Access) evidence.Place { return a.Func.File.Place(a.Node.Begin) }
		all = append(all, Violation{l.Place, d.Text, f.Variable, text, clause, place(first), place(second)})
	}
	return all
}

// waits reports whether an iteration spins until another has written something, as in a pipeline.
//
//	while (!done[i - 1]) ;
func waits(l *Loop) bool {
	return some(l.Inner, func(in *access.Inner) bool {
		test := in.Node.Kid(-2)
		if in.Node.Is("DoStmt") {
			test = in.Node.Kid(1)
		}
		idle := !some(l.Accesses, func(a *access.Access) bool { return a.In == in && a.Write && !a.Private() })
		return !in.Node.Is("ForStmt", "CXXForRangeStmt") && idle && some(l.Accesses, func(a *access.Access) bool {
			return (test.Holds(a.Node) || a.In == in) && !a.Private() && l.Writes(a.Ref)
		})
	})
}

func differs(written, needed string) bool {
	_, builtIn := operators[written]
	truth := []string{"||", "&&", "|", "&"} // these may stand for each other, and for a maximum of flags
	return builtIn && needed != "" && written != needed && !slices.Contains(truth, written) && !slices.Contains(truth, needed)
}

// listingOf returns the clause, on the loop or around it, that gives each thread its own variable; or a zero one.
func listingOf(l *Loop, v *shared) Clause {
	name := v.write.Root.Name
	if v.write.Root == access.This && len(v.write.Path) > 0 {
		name = v.write.Path[0].Field
	}
	for inner, count := l.Inner, collapseOf(l.Directive); count > 1 && len(inner) > 0; inner, count = inner[1:], count-1 {
		if inner[0].Header.Counter == v.write.Root {
			return Clause{Kind: collapsed}
		}
	}
	var directives []*Directive
	for n := l.Node; n != nil; n = n.Parent {
		directives = append(directives, DirectivesOf(l.file, n)...)
	}
	for _, f := range l.index.Files {
		for _, pragma := range f.Pragmas {
			if strings.HasPrefix(pragma.Text, "omp threadprivate") {
				directives = append(directives, ParseDirective(pragma.Text[len("omp "):]))
			}
		}
	}
	names := regexp.MustCompile(`(^|[\s,:(])` + regexp.QuoteMeta(name) + `\s*($|[,:\[)])`)
	for _, d := range directives {
		for _, c := range d.Written {
			copies := (strings.HasSuffix(c.Name, "private") || c.Name == "linear") && !v.write.Indirect()
			modifier, _, _ := strings.Cut(c.Argument, ":")
			if (copies || c.Name == "reduction") && names.MatchString(c.Argument) || c.Name == "default" && strings.HasSuffix(c.Argument, "private") {
				return Clause{c.Name, strings.TrimSpace(modifier), name}
			}
		}
	}
	return Clause{}
}

// protected reports whether an access is under a directive of its own, such as atomic or critical.
func protected(l *Loop, a *access.Access) bool {
	under := func(f *syntax.File, n *syntax.Node) bool {
		for ; n != nil && n != l.Node; n = n.Parent {
			if DirectivesOf(f, n) != nil {
				return true
			}
		}
		return false
	}
	if a.Via != nil && !slices.Contains(l.analysis.Resolve(a.Via, l.Func), a.Func) { // the functions in between are not known
		for _, f := range l.index.Files {
			for _, pragma := range f.Pragmas {
				if ParseDirective(strings.TrimPrefix(pragma.Text, "omp ")).Is("critical", "single", "master", "masked") {
					return true
				}
			}
		}
	}
	return under(a.Func.File, a.Node) || under(l.file, a.Via)
}

// provenDistance returns a dependence between elements that every input has, and that the directive breaks.
// Vector lanes keep the order of the statements, so only one that leads backwards in the text harms `simd`.
func provenDistance(f *Finding, d *Directive) conflict {
	safe, limited := d.Argument("safelen")
	lanes, _ := strconv.ParseInt(safe, 10, 64)
	return find(f.shared.conflicts, func(c conflict) bool {
		shifted := c.overlap.Kind == access.Shifted && c.overlap.Exact && c.first.Root == c.second.Root
		always := shifted && c.first.Guard == nil && c.second.Guard == nil
		harmsLanes := c.second.Order < c.first.Order && (!limited || c.overlap.Distance < lanes)
		harms := d.Is("for") || harmsLanes
		return always && f.Kind == kindOf[c.kind()] && harms
	})
}

var kindOf = map[evidence.Kind]Kind{evidence.Flow: Flow, evidence.Anti: Anti, evidence.Output: Overwrite}

var threadAware = regexp.MustCompile(`(?i)lock|mutex|omp_get_thread_num|^__atomic`)

// provenRace reports whether iterations share the very same memory, with nothing to keep them apart.
func provenRace(l *Loop, f *Finding, d *Directive) bool {
	v, aware := f.shared, false
	l.analysis.Reach(l.Func, l.Node, func(n *syntax.Node) bool {
		named := n.Is("DeclRefExpr", "MemberExpr") && n.Var == nil && threadAware.MatchString(strings.ReplaceAll(strings.ToLower(n.Name), "block", ""))
		aware = aware || named || n.Is("VarDecl") && strings.Contains(n.Type.Class(), "lock")
		return true
	})
	w := find(v.members, isWrite)
	// One iteration alone may store a hit that nothing in the loop reads.
	repeated := w.Guard == nil || some(v.members, isRead)
	sameMemory := v.oneName && writesSameElements(v) && !w.Root.ThreadLocal
	if aware || !repeated || !sameMemory {
		return false
	}
	if !d.Is("for") { // compilers give each lane its own temporaries
		chain := !f.Solved && v.exposed != nil && v.exposed.Order < w.Order
		return f.Kind == Reduction || chain
	}
	return d.Is("parallel") || sharedInRegion(l, w)
}

// sharedInRegion reports whether the threads that reach an `omp for` all mean the same variable.
func sharedInRegion(l *Loop, w *access.Access) bool {
	if borrowed(w) || isArray(w) {
		return false
	}
	for n := l.Node; n != nil; n = n.Parent {
		if some(DirectivesOf(l.file, n), func(d *Directive) bool { return d.Is("parallel") }) {
			return w.Root.Static || !n.Holds(w.Root.Decl)
		}
	}
	return w.Root.Static
}
