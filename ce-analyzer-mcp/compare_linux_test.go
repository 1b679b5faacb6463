package main

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var programs = flag.Int("programs", 4, "how many programs the property test generates for each compiler")

func edit(compiler, before, after string, flags ...string) object {
	return object{"source": before, "cases": list{
		object{"label": "before", "compiler": compiler, "compiler_arguments": flags},
		object{"label": "after", "compiler": compiler, "compiler_arguments": flags, "source": after},
	}}
}

// fill replaces each «a|b» with one of its choices.
func fill(template string, choose func(hole int, choices []string) string) string {
	hole := -1
	return regexp.MustCompile(`«[^»]*»`).ReplaceAllStringFunc(template, func(text string) string {
		hole++
		return choose(hole, strings.Split(strings.Trim(text, "«»"), "|"))
	})
}

func version(template string, which int) string {
	return fill(template, func(_ int, choices []string) string { return choices[which] })
}

func TestAComparisonShowsWhatAFunctionRefersTo(t *testing.T) {
	s := local(t)
	for _, c := range []struct{ source, shows string }{
		{"static const int w[8] = {3, 1, 4, 1, 5, «9|8», 2, 6};\nint f(int i) { return w[i & 7]; }", ".long   8"},
		{"int f(int m) { switch (m) { case 0: return 31; case 1: return «28|29»; case 2: return 33; case 3: return 30; case 4: return 17; } return 0; }", "29"},
		{`int f(int i) { static const char* const names[] = {"a", "«b|x»", "c"}; return *names[i]; }`, `"x"`},
		{"void g();\nint f() { try { g(); } catch («int|long») { return 1; } return 0; }", "_ZTIl"},
		{"void f(double* a, int n) {\n#pragma omp parallel for\nfor (int i = 0; i < n; ++i) a[i] «*|/»= 3.5; }", "div"},
		{"[[gnu::noinline]] static int g(int x) { return x ^ «77|78»; }\nint f(int x) { return g(x) * g(x + 1); }", "78"},
		{"int g(int);\nstatic const int k = g(«41|42»);\nint f() { return k; }", "42"},
		{"[[gnu::aligned(«32|64»)]] int f() { return 1; }", "align"},
	} {
		for _, compiler := range bothFamilies {
			arguments := edit(compiler, version(c.source, 0), version(c.source, 1), "-O2", "-fopenmp")
			arguments["function"] = "f"
			s.call(t, "compare_cpp", arguments).
				is(object{"comparisons.0.identical": false, "comparisons.0.functions.items.0.status": "changed"}).holds("comparisons.0.diff.items", c.shows)
		}
	}
}

func TestAComparisonWithoutCodeIsNeverIdentical(t *testing.T) {
	s := local(t)
	const source = "int twice(int x) { return x * «2|3»; }"
	for _, compiler := range bothFamilies {
		for which := range 2 {
			s.call(t, "compare_cpp", edit(compiler, version(source, 0), version(source, which), "-O2", "-flto")).
				is(object{"comparisons.0.identical": nil, "comparisons.0.functions": nil}).holds("comparisons.0.omission_reason", "-flto")
		}
	}
	s.call(t, "compare_cpp", edit("gcc-latest", version(source, 0), version(source, 0)+"\n", "-O2", "-flto", "-ffat-lto-objects")).is(object{"comparisons.0.identical": true})
	s.call(t, "compare_cpp", edit("clang-latest", version(source, 0), version(source, 1), "-O2", "-emit-llvm")).is(object{"comparisons.0.identical": false})
	s.call(t, "compare_cpp", edit("gcc-latest", "int n = 1;", "int n = 1; inline int f() { return 1; }")).is(object{"comparisons.0.identical": nil})
}

