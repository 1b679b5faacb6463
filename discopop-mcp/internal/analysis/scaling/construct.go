package scaling

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/compiler"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/regions"
)

// A construct is a written directive with its statement.
type construct struct {
	directive
	fn   *syntax.Function
	stmt *syntax.Node
	// outer is the construct round it in the same function, or nil.
	outer *construct
	inner []*construct
}

// findConstructs returns those of all functions. Each instance of a template has its own.
func findConstructs(program *syntax.Program) (found []*construct) {
	for _, fn := range program.Functions {
		if fn.Body == nil || len(fn.File.Pragmas) == 0 {
			continue
		}
		var visit func(n *syntax.Node, outer *construct)
		visit = func(n *syntax.Node, outer *construct) {
			if isStatement(n) {
				for _, d := range loops.DirectivesOf(fn.File, n) {
					c := &construct{directive: directive{*d}, fn: fn, stmt: n, outer: outer}
					for o := outer; o != nil; o = o.outer {
						o.inner = append(o.inner, c)
					}
					found, outer = append(found, c), c
				}
			}
			for _, kid := range n.Kids {
				if kid != nil {
					visit(kid, outer)
				}
			}
		}
		visit(fn.Body, nil)
	}
	return found
}

func isStatement(n *syntax.Node) bool {
	parent := n.Parent
	return parent.Is("CompoundStmt") || parent.IsLoop() && parent.Body() == n ||
		parent.Is("IfStmt") && parent.Kid(0) != n || parent.Is("CaseStmt", "DefaultStmt", "LabelStmt") && parent.Kid(-1) == n
}

// is reports whether c exists, and has one of the words in its name.
func (c *construct) is(words ...string) bool {
	return c != nil && c.Is(words...)
}

// isParallelLoop reports a plain `parallel for`, with or without simd.
func (c *construct) isParallelLoop() bool {
	return c.is("for") && strings.HasPrefix(c.Name, "parallel") && c.stmt.IsLoop()
}

func (c *construct) place() evidence.Place { return evidence.Place{File: c.fn.File.Path, Line: c.Line} }

func (c *construct) placeOr(other evidence.Place) evidence.Place {
	if c == nil {
		return other
	}
	return c.place()
}

// within returns c or the innermost construct round it that has one of the words.
func (c *construct) within(words ...string) *construct {
	for c != nil && !c.is(words...) {
		c = c.outer
	}
	return c
}

func (c *construct) holds(place evidence.Place) bool {
	return c.fn.File.Path == place.File && c.Line <= place.Line && place.Line <= c.fn.File.Line(c.stmt.End-1)
}

func (c *construct) makesTasks() bool {
	return c.stmt.Any((*syntax.Node).IsCall) && slices.ContainsFunc(c.fn.File.Pragmas, func(p compiler.Pragma) bool { return strings.HasPrefix(p.Text, "omp task") }) ||
		slices.ContainsFunc(c.inner, func(in *construct) bool { return in.is("task", "taskloop") })
}

// schedule returns the kind of a loop's schedule, and its chunk size: 0 for none, and -1 if it is no literal.
func (c *construct) schedule() (kind string, chunk int) {
	argument, _ := c.Argument("schedule")
	kind, size, hasSize := strings.Cut(argument[strings.Index(argument, ":")+1:], ",")
	if chunk, err := strconv.Atoi(strings.TrimSpace(size)); err == nil {
		return strings.TrimSpace(kind), chunk
	} else if hasSize {
		return strings.TrimSpace(kind), -1
	}
	return strings.TrimSpace(kind), 0
}

// isDealtOut reports whether the threads ask the runtime for their iterations.
func (c *construct) isDealtOut() bool {
	kind, _ := c.schedule()
	return kind != "" && kind != "static"
}

// endsRegion reports whether nothing follows c in its parallel region.
func (c *construct) endsRegion() bool {
	region := c.within("parallel")
	return region != nil && (region.stmt == c.stmt || region.stmt.Is("CompoundStmt") && region.stmt.Kid(-1) == c.stmt)
}

func (a *accountant) constructOn(stmt *syntax.Node, words ...string) *construct {
	for _, c := range a.constructs {
		if c.stmt == stmt && c.is(words...) {
			return c
		}
	}
	return nil
}

// around returns the innermost construct that holds a node.
func (a *accountant) around(n *syntax.Node) (found *construct) {
	for _, c := range a.constructs {
		if c.stmt.Holds(n) {
			found = c
		}
	}
	return found
}

func (a *accountant) innermostAt(place evidence.Place, words ...string) (found *construct) {
	for _, c := range a.constructs {
		if c.is(words...) && c.holds(place) && (found == nil || c.Line > found.Line) {
			found = c
		}
	}
	return found
}

// nearest returns the construct that a call of the runtime belongs to. The call can have a line of the
// statement, the line before the directive, or, if it became a jump, the line that calls its function.
func (a *accountant) nearest(place evidence.Place, words ...string) *construct {
	if c := a.innermostAt(place, words...); c != nil {
		return c
	}
	if c := a.endingCalleeAt(place, words...); c != nil {
		return c
	}
	fn, _ := a.loopsAt(place)
	for _, c := range a.constructs {
		if c.is(words...) && c.fn == fn && c.Line > place.Line {
			return c
		}
	}
	return nil
}

// endingCalleeAt returns the construct that is the last statement of a function called at place.
func (a *accountant) endingCalleeAt(place evidence.Place, words ...string) (found *construct) {
	if fn, _ := a.loopsAt(place); fn != nil {
		fn.Body.Walk(func(n *syntax.Node) bool {
			if found == nil && n.Func != nil && n.Func.Body != nil && fn.File.Line(n.Begin) == place.Line {
				found = a.constructOn(n.Func.Body.Kid(-1), words...)
			}
			return holdsLine(fn.File, n, place.Line)
		})
	}
	return found
}

func (a *accountant) directiveOf(r *regions.Region) *construct {
	return a.innermostAt(r.Place, "parallel")
}

// endedBy returns the construct whose implied barrier a wait is, or nil for a written barrier.
func (a *accountant) endedBy(w regions.Wait) *construct {
	file := a.Program.File(w.File)
	if file == nil || slices.ContainsFunc(file.Pragmas, func(p compiler.Pragma) bool { return p.Line == w.Line && p.Text == "omp barrier" }) {
		return nil
	}
	// gcc gives the barrier any line nearby, so the work before it tells more.
	spent := map[*construct]time.Duration{}
	var longest *construct
	for _, s := range w.Before {
		for _, place := range ownFramesOutwards(s) {
			if c := a.innermostAt(place, "for", "sections", "single"); c != nil && !c.has("nowait") {
				if spent[c] += s.Time; spent[c] > spent[longest] {
					longest = c
				}
				break
			}
		}
	}
	if longest != nil && !w.ForTasks {
		return longest
	}
	if c := a.endingCalleeAt(w.Place, "for", "sections", "single"); c != nil {
		return c
	}
	return a.innermostAt(w.Place, "for", "sections", "single", "parallel")
}

// lastWorkIn returns the construct whose threads wait at the end of a region.
func (a *accountant) lastWorkIn(region *construct) *construct {
	if region == nil {
		return nil
	}
	for _, c := range region.inner {
		if c.is("for", "sections", "single", "master", "masked") && c.endsRegion() {
			return c
		}
	}
	return region
}
