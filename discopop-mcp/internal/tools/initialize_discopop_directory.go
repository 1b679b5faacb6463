package tools

import (
	"context"
	"fmt"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion/patch"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
)

const initializeName = "initialize_discopop_directory"

type initializeInput struct {
	projectInput
	Reset    bool   `json:"reset,omitempty" desc:"Roll back applied suggestions and delete all results; scripts and settings stay"`
	BaseCC   string `json:"base_cc,omitempty" desc:"C compiler of the plain builds. Default clang"`
	BaseCXX  string `json:"base_cxx,omitempty" desc:"Their C++ compiler. Default clang++"`
	CFlags   string `json:"cflags,omitempty" desc:"C flags of every build, such as -O2"`
	CXXFlags string `json:"cxxflags,omitempty" desc:"C++ flags of every build"`
}

type initializeOutput struct {
	header
	CreatedFiles       []string    `json:"created_files,omitzero"`
	SkippedFiles       *[]string   `json:"skipped_files,omitempty"`
	AlreadyInitialized bool        `json:"already_initialized,omitempty"`
	Reset              bool        `json:"reset,omitempty"`
	RolledBack         project.IDs `json:"rolled_back_suggestions,omitempty"`
	Warning            string      `json:"warning,omitempty"`
	advice
}

func (s *Service) initializeTool() mcptool.Tool {
	return mcptool.New(mcptool.Definition{
		Name: initializeName, Destructive: true, Idempotent: true,
		Description: "Writes a project's settings under .discopop, which profile_program does by itself. An initialized project is left as it is.",
	}, s.initialize)
}

func (s *Service) initialize(ctx context.Context, in initializeInput) (initializeOutput, error) {
	out := initializeOutput{header: in.success()}
	p, err := project.Open(in.ProjectPath)
	if err != nil {
		return out, err
	}
	if in.Reset && !project.Exists(p.Dir) {
		out.Reset, out.advice = true, advice{"There was nothing to reset.", setupStep(p)}
		return out, nil
	}
	return locked(ctx, s, p, initializeName, func() (initializeOutput, error) {
		if in.Reset {
			return reset(p, out)
		}
		compilers := project.Compilers{CC: in.BaseCC, CXX: in.BaseCXX, CFlags: in.CFlags, CXXFlags: in.CXXFlags}
		created, skipped, err := p.Initialize(compilers)
		if len(created) > 0 {
			out.CreatedFiles, out.SkippedFiles = created, new(append([]string{}, skipped...))
		} else if out.AlreadyInitialized = true; compilers != (project.Compilers{}) {
			out.Warning = "The settings exist, so the given compilers and flags were not used. Put flags in the build script instead."
		}
		out.NextStep = stepAfterSetup(p)
		return out, err
	})
}

func reset(p *project.Project, out initializeOutput) (initializeOutput, error) {
	if state := patch.Load(p); len(state.Applied) > 0 {
		outcome, err := state.Switch(nil)
		if err != nil {
			return out, err
		}
		if out.RolledBack = outcome.Removed; len(outcome.Applied) > 0 {
			out.Warning = fmt.Sprintf("Suggestions %s could not be rolled back, and stay in the sources as your own code.", strings.Join(outcome.Applied.Strings(), ", "))
		}
	}
	out.Reset, out.advice = true, advice{"All results were deleted. Settings and scripts were kept.", stepAfterSetup(p)}
	return out, p.Reset()
}

// setupStep is the set-up call that is still missing, if any.
func setupStep(p *project.Project) string {
	names := p.ConfigNames()
	buildable := p.HasSharedBuild()
	for _, name := range names {
		_, err := p.Config(name)
		buildable = buildable || err == nil
	}
	switch {
	case !p.Initialized():
		return "Call profile_program with build and run. To set the project up step by step, call initialize_discopop_directory."
	case !buildable:
		return "Call set_compile_script."
	case len(names) == 0:
		return "Call create_execution_configuration."
	}
	return ""
}

const stepAfterConfiguring = "Call profile_program with a configuration that has a real input. For DiscoPoP's complete profile, call gather_data with the smallest one."

func stepAfterSetup(p *project.Project) string {
	if step := setupStep(p); step != "" {
		return step
	}
	return stepAfterConfiguring
}
