package compiler

import (
	"regexp"
	"slices"
	"strings"
)

// Quiet turns off clang's warnings, also those that are errors by default or by -Werror.
var Quiet = []string{"-w", "-Wno-everything"}

var (
	// An error about the command line has no source position before it.
	commandLineError = regexp.MustCompile(`(?m)^(?:clang[^\s:]*: )?error: .*`)
	quoted           = regexp.MustCompile(`'([^']+)'`)
)

// WithoutRefused drops the flags that a failed clang's messages complain of. If the
// result is shorter than args, the call is worth repeating.
func WithoutRefused(args []string, messages string) []string {
	var named []string
	for _, line := range commandLineError.FindAllString(messages, -1) {
		line, _, _ = strings.Cut(line, "did you mean")
		for _, match := range quoted.FindAllStringSubmatch(line, -1) {
			named = append(named, match[1])
		}
	}
	var kept []string
	for i := 0; i < len(args); i++ {
		if slices.Contains(takesValue, args[i]) && i+1 < len(args) {
			kept = append(kept, args[i], args[i+1])
			i++
			continue
		}
		// Clang names the whole flag, the flag up to its value, or the value alone.
		flag, value, _ := strings.Cut(args[i], "=")
		refused := slices.Contains(named, args[i]) || slices.Contains(named, flag+"=") || slices.Contains(named, value)
		if !refused || !strings.HasPrefix(flag, "-") || strings.HasPrefix(flag, "-D") {
			kept = append(kept, args[i])
		}
	}
	return kept
}
