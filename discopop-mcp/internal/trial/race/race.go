// Package race is what a run under ThreadSanitizer and Archer needs, and what it
// leaves behind, as data. It starts no process.
package race

import (
	_ "embed"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial/sanitize"
)

var (
	//go:embed runtime.c.txt
	runtimeSource string
	// Each line of the runtime that applies a macro wraps the function that it names first.
	wrapper = regexp.MustCompile(`(?m)^[A-Z_]+\((\w+)`)
)

// CanSample says that the linker can wrap functions, which [Findings.Reached] and sampling need.
const CanSample = runtime.GOOS == "linux"

// Tool is ThreadSanitizer with Archer, which tells it how OpenMP synchronizes. Each thread's first
// accesses in a construct are all watched, up to credit, and a sample of the later ones.
// With all, a run goes on after the first race.
func Tool(archer string, credit int64, all bool) sanitize.Tool {
	tool := sanitize.Tool{
		Name: "ThreadSanitizer", Compile: sanitize.Flags("-fsanitize=thread"), Runtime: sanitize.Start,
		// With the default history a race between the ends of two long chunks goes unreported.
		// Without ignore_noninstrumented_modules, clean programs get reports from inside libomp.
		Options:    "ignore_noninstrumented_modules=1 history_size=1024 atexit_sleep_ms=0 halt_on_error=" + strconv.FormatBool(!all),
		GCCOptions: "history_size=7", // Up to gcc 12 it refuses more.
		Variables: []string{
			"OMP_TOOL=enabled", "OMP_TOOL_LIBRARIES=" + archer, "OMP_TOOL_VERBOSE_INIT=$FINDINGS/init", "DISCOPOP_MCP_CREDIT=" + strconv.FormatInt(credit, 10),
		},
	}
	if CanSample {
		tool.Runtime += runtimeSource
		for _, match := range wrapper.FindAllStringSubmatch(runtimeSource, -1) {
			tool.Wrap = append(tool.Wrap, match[1])
		}
	}
	return tool
}

// Access is one side of a race.
type Access struct {
	Writes bool
	// Stack is innermost first.
	Stack []sanitize.Frame
}

// Report is one data race.
type Report struct {
	Later, Earlier Access
	// Global is the variable, if it is one that ThreadSanitizer can name.
	Global string
}

// Findings is what one run left.
type Findings struct {
	// OpenMP says that the program used OpenMP, and Archer that Archer then loaded.
	OpenMP, Archer bool
	Races          []Report
	// Reached are the directives of the regions, loops, sections and tasks that began on several threads.
	Reached []sanitize.Place
	// Sampled says that not every access was watched.
	Sampled bool
}

// Parse reads the logs of a run under [Tool].
func Parse(logs sanitize.Logs) Findings {
	start, used := logs.Files["init"]
	found := Findings{OpenMP: used, Archer: strings.Contains(start, "Tool was started"), Races: parseReports(logs.Reports)}
	for entry := range strings.SplitSeq(logs.Files["reached"], "\x00") {
		if fields := strings.Split(entry, ";"); len(fields) >= 5 {
			line, _ := strconv.Atoi(fields[3])
			found.Reached, found.OpenMP = append(found.Reached, sanitize.Place{File: fields[1], Line: line}), true
		}
		found.Sampled = found.Sampled || entry == "sampled"
	}
	return found
}

var (
	accessLine = regexp.MustCompile(`(?i)^  (previous )?(?:atomic )?(read|write) of size`)
	globalLine = regexp.MustCompile(`^  Location is global '(.+)' of size`)
)

func parseReports(log string) (reports []Report) {
	for _, text := range strings.Split(log, "WARNING: ThreadSanitizer: ")[1:] {
		if !strings.HasPrefix(text, "data race") && !strings.HasPrefix(text, "heap-use-after-free") {
			continue
		}
		var report Report
		var access *Access
		for line := range strings.Lines(text) {
			if match := accessLine.FindStringSubmatch(line); match != nil {
				if access = &report.Later; match[1] != "" {
					access = &report.Earlier
				}
				access.Writes = strings.EqualFold(match[2], "write")
			} else if frame, ok := sanitize.ParseFrame(line); ok && access != nil {
				access.Stack = append(access.Stack, frame)
			} else if match := globalLine.FindStringSubmatch(line); match != nil {
				report.Global = match[1]
			} else if strings.TrimSpace(line) == "" {
				access = nil
			}
		}
		reports = append(reports, report)
	}
	return reports
}
