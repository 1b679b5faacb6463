package tools

import (
	"cmp"
	"slices"
	"time"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/listing"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

// withoutProject takes the parameters that name the user's files out of a schema, so that a call with one is refused.
func withoutProject(schema *mcptool.Schema) {
	schema.Properties = slices.DeleteFunc(schema.Properties, func(p mcptool.Property) bool {
		if p.Name == "cases" {
			withoutProject(p.Schema.Items)
		}
		return p.Name == "path" || p.Name == "unit" || p.Name == "revision"
	})
}

// withProject frees the parameters that a compilation database can stand in for.
func withProject(schema *mcptool.Schema) {
	schema.Required = slices.DeleteFunc(schema.Required, func(name string) bool { return name == "source" || name == "compiler" })
	for _, p := range schema.Properties {
		switch p.Name {
		case "cases":
			withProject(p.Schema.Items)
		case "compiler":
			p.Schema.Default, p.Schema.Description = nil, p.Schema.Description+" Default with path: the project's."
		case "compiler_arguments":
			p.Schema.Description += " With path, they follow the project's."
		case "ignore_label_numbers":
			p.Schema.Default, p.Schema.Description = nil, p.Schema.Description+" Default: true with path."
		}
	}
}

// buildInfo says how a project's file was compiled.
type buildInfo struct {
	Unit     string `json:"unit"`
	Database string `json:"database,omitempty"`
	Language string `json:"language"`
	Flags    string `json:"flags"`
}

func describeBuild(unit *backend.Unit) *buildInfo {
	const maxFlagBytes = 400
	if unit == nil {
		return nil
	}
	// Include directories and warnings are most of a command, and say least about its code.
	flags, _ := sanitize.Truncate(sanitize.Line(backend.JoinArguments(project.CodeFlags(unit.Flags))), maxFlagBytes)
	return &buildInfo{sanitize.Line(unit.FileName), sanitize.Line(unit.DatabaseName), unit.Language, flags}
}

// compilerFor is the caller's choice, or else the project's, or else the tool's default.
func compilerFor(chosen string, unit *backend.Unit, fallback string) string {
	if unit != nil {
		chosen = cmp.Or(chosen, unit.CompilerID)
	}
	return cmp.Or(chosen, fallback)
}

// request is the start of a request for the bundle, or for one of its path's units.
func (b sourceBundle) request(t target, unit *backend.Unit) backend.Request {
	return backend.Request{Configuration: t.Configuration, Source: b.Source, Files: b.files(), Unit: unit}
}

// sourcesOf returns the text of the user's files that a request compiled.
func sourcesOf(request backend.Request, result *backend.Result) backend.Sources {
	if request.Unit != nil {
		return result.Sources
	}
	sources := backend.Sources{"": request.Source}
	for _, file := range request.Files {
		sources[file.Path] = file.Content
	}
	return sources
}

// attempt is what came of asking a question of one unit.
type attempt struct {
	// results are those of its compilations. One is nil if there was none.
	results []*backend.Result
	// open says that another unit could tell more, as when this one does not use the function.
	open    bool
	notices *notices
}

// missed reports that the unit compiled without reading the file that was asked about.
func (a attempt) missed() bool {
	return !slices.ContainsFunc(a.results, func(r *backend.Result) bool {
		if r == nil || r.Sources == nil {
			return true
		}
		_, read := r.Sources[""]
		return read
	})
}

// The units of a header that one call may try. Times are those of the first compilation, so a repeated call stops where the first did.
const (
	mostUnits   = 8
	unitsBudget = 20 * time.Second
)

// overUnits asks a question of pasted source, or of the units that hold a project's file until one answers it.
func overUnits[T any](s *service, b sourceBundle, function string, ask func(*backend.Unit) (*T, attempt, error)) (*T, error) {
	if b.Path == "" {
		out, _, err := ask(nil)
		return out, err
	}
	units, err := s.project.Units(b.Path, b.Unit, listing.PlainName(function))
	if err != nil {
		return nil, err
	}
	var best *T
	var chosen attempt
	var spent time.Duration
	var tried, others []string
	for i, unit := range units {
		if best != nil && (!chosen.open || unit.Alone() || spent > unitsBudget || len(tried) == mostUnits) {
			if !unit.Alone() {
				others = append(others, unit.FileName)
			}
			continue
		}
		out, a, err := ask(&unit)
		if err != nil {
			return nil, err
		}
		for _, result := range a.results {
			if result != nil {
				spent += result.Elapsed
			}
		}
		// A failure settles the first attempt, but must not displace an answer.
		failed := slices.ContainsFunc(a.results, func(r *backend.Result) bool { return r == nil || !r.Succeeded() })
		if missed := a.missed(); missed && best == nil && i == len(units)-1 {
			a.notices.warn(warning("path_not_included", "%s does not include path, so this answer is not about that file. Leave unit out, or name another.", sanitize.Line(unit.FileName)))
		} else if missed || failed && (best != nil || unit.Guessed) {
			continue
		}
		a.notices.warn(unit.Warnings...)
		if tried = append(tried, unit.FileName); best == nil || !a.open {
			best, chosen = out, a
		}
	}
	if len(tried) > 1 && chosen.open {
		chosen.notices.warn(warning("units_tried", "The answer is the same through each of: %s.", project.Few(tried)))
	}
	if len(others) > 0 {
		chosen.notices.warn(warning("other_units", "A header has code only where a unit uses it, and other units may use more of it. Pass one as unit: %s.", project.Few(others)))
	}
	return best, nil
}
