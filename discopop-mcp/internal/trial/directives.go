package trial

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/compiler"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial/cover"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial/sanitize"
)

// Reviewer reads the sources of a build, whose copy of the project is at root, and returns
// the directives of the given files that are wrong for every input.
type Reviewer func(ctx context.Context, root string, calls compiler.Log, files []string) ([]Violation, error)

// Violation is a directive that its loop does not allow.
type Violation struct {
	// Loop's file is relative to the root.
	Loop     Line
	Variable string
	// Text is a sentence.
	Text string
}

func (s *subject) filesWithDirectives() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.changes)), func(rel string) bool { return len(s.changes[rel].Directives()) == 0 })
}

// checkDirectives finds what no run can: a simd loop has no second thread, and the compiler may forgive it today.
func (w worker) checkDirectives(ctx context.Context, s *subject) (evidence, error) {
	e := w.engine
	review := func(v Version) (found []finding, err error) {
		made, err := w.plainBuild(ctx, v, e.main)
		if err == nil {
			err = w.copy.Restore(made.Build)
		}
		if err != nil {
			return nil, err
		}
		violations, err := e.Review(ctx, w.copy.Root, made.Log, s.filesWithDirectives())
		for _, violation := range violations {
			line, _ := w.lineAt(v, sanitize.Place{File: filepath.Join(w.copy.Root, violation.Loop.File), Line: violation.Loop.Line})
			line.text += violation.Variable // Two loops often have the same heading.
			found = append(found, finding{kind: violation.Variable, text: violation.Text, at: []sourceLine{line}, stack: []sourceLine{line}})
		}
		return found, err
	}
	found, err := review(s.Version)
	var old []finding
	if len(found) > 0 {
		old, _ = review(e.baseline) // A baseline that cannot be read excuses nothing.
	}
	if ctx.Err() != nil {
		return evidence{}, ctx.Err()
	} else if err != nil {
		simd := slices.ContainsFunc(s.filesWithDirectives(), func(rel string) bool {
			return slices.ContainsFunc(s.changes[rel].Directives(), func(d cover.Directive) bool { return d.Changed && d.Name == "simd" })
		})
		return unchecked(SoundPragmas, "The pragmas", err.Error(), simd), nil
	}
	passed := evidence{Check: Check{SoundPragmas, Passed, "The source shows no dependence that a pragma leaves out."}}
	if rejected := s.sift(SoundPragmas, found, baselineFindings{old, true}, &passed.warnings); rejected != nil {
		return evidence{}, rejected
	}
	return passed, nil
}
