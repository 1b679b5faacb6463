package tools

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/rewrite"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/summary"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

// HotLoop is a loop in profile_program's answer.
type HotLoop struct {
	File     string  `json:"file"`
	Line     int     `json:"line"`
	Function string  `json:"function"`
	Share    float64 `json:"share"`
	// Inside names the hottest loop directly around it.
	Inside  string        `json:"inside,omitempty"`
	Verdict loops.Verdict `json:"verdict"`
	// Directive is the one that the loop has already.
	Directive string `json:"directive,omitempty"`
	Observed  string `json:"observed,omitempty"`
	// MaxSpeedup is what the program would gain if the loop ran perfectly on every core.
	MaxSpeedup  float64          `json:"max_speedup,omitempty"`
	Suggestions []LoopSuggestion `json:"suggestions,omitempty"`
	Blockers    []LoopBlocker    `json:"blockers,omitempty"`
	NumBlockers int              `json:"num_blockers,omitempty"`
	NoRewrite   string           `json:"no_rewrite,omitempty"`
}

// HotFunction is a function in that answer. A recursion may have suggestions of its own.
type HotFunction struct {
	summary.Function
	Suggestions []LoopSuggestion `json:"suggestions,omitempty"`
	NoRewrite   string           `json:"no_rewrite,omitempty"`
}

// LoopSuggestion is one way to make a hot loop parallel.
type LoopSuggestion struct {
	ID          int       `json:"id,string"`
	Rewrite     edit.Kind `json:"rewrite,omitempty"`
	Pragma      string    `json:"pragma,omitempty"`
	Costs       []string  `json:"costs,omitempty"`
	Assumptions []string  `json:"assumptions,omitempty"`
}

// LoopBlocker is one that no clause solves.
type LoopBlocker struct {
	Kind    loops.Kind `json:"kind"`
	Message string     `json:"message"`
	Remedy  string     `json:"remedy,omitempty"`
}

// hotLoops is the sampled loops, hottest first, with what is offered for them.
type hotLoops struct {
	project  *project.Project
	run      summary.Run
	loops    []*loops.Loop
	offered  map[*loops.Loop][]suggestion.Suggestion
	declined suggestion.Reasons
	// recursions holds the suggestions that are on a function.
	recursions map[evidence.Place][]suggestion.Suggestion
	// elsewhere is the greatest share of a suggestion that is on no loop, such as tasks for a recursion.
	elsewhere float64
}

func newHotLoops(p *project.Project, run summary.Run, analysis *loops.Analysis, all []suggestion.Suggestion) *hotLoops {
	h := &hotLoops{project: p, run: run, offered: map[*loops.Loop][]suggestion.Suggestion{}}
	h.declined, h.recursions = suggestion.LoadDeclined(p), map[evidence.Place][]suggestion.Suggestion{}
	h.loops = slices.DeleteFunc(slices.Clone(analysis.Loops), func(l *loops.Loop) bool {
		return !slices.ContainsFunc(run.Evidence.Loops, func(sampled evidence.Loop) bool { return sampled.Place == l.Place })
	})
	slices.SortStableFunc(h.loops, func(a, b *loops.Loop) int { return cmp.Compare(b.Share, a.Share) })
	files, _ := p.Files() // The suggestions were just made from them.
	for _, s := range all {
		if loop := analysis.At(files[s.FileID], s.Line); loop != nil {
			h.offered[loop] = append(h.offered[loop], s)
		} else {
			at := evidence.Place{File: files[s.FileID], Line: s.Line}
			h.elsewhere, h.recursions[at] = max(h.elsewhere, s.Share), append(h.recursions[at], s)
		}
	}
	return h
}

// reached reports whether a suggestion spreads a loop's own iterations. One region round a time loop spreads only those of the loops in it.
func (h *hotLoops) reached(l *loops.Loop) bool {
	return slices.ContainsFunc(h.offered[l], func(s suggestion.Suggestion) bool { return s.Kind != rewrite.OneRegion })
}

// served reports whether a loop has such a suggestion, or a directive of its own.
func (h *hotLoops) served(l *loops.Loop) bool { return h.reached(l) || l.Directive != nil }

