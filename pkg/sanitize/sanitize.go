// Package sanitize turns untrusted bytes into text that is safe to hand to a
// model or a terminal: valid UTF-8 with no escape sequence, control character,
// or invisible character that could hide or reorder what is read.
//
//	message := sanitize.Tail(string(buildLog), 2000)
package sanitize

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Marker stands where Truncate or Tail left text out.
const Marker = "[truncated]"

const (
	esc = '\x1b'
	bel = '\a'
)

// Text cleans s. It keeps tabs and line feeds, so CRLF becomes LF, and replaces
// invalid UTF-8 with U+FFFD. Clean input is returned without allocating.
func Text(s string) string { return clean(s, '\n') }

// Line is Text with each line feed replaced by a space.
func Line(s string) string { return clean(s, ' ') }

func clean(s string, newline rune) string {
	plain := 0
	for plain < len(s) && (s[plain] >= ' ' && s[plain] <= '~' || s[plain] == '\t' || rune(s[plain]) == newline) {
		plain++
	}
	if plain == len(s) {
		return s
	}
	var out strings.Builder
	out.Grow(len(s))
	out.WriteString(s[:plain])
	for rest := s[plain:]; rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		switch {
		case r == esc:
			size = escapeLength(rest)
		case r == '\n':
			out.WriteRune(newline)
		case !Unsafe(r):
			out.WriteRune(r)
		}
		rest = rest[size:]
	}
	return out.String()
}

// Unsafe reports whether Text removes r: controls other than tab and line feed,
// format characters (bidirectional marks, zero-width characters, tags) and the
// Unicode line and paragraph separators.
func Unsafe(r rune) bool {
	if r <= unicode.MaxASCII {
		return unicode.IsControl(r) && r != '\t' && r != '\n'
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}

// escapeLength measures the ECMA-48 sequence that starts s. No sequence runs
// past the end of its line, so an unterminated one cannot swallow a whole log.
func escapeLength(s string) int {
	if len(s) == 1 {
		return 1
	}
	end, lastInner := 1, byte('/')
	switch s[1] {
	case ']', 'P', 'X', '^', '_':
		for end = 2; end < len(s) && s[end] != '\n' && s[end] != esc; end++ {
			if s[end] == bel {
				return end + 1
			}
		}
		return end // The terminator ESC \ is a sequence of its own.
	case '[':
		end, lastInner = 2, '?'
	}
	for end < len(s) && s[end] >= ' ' && s[end] <= lastInner {
		end++
	}
	if end < len(s) && s[end] > lastInner && s[end] <= '~' {
		end++
	}
	return end
}

// Truncate keeps the start of the valid UTF-8 text s within limit bytes, Marker
// included, and reports whether it cut anything.
func Truncate(s string, limit int) (string, bool) {
	if len(s) <= limit {
		return s, false
	}
	end := limit - len(Marker)
	if end < 0 {
		return "", true
	}
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end] + Marker, true
}

// Tail cleans a log and keeps its end within limit bytes, without trailing
// white space. A shortened log starts with a line that holds Marker, and goes on
// from the start of a line where it has one.
func Tail(log string, limit int) string {
	text := strings.TrimRightFunc(Text(log), unicode.IsSpace)
	if len(text) <= limit {
		return text
	}
	room := limit - len(Marker) - 1
	if room <= 0 {
		return ""
	}
	start := len(text) - room
	if next := strings.IndexByte(text[start-1:], '\n'); next >= 0 {
		start += next
	}
	for start < len(text) && !utf8.RuneStart(text[start]) {
		start++
	}
	return Marker + "\n" + text[start:]
}
