package project

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

const makeDatabase = "To make one, run `cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON` or `bear -- make` in the project; a build directory elsewhere needs its own --project-root."

// Units implements backend.Project, apart from choosing an installed compiler.
// The last unit of a header is the header itself, for when no other includes it.
func (p *Project) Units(path, through, function string) ([]backend.Unit, error) {
	file, err := p.Find("path", path)
	if err != nil {
		return nil, err
	}
	compiled, object := file, ""
	if filepath.Ext(through) == ".o" {
		object = through
	} else if through != "" {
		if compiled, err = p.Find("unit", through); err != nil {
			return nil, err
		}
	}
	var entries []*entry
	var unread []backend.Warning
	for _, db := range p.databases(compiled) {
		if entries = append(entries, db.entries...); db.problem != nil {
			unread = append(unread, backend.Warning{Code: "database_unreadable", Message: sanitize.Line(fmt.Sprintf(
				"%s was not used: %s. Generate it again.", p.nameOf(db), db.problem))})
		}
	}
	if object != "" {
		entries = slices.DeleteFunc(entries, func(e *entry) bool {
			c, _ := p.readCommand(e) // One that cannot be read has no output.
			return c.output != object
		})
		if len(entries) == 0 {
			return nil, fault.Newf("no command in %s writes the object file that unit names", databaseName).Next("Pass a source file, or an object file as the database spells it.")
		}
		compiled = entries[0].path
	}
	units, err := p.choose(file, compiled, function, entries)
	for i := range units {
		units[i].Warnings = append(units[i].Warnings, unread[:min(len(unread), 2)]...)
	}
	return units, err
}

func (p *Project) nameOf(db *database) string {
	return filepath.Join(p.Name(filepath.Dir(db.path)), databaseName)
}

func (p *Project) choose(file, compiled, function string, entries []*entry) ([]backend.Unit, error) {
	if i := slices.IndexFunc(entries, func(e *entry) bool { return e.path == compiled }); i >= 0 {
		unit, err := p.unit(file, entries[i])
		unit.Warnings = append(unit.Warnings, p.otherCommands(unit, entries[i], entries[i+1:])...)
		return []backend.Unit{unit}, err
	}
	entries = likeliestFirst(compiled, entries)
	var units []backend.Unit
	if compiled == file {
		found := p.includers(file, function, entries)
		guessed := len(found) == 0 && !isSource(file)
		if guessed { // An #include of a macro cannot be followed by reading.
			found = entries[:min(len(entries), 1)]
		}
		for _, e := range found {
			if unit, err := p.unit(file, e); err == nil {
				unit.Guessed = guessed
				units = append(units, unit)
			}
		}
	}
	return append(units, p.unlisted(file, compiled, entries)), nil
}

// otherCommands tells of a source that one build compiles in several ways, as for a static and a shared library.
func (p *Project) otherCommands(unit backend.Unit, chosen *entry, entries []*entry) []backend.Warning {
	var objects []string
	seen := [][]string{unit.Flags}
	for _, e := range entries {
		if e.path != chosen.path || e.database != chosen.database {
			continue
		}
		if c, _ := p.readCommand(e); c.output != "" && !slices.ContainsFunc(seen, func(flags []string) bool { return slices.Equal(flags, c.flags()) }) {
			objects, seen = append(objects, c.output), append(seen, c.flags())
		}
	}
	if len(objects) == 0 {
		return nil
	}
	return []backend.Warning{{Code: "other_commands", Message: "The build also compiles this file with other flags. For those, pass the object file as unit: " + Few(objects) + "."}}
}

func (p *Project) unit(file string, e *entry) (backend.Unit, error) {
	c, err := p.readCommand(e)
	if err != nil {
		return backend.Unit{}, fault.Newf("the entry for %s in %s cannot be read: %s", sanitize.Line(p.Name(e.path)), sanitize.Line(p.nameOf(e.database)), err).
			Next("Generate the database again.")
	}
	unit := backend.Unit{
		Path: file, File: e.File, Directory: e.Directory, Language: c.languageOf(e.File), Flags: c.flags(), Compiler: c.compiler,
		PathName: p.Name(file), FileName: p.Name(e.path), DatabaseName: p.nameOf(e.database), Warnings: c.warnings,
	}
	if unit.Language != "c" && unit.Language != "c++" {
		return unit, fault.Newf("%s is not compiled as C or C++", sanitize.Line(unit.FileName)).Next("Pass a C or C++ source or header as path.")
	}
	return unit, nil
}

