// Package tune puts a project's suggestions, or its owner's edits, through the trial engine.
package tune

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/gather"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion/patch"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial/output"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// Request is what every kind of tuning needs.
type Request struct {
	Config string
	// AlsoRun are commands that are compared and checked, but not timed.
	AlsoRun []string
	Timeout time.Duration
	// Threads is the core count when zero, and the tolerances are the defaults when nil.
	Threads            int
	Relative, Absolute *float64
}

// Outcomes beyond the trial engine's own.
const (
	NotApplied trial.Outcome = "not_applied"
	NotFaster  trial.Outcome = "not_faster"
	Skipped    trial.Outcome = "skipped"
)

// Verdict is about one version, with the evidence for it.
type Verdict struct {
	Outcome trial.Outcome
	Reason  string
	// Advice is the next step for an inconclusive version.
	Advice string
	Code   int
	Checks []trial.Check
	// Speed is nil unless the version is valid.
	Speed *trial.Speed
	// Seconds is the trial's own time, which a rejected version has too.
	Seconds         float64
	BaselineSeconds float64
	Threads         int
	// Ignored is what the comparison of outputs passed over.
	Ignored []string
	// Largest is the greatest difference between floats that it accepted, or nil.
	Largest  *output.Accepted
	Warnings []string
	// Edited lists the files that the user changed meanwhile, which the verdict does not cover.
	Edited []string
}

// session is one call's use of the engine.
type session struct {
	Request
	host    script.Host
	project *project.Project
	survey  *gather.Survey
	engine  *trial.Engine
	review  trial.Reviewer
}

func begin(host script.Host, p *project.Project, request Request) (*session, error) {
	if _, err := p.Config(request.Config); err != nil {
		return nil, err
	}
	survey, err := gather.Look(p)
	return &session{Request: request, host: host, project: p, survey: survey}, err
}

func (s *session) open(ctx context.Context, baseline trial.Version, impatient bool) (err error) {
	s.engine, err = trial.Open(ctx, s.host, s.project, baseline, trial.Options{
		Config: s.Config, Small: profiledConfig(s.project), Threads: s.Threads, Relative: s.Relative, Absolute: s.Absolute, Impatient: impatient,
		AlsoRun: s.AlsoRun, Review: s.review,
	})
	return s.inTime(ctx, err)
}

// profiledConfig is the configuration that gather_data ran, which is known to be small.
func profiledConfig(p *project.Project) (name string) {
	if record := p.Record(project.ProfilerStage); record != nil && len(record.Configs) > 0 {
		return record.Configs[0]
	}
	runs, _ := p.Runs() // Without a record of runs, the checks do with one input.
	for _, run := range runs {
		if run.Mode == project.Profiled && run.Script == project.ExecuteScript && !run.Failed() {
			name = run.Config
		}
	}
	return name
}

func timedOut(ctx context.Context) bool { return errors.Is(context.Cause(ctx), runner.ErrTimeLimit) }

// inTime turns the end of the time limit into advice.
func (s *session) inTime(ctx context.Context, err error) error {
	if err != nil && timedOut(ctx) {
		return fault.Newf("the call timed out after %s, before the measurement was complete", s.Timeout).
			Next("Call again with a higher timeout_seconds, or with a configuration that runs for less time.")
	}
	return err
}

// judge puts one version through every check, and times it.
func (s *session) judge(ctx context.Context, v trial.Version) (Verdict, error) {
	trials, err := s.engine.Measure(ctx, v)
	t := trials[0]
	if err == nil {
		t, err = s.engine.Confirm(ctx, v)
	}
	if err != nil {
		return Verdict{}, s.inTime(ctx, err)
	}
	return s.settle(ctx, v, t)
}

// settle times a confirmed version afresh. If time runs out, the runs so far stand.
func (s *session) settle(ctx context.Context, v trial.Version, t *trial.Trial) (verdict Verdict, err error) {
	if t.Rejected() {
		return s.verdict(t, nil), s.engine.Finish()
	}
	defer func() { verdict.Largest = s.engine.LargestDifference(v) }()
	settled, speed, err := s.engine.Settle(ctx, v)
	switch {
	case err != nil && timedOut(ctx):
		verdict = s.verdict(t, new(s.engine.Speed(v)))
		verdict.Warnings = append(verdict.Warnings, "Time ran out before the last timed runs.")
		return verdict, nil
	case err != nil:
		return Verdict{}, err
	case settled.Rejected():
		return s.verdict(settled, nil), s.engine.Finish()
	}
	return s.verdict(settled, &speed), s.engine.Finish()
}

func (s *session) verdict(t *trial.Trial, speed *trial.Speed) Verdict {
	v := Verdict{
		Outcome: t.Outcome, Reason: t.Reason, Advice: t.Advice, Code: t.Code, Checks: t.Checks, Speed: speed,
		Seconds: t.Seconds(), BaselineSeconds: s.engine.BaselineSeconds(), Threads: s.engine.ThreadCount(),
	}
	v.Ignored, v.Warnings = s.engine.Notes()
	v.Warnings = append(v.Warnings, t.Warnings...)
	if speed != nil {
		v.Warnings = append(v.Warnings, speed.Warnings...)
		if v.BaselineSeconds = speed.Baseline; speed.Lower > 1.1*float64(v.Threads) && t.Outcome == trial.Valid {
			v.Warnings = append(v.Warnings, "The speedup exceeds the thread count, so it is not from parallelism alone.")
		}
	}
	if now, err := gather.Look(s.project); err == nil {
		v.Edited = s.survey.Inputs.Differences(now.Inputs)
	}
	if len(v.Edited) > 0 {
		v.Warnings = append(v.Warnings, fmt.Sprintf("%s was edited during the call. The edit was kept, and this result does not cover it.", v.Edited[0]))
	}
	return v
}

// suggestions loads what can be tuned, and the sources without any of it.
func (s *session) suggestions() (all []suggestion.Suggestion, baseline trial.Version, err error) {
	if !s.survey.Suggestions().Done {
		return nil, baseline, fault.Newf("the project has no suggestions yet").Next("Call profile_program, or gather_data.")
	}
	if all, err = suggestion.Load(s.project); err != nil {
		return nil, baseline, err
	}
	state := s.survey.Patches
	return all, trial.Version{Name: "the sequential program", Files: state.Bare(), IDs: project.IDs{}}, state.CheckRemovable()
}

func (s *session) staleWarnings() []string {
	if stale := s.survey.Suggestions().Stale; stale != "" {
		return []string{fmt.Sprintf("The suggestions are stale: %s. They were tried on the sources as they are now; %s renews them.", stale, s.survey.Renewer())}
	}
	return nil
}

// version is the sources with a set of suggestions, unless some do not fit.
func version(state *patch.State, ids project.IDs) (v trial.Version, refused map[int]string) {
	rendering := state.Render(ids)
	name := "suggestion " + strings.Join(ids.Strings(), "+")
	return trial.Version{Name: name, Files: rendering.Files, IDs: ids, Origin: rendering.Origin}, rendering.Refused
}
