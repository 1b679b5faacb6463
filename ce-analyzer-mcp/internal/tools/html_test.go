package tools

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

func FuzzCleanHTML(f *testing.F) {
	f.Add(`<p onclick=x>a&#27;]<a href="https://a.invalid/?a=&quot;">b</a><a href=" javascript:x">c<script>d</script><svg/onload=e><!-- f -->`)
	harmless := regexp.MustCompile(`<(/?(p|br|b|i|em|strong|code|pre|su[bp]|[uod]l|li|d[td]|h\d|blockquote|table|thead|tbody|t[rhd]|a)|a href="https?:[^"<>]*")/?>`)
	f.Fuzz(func(t *testing.T, html string) {
		clean, _ := cleanHTML(html)
		if len(clean) > maxHTMLBytes || !utf8.ValidString(clean) || strings.ContainsFunc(clean, sanitize.Unsafe) ||
			strings.Contains(harmless.ReplaceAllString(clean, ""), "<") {
			t.Errorf("%q became %q", html, clean)
		}
	})
}
