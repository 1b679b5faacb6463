package project

import (
	"path/filepath"
	"slices"
	"strings"
)

// option is a flag with its value.
type option struct {
	// tokens are as they were written.
	tokens []string
	// name is empty for an operand. value is set only for the flags that the tables below know.
	name, value string
}

// The flags that name a directory or a file for the compiler to read. The value is joined to them or follows.
var (
	includeFlags   = []string{"-iquote", "-I", "-isystem", "-idirafter"}
	directoryFlags = slices.Concat(includeFlags, []string{"-isysroot", "--sysroot=", "--gcc-toolchain=", "--gcc-install-dir="})
	fileFlags      = []string{
		"-include", "-imacros", "-fprofile-use=", "-fprofile-instr-use=", "-fprofile-sample-use=", "-fauto-profile=",
		"-fsanitize-ignorelist=", "-fsanitize-blacklist=",
	}
	pathFlags = slices.Concat(directoryFlags, fileFlags)
)

// takesValue holds the other flags whose value can be the next token.
var takesValue = strings.Fields(`-D -U -x -o -B -L -l -T -u -z -MF -MT -MQ -MJ -target -arch --param -mllvm -Xassembler -Xlinker
	-include-pch -iprefix -iwithprefix -iwithprefixbefore -imultilib -aux-info -dumpbase -dumpbase-ext -dumpdir -specs -wrapper
	--config --output --serialize-diagnostics -serialize-diagnostics -working-directory -ivfsoverlay -resource-dir`)

func parseOptions(tokens []string) []option {
	var options []option
	for len(tokens) > 0 {
		o := parseOption(tokens)
		options, tokens = append(options, o), tokens[len(o.tokens):]
	}
	return options
}

func parseOption(tokens []string) option {
	flag := tokens[0]
	if flag == "--sysroot" {
		flag += "="
	}
	switch {
	case !strings.HasPrefix(flag, "-") || flag == "-":
		return option{tokens: tokens[:1], value: flag}
	case len(tokens) == 1:
	case flag == "-Xclang" || flag == "-Xpreprocessor": // They pass on one token each: a flag, and then its value.
		if len(tokens) > 3 && tokens[2] == flag && (!strings.HasPrefix(tokens[3], "-") || strings.HasPrefix(tokens[1], "-plugin-arg")) {
			return option{tokens[:4], tokens[1], tokens[3]}
		}
		return option{tokens: tokens[:2], name: tokens[1]}
	case slices.Contains(takesValue, flag), strings.HasPrefix(flag, "-X"),
		slices.Contains(pathFlags, flag) && !strings.HasSuffix(tokens[0], "="):
		return option{tokens[:2], flag, tokens[1]}
	}
	for _, name := range slices.Concat(pathFlags, []string{"-x"}) {
		if value, ok := strings.CutPrefix(flag, name); ok && value != "" && value[0] != '-' {
			return option{tokens[:1], name, value}
		}
	}
	return option{tokens: tokens[:1], name: flag}
}

func (o option) is(names ...string) bool { return slices.Contains(names, o.name) }

func (o option) startsWith(starts []string) bool {
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(o.name, start) })
}

// namesPath is false for a value that starts with "=", which stands for the sysroot.
func (o option) namesPath() bool { return o.is(pathFlags...) && o.value != "" && o.value[0] != '=' }

func spell(name, value string) []string {
	if strings.HasSuffix(name, "=") || name == "-I" {
		return []string{name + value}
	}
	return []string{name, value}
}

// Invocation is a unit's arguments, made to work from another directory and on a Mirror.
type Invocation struct {
	Flags []string
	// Source is the file to compile.
	Source string
	// Inputs are the source and the forced includes, and Searched the include directories. Both lie in the roots.
	Inputs, Searched []string
	// Outside lists the include directories that lie in no root.
	Outside []string
}

// Command is some flags, and the directory that their paths are relative to.
type Command struct {
	Directory string
	Flags     []string
}

