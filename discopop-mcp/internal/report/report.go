package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/gather"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion/patch"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tune/history"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/unidiff"
)

const (
	hotShare       = 0.01
	maxLoops       = 30
	maxSourceLines = 40
)

// reader gathers a page from a project.
type reader struct {
	*project.Project
	files       map[int]string
	suggestions []suggestion.Suggestion
	selected    project.IDs
}

// Write reports on a project that has been profiled. version is this program's.
func Write(w io.Writer, p *project.Project, version string) error {
	sampled := p.SourceStage() == project.SampleStage
	if !sampled && !project.Exists(p.Path(profile.DynamicFile)) {
		return fault.Newf("%s has not been profiled", p.Root).Next("Run `discopop-mcp tune` on it first.")
	}
	survey, err := gather.Look(p)
	if err != nil {
		return err
	}
	analysis, err := suggestion.Analyze(p)
	if err != nil {
		return err
	}
	r := reader{Project: p}
	if r.files, err = p.Files(); err != nil {
		return err
	}
	out := page{Project: filepath.Base(p.Root), Version: version, Warnings: slices.Clone(analysis.Warnings)}
	if stale := survey.Standing(p.SourceStage()).Stale; stale != "" {
		out.Warnings = append(out.Warnings, "This page may be out of date: "+stale+".")
	}
	asWritten, _, err := suggestion.Account(p, analysis)
	if err != nil {
		return err
	}
	out.Accountings = r.accounting("How the program scales as it was written", asWritten)
	if search, err := history.Load(p); err == nil {
		out.Accountings = append(out.Accountings, r.accounting("What still limits it after tuning", search.Limits)...)
		if r.suggestions, err = suggestion.Load(p); err != nil {
			return err
		}
		r.selected = search.Selected
		out.Tuning = r.tuning(search, survey.Patches, &out.Warnings)
	}
	var hotspots []profile.Hotspot
	if !sampled {
		hotspots, _ = profile.LoadHotspots(p.Dir) // without them the shares are estimates
	}
	shares, measured := sharesOf(analysis.Loops, hotspots)
	out.Measured, out.Sampled = measured, sampled
	out.Loops = r.hotLoops(analysis.Loops, shares)
	out.MoreLoops = len(analysis.Loops) - len(out.Loops)
	return out.write(w)
}

// sharesOf prefers measured times, if every loop that matters has one.
func sharesOf(all []*loops.Loop, hotspots []profile.Hotspot) (shares map[*loops.Loop]float64, measured bool) {
	total, times := 0.0, map[[2]int]float64{}
	for _, region := range hotspots {
		total = max(total, region.Max)
		if region.Type == profile.HotspotLoop {
			times[[2]int{region.File, region.Line}] = region.Max
		}
	}
	timeOf := func(l *loops.Loop) float64 { return times[[2]int{l.Func.File.ID, l.Line}] }
	measured = total > 0 && !slices.ContainsFunc(all, func(l *loops.Loop) bool { return l.Share >= hotShare && timeOf(l) == 0 })
	shares = map[*loops.Loop]float64{}
	for _, l := range all {
		if shares[l] = l.Share; measured {
			shares[l] = timeOf(l) / total
		}
	}
	return shares, measured
}

// hotLoops returns the largest loops and the selected ones, each followed by those that run inside it.
func (r reader) hotLoops(all []*loops.Loop, shares map[*loops.Loop]float64) []hotLoop {
	var hot []*loops.Loop
	for i, l := range slices.SortedStableFunc(slices.Values(all), func(a, b *loops.Loop) int { return cmp.Compare(shares[b], shares[a]) }) {
		if i == 0 || i < maxLoops && shares[l] >= hotShare || r.selectedPragma(l) != "" {
			hot = append(hot, l)
		}
	}
	var shown []hotLoop
	seen := map[*loops.Loop]bool{}
	var show func(l *loops.Loop, depth int)
	show = func(l *loops.Loop, depth int) {
		if seen[l] {
			return
		}
		seen[l] = true
		shown = append(shown, r.describe(l, len(shown), depth, shares[l]))
		for _, inner := range hot {
			if slices.Contains(inner.Parents, l) {
				show(inner, depth+1)
			}
		}
	}
	// The second round takes loops that recursion has put inside each other.
	for _, outermostOnly := range []bool{true, false} {
		for _, l := range hot {
			if !outermostOnly || !slices.ContainsFunc(l.Parents, func(outer *loops.Loop) bool { return slices.Contains(hot, outer) }) {
				show(l, 0)
			}
		}
	}
	return shown
}

