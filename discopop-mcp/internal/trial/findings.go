package trial

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial/race"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial/sanitize"
	clean "github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

// finding is a fault that a tool saw in one version.
type finding struct {
	kind, text string
	// at is its line, or a race's two, and stack every line of the project that led there.
	at, stack []sourceLine
}

// sourceLine is one of a version's own lines, by the number that it has there.
type sourceLine struct {
	Line
	text string
}

type baselineFindings struct {
	found []finding
	// whole says that the run got to its end.
	whole bool
}

// lineAt returns a line of a version, if the place is in the project's copy.
func (w worker) lineAt(v Version, at sanitize.Place) (sourceLine, bool) {
	rel, own := project.Within(w.copy.Root, at.File)
	if !own {
		return sourceLine{}, false
	}
	found, number := sourceLine{Line: Line{rel, at.Line}}, 0
	for text := range bytes.Lines(w.engine.source(v, rel)) {
		if number++; number == at.Line {
			found.text = strings.TrimRight(string(text), "\r\n")
			break
		}
	}
	return found, at.Line > 0
}

// ownLines returns the frames of a stack that are the project's, innermost first.
func (w worker) ownLines(v Version, stack []sanitize.Frame) (lines []sourceLine) {
	for _, frame := range stack {
		if line, own := w.lineAt(v, frame.Place); own {
			lines = append(lines, line)
		}
	}
	return lines
}

// where is " at file:line" for the innermost of some lines, if there is one.
func (v Version) where(lines []sourceLine) string {
	if len(lines) == 0 {
		return ""
	}
	place := " at " + v.place(lines[0].File, lines[0].Line.Line).String()
	if race.IsDirective(lines[0].text) {
		return " in the parallel code" + place
	}
	return place
}

func (s *subject) changed(line sourceLine) bool {
	change := s.changes[line.File]
	return change != nil && change.Lines[line.Line.Line]
}

// inherits reports whether the baseline's finding is the same one: on lines with the same text,
// which an edit elsewhere does not change, or of the same kind on lines that were rewritten.
func (s *subject) inherits(f, old finding) bool {
	same := func(a, b sourceLine) bool {
		return a.File == b.File && (strings.TrimSpace(a.text) == strings.TrimSpace(b.text) || f.kind == old.kind && s.changed(a) && s.changes[a.File].Removed[b.Line.Line])
	}
	if len(f.at) == 0 {
		return len(old.at) == 0 && f.kind == old.kind
	}
	reversed := slices.Clone(old.at)
	slices.Reverse(reversed)
	return slices.EqualFunc(f.at, old.at, same) || slices.EqualFunc(f.at, reversed, same)
}

// ofBaseline returns what the baseline does under key, asking only once.
func (c *checking) ofBaseline(key string, ask func() (baselineFindings, error)) (baselineFindings, error) {
	c.mu.Lock()
	known, ok := c.findings[key]
	c.mu.Unlock()
	if ok {
		return known, nil
	}
	known, err := ask()
	if _, unbuilt := errors.AsType[*rejection](err); err != nil && !unbuilt {
		return known, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.findings[key] = known
	return known, nil
}

// sift rejects the version for the first finding that the baseline does not have. The others become warnings.
func (s *subject) sift(check string, found []finding, old baselineFindings, warnings *[]string) *rejection {
	const maxWarnings = 3
	for _, f := range found {
		prefix := "The baseline has this too. "
		touched := slices.ContainsFunc(f.stack, s.changed)
		switch {
		case slices.ContainsFunc(old.found, func(o finding) bool { return s.inherits(f, o) }):
		// Which of a line's races is reported is a matter of chance, and so is how far a stopped run got.
		case !touched && (!old.whole || check == NoDataRace) && slices.ContainsFunc(old.found, func(o finding) bool { return o.kind == f.kind }):
			prefix = "The baseline seems to have this too. "
		default:
			r := &rejection{outcome: Invalid, check: check, reason: clean.Line(f.text)}
			for _, line := range f.stack {
				r.suspects = append(r.suspects, s.place(line.File, line.Line.Line))
			}
			return r
		}
		if warning := prefix + clean.Line(f.text); len(*warnings) < maxWarnings && !slices.Contains(*warnings, warning) {
			*warnings = append(*warnings, warning)
		}
	}
	return nil
}

// judge holds a run's findings against those of the same run of baseline, which read extracts.
func (z *sanitizer) judge(ctx context.Context, check string, x *execution, found []finding, baseline *Version, read func(Version, sanitize.Logs) []finding) error {
	if len(found) == 0 {
		return nil
	}
	var old baselineFindings
	var err error
	if baseline != nil {
		old, err = z.engine.checking.ofBaseline(fmt.Sprint(z.configs, x.in.Name, x.conditions), func() (baselineFindings, error) {
			c := x.conditions
			c.limit *= 3 // It may be serial.
			run, logs, err := z.run(ctx, *baseline, x.in, c)
			if err != nil {
				return baselineFindings{}, err
			}
			defer run.Discard()
			return baselineFindings{read(*baseline, logs), run.Stopped == ""}, nil
		})
	}
	if err != nil {
		return err
	}
	if rejected := z.subject.sift(check, found, old, &z.inherited); rejected != nil {
		return z.reject(x, rejected)
	}
	return nil
}

// reject names the run that showed a fault, and records it.
func (z *sanitizer) reject(x *execution, r *rejection) error {
	if x.in != z.engine.main {
		r.reason += fmt.Sprintf(" The input was %q.", x.in.Name)
	}
	x.entry.Rejection = r.reason
	return cmp.Or[error](z.record(z.subject.Version, x.in, project.ExecuteScript, x.entry), r)
}
