package loops

import (
	"cmp"
	"fmt"
	"log/slog"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/ast"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/profile"
)

// A plan is what is kept of a loop's inquiry, to judge suggestions and write candidates.
type plan struct {
	needs      []need
	names      map[string]symbol
	candidates []Candidate
	// clauses are those of the last candidate, and onlyClauses tells that it makes no other edit.
	clauses     []clause
	onlyClauses bool
	// refusal says why no pragma compiles on the loop's line, or is "".
	refusal   string
	counter   string
	outermost bool    // also runs outside any other loop
	cost      float64 // of one iteration, without inner loops
	trips     int64   // if the header fixes them
	uneven    bool
	annotated bool // has a directive already
	contended bool // our first candidate uses atomics
	// nested is the loop that makes up the whole body, if its range is the same in every iteration.
	nested *Loop
	// first is the first loop in the body's own text.
	first *Loop
}

// judge fills in l's verdict from the worst of its instances.
func (s *study) judge(l *Loop, result *Analysis) {
	// Clang's tree has hundreds of kinds of nodes. One of an unforeseen shape must cost one verdict, not the whole call.
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("cannot judge a loop", "file", l.FileID, "line", l.Line, "cause", cause, "stack", string(debug.Stack()))
			l.Verdict, l.Pragma, l.Blockers, l.candidates, l.needs = Doubtful, "", nil, nil, nil
			l.Unseen = []string{"The loop's source could not be analysed."}
			result.Warnings = append(result.Warnings, fmt.Sprintf("The loop on line %d in %s could not be analysed.", l.Line, l.Function))
		}
	}()
	var worst *inquiry
	for _, in := range s.instances[l] {
		q := s.inquire(l, in, nil, result).withoutSwitchedOff(in, result)
		if worst == nil || q.severity() > worst.severity() {
			worst = q
		}
	}
	worst.conclude()
}

// severity is the certainty of the worst finding that we cannot solve, or 0.
func (q *inquiry) severity() certainty {
	var worst certainty
	for _, f := range q.findings {
		if len(f.fixes) == 0 {
			worst = max(worst, f.certainty)
		}
	}
	return worst
}

// addProvenCarriers covers the distances that the profile's phases hide.
func (q *inquiry) addProvenCarriers(g *group, result *Analysis) {
	at := func(a *access.Access) profile.Location { return profile.Location{File: a.Func.File.ID, Line: a.Line()} }
	for _, c := range g.conflicts {
		if c.certainty == proven && c.overlap.Kind == access.Shifted {
			result.addCarrier(carrierKey{c.kind().String(), at(c.first), at(c.second)}, q.loop, "", c.second.Ref)
		}
	}
}

func (q *inquiry) checkForm() {
	header := access.Site{Node: q.Loop, Func: q.Func}
	counter := q.Header.Counter
	if q.Header.Flaw != "" {
		remedy := "If the number of iterations is known beforehand, write it as `for (i = start; i < end; i++)`, and compute any other variable from the counter."
		if q.Loop.Is("CXXForRangeStmt") {
			remedy = "Copy the elements, or pointers to them, into a vector and loop over that."
		}
		q.report(Form, "", header, proven, "OpenMP cannot count this loop's iterations in advance: "+q.Header.Flaw+".", remedy).rejected = true
	}
	for _, exit := range q.Exits {
		word := map[string]string{"BreakStmt": "break", "ReturnStmt": "return", "GotoStmt": "goto"}[exit.Node.Kind]
		exit.Guard = nil // refused by the compiler, whether or not it runs
		text := fmt.Sprintf("The `%s` on line %d leaves the loop early, which a parallel loop cannot do.", word, exit.Line())
		q.report(EarlyExit, "", exit, proven, text, "Let every iteration run, and find the first hit with `reduction(min:...)` on its index, or a flag with `reduction(||:...)`.").rejected = true
	}
	if counter == nil || q.Header.Flaw != "" {
		return
	}
	isCounter := func(a *access.Access) bool { return a.Root == counter && len(a.Path) == 0 }
	if w := find(q.Accesses, func(a *access.Access) bool { return isCounter(a) && a.Write && !a.Guessed }); w != nil {
		text := fmt.Sprintf("The body changes the counter %s on %s, so the iterations are not known in advance.", code(counter.Name), q.where(w.Site))
		q.report(Form, counter.Name, w.Site, q.certaintyOf(w.Site), text, "Step the counter in the header only.")
	}
	if r := find(q.Accesses, func(a *access.Access) bool { return isCounter(a) && a.Remote }); r != nil {
		text := fmt.Sprintf("The counter %s is read on %s, which would not see the thread's own copy.", code(counter.Name), q.where(r.Site))
		q.report(Form, counter.Name, r.Site, q.certaintyOf(r.Site), text, "Pass the counter as an argument.")
	}
	if bound := q.MovingBound(); bound != nil {
		text := fmt.Sprintf("The loop's bound depends on %s, which the body changes; OpenMP reads it only once.", code(bound.Name()))
		q.report(Form, bound.Name(), bound.Site, latent, text, "Work in rounds: loop over the items that are there, and collect new ones for the next round.")
	}
	q.checkCounterAfter(header)
}

