package inplace

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

// Backup holds copies of a tree's products and CMake files while we build over them.
type Backup struct {
	Root string
	// Dir holds the copies, and exists only while the tree may be instrumented.
	Dir string
	// DriverDir marks a CMake cache as ours.
	DriverDir string
}

// The suffix keeps the copies from a build's own searches, such as for *.o or *.c.
const copySuffix = ".kept"

// Take copies everything that [Outdate] or an instrumented build could change.
func (b Backup) Take() error {
	partial := b.Dir + ".partial"
	if err := errors.Join(project.RemoveAll(partial), os.MkdirAll(partial, 0o755)); err != nil {
		return err
	}
	err := project.Walk(b.Root, func(path string, entry fs.DirEntry) error {
		if !project.IsCMakeState(path) && !isProduct(path, entry) {
			return nil
		}
		rel, _ := project.Within(b.Root, path)
		return CopyFile(path, filepath.Join(partial, rel+copySuffix))
	})
	if err != nil {
		return errors.Join(err, project.RemoveAll(partial))
	}
	return os.Rename(partial, b.Dir)
}

// Restore removes what was built with instrumentation and brings the copies back.
// It goes by what the files hold, so it can be repeated after a kill, and it leaves
// alone what the user has built since. It reports whether it brought back a CMake
// build that the script uses.
func (b Backup) Restore() (cmake bool, err error) {
	if !project.Exists(b.Dir) {
		return false, nil
	}
	var doomed, states, ourCaches []string
	err = project.Walk(b.Root, func(path string, entry fs.DirEntry) error {
		switch {
		case entry.Name() == cmakeCache:
			// A cache names the driver by its path, or as the script gave it.
			if contains(path, b.DriverDir, "=discopop_c", "=discopop_hotspot_c") {
				ourCaches = append(ourCaches, path)
			}
		case project.IsCMakeState(path):
			states = append(states, path)
		case isProduct(path, entry) && (project.ModTime(path).Equal(longAgo) || contains(path, "__dp_", "__hotspot_detection_", "DOT_DISCOPOP")):
			doomed = append(doomed, path)
		}
		return nil
	})
	if err != nil {
		return false, err
	}
	for _, path := range states {
		if slices.ContainsFunc(ourCaches, func(cache string) bool { return strings.HasPrefix(path, filepath.Dir(cache)+"/") }) {
			doomed = append(doomed, path)
		}
	}
	unused := slices.DeleteFunc(slices.Clone(ourCaches), func(cache string) bool { return contains(cache, configuredMark) })
	// The caches go last: they are how a repeat would know the rest.
	for _, path := range slices.Concat(doomed, ourCaches) {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrPermission) {
			return false, err
		}
	}
	if cmake, err = b.bringBack(unused); err != nil {
		return false, err
	}
	// Renamed first, so that a repeat never removes a product whose copy is gone.
	spent := b.Dir + ".partial"
	return cmake, errors.Join(project.RemoveAll(spent), os.Rename(b.Dir, spent), project.RemoveAll(spent))
}

func (b Backup) bringBack(unusedCaches []string) (cmake bool, err error) {
	err = filepath.WalkDir(b.Dir, func(kept string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		rel, _ := project.Within(b.Dir, strings.TrimSuffix(kept, copySuffix))
		path := filepath.Join(b.Root, rel)
		cmake = cmake || filepath.Base(rel) == cmakeCache && !slices.Contains(unusedCaches, path)
		if project.Exists(path) {
			return nil
		}
		whole := b.Dir + ".next"
		return errors.Join(CopyFile(kept, whole), os.MkdirAll(filepath.Dir(path), 0o755), os.Rename(whole, path))
	})
	return cmake, err
}

// contains searches a file of any size.
func contains(path string, marks ...string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	const chunk, overlap = 1 << 20, 4096
	window := make([]byte, chunk+overlap)
	for offset := int64(0); ; offset += chunk {
		n, err := file.ReadAt(window, offset)
		if slices.ContainsFunc(marks, func(mark string) bool { return bytes.Contains(window[:n], []byte(mark)) }) {
			return true
		}
		if errors.Is(err, io.EOF) || n == 0 {
			return false
		}
	}
}
