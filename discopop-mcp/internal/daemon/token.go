package daemon

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

const (
	// tokenFile is under HOME whatever XDG says, because clients pass on little else.
	tokenFile = ".local/state/discopop-mcp/daemon-token"
	// tokenPrefix is the version of that file's format.
	tokenPrefix = "dp1_"
)

// token is the secret that a user's daemons and their clients share.
type token struct{ file, secret string }

func (t token) authorization() string { return "Bearer " + t.secret }

// answer is the reply to a challenge. It covers the machine and the port, so a
// listener elsewhere cannot get it by passing the challenge on to a real daemon.
func (t token) answer(config Config, nonce string) (proof, settings string) {
	host, _ := os.Hostname() // both sides would fail alike
	sign := func(subject string) string {
		mac := hmac.New(sha256.New, []byte(t.secret))
		fmt.Fprintf(mac, "%q %q %d %q", nonce, host, config.Port, subject)
		return hex.EncodeToString(mac.Sum(nil))
	}
	return sign(""), sign("settings " + config.Settings)
}

func readToken() (token, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return token{}, fault.Newf("the daemon's token has no place: %v", err).Next("Set HOME.")
	}
	t := token{file: filepath.Join(home, tokenFile)}
	info, err := os.Stat(t.file)
	if err != nil {
		return t, err
	}
	content, err := os.ReadFile(t.file)
	if err != nil {
		return t, err
	}
	const renew = "Delete it, and the daemon makes a new one when it starts."
	if info.Mode().Perm()&0o077 != 0 {
		return t, fault.Newf("other users have access to %s", t.file).Next(renew)
	}
	if t.secret = strings.TrimSpace(string(content)); !strings.HasPrefix(t.secret, tokenPrefix) || len(t.secret) < 30 {
		return t, fault.Newf("%s holds no token", t.file).Next(renew)
	}
	return t, nil
}

// ensureToken keeps a token that exists, so that clients set up by hand keep working.
func ensureToken() (token, error) {
	t, err := readToken()
	if !errors.Is(err, fs.ErrNotExist) {
		return t, err
	}
	if err := createToken(t.file); err != nil && !errors.Is(err, fs.ErrExist) {
		return t, fmt.Errorf("make the daemon's token: %w", err)
	}
	return readToken()
}

// createToken links a finished file into place: of two daemons that start together, one wins.
func createToken(file string) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	draft := file + "." + rand.Text()
	defer os.Remove(draft)
	if err := os.WriteFile(draft, []byte(tokenPrefix+rand.Text()+"\n"), 0o600); err != nil {
		return err
	}
	return os.Link(draft, file)
}
