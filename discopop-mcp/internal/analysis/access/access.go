// Package access works out from the syntax tree what one iteration of a loop
// reads, writes and does besides, in the functions that it calls too, and
// whether two iterations can touch the same memory.
package access

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// A Body describes one iteration of a loop.
type Body struct {
	Func   *syntax.Function
	Loop   *syntax.Node
	Header Header
	// Accesses are in program order, without those of branches that end the program.
	Accesses []*Access
	Effects  []Effect
	// Exits are the statements that leave the loop early.
	Exits []Site
	Inner []*Inner
	// Dispatches are the virtual calls and those through pointers that were followed.
	Dispatches []Site
	// Recursive tells that the loop calls a recursive function.
	Recursive bool
	// Cut tells that the callees were too large or deep to follow to the end.
	Cut bool
	// Trips is the number of iterations if the header fixes it, else 0.
	Trips int64

	symbols  []*symbol
	written  map[*syntax.Var][]*Ref
	assigned map[cellKey]bool
	bounds   []*Access // what the loop's test and step read
}

// A Site is a place in the loop, or in a function that it calls.
type Site struct {
	Node *syntax.Node
	Func *syntax.Function
	// Via is the call in the loop's own text that leads here, or nil.
	Via *syntax.Node
	// Guard is the innermost condition that the site depends on, or nil.
	Guard *Guard
}

// Line returns the line on which the site begins.
func (s Site) Line() int { return s.Func.File.Line(s.Node.Begin) }

// A Guard is code that runs only under a condition.
type Guard struct {
	// Branch is nil for the code that follows a conditional jump.
	Branch *syntax.Node
	Func   *syntax.Function
	Outer  *Guard
}

// An Access is one read or write.
type Access struct {
	Site
	*Ref
	Write bool
	// Assignment is the expression that writes, also for the read of x += y.
	Assignment *syntax.Node
	// Update is the OpenMP operator if the access is part of a statement such as x += y.
	Update string
	// Constant is the literal that a write stores, or "".
	Constant string
	// Step is what an increment by a constant adds, or 0.
	Step int64
	// Cursor marks an increment whose value picks an element, as in out[n++].
	Cursor bool
	// Covered marks a read that always follows a write in the same iteration.
	Covered bool
	// Library names the library function that makes the access.
	Library string
	// Call is the call into the library that makes the access, or nil.
	Call *syntax.Node
	// Guessed marks what a function without source may do to its argument.
	Guessed bool
	// In is the innermost loop around the access, within the iteration.
	In *Inner
	// Order is its index in [Body.Accesses].
	Order int
}

// Text returns the expression within which a compiler places the access's instruction.
func (a *Access) Text() *syntax.Node { return cmp.Or(a.Assignment, a.Node) }

// An Inner is a loop within the iteration.
type Inner struct {
	Site
	Header Header
	Outer  *Inner
	// Breaks tells that the loop can end early.
	Breaks bool
	symbol int
}

// An EffectKind classes what a call does outside the program's variables.
type EffectKind int

// The kinds of effects.
const (
	Output      EffectKind = iota // prints or writes a file
	Input                         // reads a stream
	HiddenState                   // uses state inside the library, like rand
	Opaque                        // has no source here
	Throw                         // lets an exception out of the iteration
	PackedBits                    // writes an element of a vector<bool> or bitset
	Terminates                    // ends the program
)

// An Effect is a call or a throw.
type Effect struct {
	Site
	Kind EffectKind
	Name string
}

// A Ref is a place in memory: a variable, and the way from it to a part.
type Ref struct {
	Root *syntax.Var
	Path []Step
	// Fresh tells that Root belongs to the iteration.
	Fresh bool
	// Remote tells that a callee names the place itself, so that no clause on the loop reaches it.
	Remote bool
}

// A Step selects a field, or else an element.
type Step struct {
	Field string
	Index Poly
	// Pointer tells that the element lies behind a pointer, so that a copy of the parent shares it.
	Pointer bool
}

// This is the root of the members of the object whose method holds the loop.
var This = &syntax.Var{Name: "this"}

func (r *Ref) with(step Step) *Ref {
	next := *r
	next.Path = append(slices.Clip(r.Path), step)
	return &next
}

// shifted returns the element that lies offset after r.
func (r *Ref) shifted(offset Poly) *Ref {
	if len(offset) == 0 {
		return r
	}
	last := len(r.Path) - 1
	if last < 0 || r.Path[last].Field != "" {
		return r.with(Step{Index: offset})
	}
	next := *r
	next.Path = slices.Clone(r.Path)
	next.Path[last].Index = r.Path[last].Index.plus(offset, 1)
	return &next
}

// Indirect reports whether the way to the place leads through a pointer.
func (r *Ref) Indirect() bool {
	return slices.ContainsFunc(r.Path, func(s Step) bool { return s.Pointer })
}

// Private reports whether each iteration has the place for itself.
func (r *Ref) Private() bool { return r.Fresh && !r.Indirect() }

// Loose reports whether the place lies behind a pointer of unknown origin.
func (r *Ref) Loose() bool { return r.Fresh && r.Indirect() }

// Shape is equal for places of one root that differ only in their subscripts.
func (r *Ref) Shape() string {
	var b strings.Builder
	for _, s := range r.Path {
		b.WriteString("." + s.Field)
	}
	return b.String()
}

