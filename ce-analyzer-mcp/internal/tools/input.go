package tools

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

const (
	maxFileBytes     = 128 << 10
	maxBundleBytes   = 256 << 10
	maxArgumentBytes = 8 << 10
	defaultLimit     = 200
	maxProblems      = 5
	defaultCompiler  = "gcc-latest"
)

type sourceBundle struct {
	Source string        `json:"source" minLength:"1" desc:"The C++ text itself, not a path. Up to 128 KiB."`
	Path   string        `json:"path,omitempty" maxLength:"4096" desc:"A source or header in the project, in place of source. Absolute, or relative to the project's root."`
	Unit   string        `json:"unit,omitempty" maxLength:"4096" desc:"If path is a header, the source (or its .o) to compile it through. Default: one that includes it."`
	Files  []virtualFile `json:"files,omitempty" maxItems:"32" desc:"Headers that source includes. They are not compiled on their own."`
}

type virtualFile struct {
	Path    string `json:"path" minLength:"1" maxLength:"255" desc:"Relative, such as include/a.hpp."`
	Content string `json:"content"`
}

func (b sourceBundle) files() []backend.File {
	files := make([]backend.File, len(b.Files))
	for i, file := range b.Files {
		files[i] = backend.File(file)
	}
	return files
}

type buildOptions struct {
	CompilerArguments []string           `json:"compiler_arguments,omitempty" maxItems:"128" minLength:"1" desc:"One token each: [\"-O2\",\"-std=c++20\"]."`
	Libraries         []librarySelection `json:"libraries,omitempty" maxItems:"8" desc:"From search_libraries; version is its version_id."`
	Filters           *filters           `json:"filters,omitempty" desc:"True removes what a filter names; intel and demangle set the spelling."`
}

type librarySelection struct {
	ID      string `json:"id"`
	Version string `json:"version"`
}

type filters struct {
	CommentOnly bool `json:"comment_only,omitzero" default:"true"`
	Demangle    bool `json:"demangle,omitzero" default:"true"`
	Directives  bool `json:"directives,omitzero" default:"true"`
	Intel       bool `json:"intel,omitzero" default:"true"`
	Labels      bool `json:"labels,omitzero" default:"true"`
	LibraryCode bool `json:"library_code,omitzero" default:"false"`
	Trim        bool `json:"trim,omitzero" default:"false"`
	DebugCalls  bool `json:"debug_calls,omitzero" default:"false"`
}

func (f *filters) orDefault() backend.Filters {
	if f == nil {
		return backend.DefaultFilters()
	}
	return backend.Filters(*f)
}

type windowed struct {
	Window outputWindow `json:"window,omitzero" desc:"Which lines of each section to return. For the next page, set offset to its page.next_offset."`
}

type outputWindow struct {
	Offset int `json:"offset,omitzero" default:"0" min:"0"`
	Limit  int `json:"limit,omitzero" default:"200" min:"1" max:"1000"`
}

// large reports that the caller asked for more than a default answer.
func (w outputWindow) large() bool { return w.Limit > defaultLimit }

type searchInput struct {
	Query  string `json:"query,omitempty" maxLength:"200" desc:"Words that must all match. Empty lists everything."`
	Offset int    `json:"offset,omitzero" default:"0" min:"0"`
	Limit  int    `json:"limit,omitzero" default:"20" min:"1" max:"50"`
}

// checker collects what a schema cannot express. It names places and rules, never values.
type checker struct {
	problems []string
	// inProject says that the schema has left source and compiler optional.
	inProject bool
}

func (s *service) checker() checker { return checker{inProject: s.project != nil} }

func (c *checker) require(ok bool, place, rule string) {
	if !ok && len(c.problems) < maxProblems {
		c.problems = append(c.problems, place+" "+rule)
	}
}

func (c *checker) err() error {
	if len(c.problems) == 0 {
		return nil
	}
	return fault.Newf("invalid arguments: %s", strings.Join(c.problems, "; ")).Next("Correct them and call again.")
}

