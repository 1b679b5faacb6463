package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/scaling"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion/patch"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tune"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tune/history"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tune/search"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
)

const (
	tuneName      = "run_auto_tuning"
	statusTimeout = "timeout"
	maxCandidates = 40
	limitsBytes   = 1500
)

type tuneInput struct {
	trialInput
	Apply         bool     `json:"apply,omitempty" desc:"Put the selection into the sources, in place of what is applied"`
	SuggestionIDs []string `json:"suggestion_ids,omitempty" maxItems:"2000" desc:"Judge exactly these instead of searching. If valid, apply keeps them even when slower"`
	Algorithm     string   `json:"algorithm,omitempty" enum:"independent,linear,evolutionary,greedy,coordinate_descent,hotspot_guided" also:"0,1,3,4,5,6" desc:"Best left out: hotspot_guided where there are hotspot results, else greedy"`
}

// TuneOutput is run_auto_tuning's answer. A search has SearchDetails, and a given selection has Judgement.
type TuneOutput struct {
	header
	Mode          string      `json:"mode,omitempty"`
	ConfigName    string      `json:"config_name"`
	SuggestionIDs project.IDs `json:"suggestion_ids"`
	*Judgement
	advice
	Applied    AppliedIDs  `json:"applied"`
	NotApplied project.IDs `json:"not_applied,omitempty"`
	// Cleared were applied before the call, and left out of its trials.
	Cleared project.IDs `json:"cleared_before_tuning,omitempty"`
	Figures
	*SearchDetails
	DiagnosisHint string `json:"diagnosis_hint,omitempty"`
}

// AppliedIDs is false in JSON when nothing was applied.
type AppliedIDs project.IDs

// MarshalJSON writes false or a list of ids.
func (ids AppliedIDs) MarshalJSON() ([]byte, error) {
	if len(ids) == 0 {
		return []byte("false"), nil
	}
	return json.Marshal(project.IDs(ids))
}

// UnmarshalJSON reads what MarshalJSON writes.
func (ids *AppliedIDs) UnmarshalJSON(text []byte) error {
	if string(text) == "false" {
		return nil
	}
	return json.Unmarshal(text, (*project.IDs)(ids))
}

// SearchDetails say what a search chose, and from what.
type SearchDetails struct {
	Partial            bool                `json:"partial,omitempty"`
	Pragmas            []PlacedPragma      `json:"pragmas"`
	SerialLoops        []tune.SerialLoop   `json:"serial_loops,omitempty"`
	Limits             *scaling.Accounting `json:"limits,omitempty"`
	Algorithm          string              `json:"algorithm"`
	AlgorithmSelection string              `json:"algorithm_selection,omitempty"`
	// Evaluated counts the sequential program too. The counts below it are of the other sets.
	Evaluated       int             `json:"evaluated_configurations"`
	ValidCount      int             `json:"valid_count"`
	NotFasterCount  int             `json:"not_faster_count"`
	InvalidCount    int             `json:"invalid_count"`
	FailedCount     int             `json:"failed_count"`
	NotAppliedCount int             `json:"not_applied_count"`
	Seconds         float64         `json:"optimization_time_s"`
	Candidates      []history.Trial `json:"candidates"`
	CandidatesCut   string          `json:"candidates_truncated,omitempty"`
}

// PlacedPragma is a selected suggestion.
type PlacedPragma struct {
	ID     int    `json:"id,string"`
	File   string `json:"file"`
	Line   int    `json:"line"`
	Pragma string `json:"pragma"`
	// Rewrite names what it does besides adding the pragma.
	Rewrite edit.Kind `json:"rewrite,omitempty"`
	// Assumptions must hold for it to be right on other inputs.
	Assumptions []string `json:"assumptions,omitempty"`
}

func (s *Service) tuneTool() mcptool.Tool {
	return mcptool.New(mcptool.Definition{
		Name: tuneName, Destructive: true,
		Description: "Finds the fastest set of suggestions that gives the sequential program's results and has no data race, by building and " +
			"timing them in copies. It never selects something slower, and may select nothing. Lists why each other set was not selected and which hot loops " +
			"stay serial. Needs gather_data. Sources change only with apply=true. On a timeout it returns the best checked set so far.",
	}, s.tune)
}

