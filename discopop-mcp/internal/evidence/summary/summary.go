// Package summary is what is kept of a run on the real input: where the time
// went, and what the dependence probe saw in the hot loops.
package summary

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

const formatVersion = 1

// The names of two results in a record's outputs. The others are sources that the build generated.
const (
	summaryName = project.DirName + "/summary"
	syntaxName  = project.DirName + "/syntax"
)

// PprofFile holds the samples in pprof's format, under .discopop.
const PprofFile = string(project.SampleStage) + "/samples.pb.gz"

// Run is a profiled run. A share is a part of its time, from 0 to 1.
type Run struct {
	Version int `json:"format_version"`
	// Root is where the project lay. Paths follow it when it moves.
	Root string `json:"root"`
	// Seconds is the time of one run, or of its first part if it was Stopped.
	// WallSeconds adds the time for which other programs kept it from a core.
	Seconds     float64 `json:"seconds"`
	WallSeconds float64 `json:"wall_seconds"`
	Stopped     bool    `json:"stopped,omitempty"`
	Samples     int     `json:"samples"`
	// Cores is how many the machine that ran it offers.
	Cores int `json:"cores"`
	// Waiting is the share in which no thread ran.
	Waiting   float64    `json:"waiting,omitempty"`
	Functions []Function `json:"functions"`
	Calls     []Call     `json:"library_calls,omitempty"`
	// Evidence lists the hot loops, each with its share.
	Evidence evidence.Evidence `json:"evidence"`
	Warnings []string          `json:"warnings,omitempty"`
}

// Function is one of the project's. Self leaves out the project's other functions, and Share holds them too.
type Function struct {
	Name  string  `json:"name"`
	File  string  `json:"file"`
	Line  int     `json:"line"`
	Self  float64 `json:"self"`
	Share float64 `json:"share"`
}

// Call is the time that one line spent in a library, or waiting.
type Call struct {
	Library  string  `json:"library,omitempty"`
	Function string  `json:"function,omitempty"`
	Waiting  bool    `json:"waiting,omitempty"`
	File     string  `json:"file,omitempty"`
	Line     int     `json:"line,omitempty"`
	Share    float64 `json:"share"`
}

// Keep stores a run among a record's outputs. It takes effect when the record is saved.
func Keep(p *project.Project, record *project.Record, run Run) error {
	run.Version, run.Root = formatVersion, p.Root
	content, err := json.Marshal(run)
	if err == nil {
		record.Outputs[summaryName], err = p.Keep(project.SampleStage, content)
	}
	return err
}

// KeepSyntax stores the dump of the syntax trees in the same way.
func KeepSyntax(p *project.Project, record *project.Record, dump []byte) (err error) {
	record.Outputs[syntaxName], err = p.Keep(project.SampleStage, dump)
	return err
}

// Load returns the run that a record names.
func Load(p *project.Project, record *project.Record) (run Run, err error) {
	if record == nil || !record.Complete {
		return run, fault.Newf("the program has not been profiled").Next("Call profile_program.")
	}
	content, err := p.ProfiledInput("the samples", record.Outputs[summaryName])
	if err != nil {
		return run, err
	}
	if err := json.Unmarshal(content, &run); err != nil || run.Version != formatVersion {
		return Run{}, fault.Newf("the profile is of a newer release").Next("Call profile_program.")
	}
	if run.Root == p.Root {
		return run, nil
	}
	var moved Run
	err = json.Unmarshal(bytes.ReplaceAll(content, pathPrefix(run.Root), pathPrefix(p.Root)), &moved)
	return moved, err
}

// pathPrefix is how a JSON string starts that names a file in dir.
func pathPrefix(dir string) []byte {
	quoted, _ := json.Marshal(strings.TrimSuffix(dir, "/") + "/") // A string always encodes.
	return quoted[:len(quoted)-1]
}

// Syntax returns what [KeepSyntax] stored.
func Syntax(p *project.Project, record *project.Record) ([]byte, error) {
	return p.ProfiledInput("the syntax trees", record.Outputs[syntaxName])
}

// Source returns a file as the profiled build compiled it.
func Source(p *project.Project, record *project.Record, rel string) ([]byte, error) {
	if hash, generated := record.Outputs[rel]; generated {
		return p.ProfiledInput(rel, hash)
	}
	return p.ProfiledInput(rel, record.Inputs[rel])
}
