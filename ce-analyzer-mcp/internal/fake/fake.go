// Package fake is a stand-in for Compiler Explorer on loopback, for tests and benchmarks.
package fake

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// RecordingsVariable names a directory with recordings/ of a real instance and a full-size catalog/.
const RecordingsVariable = "CE_RECORDINGS_DIR"

// The starts of the paths that the server asks for.
const (
	Compilers = "/api/compilers/"
	Libraries = "/api/libraries/"
	Tools     = "/api/tools/"
	Compile   = "/api/compiler/"
	Shortener = "/api/shortener"
	LinkInfo  = "/api/shortlinkinfo/"
	Opcodes   = "/api/asm/"
)

// Request is one that arrived.
type Request struct {
	Method, Path, Query string
	Header              http.Header
	Body                []byte
}

// Handler answers a request whose body has been read.
type Handler func(w http.ResponseWriter, r Request)

// Server answers with the handler that was set last for a part of the path, and keeps every request.
type Server struct {
	*httptest.Server

	mu       sync.Mutex
	routes   []route
	requests []Request
}

type route struct {
	part   string
	handle Handler
}

// New returns a server that is not started yet, so that the caller can choose TLS.
func New() *Server {
	s := &Server{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	return s
}

// On sets the handler for the paths that hold part.
func (s *Server) On(part string, handle Handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.routes = slices.Insert(s.routes, 0, route{part, handle})
}

// Take returns the requests since the last Take whose path holds part, and forgets the rest too.
func (s *Server) Take(part string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := slices.DeleteFunc(s.requests, func(r Request) bool { return !strings.Contains(r.Path, part) })
	s.requests = nil
	return taken
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // A client that gave up gets no answer anyway.
	request := Request{Method: r.Method, Path: r.URL.EscapedPath(), Query: r.URL.RawQuery, Header: r.Header, Body: body}
	handle := Reply(http.StatusNotFound, "Not Found")
	s.mu.Lock()
	s.requests = append(s.requests, request)
	if i := slices.IndexFunc(s.routes, func(r route) bool { return strings.Contains(request.Path, r.part) }); i >= 0 {
		handle = s.routes[i].handle
	}
	s.mu.Unlock()
	handle(w, request)
}

// Reply sends a string or bytes as they are, and any other value as JSON.
func Reply(status int, value any) Handler {
	body, isBytes := value.([]byte)
	if text, ok := value.(string); ok {
		body = []byte(text)
	} else if !isBytes {
		var err error
		if body, err = json.Marshal(value); err != nil {
			panic(err)
		}
	}
	return func(w http.ResponseWriter, _ Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = w.Write(body) // The client may have stopped reading.
	}
}

// OK is Reply with status 200.
func OK(value any) Handler { return Reply(http.StatusOK, value) }

// UseCatalog serves the three catalogues from the catalog/ of dir.
func (s *Server) UseCatalog(dir string) error {
	for part, name := range map[string]string{Compilers: "compilers", Libraries: "libraries", Tools: "tools"} {
		body, err := ReadFile(filepath.Join(dir, "catalog", name+".json.gz"))
		if err != nil {
			return err
		}
		s.On(part, OK(body))
	}
	return nil
}

// ReadFile decompresses a file whose name ends in .gz.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path) //nolint:gosec // The developer's own directory.
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if !strings.HasSuffix(path, ".gz") {
		return io.ReadAll(file)
	}
	content, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(content)
}
