package profile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// MendFunctionIDs gives each function in Data.xml an id that starts with its own file's number.
// The compiler writes that of the function before it, and the explorer then loses the calls into it.
// Call it before the explorer runs. The file is replaced atomically and keeps its time.
func MendFunctionIDs(dir string) error {
	if err := ScanNodes(dir, func(Node) {}); err != nil {
		return err
	}
	if err := rewrite(filepath.Join(dir, NodesFile), mendFunctionIDs); err != nil {
		return fmt.Errorf("mending the function ids in Data.xml: %w", err)
	}
	return nil
}

func rewrite(path string, filter func(io.Writer, io.Reader) error) error {
	in, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	// The name is fixed, so that the next run overwrites what a killed one left.
	temporary := path + ".tmp"
	out, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, info.Mode().Perm())
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temporary) }()
	if err := errors.Join(filter(out, in), out.Close(), os.Chtimes(temporary, time.Time{}, info.ModTime())); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}

func mendFunctionIDs(w io.Writer, r io.Reader) error {
	in, out := bufio.NewReader(r), bufio.NewWriter(w)
	for {
		line, err := in.ReadBytes('\n')
		_, _ = out.Write(mendLine(line)) // Flush reports a failed write
		if errors.Is(err, io.EOF) {
			return out.Flush()
		}
		if err != nil {
			return err
		}
	}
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
