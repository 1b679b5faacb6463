package remote

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

// cutMarker ends LLVM IR that passes the backend's limit of lines.
const cutMarker = "[truncated; too many lines]"

// badOptions starts the answer of an instance whose operator forbids a flag (checkOptions in its base-compiler.ts).
const badOptions = "Bad options: "

type compileResponse struct {
	Code                                       exitCode
	TimedOut, Truncated, OkToCache, DidExecute flag
	FromCache                                  flag `json:"retreivedFromCache"` // Compiler Explorer's spelling.
	FilteredCount                              int
	ExecResult                                 any
	Stdout, Stderr                             []outputLine
	Asm                                        []assemblyLine
	Tools                                      []json.RawMessage
	OptOutput                                  []struct {
		OptType, DisplayString, Pass, Name, Function string
		DebugLoc                                     location
	}
	StackUsageOutput []struct {
		Function, Qualifier string
		BytesUsed           int
		DebugLoc            location
	}
	IrOutput struct{ Asm []struct{ Text string } }
}

// exitCode stays nil for anything but an integer, where a plain *int would read as success.
type exitCode struct{ value *int }

func (c *exitCode) UnmarshalJSON(data []byte) error {
	if code, err := strconv.Atoi(string(data)); err == nil {
		c.value = &code
	}
	return nil
}

type location struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
}

func (l location) clean() backend.Location { return backend.Pasted.Location(l.File, l.Line, l.Column) }

type assemblyLine struct {
	Text   string   `json:"text"`
	Source location `json:"source"`
	Labels []struct {
		Name, Target string
		Range        struct{ StartCol, EndCol int }
	} `json:"labels"`
}

type outputLine struct {
	Text string
	Tag  *struct {
		location
		EndLine, EndColumn, Severity int
		Text                         string
		Link                         backend.TagLink
		Flow                         []backend.FlowStep
	}
}

func (x *exchange) decodeResult(body []byte) (*backend.Result, error) {
	// Growing this slice step by step would be a request's largest use of memory.
	response := compileResponse{Asm: make([]assemblyLine, 0, bytes.Count(body, []byte(`"labels":`)))}
	mistyped, err := decode(body, &response)
	switch {
	case err != nil:
		return nil, x.incompatible("its response is not JSON")
	case response.ExecResult != nil || response.DidExecute.or(false):
		return nil, x.errorf("incompatible backend: it reports that it executed the program, which was not requested").
			Next("Stop using this backend and tell the user.")
	case response.Code.value == nil:
		return nil, x.incompatible("its response has no exit code")
	case response.crashed() && len(response.Stderr) > 0 && strings.HasPrefix(response.Stderr[0].Text, badOptions):
		return nil, x.refusedFlags(strings.TrimPrefix(response.Stderr[0].Text, badOptions))
	case response.crashed():
		return nil, x.errorf("the backend failed internally, so nothing is known about the source").
			Next("Try again or use another compiler; if it persists, tell the backend's operator.")
	}
	result := &backend.Result{
		ExitCode: *response.Code.value, TimedOut: response.TimedOut.or(false),
		Truncated: response.Truncated.value, CacheEligible: response.OkToCache.value, CacheHit: response.FromCache.value,
		Diagnostics: messages(response.Stdout, response.Stderr), Filtered: response.FilteredCount > 0,
	}
	if mistyped {
		result.Warnings = append(result.Warnings, backend.Warning{
			Code: "malformed_backend_output", Message: "Parts of the backend's response had an unexpected type and were left out.",
		})
	}
	switch {
	case mistyped && json.Unmarshal(body, new(struct{ Asm []struct{ Text string } })) != nil:
		result.NoAssembly = "the backend's listing is malformed"
	case len(response.Asm) == 1 && isPlaceholder(backend.CleanText(response.Asm[0].Text)):
		result.NoAssembly, _ = sanitize.Truncate("the backend answered "+backend.CleanText(response.Asm[0].Text), 300)
	case len(response.Asm) > 0 && response.Asm[len(response.Asm)-1].Text == cutMarker:
		result.NoAssembly = "the backend cut it short, as too large"
	default:
		result.Assembly = convert(response.Asm, assemblyLine.clean)
	}
	response.addExtras(result)
	return result, nil
}

// crashed recognizes an exception inside Compiler Explorer, which arrives as HTTP 200 with exit code -1.
func (r *compileResponse) crashed() bool {
	return *r.Code.value == -1 && r.TimedOut.value == nil && (len(r.Asm) == 0 || slices.ContainsFunc(r.Stderr, func(line outputLine) bool {
		return strings.HasPrefix(line.Text, "Internal Compiler Explorer error")
	}))
}

