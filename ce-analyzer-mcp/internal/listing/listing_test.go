package listing

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/pkg/unidiff"
)

// read splits a listing at "|". A suffix such as " @7" gives an instruction's source line.
func read(text string) []backend.Line {
	var lines []backend.Line
	for line := range strings.SplitSeq(text, "|") {
		line, number, _ := strings.Cut(line, " @")
		at, _ := strconv.Atoi(number)
		lines = append(lines, backend.Line{Text: line, Source: backend.Location{Line: at}})
	}
	return lines
}

func signaturesOf(functions []*Function) string {
	var names []string
	for _, f := range functions {
		names = append(names, f.Signature)
	}
	return strings.Join(names, "; ")
}

func TestFind(t *testing.T) {
	l := Parse(read(strings.Join([]string{
		"main:", "main.cold:", `"f(int)":`, "f(int) [clone .cold]:", "_ZN1a1fEi:", "a::g(int const*):  # comment", "a::g(long):", "V::at(int):", "V::at(int) const:",
		"int max<int>(int, int):", "long max<long>(long, long):", "V::V() [base object constructor]:", "V::~V() [deleting destructor]:",
		"V::operator()(int):", "operator<<(O&, V const&):", "bool operator< <int>(W<int>, W<int>):", "V::operator bool() const:", "name[abi:cxx11]():",
		"(anonymous namespace)::hidden():", "f(int)::{lambda(int)#1}::operator()(int) const:", "int square(int) PROC      ; square", "table:| .long 1|end:",
	}, "| ret|") + "| ret"))
	for query, want := range map[string]string{
		"main": "main", "f": "f(int)", "::f": "f(int)", "a::f": "a::f(int)", "_Z1fi": "f(int)", "_Z1fi.cold": "f(int)", "void f(int)": "f(int)",
		"g": "a::g(int const*); a::g(long)", "g(const int *)": "a::g(int const*)", "at": "V::at(int); V::at(int) const",
		"V::at(int)": "V::at(int)", "at(int) const": "V::at(int) const", "max<long>": "long max<long>(long, long)",
		"max": "int max<int>(int, int); long max<long>(long, long)", "V": "V::V()", "~V": "V::~V()", "_ZN1VC1Ev": "V::V()",
		"V::operator()": "V::operator()(int)", "operator<<": "operator<<(O&, V const&)", "operator<": "bool operator< <int>(W<int>, W<int>)",
		"operator bool": "V::operator bool() const", "name": "name[abi:cxx11]()", "hidden": "(anonymous namespace)::hidden()",
		"square": "int square(int)", "table": "", "ai": "", "b::f": "",
	} {
		if best, _ := l.Find(query); signaturesOf(best) != want {
			t.Errorf("Find(%q) = %q, want %q", query, signaturesOf(best), want)
		}
	}
	if f := l.Functions[1]; f.Instructions != 2 || f.FirstLine() != 5 {
		t.Errorf("f and its cold part: %+v", f)
	}
}

func TestExcerpt(t *testing.T) {
	for name, c := range map[string]struct{ listing, want string }{
		"demangled names": {
			"f():| lea a, vtable for S[rip+16]| mov b, $f()::n|vtable for S:| .quad typeinfo for S|vtable for S2:| .quad 2|typeinfo for S:| .long 3|f()::n:| .long 4|f()::n2:| .long 5",
			"vtable for S:| .quad typeinfo for S|f()::n:| .long 4|typeinfo for S:| .long 3",
		},
		"an Arm anchor":      {"f():| adrp x0, .LANCHOR0| .set .LANCHOR0,. + 0|a:| .word 1|b:| .word 2| .set .LANCHOR1,. + 0|c:| .word 3", " .set .LANCHOR0,. + 0|a:| .word 1|b:| .word 2"},
		"MSVC":               {"__real@40 DD 040r|other DD 1|f() PROC| mulss xmm0, DWORD PTR __real@40", "__real@40 DD 040r"},
		"a name in a string": {"f():| lea a, .LC0|.LC0:| .string \"x\"|x:| .long 1", ".LC0:| .string \"x\""},
		"clang 14's OpenMP":  {"f():| mov edx, offset .omp_outlined.|.omp_outlined.:| mulsd xmm0, .LCPI1_0|.LCPI1_0:| .quad 7", ".omp_outlined.:| mulsd xmm0, .LCPI1_0|.LCPI1_0:| .quad 7"},
	} {
		l := Parse(read(c.listing))
		excerpt := Texts(l.Excerpt(l.Functions[0]))
		if got := strings.Join(excerpt[min(len(excerpt), l.Functions[0].parts[0].end-l.Functions[0].parts[0].start):], "|"); got != c.want || len(l.Functions) != 1 {
			t.Errorf("%s: %d functions, and after the first's own lines\n%s\nwant\n%s", name, len(l.Functions), got, c.want)
		}
	}
}

func TestCount(t *testing.T) {
	for text, want := range map[string]Counts{
		" call f| jmp g(int)@PLT| jmp .L2| jne .L3| notrack jmp rax| jmpq *%rax| rep stosq| ret|.L2:| .long 1| # note": {Instructions: 8, Calls: 2, Branches: 4},
		" addss xmm0, xmm1| pxor xmm0, xmm0| movaps xmm0, xmm1| cvtsi2sdl %eax, %xmm0| movq rax, xmm0| call comm()":    {Instructions: 6, Calls: 1},
		" movups xmm0, [rdi]| pminsd xmm0, xmm1| vaddps %ymm0, %ymm1, %ymm2| vpxor xmm0, xmm1, xmm2":                   {Instructions: 4, Vector: 4, VectorBits: 256},
		" vfmadd231pd zmm0, zmm1, zmm2": {Instructions: 1, Vector: 1, VectorBits: 512},
		" bl f| b.ne .LBB0_1| cbz w0, .LBB0_2| bic w0, w1, w2| fadd v0.4s, v0.4s, v1.4s| ldp q0, q1, [x0]| fadd s0, s0, s1": {Instructions: 7, Calls: 1, Branches: 2, Vector: 2, VectorBits: 128},
		" fadd z0.s, z0.s, z1.s| bgeu a0, a1, .L2": {Instructions: 2, Branches: 1, Vector: 1},
	} {
		if diff := cmp.Diff(want, Count(read(text))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", text, diff)
		}
	}
}

