package rewrite_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A generator writes one small program round a random loop. It mixes the shapes
// of the rewrites with what makes them wrong, and does not know which is which.
// All numbers are unsigned, so that any order of sums gives the same result.
type generator struct {
	*rand.Rand
	std string
	// values are what an expression may read, and unread the locals that nothing has read yet.
	values, unread []string
	// outer are the temporaries that are declared above the loop.
	outer  []string
	locals int
	// index is a subscript that differs in each iteration, or "".
	index    string
	mayJump  bool
	template string
}

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }
func (g *generator) chance(percent int) bool       { return g.IntN(100) < percent }
func (g *generator) cxx() bool                     { return strings.Contains(g.std, "++") }

// counter returns how a loop's header begins to set one of the counters i, j, k and t.
func (g *generator) counter(name string) string {
	if g.std == "c89" || slices.Contains(g.outer, name) {
		if !slices.Contains(g.outer, name) {
			g.outer = append(g.outer, name)
		}
		return name
	}
	return "int " + name
}

func (g *generator) value() string {
	switch {
	case len(g.unread) > 0:
		name := g.unread[0]
		g.unread = g.unread[1:]
		return name
	case g.chance(5):
		return g.pick("sum", "previous", "best", "kept", "seed", "tally[3]", "out[0]")
	case g.chance(20) && g.index != "":
		return g.pick("a", "a", "b") + "[" + g.index + g.pick(" + 2", " + 2", " + 3", " + 4", " + 1") + "]"
	}
	return g.values[len(g.values)-1-g.IntN(min(len(g.values), 3))]
}

func (g *generator) expression() string {
	switch g.IntN(8) {
	case 0:
		return "work_@(" + g.value() + ")"
	case 1, 2:
		return "(" + g.value() + g.pick(" + ", " * 7u + ", " ^ ") + g.value() + ")"
	}
	return g.value()
}

func (g *generator) condition() string {
	return fmt.Sprintf("%s %% %du == 1", g.expression(), []int{2, 3, 7, 41}[g.IntN(4)])
}

// define gives a new local a value.
func (g *generator) define(value string) string {
	g.locals++
	name := fmt.Sprint("v", g.locals)
	g.values, g.unread = append(g.values, name), append(g.unread, name)
	if g.std == "c89" || g.chance(15) {
		g.outer = append(g.outer, name)
		return name + " = " + value + ";"
	}
	return "unsigned " + name + " = " + value + ";"
}

func (g *generator) draw() string {
	switch g.IntN(4) {
	case 0:
		return g.define("(unsigned)rand()")
	case 1:
		return g.define("next_@(&seed)")
	case 2:
		return g.define("work_@(" + g.pick("next_@(&seed)", "(unsigned)rand() % 99u", "seed++") + ")")
	}
	return "seed = seed * 69069u + 1;\n" + g.define("seed >> 3")
}

func (g *generator) work() string {
	if g.chance(60) {
		return g.define("work_@(" + g.value() + ")")
	}
	start := g.define(g.value())
	name := g.values[len(g.values)-1]
	return fmt.Sprintf("%s\nfor (%s = 0; k < 60; k++) %[3]s = %[3]s * 1664525u + (%[3]s >> 9) + k;", start, g.counter("k"), name)
}

func (g *generator) sink() string {
	x := g.expression()
	if g.cxx() && g.chance(30) {
		return fmt.Sprintf(g.pick("list.push_back(%s);", "map[%s %% 13u] += 2;", "text += static_cast<char>('a' + %s %% 26u);"), x)
	}
	switch choice := g.IntN(13); {
	case choice < 2:
		return `printf("%u\n", ` + x + ");"
	case choice == 2:
		return "sum " + g.pick("+=", "^=", "= sum * 3u +") + " " + x + ";"
	case choice == 3:
		if short := g.pick("out[kept++] = "+x+";", ""); short != "" && !strings.Contains(x, "kept") {
			return short
		}
		return "out[kept] = " + x + ";\nkept++;"
	case choice < 6:
		key := g.define(x + " % 50u")
		name := g.value()
		return fmt.Sprintf("%s\nif (%s %s best) {\nbest = %[2]s;\nat = %[4]s;\n}", key, name, g.pick(">", ">=", "<", "<="), g.values[0])
	case choice == 6:
		return "tally[" + x + " % 16u]" + g.pick("++", " += 3u") + ";"
	case choice < 9 && g.index != "":
		return g.pick("a", "a", "b") + "[" + g.index + " + 2] " + g.pick("=", "+=") + " " + x + ";"
	case choice == 9:
		return "previous = " + x + ";"
	case choice == 10 && g.mayJump:
		return "if (" + x + " % 3u == 0) continue;"
	case choice == 11:
		return "if (" + x + " % 61u == 7) " + g.pick("break;", "break;", "{\nat = "+g.values[0]+";\nbreak;\n}", "return sum + "+g.values[0]+";")
	}
	return "sum += " + x + ";"
}

