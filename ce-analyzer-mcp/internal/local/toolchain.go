package local

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/project"
)

// Units adds the installed compiler that stands for each unit's. What a database names is never run.
func (b *Backend) Units(path, through, function string) ([]backend.Unit, error) {
	units, err := b.project.Units(path, through, function)
	for i, unit := range units {
		if compiler, _ := b.machine().standIn(unit.Compiler); compiler != nil {
			units[i].CompilerID = compiler.id
		}
	}
	return units, err
}

var driverName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(.*-)?(gcc|g\+\+|clang|clang\+\+)(?:-(\d+)[\d.]*)?$`)
})

// standIn finds the installed compiler for a database's command, and reports whether it is that very one.
func (m *machine) standIn(command string) (compiler *program, same bool) {
	if command == "" {
		return nil, false
	}
	// A bare name, or a link to a wrapper, means the compiler of that name on the PATH.
	target, _ := filepath.EvalSymlinks(command)
	byName := !strings.Contains(command, "/") || slices.Contains([]string{"ccache", "sccache", "distcc", "icecc"}, filepath.Base(target))
	places := []string{command}
	for _, dir := range m.dirs {
		places = append(places, filepath.Join(dir, filepath.Base(command)))
	}
	for _, place := range places {
		path, err := filepath.EvalSymlinks(place)
		// gcc and g++ are two files side by side, and either compiles both languages.
		twin, _ := filepath.EvalSymlinks(filepath.Join(filepath.Dir(path), strings.Replace(filepath.Base(path), "gcc", "g++", 1)))
		if i := slices.IndexFunc(m.compilers, func(p *program) bool { return p.path == path || p.path == twin }); i >= 0 && err == nil && filepath.IsAbs(place) {
			return m.compilers[i], byName || place == command
		}
	}
	kind, major := gcc, 0
	if name := driverName().FindStringSubmatch(filepath.Base(command)); name != nil {
		if major, _ = strconv.Atoi(name[3]); strings.HasPrefix(name[2], clang) {
			kind = clang
		}
	}
	for _, p := range m.compilers {
		if p.kind == kind && (compiler == nil || p.major() == major) {
			compiler = p
		}
	}
	return compiler, false
}

var unknownFlag = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`error: (?:unknown argument|unrecognized command.line option|unsupported option|unsupported argument '[^']*' to option|unknown warning option)[: ]+['‘](-[^'’]+)`)
})

// fitFlags returns the unit's flags for a program other than the compiler that they were written for.
// It asks the program itself which of them it does not know, on an empty source.
func (j job) fitFlags(ctx context.Context, s step) ([]string, []backend.Warning, error) {
	flags := j.Unit.Flags
	intended, same := j.backend.machine().standIn(j.Unit.Compiler)
	if j.Unit.Compiler == "" || same && intended == s.program {
		return flags, nil, nil
	}
	var warnings []backend.Warning
	if intended == s.program || intended == nil {
		warnings = append(warnings, backend.Warning{Code: "compiler_substituted", Message: fmt.Sprintf(
			"The database's compiler, %s, is not among those of search_compilers, so the code is that of %s %s.", project.Few([]string{j.Unit.Compiler}), s.program.kind, s.program.version)})
	}
	// Another compiler warns of other things, which must not stop it.
	flags = slices.DeleteFunc(slices.Clone(flags), func(flag string) bool { return strings.HasPrefix(flag, "-Werror") || flag == "-pedantic-errors" })
	probed := slices.DeleteFunc(slices.Clone(flags), func(flag string) bool {
		return !strings.HasPrefix(flag, "-f") && !strings.HasPrefix(flag, "-m") && !strings.HasPrefix(flag, "-W") || flag == "-mllvm"
	})
	var unknown []string
	if s.program.kind == gcc {
		unknown = []string{"-Xclang", "-mllvm", "-Qunused-arguments"}
	} else {
		flags = append(flags, "-Wno-unknown-warning-option", "-Wno-ignored-optimization-argument", "-Wno-unused-command-line-argument")
	}
	if len(probed) > 0 {
		ran, err := j.execute(ctx, s.program, nil, s.arguments(append(probed, "-x", j.Unit.Language), emptyFile)...)
		if err != nil {
			return nil, nil, err
		}
		for _, message := range ran.output {
			if match := unknownFlag().FindStringSubmatch(message.Text); match != nil {
				unknown = append(unknown, slices.DeleteFunc(slices.Clone(probed), func(flag string) bool {
					return flag != match[1] && (!strings.HasSuffix(match[1], "=") || !strings.HasPrefix(flag, match[1]))
				})...)
			}
		}
	}
	if unknown = slices.DeleteFunc(unknown, func(flag string) bool { return !slices.Contains(flags, flag) }); len(unknown) > 0 {
		warnings = append(warnings, backend.Warning{Code: "flags_unknown", Message: fmt.Sprintf(
			"These flags of the database were left out, since %s does not know them: %s.", s.program.kind, project.Few(unknown))})
	}
	return project.Without(flags, unknown), warnings, nil
}
