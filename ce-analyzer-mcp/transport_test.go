package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/fake"
)

// hangUp writes raw bytes and closes the connection.
func hangUp(raw string) fake.Handler {
	return func(w http.ResponseWriter, _ fake.Request) {
		if connection, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(connection, raw)
			_ = connection.Close()
		}
	}
}

func busy(status int, retryAfter string) fake.Handler {
	return func(w http.ResponseWriter, r fake.Request) {
		w.Header().Set("Retry-After", retryAfter)
		w.Header().Set("Connection", "close") // net/http repeats a GET that dies on a reused connection.
		fake.Reply(status, "hush "+string(r.Body))(w, r)
	}
}

func TestRetryPolicy(t *testing.T) {
	t.Parallel()
	s := remote(t, "CE_API_AUTH_TOKEN=hush-token")
	s.call(t, "search_compilers", nil)
	unchecked := with(object{"source": "hush", "validate_compilation": false})
	for _, c := range []struct {
		answer         fake.Handler
		says           string
		gets, compiles int
	}{
		{busy(429, "0"), "HTTP 429", 3, 2}, {busy(502, "0"), "HTTP 502", 3, 2}, {busy(503, "0"), "HTTP 503", 3, 2}, {busy(504, "0"), "HTTP 504", 3, 2},
		{busy(500, "0"), "HTTP 500", 1, 1}, {busy(408, "0"), "HTTP 408", 1, 1}, {busy(413, "0"), "too large", 1, 1},
		{busy(401, "0"), "CE_API_AUTH_TOKEN", 1, 1}, {busy(403, "0"), "authentication", 1, 1},
		{hangUp(""), "transport failure", 3, 2},
		{hangUp("HTTP/1.1 200 OK\r\nhush"), "transport failure", 3, 1},
		{hangUp("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{"), "transport failure", 1, 1},
	} {
		for _, part := range []string{fake.Libraries, fake.LinkInfo, fake.Compile, fake.Shortener} {
			s.On(part, c.answer)
		}
		lacks(t, s.refuses(t, "compile_cpp", object{"source": "hush"}, c.says, "api/compiler/g142/compile", "fingerprint"), "hush")
		s.wantRequests(t, fake.Compile, c.compiles)
		lacks(t, s.refuses(t, "search_libraries", nil, c.says), "hush")
		s.wantRequests(t, fake.Libraries, c.gets)
		s.refuses(t, "get_shortlink", object{"shortlink_id": "abc"}, c.says)
		s.wantRequests(t, fake.LinkInfo, c.gets)
		lacks(t, s.refuses(t, "create_shortlink", unchecked, c.says, "may have been stored"), "hush")
		s.wantRequests(t, fake.Shortener, 1)
	}
	if err := s.client.Close(); err != nil {
		t.Fatal(err)
	}
	lacks(t, s.stderr.String(), "hush")
}

func TestRetryAfterIsCappedAndTheSecondAttemptCounts(t *testing.T) {
	t.Parallel()
	s := remote(t)
	s.On(fake.Compile, func(w http.ResponseWriter, r fake.Request) {
		s.On(fake.Compile, fake.OK(compiled(nil)))
		busy(503, "86400")(w, r)
	})
	s.call(t, "compile_cpp", with(nil)).is(object{"status": "success"})
}

func TestASlowCompileIsNotSentTwice(t *testing.T) {
	t.Parallel()
	s := remote(t, "CE_API_READ_TIMEOUT_SECONDS=1.5")
	s.On(fake.Compile, func(http.ResponseWriter, fake.Request) { <-t.Context().Done() })
	s.refuses(t, "compile_cpp", with(nil), "timed out", "CE_API_READ_TIMEOUT_SECONDS")
	s.wantRequests(t, fake.Compile, 1)
}

