// Package tools is discopop-mcp's tools, one to a file. Each checks its input,
// calls a package that knows nothing of MCP, and shapes the answer.
package tools

import (
	"context"
	_ "embed"
	"errors"
	"log/slog"
	"syscall"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/gather"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tools/jobs"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

// ServerName is the Python server's, which clients' entries and permissions already use.
const ServerName = "discopop_mcp_server"

//go:embed instructions.md
var instructions string

// Options are the operator's choices.
type Options struct {
	Host script.Host
	// DiscoPoP is where to look for it first.
	DiscoPoP string
	// AnalysisOnly hides the tools that set a project up.
	AnalysisOnly bool
	// Wait is the default of wait_seconds. Zero blocks.
	Wait time.Duration
}

// Service is the state that the tools share.
type Service struct {
	Options
	jobs    jobs.Board
	queries queryCaches
}

// Server returns the tools, in the order of their use.
func (s *Service) Server() *mcptool.Server {
	all := []mcptool.Tool{s.profileTool()}
	if !s.AnalysisOnly {
		all = append(all, s.initializeTool(), s.setCompileScriptTool(), s.createConfigurationTool(), s.deleteConfigurationTool())
	}
	all = append(all,
		s.configurationsTool(),
		s.statusTool(),
		s.gatherTool(),
		s.hotspotsTool(),
		s.patchesTool(),
		s.explainTool(),
		s.dependenciesTool(),
		s.sideEffectsTool(),
		s.tuneTool(),
		s.verifyTool(),
		s.managePatchesTool(),
		s.executionResultsTool(),
	)
	return &mcptool.Server{
		Name: ServerName, Instructions: instructions, Tools: all, Prompts: prompts,
		Leniency: mcptool.Lenient, ErrorAnswer: errorAnswer, Observe: logCall,
	}
}

// Close cancels the work that outlived its calls, and waits for its clean-up.
func (s *Service) Close() { s.jobs.Close() }

// projectInput starts every tool's input.
type projectInput struct {
	ProjectPath string `json:"project_path" desc:"Absolute path of the project's root"`
}

// An answer's status.
const (
	statusSuccess = "success"
	statusPartial = "partial"
	statusError   = "error"
)

// header starts every tool's output.
type header struct {
	Status      string `json:"status"`
	ProjectPath string `json:"project_path"`
}

// Failed sets MCP's isError.
func (h header) Failed() bool { return h.Status == statusError }

func (in projectInput) success() header { return header{statusSuccess, in.ProjectPath} }

// advice is how any answer says what went wrong and what to do.
type advice struct {
	Message  string `json:"message,omitempty"`
	NextStep string `json:"next_step,omitempty"`
}

// adviceFor shows every error: this server works on its caller's own files.
func adviceFor(err error) advice {
	if known, ok := fault.From(err); ok {
		return advice{known.Message, known.NextStep}
	}
	message, _ := sanitize.Truncate(sanitize.Text(err.Error()), 1500)
	switch {
	case errors.Is(err, context.Canceled):
		return advice{"the call was cancelled", "Call again to go on from the steps that finished."}
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return advice{"the disk is full: " + message, "Free some space, then call again."}
	}
	return advice{message, "Fix that, then call again."}
}

func errorAnswer(err error) any {
	return struct {
		Status string `json:"status"`
		advice
	}{statusError, adviceFor(err)}
}

// open returns a project for reading. It first waits for a cancelled call's clean-up,
// and repairs what a killed call left, unless another call is at work there.
func (s *Service) open(ctx context.Context, in projectInput) (*project.Project, error) {
	p, err := project.Open(in.ProjectPath)
	if err != nil {
		return nil, err
	}
	if s.jobs.AwaitCleanUp(ctx, p.Root); !gather.NeedsRepair(p) {
		return p, nil
	}
	if unlock, err := p.TryLock("a repair"); err == nil {
		defer s.release(p, unlock)
		if err := gather.Repair(ctx, s.Host, p); err != nil {
			slog.Warn("the project could not be repaired", "error", err)
		}
	}
	return p, nil
}

// locked runs work while no other call, of any server, changes the project.
func locked[T any](ctx context.Context, s *Service, p *project.Project, tool string, work func() (T, error)) (result T, err error) {
	unlock, err := p.Lock(ctx, tool)
	if err != nil {
		return result, err
	}
	defer s.release(p, unlock)
	s.jobs.Forget(p.Root)
	if err := gather.Repair(ctx, s.Host, p); err != nil {
		return result, err
	}
	return work()
}

// changing opens an initialized project, and runs work under its lock.
func changing[T any](ctx context.Context, s *Service, in projectInput, tool string, work func(*project.Project) (T, error)) (result T, err error) {
	p, err := project.Open(in.ProjectPath)
	if err == nil {
		err = p.CheckInitialized()
	}
	if err != nil {
		return result, err
	}
	return locked(ctx, s, p, tool, func() (T, error) { return work(p) })
}

func (*Service) release(p *project.Project, unlock func()) {
	if err := project.RemoveAll(p.Scratch()); err != nil {
		slog.Warn("scratch files were left for the next call", "error", err)
	}
	unlock()
}
