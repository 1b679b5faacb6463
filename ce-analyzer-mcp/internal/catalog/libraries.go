package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// Library is one version of a library.
type Library struct {
	backend.Library
	document
	release []int
}

// Libraries is the catalogue of libraries, by ID and then newest release first.
type Libraries struct {
	// Ignored counts the entries that were unusable.
	Ignored int
	all     []*Library
}

func newLibraries(entries []backend.Library) *Libraries {
	l := &Libraries{}
	seen := make(map[backend.LibraryVersion]bool, len(entries))
	for _, e := range entries {
		key := backend.LibraryVersion{ID: e.ID, Version: e.VersionID}
		if !backend.IsSelector(e.ID) || !backend.IsSelector(e.VersionID) || seen[key] {
			l.Ignored++
			continue
		}
		seen[key] = true
		l.all = append(l.all, &Library{
			Library: e, release: parseVersion(findVersion(e.Version)),
			document: newDocument(e.ID, e.Name, e.Version, e.VersionID, e.VersionName, e.Description),
		})
	}
	slices.SortFunc(l.all, func(a, b *Library) int {
		return cmp.Or(strings.Compare(a.id, b.id), strings.Compare(a.ID, b.ID), slices.Compare(b.release, a.release), strings.Compare(b.VersionID, a.VersionID))
	})
	return l
}

// Search returns the versions that match query, the likeliest first.
func (l *Libraries) Search(query string) []*Library { return search(l.all, query) }

// Check refuses a selection that the backend would drop without a word.
func (l *Libraries) Check(selection backend.LibraryVersion, compiler *Compiler) error {
	var versions []*Library
	for _, library := range l.all {
		if library.ID == selection.ID {
			versions = append(versions, library)
		}
	}
	allowed := compiler.Libraries
	switch {
	case len(l.all) == 0:
		return fault.Newf("unknown library %q: this backend has no libraries", selection.ID).
			Next("Leave libraries out, and include an installed header or send headers in files.")
	case len(versions) == 0:
		return l.unknownLibrary(selection.ID)
	case !slices.ContainsFunc(versions, func(v *Library) bool { return v.VersionID == selection.Version }):
		return unknownVersion(selection, versions)
	case len(allowed) > 0 && !slices.Contains(allowed, selection.ID) && !slices.Contains(allowed, selection.ID+"."+selection.Version):
		return fault.Newf("compiler %q does not allow version %q of library %q", compiler.ID, selection.Version, selection.ID).
			Next("Choose another compiler, or send the library's headers in files.")
	}
	return nil
}

func (l *Libraries) unknownLibrary(id string) error {
	ids := func(libraries []*Library) []string {
		var ids []string
		for _, library := range libraries {
			ids = append(ids, library.ID)
		}
		return slices.Compact(ids)
	}
	return fault.Newf("unknown library %q; the nearest are: %s", id, listOrNone(nearest(id, ids(l.Search(id)), ids(l.all)))).
		Next("Call search_libraries for exact ids.")
}

func unknownVersion(selection backend.LibraryVersion, versions []*Library) error {
	var ids, matches []string
	labels := map[string]string{}
	for _, v := range versions {
		ids, labels[v.VersionID] = append(ids, v.VersionID), v.Version
		if strings.HasPrefix(v.version, normalize(selection.Version)) {
			matches = append(matches, v.VersionID)
		}
	}
	// An ID is usually the label without its dots.
	suggestions := nearest(strings.ReplaceAll(selection.Version, ".", ""), matches, ids)
	for i, id := range suggestions {
		suggestions[i] = id + " (" + labels[id] + ")"
	}
	return fault.Newf("unknown version %q of library %q; the nearest version ids are: %s", selection.Version, selection.ID, listOrNone(suggestions)).
		Next("Pass a version_id from search_libraries as version, not its label.")
}
