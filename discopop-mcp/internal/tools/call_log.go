package tools

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

const (
	maxLogBytes     = 1 << 20
	maxLogLineBytes = 1000
)

// logCall notes a call and its answer on stderr, and in the project's own log.
func logCall(tool string, arguments []byte) func(mcptool.Answer) {
	tool = logText(tool)
	slog.Info("→ Incoming call: " + tool)
	slog.Debug("Arguments", "json", arguments)
	var in projectInput
	_ = json.Unmarshal(arguments, &in) // Without a project there is only stderr.
	appendToLog(in, "→ Incoming call: "+tool+" "+logText(string(arguments)))
	return func(answer mcptool.Answer) {
		slog.Info("← Outgoing response: " + tool)
		slog.Debug("Response", "json", answer.Text)
		appendToLog(in, "← Outgoing response: "+tool+" "+logText(answer.Text))
	}
}

func logText(text string) string {
	short, _ := sanitize.Truncate(text, maxLogLineBytes)
	return sanitize.Line(short)
}

// appendToLog never fails a call, and never creates .discopop.
func appendToLog(in projectInput, line string) {
	p, err := project.Open(in.ProjectPath)
	if err != nil || !project.Exists(p.Dir) || os.MkdirAll(p.Private(), 0o755) != nil {
		return
	}
	path := p.Private("log.txt")
	if info, err := os.Stat(path); err == nil && info.Size() > maxLogBytes {
		_ = os.Rename(path, path+".1")
	}
	if file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644); err == nil {
		defer file.Close()
		fmt.Fprintln(file, time.Now().Format(time.DateTime), line)
	}
}
