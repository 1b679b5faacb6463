package daemon

import (
	"bufio"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A proxy opens each connection with a challenge. The two headers of the reply
// show that the listener knows the token, and has the proxy's settings.
const (
	helloPath      = "/hello"
	proofHeader    = "Discopop-Proof"
	settingsHeader = "Discopop-Settings"
	helloTimeout   = 3 * time.Second
	maxHelloBytes  = 4 << 10
)

// guard lets through only the requests of this user's programs.
type guard struct {
	Config
	token   token
	private http.Handler
}

func (g guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// A web page can reach loopback too: directly, which shows in Origin, or
	// through a name of its own that resolves to it, which shows in Host.
	port := ":" + strconv.Itoa(g.Port)
	ours := slices.Contains([]string{"127.0.0.1" + port, "localhost" + port}, strings.ToLower(r.Host))
	origin := r.Header.Get("Origin")
	switch {
	case !ours || origin != "" && origin != "http://"+r.Host:
		http.Error(w, "foreign Host or Origin", http.StatusForbidden)
	case r.URL.Path == helloPath:
		proof, settings := g.token.answer(g.Config, r.URL.RawQuery)
		w.Header().Set(proofHeader, proof)
		w.Header().Set(settingsHeader, settings)
		w.WriteHeader(http.StatusNoContent)
	case !hmac.Equal([]byte(r.Header.Get("Authorization")), []byte(g.token.authorization())):
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, "send the header Authorization: Bearer TOKEN, with the token in ~/"+tokenFile, http.StatusUnauthorized)
	default:
		g.private.ServeHTTP(w, r)
	}
}

// errNotSent marks a failure before any part of a call left this process.
var errNotSent = errors.New("no daemon")

// dial connects to the daemon. The check is made on the very connection that
// it returns, so a listener that takes over the port later gets nothing either.
func dial(ctx context.Context, config Config, token token) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: helloTimeout}).DialContext(ctx, "tcp", config.address())
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNotSent, err)
	}
	if err := challenge(conn, config, token); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("%w: %w", errNotSent, err)
	}
	return conn, nil
}

var (
	errStranger      = errors.New("the listener on the port is not this user's daemon")
	errOtherSettings = errors.New("the daemon has another version, or was started with other options")
)

func challenge(conn net.Conn, config Config, token token) error {
	nonce := rand.Text()
	if err := conn.SetDeadline(time.Now().Add(helloTimeout)); err != nil {
		return err
	}
	if _, err := fmt.Fprintf(conn, "GET %s?%s HTTP/1.1\r\nHost: %s\r\n\r\n", helloPath, nonce, config.address()); err != nil {
		return errStranger
	}
	reply, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxHelloBytes)), nil)
	if err != nil {
		return errStranger
	}
	defer reply.Body.Close()
	proof, settings := token.answer(config, nonce)
	if !hmac.Equal([]byte(reply.Header.Get(proofHeader)), []byte(proof)) {
		return errStranger
	}
	if reply.Header.Get(settingsHeader) != settings {
		return errOtherSettings
	}
	return conn.SetDeadline(time.Time{})
}