// covered reports whether a loop runs within one that is served, which is then the one to look at.
func (h *hotLoops) covered(l *loops.Loop) bool {
	return slices.ContainsFunc(h.loops, func(outer *loops.Loop) bool {
		return h.served(outer) && l.Inside(outer) && !outer.Inside(l) && outer.Share >= l.Share
	})
}

// servedShare is the time of the outermost loops that pass a test, within outer if that is not nil.
func (h *hotLoops) servedShare(outer *loops.Loop, counts func(*loops.Loop) bool) (share float64) {
	for _, l := range h.loops {
		if (outer == nil || l.Inside(outer)) && counts(l) &&
			!slices.ContainsFunc(h.loops, func(other *loops.Loop) bool {
				return other != outer && counts(other) && l.Inside(other) && other.Share >= l.Share && !other.Inside(l)
			}) {
			share += l.Share
		}
	}
	return min(share, 1)
}

// left is the part of a loop's share that no suggestion reaches.
func (h *hotLoops) left(l *loops.Loop) float64 {
	if h.served(l) || h.covered(l) {
		return 0
	}
	return l.Share - h.servedShare(l, h.served)
}

// maxSpeedup is Amdahl's law.
func (h *hotLoops) maxSpeedup(share float64) float64 {
	return hundredths(1 / (1 - share*(1-1/float64(max(h.run.Cores, 1)))))
}

// worthRewriting is the least share for which the answer asks for a rewrite by hand.
const worthRewriting = 0.1

func (h *hotLoops) advice() advice {
	reached := max(h.elsewhere, h.servedShare(nil, h.reached))
	var byHand string
	if len(h.loops) > 0 {
		if worst := slices.MaxFunc(h.loops, func(a, b *loops.Loop) int { return cmp.Compare(h.left(a), h.left(b)) }); h.left(worst) >= worthRewriting && h.elsewhere == 0 {
			remedy := "explain_parallelization says how."
			if blockers := unsolved(worst); len(blockers) > 0 {
				remedy = blockers[0].Remedy
			}
			byHand = fmt.Sprintf("rewrite the loop at %s (%.0f%% of the time), and check it with verify_changes. %s", h.place(worst), 100*h.left(worst), remedy)
		}
	}
	switch {
	case reached > 0:
		a := advice{
			fmt.Sprintf("The suggestions reach %.0f%% of the run time, so they can gain at most %.2fx on %d cores.", 100*reached, h.maxSpeedup(reached), h.run.Cores),
			"Call run_auto_tuning with apply=true.",
		}
		if byHand != "" {
			a.NextStep += " To gain more, " + byHand
		}
		return a
	case byHand != "":
		return advice{"No hot loop has a suggestion.", "To gain, " + byHand}
	case slices.ContainsFunc(h.loops, h.served):
		return advice{"The hot loops have OpenMP directives already.", "Make the hottest one do less work, and check that with verify_changes."}
	case h.run.Waiting >= 0.5:
		return advice{"The program waits for most of its time, so more threads will not help.", "Shorten the waits in library_calls, and check that with verify_changes."}
	}
	return advice{"No loop of the project takes much of the time.", "Check that run uses a real input. If it does, work on the first of functions or library_calls, and check that with verify_changes."}
}

func unsolved(l *loops.Loop) []loops.Blocker {
	return slices.DeleteFunc(slices.Clone(l.Blockers), func(b loops.Blocker) bool { return b.Solved })
}

func (h *hotLoops) place(l *loops.Loop) string {
	return fmt.Sprintf("%s:%d", relative(h.project, l.File), l.Line)
}

