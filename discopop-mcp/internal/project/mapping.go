package project

import (
	"os"
	"strconv"
	"strings"

	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// FileMappingFile numbers the source files, for DiscoPoP's results and for the patches.
const FileMappingFile = "FileMapping.txt"

// FileMapping gives each file's number the absolute path that it had when it was compiled.
func (p *Project) FileMapping() (map[int]string, error) {
	content, err := os.ReadFile(p.Path(FileMappingFile))
	if err != nil {
		return nil, fault.Newf(".discopop/%s does not exist or cannot be read", FileMappingFile).Next("Call profile_program or gather_data.").Because(err)
	}
	files, whole := map[int]string{}, true
	for line := range strings.Lines(CleanScript(string(content))) {
		number, path, _ := strings.Cut(line, "\t")
		id, err := strconv.Atoi(number)
		// DiscoPoP ends every line, so one without an ending was cut.
		if path, ended := strings.CutSuffix(path, "\n"); err == nil && ended && path != "" && !strings.Contains(path, "\x00") {
			files[id] = path
		} else if strings.TrimSpace(line) != "" {
			whole = false
		}
	}
	if !whole || len(files) == 0 {
		return nil, fault.Newf(".discopop/%s is truncated or garbled", FileMappingFile).Next("Call gather_data with force=true to write it again.")
	}
	return files, nil
}
