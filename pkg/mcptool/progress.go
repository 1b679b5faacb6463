package mcptool

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

const (
	heartbeat = 15 * time.Second
	// mcp-go drops notifications in a burst, and does not order them with the
	// answer. A short delay spaces them, and spares quick calls altogether.
	progressDelay   = 50 * time.Millisecond
	progressBacklog = 16
)

// notifyProgress turns the reports made under the returned context into notifications.
func notifyProgress(ctx context.Context, token mcp.ProgressToken) (context.Context, func()) {
	protocol := server.ServerFromContext(ctx)
	return paceProgress(ctx, func(count int, message string) {
		// Progress is advisory: a client that cannot take it still gets the answer.
		_ = protocol.SendNotificationToClient(ctx, "notifications/progress",
			map[string]any{"progressToken": token, "progress": count, "message": message})
	})
}

// paceProgress sends each report, and repeats the last one when the work is silent.
// Nothing is sent once stop has returned.
func paceProgress(ctx context.Context, send func(count int, message string)) (_ context.Context, stop func()) {
	reports := make(chan string, progressBacklog)
	pacing, cancel := context.WithCancel(ctx)
	var sender sync.WaitGroup
	sender.Go(func() {
		last, since := "working", time.Now()
		for count := 1; ; count++ {
			var message string
			select {
			case last = <-reports:
				message, since = last, time.Now()
			case <-time.After(heartbeat - progressDelay):
				message = fmt.Sprintf("%s (%s so far)", last, time.Since(since).Round(time.Second))
			case <-pacing.Done():
				return
			}
			select {
			case <-time.After(progressDelay):
				send(count, message)
			case <-pacing.Done():
				return
			}
		}
	})
	listening := progress.WithListener(ctx, func(message string) {
		select {
		case reports <- message:
		default:
		}
	})
	return listening, func() { cancel(); sender.Wait() }
}
