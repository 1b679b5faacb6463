package tools

import (
	"context"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
)

var createShortlinkTool = mcptool.Definition{
	Name: "create_shortlink", OpenWorld: true,
	Description: "Publish one C++ source with 1 to 6 compiler settings as a Compiler Explorer link. " +
		"It is public, permanent and cannot be deleted: use it only when the user wants to share this code, and never with secrets.",
}

type createShortlinkInput struct {
	Source              string          `json:"source" minLength:"1" desc:"The C++ text. Up to 128 KiB."`
	Compilers           []shortlinkPane `json:"compilers,omitempty" minItems:"1" maxItems:"6" default:"[{\"compiler\":\"gcc-latest\"}]"`
	ValidateCompilation bool            `json:"validate_compilation,omitzero" default:"true" desc:"Store nothing unless every setting compiles."`
}

type shortlinkPane struct {
	Compiler string `json:"compiler,omitempty" default:"gcc-latest"`
	buildOptions
}

type createShortlinkOutput struct {
	ShortlinkID          string `json:"shortlink_id"`
	URL                  string `json:"url"`
	CompilationValidated bool   `json:"compilation_validated"`
	notices
	Compilers []paneValidation `json:"compilers"`
}

type paneValidation struct {
	Compiler    compilerIdentity `json:"compiler"`
	Status      string           `json:"status"`
	ExitCode    *int             `json:"exit_code"`
	Fingerprint *string          `json:"fingerprint"`
}

func (in createShortlinkInput) check() ([]choice, error) {
	var check checker
	check.source("source", in.Source, nil)
	choices := make([]choice, len(in.Compilers))
	for i, pane := range in.Compilers {
		choices[i] = choice{pane.Compiler, pane.buildOptions}
		check.choice(item("compilers", i)+".", choices[i])
		for j, argument := range pane.CompilerArguments {
			check.printable(item(item("compilers", i)+".compiler_arguments", j), argument)
		}
	}
	return choices, check.err()
}

func (s *service) createShortlink(ctx context.Context, in createShortlinkInput) (out createShortlinkOutput, err error) {
	site, err := s.site("shortlinks need")
	if err != nil {
		return out, err
	}
	choices, err := in.check()
	if err != nil {
		return out, err
	}
	targets, err := s.resolve(ctx, choices...)
	if err != nil {
		return out, err
	}
	panes := make([]backend.Configuration, len(targets))
	for i, t := range targets {
		panes[i] = t.Configuration
		out.Compilers = append(out.Compilers, paneValidation{Compiler: t.identity, Status: "not_run"})
		out.warn(t.warnings...)
	}
	if in.ValidateCompilation {
		err := concurrently(ctx, len(panes), func(ctx context.Context, i int) error {
			return s.validate(ctx, backend.Request{Configuration: panes[i], Source: in.Source, SkipAssembly: true}, i, &out.Compilers[i])
		})
		if err != nil {
			return out, err
		}
	}
	link, err := site.CreateLink(ctx, in.Source, panes)
	if err != nil {
		return out, err
	}
	if link.Proxied {
		out.warn(warning("shortlink_origin_differs", "The backend named another address for this link, as it does behind a proxy. url uses the configured one."))
	}
	out.ShortlinkID, out.URL, out.CompilationValidated = link.ID, link.URL, in.ValidateCompilation
	return out, nil
}

func (s *service) validate(ctx context.Context, request backend.Request, index int, validation *paneValidation) error {
	result, err := s.backend.Compile(ctx, request)
	if err != nil {
		return err
	}
	const next = "Call compile_cpp for the diagnostics, or set validate_compilation to false to share it as it is."
	if result.TimedOut {
		return fault.Newf("validation timed out with compilers[%d] (%s), so nothing was stored", index, request.CompilerID).Next(next)
	} else if !result.Succeeded() {
		return fault.Newf("validation failed with compilers[%d] (%s, exit code %d), so nothing was stored", index, request.CompilerID, result.ExitCode).Next(next)
	}
	validation.Status, validation.ExitCode, validation.Fingerprint = statusSuccess, &result.ExitCode, new(s.backend.Fingerprint(request))
	return nil
}
