// Package fault marks errors whose text is written for the caller of a tool.
//
//	return fault.Newf("no configuration named %q", name).Next("Call get_configurations.")
//
// Any other error may hold source code, a token or a URL, so a server decides
// for itself whether to show it.
package fault

import (
	"errors"
	"fmt"
)

// Error says what went wrong and what to do about it. Both texts are safe to show.
type Error struct {
	Message  string
	NextStep string
	cause    error
}

// Newf formats a message. Its arguments must be safe to show too.
func Newf(format string, args ...any) *Error {
	return &Error{Message: fmt.Sprintf(format, args...)}
}

// Next returns a copy that names the caller's next step.
func (e *Error) Next(format string, args ...any) *Error {
	next := *e
	next.NextStep = fmt.Sprintf(format, args...)
	return &next
}

// Because returns a copy that keeps cause for errors.Is and for logs, outside its text.
func (e *Error) Because(cause error) *Error {
	caused := *e
	caused.cause = cause
	return &caused
}

func (e *Error) Error() string {
	if e.NextStep == "" {
		return e.Message
	}
	return e.Message + ". " + e.NextStep
}

func (e *Error) Unwrap() error { return e.cause }

// From returns the first Error in err's chain.
func From(err error) (*Error, bool) { return errors.AsType[*Error](err) }
