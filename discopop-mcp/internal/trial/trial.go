// Package trial answers "is this version of the sources right, and how fast?",
// for searches, for a given selection and for an agent's own edits.
// docs/checks.md states the checks and their limits.
package trial

import (
	"maps"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

// Version is a state of the sources.
type Version struct {
	// Name is how progress messages call it.
	Name string
	// Files are those that may differ from the user's tree. Nil content is a file that is absent.
	Files project.Contents
	// IDs, unless nil, has its runs recorded under those suggestions.
	IDs project.IDs
	// Origin, if set, turns one of its lines into the line that a reader knows.
	Origin func(rel string, line int) int
}

// key is equal for versions with the same text.
func (v Version) key() string {
	var parts [][]byte
	for _, rel := range slices.Sorted(maps.Keys(v.Files)) {
		state := "absent"
		if v.Files[rel] != nil {
			state = project.Hash(v.Files[rel])
		}
		parts = append(parts, []byte(rel+"\x00"+state+"\x00"))
	}
	return project.Hash(parts...)
}

// Outcome is a trial's verdict so far.
type Outcome string

// The outcomes.
const (
	// Unconfirmed gave the right result while it was timed. The other checks have not run.
	Unconfirmed Outcome = ""
	Valid       Outcome = "valid"
	// Invalid ran, with a wrong result or a data race.
	Invalid Outcome = "invalid"
	// Failed did not build, crashed, or was stopped.
	Failed Outcome = "failed"
)

// The checks' names.
const (
	SameResult = "same_result"
	NoDataRace = "no_data_race"
)

// A check's status.
const (
	Passed = "passed"
	// Partial found nothing in the part that it could cover.
	Partial  = "partial"
	Rejected = "failed"
	NotRun   = "not_run"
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
	// Suspects are the lines on the stacks of a data race.
	Suspects []Line `json:"suspects"`
	// Times were taken in turn with Baseline.
	Times    []float64 `json:"times"`
	Baseline []float64 `json:"baseline"`
	// Crowded says that it was stopped while the machine was busy, which proves nothing against it.
	Crowded bool `json:"crowded"`
	// RejectedAfter is the time of a timed run that was rejected.
	RejectedAfter float64 `json:"rejected_after"`
}

// Rejected reports a version that failed some check.
func (t *Trial) Rejected() bool { return t.Outcome == Invalid || t.Outcome == Failed }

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
	for _, name := range []string{SameResult, NoDataRace} {
		i := slices.IndexFunc(t.Checks, func(c Check) bool { return c.Name == name })
		switch {
		case name == r.check && i >= 0:
			t.Checks[i] = Check{name, Rejected, r.reason}
		case name == r.check:
			t.Checks = append(t.Checks, Check{name, Rejected, r.reason})
		case i < 0:
			t.Checks = append(t.Checks, Check{name, NotRun, "The version was rejected first."})
		}
	}
}
