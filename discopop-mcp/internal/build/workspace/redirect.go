package workspace

import (
	"bytes"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

// redirector rewrites mentions of the project's path. Its longest spelling comes first.
type redirector []spelling

type spelling struct{ from, to []byte }

func newRedirector(p *project.Project, root string) (r redirector) {
	paths := []string{p.Root, p.Alias}
	if rel, inside := project.Within(os.Getenv("HOME"), p.Alias); inside && rel != "." {
		paths = append(paths, "~/"+rel, "$HOME/"+rel, "${HOME}/"+rel, "$(HOME)/"+rel)
	}
	for _, path := range paths {
		for _, space := range []string{" ", `\ `, "$ "} { // as it is, and as shells and Ninja escape it
			next := spelling{[]byte(strings.ReplaceAll(path, " ", space)), []byte(strings.ReplaceAll(root, " ", space))}
			if !slices.ContainsFunc(r, func(s spelling) bool { return bytes.Equal(s.from, next.from) }) {
				r = append(r, next)
			}
		}
	}
	slices.SortStableFunc(r, func(a, b spelling) int { return len(b.from) - len(a.from) })
	return r
}

var (
	// What may stand before a path in its word: quotes, a flag such as -I, or a URL's slashes.
	// Anything else makes it the end of another path, as "/src" is of "$(TOP)/src".
	pathStart = regexp.MustCompile("(?:^|[\\s=:;,(<>|&`\\[{])(?:[\\\\\"'@!#]|-[A-Za-z]*|//)*$")
	nameByte  = regexp.MustCompile(`^[\w.+-]`)
)

// redirect returns text with the copy in place of the project.
func (r redirector) redirect(text []byte) []byte {
	const lookBehind = 16
	var out []byte
	copied := 0
	// Each spelling is searched for once per stretch of text, which keeps this linear.
	next := make([]int, len(r))
	for from := 0; ; {
		first := -1
		for i, s := range r {
			if next[i] >= 0 && next[i] <= from {
				if next[i] = bytes.Index(text[from:], s.from); next[i] >= 0 {
					next[i] += from
				}
			}
			if next[i] >= 0 && (first < 0 || next[i] < next[first]) {
				first = i
			}
		}
		if first < 0 {
			return append(out, text[copied:]...)
		}
		start := next[first]
		from = start + len(r[first].from)
		if pathStart.Match(text[max(0, start-lookBehind):start]) && !nameByte.Match(text[from:min(from+1, len(text))]) {
			out, copied = append(append(out, text[copied:start]...), r[first].to...), from
		}
	}
}
