package project

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kballard/go-shellquote"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

// Flags that choose what is written, and where, or that only the linker reads. They leave the code as it is.
var (
	outputFlags      = strings.Fields(`-- -c -S -E -v -### -pipe -shared -static -rdynamic -pie -no-pie -T -u -z -Xlinker -Winvalid-pch`)
	outputFlagStarts = strings.Fields(`-M -L -Wl, -Wa, -Wp,-M -Xassembler -fuse-ld -fsyntax-only --output -save-temps --save-temps -save-stats
		-dump -aux-info -fdump- -fopt-info -fsave-optimization-record -foptimization-record -fstack-usage -fcallgraph-info -fprofile-note
		-ftime-trace -ftime-report -fproc-stat-report -fdeps- -fmodule-output -fmodules-cache-path -fcrash-diagnostics -gen-reproducer
		-serialize-diagnostics --serialize-diagnostics -dependency-file -dependency-dot -header-include-file -stats-file -working-directory
		-fdiagnostics- -fcolor-diagnostics -fansi-escape-codes -fdebug-prefix-map -fdebug-compilation-dir -ffile-compilation-dir
		-include-pch -emit-pch -fpch- -fno-pch-timestamp -frecord-gcc-switches -frecord-command-line -g`)
	linkTimeFlagStarts = strings.Fields(`-flto -ffat-lto-objects -fno-fat-lto-objects -fwhole-program-vtables -fvirtual-function-elimination`)
)

var compilerName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|-)(gcc|g\+\+|cc|c\+\+|clang|clang\+\+)(-?[\d.]+)?$`)
})

// command is what an entry says about how to compile, without all that it says to run or write.
type command struct {
	compiler string
	// language is the value of -x, if there is one.
	language string
	// output is the object file, which tells the commands for one source apart.
	output   string
	options  []option
	warnings []backend.Warning
}

func (p *Project) readCommand(e *entry) (command, error) {
	tokens := e.Arguments
	if len(tokens) == 0 {
		var err error
		if tokens, err = shellquote.Split(e.Command); err != nil || len(tokens) == 0 {
			return command{}, errors.New("its command is blank, or has a quote that is not closed")
		}
	}
	// Whatever stands before the compiler is a launcher, such as ccache. One of an unknown name is the last word before the flags.
	start := slices.IndexFunc(tokens, func(token string) bool {
		return compilerName().MatchString(filepath.Base(token)) && !strings.HasPrefix(token, "-") && !strings.Contains(token, "=")
	})
	if start < 0 {
		start = max(slices.IndexFunc(tokens, func(token string) bool { return strings.HasPrefix(token, "-") || token == e.File })-1, 0)
	}
	c := command{compiler: tokens[start]}
	tokens = tokens[start+1:]
	if end := slices.IndexFunc(tokens, func(token string) bool { return slices.Contains([]string{"&&", "||", ";", "|"}, token) }); end >= 0 {
		tokens = tokens[:end]
	}
	var leftOut []string
	budget := 16 // Response files can name each other.
	for _, o := range parseOptions(p.expand(e.Directory, tokens, &budget)) {
		switch {
		case o.name == "" && strings.HasPrefix(o.value, "@"):
			leftOut = append(leftOut, o.value)
		case o.name == "-o":
			c.output = o.value
		case o.name == "-x":
			c.language = o.value
		case o.name == "", o.is(outputFlags...), o.startsWith(outputFlagStarts), o.startsWith([]string{"-o", "-l"}) && o.name != "-load":
		case o.startsWith(linkTimeFlagStarts):
			c.warnings = []backend.Warning{{
				Code: "link_time_optimization_off", Message: "The build uses -flto, which leaves code generation to the linker. This is the unit's code without it; the final program's can differ.",
			}}
		case o.namesPath() && !strings.HasPrefix(o.value, "@"), p.safe(o.tokens):
			c.options = append(c.options, o)
		default:
			leftOut = append(leftOut, strings.Join(o.tokens, " "))
		}
	}
	if len(leftOut) > 0 {
		c.warnings = append(c.warnings, backend.Warning{Code: "flags_left_out", Message: fmt.Sprintf(
			"These flags of the database were left out, since they can run other code or name no file in the project roots: %s. The real build's code can differ.", Few(leftOut))})
	}
	return c, nil
}

// expand replaces each @file with its content, so that the flags in it are checked like any other.
func (p *Project) expand(dir string, tokens []string, budget *int) []string {
	var all []string
	for _, token := range tokens {
		if name, ok := strings.CutPrefix(token, "@"); ok && *budget > 0 {
			*budget--
			text, readErr := p.Read(join(dir, name))
			if more, err := shellquote.Split(strings.ReplaceAll(strings.TrimPrefix(string(text), "\ufeff"), "\r", "")); err == nil && readErr == nil {
				all = append(all, p.expand(dir, more, budget)...)
				continue
			}
		}
		all = append(all, token)
	}
	return all
}

func (c command) flags() []string {
	var flags []string
	for _, o := range c.options {
		flags = append(flags, o.tokens...)
	}
	return flags
}

// languageOf follows the drivers: g++ and clang++ take even a .c file for C++.
func (c command) languageOf(file string) string {
	switch language := strings.TrimSuffix(c.language, "-header"); {
	case language != "" && language != "none":
		return language
	case slices.Contains([]string{".s", ".S", ".sx", ".asm"}, filepath.Ext(file)):
		return "assembler"
	case filepath.Ext(file) == ".cu":
		return "cuda"
	case filepath.Ext(file) == ".c" && !strings.Contains(filepath.Base(c.compiler), "++"):
		return "c"
	}
	return "c++"
}

// Few lists the first of some names for a message, and counts the rest.
func Few(names []string) string {
	const most, maxBytes = 5, 120
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		name, _ = sanitize.Truncate(sanitize.Line(name), maxBytes)
		shown = append(shown, name)
	}
	if len(names) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(shown, ", ")
}