func (g *generator) block(depth int) string {
	known := len(g.values)
	var code []string
	for range g.IntN(2) {
		code = append(code, []func() string{g.draw, g.draw, g.sink, func() string { return g.define(g.expression()) }}[g.IntN(4)]())
	}
	if g.chance(85) {
		code = append(code, g.work())
	}
	for range 1 + g.IntN(3) {
		switch choice := g.IntN(12); {
		case choice == 0 && depth < 2:
			code = append(code, "if ("+g.condition()+") {\n"+g.nested(depth)+"\n}"+g.pick("", "", " else {\nsum += 5u;\n}"))
		case choice == 1 && depth == 0:
			jumps := g.mayJump
			header := fmt.Sprintf("for (%s = 0; j < 3; j++) {\n", g.counter("j"))
			g.values, g.mayJump = append(g.values, "(unsigned)j"), true
			code = append(code, header+g.nested(2)+"\n}")
			g.values, g.mayJump = g.values[:len(g.values)-1], jumps
		case choice == 2:
			code = append(code, "if ("+g.condition()+") "+g.pick(`printf("-%u\n", `+g.values[0]+");", "out[kept++] = "+g.values[0]+";"))
		case choice == 3:
			code = append(code, g.pick("seed = seed * 5u + 3;", "previous++;"))
		default:
			code = append(code, g.sink())
		}
	}
	for len(g.unread) > 0 {
		code = append(code, "check ^= "+g.value()+";")
	}
	g.values = g.values[:known]
	return strings.Join(code, "\n")
}

func (g *generator) nested(depth int) string {
	unread := g.unread
	g.unread = nil
	defer func() { g.unread = unread }()
	return g.block(depth + 1)
}

// loop writes one loop with any kind of header.
func (g *generator) loop() string {
	g.values, g.index, g.mayJump = []string{"(unsigned)i"}, "i", true
	if g.chance(15) {
		g.outer = append(g.outer, "i")
	}
	before, step := "", ""
	header := g.pick("0; i < n; i++", "0; i < n; i++", "0; i < n; ++i", "1; i <= n; i += 3", "n - 1; i >= 0; i--", "n; i > 2; i -= 2", "0; i != n; i++")
	switch choice := g.IntN(16); {
	case choice < 2:
		g.outer, g.mayJump = append(g.outer, "i"), false
		before, step = "i = 1;\n", "\n"+g.pick("i++;", "i += 2;")
		header = g.pick("while (i < n)", "while (i <= n)", "while (i < n && kept < 9)")
	case choice < 4:
		g.values, g.index = []string{"p->value"}, ""
		before, header = "p = n ? nodes : 0;\n", "for (; p; p = p->next)"
		if step = g.pick("", "\np->value += 9u;", "\nif (p->next) p->next->value++;"); g.chance(50) {
			header, step, g.mayJump = "while (p != 0)", step+"\np = p->next;", false
		}
	case choice < 7 && g.cxx():
		g.index = ""
		before = "std::" + g.pick("vector", "list") + "<unsigned> items(a, a + n);\n"
		g.values, header = []string{"item"}, "for ("+g.pick("unsigned", "const unsigned &", "auto &")+" item : items)"
		if g.chance(40) {
			g.values, header = []string{"*it"}, "for (auto it = items.begin(); it != items.end(); ++it)"
		}
		step = "\ncheck += " + g.values[0] + ";"
	default:
		header = "for (" + g.counter("i") + " = " + header + ")"
	}
	return before + header + " {\n" + g.block(0) + step + "\n}"
}

