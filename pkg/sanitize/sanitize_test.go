package sanitize

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestText(t *testing.T) {
	for name, c := range map[string]struct{ in, want string }{
		"plain":            {"a\tb\nc", "a\tb\nc"},
		"colours":          {"\x1b[01;35m\x1b[Kwarning: \x1b[m\x1b[K‘x’", "warning: ‘x’"},
		"hyperlink BEL":    {"[\x1b]8;;https://example.test\a-Wall\x1b]8;;\a]", "[-Wall]"},
		"hyperlink ST":     {"\x1b]8;;https://example.test\x1b\\-Wall\x1b]8;;\x1b\\", "-Wall"},
		"unterminated":     {"a\x1b]0;title\nb", "a\nb"},
		"character set":    {"\x1b(Ba", "a"},
		"controls":         {"a\x00\a\b\x7f\u009bb\r\n", "ab\n"},
		"invisible":        {"\ufeffa\u202e\u200b\U000e0041\u2028b", "ab"},
		"Latin-1":          {"caf\xe9", "caf\ufffd"},
		"escape ends text": {"a\x1b", "a"},
	} {
		if got := Text(c.in); got != c.want {
			t.Errorf("%s: Text(%q) = %q, want %q", name, c.in, got, c.want)
		}
	}
	if got := Line("a\r\nb"); got != "a b" {
		t.Errorf("Line = %q, want one line", got)
	}
}

func TestCutting(t *testing.T) {
	if got, cut := Truncate(strings.Repeat("é", 20), 16); got != "éé"+Marker || !cut {
		t.Errorf("Truncate = %q, %v", got, cut)
	}
	if got, want := Tail("the first line of the log\nsecond\n\x1b[1mthird\n\n", 26), Marker+"\nsecond\nthird"; got != want {
		t.Errorf("Tail = %q, want %q", got, want)
	}
}

func FuzzText(f *testing.F) {
	f.Add("\x1b[31mred\x1b]8;;x\a\xff\u202e\nanother line of text é", uint8(20))
	f.Fuzz(func(t *testing.T, in string, limit uint8) {
		text := Text(in)
		if !utf8.ValidString(text) || strings.ContainsFunc(text, Unsafe) || Text(text) != text {
			t.Fatalf("Text(%q) = %q is not clean", in, text)
		}
		if strings.Count(text, "\n") != strings.Count(in, "\n") {
			t.Fatalf("Text(%q) = %q lost a line", in, text)
		}
		head, _ := Truncate(text, int(limit))
		for _, part := range []string{head, Tail(in, int(limit))} {
			if len(part) > int(limit) || !utf8.ValidString(part) {
				t.Fatalf("%q cut to %d bytes is %q", in, limit, part)
			}
		}
	})
}
