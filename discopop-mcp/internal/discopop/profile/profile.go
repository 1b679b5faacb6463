// Package profile reads DiscoPoP's files as typed data. It starts no process.
//
//	hotspots, err := profile.LoadHotspots(dir) // dir is the project's .discopop
//
// Every loader takes time and memory linear in its file. A file that is missing
// or damaged gives a [fault.Error] whose next step is gather_data; errors.Is
// tells them apart, with [fs.ErrNotExist] and [ErrDamaged].
package profile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// DiscoPoP's files, relative to the .discopop directory.
const (
	FileMappingFile  = project.FileMappingFile
	PatternsFile     = "explorer/patterns.json"
	DecisionsFile    = "explorer/pattern_decisions.json"
	SideEffectsFile  = "explorer/side_effects.json.gz"
	HotspotsFile     = "hotspot_detection/Hotspots.json"
	DynamicFile      = "profiler/dynamic_dependencies.txt"
	StaticFile       = "profiler/static_dependencies.txt"
	InstructionsFile = "profiler/instructionID_to_lineID_mapping.txt"
	NodesFile        = "profiler/Data.xml"
	StatesFile       = "profiler/stateID_to_callpath_mapping.txt"
	LoopStatesFile   = "profiler/loopstate_positions.txt"
	SyntaxFile       = "profiler/ast_dump.json"
)

// ErrDamaged is in the chain of every error about a truncated or garbled file.
var ErrDamaged = errors.New("damaged profile")

// errVersion marks a well-formed file whose format this package does not know.
var errVersion = errors.New("another format version")

// maxLine bounds a line of a text file, so that a garbled one cannot take all memory.
const maxLine = 64 << 20

func load[T any](dir, name string, parse func(io.Reader) (T, error)) (T, error) {
	return Load(dir, name, func(file io.ReadSeeker) (T, error) { return parse(file) })
}

// Load hands one file of the directory to a parser, and words the faults as this package's loaders do.
// The parser's error is shown, so it must not quote the file.
func Load[T any](dir, name string, parse func(io.ReadSeeker) (T, error)) (T, error) {
	var none T
	file, err := os.Open(filepath.Join(dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return none, fault.Newf(".discopop/%s does not exist", name).Next("Call gather_data.").Because(err)
	}
	if err != nil {
		return none, fault.Newf("cannot read .discopop/%s: %v", name, errors.Unwrap(err)).
			Next("Check its permissions, or call gather_data with force=true.").Because(err)
	}
	defer func() { _ = file.Close() }()
	value, err := parse(file)
	if err != nil {
		return none, damaged(name, err)
	}
	return value, nil
}

func damaged(name string, cause error) error {
	state := fmt.Sprintf("is truncated or garbled (%v)", cause)
	if errors.Is(cause, errVersion) {
		state = "has another format version than 1"
	}
	return fault.Newf(".discopop/%s %s", name, state).
		Next("Call gather_data with force=true to write it again.").Because(errors.Join(ErrDamaged, cause))
}

var byteOrderMark = []byte("\xef\xbb\xbf")

// eachLine passes on every line that is not blank, without its line ending.
// The bytes are valid only during the call, which reports whether it understood them.
// DiscoPoP ends every line, so a last one without an ending was cut.
func eachLine(r io.Reader, understand func(line []byte) bool) error {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, 64<<10), maxLine)
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if atEOF && len(bytes.TrimSpace(data)) > 0 && bytes.IndexByte(data, '\n') < 0 {
			return 0, nil, errors.New("the last line is incomplete")
		}
		return bufio.ScanLines(data, atEOF)
	})
	for number := 1; scanner.Scan(); number++ {
		line := scanner.Bytes()
		if number == 1 {
			line = bytes.TrimPrefix(line, byteOrderMark)
		}
		if len(bytes.TrimSpace(line)) > 0 && !understand(line) {
			return fmt.Errorf("line %d", number)
		}
	}
	return scanner.Err()
}

// field splits off the first run of bytes that are not spaces.
func field(text []byte) (first, rest []byte) {
	for len(text) > 0 && text[0] == ' ' {
		text = text[1:]
	}
	first, rest, _ = bytes.Cut(text, []byte(" "))
	return first, rest
}

// number reads a decimal that fits in 32 bits, which every id, line and column does.
func number(text []byte) (int, bool) {
	if len(text) == 0 || len(text) > 10 {
		return 0, false
	}
	value := 0
	for _, digit := range text {
		if digit < '0' || digit > '9' {
			return 0, false
		}
		value = value*10 + int(digit-'0')
	}
	return value, value < 1<<32
}

// decodeJSON reads one document into value.
func decodeJSON(r io.Reader, value any) error {
	buffered := bufio.NewReader(r)
	if start, _ := buffered.Peek(len(byteOrderMark)); bytes.Equal(start, byteOrderMark) {
		_, _ = buffered.Discard(len(byteOrderMark))
	}
	decoder := json.NewDecoder(buffered)
	if decoder.Decode(value) != nil {
		return errNotJSON
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errNotJSON
	}
	return nil
}

var (
	errNotJSON = errors.New("not the expected JSON")
	errEmpty   = errors.New("it is empty")
)