func (s *Service) tune(ctx context.Context, in tuneInput) (none longOutput[TuneOutput], err error) {
	ids, err := parseIDs(in.SuggestionIDs)
	if err != nil {
		return none, err
	}
	var algorithm *search.Algorithm
	if chosen, ok := search.Parse(in.Algorithm); ok {
		if algorithm = &chosen; len(ids) > 0 {
			return none, fault.Newf("suggestion_ids and algorithm cannot be combined").Next("Pass suggestion_ids to judge a set, or algorithm to search for one.")
		}
	}
	choice, arguments := configChoice{Given: in.ConfigName}, []any{in.request(""), in.Apply, ids, algorithm}
	return longOn(ctx, s, in.longInput, tuneName, choice, arguments, func(ctx context.Context, p *project.Project, config string) (out TuneOutput, err error) {
		out = TuneOutput{header: in.success(), ConfigName: config, Cleared: patch.Load(p).Applied}
		var verdict tune.Verdict
		if len(ids) > 0 {
			verdict, err = s.judgeSelection(ctx, p, in.request(config), ids, &out)
		} else {
			verdict, err = s.search(ctx, p, in.request(config), algorithm, &out)
		}
		if err != nil || verdict.Outcome != trial.Valid {
			return out, err
		}
		if !in.Apply {
			if out.Judgement == nil || verdict.Speed.Faster {
				out.NextStep = switchStep(out.Cleared, out.SuggestionIDs, out.NextStep)
			}
			return out, nil
		}
		return out, applySelection(p, verdict, &out)
	})
}

// switchStep says how to get from the applied set to the selected one, unless they are the same.
func switchStep(applied, selected project.IDs, otherwise string) string {
	switch {
	case slices.ContainsFunc(applied, func(id int) bool { return !slices.Contains(selected, id) }):
		return `Call manage_patches with action "clear". Then: ` + applyStep(selected)
	case len(applied) < len(selected):
		return applyStep(selected)
	}
	return otherwise
}

func (s *Service) judgeSelection(ctx context.Context, p *project.Project, request tune.Request, ids project.IDs, out *TuneOutput) (tune.Verdict, error) {
	result, err := tune.Measure(ctx, s.Host, p, request, ids)
	if err != nil {
		return result.Verdict, err
	}
	out.Mode, out.SuggestionIDs, out.NotApplied = "selection", ids, result.Misfits
	out.Judgement, out.Figures = judgementOf(result.Verdict), figuresOf(result.Verdict)
	out.NextStep = "Call run_auto_tuning without suggestion_ids, to search for a set that is right and faster."
	if result.Outcome == trial.Valid {
		out.Message = describeSpeed(result.Verdict)
	} else {
		out.Status = statusRejected
		out.NextStep, out.DiagnosisHint = refusal(result.Verdict, out.NextStep)
	}
	return result.Verdict, nil
}

