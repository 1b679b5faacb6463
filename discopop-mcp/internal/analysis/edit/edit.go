// Package edit is the form in which the analysis hands over a suggestion: a set
// of edits. A pragma is the simplest one, and a rewrite differs only in size.
package edit

import "github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"

// An Edit replaces the bytes from Begin up to End of a file, as it was analyzed.
// Lines in Text end in "\n"; they get the file's own line ends when they are applied.
type Edit struct {
	File       string
	Begin, End int
	Text       string
}

// A Kind names a transformation, such as "pragma" or "ordered_output".
type Kind string

// Pragma is a directive on one loop, with the small edits that its clauses need.
const Pragma Kind = "pragma"

// A Suggestion is applied as a whole. Its edits do not overlap, and those at one place keep their order.
type Suggestion struct {
	Kind Kind
	// Loops are those that it makes parallel or moves, the main one first.
	Loops []evidence.Place
	Edits []Edit
	// Pragma is the main directive, as it stands in Edits.
	Pragma string
	// Reason says in one sentence what it does, or why it is offered.
	Reason string
	// Assumptions are what the source cannot settle, and the generated code does not test.
	Assumptions []string
	// Costs name what it adds at run time, such as "24 atomic updates in each iteration".
	Costs []string
}
