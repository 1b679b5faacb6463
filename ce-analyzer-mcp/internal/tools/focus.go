package tools

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/listing"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/notes"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
	"github.com/cppmcp/cpp-mcp/pkg/window"
)

// The bytes that a table of functions may take: beside a listing, and in place of one that was not found.
const (
	indexBytes      = 12 << 10
	shortIndexBytes = 2 << 10
)

type focused struct {
	Function string `json:"function,omitempty" maxLength:"4096" desc:"Answer about this function only: a plain, qualified or mangled name, or f(int) for an overload."`
}

// fetch compiles request. A question about one part of a listing that is too
// large to fetch is asked again without library code, which changes request.
func (s *service) fetch(ctx context.Context, request *backend.Request, wantsPart bool) (*backend.Result, error) {
	result, err := s.backend.Compile(ctx, *request)
	if !wantsPart || !errors.Is(err, backend.ErrTooLarge) || request.Filters.LibraryCode {
		return result, err
	}
	request.Filters.LibraryCode = true
	if result, err = s.backend.Compile(ctx, *request); err == nil {
		result.Warnings = append(result.Warnings, warning("library_code_filtered", "The listing was too large to fetch, so it was fetched with filters.library_code."))
	}
	return result, err
}

type functionEntry struct {
	Name string `json:"name"`
	// FirstLine counts from 1, so the window that starts there has offset FirstLine-1.
	FirstLine    int `json:"first_line"`
	Instructions int `json:"instructions"`
}

func (n *notices) index(functions []*listing.Function, offset, budget int) *window.Page[functionEntry] {
	const rowBytes = 50
	clip := n.clipper("function_name")
	return pagedByWeight(n, functions, offset, budget,
		func(f *listing.Function) int { return rowBytes + len(f.Signature) },
		func(f *listing.Function) functionEntry {
			return functionEntry{clip(f.Signature), f.FirstLine(), f.Instructions}
		})
}

// focusWarnings says why a name did not lead to one function, or what else it fits.
func focusWarnings(focus *listing.Focus, code *listing.Listing) []backend.Warning {
	var w backend.Warning
	switch {
	case focus.Function != nil && len(focus.Alternatives) == 0:
		return nil
	case focus.Function != nil:
		w = warning("function_has_namesakes", "The name also fits %s. Qualify it for one of those.", signatures(focus.Alternatives))
	case len(focus.Alternatives) > 0:
		w = warning("function_ambiguous", "The name is ambiguous: it fits %s. Pass one of them as function.", signatures(focus.Alternatives))
	case len(focus.Hosts) > 0:
		w = warning("function_inlined", "The function has no code of its own: it was inlined into %s, so the answer is about the code there.", signatures(focus.Hosts))
	case len(focus.Defined) > 0:
		w = warning("function_inlined", "The source defines that name, but no instruction comes from its lines: it is unused, was optimized away, only calls other inlined functions, or has another scope or parameters. "+
			"Pass its caller, or keep it with [[gnu::used]]. The listing has %s.", signatures(code.Index()))
	default:
		w = warning("function_not_found", "No function has that name. One that a library or a macro defines may have been inlined: pass its caller. The listing has %s.", signatures(code.Index()))
	}
	return []backend.Warning{w}
}

func signatures(functions []*listing.Function) string {
	const most = 6
	if len(functions) == 0 {
		return "no functions"
	}
	var names []string
	for _, f := range functions[:min(len(functions), most)] {
		name, _ := sanitize.Truncate(f.Signature, maxSignatureBytes)
		names = append(names, name)
	}
	if more := len(functions) - most; more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, "; ")
}

// narrowDiagnostics leaves out the warnings that keep rejects, and says how many.
func narrowDiagnostics(messages []backend.Message, keep func(backend.Location) bool) ([]backend.Message, []backend.Warning) {
	kept, dropped := notes.WarningsAt(messages, keep)
	if dropped == 0 {
		return kept, nil
	}
	return kept, []backend.Warning{warning("diagnostics_narrowed", "%d warning(s) about other code were left out. Call without function and optimization_line to see them.", dropped)}
}
