package rewrite

// A loop over a list, a map or any other range that OpenMP cannot count has its elements collected.
//
//	for (struct job *j = jobs; j; j = j->next)
//	  j->result = solve(j->input);
//
// becomes, in the batches of split.go,
//
//	for (count = 0; count < BATCH && j; count++, j = j->next) {
//	  j_batch[count] = j;
//	}
//	#pragma omp parallel for schedule(dynamic)
//	for (int k = 0; k < count; k++) {
//	  struct job *j = j_batch[k];
//	  j->result = solve(j->input);
//	}

import (
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

func walks(t *target) bool { return t.Header.Flaw != "" && t.worthwhile() }

// A header is a loop's own, in the parts that a batch needs.
type header struct {
	// Of declaration and init, which start the loop, one is empty.
	declaration, init string
	test, step        string
	// lateTest is the part of the test that needs the results of the tail.
	lateTest string
}

func (b *batch) walk() (h header, err error) {
	loop := b.Loop
	if loop.BeginsInMacro || loop.Is("WhileStmt") && len(loop.Kids) > 2 || loop.Is("ForStmt") && loop.Kid(1) != nil {
		return h, declinef("The loop's header is a macro, or declares a variable in its test.")
	}
	if loop.Is("CXXForRangeStmt") {
		return b.walkRange()
	}
	var early, late []string
	for _, test := range b.tests {
		switch always := test.node.Uncast(); {
		case always.Is("IntegerLiteral", "CXXBoolLiteralExpr") && always.Op != "0" && always.Op != "false":
		case test.stage == tail:
			late = append(late, b.condition(test.node))
		default:
			early = append(early, b.condition(test.node))
		}
	}
	h.test, h.lateTest = strings.Join(early, " && "), strings.Join(late, " && ")
	if b.step != nil {
		h.step = b.text(b.step.node)
	}
	switch init := loop.Kid(0); {
	case !loop.Is("ForStmt") || init == nil || b.counted != nil:
	case init.Is("DeclStmt"):
		h.declaration = b.text(init)
	default:
		h.init = b.text(init) + ";"
	}
	return h, b.walkStaysWhole()
}

// condition returns a test in a form that can stand beside &&.
func (b *batch) condition(test *syntax.Node) string {
	bare := test
	for bare.Is("ImplicitCastExpr", "ExprWithCleanups") {
		bare = bare.Kid(-1)
	}
	if bare.IsOp("||", ",", "=") || bare.Is("ConditionalOperator", "CompoundAssignOperator") || !edit.Isolated(bare) || bare.BeginsInMacro && !bare.Is("ParenExpr") {
		return "(" + b.text(test) + ")"
	}
	return b.text(test)
}

func (b *batch) rangeExpression() *syntax.Node { return b.Loop.Kid(1).Kid(0).Var.Init }

func (b *batch) walkRange() (h header, err error) {
	container, iterator := b.rangeExpression(), b.Header.Counter
	ownClass := slices.ContainsFunc(b.analysis.Program.Records, func(r *syntax.Record) bool { return r.Name == iterator.Type.Class() })
	isArray := container.Bare().Type.IsArray()
	if b.Loop.Kid(0) != nil || ownClass || !edit.Isolated(container) || !isArray && !iterator.Init.Any(func(n *syntax.Node) bool { return n.Is("CXXMemberCallExpr") }) {
		return h, declinef("The loop's range is not a standard container or an array, so its iterators may not be kept.")
	}
	for _, a := range b.Accesses {
		if a.Write && a.Library != "" && a.Node.Type.Plain() == container.Bare().Type.Plain() && !a.Private() && (a.Via != nil || syntax.Same(a.Node, container)) {
			return h, declinef("%s on line %d changes the container that the loop walks.", edit.Quote(a.Library), b.line(own(a.Site)))
		}
	}
	name, it := b.text(container), b.iterator
	if !b.isPlace(container) {
		name = b.name("range")
		h.declaration = "auto &&" + name + " = " + b.text(container) + ";"
	}
	begin, end := operand(name)+".begin()", operand(name)+".end()"
	if isArray {
		begin, end, b.includes = "std::begin("+name+")", "std::end("+name+")", append(b.includes, "iterator")
	}
	h.declaration, h.test, h.step = lines(h.declaration, "auto "+it+" = "+begin+";"), it+" != "+end, "++"+it
	return h, nil
}

// rangeVariable declares the variable of a range-based for loop from the iterator.
func (b *batch) rangeVariable() string {
	text := string(b.file.Text[b.Loop.Begin:b.rangeExpression().Begin])
	declaration := text[strings.Index(text, "(")+1 : strings.LastIndex(text, ":")]
	return strings.TrimSpace(declaration) + " = *" + b.iterator + ";"
}

// walker returns the pointer or iterator that each iteration moves to the next element, once, or nil.
func (t *target) walker() *syntax.Var {
	stmts := t.statements()
	step := t.Loop.Kid(3).Bare()
	if len(stmts) > 0 && (step == nil || !t.Loop.Is("ForStmt")) {
		step = stmts[len(stmts)-1].Bare()
	}
	v, next := assigned(step).Variable(), step.Kid(-1).Bare()
	follows := step.IsOp("=") && next.Is("MemberExpr") && next.Arrow && next.Kid(0).Variable() == v
	steps := step.IsOp("++", "--") || step.Is("CXXOperatorCallExpr") && among(step.Callee().Name, "operator++ operator--")
	if v == nil || v.Type.IsNumber() || !follows && !steps {
		return nil
	}
	// A walk that only ends by a count may go round a ring.
	ends := steps || t.test().Uses(v) && len(conjuncts(t.test())) == 1 && len(t.Exits) == 0
	if !ends || slices.ContainsFunc(t.Accesses, func(a *access.Access) bool { return a.Write && a.Root == v && len(a.Path) == 0 && !step.Holds(a.Node) }) {
		return nil
	}
	return v
}

// visitsEachOnce reports whether a finding is only about the fields of the element that a walk is at.
func (t *target) visitsEachOnce(f *loops.Finding) bool {
	if t.Header.Flaw == "" || len(f.Accesses) == 0 {
		return false
	}
	v := t.walker()
	if t.Loop.Is("CXXForRangeStmt") {
		v = t.Header.Counter
	}
	element := t.elementOf(f.Accesses[0])
	return v != nil && !slices.ContainsFunc(f.Accesses, func(a *access.Access) bool {
		return !isOwnField(a, v) && (v.Type.IsPointer() || element == "" || t.elementOf(a) != element || a.Root != f.Accesses[0].Root)
	})
}

// elementOf identifies the element that the loop's iterator is at, if an access stays within it, or returns "".
func (t *target) elementOf(a *access.Access) string {
	for i := range a.Path {
		if element := (&access.Ref{Root: a.Root, Path: a.Path[:i+1]}); t.FollowsCounter(element) {
			if slices.ContainsFunc(a.Path[i+1:], func(s access.Step) bool { return s.Pointer }) {
				break
			}
			return element.Key()
		}
	}
	return ""
}

func isOwnField(a *access.Access, walker *syntax.Var) bool {
	return a.Root == walker && len(a.Path) > 0 && a.Path[0].Pointer && len(a.Path[0].Index) == 0 &&
		!slices.ContainsFunc(a.Path[1:], func(s access.Step) bool { return s.Pointer })
}

// walkStaysWhole fails if the loop reaches a field that it writes also by another way than
// the current element, such as p->next->value: no subscript shows where those meet.
func (b *batch) walkStaysWhole() error {
	if b.Header.Flaw == "" {
		return nil
	}
	for _, s := range b.all {
		for _, w := range s.accesses {
			if !w.Write || !w.Indirect() || !w.Node.Is("MemberExpr") || b.Fixed(w.Ref) || w.Node.Var == nil {
				continue
			}
			for _, other := range b.all {
				for _, a := range other.accesses {
					sameStage := s.stage == other.stage && s.stage != middle
					if !sameStage && !a.Private() && a.Node.Var == w.Node.Var && (a.Root != w.Root || a.Key() != w.Key()) {
						return declinef("Line %d writes %s, which line %d may reach in another iteration as %s.",
							b.line(own(w.Site)), edit.Quote(w.Func.File.Source(w.Node)), b.line(own(a.Site)), edit.Quote(a.Func.File.Source(a.Node)))
					}
				}
			}
		}
	}
	return nil
}
