package sanitize

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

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

// A function's name may hold spaces, and so may a path, which starts at the first " /".
var frameLine = regexp.MustCompile(`^ +#\d+ (?:0x[0-9a-f]+ in )?(.*?) (/.*?):(\d+)(?::(\d+))?(?: \(|\s*$)`)

// ParseFrame reads one line of a stack, if it names a source line.
func ParseFrame(line string) (Frame, bool) {
	match := frameLine.FindStringSubmatch(line)
	if match == nil {
		return Frame{}, false
	}
	number, _ := strconv.Atoi(match[3])
	column, _ := strconv.Atoi(match[4])
	return Frame{match[1], Place{filepath.Clean(match[2]), number, column}}, true
}

// Finding is one error of the program.
type Finding struct {
	// Kind is the same for errors that differ only in their values.
	Kind string
	// Undefined says that UndefinedBehaviorSanitizer found it.
	Undefined bool
	// What is a phrase, such as "a read of 8 bytes, 0 bytes after a 16000-byte block".
	What string
	// Stack is innermost first.
	Stack []Frame
	// Origin is the stack at which the memory was "allocated", "freed" or "declared", as Event says.
	Origin []Frame
	Event  string
}

var (
	heading      = regexp.MustCompile(`(?m)^(?:==\d+==(?:ERROR|WARNING): (?:Address|Memory)Sanitizer: (?:attempting )?([\w-]+).*|.+?:\d+(?::\d+)?: runtime error: (.*))$`)
	accessLine   = regexp.MustCompile(`(?m)^(READ|WRITE) of size (\d+)`)
	blockLine    = regexp.MustCompile(`is located (\d+ bytes) (after|before|to the right of|to the left of) (?:(\d+-byte) region|global variable '([^']+)')`)
	variableLine = regexp.MustCompile(`'([^']+)'.* <== Memory access|created by an allocation of '([^']+)'`)
	originLine   = regexp.MustCompile(`^(freed) by|^(?:previously )?(allocated) by|created by a heap (alloc)|created by an (allocation) of`)
	values       = regexp.MustCompile(`0x[0-9a-f]+|-?\d[\d.e+]*|:.*`)
)

// Uninitialized is the kind of MemorySanitizer's findings.
const Uninitialized = "use-of-uninitialized-value"

// phrases words the kinds whose names say little.
var phrases = map[string]string{
	Uninitialized:         "a value that was never set is used",
	"SEGV":                "an access to an invalid address",
	"FPE":                 "an arithmetic fault",
	"container-overflow":  "past the size of a std::vector",
	"heap-use-after-free": "use after free",
}

// Findings reads the reports of AddressSanitizer, UndefinedBehaviorSanitizer and MemorySanitizer.
func (l Logs) Findings() (found []Finding) {
	headings := heading.FindAllStringSubmatchIndex(l.Reports, -1)
	for i, at := range headings {
		end := len(l.Reports)
		if i+1 < len(headings) {
			end = headings[i+1][0]
		}
		text := l.Reports[at[0]:end]
		var f Finding
		if at[2] >= 0 {
			f.Kind = l.Reports[at[2]:at[3]]
			f.What = describe(f.Kind, text)
		} else {
			f.What = l.Reports[at[4]:at[5]]
			f.Kind, f.Undefined = values.ReplaceAllString(f.What, ""), true
		}
		if !breakdown.MatchString(l.Reports[at[0]:at[1]]) {
			f.readStacks(text)
			found = append(found, f)
		}
	}
	return found
}

func describe(kind, text string) string {
	what := cmp.Or(phrases[kind], kind)
	if block := blockLine.FindStringSubmatch(text); block != nil {
		side := strings.NewReplacer("to the right of", "after", "to the left of", "before").Replace(block[2])
		if what = block[1] + " " + side + " a " + block[3] + " block"; block[4] != "" {
			what = block[1] + " " + side + " `" + block[4] + "`"
		}
		what = "out of bounds, " + what
	} else if variable := variableLine.FindStringSubmatch(text); variable != nil {
		what += " (`" + variable[1] + variable[2] + "`)"
	}
	if access := accessLine.FindStringSubmatch(text); access != nil {
		what = "a " + strings.ToLower(access[1]) + " of " + access[2] + " bytes, " + what
	}
	return strings.ReplaceAll(what, " 1 bytes", " 1 byte")
}

func (f *Finding) readStacks(text string) {
	stack, begun := &f.Stack, false
	for line := range strings.Lines(text) {
		isFrame := strings.HasPrefix(strings.TrimSpace(line), "#")
		if frame, ok := ParseFrame(line); ok && stack != nil {
			*stack = append(*stack, frame)
		} else if origin := originLine.FindStringSubmatch(line); origin != nil && f.Event == "" {
			f.Event = map[string]string{"freed": "freed", "allocated": "allocated", "alloc": "allocated", "allocation": "declared"}[strings.Join(origin[1:], "")]
			stack = &f.Origin
		} else if begun && !isFrame {
			stack = nil
		}
		begun = isFrame
	}
}
