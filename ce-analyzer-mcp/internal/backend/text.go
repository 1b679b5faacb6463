package backend

import (
	"cmp"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

// MainFileAlias stands for the main source in diagnostics.
const MainFileAlias = "<source>"

// WorkDir is the name under which compilers' working directories are shown,
// since the real ones differ from one request to the next. godbolt.org uses it too.
const WorkDir = "/app"

var temporaryDir = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:[A-Za-z]:)?/(?:[^\s"':]*/)?compiler-explorer-compiler[\w.-]*`)
})

// CleanText makes one line from a backend safe to show and the same on every replay.
func CleanText(text string) string {
	text = sanitize.Line(text)
	if strings.Contains(text, "compiler-explorer-compiler") {
		return temporaryDir().ReplaceAllLiteralString(text, WorkDir)
	}
	return text
}

// Naming says what answers call the files that a compiler names.
type Naming struct {
	// Main is the name of the main source.
	Main string
	// Of gives a user's file its relative name, and leaves the system's absolute.
	Of func(path string) string
}

// Pasted names files as a request with source text did.
var Pasted = Naming{Main: MainFile, Of: func(path string) string {
	if path == MainFileAlias {
		return MainFile
	}
	return strings.TrimPrefix(strings.TrimPrefix(CleanText(path), WorkDir+"/"), "./")
}}

// Location is the zero value for a line that is not positive.
func (n Naming) Location(path string, line, column int) Location {
	if line <= 0 {
		return Location{}
	}
	file := n.Of(path)
	if file == n.Main {
		file = ""
	}
	return Location{File: file, Line: line, Column: max(column, 0)}
}

// IsSystem reports whether path is none of the user's files.
func (n Naming) IsSystem(path string) bool { return isAbsolute(n.Of(path)) }

func isAbsolute(name string) bool {
	return strings.HasPrefix(name, "/") || len(name) > 2 && name[1] == ':'
}

// Name is the name of a location's file, the main source included.
func (n Naming) Name(at Location) string { return cmp.Or(at.File, n.Main) }

// located matches "file:line:column: text" and MSVC's "file(line,column): text".
var located = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^((?:[A-Za-z]:)?[^\s:][^:]*?)(?::(\d+)(?::(\d+))?|\((\d+)(?:,(\d+))?\) ?):\s+(\S.*)$`)
})

// Message cleans a line of output, and tags it if it starts with a place in any file.
func (n Naming) Message(stream, text string) Message {
	message := Message{Stream: stream, Text: CleanText(text)}
	if !strings.Contains(message.Text, ": ") {
		return message
	}
	match := located().FindStringSubmatch(message.Text)
	if match == nil || strings.Contains(match[1], " | ") { // gcc quotes source lines behind a bar.
		return message
	}
	line, _ := strconv.Atoi(match[2] + match[4])
	column, _ := strconv.Atoi(match[3] + match[5])
	if at := n.Location(match[1], line, column); at.Line > 0 {
		message.At = at
		message.Tag = &Tag{File: n.Name(at), Line: at.Line, Column: at.Column, Severity: severity(match[6]), Text: match[6]}
	}
	return message
}

func severity(text string) int {
	level, _, _ := strings.Cut(text, ":")
	switch {
	case strings.HasPrefix(level, "warning"):
		return SeverityWarning
	case strings.HasPrefix(level, "error"), strings.HasPrefix(level, "fatal error"), strings.HasPrefix(level, "sorry"),
		level == "internal compiler error":
		return SeverityError
	default:
		return SeverityNote
	}
}

// WebURL returns address if it is a plain HTTP or HTTPS URL, and "" otherwise.
func WebURL(address string) string {
	const maxBytes = 2048
	parsed, err := url.Parse(address)
	if err != nil || len(address) > maxBytes || sanitize.Line(address) != address ||
		parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" || parsed.User != nil {
		return ""
	}
	return address
}

// IsSelector reports whether id has the form of a compiler, library, version or tool ID.
func IsSelector(id string) bool { return isID(id, 128, "._+:/-") }

// IsOpcodeID reports whether id has the form of an instruction set's or an opcode's name.
func IsOpcodeID(id string) bool { return isID(id, 64, "._+-") }

// IsLinkID reports whether id has the form of a built-in shortlink's ID.
func IsLinkID(id string) bool { return isID(id, 128, "_-") }

func isID(id string, maxLength int, punctuation string) bool {
	for i, r := range id {
		alphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
		if !alphanumeric && (i == 0 || !strings.ContainsRune(punctuation, r)) {
			return false
		}
	}
	return id != "" && len(id) <= maxLength
}
