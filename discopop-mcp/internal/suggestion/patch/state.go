package patch

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

const (
	appliedFile = "patch_applicator/applied_suggestions.json"
	savedFile   = appliedFile + ".save"
)

type appliedRecord struct {
	Applied project.IDs `json:"applied"`
}

// suggestion is a suggestion's edits, by path relative to the root.
type suggestion map[string][]edit

// State is a project's sources at one moment, and the suggestions in them.
// It is not safe for concurrent use.
type State struct {
	// Applied is in order of application.
	Applied project.IDs
	// Notes say where the record and the sources disagreed.
	Notes []string
	// Unrecorded says that the record was lost, whether or not anything is applied.
	Unrecorded bool

	project *project.Project
	files   map[int]string
	loaded  map[int]suggestion
	current project.Contents
	// profiled has the files as their patches knew them, where a copy was kept.
	profiled project.Contents
	// stuck says why an applied suggestion cannot be taken out.
	stuck map[int]string
}

// Load reads which suggestions are applied. The sources outrank the record: a
// lost record is rebuilt from them, and a suggestion that is gone from them is not applied.
func Load(p *project.Project) *State {
	s := &State{project: p, loaded: map[int]suggestion{}, current: project.Contents{}, profiled: project.Contents{}, stuck: map[int]string{}}
	var record appliedRecord
	lost := project.ReadJSON(p.Path(appliedFile), &record) != nil || record.Applied == nil
	if s.Unrecorded = lost; lost {
		record.Applied, _ = IDs(p) // With no suggestions, none is applied.
	}
	if len(record.Applied) == 0 {
		return s
	}
	var readable project.IDs
	for _, id := range record.Applied {
		if _, err := s.suggestion(id); err == nil {
			readable = append(readable, id)
		} else if !lost && !asProfiled(p) {
			s.stuck[id] = err.Error()
		}
	}
	_, presences := s.without(readable)
	for _, id := range record.Applied {
		switch found, isReadable := presences[id]; {
		case isReadable && found == present:
			s.Applied = append(s.Applied, id)
		case lost:
		case isReadable && found == absent, !isReadable && s.stuck[id] == "":
			s.Notes = append(s.Notes, fmt.Sprintf("Suggestion %d was recorded as applied, but is no longer in the sources.", id))
		default:
			s.Applied = append(s.Applied, id)
			if isReadable {
				s.stuck[id] = "its lines were edited by hand"
			}
		}
	}
	if lost && len(s.Applied) > 0 {
		s.Applied = s.withoutParts(s.Applied)
		s.Notes = append(s.Notes, "The record of applied suggestions was lost or damaged, and was recovered from the sources.")
	}
	return s
}

// withoutParts drops each suggestion that only seems applied, because all its edits
// are another's too: a bare pragma, say, beside the same one with an atomic update.
func (s *State) withoutParts(ids project.IDs) project.IDs {
	return slices.DeleteFunc(slices.Clone(ids), func(id int) bool {
		return slices.ContainsFunc(ids, func(other int) bool {
			return s.loaded[other].covers(s.loaded[id]) && (other < id || !s.loaded[id].covers(s.loaded[other]))
		})
	})
}

func (s suggestion) covers(other suggestion) bool {
	for rel, edits := range other {
		for _, e := range edits {
			if !slices.ContainsFunc(s[rel], e.equal) {
				return false
			}
		}
	}
	return true
}

// asProfiled shows, without any patch, that nothing is applied.
func asProfiled(p *project.Project) bool {
	record := p.Record(p.SourceStage())
	inputs, err := p.Inputs(nil)
	return err == nil && record != nil && record.Complete && len(inputs.Differences(record.Inputs)) == 0
}

func (s *State) suggestion(id int) (suggestion, error) {
	if known, ok := s.loaded[id]; ok {
		return known, nil
	}
	files, err := Read(s.project, id)
	if err != nil {
		return nil, err
	}
	return s.parse(id, files)
}

// Offer makes patches that are not stored available to [State.Render], under an unused id.
func (s *State) Offer(id int, files []File) error {
	_, err := s.parse(id, files)
	return err
}

func (s *State) parse(id int, files []File) (_ suggestion, err error) {
	if s.files == nil {
		if s.files, err = s.project.Files(); err != nil {
			return nil, err
		}
	}
	edits := suggestion{}
	for _, file := range files {
		rel, inside := s.project.Rel(s.files[file.FileID])
		if !inside {
			return nil, fault.Newf("it changes a file outside the project").Next("Move that file into the project, and profile again.")
		}
		if edits[rel], err = parseEdits(file.Diff); err != nil {
			return nil, fault.Newf("its patch is damaged: %v", err).Next("Call profile_program or gather_data again.")
		}
		if _, read := s.current[rel]; !read {
			content, err := os.ReadFile(filepath.Join(s.project.Root, rel))
			if err != nil {
				return nil, fault.Newf("%s cannot be read", rel).Because(err).Next("Restore that file, or profile again.")
			}
			s.current[rel] = content
			if record := s.project.Record(s.project.SourceStage()); record != nil {
				s.profiled[rel], _ = s.project.ProfiledInput(rel, record.Inputs[rel]) // Without it, context alone decides.
			}
		}
	}
	if len(edits) == 0 {
		return nil, fault.Newf("its patch is missing").Next("Call profile_program or gather_data again.")
	}
	s.loaded[id] = edits
	return edits, nil
}

