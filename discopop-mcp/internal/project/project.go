// Package project is a user's source tree and its .discopop directory: settings,
// scripts, recorded runs, what was profiled, and the lock that orders changes.
package project

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/natefinch/atomic"

	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// DirName is DiscoPoP's directory in a project.
const DirName = ".discopop"

// Project is an existing directory, which need not be initialized.
type Project struct {
	// Root is absolute and free of symbolic links.
	Root string
	// Dir is Root's .discopop.
	Dir string
	// Alias is the absolute path that the caller used. Scripts may name it instead of Root.
	Alias string
}

// Open finds the project at path. It writes nothing.
func Open(path string) (*Project, error) {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		path = filepath.Join(os.Getenv("HOME"), rest)
	}
	alias, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	root, err := filepath.EvalSymlinks(alias)
	if info, statErr := os.Stat(root); path == "" || err != nil || statErr != nil || !info.IsDir() {
		return nil, fault.Newf("project_path is not an existing directory").Next("Pass the absolute path of the project's root.")
	}
	return &Project{Root: root, Dir: filepath.Join(root, DirName), Alias: alias}, nil
}

// Path names something under .discopop.
func (p *Project) Path(parts ...string) string {
	return filepath.Join(append([]string{p.Dir}, parts...)...)
}

// Private names something in the part of .discopop that only this server uses.
func (p *Project) Private(parts ...string) string {
	return p.Path(append([]string{"mcp_server"}, parts...)...)
}

// Scratch names something that lasts for one locked call. What a killed call
// leaves there is removed by the next.
func (p *Project) Scratch(parts ...string) string {
	return p.Private(append([]string{"scratch"}, parts...)...)
}

// Resolve makes a caller's file path, absolute or relative to the root, comparable with [Project.Files].
func (p *Project) Resolve(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(p.Root, path)
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return filepath.Clean(path)
}

// Rel returns an absolute path relative to the root, and whether it lies inside.
func (p *Project) Rel(path string) (string, bool) { return Within(p.Root, path) }

// Within returns path relative to dir, and whether it lies inside.
func Within(dir, path string) (string, bool) {
	rel, err := filepath.Rel(dir, path)
	return rel, err == nil && filepath.IsLocal(rel)
}

// Exists reports whether path leads to anything.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// ModTime is when a file was written, or zero if there is none.
func ModTime(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// WriteFile replaces a file whole or not at all, and makes its directory. mode is for a new file.
func WriteFile(path string, content []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	existed := Exists(path)
	if err := atomic.WriteFile(path, bytes.NewReader(content)); err != nil || existed {
		return err
	}
	return os.Chmod(path, mode&^umask)
}

// umask can be read only by setting it, which is safe before anything else runs.
var umask = fs.FileMode(syscall.Umask(0))

func init() { syscall.Umask(int(umask)) }

// WriteJSON is [WriteFile] for a value.
func WriteJSON(path string, value any) error {
	content, err := json.MarshalIndent(value, "", " ")
	if err != nil {
		return err
	}
	return WriteFile(path, append(content, '\n'), 0o644)
}

// ReadJSON reads a file that an editor may have given a byte order mark.
func ReadJSON(path string, into any) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(strings.TrimPrefix(string(content), "\ufeff")), into); err != nil {
		return fmt.Errorf("%s is damaged: %w", filepath.Base(path), err)
	}
	return nil
}

// RemoveAll removes trees, even ones in which a program left read-only directories.
func RemoveAll(paths ...string) error {
	var failures []error
	for _, path := range paths {
		if os.RemoveAll(path) == nil {
			continue
		}
		// The second removal reports whatever this cannot mend.
		_ = filepath.WalkDir(path, func(dir string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				return os.Chmod(dir, 0o700)
			}
			return err
		})
		failures = append(failures, os.RemoveAll(path))
	}
	return errors.Join(failures...)
}
