// Package progress carries "what is happening now" from long work to whoever
// started it: an MCP client, a terminal or a job's record.
package progress

import (
	"context"
	"fmt"
)

type listenerKey struct{}

// WithListener sends the reports made under the returned context to listen,
// which must be safe for concurrent use.
func WithListener(ctx context.Context, listen func(message string)) context.Context {
	return context.WithValue(ctx, listenerKey{}, listen)
}

// Reportf announces a step. Without a listener it does nothing.
func Reportf(ctx context.Context, format string, args ...any) {
	if listen, ok := ctx.Value(listenerKey{}).(func(string)); ok {
		listen(fmt.Sprintf(format, args...))
	}
}
