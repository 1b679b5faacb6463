// Package catalog searches what a backend offers, and turns selectors into exact IDs.
package catalog

import (
	"context"
	"sync"
	"time"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
)

// Catalog keeps a backend's metadata in memory for a while.
type Catalog struct {
	compilers cache[*Compilers]
	libraries cache[*Libraries]
	analyzers cache[*Analyzers]
}

// New fetches nothing yet. With a ttl of 0, only calls that overlap share a fetch.
func New(source backend.Backend, ttl time.Duration) *Catalog {
	return &Catalog{
		compilers: cache[*Compilers]{ttl: ttl, load: indexed(source.Compilers, newCompilers)},
		libraries: cache[*Libraries]{ttl: ttl, load: indexed(source.Libraries, newLibraries)},
		analyzers: cache[*Analyzers]{ttl: ttl, load: indexed(source.Tools, newAnalyzers)},
	}
}

// Compilers returns a snapshot, which must not be changed.
func (c *Catalog) Compilers(ctx context.Context) (*Compilers, error) { return c.compilers.get(ctx) }

// Libraries returns a snapshot, which must not be changed.
func (c *Catalog) Libraries(ctx context.Context) (*Libraries, error) { return c.libraries.get(ctx) }

// Analyzers returns a snapshot, which must not be changed.
func (c *Catalog) Analyzers(ctx context.Context) (*Analyzers, error) { return c.analyzers.get(ctx) }

// The states of an Alias.
const (
	resolved    = "resolved"
	ambiguous   = "ambiguous"
	unavailable = "unavailable"
)

// Alias says what a name such as gcc-latest stands for on this backend.
type Alias struct {
	Alias        string   `json:"alias"`
	Status       string   `json:"status"`
	ResolvedID   *string  `json:"resolved_id"`
	ResolvedName *string  `json:"resolved_name"`
	Candidates   []string `json:"candidates"`
}

func indexed[E, I any](fetch func(context.Context) ([]E, error), index func([]E) I) func(context.Context) (I, error) {
	return func(ctx context.Context) (I, error) {
		entries, err := fetch(ctx)
		return index(entries), err
	}
}

// cache holds one value. Callers that find it cold share one load, and a failure is not kept.
type cache[T any] struct {
	ttl  time.Duration
	load func(context.Context) (T, error)

	mu      sync.Mutex
	current *flight[T]
}

type flight[T any] struct {
	done    chan struct{}
	value   T
	err     error
	expires time.Time
}

func (c *cache[T]) get(ctx context.Context) (T, error) {
	f := c.join(ctx)
	select {
	case <-f.done:
		return f.value, f.err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}

func (c *cache[T]) join(ctx context.Context) *flight[T] {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f := c.current; f != nil {
		select {
		case <-f.done:
			if f.err == nil && time.Now().Before(f.expires) {
				return f
			}
		default:
			return f
		}
	}
	f := &flight[T]{done: make(chan struct{})}
	c.current = f
	go func() {
		defer close(f.done)
		// The caller that started the load may be cancelled while others wait for it.
		f.value, f.err = c.load(context.WithoutCancel(ctx))
		f.expires = time.Now().Add(c.ttl)
	}()
	return f
}
