package scaling

import (
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/regions"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/sample"
)

const (
	// Threads that share a core, or a lower clock, make all code slower by up to this factor.
	hardwareSlowdown = 2.3
	// Below that, a contended line must itself hold this part of its loop's growth.
	contendedPart = 0.4
	// Memory is the cause if other traffic alone reproduces this part of the growth.
	reproducedPart = 0.5
)

const lockInside = "the lock inside "

// A spot is code within a region: one line's calls of a library, or the rest of an innermost loop.
type spot struct {
	loss
	fn   *syntax.Function
	loop *syntax.Node
	// alone and many are its seconds on one thread and on all. The latter are also kept by line.
	alone, many float64
	lines       map[int]float64
}

func (s *spot) growth() float64 { return max(s.many-s.alone, 0) }

// mayStream is false for code that uses only numbers, so that a slow spell of the machine does not pass for a lack of bandwidth.
func (s *spot) mayStream() bool {
	return s.loop == nil || s.loop.Any(func(n *syntax.Node) bool {
		return n.Is("CXXThisExpr") || n.Is("DeclRefExpr") && n.Var != nil && !n.Type.IsNumber()
	})
}

// accountForGrowth divides the time by which a region's work is longer than on one thread, as its samples do.
func (a *accountant) accountForGrowth(r *regions.Region) {
	alone := a.One.Region(r)
	spots := a.spots(r, alone)
	var sampled, unexplained float64
	for _, s := range spots {
		// With nothing to compare, only what can be no useful work is lost.
		if alone.Entries == 0 && (!slices.Contains([]Cause{Critical, Lock, SmallChunks, SmallTasks}, s.cause) || strings.HasPrefix(s.name, lockInside)) {
			s.alone = s.many
		}
		sampled += s.growth()
	}
	growth := (r.Work - alone.Work).Seconds()
	if alone.Entries == 0 {
		growth = sampled
	}
	if growth <= 0 || sampled == 0 {
		a.lose(loss{cause: Other, seconds: growth, region: r})
		return
	}
	for _, s := range spots {
		if s.seconds = growth * s.growth() / sampled; s.cause == SlowerWork {
			unexplained += s.seconds
		}
	}
	needsBandwidth := a.UnderTraffic != nil && (a.UnderTraffic.Region(r).Work-a.UnderTraffic.Queued-alone.Work).Seconds() > reproducedPart*unexplained
	region := a.directiveOf(r)
	var contended *spot
	for _, s := range spots {
		if s.region = r; s.cause == SlowerWork && !needsBandwidth {
			if a.findContention(s); s.cause != SlowerWork && (contended == nil || s.seconds > contended.seconds) {
				contended = s
			}
		}
	}
	for _, s := range spots {
		if seconds := s.seconds; s.cause == SlowerWork && s.loop == nil && contended != nil {
			// A contended write stalls what follows it, such as a call for the thread's number.
			s.loss = contended.loss
			s.seconds = seconds
		} else if s.cause == SlowerWork {
			s.place, s.at = r.Place, region
			if a.isFineGrained(r) { // Its data moves between the cores at each meeting.
				s.cause, s.place, s.at = a.meetingPoint(r)
			} else if needsBandwidth && s.mayStream() {
				s.cause = Bandwidth
			}
		}
		a.lose(s.loss)
	}
}

// meetingPoint returns where a fine-grained region's threads wait longest.
func (a *accountant) meetingPoint(r *regions.Region) (Cause, evidence.Place, *construct) {
	longest := &loss{cause: SlowerWork, place: r.Place}
	for _, l := range a.losses {
		if l.region == r && l.seconds > longest.seconds && slices.Contains([]Cause{ShortRegions, Barrier, SmallTasks}, l.cause) {
			longest = l
		}
	}
	return longest.cause, longest.place, longest.at
}

