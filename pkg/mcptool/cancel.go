package mcptool

import (
	"encoding/json"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
)

// openRequests knows the unanswered requests, and which of them were cancelled.
// MCP wants no response to those, but mcp-go (v1.10) writes one.
type openRequests struct {
	cancelled sync.Map // from a request's id to a bool
}

type envelope struct {
	ID     mcp.RequestId `json:"id"`
	Method string        `json:"method"`
	Params struct {
		RequestID mcp.RequestId `json:"requestId"`
	} `json:"params"`
}

// note looks at a message from the client. What is malformed is for mcp-go to refuse.
func (o *openRequests) note(message []byte) {
	var m envelope
	switch {
	case json.Unmarshal(message, &m) != nil:
	case m.Method == string(mcp.MethodNotificationCancelled):
		o.cancelled.CompareAndSwap(m.Params.RequestID.String(), false, true)
	case m.Method != "" && !m.ID.IsNil():
		o.cancelled.LoadOrStore(m.ID.String(), false)
	}
}

// answersCancelled closes the request that message responds to, if any, and reports whether it was cancelled.
func (o *openRequests) answersCancelled(message []byte) bool {
	var m envelope
	if json.Unmarshal(message, &m) != nil || m.Method != "" {
		return false
	}
	cancelled, _ := o.cancelled.LoadAndDelete(m.ID.String())
	return cancelled == true
}
