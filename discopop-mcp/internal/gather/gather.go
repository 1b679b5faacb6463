// Package gather is gather_data: it instruments a project in place, profiles
// it, turns the profile into suggestions, and leaves a plain build behind.
package gather

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion/patch"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// Request says what to gather.
type Request struct {
	Config         string
	HotspotConfigs []string
	// StepTimeout bounds each step.
	StepTimeout time.Duration
	// ExplorerTimeout bounds DiscoPoP's explorer too. Zero skips it.
	ExplorerTimeout time.Duration
	Force           bool
	// DiscoPoP is where to look for it first.
	DiscoPoP string
}

// A step's status.
const (
	Success = "success"
	Skipped = "skipped"
	Failed  = "error"
	NotRun  = "not_run"
)

// Step reports on one step.
type Step struct {
	Config          string  `json:"config,omitempty"`
	Status          string  `json:"status"`
	Reason          string  `json:"reason,omitempty"`
	Message         string  `json:"message,omitempty"`
	ElapsedTime     float64 `json:"elapsed_time,omitempty"`
	CompiledInPlace bool    `json:"compiled_in_place,omitempty"`
	LastRun         string  `json:"last_run,omitempty"`
	RunsAccumulated int     `json:"num_runs_accumulated,omitempty"`
	ReturnCode      int     `json:"returncode,omitempty"`
	Stderr          string  `json:"stderr,omitempty"`
	StderrLength    int64   `json:"stderr_length,omitempty"`
	Settings        string  `json:"settings,omitempty"`

	nextStep string
}

// Steps holds the steps that were reached.
type Steps struct {
	HotspotInstrumentation *Step   `json:"hotspot_instrumentation,omitempty"`
	HotspotProfiling       []*Step `json:"hotspot_profiling,omitempty"`
	HotspotAnalysis        *Step   `json:"hotspot_analysis,omitempty"`
	Instrumentation        *Step   `json:"instrumentation,omitempty"`
	Profiling              *Step   `json:"profiling,omitempty"`
	PatternDetection       *Step   `json:"pattern_detection,omitempty"`
	BuildRestore           *Step   `json:"build_restore,omitempty"`
}

// Report is what a gathering did, whether or not it failed.
type Report struct {
	Steps       Steps
	Suggestions int
	Warnings    []string
}

type gathering struct {
	Request
	Report
	host    script.Host
	project *project.Project
	survey  *Survey
	tools   toolchain.DiscoPoP
	// rewritten are the inputs that our builds themselves made or changed.
	rewritten map[string]bool
}

// Gather runs the steps whose results are not current. The caller holds the project's lock.
func Gather(ctx context.Context, host script.Host, p *project.Project, request Request) (Report, error) {
	g := &gathering{Request: request, host: host, project: p, rewritten: map[string]bool{}}
	g.HotspotConfigs = nil
	for _, name := range request.HotspotConfigs {
		if !slices.Contains(g.HotspotConfigs, name) {
			g.HotspotConfigs = append(g.HotspotConfigs, name)
		}
	}
	if err := g.prepare(); err != nil {
		return g.Report, err
	}
	err := g.detectHotspots(ctx)
	if err == nil {
		err = g.profile(ctx)
	}
	// Not even a cancellation may leave an instrumented build behind.
	err = errors.Join(err, g.restoreBuild(context.WithoutCancel(ctx)))
	if err == nil {
		err = g.detectPatterns(ctx)
	}
	if err != nil {
		return g.Report, err
	}
	ids, err := patch.IDs(p)
	g.Suggestions = len(ids)
	return g.Report, err
}

