package patch

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// StoreDir holds a directory of patches for each suggestion, under .discopop.
const StoreDir = "patch_generator"

// File is one suggestion's change to one source file.
type File struct {
	FileID int
	Diff   []byte
}

// Pragma is the first line that the patch adds, other than a blank one or a comment.
func (f File) Pragma() string {
	_, hunks, _ := bytes.Cut(f.Diff, []byte("\n@@"))
	for line := range bytes.Lines(hunks) {
		text, isAdded := strings.CutPrefix(string(line), "+")
		text = strings.TrimSpace(text)
		if isComment := strings.HasPrefix(text, "//") || strings.HasPrefix(text, "/*"); isAdded && text != "" && !isComment {
			return text
		}
	}
	return ""
}

// IDs lists the suggestions, in rising order.
func IDs(p *project.Project) (project.IDs, error) {
	entries, err := os.ReadDir(p.Path(StoreDir))
	if err != nil {
		return nil, fault.Newf("the project has no suggestions yet").Because(err).Next("Call profile_program, or gather_data.")
	}
	var ids project.IDs
	for _, entry := range entries {
		if id, ok := ParseID(entry.Name()); ok && entry.IsDir() {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids, nil
}

// ParseID accepts digits only.
func ParseID(text string) (int, bool) {
	id, err := strconv.ParseUint(text, 10, 31)
	return int(id), err == nil
}

// Read returns a suggestion's patches, by file id.
func Read(p *project.Project, id int) ([]File, error) {
	dir := p.Path(StoreDir, strconv.Itoa(id))
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fault.Newf("there is no suggestion %d", id).Because(err).Next("Take ids from get_parallelization_patches.")
	}
	var files []File
	for _, entry := range entries {
		name, isPatch := strings.CutSuffix(entry.Name(), ".patch")
		if fileID, ok := ParseID(name); ok && isPatch {
			diff, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if err != nil {
				return nil, err
			}
			files = append(files, File{fileID, diff})
		}
	}
	slices.SortFunc(files, func(a, b File) int { return a.FileID - b.FileID })
	return files, nil
}

// Save stores a suggestion's patches, all or none.
func Save(p *project.Project, id int, files []File) error {
	staging, dir := p.Scratch("patch"), p.Path(StoreDir, strconv.Itoa(id))
	if err := project.RemoveAll(staging, dir); err != nil {
		return err
	}
	for _, path := range []string{staging, p.Path(StoreDir)} {
		if err := os.MkdirAll(path, 0o755); err != nil {
			return err
		}
	}
	for _, file := range files {
		if err := os.WriteFile(filepath.Join(staging, fmt.Sprintf("%d.patch", file.FileID)), file.Diff, 0o644); err != nil {
			return err
		}
	}
	return os.Rename(staging, dir)
}