// checkCounterAfter asks for lastprivate if the counter's final value is used.
func (q *inquiry) checkCounterAfter(header access.Site) {
	counter := q.Header.Counter
	if q.Loop.Holds(counter.Decl) || counter.Owner != q.Func || !q.ReadAfter(counter) || len(q.Exits) > 0 {
		return
	}
	fixes := []fix{byClause("lastprivate", "", counter.Name)}
	text := fmt.Sprintf("The code after the loop reads the counter %s, which OpenMP makes private.", code(counter.Name))
	q.report(LastValue, counter.Name, header, latent, text, describe(fixes, "")).fixes = fixes
}

func (q *inquiry) certaintyOf(s access.Site) certainty {
	if q.certainly(s) && q.loop.longest > 1 {
		return proven
	}
	return latent
}

func (q *inquiry) checkEffects() {
	type effectKey struct {
		kind access.EffectKind
		name string
	}
	effects := slices.Clone(q.Effects)
	// Of several calls of one function, one that ran is the one to name.
	slices.SortStableFunc(effects, func(a, b access.Effect) int { return cmp.Compare(q.certaintyOf(b.Site), q.certaintyOf(a.Site)) })
	reported := map[effectKey]bool{}
	for _, e := range effects {
		if key := (effectKey{e.Kind, e.Name}); !reported[key] {
			reported[key] = true
			q.explainEffect(e)
		}
	}
}

func (q *inquiry) explainEffect(e access.Effect) {
	name, where, c := code(e.Name), q.where(e.Site), q.certaintyOf(e.Site)
	switch e.Kind {
	case access.Output:
		// Output under a condition may come from one iteration only.
		if !q.ran(e.Site) || e.Guard != nil && e.Guard.Branch != nil && !q.executed.within(e.Guard.Func.File, e.Guard.Branch) {
			c = doubted
		} else if e.Guard != nil {
			c = latent
		}
		q.report(Printing, e.Name, e.Site, c, fmt.Sprintf("The loop prints with %s on %s, and parallel iterations would print out of order.", name, where),
			"Move the printing out: store the results in an array, and print them in a serial loop afterwards.")
	case access.Input:
		q.report(Printing, e.Name, e.Site, c, fmt.Sprintf("The loop reads input with %s on %s, so each iteration gets what the earlier ones left.", name, where),
			"Read all input into an array in a serial loop first.")
	case access.HiddenState:
		remedy := "Use the function's reentrant form, with state for each iteration."
		if slices.Contains([]string{"rand", "random", "drand48", "lrand48", "mrand48"}, e.Name) {
			remedy = "Use a generator whose state you hold: " + generatorRemedy + "."
		}
		q.report(Library, e.Name, e.Site, c, fmt.Sprintf("%s on %s keeps hidden state, so each call depends on all calls before it.", name, where), remedy)
	case access.PackedBits:
		q.report(Container, e.Name, e.Site, latent, fmt.Sprintf("%s packs its elements into bits, so the write on %s also rewrites its neighbours.", name, where),
			"Store a char for each element.")
	case access.Throw:
		if e.Via == nil {
			q.report(EarlyExit, "", e.Site, latent, fmt.Sprintf("The `throw` on %s would end the program if it left a parallel loop.", where),
				"Record the failure in a flag, and throw after the loop.")
			return
		}
		q.unseen = append(q.unseen, fmt.Sprintf("An exception from %s would end the program if it left a parallel loop.", where))
	case access.Opaque:
		q.unseen = append(q.unseen, fmt.Sprintf("%s on %s has no profiled source, so what it reads and writes is unknown.", name, where))
	}
}

// noteBlindSpots lists what the profile could not see, apart from the effects.
func (q *inquiry) noteBlindSpots() {
	var elsewhere, library, skipped []string
	for _, a := range q.Accesses {
		switch {
		case !q.ran(a.Site) && a.Write && !a.Private() && (a.Via == nil || !q.executed.within(q.file, a.Via)):
			line := a.Line()
			if a.Via != nil {
				line = q.file.Line(a.Via.Begin)
			}
			skipped = append(skipped, fmt.Sprint(line))
		case a.Library != "" && a.Write && !a.Private() && !a.Guessed && a.Library != "operator=" && a.Library != access.Generator:
			library = append(library, code(a.Library))
		case a.Via != nil && (a.Func.File != q.file || unprofiled(a.Func)) && !unprofiled(q.Func) && q.ran(a.Site) && !q.seen.within(a.Func.File, a.Func.Body):
			elsewhere = append(elsewhere, fmt.Sprintf("%s (%s)", a.Func.Name, filepath.Base(a.Func.File.Path)))
		}
	}
	for i, name := range q.undecided {
		q.undecided[i] = code(name)
	}
	note := func(format string, items []string) {
		if items = firstDistinct(items, 6); len(items) > 0 {
			q.unseen = append(q.unseen, fmt.Sprintf(format, enumerate(items)))
		}
	}
	note("The profile does not follow this loop's iterations into other files or unnamed namespaces; only the source was checked for %s.", elsewhere)
	if q.severity() > doubted {
		library, q.undecided = nil, nil // the blockers say more
	}
	note("The profile does not see the writes of %s; only the arguments were checked.", library)
	note("Some writes did not run on the profiled input, so only their source was checked: line %s.", skipped)
	note("Whether iterations meet in %s depends on the data; the profile shows no such meeting.", slices.DeleteFunc(q.undecided, func(name string) bool {
		return slices.ContainsFunc(q.findings, func(f *finding) bool { return code(f.Variable) == name })
	}))
	if unprofiled(q.Func) {
		q.unseen = append(q.unseen, "DiscoPoP does not profile functions in an unnamed namespace, so only the source was checked, and the loop may not have run.")
	} else if q.loop.longest < 2 {
		q.unseen = append(q.unseen, "The profile never saw two iterations of this loop in a row; only its source was checked.")
	}
	if q.Cut {
		q.unseen = append(q.unseen, "The loop and its callees are too large to check in full.")
	}
}

