package rewrite

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// A pin holds a read, a write, a call or a jump to a serial stage.
type pin struct {
	stage stage
	// what names it for the user, with its line.
	what string
}

// A pinner finds what must run in order, and whether before the work or after it.
type pinner struct {
	*cut
	// late holds the statements that are work, or need its results.
	late        map[*piece]bool
	speculative bool
}

// pinSerialParts returns the pins by the nodes of the loop's own text. If the loop
// is speculative, the head and the middle run past its end, and may leave no trace.
func pinSerialParts(rough *cut, speculative bool) (map[*syntax.Node]*pin, error) {
	p := pinner{rough, map[*piece]bool{}, speculative}
	p.pins = map[*syntax.Node]*pin{}
	for i, s := range p.body.pieces {
		p.late[s] = s.cost >= p.major || slices.ContainsFunc(p.body.pieces[:i], func(earlier *piece) bool { return p.late[earlier] && earlier.feeds(s) })
	}
	if err := p.pinEffects(); err != nil {
		return nil, err
	}
	for _, f := range p.findings {
		if p.isObstacle(f) {
			p.pinAccesses(f.Accesses)
		}
	}
	p.pinSteps()
	if speculative {
		p.pinLastingWrites()
	}
	p.pinExits()
	return maps.Clone(p.pins), nil
}

func (p pinner) pinAt(site access.Site, s stage, name string) {
	if n := own(site); p.pins[n] == nil || s == tail {
		p.pins[n] = &pin{s, fmt.Sprintf("%s on line %d", edit.Quote(name), p.line(n))}
	}
}

// isEarly reports whether a site can run before the work.
func (p pinner) isEarly(site access.Site) bool {
	n := own(site)
	statement := p.pieceOf(n)
	if !p.late[statement] {
		return true
	}
	before := p.body.pieces[:slices.Index(p.body.pieces, statement)]
	argument := p.drawnArgument(n)
	return argument != nil && !slices.ContainsFunc(before, func(s *piece) bool {
		return p.late[s] && (s.skips || argument.Any(func(m *syntax.Node) bool { return m.Var != nil && s.writes(m.Var) }))
	})
}

func (p pinner) pinEffects() error {
	prints := p.hasEffect(access.Output)
	for _, kind := range []access.EffectKind{access.Output, access.Input, access.HiddenState, access.Opaque, access.Throw, access.PackedBits, access.Terminates} {
		effects := slices.DeleteFunc(slices.Clone(p.Effects), func(e access.Effect) bool {
			return e.Kind != kind || !p.speculative && (kind == access.Terminates && (!prints || p.isCrash(e)) || kind == access.Throw && !p.catches())
		})
		// An unknown function may print, read or keep state.
		draws := kind == access.Input && (!prints || !p.mayReadOutput()) || kind == access.HiddenState || kind == access.Opaque && !prints
		early := draws && !slices.ContainsFunc(p.Effects, func(e access.Effect) bool {
			return (e.Kind == kind || e.Kind == access.Opaque) && !p.isEarly(e.Site) || e.Kind == access.Opaque && prints
		})
		for _, e := range effects {
			if early && p.speculative {
				return declinef("%s on line %d would also be called for iterations past the first hit.", edit.Quote(e.Name), p.line(own(e.Site)))
			}
			p.pinAt(e.Site, stageFor(early), e.Name)
		}
	}
	return nil
}

const fileOperations = "fopen fdopen freopen fclose fseek ftell fgetpos fsetpos rewind setbuf setvbuf tmpfile rename unlink open creat close lseek"

// mayReadOutput reports whether the loop opens, closes or moves in files, or may read one that it writes.
func (t *target) mayReadOutput() bool {
	streams := func(e access.Effect) (found []*syntax.Var) {
		own(e.Site).Walk(func(n *syntax.Node) bool {
			isStream := strings.Contains(string(n.Type), "FILE") || strings.HasSuffix(n.Type.Class(), "stream")
			isDescriptor := among(e.Name, "read write pread pwrite") && n.Type.IsInteger()
			if n.Var != nil && (isStream || isDescriptor) {
				found = append(found, n.Var)
			}
			return true
		})
		return found
	}
	return slices.ContainsFunc(t.Effects, func(in access.Effect) bool {
		if in.Kind != access.Input {
			return false
		}
		return among(in.Name, fileOperations) || slices.ContainsFunc(t.Effects, func(out access.Effect) bool {
			return out.Kind == access.Output && slices.ContainsFunc(streams(in), func(v *syntax.Var) bool { return slices.Contains(streams(out), v) })
		})
	})
}

// catches reports whether an exception from the loop may be handled. Otherwise it is a crash, in any thread.
func (t *target) catches() bool {
	return slices.ContainsFunc(t.findings, func(f *loops.Finding) bool { return f.Exception })
}

// isCrash reports whether a call ends the program for a bug or for lack of memory, when no order of its output is promised.
func (p pinner) isCrash(e access.Effect) bool {
	if !among(e.Name, "exit _Exit _exit quick_exit err errx") {
		return true
	}
	test := e.Node
	for test != nil && !test.Is("IfStmt") {
		test = test.Parent
	}
	return test != nil && e.Func.Body.Any(func(n *syntax.Node) bool {
		pointer, value := assigned(n).Variable(), n.Kid(-1).Uncast()
		if n.Is("VarDecl") {
			pointer = n.Var
		}
		return pointer != nil && value.Is("CallExpr") && among(value.Callee().Name, "malloc calloc realloc") && test.Kid(0).Uses(pointer)
	})
}

func stageFor(early bool) stage {
	if early {
		return head
	}
	return tail
}

