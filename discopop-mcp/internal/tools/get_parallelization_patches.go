package tools

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion/patch"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
)

type patchesInput struct {
	projectInput
	PatternID  string   `json:"pattern_id,omitempty"`
	PatternIDs []string `json:"pattern_ids,omitempty"`
	FilePath   string   `json:"file_path,omitempty" desc:"Only patches of this source file"`
	Detail     string   `json:"detail,omitempty" enum:"full,summary" default:"full" desc:"summary gives the pragma instead of the diff"`
	Limit      int      `json:"limit,omitempty" default:"50" min:"0"`
}

type patchesOutput struct {
	header
	NumSuggestions int    `json:"num_suggestions"`
	Truncated      bool   `json:"truncated,omitempty"`
	Warning        string `json:"warning,omitempty"`
	NextStep       string `json:"next_step,omitempty"`
	// One of the two is set, by the detail that was asked for.
	Patches *[]patchEntry  `json:"patches,omitempty"`
	Files   *[]patchedFile `json:"files,omitempty"`

	shown   [][]patchEntry // for each suggestion, its files
	summary bool
}

type patchedFile struct {
	File        string       `json:"file"`
	Suggestions []patchEntry `json:"suggestions"`
}

type patchEntry struct {
	PatternID   string    `json:"pattern_id"`
	SourceFile  string    `json:"source_file,omitempty"`
	Type        string    `json:"type,omitempty"`
	Collapse    int       `json:"collapse,omitempty"`
	Line        int       `json:"line,omitempty"`
	EndLine     int       `json:"end_line,omitempty"`
	Hotness     string    `json:"hotness,omitempty"`
	NestedIn    []string  `json:"nested_in,omitempty"`
	SameRegion  []string  `json:"same_region,omitempty"`
	Rewrite     edit.Kind `json:"rewrite,omitempty"`
	Costs       []string  `json:"costs,omitempty"`
	Assumptions []string  `json:"assumptions,omitempty"`
	// Origin and Reason are given for a suggestion of ours.
	Origin  string        `json:"origin,omitempty"`
	Reason  string        `json:"reason,omitempty"`
	Verdict loops.Verdict `json:"verdict,omitempty"`
	Unseen  []string      `json:"unseen,omitempty"`
	assessment
	Pragma  string `json:"pragma,omitempty"`
	Content string `json:"patch_content,omitempty"`
}

func (s *Service) patchesTool() mcptool.Tool {
	return mcptool.New(mcptool.Definition{
		Name: "get_parallelization_patches",
		Description: "Shows the suggested OpenMP patches, DiscoPoP's and this server's own, with the loop's verdict, what shows a suggestion to be wrong " +
			"and what trials found. Read them to understand, not to choose: run_auto_tuning measures which are right and faster. Needs profile_program or gather_data.",
		ReadOnly: true, Idempotent: true,
	}, s.patches)
}

func (s *Service) patches(ctx context.Context, in patchesInput) (patchesOutput, error) {
	out := patchesOutput{header: in.success(), summary: in.Detail == "summary"}
	view, err := s.view(ctx, in.projectInput)
	if err != nil {
		return out, err
	}
	offered, err := view.suggestions()
	if err != nil {
		return out, err
	}
	file, err := view.optionalFile(in.FilePath)
	if err != nil {
		return out, err
	}
	known, lacking := view.patchContext(offered)
	for i := range offered.all {
		suggestion := &offered.all[i]
		id := strconv.Itoa(suggestion.ID)
		inFile := func(f patch.File) bool { return file == 0 || f.FileID == file }
		if cmp.Or(in.PatternID, id) != id || !allows(in.PatternIDs, id) || !slices.ContainsFunc(suggestion.Files, inFile) {
			continue
		}
		if out.NumSuggestions++; out.NumSuggestions <= in.Limit {
			out.shown = append(out.shown, view.patchEntries(suggestion, known.describe(suggestion), inFile, out.summary))
		}
	}
	_, doubt := view.verdicts()
	out.Warning = sentences(view.drift(), lacking, doubt)
	out.arrange()
	switch {
	case len(offered.all) == 0:
		out.NextStep = "No loop has a suggestion. Call explain_parallelization on the hot loops to learn what blocks them."
	case out.NumSuggestions == 0:
		out.NextStep = fmt.Sprintf("None of the %d suggestions passes the filters. Call again without them.", len(offered.all))
	}
	return out, nil
}

// patchContext is what the other results say about the suggestions' loops.
type patchContext struct {
	offered *suggestionList
	regions map[int]profile.Region
	hotness map[profile.Location]string
}

// patchContext warns of a damaged file, since the patches can be shown without it.
func (v *view) patchContext(offered *suggestionList) (patchContext, string) {
	c := patchContext{offered, map[int]profile.Region{}, map[profile.Location]string{}}
	var warnings []string
	usable := func(err error) bool {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			warnings = append(warnings, err.Error())
		}
		return err == nil
	}
	for i := range offered.all {
		if s := &offered.all[i]; s.loop != nil {
			c.regions[s.ID] = profile.Region{File: s.FileID, StartLine: s.Line, EndLine: s.loop.EndLine}
		}
	}
	if decisions, _, err := v.decisions(); usable(err) {
		c.takeRegions(decisions.All)
	}
	if hotspots, err := v.hotspots(); usable(err) {
		for _, h := range slices.Backward(hotspots) {
			if h.Type == profile.HotspotLoop {
				c.hotness[h.Location()] = h.Hotness
			}
		}
	}
	return c, sentences(warnings...)
}

