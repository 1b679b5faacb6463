// Package review joins DiscoPoP's results with our verdicts: it judges the loops of a
// profile and the explorer's suggestions, and names the loops that carry a dependence.
package review

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/trace"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
)

// Files lists what Analyze reads in the .discopop directory, for a cache to watch.
func Files() []string { return append(trace.Files(), syntax.DumpFile) }

// Analyze judges the loops of the profile in a .discopop directory. Paths is FileMapping.txt.
func Analyze(dir string, paths map[int]string, program *syntax.Program) (*loops.Analysis, error) {
	ev, unmatched, err := trace.Read(dir, paths, program)
	if err != nil {
		return nil, err
	}
	a := loops.Analyze(program, ev)
	if program.Damaged {
		a.Warnings = append(a.Warnings, syntax.DumpFile+" is damaged, so loops may be missing; call gather_data with force.")
	}
	for _, path := range unmatched {
		a.Warnings = append(a.Warnings, fmt.Sprintf("The loops of %s have no verdict: the file is not as it was profiled, or its syntax tree is missing.", filepath.Base(path)))
	}
	return a, nil
}

// Carriers returns the loops from one iteration of which a dependence leads to a later one. Only
// the lines of its ends count. Its variable has the profiler's or the source's name, or none for any.
func Carriers(a *loops.Analysis, d evidence.Dependence) []*loops.Loop {
	name := profile.SourceName(d.Variable)
	sameLine := func(a, b evidence.Access) bool { return a.Line == b.Line && a.File == b.File }
	return slices.DeleteFunc(slices.Clone(a.Loops), func(l *loops.Loop) bool {
		return !slices.ContainsFunc(l.Carried, func(c evidence.Dependence) bool {
			return c.Kind == d.Kind && sameLine(c.Source, d.Source) && sameLine(c.Sink, d.Sink) && (name == "" || c.Variable == name)
		})
	})
}
