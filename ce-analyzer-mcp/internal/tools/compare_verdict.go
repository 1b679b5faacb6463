package tools

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/listing"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
	"github.com/cppmcp/cpp-mcp/pkg/unidiff"
	"github.com/cppmcp/cpp-mcp/pkg/window"
)

// The lines a side that a diff may have. One of 50,000 takes a fraction of a second, and only a project's functions need that.
const (
	maxDiffLines      = 5000
	maxLargeDiffLines = 50_000
)

// comparison's counts and hashes are of what was compared: with function, of that function.
type comparison struct {
	BaselineLabel           string  `json:"baseline_label"`
	CandidateLabel          string  `json:"candidate_label"`
	Identical               *bool   `json:"identical"`
	OmissionCode            *string `json:"omission_code"`
	OmissionReason          *string `json:"omission_reason"`
	DiffInputLimit          *int    `json:"diff_input_limit"`
	BaselineInputLineCount  int     `json:"baseline_input_line_count"`
	CandidateInputLineCount int     `json:"candidate_input_line_count"`
	BaselineSHA256          *string `json:"baseline_sha256"`
	CandidateSHA256         *string `json:"candidate_sha256"`
	// For a project's unit, Functions leaves out the unchanged. If it has more pages, ChangedNames has all their names in short.
	UnchangedFunctions *int                         `json:"unchanged_functions,omitempty"`
	ChangedNames       []string                     `json:"changed_names,omitempty"`
	Functions          *window.Page[listing.Change] `json:"functions,omitempty"`
	Diff               *window.Page[string]         `json:"diff"`
}

// obstacle says why two sides cannot be compared, if they cannot.
func obstacle(baseline, candidate *side) (code, reason string) {
	switch {
	case baseline.Status != statusSuccess:
		return "baseline_failed", "The baseline did not compile; see its diagnostics and warnings."
	case candidate.Status != statusSuccess:
		return "candidate_failed", "This case did not compile; see its diagnostics and warnings."
	case baseline.hash == nil:
		return "assembly_unavailable", baseline.Label + ": " + baseline.missing
	case candidate.hash == nil:
		return "assembly_unavailable", candidate.Label + ": " + candidate.missing
	}
	return "", ""
}

// verdict is what differs between two sides.
type verdict struct {
	identical bool
	changes   []listing.Change
	// shown are the filtered listings, and exact those that were judged: the complete ones, where both are known.
	shown, exact listing.Pair
}

func (in compareInput) judge(baseline, candidate *side) verdict {
	v := verdict{shown: listing.Pair{Baseline: baseline.shown, Candidate: candidate.shown}}
	v.exact = v.shown
	before, after := baseline.subjects, candidate.subjects
	if exactBefore, exactAfter, ok := exactSubjects(baseline, candidate, in.Function); ok {
		v.exact, before, after = listing.Pair{Baseline: baseline.complete, Candidate: candidate.complete}, exactBefore, exactAfter
	}
	if in.Function == "" {
		v.changes = v.exact.Changes()
	} else {
		v.changes = v.exact.ChangesFrom(before, after)
	}
	v.identical = !slices.ContainsFunc(v.changes, isChange) &&
		(in.Function != "" || v.exact == v.shown || v.exact.Same(v.exact.Baseline.Lines(), v.exact.Candidate.Lines())) &&
		(*baseline.hash == *candidate.hash || in.ignoresLabels() &&
			(v.exact != v.shown || listing.Hash(listing.Renumber(baseline.lines)) == listing.Hash(listing.Renumber(candidate.lines))))
	return v
}

func isChange(c listing.Change) bool { return c.Status != listing.Unchanged }

// exactSubjects finds the subjects of both sides in their complete listings.
func exactSubjects(baseline, candidate *side, query string) (before, after []*listing.Function, ok bool) {
	var found [2][]*listing.Function
	for i, s := range []*side{baseline, candidate} {
		if s.complete == nil {
			return nil, nil, false
		}
		for _, f := range s.subjects {
			same := s.complete.Named(f.Signature)
			if same == nil { // A remote backend's demangler can spell it otherwise.
				best, _ := s.complete.Find(query)
				if s.unconfirmed = len(best) != 1; s.unconfirmed {
					return nil, nil, false
				}
				same = best[0]
			}
			found[i] = append(found[i], same)
		}
	}
	return found[0], found[1], true
}

