package summary

import (
	"bytes"
	"encoding/json"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/regions"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

const regionsName = project.DirName + "/regions"

// KeepRegions stores the runs of an OpenMP program at several thread counts, under the version of the summary beside them.
func KeepRegions(p *project.Project, record *project.Record, m *regions.Measurements) error {
	content, err := json.Marshal(m)
	if err == nil {
		// A string that starts with a NUL is no path, so it can stand for the root wherever the project moves.
		record.Outputs[regionsName], err = p.Keep(project.SampleStage, bytes.ReplaceAll(content, pathPrefix(p.Root), pathPrefix("\x00")))
	}
	return err
}

// Regions returns what [KeepRegions] stored, or nil for a program without parallel regions.
func Regions(p *project.Project, record *project.Record) (m *regions.Measurements, err error) {
	if record == nil || record.Outputs[regionsName] == "" {
		return nil, nil
	}
	content, err := p.ProfiledInput("the times of the parallel regions", record.Outputs[regionsName])
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(bytes.ReplaceAll(content, pathPrefix("\x00"), pathPrefix(p.Root)), &m)
	return m, err
}
