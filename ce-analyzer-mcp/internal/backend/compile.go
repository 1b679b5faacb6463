package backend

import "time"

// Request is one compilation, with every ID already resolved.
type Request struct {
	Configuration
	Source string
	Files  []File
	Tools  []ToolRun

	SkipAssembly, Remarks, StackUsage, IR bool

	// Unit, if set, is compiled in place of Source and Files.
	Unit *Unit `json:",omitempty"`
	// Complete asks for Result.Complete, from a backend that gets it at no further cost.
	Complete bool `json:"-"`
}

// Configuration is a compiler and how to call it.
type Configuration struct {
	CompilerID string
	Arguments  []string
	Libraries  []LibraryVersion
	Filters    Filters
}

// File is a virtual file: a name and the content that goes with it.
type File struct{ Path, Content string }

// LibraryVersion selects a library by exact IDs.
type LibraryVersion struct{ ID, Version string }

// ToolRun selects a tool.
type ToolRun struct {
	ID        string
	Arguments []string
}

// Filters shape a listing. Intel and Demangle change its spelling; each of the
// others removes the material that it names.
type Filters struct {
	CommentOnly, Demangle, Directives, Intel, Labels, LibraryCode, Trim, DebugCalls bool
}

// DefaultFilters are those of a request that sets none.
func DefaultFilters() Filters {
	return Filters{CommentOnly: true, Demangle: true, Directives: true, Intel: true, Labels: true}
}

// Result is what a compilation gave. Its text is clean: see CleanText.
type Result struct {
	ExitCode int
	TimedOut bool
	// These are nil where the backend does not say.
	Truncated, CacheEligible, CacheHit *bool

	Diagnostics []Message
	Assembly    []Line
	// NoAssembly says why Assembly is empty although the compiler may have emitted code.
	NoAssembly string
	// Complete is the listing with all that reaches the object file, whatever the filters.
	Complete []Line
	// Filtered says that the backend reports having left lines out of Assembly.
	Filtered   bool
	Remarks    []Remark
	StackUsage []Frame
	IR         []string
	Tools      []ToolResult
	Warnings   []Warning

	// Sources holds the project's files that a Unit read. It is nil if the compiler did not list them.
	Sources Sources
	// Elapsed is what compiling a Unit took, when it was last really compiled.
	Elapsed time.Duration
}

// Sources holds the text of the user's files, by their names in a Location.
type Sources map[string]string

// Succeeded reports whether the compiler ran to its end and accepted the source.
func (r *Result) Succeeded() bool { return r.ExitCode == 0 && !r.TimedOut }

// Location is a place in the sources. File is empty for the main source, and
// Line is 0 where the place is unknown.
type Location struct {
	File         string
	Line, Column int
}

// MainLine is the line in the main source, or 0 for a place elsewhere.
func (l Location) MainLine() int {
	if l.File != "" {
		return 0
	}
	return l.Line
}

// InUserFile tells the user's files, whose names are relative, from the system's.
func (l Location) InUserFile() bool { return l.Line > 0 && !isAbsolute(l.File) }

// Line is one line of filtered assembly.
type Line struct {
	Text string
	// Symbol is the mangled form of the label that the line defines, where it is known.
	Symbol string
	Source Location
	Labels []LabelUse
}

// LabelUse is an operand that names a label of the listing. Columns count from 1, and End is exclusive.
type LabelUse struct {
	Name   string `json:"name"`
	Target string `json:"target,omitempty"`
	Start  int    `json:"start_column,omitempty"`
	End    int    `json:"end_column,omitempty"`
}

// The streams that a Message can come from.
const (
	Stdout = "stdout"
	Stderr = "stderr"
)

// Message is one line that a compiler or tool printed.
type Message struct {
	Stream, Text string
	Tag          *Tag
	// At is the place that Tag names.
	At Location
}

// The severities of a Tag.
const (
	SeverityNote = iota + 1
	SeverityWarning
	SeverityError
)

// Tag is a diagnostic's place and message as fields.
type Tag struct {
	File      string     `json:"file,omitempty"`
	Line      int        `json:"line,omitempty"`
	Column    int        `json:"column,omitempty"`
	EndLine   int        `json:"end_line,omitempty"`
	EndColumn int        `json:"end_column,omitempty"`
	Severity  int        `json:"severity,omitempty"`
	Text      string     `json:"text"`
	Link      *TagLink   `json:"link,omitempty"`
	Flow      []FlowStep `json:"flow,omitempty"`
}

// TagLink points to a diagnostic's documentation.
type TagLink struct {
	Text string `json:"text"`
	URL  string `json:"url"`
}

// FlowStep is a step on the path that leads to a diagnostic.
type FlowStep struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
	Text   string `json:"text"`
}

// The kinds of a Remark.
const (
	Passed   = "Passed"
	Missed   = "Missed"
	Analysis = "Analysis"
)

// Remark is an optimization record. gcc leaves Pass, Name and Function empty.
type Remark struct {
	Kind, Pass, Name, Function, Text string
	Source                           Location
}

// Frame is a function's use of the stack. Qualifier is "static", "dynamic" or "dynamic,bounded".
type Frame struct {
	Function, Qualifier string
	Bytes               int
	Source              Location
}

// ToolResult is what one tool gave.
type ToolResult struct {
	ID string
	// ExitCode is nil if the backend's answer held none.
	ExitCode            *int
	TimedOut, Malformed bool
	Output              []Message
	// Rewritten holds the files that the tool changed, with their new content.
	Rewritten []File
}
