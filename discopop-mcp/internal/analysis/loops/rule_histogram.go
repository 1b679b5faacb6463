package loops

import (
	"fmt"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// The iterations accumulate in the elements of an array: an array reduction, or atomic updates.
//
//	count[bin[i]]++;   // reduction(+:count[:bins])
func init() { onVariable(usualCase, histogram) }

// Copying and combining more elements than this may cost more than atomic updates do.
const fewElements = 1 << 13

func histogram(v *shared) bool {
	if v.single || v.update == "" {
		return false
	}
	w := find(v.members, isWrite)
	var fixes []Fix
	if w.Node.Type.IsNumber() && !w.Root.ThreadLocal {
		if fixes = arrayReduction(v); fixes == nil || len(fixes[0].Costs) > 0 {
			fixes = append(fixes, atomicUpdates(v)...)
		}
	}
	text := fmt.Sprintf("%s is a histogram or array reduction: different iterations update the same elements, as %s.", edit.Quote(w.Name()), v.cite(w))
	remedy := fmt.Sprintf("Give each thread its own copy of %s and combine them afterwards, as `reduction(%s:p[:n])` does for a local pointer p.", edit.Quote(w.Name()), v.update)
	return v.found(Histogram, w, v.certainty, text, remedy, fixes...)
}

func arrayReduction(v *shared) []Fix {
	updates := filter(v.all, func(a *access.Access) bool { return a.Library != "size" })
	if !every(updates, func(a *access.Access) bool { return a.Update == v.update }) {
		return nil
	}
	costs := []string{"a copy of " + edit.Quote(v.write.Name()) + " for each thread"}
	if v.listed == nil || !v.listed.Type.IsArray() || some(v.part, func(s access.Step) bool { return s.Pointer || s.Field != "" }) {
		f, ok := sectionReduction(v, updates)
		f.Costs = costs
		return only(ok, f)
	}
	f, fits := onStack(v.listed.Type, v.listed.Name)
	if count, known := elements(v.listed.Type); !known || count > fewElements {
		f.Costs = costs
	}
	return only(fits, Join(f, byClause("reduction", v.update, v.listed.Name)))
}

// sectionReduction reduces the elements behind a pointer or in a container.
func sectionReduction(v *shared, updates []*access.Access) (Fix, bool) {
	w := v.write
	base, _ := w.Node.Subscript()
	if base == nil || w.Via != nil || !v.Fixed(&access.Ref{Root: w.Root, Path: w.Path[:max(len(w.Path)-1, 0)], Fresh: w.Fresh}) {
		return Fix{}, false
	}
	data, length := v.file.Source(base), ""
	switch class := base.Type.Class(); {
	case class == "vector" || class == "array":
		data, length = data+".data()", data+".size()"
	case base.Type.IsArray():
		length = fmt.Sprintf("sizeof %s / sizeof *%s", data, data)
	case base.Type.IsPointer():
		length = v.Extent(v.all, base)
	}
	f, fits := sectionOnStack(v.Loop, w.Node.Type, length)
	if count, known := elements(base.Type); known {
		f, fits = Fix{}, count <= maxCopied(w.Node.Type)
	}
	if p := v.listed; !fits || p != nil && p == base.Variable() && isLocalPointer(v.Func, p) {
		return Join(f, byClause("reduction", v.update, data+"[:"+length+"]")), fits
	}
	if !v.reachedThrough(updates, base) {
		return Fix{}, false
	}
	local := v.declare(w.Name(), "data")
	f = Join(f, byClause("reduction", v.update, local+"[:"+length+"]"))
	f.Before = []string{fmt.Sprintf("%s *%s = %s;", v.TypeName(w.Node.Type), local, data)}
	for _, a := range updates {
		inner, _ := a.Node.Subscript()
		e, ok := edit.Rename(v.file, inner, base, local)
		if !ok || !syntax.Same(inner, base) {
			return Fix{}, false
		}
		f.Edits = append(f.Edits, e)
	}
	return f, true
}

// isLocalPointer reports whether a section may name p itself. Clang 19 miscompiles a section of a global pointer.
func isLocalPointer(fn *syntax.Function, p *syntax.Var) bool {
	return p.Owner == fn && !p.Static && p.Type.IsPointer() && !p.Type.IsReference()
}