func TestLoopsAt(t *testing.T) {
	// Line 2 loops around line 3, which is entered in its middle. Line 9 jumps back without looping.
	l := Parse(read("f:| js .L9 @1|.L1:| mov a @3| jmp .L3 @3|.L2:| add b @4|.L3:| cmp c @3| jne .L2 @3| inc d @2| jne .L1 @2|.L4:| ret @6|.L9:| neg e @9| jmp .L4 @9"))
	loops := l.Loops(l.Functions[0])
	for line, want := range map[int]string{
		3: " add b cmp c jne .L2", 4: " add b cmp c jne .L2", 2: " mov a jmp .L3 add b cmp c jne .L2 inc d jne .L1", 9: "", 6: "",
	} {
		var body []string
		for _, loop := range LoopsAt(loops, line) {
			if body = append(body, Texts(loop.Body)...); loop.Straight != (line != 2) {
				t.Errorf("line %d: Straight is %v", line, loop.Straight)
			}
		}
		if got := strings.Join(body, ""); got != want {
			t.Errorf("line %d: got %q, want %q", line, got, want)
		}
	}
}

func TestDefinitions(t *testing.T) {
	const source = "int f(int);\nint g() { return f(1) + (f(2) ? 1 : 2); } // f() {\nint f(int x) noexcept {\n  puts(\"}\"); int n = 1'000; char c = '{';\n}\n" +
		"struct S {\n  S(int n) : a{n}, b(n)\n  { }\n  auto operator ()(int) const -> pair<int, int> { return {}; }\n};\n"
	const header = "struct A { int size() { return 1; } };\nclass API B : public A {\n  int size() const { return 2; } };\ntemplate <class T> int C<T>::size() { return 3; }\n"
	for name, want := range map[string][]Extent{
		"f": {{"", 3, 5}}, "S": {{"", 7, 8}}, "operator()": {{"", 9, 9}}, "puts": nil,
		"size": {{"a.h", 1, 1}, {"a.h", 3, 3}, {"a.h", 4, 4}}, "A::size": {{"a.h", 1, 1}}, "n::B::size": {{"a.h", 3, 3}}, "C<int>::size": {{"a.h", 4, 4}},
	} {
		if diff := cmp.Diff(want, Definitions(backend.Sources{"": source, "a.h": header}, name)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestLoopExtent(t *testing.T) {
	const source = "for (int i = 0; i < n; ++i)\r\n  if (f(i)) {\n    g(); // }\n  }\ndo\n  h();\nwhile (x);\nint before;\n"
	for line, want := range map[int]Extent{0: {}, 1: {"", 1, 4}, 2: {}, 5: {"", 5, 6}, 8: {}, 1 << 30: {}} {
		if got := LoopExtent(source, line); got != want {
			t.Errorf("line %d: got %v, want %v", line, got, want)
		}
	}
}

// Aligning hides a renumbering, and never hides a branch that leads elsewhere.
func TestAlignLabels(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		const labels = 6
		targets, renumbered := random.Perm(labels), random.Perm(labels)
		write := func(number func(int) int, targets []int) []string {
			var lines []string
			for i, target := range targets {
				lines = append(lines, ".L"+strconv.Itoa(number(i))+":", " add eax, "+strconv.Itoa(i), " jne .L"+strconv.Itoa(number(target)))
			}
			return lines
		}
		before := write(func(i int) int { return i }, targets)
		targets[random.IntN(labels)] = random.IntN(labels)
		same := write(func(i int) int { return i }, targets)
		after := write(func(i int) int { return renumbered[i] }, targets)
		if diff := unidiff.Lines("a", "b", same, AlignLabels(before, after)); diff != nil {
			t.Fatalf("aligning left %q", diff)
		}
		if slices.Equal(Renumber(before), Renumber(after)) != slices.Equal(before, same) {
			t.Fatalf("renumbering misjudged %q against %q", before, after)
		}
	}
}

func FuzzListing(f *testing.F) {
	f.Add("f(int):| jne .L2 @1|.L2:| jmp .L2 @2| lea a, .LC0|.LC0:| .string \".L2\"|g PROC| jmp *%rax", "ns::f<int>(int) const")
	f.Fuzz(func(t *testing.T, text, query string) {
		lines := read(text)
		l := Parse(lines)
		focus := l.Focus(query, backend.Sources{"": text})
		focus.IR(Texts(lines))
		focus.Inlined(l)
		for _, function := range l.Functions {
			if got := Count(l.Code(function)).Instructions; got != function.Instructions {
				t.Errorf("%q has %d instructions, and its code %d", function.Signature, function.Instructions, got)
			}
			LoopsAt(l.Loops(function), 1)
		}
		AlignLabels(Texts(lines), Texts(read(query)))
		if changes := (Pair{l, Parse(lines)}).Changes(); slices.ContainsFunc(changes, func(c Change) bool { return c.Status != Unchanged }) {
			t.Errorf("a listing differs from itself: %+v", changes)
		}
	})
}