func (r reader) selectedPragma(l *loops.Loop) string {
	for _, id := range r.selected {
		if s, ok := suggestion.Find(r.suggestions, id); ok && r.files[s.FileID] == l.File && s.Line == l.Line {
			return s.Pragma
		}
	}
	return ""
}

func (r reader) describe(l *loops.Loop, index, depth int, share float64) hotLoop {
	selected := r.selectedPragma(l)
	hot := hotLoop{
		Loop: l, Anchor: fmt.Sprint("loop-", index+1), Place: r.place(l.File, l.Line), Depth: depth, Share: share,
		Pragma: cmp.Or(selected, l.Pragma), Selected: selected != "",
	}
	number := 0
	for line := range strings.Lines(string(l.Func.File.Text)) {
		if number++; number < l.Line || number > l.EndLine {
			continue
		}
		if len(hot.Source) == maxSourceLines {
			hot.Hidden++
			continue
		}
		blocks := slices.ContainsFunc(l.Blockers, func(b loops.Blocker) bool { return !b.Solved && b.File == l.File && b.Line == number })
		hot.Source = append(hot.Source, sourceLine{number, visible(line), blocks})
	}
	return hot
}

func (r reader) place(name string, line int) string {
	if relative, inside := r.Rel(name); inside {
		name = relative
	}
	return fmt.Sprintf("%s:%d", visible(name), line)
}

func (r reader) tuning(search history.Search, patches *patch.State, warnings *[]string) *tuned {
	sameSet := func(ids project.IDs) bool {
		return slices.Equal(slices.Sorted(slices.Values(ids)), slices.Sorted(slices.Values(search.Selected)))
	}
	t := &tuned{Search: search, Applied: sameSet(patches.Applied)}
	if !search.Complete {
		*warnings = append(*warnings, "The search was stopped before it had tried every suggestion.")
	}
	*warnings = append(*warnings, search.Warnings...)
	for _, tried := range search.Trials {
		row := trial{Trial: tried, Selected: len(tried.IDs) > 0 && sameSet(tried.IDs)}
		for _, id := range tried.IDs {
			described := change{ID: id} // a variant that lost was never stored
			if s, ok := suggestion.Find(r.suggestions, id); ok {
				described.Place, described.Pragma = r.place(r.files[s.FileID], s.Line), s.Pragma
			}
			row.Changes = append(row.Changes, described)
		}
		t.Rows = append(t.Rows, row)
	}

	if patches.CheckRemovable() != nil {
		*warnings = append(*warnings, "An applied suggestion no longer fits the sources, so the change below may lack it.")
	}
	bare, final := patches.Bare(), patches.Render(search.Selected)
	for _, id := range slices.Sorted(maps.Keys(final.Refused)) {
		*warnings = append(*warnings, fmt.Sprintf("Suggestion %d no longer fits the sources: %s.", id, final.Refused[id]))
	}
	for _, name := range slices.Sorted(maps.Keys(final.Files)) {
		before, patched := bare[name]
		if !patched {
			before, _ = os.ReadFile(filepath.Join(r.Root, name)) // Render has just read it
		}
		t.Diff += unidiff.Text("a/"+name, "b/"+name, string(before), string(final.Files[name]))
	}
	return t
}
