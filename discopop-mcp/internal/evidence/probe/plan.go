package probe

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
)

// A Plan says which loops are watched, and how their sources are marked.
type Plan struct {
	// loops are numbered as the runtime numbers them.
	loops, unwatched []evidence.Loop
	marks            map[string]*markedFile
}

type markedFile struct {
	*syntax.File
	insertions []insertion // in the order of the text
}

// An insertion has no line break, so that lines keep their numbers.
type insertion struct {
	offset int
	text   string
	// opensLoop comes second, where a loop is another's body.
	opensLoop bool
}

// An instance is a loop in one function. A template has several for the same text.
type instance struct {
	fn   *syntax.Function
	loop *syntax.Node
}

// NewPlan watches the loops whose keywords are at the given places, the most important first.
// Column 0 is the first loop on its line. A place without a loop is ignored.
func NewPlan(program *syntax.Program, loops []evidence.Place) *Plan {
	p := &Plan{marks: map[string]*markedFile{}}
	planned := map[evidence.Place]bool{}
	for _, place := range loops {
		instances := instancesAt(program, place)
		if len(instances) == 0 {
			continue
		}
		first := instances[0]
		loop := evidence.Loop{Place: first.fn.File.Place(first.loop.Begin), Coverage: evidence.NotRun}
		if planned[loop.Place] {
			continue
		}
		planned[loop.Place] = true
		if obstacle := p.obstacle(first); obstacle != "" {
			loop.Notes = []string{"The probe could not watch this loop, because " + obstacle + "."}
			p.unwatched = append(p.unwatched, loop)
			continue
		}
		p.mark(instances)
		p.loops = append(p.loops, loop)
	}
	for _, file := range p.marks {
		slices.SortFunc(file.insertions, func(a, b insertion) int {
			if a.offset == b.offset && a.opensLoop {
				return 1
			}
			return cmp.Or(a.offset-b.offset, -1)
		})
	}
	return p
}

func instancesAt(program *syntax.Program, place evidence.Place) (found []instance) {
	for _, fn := range program.FunctionsAt(place) {
		fn.Body.Walk(func(n *syntax.Node) bool {
			if !n.IsLoop() {
				return true
			}
			at := fn.File.Place(n.Begin)
			matches := at.Line == place.Line && (place.Column == 0 || at.Column == place.Column)
			if matches && (found == nil || found[0].loop.Begin == n.Begin) {
				found = append(found, instance{fn, n})
			}
			return !matches
		})
	}
	return found
}

func (p *Plan) obstacle(in instance) string {
	switch {
	case len(p.loops) == maxLoops:
		return fmt.Sprintf("it watches at most %d loops", maxLoops)
	case !startsInSource(in.loop) || !startsInSource(withoutAttributes(in.loop.Body())):
		return "a macro hides where it or its body begins"
	case isJumpedInto(in):
		return "a goto or a switch jumps into it"
	}
	return ""
}

func withoutAttributes(n *syntax.Node) *syntax.Node {
	for n.Is("AttributedStmt") {
		n = n.Kid(-1)
	}
	return n
}

// startsInSource reports whether text can be put right before a statement: if a macro begins it, that macro begins nothing earlier.
func startsInSource(n *syntax.Node) bool {
	if n == nil || !n.BeginsInMacro {
		return n != nil
	}
	for n.Parent.Is("AttributedStmt") {
		n = n.Parent
	}
	return n.Parent != nil && n.Parent.Begin < n.Begin && !slices.ContainsFunc(n.Parent.Kids[:slices.Index(n.Parent.Kids, n)], func(before *syntax.Node) bool {
		return before != nil && before.End > n.Begin
	})
}

// isJumpedInto finds what would skip the marker's declaration, which the compiler forbids.
func isJumpedInto(in instance) bool {
	return in.loop.Any(func(target *syntax.Node) bool {
		if target.Is("CaseStmt", "DefaultStmt") {
			for target != in.loop && !target.Is("SwitchStmt") {
				target = target.Parent
			}
			return target == in.loop
		}
		return target.Is("LabelStmt") && in.fn.Body.Any(func(jump *syntax.Node) bool {
			return jump.Is("IndirectGotoStmt") || jump.Is("GotoStmt") && jump.Op == target.Op && !in.loop.Holds(jump)
		})
	})
}

func (p *Plan) mark(instances []instance) {
	source, loop := instances[0].fn.File, instances[0].loop
	if p.marks[source.Path] == nil {
		p.marks[source.Path] = &markedFile{File: source}
	}
	args := []string{"-1"}
	if names, ok := lastingVariables(instances); ok {
		args[0] = fmt.Sprint(len(names))
		for _, name := range slices.Sorted(maps.Keys(names)) {
			args = append(args, "__PROBE_VAR("+name+")")
		}
	}
	body, marker := withoutAttributes(loop.Body()), "__PROBE_BODY"
	if body != loop.Body() && body.IsLoop() {
		marker = "__PROBE_HINTED_BODY"
	}
	file, id := p.marks[source.Path], len(p.loops)
	file.insertions = append(file.insertions,
		insertion{loop.Begin, fmt.Sprintf(" __PROBE_LOOP(%d) ", id), true},
		insertion{body.Begin, fmt.Sprintf(" %s(%d, %s) ", marker, id, strings.Join(args, ", ")), false})
}

// Sources returns the marked files, by their paths in the user's tree.
func (p *Plan) Sources() map[string][]byte {
	sources := map[string][]byte{}
	for path, file := range p.marks {
		var text []byte
		done := 0
		for _, in := range file.insertions {
			text, done = append(append(text, file.Text[done:in.offset]...), in.text...), in.offset
		}
		sources[path] = append(text, file.Text[done:]...)
	}
	return sources
}

// unmarked turns a place in a marked file into the one in the original.
func (p *Plan) unmarked(place evidence.Place) evidence.Place {
	file := p.marks[place.File]
	if file == nil {
		return place
	}
	for _, in := range file.insertions {
		if at := file.Place(in.offset); at.Line == place.Line && at.Column < place.Column {
			place.Column = max(place.Column-len(in.text), at.Column)
		}
	}
	return place
}
