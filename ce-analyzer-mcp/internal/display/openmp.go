package display

import (
	"regexp"
	"strings"
	"sync"
)

var (
	placeString = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(\.L__unnamed_\d+)(:.*\n\s*\.asciz\s+)";.*;\d+;\d+;;"`)
	})
	placeUse = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(\.long\s+)\d+(.*\n\s*\.quad\s+(\.L__unnamed_\d+))`)
	})
)

// WithoutOpenMPPlaces undoes one effect of the -g that we add: clang then stores the
// file and line of each OpenMP construct, and that text's length, as the program's data.
// A comment added above a parallel loop would count as a change to its function.
func WithoutOpenMPPlaces(raw string) string {
	const unknown, length = `";unknown;unknown;0;0;;"`, "22" // What a build without -g has.
	if !strings.Contains(raw, "__kmpc_") {
		return raw
	}
	places := map[string]bool{}
	raw = placeString().ReplaceAllStringFunc(raw, func(text string) string {
		match := placeString().FindStringSubmatch(text)
		places[match[1]] = true
		return match[1] + match[2] + unknown
	})
	return placeUse().ReplaceAllStringFunc(raw, func(text string) string {
		if match := placeUse().FindStringSubmatch(text); places[match[3]] {
			return match[1] + length + match[2]
		}
		return text
	})
}