func (g *generator) cell(array string) string {
	offset := func() string { return g.pick(" + 1", " + 1", " + 1", " + 1", "", " + 2") }
	row, column := "i", "j"
	if g.chance(50) {
		row, column = column, row
	}
	if g.chance(25) {
		return g.pick("a", "b") + "[" + row + offset() + "]"
	}
	return array + "[" + row + offset() + "][" + column + offset() + "]"
}

func (g *generator) nest() string {
	target := g.cell("grid")
	body := fmt.Sprintf("%s = %s * 3u + %s + (unsigned)(i * 5 + j);", target, g.pick(target, target, g.cell("grid")), g.cell(g.pick("grid", "other", "other")))
	inner := fmt.Sprintf("for (%s = %s; j < n %% 30; j++) {\n%s\n}", g.counter("j"), g.pick("0", "0", "1", "i"), body)
	if g.chance(30) {
		inner = g.pick("b[i + 1] = 4u;\n", "grid[1][i + 1] += 1u;\n") + inner + g.pick("", "\nb[i + 1] *= 3u;")
	}
	outer := fmt.Sprintf("for (%s = 0; i < n %% 29; i++) {\n%s\n}", g.counter("i"), inner)
	if g.chance(20) {
		return fmt.Sprintf("for (%s = 0; t < 4; t++) {\n%s\n}", g.counter("t"), strings.NewReplacer("grid[", "cube[t][", "a[", "other[t][", "b[", "other[t + 4][").Replace(outer))
	}
	return outer
}

func (g *generator) timeLoop() string {
	var body []string
	for range 2 + g.IntN(2) {
		to, from := "a", "b"
		if g.chance(50) {
			to, from = from, to
		}
		if g.chance(50) {
			body = append(body, g.pick("a[1] = sum + (unsigned)t;", `printf("%u\n", a[3]);`, "sum = 0;", "if (sum % 5u == 4) break;", "seed = seed * 5u + b[2];", "previous++;"))
		}
		sum := g.pick("", "", "\nsum += "+to+"[i + 2];")
		body = append(body, fmt.Sprintf("for (%s = 0; i < n; i++) {\n%s[i + 2] += %s[i + %d] * 3u + seed + (unsigned)t;%s\n}", g.counter("i"), to, from, 1+g.IntN(3), sum))
	}
	g.outer = append(g.outer, g.pick("t", "v1"))
	return fmt.Sprintf("for (%s = 0; t < 6%s; t++) {\n%s\n}", g.counter("t"), g.pick("", " && sum % 7u != 3"), strings.Join(body, "\n"))
}

func (g *generator) scatter() string {
	i, key := g.counter("i"), g.pick("a[i] % 16u", "a[i] >> 3 & 15u")
	down := g.chance(30)
	offsets, cursor := "previous = tally[i];\ntally[i] = kept;\nkept += previous;", "tally["+key+"]++"
	if down {
		offsets, cursor = "kept += tally[i];\ntally[i] = kept;", "--tally["+key+"]"
	}
	body := g.pick("out["+cursor+"] = a[i];", "out["+cursor+"] = (unsigned)i;", "at = "+cursor+";\nout[at] = a[i];\nb[at] = (unsigned)i;", "out["+cursor+"] = out[0] + 1u;")
	return fmt.Sprintf("for (%[1]s = 0; i < n; i++) tally[%[2]s]++;\nfor (%[1]s = 0; i < 16; i++) {\n%[3]s\n}\nfor (%[1]s = %[4]s) {\n%[5]s\n}",
		i, key, offsets, g.pick("0; i < n; i++", "n - 1; i >= 0; i--"), body)
}

func (g *generator) recursion() string {
	halves := "split_@(a, lo, mid)"
	upper := "split_@(a, mid, hi)"
	leaf := g.pick("return a[lo];", "return a[lo] += 3u;", "return ++a[0];", "{\ncalls_@++;\nreturn a[lo];\n}", "return calls_@ = calls_@ * 3u + a[lo];")
	g.template = "static unsigned calls_@;\nstatic unsigned split_@(unsigned *a, int lo, int hi) {\nint mid = (lo + hi) / 2, k;\nunsigned left = 1, right = 2;\nif (hi - lo < 2) " + leaf + "\n" + g.pick(
		"left = "+halves+";\nright = "+upper+";\n",
		"left += "+halves+" * 5u;\nif (hi % 3) right += "+upper+";\n",
		"left = "+halves+";\nright = split_@(a, mid + (int)(left % 2u) * (hi - mid > 1), hi);\n",
		"for (k = lo; k < hi; k += (hi - lo + 2) / 3) right += split_@(a, k, k + (hi - lo) / 3);\n",
		"for (k = lo; k < hi - 1; k += (hi - lo + 1) / 2) {\nunsigned part = split_@(a, k, k + (hi - lo) / 2);\nif (part > right) right = part;\n}\n",
	) + g.pick("k = 0;\n", "for (k = lo; k < hi; k++) a[k] ^= left;\n") + "return left * 31u + right + (unsigned)(k + mid);\n}\n"
	return "sum = split_@(a, 0, n);\nsum += calls_@;"
}

