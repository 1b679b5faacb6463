package tools

import (
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/review"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion/patch"
)

const (
	maxBlockers = 40
	maxUnseen   = 10
)

// loopReport is our own judgement of a loop. It is empty for one that never ran.
type loopReport struct {
	Verdict     loops.Verdict      `json:"verdict,omitempty"`
	Pragma      string             `json:"pragma,omitempty"`
	Blockers    []reportedBlocker  `json:"blockers,omitempty"`
	NumBlockers int                `json:"num_blockers,omitempty"`
	NoRewrite   string             `json:"no_rewrite,omitempty"`
	Unseen      []string           `json:"unseen,omitempty"`
	NumUnseen   int                `json:"num_unseen,omitempty"`
	Candidates  []regionSuggestion `json:"candidates,omitempty"`
}

type reportedBlocker struct {
	Kind     loops.Kind `json:"kind"`
	Variable string     `json:"variable,omitempty"`
	File     string     `json:"file,omitempty"`
	Line     int        `json:"line,omitempty"`
	Message  string     `json:"message"`
	Remedy   string     `json:"remedy,omitempty"`
	Unproven bool       `json:"unproven,omitempty"`
	Solved   bool       `json:"solved,omitempty"`
}

type regionSuggestion struct {
	Type      string `json:"type"`
	PatternID string `json:"pattern_id"`
	assessment
}

// assessment is what is known against a suggestion, or from trying it.
type assessment struct {
	// Refuted is "wrong", "unsafe" (for other inputs) or "does_not_compile", if the profile shows that.
	Refuted review.Status `json:"refuted,omitempty"`
	Concern string        `json:"concern,omitempty"`
	Trial   *trialResult  `json:"trial,omitempty"`
}

type trialResult struct {
	Outcome string   `json:"outcome"`
	Reason  string   `json:"reason,omitempty"`
	Config  string   `json:"config"`
	With    []string `json:"with,omitempty"`
	Speedup float64  `json:"speedup,omitempty"`
}

// A suggestionList is a project's suggestions, by rising id.
type suggestionList struct {
	all      []assessedSuggestion
	declined suggestion.Reasons
}

type assessedSuggestion struct {
	suggestion.Suggestion
	assessment
	loop *loops.Loop // nil without a verdict
}

func (v *view) suggestions() (*suggestionList, error) {
	return v.caches.suggestions.Watch(v.Dir, func() (*suggestionList, []string, error) {
		all, err := suggestion.Load(v.Project)
		if err != nil {
			return nil, nil, err
		}
		analysis, _ := v.verdicts()
		list := &suggestionList{declined: suggestion.LoadDeclined(v.Project)}
		watched := append([]string{patch.StoreDir, string(project.ExplorerStage), profile.PatternsFile, suggestion.OwnFile}, v.watched...)
		for _, s := range all {
			loop := analysis.At(v.files[s.FileID], s.Line)
			list.all = append(list.all, assessedSuggestion{s, assess(s, loop), loop})
			for _, file := range s.Files {
				watched = append(watched, filepath.Join(patch.StoreDir, fmt.Sprintf("%d/%d.patch", s.ID, file.FileID)))
			}
		}
		return list, watched, nil
	})
}

func assess(s suggestion.Suggestion, loop *loops.Loop) assessment {
	judgement := s.Judge(loop)
	a := assessment{Concern: judgement.Reason}
	if judgement.Status != review.NotRefuted {
		a.Refuted = judgement.Status
	}
	if f := s.Finding; f != nil {
		a.Trial = &trialResult{f.Outcome, f.Reason, f.Config, firstOf(f.With.Strings(), maxNames), f.Speedup}
	}
	return a
}

func (l *suggestionList) describe(id int, patternType string) regionSuggestion {
	described := regionSuggestion{Type: patternType, PatternID: strconv.Itoa(id)}
	for i := range l.all {
		if l.all[i].ID == id {
			described.assessment = l.all[i].assessment
		}
	}
	return described
}

func (v *view) loopReport(loop *loops.Loop, offered *suggestionList) loopReport {
	report := loopReport{Verdict: loop.Verdict, Pragma: loop.Pragma, NoRewrite: offered.declined.At(loop.File, loop.Line)}
	report.Unseen, report.NumUnseen = cutAt(loop.Unobserved, maxUnseen)
	var blockers []loops.Blocker
	blockers, report.NumBlockers = cutAt(loop.Blockers, maxBlockers)
	for _, b := range blockers {
		blocker := reportedBlocker{b.Kind, b.Variable, "", b.Line, b.Text, b.Remedy, !b.Proven, b.Solved}
		if b.File != loop.File {
			blocker.File = b.File
		}
		report.Blockers = append(report.Blockers, blocker)
	}
	for i := range offered.all {
		if s := &offered.all[i]; s.Origin == suggestion.FromUs && s.loop != nil && s.loop.Place == loop.Place {
			report.Candidates = append(report.Candidates, regionSuggestion{s.Type, strconv.Itoa(s.ID), s.assessment})
		}
	}
	return report
}
