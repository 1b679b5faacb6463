package unidiff

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestText(t *testing.T) {
	const header = "--- a\n+++ b\n"
	for name, c := range map[string]struct{ before, after, want string }{
		"equal":      {"x\n", "x\n", ""},
		"from empty": {"", "x\n", header + "@@ -0,0 +1 @@\n+x\n"},
		"CRLF and Latin-1": {"caf\xe9\r\nb\r\n", "caf\xe9\r\n@\r\nb\r\n",
			header + "@@ -1,2 +1,3 @@\n caf\xe9\r\n+@\r\n b\r\n"},
		"final newline": {"a\nb", "a\nb\n", header + "@@ -1,2 +1,2 @@\n a\n-b\n\\ No newline at end of file\n+b\n"},
		"two hunks": {"x\n1\n2\n3\n4\n5\n6\n7\ny\n", "1\n2\n3\n4\n5\n6\n7\n",
			header + "@@ -1,4 +1,3 @@\n-x\n 1\n 2\n 3\n@@ -6,4 +5,3 @@\n 5\n 6\n 7\n-y\n"},
	} {
		if diff := cmp.Diff(c.want, Text("a", "b", c.before, c.after)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func randomLines(random *rand.Rand, count, kinds int) []string {
	lines := make([]string, count)
	for i := range lines {
		lines[i] = strconv.Itoa(random.IntN(kinds))
	}
	return lines
}

func TestDiffsAreMinimal(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		kinds := 1 + random.IntN(60)
		before, after := randomLines(random, random.IntN(200), kinds), randomLines(random, random.IntN(200), kinds)
		common := make([]int, len(after)+1)
		for _, line := range before {
			diagonal := 0
			for j := range after {
				if line == after[j] {
					diagonal++
				}
				diagonal, common[j+1] = common[j+1], max(diagonal, common[j], common[j+1])
			}
		}
		changed := len(before) + len(after)
		for i, j := range Unchanged(before, after) {
			if before[i] == after[j] {
				changed -= 2
			}
		}
		if want := len(before) + len(after) - 2*common[len(after)]; changed != want {
			t.Fatalf("%v against %v: %d changed lines, want %d", before, after, changed, want)
		}
	}
}

func TestGNUPatchApplies(t *testing.T) {
	if testing.Short() {
		t.Skip("needs patch")
	}
	random := rand.New(rand.NewPCG(3, 4))
	path := filepath.Join(t.TempDir(), "file")
	for range 60 {
		text := func() string {
			ending := []string{"\n", "\xe9\r\n"}[random.IntN(2)]
			return strings.Join(randomLines(random, 1+random.IntN(90), 3), ending) + []string{"", ending}[random.IntN(2)]
		}
		before, after := text(), text()
		if err := os.WriteFile(path, []byte(before), 0o600); err != nil {
			t.Fatal(err)
		}
		patch := exec.CommandContext(t.Context(), "patch", "--fuzz=0", path)
		patch.Stdin = strings.NewReader(Text("a", "b", before, after))
		if out, err := patch.CombinedOutput(); err != nil {
			t.Fatalf("patch: %v: %s", err, out)
		}
		if got, err := os.ReadFile(path); err != nil || string(got) != after {
			t.Fatalf("patched file is %q (%v), want %q", got, err, after)
		}
	}
}

func BenchmarkUnrelatedLines(b *testing.B) {
	random := rand.New(rand.NewPCG(5, 6))
	before, after := randomLines(random, 5000, 300), randomLines(random, 5000, 300)
	for b.Loop() {
		Lines("a", "b", before, after)
	}
}
