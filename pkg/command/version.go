package command

import (
	"runtime/debug"
	"strings"
)

// release is set by the linker in a release build.
var release string

// Version returns the release's number, the module's version after `go install
// PATH@VERSION`, or "devel" with the commit for a build in a clone.
func Version() string {
	info, _ := debug.ReadBuildInfo() // nil without it
	return versionOf(release, info)
}

func versionOf(release string, info *debug.BuildInfo) string {
	if release != "" {
		return strings.TrimPrefix(release, "v")
	}
	version := "devel"
	if info == nil {
		return version
	}
	if module, ok := strings.CutPrefix(info.Main.Version, "v"); ok {
		return module
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			version += "+" + setting.Value[:min(12, len(setting.Value))]
		} else if setting.Key == "vcs.modified" && setting.Value == "true" {
			version += ".dirty"
		}
	}
	return version
}
