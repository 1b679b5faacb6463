package edit

import (
	"strings"
	"testing"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

func TestLinesStandAlone(t *testing.T) {
	// A bar marks the offset.
	for source, want := range map[string]string{
		"{\n  |f();\n}\n":          "{\n  A\n  B\n  f();\n}\n",
		"{\r\n  |f();\r\n}":        "{\r\n  A\r\n  B\r\n  f();\r\n}",
		"  f();|\n}\n":             "  f();\n  A\n  B\n}\n",
		"  f();| // why\r\n}":      "  f(); // why\r\n  A\r\n  B\r\n}",
		"  if (c) |f();\n":         "  if (c)\n  A\n  B\n  f();\n",
		"  f();| /* why */ g();\n": "  f();\n  A\n  B\n  /* why */ g();\n",
	} {
		f := syntax.NewFile(1, "a.c", []byte(strings.Replace(source, "|", "", 1)))
		e := Lines(f, strings.Index(source, "|"), "  ", "A", "B")
		if got := string(Apply(f.Text, []Edit{e, e})); got != want {
			t.Errorf("%q: got %q, want %q", source, got, want)
		}
	}
}
