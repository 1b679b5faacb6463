package routetest

import (
	"maps"
	"strings"
	"testing"
)

const (
	commit       = "git add *.c *.h && git -c user.name=test -c user.email=test@example.invalid commit -qm step"
	slowLoop     = "  for (int i = 0; i < n; i++) {\n    values"
	sumLoop      = "  for (int i = 0; i < n; i++) {\n    sum"
	parallelLine = "  #pragma omp parallel for\n"
)

// committed is the sample in git, never gathered, on a server that has no DiscoPoP.
func committed(t *testing.T) *scene {
	t.Helper()
	s := newScene(t, "--discopop", "nowhere")
	s.writeSample()
	s.setUp("$CC $CFLAGS -O2 *.c -o prog", smallRun)
	s.clock(1, "")
	s.shell("git init -q . && " + commit)
	return s
}

func (s *scene) verify(arguments args) answer {
	s.Helper()
	all := args{"config_name": "clocked", "threads": 4}
	maps.Copy(all, arguments)
	return s.call("verify_changes", all)
}

func TestVerifyNeedsNeitherGatheringNorDiscoPoP(t *testing.T) {
	s := committed(t)
	s.edit("main.c", slowLoop, parallelLine+slowLoop)
	s.shell(commit + " && git mv work.c moved.c && touch work.c")
	before := s.tree(".")
	s.verify(args{"baseline": "HEAD~1"}).want(`{"status": "success", "config_name": "clocked", "outcome": "valid", "result_valid": true, "return_code": 0,
		"baseline": "~HEAD~1", "changed_files": ["main.c", "moved.c", "work.c"], "speedup": 4, "efficiency": 1, "runtime": 1, "baseline_runtime": 4, "thread_count": 4, "faster": true,
		"scaling": [{"threads": 1, "runtime": 1}, {"threads": 2}, {"threads": 4, "speedup": 4}], "checks": %s}`,
		strings.TrimSuffix(allChecksRan, "]")+`, {"check": "sound_pragmas", "status": "passed"}]`)
	if s.tree(".") != before {
		t.Error("the tree or its repository was changed")
	}
	s.wantNoCopies()
}

func TestVerifyWithNothingToCompareIsAnError(t *testing.T) {
	s := committed(t)
	s.write("notes.txt", "no source")
	s.verify(nil).refused("nothing to verify", "Edit")
	s.edit("main.c", "total %ld", "sum %ld")
	for _, revision := range []string{"no-such-branch", "--output=written"} {
		s.verify(args{"baseline": revision}).refused("no baseline", "revision")
	}
	s.shell("rm -rf .git")
	s.verify(nil).refused("no baseline", "commit")
}

func TestVerifyComparesWithTheGatheredSourcesBeforeHead(t *testing.T) {
	s := gathered(t)
	s.clock(1, "")
	s.verify(nil).refused("nothing to verify", ".")
	s.edit("work.c", "i * i", "i * i + 1")
	s.shell("git init -q . && " + commit)
	s.verify(nil).want(`{"status": "rejected", "outcome": "invalid", "result_valid": false, "speedup": "-", "baseline": "~gather_data", "changed_files": ["work.c"],
		"reason": "~total 148.*total 140|total 140.*total 148", "checks": [{"status": "failed"}, {"status": "not_needed"}, {"status": "passed"}, "*", {"status": "not_run"}]}`)
}

func TestVerifyFindsARaceThatLeavesTheOutputRight(t *testing.T) {
	s := committed(t)
	s.edit("work.c", "long slowSquare(int i, int pause) {\n", "int latest;\nlong slowSquare(int i, int pause) {\n  latest = i;\n")
	s.edit("main.c", slowLoop, parallelLine+slowLoop)
	s.verify(nil).want(`{"status": "rejected", "outcome": "invalid", "reason": "~race on .?latest.*work.c:7.*work.c:7", "checks": [{"status": "passed"}, {"status": "failed"}, "*", "*", "*", "*"]}`)

	// Once the baseline has that race, it is reported, and only a new one is blamed.
	s.shell(commit)
	s.edit("work.c", "#include <unistd.h>\n", "#include <unistd.h>\n/* moves the lines */\n")
	s.verify(nil).want(`{"outcome": "valid", "warnings": "~baseline has this too.*latest"}`)
	s.edit("work.c", sumLoop, "  #pragma omp parallel for reduction(+:sum)\n  for (int i = 0; i < n; i++) {\n    latest += i;\n    sum")
	s.verify(nil).want(`{"outcome": "invalid", "reason": "~race on .?latest"}`)
}

func TestVerifyRebuildsWhatAChangedHeaderReaches(t *testing.T) {
	s := committed(t)
	s.write("Makefile", "prog: main.o work.o\n\t$(CC) $(CFLAGS) $^ -o $@\n")
	s.setBuild(`make CC="$CC"`)
	s.shell("make")
	s.write("work.h", s.read("work.h")+"#define printf(...) printf(\"changed\\n\")\n")
	s.verify(nil).want(`{"outcome": "invalid", "changed_files": ["work.h"], "reason": "~changed"}`)
}

func TestVerifyAllowsFloatsToDifferByTheToleranceOnly(t *testing.T) {
	s := committed(t)
	s.edit("main.c", `"total %ld\n", total(values, n)`, `"total %.9f\n", 1.0 * total(values, n)`)
	s.shell(commit)
	s.edit("main.c", "1.0 *", "1.0001 *")
	s.verify(nil).want(`{"outcome": "invalid", "reason": "~140.014"}`)
	s.verify(args{"relative_tolerance": 0.001}).want(`{"outcome": "valid", "faster": false}`)
}

func TestVerifySaysWhatItCouldNotCompare(t *testing.T) {
	s := committed(t)
	s.configure("clocked", `./prog 8 0 >/dev/null && echo "elapsed: 0.$RANDOM seconds"`)
	s.edit("work.c", "i * i", "i + i")
	s.verify(nil).want(`{"outcome": "valid", "ignored_output": "~elapsed", "warnings": "~nothing to compare", "checks": [{"status": "partial"}, "*", "*", "*", "*"]}`)
}
