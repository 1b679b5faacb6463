package clitest

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tune/history"
)

const markedUp = "#include <stdio.h>\r\n" +
	"double a[300], b[300];\r\n" +
	"int main(void) {\r\n" +
	"  for (int i = 0; i < 300; i++) {\r\n" +
	"    a[i] = i * 0.5; // </pre><script>alert(1)</script> caf\xe9 \u202e\r\n" +
	"  }\r\n" +
	"  for (int i = 1; i < 300; i++) {\r\n" +
	"    b[i] = b[i - 1] + a[i];\r\n" +
	"  }\r\n" +
	"  printf(\"%f\\n\", b[299]);\r\n" +
	"}\r\n"

func TestReport(t *testing.T) {
	u := newUser(t).withDiscoPoP()
	dir := u.setUp("a <b> project", markedUp, map[string]string{"small": ""})
	_, stderr := u.run(1, "report", dir)
	u.wantIn(stderr, "has not been profiled")
	report := func() string {
		t.Helper()
		stdout, _ := u.run(0, "report", dir)
		return string(must(os.ReadFile(strings.TrimSpace(strings.TrimPrefix(stdout, "Wrote ")))))
	}

	u.call("gather_data", dir, arguments{"config_name": "small"})
	u.wantIn(report(), "not been tuned", "main.c:4", `tag parallel`, "main.c:7", `tag blocked`,
		`<span data-line="8" class="blocker">    b[i] = b[i - 1] &#43; a[i];</span>`)

	// The page is under test, not the tuner, so the search is written down.
	p := must(project.Open(dir))
	first := must(suggestion.Load(p))[0]
	ids := project.IDs{first.ID}
	if err := history.Save(p, history.Search{
		Config: "small", Threads: 4, Complete: true, Selected: ids, Speedup: 3.2, Runtime: 0.5, BaselineRuntime: 1.6,
		Scaling: []history.Point{{Threads: 1, Speedup: 1}, {Threads: 2, Speedup: 1.9}, {Threads: 4, Speedup: 3.2}},
		Trials:  []history.Trial{{IDs: ids, Outcome: "valid", Speedup: 3.2}, {IDs: project.IDs{99}, Outcome: "invalid", Reason: "printed <img src=x>"}},
	}); err != nil {
		t.Fatal(err)
	}
	added := `<span class="added">&#43;  ` + first.Pragma + `</span>`
	u.wantIn(report(), "3.20×", "from 1.60 s to 500 ms", "not yet applied", "1.90× on 2", "printed &lt;img", added)

	u.call("manage_patches", dir, arguments{"action": "apply", "suggestion_ids": ids})
	page := report()
	u.wantIn(page, "is applied", added, "<h1>a &lt;b&gt; project", `data-line="5">    a[i] = i * 0.5; // &lt;/pre&gt;&lt;script&gt;`)
	if found := regexp.MustCompile("<script|<img|<link|href=\"[^#]|url\\(|\u202e|\r|ZgotmplZ|out of date").FindString(page); found != "" {
		t.Errorf("the page holds %q", found)
	}

	u.write(filepath.Join(dir, "main.c"), "int main(void) {}\n")
	u.run(0, "report", dir, "-o", "edited.html")
	u.wantIn(string(must(os.ReadFile(filepath.Join(u.home, "edited.html")))), "out of date", "b[i - 1]", "no longer fits")
}
