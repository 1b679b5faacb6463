package listing

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cppmcp/cpp-mcp/pkg/unidiff"
)

// isNumbered reports whether a word is a local label such as .L5, .LBB0_3 or .L.str.2.
func isNumbered(word string) bool {
	return strings.HasPrefix(word, ".L") || strings.HasPrefix(word, "$L") || strings.HasPrefix(word, "L") && isLocal(word)
}

func renameLabels(lines []string, rename func(label string) string) []string {
	return renameWords(lines, func(word string) string {
		if isNumbered(word) {
			return rename(word)
		}
		return ""
	})
}

// renameWords leaves a word alone if rename returns "".
func renameWords(lines []string, rename func(word string) string) []string {
	renamed := slices.Clone(lines)
	for i, line := range lines {
		var out []byte
		copied := 0
		for at, word := range symbols(line) {
			if name := rename(word); name != "" {
				out = append(append(out, line[copied:at]...), name...)
				copied = at + len(word)
			}
		}
		if out != nil {
			renamed[i] = string(append(out, line[copied:]...))
		}
	}
	return renamed
}

// Renumber numbers local labels in the order of their first mention, so that
// two listings become equal exactly if they differ only in those numbers.
func Renumber(lines []string) []string {
	names := map[string]string{}
	return renameLabels(lines, func(label string) string {
		if names[label] == "" {
			names[label] = ".L" + strconv.Itoa(len(names)+1)
		}
		return names[label]
	})
}

// AlignLabels gives the local labels of after the names that their counterparts
// have in before. Unlike Renumber, it leaves later labels alone when one is
// added. The renaming is one to one, so a branch that leads elsewhere still differs.
func AlignLabels(before, after []string) []string {
	anonymous := func(string) string { return ".L" }
	var definitions, uses [][2]string
	for i, j := range unidiff.Unchanged(renameLabels(before, anonymous), renameLabels(after, anonymous)) {
		old := numberedLabels(before[i])
		for k, label := range numberedLabels(after[j]) {
			if _, defines := definedLabel(after[j]); defines {
				definitions = append(definitions, [2]string{label, old[k]})
			} else {
				uses = append(uses, [2]string{label, old[k]})
			}
		}
	}
	names, taken := map[string]string{}, map[string]bool{}
	for _, pair := range append(definitions, uses...) {
		if label, old := pair[0], pair[1]; names[label] == "" && !taken[old] {
			names[label], taken[old] = old, true
		}
	}
	return renameLabels(after, func(label string) string {
		if name := names[label]; name != "" {
			return name
		}
		return label + "_new"
	})
}

func numberedLabels(line string) []string {
	var labels []string
	for _, word := range symbols(line) {
		if isNumbered(word) {
			labels = append(labels, word)
		}
	}
	return labels
}
