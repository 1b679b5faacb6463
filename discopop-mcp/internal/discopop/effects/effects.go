// Package effects tells what a function reads and writes outside itself, callees included.
//
// What happened comes from the dynamic dependences and their call paths, and what
// each access means from the syntax tree. The explorer's export holds the same,
// but loses calls into other files, calls more than five deep, and whole
// functions. It is used only for a function whose source is no longer at hand.
package effects

import (
	"sync"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

// Access says what is done to the data. The order is the rank.
type Access uint8

// The accesses. Only a reference in the code, such as taking an address, can be Unknown.
const (
	Write Access = iota
	Read
	Unknown
)

func (a Access) String() string { return [...]string{"write", "read", "unknown"}[a] }

// Kind says how the data is reached. The order is the rank.
type Kind uint8

// The kinds.
const (
	Global Kind = iota // static locals and static members too
	Parameter
	Other
)

func (k Kind) String() string { return [...]string{"global", "parameter", "other"}[k] }

// Coverage says how completely a function's calls could be followed.
type Coverage string

// The coverages. With any but Executed, an absent effect is unknown.
const (
	Executed    Coverage = "executed"
	Partial     Coverage = "partial"
	Untracked   Coverage = "untracked" // it ran, but only through pointers or from library code
	NotExecuted Coverage = "not_executed"
)

// An Effect is one kind of access to the data of one name.
type Effect struct {
	Name           string
	Kind           Kind
	Access         Access
	Static         bool // it is in the code, but was not observed
	ThroughPointer bool
	Sites          []Site   // the function's own first, then those in its file
	OutsideNames   []string // what the data is called outside the function
}

// A Site is a line that makes an access.
type Site struct {
	profile.Location
	Via    []string // the calls that lead there; empty in the function itself
	Member string   // the member accessed, if the data is a struct
}

// A Result is all that is known about one function. Callers share it, so none may change it.
type Result struct {
	Coverage Coverage
	// Gaps names what made the coverage partial.
	Gaps []string
	// Pure is nil if the profile cannot tell.
	Pure            *bool
	PerformsFileIO  bool
	UnprofiledCalls []string
	// Unattributed counts the accesses of which it is not known whether the caller can see them.
	Unattributed int
	// WithoutFacts names the functions involved whose code is not fully known.
	WithoutFacts []string
	// Recursive is set if a site's Via has a function that calls itself.
	Recursive bool
	Effects   []Effect
}

// An Index answers for the functions of one profile. It is safe for concurrent use.
type Index struct {
	functions []*Function // by file and line
	bySyntax  map[*syntax.Function]*Function
	byFile    map[int][]*Function
	// globals has the variables that are known only by name.
	globals      map[string]*syntax.Var
	instructions *profile.Instructions

	mu      sync.Mutex
	results map[*Function]*Result
}

// Load indexes the profile in a .discopop directory. program may lack any function.
func Load(dir string, program *syntax.Program) (*Index, error) {
	export, err := profile.LoadExport(dir)
	if record := (&project.Project{Dir: dir}).Record(project.ExplorerStage); record != nil && record.Failure != "" {
		export, err = &profile.Export{}, nil // The explorer was skipped or cut off, and the syntax trees must do.
	}
	if err != nil {
		return nil, err
	}
	x := &Index{
		bySyntax: map[*syntax.Function]*Function{}, byFile: map[int][]*Function{},
		globals: map[string]*syntax.Var{}, results: map[*Function]*Result{},
	}
	if x.instructions, err = profile.LoadInstructions(dir); err != nil {
		return nil, err
	}
	graph, err := x.loadFunctions(dir)
	if err != nil {
		return nil, err
	}
	x.attachSyntax(program)
	x.attachFacts(export, graph)
	if err := x.loadAccesses(dir, graph); err != nil {
		return nil, err
	}
	return x, nil
}

// Of returns the side effects of one of the index's functions.
func (x *Index) Of(f *Function) *Result {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.results[f] == nil {
		x.results[f] = newQuery(x, f).run()
	}
	return x.results[f]
}
