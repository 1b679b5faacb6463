package mcptool

import (
	"context"
	"fmt"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// Prompt is a ready-made request that a client offers its user.
type Prompt struct {
	Name        string
	Description string
	Arguments   []PromptArgument
	// Template is the request, with {name} where an argument goes.
	Template string
}

// PromptArgument is required unless it has a default.
type PromptArgument struct {
	Name        string
	Description string
	Default     string
}

func (p Prompt) describe() mcp.Prompt {
	described := mcp.Prompt{Name: p.Name, Description: p.Description}
	for _, argument := range p.Arguments {
		described.Arguments = append(described.Arguments,
			mcp.PromptArgument{Name: argument.Name, Description: argument.Description, Required: argument.Default == ""})
	}
	return described
}

// invalidParams is the error that MCP prescribes for a missing argument of a prompt.
type invalidParams string

func (e invalidParams) Error() string { return string(e) }

func (e invalidParams) JSONRPCError() mcp.JSONRPCError {
	return mcp.JSONRPCError{Error: mcp.NewJSONRPCErrorDetails(mcp.INVALID_PARAMS, string(e), nil)}
}

func (p Prompt) handle(_ context.Context, request mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	var replacements []string
	for _, argument := range p.Arguments {
		value := request.Params.Arguments[argument.Name]
		if value == "" {
			value = argument.Default
		}
		if value == "" {
			return nil, server.NewHandlerError(invalidParams(fmt.Sprintf("prompt %s needs the argument %s", p.Name, argument.Name)))
		}
		replacements = append(replacements, "{"+argument.Name+"}", value)
	}
	text := strings.NewReplacer(replacements...).Replace(p.Template)
	return mcp.NewGetPromptResult(p.Description,
		[]mcp.PromptMessage{mcp.NewPromptMessage(mcp.RoleUser, mcp.NewTextContent(text))}), nil
}
