package profile

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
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
	stamps []os.FileInfo
	value  T
}

// Get returns load(dir), from memory if none of the named files has appeared, gone or changed since.
// Names are relative to dir, such as [HotspotsFile]. An error is not kept.
func (c *Cache[T]) Get(dir string, load func(dir string) (T, error), names ...string) (T, error) {
	entry := c.entry(dir)
	entry.mu.Lock()
	defer entry.mu.Unlock()
	// Stamps are taken first, so that a file that changes during the load is read again next time.
	stamps := make([]os.FileInfo, len(names))
	for i, name := range names {
		stamps[i], _ = os.Stat(filepath.Join(dir, name))
	}
	if entry.loaded && slices.EqualFunc(entry.stamps, stamps, sameStamp) {
		return entry.value, nil
	}
	var none T
	entry.value, entry.loaded = none, false
	value, err := load(dir)
	if err != nil {
		return none, err
	}
	entry.value, entry.stamps, entry.loaded = value, stamps, true
	return value, nil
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