// list returns the entries that fit the bytes, hottest first. The loops that call for action are the last to be cut.
func (h *hotLoops) list(bytes int) (entries []HotLoop) {
	const alwaysListed = 3
	weights := map[*loops.Loop]float64{}
	for i, l := range h.loops {
		switch weights[l] = l.Share / 20; {
		case i < alwaysListed:
			weights[l] = 2
		case !h.covered(l) && h.served(l):
			weights[l] = l.Share
		default:
			weights[l] += h.left(l)
		}
	}
	for _, l := range slices.SortedStableFunc(slices.Values(h.loops), func(a, b *loops.Loop) int { return cmp.Compare(weights[b], weights[a]) }) {
		entry := h.entry(l)
		if bytes -= encodedSize(entry) + 1; bytes < 0 && len(entries) > 0 {
			break
		}
		entries = append(entries, entry)
	}
	slices.SortStableFunc(entries, func(a, b HotLoop) int { return cmp.Compare(b.Share, a.Share) })
	return entries
}

func (h *hotLoops) entry(l *loops.Loop) HotLoop {
	entry := HotLoop{File: relative(h.project, l.File), Line: l.Line, Function: shortName(l.Function), Share: hundredths(l.Share), Verdict: l.Verdict}
	if len(l.Parents) > 0 {
		entry.Inside = h.place(slices.MaxFunc(l.Parents, func(a, b *loops.Loop) int { return cmp.Compare(a.Share, b.Share) }))
	}
	if l.Directive != nil {
		entry.Directive = l.Directive.Text
	}
	if h.covered(l) && len(h.offered[l]) == 0 {
		return entry
	}
	if entry.Observed = observed(l.Loop); l.Directive == nil {
		entry.MaxSpeedup = h.maxSpeedup(l.Share)
	}
	entry.Suggestions = brief(h.offered[l])
	shown := 1 // A time loop has many blockers, and none of them matters.
	if h.left(l) >= worthRewriting {
		shown = 3
	}
	var blockers []loops.Blocker
	blockers, entry.NumBlockers = cutAt(unsolved(l), shown)
	for _, b := range blockers {
		entry.Blockers = append(entry.Blockers, LoopBlocker{b.Kind, b.Text, b.Remedy})
	}
	if h.left(l) >= worthRewriting {
		entry.NoRewrite = h.declined.At(l.File, l.Line)
	}
	return entry
}

func (h *hotLoops) function(f summary.Function) HotFunction {
	entry := HotFunction{Suggestions: brief(h.recursions[evidence.Place{File: f.File, Line: f.Line}])}
	if !slices.ContainsFunc(h.loops, func(l *loops.Loop) bool { return l.File == f.File && l.Line == f.Line }) {
		entry.NoRewrite = h.declined.At(f.File, f.Line)
	}
	entry.Function = summary.Function{Name: shortName(f.Name), File: relative(h.project, f.File), Line: f.Line, Self: hundredths(f.Self), Share: hundredths(f.Share)}
	return entry
}

func brief(all []suggestion.Suggestion) (briefs []LoopSuggestion) {
	const maxSuggestions, maxRemarks = 3, 2
	for _, s := range firstOf(all, maxSuggestions) {
		briefs = append(briefs, LoopSuggestion{s.ID, s.Kind, s.Pragma, firstOf(s.Costs, maxRemarks), firstOf(s.Assumptions, maxRemarks)})
	}
	return briefs
}

func observed(l evidence.Loop) string {
	switch l.Coverage {
	case evidence.Complete:
		return fmt.Sprintf("all %d iterations", l.Iterations)
	case evidence.Sampled:
		return fmt.Sprintf("%d of at least %d iterations", l.Observed, l.Iterations)
	}
	return "not observed; the verdict is from the source"
}

// relative names a file from the project's root, if it lies there.
func relative(p *project.Project, path string) string {
	if rel, inside := p.Rel(path); inside {
		return rel
	}
	return path
}

var longParameters = regexp.MustCompile(`([\w>])\(.{30,}`)

// shortName leaves out a long list of parameters, since a file and a line go with each function.
func shortName(name string) string {
	return shortened(longParameters.ReplaceAllString(name, "$1(...)"))
}

// shortened bounds a text such as a template's instance, which can take kilobytes.
func shortened(text string) string {
	short, _ := sanitize.Truncate(text, 100)
	return short
}

// hundredths is as exact as a few hundred samples are.
func hundredths(x float64) float64 { return math.Round(x*100) / 100 }