func (out *compareOutput) compareSides(in compareInput, baseline, candidate *side) comparison {
	c := comparison{
		BaselineLabel: baseline.Label, BaselineInputLineCount: len(baseline.lines), BaselineSHA256: baseline.hash,
		CandidateLabel: candidate.Label, CandidateInputLineCount: len(candidate.lines), CandidateSHA256: candidate.hash,
	}
	omit := func(code, reason string) comparison {
		c.OmissionCode, c.OmissionReason = &code, &reason
		return c
	}
	if code, reason := obstacle(baseline, candidate); code != "" {
		return omit(code, reason)
	}
	v := in.judge(baseline, candidate)
	isIR := listing.IsIR(baseline.result.Assembly) || listing.IsIR(candidate.result.Assembly)
	switch {
	case v.identical && isIR:
		return omit("assembly_unavailable", "The listings are LLVM IR and read the same, but they hold no machine code, and filters remove their metadata. Compare without -emit-llvm.")
	case v.identical && !listing.HasCode(baseline.result.Assembly):
		return omit("assembly_unavailable", noCodeReason(baseline.request, baseline.result))
	case v.identical && baseline.Fingerprint != candidate.Fingerprint && (baseline.unconfirmed || candidate.unconfirmed):
		return omit("unfiltered_listing_unavailable", "The filtered listings read the same, but the unfiltered ones could not be fetched, so what the filters removed may differ. Try again, or send less code.")
	case !isIR:
		out.addChanges(in, v, &c)
	}
	c.Identical = &v.identical
	limit := maxDiffLines
	if in.Path != "" {
		limit = maxLargeDiffLines
	}
	d := differ{verdict: v, from: baseline.Label, to: candidate.Label, align: in.ignoresLabels(), limit: limit}
	if !v.identical && !d.write(in, baseline.lines, candidate.lines) {
		c.DiffInputLimit = &limit
		return omit("diff_input_limit_exceeded", fmt.Sprintf("A listing has over %d lines, so there is no diff. Pass function, or set filters.library_code in each case.", limit))
	}
	if d.unfiltered {
		out.warn(warning("change_outside_filters", "A change lies in lines that the filters remove, so the diff shows it unfiltered, with mangled names."))
	}
	c.Diff = paged(&out.notices, d.lines, in.Window, out.clipper("diff_line"))
	return c
}

func (out *compareOutput) addChanges(in compareInput, v verdict, c *comparison) {
	const countsBytes = 110
	hidesLibraries := in.Cases[0].Filters.orDefault().LibraryCode && in.Function == ""
	changes := slices.DeleteFunc(slices.Clone(v.changes), func(c listing.Change) bool {
		return !isChange(c) && (in.surveys() || hidesLibraries && v.shown.Baseline.Named(c.Name) == nil)
	})
	weigh := func(c listing.Change) int {
		size := len(c.Name) + len(strings.Join(c.ChangedCallees, "")) + countsBytes
		if c.Candidate != nil && c.Baseline != nil {
			size += countsBytes
		}
		return size
	}
	budget := indexBytes / (len(in.Cases) - 1)
	if in.surveys() {
		c.UnchangedFunctions = new(len(v.changes) - len(changes))
	}
	if in.surveys() && in.FunctionsOffset == 0 && !in.Window.large() {
		// This much of a short answer is left beside its fixed fields and the start of a diff.
		budget = 4200 / (len(in.Cases) - 1)
		total := 0
		for _, change := range changes {
			total += weigh(change)
		}
		if total > budget {
			c.ChangedNames = shortNames(changes, budget*3/4)
			budget -= encodedSize(c.ChangedNames)
		}
	}
	clip := out.clipper("function_name")
	c.Functions = pagedByWeight(&out.notices, changes, in.FunctionsOffset, budget, weigh, func(c listing.Change) listing.Change {
		c.Name = clip(c.Name)
		for i, name := range c.ChangedCallees {
			c.ChangedCallees[i], _ = sanitize.Truncate(name, maxSignatureBytes)
		}
		return c
	})
	out.favourLast()
}

