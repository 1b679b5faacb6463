// Package suggest is the list of a project's suggestions, DiscoPoP's and ours,
// with what trials have found out about each.
package suggest

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/patch"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// Who made a suggestion.
const (
	FromExplorer = "discopop"
	FromUs       = "discopop-mcp"
)

// Both files are among the explorer's results, and go when those do.
const (
	// OwnFile describes our suggestions, under .discopop.
	OwnFile       = "explorer/mcp_suggestions.json"
	findingsFile  = "explorer/mcp_findings.json"
	formatVersion = 1
)

// Suggestion is one directory of patches. One that no pattern describes has only ID, Origin, Pragma and Files.
type Suggestion struct {
	ID       int    `json:"id"`
	Origin   string `json:"-"`
	Type     string `json:"type"`
	FileID   int    `json:"file_id"`
	Line     int    `json:"line"`
	Collapse int    `json:"collapse,omitempty"`
	Pragma   string `json:"pragma"`
	// Reason says why we added a suggestion of ours.
	Reason string `json:"reason"`
	// Pattern is the explorer's entry, for one of its own.
	Pattern *profile.Pattern `json:"-"`
	Files   []patch.File     `json:"-"`
	// Finding is nil until a trial has judged the suggestion.
	Finding *Finding `json:"-"`
}

// Finding is what the last trial that judged a suggestion said.
type Finding struct {
	// Outcome is valid, invalid, failed, not_applied or not_faster.
	Outcome string `json:"outcome"`
	Reason  string `json:"reason,omitempty"`
	Config  string `json:"config"`
	// With lists the other suggestions of that trial.
	With    project.IDs `json:"with,omitempty"`
	Speedup float64     `json:"speedup,omitempty"`
}

// Rejected reports a finding that the suggestion breaks the program or its build.
func (f *Finding) Rejected() bool {
	return f != nil && (f.Outcome == "invalid" || f.Outcome == "failed")
}

type ownFile struct {
	Version     int          `json:"format_version"`
	Suggestions []Suggestion `json:"suggestions"`
}

type findingsRecord struct {
	Version  int             `json:"format_version"`
	Findings map[int]Finding `json:"findings"`
}

// Load returns every suggestion, by rising id.
func Load(p *project.Project) ([]Suggestion, error) {
	ids, err := patch.IDs(p)
	if err != nil {
		return nil, err
	}
	// After a crash of the explorer there are only our own.
	patterns, err := profile.LoadPatterns(p.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	own, err := loadOwn(p)
	if err != nil {
		return nil, err
	}
	described := map[int]Suggestion{}
	for i, pattern := range patterns {
		described[pattern.ID] = Suggestion{
			Type: pattern.Type, FileID: pattern.Start.File, Line: pattern.Start.Line, Collapse: pattern.CollapseLevel, Pattern: &patterns[i],
		}
	}
	for _, suggestion := range own {
		suggestion.Origin = FromUs
		described[suggestion.ID] = suggestion
	}
	findings := Findings(p)
	all := make([]Suggestion, len(ids))
	for i, id := range ids {
		s := described[id]
		s.ID, s.Origin = id, cmp.Or(s.Origin, FromExplorer)
		if s.Files, err = patch.Read(p, id); err != nil {
			return nil, err
		}
		if s.Pragma == "" && len(s.Files) > 0 {
			s.Pragma = s.Files[0].Pragma()
		}
		if finding, ok := findings[id]; ok {
			s.Finding = &finding
		}
		all[i] = s
	}
	return all, nil
}

func loadOwn(p *project.Project) ([]Suggestion, error) {
	var file ownFile
	err := project.ReadJSON(p.Path(OwnFile), &file)
	if errors.Is(err, fs.ErrNotExist) || err == nil && file.Version == formatVersion {
		return file.Suggestions, nil
	}
	return nil, fault.Newf("%s is damaged, or of a newer release", OwnFile).Because(profile.ErrDamaged).Next("Call gather_data.")
}

// CheckOwn fails if the description of our suggestions cannot be read.
func CheckOwn(p *project.Project) error {
	_, err := loadOwn(p)
	return err
}

// Findings returns what trials found, by id. A damaged record reads as empty, since trials can be repeated.
func Findings(p *project.Project) map[int]Finding {
	var record findingsRecord
	if project.ReadJSON(p.Path(findingsFile), &record) != nil || record.Version != formatVersion || record.Findings == nil {
		return map[int]Finding{}
	}
	return record.Findings
}

// SaveFindings adds to what trials found.
func SaveFindings(p *project.Project, found map[int]Finding) error {
	findings := Findings(p)
	maps.Copy(findings, found)
	return project.WriteJSON(p.Path(findingsFile), findingsRecord{formatVersion, findings})
}

// Judge says what the profile alone shows about a suggestion. analysis may be nil.
func (s Suggestion) Judge(analysis *loops.Analysis) loops.Judgement {
	if analysis == nil || s.Pattern == nil {
		return loops.Judgement{Status: loops.NotRefuted, Pragma: s.Pragma}
	}
	return analysis.Judge(loops.SuggestionOf(*s.Pattern))
}

// Find returns the suggestion with an id.
func Find(all []Suggestion, id int) (Suggestion, bool) {
	if i := slices.IndexFunc(all, func(s Suggestion) bool { return s.ID == id }); i >= 0 {
		return all[i], true
	}
	return Suggestion{}, false
}

// Analyze judges the loops of a project's profile.
func Analyze(p *project.Project) (*loops.Analysis, error) {
	files, err := p.Files()
	if err != nil {
		return nil, err
	}
	return loops.Analyze(loops.Input{Dir: p.Dir, Files: files, Source: func(fileID int) ([]byte, error) {
		return patch.ProfiledSource(p, files[fileID])
	}})
}