// Key is equal for places of one root that have the same subscripts too.
func (r *Ref) Key() string {
	var b strings.Builder
	for _, s := range r.Path {
		b.WriteString("." + s.Field + s.Index.key())
	}
	return b.String()
}

// Name returns the variable with its fields, as in grid.cells.
func (r *Ref) Name() string {
	var b strings.Builder
	if r.Root != This {
		b.WriteString(r.Root.Name)
	}
	joint, pending := ".", ""
	for _, s := range r.Path {
		switch {
		case s.Field == "" && s.Pointer && len(s.Index) == 0 && pending == "":
			joint = "->"
		case s.Field == "":
			pending += "[]"
		case s.Field == sizeField:
		case b.Len() == 0:
			b.WriteString(s.Field)
		default:
			b.WriteString(pending + joint + s.Field)
			joint, pending = ".", ""
		}
	}
	if b.Len() == 0 {
		return "*this"
	}
	return b.String()
}

// Meets reports whether the places may share memory, whatever their subscripts.
func (r *Ref) Meets(other *Ref) bool {
	if r.Root != other.Root {
		return false
	}
	short, long := r.Path, other.Path
	if len(short) > len(long) {
		short, long = long, short
	}
	for i, s := range long {
		if i < len(short) && s.Field != short[i].Field || i >= len(short) && s.Pointer {
			return false
		}
	}
	return true
}

// sizeField stands for a container's bookkeeping, which writing an element leaves alone.
const sizeField = "size()"

// Fixed reports whether r is the same single place in every iteration.
func (b *Body) Fixed(r *Ref) bool {
	for i, s := range r.Path {
		if b.level(s.Index) != invariant || b.moves(r, i) {
			return false
		}
	}
	return !r.Fresh
}

// moves reports whether step i of r goes through a pointer that the loop changes.
func (b *Body) moves(r *Ref, i int) bool {
	return r.Path[i].Pointer && b.Writes(&Ref{Root: r.Root, Path: r.Path[:i]})
}

// DataDependent reports whether a subscript of r is more than a sum of counters.
func (b *Body) DataDependent(r *Ref) bool {
	return slices.ContainsFunc(r.Path, func(s Step) bool { _, rest := s.Index.split(); return b.level(rest) == arbitrary })
}

// FollowsCounter reports whether the loop's counter is a term of a subscript of r.
func (b *Body) FollowsCounter(r *Ref) bool {
	return slices.ContainsFunc(r.Path, func(s Step) bool { stride, _ := s.Index.split(); return len(stride) > 0 })
}

// AlwaysAssigned reports whether every iteration writes a's place.
func (b *Body) AlwaysAssigned(a *Access) bool {
	return a.Guard == nil && a.In == nil || b.assigned[a.cell()]
}

// Uniform reports whether either every iteration makes an access or none does.
func (b *Body) Uniform(a *Access) bool {
	for in := a.In; in != nil; in = in.Outer {
		if !b.Rectangular(in) || in.Breaks {
			return false
		}
	}
	return a.Guard == nil
}

// CounterOffset returns c if r is the element counter + c of its root.
func (r *Ref) CounterOffset() (c int64, ok bool) {
	if len(r.Path) == 0 || r.Path[0].Field != "" {
		return 0, false
	}
	return r.Path[0].Index.plus(single(counterSymbol), -1).value()
}

// Moved returns r with c added to its first subscript.
func (r *Ref) Moved(c int64) *Ref {
	next := *r
	if next.Path = slices.Clone(r.Path); c != 0 && len(r.Path) > 0 {
		next.Path[0].Index = r.Path[0].Index.plus(constant(c), 1)
	}
	return &next
}

// Writes reports whether the iteration writes memory that meets r.
func (b *Body) Writes(r *Ref) bool { return slices.ContainsFunc(b.written[r.Root], r.Meets) }

// MovingBound returns a read in the loop's test or step of something that the body changes, or nil.
func (b *Body) MovingBound() *Access {
	for _, read := range b.bounds {
		if read.Root != b.Header.Counter && b.Fixed(read.Ref) && slices.ContainsFunc(b.written[read.Root], func(w *Ref) bool {
			return w.Meets(read.Ref) && b.Compare(w, read.Ref).Kind == Same
		}) {
			return read
		}
	}
	return nil
}

// Uneven reports whether iterations are likely to differ much in their work.
func (b *Body) Uneven() bool {
	return b.Recursive || slices.ContainsFunc(b.Inner, func(in *Inner) bool {
		return in.Breaks || in.Guard != nil || in.symbol == 0 || b.symbolLevel(in.symbol) > free
	})
}

// Rectangular reports whether the inner loop runs over the same values in every iteration.
func (b *Body) Rectangular(in *Inner) bool { return in.symbol != 0 && b.symbolLevel(in.symbol) == free }

// Sweep returns the inner loop whose counter is a's only subscript, if it is rectangular.
func (b *Body) Sweep(a *Access) *Inner {
	if len(a.Path) == 0 {
		return nil
	}
	index := a.Path[len(a.Path)-1].Index
	for in := a.In; in != nil; in = in.Outer {
		if b.Rectangular(in) && index.equal(single(in.symbol)) {
			return in
		}
	}
	return nil
}

// A cellKey identifies one place within an iteration.
type cellKey struct {
	root *syntax.Var
	path string
}

func (r *Ref) cell() cellKey { return cellKey{r.Root, r.Key()} }
