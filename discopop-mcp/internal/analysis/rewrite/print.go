package rewrite

// A loop that computes and then prints does the one in parallel, and the other in order.
//
//	for (int i = 0; i < n; i++)
//	  printf("%d %f\n", i, series(i));
//
// becomes
//
//	#pragma omp parallel for ordered schedule(dynamic)
//	for (int i = 0; i < n; i++) {
//	  double value = series(i);
//	  #pragma omp ordered
//	  printf("%d %f\n", i, value);
//	}
//
// Threads wait for each other here, so the batches of split.go are offered too.
// They are faster where iterations are light or uneven.

import (
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
)

// minOrdered is the least work that hides the hand-over between two ordered regions.
const minOrdered = 1000

func prints(t *target) bool { return t.hasEffect(access.Output) && t.worthwhile() }

func inOrder(t *target) (string, error) {
	p, err := t.plan()
	if err != nil {
		return "", err
	}
	if !p.suitsOrdered() {
		return "", errOtherShape
	}
	for _, f := range t.findings {
		switch {
		case len(f.Fixes) == 0 && f.Kind == loops.Form:
			return "", errOtherShape
		case len(f.Fixes) == 0, t.counted != nil && t.isAboutCounter(f), p.onlySums(f, tail), t.losesLastValue(f):
		default:
			t.adopt(f.Fixes[0])
		}
	}
	t.keepCounter()
	body, err := p.ordered(p.body)
	pragma := t.parallelFor(" ordered schedule(dynamic)")
	t.addCost("threads wait for their turn to print")
	return t.encloseCounted(t.explain("Iterations are computed in parallel, and write their output in order."), "", lines(pragma, t.block(t.headerCode(), body))), err
}

// suitsOrdered reports whether the loop is a counted one whose only serial part fits one ordered region.
func (p *plan) suitsOrdered() bool {
	serial := p.in(tail)
	if p.Header.Flaw != "" || p.speculative || len(p.in(head)) > 0 || len(serial) == 0 || p.costOf(middle) < minOrdered {
		return false
	}
	return !slices.ContainsFunc(p.all, func(s *piece) bool {
		if s.in == nil { // every thread evaluates the header
			return len(s.effects) > 0 || s.pin != nil
		}
		decidesBranch := s.into != nil && s.into.condition == s
		return s.stage == tail && (s.skips || s.in != serial[0].in || decidesBranch)
	})
}

// onlySums reports whether a finding is a reduction that lies in one serial stage, where it needs no clause.
func (p *plan) onlySums(f *loops.Finding, s stage) bool {
	return len(f.Accesses) > 0 && !slices.ContainsFunc(f.Accesses, func(a *access.Access) bool {
		in := p.pieceOf(own(a.Site))
		return a.Update == "" || in == nil || in.stage != s
	})
}

// ordered writes a branch, with the tail in an ordered region at the end of the branch that holds it.
func (p *plan) ordered(in *branch) (string, error) {
	var declarations, parallel, serial []string
	var last *piece
	for _, s := range in.pieces {
		switch {
		case s.condition != nil:
			code, err := p.orderedIf(s)
			if err != nil {
				return "", err
			}
			parallel = append(parallel, code)
		case s.node == p.Loop.Kid(6) && p.Loop.Is("CXXForRangeStmt"), s.into != nil && (s.into.condition != nil || s.into.stage == s.stage):
		case s.into != nil:
			kind, ok := p.resolved(s.node.Type)
			if p.cxx && (!ok || !s.node.Type.IsNumber()) {
				kind = spelling{before: "auto"}
			} else if !ok {
				return "", declinef("The type of %s cannot be written out; store it in a variable first.", edit.Quote(p.original(s.node)))
			}
			name := p.name("value", "result")
			target := kind.declare(name)
			if p.c89 && len(parallel) > 0 {
				declarations, target = append(declarations, target+";"), name
			}
			parallel = append(parallel, target+" = "+p.text(s.node)+";")
			p.replace(s.node, name)
		case s.stage == tail:
			serial, last = append(serial, p.statement(s.node)), s
		default:
			parallel = append(parallel, p.statement(s.node))
		}
	}
	switch {
	case len(serial) > 1 || len(serial) == 1 && (len(last.declares) > 0 || last.node.Is("NullStmt") || last.node.BeginsInMacro):
		parallel = append(parallel, p.block("#pragma omp ordered", serial...))
	case len(serial) == 1:
		parallel = append(parallel, "#pragma omp ordered", serial[0])
	}
	return lines(append(declarations, parallel...)...), nil
}

func (p *plan) orderedIf(s *piece) (string, error) {
	var code [2]string
	for i, in := range s.branches {
		var err error
		if code[i], err = p.ordered(in); err != nil {
			return "", err
		}
	}
	return p.choice(p.text(s.condition.node), code[0], code[1]), nil
}
