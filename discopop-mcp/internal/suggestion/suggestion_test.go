package suggestion

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion/patch"
)

const (
	source   = "void f() {\r\n\tfor (;;)\r\n\t\tfor (;;) s++;\r\n}"
	spelled  = "#pragma omp parallel for collapse(2) private(j) firstprivate(m, n) lastprivate(k) reduction(*:p) reduction(+:s)"
	patterns = `{"patterns": {"do_all": [
		{"pattern_id": 0, "start_line": "1:3", "applicable_pattern": false, "pragma": "#pragma omp parallel for"},
		{"pattern_id": 1, "start_line": "2:2", "applicable_pattern": true, "pragma": "#pragma omp parallel for"},
		{"pattern_id": 5, "start_line": "1:99", "applicable_pattern": true, "pragma": "#pragma omp parallel for"}], "reduction": [
		{"pattern_id": 3, "start_line": "1:2", "applicable_pattern": true, "pragma": "#pragma omp parallel for", "collapse_level": 2,
			"first_private": ["n", "m"], "private": ["j"], "last_private": ["k"], "shared": ["a"], "reduction": ["+:s", "*:p"]}]}}`
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// generated has one usable pattern. The others are not applicable, outside the project, or past the end of their file.
func generated(t *testing.T) (*project.Project, Suggestion) {
	t.Helper()
	p, err := project.Open(t.TempDir())
	must(t, err)
	own, outside := filepath.Join(p.Root, "a.c"), filepath.Join(t.TempDir(), "library.h")
	for path, content := range map[string]string{
		own: source, outside: source, p.Path(profile.PatternsFile): patterns, p.Path(profile.FileMappingFile): "1\t" + own + "\n2\t" + outside + "\n",
	} {
		must(t, project.WriteFile(path, []byte(content), 0o644))
	}
	loaded, err := profile.LoadPatterns(p.Dir)
	must(t, err)
	must(t, Generate(p, patch.Load(p), loaded, nil))
	all, err := Load(p)
	if must(t, err); len(all) != 1 {
		t.Fatalf("got %+v", all)
	}
	return p, all[0]
}

func wantRendering(t *testing.T, p *project.Project, id int, pragma string) {
	t.Helper()
	got := string(patch.Load(p).Render(project.IDs{id}).Files["a.c"])
	if want := strings.Replace(source, "\tfor", "\t"+pragma+"\r\n\tfor", 1); got != want {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestAPatternBecomesAPatchInTheFilesStyle(t *testing.T) {
	p, s := generated(t)
	if s.ID != 3 || s.Origin != FromExplorer || s.Line != 2 || s.Collapse != 2 || s.Pragma != spelled {
		t.Errorf("got %+v", s)
	}
	wantRendering(t, p, s.ID, spelled)
}

func TestAVariantGetsAnUnusedID(t *testing.T) {
	p, s := generated(t)
	variant := s.Variant(spelled + " schedule(guided)")
	if variant.ID = NextID(p); variant.ID != 6 {
		t.Errorf("the id is %d", variant.ID)
	}
	must(t, Add(p, variant))
	all, err := Load(p)
	must(t, err)
	if got, _ := Find(all, variant.ID); !cmp.Equal(variant, got) || NextID(p) != 7 {
		t.Errorf("the next id is %d\n%s", NextID(p), cmp.Diff(variant, got))
	}
	wantRendering(t, p, variant.ID, variant.Pragma)
}

func TestFindingsAddUpAndOutliveDamage(t *testing.T) {
	p, s := generated(t)
	must(t, os.WriteFile(p.Path(findingsFile), []byte("{"), 0o644))
	must(t, SaveFindings(p, map[int]Finding{s.ID: {Outcome: "invalid"}}))
	must(t, SaveFindings(p, map[int]Finding{9: {Outcome: "valid"}}))
	all, err := Load(p)
	if must(t, err); !all[0].Finding.Rejected() || len(Findings(p)) != 2 {
		t.Errorf("the findings are %v", Findings(p))
	}
}
