package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
)

// silenceLimit is three heartbeats. A daemon that is silent for longer is frozen, as after Ctrl+Z.
const silenceLimit = 45 * time.Second

// Proxy returns the option that sends a server's calls to the daemon. The first
// call looks for one. If there is none, or once it is lost, calls run inline.
func Proxy(tools *mcptool.Server, config Config) server.ServerOption {
	p := &proxy{tools: tools, config: config, silenceLimit: silenceLimit}
	return server.WithToolHandlerMiddleware(p.route)
}

type proxy struct {
	tools        *mcptool.Server
	config       Config
	silenceLimit time.Duration

	first  sync.Once
	daemon atomic.Pointer[client.Client] // nil when calls run inline
	lastID atomic.Int64
	relays sync.Map // from a progress token of ours to the func(map[string]any) of its call
}

func (p *proxy) route(inline server.ToolHandlerFunc) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		p.first.Do(func() {
			if err := p.connect(context.WithoutCancel(ctx)); err != nil {
				p.goInline(err)
			}
		})
		daemon := p.daemon.Load()
		if daemon == nil || ctx.Err() != nil {
			return inline(ctx, request)
		}
		result, err := p.forward(ctx, daemon, request)
		switch {
		case err == nil:
			return result, nil
		case ctx.Err() != nil:
			return p.tools.ErrorResult(request, ctx.Err()), nil //nolint:nilerr // MCP reports a tool's failure as a result.
		}
		p.goInline(err)
		if errors.Is(err, errNotSent) {
			return inline(ctx, request)
		}
		// The work may have begun, so repeating it is the caller's decision.
		return p.tools.ErrorResult(request, fault.Newf("the daemon was lost during this call, which may be partly done").
			Next("Call again: from now on this server runs its calls itself.")), nil
	}
}

func (p *proxy) goInline(reason error) {
	p.daemon.Store(nil)
	level := slog.LevelWarn
	if errors.Is(reason, fs.ErrNotExist) || errors.Is(reason, syscall.ECONNREFUSED) {
		level = slog.LevelDebug // most users run no daemon
	}
	slog.Log(context.Background(), level, "running calls inline", "port", p.config.Port, "reason", reason)
}

func (p *proxy) connect(ctx context.Context) error {
	token, err := readToken()
	if err != nil {
		return err
	}
	// This transport takes no proxy from the environment, and every connection from dial.
	// With a new connection for each call, a daemon that has gone shows before the call is sent.
	web := &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx, p.config, token) },
	}}
	link, err := transport.NewStreamableHTTP("http://"+p.config.address()+mcpPath,
		transport.WithHTTPBasicClient(web), transport.WithHTTPLogger(slog.New(slog.DiscardHandler)),
		transport.WithHTTPHeaders(map[string]string{"Authorization": token.authorization()}))
	if err != nil {
		return err
	}
	daemon := client.NewClient(link)
	daemon.OnNotification(func(note mcp.JSONRPCNotification) {
		fields := note.Params.AdditionalFields
		if relay, ok := p.relays.Load(fmt.Sprint(fields["progressToken"])); ok {
			relay.(func(map[string]any))(fields)
		}
	})
	if err := daemon.Start(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*helloTimeout)
	defer cancel()
	var hello mcp.InitializeRequest
	hello.Params.ClientInfo = mcp.Implementation{Name: p.tools.Name + " proxy", Version: p.tools.Version}
	if _, err := daemon.Initialize(ctx, hello); err != nil {
		return err
	}
	slog.Info("passing calls to the daemon", "port", p.config.Port)
	p.daemon.Store(daemon)
	return nil
}

func (p *proxy) forward(ctx context.Context, daemon *client.Client, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	watched, giveUp := context.WithCancel(ctx)
	defer giveUp()
	silence := time.AfterFunc(p.silenceLimit, giveUp)
	defer silence.Stop()

	// Progress is always asked for, as a sign of life.
	id := "call-" + strconv.FormatInt(p.lastID.Add(1), 10)
	p.relays.Store(id, func(fields map[string]any) {
		silence.Reset(p.silenceLimit)
		if meta := request.Params.Meta; meta != nil && meta.ProgressToken != nil {
			fields["progressToken"] = meta.ProgressToken
			_ = server.ServerFromContext(ctx).SendNotificationToClient(ctx, "notifications/progress", fields) // advisory
		}
	})
	defer p.relays.Delete(id)

	var call mcp.CallToolRequest
	call.Params.Name, call.Params.Meta = mcptool.ToolName(request), &mcp.Meta{ProgressToken: id}
	call.Params.Arguments = withAbsoluteProject(request.Params.RawArguments)
	return daemon.CallTool(watched, call)
}

// withAbsoluteProject resolves project_path here, since the daemon has another
// working directory. Other paths are relative to the project. What is malformed
// is left for the daemon to refuse.
func withAbsoluteProject(arguments json.RawMessage) json.RawMessage {
	var fields map[string]json.RawMessage
	var path string
	if json.Unmarshal(arguments, &fields) != nil || json.Unmarshal(fields["project_path"], &path) != nil {
		return arguments
	}
	if path == "" || filepath.IsAbs(path) || path == "~" || strings.HasPrefix(path, "~/") {
		return arguments
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		absolute = "" // the daemon must not guess
	}
	fields["project_path"], _ = json.Marshal(absolute) // what was decoded also encodes
	rewritten, _ := json.Marshal(fields)
	return rewritten
}
