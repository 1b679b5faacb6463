package project

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	othersVersion = 1
	// Larger files are data, not templates or build files. The second bounds them all together.
	maxOtherBytes, maxOthersBytes = 256 << 10, 16 << 20
)

// others is what a project held beside its sources and build files when it was profiled.
type others struct {
	Version int      `json:"format_version"`
	Files   Contents `json:"files"`
}

func (p *Project) othersPath(stage Stage) string {
	return p.Path(string(stage), "mcp_other_files.json")
}

// WalkOthers visits the files that [Project.WalkInputs] leaves out, apart from CMake's own, and the configurations' scripts.
func (p *Project) WalkOthers(visit func(rel string, entry fs.DirEntry) error) error {
	for _, root := range []string{p.configs(), p.Root} {
		err := Walk(root, func(path string, entry fs.DirEntry) error {
			if root == p.Root && (IsSource(path) || IsBuildFile(path) || IsCMakeState(path)) {
				return nil
			}
			rel, _ := p.Rel(path)
			return visit(rel, entry)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// snapshotOthers keeps the small text files, any of which a build may read, and the names of the rest.
func (p *Project) snapshotOthers(stage Stage) error {
	kept, room := others{othersVersion, Contents{}}, maxOthersBytes
	err := p.WalkOthers(func(rel string, entry fs.DirEntry) error {
		kept.Files[rel] = nil
		if info, err := entry.Info(); err == nil && info.Size() <= int64(min(maxOtherBytes, room)) {
			if content, err := os.ReadFile(filepath.Join(p.Root, rel)); err == nil && bytes.IndexByte(content, 0) < 0 {
				kept.Files[rel], room = content, room-len(content)
			}
		}
		return nil
	})
	return errors.Join(err, WriteJSON(p.othersPath(stage), kept))
}

// ProfiledOthers returns what [Project.WalkOthers] met when a stage was made, with nil for a file
// that was not kept. It is nil itself for results from before such files were kept.
func (p *Project) ProfiledOthers(stage Stage) Contents {
	var kept others
	if ReadJSON(p.othersPath(stage), &kept) != nil || kept.Version != othersVersion {
		return nil
	}
	return kept.Files
}
