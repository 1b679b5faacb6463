package loops

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/ast"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/profile"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

const maxQuoted = 60

func code(text string) string {
	text, cut := sanitize.Truncate(sanitize.Line(text), maxQuoted)
	if cut {
		text += "..."
	}
	return "`" + text + "`"
}

// where names a site, with the call that leads to it.
func (q *inquiry) where(s access.Site) string {
	text := fmt.Sprintf("line %d", s.Line())
	if s.Func.File != q.file {
		text += " of " + filepath.Base(s.Func.File.Path)
	}
	if s.Via != nil {
		text += fmt.Sprintf(" (in %s, through the call on line %d)", s.Func.Name, q.file.Line(s.Via.Begin))
	}
	return text
}

// spelling quotes an access as the loop's author would know it.
func (q *inquiry) spelling(a *access.Access) string {
	text := a.Func.File.Source(a.Node)
	switch name := a.Name(); {
	case !isolated(a.Node) || a.Library != "" && a.Node.IsCall() && a.Node.Callee().Name != "operator[]":
		return code(name)
	case a.Loose() || strings.Contains(text, lastWord(name)):
		return code(text)
	default:
		return code(name) + " (there " + code(text) + ")"
	}
}

func quote(a *access.Access) string { return code(a.Func.File.Source(textOf(a))) }

