package suggestion

import (
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/scaling"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/summary"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

// Account says where the profiled program's own parallel regions lose time. It is nil for a program that has none.
func Account(p *project.Project, analysis *loops.Analysis) (*scaling.Accounting, []scaling.Fix, error) {
	if analysis == nil || p.SourceStage() != project.SampleStage {
		return nil, nil, nil
	}
	m, err := summary.Regions(p, p.Record(project.SampleStage))
	if err != nil || m == nil {
		return nil, nil, err
	}
	accounting, fixes := scaling.Account(m, analysis)
	return &accounting, fixes, nil
}

func (w *writer) addScalingFixes() error {
	_, fixes, err := Account(w.project, w.analysis)
	for _, fix := range fixes {
		w.add(fix.Suggestion, string(fix.Kind), fix.Share)
	}
	return err
}

// movesPragmaTo reports whether a loop's pragma is offered already, together with the removal of those within it.
func (w *writer) movesPragmaTo(l *loops.Loop) bool {
	return slices.ContainsFunc(w.own.Suggestions, func(s Suggestion) bool {
		return s.Kind == scaling.OuterRegion && w.files[s.FileID] == l.File && s.Line == l.Line
	})
}
