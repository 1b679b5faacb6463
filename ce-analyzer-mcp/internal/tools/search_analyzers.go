package tools

import (
	"context"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/catalog"
	"github.com/cppmcp/cpp-mcp/pkg/window"
)

var searchAnalyzersTool = readOnly("search_analyzers",
	"Find analyzer IDs for analyze_cpp, and what the aliases clang-tidy, iwyu, llvm-mca, osaca and pvs-studio stand for.")

type searchAnalyzersInput struct {
	searchInput
	Compiler *string `json:"compiler,omitempty" desc:"An ID or alias, to learn which analyzers work with it."`
}

type searchAnalyzersOutput struct {
	notices
	Compiler  *compilerIdentity          `json:"compiler"`
	Aliases   []catalog.Alias            `json:"aliases"`
	Analyzers *window.Page[analyzerInfo] `json:"analyzers,omitempty"`
}

type analyzerInfo struct {
	ID                 string   `json:"id"`
	Name               string   `json:"name"`
	Kind               *string  `json:"kind"`
	Aliases            []string `json:"aliases"`
	CompilerCompatible *bool    `json:"compiler_compatible"`
}

func (s *service) searchAnalyzers(ctx context.Context, in searchAnalyzersInput) (out searchAnalyzersOutput, err error) {
	var check checker
	check.query(in.searchInput)
	if in.Compiler != nil {
		check.selector("compiler", *in.Compiler)
	}
	if err := check.err(); err != nil {
		return out, err
	}
	var compiler *catalog.Compiler
	if in.Compiler != nil {
		targets, err := s.resolve(ctx, choice{compiler: *in.Compiler})
		if err != nil {
			return out, err
		}
		compiler, out.Compiler = targets[0].compiler, &targets[0].identity
	}
	analyzers, err := s.catalog.Analyzers(ctx)
	if err != nil {
		return out, err
	}
	out.Aliases = analyzers.Aliases(compiler)
	out.Analyzers = found(&out.notices, analyzers.Search(in.Query), in.searchInput, 0, func(a *catalog.Analyzer) analyzerInfo {
		info := analyzerInfo{ID: a.ID, Name: a.Name, Kind: optional(a.Kind), Aliases: []string{a.Alias}}
		if compiler != nil {
			info.CompilerCompatible = new(a.RunsWith(compiler))
		}
		return info
	})
	return out, nil
}
