package project

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/profile"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// Stage is a directory of results under .discopop.
type Stage string

// The stages of gather_data.
const (
	HotspotStage  Stage = "hotspot_detection"
	ProfilerStage Stage = "profiler"
	ExplorerStage Stage = "explorer"
)

const recordVersion = 1

// Record says what a stage's results were made from. It lives among them, so
// that DiscoPoP's own tools delete it when they replace the results.
type Record struct {
	Version  int      `json:"format_version"`
	Complete bool     `json:"complete"`
	Configs  []string `json:"configs,omitempty"`
	// Files is FileMapping.txt with paths relative to the root, so that the project can move.
	Files map[int]string `json:"files,omitempty"`
	// Inputs are the project's files, Recipe the scripts and settings, and
	// Outputs the results, relative to .discopop.
	Inputs  Manifest `json:"inputs,omitempty"`
	Recipe  Manifest `json:"recipe,omitempty"`
	Outputs Manifest `json:"outputs,omitempty"`
	// Failure is why the explorer gave no patterns.
	Failure string `json:"failure,omitempty"`
}

func (p *Project) recordPath(stage Stage) string { return p.Path(string(stage), "mcp_record.json") }

// Record returns a stage's record, or nil for results that we did not make.
// A damaged one reads as incomplete.
func (p *Project) Record(stage Stage) *Record {
	var record Record
	switch err := ReadJSON(p.recordPath(stage), &record); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil || record.Version != recordVersion:
		return &Record{}
	}
	return &record
}

// SaveRecord writes a stage's record.
func (p *Project) SaveRecord(stage Stage, record Record) error {
	record.Version = recordVersion
	return WriteJSON(p.recordPath(stage), record)
}

// Copies are named by their hash, where no build's `find . -name '*.c'` can meet them.
func (p *Project) snapshotPath(hash string) string {
	return p.Path(string(ProfilerStage), "mcp_sources", filepath.Base(hash))
}

// Snapshot keeps a copy of each file in inputs, for [Project.ProfiledInput].
func (p *Project) Snapshot(inputs Manifest) error {
	if err := os.MkdirAll(filepath.Dir(p.snapshotPath("x")), 0o755); err != nil {
		return err
	}
	for rel, hash := range inputs {
		content, err := os.ReadFile(filepath.Join(p.Root, rel))
		if err != nil || Hash(content) != hash {
			continue // Edited since it was hashed: the results already count as stale.
		}
		if err := os.WriteFile(p.snapshotPath(hash), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// ProfiledInput returns the kept copy of a file whose hash is in the profiler's record.
func (p *Project) ProfiledInput(rel, hash string) ([]byte, error) {
	content, err := os.ReadFile(p.snapshotPath(hash))
	if err != nil || Hash(content) != hash {
		return nil, fault.Newf("the profiled copy of %s is missing or damaged", rel).Next("Call gather_data.")
	}
	return content, nil
}

// Files maps DiscoPoP's file ids to paths. In a project that was moved or copied
// they lead to its own files, never to the first one's.
func (p *Project) Files() (map[int]string, error) {
	var recorded map[int]string
	if record := p.Record(ProfilerStage); record != nil {
		recorded = record.Files
	}
	mapping, err := profile.LoadFileMapping(p.Dir)
	if err != nil && recorded == nil {
		return nil, err
	}
	files := make(map[int]string, len(mapping))
	for id, path := range recorded {
		files[id] = p.Resolve(path)
	}
	for id, path := range mapping {
		if files[id] == "" {
			files[id] = p.relocate(path)
		}
	}
	return files, nil
}

// relocate finds a file whose project's old place is unknown, by the longest end of its path that exists here.
func (p *Project) relocate(path string) string {
	resolved := p.Resolve(path)
	if _, inside := p.Rel(resolved); inside {
		return resolved
	}
	for rest, more := filepath.Clean(path), true; more; {
		if _, rest, more = strings.Cut(rest, "/"); more && Exists(filepath.Join(p.Root, rest)) {
			return p.Resolve(rest)
		}
	}
	return resolved
}
