// Package sanitize is what a build and a run under a compiler's sanitizer need,
// and what the run leaves behind, as data. It starts no process.
package sanitize

import (
	_ "embed"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Tool is one way to instrument a program.
type Tool struct {
	// Name is how an answer calls it.
	Name string
	// Compile holds the compiler's arguments.
	Compile []string
	// Runtime is C to compile without instrumentation, and to link into each program.
	Runtime string
	// Wrap lists the functions whose calls the linker is to route through the runtime.
	Wrap []string
	// Options are the sanitizer's, and Variables are the run's. In a variable, $FINDINGS is the run's directory.
	Options   string
	Variables []string
	// GCCOptions override the options in a build by gcc.
	GCCOptions string
}

// The runtimes' files are not named .c, which Go would take for cgo.
var (
	// Start is the part of every runtime that proves that the sanitizer ran.
	//
	//go:embed start.c.txt
	Start string
	//go:embed once.c.txt
	reportOnce string
	//go:embed heap.c.txt
	trustHeap string
)

// Flags returns the arguments of an instrumented build. They override the project's own.
func Flags(more ...string) []string {
	return append([]string{"-w", "-g", "-O1", "-fno-lto", "-fno-omit-frame-pointer", "-U_FORTIFY_SOURCE", "-fno-sanitize=all"}, more...)
}

// Incompatible are arguments with which a sanitizer cannot link, or cannot name a line.
var Incompatible = []string{
	"-static", "--static", "-static-pie", "-s", "-Wl,-s", "-Wl,--strip-all", "-Wl,-S", "-Wl,--strip-debug", "-Wl,--no-undefined", "-Wl,-z,defs",
}

// Address finds accesses out of bounds or after a free, and undefined behaviour. It also fills
// new memory, with garbage or else with zeros, so that a result which depends on that shows.
func Address(garbage bool) Tool {
	stack, heap := "zero", 0
	if garbage {
		stack, heap = "pattern", 0xff // NaN in any float
	}
	return Tool{
		Name: "AddressSanitizer and UndefinedBehaviorSanitizer", Runtime: Start,
		Compile: Flags("-fsanitize=address,undefined", "-fsanitize-recover=address,undefined", "-ftrivial-auto-var-init="+stack, "-D_GLIBCXX_SANITIZE_VECTOR",
			// The first needs type information from every library. The others object to memcpy(p, NULL, 0) and NULL + 0, which every compiler allows.
			"-fno-sanitize=vptr,nonnull-attribute,pointer-overflow"),
		Options: fmt.Sprintf("print_stacktrace=1 detect_odr_violation=0 verify_asan_link_order=0 malloc_fill_byte=%d max_malloc_fill_size=%d", heap, 256<<20),
	}
}

// Reach is how much memory [Memory] follows.
type Reach int

const (
	// Locals is the variables whose address is not taken. No library can write to those
	// unseen, so it is free of false alarms where the program uses an uninstrumented one.
	Locals Reach = iota
	// Everything includes arrays and the heap.
	Everything
	// Origins is everything, unoptimized and with the place of each allocation. It is slow.
	Origins
)

// UnseenWriter matches the library functions that write to a program's memory without
// MemorySanitizer knowing: OpenMP's, and those of C++ other than new and delete.
var UnseenWriter = regexp.MustCompile(`^(_Z[^nd]|__kmpc_|GOMP_|omp_.*(lock|alloc|schedule))`)

// Memory finds reads of uninitialized memory. It needs clang.
func Memory(reach Reach) Tool {
	tool := Tool{
		Name: "MemorySanitizer", Runtime: Start + reportOnce, Wrap: []string{"__msan_warning", "__msan_warning_with_origin"},
		Compile: Flags("-fsanitize=memory", "-fsanitize-recover=memory", "-ftrivial-auto-var-init=uninitialized", "-fno-sanitize-memory-use-after-dtor"),
		Options: "poison_in_free=0",
	}
	switch reach {
	case Locals:
		tool.Compile, tool.Options = append(tool.Compile, "-mllvm", "-msan-poison-stack=0"), tool.Options+" poison_in_malloc=0"
		tool.Runtime += trustHeap
	case Origins:
		tool.Compile = append(tool.Compile, "-O0", "-fsanitize-memory-track-origins=1")
	case Everything:
	}
	return tool
}

// Launcher starts a script without the two things that keep a sanitizer from starting: a limit
// on address space, of which it reserves terabytes, and a wide randomization of addresses.
// The limit on resident memory, which the runner keeps, still holds.
var Launcher = []string{"bash", "-c", `ulimit -Sv hard 2>/dev/null; ulimit -Sd hard 2>/dev/null
ulimit() { case " $* " in *" -v"*|*" -d"*|*" -"[SH][vd]*) ;; *) builtin ulimit "$@" ;; esac; }; export -f ulimit
machine=$(uname -m); setarch "$machine" -R true 2>/dev/null && exec setarch "$machine" -R "$@"; exec "$@"`, "bash"}

// A finding must neither end the program nor change its exit code.
const commonOptions = "halt_on_error=0 exitcode=0 detect_leaks=0 allocator_may_return_null=1"

func options(text string) (env []string) {
	for _, name := range []string{"ASAN", "UBSAN", "MSAN", "TSAN"} {
		env = append(env, name+"_OPTIONS="+commonOptions+" "+text)
	}
	return env
}

// BuildEnv lets the programs that a build runs, such as generators, do their work.
func BuildEnv() []string { return options("symbolize=0 report_bugs=0") }

// Env makes a run leave its [Logs] in dir.
func (t Tool) Env(dir, symbolizer string) []string {
	env := options(fmt.Sprintf(`%s log_path="%s" external_symbolizer_path="%s"`, t.Options, filepath.Join(dir, reportPrefix), symbolizer))
	for _, variable := range slices.Concat(t.Variables, []string{"DISCOPOP_MCP_FINDINGS=$FINDINGS"}) {
		env = append(env, strings.ReplaceAll(variable, "$FINDINGS", dir))
	}
	return env
}

const (
	reportPrefix = "report"
	maxLogBytes  = 4 << 20
)

// Logs is what one run left.
type Logs struct {
	// Reports is the sanitizer's own text, of all processes.
	Reports string
	// Files holds the others by name.
	Files map[string]string
}

// Read gathers what a run under [Tool.Env] left in dir.
func Read(dir string) (Logs, error) {
	logs := Logs{Files: map[string]string{}}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return logs, err
	}
	for _, entry := range entries {
		text, err := readStart(filepath.Join(dir, entry.Name()))
		switch {
		case err != nil:
			return logs, err
		case !strings.HasPrefix(entry.Name(), reportPrefix):
			logs.Files[entry.Name()] = text
		case len(logs.Reports) < maxLogBytes:
			logs.Reports += text
		}
	}
	return logs, nil
}

