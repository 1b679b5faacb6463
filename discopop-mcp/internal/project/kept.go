package project

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// Copies are named by their hash, where no build's `find . -name '*.c'` can meet them.
func (p *Project) keptPath(stage Stage, hash string) string {
	return p.Path(string(stage), "mcp_sources", filepath.Base(hash))
}

// Keep stores content among a stage's results, and returns the hash by which [Project.ProfiledInput] finds it.
func (p *Project) Keep(stage Stage, content []byte) (hash string, err error) {
	hash = Hash(content)
	path := p.keptPath(stage, hash)
	if HashFile(path) == hash {
		return hash, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	return hash, os.WriteFile(path, content, 0o644) // A torn copy fails its hash.
}

// Snapshot keeps a copy of each file in inputs, taking those in instead from there, and of the other small files.
func (p *Project) Snapshot(stage Stage, inputs Manifest, instead Contents) error {
	for rel, hash := range inputs {
		content, given := instead[rel]
		if !given {
			content, _ = os.ReadFile(filepath.Join(p.Root, rel)) // The hash tells.
		}
		if Hash(content) != hash {
			continue // Edited since it was hashed: the results already count as stale.
		}
		if _, err := p.Keep(stage, content); err != nil {
			return err
		}
	}
	return p.snapshotOthers(stage)
}

// ProfiledInput returns the kept copy of a file whose hash is in a stage's record.
func (p *Project) ProfiledInput(rel, hash string) ([]byte, error) {
	for _, stage := range []Stage{ProfilerStage, SampleStage} {
		if content, err := os.ReadFile(p.keptPath(stage, hash)); err == nil && Hash(content) == hash {
			return content, nil
		}
	}
	return nil, fault.Newf("the profiled copy of %s is missing or damaged", rel).Next("Call profile_program or gather_data again.")
}

// Prune removes the copies that a stage's record no longer names.
func (p *Project) Prune(stage Stage, record Record) error {
	named := slices.Collect(maps.Values(record.Inputs))
	named = slices.Sorted(slices.Values(slices.AppendSeq(named, maps.Values(record.Outputs))))
	entries, err := os.ReadDir(filepath.Dir(p.keptPath(stage, "x")))
	for _, entry := range entries {
		if _, found := slices.BinarySearch(named, entry.Name()); !found && err == nil {
			err = os.Remove(p.keptPath(stage, entry.Name()))
		}
	}
	return err
}
