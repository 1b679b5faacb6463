// Package race is what a run under ThreadSanitizer and Archer needs, and what it
// leaves behind, as data. It starts no process.
package race

import (
	"bytes"
	_ "embed"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// ProbeSource is C to compile with ThreadSanitizer and link with [ProbeFlags].
// Its file is not named .c, which Go would take for cgo.
//
//go:embed probes.c.txt
var ProbeSource []byte

// ProbeFlags makes a link route calls through [ProbeSource].
func ProbeFlags() string {
	flags := []string{"-Wl"}
	for _, match := range regexp.MustCompile(`(?m)^STATEFUL\([^,]+, (\w+),`).FindAllSubmatch(ProbeSource, -1) {
		flags = append(flags, string(match[1]))
	}
	for _, suffix := range []string{"4", "4u", "8", "8u"} {
		flags = append(flags, "__kmpc_dispatch_init_"+suffix, "__kmpc_for_static_init_"+suffix)
	}
	return strings.Join(flags, ",--wrap=")
}

const maxLogBytes = 4 << 20

// Env makes a run leave its findings in dir. With all, it goes on after the first race.
func Env(dir, archer, symbolizer string, all bool) []string {
	halt := 1
	if all {
		halt = 0
	}
	return []string{
		"OMP_TOOL=enabled", "OMP_TOOL_LIBRARIES=" + archer, "OMP_TOOL_VERBOSE_INIT=" + filepath.Join(dir, "init"),
		"DISCOPOP_MCP_REACHED=" + filepath.Join(dir, "reached"),
		// With the default history a race between the ends of two long chunks goes unreported.
		// Without ignore_noninstrumented_modules, clean programs get reports from inside libomp.
		fmt.Sprintf(`TSAN_OPTIONS=ignore_noninstrumented_modules=1 history_size=1024 atexit_sleep_ms=0 exitcode=0 halt_on_error=%d log_path="%s" external_symbolizer_path="%s"`,
			halt, filepath.Join(dir, "race"), symbolizer),
	}
}

// Place is a position in a source file.
type Place struct {
	File         string
	Line, Column int
}

// Frame is one call of a stack.
type Frame struct {
	Function string
	Place
}

// Access is one side of a race.
type Access struct {
	Writes bool
	// Stack is innermost first.
	Stack []Frame
}

// Report is one data race.
type Report struct {
	Later, Earlier Access
	// Global is the variable, if it is one that ThreadSanitizer can name.
	Global string
}

// Findings is what one run left.
type Findings struct {
	// ArcherLoaded is the proof that the run was watched. It loads when the program first uses OpenMP.
	ArcherLoaded bool
	Races        []Report
	// Reached are the pragmas of the parallel loops that began.
	Reached []Place
}

// Read gathers what a run under [Env] left in dir.
func Read(dir string) (Findings, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return Findings{}, err
	}
	var found Findings
	for _, entry := range entries {
		log, err := readStart(filepath.Join(dir, entry.Name()))
		if err != nil {
			return Findings{}, err
		}
		switch name := entry.Name(); {
		case name == "init":
			found.ArcherLoaded = bytes.Contains(log, []byte("Tool was started"))
		case name == "reached":
			found.Reached = parseReached(string(log))
		case strings.HasPrefix(name, "race."):
			found.Races = append(found.Races, parseReports(string(log))...)
		}
	}
	return found, nil
}

func readStart(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxLogBytes))
}

func parseReached(log string) (places []Place) {
	for location := range strings.SplitSeq(log, "\x00") {
		if fields := strings.Split(location, ";"); len(fields) >= 5 {
			line, _ := strconv.Atoi(fields[3])
			places = append(places, Place{File: fields[1], Line: line})
		}
	}
	return places
}

var (
	accessLine = regexp.MustCompile(`(?i)^  (previous )?(?:atomic )?(read|write) of size`)
	// A function's name may hold spaces, and so may a path, which starts at the first " /".
	frameLine  = regexp.MustCompile(`^    #\d+ (.*?) (/.*?):(\d+)(?::(\d+))? \(`)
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
			} else if match := frameLine.FindStringSubmatch(line); match != nil && access != nil {
				number, _ := strconv.Atoi(match[3])
				column, _ := strconv.Atoi(match[4])
				access.Stack = append(access.Stack, Frame{match[1], Place{filepath.Clean(match[2]), number, column}})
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

// accessPath is an access such as grid.cells[i].weight, up to its first subscript or call.
var accessPath = regexp.MustCompile(`[A-Za-z_]\w*(?:(?:\.|->)[A-Za-z_]\w*)*`)

// Subject names what was raced on. source returns the text of one of the project's lines.
func (r Report) Subject(source func(Place) (string, bool)) string {
	for _, access := range []Access{r.Later, r.Earlier} {
		if len(access.Stack) > 0 {
			if function, wrapped := strings.CutPrefix(access.Stack[0].Function, "__wrap_"); wrapped {
				return "the hidden state of " + function + "()"
			}
		}
	}
	if r.Global != "" && !strings.HasPrefix(r.Global, "??") {
		return "`" + r.Global + "`"
	}
	for _, access := range []Access{r.Later, r.Earlier} {
		for _, frame := range access.Stack {
			if text, own := source(frame.Place); own {
				if name := nameAt(text, frame.Column-1); name != "" {
					return "`" + name + "`"
				}
			}
		}
	}
	return "shared memory"
}

// IsDirective reports whether a line is a pragma. An access that the optimizer moved
// out of its loop has no line, and its stack begins at the loop's pragma.
func IsDirective(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "#") }

// nameAt finds the variable of an access. Clang places a load at its name, a
// store at its operator, and a member's access or call at the member.
func nameAt(line string, at int) string {
	if at < 0 || at >= len(line) || IsDirective(line) {
		return ""
	}
	for _, span := range accessPath.FindAllStringIndex(line, -1) {
		if span[0] <= at && at < span[1] {
			name := line[span[0]:span[1]]
			if object := strings.LastIndexAny(name, ".>"); object > 0 && strings.HasPrefix(line[span[1]:], "(") {
				return strings.TrimSuffix(name[:object], "-")
			}
			return name
		}
	}
	if name := operandBefore(line[:at]); name != "" && (line[at] != '*' || strings.HasPrefix(line[at:], "*=")) {
		return name
	}
	return accessPath.FindString(line[at:])
}

// operandBefore names the variable in the expression that ends a text, such as x in `x[idx[i]].count `.
func operandBefore(text string) string {
	text = strings.TrimRight(text, " \t")
	start := len(text)
	for depth := 0; start > 0; start-- {
		switch c := rune(text[start-1]); {
		case c == ']' || c == ')' && start == len(text):
			depth++
		case depth > 0 && (c == '[' || c == '('):
			depth--
		case depth > 0 && c == ')':
			depth++
		case depth == 0 && !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("_.->", c):
			return accessPath.FindString(text[start:])
		}
	}
	return accessPath.FindString(text)
}
