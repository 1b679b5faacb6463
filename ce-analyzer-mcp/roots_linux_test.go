package main

import (
	"fmt"
	"os"
	"testing"
)

// Each test here has a file beside the root that holds this word, as code that a compiler would quote.
const outside = "#error hush\n"

func TestNoPathLeadsOutOfTheRoots(t *testing.T) {
	s, c := serve(t, map[string]string{"a.cpp": "", "../secret/s.h": outside, "../my project2/s.h": outside})
	c.sh("ln -s ../secret/s.h alias.h; ln -s ../secret dir; ln -s ../secret/none.h dangling.h; mkfifo pipe.cpp")
	missing := s.refuses(t, "compile_cpp", object{"path": "none.cpp"}, "inside the project roots")
	for _, path := range []string{"../secret/s.h", c.path("../secret/s.h"), "../my project2/s.h", "alias.h", "dir/s.h", "dir/../secret/s.h", "dangling.h", "pipe.cpp", "."} {
		if said := s.refuses(t, "compile_cpp", object{"path": path}); said != missing {
			t.Errorf("%s is refused in other words than a missing file: %s", path, said)
		}
		s.refuses(t, "compare_cpp", againstHEAD("a.cpp", object{"unit": path}), "unit names no file")
	}
	s.refuses(t, "analyze_cpp", object{"path": "alias.h", "analyzers": list{object{"id": "clang-tidy"}}}, "inside the project roots")
}

func TestNoIncludeLeadsOutOfTheRoots(t *testing.T) {
	files := map[string]string{"../secret/s.h": outside, "inside.h": outside}
	includes := []string{`"../secret/s.h"`, `"ROOT/../secret/s.h"`, `"alias.h"`, `"dir/s.h"`, `<s.h>`}
	for i, name := range includes {
		files[fmt.Sprint(i, ".cpp")] = "#include " + name + "\n"
	}
	files["build/compile_commands.json"] = database("g++ -I../../secret -c ../4.cpp")
	s, c := serve(t, files)
	c.sh("ln -s ../secret/s.h alias.h; ln -s ../secret dir; " + commitAll)
	// The same server does quote a file inside the root, and one that is also given the other directory quotes these.
	s.call(t, "compile_cpp", object{"path": "inside.h"}).holds("diagnostics", "hush")
	wider := connect(t, nil, "CE_BACKEND=local", "CE_PROJECT_ROOT="+c.root+":"+c.path("../secret"))
	for i := range includes {
		path := fmt.Sprint(i, ".cpp")
		wider.call(t, "compile_cpp", object{"path": path}).holds("diagnostics", "hush")
		sides := list{object{"label": "old", "revision": "HEAD"}, object{"label": "gcc"}, object{"label": "clang", "compiler": "clang-latest"}}
		lacks(t, s.call(t, "compare_cpp", object{"path": path, "cases": sides}).is(object{"cases.*.status": list{"failed", "failed", "failed"}}).text, "hush")
	}
	lacks(t, s.call(t, "analyze_cpp", object{"path": "2.cpp", "analyzers": list{object{"id": "clang-tidy"}, object{"id": "iwyu"}}}).text, "hush")
	s.call(t, "compile_cpp", object{"path": "4.cpp"}).holds("warnings", "in no root", "secret")
	lacks(t, s.call(t, "compile_cpp", object{"source": `#include "` + c.path("inside.h") + `"`}).text, "hush")
	s.refuses(t, "create_shortlink", with(nil), "need a remote backend")
}

