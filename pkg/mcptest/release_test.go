package mcptest

import (
	"strings"
	"testing"
)

func TestBrokenSchemas(t *testing.T) {
	const released = `{"tool":"add","input":{"type":"object","required":["a"],"properties":{"a":{"type":"integer","maximum":9},` +
		`"mode":{"type":"string","enum":["x","y"],"default":"x"}}},"output":{"properties":{"sums":{"type":"array","items":{"properties":{"n":{"type":"number"}}}}}}}`
	for _, test := range []struct{ from, to, want string }{
		{`"a":{`, `"b":{"type":"object","required":["c"]},"a":{`, ""},
		{`"required":["a"],`, ``, ""},
		{`9`, `10`, ""},
		{`"y"]`, `"y","z"]`, ""},
		{`"add"`, `"sum"`, "add input is gone; add output is gone"},
		{`["a"]`, `["a","mode"]`, "add input newly requires mode"},
		{`9`, `8`, "add input.a has a lower upper bound"},
		{`"maximum"`, `"minimum"`, "add input.a has a higher lower bound"},
		{`,"y"`, ``, "add input.mode no longer takes y"},
		{`"default":"x"`, `"default":"y"`, `add input.mode no longer has the default "x"`},
		{`"n"`, `"m"`, "add output.sums[].n is gone"},
		{`"number"`, `"string"`, "add output.sums[].n is no longer of type number"},
	} {
		broken, err := brokenSchemas([]byte(released), []byte(strings.Replace(released, test.from, test.to, 1)))
		if got := strings.Join(broken, "; "); got != test.want || err != nil {
			t.Errorf("with %s for %s: got %q, %v; want %q", test.to, test.from, got, err, test.want)
		}
	}
}

func TestBrokenHelp(t *testing.T) {
	const released = "USAGE:\n   calc add [options] A [B]\n\nOPTIONS:\n   --verbose N, -v N  say more\n   --base N   as --base=2 [$BASE]\n"
	for _, test := range []struct{ from, to, want string }{
		{"say more\n", "talk\n   --quiet  say less\n", ""},
		{" A ", " [A] ", ""},
		{"[B]", "B", "it needs more arguments"},
		{", -v N", "", "-v is gone"},
		{"--base N", "--radix N", "--base is gone"},
		{" [$BASE]", "", "$BASE is gone"},
	} {
		if got := strings.Join(brokenHelp(released, strings.Replace(released, test.from, test.to, 1)), "; "); got != test.want {
			t.Errorf("with %q for %q: got %q, want %q", test.to, test.from, got, test.want)
		}
	}
}
