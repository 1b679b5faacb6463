package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

type newSession struct {
	ID        int       `json:"id"`
	Language  string    `json:"language"`
	Source    string    `json:"source"`
	Compilers []newPane `json:"compilers"`
}

type newPane struct {
	ID      string       `json:"id"`
	Options string       `json:"options"`
	Libs    []newLibrary `json:"libs"`
	Filters filterFields `json:"filters"`
}

type newLibrary struct {
	ID      string `json:"name"`
	Version string `json:"ver"`
}

// CreateLink stores source for good. It makes one attempt, since a lost response leaves the outcome unknown.
func (c *Client) CreateLink(ctx context.Context, source string, panes []backend.Configuration) (backend.Link, error) {
	session := newSession{ID: 1, Language: language, Source: source, Compilers: convert(panes, func(p backend.Configuration) newPane {
		return newPane{
			ID: p.CompilerID, Options: backend.JoinArguments(p.Arguments), Filters: newFilterFields(p.Filters),
			Libs: convert(p.Libraries, func(l backend.LibraryVersion) newLibrary { return newLibrary(l) }),
		}
	})}
	x := &exchange{via: c.stores, endpoint: "api/shortener", body: encode(struct {
		Sessions []newSession `json:"sessions"`
	}{[]newSession{session}})}
	body, err := c.do(ctx, x)
	if problem, ok := fault.From(err); ok {
		return backend.Link{}, problem.Next("It was not retried, and the source may have been stored. %s", problem.NextStep)
	} else if err != nil {
		return backend.Link{}, err
	}

	external := x.errorf("incompatible backend: it did not answer with one of its built-in /z/<id> links").
		Next("External shorteners are not supported. The source may have been stored; tell the user.")
	var response struct{ URL string }
	if json.Unmarshal(body, &response) != nil || backend.WebURL(response.URL) == "" {
		return backend.Link{}, external
	}
	address, err := url.Parse(response.URL)
	if err != nil || address.RawQuery != "" || address.Fragment != "" {
		return backend.Link{}, external
	}
	dir, id := path.Split(address.Path)
	if !strings.HasSuffix(dir, "/z/") || !backend.IsLinkID(id) {
		return backend.Link{}, external
	}
	link := c.link(id)
	// Behind a proxy the backend names the origin that it sees. Only asking it
	// for the link tells that from a shortener elsewhere.
	if link.Proxied = response.URL != link.URL; link.Proxied {
		if _, err := c.ReadLink(ctx, id); err != nil {
			return backend.Link{}, external
		}
	}
	return link, nil
}

func (c *Client) link(id string) backend.Link {
	return backend.Link{ID: id, URL: c.config.BaseURL.String() + "z/" + id}
}

// ReadLink fetches a shortlink's state and keeps only the fields that are known to be harmless.
func (c *Client) ReadLink(ctx context.Context, id string) (backend.StoredLink, error) {
	x := &exchange{via: c.reads, endpoint: "api/shortlinkinfo/" + id}
	body, err := c.do(ctx, x)
	if errors.Is(err, errNotFound) {
		return backend.StoredLink{}, fault.Newf("shortlink %q was not found on this backend (HTTP 404)", id).
			Next("Check the ID, which is the part of the URL after /z/. A link exists only on the instance that made it.")
	} else if err != nil {
		return backend.StoredLink{}, err
	}
	stored, err := x.decodeLink(body)
	stored.Link = c.link(id)
	return stored, err
}

const (
	maxSessionsRead = 64
	maxPanes        = 8
	maxLibraries    = 8
)

// linkReader collects one warning for each kind of thing that it leaves out.
type linkReader struct{ warnings []backend.Warning }

func (r *linkReader) warn(code, message string) {
	if warning := (backend.Warning{Code: code, Message: message}); !slices.Contains(r.warnings, warning) {
		r.warnings = append(r.warnings, warning)
	}
}

func (r *linkReader) omit(what string) { r.warn("shortlink_state_omitted", "Omitted: "+what+".") }

func (r *linkReader) omitExecution(what string) {
	r.warn("shortlink_execution_state_omitted", "Omitted: "+what+".")
}

func (r *linkReader) malformed() {
	r.warn("malformed_shortlink_state", "Omitted: malformed entries of the stored state.")
}

