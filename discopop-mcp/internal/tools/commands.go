package tools

import (
	"cmp"
	"context"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// commandsInput lets a tool set the project up itself.
type commandsInput struct {
	Build   string `json:"build,omitempty" desc:"Bash that builds the optimized program, run in the project's root, such as: make"`
	Run     string `json:"run,omitempty" desc:"Bash that runs it on a real input, best for 1 to 20 s, and prints or writes its results"`
	BaseCC  string `json:"base_cc,omitempty" desc:"The C compiler to time with, as $CC. Default clang"`
	BaseCXX string `json:"base_cxx,omitempty" desc:"The C++ compiler, as $CXX. Default clang++"`
}

// A configChoice is a call's way to name the configuration that it runs.
type configChoice struct {
	commandsInput
	// Given is config_name, and Fallback the name under which a run is kept without one.
	Given, Fallback string
}

// longOn is [long] for work on one configuration, which it first writes if the call has commands.
func longOn[Out interface{ Failed() bool }](ctx context.Context, s *Service, in longInput, tool string, choice configChoice, arguments any,
	work func(ctx context.Context, p *project.Project, config string) (Out, error),
) (longOutput[Out], error) {
	in.setsUp = true
	if s.AnalysisOnly && choice.commandsInput != (commandsInput{}) {
		return longOutput[Out]{}, fault.Newf("this server runs with --tools analysis, so it does not take commands").Next("Pass config_name alone.")
	}
	return long(ctx, s, in, tool, []any{choice, arguments}, func(ctx context.Context, p *project.Project) (none Out, err error) {
		config, err := choice.resolve(p)
		if err != nil {
			return none, err
		}
		return work(ctx, p, config)
	})
}

func (c configChoice) resolve(p *project.Project) (name string, err error) {
	if name = c.Given; c.Run != "" {
		name = cmp.Or(name, c.Fallback)
	} else if name == "" {
		if name, err = p.DefaultConfig(); err != nil {
			return "", err
		}
	}
	if c.commandsInput != (commandsInput{}) {
		err = p.SetUp(name, project.Commands{Build: c.Build, Run: c.Run, CC: c.BaseCC, CXX: c.BaseCXX})
	}
	if err == nil {
		_, err = p.Config(name)
	}
	return name, err
}