func TestCancellingFreesTheConnection(t *testing.T) {
	s := remote(t, "CE_API_MAX_CONCURRENCY=1")
	ctx, cancel := context.WithCancel(t.Context())
	s.On(fake.Compile, func(http.ResponseWriter, fake.Request) {
		cancel()
		<-t.Context().Done()
	})
	if _, err := s.client.Call(ctx, "compile_cpp", with(nil)); !errors.Is(err, context.Canceled) {
		t.Fatalf("the call ended with %v", err)
	}
	s.call(t, "search_libraries", nil).is(object{"libraries.page.total": 2})
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	s := remote(t)
	s.On(fake.Compilers, func(w http.ResponseWriter, _ fake.Request) {
		w.Header().Set("Location", s.URL+"/elsewhere")
		w.WriteHeader(http.StatusTemporaryRedirect)
	})
	s.refuses(t, "search_compilers", nil, "redirect", "HTTP 307")
	s.wantRequests(t, "/elsewhere", 0)
}

func TestAuthenticationAndPathPrefix(t *testing.T) {
	backend := newBackend()
	backend.Start()
	defer backend.Close()
	for _, c := range []struct{ settings, header, want string }{
		{"CE_API_AUTH_TOKEN=t0", "Authorization", "Bearer t0"},
		{"CE_API_AUTH_TOKEN=t0 CE_API_AUTH_HEADER=X-Key CE_API_AUTH_SCHEME=", "X-Key", "t0"},
		{"CE_API_AUTH_TOKEN=", "Authorization", ""},
		{"CE_API_AUTH_TOKEN=${env:CE_API_AUTH_TOKEN}", "Authorization", ""},
	} {
		s := connect(t, backend, append(strings.Fields(c.settings), "CE_API_BASE_URL="+backend.URL+"/team/ce")...)
		s.call(t, "search_compilers", nil)
		request := s.Take("/")[0]
		if got := request.Header.Get(c.header); got != c.want || request.Path != "/team/ce/api/compilers/c%2B%2B" || request.Header.Get("Accept") != "application/json" {
			t.Errorf("%s: %s has the headers %v", c.settings, request.Path, request.Header)
		}
	}
}

func TestCertificatesAreChecked(t *testing.T) {
	backend := newBackend()
	backend.Config.ErrorLog = log.New(io.Discard, "", 0)
	backend.StartTLS()
	defer backend.Close()
	connect(t, backend).refuses(t, "search_compilers", nil, "certificate")
	connect(t, backend, "CE_API_VERIFY_TLS=OFF").call(t, "search_compilers", nil).is(object{"compilers.page.total": 8})
}

func TestAResponseIsBoundedOnceDecompressed(t *testing.T) {
	s := remote(t)
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	if _, err := packer.Write(bytes.Repeat([]byte(" "), 8<<20+1)); errors.Join(err, packer.Close()) != nil {
		t.Fatal(err)
	}
	s.On(fake.Compile, func(w http.ResponseWriter, r fake.Request) {
		if bytes.Contains(r.Body, []byte(`"libraryCode":true`)) {
			fake.OK(compiled(nil, "f():", " ret"))(w, r)
			return
		}
		w.Header().Set("Content-Encoding", "gzip")
		fake.OK(packed.Bytes())(w, r)
	})
	s.refuses(t, "compile_cpp", with(nil), "8 MiB", "library_code")
	s.call(t, "compile_cpp", with(object{"function": "f"})).is(object{"function.name": "f()", "warnings.*.code": list{"library_code_filtered"}})
}

func TestCasesRunTogetherUnderTheLimit(t *testing.T) {
	s := remote(t, "CE_API_MAX_CONCURRENCY=2")
	var running atomic.Int32
	pair := make(chan struct{})
	s.On(fake.Compile, func(w http.ResponseWriter, r fake.Request) {
		if running.Add(1) > 2 {
			t.Error("more than two requests at once")
		}
		select { // Each request waits for a second one.
		case pair <- struct{}{}:
		case <-pair:
		case <-time.After(20 * time.Second):
			t.Error("a case ran alone")
		}
		time.Sleep(20 * time.Millisecond)
		running.Add(-1)
		fake.OK(compiled(nil))(w, r)
	})
	s.call(t, "compare_cpp", with(object{"cases": cases("a", "b", "c", "d", "e", "f")})).is(object{"cases.5.status": "success"})
}
