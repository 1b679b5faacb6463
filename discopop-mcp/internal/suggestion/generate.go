package suggestion

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/review"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion/patch"
	"github.com/cppmcp/cpp-mcp/pkg/unidiff"
)

const counterFile = "next_free_pattern_id.txt"

// A writer fills a project's store of suggestions.
type writer struct {
	project  *project.Project
	files    map[int]string
	analysis *loops.Analysis
	own      ownFile
	stored   map[int][]patch.File
	nextID   int
}

// Generate replaces the project's suggestions with the explorer's patterns and our own. Either
// patterns or analysis may be nil. Those that are applied keep their ids, so that they can be rolled back.
func Generate(p *project.Project, state *patch.State, patterns []profile.Pattern, analysis *loops.Analysis) error {
	files, err := p.Files()
	if err != nil {
		return err
	}
	w := &writer{project: p, files: files, analysis: analysis, own: ownFile{Samples: samplesDigest(p)}, stored: map[int][]patch.File{}}
	if known, err := profile.LoadPatterns(p.Dir); err == nil {
		for _, pattern := range known { // Also those of an older profile: an id names one thing.
			w.nextID = max(w.nextID, pattern.ID+1)
		}
	}
	w.keepApplied(state)
	judged := w.addPatterns(patterns)
	if err := w.addScalingFixes(); err != nil {
		return err
	}
	rivals, others := w.rewrites()
	w.addRewrites(rivals) // A search tries the lowest id first.
	w.addPragmas(judged)
	w.addRewrites(others)
	return w.save(state.Applied)
}

// keepApplied writes the patches of the applied suggestions anew, since the text around them may have moved.
func (w *writer) keepApplied(state *patch.State) {
	former, _ := Load(w.project) // Without a description, the patch is enough.
	for _, id := range state.Applied {
		rendered := state.Render(project.IDs{id})
		s, _ := Find(former, id)
		s.ID, w.nextID = id, max(w.nextID, id+1)
		for _, rel := range slices.Sorted(maps.Keys(rendered.Files)) {
			path := w.project.Resolve(rel)
			if file := w.diff(path, rendered.Files[rel]); len(file.Diff) > 0 {
				w.stored[id] = append(w.stored[id], file)
			}
			for i, line := range strings.Split(string(rendered.Files[rel]), "\n") {
				if path == w.files[s.FileID] && s.Kind == "" && strings.TrimSpace(line) == s.Pragma && rendered.Origin(rel, i+1) == rendered.Origin(rel, i+2) {
					s.Line = rendered.Origin(rel, i+1)
				}
			}
		}
		if len(w.stored[id]) == 0 {
			w.stored[id] = s.Files
		}
		w.own.Suggestions = append(w.own.Suggestions, s)
	}
}

// addPatterns returns what the explorer's suggestions amount to for each loop.
func (w *writer) addPatterns(patterns []profile.Pattern) map[*loops.Loop]review.Judgement {
	judged := map[*loops.Loop]review.Judgement{}
	for _, pattern := range patterns {
		w.nextID = max(w.nextID, pattern.ID+1)
		if !pattern.Applicable || pattern.Type != profile.DoAll && pattern.Type != profile.Reduction {
			continue
		}
		path := w.files[pattern.Start.File]
		loop := w.analysis.At(path, pattern.Start.Line)
		judgement := review.Judge(loop, pattern)
		judged[loop] = review.Judgement{Suffices: judged[loop].Suffices || judgement.Suffices, Reason: cmp.Or(judgement.Reason, judged[loop].Reason)}
		source := syntax.NewFile(0, path, w.source(path))
		if at := source.Offset(pattern.Start.Line, 1); at < len(source.Text) && w.stored[pattern.ID] == nil {
			w.stored[pattern.ID] = w.patches([]edit.Edit{edit.Lines(source, at, source.Indent(at), append(judgement.Comment, judgement.Pragma)...)})
		}
	}
	return judged
}

func (w *writer) addPragmas(judged map[*loops.Loop]review.Judgement) {
	for _, loop := range w.analysis.Worthwhile() {
		for _, s := range loop.Suggestions {
			switch explorers := judged[loop]; {
			case explorers.Suffices, w.movesPragmaTo(loop):
				continue
			case explorers.Reason != "":
				s.Reason = "DiscoPoP's suggestion falls short. " + explorers.Reason
			case w.own.Samples == "":
				s.Reason = "DiscoPoP suggested nothing for this loop."
			}
			w.add(s, typeOf(loop), 0)
		}
	}
}

