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
	"github.com/cppmcp/cpp-mcp/pkg/unidiff"
)

// StoreDir holds a directory of patches for each suggestion, under .discopop.
const StoreDir = "patch_generator"

// File is one suggestion's change to one source file.
type File struct {
	FileID int
	Diff   []byte
}

// Pragma is the first non-blank line that the patch adds.
func (f File) Pragma() string {
	_, hunks, _ := bytes.Cut(f.Diff, []byte("\n@@"))
	for line := range bytes.Lines(hunks) {
		if text, isAdded := bytes.CutPrefix(line, []byte("+")); isAdded && len(bytes.TrimSpace(text)) > 0 {
			return string(bytes.TrimSpace(text))
		}
	}
	return ""
}

// IDs lists the suggestions, in rising order.
func IDs(p *project.Project) (project.IDs, error) {
	entries, err := os.ReadDir(p.Path(StoreDir))
	if err != nil {
		return nil, fault.Newf("the project has no suggestions yet").Because(err).Next("Call gather_data.")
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

// Change puts lines before a line of a source, or in its place.
type Change struct {
	Line    int
	Replace bool
	// Lines have no line endings.
	Lines []string
}

// Diff renders changes to the file at path, whose text is source, with that file's line endings.
// It fails if source lacks a line.
func Diff(path string, source []byte, changes []Change) (diff []byte, ok bool) {
	lines := splitLines(source)
	edits := make([]edit, len(changes))
	for i, change := range changes {
		if change.Line < 1 || change.Line > len(lines) {
			return nil, false
		}
		at, ending := change.Line-1, "\n"
		// The last line may have no ending of its own.
		if strings.HasSuffix(lines[at], "\r\n") || at > 0 && !strings.HasSuffix(lines[at], "\n") && strings.HasSuffix(lines[at-1], "\r\n") {
			ending = "\r\n"
		}
		edits[i].at = at
		for _, line := range change.Lines {
			edits[i].added = append(edits[i].added, line+ending)
		}
		if change.Replace {
			edits[i].removed = lines[at : at+1]
		}
	}
	changed, _ := splice(lines, edits)
	return []byte(unidiff.Text(path, path, string(source), strings.Join(changed, ""))), true
}

// Indentation is the white space that starts a line of source.
func Indentation(source []byte, line int) string {
	lines := splitLines(source)
	if line < 1 || line > len(lines) {
		return ""
	}
	text := lines[line-1]
	return text[:len(text)-len(strings.TrimLeft(text, " \t"))]
}
