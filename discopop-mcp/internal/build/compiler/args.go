package compiler

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

// takesValue lists the flags whose value is the next argument.
var takesValue = []string{
	"-o", "-x", "-I", "-L", "-l", "-D", "-U", "-u", "-z", "-T", "-MF", "-MT", "-MQ", "-MJ", "-include", "-imacros",
	"-isystem", "-iquote", "-idirafter", "-isysroot", "-target", "-arch", "-framework", "--param", "-mllvm",
	"-Xlinker", "-Xclang", "-Xpreprocessor", "-Xassembler", "-include-pch",
}

// invocation is what a compiler's arguments ask for. Paths are absolute, with links resolved.
type invocation struct {
	sources, objects, includes []string
	output                     string
	links, shared, makesNoCode bool
}

func parse(args []string, dir string) invocation {
	in := invocation{links: true}
	absolute := func(path string) string {
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		// The file may not exist yet, and may itself be a link out of the project.
		if parent, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			return filepath.Join(parent, filepath.Base(path))
		}
		return path
	}
	language := false
	for i := 0; i < len(args); i++ {
		arg, value := args[i], ""
		if slices.Contains(takesValue, arg) && i+1 < len(args) {
			i++
			value = args[i]
		} else if len(arg) > 2 && slices.Contains([]string{"-o", "-x", "-I"}, arg[:2]) {
			arg, value = arg[:2], arg[2:]
		}
		switch {
		case arg == "-o":
			in.output = absolute(value)
		case arg == "-I" || arg == "-iquote" || arg == "-isystem":
			in.includes = append(in.includes, absolute(value))
		case arg == "-x":
			language = value == "c" || value == "c++"
		case arg == "-c" || arg == "-S":
			in.links = false
		case arg == "-shared" || arg == "-dynamiclib" || arg == "-r":
			in.shared = true
		case arg == "-E" || arg == "-M" || arg == "-MM" || arg == "-fsyntax-only" || arg == "-###":
			in.makesNoCode = true
		case strings.HasPrefix(arg, "-"):
		case language || project.IsUnit(arg):
			in.sources = append(in.sources, absolute(arg))
		default:
			in.objects = append(in.objects, absolute(arg))
		}
	}
	switch {
	case in.output != "":
	case in.links:
		in.output = absolute("a.out")
	case len(in.sources) > 0:
		name := filepath.Base(in.sources[0])
		in.output = absolute(strings.TrimSuffix(name, filepath.Ext(name)) + ".o")
	}
	return in
}

// isProbe reports a build system's test of the compiler, which is no part of the program.
func (in invocation) isProbe() bool {
	inputs := slices.Concat(in.sources, in.objects)
	if in.makesNoCode || len(inputs) == 0 || in.output == "/dev/null" {
		return true
	}
	return slices.ContainsFunc(append(inputs, in.output), func(path string) bool {
		return path == "/dev/null" || strings.HasPrefix(filepath.Base(path), "conftest") ||
			slices.ContainsFunc([]string{"/CompilerIdC", "/CMakeScratch/", "/CMakeTmp/", "/meson-private/"},
				func(mark string) bool { return strings.Contains(path, mark) })
	})
}

// throughRoot respells the sources and include directories that reach root through
// a symbolic link. DiscoPoP instruments only code whose path, as given, holds root.
func throughRoot(args []string, root string) []string {
	respelled := slices.Clone(args)
	for i, arg := range args {
		path := strings.TrimPrefix(arg, "-I")
		if !filepath.IsAbs(path) || isUnder(root, path) {
			continue
		}
		if resolved, err := filepath.EvalSymlinks(path); err == nil && isUnder(root, resolved) {
			respelled[i] = strings.TrimSuffix(arg, path) + resolved
		}
	}
	return respelled
}
