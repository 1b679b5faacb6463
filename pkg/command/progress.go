package command

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/cppmcp/cpp-mcp/pkg/progress"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

// ShowProgress displays the reports made under the returned context on stderr:
// a line each in a log, and one line with a running clock on a terminal. Call
// stop before printing anything else.
func ShowProgress(ctx context.Context) (_ context.Context, stop func()) {
	d := &display{started: time.Now(), terminal: term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb"}
	ticking, cancel := context.WithCancel(ctx)
	if d.terminal {
		go func() {
			for ticks := time.Tick(time.Second); ticking.Err() == nil; <-ticks {
				d.show("")
			}
		}()
	}
	return progress.WithListener(ctx, d.show), func() { cancel(); d.end() }
}

type display struct {
	started  time.Time
	terminal bool

	mu      sync.Mutex
	message string
	ended   bool
}

const clearLine = "\r\x1b[K"

// show displays message, or the last one again if it is empty.
func (d *display) show(message string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if message != "" {
		d.message = sanitize.Line(message)
	}
	if d.ended || d.message == "" {
		return
	}
	seconds := int(time.Since(d.started).Seconds())
	line := fmt.Sprintf("[%d:%02d] %s", seconds/60, seconds%60, d.message)
	if !d.terminal {
		fmt.Fprintln(os.Stderr, line)
		return
	}
	// A line that wraps cannot be drawn over.
	if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 1 {
		line = fmt.Sprintf("%.*s", width-1, line)
	}
	fmt.Fprint(os.Stderr, clearLine+line)
}

func (d *display) end() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.terminal && d.message != "" && !d.ended {
		fmt.Fprint(os.Stderr, clearLine)
	}
	d.ended = true
}
