// Package trial answers "is this version of the sources right, and how fast?",
// for searches, for a given selection and for an agent's own edits.
// docs/checks.md states the checks and their limits.
package trial

import (
	"slices"
	"strconv"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/builder"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

// Version is a state of the sources.
type Version struct {
	// Name is how progress messages call it.
	Name string
	// Files are those that may differ from the user's tree. Nil content is a file that is absent.
	Files project.Contents
	// Hidden are files of the user's tree that its build does not see. Its runs do.
	Hidden []string
	// IDs, unless nil, has its runs recorded under those suggestions.
	IDs project.IDs
	// Origin, if set, turns one of its lines into the line that a reader knows.
	Origin func(rel string, line int) int
}

// key is equal for versions with the same text.
func (v Version) key() string { return builder.Key(v.Files) + strconv.Itoa(len(v.Hidden)) }

// Outcome is a trial's verdict so far.
type Outcome string

// The outcomes.
const (
	// Unconfirmed gave the right result while it was timed. The other checks have not run.
	Unconfirmed Outcome = ""
	Valid       Outcome = "valid"
	// Inconclusive showed no fault, but a check that it needs could not run, or its changed code did not.
	Inconclusive Outcome = "inconclusive"
	// Invalid ran, with a wrong result, a data race, a memory error or undefined behaviour.
	Invalid Outcome = "invalid"
	// Failed did not build, crashed, or was stopped.
	Failed Outcome = "failed"
)

// The checks' names.
const (
	SameResult          = "same_result"
	NoDataRace          = "no_data_race"
	NoMemoryError       = "no_memory_error"
	NoUninitializedRead = "no_uninitialized_read"
	ChangedCodeRan      = "changed_code_ran"
	SoundPragmas        = "sound_pragmas"
)

const rejectedFirst = "The version was rejected first."

// usualChecks are in every answer, in this order.
var usualChecks = []string{SameResult, NoDataRace, NoMemoryError, NoUninitializedRead, ChangedCodeRan}

// A check's status.
const (
	Passed = "passed"
	// Partial found nothing in the part that it could cover.
	Partial  = "partial"
	Rejected = "failed"
	NotRun   = "not_run"
	// NotNeeded had nothing to look at, as for races in a program without threads.
	NotNeeded = "not_needed"
)

// Check is the evidence for a verdict.
type Check struct {
	Name   string `json:"check"`
	Status string `json:"status"`
	Detail string `json:"detail"`
}

// Line is a line of the project, as a reader knows it.
type Line struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

// Trial is what is known of one version. Times are in seconds.
type Trial struct {
	Outcome Outcome `json:"outcome"`
	// Reason is one sentence, for a version that was rejected.
	Reason string `json:"reason"`
	Code   int    `json:"code"`
	Built  bool   `json:"built"`
	// Stopped says that it failed by meeting its time limit, so it may only be slow.
	Stopped  bool     `json:"stopped"`
	Checks   []Check  `json:"checks"`
	Warnings []string `json:"warnings"`
	// Advice is the next step for an inconclusive version.
	Advice string `json:"advice,omitempty"`
	// Confirmed says that [Engine.Confirm] is done with it.
	Confirmed bool `json:"confirmed,omitempty"`
	// Suspects are the lines on the stacks of what a sanitizer found.
	Suspects []Line `json:"suspects"`
	// Times were taken in turn with Baseline.
	Times    []float64 `json:"times"`
	Baseline []float64 `json:"baseline"`
	// Crowded says that it was stopped while the machine was busy, which proves nothing against it.
	Crowded bool `json:"crowded"`
	// RejectedAfter is the time of a timed run that was rejected.
	RejectedAfter float64 `json:"rejected_after"`
}

// Rejected reports a version that cannot become valid.
func (t *Trial) Rejected() bool { return t.Outcome != Unconfirmed && t.Outcome != Valid }

// Ratio is the version's best time over the baseline's. Noise only ever adds time.
func (t *Trial) Ratio() float64 {
	if len(t.Times) == 0 || len(t.Baseline) == 0 {
		return 0
	}
	return slices.Min(t.Times) / slices.Min(t.Baseline)
}

// Noise is the greatest fraction by which two runs of the version, or of the baseline, differed.
func (t *Trial) Noise() float64 {
	if len(t.Times) == 0 || len(t.Baseline) == 0 {
		return 0
	}
	return max(slices.Max(t.Times)/slices.Min(t.Times), slices.Max(t.Baseline)/slices.Min(t.Baseline)) - 1
}

// Seconds is how long a timed run took, right or wrong. It is zero if there was none.
func (t *Trial) Seconds() float64 {
	if len(t.Times) == 0 {
		return t.RejectedAfter
	}
	return median(t.Times)
}

// rejection is an error that is the version's fault. It becomes a verdict, and never leaves the package.
type rejection struct {
	outcome  Outcome
	check    string // empty if the version never got as far as one
	reason   string
	code     int
	unbuilt  bool
	stopped  bool // at a time limit
	suspects []Line
	crowded  bool
	seconds  float64 // of a timed run
}

func (r *rejection) Error() string { return r.reason }

func (t *Trial) reject(r *rejection) {
	t.Outcome, t.Reason, t.Code, t.Suspects = r.outcome, r.reason, r.code, r.suspects
	t.Built, t.Stopped, t.Crowded, t.RejectedAfter = t.Built || !r.unbuilt, r.stopped, r.crowded, r.seconds
	for _, name := range usualChecks {
		if !slices.ContainsFunc(t.Checks, func(c Check) bool { return c.Name == name }) {
			t.note(Check{name, NotRun, rejectedFirst})
		}
	}
	if r.check != "" {
		t.note(Check{r.check, Rejected, r.reason})
	}
}

// note adds a check, or replaces the one of its name.
func (t *Trial) note(check Check) {
	t.Checks = slices.Clone(t.Checks) // Copies of a trial share them.
	if i := slices.IndexFunc(t.Checks, func(c Check) bool { return c.Name == check.Name }); i >= 0 {
		t.Checks[i] = check
	} else {
		t.Checks = append(t.Checks, check)
	}
	order := append(slices.Clone(usualChecks), SoundPragmas)
	slices.SortFunc(t.Checks, func(a, b Check) int { return slices.Index(order, a.Name) - slices.Index(order, b.Name) })
}
