package loops

import (
	"fmt"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
)

// Each iteration fills an array or container, and then uses it: private(row).
//
//	for (j = 0; j < m; j++) row[j] = f(i, j);
//	out[i] = median(row, m);
func init() { onVariable(usualCase, scratch) }

func scratch(v *shared) bool {
	if !v.isBuffer() || !filledBeforeUse(v) {
		return false
	}
	v.members = v.all
	needed, name := v.fate() == used, edit.Quote(v.write.Name())
	if v.write.Root.ThreadLocal && !needed {
		return true
	}
	var fixes []Fix
	if v.copyLosesNothing() {
		fixes = privateBuffer(v)
	} else if v.listed != nil && !needed {
		fixes = ownBuffer(v)
	}
	if fixes != nil && !isReset(v) && !v.selfContained() {
		assumption := "no iteration reads what another left in " + name
		if !v.copyLosesNothing() { // the new array starts empty
			assumption = "each iteration sets all that it reads of " + name
		}
		fixes[0].Assumptions = append(fixes[0].Assumptions, assumption)
	}
	w, read := find(v.all, isWrite), find(v.all, isRead)
	if read == nil {
		text := fmt.Sprintf("Every iteration overwrites the same elements of %s on %s, and the last one's values must remain.", name, v.where(w.Site))
		return v.found(LastValue, w, v.certainty, text, "Write them in the last iteration only, or parallelize within the loop.", fixes...)
	}
	text := fmt.Sprintf("%s is a scratch buffer: each iteration fills it on %s and then reads it on %s, so threads would overwrite each other's data.", name, v.where(w.Site), v.where(read.Site))
	remedy := "Give each thread its own copy: declare or allocate it inside the loop, or once per thread in an `omp parallel` block around an `omp for`."
	if w.Indirect() {
		remedy += " A `private` clause would copy only the pointer."
	}
	if needed {
		text += " The last iteration's contents are used after the loop."
	}
	return v.found(Scratch, w, v.certainty, text, v.ownCopyRemedy(remedy), fixes...)
}

func filledBeforeUse(v *shared) bool {
	first := v.all[0]
	if first.Loose() || !first.Write && !searchesOwnItems(v) {
		return false
	}
	if isReset(v) {
		return writesSameElements(v) || some(v.members, isRead)
	}
	carriesValues := some(v.conflicts, func(c conflict) bool { return c.ordered && c.kind() == evidence.Flow })
	if carriesValues || some(v.all, func(a *access.Access) bool { return a.Write && v.FollowsCounter(a.Ref) }) {
		return false
	}
	return writesSameElements(v) || v.fate() != used && some(v.members, isRead) && v.run.watched(first)
}

// isReset reports whether each iteration begins with a memset, clear or the like.
func isReset(v *shared) bool {
	first := v.all[0]
	return first.Library != "" && first.Guard == nil && v.Compare(first.Ref, first.Ref).Kind == access.Same
}

// searchesOwnItems reports whether a read that comes first in the text got only what its iteration had stored.
//
//	for (k = 0; k < count; k++) known |= items[k] == x;
//	if (!known) items[count++] = x;
func searchesOwnItems(v *shared) bool {
	return v.all[0].In != nil && !writesSameElements(v) && every(v.all, func(a *access.Access) bool { return v.run.watched(a) && !v.run.enters[a] })
}

func writesSameElements(v *shared) bool {
	return every(v.members, func(a *access.Access) bool { return !a.Write || v.Compare(a.Ref, a.Ref).Kind == access.Same })
}

func privateBuffer(v *shared) []Fix {
	name, t := v.listed.Name, v.listed.Type
	f, fits := onStack(t, name)
	overwritten := v.all[0].Guard == nil && (isReset(v) || writesSameElements(v))
	switch {
	case !fits || v.fate() == used && !overwritten:
		return nil
	case v.fate() != unused && overwritten:
		return []Fix{Join(f, byClause("firstprivate", "", name), byClause("lastprivate", "", name))}
	case t.IsArray() && v.selfContained():
		return []Fix{v.dropped(Join(f, byClause("private", "", name)))}
	}
	return []Fix{v.dropped(Join(f, byClause("firstprivate", "", name)))}
}

// ownBuffer replaces scratch memory behind a pointer with an array that a clause can make private.
func ownBuffer(v *shared) []Fix {
	pointer := v.write.Root
	var base *syntax.Node
	v.Node.Body().Any(func(n *syntax.Node) bool { base = n; return n.Is("DeclRefExpr") && n.Var == pointer })
	element := find(v.all, func(a *access.Access) bool { return a.Library == "" })
	if ofNumbers := element != nil && element.Node.Type.IsNumber() && len(v.write.Path) == 1; !ofNumbers || base.Var != pointer {
		return nil
	}
	length := v.Extent(v.all, base)
	if length == "" || v.Writes(&access.Ref{Root: pointer}) || some(v.all, func(a *access.Access) bool { return v.run.enters[a] }) {
		return nil
	}
	f, fits := sectionOnStack(v.Loop, element.Node.Type, length)
	if !fits {
		return nil
	}
	local := v.declare(pointer.Name, "private")
	f = v.dropped(Join(f, byClause("private", "", local)))
	f.Before = []string{fmt.Sprintf("%s %s[%s];", element.Node.Type.Plain(), local, length)}
	edits, ok := v.rename(base, local)
	return only(ok, Join(f, Fix{Edits: edits}))
}
