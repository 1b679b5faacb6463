package rewrite_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
)

var (
	programs = flag.Int("programs", 60, "how many programs the property test generates")
	seed     = flag.Uint64("seed", 1, "the seed of the property test")
)

var arrayName = regexp.MustCompile(`\b(a|b|out|grid|other|cube|nodes)(\[|, | \+ n| :)`)

const (
	// One call of clang reads this many programs, and one call of each compiler builds them.
	programsAtOnce = 100
	// The largest size fills more than one batch.
	prelude = `#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define CELLS 4300
static unsigned digest(const void *words, int n) {
  unsigned hash = 0, word;
  while (n-- > 0) memcpy(&word, (const char *)words + n * sizeof word, sizeof word), hash = hash * 31u + word;
  return hash;
}
static void fill(unsigned *a, unsigned *b, void *other) {
  unsigned i = CELLS;
  while (i-- > 0) a[i] = i * i * 2654435761u >> 7, b[i] = i * 40503u;
  memcpy(other, a, 1024 * sizeof *a);
}
`
	cxxPrelude = "#include <list>\n#include <map>\n#include <string>\n#include <vector>\n"
)

// Every rewrite of a generated loop must print what the loop does, for any size and number of threads.
func TestRewritesOfRandomLoopsKeepTheirResults(t *testing.T) {
	if testing.Short() {
		t.Skip("needs compilers")
	}
	offered, rewritten := map[edit.Kind]int{}, 0
	standards := []string{"c99", "c89", "c++11"}
	for first, round := 0, 0; first < *programs; round++ {
		count := min(programsAtOnce, (*programs+2)/3, *programs-first)
		rewritten += checkGenerated(t, standards[round%3], first, count, offered)
		first += count
	}
	for _, kind := range slices.Sorted(maps.Keys(offered)) {
		t.Logf("%5d %s", offered[kind], kind)
	}
	if t.Logf("%d of %d programs were rewritten", rewritten, *programs); rewritten < *programs/4 {
		t.Error("too few were rewritten for the test to show much")
	}
}

func checkGenerated(t *testing.T, std string, first, count int, offered map[edit.Kind]int) (rewritten int) {
	name, common := "all.c", prelude
	if strings.Contains(std, "++") {
		name, common = "all.cpp", cxxPrelude+prelude
	}
	text, starts, sizes := common, []int{}, [][]string{}
	for id := first; id < first+count; id++ {
		g := &generator{Rand: rand.New(rand.NewPCG(*seed, uint64(id))), std: std}
		starts, text = append(starts, len(text)), text+strings.ReplaceAll(g.program(), "@", strconv.Itoa(id))
		sizes = append(sizes, []string{strconv.Itoa(g.IntN(3)), strconv.Itoa(3 + g.IntN(300)), g.pick("256", "1024", "1025", "4096", "4200")})
	}
	r := analyze(t, name, std, []byte(text))
	b := batches{std: {{name: "prelude", text: common, shared: true}}}
	for i, begin := range starts {
		end := append(starts, len(text))[i+1]
		id := strconv.Itoa(first + i)
		v := version{name: "program " + id, sizes: sizes[i], original: len(b[std]), globals: []string{"main"}}
		v.globals = append(v.globals, regexp.MustCompile(`\b\w+_`+id+`\b`).FindAllString(text[begin:end], -1)...)
		v.globals = append(v.globals, "split_"+id+"_serial", "split_"+id+"_tasks")
		write := func(edits []edit.Edit) string {
			return strings.Replace(string(edit.Apply([]byte(text[begin:end]), edits)), "entry_"+id, "main", 1)
		}
		v.text = write(nil)
		versions := []version{v}
		for _, s := range r.suggestions {
			var edits []edit.Edit
			for _, e := range s.Edits {
				if e.Begin >= begin && e.End <= end {
					edits = append(edits, edit.Edit{Begin: e.Begin - begin, End: e.End - begin, Text: e.Text})
				}
			}
			if len(edits) > 0 {
				v.name, v.text = fmt.Sprintf("program %s, %s %d", id, s.Kind, len(versions)), write(edits)
				versions = append(versions, v)
				offered[s.Kind]++
			}
		}
		if len(versions) > 1 {
			b[std] = append(b[std], versions...)
			rewritten++
		}
	}
	b.check(t, 2, 3, 5, 8, 1)
	return rewritten
}
