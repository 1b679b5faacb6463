package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/summary"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/gather"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion/patch"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tune/history"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
)

type statusOutput struct {
	header
	NextStep                string   `json:"next_step"`
	Running                 *running `json:"running,omitempty"`
	Initialized             bool     `json:"initialized"`
	CompileScriptConfigured bool     `json:"compile_script_configured"`
	Configurations          []string `json:"configurations"`
	*results
}

// results is the part of the status that follows the set-up.
type results struct {
	SourcesModifiedAt string `json:"sources_modified_at,omitempty"`
	Pipeline          struct {
		// Sampling is profile_program. The others are the steps of gather_data.
		Sampling         stepStatus `json:"sampling"`
		HotspotDetection stepStatus `json:"hotspot_detection"`
		Instrumentation  stepStatus `json:"instrumentation"`
		Profiling        stepStatus `json:"profiling"`
		PatternDetection stepStatus `json:"pattern_detection"`
		PatchGeneration  stepStatus `json:"patch_generation"`
	} `json:"pipeline"`
	Suggestions    *int          `json:"suggestions,omitempty"`
	HotspotResults bool          `json:"hotspot_results"`
	Applied        project.IDs   `json:"applied_suggestions"`
	Note           string        `json:"note,omitempty"`
	AutoTuning     *tuningStatus `json:"auto_tuning,omitempty"`
}

type stepStatus struct {
	At    string `json:"at,omitempty"`
	Stale *bool  `json:"stale,omitempty"`
	Done  *bool  `json:"done,omitempty"`
}

type tuningStatus struct {
	At            string      `json:"at"`
	Config        string      `json:"config,omitempty"`
	Complete      bool        `json:"complete"`
	SuggestionIDs project.IDs `json:"suggestion_ids"`
	Speedup       float64     `json:"speedup,omitempty"`
	ThreadCount   int         `json:"thread_count,omitempty"`
	Stale         bool        `json:"stale,omitempty"`
	Unchecked     bool        `json:"unchecked,omitempty"`
}

func (s *Service) statusTool() mcptool.Tool {
	return mcptool.New(mcptool.Definition{
		Name: "get_project_status", ReadOnly: true, Idempotent: true,
		Description: "Says where a project stands, what is running, and which call comes next. Cheap: call it first when starting or resuming.",
	}, s.status)
}

func (s *Service) status(ctx context.Context, in projectInput) (statusOutput, error) {
	p, err := s.open(ctx, in)
	if err != nil {
		return statusOutput{}, err
	}
	out := statusOutput{
		header: in.success(), NextStep: setupStep(p),
		Initialized: p.Initialized(), CompileScriptConfigured: p.HasSharedBuild(), Configurations: p.ConfigNames(),
	}
	if out.NextStep == "" {
		survey, err := gather.Look(p)
		if err != nil {
			return out, err
		}
		out.results = resultsOf(p, survey)
		out.NextStep = out.nextStep(survey.Suggestions(), survey.Renewer())
	}
	if job, ok := s.jobs.Of(p.Root); ok {
		if !job.Finished {
			out.Running = new(runningOf(job))
		}
		out.NextStep = fmt.Sprintf("Call %s again with the same arguments, to get its result.", job.Tool)
	} else if holder, busy := p.Busy(); busy {
		tool, _, _ := strings.Cut(holder, " in process")
		out.Running, out.NextStep = &running{Tool: tool, Progress: holder}, "Wait for that call: any that changes the project will queue behind it."
	}
	return out, nil
}

func resultsOf(p *project.Project, survey *gather.Survey) *results {
	step := func(standing gather.Standing, file string) stepStatus {
		at := project.ModTime(p.Path(file))
		if !standing.Done || at.IsZero() {
			return stepStatus{Done: new(false)}
		}
		return stepStatus{At: at.Format(time.DateTime), Stale: new(standing.Stale != "")}
	}
	hotspots, profiler, explorer := survey.Standing(project.HotspotStage), survey.Standing(project.ProfilerStage), survey.Standing(project.ExplorerStage)
	sampled, suggested := survey.Standing(project.SampleStage), survey.Suggestions()
	r := &results{HotspotResults: hotspots.Done || sampled.Done, Applied: survey.Patches.Applied}
	r.Pipeline.Sampling, r.Pipeline.HotspotDetection = step(sampled, summary.PprofFile), step(hotspots, profile.HotspotsFile)
	r.Pipeline.Instrumentation, r.Pipeline.Profiling = step(profiler, profile.NodesFile), step(profiler, profile.DynamicFile)
	r.Pipeline.PatternDetection, r.Pipeline.PatchGeneration = step(explorer, profile.PatternsFile), step(suggested, patch.StoreDir)
	if at := survey.SourcesModified(); !at.IsZero() {
		r.SourcesModifiedAt = at.Format(time.DateTime)
	}
	if ids, err := patch.IDs(p); err == nil && suggested.Done {
		r.Suggestions = new(len(ids))
	}
	notes := survey.Patches.Notes
	if len(r.Applied) > 0 {
		notes = append(notes, "Suggestions are applied; the analysis describes the sources without them.")
	}
	r.Note = strings.Join(notes, " ")
	if last, ok := history.Summary(p); ok {
		r.AutoTuning = &tuningStatus{
			last.At.Format(time.DateTime), last.Config, last.Complete, last.Selected, round(last.Speedup), last.Threads, last.Stale, last.Unchecked,
		}
	}
	return r
}

func (r *results) nextStep(analysis gather.Standing, renewer string) string {
	tuned := r.AutoTuning
	switch {
	case !analysis.Done:
		return stepAfterConfiguring
	case analysis.Stale != "" && len(r.Applied) > 0 && renewer == gatherName:
		return fmt.Sprintf(`The analysis is stale: %s. Call verify_changes to check the edit, or manage_patches with action "clear" and then gather_data.`, analysis.Stale)
	case analysis.Stale != "":
		return fmt.Sprintf("The analysis is stale: %s. Call %s to renew it, or verify_changes to check the edit.", analysis.Stale, renewer)
	case r.Suggestions == nil || *r.Suggestions == 0:
		return stepAfterGathering(0)
	case tuned == nil || tuned.Stale || !tuned.Complete && len(tuned.SuggestionIDs) == 0:
		return stepAfterGathering(*r.Suggestions)
	case tuned.Unchecked:
		return "DiscoPoP's own tuner made that selection, and it neither compares results nor looks for races. Call run_auto_tuning before manage_patches."
	case slices.ContainsFunc(tuned.SuggestionIDs, func(id int) bool { return !slices.Contains(r.Applied, id) }):
		return applyStep(tuned.SuggestionIDs)
	}
	return "Tuning is done. To gain more, call explain_parallelization on a hot loop that is still serial, rewrite it, and call verify_changes."
}

func applyStep(ids project.IDs) string {
	return fmt.Sprintf(`Call manage_patches with action "apply" and suggestion_ids ["%s"].`, strings.Join(ids.Strings(), `", "`))
}
