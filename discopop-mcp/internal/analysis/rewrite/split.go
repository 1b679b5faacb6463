package rewrite

// A loop with a cheap serial part and a costly independent one is split.
//
//	for (int i = 0; i < n; i++) {
//	  double angle = rand();
//	  total += height(angle);
//	}
//
// becomes
//
//	enum { BATCH = 1024 };
//	int i = 0;
//	double angle_batch[BATCH];
//	int count = BATCH;
//	while (count == BATCH) {
//	  for (count = 0; count < BATCH && i < n; count++, i++) {
//	    double angle = rand();
//	    angle_batch[count] = angle;
//	  }
//	  #pragma omp parallel for reduction(+:total)
//	  for (int k = 0; k < count; k++) {
//	    double angle = angle_batch[k];
//	    total += height(angle);
//	  }
//	}
//
// A serial part that needs the work's result, such as a running sum, goes to a
// third loop. Working in batches bounds the memory, and suits any header.

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
)

const (
	// batchBytes bounds a batch's arrays, which lie on the stack.
	batchBytes = 256 << 10
	minBatch   = 16
	// A batch of light iterations is larger, to make up for starting the threads.
	heavyBatch, lightBatch = 1024, 4096
	// A batch is smaller if each iteration keeps memory on the heap.
	bulkyBatch = 256
)

func hasSerialPart(t *target) bool {
	return t.worthwhile() && slices.ContainsFunc(t.obstacles(), func(f *loops.Finding) bool { return f.Kind != loops.Form })
}

// hasCheapSerialPart reports whether what blocks a loop is of a kind that its author may expect to be split off.
func hasCheapSerialPart(l *loops.Loop) bool {
	return !slices.ContainsFunc(l.Findings, func(f *loops.Finding) bool {
		return !f.Solved && !slices.Contains([]loops.Kind{loops.Recurrence, loops.Library, loops.Printing, loops.LastValue, loops.Form}, f.Kind)
	})
}

// A batch is a plan while it is written out.
type batch struct {
	*plan
	crossings []*crossing
	// values has the array for each expression that is computed in an earlier stage than its statement.
	values map[*piece]string
	arrays []string
	bytes  int
	// The names of the batch's capacity, of its length, of an index in it, and of the flags of iterations that reach the tail.
	capacity, count, k, ready string
}

func inBatches(t *target) (string, error) {
	p, err := t.plan()
	if err != nil {
		return "", err
	}
	b := &batch{plan: p, values: map[*piece]string{}}
	if b.crossings, err = p.crossings(); err != nil {
		return "", err
	}
	b.capacity, b.count, b.k = t.name("BATCH"), t.name("count", "filled"), t.name("k", "slot", "item")
	h, err := b.walk()
	if err != nil {
		return "", err
	}
	if err := b.safeToOvershoot(h); err != nil {
		return "", err
	}
	if err := b.makeArrays(); err != nil {
		return "", err
	}
	b.solveMiddle()
	if b.hasEffect(access.Output) && slices.ContainsFunc(b.all, func(s *piece) bool { return s.stage == head && s.has(access.Input) }) {
		t.assume("the input does not wait for the output, since it is read ahead")
	}
	size := b.size()
	t.addCost("arrays for %d iterations at a time, about %d KB of stack", size, (size*b.bytes+1023)/1024)

	full, limit := b.capacity, ""
	if len(t.guards) > 0 { // a batch of one runs in the original order
		full = t.name("limit", "most")
		limit = fmt.Sprintf("const int %s = %s ? %s : 1;", full, allOf(t.guards), b.capacity)
		t.guards = nil
	}
	t.header = "while"
	stages := lines(b.headLoop(h, full), b.middleLoop(size), b.tailLoop(h))
	declarations := lines(fmt.Sprintf("enum { %s = %d };", b.capacity, size), h.declaration, lines(b.arrays...), limit,
		fmt.Sprintf("int %s = %s;", b.count, full), t.counter("int", b.k))
	return t.enclose(t.explain(b.why()), declarations, h.init, t.block(t.control("while", "%s", allOf([]string{b.count + " == " + full, h.lateTest})), stages)), nil
}

func (b *batch) why() string {
	var serial []string
	for _, s := range b.all {
		if s.pin != nil && !b.advances(s) {
			if name, _, _ := strings.Cut(s.pin.what, " on line"); !slices.Contains(serial, name) && len(serial) < 3 {
				serial = append(serial, name)
			}
		}
	}
	switch {
	case b.speculative:
		return "Batches are computed in parallel and checked in order, so the loop ends where it did."
	case len(serial) == 0:
		return "The iterations are collected in batches, so that threads can share them."
	}
	return "Batches are computed in parallel, and serial loops keep the order of " + strings.Join(serial, ", ") + "."
}

func (b *batch) declareArray(kind spelling, name string, size int) {
	b.arrays, b.bytes = append(b.arrays, kind.declare(name+"["+b.capacity+"]")+";"), b.bytes+size
}

