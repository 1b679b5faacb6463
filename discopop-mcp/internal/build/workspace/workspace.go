// Package workspace is a private copy of a project in which versions of it are
// built and run. The inputs are copied once; each build is kept as an [Image] of
// the few files that it changed, so one copy can switch between builds in moments.
package workspace

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/inplace"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

// Workspace is not safe for concurrent use.
type Workspace struct {
	// Root is the copy of the project. Top holds it, below stand-ins for the project's parents.
	Root, Top string

	copier *copier
	store  string
	stored int
	// original is the tree as it was copied, and kept holds those of its files that Write replaced.
	original Image
	// current is what the tree holds, unless a command has run since.
	current Image
}

// Image is a state of the workspace: every entry, by absolute path.
type Image map[string]entry

type entry struct {
	stamp
	// kept is the stored copy of a file, or a link's target. It is empty for a file of the project.
	kept string
}

// stamp changes when a file does.
type stamp struct {
	mode     fs.FileMode
	size     int64
	modified int64
}

// New copies a project into dir.
func New(ctx context.Context, p *project.Project, dir string) (*Workspace, error) {
	w := &Workspace{Top: filepath.Join(dir, "tree"), store: filepath.Join(dir, "store")}
	if err := errors.Join(project.RemoveAll(dir), os.MkdirAll(w.Top, 0o755)); err != nil {
		return nil, err
	}
	// .discopop may be a link to another disk, and compilers report real paths.
	var err error
	if w.Top, err = filepath.EvalSymlinks(w.Top); err != nil {
		return nil, err
	}
	w.copier = newCopier(p, w.Top)
	w.Root = w.copier.root
	if err := w.copier.copyTree(ctx); err != nil {
		return nil, err
	}
	w.original, err = w.scan()
	w.current = maps.Clone(w.original)
	return w, err
}

// Path returns the copy of one of the project's files.
func (w *Workspace) Path(original string) string {
	rel, _ := w.copier.project.Rel(original)
	return filepath.Join(w.Root, rel)
}

// Redirect makes text that names the project name the copy.
func (w *Workspace) Redirect(text string) string { return string(w.copier.redirect([]byte(text))) }

func (w *Workspace) scan() (Image, error) {
	found := make(Image, len(w.original))
	err := filepath.WalkDir(w.Top, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := d.Info()
		switch {
		case err != nil:
		case info.IsDir():
			found[path] = entry{stamp: stamp{mode: fs.ModeDir}}
		case info.Mode()&fs.ModeSymlink != 0:
			link := entry{stamp: stamp{mode: fs.ModeSymlink}}
			link.kept, err = os.Readlink(path)
			found[path] = link
		default:
			found[path] = entry{stamp: stamp{info.Mode(), info.Size(), info.ModTime().UnixNano()}}
		}
		return err
	})
	return found, err
}

func (e entry) same(other entry) bool {
	return e.stamp == other.stamp && (e.mode != fs.ModeSymlink || e.kept == other.kept)
}

func (w *Workspace) keep(path string) (string, error) {
	w.stored++
	kept := filepath.Join(w.store, strconv.Itoa(w.stored))
	return kept, inplace.CopyFile(path, kept)
}

// Write replaces a file, given relative to the root; nil content removes it. Its time is now, so that make sees it.
func (w *Workspace) Write(rel string, content []byte) error {
	path := filepath.Join(w.Root, rel)
	// The user may edit the project meanwhile, so it cannot be the only source of this file.
	original, exists := w.original[path]
	if exists && original.mode.IsRegular() && original.kept == "" && w.current[path].same(original) {
		var err error
		if original.kept, err = w.keep(path); err != nil {
			return err
		}
		w.original[path] = original
	}
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		if _, inside := project.Within(w.Top, dir); !inside {
			return errors.New(rel + " lies behind a link that leaves the project")
		}
	}
	if err := os.RemoveAll(path); err != nil || content == nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	mode := original.mode.Perm()&0o111 | 0o644
	if !exists && bytes.HasPrefix(content, []byte("#!")) {
		mode = 0o755
	}
	return errors.Join(os.WriteFile(path, w.copier.redirect(content), mode), os.Chtimes(path, time.Now(), time.Now()))
}