func (a *accountant) spots(many, alone *regions.Region) (spots []*spot) {
	type key struct {
		cause Cause
		place evidence.Place
	}
	known := map[key]*spot{}
	for _, r := range []*regions.Region{many, alone} {
		var sampled float64
		for _, stack := range r.Stacks {
			sampled += stack.Time.Seconds()
		}
		for _, stack := range r.Stacks {
			s := a.spotOf(stack, many)
			k := key{s.cause, s.place}
			if known[k] == nil {
				known[k], spots = s, append(spots, s)
			}
			caller, _ := stack.Caller()
			if seconds := stack.Time.Seconds() * r.Work.Seconds() / max(sampled, 1e-9); r == many {
				known[k].many += seconds
				known[k].lines[caller.Line] += seconds
			} else {
				known[k].alone += seconds
			}
		}
	}
	return spots
}

func (a *accountant) spotOf(stack sample.Stack, r *regions.Region) *spot {
	caller, inside := stack.Caller()
	s := &spot{loss: loss{place: evidence.Place{File: caller.File, Line: caller.Line}}, lines: map[int]float64{}}
	if s.cause, s.name = causeInLibrary(inside); !caller.Own {
		s.place = r.Place
	}
	guard := a.innermostAt(s.place, "critical", "ordered", "atomic")
	switch {
	case s.cause == SlowerWork:
		if s.fn, s.loop = a.loopAt(s.place); s.loop != nil {
			s.place = s.fn.File.Place(s.loop.Begin)
		}
	case guard != nil && slices.Contains([]Cause{Critical, Atomic, SmallChunks}, s.cause):
		s.cause, s.at, s.place = Critical, guard, guard.place()
		if guard.is("atomic") {
			s.cause = Atomic
		}
	case s.cause == Critical:
		s.at = a.nearest(s.place, "critical", "ordered")
		s.place = s.at.placeOr(s.place)
	case s.cause == SmallChunks:
		if s.at = a.innermostAt(s.place, "for"); s.at != nil && s.at.isDealtOut() {
			s.place = s.at.place()
		} else {
			s.cause, s.place = SlowerWork, r.Place
		}
	}
	return s
}

// causeInLibrary goes by the functions through which a sample left the project's code, outermost first.
func causeInLibrary(inside []sample.Frame) (cause Cause, function string) {
	for _, f := range slices.Backward(inside) {
		name := f.Function
		has := func(parts ...string) bool {
			return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) })
		}
		inOpenMP, plain := regions.IsOpenMP(f), strings.TrimPrefix(name, "__libc_")
		switch {
		case inOpenMP && has("critical", "ordered"):
			return Critical, ""
		case inOpenMP && has("atomic"):
			return Atomic, ""
		case inOpenMP && has("_lock"):
			return Lock, "an OpenMP lock"
		case inOpenMP && has("task"):
			return SmallTasks, ""
		case inOpenMP:
			return SmallChunks, ""
		case has("pthread_mutex_", "pthread_rwlock_", "pthread_spin_", "gthread_mutex_"):
			return Lock, "a mutex"
		case has("operator new", "operator delete") || slices.Contains([]string{"malloc", "calloc", "realloc", "free", "cfree", "memalign", "posix_memalign", "aligned_alloc"}, plain):
			return Allocator, ""
		case f.Inlined:
		case access.IsFileIO(strings.TrimPrefix(name, "_IO_")) && has("print", "put", "fwrite") || slices.Contains([]string{"rand", "random"}, plain):
			return Lock, lockInside + strings.TrimPrefix(name, "_IO_")
		}
	}
	return SlowerWork, ""
}

