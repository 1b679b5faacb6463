package profile

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"

	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// Export is the part of side_effects.json.gz that the explorer took from the syntax tree.
// Its instances and records are left out: they are a lossy copy of the dependency file.
type Export struct {
	Functions []ExportFunction
	Globals   []ExportGlobal

	ignoresStates bool
	madeFrom      *exportStamp
}

type exportStamp struct {
	Seconds float64 `json:"mtime"`
	Size    int64   `json:"size"`
}

// ExportFunction describes the function whose [Node] has the same id.
// Functions with one linker name all carry the facts of the first.
type ExportFunction struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	HasFacts bool   `json:"ast_facts"`
	Params   []struct {
		Name      string `json:"name"`
		Reachable bool   `json:"reachable"` // it can lead to the caller's memory
	} `json:"params"`
	Locals []struct {
		Name    string `json:"name"`
		Pointer bool   `json:"pointer"`
		Static  bool   `json:"static"`
	} `json:"locals"`
	UnprofiledCalls []string `json:"unprofiled_calls"`
	GlobalRefs      []struct {
		Name   string `json:"name"`
		Line   int    `json:"line"`
		Access string `json:"access"` // "read", "write" or "unknown"
	} `json:"global_refs"`
}

// ExportGlobal is a variable outside any function.
type ExportGlobal struct {
	Name  string `json:"name"`
	Const bool   `json:"const"`
}

// LoadExport reads side_effects.json.gz. It refuses one that does not
// belong to the present dynamic_dependencies.txt, or that ignored its states.
func LoadExport(dir string) (*Export, error) {
	export, err := load(dir, SideEffectsFile, parseExport)
	if err != nil {
		return nil, err
	}
	const again = "Call gather_data with force=true."
	if export.ignoresStates {
		return nil, fault.Newf("the side-effect data was written with --ignore-dependency-states, so it cannot tell calls apart").Next(again)
	}
	if info, _ := os.Stat(filepath.Join(dir, DynamicFile)); !export.madeFrom.matches(info) {
		return nil, fault.Newf("the side-effect data is stale: .discopop/%s changed after it was written", DynamicFile).Next(again)
	}
	return export, nil
}

func (s *exportStamp) matches(info os.FileInfo) bool {
	if s == nil || info == nil {
		return s == nil && info == nil
	}
	const rounding = 1e-5 // Python keeps the time as a float
	return s.Size == info.Size() && math.Abs(s.Seconds-float64(info.ModTime().UnixNano())/1e9) < rounding
}

var errNotGzip = errors.New("not a whole gzip file")

func parseExport(r io.Reader) (*Export, error) {
	unpacked, err := gzip.NewReader(r)
	if err != nil {
		return nil, errNotGzip
	}
	export, err := decodeExport(unpacked)
	if err != nil {
		return nil, err
	}
	// Reading to the end verifies the checksum.
	if _, err := io.Copy(io.Discard, unpacked); err != nil { //nolint:gosec // nothing is kept
		return nil, errNotGzip
	}
	return export, nil
}

// decodeExport stops when it has every key that it needs, which is before the bulk of the file.
func decodeExport(r io.Reader) (*Export, error) {
	var export Export
	var version int
	wanted := map[string]any{
		"format_version": &version, "ignore_dependency_states": &export.ignoresStates,
		"dependency_file": &export.madeFrom, "globals": &export.Globals, "functions": &export.Functions,
	}
	decoder := json.NewDecoder(r)
	if open, err := decoder.Token(); err != nil || open != json.Delim('{') {
		return nil, errNotJSON
	}
	for len(wanted) > 0 {
		token, _ := decoder.Token()
		key, isKey := token.(string)
		value, isWanted := wanted[key]
		if !isWanted {
			value = new(json.RawMessage)
		}
		if !isKey || decoder.Decode(value) != nil {
			return nil, errNotJSON
		}
		if key == "format_version" && version != 1 {
			return nil, errVersion
		}
		delete(wanted, key)
	}
	return &export, nil
}