// Revert brings back the project's own version of a file that [Workspace.Write] replaced.
func (w *Workspace) Revert(rel string) error {
	path := filepath.Join(w.Root, rel)
	original, exists := w.original[path]
	if err := os.RemoveAll(path); err != nil || !exists {
		return err
	}
	if err := w.restore(path, original); err != nil || !original.mode.IsRegular() {
		return err
	}
	return os.Chtimes(path, time.Now(), time.Now())
}

// Capture keeps the present state, after a build.
func (w *Workspace) Capture() (Image, error) {
	image, err := w.scan()
	if err != nil {
		return nil, err
	}
	for path, found := range image {
		if known := w.current[path]; known.same(found) {
			image[path] = known
		} else if found.mode.IsRegular() {
			if found.kept, err = w.keep(path); err != nil {
				return nil, err
			}
			image[path] = found
		}
	}
	w.current = image
	return image, nil
}

// Reset puts the workspace in the state in which it was copied.
func (w *Workspace) Reset() error { return w.Activate(maps.Clone(w.original)) }

// Activate puts the workspace in a captured state, undoing whatever has happened since. Nil is the last state.
func (w *Workspace) Activate(image Image) error {
	if image == nil {
		image = w.current
	}
	found, err := w.scan()
	if err != nil {
		return err
	}
	for path, is := range found {
		if want, wanted := image[path]; !wanted || !want.same(is) {
			if err := project.RemoveAll(path); err != nil {
				return err
			}
		}
	}
	// In order, so that a directory comes before what it holds.
	var missing []string
	for path, want := range image {
		if is, exists := found[path]; !exists || !want.same(is) {
			missing = append(missing, path)
		}
	}
	slices.Sort(missing)
	for _, path := range missing {
		if err := w.restore(path, image[path]); err != nil {
			return err
		}
	}
	w.current = image
	return nil
}

func (w *Workspace) restore(path string, want entry) error {
	if want.kept == "" {
		want.kept = w.original[path].kept
	}
	switch {
	case want.mode == fs.ModeDir:
		return os.MkdirAll(path, 0o755)
	case want.mode == fs.ModeSymlink:
		return os.Symlink(want.kept, path)
	case !want.mode.IsRegular():
		return nil
	case want.kept != "":
		return inplace.CopyFile(want.kept, path)
	}
	rel, _ := project.Within(w.Root, path)
	return w.copier.copyEntry(rel)
}

// Collect moves the files that a run wrote into dir, and returns them by their paths relative to the root.
func (w *Workspace) Collect(dir string) (map[string]string, error) {
	found, err := w.scan()
	if err != nil {
		return nil, err
	}
	written := map[string]string{}
	for path, is := range found {
		if !is.mode.IsRegular() || w.current[path].same(is) {
			continue
		}
		rel, _ := filepath.Rel(w.Root, path) // Both are absolute.
		written[rel] = filepath.Join(dir, "file"+strconv.Itoa(len(written)))
		if err := os.Rename(path, written[rel]); err != nil {
			return nil, err
		}
	}
	return written, nil
}

// Products lists the objects, libraries and programs that the active build made.
func (w *Workspace) Products() (paths []string) {
	for path, is := range w.current {
		if !w.original[path].same(is) && inplace.IsFreshProduct(path) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// RemoveProducts takes the [Workspace.Products] away, and returns their names.
func (w *Workspace) RemoveProducts() (names []string, err error) {
	for _, path := range w.Products() {
		names, err = append(names, filepath.Base(path)), errors.Join(err, os.Remove(path))
	}
	return names, err
}

// Hide moves files, given relative to the root, out of the tree. show puts back those whose place is still free.
func (w *Workspace) Hide(rels []string) (show func() error, err error) {
	moved := map[string]string{}
	show = func() (err error) {
		for path, aside := range moved {
			if _, taken := os.Lstat(path); taken != nil {
				err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.Rename(aside, path))
			}
		}
		return err
	}
	err = os.MkdirAll(w.store, 0o755)
	for _, rel := range rels {
		if path := filepath.Join(w.Root, rel); w.original[path].mode.IsRegular() && project.Exists(path) {
			w.stored++
			moved[path] = filepath.Join(w.store, strconv.Itoa(w.stored))
			err = errors.Join(err, os.Rename(path, moved[path]))
		}
	}
	return show, err
}
