package tools

import (
	"context"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/catalog"
	"github.com/cppmcp/cpp-mcp/pkg/window"
)

var searchCompilersTool = readOnly("search_compilers",
	`Find compiler IDs, the likeliest first: {"query":"gcc 14"}. Also says what the aliases gcc-latest, clang-latest and msvc-latest stand for.`)

type searchCompilersOutput struct {
	notices
	Aliases   []catalog.Alias            `json:"aliases"`
	Compilers *window.Page[compilerInfo] `json:"compilers,omitempty"`
}

type compilerInfo struct {
	ID                         string   `json:"id"`
	Name                       string   `json:"name"`
	Family                     string   `json:"family"`
	Version                    string   `json:"version"`
	InstructionSet             *string  `json:"instruction_set"`
	ReleaseTrack               *string  `json:"release_track"`
	SupportsOptimizationOutput *bool    `json:"supports_optimization_output"`
	Aliases                    []string `json:"aliases"`
}

func (s *service) searchCompilers(ctx context.Context, in searchInput) (out searchCompilersOutput, err error) {
	var check checker
	check.query(in)
	if err := check.err(); err != nil {
		return out, err
	}
	compilers, err := s.catalog.Compilers(ctx)
	if err != nil {
		return out, err
	}
	out.Aliases = compilers.Aliases
	out.Compilers = found(&out.notices, compilers.Search(in.Query), in, compilers.Ignored, func(c *catalog.Compiler) compilerInfo {
		return compilerInfo{
			ID: c.ID, Name: c.Name, Family: c.Family, Version: c.Version, Aliases: c.Aliases,
			InstructionSet: optional(c.InstructionSet), ReleaseTrack: optional(c.ReleaseTrack), SupportsOptimizationOutput: c.SupportsRemarks,
		}
	})
	return out, nil
}

// found pages the results of any search.
func found[T, U any](n *notices, matches []T, in searchInput, ignored int, convert func(T) U) *window.Page[U] {
	if ignored > 0 {
		n.warn(warning("metadata_items_ignored", "%d malformed or repeated entries of the backend's catalogue were ignored.", ignored))
	}
	return paged(n, matches, outputWindow{Offset: in.Offset, Limit: in.Limit}, convert)
}
