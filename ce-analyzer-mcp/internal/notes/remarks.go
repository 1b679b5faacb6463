// Package notes reads what compilers and analyzers say about code: optimization
// remarks, clang-tidy's findings and llvm-mca's reports.
package notes

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
)

const vectorizer = "loop-vectorize"

// Remark is an optimization record that is worth reading.
type Remark struct {
	backend.Remark
	// Loop is the loop whose failure to vectorize this remark reports or explains.
	// A reason stands at the offending statement, which may be on another line.
	Loop backend.Location
}

// gccPasses gives gcc's remarks, which name no pass, the name of LLVM's counterpart.
var gccPasses = []struct{ mark, pass string }{
	{"inlin", "inline"},
	{"basic block part vectorized", "slp-vectorizer"},
	{"vectoriz", vectorizer},
	{"unroll", "loop-unroll"},
	{"loop turned into non-loop", "loop-unroll"},
	{"unswitch", "loop-unswitch"},
	{"distributed", "loop-distribute"},
	{"interchang", "loop-interchange"},
	{"devirtualiz", "devirtualize"},
	{"sinking", "sink"},
}

// gccNoise matches the notes in which gcc's vectorizer and inliner think aloud.
var gccNoise = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\*\*\*\*\*|===|Considering inline candidate|vectorized \d+ loops in function|splitting region|statement clobbers memory)`)
})

// gccInternals matches symbol-table numbers, which change with any edit, and profile guesses.
var gccInternals = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([\w)\]])/\d+\b| \(header execution count \d+\)| which now has time .*`)
})

// Remarks orders records by place, and drops repeats, those without a place, and
// bookkeeping. The statistics of LLVM's code generator stay only if pass names them.
func Remarks(records []backend.Remark, pass string) []Remark {
	var remarks []Remark
	for _, r := range attachReasons(records) {
		statistic := slices.Contains([]string{"asm-printer", "prologepilog", "size-info", "stack-frame-layout", "annotation-remarks"}, r.Pass) ||
			r.Pass == "regalloc" && !strings.Contains(r.Text, "spills") && !strings.Contains(r.Text, "reloads")
		if r.Source.Line > 0 && (!statistic || r.Pass == pass) {
			remarks = append(remarks, r)
		}
	}
	remarks = withoutRepeats(remarks)
	slices.SortStableFunc(remarks, func(a, b Remark) int {
		x, y := cmp.Or(a.Loop, a.Source), cmp.Or(b.Loop, b.Source)
		return cmp.Or(strings.Compare(x.File, y.File), x.Line-y.Line)
	})
	return remarks
}

func withoutRepeats(remarks []Remark) []Remark {
	seen := make(map[Remark]bool, len(remarks))
	return slices.DeleteFunc(remarks, func(r Remark) bool {
		repeated := seen[r]
		seen[r] = true
		return repeated
	})
}

// attachReasons ties each failure to vectorize a loop to its reasons: clang
// gives them just before the failure, and gcc just after.
func attachReasons(records []backend.Remark) []Remark {
	remarks := make([]Remark, 0, len(records))
	var awaitingReason backend.Location
	for _, record := range records {
		r := Remark{Remark: record}
		r.Text = strings.TrimSpace(r.Text)
		switch {
		case r.Source.Line == 0:
			continue
		case r.Pass == vectorizer && r.Name == "MissedDetails":
			r.Loop = r.Source
			for i := len(remarks) - 1; i >= 0 && remarks[i].Pass == vectorizer && remarks[i].Kind == backend.Analysis; i-- {
				remarks[i].Loop = r.Source
			}
		case r.Pass == "" && r.Text == gccFailure:
			r.Pass, r.Loop, awaitingReason = vectorizer, r.Source, r.Source
		case r.Pass == "" && r.Kind == backend.Missed && awaitingReason.Line > 0:
			r.Pass, r.Loop, awaitingReason = vectorizer, awaitingReason, backend.Location{}
		case r.Pass == "":
			if awaitingReason = (backend.Location{}); gccNoise().MatchString(r.Text) {
				continue
			}
			r.Pass, r.Text = gccPass(r.Text), gccInternals().ReplaceAllString(r.Text, "$1")
		}
		remarks = append(remarks, r)
	}
	return remarks
}

func gccPass(text string) string {
	text = strings.ToLower(text)
	// Names of functions and variables come later in the text, and must not decide.
	best, pass := len(text), ""
	for _, p := range gccPasses {
		if at := strings.Index(text, p.mark); at >= 0 && at < best {
			best, pass = at, p.pass
		}
	}
	return pass
}

// Filter narrows remarks. Its zero value keeps them all.
type Filter struct {
	// Pass is a part of a pass's name, and Kind one of the kinds in any case.
	Pass, Kind string
	Line       int
}

// Apply keeps the remarks that pass the filter. The reason for a miss counts as
// missed too, and as being on its loop's line.
func (f Filter) Apply(remarks []Remark) []Remark {
	pass := strings.NewReplacer("_", "-", "vectorization", "vectoriz", "vectoris", "vectoriz", "inlining", "inlin", "unrolling", "unroll").
		Replace(strings.ToLower(f.Pass))
	return slices.DeleteFunc(slices.Clone(remarks), func(r Remark) bool {
		return !strings.Contains(strings.ToLower(r.Pass), pass) ||
			f.Kind != "" && !strings.EqualFold(f.Kind, r.Kind) && (!strings.EqualFold(f.Kind, backend.Missed) || r.Loop.Line == 0) ||
			f.Line != 0 && f.Line != r.Source.MainLine() && f.Line != r.Loop.MainLine()
	})
}

// WhyNoneMatch says what there is instead, for a filter that keeps none of remarks.
func WhyNoneMatch(remarks []Remark, f Filter) string {
	const most = 12
	const advice = " The optimizer reports only on passes that ran: it vectorizes from -O2 (gcc before 12: -O3), and not in code that it removed or replaced with a call."
	var lines, passes []string
	for _, r := range (Filter{Pass: f.Pass, Kind: f.Kind}).Apply(remarks) {
		if line := cmp.Or(r.Loop, r.Source).MainLine(); line > 0 {
			lines = append(lines, strconv.Itoa(line))
		}
	}
	if lines = slices.Compact(lines); len(lines) > 0 {
		// Remarks are in the order of their lines, so the nearest ones stand around this position.
		after, _ := slices.BinarySearchFunc(lines, f.Line, func(text string, line int) int {
			number, _ := strconv.Atoi(text)
			return number - line
		})
		lines = lines[max(after-most/2, 0):min(after+most/2, len(lines))]
		return "No remark matches on that line. The nearest lines with one are " + strings.Join(lines, ", ") + "."
	}
	for _, r := range remarks {
		if r.Pass != "" && len(r.Pass) < 64 && len(passes) < most && !slices.Contains(passes, r.Pass) {
			passes = append(passes, r.Pass)
		}
	}
	return "No remark matches. Passes with remarks: " + cmp.Or(strings.Join(passes, ", "), "none") + "." + advice
}
