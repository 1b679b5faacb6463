// Package listing reads filtered assembly as data: its functions, instructions and loops.
//
// It knows the GNU assembler's syntax as gcc and clang write it, and MSVC's listings.
package listing

import (
	"crypto/sha256"
	"encoding/hex"
	"iter"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
)

// definedLabel returns the label that a line defines. A demangled one can hold spaces and colons.
func definedLabel(text string) (string, bool) {
	if text == "" || strings.IndexByte(" \t#;/@", text[0]) >= 0 {
		return "", false
	}
	for _, ending := range []string{":", " PROC"} {
		name, rest, found := strings.Cut(text, ending+" ")
		if !found {
			name, found = strings.CutSuffix(text, ending)
		}
		if rest = strings.TrimSpace(rest); found && (rest == "" || strings.IndexByte("#;/@", rest[0]) >= 0) {
			return strings.Trim(name, `"`), true
		}
	}
	return "", false
}

// isLocal reports whether the compiler made the label up, for a place within a function or for a constant.
func isLocal(label string) bool {
	if label == "" || label[0] == '.' && !strings.HasPrefix(label, ".omp") || label[0] == '$' || isDigit(label[0]) {
		return true
	}
	for _, darwin := range []string{"LBB", "LCPI", "LJTI", "Ltmp", "Lloh", "Lfunc_"} {
		if strings.HasPrefix(label, darwin) {
			return true
		}
	}
	return false
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isSymbol(c byte) bool { return isLetter(c) || isDigit(c) || c == '_' || c == '.' || c == '$' }

// symbols yields the offset and text of each word that could name a label, outside string literals.
func symbols(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		if strings.Contains(text, `"`) && strings.HasPrefix(strings.TrimSpace(text), ".") {
			text, _, _ = strings.Cut(text, `"`)
		}
		for start := 0; start < len(text); start++ {
			if strings.HasPrefix(text[start:], "$.") { // AT&T syntax marks an immediate so.
				continue
			}
			end := start
			for end < len(text) && isSymbol(text[end]) {
				end++
			}
			if end > start && !yield(start, text[start:end]) {
				return
			}
			start = end
		}
	}
}

// Texts returns each line's text.
func Texts(lines []backend.Line) []string {
	texts := make([]string, len(lines))
	for i, line := range lines {
		texts[i] = line.Text
	}
	return texts
}

// Hash is the SHA-256 of all lines, joined by line feeds, each trimmed and with
// runs of white space outside string literals squeezed to one space.
func Hash(lines []string) string {
	hash := sha256.New()
	var buffer []byte
	for i, line := range lines {
		if buffer = buffer[:0]; i > 0 {
			buffer = append(buffer, '\n')
		}
		buffer = appendSqueezed(buffer, strings.TrimSpace(line))
		hash.Write(buffer)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Squeeze reduces each run of white space outside string literals to one space.
func Squeeze(text string) string { return string(appendSqueezed(nil, text)) }

func appendSqueezed(out []byte, text string) []byte {
	out = slices.Grow(out, len(text))
	quoted, spaced := false, false
	for i := 0; i < len(text); i++ {
		c := text[i]
		if !quoted && (c == ' ' || c == '\t') {
			if !spaced {
				out = append(out, ' ')
			}
			spaced = true
			continue
		}
		out, spaced = append(out, c), false
		if c == '"' {
			quoted = !quoted
		} else if c == '\\' && i+1 < len(text) {
			i++
			out = append(out, text[i])
		}
	}
	return out
}
