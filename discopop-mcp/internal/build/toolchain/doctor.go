package toolchain

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

//go:embed probes
var probes embed.FS

const checkTimeout = 3 * time.Minute

// Check is the outcome of one of the doctor's checks.
type Check struct {
	Name   string
	Detail string // what was found, or why the check did not run
	NotRun bool
	Err    error // a [fault.Error] that says what to do
}

// DiagnoseClang checks what profiling, tuning and verifying need, by building and running tiny programs.
func DiagnoseClang(ctx context.Context) iter.Seq[Check] {
	clang, err := FindClang()
	return diagnose(ctx, DiscoPoP{}, Check{Name: "clang", Detail: fmt.Sprintf("%s, release %d", clang.Clang, clang.Major), Err: err},
		test{"OpenMP", func(s scratch) (string, error) { return s.openMPOf(clang.LLVM) }},
		test{"race checker", scratch.raceChecker}, test{"memory checker", scratch.memoryChecker})
}

// DiagnoseDiscoPoP does the same for gather_data. dir is as for [Find].
func DiagnoseDiscoPoP(ctx context.Context, dir string) iter.Seq[Check] {
	d, err := Find(dir)
	return diagnose(ctx, d, Check{Name: "DiscoPoP", Detail: fmt.Sprintf("%s, built for LLVM %d", d.BinDir, d.LLVM.Major), Err: err},
		test{"hotspot detection", scratch.hotspots}, test{"profiler for C++", scratch.profileCXX}, test{"profiler and explorer for C", scratch.explore})
}

type test struct {
	name string
	run  func(scratch) (string, error)
}

// diagnose yields found, and then each test as it ends.
func diagnose(ctx context.Context, d DiscoPoP, found Check, tests ...test) iter.Seq[Check] {
	return func(yield func(Check) bool) {
		if !yield(found) {
			return
		}
		for _, test := range tests {
			result := Check{Name: test.name, Detail: "needs " + found.Name, NotRun: found.Err != nil}
			if !result.NotRun {
				result.Detail, result.Err = inScratch(ctx, d, test.run)
			}
			if ctx.Err() != nil || !yield(result) {
				return
			}
		}
	}
}

// scratch is a temporary directory that holds the probes.
type scratch struct {
	ctx context.Context
	dir string
	DiscoPoP
}

func inScratch(ctx context.Context, d DiscoPoP, check func(scratch) (string, error)) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	dir, err := os.MkdirTemp("", "discopop-doctor-")
	if err == nil {
		defer os.RemoveAll(dir)
		sources, _ := fs.Sub(probes, "probes") // the name is valid
		err = errors.Join(os.CopyFS(dir, sources), os.Mkdir(filepath.Join(dir, ".discopop"), 0o750))
	}
	if err != nil {
		return "", fault.Newf("cannot write the test programs: %v", err).Next("Set TMPDIR to a writable directory.")
	}
	return check(scratch{ctx, resolve(dir), d})
}

// buildAndRun compiles with argv, runs the result and returns what that printed.
func (s scratch) buildAndRun(env []string, argv ...string) (string, error) {
	var output bytes.Buffer
	program := filepath.Join(s.dir, "probe")
	_ = os.Remove(program) // there may be none
	err := step{argv: append(argv, "-o", program), dir: s.dir, env: env, output: &output}.run(s.ctx)
	if err == nil && !project.Exists(program) { // DiscoPoP's compilers exit 0 after an error
		err = errors.New(tail(output.String()))
	}
	if err != nil {
		return "", fmt.Errorf("%s failed: %w", filepath.Base(argv[0]), err)
	}
	output.Reset()
	if err := (step{argv: []string{program}, dir: s.dir, env: env, output: &output}).run(s.ctx); err != nil {
		return output.String(), fmt.Errorf("a program built by %s failed: %w", filepath.Base(argv[0]), err)
	}
	return output.String(), nil
}

func (s scratch) openMPOf(llvm LLVM) (string, error) {
	for compiler, source := range map[string]string{llvm.Clang: "threads.c", llvm.ClangXX: "vector.cpp"} {
		output, err := s.buildAndRun([]string{"OMP_NUM_THREADS=2"}, compiler, "-fopenmp", source)
		if err == nil && source == "threads.c" && strings.TrimSpace(output) != "2" {
			err = fmt.Errorf("a program that asked for 2 threads got %s", strings.TrimSpace(output))
		}
		if err != nil {
			return "", fault.Newf("%v", err).Next("Run `%s`, and unset OMP_THREAD_LIMIT.", installCommand(llvm.Major, needClang, needOpenMP, needCXX))
		}
	}
	return llvm.Clang + " builds and runs parallel C and C++", nil
}

