package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const corpusDir = "../../examples/corpus"

func load(t *testing.T, pattern string) []program {
	t.Helper()
	programs, err := loadCorpus(corpusDir, regexp.MustCompile(pattern))
	if err != nil {
		t.Fatal(err)
	}
	return programs
}

func TestCorpusIsWellFormed(t *testing.T) {
	kinds := map[string]int{}
	for _, p := range load(t, "") {
		kinds[p.Kind]++
		pragmas, _, err := p.changes(p.Dir)
		if err != nil || len(pragmas) > 0 || p.About == "" || p.Profile == "" || p.Tune == "" {
			t.Errorf("%s is incomplete or already parallel: %+v, %v, %v", p.Name, p, pragmas, err)
		}
	}
	if kinds["trap"] < 25 || kinds["gain"] < 15 {
		t.Errorf("the corpus has shrunk to %v", kinds)
	}
}

func TestJudgeTellsRightFromWrong(t *testing.T) {
	if testing.Short() {
		t.Skip("needs clang with OpenMP")
	}
	for _, c := range []struct{ program, loop, clauses, want string }{
		{"gain-primes", "  for (int k = 2 * n;", "reduction(+:count)", ""},
		{"gain-primes", "  for (int k = 2 * n;", "reduction(+:none)", "does not build"},
		{"gain-primes", "  for (int k = 2 * n;", "reduction(+:count) if(n % 2 == 0 || (count = 1))", "other output on 2 threads, with gcc at size 333333"},
		{"trap-affine", "  for (int i = 0;", "reduction(+:x)", "other output on 2 threads"},
		{"trap-static-counter", "  for (int i = 0;", "if(n < 1000)", "a data race"},
		{"trap-no-output", "  for (int i = 0;", "", "a pragma on for (int i = 0; i < n; i++) { // serial"},
	} {
		p, dir := load(t, "^"+c.program+"$")[0], t.TempDir()
		if err := p.copyTo(dir); err != nil {
			t.Fatal(err)
		}
		source, err := os.ReadFile(filepath.Join(dir, "main.c"))
		if err != nil {
			t.Fatal(err)
		}
		edited := strings.Replace(string(source), c.loop, "#pragma omp parallel for "+c.clauses+"\n"+c.loop, 1)
		if err := os.WriteFile(filepath.Join(dir, "main.c"), []byte(edited), 0o644); err != nil {
			t.Fatal(err)
		}
		if got, err := judge(t.Context(), p, dir, t.TempDir(), false); err != nil || got.Wrong != c.want || len(got.Pragmas) != 1 {
			t.Errorf("%s with %q: got %+v, %v; want %q", c.program, c.clauses, got, err, c.want)
		}
	}
}

func TestResultsResumeAndAddUp(t *testing.T) {
	programs, path := load(t, "^(gain-matmul|gain-primes|trap-affine|trap-print)$"), filepath.Join(t.TempDir(), "results")
	for name, j := range map[string]judgement{
		"gain-matmul": {Pragmas: []string{"p"}, Speedup: 1.9},
		"gain-primes": {Pragmas: []string{"p"}, Speedup: 0.8},
		"trap-affine": {Pragmas: []string{"p"}, Wrong: "other output"},
	} {
		if err := appendRecord(path, record{formatVersion, name, "ours", journey{Seconds: 2}, j}); err != nil {
			t.Fatal(err)
		}
	}
	records, err := loadRecords(path)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	printTables(&out, programs, records, []string{"ours"})
	for _, row := range []string{"| ours | 3 | 1 | 1 | 0 | 1 of 2 | 6 |", "| gain-primes | **slower**, 0.80x | 2.0 |", "| trap-print | not run | |"} {
		if !strings.Contains(out.String(), row) {
			t.Errorf("no row %s in\n%s", row, out.String())
		}
	}
}
