package workspace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/inplace"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

const (
	// Larger files are data, not scripts or makefiles.
	maxTextBytes = 4 << 20
	// How many directories above the project a path such as ../../lib may reach.
	mirroredLevels = 3
)

var outsideReference = regexp.MustCompile(`(?:\.\./)+([\w+-][\w.+-]*)`)

// copier copies a project's files so that they refer to the copy wherever they named the project.
type copier struct {
	project *project.Project
	root    string
	redirector
	// outside holds each name that some file reaches through "../".
	outside map[string]bool
}

func newCopier(p *project.Project, dir string) *copier {
	parts := strings.Split(p.Root, string(filepath.Separator))
	root := filepath.Join(dir, filepath.Join(parts[max(0, len(parts)-1-mirroredLevels):]...))
	return &copier{project: p, root: root, redirector: newRedirector(p, root), outside: map[string]bool{}}
}

func (c *copier) copyTree(ctx context.Context) error {
	p := c.project
	configs := filepath.Dir(p.ScriptPath("", project.CompileScript))
	for _, top := range []string{p.Root, configs} {
		err := filepath.WalkDir(top+"/", func(path string, entry fs.DirEntry, err error) error {
			rel, _ := p.Rel(filepath.Clean(path))
			switch {
			case ctx.Err() != nil:
				return ctx.Err()
			case errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist):
				return nil // The program cannot read it either.
			case err != nil:
				return err
			case entry.Name() == project.DirName || entry.Name() == ".git":
				return skip(entry)
			case entry.IsDir() && rel != "." && project.IsForeign(path):
				return cmp.Or(os.Symlink(path, filepath.Join(c.root, rel)), filepath.SkipDir)
			}
			return c.copyEntry(rel)
		})
		if err != nil {
			return err
		}
	}
	return c.linkOutside()
}

func skip(entry fs.DirEntry) error {
	if entry.IsDir() {
		return filepath.SkipDir
	}
	return nil
}

// copyEntry copies a file, a link or an empty directory. It passes over what is gone, unreadable or special.
func (c *copier) copyEntry(rel string) error {
	from, to := filepath.Join(c.project.Root, rel), filepath.Join(c.root, rel)
	info, err := os.Lstat(from)
	switch {
	case err != nil:
	case info.IsDir():
		err = os.MkdirAll(to, 0o755)
	case info.Mode()&fs.ModeSymlink != 0:
		err = c.copyLink(from, to)
	case info.Mode().IsRegular():
		err = c.copyFile(from, to, info)
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (c *copier) copyLink(from, to string) error {
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(from), target)
	}
	if rel, inside := c.project.Rel(c.project.Resolve(target)); inside {
		target = filepath.Join(c.root, rel)
	} else {
		target = string(c.redirect([]byte(target)))
	}
	return os.Symlink(target, to)
}

func (c *copier) copyFile(from, to string, info fs.FileInfo) error {
	if info.Size() > maxTextBytes {
		return inplace.CopyFile(from, to)
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if bytes.IndexByte(content, 0) >= 0 {
		return inplace.CopyFile(from, to)
	}
	if bytes.Contains(content, []byte("../")) {
		for _, reference := range outsideReference.FindAllSubmatch(content, -1) {
			c.outside[string(reference[1])] = true
		}
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(to), 0o755), os.WriteFile(to, c.redirect(content), info.Mode().Perm())); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}

// linkOutside gives the copy those of the project's neighbours that its files mention.
func (c *copier) linkOutside() error {
	original, mirror := c.project.Root, c.root
	for range min(mirroredLevels, strings.Count(original, "/")) {
		original, mirror = filepath.Dir(original), filepath.Dir(mirror)
		for name := range c.outside {
			if !project.Exists(filepath.Join(original, name)) {
				continue
			}
			if err := os.Symlink(filepath.Join(original, name), filepath.Join(mirror, name)); err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
	}
	return nil
}