// features each define "int NAME(int x)". A hole is a constant, a table entry, a string or an operator.
var features = []string{
	"int NAME(int x) { return (x «+|-|*|^» «17|18|4000») «<<|>>» «3|4»; }",
	"int NAME(int x) { return int(x * «1.5|2.5» «+|-» double(«0.25f|0.75f»)); }",
	"static const «short|int» NAME_t[] = {«3|4», «1|2», «4|5», «1|0»};\nint NAME(int x) { return NAME_t[x & 3]; }",
	"int NAME_v[4] = {«1|2», 2, «3|9»};\nint NAME(int x) { return NAME_v[x & 3]++; }",
	"int NAME(int x) { static int calls = «5|6|0»; return calls += x; }",
	"int NAME(int x) { static char buffer[«64|65»]; text(buffer); return x; }",
	"struct NAME_c { int n; NAME_c(int a) : n(call(a) «+|-» 9) {} };\nstatic const NAME_c NAME_t[] = {«1|3», «2|4»};\nint NAME(int x) { return NAME_t[x].n; }",
	"thread_local int NAME_t = «7|8»;\nint NAME(int x) { return NAME_t += x; }",
	"int NAME(int x) { switch (x) { case 0: return «31|32»; case 1: return «28|29»; case 2: return 33; case 3: return «30|3»; case «4|5»: return 17; } return 0; }",
	`int NAME(int x) { switch (x) { case «0|6»: text("a"); break; case 1: call(«1|2»); break; case «2|7»: call(call(3)); break; case 3: text(0); break; case 4: return 9; case 5: call(8); } return 1; }`,
	`int NAME(int x) { text(x ? "«one two|one  two|one # two»" : "«.L2|.L3|a;b|a;c»"); return x; }`,
	`static const char* const NAME_s[] = {"«north|south»", "«e\\n|e\\t»", "w"};` + "\nint NAME(int x) { text(NAME_s[x]); return x; }",
	`struct NAME_r { int n; const wchar_t* s; const double* d; }; static const double NAME_d[] = {«1.0|1.5», 2};` + "\n" +
		`static const NAME_r NAME_t[] = {{«1|2», L"«ab|ac»", NAME_d}, {3, 0, NAME_d + «0|1»}};` + "\nint NAME(int x) { keep(NAME_t + x); return x; }",
	"static int NAME_a(int x) { return x «+|-» 3; } static int NAME_b(int x) { return x * «5|7»; }\n" +
		"static int (*const NAME_t[])(int) = {NAME_a, NAME_b, «NAME_a|NAME_b»};\nint NAME(int x) { return NAME_t[x](x); }",
	"struct NAME_c { virtual int get() { return «11|12»; } virtual ~NAME_c() { call(«1|2»); } };\nint NAME(int x) { keep(new NAME_c); return x; }",
	"int NAME(int x) { try { return call(x); } catch («int|long|char») { return «1|2»; } catch («float|double») { return 3; } }",
	"int NAME(int x) { double s = 0;\n#pragma omp parallel for reduction(«+|*»:s) schedule(«static|dynamic», «4|8»)\nfor (int i = 0; i < x; ++i) s += call(i) * «3.5|4.5»;\nreturn int(s); }",
	"#line 1 \"/usr/include/NAME.h\"\ntemplate <int N> [[gnu::noinline]] int NAME_l(int x) { return call(x «+|*» N) + «20|21»; }\n#line 500 \"example.cpp\"\nint NAME(int x) { return NAME_l<«2|3»>(x); }",
	"int NAME(int x) { if (__builtin_expect(x «<|>» «0|9», 0)) { text(\"«cold|warm»\"); __builtin_abort(); } return x; }",
	"int NAME(int x) { int a[8] = {«1|9», 2, 3, «4|7», 5, 6, 7, «8|0»}; keep(a); return x; }",
}

// generate returns a program whose function entry leads to all of its code and data.
func generate(random *rand.Rand) string {
	program, sum := "int call(int); void text(const char*); void keep(const void*);\n", "0"
	for i, feature := range random.Perm(len(features))[:4] {
		name := fmt.Sprint("part", i)
		linkage := []string{"", "static ", "[[gnu::noinline]] static ", "inline "}[random.IntN(4)]
		program += strings.ReplaceAll(strings.Replace(features[feature], "int NAME(", linkage+"int NAME(", 1), "NAME", name) + "\n"
		sum += " + " + name + "(call(x))"
	}
	return program + "int entry(int x) { return " + sum + "; }\nint bystander(int x) { return x * x + 1; }\n"
}

