package access_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax/syntaxtest"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
)

// walk describes the first loop of f, whose statements are given.
func walk(t *testing.T, declarations, statements string) *access.Body {
	t.Helper()
	program := syntaxtest.Source(t, "a.c", declarations+"\nvoid f(double *a, const int *to, int n, int m, double t) {\n"+statements+"\n}\n")
	fn := program.Functions[len(program.Functions)-1]
	return access.Walk(fn, access.Loops(fn)[0], access.NewGraph(program, &evidence.Evidence{}).Resolve, nil)
}

func last(b *access.Body, name string, write bool) *access.Access {
	for _, a := range slices.Backward(b.Accesses) {
		if a.Write == write && a.Name() == name && (name != "a" || a.Indirect()) {
			return a
		}
	}
	return nil
}

const each = "for (int i = 0; i < n; i++) "

func TestCompare(t *testing.T) {
	for loop, want := range map[string]access.Overlap{
		each + "a[i] = a[i] + 1;":                                                {Kind: access.Never},
		each + "a[i] = a[i - 3];":                                                {Kind: access.Shifted, Distance: 3, Exact: true},
		each + "a[2 * i] = a[2 * i + 1];":                                        {Kind: access.Never},
		each + "a[0] += 1;":                                                      {Kind: access.Same, Exact: true},
		each + "a[to[i]] += 1;":                                                  {Kind: access.Unknown},
		each + "for (int j = 0; j < m; j++) a[i * m + j] += 1;":                  {Kind: access.Never},
		each + "for (int j = 0; j <= m; j++) a[i * m + j] += 1;":                 {Kind: access.Unlikely},
		each + "for (int j = 0; j < m; j++) a[j * n + i] += 1;":                  {Kind: access.Never},
		each + "for (int j = 0; j < m; j++) a[i + j] += 1;":                      {Kind: access.Unknown},
		"for (int i = n; i > 0; i -= 2) a[i] = a[i + 4];":                        {Kind: access.Shifted, Distance: 2, Exact: true},
		"for (int i = 0; i < n; i += 8) for (int j = i; j < i + 8; j++) a[j]++;": {Kind: access.Never},
		"for (int i = 0; i < n; i += 8) for (int j = i; j < i + 9; j++) a[j]++;": {Kind: access.Unknown},
	} {
		b := walk(t, "", loop)
		if got := b.Compare(last(b, "a", true).Ref, last(b, "a", false).Ref); got != want {
			t.Errorf("%s: got %+v, want %+v", loop, got, want)
		}
	}
}

// Compare may say that it does not know, but never that iterations keep apart when they do not.
func TestNeverAgreesWithCounting(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	type subscript struct{ i, j, c int }
	type nest struct {
		step, outer, inner int
		write, read        subscript
	}
	var nests []nest
	var source strings.Builder
	for range 400 {
		pick := func() subscript { return subscript{random.IntN(13) - 4, random.IntN(5) - 1, random.IntN(7)} }
		n := nest{1 + random.IntN(3), 2 + random.IntN(8), 1 + random.IntN(5), pick(), pick()}
		if random.IntN(2) == 0 {
			n.read.i, n.read.j = n.write.i, n.write.j
		}
		nests = append(nests, n)
		fmt.Fprintf(&source, "for (int i = 0; i < %d; i += %d) for (int j = 0; j < %d; j++) a[%d*i + %d*j + %d] = a[%d*i + %d*j + %d];\n",
			n.outer, n.step, n.inner, n.write.i, n.write.j, n.write.c, n.read.i, n.read.j, n.read.c)
	}
	fn := syntaxtest.Source(t, "a.c", "void f(double *a) {\n"+source.String()+"}\n").Functions[0]
	apart := 0
	for k, n := range nests {
		b := access.Walk(fn, fn.Body.Kid(k), func(*syntax.Node, *syntax.Function) []*syntax.Function { return nil }, nil)
		if b.Compare(last(b, "a", true).Ref, last(b, "a", false).Ref).Kind != access.Never {
			continue
		}
		apart++
		for i := 0; i < n.outer*n.inner; i++ {
			for other := 0; other < n.outer*n.inner; other++ {
				at := func(s subscript, i int) int { return s.i*(i/n.inner) + s.j*(i%n.inner) + s.c }
				x, y := i/n.inner, other/n.inner
				if x != y && x%n.step == 0 && y%n.step == 0 && at(n.write, i) == at(n.read, other) {
					t.Fatalf("iterations %d and %d meet in %s", x, y, fn.File.Source(b.Loop))
				}
			}
		}
	}
	if apart < len(nests)/10 {
		t.Errorf("only %d nests were found apart", apart)
	}
}

func TestAReadIsCoveredOnlyIfEveryPathWritesFirst(t *testing.T) {
	const declarations = "void exit(int); static void die(void) { exit(1); } static void set(double *p, int x) { if (x) return; *p = 1; }"
	for body, want := range map[string]bool{
		"t = 1;":                                     true,
		"if (to[i]) t = 1;":                          false,
		"if (to[i]) t = 1; else t = 2;":              true,
		"if (to[i]) t = 1; else continue;":           true,
		"if (to[i]) t = 1; else die();":              true,
		"set(&t, to[i]);":                            false,
		"for (int j = 0; j < m; j++) t = j;":         false,
		"for (int j = 0; j < 3; j++) t = j;":         true,
		"do { if (to[i]) break; t = 1; } while (m);": false,
		"if (to[i]) goto on; t = 1; on:;":            false,
		"switch (m) { case 0: t = 1; break; default: if (to[i]) break; t = 2; }": false,
	} {
		if got := last(walk(t, declarations, each+"{"+body+" a[i] = t; }"), "t", false).Covered; got != want {
			t.Errorf("%s: covered is %t", body, got)
		}
	}
}

func TestEffectsAndExits(t *testing.T) {
	b := walk(t, "int rand(void), puts(const char *), other(int); void abort(void); static void say(void) { puts(\"\"); }",
		each+"{ say(); if (rand()) break; if (other(i)) abort(); }")
	var got []access.EffectKind
	for _, e := range b.Effects {
		got = append(got, e.Kind)
	}
	want := []access.EffectKind{access.Output, access.HiddenState, access.Opaque, access.Terminates}
	if !slices.Equal(got, want) || b.Effects[0].Via == nil || len(b.Exits) != 1 {
		t.Errorf("effects %v, exits %v", got, b.Exits)
	}
}

func TestReadAfter(t *testing.T) {
	for after, want := range map[string]bool{"": false, "a[0] = t;": true, "t = 0; a[0] = t;": false, "if (m) t = 0; a[0] = t;": true} {
		b := walk(t, "", each+"t = i;"+after)
		if got := b.ReadAfter(last(b, "t", true).Root); got != want {
			t.Errorf("%q: read is %t", after, got)
		}
	}
}
