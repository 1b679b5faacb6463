package local

import (
	"errors"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// Confinement is what keeps other code from running. These checks are a second
// fence, and give the caller a reason in place of "Permission denied".

// loadsCode holds the starts of the flags that run or load other code, or read more flags from a file.
var loadsCode = []string{
	"-B", "-specs", "-wrapper", "-fplugin", "-iplugindir", "-fpass-plugin", "-load", "-plugin", "-add-plugin",
	"-fmodule-mapper", "-fuse-ld", "-fcompare-debug", "-foffload", "-fhipspv-pass-plugin", "-ccc-", "-cc1", "-config", "-time",
	"-Xarch", "-Xopenmp-target", "-Xoffload", "-Xcuda", "-gcc-name", "-fcas-plugin", "-fembed-offload",
}

// longFlags are the only compiler flags with two dashes that pass. gcc takes any
// abbreviation of its own, and reads --plugin as -fplugin.
var longFlags = strings.Fields(`all-warnings ansi coverage debug define-macro extra-warnings gcc-install-dir gcc-toolchain help include
	include-directory no-warnings optimize param pedantic pedantic-errors std stdlib sysroot target undefine-macro verbose version`)

// tidyOptions are the only options of clang-tidy that pass.
var tidyOptions = strings.Fields(`allow-no-checks checks config config-file dump-config exclude-header-filter explain-config extra-arg extra-arg-before
	fix fix-errors fix-notes format-style header-filter line-filter list-checks quiet system-headers use-color verify-config warnings-as-errors`)

// tidyKeys are the only keys of its configuration that pass. ExtraArgs would hide flags from checkCompilerFlags.
var tidyKeys = strings.Fields(`AnalyzeTemporaryDtors CheckOptions Checks ExcludeHeaderFilterRegex FormatStyle HeaderFileExtensions HeaderFilterRegex
	ImplementationFileExtensions InheritParentConfig SystemHeaders UseColor User WarningsAsErrors`)

func refuse(name, reason string) error {
	return fault.Newf("the local backend refuses %s: %s", name, reason).Next("Remove it and call again.")
}

const (
	mayLoadCode   = "it can run or load other code"
	mayHideFlags  = "it could bring in flags that were not checked"
	responseFiles = "@file (a response file)"
)

// flagName is the part of a flag that an error may quote.
func flagName(flag string) string {
	name, _, _ := strings.Cut(flag, "=")
	if len(name) > 40 || !backend.IsLinkID(strings.TrimLeft(name, "-")) {
		return "a malformed flag"
	}
	return name
}

// checkCompilerFlags looks at every token alike, so a flag behind -Xclang, -Xpreprocessor or -mllvm is seen too.
func checkCompilerFlags(arguments []string) error {
	previous := ""
	for _, argument := range arguments {
		tokens := []string{argument}
		if rest, ok := strings.CutPrefix(argument, "-Wp,"); ok {
			tokens = strings.Split(rest, ",")
		} else if name, rest, ok := strings.Cut(argument, "="); ok && (name == "-Xclang" || name == "-mllvm") {
			previous, tokens = name, []string{rest}
		}
		for _, token := range tokens {
			if err := checkCompilerFlag(previous, token); err != nil {
				return err
			}
			previous = token
		}
	}
	return nil
}

func checkCompilerFlag(previous, flag string) error {
	// gcc hands "-I@x" on as "-I" "@x", so an @ is safe only in a macro's value.
	name, _, _ := strings.Cut(flag, "=")
	if strings.Contains(name, "@") || strings.Contains(flag, "@") && !strings.HasPrefix(flag, "-D") && previous != "-D" {
		return refuse(responseFiles, mayHideFlags)
	}
	long, isLong := strings.CutPrefix(name, "--")
	if isLong && (previous == "-mllvm" || previous == "-Xiwyu") {
		name, isLong = "-"+long, false
	}
	for _, start := range loadsCode {
		if strings.HasPrefix(name, start) {
			return refuse(start, mayLoadCode)
		}
	}
	switch {
	case isLong && !slices.Contains(longFlags, long):
		return refuse(flagName(flag), "it is not among the long options known to run no other code")
	case strings.HasPrefix(flag, "-o") && previous != "-mllvm" && previous != "-Xclang":
		return refuse("-o", "the backend chooses the output file")
	}
	return nil
}

func checkToolArguments(kind string, arguments []string, files []backend.File) error {
	if kind == iwyu {
		return checkCompilerFlags(arguments)
	}
	var extra []string
	for i, argument := range arguments {
		name, value, joined := strings.Cut(strings.TrimLeft(argument, "-"), "=")
		if !joined && i+1 < len(arguments) {
			value = arguments[i+1]
		}
		var err error
		switch {
		case strings.HasPrefix(argument, "@"):
			err = refuse(responseFiles, mayHideFlags)
		case !strings.HasPrefix(argument, "-"):
		case strings.HasPrefix(name, "load"):
			err = refuse("--load", mayLoadCode)
		case kind == llvmMCA:
		case !slices.Contains(tidyOptions, name):
			err = refuse(flagName(argument), "it is not among clang-tidy's options known to run no other code (write a value as --name=value)")
		case name == "config":
			err = checkTidyConfig(value)
		case name == "config-file":
			err = checkTidyConfigFile(value, files)
		case strings.HasPrefix(name, "extra-arg"):
			extra = append(extra, value)
		}
		if err != nil {
			return err
		}
	}
	for _, file := range files {
		if kind == clangTidy && strings.HasSuffix("/"+file.Path, "/.clang-tidy") {
			if err := checkTidyConfig(file.Content); err != nil {
				return err
			}
		}
	}
	return checkCompilerFlags(extra)
}

func checkTidyConfigFile(path string, files []backend.File) error {
	if i := slices.IndexFunc(files, func(f backend.File) bool { return f.Path == path }); i >= 0 {
		return checkTidyConfig(files[i].Content)
	}
	return refuse("--config-file", "it names none of files")
}

func checkTidyConfig(text string) error {
	for documents := yaml.NewDecoder(strings.NewReader(text)); ; {
		var config map[string]yaml.Node
		if err := documents.Decode(&config); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return refuse("a clang-tidy configuration that is not a YAML mapping", mayHideFlags)
		}
		for key := range config {
			if !slices.Contains(tidyKeys, key) {
				return refuse("ExtraArgs, ExtraArgsBefore and unknown keys in a clang-tidy configuration", mayHideFlags)
			}
		}
	}
}
