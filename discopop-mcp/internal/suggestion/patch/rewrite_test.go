package patch

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cppmcp/cpp-mcp/pkg/unidiff"
)

// A rewrite moves, indents and repeats lines, and most lines of real code look like their neighbours.
func TestRewritesRollBackByteForByte(t *testing.T) {
	pool := []string{"}\n", "  }\n", "    }\n", "\n", "{\n", "  for (i = 0; i < n; i++) {\n", "    s += a[i];\n", "    b[i] = s;\n", pragma + "\n"}
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 1))
		lines := func(n int, from []string) (made []string) {
			for range n {
				made = append(made, from[random.IntN(len(from))])
			}
			return made
		}
		var functions, rewritten [3][]string
		for i := range functions {
			body := lines(3+random.IntN(10), pool[:len(pool)-1])
			changed := slices.Clone(body)
			for j := range changed {
				if seed%2 == 0 && random.IntN(2) == 0 {
					changed[j] = "  " + changed[j]
				}
			}
			for range 1 + random.IntN(3) {
				at := random.IntN(len(changed))
				changed = slices.Replace(changed, at, at+random.IntN(2), lines(1+random.IntN(4), append(pool, body...))...)
			}
			head := fmt.Sprintf("\n// Function %d.\nvoid f%d(void) {\n  int i%d;\n", i, i, i)
			functions[i], rewritten[i] = append([]string{head}, body...), slices.Concat([]string{head, "  // Rewritten.\n"}, changed)
		}
		with := func(ids ...int) string {
			parts := functions
			for _, id := range ids {
				parts[id] = rewritten[id]
			}
			return strings.Join(slices.Concat(parts[:]...), "")
		}
		f := newFixture(t, with())
		for id := range functions {
			f.must(Save(f.Project, id, []File{{1, []byte(unidiff.Text("a.c", "a.c", with(), with(id)))}}))
		}
		var applied []int
		for _, id := range random.Perm(len(functions)) {
			applied = append(applied, id)
			f.apply(id)
			f.want("a.c", with(applied...))
		}
		const comment = "// An edit by hand.\n"
		f.write("a.c", comment+f.read("a.c"))
		for _, id := range random.Perm(len(functions)) {
			applied = slices.DeleteFunc(applied, func(other int) bool { return other == id })
			f.rollback(id)
			f.want("a.c", comment+with(applied...))
		}
	}
}
