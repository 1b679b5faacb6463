package suggestion

import (
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/review"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/trace"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/summary"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion/patch"
)

// Analyze judges the loops of a project, from all the evidence that it has about the sources as last profiled.
func Analyze(p *project.Project) (*loops.Analysis, error) {
	if p.SourceStage() != project.SampleStage {
		files, program, err := tracedProgram(p)
		if err != nil {
			return nil, err
		}
		return review.Analyze(p.Dir, files, program)
	}
	record := p.Record(project.SampleStage)
	run, err := summary.Load(p, record)
	if err != nil {
		return nil, err
	}
	if AgreesWithSamples(p, project.ProfilerStage) {
		// DiscoPoP's results only add to the samples, so damaged ones are passed over.
		if files, program, err := tracedProgram(p); err == nil && !program.Damaged {
			if traced, _, err := trace.Read(p.Dir, files, program); err == nil {
				return loops.Analyze(program, evidence.Merge(&run.Evidence, traced)), nil
			}
		}
	}
	program, err := SampledProgram(p, record)
	if err != nil {
		return nil, err
	}
	analysis := loops.Analyze(program, &run.Evidence)
	analysis.Warnings = append(analysis.Warnings, program.Warnings...)
	return analysis, nil
}

// AgreesWithSamples reports whether one of DiscoPoP's stages has finished on the sources that were sampled.
// Its build is made in place, so it may know generated files besides.
func AgreesWithSamples(p *project.Project, stage project.Stage) bool {
	sampled, other := p.Record(project.SampleStage), p.Record(stage)
	return sampled != nil && other != nil && other.Complete &&
		!slices.ContainsFunc(sampled.Inputs.Differences(other.Inputs), func(rel string) bool { return sampled.Inputs[rel] != "" })
}

// SampledProgram returns the syntax of the hot functions that a record of profile_program names.
func SampledProgram(p *project.Project, record *project.Record) (*syntax.Program, error) {
	dump, err := summary.Syntax(p, record)
	if err != nil {
		return nil, err
	}
	return syntax.Decode(dump, p.Root, func(rel string) ([]byte, error) { return summary.Source(p, record, rel) })
}

func tracedProgram(p *project.Project) (map[int]string, *syntax.Program, error) {
	files, err := p.Files()
	if err != nil {
		return nil, nil, err
	}
	program, err := syntax.Load(p.Dir, files, func(fileID int) ([]byte, error) {
		return patch.ProfiledSource(p, project.ProfilerStage, files[fileID])
	})
	return files, program, err
}
