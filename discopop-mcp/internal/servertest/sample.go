package servertest

import (
	"bytes"
	"embed"
	"fmt"
	"os"
	"path/filepath"
)

//go:embed sample
var sample embed.FS

// Scripts for the sample program.
const (
	SampleBuild = "$CC $CFLAGS -O2 main.c kernel.c -o prog -lm\n"
	SmallRun    = "./prog 50\n"
	LargeRun    = "./prog 600000\n"
)

// Sources maps file names to their bytes.
type Sources map[string][]byte

// Sample returns a C program, valid as C++ too, with one parallel loop in each of
// its two source files.
func Sample() Sources {
	sources := Sources{}
	for _, name := range []string{"main.c", "kernel.c", "kernel.h"} {
		sources[name], _ = sample.ReadFile("sample/" + name) // embedded
	}
	return sources
}

// Write puts the files in dir, which it makes.
func (s Sources) Write(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for name, content := range s {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// Pragmas counts the OpenMP lines in dir's copy of the files. It fails if they
// differ in any other byte.
func (s Sources) Pragmas(dir string) (int, error) {
	count := 0
	for name, want := range s {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return 0, err
		}
		var rest []byte
		for line := range bytes.Lines(content) {
			if bytes.HasPrefix(bytes.TrimSpace(line), []byte("#pragma omp")) {
				count++
			} else {
				rest = append(rest, line...)
			}
		}
		if !bytes.Equal(rest, want) {
			return 0, fmt.Errorf("%s has changed in more than pragmas:\n%s", name, content)
		}
	}
	return count, nil
}
