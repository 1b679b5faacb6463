package tools

import (
	"context"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
)

const createConfigurationName = "create_execution_configuration"

type createConfigurationInput struct {
	projectInput
	ConfigName         string `json:"config_name" desc:"A plain name, such as small"`
	ScriptBody         string `json:"script_body" desc:"Bash that runs the built program from the project's root, such as ./prog 100"`
	ValidateScriptBody string `json:"validate_script_body,omitempty" desc:"Bash run afterwards that exits 0 if the result is right. It replaces the comparison with the sequential output"`
}

type createConfigurationOutput struct {
	header
	ConfigName         string `json:"config_name"`
	Path               string `json:"path"`
	ValidateScriptPath string `json:"validate_script_path,omitempty"`
	advice
}

func (s *Service) createConfigurationTool() mcptool.Tool {
	return mcptool.New(mcptool.Definition{
		Name: createConfigurationName, Destructive: true, Idempotent: true,
		Description: "Names one way to run the program, or overwrites it. profile_program and run_auto_tuning want one that runs 1 to 20 s, and gather_data a tiny one.",
	}, s.createConfiguration)
}

func (s *Service) createConfiguration(ctx context.Context, in createConfigurationInput) (createConfigurationOutput, error) {
	out := createConfigurationOutput{header: in.success(), ConfigName: in.ConfigName}
	if err := project.CheckName(in.ConfigName); err != nil {
		return out, err
	}
	return changing(ctx, s, in.projectInput, createConfigurationName, func(p *project.Project) (_ createConfigurationOutput, err error) {
		if out.Path, err = p.SaveScript(in.ConfigName, project.ExecuteScript, in.ScriptBody); err != nil {
			return out, err
		}
		if strings.TrimSpace(in.ValidateScriptBody) != "" {
			out.ValidateScriptPath, err = p.SaveScript(in.ConfigName, project.ValidateScript, in.ValidateScriptBody)
		}
		out.NextStep = stepAfterSetup(p)
		return out, err
	})
}
