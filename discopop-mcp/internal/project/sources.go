package project

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var (
	unitExtensions   = []string{".c", ".cc", ".cpp", ".cxx", ".c++", ".cp"}
	headerExtensions = []string{".h", ".hh", ".hpp", ".hxx", ".h++", ".inc", ".inl", ".ipp", ".tpp", ".tcc", ".def"}
	buildFileNames   = []string{"makefile", "gnumakefile", "cmakelists.txt", "meson.build"}
	buildExtensions  = []string{".mk", ".cmake", ".sh"}
)

func extension(name string) string { return strings.ToLower(filepath.Ext(name)) }

// IsUnit reports the name of a C or C++ file that is compiled by itself.
func IsUnit(name string) bool { return slices.Contains(unitExtensions, extension(name)) }

// IsSource reports the name of a C or C++ file or header.
func IsSource(name string) bool {
	return IsUnit(name) || slices.Contains(headerExtensions, extension(name))
}

// IsBuildFile reports the name of a file that says how to build or run.
func IsBuildFile(name string) bool {
	return slices.Contains(buildFileNames, strings.ToLower(filepath.Base(name))) || slices.Contains(buildExtensions, extension(name))
}

// IsCMakeState reports a file that CMake or its build tool keeps for itself.
func IsCMakeState(path string) bool {
	if strings.Contains(path, "/CMakeFiles/") {
		return true
	}
	switch filepath.Base(path) {
	case "CMakeCache.txt", "cmake_install.cmake", "CTestTestfile.cmake":
		return true
	case "Makefile", "build.ninja", ".ninja_log", ".ninja_deps", "compile_commands.json":
		return Exists(filepath.Join(filepath.Dir(path), "cmake_install.cmake"))
	}
	return false
}

// IsForeign reports a directory that holds nothing of the program: version
// control, DiscoPoP's results, or an installed environment.
func IsForeign(dir string) bool {
	switch filepath.Base(dir) {
	case DirName, ".git", ".hg", ".svn", "node_modules":
		return true
	}
	return Exists(filepath.Join(dir, "pyvenv.cfg"))
}

// Walk visits the regular files under root, outside foreign and unreadable directories.
func Walk(root string, visit func(path string, entry fs.DirEntry) error) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case entry.IsDir() && path != root && IsForeign(path):
			return filepath.SkipDir
		case entry.Type().IsRegular():
			return visit(path, entry)
		}
		return nil
	})
}

// WalkInputs visits the project's sources, headers and build files.
func (p *Project) WalkInputs(visit func(rel string, entry fs.DirEntry) error) error {
	return Walk(p.Root, func(path string, entry fs.DirEntry) error {
		if !IsSource(path) && !IsBuildFile(path) || IsCMakeState(path) {
			return nil
		}
		rel, _ := p.Rel(path)
		return visit(rel, entry)
	})
}

// Contents maps paths, relative to the root, to their bytes.
type Contents map[string][]byte

// Manifest maps paths to the hashes of their contents.
type Manifest map[string]string

// Hash identifies a content.
func Hash(parts ...[]byte) string {
	sum := sha256.New()
	for _, part := range parts {
		sum.Write(part)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// HashFile is [Hash] of a file of any size. It is empty for one that cannot be read.
func HashFile(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return ""
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// Inputs hashes the sources, headers and build files, taking those in instead from there.
func (p *Project) Inputs(instead Contents) (Manifest, error) {
	manifest := Manifest{}
	err := p.WalkInputs(func(rel string, _ fs.DirEntry) error {
		if content, ok := instead[rel]; ok {
			manifest[rel] = Hash(content)
		} else {
			manifest[rel] = HashFile(filepath.Join(p.Root, rel))
		}
		return nil
	})
	return manifest, err
}

// Differences lists the paths that are not the same in both manifests.
func (m Manifest) Differences(other Manifest) []string {
	all := Manifest{}
	maps.Copy(all, m)
	maps.Copy(all, other)
	maps.DeleteFunc(all, func(path, _ string) bool { return m[path] == other[path] })
	return slices.Sorted(maps.Keys(all))
}

// Digest identifies the whole manifest.
func (m Manifest) Digest() string {
	var parts [][]byte
	for _, path := range slices.Sorted(maps.Keys(m)) {
		parts = append(parts, []byte(path+"\x00"+m[path]+"\x00"))
	}
	return Hash(parts...)
}
