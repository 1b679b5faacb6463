// Package remote is the backend that speaks to a Compiler Explorer instance over REST.
package remote

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
)

const (
	maxResponseBytes = 8 << 20
	firstRetryWait   = 200 * time.Millisecond
	maxRetryWait     = 2 * time.Second
)

// Config is the operator's choice of instance and of how to reach it.
type Config struct {
	// BaseURL's path ends in a slash.
	BaseURL *url.URL
	// AuthValue is sent in AuthHeader unless it is empty.
	AuthHeader, AuthValue       string
	VerifyTLS                   bool
	ConnectTimeout, ReadTimeout time.Duration
	MaxConcurrency              int
	UserAgent                   string
}

// Client implements backend.Backend and backend.Site.
type Client struct {
	config Config
	slots  chan struct{}
	// The number of attempts belongs to a retryablehttp.Client, so there is one for each policy.
	reads, compiles, stores *retryablehttp.Client
}

// New makes no request.
func New(config Config) *Client {
	web := &http.Client{
		Timeout: config.ReadTimeout,
		// A redirect would carry the token, and the source, to a host that the operator did not choose.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: config.ConnectTimeout}).DialContext,
			TLSHandshakeTimeout: config.ConnectTimeout,
			TLSClientConfig:     &tls.Config{InsecureSkipVerify: !config.VerifyTLS}, //nolint:gosec // The operator's choice, on by default.
			ForceAttemptHTTP2:   true,
			MaxConnsPerHost:     config.MaxConcurrency,
			MaxIdleConnsPerHost: config.MaxConcurrency,
			IdleConnTimeout:     time.Minute,
		},
	}
	withAttempts := func(attempts int) *retryablehttp.Client {
		return &retryablehttp.Client{
			HTTPClient:   web,
			RetryMax:     attempts - 1,
			RetryWaitMin: firstRetryWait,
			RetryWaitMax: maxRetryWait,
			CheckRetry:   shouldRetry,
			ErrorHandler: retryablehttp.PassthroughErrorHandler,
			Backoff: func(least, most time.Duration, attempt int, response *http.Response) time.Duration {
				return min(retryablehttp.DefaultBackoff(least, most, attempt, response), most)
			},
		}
	}
	return &Client{
		config: config, slots: make(chan struct{}, config.MaxConcurrency),
		reads: withAttempts(3), compiles: withAttempts(2), stores: withAttempts(1),
	}
}

// exchange is one request, with what may be said about it in an error.
type exchange struct {
	via             *retryablehttp.Client
	endpoint, query string
	// body is nil for a GET.
	body        []byte
	fingerprint string
	// How far the current attempt got.
	sent, answered atomic.Bool
}

type exchangeKey struct{}

func shouldRetry(ctx context.Context, response *http.Response, err error) (bool, error) {
	if ctx.Err() != nil {
		return false, ctx.Err()
	}
	x, _ := ctx.Value(exchangeKey{}).(*exchange)
	sent, answered := x.sent.Swap(false), x.answered.Swap(false)
	if err == nil {
		return isTransient(response.StatusCode), nil
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return false, nil
	}
	// A compile that has begun to answer, or is still running, would only be done twice.
	return x.body == nil || !answered && (!sent || !isTimeout(err)), nil
}

func isTransient(status int) bool {
	return status == http.StatusTooManyRequests || status == http.StatusBadGateway ||
		status == http.StatusServiceUnavailable || status == http.StatusGatewayTimeout
}

func isTimeout(err error) bool {
	netErr, ok := errors.AsType[net.Error](err)
	return ok && netErr.Timeout()
}

// errNotFound is a cause that a caller of do can word better, knowing what it asked for.
var errNotFound = errors.New("not found")

// do returns the body of a successful response. With errNotFound it returns the body too.
func (c *Client) do(ctx context.Context, x *exchange) ([]byte, error) {
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	request, err := c.newRequest(ctx, x)
	if err != nil {
		return nil, err
	}
	response, err := x.via.Do(request)
	if err != nil {
		return nil, x.transportError(ctx, err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusNotFound && response.StatusCode/100 != 2 {
		return nil, x.statusError(response.StatusCode)
	}
	var body bytes.Buffer
	body.Grow(int(min(max(response.ContentLength, 0), maxResponseBytes)) + bytes.MinRead)
	if _, err := body.ReadFrom(io.LimitReader(response.Body, maxResponseBytes+1)); err != nil {
		return nil, x.transportError(ctx, err)
	}
	switch {
	case response.StatusCode == http.StatusNotFound:
		return body.Bytes(), x.statusError(response.StatusCode).Because(errNotFound)
	case body.Len() > maxResponseBytes:
		return nil, x.errorf("the backend's response is too large, over 8 MiB").Next(checkBaseURL).Because(backend.ErrTooLarge)
	}
	return body.Bytes(), nil
}

func (c *Client) newRequest(ctx context.Context, x *exchange) (*retryablehttp.Request, error) {
	ctx = httptrace.WithClientTrace(context.WithValue(ctx, exchangeKey{}, x), &httptrace.ClientTrace{
		WroteRequest:         func(httptrace.WroteRequestInfo) { x.sent.Store(true) },
		GotFirstResponseByte: func() { x.answered.Store(true) },
	})
	method, body := http.MethodGet, any(nil)
	if x.body != nil {
		method, body = http.MethodPost, x.body
	}
	request, err := retryablehttp.NewRequestWithContext(ctx, method, c.config.BaseURL.String()+x.endpoint+x.query, body)
	if err != nil {
		return nil, fmt.Errorf("building a request: %w", err)
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", c.config.UserAgent)
	if x.body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.config.AuthValue != "" {
		request.Header.Set(c.config.AuthHeader, c.config.AuthValue)
	}
	return request, nil
}
