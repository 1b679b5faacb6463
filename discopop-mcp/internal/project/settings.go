package project

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// Mode is a kind of build, named by its settings file.
type Mode string

// The four builds that DiscoPoP knows.
const (
	Sequential Mode = "seq_settings.json"
	Profiled   Mode = "dp_settings.json"
	Hotspots   Mode = "hd_settings.json"
	Parallel   Mode = "par_settings.json"
)

// Settings are the variables that a mode's scripts get. Users may add any.
type Settings map[string]string

// Compilers is the plain build from which the four modes derive.
type Compilers struct{ CC, CXX, CFlags, CXXFlags string }

const placeholderMark = "compile.sh has not been configured yet"

const placeholderScript = `#!/bin/bash
# Replace this with the project's build, using $CC $CFLAGS and $CXX $CXXFLAGS.
echo "` + placeholderMark + `: call set_compile_script" >&2
exit 1
`

func (p *Project) configs(parts ...string) string {
	return p.Path(append([]string{"project", "configs"}, parts...)...)
}

func (c Compilers) settings(mode Mode) Settings {
	cc, cxx, extra := cmp.Or(c.CC, "clang"), cmp.Or(c.CXX, "clang++"), ""
	switch mode {
	case Profiled:
		cc, cxx = "discopop_cc", "discopop_cxx"
	case Hotspots:
		cc, cxx, extra = "discopop_hotspot_cc", "discopop_hotspot_cxx", " -fopenmp"
	case Parallel:
		extra = " -fopenmp"
	case Sequential:
	}
	return Settings{
		"CC": cc, "CXX": cxx,
		"CFLAGS": strings.TrimSpace(c.CFlags + extra), "CXXFLAGS": strings.TrimSpace(c.CXXFlags + extra),
	}
}

// Initialize writes the settings files and the placeholder script that are
// missing or unreadable. The names that it returns are relative to the root.
func (p *Project) Initialize(compilers Compilers) (created, skipped []string, err error) {
	// A file that is written again must agree with those that survived.
	if kept, err := p.Settings(Sequential); err == nil && compilers == (Compilers{}) {
		compilers = Compilers{kept["CC"], kept["CXX"], kept["CFLAGS"], kept["CXXFLAGS"]}
	}
	for _, mode := range []Mode{Sequential, Profiled, Hotspots, Parallel} {
		path := p.configs(string(mode))
		rel, _ := p.Rel(path)
		if _, err := p.Settings(mode); err == nil {
			skipped = append(skipped, rel)
			continue
		}
		if err := keepDamaged(path); err != nil {
			return nil, nil, err
		}
		if err := WriteJSON(path, compilers.settings(mode)); err != nil {
			return nil, nil, err
		}
		created = append(created, rel)
	}
	script := p.configs(CompileScript)
	rel, _ := p.Rel(script)
	if Exists(script) {
		return created, append(skipped, rel), nil
	}
	return append(created, rel), skipped, WriteFile(script, []byte(placeholderScript), 0o755)
}

// keepDamaged moves a file out of the way, since its owner may still want what is in it.
func keepDamaged(path string) error {
	if err := os.Rename(path, path+".damaged"); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Initialized reports whether the project has been set up.
func (p *Project) Initialized() bool {
	return Exists(p.configs(string(Sequential))) || Exists(p.configs(string(Profiled)))
}

// CheckInitialized is [Project.Initialized] as an error.
func (p *Project) CheckInitialized() error {
	if !p.Initialized() {
		return fault.Newf("the project is not initialized").Next("Call initialize_discopop_directory.")
	}
	return nil
}

// Settings reads a mode's variables.
func (p *Project) Settings(mode Mode) (Settings, error) {
	var values map[string]json.RawMessage
	if err := ReadJSON(p.configs(string(mode)), &values); err != nil || values == nil {
		return nil, fault.Newf("%s is missing or damaged", mode).Because(err).
			Next("Call initialize_discopop_directory to write it again.")
	}
	settings := Settings{}
	for name, value := range values {
		text := string(value) // A number stays as it was typed.
		_ = json.Unmarshal(value, &text)
		settings[name] = text
	}
	return settings, nil
}

// PlainSettings are those of an uninstrumented build: the parallel ones, else the sequential ones.
func (p *Project) PlainSettings() (Mode, Settings, error) {
	mode := Parallel
	if !Exists(p.configs(string(mode))) {
		mode = Sequential
	}
	settings, err := p.Settings(mode)
	return mode, settings, err
}

// Reset deletes every result, and keeps the settings and scripts.
func (p *Project) Reset() error {
	entries, err := os.ReadDir(p.Dir)
	if err != nil {
		return err
	}
	doomed := []string{p.runsPath(), p.Path("project", "reports")}
	for _, entry := range entries {
		if entry.Name() != "project" {
			doomed = append(doomed, filepath.Join(p.Dir, entry.Name()))
		}
	}
	return RemoveAll(doomed...)
}
