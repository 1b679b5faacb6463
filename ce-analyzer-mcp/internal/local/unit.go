package local

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/proc"
	"github.com/cppmcp/cpp-mcp/pkg/progress"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

const (
	// emptyFile is included before all else, which keeps both compilers from loading a
	// precompiled header. That would be out of date after an edit, and is binary input that nothing checks.
	emptyFile        = outputDir + "empty.h"
	dependenciesFile = outputDir + "output.d"
)

// projectNaming names the project's files as path takes them.
func (b *Backend) projectNaming(unit *backend.Unit) backend.Naming {
	names := map[string]string{}
	return backend.Naming{Main: sanitize.Line(unit.PathName), Of: func(path string) string {
		if names[path] == "" {
			names[path] = sanitize.Line(b.project.Name(path))
		}
		return names[path]
	}}
}

// invocation takes the paths in the caller's flags as relative to the root.
func (j job) invocation(tree string, flags ...string) project.Invocation {
	p, unit := j.backend.project, j.Unit
	return p.Invoke(tree, unit.File, project.Command{Directory: unit.Directory, Flags: flags}, project.Command{Directory: p.Of(unit.Path), Flags: j.Arguments})
}

// runUnit runs a step on a project's unit, unless it has run before on the same files.
func (j job) runUnit(ctx context.Context, s step) (product, error) {
	roots := j.backend.config.Roots
	unit := *j.Unit
	var commit *project.Commit
	if unit.Revision != "" {
		var err error
		if commit, err = roots.FindCommit(ctx, j.git, unit.Path, unit.Revision); err != nil {
			return product{}, err
		}
		unit.Revision = commit.ID
	}
	described, _ := json.Marshal([]any{s.program.path, s.arguments(nil, ""), j.Arguments, unit}) // Strings always encode.
	key := j.hideDir(string(described))
	if made, ok := j.backend.cache.get(roots, key); ok {
		made.cached = new(true)
		return made, nil
	}
	progress.Reportf(ctx, "running %s on %s", s.program.kind, sanitize.Line(unit.FileName))
	started := time.Now()
	made, inputs, err := j.runUncached(ctx, s, commit)
	if made.elapsed = time.Since(started); err == nil && made.sources != nil && made.exitCode >= 0 {
		j.backend.cache.put(roots, key, made, inputs, started)
	}
	made.cached = new(false)
	return made, err
}

// runUncached also returns the files and directories of the project that the product depends on.
func (j job) runUncached(ctx context.Context, s step, commit *project.Commit) (made product, inputs []string, err error) {
	roots, unit := j.backend.config.Roots, j.Unit
	flags, warnings, err := j.fitFlags(ctx, s)
	if err != nil {
		return made, nil, err
	}
	mirror, err := j.mirror(ctx, commit, s.edits, j.invocation("", flags...))
	if err != nil {
		return made, nil, err
	}
	invocation := j.invocation(mirror.Tree, flags...)
	flags = slices.Concat([]string{"-x", unit.Language, "-include", emptyFile}, invocation.Flags, []string{"-Wp,-MD," + dependenciesFile})
	if s.program.kind == gcc { // It would follow the mirror's links, and then look for other headers beside their targets.
		flags = append(flags, "-fno-canonical-system-headers")
	}
	var read []string
	const mostRuns = 4
	for run := 1; ; run++ {
		_ = os.Remove(j.path(dependenciesFile)) // It is there only after an earlier run.
		if made, err = j.produce(ctx, s, roots.Outermost(), flags, invocation.Source); err != nil {
			return made, nil, err
		}
		rule, _ := os.ReadFile(j.path(dependenciesFile)) // There is none after a fatal error.
		if read = parseDependencies(string(rule)); read == nil && made.exitCode == 0 && mirror.Tree != "" {
			return made, nil, fault.Newf("the compiler did not list the files that it read, so they cannot be held to this case").Next("Remove -M flags from compiler_arguments.")
		}
		stale, err := mirror.Correct(ctx, read)
		if err != nil {
			return made, nil, err
		}
		if len(stale) == 0 {
			break
		}
		if run == mostRuns {
			return made, nil, mirror.Inexact(stale)
		}
	}
	made.warnings = slices.Concat(warnings, j.unreadable(s.program, made.execution, invocation.Outside))
	inputs = slices.Concat(invocation.Searched, j.readSources(&made, mirror, read))
	for _, name := range slices.Sorted(maps.Keys(s.edits)) {
		if text, read := made.sources[name]; read && text != s.edits[name] {
			made.rewritten = append(made.rewritten, backend.File{Path: j.naming.Name(backend.Location{File: name}), Content: text})
		}
	}
	if s.program.kind == clangTidy {
		inputs = append(inputs, j.backend.tidyConfigs(j.hideDir(invocation.Source))...)
	}
	return made, inputs, nil
}

