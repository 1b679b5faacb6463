// Package history keeps the last search: in DiscoPoP's files, for its own tools
// and for get_project_status, and whole in one of ours, for the report.
package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/scaling"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

const (
	progressFile  = "auto_tuner/progress.jsonl"
	resultsFile   = "auto_tuner/results.json"
	searchFile    = suggestion.SearchFile
	formatVersion = 1
)

// Search is one search and its result. Times are in seconds.
type Search struct {
	Version   int       `json:"format_version"`
	At        time.Time `json:"at"`
	Config    string    `json:"config"`
	Algorithm string    `json:"algorithm"`
	Threads   int       `json:"thread_count"`
	Complete  bool      `json:"complete"`
	// Selected is empty if nothing was both right and faster.
	Selected        project.IDs `json:"suggestion_ids"`
	Speedup         float64     `json:"speedup"`
	Runtime         float64     `json:"runtime"`
	BaselineRuntime float64     `json:"baseline_runtime"`
	Trials          []Trial     `json:"trials"`
	Scaling         []Point     `json:"scaling"`
	// Limits accounts for the time that the selection still loses.
	Limits *scaling.Accounting `json:"limits,omitempty"`
	// Checks has a sentence for each check of the selection.
	Checks   []string `json:"checks"`
	Warnings []string `json:"warnings"`
	// RaceChecked says that the race check ran on the selection, and found nothing.
	RaceChecked bool `json:"race_checked"`
	// [Summary] sets Stale for a search of an earlier set of suggestions, and
	// Unchecked for one by DiscoPoP's own tuner, which compares no results.
	Stale, Unchecked bool `json:"-"`
}

// Trial is one set of suggestions that was tried, or one suggestion that was not.
type Trial struct {
	IDs project.IDs `json:"suggestion_ids"`
	// Outcome is valid, invalid, failed, not_applied, not_faster or skipped.
	Outcome string  `json:"outcome"`
	Runtime float64 `json:"runtime,omitempty"`
	Speedup float64 `json:"speedup,omitempty"`
	Reason  string  `json:"reason,omitempty"`
}

// Point is a version's time at one thread count.
type Point struct {
	Threads int     `json:"threads"`
	Runtime float64 `json:"runtime"`
	Speedup float64 `json:"speedup"`
}

// event is a line of DiscoPoP's progress file.
type event struct {
	Event       string  `json:"event"`
	Config      string  `json:"config"`
	Index       int     `json:"index,omitempty"`
	Suggestions []int   `json:"suggestions"`
	Runtime     float64 `json:"runtime"`
	ReturnCode  int     `json:"return_code"`
	Valid       bool    `json:"valid"`
	TSan        bool    `json:"tsan"`
	Speedup     float64 `json:"speedup,omitempty"`
	Efficiency  float64 `json:"efficiency,omitempty"`
	Threads     int     `json:"thread_count,omitempty"`
}

// Save replaces the last search.
func Save(p *project.Project, s Search) error {
	s.Version = formatVersion
	efficiency := s.Speedup / float64(s.Threads)
	events := []event{{Event: "baseline", Runtime: s.BaselineRuntime, Valid: true, Threads: s.Threads}}
	// Readers take the fastest valid measurement of an unfinished search, so only the selection is one.
	events = append(events, event{Event: "measurement", Index: 1, Suggestions: s.Selected, Runtime: s.Runtime, Valid: true, TSan: s.RaceChecked, Speedup: s.Speedup})
	if s.Complete {
		events = append(events, event{Event: "result", Suggestions: s.Selected, Runtime: s.Runtime, Valid: true, Speedup: s.Speedup, Efficiency: efficiency})
	}
	var lines bytes.Buffer
	for _, e := range events {
		e.Config, e.Suggestions = s.Config, append([]int{}, e.Suggestions...)
		if err := json.NewEncoder(&lines).Encode(e); err != nil {
			return err
		}
	}
	var results map[string]any
	if project.ReadJSON(p.Path(resultsFile), &results) != nil || results == nil {
		results = map[string]any{}
	}
	results[s.Config] = struct {
		Applied    project.IDs `json:"applied_suggestions"`
		Speedup    float64     `json:"speedup"`
		Efficiency float64     `json:"efficiency"`
		Time       float64     `json:"time"`
		NotApplied int         `json:"not_applied_count"`
	}{s.Selected, s.Speedup, efficiency, s.Runtime, 0}
	return errors.Join(
		project.WriteFile(p.Path(progressFile), lines.Bytes(), 0o644),
		project.WriteJSON(p.Path(resultsFile), results),
		project.WriteJSON(p.Path(searchFile), s),
	)
}

// Load returns our last search of the present suggestions.
func Load(p *project.Project) (Search, error) {
	var s Search
	if err := project.ReadJSON(p.Path(searchFile), &s); err != nil || s.Version != formatVersion {
		return Search{}, fault.Newf("these suggestions have not been tuned").Because(err).Next("Call run_auto_tuning.")
	}
	return s, nil
}

// Summary returns the outline of the last search, ours or that of DiscoPoP's own tuner.
func Summary(p *project.Project) (s Search, found bool) {
	s.At = project.ModTime(p.Path(progressFile))
	// Ours is known by its file, which outlives a copy of the project with new file times.
	ours, err := Load(p)
	isOurs := func(ids project.IDs) bool { return err == nil && slices.Equal(ours.Selected, ids) }
	content, _ := os.ReadFile(p.Path(progressFile)) // Without it there was no search.
	for line := range bytes.Lines(content) {
		var e event
		if json.Unmarshal(line, &e) != nil {
			continue
		}
		fastest := e.Event == "measurement" && !s.Complete && e.Valid && (e.TSan || isOurs(e.Suggestions)) &&
			e.ReturnCode == 0 && e.Runtime > 0 && (s.Runtime == 0 || e.Runtime < s.Runtime)
		switch {
		case e.Event == "baseline":
			s.Config, s.Threads, found = e.Config, e.Threads, true
		case e.Event == "result" || fastest:
			s.Selected, s.Speedup, s.Runtime, s.Complete = e.Suggestions, e.Speedup, e.Runtime, e.Event == "result"
		}
	}
	s.Unchecked = !isOurs(s.Selected)
	s.Stale = s.Unchecked && (s.At.Before(project.ModTime(p.Path(profile.PatternsFile))) || s.At.Before(project.ModTime(p.Path(suggestion.OwnFile))))
	return s, found
}
