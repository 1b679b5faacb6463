package tools

import (
	"context"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tuning"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
)

const verifyName = "verify_changes"

type verifyInput struct {
	trialInput
	Baseline string `json:"baseline,omitempty" maxLength:"200" desc:"A git revision. Default: the sources at the last gather_data, else HEAD"`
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
		Description: "Checks your own edits, with or without pragmas, against a baseline: the same results at several thread counts, " +
			"no data race, and the speedup. It works in copies and changes no source. It needs a configuration, but not gather_data.",
	}, s.verify)
}

func (s *Service) verify(ctx context.Context, in verifyInput) (longOutput[VerifyOutput], error) {
	const maxFiles = 50
	return long(ctx, s, in.longInput, verifyName, []any{in.request(), in.Baseline}, func(ctx context.Context, p *project.Project) (VerifyOutput, error) {
		result, err := tuning.Verify(ctx, s.Host, p, in.request(), in.Baseline)
		if err != nil {
			return VerifyOutput{}, err
		}
		out := VerifyOutput{
			header: in.success(), ConfigName: in.ConfigName, Judgement: judgementOf(result.Verdict), Figures: figuresOf(result.Verdict),
			Baseline: result.Baseline, ChangedFiles: result.Changed[:min(len(result.Changed), maxFiles)], NumChangedFiles: len(result.Changed),
		}
		switch {
		case result.Outcome != trial.Valid:
			out.Status, out.DiagnosisHint, out.NextStep = statusRejected, diagnosisHint, "Mend what the reason names, then call verify_changes again."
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
