package project

import (
	"cmp"
	"context"
	"errors"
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

// ErrBusy is what [Project.TryLock] gives while another call holds the lock.
var ErrBusy = errors.New("the project is busy")

// Lock waits until no other call, in any server, is changing the project.
func (p *Project) Lock(ctx context.Context, purpose string) (unlock func(), err error) {
	for waitingFor := ""; ; {
		if unlock, err := p.TryLock(purpose); !errors.Is(err, ErrBusy) {
			return unlock, err
		}
		if holder := p.holder(); holder != waitingFor {
			waitingFor = holder
			progress.Reportf(ctx, "%s is waiting for %s", purpose, holder)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(lockPoll):
		}
	}
}

// TryLock takes the lock if it is free. The system releases that of a killed process.
func (p *Project) TryLock(purpose string) (unlock func(), err error) {
	if err := os.MkdirAll(p.Path("project"), 0o755); err != nil {
		return nil, err
	}
	lock := flock.New(p.lockPath(), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o644))
	if locked, err := lock.TryLock(); !locked {
		return nil, cmp.Or(err, ErrBusy)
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