func (b *batch) makeArrays() error {
	for _, c := range b.crossings {
		b.declareArray(c.kind, c.array, c.size)
	}
	for _, s := range b.all {
		if s.into == nil || !slices.ContainsFunc(b.all, func(user *piece) bool { return (user == s.into || s.into.holds(user)) && user.stage != s.stage }) {
			continue
		}
		kind, ok := b.resolved(s.node.Bare().Type)
		if !ok {
			return declinef("The type of %s cannot be written out; store it in a variable first.", edit.Quote(b.original(s.node)))
		}
		b.values[s] = b.derived(valueName(s.node), "batch")
		b.declareArray(kind, b.values[s], b.storedSize(s.node.Bare().Type, 0))
	}
	if len(b.in(tail)) > 0 && slices.ContainsFunc(b.in(middle), func(s *piece) bool { return s.skips }) || b.keepsValue() && b.middleSkips() {
		b.ready = b.name("ready")
		b.declareArray(spelling{before: "char"}, b.ready, 1)
	}
	if b.bytes > batchBytes/minBatch {
		return declinef("The values that are needed on both sides of the split are too large to keep for a batch.")
	}
	return nil
}

func (b *batch) middleSkips() bool {
	return slices.ContainsFunc(b.in(middle), func(s *piece) bool { return s.skips })
}

func (b *batch) keepsValue() bool {
	return slices.ContainsFunc(b.crossings, func(c *crossing) bool { return c.kept })
}

// valueName names the value of an expression after the function that it calls.
func valueName(expr *syntax.Node) string {
	if call := expr.Uncast(); call.Is("CallExpr", "CXXMemberCallExpr") && call.Callee().Name != "" {
		return call.Callee().Name
	}
	if expr.Bare().Type.IsBool() || expr.Bare().IsOp("<", "<=", ">", ">=", "==", "!=", "&&", "||", "!") {
		return "hit"
	}
	return "value"
}

// solveMiddle takes the ordinary fixes for what the middle touches.
func (b *batch) solveMiddle() {
	for _, f := range b.findings {
		if len(f.Fixes) == 0 || f.Kind == loops.Form || f.Kind == loops.EarlyExit || b.isAboutCounter(f) || hasClause(f.Fixes[0].Clauses, "linear") || b.losesLastValue(f) {
			continue
		}
		fix := f.Fixes[0]
		parallel := slices.ContainsFunc(f.Accesses, func(a *access.Access) bool {
			s := b.pieceOf(own(a.Site))
			return s != nil && s.stage == middle
		})
		if !parallel {
			fix = loops.Fix{Assumptions: fix.Assumptions}
		}
		fix.Clauses = slices.Clone(fix.Clauses)
		for _, c := range b.crossings {
			fix.Clauses = slices.DeleteFunc(fix.Clauses, func(clause loops.Clause) bool { return clause.Item == c.name && c.loads[middle] })
			for i, clause := range fix.Clauses {
				if clause.Item == c.name && (clause.Kind == "lastprivate" || isScalar(c.v.Type)) {
					fix.Clauses[i].Kind = "private"
				}
			}
		}
		b.adopt(fix)
	}
}

func (b *batch) size() int {
	size := lightBatch
	if b.costOf(middle) >= heavy {
		size = heavyBatch
	}
	if slices.ContainsFunc(b.crossings, b.mayHoldMemory) {
		size = bulkyBatch
	}
	if b.speculative {
		size = min(size, b.overshoot())
	}
	return max(minBatch, powerOfTwo(min(size, batchBytes/max(b.bytes, 1))))
}

func (b *batch) mayHoldMemory(c *crossing) bool {
	return c.v.Type.Class() == "vector" || c.v.Type.IsPointer() && slices.ContainsFunc(b.all, func(s *piece) bool { return s.changesHeap || s.frees })
}

// powerOfTwo rounds a positive number down.
func powerOfTwo(n int) int { return 1 << (bits.Len(uint(n)) - 1) }

func (b *batch) headLoop(h header, full string) string {
	step := b.count + "++"
	body := b.write(b.body, head)
	if slices.ContainsFunc(b.in(head), func(s *piece) bool { return s.skips }) {
		body, step = lines(body, step+";"), h.step
	} else if h.step != "" {
		step += ", " + h.step
	}
	loop := b.control("for", "%s = 0; %s; %s", b.count, allOf([]string{b.count + " < " + full, h.test}), step)
	if body == "" {
		return loop + " {}"
	}
	return b.block(loop, body)
}

func (b *batch) middleLoop(size int) string {
	// Light iterations are dealt out in runs, of which a batch must have many. Asking for each
	// run would cost as much as doing it.
	schedule := " schedule(dynamic)"
	if b.seen.Coverage == evidence.Sampled {
		size = min(size, int(b.trips(b.Loop, b.Func)))
	}
	if run := min(16, size/32); b.costOf(middle) < heavy && run > 1 {
		schedule = fmt.Sprintf(" schedule(static, %d)", powerOfTwo(run))
	}
	return lines(b.parallelFor(schedule), b.block(b.counting("int", b.k, b.count), b.write(b.body, middle)))
}

func (b *batch) tailLoop(h header) string {
	if len(b.in(tail)) == 0 && !b.keepsValue() {
		return ""
	}
	body := b.write(b.body, tail)
	if b.ready != "" {
		body = b.block(b.control("if", "%s[%s]", b.ready, b.k), body)
	}
	if !b.speculative {
		return b.block(b.counting("int", b.k, b.count), body)
	}
	return b.checkInOrder(h, body)
}
