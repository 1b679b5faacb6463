// Package daemon lets many sessions share one long-lived server, and its caches.
//
// [Serve] is the daemon. [Proxy] makes a stdio server pass its calls to a
// daemon if there is one, and run them itself otherwise. The tools run scripts,
// so each side makes sure that the other belongs to the same user.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
)

// DefaultPort is where the daemon listens unless told otherwise.
const DefaultPort = 7777

const (
	mcpPath = "/mcp"
	// drainTime is how long the answers to cancelled calls get to reach their clients.
	drainTime = 2 * time.Second
)

// Config is what a daemon and its proxies must agree on.
type Config struct {
	Port int
	// Settings is the version and every option that changes what a call does, in any fixed form.
	Settings string
}

func (c Config) address() string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(c.Port)) }

// Serve answers on loopback until ctx ends. It then cancels the running calls and waits for their clean-up.
func Serve(ctx context.Context, tools *mcptool.Server, config Config) error {
	token, err := ensureToken()
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", config.address())
	if err != nil {
		return fault.Newf("cannot start the daemon: %v", err).
			Next("Stop what listens there, or give the daemon and its clients another --daemon-port.")
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var running calls
	protocol := tools.MCP(server.WithToolHandlerMiddleware(running.track))
	events := server.NewSSEServer(protocol, server.WithMessageEndpoint("/messages/"), server.WithUseFullURLForMessageEndpoint(false))

	private := http.NewServeMux()
	private.Handle(mcpPath, server.NewStreamableHTTPServer(protocol))
	private.Handle("GET /sse", events.SSEHandler())
	private.Handle("POST /messages/", events.MessageHandler())
	web := &http.Server{
		Handler:           guard{config, token, private},
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
	}
	slog.Info("daemon listening; Ctrl+C stops it", "url", "http://"+config.address()+mcpPath, "token_file", token.file)
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err = <-failed:
		err = fmt.Errorf("the daemon stopped: %w", err)
	case <-ctx.Done():
	}
	stop()
	_ = listener.Close() // from here on, proxies run their calls themselves
	web.SetKeepAlivesEnabled(false)
	running.wait()
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
	defer cancel()
	if web.Shutdown(draining) != nil {
		_ = web.Close()
	}
	return err
}

// calls knows the running tool calls.
type calls struct {
	running sync.RWMutex // read-locked by each call
}

func (c *calls) track(next server.ToolHandlerFunc) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if !c.running.TryRLock() {
			return nil, errors.New("the daemon is stopping")
		}
		defer c.running.RUnlock()
		return next(ctx, request)
	}
}

// wait returns once no call is running, and refuses later ones.
func (c *calls) wait() { c.running.Lock() }
