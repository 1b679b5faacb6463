package project

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const databaseName = "compile_commands.json"

// entry is one command of a compilation database.
type entry struct {
	Directory string   `json:"directory"`
	File      string   `json:"file"`
	Command   string   `json:"command"`
	Arguments []string `json:"arguments"`

	// path is File without links.
	path     string
	database *database
}

type database struct {
	path     string
	size     int64
	modified time.Time
	// entries holds those about files in the roots, and problem says why a file could not be read.
	entries []*entry
	problem error
}

// Project finds out how the files of some roots are compiled.
type Project struct {
	Roots
	// safe says whether a flag, with its value, may be given to a compiler.
	safe func(tokens []string) bool

	mu     sync.Mutex
	parsed map[string]*database
}

// New reads nothing yet.
func New(roots Roots, safe func(tokens []string) bool) *Project {
	return &Project{Roots: roots, safe: safe, parsed: map[string]*database{}}
}

// databases lists those that could describe a file. The nearest comes first, and of
// several build directories side by side the one that was configured last.
func (p *Project) databases(file string) []*database {
	// Build directories lie as deep as out/build/x64-release, below a root or beside any of the file's parents.
	const depthFromRoot, depthFromParent = 4, 2
	finder := finder{depths: map[string]int{}}
	for dir := filepath.Dir(file); p.Of(dir) != ""; dir = filepath.Dir(dir) {
		finder.search(dir, depthFromParent)
	}
	for _, root := range p.Roots {
		finder.search(root, depthFromRoot)
	}
	var all []*database
	for _, path := range finder.found {
		all = append(all, p.load(path))
	}
	slices.SortStableFunc(all, func(a, b *database) int {
		return cmp.Or(distance(file, a.path)-distance(file, b.path), b.modified.Compare(a.modified))
	})
	return all
}

// distance counts the directories from the place where two paths part down to the second.
func distance(from, to string) int {
	steps := 0
	for dir := filepath.Dir(to); !within(dir, from) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		steps++
	}
	return steps
}

type finder struct {
	// depths says how far below each directory the search has gone.
	depths map[string]int
	found  []string
}

// search goes level by level, so that a huge tree costs only its deepest levels.
func (f *finder) search(top string, depth int) {
	const mostDirectories = 2000
	level, visited := []string{top}, 0
	for ; depth >= 0; depth-- {
		var next []string
		for _, dir := range level {
			searched, before := f.depths[dir]
			if visited++; before && searched >= depth || visited > mostDirectories {
				continue
			}
			f.depths[dir] = depth
			if _, err := os.Lstat(filepath.Join(dir, databaseName)); err == nil && !before {
				f.found = append(f.found, filepath.Join(dir, databaseName))
			}
			if depth > 0 {
				next = append(next, subdirectories(dir)...)
			}
		}
		level = next
	}
}

func subdirectories(dir string) []string {
	var dirs []string
	entries, _ := os.ReadDir(dir) // What cannot be listed holds no database that could be read.
	for _, entry := range entries {
		if entry.IsDir() && !slices.Contains([]string{".git", ".cache", ".venv", "node_modules", "CMakeFiles"}, entry.Name()) {
			dirs = append(dirs, filepath.Join(dir, entry.Name()))
		}
	}
	return dirs
}

// load parses a database again only after it has changed.
func (p *Project) load(path string) *database {
	resolved, ok := p.Resolve(path)
	info, err := os.Stat(resolved)
	if !ok || err != nil {
		return &database{path: path, problem: errors.New("it is a link that leads to no file inside the project roots")}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	db := p.parsed[path]
	if db == nil || db.size != info.Size() || !db.modified.Equal(info.ModTime()) {
		db = &database{path: path, size: info.Size(), modified: info.ModTime()}
		db.problem = p.parse(db, filepath.Dir(resolved))
		// A file can change again within one tick of its clock.
		if time.Since(db.modified).Abs() > 2*time.Second {
			p.parsed[path] = db
		}
	}
	return db
}

func (p *Project) parse(db *database, home string) error {
	text, err := p.Read(db.path)
	if err != nil {
		return err
	}
	entries, err := parseDatabase(text)
	if err != nil {
		return err
	}
	for _, e := range entries {
		e.database, e.Directory = db, join(home, e.Directory)
		if path, ok := p.Resolve(join(e.Directory, e.File)); ok {
			e.path = path
		} else if path, ok := p.Resolve(filepath.Clean(join(e.Directory, e.File))); ok { // The build directory is gone.
			e.path = path
		} else {
			continue
		}
		db.entries = append(db.entries, e)
	}
	if len(db.entries) == 0 && len(entries) > 0 {
		return errors.New("none of its files is inside the project roots, as when it was made in another directory")
	}
	return nil
}

func parseDatabase(text []byte) ([]*entry, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err == nil {
		text, err = hujson.Standardize(append(text, '\n'))
	}
	if err != nil {
		return nil, fmt.Errorf("it is not JSON (%s)", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	var entries []*entry
	if json.Unmarshal(text, &entries) != nil {
		return nil, errors.New("it is not a list of objects with directory, file, and command or arguments")
	}
	for i, e := range entries {
		if e == nil || e.File == "" || e.Command == "" && len(e.Arguments) == 0 {
			return nil, fmt.Errorf("its entry %d has no file, or neither command nor arguments", i+1)
		}
	}
	return entries, nil
}
