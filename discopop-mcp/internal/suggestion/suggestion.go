// Package suggestion is the list of a project's suggestions, DiscoPoP's and ours,
// with what trials have found out about each.
package suggestion

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/review"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion/patch"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// Who made a suggestion.
const (
	FromExplorer = "discopop"
	FromUs       = "discopop-mcp"
)

// These files are among the explorer's results, and go when those do.
const (
	// OwnFile describes our suggestions, under .discopop.
	OwnFile = "explorer/mcp_suggestions.json"
	// SearchFile holds the last search among them.
	SearchFile    = "explorer/mcp_last_search.json"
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
	// Kind is empty for a pragma. Covers are the loops that a rewrite changes besides the one at Line.
	Kind   edit.Kind `json:"kind,omitempty"`
	Covers []Line    `json:"covers,omitempty"`
	// Share is the measured part of the run time, for a suggestion on something that is no loop.
	Share       float64  `json:"share,omitempty"`
	Assumptions []string `json:"assumptions,omitempty"`
	Costs       []string `json:"costs,omitempty"`
	// Pattern is the explorer's entry, for one of its own.
	Pattern *profile.Pattern `json:"-"`
	Files   []patch.File     `json:"-"`
	// Finding is nil until a trial has judged the suggestion.
	Finding *Finding `json:"-"`
}

// Line is a line of a profiled file.
type Line struct {
	FileID int `json:"file_id"`
	Line   int `json:"line"`
}

// Lines returns the starts of all loops that a suggestion changes.
func (s Suggestion) Lines() []Line { return append([]Line{{s.FileID, s.Line}}, s.Covers...) }

// Declined says why a loop that has the shape of a rewrite does not get it.
type Declined struct {
	Line
	Kind   edit.Kind `json:"kind"`
	Reason string    `json:"reason"`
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
	Declined    []Declined   `json:"declined,omitempty"`
	// Samples identifies the results of profile_program that the suggestions were made from, if any.
	Samples string `json:"samples,omitempty"`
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
	for _, suggestion := range own.Suggestions {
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

func loadOwn(p *project.Project) (file ownFile, err error) {
	err = project.ReadJSON(p.Path(OwnFile), &file)
	if errors.Is(err, fs.ErrNotExist) || err == nil && file.Version == formatVersion {
		return file, nil
	}
	return ownFile{}, fault.Newf("%s is damaged, or of a newer release", OwnFile).Because(profile.ErrDamaged).Next("Call profile_program or gather_data again.")
}

// FromSamples reports whether the suggestions were made from the present results of profile_program.
func FromSamples(p *project.Project) bool {
	own, _ := loadOwn(p) // A damaged file names no samples.
	return own.Samples != "" && own.Samples == samplesDigest(p) && project.Exists(p.Path(patch.StoreDir))
}

func samplesDigest(p *project.Project) string {
	if p.SourceStage() != project.SampleStage {
		return ""
	}
	return p.Record(project.SampleStage).Outputs.Digest()
}

// Reasons say in a sentence why the loop or function that starts on a line gets no rewrite, though it has the shape of one.
type Reasons map[evidence.Place]string

// At is "" if no rewrite was declined there.
func (r Reasons) At(file string, line int) string { return r[evidence.Place{File: file, Line: line}] }

// LoadDeclined returns the reasons for the rewrites that were not offered.
func LoadDeclined(p *project.Project) Reasons {
	own, _ := loadOwn(p) // Load reports damage to either file.
	files, _ := p.Files()
	reasons := Reasons{}
	for _, d := range own.Declined {
		reasons[evidence.Place{File: files[d.FileID], Line: d.Line.Line}] = fmt.Sprintf("The rewrite %s does not apply. %s", d.Kind, d.Reason)
	}
	return reasons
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

// Judge says what the profile alone shows about a suggestion. Its loop may be nil.
func (s Suggestion) Judge(loop *loops.Loop) review.Judgement {
	if loop == nil || s.Pattern == nil {
		return review.Judgement{Status: review.NotRefuted, Pragma: s.Pragma}
	}
	return review.Judge(loop, *s.Pattern)
}

// Find returns the suggestion with an id.
func Find(all []Suggestion, id int) (Suggestion, bool) {
	if i := slices.IndexFunc(all, func(s Suggestion) bool { return s.ID == id }); i >= 0 {
		return all[i], true
	}
	return Suggestion{}, false
}
