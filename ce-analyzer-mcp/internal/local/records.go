package local

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/display"
)

// records reads the files that a compiler writes beside its assembly.
type records struct{ backend.Naming }

func (r records) location(file, line, column string) backend.Location {
	lineNumber, _ := strconv.Atoi(line)
	columnNumber, _ := strconv.Atoi(column)
	return r.Location(file, lineNumber, columnNumber)
}

// parseRemarks keeps the records about the user's files. A system header's
// stay only where they say why one of the user's loops was not vectorized.
func (r records) parseRemarks(kind, text string) []backend.Remark {
	if kind == gcc {
		return r.parseOptInfo(text)
	}
	return r.parseOptimizationRecord(text)
}

var optInfoLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(.+?):(\d+):(\d+): (optimized|missed|note): (.*)`)
})

// parseOptInfo reads the output of gcc's -fopt-info.
func (r records) parseOptInfo(text string) []backend.Remark {
	kinds := map[string]string{"optimized": backend.Passed, "missed": backend.Missed, "note": backend.Analysis}
	var remarks []backend.Remark
	reasonIsNext := false
	for line := range strings.Lines(text) {
		if file, _, _ := strings.Cut(line, ":"); line[0] == '/' && r.IsSystem(file) && !reasonIsNext {
			continue
		}
		if match := optInfoLine().FindStringSubmatch(line); match != nil {
			remark := backend.Remark{Kind: kinds[match[4]], Text: display.DemangleText(backend.CleanText(match[5])), Source: r.location(match[1], match[2], match[3])}
			remarks = append(remarks, remark)
			reasonIsNext = remark.Source.InUserFile() && remark.Text == "couldn't vectorize loop"
		}
	}
	return remarks
}

// parseOptimizationRecord reads the YAML of clang's -fsave-optimization-record.
func (r records) parseOptimizationRecord(text string) []backend.Remark {
	var remarks, reasons []backend.Remark
	for document := range strings.SplitSeq("\n"+text, "\n--- !") {
		kind, body, _ := strings.Cut(document, "\n")
		// Most records are about system headers, and YAML is slow to parse.
		_, file, _ := strings.Cut(body, "\nDebugLoc:")
		file = strings.TrimLeft(strings.TrimPrefix(strings.TrimLeft(file, " {"), "File:"), ` '"`)
		if file = file[:max(strings.IndexAny(file, `'",`), 0)]; file == "" || r.IsSystem(file) && !strings.Contains(body, " loop-vectorize\n") {
			continue
		}
		remark, ok := r.decodeRecord(kind, body)
		switch {
		case !ok:
		case remark.Source.InUserFile():
			if remark.Pass == "loop-vectorize" && remark.Kind != backend.Passed {
				remarks = append(remarks, reasons...)
			}
			remarks, reasons = append(remarks, remark), nil
		case remark.Kind == backend.Analysis:
			reasons = append(reasons, remark)
		default:
			reasons = nil
		}
	}
	return remarks
}

func (r records) decodeRecord(kind, body string) (backend.Remark, bool) {
	var record struct {
		Pass     string `yaml:"Pass"`
		Name     string `yaml:"Name"`
		Function string `yaml:"Function"`
		DebugLoc struct {
			File   string `yaml:"File"`
			Line   int    `yaml:"Line"`
			Column int    `yaml:"Column"`
		} `yaml:"DebugLoc"`
		Args []yaml.Node `yaml:"Args"`
	}
	if yaml.Unmarshal([]byte(body), &record) != nil {
		return backend.Remark{}, false
	}
	var message strings.Builder
	for _, argument := range record.Args {
		if len(argument.Content) > 1 { // Its first value is a piece of the message.
			message.WriteString(argument.Content[1].Value)
		}
	}
	if kind == "Failure" { // A transformation that a pragma asked for.
		kind = backend.Missed
	} else if kind != backend.Passed && kind != backend.Missed {
		kind = backend.Analysis
	}
	clean := func(text string) string { return display.DemangleText(backend.CleanText(text)) }
	return backend.Remark{
		Kind: kind, Pass: clean(record.Pass), Name: clean(record.Name), Function: clean(record.Function), Text: clean(message.String()),
		Source: r.Location(record.DebugLoc.File, record.DebugLoc.Line, record.DebugLoc.Column),
	}, true
}

var stackUsageLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(.+?):(?:(\d+):)?(?:(\d+):)?([^\t]+)\t(\d+)\t(\S+)`)
})

// parseStackUsage reads the output of -fstack-usage.
func (r records) parseStackUsage(text string) []backend.Frame {
	var frames []backend.Frame
	for line := range strings.Lines(text) {
		if match := stackUsageLine().FindStringSubmatch(line); match != nil {
			size, _ := strconv.Atoi(match[5])
			frames = append(frames, backend.Frame{
				Function: display.DemangleText(backend.CleanText(match[4])), Bytes: size, Qualifier: backend.CleanText(match[6]),
				Source: r.location(match[1], match[2], match[3]),
			})
		}
	}
	return frames
}
