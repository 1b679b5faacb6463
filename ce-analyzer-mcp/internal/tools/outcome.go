package tools

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/listing"
	"github.com/cppmcp/cpp-mcp/pkg/window"
)

const (
	statusSuccess  = "success"
	statusFailed   = "failed"
	statusTimedOut = "timed_out"
	statusError    = "error"
)

// outcome is what every tool that compiles says about one compilation.
type outcome struct {
	Status string `json:"status"`
	// ExitCode is nil only for a comparison's case that got no result.
	ExitCode         *int             `json:"exit_code"`
	TimedOut         bool             `json:"timed_out"`
	Compiler         compilerIdentity `json:"compiler"`
	Fingerprint      string           `json:"fingerprint"`
	BackendTruncated *bool            `json:"backend_truncated"`
	CacheEligible    *bool            `json:"cache_eligible"`
	CacheHit         *bool            `json:"cache_hit"`
}

func (s *service) newOutcome(t target, request backend.Request, result *backend.Result) outcome {
	o := outcome{Status: statusError, Compiler: t.identity, Fingerprint: s.backend.Fingerprint(request)}
	if result == nil {
		return o
	}
	o.Status, o.ExitCode, o.TimedOut = statusFailed, &result.ExitCode, result.TimedOut
	o.BackendTruncated, o.CacheEligible, o.CacheHit = result.Truncated, result.CacheEligible, result.CacheHit
	if result.TimedOut {
		o.Status = statusTimedOut
	} else if result.Succeeded() {
		o.Status = statusSuccess
	}
	return o
}

var urlInclude = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`#\s*include\s*["<]https?://`) })

// explain adds to the backend's warnings what a reader could not tell from the diagnostics.
func explain(t target, request backend.Request, result *backend.Result) []backend.Warning {
	warnings := slices.Concat(t.warnings, result.Warnings)
	add := func(code, format string, args ...any) { warnings = append(warnings, warning(code, format, args...)) }
	if result.Truncated != nil && *result.Truncated {
		add("backend_output_truncated", "The compiler printed more than the backend keeps. Limit its output, as with -fmax-errors=5 (gcc) or -ferror-limit=5 (clang).")
	}
	// A catalogue says nothing about an output that a compiler lacks, and the backend then ignores the request for it.
	if result.Succeeded() && listing.HasCode(result.Assembly) && (request.StackUsage && len(result.StackUsage) == 0 || request.IR && len(result.IR) == 0) {
		add("output_unavailable", "The backend returned no stack usage or no IR for this compiler. Try clang-latest.")
	}
	switch {
	case result.TimedOut:
		add("compile_timed_out", "The compiler was stopped at the backend's time limit. Send less code, or look for endless constant evaluation or template recursion. For the local backend, the user can raise CE_LOCAL_TIMEOUT_SECONDS.")
	case !result.Succeeded():
		if urlInclude().MatchString(request.Source) || slices.ContainsFunc(request.Files, func(f backend.File) bool { return urlInclude().MatchString(f.Content) }) {
			add("url_include_unsupported", "Only Compiler Explorer's web page fetches an #include of a URL. Send the header's text in files, and include it by that path.")
		}
		if i := slices.IndexFunc(request.Arguments, func(a string) bool { return strings.HasPrefix(a, "-") && strings.Contains(a, " -") }); i >= 0 {
			add("arguments_not_split", "compiler_arguments[%d] seems to hold several flags. Give each its own array item.", i)
		}
	case request.SkipAssembly:
	case result.NoAssembly != "":
		add("assembly_unavailable", "There is no listing: %s. Drop flags such as -fsyntax-only; for a listing that is too large, compile less code or set filters.library_code.", result.NoAssembly)
	case defersCode(request, result), !listing.HasCode(result.Assembly):
		add("no_code_emitted", "%s", noCodeReason(request, result))
	}
	return warnings
}

// defersCode reports a compilation that left code generation to the linker.
func defersCode(request backend.Request, result *backend.Result) bool {
	for _, argument := range slices.Backward(request.Arguments) {
		if name, _, _ := strings.Cut(argument, "="); name == "-flto" || name == "-fno-lto" {
			return name == "-flto" && (listing.IsIR(result.Assembly) || !listing.HasCode(result.Assembly))
		}
	}
	return false
}

func noCodeReason(request backend.Request, result *backend.Result) string {
	if defersCode(request, result) {
		return "With -flto the listing holds no machine code, since that is generated when linking. Add -fno-lto to see this file's code."
	}
	return "The source compiled but emitted no code: inline, static and constexpr functions and templates have none until something uses them. " +
		"Remove inline or static, instantiate the template, or call it from an ordinary function."
}

type diagnosticLine struct {
	Stream        string       `json:"stream"`
	Text          string       `json:"text"`
	TextTruncated bool         `json:"text_truncated,omitempty"`
	Tag           *backend.Tag `json:"tag,omitempty"`
}

func (n *notices) diagnostics(messages []backend.Message, w outputWindow) *window.Page[diagnosticLine] {
	clip := n.clipper("diagnostic_text")
	return paged(n, messages, w, func(m backend.Message) diagnosticLine {
		line := diagnosticLine{Stream: m.Stream}
		line.Text, line.TextTruncated = n.clip("diagnostic_text", m.Text)
		if m.Tag != nil {
			tag := *m.Tag
			tag.File, tag.Text, tag.Flow = clip(tag.File), clip(tag.Text), slices.Clone(tag.Flow)
			for i, step := range tag.Flow {
				tag.Flow[i].File, tag.Flow[i].Text = clip(step.File), clip(step.Text)
			}
			if tag.Link != nil {
				tag.Link = &backend.TagLink{Text: clip(tag.Link.Text), URL: tag.Link.URL}
			}
			line.Tag = &tag
		}
		return line
	})
}

type sourceLocation struct {
	File       string `json:"file,omitempty"`
	Line       int    `json:"line"`
	Column     int    `json:"column,omitempty"`
	MainSource *bool  `json:"main_source,omitempty"`
}

// locator names the main source only beside other files, as Compiler Explorer does.
func locator(request backend.Request) func(backend.Location) *sourceLocation {
	naming := namingOf(request)
	return func(at backend.Location) *sourceLocation {
		if at.Line == 0 {
			return nil
		}
		location := &sourceLocation{File: at.File, Line: at.Line, Column: at.Column}
		if request.Unit != nil {
			location.File = naming.Name(at)
		} else if len(request.Files) > 0 {
			location.File, location.MainSource = naming.Name(at), new(at.File == "")
		}
		return location
	}
}

// namingOf can only name locations, not make them.
func namingOf(request backend.Request) backend.Naming {
	if request.Unit != nil {
		return backend.Naming{Main: request.Unit.PathName}
	}
	return backend.Pasted
}
