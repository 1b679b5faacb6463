package patch

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

const journalVersion = 1

// journal makes a change to several files all or nothing. New contents are
// staged beside their files; once the journal says so, only renames remain.
type journal struct {
	Version int  `json:"format_version"`
	Staged  bool `json:"staged"`
	// Before maps each file to the hash that it must still have, or to "" if any will do.
	Before project.Manifest `json:"before"`
}

func journalPath(p *project.Project) string { return p.Private("patch_journal.json") }

func stagedPath(path string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".discopop-new")
}

func commit(p *project.Project, writes, before project.Contents) error {
	j := journal{Version: journalVersion, Before: project.Manifest{}}
	for rel := range writes {
		j.Before[rel] = ""
		if content, isSource := before[rel]; isSource {
			j.Before[rel] = project.Hash(content)
		}
	}
	if err := j.prepare(p, writes); err != nil {
		j.Staged = false
		return errors.Join(err, j.finish(p))
	}
	return j.finish(p)
}

func (j *journal) prepare(p *project.Project, writes project.Contents) error {
	unchanged := func(err error) error {
		return fault.Newf("no source was changed: %v", err).Because(err).Next("Free disk space or fix the permissions, and call again.")
	}
	if err := project.WriteJSON(journalPath(p), j); err != nil {
		return unchanged(err)
	}
	for rel, content := range writes {
		if err := stage(filepath.Join(p.Root, rel), content); err != nil {
			return unchanged(err)
		}
	}
	for rel := range j.Before {
		if j.edited(p, rel) {
			return fault.Newf("no source was changed: %s was edited during the call", rel).Next("Call again.")
		}
	}
	j.Staged = true
	if err := project.WriteJSON(journalPath(p), j); err != nil {
		return unchanged(err)
	}
	return nil
}

func (j *journal) edited(p *project.Project, rel string) bool {
	return j.Before[rel] != "" && j.Before[rel] != project.HashFile(filepath.Join(p.Root, rel))
}

// stage writes a file's next content with its present mode and, where we may, its owner.
func stage(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(stagedPath(path))
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if info, statErr := os.Stat(path); statErr == nil {
		if owner, ok := info.Sys().(*syscall.Stat_t); ok {
			_ = file.Chown(int(owner.Uid), int(owner.Gid)) // Only root may give a file away.
		}
		err = errors.Join(err, file.Chmod(info.Mode().Perm()))
	}
	return errors.Join(err, file.Sync(), file.Close())
}

// finish completes a staged change, or undoes one that was not. An edit made since then wins.
func (j *journal) finish(p *project.Project) error {
	var renames []string
	for _, rel := range slices.Sorted(maps.Keys(j.Before)) {
		path := filepath.Join(p.Root, rel)
		switch {
		case !filepath.IsLocal(rel):
		case j.Staged && !j.edited(p, rel):
			renames = append(renames, path)
		default:
			if err := os.RemoveAll(stagedPath(path)); err != nil {
				return err
			}
		}
	}
	for _, path := range renames {
		if err := os.Rename(stagedPath(path), path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return os.RemoveAll(journalPath(p))
}

// Interrupted reports a change that a killed call left for [Recover].
func Interrupted(p *project.Project) bool { return project.Exists(journalPath(p)) }

// Recover finishes or undoes an interrupted change. The caller holds the project's lock.
func Recover(p *project.Project) error {
	var j journal
	if project.ReadJSON(journalPath(p), &j) != nil {
		return os.RemoveAll(journalPath(p))
	}
	return j.finish(p)
}
