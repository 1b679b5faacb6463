// Package backend defines what the tools need from whatever compiles for them:
// Compiler Explorer over REST, or this machine's compilers.
package backend

import (
	"context"
	"errors"
)

// ErrTooLarge is the cause of an error about a response that passes the size limit.
var ErrTooLarge = errors.New("response too large")

// MainFile is the name under which every backend compiles the main source.
const MainFile = "example.cpp"

// Backend lists what it offers and compiles. It never runs the compiled program.
// An error that a caller may read is a *fault.Error.
type Backend interface {
	Compilers(ctx context.Context) ([]Compiler, error)
	Libraries(ctx context.Context) ([]Library, error)
	Tools(ctx context.Context) ([]Tool, error)
	// Compile reports a compiler's failure or timeout in the Result, not as an error.
	Compile(ctx context.Context, request Request) (*Result, error)
	// Fingerprint is a SHA-256 that is equal for equal requests.
	Fingerprint(request Request) string
}

// Site is what only a Compiler Explorer instance has.
type Site interface {
	CreateLink(ctx context.Context, source string, panes []Configuration) (Link, error)
	ReadLink(ctx context.Context, id string) (StoredLink, error)
	Opcode(ctx context.Context, instructionSet, opcode string) (OpcodeDoc, error)
}

// Compiler is a catalogue entry, as the backend describes it.
type Compiler struct {
	ID, Name string
	// Version is empty on an instance whose operator configured none.
	Version string
	// Banner is the first line that the compiler prints for --version.
	Banner         string
	Type           string
	Categories     []string
	Group          string
	GroupName      string
	ReleaseTrack   string
	InstructionSet string
	// Host marks a compiler for this machine, whatever its instruction set.
	Host bool
	// Irregular marks a nightly, emulated or interpreted compiler, or a version that is no release number.
	Irregular bool
	Hidden    bool
	// These are nil where the backend does not say.
	SupportsRemarks, SupportsStackUsage, SupportsIR *bool
	Tools                                           []string
	// Libraries holds "id" or "id.version" entries. Empty means that all are allowed.
	Libraries []string
}

// Library is one version of a library.
type Library struct {
	ID, Name, Description, URL      string
	VersionID, Version, VersionName string
}

// Tool is a program that the backend can run beside the compiler.
type Tool struct{ ID, Name, Kind string }

// Link is a stored shortlink.
type Link struct {
	ID, URL string
	// Proxied says that the backend named another origin than the configured one, which URL uses.
	Proxied bool
}

// StoredLink is the part of a shortlink's state that may be shown.
type StoredLink struct {
	Link
	Sessions []Session
	HasTrees bool
	// Warnings name what was left out.
	Warnings []Warning
}

// Session is one C++ editor of a shortlink. Its ID is a number, a string or nil.
type Session struct {
	ID     any
	Source string
	Panes  []Pane
}

// Pane is a stored compiler configuration, which may no longer resolve.
type Pane struct {
	CompilerID, Options string
	Libraries           []LibraryVersion
	Filters             Filters
}

// OpcodeDoc is an instruction's documentation, not yet sanitized.
type OpcodeDoc struct {
	Tooltip string `json:"tooltip"`
	HTML    string `json:"html"`
	URL     string `json:"url"`
}

// Warning is a limit of an answer that its reader should know about.
type Warning struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}
