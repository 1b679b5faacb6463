package notes

import (
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
)

// WarningsAt drops each warning, with its context and notes, unless keep accepts
// one of the places that these name. Errors, and whatever has no place, stay.
func WarningsAt(messages []backend.Message, keep func(backend.Location) bool) (kept []backend.Message, dropped int) {
	for len(messages) > 0 {
		end, severity := groupEnd(messages)
		if severity != backend.SeverityWarning || slices.ContainsFunc(messages[:end], func(m backend.Message) bool {
			return m.Tag != nil && keep(m.At)
		}) {
			kept = append(kept, messages[:end]...)
		} else {
			dropped++
		}
		messages = messages[end:]
	}
	return kept, dropped
}

// groupEnd measures the first diagnostic: lines of context, the message itself, then quoted source and notes.
func groupEnd(messages []backend.Message) (end, severity int) {
	for ; end < len(messages); end++ {
		m := messages[end]
		heading := m.Tag != nil && m.Tag.Severity > backend.SeverityNote
		switch {
		case severity == 0 && heading:
			severity = m.Tag.Severity
		case severity == 0 && m.Tag == nil && !isContext(m.Text) && !strings.HasPrefix(m.Text, " "):
			return end + 1, 0
		case severity != 0 && (heading || isContext(m.Text) || m.Stream != messages[0].Stream):
			return end, severity
		}
	}
	return end, severity
}

func isContext(text string) bool {
	return strings.HasPrefix(text, "In ") || strings.HasSuffix(text, ":") && (strings.Contains(text, ": In ") || strings.Contains(text, ": At "))
}