// program returns the text, in which @ stands for what makes its names unique.
func (g *generator) program() string {
	shapes := []func() string{g.nest, g.nest, g.timeLoop, g.scatter, g.recursion}
	shape := g.loop
	if g.chance(30) {
		shape = shapes[g.IntN(len(shapes))]
	}
	code := shape()
	var declarations, prints string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(g.outer))) {
		if !strings.Contains(code, name+" = ") {
			continue
		}
		declarations += map[bool]string{true: "unsigned ", false: "int "}[name[0] == 'v'] + name + " = 0;\n"
		if g.chance(20) {
			prints += `printf("%u\n", (unsigned)` + name + ");\n"
		}
	}
	if strings.Contains(code, "p = ") {
		declarations += "struct node_@ *p;\n"
	}
	if g.cxx() {
		declarations += "std::vector<unsigned> list;\nstd::map<unsigned, unsigned> map;\nstd::string text;\n"
		prints += "for (unsigned x : list) check = check * 31u + x;\nfor (const auto &x : map) check = check * 31u + x.first * x.second;\nputs(text.c_str());\n"
	}
	return indented(strings.NewReplacer("HELPERS", g.template, "DECLARATIONS", declarations, "LOOP", code, "PRINTS", prints).Replace(skeleton))
}

const skeleton = `struct node_@ {
struct node_@ *next;
unsigned value;
};
static struct node_@ nodes_@[CELLS];
static unsigned a_@[CELLS], b_@[CELLS], out_@[20 * CELLS], grid_@[32][32], other_@[32][32], cube_@[4][32][32];
static unsigned work_@(unsigned x) {
int round, rounds = 40 + (int)(x % 30u);
for (round = 0; round < rounds; round++) x = x * 1664525u + (x >> 9) + 1u;
return x >> 4;
}
static unsigned next_@(unsigned *state) { return (*state = *state * 1103515245u + 12345u) >> 8; }
HELPERS
static unsigned run_@(int n) {
unsigned sum = 0, check = 0, previous = 1, best = 25, at = 0, kept = 0, seed = 7, tally[16] = {0};
DECLARATIONS
LOOP
PRINTS
printf("%u %u %u %u %u %u %u %d\n", sum, check, previous, best, at, kept, seed, rand());
return digest(tally, 16);
}
int entry_@(int argc, char **argv) {
unsigned seed = 1;
int n = atoi(argv[argc - 1]);
fill(a_@, b_@, other_@[0]);
while (seed < (unsigned)n) nodes_@[seed - 1].next = &nodes_@[seed], nodes_@[seed].value = seed * seed, seed++;
printf("%u %u\n", work_@(next_@(&seed)), run_@(n));
while (n-- > 0) seed = seed * 31u + nodes_@[n].value;
printf("%u %u %u %u\n", seed, digest(a_@, CELLS), digest(b_@, CELLS), digest(out_@, 20 * CELLS));
printf("%u %u %u\n", digest(grid_@, 1024), digest(other_@, 1024), digest(cube_@, 4096));
return 0;
}
`

// indented lays out code that has one brace on a line at most, and gives its arrays their unique names.
func indented(code string) string {
	head, rest, _ := strings.Cut(code, "static unsigned run_@")
	body, tail, _ := strings.Cut(rest, "int entry_@")
	var b strings.Builder
	depth := 0
	for line := range strings.Lines(head + "static unsigned run_@" + arrayName.ReplaceAllString(body, "${1}_@$2") + "int entry_@" + tail) {
		if strings.HasPrefix(line, "}") {
			depth--
		}
		if line != "\n" {
			b.WriteString(strings.Repeat("  ", depth) + line)
		}
		if strings.HasSuffix(line, "{\n") {
			depth++
		}
	}
	return b.String()
}
