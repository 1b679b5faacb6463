package remote

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

func FuzzDecode(f *testing.F) {
	f.Add(`{"code":0,"timedOut":false,"asm":[{"text":"f:\u001b[m","source":{"file":"a\u0007","line":1},"labels":[{"name":"\u001b"}]}],
		"stderr":[{"text":"a:1:2: error: \u001b","tag":{"line":1,"text":"\u001b","flow":[{"text":"\u001b"}],"link":{"url":"https://a.invalid/"}}}],
		"tools":[{"id":"t","code":-1,"stdout":[{"text":"\u001b"}]},7],"optOutput":[{"displayString":"\u001b","DebugLoc":{"Line":-1}}],
		"stackUsageOutput":[{"Function":"\u001b)"}],"irOutput":{"asm":[{"text":"\u001b"}]}}`)
	f.Add(`{"sessions":[{"id":1,"language":"c++","source":"x","compilers":[{"id":"g","libs":[{"name":"a","ver":1}],"filters":{"execute":true}}]}],"trees":[1]}`)
	f.Add(`[{"id":"g","name":14,"isSemVer":"True","tools":{"a":1}}]`)
	f.Fuzz(func(t *testing.T, body string) {
		var x exchange
		_, _ = decode([]byte(body), new([]compilerEntry))
		link, linkErr := x.decodeLink([]byte(body))
		result, resultErr := x.decodeResult([]byte(body))
		for _, err := range []error{linkErr, resultErr} {
			if _, safe := fault.From(err); err != nil && !safe {
				t.Errorf("an error that may not be shown: %v", err)
			}
		}
		if len(link.Sessions) > maxSessionsRead || slices.ContainsFunc(link.Sessions, func(s backend.Session) bool { return len(s.Panes) > maxPanes }) {
			t.Errorf("an unbounded link: %+v", link)
		}
		if resultErr != nil {
			return
		}
		if len(result.Assembly) == 1 && isPlaceholder(result.Assembly[0].Text) {
			t.Errorf("the placeholder %q passed for assembly", result.Assembly[0].Text)
		}
		for i := range result.Tools { // These two are never shown as they are.
			result.Tools[i].ID, result.Tools[i].Rewritten = "", nil
		}
		shown, err := json.Marshal(result)
		if text := strings.ReplaceAll(string(shown), `\\`, ""); err != nil || strings.Contains(text, `\u001`) || strings.Contains(text, `\u000`) {
			t.Errorf("unclean text in %s (%v)", shown, err)
		}
	})
}

func TestMendFrameNames(t *testing.T) {
	frames := []backend.Frame{{Function: "string)", Source: backend.Location{Line: 2}}, {Function: "int g()", Source: backend.Location{Line: 2}}}
	mendFrameNames(frames, "#include <string>\r\n  int f(std::string s) { return 1; }\r\n")
	if frames[0].Function != "int f(std::string s)" || frames[1].Function != "int g()" {
		t.Errorf("got %+v", frames)
	}
}
