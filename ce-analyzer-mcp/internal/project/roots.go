// Package project reads the operator's project roots: their compilation
// databases, which units include a header, and the files of a git revision.
//
// Everything in a root is untrusted. This package opens no file outside the
// roots, writes none inside them, and starts no process itself.
package project

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// maxFileBytes bounds what is read of one file. The databases of the largest projects are smaller.
const maxFileBytes = 512 << 20

// Roots are the directories that may be read: absolute, and with no link in them.
type Roots []string

// NewRoots fails on anything but a directory.
func NewRoots(dirs []string) (Roots, error) {
	var roots Roots
	for _, dir := range dirs {
		root, err := filepath.Abs(dir)
		if err == nil {
			root, err = filepath.EvalSymlinks(root)
		}
		if info, statErr := os.Stat(root); err != nil || statErr != nil || !info.IsDir() || dir == "" {
			return nil, fmt.Errorf("the project root %q is not a directory", dir)
		}
		if filepath.Dir(root) == root {
			return nil, errors.New("a project root must be a project's directory, not the whole file system")
		}
		if !slices.Contains(roots, root) {
			roots = append(roots, root)
		}
	}
	return roots, nil
}

func within(dir, path string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }

// Of returns the outermost root that holds a path without links, or "".
func (r Roots) Of(path string) string {
	found := ""
	for _, root := range r {
		if within(root, path) && (found == "" || len(root) < len(found)) {
			found = root
		}
	}
	return found
}

// Outermost leaves out the roots that lie in another.
func (r Roots) Outermost() Roots {
	return slices.DeleteFunc(slices.Clone(r), func(root string) bool { return r.Of(root) != root })
}

// Resolve follows every link in an absolute path, and reports whether it leads to something in a root.
func (r Roots) Resolve(path string) (string, bool) {
	resolved, err := filepath.EvalSymlinks(path)
	return resolved, err == nil && r.Of(resolved) != ""
}

// Name is what answers call a file: relative to the first root if it lies in any.
func (r Roots) Name(path string) string {
	if !filepath.IsAbs(path) {
		return path
	}
	if resolved, ok := r.Resolve(path); ok {
		path = resolved
	}
	if path = filepath.Clean(path); r.Of(path) != "" {
		path, _ = filepath.Rel(r[0], path) // Both are absolute.
	}
	return path
}

// Find takes a caller's path, which is absolute or relative to a root. Its error
// is the same for every way to miss, so that it tells nothing of files elsewhere.
func (r Roots) Find(parameter, path string) (string, error) {
	for _, root := range r {
		if resolved, ok := r.Resolve(join(root, path)); ok && isRegular(resolved) {
			return resolved, nil
		}
	}
	return "", fault.Newf("%s names no file inside the project roots (%s)", parameter, strings.Join(r, ", ")).
		Next("Pass a path that is absolute or relative to a root. Links that lead out of the roots are not followed; only the user can add a --project-root.")
}

// join leaves ".." in place, since it means something else after a link.
func join(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return dir + "/" + path
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// Read returns a regular file of the roots.
func (r Roots) Read(path string) ([]byte, error) {
	resolved, ok := r.Resolve(path)
	if !ok || !isRegular(resolved) {
		return nil, fs.ErrNotExist
	}
	// A link that appears after the check above cannot lead out either.
	root := r.Of(resolved)
	file, err := os.OpenInRoot(root, resolved[len(root)+1:])
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Size() > maxFileBytes {
		return nil, errors.New("it is larger than 512 MiB")
	}
	return io.ReadAll(io.LimitReader(file, maxFileBytes))
}
