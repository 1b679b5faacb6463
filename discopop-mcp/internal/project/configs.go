package project

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"

	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// The scripts of a configuration. The two builds may also be shared by all.
const (
	CompileScript         = "compile.sh"
	ExecuteScript         = "execute.sh"
	ValidateScript        = "validate.sh"
	CompileValidateScript = "compile_validate.sh"
)

const defaultTimePattern = `<DP_EXEC_TIME>\s*([-+0-9.eE]+)\s*</DP_EXEC_TIME>`

// Config is a runnable configuration: the paths of the scripts that apply to it.
type Config struct {
	Name    string
	Compile string
	Execute string
	// Validate and CompileValidate are empty when there is none.
	Validate, CompileValidate string
}

// CheckName refuses a configuration name that is not one plain directory name.
func CheckName(name string) error {
	if name == "" || len(name) > 200 || name[0] == '.' || strings.ContainsAny(name, `/\`) || strings.ContainsFunc(name, unicode.IsControl) {
		return fault.Newf("config_name must be a plain name of up to 200 bytes, with no slash and no leading dot").
			Next(`Use a name such as "small".`)
	}
	return nil
}

// ScriptPath is where a configuration's script lives, or a shared one for the empty name.
func (p *Project) ScriptPath(config, script string) string { return p.configs(config, script) }

// Script returns a script's text, or nil if there is none.
func (p *Project) Script(config, script string) *string {
	content, err := os.ReadFile(p.ScriptPath(config, script))
	if err != nil {
		return nil
	}
	return new(string(content))
}

// CleanScript undoes what Windows editors do to a script, which bash cannot read.
func CleanScript(body string) string {
	return strings.ReplaceAll(strings.TrimPrefix(body, "\ufeff"), "\r\n", "\n")
}

// SaveScript writes an executable script, and returns its path.
func (p *Project) SaveScript(config, script, body string) (string, error) {
	body = CleanScript(body)
	if strings.TrimSpace(body) == "" {
		return "", fault.Newf("the body of %s is empty", script).Next("Pass the shell commands to run.")
	}
	if !strings.HasPrefix(strings.TrimSpace(body), "#!") {
		body = "#!/bin/bash\n" + body
	}
	path := p.ScriptPath(config, script)
	if info, err := os.Lstat(filepath.Dir(path)); config == CompileValidateScript || err == nil && config != "" && !info.IsDir() {
		return "", fault.Newf("%q is taken by a file or a link", config).Next("Choose another config_name.")
	}
	return path, WriteFile(path, []byte(body), 0o755)
}

// ConfigDirs lists every configuration directory, runnable or not, by name.
func (p *Project) ConfigDirs() []string {
	entries, _ := os.ReadDir(p.configs()) // An uninitialized project has none.
	var names []string
	for _, entry := range entries {
		if info, err := os.Stat(p.configs(entry.Name())); err == nil && info.IsDir() && CheckName(entry.Name()) == nil {
			names = append(names, entry.Name())
		}
	}
	return names
}

// ConfigNames lists the configurations that have an execute.sh.
func (p *Project) ConfigNames() []string {
	var names []string
	for _, name := range p.ConfigDirs() {
		if Exists(p.ScriptPath(name, ExecuteScript)) {
			names = append(names, name)
		}
	}
	return names
}

// HasSharedBuild reports a shared compile.sh other than the placeholder.
func (p *Project) HasSharedBuild() bool {
	script := p.Script("", CompileScript)
	return script != nil && !strings.Contains(*script, placeholderMark)
}

// CheckConfig refuses a name that no runnable configuration has.
func (p *Project) CheckConfig(name string) error {
	if err := cmp.Or(CheckName(name), p.CheckInitialized()); err != nil {
		return err
	}
	if !Exists(p.ScriptPath(name, ExecuteScript)) {
		return p.unknownConfig(name)
	}
	return nil
}

func (p *Project) unknownConfig(name string) error {
	unknown := fault.Newf("there is no configuration %q", name)
	if names := p.ConfigNames(); len(names) > 0 {
		return unknown.Next("Use one of %s, or call create_execution_configuration.", strings.Join(names, ", "))
	}
	return unknown.Next("Call create_execution_configuration.")
}

// Config resolves a configuration's scripts: its own before the shared ones.
func (p *Project) Config(name string) (Config, error) {
	if err := p.CheckConfig(name); err != nil {
		return Config{}, err
	}
	first := func(paths ...string) string {
		for _, path := range paths {
			if Exists(path) {
				return path
			}
		}
		return ""
	}
	config := Config{
		Name: name, Execute: p.ScriptPath(name, ExecuteScript),
		Compile:  first(p.ScriptPath(name, CompileScript)),
		Validate: first(p.ScriptPath(name, ValidateScript)),
	}
	if config.Validate != "" {
		config.CompileValidate = first(p.ScriptPath(name, CompileValidateScript), p.ScriptPath("", CompileValidateScript))
	}
	if config.Compile == "" {
		if !p.HasSharedBuild() {
			return Config{}, fault.Newf("the project has no build script").Next("Call set_compile_script.")
		}
		config.Compile = p.ScriptPath("", CompileScript)
	}
	return config, nil
}

// DeleteConfig removes a configuration's directory, and returns its path.
func (p *Project) DeleteConfig(name string) (string, error) {
	if err := CheckName(name); err != nil {
		return "", err
	}
	dir := p.configs(name)
	info, err := os.Lstat(dir)
	switch {
	case err == nil && info.Mode()&fs.ModeSymlink != 0:
		return "", fault.Newf("configuration %q is a symbolic link", name).Next("Remove the link by hand.")
	case err != nil || !info.IsDir():
		return "", p.unknownConfig(name)
	}
	return dir, RemoveAll(dir)
}

// TimePattern is how a configuration's program prints its own run time, in group 1.
// It is nil when wall-clock time is to be used.
func (p *Project) TimePattern(config string) (*regexp.Regexp, error) {
	var file struct {
		Enabled bool   `json:"enabled"`
		Regex   string `json:"regex"`
	}
	err := ReadJSON(p.configs(config, "execution_time.json"), &file)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !file.Enabled {
		return nil, nil //nolint:nilnil // No pattern is the usual answer.
	}
	if file.Regex == "" {
		file.Regex = defaultTimePattern
	}
	pattern, patternErr := regexp.Compile(file.Regex)
	if err != nil || patternErr != nil || pattern.NumSubexp() == 0 {
		return nil, fault.Newf("execution_time.json of %q is not usable", config).
			Next(`Make it {"enabled": true, "regex": R}, where R is an RE2 expression whose first group is the time in seconds.`)
	}
	return pattern, nil
}
