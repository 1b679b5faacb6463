package tools

import (
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/patch"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggest"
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
	// Refuted is "wrong" or "does_not_compile", if the profile shows that.
	Refuted loops.Status `json:"refuted,omitempty"`
	Concern string       `json:"concern,omitempty"`
	Trial   *trialResult `json:"trial,omitempty"`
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
	all []assessedSuggestion
}

type assessedSuggestion struct {
	suggest.Suggestion
	assessment
	loop *loops.Loop // nil without a verdict
}

func (v *view) suggestions() (*suggestionList, error) {
	return v.caches.suggestions.Watch(v.Dir, func() (*suggestionList, []string, error) {
		all, err := suggest.Load(v.Project)
		if err != nil {
			return nil, nil, err
		}
		analysis, _ := v.verdicts()
		list := &suggestionList{}
		watched := append([]string{patch.StoreDir, string(project.ExplorerStage), profile.PatternsFile, suggest.OwnFile}, v.watched...)
		for _, s := range all {
			list.all = append(list.all, assessedSuggestion{s, assess(s, analysis), analysis.At(s.FileID, s.Line)})
			for _, file := range s.Files {
				watched = append(watched, filepath.Join(patch.StoreDir, fmt.Sprintf("%d/%d.patch", s.ID, file.FileID)))
			}
		}
		return list, watched, nil
	})
}

func assess(s suggest.Suggestion, analysis *loops.Analysis) assessment {
	judgement := s.Judge(analysis)
	a := assessment{Concern: judgement.Reason}
	if judgement.Status != loops.NotRefuted {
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
	report := loopReport{Verdict: loop.Verdict, Pragma: loop.Pragma}
	report.Unseen, report.NumUnseen = cutAt(loop.Unseen, maxUnseen)
	var blockers []loops.Blocker
	blockers, report.NumBlockers = cutAt(loop.Blockers, maxBlockers)
	for _, b := range blockers {
		blocker := reportedBlocker{b.Kind, b.Variable, "", b.Line, b.Text, b.Remedy, !b.Proven, b.Solved}
		if b.FileID != loop.FileID {
			blocker.File = v.files[b.FileID]
		}
		report.Blockers = append(report.Blockers, blocker)
	}
	for i := range offered.all {
		if s := &offered.all[i]; s.Origin == suggest.FromUs && s.FileID == loop.FileID && s.Line == loop.Line {
			report.Candidates = append(report.Candidates, regionSuggestion{s.Type, strconv.Itoa(s.ID), s.assessment})
		}
	}
	return report
}
