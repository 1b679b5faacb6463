package tools

import (
	"context"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

type configurationsOutput struct {
	header
	CompileScript           *string `json:"compile_script"`
	ValidationCompileScript *string `json:"validation_compile_script"`
	Settings                struct {
		Sequential project.Settings `json:"seq,omitempty"`
		Profiled   project.Settings `json:"dp,omitempty"`
	} `json:"settings"`
	Configurations []configuration `json:"configurations"`
	Truncated      bool            `json:"truncated,omitempty"`
	advice
}

type configuration struct {
	Name                    string  `json:"name"`
	ExecuteScript           *string `json:"execute_script"`
	CompileScriptOverride   *string `json:"compile_script_override"`
	ValidateScript          *string `json:"validate_script"`
	ValidationCompileScript *string `json:"validation_compile_script"`
}

func (s *Service) configurationsTool() mcptool.Tool {
	return mcptool.New(mcptool.Definition{
		Name: "get_configurations", ReadOnly: true, Idempotent: true,
		Description: "Shows the project's build scripts, compiler settings and configurations. A script that does not exist is null.",
	}, s.configurations)
}

func (s *Service) configurations(ctx context.Context, in projectInput) (configurationsOutput, error) {
	out := configurationsOutput{header: in.success()}
	p, err := s.open(ctx, in)
	if err != nil {
		return out, err
	}
	out.CompileScript, out.ValidationCompileScript = p.Script("", project.CompileScript), p.Script("", project.CompileValidateScript)
	out.NextStep = setupStep(p)
	for mode, into := range map[project.Mode]*project.Settings{project.Sequential: &out.Settings.Sequential, project.Profiled: &out.Settings.Profiled} {
		if *into, err = p.Settings(mode); err != nil && p.Initialized() {
			out.advice = adviceFor(err)
		}
	}
	for _, name := range p.ConfigDirs() {
		out.Configurations = append(out.Configurations, configuration{
			name, p.Script(name, project.ExecuteScript), p.Script(name, project.CompileScript),
			p.Script(name, project.ValidateScript), p.Script(name, project.CompileValidateScript),
		})
	}
	return out, nil
}

// Shrink halves the longest script.
func (out *configurationsOutput) Shrink(int) bool {
	const shortest = 100
	scripts := []*string{out.CompileScript, out.ValidationCompileScript}
	for _, c := range out.Configurations {
		scripts = append(scripts, c.ExecuteScript, c.CompileScriptOverride, c.ValidateScript, c.ValidationCompileScript)
	}
	longest := new("")
	for _, script := range scripts {
		if script != nil && len(*script) > len(*longest) {
			longest = script
		}
	}
	if len(*longest) < shortest {
		return false
	}
	*longest, out.Truncated = sanitize.Truncate(*longest, len(*longest)/2)
	out.Message = "The longest scripts were cut. They are whole under .discopop/project/configs."
	return true
}