func (s *Service) search(ctx context.Context, p *project.Project, request tune.Request, algorithm *search.Algorithm, out *TuneOutput) (tune.Verdict, error) {
	result, err := tune.Search(ctx, s.Host, p, request, algorithm)
	if err != nil {
		return result.Verdict, err
	}
	out.SuggestionIDs, out.Figures, out.SearchDetails = result.SelectedIDs(), figuresOf(result.Verdict), detailsOf(p, result)
	if result.Speed == nil {
		out.Speedup, out.Runtime, out.Efficiency = 1, out.BaselineRuntime, round(1/float64(result.Threads))
		out.Message = "No suggestion was both right and measurably faster, so none was selected."
		if result.TimedOut {
			out.Message = "No set had passed every check in time, so none was selected."
		} else if result.Unclear != "" {
			out.Message = "The runs could not tell whether any suggestion is faster, so none was selected. " + result.Unclear
		}
		if len(out.Cleared) > 0 {
			out.Warnings = append(out.Warnings, `The suggestions applied earlier are still in the sources. manage_patches with action "clear" takes them out.`)
		}
	} else {
		out.Message = fmt.Sprintf("The selection is valid, and %.2fx faster with %d threads.", result.Speed.Speedup(), result.Threads)
	}
	if out.FailedCount > 0 {
		out.DiagnosisHint = diagnosisHint
	}
	switch {
	case result.TimedOut:
		out.Status, out.NextStep = statusTimeout, "Time ran out. Call again to go on from the trials that finished."
	case result.Unclear != "":
		out.NextStep = "Call again when the machine is quiet, or with an input that runs longer."
	case out.Limits != nil && len(out.Limits.Findings) > 0 && (out.Limits.Findings[0].Cause != scaling.SerialCode || len(result.Serial) == 0):
		out.NextStep = fmt.Sprintf("What still limits the program is %s. %s", largestLoss(out.Limits), out.Limits.Findings[0].Remedy)
	case len(result.Serial) > 0:
		first := result.Serial[0]
		out.NextStep = fmt.Sprintf("To gain more, rewrite the loop at %s:%d as explain_parallelization advises, then call verify_changes.", first.File, first.Line)
	case !result.Analyzed:
		out.NextStep = "Some loops could not be analyzed, so hot ones may be left serial. Call explain_parallelization for the cause."
	default:
		out.NextStep = "Nothing more to do: no hot loop is left serial."
	}
	return result.Verdict, nil
}

func detailsOf(p *project.Project, result tune.Result) *SearchDetails {
	d := &SearchDetails{
		Partial: result.TimedOut, Pragmas: []PlacedPragma{}, SerialLoops: result.Serial, Algorithm: result.Algorithm.String(), AlgorithmSelection: result.Why,
		Seconds: round(result.Elapsed.Seconds()), Candidates: append([]history.Trial{}, result.Trials[:min(len(result.Trials), maxCandidates)]...),
	}
	d.Limits = briefAccounting(p, result.Limits, limitsBytes)
	if cut := len(result.Trials) - maxCandidates; cut > 0 {
		d.CandidatesCut = fmt.Sprintf("%d more are left out. get_parallelization_patches has what is known of each.", cut)
	}
	counts := map[trial.Outcome]int{}
	for _, t := range result.Trials {
		counts[trial.Outcome(t.Outcome)]++
	}
	d.ValidCount, d.NotFasterCount, d.InvalidCount = counts[trial.Valid], counts[tune.NotFaster], counts[trial.Invalid]
	d.FailedCount, d.NotAppliedCount = counts[trial.Failed]+counts[trial.Inconclusive], counts[tune.NotApplied]
	d.Evaluated = 1 + d.ValidCount + d.NotFasterCount + d.InvalidCount + d.FailedCount
	files, _ := p.Files() // The selection was made from them.
	for _, s := range result.Selected {
		d.Pragmas = append(d.Pragmas, PlacedPragma{s.ID, files[s.FileID], s.Line, s.Pragma, s.Kind, s.Assumptions})
	}
	return d
}

func applySelection(p *project.Project, verdict tune.Verdict, out *TuneOutput) error {
	if len(verdict.Edited) > 0 {
		out.Status, out.NotApplied = statusPartial, out.SuggestionIDs
		out.NextStep = "Nothing was applied, since the sources changed during the call. " + applyStep(out.SuggestionIDs) + " Then call verify_changes."
		return nil
	}
	outcome, err := patch.Load(p).Switch(out.SuggestionIDs)
	if err != nil {
		return err
	}
	out.Applied = AppliedIDs(outcome.Applied)
	if len(outcome.Refused) > 0 {
		out.Status, out.NotApplied = statusPartial, slices.Sorted(maps.Keys(outcome.Refused))
		out.Warnings = append(out.Warnings, describeRefusals(outcome.Refused))
	}
	if out.Judgement != nil {
		out.NextStep = `To undo it, call manage_patches with action "rollback".`
	}
	out.Message = strings.Join([]string{out.Message, "It is applied: build with -fopenmp."}, " ")
	return nil
}
