package listing

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
)

// The states of a Change.
const (
	Unchanged = "unchanged"
	Changed   = "changed"
	Added     = "added"
	Removed   = "removed"
)

// Change says what became of one function between two listings.
type Change struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	// Baseline is nil for an added function, and Candidate for a removed or unchanged one.
	Baseline  *Counts `json:"baseline,omitempty"`
	Candidate *Counts `json:"candidate,omitempty"`
	// ChangedCallees names a few changed functions that it leads to, if its own code and data are as before.
	ChangedCallees []string `json:"changed_callees,omitempty"`
	// Before and After are the function in each listing, or nil.
	Before, After *Function `json:"-"`
}

const mostCallees = 3

// Pair is two listings to compare, both filtered or both complete.
type Pair struct{ Baseline, Candidate *Listing }

// Changes compares each function with its namesake. Unchanged ones come last.
func (p Pair) Changes() []Change {
	var changed, same []Change
	differs := map[*Function]bool{}
	for _, change := range p.compareAll(p.Baseline.Index(), p.Candidate.Index()) {
		if change.Status == Unchanged {
			same = append(same, change)
		} else {
			changed, differs[change.After] = append(changed, change), true
		}
	}
	for i := 0; i < len(same) && len(changed) > 0; i++ {
		_, callees := p.Candidate.follow(p.Candidate.Code(same[i].After))
		for _, f := range callees {
			if names := same[i].ChangedCallees; differs[f] && len(names) < mostCallees && !slices.Contains(names, f.Signature) {
				same[i].ChangedCallees = append(same[i].ChangedCallees, f.Signature)
			}
		}
	}
	return append(changed, same...)
}

// ChangesFrom compares some functions, and then lists those that changed among all that they lead to.
// One function on each side is a pair even if an edit changed its signature.
func (p Pair) ChangesFrom(before, after []*Function) []Change {
	var changes []Change
	if len(before) == 1 && len(after) == 1 && PlainName(before[0].Signature) == PlainName(after[0].Signature) {
		changes = []Change{p.compare(before[0], after[0])}
	} else {
		changes = p.compareAll(before, after)
		slices.SortStableFunc(changes, func(a, b Change) int { return strings.Count(a.Status, Unchanged) - strings.Count(b.Status, Unchanged) })
	}
	asked := len(changes)
	var callees []string
	for _, change := range p.compareAll(p.Baseline.dependencies(before), p.Candidate.dependencies(after)) {
		if change.Status != Unchanged && !slices.ContainsFunc(changes[:asked], func(c Change) bool { return c.Name == change.Name }) {
			changes, callees = append(changes, change), append(callees, change.Name)
		}
	}
	if asked == 1 && changes[0].Status == Unchanged && len(callees) > 0 {
		changes[0].Status, changes[0].Candidate = Changed, changes[0].Baseline
		changes[0].ChangedCallees = callees[:min(len(callees), mostCallees)]
	}
	return changes
}

// compareAll compares the functions of either list with their namesakes in the other listing.
func (p Pair) compareAll(before, after []*Function) []Change {
	var changes []Change
	done := map[*Function]bool{}
	for _, f := range before {
		other := p.Candidate.Named(f.Signature)
		changes, done[other] = append(changes, p.compare(f, other)), true
	}
	for _, f := range after {
		if !done[f] {
			changes = append(changes, p.compare(p.Baseline.Named(f.Signature), f))
		}
	}
	return changes
}

// compare tells whether two functions differ, in their code or the data that it refers to, regardless of label numbers.
func (p Pair) compare(before, after *Function) Change {
	change := Change{Before: before, After: after}
	if before == nil {
		change.Name, change.Status, change.Candidate = after.Signature, Added, new(Count(p.Candidate.Code(after)))
		return change
	}
	change.Name, change.Baseline = before.Signature, new(Count(p.Baseline.Code(before)))
	switch {
	case after == nil:
		change.Status = Removed
	case before.Instructions == after.Instructions && p.Same(p.Baseline.Excerpt(before), p.Candidate.Excerpt(after)):
		change.Status = Unchanged
	default:
		change.Status, change.Candidate = Changed, new(Count(p.Candidate.Code(after)))
	}
	return change
}

// Same compares lines of the baseline with lines of the candidate, regardless of comments, spacing and label numbers.
func (p Pair) Same(before, after []backend.Line) bool {
	return slices.EqualFunc(before, after, func(a, b backend.Line) bool { return a.Text == b.Text }) ||
		slices.Equal(p.Baseline.essence(before), p.Candidate.essence(after))
}

func (l *Listing) essence(lines []backend.Line) []string {
	kept := make([]string, 0, len(lines))
	// Compilers also number names such as CSWTCH.2 and f._omp_fn.0. One that is not
	// defined among lines keeps its number, which is all that tells it from its siblings.
	serials := map[string]string{}
	for _, line := range lines {
		if label, ok := definedLabel(line.Text); ok {
			if strings.Contains(label, ".") && !isNumbered(label) {
				serials[label] = strings.TrimRight(label, ".0123456789") + "#" + strconv.Itoa(len(serials))
			}
			if l.complete || isLocal(label) {
				kept = append(kept, label+":")
			}
		} else if in, ok := parseInstruction(line.Text); ok && !l.complete {
			prefixes, _, _ := strings.Cut(strings.TrimSpace(line.Text), in.mnemonic)
			kept = append(kept, prefixes+in.mnemonic+" "+in.operands)
		} else if _, named := dataLabel(line.Text); l.complete || named || holdsValue(line.Text) {
			kept = append(kept, Squeeze(line.Text))
		}
	}
	if len(serials) > 0 {
		kept = renameWords(kept, func(word string) string { return serials[word] })
	}
	return Renumber(kept)
}
