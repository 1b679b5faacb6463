// Package driver is the compiler that a project's scripts find in $CC and $CXX:
// this binary under another name. It puts each kind of build's flags last,
// returns the compiler's true exit code, and logs what was really compiled.
package driver

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// Flavor is a kind of build.
type Flavor string

// The builds. The first two load DiscoPoP's passes.
const (
	Profile Flavor = "profile"
	Hotspot Flavor = "hotspot"
	Plain   Flavor = "plain"
	Race    Flavor = "race"
)

const (
	configVariable = "DISCOPOP_MCP_DRIVER"
	// The explorer ends by running this. We write the patches ourselves.
	patchGenerator = "discopop_patch_generator"
)

// Names returns the values of $CC and $CXX. The instrumented builds keep DiscoPoP's
// names, and the two trial builds share theirs, so that one CMake cache serves both.
func (f Flavor) Names() (cc, cxx string) {
	switch f {
	case Profile:
		return "discopop_cc", "discopop_cxx"
	case Hotspot:
		return "discopop_hotspot_cc", "discopop_hotspot_cxx"
	default:
		return "discopop_trial_cc", "discopop_trial_cxx"
	}
}

func names() (cc, cxx []string) {
	for _, flavor := range []Flavor{Profile, Hotspot, Plain} {
		c, x := flavor.Names()
		cc, cxx = append(cc, c), append(cxx, x)
	}
	return cc, cxx
}

// Config tells the driver what to do during one script.
type Config struct {
	Flavor Flavor
	// CC and CXX are the real compilers, with any leading words such as ccache.
	CC, CXX []string
	// Libs holds DiscoPoP's pass and runtime.
	Libs string
	// Root is the tree being built. Protected is a tree that the build must stay out of.
	Root, Protected string
	// Profiler is the directory that gets the syntax trees.
	Profiler string
	// Link holds more arguments for a link.
	Link []string
	Log  string
}

// Install puts the driver's names in dir, which then goes first on PATH.
func Install(dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	cc, cxx := names()
	for _, name := range slices.Concat(cc, cxx, []string{patchGenerator}) {
		if err := os.Symlink(self, filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// Env returns the variables that make a script use the driver.
func (c Config) Env() []string {
	config, _ := json.Marshal(c) // Strings always encode.
	cc, cxx := c.Flavor.Names()
	return []string{"CC=" + cc, "CXX=" + cxx, configVariable + "=" + string(config)}
}

// Call is one use of the compiler on the project's files. Paths are absolute.
type Call struct {
	Sources []string
	Output  string
	Linked  bool
	Code    int
	// Errors is the start of a failed compiler's messages.
	Errors string
	// Strayed is a path in the protected tree, for which the call was refused.
	Strayed string
}

// Log is the calls of one script, in order.
type Log []Call

// ReadLog returns the calls logged in a file, and removes it.
func ReadLog(path string) (Log, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var log Log
	for decoder := json.NewDecoder(bytes.NewReader(content)); ; {
		var call Call
		// A killed compiler can leave half a line.
		if err := decoder.Decode(&call); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return log, os.Remove(path)
		} else if err != nil {
			return nil, fmt.Errorf("reading the compiler's log: %w", err)
		}
		log = append(log, call)
	}
}

// Failure returns the first failed call that no later one made good, whatever the script's own exit code.
func (l Log) Failure() (Call, bool) {
	for i, call := range l {
		if call.Code != 0 && !slices.ContainsFunc(l[i:], func(later Call) bool { return later.Code == 0 && later.Output == call.Output }) {
			return call, true
		}
	}
	return Call{}, false
}

// Compiled reports whether a source was given to the compiler.
func (l Log) Compiled(source string) bool {
	return slices.ContainsFunc(l, func(call Call) bool { return slices.Contains(call.Sources, source) })
}

// CheckUsed fails for a build that compiled nothing through $CC or $CXX.
func (l Log) CheckUsed() error {
	if slices.ContainsFunc(l, func(call Call) bool { return len(call.Sources) > 0 }) {
		return nil
	}
	return fault.Newf("the build script compiled none of the project's files with $CC or $CXX: it ignores them, or found nothing to do").
		Next(`Call set_compile_script with a script that uses them, such as: $CC $CFLAGS main.c -o prog, or make CC="$CC" CXX="$CXX".`)
}