func (s scratch) raceChecker() (string, error) {
	checker, err := FindClang()
	if err != nil {
		return "", err
	}
	archerLog := filepath.Join(s.dir, "archer.log")
	env := []string{
		"OMP_NUM_THREADS=3", "OMP_WAIT_POLICY=passive",
		"OMP_TOOL_LIBRARIES=" + checker.Archer, "OMP_TOOL_VERBOSE_INIT=" + archerLog,
		fmt.Sprintf("TSAN_OPTIONS=ignore_noninstrumented_modules=1 halt_on_error=1 external_symbolizer_path='%s'", checker.Symbolizer),
	}
	compile := []string{checker.Clang, "-g", "-O1", "-fopenmp", "-fsanitize=thread"}
	reinstall := fmt.Sprintf("Run `%s`.", installCommand(checker.Major, needOpenMP, needSanitizers, needSymbolizer))

	output, err := s.buildAndRun(env, slices.Concat(compile, []string{"threads.c"})...)
	switch log, _ := os.ReadFile(archerLog); { // no log means no Archer
	case strings.Contains(output, "ThreadSanitizer") && !strings.Contains(output, "data race"):
		return "", fault.Newf("ThreadSanitizer cannot start: %s", tail(output)).
			Next("Lift any limit on virtual memory (`ulimit -v unlimited`), or run `sudo sysctl vm.mmap_rnd_bits=28`.")
	case err != nil && !strings.Contains(output, "data race"):
		return "", fault.Newf("%v", err).Next("%s Lift any limit on virtual memory, too.", reinstall)
	case !bytes.Contains(log, []byte("Tool was started")):
		return "", fault.Newf("OpenMP did not load %s", checker.Archer).Next("Unset OMP_TOOL. %s", reinstall)
	case err != nil:
		return "", fault.Newf("a correct program was reported as racy: %s", tail(output)).Next("%s", reinstall)
	}
	// A race ends the program with an error, so only the report tells.
	output, _ = s.buildAndRun(env, slices.Concat(compile, []string{"race.c"})...)
	if !strings.Contains(output, "data race") || !strings.Contains(output, "race.c:") {
		return "", fault.Newf("a data race was not reported with its source line: %s", tail(output)).Next("%s", reinstall)
	}
	return fmt.Sprintf("clang %d reports a race, and passes a correct program", checker.Major), nil
}

func (s scratch) memoryChecker() (string, error) {
	clang, err := FindClang()
	if err != nil {
		return "", err
	}
	if _, err := s.buildAndRun([]string{"ASAN_OPTIONS=detect_leaks=0"}, clang.Clang, "-fsanitize=address,undefined", "loop.c", "-lm"); err != nil {
		return "", fault.Newf("%v", err).Next("Lift any limit on virtual memory (`ulimit -v unlimited`), or run `%s`.", installCommand(clang.Major, needSanitizers))
	}
	return "a program runs with the address and undefined-behaviour sanitizers", nil
}

// instrument runs source as built by one of DiscoPoP's compilers, and returns the environment of that.
func (s scratch) instrument(compiler, source string) ([]string, error) {
	path, err := s.Path(filepath.Join(s.dir, "compilers"))
	if err != nil {
		return nil, err
	}
	env := []string{"PATH=" + path, "DP_PROJECT_ROOT_DIR=" + s.dir, "DOT_DISCOPOP=" + filepath.Join(s.dir, ".discopop")}
	_, err = s.buildAndRun(env, s.Command(compiler), source, "-lm")
	return env, err
}

// analyze runs one of DiscoPoP's Python programs on the profile.
func (s scratch) analyze(command string, env []string) error {
	if err := (step{argv: []string{s.Command(command)}, dir: filepath.Join(s.dir, ".discopop"), env: env}).run(s.ctx); err != nil {
		return fmt.Errorf("%s failed: %w", command, err)
	}
	return nil
}

// expect turns err, or a result file without text in it, into advice.
func (s scratch) expect(err error, file, text string) error {
	if _, isFault := fault.From(err); isFault {
		return err
	}
	if err == nil {
		if content, _ := os.ReadFile(filepath.Join(s.dir, ".discopop", file)); bytes.Contains(content, []byte(text)) {
			return nil
		}
		err = fmt.Errorf("%s is missing or lacks %s", file, text)
	}
	return fault.Newf("%v", err).Next("Run `discopop-mcp install --force` to build DiscoPoP anew for this machine's LLVM and Python.")
}

func (s scratch) hotspots() (string, error) {
	env, err := s.instrument("discopop_hotspot_cc", "loop.c")
	if err == nil {
		err = s.analyze("discopop_hotspot_analyzer", env)
	}
	return "times a loop", s.expect(err, "hotspot_detection/Hotspots.json", "LOOP")
}

func (s scratch) profileCXX() (string, error) {
	_, err := s.instrument("discopop_cxx", "loop.cpp")
	return "records dependences", s.expect(err, "profiler/dynamic_dependencies.txt", "RAW")
}

func (s scratch) explore() (string, error) {
	offline, err := s.ExplorerEnv()
	if err != nil {
		return "", err
	}
	env, err := s.instrument("discopop_cc", "loop.c")
	if err == nil {
		err = s.analyze("discopop_explorer", append(env, offline...))
	}
	return "finds a parallel loop", s.expect(err, "explorer/patterns.json", "DoAllInfo")
}
