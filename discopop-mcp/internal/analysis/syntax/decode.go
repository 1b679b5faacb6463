package syntax

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/compiler"
)

const dumpVersion = 1

// contents is the first line of a dump. One line for each unit follows.
type contents struct {
	Version  int                          `json:"version"`
	Files    map[string][]compiler.Pragma `json:"files"`
	Warnings []string                     `json:"warnings"`
	// Elsewhere holds the names that unread code mentions, and Unscanned tells that of some code not even that is known.
	Elsewhere []string `json:"elsewhere"`
	Unscanned bool     `json:"unscanned"`
}

// Decode reads what [Dump] returned, for a project that now lies in home. Source returns a file
// as it was compiled, by its path relative to home; a file for which it fails is left out.
func Decode(dump []byte, home string, source func(rel string) ([]byte, error)) (*Program, error) {
	packed := bytes.NewReader(dump)
	plain, err := gzip.NewReader(packed)
	if err != nil {
		return nil, fmt.Errorf("reading the syntax trees: %w", err)
	}
	plain.Multistream(false)
	var head contents
	if err := json.UnmarshalRead(plain, &head); err != nil || head.Version != dumpVersion {
		return nil, errors.Join(errors.New("the syntax trees are damaged, or of another version"), err)
	}
	l := newLinker(home)
	l.program.Warnings, l.program.elsewhere, l.program.unscanned = head.Warnings, head.Elsewhere, head.Unscanned
	for i, rel := range slices.Sorted(maps.Keys(head.Files)) {
		if text, err := source(rel); err == nil {
			file := NewFile(i+1, filepath.Join(home, rel), text)
			file.Pragmas = head.Files[rel]
			l.addFile(file)
		}
	}
	if packed.Len() > 0 {
		l.program.Damaged = plain.Reset(packed) != nil || l.readUnits(plain) != nil
	}
	return l.program, nil
}

// Parse is [Dump] and [Decode] in one.
func Parse(ctx context.Context, r Request) (*Program, error) {
	dump, err := Dump(ctx, r)
	if err != nil {
		return nil, err
	}
	return Decode(dump, r.Home, func(rel string) ([]byte, error) { return os.ReadFile(filepath.Join(r.Root, rel)) })
}
