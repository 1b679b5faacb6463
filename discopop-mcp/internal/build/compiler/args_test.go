package compiler

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParse(t *testing.T) {
	for args, want := range map[string]invocation{
		"main.c util.CPP -lm":                  {sources: []string{"/p/main.c", "/p/util.CPP"}, output: "/p/a.out", links: true},
		"-c src/a.cc":                          {sources: []string{"/p/src/a.cc"}, output: "/p/a.o"},
		"-MD -MT x.c -MF y.c -oout/a.o -c a.c": {sources: []string{"/p/a.c"}, output: "/p/out/a.o"},
		"a.o /q/lib.a -L lib -l m -o prog":     {objects: []string{"/p/a.o", "/q/lib.a"}, output: "/p/prog", links: true},
		"-x c++ code.txt -x none b.o":          {sources: []string{"/p/code.txt"}, objects: []string{"/p/b.o"}, output: "/p/a.out", links: true},
		"-I inc -I../up -D x.c -c a.c":         {sources: []string{"/p/a.c"}, includes: []string{"/p/inc", "/up"}, output: "/p/a.o"},
		"-E a.c -o a.i":                        {sources: []string{"/p/a.c"}, output: "/p/a.i", links: true, makesNoCode: true},
	} {
		if diff := cmp.Diff(want, parse(strings.Fields(args), "/p"), cmp.AllowUnexported(invocation{})); diff != "" {
			t.Errorf("%s:\n%s", args, diff)
		}
	}
}

func TestProbesAreNoPartOfTheProgram(t *testing.T) {
	for args, want := range map[string]bool{
		"--version": true, "-x c - -o t": true, "-x c /dev/null -o t": true, "a.c -o /dev/null": true, "-MM a.c": true,
		"conftest.c -o conftest": true, "-c build/CMakeFiles/3.25.1/CompilerIdCXX/id.cpp": true, "-c build/CMakeFiles/CMakeScratch/t/src.c": true,
		"a.c": false, "a.o -o prog": false, "-c test.c -o build/CMakeFiles/prog.dir/test.c.o": false,
	} {
		if got := parse(strings.Fields(args), "/p").isProbe(); got != want {
			t.Errorf("%s: probe is %v", args, got)
		}
	}
}

func TestATrialMayNotReachIntoTheUsersTree(t *testing.T) {
	config := Config{Root: "/p/.discopop/copy", Protected: "/p"}
	for args, want := range map[string]string{
		"a.c -I/usr/include -o prog": "", "a.c /p/.discopop/shim.o": "", "/p2/a.c": "",
		"/p/a.c": "/p/a.c", "a.c -I/p/inc": "/p/inc", "a.c -o /p/prog": "/p/prog", "../../a.o": "/p/a.o",
	} {
		if got := config.strayed(parse(strings.Fields(args), config.Root), config.Root); got != want {
			t.Errorf("%s: strayed to %q, want %q", args, got, want)
		}
	}
}

func TestOnlyALinkGetsLinkerFlags(t *testing.T) {
	for _, flavor := range []Flavor{Profile, Hotspot} {
		for _, links := range []bool{false, true} {
			flags := Config{Flavor: flavor, Libs: "/libs"}.flags(invocation{links: links})
			if slices.Contains(flags, "-lm") != links || !slices.Contains(flags, "-O0") {
				t.Errorf("%s, links %v: %q", flavor, links, flags)
			}
		}
	}
}

func TestLog(t *testing.T) {
	config := Config{Log: filepath.Join(t.TempDir(), "log")}
	calls := Log{
		{Sources: []string{"/p/a.c"}, Output: "/p/a.o", Code: 1}, // A later call makes it good.
		{Sources: []string{"/p/b.c"}, Output: "/p/b.o", Code: 2, Errors: "b.c:1: error\n"},
		{Sources: []string{"/p/a.c"}, Output: "/p/a.o"},
	}
	for _, call := range calls {
		if err := config.log(call); err != nil {
			t.Fatal(err)
		}
	}
	if err := appendTo(config.Log, []byte(`{"Sources":["/p/kil`)); err != nil {
		t.Fatal(err)
	}
	log, err := ReadLog(config.Log)
	if diff := cmp.Diff(calls, log); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
	if _, err := os.Stat(config.Log); err == nil {
		t.Error("the log is still there")
	}
	if call, failed := log.Failure(); !failed || call.Code != 2 {
		t.Errorf("the failure is %+v", call)
	}
	if !log.Compiled("/p/b.c") || log.Compiled("/p/c.c") || log.CheckUsed() != nil {
		t.Error("the log misreports what was compiled")
	}
	if (Log{{Output: "/p/prog", Linked: true}}).CheckUsed() == nil {
		t.Error("a link alone counts as a build")
	}
}

func FuzzParse(f *testing.F) {
	f.Add("-MD -MF a.d -x c++ a.txt -I inc -Xlinker -Map=m -c -o a.o")
	f.Add("a.c b.o -o")
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, " ")
		in := parse(args, "/no/such/dir")
		in.isProbe()
		for _, path := range slices.Concat(in.sources, in.objects, in.includes) {
			if !filepath.IsAbs(path) {
				t.Errorf("%q is not absolute", path)
			}
		}
		newScan(Unit{"a.c", Call{Args: args}})
	})
}
