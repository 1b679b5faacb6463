package local

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

const tidyConfigName = ".clang-tidy"

// runTidy is told the sources of a project's unit, since --fix must work on copies of them.
func (j job) runTidy(ctx context.Context, tool *program, arguments []string, sources backend.Sources) (product, error) {
	s := step{program: tool}
	if j.Unit != nil {
		var err error
		if arguments, err = j.withSafeTidyConfig(arguments); err != nil {
			return product{}, err
		}
		if slices.ContainsFunc(arguments, func(a string) bool { return strings.HasPrefix(a, "--fix") || strings.HasPrefix(a, "-fix") }) {
			s.edits = sources
		}
	}
	s.arguments = func(flags []string, source string) []string {
		// After "--" it looks for no compilation database, which a virtual file could supply.
		return slices.Concat([]string{source}, arguments, []string{"--", "-xc++"}, j.withUserHeaders(flags))
	}
	return j.run(ctx, s)
}

// withUserHeaders turns -isystem into -I for the files that the caller asks about, since nothing is reported in a system header.
func (j job) withUserHeaders(flags []string) []string {
	flags = slices.Clone(flags)
	for i, flag := range flags {
		joined, ok := strings.CutPrefix(flag, "-isystem")
		dir := joined
		if ok && dir == "" && i+1 < len(flags) {
			dir = flags[i+1]
		}
		if ok && (j.Unit == nil && !filepath.IsAbs(dir) || j.Unit != nil && strings.HasPrefix(j.Unit.Path, j.hideDir(dir)+"/")) {
			flags[i] = "-I" + joined
		}
	}
	return flags
}

// tidyConfigs lists the places of the configuration files that apply to a file, the nearest first.
func (b *Backend) tidyConfigs(file string) []string {
	var paths []string
	for dir := filepath.Dir(file); b.project.Of(dir) != ""; dir = filepath.Dir(dir) {
		paths = append(paths, filepath.Join(dir, tidyConfigName))
	}
	return paths
}

// withSafeTidyConfig lets clang-tidy read the project's configuration only if that can bring in no flags.
// Otherwise it passes the nearest one on the command line, without the keys that could.
func (j job) withSafeTidyConfig(arguments []string) ([]string, error) {
	var nearest []byte
	safe := true
	for _, path := range j.backend.tidyConfigs(j.invocation("").Source) {
		if text, err := j.backend.project.Read(path); err == nil {
			if safe = safe && checkTidyConfig(string(text)) == nil; nearest == nil {
				nearest = text
			}
		}
	}
	given := slices.ContainsFunc(arguments, func(a string) bool { return strings.HasPrefix(strings.TrimLeft(a, "-"), "config") })
	inherits := slices.ContainsFunc(arguments, func(a string) bool { return strings.Contains(a, "Inherit") || strings.Contains(a, `\`) })
	if safe || given && !inherits {
		return arguments, nil
	}
	var config map[string]any
	if err := yaml.Unmarshal(nearest, &config); err != nil || given {
		return nil, fault.Newf("a %s of the project is not a YAML mapping, or has keys such as ExtraArgs that could bring in unchecked flags", tidyConfigName).
			Next(`Give clang-tidy a whole configuration of its own, as in "--config={Checks: 'bugprone-*'}".`)
	}
	maps.DeleteFunc(config, func(key string, _ any) bool { return !slices.Contains(tidyKeys, key) || key == "InheritParentConfig" })
	text, err := yaml.Marshal(config)
	return append([]string{"--config=" + string(text)}, arguments...), err
}
