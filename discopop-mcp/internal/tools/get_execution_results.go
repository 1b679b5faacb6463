package tools

import (
	"context"
	"encoding/json"
	"math"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

// answerBudget is the most that a usual client shows its model of one answer.
const answerBudget = 40_000

type executionResultsInput struct {
	projectInput
	ConfigName    string `json:"config_name,omitempty" desc:"Only this configuration"`
	Script        string `json:"script,omitempty" desc:"Only this script, such as compile.sh or execute.sh"`
	FailedOnly    bool   `json:"failed_only,omitempty" desc:"Only runs that failed, timed out or were rejected"`
	IncludeOutput bool   `json:"include_output,omitempty" desc:"Add the last 2000 characters of stdout and stderr"`
}

type executionResultsOutput struct {
	header
	NumRuns   int  `json:"num_runs"`
	NumFailed int  `json:"num_failed"`
	Truncated bool `json:"truncated,omitempty"`
	advice
	// Results nests configuration, script and settings file.
	Results map[string]map[string]map[project.Mode][]recordedRun `json:"execution_results"`
}

type recordedRun struct {
	Code              int         `json:"code"`
	Time              float64     `json:"time"`
	TimeSource        string      `json:"time_source"`
	ThreadCount       int         `json:"thread_count"`
	Applied           project.IDs `json:"applied_suggestions"`
	WallClockTime     float64     `json:"wall_clock_time,omitempty"`
	FailedSuggestions project.IDs `json:"failed_suggestions,omitempty"`
	TimeoutExpired    bool        `json:"timeout_expired,omitempty"`
	Repetitions       int         `json:"repetitions,omitempty"`
	Label             string      `json:"label,omitempty"`
	Rejection         string      `json:"rejection,omitempty"`
	Stdout            *string     `json:"stdout,omitempty"`
	Stderr            *string     `json:"stderr,omitempty"`
	StdoutLength      int64       `json:"stdout_length,omitempty"`
	StderrLength      int64       `json:"stderr_length,omitempty"`
}

func (s *Service) executionResultsTool() mcptool.Tool {
	return mcptool.New(mcptool.Definition{
		Name: "get_execution_results", ReadOnly: true, Idempotent: true,
		Description: "Lists the recorded builds and runs, to see why a step or a candidate failed. Usually called with failed_only and include_output.",
	}, s.executionResults)
}

func (s *Service) executionResults(ctx context.Context, in executionResultsInput) (executionResultsOutput, error) {
	out := executionResultsOutput{header: in.success(), Results: map[string]map[string]map[project.Mode][]recordedRun{}}
	p, err := s.open(ctx, in.projectInput)
	if err != nil {
		return out, err
	}
	runs, err := p.Runs()
	if err != nil {
		return out, err
	}
	budget := answerBudget
	for _, run := range runs {
		if in.ConfigName != "" && run.Config != in.ConfigName || in.Script != "" && run.Script != in.Script {
			continue
		}
		if out.NumRuns++; run.Failed() {
			out.NumFailed++
		} else if in.FailedOnly {
			continue
		}
		shown, size := showRun(run.Run, in.IncludeOutput)
		if budget -= size; budget < 0 {
			out.Truncated = true
			continue
		}
		if out.Results[run.Config] == nil {
			out.Results[run.Config] = map[string]map[project.Mode][]recordedRun{}
		}
		scripts := out.Results[run.Config]
		if scripts[run.Script] == nil {
			scripts[run.Script] = map[project.Mode][]recordedRun{}
		}
		scripts[run.Script][run.Mode] = append(scripts[run.Script][run.Mode], shown)
	}
	switch {
	case out.Truncated:
		out.NextStep = "Some runs were left out. Narrow with config_name, script or failed_only, or drop include_output."
	case len(runs) == 0:
		out.NextStep = "Nothing has run yet. Call profile_program, or gather_data."
	case out.NumRuns == 0:
		out.NextStep = "No run matches. Call again without config_name and script."
	case out.NumFailed > 0 && !in.IncludeOutput:
		out.NextStep = "Call again with failed_only and include_output to see what the failed runs printed."
	}
	return out, nil
}

// showRun keeps the fields that say something, and gives their size as JSON.
func showRun(run project.Run, withOutput bool) (shown recordedRun, size int) {
	shown = recordedRun{
		Code: run.Code, Time: round(run.Time), TimeSource: run.TimeSource, ThreadCount: run.ThreadCount, Applied: run.Applied,
		FailedSuggestions: run.FailedSuggestions, TimeoutExpired: run.TimeoutExpired, Label: run.Label, Rejection: run.Rejection,
	}
	if run.TimeSource != "" && run.TimeSource != "wall_clock" {
		shown.WallClockTime = round(run.WallClockTime)
	}
	if run.Repetitions > 1 {
		shown.Repetitions = run.Repetitions
	}
	if withOutput {
		shown.Stdout, shown.StdoutLength = outputTail(run.Stdout, run.StdoutLength)
		shown.Stderr, shown.StderrLength = outputTail(run.Stderr, run.StderrLength)
	}
	text, _ := json.Marshal(shown) // A time that JSON cannot hold fails the whole answer.
	return shown, len(text)
}

// outputTail also returns the full length, if something was cut.
func outputTail(text string, length int64) (*string, int64) {
	if length = max(length, int64(len(text))); length <= script.TailBytes {
		length = 0
	}
	return new(sanitize.Tail(text, script.TailBytes)), length
}

// round keeps four significant digits, more than any timing here can claim.
func round(x float64) float64 {
	if x == 0 {
		return 0
	}
	scale := math.Pow(10, 3-math.Floor(math.Log10(math.Abs(x))))
	return math.Round(x*scale) / scale
}