// findContention looks in a loop that grew for a line at which threads fight over a cache line.
func (a *accountant) findContention(s *spot) {
	if s.loop == nil {
		return
	}
	file, most := s.fn.File, -1.0
	consider := func(stmt *syntax.Node, l loss) {
		// A sample falls on the instruction after the slow one.
		var seconds float64
		for line, spent := range s.lines {
			if holdsLine(file, stmt, line) || line == file.Line(following(stmt).Begin) {
				seconds += spent
			}
		}
		if seconds > most && (seconds > contendedPart*s.growth() || s.many > hardwareSlowdown*s.alone && s.alone > 0) {
			l.seconds, l.region = s.seconds, s.region
			most, s.loss = seconds, l
		}
	}
	s.loop.Walk(func(n *syntax.Node) bool {
		line := evidence.Place{File: file.Path, Line: file.Line(n.Begin)}
		if c := a.constructOn(n, "atomic"); c != nil {
			consider(n, loss{cause: Atomic, place: c.place(), at: c, name: targetName(file, n)})
			return false
		} else if isAtomicOperation(n) {
			consider(n, loss{cause: Atomic, place: line})
		} else if slot := a.slotWrittenBy(s.fn, n); slot != nil {
			consider(n, loss{cause: FalseSharing, place: line, name: slot.name, slot: slot, at: slot.dealer})
		}
		return n == s.loop || !n.IsLoop()
	})
}

// following returns the statement that runs after the one that holds n, or else the loop that repeats it.
func following(n *syntax.Node) *syntax.Node {
	for ; n.Parent != nil; n = n.Parent {
		if n.Parent.IsLoop() {
			return n.Parent
		}
		if next := n.Parent.Kid(slices.Index(n.Parent.Kids, n) + 1); next != nil && n.Parent.Is("CompoundStmt") {
			return next
		}
	}
	return n
}

// isAtomicOperation recognizes a write by the atomics of C, C++ or the compiler.
func isAtomicOperation(n *syntax.Node) bool {
	isAtomic := func(operand *syntax.Node) bool {
		operand = operand.Bare()
		return operand != nil && (strings.Contains(string(operand.Type), "_Atomic") || strings.Contains(operand.Type.Class(), "atomic"))
	}
	switch {
	case n.Is("AtomicExpr"):
		return !strings.Contains(n.Name, "load")
	case n.Is("CXXMemberCallExpr"):
		return isAtomic(n.Callee().Kid(0)) && n.Callee().Name != "load" && !strings.HasPrefix(n.Callee().Name, "operator ")
	case n.Is("CXXOperatorCallExpr"):
		return isAtomic(n.Kid(1))
	case n.Is("CallExpr"):
		return strings.HasPrefix(n.Callee().Name, "__sync_") || strings.HasPrefix(n.Callee().Name, "atomic_fetch")
	}
	return isAtomic(n.Written())
}

func targetName(file *syntax.File, stmt *syntax.Node) string {
	if target := stmt.Bare().Written(); target != nil {
		return file.Source(target)
	}
	return ""
}

func holdsLine(file *syntax.File, n *syntax.Node, line int) bool {
	return file.Line(n.Begin) <= line && line <= file.Line(n.End-1)
}

// loopsAt returns the innermost function at a line, and its loops round that line, outermost first.
func (a *accountant) loopsAt(place evidence.Place) (fn *syntax.Function, nest []*syntax.Node) {
	if place.Line == 0 {
		return nil, nil
	}
	for _, f := range a.Program.FunctionsAt(place) {
		if fn == nil || f.Start > fn.Start {
			fn = f
		}
	}
	if fn == nil {
		return nil, nil
	}
	if c := a.innermostAt(place, "for"); c != nil && place.Line < fn.File.Line(c.stmt.Begin) {
		place.Line = fn.File.Line(c.stmt.Begin) // The code that steps the loop has its directive's line.
	}
	fn.Body.Walk(func(n *syntax.Node) bool {
		holds := holdsLine(fn.File, n, place.Line)
		if holds && n.IsLoop() && !n.RunsOnce() {
			nest = append(nest, n)
		}
		return holds
	})
	return fn, nest
}

// loopAt returns the innermost loop round a line, or else the function's body.
func (a *accountant) loopAt(place evidence.Place) (*syntax.Function, *syntax.Node) {
	switch fn, nest := a.loopsAt(place); {
	case fn == nil:
		return nil, nil
	case len(nest) == 0:
		return fn, fn.Body
	default:
		return fn, nest[len(nest)-1]
	}
}
