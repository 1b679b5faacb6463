package mcptool

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"regexp"
	"sync"
	"syscall"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// With mcp-go's five workers, five calls that wait for a lock would hold back all others.
const workers = 100

// WithSignals returns a context that ends on SIGINT, SIGTERM and SIGHUP. A write
// to a closed pipe becomes an error, so that it cannot kill a clean-up.
func WithSignals(ctx context.Context) (context.Context, context.CancelFunc) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}

// ServeStdio serves until input ends, a signal arrives or the client stops
// reading. It then cancels the running calls and waits for their clean-up.
func (s *Server) ServeStdio(ctx context.Context, options ...server.ServerOption) error {
	ctx, stop := WithSignals(ctx)
	defer stop()
	limit := s.MaxRequestBytes
	if limit == 0 {
		limit = defaultMaxRequestBytes
	}
	out := &clientWriter{to: os.Stdout, gone: stop}
	transport := server.NewStdioServer(s.MCP(options...))
	server.WithWorkerPoolSize(workers)(transport)
	transport.SetErrorLogger(slog.NewLogLogger(s.logger().Handler(), slog.LevelDebug))
	in := &requestReader{from: bufio.NewReaderSize(os.Stdin, 64<<10), limit: limit, refusals: out, open: &out.open}
	err := transport.Listen(ctx, in, out)
	if ctx.Err() != nil {
		return nil // Being told to stop is no failure.
	}
	return err
}

// clientWriter keeps messages whole, and notices a dead client.
type clientWriter struct {
	mu   sync.Mutex
	to   io.Writer
	gone func()
	open openRequests
}

func (w *clientWriter) Write(message []byte) (int, error) {
	if w.open.answersCancelled(message) {
		return len(message), nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	n, err := w.to.Write(message)
	if err != nil {
		w.gone()
	}
	return n, err
}

// requestReader passes on lines up to a limit, and refuses longer ones without keeping them.
type requestReader struct {
	from     *bufio.Reader
	limit    int
	refusals io.Writer
	open     *openRequests
	pending  []byte
	err      error
}

func (r *requestReader) Read(p []byte) (int, error) {
	for len(r.pending) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.pending, r.err = r.nextLine()
		r.open.note(r.pending)
	}
	n := copy(p, r.pending)
	r.pending = r.pending[n:]
	return n, nil
}

// Clients write the id either before the parameters or last.
var (
	leadingID  = regexp.MustCompile(`^\s*\{[^{]*?"id"\s*:\s*(-?\d+|"[\w.:-]*")`)
	trailingID = regexp.MustCompile(`"id"\s*:\s*(-?\d+|"[\w.:-]*")[^{}]*\}\s*$`)
)

func (r *requestReader) nextLine() ([]byte, error) {
	const edge = 256
	var line, tail []byte
	for size := 0; ; {
		chunk, err := r.from.ReadSlice('\n')
		if size += len(chunk); size <= r.limit || line == nil {
			line = append(line, chunk...)
		}
		tail = append(tail[max(0, len(tail)-edge):], chunk[max(0, len(chunk)-edge):]...)
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case size > r.limit:
			r.refuse(line[:min(edge, len(line))], tail)
			return nil, err
		case len(bytes.TrimSpace(line)) == 0:
			return nil, err
		}
		return line, err
	}
}

func (r *requestReader) refuse(head, tail []byte) {
	id := []byte("null")
	if match := leadingID.FindSubmatch(head); match != nil {
		id = match[1]
	} else if match := trailingID.FindSubmatch(tail); match != nil {
		id = match[1]
	}
	// A failed write has already stopped the server.
	_, _ = fmt.Fprintf(r.refusals,
		`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":"the request is over %d bytes. Send less in one call."}}`+"\n",
		id, mcp.INVALID_REQUEST, r.limit)
}
