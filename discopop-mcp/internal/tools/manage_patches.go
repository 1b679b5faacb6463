package tools

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/gather"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion/patch"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
)

const managePatchesName = "manage_patches"

// The exit codes of DiscoPoP's patch applicator, which the answer keeps.
const (
	codeNothingDone    = 1
	codePartlyDone     = 2
	codeNothingToClear = 3
)

type managePatchesInput struct {
	projectInput
	Action        string   `json:"action" enum:"apply,rollback,clear,load,list" desc:"clear takes all out and saves their list; load applies that list again"`
	SuggestionIDs []string `json:"suggestion_ids,omitempty" maxItems:"2000" desc:"For apply and rollback: ids from run_auto_tuning"`
}

type managePatchesOutput struct {
	header
	Action        string       `json:"action"`
	ReturnCode    int          `json:"returncode"`
	SuggestionIDs project.IDs  `json:"suggestion_ids,omitempty"`
	Applied       project.IDs  `json:"applied_suggestions"`
	AppliedNow    *project.IDs `json:"applied_now,omitempty"`
	NotApplied    project.IDs  `json:"not_applied,omitempty"`
	Warnings      []string     `json:"warnings,omitempty"`
	advice
}

func (s *Service) managePatchesTool() mcptool.Tool {
	return mcptool.New(mcptool.Definition{
		Name: managePatchesName, Destructive: true,
		Description: "Puts suggestions into the source files or takes them out again, byte for byte; edits by hand elsewhere stay. " +
			"It checks nothing: apply what run_auto_tuning selected.",
	}, s.managePatches)
}

func (s *Service) managePatches(ctx context.Context, in managePatchesInput) (managePatchesOutput, error) {
	out := managePatchesOutput{header: in.success(), Action: in.Action}
	if in.Action == "list" {
		p, err := s.open(ctx, in.projectInput)
		if err != nil {
			return out, err
		}
		state := patch.Load(p)
		out.Applied, out.Warnings = state.Applied, state.Notes
		_, err = patch.IDs(p)
		return out, err
	}
	if in.Action == "apply" || in.Action == "rollback" {
		var err error
		if out.SuggestionIDs, err = parseIDs(in.SuggestionIDs); err != nil {
			return out, err
		}
		if len(out.SuggestionIDs) == 0 {
			return out, fault.Newf("%s needs suggestion_ids", in.Action).Next("Pass the ids that run_auto_tuning selected.")
		}
	}
	return changing(ctx, s, in.projectInput, managePatchesName, func(p *project.Project) (managePatchesOutput, error) {
		return changePatches(p, out)
	})
}

func parseIDs(texts []string) (ids project.IDs, err error) {
	for i, text := range texts {
		id, ok := patch.ParseID(strings.TrimSpace(text))
		if !ok {
			return nil, fault.Newf("suggestion_ids[%d] is not an id", i).Next(`Pass ids such as "3", from get_parallelization_patches.`)
		}
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

func changePatches(p *project.Project, out managePatchesOutput) (_ managePatchesOutput, err error) {
	known, err := patch.IDs(p)
	if err != nil {
		return out, err
	}
	survey, err := gather.Look(p)
	if err != nil {
		return out, err
	}
	state, wanted := survey.Patches, out.SuggestionIDs
	var outcome patch.Outcome
	switch out.Action {
	case "rollback":
		outcome, err = state.Rollback(wanted)
	case "clear":
		wanted = state.Applied
		outcome, err = state.Clear()
	case "load":
		if wanted, err = patch.Saved(p); err != nil {
			return out, err
		}
		fallthrough
	default:
		outcome, err = state.Apply(wanted)
		out.AppliedNow, out.NotApplied = &outcome.Added, slices.Sorted(maps.Keys(outcome.Refused))
		out.Warnings = applyWarnings(p, survey, outcome.Added)
	}
	if err != nil {
		return out, err
	}
	out.Applied, out.Warnings = outcome.Applied, append(out.Warnings, state.Notes...)
	switch {
	case len(outcome.Refused) > 0:
		out.Status, out.ReturnCode = statusPartial, codePartlyDone
		if len(outcome.Added)+len(outcome.Removed) == 0 {
			out.Status = statusError
		}
		if len(outcome.Refused) == len(wanted) {
			out.ReturnCode = codeNothingDone
		}
		out.advice = advice{describeRefusals(outcome.Refused), stepAfterRefusal(out.Action, outcome.Refused, known)}
	case out.Action == "clear" && len(wanted) == 0:
		out.Status, out.ReturnCode, out.Message = statusPartial, codeNothingToClear, "Nothing was applied, so there was nothing to clear."
	case len(outcome.Added) > 0:
		out.NextStep = `Build with -fopenmp. To undo, use action "rollback".`
	}
	return out, nil
}

func stepAfterRefusal(action string, refused map[int]string, known project.IDs) string {
	switch {
	case action == "rollback" || action == "clear":
		return "Undo the edit at that loop, or delete its pragma by hand; then call again."
	case !slices.ContainsFunc(known, func(id int) bool { return refused[id] != "" }):
		return "Pass the ids that run_auto_tuning selected."
	}
	return "Roll back any other suggestion for that loop. After an edit there, call profile_program or gather_data for suggestions that fit."
}

const maxListed = 10

func describeRefusals(refused map[int]string) string {
	var parts []string
	for _, id := range slices.Sorted(maps.Keys(refused)) {
		parts = append(parts, fmt.Sprintf("Suggestion %d was left as it was: %s.", id, strings.TrimSuffix(refused[id], ".")))
	}
	return strings.Join(firstFew(parts), " ")
}

func firstFew(sentences []string) []string {
	if len(sentences) <= maxListed {
		return sentences
	}
	return append(sentences[:maxListed:maxListed], fmt.Sprintf("And %d more like these.", len(sentences)-maxListed))
}

// applyWarnings says what is known against suggestions that were applied all the same.
func applyWarnings(p *project.Project, survey *gather.Survey, added project.IDs) (warnings []string) {
	if len(added) == 0 {
		return nil
	}
	findings := suggestion.Findings(p)
	for _, id := range added {
		if finding, ok := findings[id]; ok && finding.Rejected() {
			warnings = append(warnings, fmt.Sprintf("Suggestion %d was rejected by run_auto_tuning: %s Roll it back.", id, finding.Reason))
		}
	}
	warnings = firstFew(warnings)
	if stale := survey.Standing(project.ExplorerStage).Stale; stale != "" {
		warnings = append(warnings, fmt.Sprintf("The suggestions are stale: %s. Call verify_changes.", stale))
	}
	return warnings
}