func item(list string, index int) string { return fmt.Sprintf("%s[%d]", list, index) }

func hasControl(text string) bool { return strings.ContainsFunc(text, unicode.IsControl) }

// printable is for text that an answer repeats.
func (c *checker) printable(place, text string) {
	c.require(!hasControl(text) && !strings.ContainsFunc(text, sanitize.Unsafe), place, "must not hold control characters")
}

func (c *checker) selector(place, id string) {
	c.require(backend.IsSelector(id), place, "must be an ID of 1 to 128 letters, digits or ._+:/-, starting with a letter or digit")
}

func (c *checker) source(place, source string, files []virtualFile) {
	total := len(source)
	for _, file := range files {
		total += len(file.Content)
	}
	c.require(len(source) <= maxFileBytes, place, "must be at most 128 KiB of UTF-8")
	c.require(total <= maxBundleBytes || len(source) > maxFileBytes, place, "and files together must be at most 256 KiB of UTF-8")
}

func (c *checker) bundle(b sourceBundle) {
	c.require((b.Source == "") != (b.Path == ""), "source or path", "is required, but not both")
	c.require(b.Path == "" || len(b.Files) == 0, "files", "goes with source, since path finds its own headers")
	c.require(b.Path != "" || b.Unit == "", "unit", "needs path")
	c.printable("path", b.Path)
	c.printable("unit", b.Unit)
	c.source("source", b.Source, b.Files)
	taken := []string{backend.MainFile}
	for i, file := range b.Files {
		place, name := item("files", i), file.Path
		c.require(len(file.Content) <= maxFileBytes, place+".content", "must be at most 128 KiB of UTF-8")
		c.require(isVirtualPath(name), place+".path", `must be a relative path with / between its parts, and no drive, control character, empty part, "." or ".."`)
		c.require(name != backend.MainFile, place+".path", "must not be "+backend.MainFile+", the name of the main source")
		c.require(!slices.Contains(taken[1:], name), place+".path", "must not be a duplicate of another path")
		c.require(!slices.ContainsFunc(taken, func(other string) bool {
			return strings.HasPrefix(name, other+"/") || strings.HasPrefix(other, name+"/")
		}), place+".path", "must not use one name for both a file and a directory")
		taken = append(taken, name)
	}
}

func isVirtualPath(name string) bool {
	hasDrive := len(name) > 1 && name[1] == ':' && unicode.IsLetter(rune(name[0]))
	return path.Clean("/"+name) == "/"+name && !hasDrive && !hasControl(name) && !strings.Contains(name, `\`)
}

func (c *checker) tokens(place string, tokens []string) {
	for i, token := range tokens {
		if strings.ContainsAny(token, "\x00\r\n") {
			c.require(false, item(place, i), "must not hold NUL or a line break")
		}
	}
}

// choice checks a configuration whose fields' places start with prefix.
func (c *checker) choice(prefix string, chosen choice) {
	if chosen.compiler != "" || !c.inProject {
		c.selector(prefix+"compiler", chosen.compiler)
	}
	c.tokens(prefix+"compiler_arguments", chosen.CompilerArguments)
	c.require(len(backend.JoinArguments(chosen.CompilerArguments)) <= maxArgumentBytes, prefix+"compiler_arguments", "must be at most 8 KiB once quoted and joined")
	for i, library := range chosen.Libraries {
		place := item(prefix+"libraries", i)
		c.selector(place+".id", library.ID)
		c.selector(place+".version", library.Version)
		c.require(!slices.ContainsFunc(chosen.Libraries[:i], func(l librarySelection) bool { return l.ID == library.ID }),
			place+".id", "must not be a duplicate of another library")
	}
}

func (c *checker) query(in searchInput) {
	c.require(!hasControl(in.Query), "query", "must not hold control characters")
}
