package tools

import (
	"context"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
)

const setCompileScriptName = "set_compile_script"

// The builds that the description suggests. The tests run each.
const (
	PlainRecipe = `$CC $CFLAGS -O2 main.c -o prog -lm`
	MakeRecipe  = `make CC="$CC" CXX="$CXX"`
	CMakeRecipe = `cmake -S . -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build`
)

type setCompileScriptInput struct {
	projectInput
	ScriptBody string `json:"script_body" desc:"Bash, run in the project's root"`
	ConfigName string `json:"config_name,omitempty" desc:"Use it for this existing configuration only, as for a size fixed at compile time"`
	Purpose    string `json:"purpose,omitempty" enum:"execute,validate" default:"execute" desc:"validate: a separate build for validate.sh"`
}

type setCompileScriptOutput struct {
	header
	Path       string     `json:"path"`
	Purpose    string     `json:"purpose"`
	ConfigName string     `json:"config_name,omitempty"`
	AppliesTo  *appliesTo `json:"applies_to,omitempty"`
	advice
}

type appliesTo struct {
	UsedBy     []string `json:"used_by"`
	IgnoredFor []string `json:"ignored_for"`
}

func (s *Service) setCompileScriptTool() mcptool.Tool {
	return mcptool.New(mcptool.Definition{
		Name: setCompileScriptName, Destructive: true, Idempotent: true,
		Description: "Sets how the project is built. One script serves every kind of build, so it must compile with $CC $CFLAGS or $CXX $CXXFLAGS, " +
			"never a fixed compiler. Examples: `" + PlainRecipe + "`, `" + MakeRecipe + "`, `" + CMakeRecipe + "`. No cleaning is needed.",
	}, s.setCompileScript)
}

func (s *Service) setCompileScript(ctx context.Context, in setCompileScriptInput) (setCompileScriptOutput, error) {
	return changing(ctx, s, in.projectInput, setCompileScriptName, func(p *project.Project) (out setCompileScriptOutput, err error) {
		out = setCompileScriptOutput{header: in.success(), Purpose: in.Purpose, ConfigName: in.ConfigName}
		if in.ConfigName != "" {
			if err := p.CheckConfig(in.ConfigName); err != nil {
				return out, err
			}
		}
		name := project.CompileScript
		if in.Purpose == "validate" {
			name, out.AppliesTo = project.CompileValidateScript, validationUsers(p, in.ConfigName)
		}
		out.Path, err = p.SaveScript(in.ConfigName, name, in.ScriptBody)
		out.NextStep = stepAfterSetup(p)
		return out, err
	})
}

// validationUsers sorts the configurations that a validation build is meant for by whether they have a use for it.
func validationUsers(p *project.Project, only string) *appliesTo {
	users := &appliesTo{UsedBy: []string{}, IgnoredFor: []string{}}
	for _, name := range p.ConfigNames() {
		switch {
		case name != only && (only != "" || p.Script(name, project.CompileValidateScript) != nil):
		case p.Script(name, project.ValidateScript) != nil:
			users.UsedBy = append(users.UsedBy, name)
		default:
			users.IgnoredFor = append(users.IgnoredFor, name)
		}
	}
	return users
}