// read decodes an object, and warns if it sets a field that is not one of known.
func (r *linkReader) read(raw json.RawMessage, into any, known ...string) bool {
	var fields map[string]json.RawMessage
	if json.Unmarshal(raw, &fields) != nil || fields == nil || json.Unmarshal(raw, into) != nil {
		r.malformed()
		return false
	}
	for name, value := range fields {
		if !slices.Contains(known, name) && !slices.Contains([]string{"null", "false", `""`, "[]", "{}"}, string(value)) {
			r.omit("unknown or unsupported fields")
		}
	}
	return true
}

func (x *exchange) decodeLink(body []byte) (backend.StoredLink, error) {
	var r linkReader
	var state struct{ Sessions, Trees []json.RawMessage }
	if !r.read(body, &state, "sessions", "trees") || state.Sessions == nil && state.Trees == nil {
		return backend.StoredLink{}, x.incompatible("its response is not a shortlink's state")
	}
	stored := backend.StoredLink{HasTrees: len(state.Trees) > 0}
	if stored.HasTrees {
		r.omit("project trees")
	}
	if len(state.Sessions) > maxSessionsRead {
		r.warn("shortlink_sessions_truncated", "Only the first 64 sessions were read. Open the URL for the rest.")
	}
	for _, raw := range state.Sessions[:min(len(state.Sessions), maxSessionsRead)] {
		if session, ok := r.session(raw); ok {
			stored.Sessions = append(stored.Sessions, session)
		}
	}
	stored.Warnings = r.warnings
	return stored, nil
}

func (r *linkReader) session(raw json.RawMessage) (backend.Session, bool) {
	var stored struct {
		ID                   any
		Language             string
		Source               *string
		Compilers, Executors []json.RawMessage
	}
	if !r.read(raw, &stored, "id", "language", "source", "compilers", "executors") {
		return backend.Session{}, false
	}
	if stored.Language != language {
		r.omit("sessions in other languages than C++")
		return backend.Session{}, false
	}
	if stored.Source == nil {
		r.malformed()
		return backend.Session{}, false
	}
	session := backend.Session{Source: *stored.Source}
	if number, ok := stored.ID.(float64); ok && number == float64(int32(number)) {
		session.ID = int(number)
	} else if text, ok := stored.ID.(string); ok && backend.IsSelector(text) {
		session.ID = text
	}
	if len(stored.Executors) > 0 {
		r.omitExecution("executors, with their arguments and input")
	}
	if len(stored.Compilers) > maxPanes {
		r.warn("shortlink_compilers_truncated", "Only a session's first 8 compilers are shown. Open the URL for the rest.")
	}
	for _, raw := range stored.Compilers[:min(len(stored.Compilers), maxPanes)] {
		if pane, ok := r.pane(raw); ok {
			session.Panes = append(session.Panes, pane)
		}
	}
	return session, true
}

func (r *linkReader) pane(raw json.RawMessage) (backend.Pane, bool) {
	var stored struct {
		ID, Options string
		Libs        []struct{ Name, Ver, ID, Version label }
		Tools       []json.RawMessage
		Filters     json.RawMessage
	}
	if !r.read(raw, &stored, "_internalid", "id", "options", "libs", "filters", "tools") {
		return backend.Pane{}, false
	}
	if !backend.IsSelector(stored.ID) {
		r.malformed()
		return backend.Pane{}, false
	}
	if len(stored.Tools) > 0 {
		r.omit("analyzers and other tools")
	}
	f := newFilterFields(backend.DefaultFilters())
	if stored.Filters != nil && string(stored.Filters) != "null" {
		r.read(stored.Filters, &f, "binary", "binaryObject", "commentOnly", "debugCalls", "demangle", "directives",
			"execute", "intel", "labels", "libraryCode", "trim")
	}
	if f.Execute || f.Binary || f.BinaryObject {
		r.omitExecution("settings that run the program or build a binary")
	}
	pane := backend.Pane{CompilerID: stored.ID, Options: stored.Options, Filters: backend.Filters{
		CommentOnly: f.CommentOnly, DebugCalls: f.DebugCalls, Demangle: f.Demangle, Directives: f.Directives,
		Intel: f.Intel, Labels: f.Labels, LibraryCode: f.LibraryCode, Trim: f.Trim,
	}}
	for _, lib := range stored.Libs {
		selection := backend.LibraryVersion{ID: string(cmp.Or(lib.Name, lib.ID)), Version: string(cmp.Or(lib.Ver, lib.Version))}
		switch {
		case !backend.IsSelector(selection.ID) || !backend.IsSelector(selection.Version):
			r.malformed()
		case len(pane.Libraries) == maxLibraries:
			r.omit("a compiler's libraries after the first 8")
		default:
			pane.Libraries = append(pane.Libraries, selection)
		}
	}
	return pane, true
}