func enumerate(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

// describe turns fixes into a remedy, or returns otherwise if there are none.
func describe(fixes []fix, otherwise string) string {
	var ways []string
	for _, f := range fixes {
		text := "add `" + strings.TrimSpace(clauseText(f.clauses)) + "`"
		switch {
		case f.atomic:
			text = "put `#pragma omp atomic` before each update"
		case len(f.before) > 0 && len(f.splices) == 0:
			text = "put `" + f.before[0] + "` before the loop, and " + text
		case len(f.before) > 0:
			text = fmt.Sprintf("declare `%s` before the loop, use it in the body, and add `%s`", sanitize.Line(f.before[0]), strings.TrimSpace(clauseText(f.clauses)))
		}
		if len(f.after) > 0 {
			text += ", with `" + sanitize.Line(f.after[0]) + "` after the loop"
		}
		ways = append(ways, text)
	}
	if len(ways) == 0 {
		return otherwise
	}
	text := strings.Join(ways, "; or ")
	return strings.ToUpper(text[:1]) + text[1:] + "."
}

var reductionVerbs = map[string]string{
	"+": "adds to", "*": "multiplies into", "min": "keeps a minimum in", "max": "keeps a maximum in",
	"&&": "may clear the flag", "||": "may set the flag", "&": "ANDs into", "|": "ORs into", "^": "XORs into",
}

func (q *inquiry) explainReduction(g *group, op string, single bool, fixes []fix) *finding {
	w := find(g.members, isWrite)
	if single {
		text := fmt.Sprintf("Each iteration %s %s on %s, so threads would lose each other's updates.", reductionVerbs[op], q.spelling(w), q.where(w.Site))
		remedy := fmt.Sprintf("Accumulate in a local number with `reduction(%s:...)`, and store it after the loop.", op)
		if w.Via != nil {
			remedy = fmt.Sprintf("Have %s return its part, and accumulate that in a local number with `reduction(%s:...)`.", w.Func.Name, op)
		}
		return q.report(Reduction, w.Name(), w.Site, g.certainty(), text, describe(fixes, remedy))
	}
	text := fmt.Sprintf("%s is a histogram or array reduction: different iterations update the same elements, as %s on %s.", code(w.Name()), q.spelling(w), q.where(w.Site))
	remedy := fmt.Sprintf("Give each thread its own copy of %s and combine them afterwards, as `reduction(%s:p[:n])` does for a local pointer p.", code(w.Name()), op)
	return q.report(Histogram, w.Name(), w.Site, g.certainty(), text, describe(fixes, remedy))
}

func (q *inquiry) explainTemporary(g *group, live, always bool, fixes []fix) *finding {
	w := g.write
	if !live {
		text := fmt.Sprintf("Each iteration sets %s on %s before it uses it, but threads would share it.", q.spelling(w), q.where(w.Site))
		return q.report(Temporary, w.Name(), w.Site, g.certainty(), text, describe(fixes, q.ownCopy(g, "Use a local variable, declared inside the loop.")))
	}
	which, remedy := "the last iteration", "Write to a local variable with `lastprivate`, and store that after the loop."
	if !always {
		which = "the last iteration that does so"
		remedy = "Find that iteration's index with `reduction(max:...)`, and compute the value from it after the loop."
	}
	text := fmt.Sprintf("Iterations overwrite %s on %s, and the code after the loop needs the value from %s.", q.spelling(w), q.where(w.Site), which)
	return q.report(LastValue, w.Name(), w.Site, g.certainty(), text, describe(fixes, remedy))
}

// ownCopy advises on memory that a callee names itself, which no clause can reach.
func (q *inquiry) ownCopy(g *group, otherwise string) string {
	remote := find(g.all, func(a *access.Access) bool { return a.Remote })
	if remote == nil {
		return otherwise
	}
	return fmt.Sprintf("No clause reaches it inside %s: make it a local variable there, pass each thread's own copy in, or declare it thread-local.", remote.Func.Name)
}

func (q *inquiry) explainScratch(g *group, live bool, fixes []fix) *finding {
	w, name := find(g.members, isWrite), code(g.write.Name())
	read := find(g.members, isRead)
	if read == nil {
		text := fmt.Sprintf("Every iteration overwrites the same elements of %s on %s, and the last one's values must remain.", name, q.where(w.Site))
		return q.report(LastValue, g.write.Name(), w.Site, g.certainty(), text, describe(fixes, "Write them in the last iteration only, or parallelize within the loop."))
	}
	text := fmt.Sprintf("%s is a scratch buffer: each iteration fills it on %s and then reads it on %s, so threads would overwrite each other's data.", name, q.where(w.Site), q.where(read.Site))
	remedy := "Give each thread its own copy: declare or allocate it inside the loop, or once per thread in an `omp parallel` block around an `omp for`."
	if w.Indirect() {
		remedy += " A `private` clause would copy only the pointer."
	}
	if live {
		text += " The last iteration's contents are used after the loop."
	}
	return q.report(Scratch, g.write.Name(), w.Site, g.certainty(), text, describe(fixes, q.ownCopy(g, remedy)))
}

const generatorRemedy = "give each iteration or block its own state, seeded from its index (or skipped ahead, to keep the same numbers), or draw the numbers in a serial loop first"

// chain reports a single place whose value passes from one iteration to the next.
func (q *inquiry) chain(g *group, read *access.Access, c certainty) {
	w := cmp.Or(find(g.members, func(a *access.Access) bool { return a.Write && a.Update == "" }), find(g.members, isWrite))
	name := code(w.Name())
	text := fmt.Sprintf("Each iteration needs the value that the one before left in %s: it is read on %s and set on %s by %s.", name, q.where(read.Site), q.where(w.Site), quote(w))
	if q.where(read.Site) == q.where(w.Site) {
		text = fmt.Sprintf("Each iteration needs the value that the one before left in %s: %s on %s.", name, quote(w), q.where(w.Site))
	}
	remedy := fmt.Sprintf("Compute %s from the loop's counter, or split the loop: a serial one that stores its values in an array, and a parallel one for the rest.", name)
	kind := Recurrence
	running := find(g.members, func(a *access.Access) bool { return !a.Write && a.Update == "" })
	linear, isLinear := q.linear(g)
	switch {
	case isLinear:
		remedy = describe([]fix{linear}, "")
	case w.Library == access.Generator || q.looksRandom(g, w):
		text = fmt.Sprintf("%s is the state of a random-number or hash chain: each call or step needs the value that the one before left in it, on %s.", name, q.where(w.Site))
		remedy = "For random numbers, " + generatorRemedy + "."
	case w.Step != 0 && (w.Guard != nil || w.In != nil) && q.picksTarget(w):
		kind = Scatter
		text = fmt.Sprintf("%s is a cursor: %s on %s advances it by a varying amount, so an iteration's position depends on all earlier ones.", name, quote(w), q.where(w.Site))
		remedy = "Count each block's items first, turn the counts into offsets with a prefix sum, and then fill the blocks in parallel."
	case w.Update != "" && running != nil:
		text = fmt.Sprintf("%s accumulates on %s, but %s reads its running value, which depends on all earlier iterations.", name, q.where(w.Site), q.where(running.Site))
		remedy = "That is a prefix scan, not a reduction: compute the terms in a parallel loop, and accumulate them in a serial one."
	case w.Assignment != nil && access.Extreme(w.Assignment, w.Node):
		text = fmt.Sprintf("%s holds the best value so far (%s), and other values are set with it, which a min or max reduction cannot carry along.", name, q.where(w.Site))
		remedy = "Keep a best value and its companions for each thread, and merge them in a critical section, preferring the lower index on a tie."
	case w.Assignment.IsOp("=", "%=") && w.Assignment.Any(func(n *ast.Node) bool { return n.IsOp("%", "%=") }):
		remedy = "If the order does not matter, accumulate for each thread and combine afterwards, or take the remainder after a plain reduction. Otherwise it must stay serial."
	case w.Assignment.IsOp("=") && w.Assignment.Kid(1).Any(func(n *ast.Node) bool { return ast.Same(n, w.Node) }):
		text += " That is not a sum or any other reduction."
	}
	f := q.report(kind, w.Name(), w.Site, c, text, remedy)
	f.mayReduce = w.Assignment.IsOp("=") && w.Assignment.Kid(1).Variable() != nil
	if isLinear {
		f.fixes = []fix{linear}
	}
}

// picksTarget reports whether the variable that cursor advances tells where the loop writes.
func (q *inquiry) picksTarget(cursor *access.Access) bool {
	return slices.ContainsFunc(q.Accesses, func(a *access.Access) bool {
		return a.Write && a.Node != cursor.Node && len(a.Path) > 0 && !ast.Same(a.Node, cursor.Node) && a.Node.Any(func(n *ast.Node) bool { return ast.Same(n, cursor.Node) })
	})
}

// looksRandom reports whether a chain scrambles its state, as generators and hashes do.
func (q *inquiry) looksRandom(g *group, w *access.Access) bool {
	if w.Library == "rand_r" || strings.HasSuffix(w.Library, "rand48") {
		return true
	}
	names := strings.ToLower(w.Name() + " " + w.Func.Name)
	if slices.ContainsFunc([]string{"seed", "rand", "rng", "lcg"}, func(word string) bool { return strings.Contains(names, word) }) {
		return true
	}
	return w.Node.Type.IsInteger() && slices.ContainsFunc(g.members, func(a *access.Access) bool {
		return a.Write && a.Update == "" && a.Assignment.Any(func(n *ast.Node) bool {
			return n.IsOp("*", "*=") && len(n.Kids) == 2 && max(access.Literal(n.Kid(0)), access.Literal(n.Kid(1))) > 1000
		}) || a.Write && a.Assignment.IsOp("^=") && a.Assignment.Kid(1).Uncast().IsOp("<<", ">>")
	})
}

func (q *inquiry) explainGuess(g *group) {
	w := g.write
	text := fmt.Sprintf("Every iteration passes %s to %s on %s, which has no source here and may write to it.", code(w.Name()), code(w.Library), q.where(w.Site))
	q.report(Library, w.Name(), w.Site, doubted, text, "If it does, give each thread its own copy.")
}

// explainConflicts reports the dependences of an array or container that no clause removes.
func (q *inquiry) explainConflicts(g *group) {
	w, name := g.write, code(g.write.Name())
	if w.Library != "" && q.Fixed(w.Ref) {
		text := fmt.Sprintf("Iterations change the shared container %s, with %s on %s; that is not thread-safe, and its order would vary.", name, code(w.Library), q.where(w.Site))
		remedy := "Size it before the loop and write each iteration's own element, or fill one container for each thread and join them in order."
		c := g.certainty()
		if q.certainly(w.Site) && q.loop.longest > 1 && w.Library != "operator[]" {
			c = proven
		}
		q.report(Container, w.Name(), w.Site, c, text, remedy)
		return
	}
	if cursor := find(g.members, func(a *access.Access) bool { return a.Cursor }); cursor != nil {
		text := fmt.Sprintf("%s on %s is a scatter through the cursors in %s: where an item goes depends on how many earlier iterations took the same cursor.", code(cursor.Func.File.Source(statementOf(cursor.Node))), q.where(cursor.Site), name)
		remedy := "Count for each thread and bucket first, turn the counts into each thread's own starting offsets with a prefix sum, and then scatter in parallel."
		q.report(Scatter, w.Name(), cursor.Site, g.certainty(), text, remedy)
		return
	}
	best := map[profile.DepType]conflict{}
	rank := func(c conflict) int {
		rank := 4 * int(c.certainty)
		if c.ordered {
			rank += 2
		}
		if c.overlap.Kind == access.Shifted {
			rank++
		}
		return rank
	}
	for _, c := range g.conflicts {
		kind := c.kind()
		if old, ok := best[kind]; !ok || rank(c) > rank(old) {
			best[kind] = c
		}
	}
	flow, anti, output := best[profile.RAW], best[profile.WAR], best[profile.WAW]
	top := max(flow.certainty, anti.certainty)
	if flow.certainty > 0 && flow.certainty >= max(top, output.certainty) {
		q.explainConflict(flow)
	}
	if anti.certainty > flow.certainty || anti.certainty == top && anti.overlap.Kind == access.Shifted {
		q.explainConflict(anti)
	}
	if output.certainty > top {
		q.explainConflict(output)
	}
}

func statementOf(n *ast.Node) *ast.Node {
	for n.Parent != nil && n.Parent.Type != "" {
		n = n.Parent
	}
	return n
}

func (q *inquiry) explainConflict(c conflict) {
	apart := func(direction string) string {
		switch d := c.overlap.Distance; {
		case d == 1:
			return map[string]string{"earlier": "the previous iteration", "later": "the next iteration"}[direction]
		case d > 1:
			return fmt.Sprintf("the iteration %d %s", d, direction)
		case !c.ordered:
			return "another iteration"
		}
		return map[string]string{"earlier": "an earlier iteration", "later": "a later iteration"}[direction]
	}
	first, second := q.spelling(c.first)+" on "+q.where(c.first.Site), q.spelling(c.second)+" on "+q.where(c.second.Site)
	write, kind := c.first, Flow
	var text, remedy string
	switch c.kind() {
	case profile.RAW:
		text = fmt.Sprintf("An iteration reads %s, which %s writes as %s.", second, apart("earlier"), first)
		remedy = "It needs that result, so the loop must stay serial as it is. Parallelize another level of the nest, or split the other work off into a loop of its own."
		if write.Func == c.second.Func && statementOf(write.Node) != statementOf(c.second.Node) && q.order[write] < q.order[c.second] && c.overlap.Kind == access.Shifted {
			remedy = fmt.Sprintf("Split the loop in two, so that all of %s is written before it is read.", code(write.Name()))
		}
	case profile.WAR:
		write, kind = c.second, Anti
		text = fmt.Sprintf("An iteration reads the old value of %s, which %s overwrites as %s.", first, apart("later"), second)
		remedy = fmt.Sprintf("Use a second buffer: read from a copy of %s, or write to another array and swap them afterwards.", code(write.Name()))
	default:
		kind = Overwrite
		text = fmt.Sprintf("An iteration writes %s, which %s overwrites as %s; the later value must win.", first, apart("later"), second)
		remedy = "Write each element in one iteration only."
		if q.DataDependent(write.Ref) && !write.Loose() {
			kind = Scatter
			text = fmt.Sprintf("%s is a scatter: several iterations write the same element, and the last must win.", first)
			remedy = "Loop over the targets instead and gather, or compute the values in parallel and store them in a serial loop."
		}
	}
	if !c.first.Meets(c.second.Ref) {
		text += " The two names refer to the same memory."
	}
	if c.certainty == doubted {
		text = "Possibly (the profile cannot tell): " + text
	}
	q.report(kind, write.Name(), write.Site, c.certainty, text, remedy)
}

// pointInwards names the loops to parallelize instead of one that carries a flow.
func (l *Loop) pointInwards() {
	var lines []string
	for _, inner := range l.parallelBelow() {
		if inner.Share >= l.Share/10 && len(lines) < 4 {
			lines = append(lines, fmt.Sprintf("line %d", inner.Line))
			if inner.Function != l.Function {
				lines[len(lines)-1] += " (in " + inner.Function + ")"
			}
		}
	}
	for i, b := range l.Blockers {
		if b.Kind == Flow && len(lines) > 0 && !strings.HasPrefix(b.Remedy, "Split") {
			l.Blockers[i].Remedy = "Leave this loop serial, and parallelize within it, at " + enumerate(lines) + "."
		}
	}
}
