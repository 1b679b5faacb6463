//go:build linux

package survival

import (
	"os"
	"strings"
	"testing"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/servertest"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tools"
)

const makefile = `CFLAGS += -O2 -Wall -Werror
prog: main.o kernel.o
	$(CC) $(CFLAGS) -o $@ $^ -lm
`

const cmakeLists = `cmake_minimum_required(VERSION 3.16)
project(sample LANG)
file(GLOB sources *.c *.cpp)
add_executable(prog ${sources})
target_link_libraries(prog m)
`

func sampleAsCPP() servertest.Sources {
	c := servertest.Sample()
	return servertest.Sources{"main.cpp": c["main.c"], "kernel.cpp": c["kernel.c"], "kernel.h": c["kernel.h"]}
}

func TestUpToDateMakeBuildWithWerrorAndANewerClang(t *testing.T) {
	s := newScene(t, "my project", servertest.Sample())
	s.sources["Makefile"] = []byte(makefile)
	s.must(s.sources.Write(s.dir))
	s.shell(`make CC=gcc; mkdir ../bin; for c in clang-22 clang++-22; do printf '#!/bin/sh\nexit 1\n' > ../bin/$c; chmod +x ../bin/$c; done`)
	cmd := s.command()
	cmd.Env = append(cmd.Env, "PATH="+s.file("bin")+":"+os.Getenv("PATH"))
	s.launch(cmd)
	s.setUp(tools.MakeRecipe, servertest.SmallRun, servertest.LargeRun)
	s.do("gather_data", servertest.Arguments{Config: "small"})
	s.shell("make CC=gcc && ./prog")
	s.wantPlainBinary("prog")
	s.applyBoth()
}

func TestConfiguredCMakeBuildKeepsItsCompilerAndType(t *testing.T) {
	s := newScene(t, "project", sampleAsCPP())
	s.sources["CMakeLists.txt"] = []byte(strings.Replace(cmakeLists, "LANG", "CXX", 1))
	s.must(s.sources.Write(s.dir))
	s.shell("CXX=g++ cmake -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo && cmake --build build")
	const showCache = `grep -E '^CMAKE_(CXX_COMPILER|BUILD_TYPE|CXX_FLAGS):' build/CMakeCache.txt`
	before := s.shell(showCache)
	s.start()
	s.setUp(tools.CMakeRecipe, "build/prog 50\n", "build/prog 600000\n")
	s.do("gather_data", servertest.Arguments{Config: "small"})
	s.applyBoth()
	if after := s.shell(showCache); after != before {
		t.Errorf("the cache went from\n%sto\n%s", before, after)
	}
	s.shell("make -C build && build/prog")
	s.wantPlainBinary("build/prog")
}

func TestFreshNinjaBuildWithAbsolutePathsThroughASymlink(t *testing.T) {
	s := newScene(t, "project", servertest.Sample())
	s.sources["CMakeLists.txt"] = []byte(strings.Replace(cmakeLists, "LANG", "C", 1))
	s.must(s.sources.Write(s.dir))
	s.path = s.file("link")
	s.must(os.Symlink(s.dir, s.path))
	s.start()
	s.setUp("cmake -G Ninja -S "+s.path+" -B "+s.path+"/out && ninja -C "+s.dir+"/out\n",
		s.path+"/out/prog 50\n", "cd "+s.dir+"/out && ./prog 600000\n")
	s.do("gather_data", servertest.Arguments{Config: "small"})
	s.applyBoth()
}

func TestScriptThatIgnoresCC(t *testing.T) {
	s := newScene(t, "project", servertest.Sample())
	s.start()
	s.setUp("gcc -O2 main.c kernel.c -o prog -lm\n", servertest.SmallRun, servertest.LargeRun)
	answer := s.ask("gather_data", servertest.Arguments{Config: "small"})
	if s.wantText(answer, "$CC"); !answer.IsError {
		t.Errorf("got no error: %s", answer.Text)
	}
}

func TestBuildThatReachesBackIsNotMeasuredAsTheCandidate(t *testing.T) {
	s := gatheredScene(t)
	// The script finds the project through a file, where no rewriting can see it.
	s.must(os.WriteFile(s.file("where"), []byte(s.dir), 0o644))
	s.do("set_compile_script", servertest.Arguments{Script: `src=$(cat "$OUTSIDE/where"); $CC $CFLAGS -O2 "$src/main.c" "$src/kernel.c" -o prog -lm`})
	answer := s.ask("run_auto_tuning", servertest.Arguments{Config: "large", IDs: s.suggestions()})
	if _, err := os.Stat(s.file("witness")); answer.Outcome == "valid" && err != nil {
		t.Errorf("the sequential program was measured in the candidate's name: %s", answer.Text)
	}
}
