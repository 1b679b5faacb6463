package profile

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

// MendFunctionIDs gives each function in Data.xml an id that starts with its own file's number.
// The compiler writes that of the function before it, and the explorer then loses the calls into it.
// Call it before the explorer runs. The file is replaced atomically and keeps its time.
func MendFunctionIDs(dir string) error {
	if err := ScanNodes(dir, func(Node) {}); err != nil {
		return err
	}
	path := filepath.Join(dir, NodesFile)
	nodes, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	written := project.ModTime(path)
	return errors.Join(project.WriteFile(path, mendFunctionIDs(nodes), 0o644), os.Chtimes(path, written, written))
}

func mendFunctionIDs(nodes []byte) []byte {
	mended := make([]byte, 0, len(nodes))
	for line := range bytes.Lines(nodes) {
		mended = append(mended, mendLine(line)...)
	}
	return mended
}

func mendLine(line []byte) []byte {
	tag, attributes, _, ok := splitElement(line)
	if !ok || string(tag) != "Node" {
		return line
	}
	node, ok := parseNodeHead(attributes)
	_, counter, hasPrefix := bytes.Cut([]byte(node.ID), []byte(":"))
	// The start can be line 0, which names its file all the same.
	fileText, _, _ := bytes.Cut(attribute(attributes, "startsAtLine"), []byte(":"))
	file, _ := number(fileText)
	if !ok || !hasPrefix || node.Type != FunctionNode || file == 0 || file == unsetFile {
		return line
	}
	const opening = `<Node id="`
	return bytes.Replace(line, []byte(opening+node.ID+`"`), []byte(opening+strconv.Itoa(file)+":"+string(counter)+`"`), 1)
}
