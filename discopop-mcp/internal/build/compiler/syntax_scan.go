package compiler

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

// A Scan is what preprocessing a unit shows, at a tenth of the cost of its tree.
// Files are the project's own, and are named relative to the root.
type Scan struct {
	// Code is each file's text after preprocessing, without directives.
	Code    map[string]*bytes.Buffer
	Pragmas map[string][]Pragma
	// Key is equal for units with equal trees, wherever the project lies.
	Key string
	// Bulky holds the includes that count as libraries for their size.
	Bulky []string

	dir, language string
	flags, input  []string
	// libraries is a header that includes the unit's libraries, each under the macros that it meets in the unit.
	libraries    []byte
	libraryBytes int
	codeHash     string
}

// A Pragma is one that the compiler sees, be it written out or made by a macro.
type Pragma struct {
	Line int    `json:"line"`
	Text string `json:"text"` // what follows #pragma, on one line
}

// Scan preprocesses a unit, leaving out the flags that only gcc knows.
func (d Dumper) Scan(ctx context.Context, u Unit) (*Scan, error) {
	scan := newScan(u)
	for {
		bulky := len(scan.Bulky)
		err := d.preprocess(ctx, scan, slices.Concat(scan.flags, scan.input))
		messages, _ := errors.AsType[rejection](err)
		fewer := WithoutRefused(scan.flags, string(messages))
		if len(fewer) == len(scan.flags) && len(scan.Bulky) == bulky {
			return scan, err
		}
		scan.flags = fewer
	}
}

func (d Dumper) preprocess(ctx context.Context, scan *Scan, args []string) error {
	return d.run(ctx, scan.dir, append(args, "-E", "-dI", "-dD"), func(out io.Reader) error { return d.readScan(scan, args, out) })
}

var (
	lineMarker = regexp.MustCompile(`^# (\d+) (".*")( [12])?( 3)?`)
	macroName  = regexp.MustCompile(`^#(?:define|undef) ([^\s(]+)`)
)

// A scanner follows the preprocessor's output from file to file.
type scanner struct {
	Dumper
	*Scan
	key, code    hash.Hash
	open         []openFile
	libraryDepth int // how many of the open files are libraries, or included by one
	line         int
	// macros holds the project's definitions since the last library, and include its last such directive.
	macros, include []byte
	ownMacros       map[string]bool
}

type openFile struct {
	name           string // empty for one that is not the project's
	size, included int    // of its code, and of that of the project's files that it includes
}

func (d Dumper) readScan(scan *Scan, args []string, out io.Reader) error {
	scan.Code, scan.Pragmas, scan.libraries, scan.libraryBytes = map[string]*bytes.Buffer{}, map[string][]Pragma{}, nil, 0
	s := scanner{Dumper: d, Scan: scan, key: sha256.New(), code: sha256.New(), ownMacros: map[string]bool{}}
	root := []byte(d.Root)
	s.key.Write(bytes.ReplaceAll(fmt.Appendf(nil, "%q", args), root, nil))
	lines := bufio.NewScanner(out)
	lines.Buffer(nil, maxDumpLine)
	for ; lines.Scan(); s.line++ {
		text := bytes.TrimSpace(lines.Bytes())
		s.key.Write(bytes.ReplaceAll(text, root, nil))
		if marker := lineMarker.FindSubmatch(text); marker != nil {
			next, _ := strconv.Atoi(string(marker[1]))
			s.line = next - 1
			if name, _ := strconv.Unquote(string(marker[2])); string(marker[3]) == " 1" || s.open == nil {
				s.enter(name, marker[4] != nil)
			} else if string(marker[3]) == " 2" && len(s.open) > 1 {
				s.leave()
			}
		} else if len(text) > 0 && s.open != nil {
			s.take(text)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.ownMacros)) { // The unit defines them again, and its include guards must let it.
		scan.libraries = fmt.Appendf(scan.libraries, "#undef %s\n", name)
	}
	scan.Key, scan.codeHash = hex.EncodeToString(s.key.Sum(nil)), string(s.code.Sum(nil))
	return lines.Err()
}

func (s *scanner) enter(name string, isSystem bool) {
	if s.libraryDepth > 0 || strings.HasPrefix(name, "<") { // The latter are <built-in> and <command line>.
		s.open, s.libraryDepth = append(s.open, openFile{}), s.libraryDepth+min(s.libraryDepth, 1)
		return
	}
	rel, inside := s.relative(s.dir, name)
	if !inside || isSystem || slices.Contains(s.Bulky, rel) {
		if !isSystem { // It may have been found beside the file that includes it.
			s.include = fmt.Appendf(nil, "#include \"%s\"\n", filepath.Join(s.Root, rel))
		}
		s.libraries, s.macros, s.include = slices.Concat(s.libraries, s.macros, s.include), nil, nil
		rel, s.libraryDepth = "", 1
	} else if s.Code[rel] == nil {
		s.Code[rel] = &bytes.Buffer{}
		s.key.Write([]byte(project.HashFile(filepath.Join(s.Root, rel)))) // The tree has offsets.
	}
	s.open = append(s.open, openFile{name: rel})
}

// leave finds a library that was copied into the project: one very large header, or the way into a directory of them.
func (s *scanner) leave() {
	file, includer := s.open[len(s.open)-1], &s.open[len(s.open)-2]
	s.open, s.libraryDepth = s.open[:len(s.open)-1], max(s.libraryDepth-1, 0)
	size := file.size
	if filepath.Dir(file.name) != filepath.Dir(includer.name) {
		size += file.included
	}
	if s.Bulk > 0 && size >= s.Bulk && file.name != "" && !project.IsUnit(file.name) {
		s.Bulky = append(s.Bulky, file.name)
	} else {
		includer.included += file.size + file.included
	}
}

func (s *scanner) take(text []byte) {
	switch file, macro := &s.open[len(s.open)-1], macroName.FindSubmatch(text); {
	case s.libraryDepth > 0 && macro != nil:
		delete(s.ownMacros, string(macro[1]))
	case s.libraryDepth > 0:
		s.libraryBytes += len(text)
	case bytes.HasPrefix(text, []byte("#include")):
		s.include = fmt.Appendf(nil, "%s\n", text)
	case file.name == "":
	case macro != nil:
		s.macros, s.ownMacros[string(macro[1])] = fmt.Appendf(s.macros, "%s\n", text), true
	case bytes.HasPrefix(text, []byte("#pragma ")):
		s.Pragmas[file.name] = append(s.Pragmas[file.name], Pragma{s.line, strings.Join(strings.Fields(string(text))[1:], " ")})
	default:
		file.size += len(text)
		fmt.Fprintf(io.MultiWriter(s.Code[file.name], s.code), "%s\n", text)
	}
}

// relative names a file that clang found from dir, and reports whether it lies under the root, directly or through links.
func (d Dumper) relative(dir, file string) (string, bool) {
	if !filepath.IsAbs(file) {
		file = dir + string(filepath.Separator) + file
	}
	if resolved, err := filepath.EvalSymlinks(file); err == nil && isUnder(d.Root, resolved) {
		file = resolved
	}
	return project.Within(d.Root, file)
}