// unlisted compiles a file that no database lists with the flags of a neighbour, as clangd does.
func (p *Project) unlisted(file, compiled string, entries []*entry) backend.Unit {
	unit := backend.Unit{Directory: p.Of(compiled), Language: command{}.languageOf(compiled)}
	warning := backend.Warning{Code: "no_compilation_database", Message: "No usable " + databaseName + " was found, so only compiler_arguments were used. " + makeDatabase}
	for _, e := range entries {
		if like, err := p.unit(file, e); err == nil && (like.Language == unit.Language || filepath.Ext(compiled) == ".h") {
			// A file out of its place draws warnings that the build never sees, such as gcc's about #pragma once.
			unit = like
			unit.Flags = slices.DeleteFunc(like.Flags, func(flag string) bool { return strings.HasPrefix(flag, "-Werror") })
			break
		}
	}
	if unit.File != "" {
		warning = backend.Warning{Code: "not_in_database", Message: sanitize.Line(fmt.Sprintf(
			"%s is not in %s, so it was compiled by itself with the flags of %s.", p.Name(compiled), unit.DatabaseName, unit.FileName))}
	} else if len(entries) > 0 {
		warning = backend.Warning{Code: "not_in_database", Message: "No " + databaseName + " lists this file or another of its language, so only compiler_arguments were used."}
	}
	unit.Path, unit.File, unit.PathName, unit.FileName = file, compiled, p.Name(file), p.Name(compiled)
	unit.Warnings = append(unit.Warnings, warning)
	return unit
}

func isSource(file string) bool {
	return slices.Contains([]string{".c", ".cc", ".cpp", ".cxx", ".c++", ".C"}, filepath.Ext(file))
}

var testName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|[/_.-])(unit|g)?(tests?|fuzz\w*|bench\w*|examples?)([/_.-]|$)`)
})

// likeliestFirst keeps one entry for each file: a header's namesake, then the product's own sources before its tests, then the nearest.
func likeliestFirst(file string, entries []*entry) []*entry {
	stem := func(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }
	ranks := map[string][]int{}
	var kept []*entry
	for _, e := range entries {
		if ranks[e.path] != nil || strings.HasPrefix(filepath.Base(e.path), "cmake_pch.") {
			continue
		}
		rank := []int{1, 0, distance(e.path, file)}
		if stem(e.path) == stem(file) {
			rank[0] = 0
		}
		if relative, _ := filepath.Rel(filepath.Dir(file), e.path); testName().MatchString(relative) {
			rank[1] = 1
		}
		kept, ranks[e.path] = append(kept, e), rank
	}
	slices.SortStableFunc(kept, func(a, b *entry) int { return slices.Compare(ranks[a.path], ranks[b.path]) })
	return kept
}

// includers finds units that include a header. The first does not depend on function,
// so that its result serves every question that it can. Those that mention function come next.
func (p *Project) includers(header, function string, entries []*entry) []*entry {
	const most = 12
	s := scanner{project: p, includes: map[string][]include{}, resolved: map[string]string{}}
	first := slices.IndexFunc(entries, func(e *entry) bool { return s.reaches(e, header) })
	if first < 0 {
		return nil
	}
	found, rest := []*entry{entries[first]}, slices.Clone(entries[first+1:])
	if function != "" {
		silent := map[*entry]int{}
		for _, e := range rest {
			if text, _ := p.Read(e.path); !bytes.Contains(text, []byte(function)) {
				silent[e] = 1
			}
		}
		slices.SortStableFunc(rest, func(a, b *entry) int { return cmp.Compare(silent[a], silent[b]) })
	}
	for _, e := range rest {
		if len(found) < most && s.reaches(e, header) {
			found = append(found, e)
		}
	}
	return found
}

// scanner follows #include lines without regard to conditions. The compiler has the last word.
type scanner struct {
	project  *Project
	includes map[string][]include
	// resolved holds "" for a path that leads to no file in the roots.
	resolved map[string]string
}

type include struct {
	name   string
	quoted bool
}

// includeLine starts at the "#", since a search for a literal is many times faster than one for the start of a line.
var includeLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`#[ \t]*include(?:_next)?[ \t]*(["<])([^">\r\n]+)`)
})

func (s *scanner) reaches(e *entry, header string) bool {
	c, err := s.project.readCommand(e)
	if err != nil {
		return false
	}
	invocation := s.project.Invoke("", e.File, Command{e.Directory, c.flags()})
	queue, seen := invocation.Inputs, map[string]bool{}
	for i := 0; i < len(queue); i++ {
		if queue[i] == header {
			return true
		}
		for _, included := range s.includesOf(queue[i]) {
			dirs := invocation.Searched
			if included.quoted || filepath.IsAbs(included.name) {
				dirs = append([]string{filepath.Dir(queue[i])}, dirs...)
			}
			if path := s.find(dirs, included.name); path != "" && !seen[path] {
				queue, seen[path] = append(queue, path), true
			}
		}
	}
	return false
}

func (s *scanner) includesOf(path string) []include {
	includes, known := s.includes[path]
	if !known {
		text, _ := s.project.Read(path) // The compiler will say what is wrong with it.
		for _, match := range includeLine().FindAllSubmatch(text, -1) {
			includes = append(includes, include{name: string(match[2]), quoted: match[1][0] == '"'})
		}
		s.includes[path] = includes
	}
	return includes
}

func (s *scanner) find(dirs []string, name string) string {
	for _, dir := range dirs {
		path := join(dir, name)
		if _, known := s.resolved[path]; !known {
			if s.resolved[path] = ""; isRegular(path) {
				if resolved, ok := s.project.Resolve(path); ok {
					s.resolved[path] = resolved
				}
			}
		}
		if s.resolved[path] != "" {
			return s.resolved[path]
		}
	}
	return ""
}