// without takes loaded suggestions out of the sources, and says what it found of each.
func (s *State) without(ids project.IDs) (project.Contents, map[int]presence) {
	byFile := suggestion{}
	for _, id := range ids {
		for rel, edits := range s.loaded[id] {
			byFile[rel] = append(byFile[rel], edits...)
		}
	}
	bare, presences := project.Contents{}, map[int]presence{}
	for rel, edits := range byFile {
		lines, untouched := unspliceExactly(s.current[rel], s.profiled[rel], edits)
		found := func(edit) presence { return present }
		if !untouched {
			lines, found = unsplice(align(s.current[rel], s.profiled[rel]), edits)
		}
		bare[rel] = []byte(strings.Join(lines, ""))
		for _, id := range ids {
			for _, e := range s.loaded[id][rel] {
				switch earlier, seen := presences[id]; {
				case e.cosmetic():
				case seen && earlier != found(e):
					presences[id] = altered
				default:
					presences[id] = found(e)
				}
			}
		}
	}
	return bare, presences
}

// removable are the applied suggestions that can be taken out again.
func (s *State) removable() project.IDs {
	return slices.DeleteFunc(slices.Clone(s.Applied), func(id int) bool { return s.stuck[id] != "" })
}

// Bare returns the patched files as they would be with no suggestion applied.
func (s *State) Bare() project.Contents {
	bare, _ := s.without(s.removable())
	return bare
}

// CheckRemovable fails if an applied suggestion cannot be taken out.
func (s *State) CheckRemovable() error {
	for _, id := range s.Applied {
		if reason := s.stuck[id]; reason != "" {
			return fault.Newf("applied suggestion %d cannot be taken out: %s", id, reason).
				Next("Undo that edit or delete the pragma, then call again. To check your own version, call verify_changes.")
		}
	}
	return nil
}

// Rendering is the sources with one set of suggestions in them.
type Rendering struct {
	// Files holds every file that differs from the tree, and may hold more.
	Files project.Contents
	// Refused says why a suggestion is not in it.
	Refused map[int]string
	origins map[string][]int
}

// Origin turns a line of a rendered file into its line without any suggestion.
func (r Rendering) Origin(rel string, line int) int {
	if origins := r.origins[rel]; line >= 1 && line <= len(origins) {
		return origins[line-1] + 1
	}
	return line
}

// Render works out the sources with exactly ids applied, and writes nothing.
// Each suggestion goes in whole or not at all; of two that clash, the earlier wins.
func (s *State) Render(ids project.IDs) Rendering {
	r := Rendering{Files: s.Bare(), Refused: map[int]string{}, origins: map[string][]int{}}
	texts := map[string]text{}
	textOf := func(rel string) text {
		if _, known := texts[rel]; !known {
			content, patched := r.Files[rel]
			if !patched {
				content = s.current[rel]
			}
			texts[rel] = align(content, s.profiled[rel])
		}
		return texts[rel]
	}
	var accepted project.IDs
	placed := map[int]suggestion{}
	for _, id := range ids {
		if s.stuck[id] != "" {
			continue // It is still in the text.
		}
		edits, err := s.locate(id, textOf)
		if err != nil {
			r.Refused[id] = err.Error()
		} else if i := slices.IndexFunc(accepted, func(other int) bool { return edits.clashes(placed[other]) }); i >= 0 {
			r.Refused[id] = fmt.Sprintf("it changes the same loop as suggestion %d", accepted[i])
		} else {
			accepted, placed[id] = append(accepted, id), edits
		}
	}
	byFile := suggestion{}
	for _, id := range slices.Sorted(maps.Keys(placed)) {
		for rel, edits := range placed[id] {
			byFile[rel] = append(byFile[rel], edits...)
		}
	}
	for rel, edits := range byFile {
		lines, origins := splice(textOf(rel).lines, edits)
		r.Files[rel], r.origins[rel] = []byte(strings.Join(lines, "")), origins
	}
	return r
}

// locate returns a suggestion's edits at their places in the present text.
func (s *State) locate(id int, textOf func(rel string) text) (suggestion, error) {
	edits, err := s.suggestion(id)
	if err != nil {
		return nil, err
	}
	placed := suggestion{}
	for rel, list := range edits {
		t := textOf(rel)
		for _, e := range list {
			moved, ok := e.place(t)
			ok = ok && !slices.ContainsFunc(placed[rel], moved.overlaps)
			switch {
			case !ok && e.cosmetic():
			case !ok:
				return nil, fmt.Errorf("%s has changed around line %d since it was profiled", rel, e.at+1)
			case e.annotates() && followsDirective(t.lines, moved.at, e, churn{}):
				return nil, fmt.Errorf("%s:%d already has a pragma", rel, moved.at+1)
			default:
				placed[rel] = append(placed[rel], moved)
			}
		}
	}
	return placed, nil
}

// Clash reports whether two suggestions change the same text, so that no version can hold both.
func (s *State) Clash(a, b int) bool {
	first, _ := s.suggestion(a) // One that cannot be read has no edits.
	second, _ := s.suggestion(b)
	return first.clashes(second)
}

func (s suggestion) clashes(other suggestion) bool {
	for rel, edits := range s {
		for _, e := range edits {
			if slices.ContainsFunc(other[rel], e.clashes) {
				return true
			}
		}
	}
	return false
}

// ProfiledSource returns a file's text as a stage profiled it: our copy of it, or
// for a project that DiscoPoP's own tools gathered, the file without its suggestions.
func ProfiledSource(p *project.Project, stage project.Stage, path string) ([]byte, error) {
	rel, _ := p.Rel(path)
	if record := p.Record(stage); record != nil && record.Inputs[rel] != "" {
		return p.ProfiledInput(rel, record.Inputs[rel])
	}
	if bare, ok := Load(p).Bare()[rel]; ok {
		return bare, nil
	}
	return os.ReadFile(path)
}
