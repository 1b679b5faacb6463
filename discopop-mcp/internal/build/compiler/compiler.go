// Package compiler is the compiler that a project's scripts find in $CC and $CXX:
// this binary under another name. It puts each kind of build's flags last,
// returns the compiler's true exit code, and logs what was really compiled.
package compiler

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
	"strings"

	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// Flavor is a kind of build.
type Flavor string

// The builds. The first two load DiscoPoP's passes.
const (
	Profile Flavor = "profile"
	Hotspot Flavor = "hotspot"
	Plain   Flavor = "plain"
)

const (
	configVariable = "DISCOPOP_MCP_DRIVER"
	// The explorer ends by running this. We write the patches ourselves.
	patchGenerator = "discopop_patch_generator"
)

// A Family is the kind of compiler that a project uses.
type Family string

// The families that makefiles look for in the compiler's name, to choose their flags. Any other is empty.
const (
	GCC   Family = "gcc"
	Clang Family = "clang"
)

// FamilyOf tells it from a compiler's command.
func FamilyOf(words []string) Family {
	if IsClang(words) {
		return Clang
	}
	if slices.ContainsFunc(words, func(word string) bool {
		return !strings.HasPrefix(word, "-") && strings.Contains(filepath.Base(word), "gcc")
	}) {
		return GCC
	}
	return ""
}

// Names returns the values of $CC and $CXX. DiscoPoP's builds keep its names. All others of a
// project share theirs, so that they get the same flags and one CMake cache serves them.
func (c Config) Names() (cc, cxx string) {
	switch {
	case c.Flavor == Profile:
		return "discopop_cc", "discopop_cxx"
	case c.Flavor == Hotspot:
		return "discopop_hotspot_cc", "discopop_hotspot_cxx"
	case c.Family == GCC:
		return "discopop_trial_gcc", "discopop_trial_g++"
	case c.Family == Clang:
		return "discopop_trial_clang", "discopop_trial_clang++"
	}
	return "discopop_trial_cc", "discopop_trial_cxx"
}

func names() (cc, cxx []string) {
	for _, config := range []Config{{Flavor: Profile}, {Flavor: Hotspot}, {Family: GCC}, {Family: Clang}, {}} {
		c, x := config.Names()
		cc, cxx = append(cc, c), append(cxx, x)
	}
	return cc, cxx
}

// Config tells the driver what to do during one script.
type Config struct {
	Flavor Flavor
	// Family is that of the user's compiler, also in a build that uses another.
	Family Family
	// CC and CXX are the real compilers, with any leading words such as ccache.
	CC, CXX []string
	// Libs holds DiscoPoP's pass and runtime.
	Libs string
	// Root is the tree being built. Protected is a tree that the build must stay out of.
	Root, Protected string
	// Profiler is the directory that gets the syntax trees.
	Profiler string
	// Compile holds more arguments for every call, Link for every link, and
	// LinkProgram for a link that makes no shared library. They come last, so they win.
	Compile, Link, LinkProgram []string
	// Drop holds arguments to take out of the script's. With "-s" among them, strip does nothing.
	Drop []string
	// Lenient has clang stand in for every compiler that the build names, and give no warnings.
	Lenient bool
	Log     string
}

// Install puts the driver's names in dir, which then goes first on PATH.
func Install(dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(dir, NamedDir), 0o755); err != nil {
		return err
	}
	cc, cxx := names()
	links := slices.Concat(cc, cxx, []string{patchGenerator})
	for _, name := range namedTools() {
		links = append(links, filepath.Join(NamedDir, name))
	}
	for _, name := range links {
		if err := os.Symlink(self, filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// Env returns the variables that make a script use the driver.
func (c Config) Env() []string {
	config, _ := json.Marshal(c) // Strings always encode.
	cc, cxx := c.Names()
	return []string{"CC=" + cc, "CXX=" + cxx, configVariable + "=" + string(config)}
}

// Call is one use of the compiler on the project's files. Paths are absolute.
type Call struct {
	// Dir and Args are as the script gave them, less [Config.Drop] and the flags that clang Refused.
	Dir           string
	Args, Refused []string
	// CXX and Clang say which compiler it was.
	CXX, Clang bool
	Sources    []string
	Output     string
	Linked     bool
	Code       int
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

// Refused lists the flags that were left out, since clang does not know them.
func (l Log) Refused() (flags []string) {
	for _, call := range l {
		flags = append(flags, call.Refused...)
	}
	slices.Sort(flags)
	return slices.Compact(flags)
}

// CheckUsed fails for a build that compiled nothing through $CC or $CXX.
func (l Log) CheckUsed() error {
	if slices.ContainsFunc(l, func(call Call) bool { return len(call.Sources) > 0 }) {
		return nil
	}
	return fault.Newf("the build script compiled none of the project's files with $CC or $CXX: it ignores them, or found nothing to do").
		Next(`Call set_compile_script with a script that uses them, such as: $CC $CFLAGS main.c -o prog, or make CC="$CC" CXX="$CXX".`)
}
