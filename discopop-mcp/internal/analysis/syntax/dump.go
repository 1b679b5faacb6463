package syntax

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/compiler"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

// An include with this much code, some 25,000 lines, is a library such as Eigen. Its tree would take gigabytes.
const bulk = 800 << 10

// A Request names a build, and the part of it that is wanted.
type Request struct {
	Clang string
	Build compiler.Log
	// Root is the tree that was built, and Home the user's, of which it may be a copy.
	Root, Home string
	// Cache is a directory that keeps trees by their content. It may be left empty.
	Cache string
	// Want holds places under Home. Their functions are wanted, with all that the loops round them
	// call. A function's first line asks for all its callees, line 0 for those of a whole file, and
	// no place at all for the whole program.
	Want []evidence.Place
}

// Dump returns the syntax trees of the units that a request needs, for [Decode].
// It describes the code of an OpenMP build. A unit that clang rejects becomes one of [Program.Warnings].
func Dump(ctx context.Context, r Request) ([]byte, error) {
	d := &dumping{Request: r, dumper: compiler.Dumper{Clang: []string{r.Clang}, Root: r.Root, Bulk: bulk}, linker: newLinker(r.Home), index: newIndex()}
	d.contents.Version, d.contents.Files = dumpVersion, map[string][]compiler.Pragma{}
	units := distinctUnits(r)
	d.units = make([]*unit, len(units))
	err := inParallel(len(units), func(i int) error { return d.scan(ctx, i, units[i]) })
	for next := d.needed(); err == nil && len(next) > 0; next = d.needed() {
		err = d.read(ctx, next)
	}
	if err != nil {
		return nil, err
	}
	d.contents.Elsewhere = d.index.mentionedOutside(d.contents.Files)
	d.contents.Warnings = slices.Compact(slices.Sorted(slices.Values(d.contents.Warnings)))
	head, err := json.Marshal(d.contents, json.Deterministic(true))
	return append(compress(append(head, '\n')), d.trees...), err
}

// distinctUnits leaves out a source that is compiled again with the same macros, as libtool does for a shared library.
func distinctUnits(r Request) []compiler.Unit {
	seen := map[string]bool{}
	return slices.DeleteFunc(r.Build.Units(), func(u compiler.Unit) bool {
		words := []string{u.Source}
		for i, arg := range u.Args {
			if (strings.HasPrefix(arg, "-D") || i > 0 && u.Args[i-1] == "-D") && arg != "-DPIC" {
				words = append(words, arg)
			}
		}
		_, inside := project.Within(r.Root, u.Source)
		key := strings.Join(words, " ")
		again := seen[key]
		seen[key] = true
		return again || !inside
	})
}

type dumping struct {
	Request
	*linker
	dumper compiler.Dumper
	units  []*unit

	mu       sync.Mutex
	index    *index
	contents contents
	trees    []byte
}

type unit struct {
	*compiler.Scan
	number int
	source string // relative to the root
	done   bool
}

