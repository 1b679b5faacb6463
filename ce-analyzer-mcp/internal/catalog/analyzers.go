package catalog

import (
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// The aliases of the supported analyzers.
const (
	ClangTidy = "clang-tidy"
	IWYU      = "iwyu"
	LLVMMCA   = "llvm-mca"
	OSACA     = "osaca"
	pvsStudio = "pvs-studio"
)

var analyzerAliases = []string{ClangTidy, IWYU, LLVMMCA, OSACA, pvsStudio}

// Analyzer is a backend's tool that is one of the supported analyzers.
type Analyzer struct {
	backend.Tool
	document
	// Alias says which analyzer it is, even where the alias does not resolve to this version.
	Alias   string
	release []int
}

// RunsWith reports whether compiler advertises the analyzer.
func (a *Analyzer) RunsWith(compiler *Compiler) bool { return slices.Contains(compiler.Tools, a.ID) }

// Analyzers is the catalogue of analyzers, by ID.
type Analyzers struct{ all []*Analyzer }

func newAnalyzers(tools []backend.Tool) *Analyzers {
	a := &Analyzers{}
	for _, tool := range tools {
		squeezed := strings.Replace(strings.Join(words(tool.ID+" "+tool.Name), ""), "includewhatyouuse", IWYU, 1)
		for _, alias := range analyzerAliases {
			if backend.IsSelector(tool.ID) && a.byID(tool.ID) == nil && strings.Contains(squeezed, strings.ReplaceAll(alias, "-", "")) {
				version := findVersion(tool.Name)
				a.all = append(a.all, &Analyzer{
					Tool: tool, Alias: alias, release: parseVersion(version),
					document: newDocument(tool.ID, tool.Name, version, alias),
				})
			}
		}
	}
	slices.SortFunc(a.all, func(x, y *Analyzer) int { return strings.Compare(x.id, y.id) })
	return a
}

func (a *Analyzers) byID(id string) *Analyzer {
	if i := slices.IndexFunc(a.all, func(analyzer *Analyzer) bool { return analyzer.ID == id }); i >= 0 {
		return a.all[i]
	}
	return nil
}

// Search returns the analyzers that match query, the likeliest first.
func (a *Analyzers) Search(query string) []*Analyzer { return search(a.all, query) }

// candidates lists what selector can mean with compiler, which may be nil. An exact ID hides the alias of its name.
func (a *Analyzers) candidates(selector string, compiler *Compiler) []string {
	exact := a.byID(selector) != nil
	return a.ids(compiler, func(analyzer *Analyzer) bool { return analyzer.ID == selector || !exact && analyzer.Alias == selector })
}

func (a *Analyzers) ids(compiler *Compiler, keep func(*Analyzer) bool) []string {
	ids := []string{}
	for _, analyzer := range a.all {
		if keep(analyzer) && (compiler == nil || analyzer.RunsWith(compiler)) {
			ids = append(ids, analyzer.ID)
		}
	}
	return ids
}

// Aliases says what each alias stands for with compiler, or among all tools if compiler is nil.
func (a *Analyzers) Aliases(compiler *Compiler) []Alias {
	aliases := make([]Alias, len(analyzerAliases))
	for i, name := range analyzerAliases {
		alias := Alias{Alias: name, Status: unavailable, Candidates: []string{}}
		if ids := a.candidates(name, compiler); len(ids) == 1 {
			alias.Status, alias.ResolvedID, alias.ResolvedName = resolved, &ids[0], &a.byID(ids[0]).Name
		} else if len(ids) > 1 {
			alias.Status, alias.Candidates = ambiguous, ids
		}
		aliases[i] = alias
	}
	return aliases
}

// Resolve accepts an exact ID, or an alias that fits exactly one of compiler's tools.
func (a *Analyzers) Resolve(selector string, compiler *Compiler) (*Analyzer, error) {
	ids := a.candidates(selector, compiler)
	usable := a.ids(compiler, func(*Analyzer) bool { return true })
	const next = "Pass one of these, or call search_analyzers with the compiler."
	switch {
	case len(ids) == 1:
		return a.byID(ids[0]), nil
	case len(ids) > 1:
		return nil, fault.Newf("analyzer alias %q is ambiguous; it could be: %s", selector, listOrNone(ids)).Next(next)
	case a.byID(selector) != nil || slices.Contains(analyzerAliases, selector):
		return nil, fault.Newf("analyzer %q is unavailable with compiler %q, which supports: %s", selector, compiler.ID, listOrNone(usable)).
			Next("Choose another analyzer or compiler; search_analyzers shows what fits.")
	}
	return nil, fault.Newf("unknown analyzer %q; the nearest for compiler %q are: %s", selector, compiler.ID, listOrNone(nearest(selector, nil, usable))).Next(next)
}

// Newer lists the later versions of analyzer that compiler supports.
func (a *Analyzers) Newer(analyzer *Analyzer, compiler *Compiler) []string {
	return a.ids(compiler, func(other *Analyzer) bool {
		return other.Alias == analyzer.Alias && analyzer.release != nil && slices.Compare(other.release, analyzer.release) > 0
	})
}
