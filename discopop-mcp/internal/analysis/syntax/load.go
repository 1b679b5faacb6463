package syntax

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// DumpFile is the file that Load reads, relative to the .discopop directory.
const DumpFile = "profiler/ast_dump.json"

// Load reads the syntax trees in a .discopop directory. Paths is
// FileMapping.txt, and source returns a file as it was compiled; a file for
// which it fails is left out. A damaged dump is no error: see [Program.Damaged].
func Load(dir string, paths map[int]string, source func(fileID int) ([]byte, error)) (*Program, error) {
	dump, err := os.Open(filepath.Join(dir, DumpFile)) //nolint:gosec // the user's own project
	if err != nil {
		return nil, fmt.Errorf("%w: %w", fault.Newf("cannot read %s", DumpFile).Next("Call gather_data with force."), err)
	}
	defer dump.Close()
	var files []*File
	for _, id := range slices.Sorted(maps.Keys(paths)) {
		if text, err := source(id); err == nil {
			files = append(files, NewFile(id, paths[id], text))
		}
	}
	program, err := Read(dump, files)
	program.Damaged = err != nil
	return program, nil
}