func (g *gathering) prepare() (err error) {
	for _, name := range append([]string{g.Config}, g.HotspotConfigs...) {
		if _, err := g.project.Config(name); err != nil {
			return err
		}
	}
	if g.survey, err = Look(g.project); err != nil {
		return err
	}
	if applied := g.survey.Patches.Applied; len(applied) > 0 {
		return fault.Newf("suggestions %s are applied, and DiscoPoP profiles only sources without them", strings.Join(applied.Strings(), ", ")).
			Next(`Call manage_patches with action "clear", then gather_data again.`)
	}
	if g.tools, err = toolchain.Find(g.DiscoPoP); err != nil {
		return err
	}
	return errors.Join(g.project.MendRuns(), mendRecords(g.project, g.survey), g.dropOldSamples())
}

// mendRecords repairs the two small files that every stage shares.
func mendRecords(p *project.Project, survey *Survey) error {
	// A sound record is left alone: its time tells patches from edits in a project that has no record of ours.
	if patches := survey.Patches; project.Exists(p.Path(patch.StoreDir)) && (patches.Unrecorded || len(patches.Notes) > 0) {
		if _, err := patches.Switch(nil); err != nil {
			return err
		}
	}
	files, err := p.Files()
	for i, id := range slices.Sorted(maps.Keys(files)) {
		if id != i+1 { // The compilers number files by their line.
			err = profile.ErrDamaged
		}
	}
	if err != nil || len(files) == 0 {
		// No result means anything without the file numbers.
		return project.RemoveAll(p.Path(string(project.HotspotStage)), p.Path(string(project.ProfilerStage)),
			p.Path(string(project.SampleStage)), p.Path(profile.FileMappingFile))
	}
	_, err = p.NumberFiles()
	return err
}

// dropOldSamples removes the results of profile_program if they are about other sources than those to be profiled now.
func (g *gathering) dropOldSamples() error {
	if g.survey.Standing(project.SampleStage).Current() {
		return nil
	}
	return project.RemoveAll(g.project.Path(string(project.SampleStage)))
}

func (g *gathering) warnf(format string, args ...any) {
	g.Warnings = append(g.Warnings, fmt.Sprintf(format, args...))
}

func (g *gathering) skipped(result string) *Step {
	return &Step{Status: Skipped, Reason: "results_are_current", LastRun: project.ModTime(g.project.Path(result)).Format(time.DateTime)}
}

func (g *gathering) canSkip(stage project.Stage, configs ...string) bool {
	return !g.Force && g.survey.reusable(stage, configs)
}

// begin clears a stage, and marks whatever appears there as unfinished.
func (g *gathering) begin(stage project.Stage) error {
	// The main result goes first, so that a half-removed stage never looks done.
	if err := project.RemoveAll(g.project.Path(mainResult[stage]), g.project.Path(string(stage))); err != nil {
		return err
	}
	return g.project.SaveRecord(stage, project.Record{})
}

// seal records a finished stage with its outputs.
func seal(p *project.Project, stage project.Stage, record project.Record, moreDirs ...string) (err error) {
	record.Complete = true
	if record.Outputs, err = outputs(p, append(moreDirs, string(stage))...); err != nil {
		return err
	}
	return p.SaveRecord(stage, record)
}

// stepOf reports on a command, named as a reader knows it.
func stepOf(name string, out *script.Outcome, nextStep string) *Step {
	step := &Step{Status: Success, ElapsedTime: math.Round(out.Wall.Seconds()*1000) / 1000}
	if out.Succeeded() {
		return step
	}
	step.fail(name+" "+out.Problem(), nextStep)
	step.ReturnCode = out.Code()
	if step.Stderr, step.StderrLength = out.Errors(); step.StderrLength <= script.TailBytes {
		step.StderrLength = 0
	}
	return step
}

func (s *Step) fail(message, nextStep string) {
	s.Status, s.Message, s.nextStep = Failed, message, nextStep
}

// failure is the error with which a failed step ends the call.
func (s *Step) failure(name string) error {
	if s.Status != Failed {
		return nil
	}
	return fault.Newf("%s: %s", name, s.Message).Next("%s", cmp.Or(s.nextStep, "Call gather_data again."))
}
