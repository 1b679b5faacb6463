package tools

import (
	"context"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tune"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
)

const verifyName = "verify_changes"

type verifyInput struct {
	trialInput
	commandsInput
	Baseline string `json:"baseline,omitempty" maxLength:"200" desc:"A git revision. Default: the sources as last profiled, else HEAD"`
}

// VerifyOutput is verify_changes' answer.
type VerifyOutput struct {
	header
	ConfigName string `json:"config_name"`
	*Judgement
	advice
	Baseline        string   `json:"baseline"`
	ChangedFiles    []string `json:"changed_files"`
	NumChangedFiles int      `json:"num_changed_files"`
	Figures
	DiagnosisHint string `json:"diagnosis_hint,omitempty"`
}

func (s *Service) verifyTool() mcptool.Tool {
	return mcptool.New(mcptool.Definition{
		Name: verifyName, Idempotent: true,
		Description: "Checks your own edits, with or without pragmas, against a baseline: the same results, no data race, memory error or " +
			"undefined behaviour, that the changed lines ran, and the speedup. It works in copies and changes no source. " +
			"Give build and run unless the project has a configuration, and also_run for other inputs.",
	}, s.verify)
}

func (s *Service) verify(ctx context.Context, in verifyInput) (longOutput[VerifyOutput], error) {
	const maxFiles = 50
	choice, edit := configChoice{in.commandsInput, in.ConfigName, "verify"}, tune.Edit{Revision: in.Baseline, SameBuild: in.Baseline != "" && in.Build != ""}
	return longOn(ctx, s, in.longInput, verifyName, choice, []any{in.request(""), edit}, func(ctx context.Context, p *project.Project, config string) (VerifyOutput, error) {
		result, err := tune.Verify(ctx, s.Host, p, in.request(config), edit)
		if err != nil {
			return VerifyOutput{}, err
		}
		out := VerifyOutput{
			header: in.success(), ConfigName: config, Judgement: judgementOf(result.Verdict), Figures: figuresOf(result.Verdict),
			Baseline: result.Baseline, ChangedFiles: result.Changed[:min(len(result.Changed), maxFiles)], NumChangedFiles: len(result.Changed),
		}
		switch {
		case result.Outcome != trial.Valid:
			out.Status = statusRejected
			out.NextStep, out.DiagnosisHint = refusal(result.Verdict, "Fix what the reason names, then call verify_changes again.")
		case len(result.Edited) > 0:
			out.Status, out.NextStep = statusPartial, "The sources changed during the call. Call verify_changes again."
		case result.Speed.Faster:
			out.advice = advice{describeSpeed(result.Verdict), "Keep the change. Pragmas need -fopenmp in your own build."}
		default:
			out.advice = advice{describeSpeed(result.Verdict), "If it was meant to gain speed, revert it or try a hotter loop."}
		}
		return out, nil
	})
}
