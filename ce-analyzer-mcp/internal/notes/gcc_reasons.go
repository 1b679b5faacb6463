package notes

import (
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
)

// gcc tries ever narrower vectors and reports only why the last attempt failed.
// From gcc 12 on that one is 4 bytes wide on x86, so nearly every loop over
// float or double gets "no vectype for stmt", whatever really stops it. The
// first attempt's reason is among the vectorizer's internal messages.

// GCCReasonFlags make gcc print those messages, and no warnings.
var GCCReasonFlags = []string{"-w", "-fopt-info-vec-missed-optimized-internals"}

const (
	gccFailure     = "couldn't vectorize loop"
	gccLastAttempt = "not vectorized: no vectype for stmt"
)

// HidesReason reports whether a remark is only the failure of gcc's last attempt.
func (r Remark) HidesReason() bool {
	return r.Loop.Line > 0 && strings.HasPrefix(r.Text, gccLastAttempt)
}

// BlamesCost reports whether gcc gave a loop up for its cost, which it weighs more strictly below -O3.
func (r Remark) BlamesCost() bool {
	return strings.Contains(r.Text, "would need to be peeled") || strings.Contains(r.Text, "would need a runtime")
}

// WithGCCReasons replaces each remark that hides a reason with the reasons in
// internals, the output of a compilation with GCCReasonFlags.
func WithGCCReasons(remarks []Remark, internals []backend.Message) []Remark {
	reasons := map[backend.Location][]backend.Remark{}
	var attempts []backend.Remark
	for _, m := range internals {
		if m.Tag == nil {
			continue
		}
		kind, text, _ := strings.Cut(m.Tag.Text, ":")
		r := backend.Remark{Kind: backend.Missed, Pass: vectorizer, Text: strings.TrimSpace(text), Source: m.At}
		if r.Text == gccFailure && reasons[r.Source] == nil {
			reasons[r.Source] = firstAttempt(attempts, r.Source)
		}
		if attempts = append(attempts, r); r.Text == gccFailure || kind == "optimized" {
			attempts = attempts[:0]
		}
	}
	var better []Remark
	for _, r := range remarks {
		if !r.HidesReason() || len(reasons[r.Loop]) == 0 {
			better = append(better, r)
			continue
		}
		for _, reason := range reasons[r.Loop] {
			better = append(better, Remark{Remark: reason, Loop: r.Loop})
		}
	}
	return withoutRepeats(better)
}

// firstAttempt picks the reasons out of the messages that precede a loop's
// failure, the first of which may still be about earlier code.
func firstAttempt(messages []backend.Remark, loop backend.Location) []backend.Remark {
	const most = 3
	start := slices.IndexFunc(messages, func(r backend.Remark) bool { return r.Source == loop })
	if start < 0 {
		return nil
	}
	// A summary such as "bad data dependence" follows its cause, which stands at a statement.
	if start > 0 && strings.HasPrefix(messages[start].Text, "bad ") {
		start--
	}
	var reasons []backend.Remark
	for _, r := range messages[start:] {
		if strings.HasPrefix(r.Text, gccLastAttempt) || strings.HasPrefix(r.Text, "bad ") {
			break
		}
		harmless := strings.Contains(r.Text, "misalignment") || r.Text == "step unknown." || r.Text == "reduc op not supported by target."
		if !harmless && !slices.Contains(reasons, r) {
			reasons = append(reasons, r)
		}
	}
	return reasons[:min(len(reasons), most)]
}
