package tools

import (
	"cmp"
	"context"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/gather"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
)

const gatherName = "gather_data"

type gatherInput struct {
	longInput
	ConfigName         string   `json:"config_name" desc:"The configuration to profile. Keep its input tiny"`
	HotspotConfigNames []string `json:"hotspot_config_names,omitempty" desc:"Also measure where the time goes, on these; two sizes classify best"`
	TimeoutSeconds     int      `json:"timeout_seconds,omitempty" default:"3600" min:"1" max:"1000000" desc:"Limit of each step"`
	ExplorerSeconds    *int     `json:"explorer_seconds,omitempty" min:"0" max:"1000000" desc:"Limit of DiscoPoP's explorer, the slowest step; 0 skips it. This server's own verdicts and suggestions need none"`
	Force              bool     `json:"force,omitempty" desc:"Rerun steps whose results are current"`
}

type gatherOutput struct {
	header
	advice
	Warning          string       `json:"warning,omitempty"`
	Cancelled        bool         `json:"cancelled,omitempty"`
	SuggestionsFound *int         `json:"suggestions_found,omitempty"`
	HotspotsEnabled  bool         `json:"hotspot_detection_enabled"`
	Steps            gather.Steps `json:"steps"`
}

func (s *Service) gatherTool() mcptool.Tool {
	return mcptool.New(mcptool.Definition{
		Name: gatherName, Idempotent: true,
		Description: "Profiles every memory access of one tiny run with DiscoPoP, and makes OpenMP suggestions. get_data_dependencies and get_side_effects " +
			"need it; to make a program faster, profile_program is quicker. Builds in place, then rebuilds without instrumentation. Skips steps whose results are current.",
	}, s.gather)
}

func (s *Service) gather(ctx context.Context, in gatherInput) (longOutput[gatherOutput], error) {
	request := gather.Request{
		Config: in.ConfigName, HotspotConfigs: in.HotspotConfigNames, StepTimeout: seconds(in.TimeoutSeconds), Force: in.Force, DiscoPoP: s.DiscoPoP,
		ExplorerTimeout: seconds(*cmp.Or(in.ExplorerSeconds, &in.TimeoutSeconds)),
	}
	return long(ctx, s, in.longInput, gatherName, request, func(ctx context.Context, p *project.Project) (gatherOutput, error) {
		report, err := gather.Gather(ctx, s.Host, p, request)
		out := gatherOutput{
			header: in.success(), Warning: strings.Join(report.Warnings, " "),
			HotspotsEnabled: len(in.HotspotConfigNames) > 0, Steps: report.Steps,
		}
		if err != nil {
			out.Status, out.advice, out.Cancelled = statusError, adviceFor(err), ctx.Err() != nil
			return out, nil
		}
		if report.Steps.PatternDetection.Status == gather.Failed {
			out.Status = statusPartial
		}
		out.SuggestionsFound, out.NextStep = &report.Suggestions, stepAfterGathering(report.Suggestions)
		return out, nil
	})
}

func stepAfterGathering(suggestions int) string {
	if suggestions == 0 {
		return "No loop can take a pragma as it is. Call explain_parallelization on the hottest one, rewrite it, and call verify_changes."
	}
	return "Call run_auto_tuning with a configuration that runs for half a second or more."
}
