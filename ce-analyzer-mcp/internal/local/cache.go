package local

import (
	"crypto/sha256"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/project"
)

// The cache holds both sides of a few comparisons. A large unit's assembly takes some 30 MB.
const (
	maxCachedProducts = 32
	maxCachedBytes    = 256 << 20
)

// cache keeps the latest products of project units in memory, so that paging does not compile again.
type cache struct {
	mu sync.Mutex
	// entries has the one that was used last at its end.
	entries []*cacheEntry
}

type cacheEntry struct {
	key string
	product
	// inputs holds a digest of each file that was read, and of each directory that was searched.
	inputs map[string]digest
}

type digest [sha256.Size]byte

// digestOf covers a directory's names, since a new header can hide one that was found before.
func digestOf(roots project.Roots, path string) digest {
	content, err := roots.Read(path)
	if _, inside := roots.Resolve(path); err != nil && inside {
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			content = append(append(content, entry.Name()...), 0)
		}
	}
	return sha256.Sum256(content)
}

func (c *cache) get(roots project.Roots, key string) (product, bool) {
	c.mu.Lock()
	i := slices.IndexFunc(c.entries, func(e *cacheEntry) bool { return e.key == key })
	if i < 0 {
		c.mu.Unlock()
		return product{}, false
	}
	entry := c.entries[i]
	c.entries = append(slices.Delete(c.entries, i, i+1), entry)
	c.mu.Unlock()
	for path, was := range entry.inputs {
		if digestOf(roots, path) != was {
			return product{}, false
		}
	}
	return entry.product, true
}

// put keeps nothing if an input was written after the program started, which may have read it before.
func (c *cache) put(roots project.Roots, key string, made product, inputs []string, started time.Time) {
	entry := &cacheEntry{key: key, product: made, inputs: map[string]digest{}}
	for _, path := range inputs {
		if _, done := entry.inputs[path]; done {
			continue
		}
		entry.inputs[path] = digestOf(roots, path)
		if info, err := os.Stat(path); err == nil && !info.IsDir() && info.ModTime().After(started) && info.ModTime().Before(time.Now()) {
			return
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries = append(slices.DeleteFunc(c.entries, func(e *cacheEntry) bool { return e.key == key }), entry)
	total := 0
	for i, e := range slices.Backward(c.entries) {
		// The two sides of a comparison stay, whatever their size.
		if total += e.size(); len(c.entries)-i > maxCachedProducts || total > maxCachedBytes && len(c.entries)-i > 2 {
			c.entries = slices.Delete(c.entries, 0, i+1)
			break
		}
	}
}

func (p product) size() int {
	size := 0
	for _, texts := range []map[string]string{p.files, p.sources} {
		for _, text := range texts {
			size += len(text)
		}
	}
	for _, message := range p.output {
		size += 2 * len(message.Text)
	}
	return size
}