func inParallel(n int, do func(int) error) error {
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8)) // A clang may take a gigabyte.
	for i := range n {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

func (d *dumping) scan(ctx context.Context, i int, of compiler.Unit) error {
	of.Args = append(slices.Clip(of.Args), "-fopenmp")
	scan, err := d.dumper.Scan(ctx, of)
	u := &unit{Scan: scan, number: i}
	u.source, _ = project.Within(d.Root, of.Source)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.units[i] = u
	if u.done = err != nil; u.done {
		d.contents.Unscanned = true
		d.warn(u, err)
	}
	for file, code := range scan.Code {
		d.index.add(u, file, code)
		*code = bytes.Buffer{}
	}
	return ctx.Err()
}

func (d *dumping) warn(u *unit, err error) {
	message := bytes.ReplaceAll([]byte(err.Error()), []byte(d.Root+"/"), nil)
	d.contents.Warnings = append(d.contents.Warnings, fmt.Sprintf("The code of %s was not analyzed, because clang rejects it: %s", u.source, message))
}

// needed returns the units to read next: those of the wanted places, then those of callees, then
// one more that includes a wanted header whose function has not turned up, as a template's may not.
func (d *dumping) needed() []*unit {
	unread := slices.DeleteFunc(slices.Clone(d.units), func(u *unit) bool { return u.done })
	if len(d.Want) == 0 {
		return unread
	}
	wanted := map[string]bool{}
	var roots []*Node
	var includer []*unit
	for _, place := range d.Want {
		file, _ := project.Within(d.Home, place.File)
		found := d.program.FunctionsAt(place)
		wanted[file] = true
		for _, f := range found {
			roots = append(roots, d.rootsIn(f, place)...)
		}
		if at := slices.IndexFunc(unread, func(u *unit) bool { return u.Code[file] != nil }); at >= 0 && len(found) == 0 && !d.isExhausted(file) {
			includer = unread[at : at+1]
		}
	}
	if own := slices.DeleteFunc(slices.Clone(unread), func(u *unit) bool { return !wanted[u.source] }); len(own) > 0 {
		return own
	}
	if callees := d.index.unitsFor(d.program, roots); len(callees) > 0 {
		return callees
	}
	return includer
}

// rootsIn returns the code whose callees a place asks for. In a large project that is only the loops round
// it, or a recursion: main is on every stack, and calls everything. A small one is cheap to read whole.
func (d *dumping) rootsIn(f *Function, place evidence.Place) (roots []*Node) {
	const smallProject = 400 << 10 // about 15,000 lines
	if d.index.size < smallProject || place.Line <= f.File.Line(f.Body.Begin) || f.Lambda || f.Body.Any(func(n *Node) bool { return n.Func == f }) {
		return append(slices.Clip(f.Inits), f.Body)
	}
	f.Body.Walk(func(n *Node) bool {
		holds := f.File.Line(n.Begin) <= place.Line && place.Line <= f.File.Line(n.End)
		if holds && n.IsLoop() {
			roots = append(roots, n)
		}
		return holds && !n.IsLoop()
	})
	return roots
}

// isExhausted ends the search for a place that may lie in no function at all, as a constant's does.
func (d *dumping) isExhausted(file string) bool {
	const maxIncluders = 4
	return len(slices.DeleteFunc(slices.Clone(d.units), func(u *unit) bool { return !u.done || u.Code[file] == nil })) >= maxIncluders
}

func (d *dumping) read(ctx context.Context, units []*unit) error {
	slices.SortFunc(units, func(a, b *unit) int { return a.number - b.number })
	units = slices.Compact(units)
	trees, failures := make([][]byte, len(units)), make([]error, len(units))
	if err := inParallel(len(units), func(i int) error {
		trees[i], failures[i] = d.tree(ctx, units[i])
		return ctx.Err()
	}); err != nil {
		return err
	}
	for i, u := range units {
		if u.done = true; failures[i] != nil {
			d.warn(u, failures[i])
			continue
		}
		for _, file := range u.Bulky {
			d.contents.Warnings = append(d.contents.Warnings, fmt.Sprintf("The header %s brings more than %d KB of code, so it counts as a library: its loops are not analyzed.", file, bulk>>10))
		}
		for _, file := range slices.Sorted(maps.Keys(u.Code)) {
			if _, known := d.contents.Files[file]; !known {
				text, _ := os.ReadFile(filepath.Join(d.Root, file)) // A file that is gone has no functions.
				d.addFile(NewFile(0, filepath.Join(d.Home, file), text))
				d.contents.Files[file] = u.Pragmas[file]
			}
		}
		d.trees = append(d.trees, trees[i]...)
		if len(d.Want) > 0 {
			plain, err := gzip.NewReader(bytes.NewReader(trees[i]))
			if err == nil {
				err = d.readUnits(plain)
			}
			if err != nil {
				return fmt.Errorf("the syntax tree of %s: %w", u.source, err)
			}
		}
	}
	return nil
}

// tree returns a unit's tree, compressed.
func (d *dumping) tree(ctx context.Context, u *unit) ([]byte, error) {
	cached := filepath.Join(d.Cache, fmt.Sprintf("%s.%d.json.gz", u.Key, dumpVersion))
	if tree, err := os.ReadFile(cached); err == nil && d.Cache != "" && isWhole(tree) {
		return tree, nil
	}
	tree, err := d.dumper.Dump(ctx, u.Scan)
	if tree = compress(tree); err == nil && d.Cache != "" {
		_ = project.WriteFile(cached, tree, 0o644) // Without it the next call is only slower.
	}
	return tree, err
}

func compress(plain []byte) []byte {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = w.Write(plain) // A buffer cannot fail.
	_ = w.Close()
	return packed.Bytes()
}

func isWhole(packed []byte) bool {
	plain, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		_, err = io.Copy(io.Discard, plain)
	}
	return err == nil
}
