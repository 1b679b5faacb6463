package remote

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/url"
	"strings"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// The fields of a request stand in the order of their JSON names, which makes
// its encoding canonical. Those that nothing sets are the ones that could run
// the program, build a binary or store the source: they are always sent, as
// false or empty.
type compilePayload struct {
	AllowStoreCodeDebug bool           `json:"allowStoreCodeDebug"`
	Files               []fileField    `json:"files"`
	Lang                string         `json:"lang"`
	Options             compileOptions `json:"options"`
	Source              string         `json:"source"`
}

type fileField struct {
	Contents string `json:"contents"`
	Filename string `json:"filename"`
}

type compileOptions struct {
	CompilerOptions   outputOptions `json:"compilerOptions"`
	ExecuteParameters struct {
		Args         [0]string `json:"args"`
		RuntimeTools [0]string `json:"runtimeTools"`
		Stdin        string    `json:"stdin"`
	} `json:"executeParameters"`
	Filters       filterFields   `json:"filters"`
	Libraries     []libraryField `json:"libraries"`
	Tools         []toolField    `json:"tools"`
	UserArguments string         `json:"userArguments"`
}

type outputOptions struct {
	ExecutorRequest       bool       `json:"executorRequest"`
	Overrides             [0]string  `json:"overrides"`
	ProduceIR             *irOptions `json:"produceIr,omitempty"`
	ProduceOptInfo        bool       `json:"produceOptInfo"`
	ProduceStackUsageInfo bool       `json:"produceStackUsageInfo,omitempty"`
	SkipAsm               bool       `json:"skipAsm"`
	SkipPopArgs           bool       `json:"skipPopArgs"`
}

type irOptions struct {
	Demangle            bool `json:"demangle"`
	FilterAttributes    bool `json:"filterAttributes"`
	FilterComments      bool `json:"filterComments"`
	FilterDebugInfo     bool `json:"filterDebugInfo"`
	FilterIRMetadata    bool `json:"filterIRMetadata"`
	NoDiscardValueNames bool `json:"noDiscardValueNames"`
}

type filterFields struct {
	Binary       bool `json:"binary"`
	BinaryObject bool `json:"binaryObject"`
	CommentOnly  bool `json:"commentOnly"`
	DebugCalls   bool `json:"debugCalls"`
	Demangle     bool `json:"demangle"`
	Directives   bool `json:"directives"`
	Execute      bool `json:"execute"`
	Intel        bool `json:"intel"`
	Labels       bool `json:"labels"`
	LibraryCode  bool `json:"libraryCode"`
	Trim         bool `json:"trim"`
}

type libraryField struct {
	ID      string `json:"id"`
	Version string `json:"version"`
}

type toolField struct {
	Args  string `json:"args"`
	ID    string `json:"id"`
	Stdin string `json:"stdin"`
}

func newFilterFields(f backend.Filters) filterFields {
	return filterFields{
		CommentOnly: f.CommentOnly, DebugCalls: f.DebugCalls, Demangle: f.Demangle, Directives: f.Directives,
		Intel: f.Intel, Labels: f.Labels, LibraryCode: f.LibraryCode, Trim: f.Trim,
	}
}

func encodeRequest(request backend.Request) []byte {
	options := compileOptions{
		CompilerOptions: outputOptions{
			ProduceOptInfo: request.Remarks, ProduceStackUsageInfo: request.StackUsage, SkipAsm: request.SkipAssembly, SkipPopArgs: true,
		},
		Filters:       newFilterFields(request.Filters),
		Libraries:     convert(request.Libraries, func(l backend.LibraryVersion) libraryField { return libraryField(l) }),
		UserArguments: backend.JoinArguments(request.Arguments),
		Tools: convert(request.Tools, func(t backend.ToolRun) toolField {
			return toolField{ID: t.ID, Args: backend.JoinArguments(t.Arguments)}
		}),
	}
	if request.IR {
		options.CompilerOptions.ProduceIR = &irOptions{
			Demangle: request.Filters.Demangle, FilterAttributes: true, FilterComments: true,
			FilterDebugInfo: true, FilterIRMetadata: true, NoDiscardValueNames: true,
		}
	}
	return encode(compilePayload{
		Files: convert(request.Files, func(f backend.File) fileField { return fileField{Contents: f.Content, Filename: f.Path} }),
		Lang:  language, Options: options, Source: request.Source,
	})
}

// convert never returns nil, which would be sent as null.
func convert[T, U any](items []T, to func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = to(item)
	}
	return converted
}

func encode(payload any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(payload); err != nil {
		panic(err) // Payloads hold only strings, numbers and booleans.
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// Fingerprint hashes the canonical JSON of the compiler's ID and the payload.
func (c *Client) Fingerprint(request backend.Request) string {
	return fingerprint(request.CompilerID, encodeRequest(request))
}

func fingerprint(compilerID string, payload []byte) string {
	sum := sha256.Sum256(bytes.Join([][]byte{[]byte(`{"compiler":"` + compilerID + `","payload":`), []byte("}")}, payload))
	return hex.EncodeToString(sum[:])
}

// Compile sends one compile-only request.
func (c *Client) Compile(ctx context.Context, request backend.Request) (*backend.Result, error) {
	x := &exchange{via: c.compiles, endpoint: "api/compiler/" + url.PathEscape(request.CompilerID) + "/compile", body: encodeRequest(request)}
	x.fingerprint = fingerprint(request.CompilerID, x.body)
	body, err := c.do(ctx, x)
	if problem, ok := fault.From(err); ok && errors.Is(err, backend.ErrTooLarge) {
		return nil, problem.Next("Set filters.library_code to true to leave out the functions of libraries, or optimize with -O2.")
	} else if ok && errors.Is(err, errNotFound) {
		return nil, problem.Next("The backend no longer has this compiler. Choose another with search_compilers.")
	} else if err != nil {
		return nil, err
	}
	result, err := x.decodeResult(body)
	if err == nil {
		mendFrameNames(result.StackUsage, request.Source)
	}
	return result, err
}

// mendFrameNames undoes a fault of Compiler Explorer, which cuts gcc's names at
// their last colon: "f(std::string)" arrives as "string)". The source line has the name.
func mendFrameNames(frames []backend.Frame, source string) {
	if len(frames) == 0 {
		return
	}
	lines := strings.Split(source, "\n")
	for i, frame := range frames {
		name, line := frame.Function, frame.Source.MainLine()
		cut := strings.Count(name, ")") > strings.Count(name, "(") || strings.Count(name, "]") > strings.Count(name, "[")
		if cut && line > 0 && line <= len(lines) {
			head, _, _ := strings.Cut(lines[line-1], "{")
			frames[i].Function = strings.TrimSpace(backend.CleanText(head))
		}
	}
}
