package project

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

// Mirror shows the roots as they were at a commit, or with one file replaced,
// under another directory. What differs is written there, and all else is a link,
// so build directories and generated headers are in it too.
//
// Its first state is a good guess. [Mirror.Correct] makes it exact for the files that a compiler read.
type Mirror struct {
	// Tree stands before a file's absolute path to give its place in the mirror.
	Tree string

	roots  Roots
	commit *Commit
	// files holds the commit's, replaced the caller's own text, and opened the directories that are no longer links.
	files    map[string]blob
	replaced map[string][]byte
	opened   map[string]bool
}

// NewMirror fills tree for a compilation. commit and replaced may be nil.
func (r Roots) NewMirror(ctx context.Context, tree string, commit *Commit, replaced map[string][]byte, invocation Invocation) (*Mirror, error) {
	m := &Mirror{Tree: tree, roots: r, commit: commit, files: map[string]blob{}, replaced: replaced, opened: map[string]bool{}}
	for _, root := range r.Outermost() {
		if err := errors.Join(os.MkdirAll(filepath.Dir(tree+root), 0o700), os.Symlink(root, tree+root)); err != nil {
			return nil, err
		}
	}
	if commit != nil {
		if err := r.listFiles(ctx, commit.repo, commit.ID, m.files); err != nil {
			return nil, commit.explain(err)
		}
	}
	// After a link ".." leads out of the mirror, so directories with sources are opened, unless that takes long.
	const mostFiles = 5000
	sources := slices.DeleteFunc(slices.Collect(maps.Keys(m.files)), func(path string) bool { return !sourceLike().MatchString(filepath.Ext(path)) })
	var err error
	if len(sources) <= mostFiles {
		for _, path := range sources {
			err = errors.Join(err, m.open(filepath.Dir(path)))
		}
	}
	for _, dir := range invocation.Searched {
		err = errors.Join(err, m.open(dir))
	}
	if err != nil {
		return nil, err
	}
	return m, m.update(ctx, slices.Concat(m.likelyChanged(sources), slices.Collect(maps.Keys(replaced))), invocation.Inputs)
}