// Invoke spells each path in full and without links, under tree if it lies in a root. The source
// is relative to the first command's directory. __FILE__ keeps the spelling of the real build.
func (r Roots) Invoke(tree, source string, commands ...Command) Invocation {
	s := speller{roots: r, tree: tree}
	for _, command := range commands {
		for _, o := range parseOptions(command.Flags) {
			s.add(command.Directory, o)
		}
	}
	s.Source = s.file(commands[0].Directory, source)
	if tree != "" {
		s.Flags = append(s.Flags, "-fmacro-prefix-map="+tree+"=", "-fdebug-prefix-map="+tree+"=")
	}
	// Of the maps that fit a file, the last one counts.
	for _, m := range s.given {
		s.Flags = append(s.Flags, "-fmacro-prefix-map="+tree+m.from+"="+m.to)
	}
	if slices.ContainsFunc(s.spellings, func(m prefixMap) bool { return m.from != m.to }) {
		for _, m := range s.spellings {
			if to := s.mapped(m.to); !strings.Contains(m.from+to, "=") && !strings.Contains(m.from+to, "@") {
				s.Flags = append(s.Flags, "-fmacro-prefix-map="+tree+m.from+"="+to)
			}
		}
	}
	return s.Invocation
}

type prefixMap struct{ from, to string }

type speller struct {
	Invocation
	roots Roots
	tree  string
	// given are the build's own maps, and spellings lead from each directory to how the build wrote it.
	given, spellings []prefixMap
}

func (s *speller) add(dir string, o option) {
	name, value, _ := strings.Cut(o.name, "=")
	switch {
	case name == "-ffile-prefix-map" || name == "-fmacro-prefix-map":
		from, to, _ := strings.Cut(value, "=")
		s.given = append(s.given, prefixMap{from, to})
	case !o.namesPath():
		s.Flags = append(s.Flags, o.tokens...)
	case o.is(directoryFlags...):
		s.Flags = append(s.Flags, spell(o.name, s.directory(dir, o.value, o.is(includeFlags...)))...)
	case o.is("-include", "-imacros") && !isRegular(s.roots.absolute(dir, o.value)): // It is looked for as a header is.
		s.Flags = append(s.Flags, o.tokens...)
	default:
		s.Flags = append(s.Flags, spell(o.name, s.file(dir, o.value))...)
	}
}

// absolute follows links only into the roots. It copes with a build directory that is gone.
func (r Roots) absolute(dir, path string) string {
	if resolved, ok := r.Resolve(join(dir, path)); ok {
		return resolved
	}
	clean := filepath.Clean(join(dir, path))
	if resolved, ok := r.Resolve(clean); ok {
		return resolved
	}
	return clean
}

func (s *speller) directory(dir, written string, searched bool) string {
	path := s.roots.absolute(dir, written)
	if s.roots.Of(path) == "" {
		s.Outside = append(s.Outside, path)
		return path
	}
	if searched {
		s.Searched = append(s.Searched, path)
	}
	s.spellings = append(s.spellings, prefixMap{path + "/", strings.TrimSuffix(written, "/") + "/"})
	return s.tree + path
}

// file keeps a last link, since quoted includes are looked for beside it and not beside its target.
func (s *speller) file(dir, written string) string {
	parent, name := filepath.Split(written)
	path := filepath.Join(s.roots.absolute(dir, parent), name)
	if s.roots.Of(path) == "" {
		return path
	}
	s.Inputs, s.spellings = append(s.Inputs, path), append(s.spellings, prefixMap{filepath.Dir(path) + "/", parent})
	return s.tree + path
}

func (s *speller) mapped(path string) string {
	for _, m := range slices.Backward(s.given) {
		if rest, ok := strings.CutPrefix(path, m.from); ok {
			return m.to + rest
		}
	}
	return path
}

// Without returns flags without each option that has a token among unwanted.
func Without(flags, unwanted []string) []string {
	var kept []string
	for _, o := range parseOptions(flags) {
		if !slices.ContainsFunc(o.tokens, func(token string) bool { return slices.Contains(unwanted, token) }) {
			kept = append(kept, o.tokens...)
		}
	}
	return kept
}

// CodeFlags returns flags without include directories and warnings.
func CodeFlags(flags []string) []string {
	var kept []string
	for _, o := range parseOptions(flags) {
		if !o.is(includeFlags...) && !strings.HasPrefix(o.name, "-W") {
			kept = append(kept, o.tokens...)
		}
	}
	return kept
}
