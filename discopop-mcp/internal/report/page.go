// Package report shows a project's profile and its last tuning to a person, as
// one HTML page with no scripts and no outside files.
package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tune/history"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
)

// page is everything that the template shows.
type page struct {
	Project, Version  string
	Warnings          []string
	Loops             []hotLoop
	Measured, Sampled bool // the shares are times, not estimates
	MoreLoops         int
	Tuning            *tuned
	Accountings       []accounting
}

type hotLoop struct {
	*loops.Loop
	Anchor   string
	Place    string // file:line
	Depth    int    // among the loops shown
	Share    float64
	Pragma   string // the selected one, or else ours
	Selected bool
	Source   []sourceLine
	Hidden   int // lines of the loop after Source
}

type sourceLine struct {
	Number  int
	Text    string
	Blocker bool
}

type tuned struct {
	history.Search
	Applied bool
	Rows    []trial
	Diff    string
}

type trial struct {
	history.Trial
	Changes  []change
	Selected bool
}

// change is one suggestion.
type change struct {
	ID            int
	Place, Pragma string
}

type diffLine struct{ Kind, Text string }

func diffLines(diff string) []diffLine {
	var lines []diffLine
	for line := range strings.Lines(diff) {
		kind := ""
		switch {
		case strings.HasPrefix(line, "+++ "), strings.HasPrefix(line, "--- "), strings.HasPrefix(line, "@@"):
			kind = "place"
		case strings.HasPrefix(line, "+"):
			kind = "added"
		case strings.HasPrefix(line, "-"):
			kind = "removed"
		}
		lines = append(lines, diffLine{kind, visible(line)})
	}
	return lines
}

// visible drops a line's end, and whatever could hide or reorder its text.
func visible(line string) string { return sanitize.Line(strings.TrimRight(line, "\r\n")) }

type span struct {
	Text string
	Code bool
}

// spans splits a sentence at the backticks that set its code off.
func spans(sentence string) []span {
	parts := strings.Split(visible(sentence), "`")
	if len(parts)%2 == 0 { // they are not in pairs, so they are text
		return []span{{Text: visible(sentence)}}
	}
	all := make([]span, len(parts))
	for i, part := range parts {
		all[i] = span{part, i%2 == 1}
	}
	return all
}

func seconds(s float64) string {
	if s < 1 {
		return fmt.Sprintf("%.3g ms", s*1000)
	}
	return fmt.Sprintf("%.2f s", s)
}

func (p page) write(w io.Writer) error {
	layout, err := template.New("page").Funcs(template.FuncMap{
		"style":   func() template.CSS { return template.CSS(pageCSS) },
		"percent": func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) },
		"times":   func(speedup float64) string { return fmt.Sprintf("%.2f×", speedup) },
		"words":   func(name any) string { return strings.ReplaceAll(fmt.Sprint(name), "_", " ") },
		"spans":   spans, "seconds": seconds, "chart": plot, "diffLines": diffLines,
	}).Parse(pageHTML)
	if err != nil {
		return err
	}
	return layout.Execute(w, p)
}
