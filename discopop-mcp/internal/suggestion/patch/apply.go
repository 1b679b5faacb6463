package patch

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

const (
	resultFile      = "patch_applicator/application_result.json"
	lineMappingFile = "line_mapping.json"
)

// Outcome is what a change of the applied set did.
type Outcome struct {
	// Applied is the whole set afterwards.
	Applied        project.IDs
	Added, Removed project.IDs
	// Refused says why a suggestion could not go in or come out.
	Refused map[int]string
}

// Switch makes ids the applied set, as far as it can, in one step that survives
// a kill. The caller holds the project's lock, and s is spent afterwards.
func (s *State) Switch(ids project.IDs) (Outcome, error) { return s.change(ids, project.Contents{}) }

// Apply adds ids to the applied set.
func (s *State) Apply(ids project.IDs) (Outcome, error) {
	outcome, err := s.Switch(append(slices.Clone(s.Applied), ids...))
	if err != nil {
		return outcome, err
	}
	result := struct {
		Requested      project.IDs `json:"requested"`
		Applied        project.IDs `json:"applied"`
		AlreadyApplied project.IDs `json:"already_applied"`
		Failed         project.IDs `json:"failed"`
		Unknown        project.IDs `json:"unknown"`
	}{Requested: ids, Applied: outcome.Added}
	for _, id := range ids {
		switch {
		case slices.Contains(s.Applied, id):
			result.AlreadyApplied = append(result.AlreadyApplied, id)
		case !project.Exists(s.project.Path(StoreDir, strconv.Itoa(id))):
			result.Unknown = append(result.Unknown, id)
		case outcome.Refused[id] != "":
			result.Failed = append(result.Failed, id)
		}
	}
	// Only DiscoPoP's own tools read this; the sources have changed whether or not it is written.
	_ = project.WriteJSON(s.project.Path(resultFile), result)
	return outcome, nil
}

// Rollback takes ids out of the applied set.
func (s *State) Rollback(ids project.IDs) (Outcome, error) {
	return s.Switch(slices.DeleteFunc(slices.Clone(s.Applied), func(id int) bool { return slices.Contains(ids, id) }))
}

// Clear takes every suggestion out, and saves their list for [Saved].
func (s *State) Clear() (Outcome, error) {
	saved, err := json.Marshal(appliedRecord{s.Applied})
	if err != nil {
		return Outcome{}, err
	}
	return s.change(nil, project.Contents{project.DirName + "/" + savedFile: saved})
}

// Saved returns the list that the last Clear took out.
func Saved(p *project.Project) (project.IDs, error) {
	var saved appliedRecord
	if err := project.ReadJSON(p.Path(savedFile), &saved); err != nil {
		return nil, fault.Newf("there is no saved list of suggestions").Because(err).
			Next(`Use action "apply" with suggestion_ids; "load" only follows "clear".`)
	}
	return saved.Applied, nil
}

// ChangedAt is when the applied set last changed.
func ChangedAt(p *project.Project) time.Time { return project.ModTime(p.Path(appliedFile)) }

// ResetRecord records what is applied of a new set of suggestions.
func ResetRecord(p *project.Project, applied ...int) error {
	if err := project.RemoveAll(p.Path(savedFile), p.Path(resultFile)); err != nil {
		return err
	}
	return project.WriteJSON(p.Path(appliedFile), appliedRecord{applied})
}

func (s *State) change(ids project.IDs, writes project.Contents) (Outcome, error) {
	var wanted project.IDs
	for _, id := range ids {
		if !slices.Contains(wanted, id) {
			wanted = append(wanted, id)
		}
	}
	// An applied suggestion stays untouched if it is to stay, so hand edits around it do not matter.
	kept := *s
	kept.stuck = maps.Clone(s.stuck)
	rendering := kept.Render(wanted)
	for id := range rendering.Refused {
		if slices.Contains(s.Applied, id) {
			kept.stuck[id] = "it stays"
		}
	}
	rendering = kept.Render(wanted)

	outcome := Outcome{Refused: rendering.Refused}
	for _, id := range s.Applied {
		switch {
		case slices.Contains(wanted, id):
			outcome.Applied = append(outcome.Applied, id)
		case s.stuck[id] != "":
			outcome.Applied, outcome.Refused[id] = append(outcome.Applied, id), s.stuck[id]
		default:
			outcome.Removed = append(outcome.Removed, id)
		}
	}
	for _, id := range wanted {
		if !slices.Contains(s.Applied, id) && outcome.Refused[id] == "" {
			outcome.Applied, outcome.Added = append(outcome.Applied, id), append(outcome.Added, id)
		}
	}
	for rel, content := range rendering.Files {
		if !bytes.Equal(content, s.current[rel]) {
			writes[rel] = content
		}
	}
	if err := kept.addRecords(writes, outcome.Applied, rendering); err != nil {
		return Outcome{}, err
	}
	if err := os.RemoveAll(s.project.Path(resultFile)); err != nil {
		return Outcome{}, err
	}
	return outcome, commit(s.project, writes, s.current)
}

// addRecords adds the files through which DiscoPoP's own tools follow what is applied.
func (s *State) addRecords(writes project.Contents, applied project.IDs, rendering Rendering) (err error) {
	if writes[project.DirName+"/"+appliedFile], err = json.Marshal(appliedRecord{applied}); err != nil {
		return err
	}
	var mapping map[int]map[int]int
	if project.ReadJSON(s.project.Path(lineMappingFile), &mapping) != nil || mapping == nil {
		mapping = map[int]map[int]int{}
	}
	for id, path := range s.files {
		rel, _ := s.project.Rel(path)
		if content, changed := writes[rel]; changed {
			mapping[id] = map[int]int{}
			for i := range splitLines(content) {
				mapping[id][rendering.Origin(rel, i+1)] = i + 1
			}
		}
	}
	writes[project.DirName+"/"+lineMappingFile], err = json.Marshal(mapping)
	return err
}
