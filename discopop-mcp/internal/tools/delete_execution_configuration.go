package tools

import (
	"cmp"
	"context"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
)

const deleteConfigurationName = "delete_execution_configuration"

type deleteConfigurationInput struct {
	projectInput
	ConfigName string `json:"config_name" desc:"The configuration to delete"`
}

type deleteConfigurationOutput struct {
	header
	ConfigName string `json:"config_name"`
	Deleted    string `json:"deleted"`
	advice
}

func (s *Service) deleteConfigurationTool() mcptool.Tool {
	return mcptool.New(mcptool.Definition{
		Name: deleteConfigurationName, Destructive: true,
		Description: "Deletes a configuration and its scripts for good. Its results and recorded runs stay.",
	}, s.deleteConfiguration)
}

func (s *Service) deleteConfiguration(ctx context.Context, in deleteConfigurationInput) (deleteConfigurationOutput, error) {
	return changing(ctx, s, in.projectInput, deleteConfigurationName, func(p *project.Project) (deleteConfigurationOutput, error) {
		dir, err := p.DeleteConfig(in.ConfigName)
		next := cmp.Or(setupStep(p), "Call get_configurations to see those that are left.")
		return deleteConfigurationOutput{in.success(), in.ConfigName, dir, advice{NextStep: next}}, err
	})
}
