// Package inplace makes a tree that is already built compile again with our
// compilers, whatever its build system, and puts the user's own build back afterwards.
package inplace

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

const (
	cmakeCache = "CMakeCache.txt"
	// configuredMark is an entry that [repoint] takes out of a cache, and CMake puts back when it runs.
	configuredMark = "CMAKE_PLATFORM_INFO_INITIALIZED"
)

// longAgo is older than any source, so make and Ninja rebuild a product that has
// it, while one that they have no rule for, such as a vendor's library, stays usable.
var longAgo = time.Date(1981, 1, 1, 0, 0, 0, 0, time.UTC)

var productMagic = [][]byte{[]byte("\x7fELF"), []byte("!<arch>\n"), []byte("\xcf\xfa\xed\xfe"), []byte("BC\xc0\xde"), []byte("CPCH"), []byte("gpch")}

// isProduct reports an object, a library, an executable or a precompiled header.
func isProduct(path string, entry fs.DirEntry) bool {
	info, err := entry.Info()
	if err != nil || info.Mode()&0o111 == 0 && !slices.Contains([]string{".o", ".obj", ".lo", ".a", ".so", ".dylib", ".pch", ".gch"}, filepath.Ext(path)) {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, 8)
	n, _ := io.ReadFull(file, start) // A shorter file has no magic number.
	return slices.ContainsFunc(productMagic, func(magic []byte) bool { return bytes.HasPrefix(start[:n], magic) })
}

// Outdate makes the next build under root compile everything, with the compilers at cc and cxx.
func Outdate(root, cc, cxx string) error {
	var caches []string
	err := project.Walk(root, func(path string, entry fs.DirEntry) error {
		switch {
		case entry.Name() == cmakeCache:
			caches = append(caches, path)
		case isProduct(path, entry):
			// Someone else's file is not a product of this user's build.
			if err := os.Chtimes(path, longAgo, longAgo); !errors.Is(err, fs.ErrPermission) {
				return err
			}
		}
		return nil
	})
	for _, cache := range caches {
		err = errors.Join(err, repoint(cache, cc, cxx))
	}
	return err
}

var (
	cachedCC  = regexp.MustCompile(`(?m)^CMAKE_C_COMPILER:\w+=.*$`)
	cachedCXX = regexp.MustCompile(`(?m)^CMAKE_CXX_COMPILER:\w+=.*$`)
	// What CMake found out about the former compiler, each entry with its comment.
	cachedFindings = regexp.MustCompile(`(?m)^(//.*\n)*(OpenMP_\w+|` + configuredMark + `)(-ADVANCED)?:\w+=.*\n`)
)

// repoint changes a CMake build directory's compilers and keeps its options.
// CMake ignores $CC once it has a cache, and wipes the cache if told of another compiler.
func repoint(cache, cc, cxx string) error {
	content, err := os.ReadFile(cache)
	if err != nil {
		return err
	}
	if bytes.Contains(content, []byte("="+cc+"\n")) || bytes.Contains(content, []byte("="+cxx+"\n")) {
		return nil
	}
	content = cachedCC.ReplaceAllLiteral(content, []byte("CMAKE_C_COMPILER:FILEPATH="+cc))
	content = cachedCXX.ReplaceAllLiteral(content, []byte("CMAKE_CXX_COMPILER:FILEPATH="+cxx))
	if err := project.WriteFile(cache, cachedFindings.ReplaceAll(content, nil), 0o644); err != nil {
		return err
	}
	// CMakeFiles/<version> describes the compiler; without it CMake looks again.
	files := filepath.Join(filepath.Dir(cache), "CMakeFiles")
	versions, _ := fs.Glob(os.DirFS(files), "[0-9]*.[0-9]*.[0-9]*") // The pattern is well formed.
	for _, version := range versions {
		err = errors.Join(err, os.RemoveAll(filepath.Join(files, version)))
	}
	return err
}

// IsFreshProduct reports a product that was built since [Outdate].
func IsFreshProduct(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular() && !info.ModTime().Equal(longAgo) && isProduct(path, fs.FileInfoToDirEntry(info))
}