// shortNames has one name for all the overloads and instances of a function.
func shortNames(changes []listing.Change, budget int) []string {
	var names []string
	counts := map[string]int{}
	for _, change := range changes {
		name := listing.ShortName(change.Name)
		if counts[name]++; counts[name] == 1 {
			names = append(names, name)
		}
	}
	for i, name := range names {
		if names[i], _ = sanitize.Truncate(name, maxSignatureBytes); counts[name] > 1 {
			names[i] += fmt.Sprintf(" (%d)", counts[name])
		}
		if budget -= len(names[i]) + len(`"",`); budget < 0 {
			return append(names[:i], fmt.Sprintf("and %d more", len(names)-i))
		}
	}
	return names
}

// differ writes the diff of a verdict.
type differ struct {
	verdict
	from, to string
	align    bool
	limit    int

	lines []string
	// unfiltered says that some of lines come from the complete listings.
	unfiltered bool
}

// write reports false if the listings are too long. It goes from the narrowest view of the change to the widest.
func (d *differ) write(in compareInput, before, after []string) bool {
	tooLong := max(len(before), len(after)) > d.limit
	if tooLong && in.Path == "" {
		return false
	}
	if in.Function != "" || in.surveys() {
		d.writeFunctions(in.Function != "")
	}
	if in.surveys() {
		d.writeVariables()
	}
	if d.lines == nil && !tooLong {
		d.add("", before, after, d.align)
	}
	if d.lines == nil && d.exact != d.shown {
		d.unfiltered = d.add("", listing.Texts(d.exact.Baseline.Lines()), listing.Texts(d.exact.Candidate.Lines()), true)
	}
	return d.lines != nil || !tooLong && len(d.exact.Baseline.Lines()) <= maxLargeDiffLines
}

func (d *differ) writeFunctions(firstWasAsked bool) {
	excerpt := func(l *listing.Listing, f *listing.Function) []backend.Line {
		if f != nil {
			f = l.Named(f.Signature)
		}
		if f == nil {
			return nil
		}
		return l.Excerpt(f)
	}
	for _, status := range []string{listing.Changed, listing.Added, listing.Removed} {
		for i, c := range d.changes {
			if c.Status != status {
				continue
			}
			title, align := c.Name, true
			if firstWasAsked && i == 0 {
				if align = d.align; len(d.changes) == 1 {
					title = ""
				}
			}
			before, after := excerpt(d.shown.Baseline, c.Before), excerpt(d.shown.Candidate, c.After)
			if !d.shown.Same(before, after) {
				d.add(title, listing.Texts(before), listing.Texts(after), align)
			} else if before, after = excerpt(d.exact.Baseline, c.Before), excerpt(d.exact.Candidate, c.After); !d.exact.Same(before, after) {
				d.unfiltered = d.add(title, listing.Texts(before), listing.Texts(after), true) || d.unfiltered
			}
		}
	}
}

// writeVariables adds the changed data that no function of the unit refers to.
func (d *differ) writeVariables() {
	written := map[string]bool{}
	for _, c := range d.changes {
		if isChange(c) {
			for _, label := range slices.Concat(d.exact.Baseline.VariablesOf(c.Before), d.exact.Candidate.VariablesOf(c.After)) {
				written[label] = true
			}
		}
	}
	for _, label := range slices.Concat(d.exact.Baseline.Variables(), d.exact.Candidate.Variables()) {
		if before, after := d.exact.Baseline.Variable(label), d.exact.Candidate.Variable(label); !written[label] && !d.exact.Same(before, after) {
			d.add(listing.Demangle(label), listing.Texts(before), listing.Texts(after), true)
		}
		written[label] = true
	}
}

// add appends the hunks of one piece, each headed with its title as git heads them with a function's name.
func (d *differ) add(title string, before, after []string, align bool) bool {
	if max(len(before), len(after)) > maxLargeDiffLines {
		return false
	}
	if align {
		after = listing.AlignLabels(before, after)
	}
	diff := unidiff.Lines(d.from, d.to, before, after)
	if diff == nil {
		return false
	}
	if d.lines == nil {
		d.lines = diff[:2:2]
	}
	if len(title) > maxSignatureBytes/2 {
		title = listing.ShortName(title)
	}
	for _, line := range diff[2:] {
		if title != "" && strings.HasPrefix(line, "@@") {
			line += " " + title
		}
		d.lines = append(d.lines, line)
	}
	return true
}
