package display

import (
	"regexp"
	"strings"
	"sync"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
)

// IRFilters say what to remove from LLVM IR, and whether to demangle it.
type IRFilters struct{ DebugCalls, Metadata, Attributes, Comments, Demangle bool }

// IsIR tells the output of -emit-llvm from assembly.
func IsIR(raw string) bool { return strings.HasPrefix(raw, "; ModuleID") }

// An irRule removes the lines that start with one of its prefixes, and from others what its pattern matches.
type irRule struct {
	prefixes []string
	pattern  *regexp.Regexp
}

var irRules = sync.OnceValue(func() [4]irRule {
	return [4]irRule{
		{[]string{"#dbg_", "call void @llvm.dbg.", "tail call void @llvm.dbg."}, regexp.MustCompile(`,? !dbg !\d+`)},
		{[]string{"!", "; ModuleID", "source_filename", "target "}, regexp.MustCompile(`,? !(?:[a-ce-z][\w.]*|de[\w.]*) !\d+`)},
		{[]string{"attributes #", "; Function Attrs"}, regexp.MustCompile(` #\d+\b`)},
		{[]string{";"}, regexp.MustCompile(`\s+;[^"]*$`)},
	}
})

// IR filters a module of LLVM IR.
func IR(raw string, filters IRFilters) []string {
	var rules []irRule
	for i, on := range []bool{filters.DebugCalls, filters.Metadata, filters.Attributes, filters.Comments} {
		if on {
			rules = append(rules, irRules()[i])
		}
	}
	var lines []string
	names := demangler{}
	for line := range strings.Lines(raw) {
		line, keep := applyRules(rules, backend.CleanText(strings.TrimSuffix(line, "\n")))
		if syntax, _, _ := strings.Cut(line, ` c"`); filters.Demangle && strings.Contains(syntax, "_Z") {
			line = mangledName().ReplaceAllStringFunc(syntax, names.label) + line[len(syntax):]
		}
		if keep && (line != "" || len(lines) > 0 && lines[len(lines)-1] != "") {
			lines = append(lines, line)
		}
	}
	return lines
}

func applyRules(rules []irRule, line string) (string, bool) {
	for _, rule := range rules {
		for _, prefix := range rule.prefixes {
			if strings.HasPrefix(strings.TrimLeft(line, " "), prefix) {
				return "", false
			}
		}
		// A string constant is the user's text, and only what follows it is syntax.
		if syntax := strings.LastIndexByte(line, '"') + 1; strings.ContainsAny(line[syntax:], "!#;") {
			line = line[:syntax] + rule.pattern.ReplaceAllLiteralString(line[syntax:], "")
		}
	}
	return line, true
}
