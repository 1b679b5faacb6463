package tools

import (
	"context"
	"fmt"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/scaling"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/summary"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/gather"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
)

const (
	profileName = "profile_program"
	// profileConfig is the configuration that a call with commands and no config_name writes.
	profileConfig = "main"
	// profileAnswerBytes keeps the answer under 8 KB.
	profileAnswerBytes = 7600
)

type profileInput struct {
	longInput
	commandsInput
	ConfigName     string `json:"config_name,omitempty" desc:"A configuration to profile, or the name to keep build and run under"`
	RunSeconds     int    `json:"run_seconds,omitempty" default:"30" min:"1" max:"100000" desc:"Profile only this much of a longer run"`
	TimeoutSeconds int    `json:"timeout_seconds,omitempty" default:"3600" min:"1" max:"1000000" desc:"Limit of the whole call"`
	Force          bool   `json:"force,omitempty" desc:"Profile again though no source changed, as for new input data"`
}

// ProfileOutput is profile_program's answer. Its files are relative to the project's root, and a share is a part of the run time.
type ProfileOutput struct {
	header
	advice
	Races       []Race              `json:"races,omitempty"`
	ConfigName  string              `json:"config_name"`
	Runtime     float64             `json:"runtime"`
	Samples     int                 `json:"samples"`
	Cores       int                 `json:"cores"`
	Suggestions int                 `json:"suggestions"`
	Scaling     *scaling.Accounting `json:"scaling,omitempty"`
	Loops       []HotLoop           `json:"hot_loops"`
	Functions   []HotFunction       `json:"functions"`
	Calls       []summary.Call      `json:"library_calls,omitempty"`
	Waiting     float64             `json:"waiting_share,omitempty"`
	Truncated   string              `json:"truncated,omitempty"`
	Warnings    []string            `json:"warnings,omitempty"`
	PprofFile   string              `json:"pprof_file"`
}

func (s *Service) profileTool() mcptool.Tool {
	return mcptool.New(mcptool.Definition{
		Name: profileName, Idempotent: true,
		Description: "Start here. Builds a copy of the project, samples the optimized program on its real input, probes the hot loops for dependences, " +
			"and writes OpenMP suggestions. Answers with each hot loop's share of the time, verdict, blockers and possible gain. " +
			"For a program that has OpenMP, it also says why it does not scale. " +
			"Pass build and run; no other set-up is needed. Takes about three builds and five runs, and changes no source.",
	}, s.profile)
}

func (s *Service) profile(ctx context.Context, in profileInput) (longOutput[ProfileOutput], error) {
	request := gather.ProfileRequest{RunLimit: seconds(in.RunSeconds), Timeout: seconds(in.TimeoutSeconds), Force: in.Force}
	choice := configChoice{in.commandsInput, in.ConfigName, profileConfig}
	return longOn(ctx, s, in.longInput, profileName, choice, request, func(ctx context.Context, p *project.Project, config string) (ProfileOutput, error) {
		request.Config = config
		if err := gather.Profile(ctx, s.Host, p, request); err != nil {
			return ProfileOutput{}, err
		}
		out := ProfileOutput{header: in.success(), ConfigName: config, PprofFile: project.DirName + "/" + summary.PprofFile}
		return out, out.describe(p)
	})
}

func (out *ProfileOutput) describe(p *project.Project) error {
	const maxFunctions, maxCalls, maxWarnings = 6, 4, 4
	run, err := summary.Load(p, p.Record(project.SampleStage))
	if err != nil {
		return err
	}
	analysis, err := suggestion.Analyze(p)
	if err != nil {
		return err
	}
	offered, err := suggestion.Load(p)
	if err != nil {
		return err
	}
	out.Runtime, out.Samples, out.Cores, out.Waiting, out.Suggestions = round(run.Seconds), run.Samples, run.Cores, hundredths(run.Waiting), len(offered)
	out.Warnings = firstOf(slices.Concat(run.Warnings, analysis.Warnings), maxWarnings)
	hot := newHotLoops(p, run, analysis, offered)
	for i, f := range run.Functions {
		if entry := hot.function(f); i < maxFunctions || len(out.Functions) < maxFunctions+2 && (entry.Suggestions != nil || entry.NoRewrite != "") {
			out.Functions = append(out.Functions, entry)
		}
	}
	for _, c := range firstOf(run.Calls, maxCalls) {
		c.File, c.Function, c.Share = relative(p, c.File), shortName(c.Function), hundredths(c.Share)
		out.Calls = append(out.Calls, c)
	}
	out.advice = hot.advice()
	accounting, _, err := suggestion.Account(p, analysis)
	if err != nil {
		return err
	}
	if out.Scaling = briefAccounting(p, accounting, profileAnswerBytes*2/5); out.Scaling != nil {
		out.advice = scalingAdvice(out.Scaling, len(offered))
	}
	if races, first := racesIn(p, analysis); races != nil {
		out.Races, out.advice = races, first
	}
	out.Loops, out.Functions = orEmpty(hot.list(profileAnswerBytes-encodedSize(out))), orEmpty(out.Functions)
	if cut := len(hot.loops) - len(out.Loops); cut > 0 || len(run.Functions) > len(out.Functions) {
		out.Truncated = fmt.Sprintf("These are %d of %d hot loops and %d of %d functions. get_hotspots lists all, and explain_parallelization has all blockers of a loop.",
			len(out.Loops), len(hot.loops), len(out.Functions), len(run.Functions))
	}
	return nil
}