// add gives a suggestion the next id, unless it does not fit the project's sources or is there already.
func (w *writer) add(s edit.Suggestion, patternType string, share float64) {
	files := w.patches(s.Edits)
	same := func(a, b patch.File) bool { return a.FileID == b.FileID && bytes.Equal(a.Diff, b.Diff) }
	if files == nil || slices.ContainsFunc(w.own.Suggestions, func(other Suggestion) bool { return slices.EqualFunc(w.stored[other.ID], files, same) }) {
		return
	}
	described := Suggestion{
		ID: w.nextID, Type: patternType, FileID: w.fileID(s.Loops[0].File), Line: s.Loops[0].Line,
		Pragma: s.Pragma, Reason: s.Reason, Share: share, Assumptions: s.Assumptions, Costs: s.Costs,
	}
	if s.Kind != edit.Pragma {
		described.Kind = s.Kind
	}
	for _, at := range s.Loops[1:] {
		described.Covers = append(described.Covers, Line{w.fileID(at.File), at.Line})
	}
	w.stored[w.nextID], w.own.Suggestions = files, append(w.own.Suggestions, described)
	w.nextID++
}

// save replaces the store one suggestion at a time, so that the applied ones are there at every moment.
func (w *writer) save(applied project.IDs) error {
	p := w.project
	outdated := []string{p.Path(findingsFile), p.Path(SearchFile)}
	former, _ := patch.IDs(p) // A new project has none.
	for _, id := range former {
		if !slices.Contains(applied, id) {
			outdated = append(outdated, p.Path(patch.StoreDir, strconv.Itoa(id)))
		}
	}
	if err := errors.Join(project.RemoveAll(outdated...), os.MkdirAll(p.Path(patch.StoreDir), 0o755)); err != nil {
		return err
	}
	for id, files := range w.stored {
		if files == nil {
			continue
		}
		if err := patch.Save(p, id, files); err != nil {
			return err
		}
	}
	if err := patch.ResetRecord(p, applied...); err != nil {
		return err
	}
	return saveOwn(p, w.own, w.nextID)
}

func saveOwn(p *project.Project, own ownFile, nextID int) error {
	own.Version = formatVersion
	if err := project.WriteFile(p.Path(counterFile), []byte(strconv.Itoa(nextID)), 0o644); err != nil {
		return err
	}
	return project.WriteJSON(p.Path(OwnFile), own)
}

// typeOf gives the explorer's name for a pragma on a loop.
func typeOf(l *loops.Loop) string {
	if strings.Contains(l.Pragma, " reduction(") || slices.ContainsFunc(l.Findings, func(f *loops.Finding) bool { return f.Kind == loops.Reduction || f.Kind == loops.Histogram }) {
		return profile.Reduction
	}
	return profile.DoAll
}

// fileID is 0 for a file that was not profiled.
func (w *writer) fileID(path string) int {
	for _, id := range slices.Sorted(maps.Keys(w.files)) {
		if w.files[id] == path {
			return id
		}
	}
	return 0
}

// source is nil for a file that is not the project's to change: one outside it, or one that its build generates.
func (w *writer) source(path string) []byte {
	if _, inside := w.project.Rel(path); !inside || w.fileID(path) == 0 {
		return nil
	}
	text, _ := patch.ProfiledSource(w.project, w.project.SourceStage(), path) // A file that is gone has no text.
	if w.analysis != nil {
		if compiled := w.analysis.Program.File(path); compiled != nil && !bytes.Equal(compiled.Text, text) {
			return nil
		}
	}
	return text
}

func (w *writer) diff(path string, changed []byte) patch.File {
	return patch.File{FileID: w.fileID(path), Diff: []byte(unidiff.Text(path, path, string(w.source(path)), string(changed)))}
}

// patches is nil if one of the edits lies outside the project's sources.
func (w *writer) patches(edits []edit.Edit) (files []patch.File) {
	byFile := map[string][]edit.Edit{}
	for _, e := range edits {
		byFile[e.File] = append(byFile[e.File], e)
	}
	for _, path := range slices.Sorted(maps.Keys(byFile)) {
		source := w.source(path)
		if source == nil || slices.ContainsFunc(byFile[path], func(e edit.Edit) bool { return e.End > len(source) }) {
			return nil
		}
		files = append(files, w.diff(path, edit.Apply(source, byFile[path])))
	}
	return files
}