// takeRegions gives all suggestions on one loop the explorer's extent of it, so that they compare as equal.
func (c patchContext) takeRegions(decisions []profile.Decision) {
	starts := map[profile.Location]profile.Region{}
	for _, d := range decisions {
		starts[profile.Location{File: d.Region.File, Line: d.Region.StartLine}] = d.Region
	}
	for id, ours := range c.regions {
		if region, known := starts[profile.Location{File: ours.File, Line: ours.StartLine}]; known {
			c.regions[id] = region
		}
	}
	for _, d := range decisions {
		for _, pattern := range d.Patterns {
			c.regions[pattern.ID] = d.Region
		}
	}
}

func (c patchContext) describe(s *assessedSuggestion) patchEntry {
	region, placed := c.regions[s.ID]
	entry := patchEntry{PatternID: strconv.Itoa(s.ID), Type: s.Type, Line: cmp.Or(s.Line, region.StartLine), EndLine: region.EndLine, assessment: s.assessment}
	if s.Collapse > 1 {
		entry.Collapse = s.Collapse
	}
	if len(c.hotness) > 0 && s.Line > 0 {
		entry.Hotness = cmp.Or(c.hotness[profile.Location{File: s.FileID, Line: s.Line}], "unclassified")
	}
	if s.Origin == suggestion.FromUs {
		entry.Origin, entry.Reason, entry.Rewrite, entry.Costs, entry.Assumptions = s.Origin, s.Reason, s.Kind, s.Costs, s.Assumptions
	}
	if s.loop != nil {
		entry.Verdict, entry.Unseen = s.loop.Verdict, firstOf(s.loop.Unobserved, 3)
	}
	for i := range c.offered.all {
		id := c.offered.all[i].ID
		switch other := c.regions[id]; {
		case !placed || id == s.ID || other.File != region.File:
		case other.StartLine == region.StartLine && other.EndLine == region.EndLine:
			entry.SameRegion = append(entry.SameRegion, strconv.Itoa(id))
		case other.StartLine <= region.StartLine && region.EndLine <= other.EndLine:
			entry.NestedIn = append(entry.NestedIn, strconv.Itoa(id))
		}
	}
	return entry
}

// patchEntries has an entry for each wanted file that the suggestion changes.
func (v *view) patchEntries(s *assessedSuggestion, entry patchEntry, wanted func(patch.File) bool, summary bool) (entries []patchEntry) {
	for _, file := range s.Files {
		if !wanted(file) {
			continue
		}
		written := patchedPath(file.Diff)
		entry.SourceFile = cmp.Or(v.files[file.FileID], written)
		switch {
		case summary && file.FileID == s.FileID:
			entry.Pragma = s.Pragma
		case summary:
			entry.Pragma = file.Pragma()
		case written == entry.SourceFile || written == "":
			entry.Content = string(file.Diff)
		default: // the project has moved, and its patches must not name the first one's files
			entry.Content = strings.Replace(string(file.Diff), " "+written, " "+entry.SourceFile, 2)
		}
		entries = append(entries, entry)
	}
	return entries
}

// patchedPath returns the file that a diff's header names.
func patchedPath(diff []byte) string {
	for line := range bytes.Lines(diff) {
		if header, found := bytes.CutPrefix(line, []byte("--- ")); found {
			path, _, _ := bytes.Cut(bytes.TrimRight(header, "\r\n"), []byte("\t"))
			return string(path)
		}
	}
	return ""
}

// arrange lays out the suggestions that are shown, and says if they are not all.
func (out *patchesOutput) arrange() {
	entries := orEmpty(slices.Concat(out.shown...))
	if out.Patches = &entries; out.summary {
		files := []patchedFile{}
		for _, entry := range entries {
			at := slices.IndexFunc(files, func(f patchedFile) bool { return f.File == entry.SourceFile })
			if at < 0 {
				at, files = len(files), append(files, patchedFile{File: entry.SourceFile})
			}
			entry.SourceFile = ""
			files[at].Suggestions = append(files[at].Suggestions, entry)
		}
		out.Patches, out.Files = nil, &files
	}
	out.NextStep = "Call run_auto_tuning, which measures which of these are right and faster; apply=true applies its choice."
	if out.Truncated = len(out.shown) < out.NumSuggestions; out.Truncated {
		out.NextStep += fmt.Sprintf(" Only %d of %d are shown: narrow with file_path or pattern_ids, or raise limit with detail=\"summary\".",
			len(out.shown), out.NumSuggestions)
	}
}

// Shrink implements [mcptool.Shrinker].
func (out *patchesOutput) Shrink(excess int) bool {
	had := len(out.shown)
	out.shown = without(out.shown, excess)
	out.arrange()
	return had > 0
}
