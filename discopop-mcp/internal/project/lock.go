package project

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

const lockPoll = 20 * time.Millisecond

// The lock lives beside the settings, which a reset keeps.
func (p *Project) lockPath() string { return p.Path("project", "mcp_server.lock") }

// Lock waits until no other call, in any server, is changing the project.
// The system releases the lock of a killed process.
func (p *Project) Lock(ctx context.Context, purpose string) (unlock func(), err error) {
	if err := os.MkdirAll(p.Path("project"), 0o755); err != nil {
		return nil, err
	}
	lock := flock.New(p.lockPath(), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o644))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		progress.Reportf(ctx, "%s is waiting for %s", purpose, p.holder())
		_, err = lock.TryLockContext(ctx, lockPoll)
	}
	if err != nil {
		return nil, err
	}
	// The note only serves others' progress messages, so a full disk may lose it.
	_ = os.WriteFile(p.lockPath(), fmt.Appendf(nil, "%s in process %d, since %s", purpose, os.Getpid(), time.Now().Format(time.TimeOnly)), 0o644)
	return func() { _ = lock.Close() }, nil
}

// Busy says which call holds the lock, if any does.
func (p *Project) Busy() (holder string, busy bool) {
	lock := flock.New(p.lockPath(), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	if free, err := lock.TryRLock(); free || err != nil {
		return "", false
	}
	return p.holder(), true
}

func (p *Project) holder() string {
	if note, err := os.ReadFile(p.lockPath()); err == nil && len(note) > 0 {
		return strings.ToValidUTF8(string(note[:min(len(note), 200)]), "")
	}
	return "another call"
}
