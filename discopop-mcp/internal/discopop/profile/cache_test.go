package profile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestCacheFollowsItsFiles(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "a")
	var cache Cache[int]
	loads := 0
	load := func() (int, []string, error) { loads++; return loads, []string{"a"}, nil }
	stamp := func() { _ = os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)) }
	for _, step := range []struct {
		what   string
		change func()
		want   int
	}{
		{"first use", func() {}, 1},
		{"still missing", func() {}, 1},
		{"created", func() { write(t, path, "x"); _ = os.Chtimes(path, time.Time{}, time.Unix(1e8, 0)) }, 2},
		{"unchanged", func() {}, 2},
		{"another time", stamp, 3},
		{"another size", func() { write(t, path, "xy"); stamp() }, 4},
		{"replaced", func() { write(t, path+"2", "xy"); _ = os.Rename(path+"2", path); stamp() }, 5},
		{"removed", func() { _ = os.Remove(path) }, 6},
	} {
		step.change()
		var callers sync.WaitGroup
		for range 8 {
			callers.Go(func() {
				if got, _ := cache.Watch(dir, load); got != step.want {
					t.Errorf("%s: got load %d, want %d", step.what, got, step.want)
				}
			})
		}
		callers.Wait()
	}
}

func TestCacheKeepsNoErrorAndFewDirectories(t *testing.T) {
	var cache Cache[string]
	if _, err := cache.Watch("a", func() (string, []string, error) { return "", nil, os.ErrClosed }); !errors.Is(err, os.ErrClosed) {
		t.Fatalf("got %v", err)
	}
	var loaded strings.Builder
	for _, dir := range "abcdaeab" {
		_, _ = cache.Watch(string(dir), func() (string, []string, error) { loaded.WriteRune(dir); return "", nil, nil })
	}
	if want := "abcdeb"; loaded.String() != want {
		t.Errorf("loaded %q, want %q: only the least recently used is dropped", loaded.String(), want)
	}
}

func TestWatchFollowsTheFilesThatItIsGiven(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "a")
	var cache Cache[int]
	loads := 0
	settle := func() { _ = os.Chtimes(path, time.Time{}, time.Unix(1e9+int64(loads), 0)) }
	for _, step := range []struct {
		what           string
		before, during func()
		want           int
	}{
		{"first use", func() { write(t, path, "x"); settle() }, func() {}, 1},
		{"unchanged", func() {}, func() {}, 1},
		{"changed, and again while it is read", settle, func() { write(t, path, "y") }, 2},
		{"so read once more", func() {}, func() {}, 3},
	} {
		step.before()
		got, _ := cache.Watch(dir, func() (int, []string, error) {
			loads++
			step.during()
			return loads, []string{path}, nil
		})
		if got != step.want {
			t.Errorf("%s: got load %d, want %d", step.what, got, step.want)
		}
	}
}
