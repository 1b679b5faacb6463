package cli

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/local"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/remote"
)

const (
	backendVariable = "CE_BACKEND"
	rootsVariable   = "CE_PROJECT_ROOT"
	tokenVariable   = "CE_API_AUTH_TOKEN" //nolint:gosec // The variable's name.
	timeoutVariable = "CE_LOCAL_TIMEOUT_SECONDS"
	memoryVariable  = "CE_LOCAL_MEMORY_MIB"
	maxTokenLength  = 8192
)

// environment reads settings once, and collects every mistake. No message repeats a value, which could be a secret.
type environment struct {
	lookup   func(name string) (string, bool)
	mistakes []error
	// names lists the variables that were asked for.
	names []string
}

func (e *environment) refuse(name, rule string) {
	e.mistakes = append(e.mistakes, fmt.Errorf("%s must %s", name, rule))
}

func (e *environment) err() error { return errors.Join(e.mistakes...) }

// raw takes a placeholder that a client left unexpanded, such as ${NAME}, for an unset variable.
func (e *environment) raw(name string) (string, bool) {
	if !slices.Contains(e.names, name) {
		e.names = append(e.names, name)
	}
	value, set := e.lookup(name)
	placeholder := value == "$"+name || strings.HasSuffix(value, "}") && (strings.HasPrefix(value, "${") || strings.HasPrefix(value, "{env:"))
	if placeholder {
		return "", false
	}
	return value, set
}

func (e *environment) text(name, fallback string) string {
	if value, _ := e.raw(name); value != "" {
		return value
	}
	return fallback
}

func (e *environment) boolean(name string, fallback bool) bool {
	switch strings.ToLower(strings.TrimSpace(e.text(name, strconv.FormatBool(fallback)))) {
	case "1", "true", "yes", "on":
		return true
	case "0", "false", "no", "off":
		return false
	}
	e.refuse(name, "be one of 1, true, yes, on, 0, false, no, off")
	return fallback
}

func (e *environment) integer(name string, fallback, least, most int) int {
	value, err := strconv.Atoi(strings.TrimSpace(e.text(name, strconv.Itoa(fallback))))
	if err != nil || value < least || value > most {
		e.refuse(name, fmt.Sprintf("be an integer from %d to %d", least, most))
		return fallback
	}
	return value
}

func (e *environment) seconds(name string, fallback, most int) time.Duration {
	value, err := strconv.ParseFloat(strings.TrimSpace(e.text(name, strconv.Itoa(fallback))), 64)
	if inRange := value > 0 && value <= float64(most); err != nil || !inRange {
		e.refuse(name, fmt.Sprintf("be a number above 0 and up to %d", most))
	}
	return max(time.Duration(value*float64(time.Second)), 1) // Zero would mean no limit.
}

// settings are fixed for the life of the process.
type settings struct {
	remote      remote.Config
	metadataTTL time.Duration
	local       local.Config
}

func (e *environment) read() settings {
	s := settings{
		metadataTTL: time.Duration(e.integer("CE_API_METADATA_TTL_SECONDS", 300, 0, 86_400)) * time.Second,
	}
	s.local = local.Config{
		MaxConcurrency: e.integer("CE_API_MAX_CONCURRENCY", 4, 1, 32),
		Timeout:        e.seconds(timeoutVariable, 20, 600),
		MemoryBytes:    int64(e.integer(memoryVariable, 2048, 64, 1<<20)) << 20,
		// One unit of a template-heavy test suite takes a minute or two, and over a gigabyte.
		ProjectTimeout: 600 * time.Second, ProjectMemoryBytes: 4096 << 20,
	}
	if e.text(timeoutVariable, "") != "" {
		s.local.ProjectTimeout = s.local.Timeout
	}
	if e.text(memoryVariable, "") != "" {
		s.local.ProjectMemoryBytes = s.local.MemoryBytes
	}
	s.remote = remote.Config{
		BaseURL:        e.baseURL(),
		VerifyTLS:      e.boolean("CE_API_VERIFY_TLS", true),
		ConnectTimeout: e.seconds("CE_API_CONNECT_TIMEOUT_SECONDS", 5, 120),
		ReadTimeout:    e.seconds("CE_API_READ_TIMEOUT_SECONDS", 60, 600),
		MaxConcurrency: s.local.MaxConcurrency,
	}
	s.remote.AuthHeader, s.remote.AuthValue = e.authentication()
	return s
}

func (e *environment) baseURL() *url.URL {
	const name = "CE_API_BASE_URL"
	text, insecure := e.text(name, "https://godbolt.org/"), e.boolean("CE_API_ALLOW_INSECURE_HTTP", false)
	// Falling back to the public default would send source where the operator did not mean it to go.
	if value, _ := e.lookup(name); value != "" && value != text {
		e.refuse(name, "be a URL, but holds a placeholder that the client did not expand")
	}
	base, err := url.Parse(text)
	switch {
	case err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Hostname() == "":
		e.refuse(name, "be an http or https URL with a host")
		return &url.URL{}
	case base.User != nil || strings.ContainsAny(text, "?#") || strings.ContainsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }):
		e.refuse(name, "have no user name, password, query, fragment or white space")
	case !validPort(base.Port()):
		e.refuse(name, "have a port from 1 to 65535")
	case base.Scheme == "http" && !insecure && !isLoopback(base.Hostname()):
		e.refuse(name, "use https or a loopback host, unless CE_API_ALLOW_INSECURE_HTTP is true")
	}
	return base.JoinPath("/")
}

func validPort(port string) bool {
	number, err := strconv.ParseUint(port, 10, 16)
	return port == "" || err == nil && number > 0
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

func (e *environment) authentication() (header, value string) {
	const maxSchemeLength = 64
	header, token := e.text("CE_API_AUTH_HEADER", "Authorization"), e.text(tokenVariable, "")
	scheme, set := e.raw("CE_API_AUTH_SCHEME")
	if !set {
		scheme = "Bearer"
	}
	if !isHTTPToken(header) {
		e.refuse("CE_API_AUTH_HEADER", "be the name of an HTTP header")
	}
	if scheme != "" && (!isHTTPToken(scheme) || len(scheme) > maxSchemeLength) {
		e.refuse("CE_API_AUTH_SCHEME", "be empty or one word of up to 64 characters")
	}
	if len(token) > maxTokenLength || strings.ContainsFunc(token, unicode.IsControl) {
		e.refuse(tokenVariable, "have at most 8,192 characters and no control characters")
	}
	if token == "" || scheme == "" {
		return header, token
	}
	return header, scheme + " " + token
}

func isHTTPToken(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r) })
}