// sourceLike matches the extensions of sources and headers, from .c and .hpp to .inl, .tcc and .def, and a few more.
var sourceLike = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(|\.(c|cc|h|hh|[chit](pp|xx|\+\+)|in[cl]|tcc|def))$`)
})

// likelyChanged compares the files that were written last, since in a large project reading all would take longer than compiling.
func (m *Mirror) likelyChanged(paths []string) []string {
	budget := int64(64 << 20)
	var changed, present []string
	infos := map[string]fs.FileInfo{}
	for _, path := range paths {
		if info, err := os.Lstat(path); err == nil {
			present, infos[path] = append(present, path), info
		} else if m.files[path].id != "" {
			changed = append(changed, path)
		}
	}
	slices.SortFunc(present, func(a, b string) int { return infos[b].ModTime().Compare(infos[a].ModTime()) })
	for _, path := range present {
		if budget -= infos[path].Size(); (budget >= 0 || m.files[path].id == "") && m.differs(path) {
			changed = append(changed, path)
		}
	}
	return changed
}

// differs reports whether the project's file is not what the mirror must show.
func (m *Mirror) differs(path string) bool {
	if m.replaced[path] != nil {
		return true
	}
	b, tracked := m.files[path]
	if !tracked {
		return false
	}
	if target, err := os.Readlink(path); err == nil {
		return !b.isLink || !b.holds([]byte(target))
	}
	content, err := m.roots.Read(path)
	return err != nil || b.isLink || !b.holds(content)
}

// update writes the changed files, and sees to it that these and the others include only the mirror's files.
func (m *Mirror) update(ctx context.Context, changed, others []string) error {
	var blobs []blob
	for _, path := range changed {
		blobs = append(blobs, m.files[path])
	}
	contents, err := readBlobs(ctx, blobs)
	if err != nil {
		return m.commit.explain(err)
	}
	for _, path := range others {
		err = errors.Join(err, m.open(filepath.Dir(path)))
		if content, readErr := m.roots.Read(m.Tree + path); readErr == nil && len(m.redirect(content)) != len(content) {
			err = errors.Join(err, m.put(path, content, false))
		}
	}
	slices.Sort(changed) // A file that became a directory must go before what is in it.
	for _, path := range changed {
		if content := m.replaced[path]; content != nil {
			err = errors.Join(err, m.put(path, content, false))
		} else {
			err = errors.Join(err, m.put(path, contents[m.files[path].id], m.files[path].isLink))
		}
	}
	return err
}

// redirect points each #include of an absolute path at the mirror. CMake's unity builds and precompiled headers have them.
func (m *Mirror) redirect(content []byte) []byte {
	return includeLine().ReplaceAllFunc(content, func(line []byte) []byte {
		name := string(includeLine().FindSubmatch(line)[2])
		if path := m.roots.absolute("/", name); filepath.IsAbs(name) && m.roots.Of(path) != "" && !within(m.Tree, path) {
			return slices.Concat(line[:len(line)-len(name)], []byte(m.Tree+path))
		}
		return line
	})
}

// put removes the file if content is nil. Its directory is opened first, so nothing is written through a link.
func (m *Mirror) put(path string, content []byte, isLink bool) error {
	if m.opened[path] { // It was a file, and is a directory now.
		return nil
	}
	if err := m.open(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Remove(m.Tree + path); err != nil && !errors.Is(err, fs.ErrNotExist) || content == nil {
		return ignoreAbsence(err)
	}
	if isLink {
		return os.Symlink(m.target(path, string(content)), m.Tree+path)
	}
	return os.WriteFile(m.Tree+path, m.redirect(content), 0o600)
}

func ignoreAbsence(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// target keeps a link between the project's files within the mirror.
func (m *Mirror) target(link, written string) string {
	path := filepath.Clean(join(filepath.Dir(link), written))
	if m.roots.Of(path) == "" {
		path = m.roots.absolute("/", path)
	}
	if m.roots.Of(path) != "" {
		return m.Tree + path
	}
	return path
}

// open replaces the link to a directory, and those to its parents, with a directory of links.
func (m *Mirror) open(dir string) error {
	if m.opened[dir] || m.roots.Of(dir) == "" {
		return nil
	}
	if err := m.open(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := errors.Join(ignoreAbsence(os.Remove(m.Tree+dir)), os.Mkdir(m.Tree+dir, 0o700)); err != nil {
		return err
	}
	m.opened[dir] = true
	if resolved, _ := m.roots.Resolve(dir); resolved != dir {
		return nil // Only the commit has a directory here.
	}
	entries, _ := os.ReadDir(dir) // The compiler will miss what cannot be listed.
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		target := path
		if written, err := os.Readlink(path); err == nil {
			target = m.target(path, written)
		}
		if err := os.Symlink(target, m.Tree+path); err != nil {
			return err
		}
	}
	return nil
}

// Has reports whether the commit, if there is one, has a file.
func (m *Mirror) Has(path string) bool {
	return m.commit == nil || m.files[path].id != "" || m.replaced[path] != nil
}

// Read returns a file that the compiler named, as it saw it, and the project's path for it.
// It reports false for a file of the system.
func (m *Mirror) Read(named string) (path string, content []byte, ok bool) {
	resolved, err := filepath.EvalSymlinks(named)
	if path, written := strings.CutPrefix(resolved, m.Tree+"/"); written && m.Tree != "" && err == nil {
		content, err = Roots{m.Tree}.Read(resolved)
		return "/" + path, content, err == nil
	}
	content, err = m.roots.Read(resolved)
	return resolved, content, err == nil
}

// Correct checks the files that a compiler read. If any was the project's where it should
// have been the mirror's, it mends the mirror and reports that the compiler must run again.
func (m *Mirror) Correct(ctx context.Context, read []string) (stale []string, err error) {
	var all []string
	for _, named := range read {
		if path, ok := m.roots.Resolve(named); ok && m.Tree != "" && !within(m.Tree, path) {
			if all = append(all, path); m.differs(path) {
				stale = append(stale, path)
			}
		}
	}
	if len(stale) == 0 {
		return nil, nil
	}
	return stale, m.update(ctx, stale, all)
}

// Inexact is the error for files that stay stale.
func (m *Mirror) Inexact(stale []string) error {
	return fault.Newf("the compiler keeps reading the working copy of %s, which this case must not see", sanitize.Line(m.roots.Name(stale[0]))).
		Next("Include it by a relative path, not through a macro that holds an absolute one.")
}

// Itself is the mirror in which nothing differs. Its Tree is empty.
func (r Roots) Itself() *Mirror { return &Mirror{roots: r} }
