package suggest

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/patch"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

const counterFile = "next_free_pattern_id.txt"

// Generate replaces the project's suggestions with the explorer's patterns and
// our own candidates. Either patterns or analysis may be nil.
func Generate(p *project.Project, patterns []profile.Pattern, analysis *loops.Analysis) error {
	files, err := p.Files()
	if err != nil {
		return err
	}
	if err := project.RemoveAll(p.Path(patch.StoreDir)); err != nil {
		return err
	}
	if err := os.MkdirAll(p.Path(patch.StoreDir), 0o755); err != nil {
		return err
	}
	w := writer{project: p, files: files, sources: map[int][]byte{}}
	var offered []loops.Suggestion
	nextID := 0
	for _, pattern := range patterns {
		nextID = max(nextID, pattern.ID+1)
		if !pattern.Applicable || pattern.Type != profile.DoAll && pattern.Type != profile.Reduction {
			continue
		}
		offered = append(offered, loops.SuggestionOf(pattern))
		pragma := Suggestion{Pattern: &pattern, Pragma: spell(pattern)}.Judge(analysis).Pragma
		line := patch.Indentation(w.source(pattern.Start.File), pattern.Start.Line) + pragma
		if _, err := w.save(pattern.ID, []loops.Edit{{FileID: pattern.Start.File, Line: pattern.Start.Line, Lines: []string{line}}}); err != nil {
			return err
		}
	}
	var own []Suggestion
	if analysis != nil {
		for _, candidate := range analysis.Candidates(offered) {
			if saved, err := w.save(nextID, candidate.Edits); err != nil {
				return err
			} else if saved {
				own = append(own, Suggestion{
					ID: nextID, Type: candidate.Type, FileID: candidate.Loop.FileID, Line: candidate.Loop.Line,
					Pragma: candidate.Pragma, Reason: candidate.Reason,
				})
				nextID++
			}
		}
	}
	if err := saveOwn(p, own, nextID); err != nil {
		return err
	}
	return patch.ResetRecord(p)
}

func saveOwn(p *project.Project, own []Suggestion, nextID int) error {
	if err := project.WriteJSON(p.Path(OwnFile), ownFile{formatVersion, own}); err != nil {
		return err
	}
	return project.WriteFile(p.Path(counterFile), []byte(strconv.Itoa(nextID)), 0o644)
}

// spell writes a pattern's pragma with the explorer's clauses, less `shared`, which is the default.
func spell(pattern profile.Pattern) string {
	words := []string{pattern.Pragma}
	if pattern.CollapseLevel > 1 {
		words = append(words, fmt.Sprintf("collapse(%d)", pattern.CollapseLevel))
	}
	for _, clause := range []struct {
		name      string
		variables []string
	}{{"firstprivate", pattern.FirstPrivate}, {"private", pattern.Private}, {"lastprivate", pattern.LastPrivate}} {
		if len(clause.variables) > 0 {
			words = append(words, fmt.Sprintf("%s(%s)", clause.name, strings.Join(clause.variables, ", ")))
		}
	}
	for _, reduction := range pattern.Reduction {
		words = append(words, "reduction("+reduction+")")
	}
	return strings.Join(words, " ")
}

type writer struct {
	project *project.Project
	files   map[int]string
	sources map[int][]byte
}

// source is nil for a file that is not the project's to change.
func (w writer) source(fileID int) []byte {
	if _, known := w.sources[fileID]; !known {
		w.sources[fileID] = nil
		if _, inside := w.project.Rel(w.files[fileID]); inside {
			w.sources[fileID], _ = patch.ProfiledSource(w.project, w.files[fileID])
		}
	}
	return w.sources[fileID]
}

// save stores edits as a suggestion, unless one of them names a line that the project does not have.
func (w writer) save(id int, edits []loops.Edit) (saved bool, err error) {
	changes := map[int][]patch.Change{}
	for _, edit := range edits {
		changes[edit.FileID] = append(changes[edit.FileID], patch.Change{Line: edit.Line, Replace: edit.Replace, Lines: edit.Lines})
	}
	var files []patch.File
	for _, fileID := range slices.Sorted(maps.Keys(changes)) {
		diff, ok := patch.Diff(w.files[fileID], w.source(fileID), changes[fileID])
		if !ok {
			return false, nil
		}
		files = append(files, patch.File{FileID: fileID, Diff: diff})
	}
	return true, patch.Save(w.project, id, files)
}

// Variant is a suggestion with another pragma on its loop. It has no id until it is added.
func (s Suggestion) Variant(pragma string) Suggestion {
	variant := Suggestion{
		Origin: FromUs, Type: s.Type, FileID: s.FileID, Line: s.Line, Pragma: pragma,
		Reason: fmt.Sprintf("It measured faster than suggestion %d.", s.ID),
	}
	for _, file := range s.Files {
		var diff []byte
		for line := range bytes.Lines(file.Diff) {
			if added, ok := bytes.CutPrefix(line, []byte("+")); ok && file.FileID == s.FileID && string(bytes.TrimSpace(added)) == s.Pragma {
				line = bytes.Replace(line, []byte(s.Pragma), []byte(pragma), 1)
			}
			diff = append(diff, line...)
		}
		variant.Files = append(variant.Files, patch.File{FileID: file.FileID, Diff: diff})
	}
	return variant
}

// NextID is the lowest id that neither DiscoPoP nor we have used.
func NextID(p *project.Project) int {
	text, _ := os.ReadFile(p.Path(counterFile)) // The ids in use are enough without it.
	next, _ := patch.ParseID(strings.TrimSpace(string(text)))
	if ids, _ := patch.IDs(p); len(ids) > 0 {
		next = max(next, slices.Max(ids)+1)
	}
	return next
}

// Add stores a variant that has been given an id from [NextID] on.
func Add(p *project.Project, variant Suggestion) error {
	own, err := loadOwn(p)
	if err != nil {
		return err
	}
	if err := saveOwn(p, append(own, variant), max(NextID(p), variant.ID+1)); err != nil {
		return err
	}
	return patch.Save(p, variant.ID, variant.Files)
}
