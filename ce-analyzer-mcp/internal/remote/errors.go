package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"syscall"

	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

const checkBaseURL = "Ask the user to check that CE_API_BASE_URL is the root of a Compiler Explorer instance."

// errorf adds the only context that an error may carry. Response bodies and
// net/http's messages stay out, since they can quote the source or a header.
func (x *exchange) errorf(format string, args ...any) *fault.Error {
	where := "endpoint " + x.endpoint
	if x.fingerprint != "" {
		where += ", request fingerprint " + x.fingerprint
	}
	return fault.Newf("%s (%s)", fmt.Sprintf(format, args...), where)
}

func (x *exchange) incompatible(what string) *fault.Error {
	return x.errorf("incompatible backend: %s", what).Next(checkBaseURL)
}

// refusedFlags names each flag without its value, which could be a secret.
func (x *exchange) refusedFlags(list string) *fault.Error {
	const most = 5
	var names []string
	for flag := range strings.SplitSeq(list, ", ") {
		if name := flagName().FindString(flag); name != "" && len(names) < most {
			names = append(names, name)
		}
	}
	return x.errorf("the backend refuses some of compiler_arguments: %s%s", badOptions, cmp.Or(strings.Join(names, ", "), "(not flags)")).
		Next("Remove them and call again. A flag that takes a value may pass when both are one token, as in -Iinclude.")
}

var flagName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(@|-[DIU]|--?[\w+-]{0,40})`) })

func (x *exchange) statusError(status int) *fault.Error {
	what, next := "the backend failed", "Try again; if it persists, tell the backend's operator."
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		what, next = "authentication with the backend failed", "Ask the user to check CE_API_AUTH_TOKEN, CE_API_AUTH_HEADER and CE_API_AUTH_SCHEME."
	case status/100 == 3:
		what, next = "the backend answered with a redirect, which is never followed", "Ask the user to set CE_API_BASE_URL to the final address."
	case status == http.StatusRequestTimeout:
		what, next = "the backend gave up waiting for the compiler", "Try again, or send a smaller source."
	case status == http.StatusRequestEntityTooLarge:
		what, next = "the request is too large for the backend", "Send a smaller source."
	case isTransient(status):
		what, next = "the backend is busy or unavailable", "Try again in a minute."
	case status/100 == 4:
		what, next = "the backend refused the request", checkBaseURL
	}
	return x.errorf("%s: HTTP %d", what, status).Next("%s", next)
}

func (x *exchange) transportError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	what, next := "the connection failed", "Try again, or ask the user to check the network and CE_API_BASE_URL. CE_BACKEND=local needs no network."
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		what, next = "its TLS certificate is not trusted", "Ask the user to install the certificate's issuer, or to check CE_API_BASE_URL."
	} else if _, unknown := errors.AsType[*net.DNSError](err); unknown {
		what = "its host name did not resolve"
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		what = "the connection was refused"
	} else if isTimeout(err) {
		what, next = "the request timed out", "Try again, or ask the user to raise CE_API_READ_TIMEOUT_SECONDS or CE_API_CONNECT_TIMEOUT_SECONDS."
	}
	return x.errorf("transport failure on the way to the backend: %s", what).Next("%s", next)
}
