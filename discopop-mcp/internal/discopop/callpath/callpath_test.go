package callpath

import (
	"strings"
	"testing"
)

// main has a nest on lines 3 and 4, which calls f (instruction 7); f has two loops on line 9.
const (
	positions = "main 0 0 1:5 1:3\nmain 1 1 1:8 1:4\nf 0 2 1:20 1:9\nf 1 3 1:22 1:9\nf 0 4 2:20 1:9\nf 1 5 2:22 1:9\n"
	states    = `1 1 ROOT
2 1 main
3 2 main_loopstate03
4 3 main_loopstate13
5 4 main_loopstate10
6 5 main_loopstate11
7 6 main_loopstate12
8 4 main_loopstate23
9 8 main_loopstate21
10 6 call_7
11 10 f
12 11 f_loopstate31
13 7 call_7
14 13 f
15 14 f_loopstate32
16 12 f_loopstate32
17 1 g
18 19 circle
19 18 circle
`
)

func read(t testing.TB, states, positions string) *Tree {
	t.Helper()
	wanted := map[int]bool{}
	for id := range 30 {
		wanted[id] = true
	}
	tree, err := Read(strings.NewReader(states), strings.NewReader(positions), wanted)
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func TestRelate(t *testing.T) {
	tree := read(t, states, positions)
	for _, tc := range []struct {
		name                         string
		source, sink                 int
		line, rank, distance, shared int
	}{
		{"inner loop", 6, 7, 4, 0, 1, 1},
		{"inner loop, two apart", 7, 6, 4, 0, 2, 1},
		{"the outer loop wins", 7, 9, 3, 0, 1, 0},
		{"same iteration", 6, 6, 0, 0, 0, 2},
		{"through a call", 12, 15, 4, 0, 1, 1},
		{"in the callee", 12, 16, 9, 1, 1, 2},
		{"from before the loop", 2, 6, 0, 0, 0, 0},
		{"another root", 17, 6, 0, 0, 0, 0},
		{"unknown state", 29, 6, 0, 0, 0, 0},
		{"a cycle", 18, 19, 0, 0, 0, 0},
	} {
		r := Relate(tree.Path(tc.source), tree.Path(tc.sink))
		var carrier Loop
		if r.Carrier != nil {
			carrier = *r.Carrier
		}
		if carrier.Line != tc.line || carrier.Rank != tc.rank || r.Distance != tc.distance || len(r.Shared) != tc.shared {
			t.Errorf("%s: carrier %+v, relation %+v", tc.name, carrier, r)
		}
	}
	if p := tree.Path(12); p.Position(0, 99) != 7 || p.Position(3, 99) != 99 {
		t.Errorf("positions in %+v", p)
	}
}

func TestStaticFunctionsOfOneNameAreNotConfused(t *testing.T) {
	tree := read(t, "1 1 ROOT\n2 1 f\n3 2 f_loopstate1\n", "f 0 0 1:5 1:3\nf 0 1 2:5 2:8\n")
	if loop := tree.Path(3).Steps[0].Loop; loop.Line != 0 {
		t.Errorf("got %+v for a loop that may be in either file", loop)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(states, positions)
	f.Fuzz(func(t *testing.T, states, positions string) {
		tree := read(t, states, positions)
		for a := range 20 {
			for b := range 20 {
				forth, back := Relate(tree.Path(a), tree.Path(b)), Relate(tree.Path(b), tree.Path(a))
				if forth.Carrier != back.Carrier || (forth.Distance+back.Distance)%3 != 0 {
					t.Fatalf("states %d and %d: %+v, but back %+v", a, b, forth, back)
				}
			}
		}
	})
}