func isPlaceholder(text string) bool {
	text = strings.TrimSpace(text)
	return strings.HasPrefix(text, "<") && strings.HasSuffix(text, ">")
}

func (r *compileResponse) addExtras(result *backend.Result) {
	clean := backend.CleanText
	for _, o := range r.OptOutput {
		result.Remarks = append(result.Remarks, backend.Remark{
			Kind: clean(o.OptType), Pass: clean(o.Pass), Name: clean(o.Name), Function: clean(o.Function),
			Text: clean(o.DisplayString), Source: o.DebugLoc.clean(),
		})
	}
	for _, f := range r.StackUsageOutput {
		result.StackUsage = append(result.StackUsage, backend.Frame{
			Function: clean(f.Function), Qualifier: clean(f.Qualifier), Bytes: f.BytesUsed, Source: f.DebugLoc.clean(),
		})
	}
	if ir := r.IrOutput.Asm; len(ir) != 1 || !isPlaceholder(ir[0].Text) {
		for _, line := range ir {
			result.IR = append(result.IR, clean(line.Text))
		}
	}
	if slices.Contains(result.IR, cutMarker) {
		result.Warnings = append(result.Warnings, backend.Warning{Code: "ir_truncated", Message: "The backend cut the IR short. Compile less code to see its end."})
	}
	for _, raw := range r.Tools {
		result.Tools = append(result.Tools, decodeTool(raw))
	}
}

func (l assemblyLine) clean() backend.Line {
	const maxLabels = 8
	line := backend.Line{Text: backend.CleanText(l.Text), Source: l.Source.clean()}
	for _, label := range l.Labels[:min(len(l.Labels), maxLabels)] {
		line.Labels = append(line.Labels, backend.LabelUse{
			Name: sanitize.Line(label.Name), Target: sanitize.Line(label.Target), Start: label.Range.StartCol, End: label.Range.EndCol,
		})
	}
	return line
}

func decodeTool(raw json.RawMessage) backend.ToolResult {
	var tool struct {
		ID             string
		Code           exitCode
		Stdout, Stderr []outputLine
		NewSource      string
	}
	err := json.Unmarshal(raw, &tool)
	result := backend.ToolResult{
		ID: tool.ID, ExitCode: tool.Code.value, Malformed: err != nil || tool.Code.value == nil,
		Output: messages(tool.Stdout, tool.Stderr),
	}
	// The result's own timedOut speaks only of the compiler.
	result.TimedOut = !result.Malformed && *result.ExitCode != 0 && slices.ContainsFunc(tool.Stderr, func(line outputLine) bool {
		return strings.HasPrefix(line.Text, "Killed - processing time exceeded")
	})
	if tool.NewSource != "" {
		result.Rewritten = []backend.File{{Path: backend.MainFile, Content: tool.NewSource}}
	}
	return result
}

func messages(stdout, stderr []outputLine) []backend.Message {
	all := make([]backend.Message, 0, len(stdout)+len(stderr))
	for _, line := range stdout {
		all = append(all, line.message(backend.Stdout))
	}
	for _, line := range stderr {
		all = append(all, line.message(backend.Stderr))
	}
	return all
}

// message prefers the backend's tag, which can say more. The backend tags only
// the main source, and calls anything but a note or a warning an error.
func (l outputLine) message(stream string) backend.Message {
	const maxFlowSteps = 16
	message := backend.Pasted.Message(stream, l.Text)
	if l.Tag == nil {
		return message
	}
	at := l.Tag.clean()
	tag := &backend.Tag{
		File: backend.Pasted.Name(at), Line: at.Line, Column: at.Column, EndLine: l.Tag.EndLine, EndColumn: l.Tag.EndColumn,
		Severity: l.Tag.Severity, Text: backend.CleanText(l.Tag.Text),
	}
	if message.Tag != nil {
		tag.Severity = message.Tag.Severity
	}
	if address := backend.WebURL(l.Tag.Link.URL); address != "" {
		tag.Link = &backend.TagLink{Text: backend.CleanText(l.Tag.Link.Text), URL: address}
	}
	for _, step := range l.Tag.Flow[:min(len(l.Tag.Flow), maxFlowSteps)] {
		step.File, step.Text = backend.CleanText(step.File), backend.CleanText(step.Text)
		tag.Flow = append(tag.Flow, step)
	}
	message.Tag, message.At = tag, at
	return message
}