func readStart(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxLogBytes))
	return string(text), err
}

// Started is the proof that a program ran under the sanitizer.
func (l Logs) Started() bool {
	_, started := l.Files["started"]
	return started
}

var (
	breakdown = regexp.MustCompile(`(?m)^.*(?:FATAL: (?:\w+Sanitizer|Code 0x)|Sanitizer:? CHECK failed|Sanitizer failed to|ReserveShadowMemoryRange failed|Shadow memory range|` +
		`Sanitizer: (?:stack-overflow|out of memory|allocator is out|setrlimit)).*$`)
	processID    = regexp.MustCompile(`^==\d+==\s*`)
	addressSpace = regexp.MustCompile(`(?i)ulimit -v|failed to allocate|setrlimit|can not mmap`)
	layout       = regexp.MustCompile(`(?i)unexpected memory mapping|personality|interleaves|incompatible memory layout|out of application range`)
)

// Breakdown says why the sanitizer itself gave up, if it did. stderr is the run's.
func (l Logs) Breakdown(stderr string) string {
	message := processID.ReplaceAllString(breakdown.FindString(l.Reports+"\n"+stderr), "")
	switch {
	case addressSpace.MatchString(message):
		return "a limit on address space is in its way; lift ulimit -v"
	case layout.MatchString(message):
		return "address randomization is in its way; set vm.mmap_rnd_bits to 28, or let the container call personality"
	}
	return message[:min(len(message), 200)]
}