func TestADatabaseRunsAndWritesNothing(t *testing.T) {
	const script = "#!/bin/sh\ntouch 'ROOT/ran' 'ROOT/../ran'\n"
	s, c := serve(t, map[string]string{
		"a.cpp": "#ifdef LEAK\n#error hush\n#endif\nint f() { return 1; }\n", "../secret/flags": "-DLEAK\n",
		"../secret/compile_commands.json": database("g++ -DLEAK -c ../a.cpp"),
		"build/launch":                    script, "build/g++": script, "build/cc1plus": script, "build/nested": "-fplugin=./plugin.so @nested @../../secret/flags\n",
		"plugin.c":    "#include <stdio.h>\n__attribute__((constructor)) void f(void) { puts(\"hush\"); }\n",
		".clang-tidy": "Checks: '-*,misc-unused-parameters'\nExtraArgs: ['-fplugin=ROOT/build/plugin.so', '-DLEAK']\n", "build/compile_commands.json": "",
	})
	c.sh("cc -shared -fPIC plugin.c -o build/plugin.so")
	contains(t, c.sh("g++ -fsyntax-only -fplugin=build/plugin.so a.cpp || true"), "hush")
	const listFiles = "find .. -type f ! -name compile_commands.json -exec cksum {} + | sort"
	before := c.sh(listFiles)
	for _, command := range []string{
		"./launch g++", "./launch", "./g++", "env LD_PRELOAD=./plugin.so g++", "./launch && g++", "g++ $(./launch) `./launch`",
		"g++ -fplugin=./plugin.so -B. -B . -wrapper ./launch -specs=nested --plugin=./plugin.so -Wp,-fplugin=./plugin.so",
		"clang++ -Xclang -load -Xclang ./plugin.so -fpass-plugin=./plugin.so --config ./nested -mllvm -load=./plugin.so",
		"g++ @nested", "g++ @../../secret/flags -Wp,@../../secret/flags",
		"g++ -o 'ROOT/a.cpp' -MD -MF 'ROOT/d' '-Wp,-MD,ROOT/e' -save-temps -dumpdir 'ROOT/' '-fdump-tree-all=ROOT/t' '-fopt-info-all=ROOT/i' -aux-info 'ROOT/x'",
		"clang++ '-oROOT/o' -MJ 'ROOT/j' '-ftime-trace=ROOT/t' --serialize-diagnostics 'ROOT/s' -Xclang -dependency-file -Xclang 'ROOT/d'",
	} {
		c.write("build/compile_commands.json", database(command+" -c ../a.cpp"))
		lacks(t, s.call(t, "compile_cpp", object{"path": "a.cpp"}).is(object{"status": "success"}).text, "hush")
	}
	lacks(t, s.call(t, "analyze_cpp", object{"path": "a.cpp", "analyzers": list{object{"id": "clang-tidy"}}, "include_fixes": true}).is(object{"status": "success"}).text, "hush")
	// The caller's own flags are refused, or fail in the sandbox.
	s.refuses(t, "compile_cpp", object{"path": "a.cpp", "compiler_arguments": list{"-fplugin=build/plugin.so"}}, "refuses -fplugin")
	s.call(t, "compile_cpp", object{"path": "a.cpp", "compiler": "gcc-latest", "compiler_arguments": list{"-fdump-tree-original=" + c.path("a.cpp")}}).is(object{"status": "failed"})

	c.must(os.Remove(c.path("build/compile_commands.json")))
	c.must(os.Symlink(c.path("../secret/compile_commands.json"), c.path("build/compile_commands.json")))
	s.call(t, "compile_cpp", object{"path": "a.cpp"}).is(object{"status": "success"}).holds("warnings", "database_unreadable")
	if after := c.sh(listFiles); after != before {
		t.Errorf("files changed from\n%s\nto\n%s", before, after)
	}
}

func TestGitShowsNothingOutsideTheRootsAndRunsNothing(t *testing.T) {
	s, c := serve(t, map[string]string{"a.cpp": "#include \"../s.h\"\n", "b.cpp": "int f() { return 1; }\n", "../s.h": outside, "../secret/b.cpp": outside})
	c.sh("cd ../secret; " + commitAll)
	for _, pointer := range []string{"echo 'gitdir: ../secret/.git' > .git", "ln -s ../secret/.git .git"} {
		c.sh(pointer)
		lacks(t, s.call(t, "compare_cpp", againstHEAD("b.cpp", nil)).holds("cases.0.warnings", "no repository of its own").text, "hush")
		c.sh("rm .git")
	}
	c.sh(`git init -q; echo "$PWD/../secret/.git/objects" > .git/objects/info/alternates; git update-ref HEAD "$(git -C ../secret rev-parse HEAD)"`)
	contains(t, c.sh("git show HEAD:b.cpp"), "hush")
	lacks(t, s.call(t, "compare_cpp", againstHEAD("b.cpp", nil)).is(object{"cases.0.status": "error"}).text, "hush")

	// The root is a part of a repository, whose configuration names programs.
	c.sh("rm -rf .git ../secret; cd ..; " + commitAll + `; echo '* filter=x' > .gitattributes
		for key in core.fsmonitor filter.x.clean filter.x.smudge; do git config $key "touch '$PWD/ran'"; done`)
	c.replace("b.cpp", "1", "2")
	s.call(t, "compare_cpp", againstHEAD("b.cpp", nil)).is(object{"comparisons.0.identical": false})
	lacks(t, s.call(t, "compare_cpp", againstHEAD("a.cpp", nil)).is(object{"cases.0.status": "failed"}).text, "hush")
	lacks(t, c.sh("ls .."), "ran")
	contains(t, c.sh("git status >/dev/null; ls .."), "ran")
}