// mirror is the project itself, unless the unit asks for a revision or a replacement, or some files may be edited.
func (j job) mirror(ctx context.Context, commit *project.Commit, edits backend.Sources, invocation project.Invocation) (*project.Mirror, error) {
	roots, unit := j.backend.config.Roots, j.Unit
	replaced := map[string][]byte{}
	for name, text := range edits {
		if path, ok := roots.Resolve(filepath.Join(roots[0], cmp.Or(name, unit.PathName))); ok {
			replaced[path] = []byte(text)
		}
	}
	if unit.Replacement != "" {
		replaced[unit.Path] = []byte(unit.Replacement)
	}
	if commit == nil && len(replaced) == 0 {
		return roots.Itself(), nil
	}
	mirror, err := roots.NewMirror(ctx, j.tree(), commit, replaced, invocation)
	if err == nil && !mirror.Has(unit.Path) {
		err = fault.Newf("%s is not in revision %q", j.naming.Main, unit.Revision).Next("Name a revision that has it, or give this case the earlier text as source.")
	}
	return mirror, err
}

// readSources keeps the text of the project's files among those read, and returns the paths that the product depends on.
func (j job) readSources(made *product, mirror *project.Mirror, read []string) (inputs []string) {
	if read == nil {
		return nil
	}
	made.sources = backend.Sources{}
	var unversioned []string
	for _, named := range read {
		path, content, ok := mirror.Read(named)
		if !ok {
			continue
		}
		made.sources[j.naming.Location(path, 1, 0).File] = j.hideDir(string(content))
		if !mirror.Has(path) {
			unversioned = append(unversioned, j.naming.Of(path))
		}
		// What a commit has cannot change. The path is kept as it was named, since a link in it can.
		if j.Unit.Revision == "" || !mirror.Has(path) {
			named = strings.TrimPrefix(named, mirror.Tree)
			inputs = append(inputs, named, filepath.Dir(path))
		}
	}
	if len(unversioned) > 0 {
		made.warnings = append(made.warnings, backend.Warning{Code: "files_without_revision", Message: fmt.Sprintf(
			"The repository does not track %s. Such files, the compiler flags and the system's headers are today's, not the revision's.", project.Few(unversioned))})
	}
	return inputs
}

// unreadable explains a header that is missing only because the sandbox hides it.
func (j job) unreadable(p *program, ran execution, outside []string) []backend.Warning {
	if !slices.ContainsFunc(ran.output, func(m backend.Message) bool {
		return m.Tag != nil && strings.HasPrefix(m.Tag.Text, "fatal error") || strings.Contains(m.Text, "No such file") || strings.Contains(m.Text, "file not found")
	}) {
		return nil
	}
	message := "Only the project roots and the toolchain can be read. If the build generates the missing file, build once; if it lies elsewhere, ask the user to add its directory as a --project-root."
	if outside = slices.DeleteFunc(outside, func(dir string) bool { return project.Roots(p.policy().Read).Of(dir) != "" }); len(outside) > 0 {
		message += " These include directories are in no root: " + project.Few(outside) + "."
	}
	return []backend.Warning{{Code: "file_unavailable", Message: message}}
}

// parseDependencies reads the absolute paths from the make rule that -MD writes.
func parseDependencies(rule string) []string {
	_, list, found := strings.Cut(rule, ": ")
	if !found {
		return nil
	}
	list, _, _ = strings.Cut(strings.ReplaceAll(list, "\\\n", " "), "\n")
	paths := []string{}
	unescape := strings.NewReplacer("\x00", " ", `\#`, "#", `\:`, ":", "$$", "$")
	for path := range strings.SplitSeq(strings.ReplaceAll(list, `\ `, "\x00"), " ") {
		if strings.HasPrefix(path, "/") {
			paths = append(paths, unescape.Replace(path))
		}
	}
	return paths
}

// git implements project.Git.
func (s *scratch) git(ctx context.Context, readable []string, input string, arguments ...string) ([]byte, error) {
	p := s.backend.machine().git
	if p == nil {
		return nil, fault.Newf("revision needs git, which was not found on this machine").Next("Ask the user to install it and to restart this server.")
	}
	policy := p.policy()
	policy.Data, policy.Stdin = readable, filepath.Join(s.dir, "stdin")
	if err := os.WriteFile(policy.Stdin, []byte(input), 0o600); err != nil {
		return nil, err
	}
	ended, streams, err := s.confined(ctx, p, policy, proc.Spec{
		Args: arguments, Env: []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_NO_LAZY_FETCH=1"}, OutputLimit: int64(s.fileBytes), //nolint:gosec // A constant.
	})
	if err == nil && !ended.OK() {
		err = project.GitError(strings.TrimSpace(string(ended.Stopped) + " " + s.hideDir(string(streams[1]))))
	}
	return streams[0], err
}
