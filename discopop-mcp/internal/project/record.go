package project

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Stage is a directory of results under .discopop.
type Stage string

// The stages of gather_data.
const (
	HotspotStage  Stage = "hotspot_detection"
	ProfilerStage Stage = "profiler"
	ExplorerStage Stage = "explorer"
)

// SampleStage holds the results of profile_program.
const SampleStage Stage = "mcp_profile"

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

// Files maps DiscoPoP's file ids to paths. In a project that was moved or copied
// they lead to its own files, never to the first one's.
func (p *Project) Files() (map[int]string, error) {
	recorded := map[int]string{}
	for _, stage := range []Stage{ProfilerStage, SampleStage} {
		if record := p.Record(stage); record != nil {
			maps.Copy(recorded, record.Files)
		}
	}
	mapping, err := p.FileMapping()
	// A program without hot code has samples, and no files.
	if err != nil && len(recorded) == 0 && p.SourceStage() != SampleStage {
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

// NumberFiles gives an id to each path that has none, as DiscoPoP's compilers would.
// It returns all ids, with the project's own files relative to its root.
func (p *Project) NumberFiles(paths ...string) (map[int]string, error) {
	files, err := p.Files()
	if err != nil {
		files = map[int]string{}
	}
	ids := slices.Sorted(maps.Keys(files))
	for _, path := range paths {
		if !slices.ContainsFunc(ids, func(id int) bool { return files[id] == path }) {
			next := slices.Max(append(ids, 0)) + 1
			files[next], ids = path, append(ids, next)
		}
	}
	var mapping strings.Builder
	for _, id := range ids {
		fmt.Fprintf(&mapping, "%d\t%s\n", id, files[id])
		if rel, inside := p.Rel(files[id]); inside {
			files[id] = rel
		}
	}
	if old, _ := os.ReadFile(p.Path(FileMappingFile)); string(old) == mapping.String() {
		return files, nil
	}
	return files, WriteFile(p.Path(FileMappingFile), []byte(mapping.String()), 0o644)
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