// isObstacle reports whether a finding is about memory that iterations must reach in order.
func (p pinner) isObstacle(f *loops.Finding) bool {
	if len(f.Fixes) > 0 {
		return hasClause(f.Fixes[0].Clauses, "linear") || p.losesLastValue(f)
	}
	return len(f.Accesses) > 0
}

// losesLastValue reports whether a finding's clause makes a variable private whose value may be read after the
// loop, and which is not simply set in each iteration. A batch may be empty, so lastprivate is of no use.
func (t *target) losesLastValue(f *loops.Finding) bool {
	if len(f.Fixes) == 0 || len(f.Accesses) == 0 || !hasClause(f.Fixes[0].Clauses, "private", "firstprivate", "lastprivate") {
		return false
	}
	first := f.Accesses[0]
	if first.Indirect() || !hasClause(f.Fixes[0].Clauses, "lastprivate") && len(f.Fixes[0].Assumptions) > 0 || !t.leavesValue(first.Root) {
		return false
	}
	return !first.Write || len(first.Path) > 0 || !isScalar(first.Root.Type) || first.Guard != nil || first.In != nil || first.Via != nil
}

// pinSteps pins the variables that the analysis takes for a part of the loop's form, and has no finding for.
func (p pinner) pinSteps() {
	for _, w := range p.Accesses {
		named := slices.ContainsFunc(p.findings, func(f *loops.Finding) bool { return slices.Contains(f.Accesses, w) })
		if w.Write && !w.Private() && !named && !w.Root.ThreadLocal && p.Fixed(w.Ref) {
			p.pinAccesses(slices.DeleteFunc(slices.Clone(p.Accesses), func(a *access.Access) bool { return !a.Meets(w.Ref) }))
		}
	}
}

// pinAccesses pins the writes to one variable to one stage, and the reads that must go with them.
func (p pinner) pinAccesses(accesses []*access.Access) {
	writes := slices.DeleteFunc(slices.Clone(accesses), func(a *access.Access) bool { return !a.Write })
	early := !slices.ContainsFunc(writes, func(w *access.Access) bool {
		return !p.isEarly(w.Site) || p.speculative && (w.Indirect() || !p.isLocal(w.Root))
	})
	for _, a := range accesses {
		if a.Write || !early && slices.ContainsFunc(writes, func(w *access.Access) bool { return p.reachesLater(w, a) }) {
			p.pinAt(a.Site, stageFor(early), a.Name())
		}
	}
}

// reachesLater reports whether what first touches may be what second touches in a later iteration.
func (t *target) reachesLater(first, second *access.Access) bool {
	if !first.Meets(second.Ref) {
		return first.Root != second.Root // the run showed them to be two names for one thing
	}
	switch overlap := t.Compare(first.Ref, second.Ref); overlap.Kind {
	case access.Never, access.Unlikely:
		return false
	case access.Shifted:
		return overlap.Distance > 0
	default:
		return true
	}
}

// pinLastingWrites holds back each write that would be seen after the loop.
func (p pinner) pinLastingWrites() {
	for _, s := range p.body.pieces {
		s.node.Walk(func(n *syntax.Node) bool {
			hidden := false
			if n.IsCall() || n.Is("CXXDeleteExpr", "AtomicExpr") {
				p.analysis.Reach(p.Func, n, func(m *syntax.Node) bool {
					frees := s.frees && (m.Is("CXXDeleteExpr") || m.IsCall() && m.Callee().Name == "free")
					hidden = hidden || frees || m.Is("AtomicExpr") || strings.Contains(strings.ToLower(string(m.Type)+m.Name), "atomic") || strings.HasPrefix(m.Name, "__sync")
					return true
				})
			}
			if hidden { // no access records what is freed, or changed atomically
				p.pinAt(access.Site{Node: n}, tail, p.file.Source(n))
			}
			return !hidden
		})
	}
	for _, a := range p.Accesses {
		if a.Write && !a.Private() && p.pins[own(a.Site)] == nil && p.pieceOf(own(a.Site)).in != nil && !p.isScratch(a) {
			p.pinAt(a.Site, tail, a.Name())
		}
	}
}

// isScratch reports whether a write goes to a variable that each iteration may have for itself.
func (t *target) isScratch(a *access.Access) bool {
	return t.isTemporary(a.Root) && !a.Indirect()
}

// isTemporary reports whether v is declared outside the loop, but set in each iteration before it is used.
func (t *target) isTemporary(v *syntax.Var) bool {
	return slices.ContainsFunc(t.findings, func(f *loops.Finding) bool {
		return len(f.Fixes) > 0 && len(f.Accesses) > 0 && f.Accesses[0].Root == v && !t.losesLastValue(f) && slices.ContainsFunc(f.Fixes[0].Clauses, func(c loops.Clause) bool {
			return c.Item == v.Name && among(c.Kind, "private firstprivate lastprivate")
		})
	})
}

// pinExits leaves to the head a break that comes before all work and all of the tail.
func (p pinner) pinExits() {
	for _, exit := range p.Exits {
		statement := p.pieceOf(exit.Node)
		upToIt := p.body.pieces[:slices.Index(p.body.pieces, statement)+1]
		early := exit.Node.Is("BreakStmt") && !slices.ContainsFunc(upToIt, func(s *piece) bool {
			return p.late[s] || s.node.Any(func(n *syntax.Node) bool { return p.pins[n] != nil && p.pins[n].stage == tail })
		})
		p.pinAt(exit, stageFor(early), map[string]string{"BreakStmt": "break", "ReturnStmt": "return", "GotoStmt": "goto"}[exit.Node.Kind])
	}
}
