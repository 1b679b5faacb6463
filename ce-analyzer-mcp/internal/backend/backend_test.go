package backend

import (
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

func TestNewMessage(t *testing.T) {
	for text, want := range map[string]*Tag{
		"<source>:3:9: error: no":                                     {File: MainFile, Line: 3, Column: 9, Severity: SeverityError, Text: "error: no"},
		"./my dir/a.h:3: warning: x":                                  {File: "my dir/a.h", Line: 3, Severity: SeverityWarning, Text: "warning: x"},
		"/tmp/compiler-explorer-compilerAb1/a.h:1:2:   required here": {File: "a.h", Line: 1, Column: 2, Severity: SeverityNote, Text: "required here"},
		`C:\inc\a.h(12): fatal error C1083: no`:                       {File: `C:\inc\a.h`, Line: 12, Severity: SeverityError, Text: "fatal error C1083: no"},
		"In file included from <source>:1:":                           nil,
		"12345 | case a:1: return;":                                   nil,
		"Iterations: 100":                                             nil,
	} {
		if diff := cmp.Diff(want, Pasted.Message(Stderr, text).Tag); diff != "" {
			t.Errorf("%s (-want +got):\n%s", text, diff)
		}
	}
}

// splitArguments follows the rules of Compiler Explorer's splitter: single quotes
// are literal, and elsewhere a backslash keeps the next character.
func splitArguments(joined string) []string {
	var tokens []string
	var token []rune
	var quote rune
	escaped := false
	for _, r := range joined + " " {
		switch {
		case escaped:
			token, escaped = append(token, r), false
		case r == '\\' && quote != '\'':
			escaped = true
		case r == quote && quote != 0:
			quote = 0
		case quote == 0 && (r == '\'' || r == '"'):
			quote = r
		case quote != 0 || !unicode.IsSpace(r):
			token = append(token, r)
		case len(token) > 0:
			tokens, token = append(tokens, string(token)), nil
		}
	}
	return tokens
}

func FuzzJoinArguments(f *testing.F) {
	f.Add("-O2\x00-DA=two words\x00-DB='x'\x00-DC=\"\\n\"\x00#$*;`\x00\\\x00a\u00a0b")
	f.Fuzz(func(t *testing.T, text string) {
		tokens := strings.FieldsFunc(text, func(r rune) bool { return r == 0 })
		if got := splitArguments(JoinArguments(tokens)); utf8.ValidString(text) && !slices.Equal(got, tokens) {
			t.Errorf("%q came back as %q", tokens, got)
		}
	})
}
