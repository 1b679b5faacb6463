package listing

import (
	"slices"
	"strings"
)

// Change says what became of one function between two listings.
type Change struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	// Baseline is nil for an added function, and Candidate for a removed or unchanged one.
	Baseline  *Counts `json:"baseline,omitempty"`
	Candidate *Counts `json:"candidate,omitempty"`
}

const unchanged = "unchanged"

// Changes compares each function with its namesake. Unchanged ones come last.
func Changes(baseline, candidate *Listing) []Change {
	counterparts := make(map[string]*Function, len(candidate.Functions))
	for _, f := range candidate.Functions {
		counterparts[f.Signature] = f
	}
	var changed, same []Change
	for _, f := range baseline.Index() {
		if other := counterparts[f.Signature]; other == nil {
			changed = append(changed, Change{Name: f.Signature, Status: "removed", Baseline: new(Count(baseline.Code(f)))})
		} else if change := Compare(baseline, f, candidate, other); change.Status == unchanged {
			same = append(same, change)
		} else {
			changed = append(changed, change)
		}
		delete(counterparts, f.Signature)
	}
	for _, f := range candidate.Index() {
		if counterparts[f.Signature] != nil {
			changed = append(changed, Change{Name: f.Signature, Status: "added", Candidate: new(Count(candidate.Code(f)))})
		}
	}
	return append(changed, same...)
}

// Compare tells whether two functions differ, in their code or the constants that it uses, regardless of label numbers.
func Compare(baseline *Listing, before *Function, candidate *Listing, after *Function) Change {
	change := Change{Name: before.Signature, Status: unchanged, Baseline: new(Count(baseline.Code(before)))}
	if before.Instructions != after.Instructions || !slices.Equal(baseline.essence(before), candidate.essence(after)) {
		change.Status, change.Candidate = "changed", new(Count(candidate.Code(after)))
	}
	return change
}

// essence is a function without comments, debugging directives, spacing and label numbers.
func (l *Listing) essence(f *Function) []string {
	var kept []string
	for _, line := range l.Excerpt(f) {
		if in, ok := parseInstruction(line.Text); ok {
			prefixes, _, _ := strings.Cut(strings.TrimSpace(line.Text), in.mnemonic)
			kept = append(kept, prefixes+in.mnemonic+" "+in.operands)
		} else if label, ok := definedLabel(line.Text); ok && isLocal(label) {
			kept = append(kept, label+":")
		} else if isData(line.Text) {
			kept = append(kept, Squeeze(line.Text))
		}
	}
	return Renumber(kept)
}
