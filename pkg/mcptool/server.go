package mcptool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

const defaultMaxRequestBytes = 4 << 20

// Server is a set of tools and prompts, and the policy for calling them.
type Server struct {
	Name         string
	Version      string
	Instructions string
	Tools        []Tool
	Prompts      []Prompt
	Leniency     Leniency
	// OutputSchemas adds each answer's top-level fields to tools/list.
	OutputSchemas bool
	// MaxRequestBytes bounds one message on stdio. Zero means 4 MiB.
	MaxRequestBytes int
	// ErrorAnswer turns an error into the value that is sent as JSON. Without it,
	// a [fault.Error] is sent as plain text and any other error is only logged.
	ErrorAnswer func(error) any
	// Observe, if set, is told of each call, and its result is told of the answer.
	Observe func(tool string, arguments []byte) (answered func(Answer))
	// Logger gets what the caller is not told. Nil means slog's default.
	Logger *slog.Logger
}

// Answer is the outcome of one call.
type Answer struct {
	Text string
	// Structured says that Text is the JSON of the tool's output type.
	Structured bool
	IsError    bool
}

// Call runs one tool with its arguments as a JSON object.
func (s *Server) Call(ctx context.Context, name string, arguments []byte) (answer Answer) {
	if s.Observe != nil {
		answered := s.Observe(name, arguments)
		defer func() { answered(answer) }()
	}
	answer, err := s.call(ctx, name, arguments)
	if err != nil {
		return Answer{Text: s.errorText(name, err), IsError: true}
	}
	return answer
}

func (s *Server) call(ctx context.Context, name string, arguments []byte) (answer Answer, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.logger().Error("tool panicked", "tool", name, "stack", string(debug.Stack()))
			err = fault.Newf("%s hit a bug in %s", name, s.Name).Next("Report it with the server's stderr.")
		}
	}()
	// A call that was cancelled while it was queued still arrives here.
	if err := ctx.Err(); err != nil {
		return Answer{}, err
	}
	tool, err := s.find(name)
	if err != nil {
		return Answer{}, err
	}
	if arguments, err = conform(tool.Input, arguments, s.Leniency); err != nil {
		return Answer{}, err
	}
	out, err := tool.run(ctx, arguments)
	if err != nil {
		return Answer{}, err
	}
	text, err := encodeAnswer(out)
	failer, canFail := out.(Failer)
	return Answer{Text: string(text), Structured: true, IsError: canFail && failer.Failed()}, err
}

func (s *Server) find(name string) (Tool, error) {
	if i := slices.IndexFunc(s.Tools, func(t Tool) bool { return t.Name == name }); i >= 0 {
		return s.Tools[i], nil
	}
	names := make([]string, len(s.Tools))
	for i, tool := range s.Tools {
		names[i] = tool.Name
	}
	if !fieldName.MatchString(name) {
		name = "of that name"
	}
	return Tool{}, fault.Newf("unknown tool %s", name).Next("Call one of: %s.", strings.Join(names, ", "))
}

// ErrorResult answers request with err, as its tool would have. It is for middleware.
func (s *Server) ErrorResult(request mcp.CallToolRequest, err error) *mcp.CallToolResult {
	return mcp.NewToolResultError(s.errorText(ToolName(request), err))
}

func (s *Server) errorText(tool string, err error) string {
	safe, isSafe := fault.From(err)
	if !isSafe && errors.Is(err, context.Canceled) {
		safe, isSafe = fault.Newf("the call was cancelled").Next("Call again to repeat it."), true
		err = safe
	}
	if s.ErrorAnswer != nil {
		if text, err := marshal(s.ErrorAnswer(err)); err == nil {
			return string(text)
		}
	}
	if isSafe {
		return safe.Error()
	}
	s.logger().Error("tool failed", "tool", tool, "error", err)
	return fmt.Sprintf("%s failed unexpectedly. Try again; the server's stderr has the cause.", tool)
}

func (s *Server) logger() *slog.Logger {
	if s.Logger != nil {
		return s.Logger
	}
	return slog.Default()
}

// unknownTool stands in a request's arguments for a name that no tool has.
type unknownTool string

// MCP returns the protocol server, for any transport.
func (s *Server) MCP(options ...server.ServerOption) *server.MCPServer {
	// mcp-go answers an unknown name with a protocol error, which many clients
	// hide from the model. Route it to a real handler, which lists the tools.
	hooks := &server.Hooks{}
	hooks.AddBeforeCallTool(func(_ context.Context, _ any, request *mcp.CallToolRequest) {
		if _, err := s.find(request.Params.Name); err != nil {
			request.Params.Name, request.Params.Arguments = s.Tools[0].Name, unknownTool(request.Params.Name)
		}
	})
	protocol := server.NewMCPServer(s.Name, s.Version, append([]server.ServerOption{
		server.WithToolCapabilities(false), server.WithInstructions(s.Instructions), server.WithHooks(hooks),
	}, options...)...)
	for _, tool := range s.Tools {
		protocol.AddTool(s.describe(tool), s.handle)
	}
	for _, prompt := range s.Prompts {
		protocol.AddPrompt(prompt.describe(), prompt.handle)
	}
	return protocol
}

// ToolName is the name that the client sent. Middleware must use it, since a
// request for an unknown tool arrives under a known one's name.
func ToolName(request mcp.CallToolRequest) string {
	if name, ok := request.Params.Arguments.(unknownTool); ok {
		return string(name)
	}
	return request.Params.Name
}

func (s *Server) describe(tool Tool) mcp.Tool {
	described := mcp.Tool{
		Name: tool.Name, Description: tool.Description, RawInputSchema: mustMarshal(tool.Input),
		Annotations: mcp.ToolAnnotation{
			ReadOnlyHint: &tool.ReadOnly, DestructiveHint: &tool.Destructive,
			IdempotentHint: &tool.Idempotent, OpenWorldHint: &tool.OpenWorld,
		},
	}
	if s.OutputSchemas {
		described.RawOutputSchema = mustMarshal(tool.Output())
	}
	return described
}

func mustMarshal(schema *Schema) json.RawMessage {
	text, err := marshal(schema)
	if err != nil {
		panic(err)
	}
	return text
}

func (s *Server) handle(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	arguments := []byte(request.Params.RawArguments)
	if arguments == nil { // An in-process client sends Go values.
		var err error
		if arguments, err = json.Marshal(request.Params.Arguments); err != nil {
			return nil, err
		}
	}
	if meta := request.Params.Meta; meta != nil && meta.ProgressToken != nil {
		var stop func()
		ctx, stop = notifyProgress(ctx, meta.ProgressToken)
		defer stop()
	}
	answer := s.Call(ctx, ToolName(request), arguments)
	result := mcp.NewToolResultText(answer.Text)
	result.IsError = answer.IsError
	if answer.Structured {
		result.RawStructuredContent = json.RawMessage(answer.Text)
	}
	return result, nil
}
