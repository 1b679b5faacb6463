package notes

import (
	"regexp"
	"slices"
	"sync"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
)

// Finding is one of clang-tidy's warnings or errors.
type Finding struct {
	Check    string `json:"check"`
	Severity string `json:"severity"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	Column   int    `json:"column,omitempty"`
	Message  string `json:"message"`
}

var (
	tidyFinding = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(warning|error): (.*) \[([A-Za-z][\w.,-]*?)(?:,-warnings-as-errors)?\]$`)
	})
	tidyCounts = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(\d+ warnings?( and \d+ errors?)? generated\.|Suppressed \d+ warnings? \([\w ,-]+\)\.|` +
			`Use -header-filter=\.\* (or leave it as default )?to display errors from all non-system headers\..*)$`)
	})
)

// Findings reads clang-tidy's output, with or without a place.
func Findings(output []backend.Message) []Finding {
	var findings []Finding
	for _, message := range output {
		tag := backend.Tag{Text: message.Text}
		if message.Tag != nil {
			tag = *message.Tag
		}
		if match := tidyFinding().FindStringSubmatch(tag.Text); match != nil {
			findings = append(findings, Finding{Check: match[3], Severity: match[1], File: tag.File, Line: tag.Line, Column: tag.Column, Message: match[2]})
		}
	}
	return findings
}

// WithoutCounts drops the lines in which clang-tidy counts warnings, most of them suppressed ones in system headers.
func WithoutCounts(output []backend.Message) []backend.Message {
	return slices.DeleteFunc(slices.Clone(output), func(m backend.Message) bool { return m.Tag == nil && tidyCounts().MatchString(m.Text) })
}
