package tools

import (
	"context"
	"encoding/json"
	"reflect"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/gather"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tools/jobs"
)

const statusRunning = "running"

// longInput is what the tools that run the program share.
type longInput struct {
	projectInput
	WaitSeconds *float64 `json:"wait_seconds,omitempty" min:"0" max:"1000000" desc:"Answer status running after this long, while the work goes on; repeat the call to wait again. 0 blocks"`
	// setsUp lets the call begin on a project that is not initialized.
	setsUp bool
}

// running describes work that goes on.
type running struct {
	Tool           string `json:"tool"`
	Progress       string `json:"progress"`
	ElapsedSeconds int    `json:"elapsed_seconds"`
}

// longOutput is a tool's own answer, or the progress of its work so far.
type longOutput[Out interface{ Failed() bool }] struct {
	finished *Out
	pending  pendingOutput
}

type pendingOutput struct {
	header
	running
	advice
}

func (o longOutput[Out]) Failed() bool { return o.finished != nil && (*o.finished).Failed() }

// Answer implements mcptool.Chooser.
func (o longOutput[Out]) Answer() any {
	if o.finished != nil {
		return o.finished
	}
	return &o.pending
}

// Usual implements mcptool.Chooser.
func (longOutput[Out]) Usual() reflect.Type { return reflect.TypeFor[Out]() }

func runningOf(status jobs.Status) running {
	return running{status.Tool, status.Progress, int(status.Elapsed.Seconds())}
}

// long runs work under the project's lock, as a job that a repeated call joins.
// arguments are those that decide the result.
func long[Out interface{ Failed() bool }](ctx context.Context, s *Service, in longInput, tool string, arguments any,
	work func(context.Context, *project.Project) (Out, error),
) (longOutput[Out], error) {
	var none longOutput[Out]
	p, err := project.Open(in.ProjectPath)
	if err == nil && !in.setsUp {
		err = p.CheckInitialized()
	}
	if err != nil {
		return none, err
	}
	key, err := json.Marshal(arguments)
	if err != nil {
		return none, err
	}
	wait := s.Wait
	if in.WaitSeconds != nil {
		wait = time.Duration(*in.WaitSeconds * float64(time.Second))
	}
	// A result that waited to be collected is of no use once the sources have been edited.
	type sealed struct {
		out     Out
		sources string
	}
	for {
		result, err := jobs.Do(ctx, &s.jobs, jobs.Key{Project: p.Root, Tool: tool, Arguments: string(key)}, wait, func(ctx context.Context) (sealed, error) {
			return locked(ctx, s, p, tool, func() (sealed, error) {
				out, err := work(ctx, p)
				return sealed{out, sourcesDigest(p)}, err
			})
		})
		if status, ok := jobs.StillRunning(err); ok {
			return longOutput[Out]{pending: pendingOutput{
				header{statusRunning, in.ProjectPath}, runningOf(status),
				advice{NextStep: "Call " + tool + " again with the same arguments, to wait for this work."},
			}}, nil
		}
		if err != nil || ctx.Err() != nil || result.sources == sourcesDigest(p) {
			return longOutput[Out]{finished: &result.out}, err
		}
	}
}

func sourcesDigest(p *project.Project) string {
	survey, err := gather.Look(p)
	if err != nil {
		return ""
	}
	return survey.Inputs.Digest()
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }
