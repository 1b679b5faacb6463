package profile

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// cachedDirectories bounds a cache: a daemon may see any number of projects.
const cachedDirectories = 4

// Cache keeps one value for each recently used .discopop directory, until a file that it came from changes.
// The zero Cache is ready, and safe for concurrent use. Callers share the value, so none may change it.
type Cache[T any] struct {
	mu      sync.Mutex
	entries []*cacheEntry[T] // most recently used first
}

type cacheEntry[T any] struct {
	dir    string
	mu     sync.Mutex // held while loading, so that concurrent callers load once
	loaded bool
	names  []string
	stamps []os.FileInfo
	value  T
}

// clockSlack covers the coarse clock that file systems stamp files with.
const clockSlack = 20 * time.Millisecond

// Watch returns what load does, from memory if none of the files that load named has appeared, gone or changed since.
// Names are absolute, or relative to dir, such as [HotspotsFile]. An error is not kept.
func (c *Cache[T]) Watch(dir string, load func() (T, []string, error)) (T, error) {
	entry := c.entry(dir)
	entry.mu.Lock()
	defer entry.mu.Unlock()
	if entry.loaded && slices.EqualFunc(entry.stamps, stampsOf(dir, entry.names), sameStamp) {
		return entry.value, nil
	}
	started := time.Now().Add(-clockSlack)
	value, names, err := load()
	entry.value, entry.names, entry.stamps = value, names, stampsOf(dir, names)
	// A file that changed about then may be newer than what was read of it.
	entry.loaded = err == nil && !slices.ContainsFunc(entry.stamps, func(stamp os.FileInfo) bool {
		return stamp != nil && stamp.ModTime().After(started) && stamp.ModTime().Before(time.Now().Add(clockSlack))
	})
	return value, err
}

func stampsOf(dir string, names []string) []os.FileInfo {
	stamps := make([]os.FileInfo, len(names))
	for i, name := range names {
		if !filepath.IsAbs(name) {
			name = filepath.Join(dir, name)
		}
		stamps[i], _ = os.Stat(name) // nil stands for a missing file
	}
	return stamps
}

func (c *Cache[T]) entry(dir string) *cacheEntry[T] {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := &cacheEntry[T]{dir: dir}
	if at := slices.IndexFunc(c.entries, func(e *cacheEntry[T]) bool { return e.dir == dir }); at >= 0 {
		entry = c.entries[at]
		c.entries = slices.Delete(c.entries, at, at+1)
	}
	c.entries = slices.Insert(c.entries[:min(len(c.entries), cachedDirectories-1)], 0, entry)
	return entry
}

func sameStamp(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
