package tools

import (
	"fmt"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial/output"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tune"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tune/history"
)

const (
	statusRejected = "rejected"
	diagnosisHint  = "get_execution_results with failed_only and include_output shows what the failed runs printed."
)

// trialInput is what run_auto_tuning and verify_changes share.
type trialInput struct {
	longInput
	ConfigName        string   `json:"config_name,omitempty" desc:"The configuration to time. Default: the one last profiled, or the only one"`
	AlsoRun           []string `json:"also_run,omitempty" maxItems:"20" desc:"More Bash commands, compared and checked but not timed: an odd size, an empty input, the project's tests"`
	TimeoutSeconds    int      `json:"timeout_seconds,omitempty" default:"3600" min:"1" max:"1000000" desc:"Limit of the whole call"`
	Threads           int      `json:"threads,omitempty" min:"1" max:"1024" desc:"Default: every core"`
	RelativeTolerance *float64 `json:"relative_tolerance,omitempty" min:"0" max:"1" desc:"For floating-point output. Default: as far as rounding is measured to move it"`
	AbsoluteTolerance *float64 `json:"absolute_tolerance,omitempty" min:"0" desc:"Likewise, for values near zero"`
}

func (in trialInput) request(config string) tune.Request {
	return tune.Request{
		Config: config, AlsoRun: in.AlsoRun,
		Timeout: seconds(in.TimeoutSeconds), Threads: in.Threads, Relative: in.RelativeTolerance, Absolute: in.AbsoluteTolerance,
	}
}

// Figures are a version's times, in seconds, and the evidence that it is right.
type Figures struct {
	Speedup float64 `json:"speedup,omitempty"`
	// SpeedupInterval is its 99% confidence interval.
	SpeedupInterval []float64 `json:"speedup_interval,omitempty"`
	// SpeedupRange is the least and the greatest over Runs pairs of runs.
	SpeedupRange    []float64       `json:"speedup_range,omitempty"`
	Runs            int             `json:"runs,omitempty"`
	Efficiency      float64         `json:"efficiency,omitempty"`
	Runtime         float64         `json:"runtime,omitempty"`
	BaselineRuntime float64         `json:"baseline_runtime,omitempty"`
	ThreadCount     int             `json:"thread_count,omitempty"`
	Scaling         []history.Point `json:"scaling,omitempty"`
	Checks          []trial.Check   `json:"checks,omitempty"`
	IgnoredOutput   []string        `json:"ignored_output,omitempty"`
	// LargestDifference is the greatest one between floats that was taken for rounding.
	LargestDifference *output.Accepted `json:"largest_difference,omitempty"`
	Warnings          []string         `json:"warnings,omitempty"`
}

func figuresOf(v tune.Verdict) Figures {
	f := Figures{
		Runtime: round(v.Seconds), BaselineRuntime: round(v.BaselineSeconds), ThreadCount: v.Threads, Scaling: v.Scaling(),
		Checks: v.Checks, IgnoredOutput: v.Ignored, LargestDifference: v.Largest, Warnings: v.Warnings,
	}
	if speed := v.Speed; speed != nil {
		f.Speedup, f.SpeedupRange, f.Runs = round(speed.Speedup()), []float64{round(speed.Low), round(speed.High)}, speed.Pairs
		f.SpeedupInterval = []float64{round(speed.Lower), round(speed.Upper)}
		f.Runtime, f.Efficiency = round(speed.Runtime), round(speed.Speedup()/float64(v.Threads))
	}
	return f
}

// Judgement is the verdict on one given version.
type Judgement struct {
	Outcome trial.Outcome `json:"outcome"`
	Reason  string        `json:"reason,omitempty"`
	// ResultValid is null if the version never got as far as a result, or is inconclusive.
	ResultValid *bool `json:"result_valid"`
	ReturnCode  *int  `json:"return_code"`
	// Faster says whether a valid version is sure to gain: its whole confidence interval does.
	Faster *bool `json:"faster,omitempty"`
}

func judgementOf(v tune.Verdict) *Judgement {
	j := &Judgement{Outcome: v.Outcome, Reason: v.Reason}
	if v.Outcome != tune.NotApplied {
		j.ReturnCode = &v.Code
	}
	if v.Outcome == trial.Valid || v.Outcome == trial.Invalid {
		j.ResultValid = new(v.Outcome == trial.Valid)
	}
	if v.Speed != nil {
		j.Faster = &v.Speed.Faster
	}
	return j
}

// refusal is the answer about a version that is not valid. otherwise is the step for one that is wrong.
func refusal(v tune.Verdict, otherwise string) (nextStep, hint string) {
	if v.Outcome == trial.Inconclusive {
		return v.Advice, ""
	}
	return otherwise, diagnosisHint
}

// describeSpeed is the one-sentence summary of a valid version.
func describeSpeed(v tune.Verdict) string {
	switch speed := v.Speed; {
	case speed.Faster:
		return fmt.Sprintf("It is valid, and %.2fx faster with %d threads.", speed.Speedup(), v.Threads)
	case speed.Unclear():
		return fmt.Sprintf("It is valid, but the runs could not tell whether it is faster: it may be anywhere from %.2fx to %.2fx.", speed.Lower, speed.Upper)
	case speed.Upper < 1:
		return fmt.Sprintf("It is valid, but slower: %.2fx.", speed.Speedup())
	}
	return "It is valid, but not measurably faster."
}