func firstDistinct(items []string, limit int) []string {
	var kept []string
	for _, item := range items {
		if len(kept) == limit && !slices.Contains(kept, item) {
			return append(kept, "more")
		}
		if !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// conclude writes the inquiry's results to its loop.
func (q *inquiry) conclude() {
	l := q.loop
	q.noteBlindSpots()
	l.Unseen = q.unseen
	switch severity := q.severity(); {
	case severity > doubted:
		l.Verdict = Blocked
	case severity == doubted || q.Cut:
		l.Verdict = Doubtful
	default:
		l.Verdict = Parallel
	}
	l.trips, l.uneven, l.annotated = q.Trips, q.Uneven(), q.hasPragma()
	if q.Header.Counter != nil {
		l.counter = q.Header.Counter.Name
	}
	if len(q.Inner) > 0 && q.Inner[0].Node == access.Only(q.Loop.Body()) && q.Rectangular(q.Inner[0]) && q.Inner[0].Node.Is("ForStmt") {
		l.nested = q.loopOf[q.Inner[0].Node]
	}
	if i := slices.IndexFunc(q.Inner, func(in *access.Inner) bool { return in.Via == nil }); i >= 0 {
		l.first = q.loopOf[q.Inner[i].Node]
	}
	if l.Verdict != Blocked {
		l.candidates = q.writeCandidates()
	}
	if len(l.candidates) > 0 {
		l.Pragma = l.candidates[0].Pragma
	}
	q.keepForJudging()
	l.Blockers = q.blockers()
}

// blockers orders the findings for a reader, and joins the plain temporaries into one.
func (q *inquiry) blockers() []Blocker {
	findings := slices.Clone(q.findings)
	rank := func(f *finding) int {
		switch {
		case f.Kind == Temporary && len(f.fixes) > 0:
			return 6
		case len(f.fixes) > 0 && (f.fixes[0].plain() || !q.ran(f.site)):
			return 5
		case len(f.fixes) > 0:
			return 2
		case f.certainty == proven && f.Kind != Scratch:
			return 0
		case f.certainty == proven:
			return 1
		}
		return int(proven-f.certainty) + 2
	}
	slices.SortStableFunc(findings, func(a, b *finding) int { return cmp.Compare(rank(a), rank(b)) })
	var blockers []Blocker
	var temporaries []*finding
	for _, f := range findings {
		if f.Solved = len(f.fixes) > 0; rank(f) == 6 {
			temporaries = append(temporaries, f)
		} else {
			blockers = append(blockers, f.Blocker)
		}
	}
	if len(temporaries) == 0 {
		return blockers
	}
	joint := temporaries[0].Blocker
	if len(temporaries) > 1 {
		var names []string
		var all fix
		for _, f := range temporaries {
			names, all.clauses = append(names, code(f.Variable)), append(all.clauses, f.fixes[0].clauses...)
		}
		joint.Variable = ""
		joint.Text = "Each iteration sets " + enumerate(names) + " before it uses them, but threads would share them."
		joint.Remedy = describe([]fix{all}, "")
	}
	return append(blockers, joint)
}

// variablesInScope calls visit for the variables that a clause on the loop could name, the innermost last.
func (q *inquiry) variablesInScope(visit func(*ast.Var)) {
	for _, v := range q.Func.Params {
		if v != nil {
			visit(v)
		}
	}
	q.Func.Body.Walk(func(n *ast.Node) bool {
		switch {
		case n.Var == nil:
		case n.Is("MemberExpr"):
			if n.Kid(0).Bare().Is("CXXThisExpr") && q.Loop.Holds(n) {
				visit(n.Var)
			}
		case q.inScope(n.Var) && (n.Var.Decl == nil || !n.Var.Decl.Implicit):
			visit(n.Var)
		}
		return n.Begin < q.Loop.End
	})
}