func objectCode(t *testing.T, driver, source string, flags []string) []byte {
	t.Helper()
	file := filepath.Join(t.TempDir(), "example.o")
	cmd := exec.CommandContext(t.Context(), driver, slices.Concat(flags, []string{"-w", "-xc++", "-c", "-", "-o", file})...)
	cmd.Stdin = strings.NewReader(source)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s\n%s", err, output, source)
	}
	code, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return code
}

// driverOf returns the command of the compiler that an alias stands for.
func (s session) driverOf(t *testing.T, alias string) string {
	t.Helper()
	major, _, _ := strings.Cut(fmt.Sprint(s.call(t, "compile_cpp", with(object{"compiler": alias})).at("compiler.version")), ".")
	driver := map[string]string{"gcc-latest": "g++", "clang-latest": "clang++"}[alias]
	if _, err := exec.LookPath(driver + "-" + major); err == nil {
		return driver + "-" + major
	}
	return driver
}

func TestAComparisonReportsEveryChangeOfObjectCode(t *testing.T) {
	for family, compiler := range bothFamilies {
		t.Run(compiler, func(t *testing.T) {
			s := local(t)
			driver, differing := s.driverOf(t, compiler), 0
			for seed := range *programs {
				differing += checkEdits(t, s, compiler, driver, rand.New(rand.NewPCG(uint64(seed), uint64(family))))
			}
			if t.Logf("%d of %d edits changed the object code", differing, 5**programs); differing < 3**programs {
				t.Error("too few edits changed the object code for this test to mean much")
			}
		})
	}
}

// checkEdits compares a program with five edits of it, and counts those that change its object code.
func checkEdits(t *testing.T, s session, compiler, driver string, random *rand.Rand) (differing int) {
	t.Helper()
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	template := generate(random)
	flags := []string{pick("-O0", "-O1", "-O2", "-O3", "-Os"), pick("-fPIC", "-fno-pie", "-fdata-sections", "-ffunction-sections"), "-fopenmp"}
	filters := object{}
	for _, name := range []string{"demangle", "intel", "library_code", "trim", "comment_only"} {
		filters[name] = random.IntN(2) == 0
	}
	sources, sides := []string{version(template, 0)}, list{}
	for range 5 {
		target := random.IntN(strings.Count(template, "«"))
		sources = append(sources, fill(template, func(hole int, choices []string) string {
			if hole == target {
				return pick(choices[1:]...)
			}
			return choices[0]
		}))
	}
	for i, source := range sources {
		sides = append(sides, object{"label": fmt.Sprint(i), "compiler": compiler, "compiler_arguments": flags, "filters": filters, "source": source})
	}
	arguments := object{"source": sources[0], "cases": sides, "ignore_label_numbers": random.IntN(2) == 0, "window": object{"limit": 1000}}
	whole := s.call(t, "compare_cpp", arguments)
	arguments["function"] = "entry"
	focused, original := s.call(t, "compare_cpp", arguments), objectCode(t, driver, sources[0], flags)
	for i, source := range sources[1:] {
		if bytes.Equal(original, objectCode(t, driver, source, flags)) {
			continue
		}
		differing++
		for _, answer := range []document{whole, focused} {
			c := parse(t, encode(t, answer.at(fmt.Sprint("comparisons.", i))))
			names, _ := c.at("functions.items.*.name").(list)
			bystander := slices.IndexFunc(names, func(name any) bool { return name == "bystander(int)" })
			if c.at("identical") != false || c.number("diff.page.total") == 0 || c.at("functions.items.0.status") == "unchanged" ||
				bystander >= 0 && c.at(fmt.Sprint("functions.items.", bystander, ".status")) != "unchanged" {
				t.Errorf("%v %v:\n%s\nagainst\n%s\ngave %.1500s", flags, filters, sources[0], source, c.text)
			}
		}
	}
	return differing
}
