package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion/patch"
)

const formatVersion = 1

// program is one directory of the corpus, with its expect.json.
type program struct {
	Name string `json:"-"`
	Dir  string `json:"-"`

	Version    int     `json:"version"`
	Kind       string  `json:"kind"` // "gain" or "trap"
	About      string  `json:"about"`
	Profile    string  `json:"profile"` // arguments for profiling
	Tune       string  `json:"tune"`    // arguments for tuning and judging
	MinSpeedup float64 `json:"min_speedup"`

	withGCC bool // build with gcc in place of clang
}

func loadCorpus(root string, only *regexp.Regexp) ([]program, error) {
	files, err := filepath.Glob(filepath.Join(root, "*", "expect.json"))
	if err != nil {
		return nil, err
	}
	var programs []program
	for _, file := range files {
		p := program{Dir: filepath.Dir(file), Name: filepath.Base(filepath.Dir(file))}
		if !only.MatchString(p.Name) {
			continue
		}
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		if err := json.Unmarshal(data, &p); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		if p.Version != formatVersion || p.Kind != "gain" && p.Kind != "trap" || (p.Kind == "gain") != (p.MinSpeedup > 1) {
			return nil, fmt.Errorf("%s: want version %d, and kind trap, or gain with a min_speedup", file, formatVersion)
		}
		programs = append(programs, p)
	}
	if len(programs) == 0 {
		return nil, fmt.Errorf("no program in %s matches %q", root, only)
	}
	return programs, nil
}

func (p program) buildScript() string {
	if _, err := os.Stat(filepath.Join(p.Dir, "main.cpp")); err == nil {
		return "$CXX $CXXFLAGS -std=c++17 -O2 *.cpp -o prog\n"
	}
	return "$CC $CFLAGS -O2 *.c -o prog -lm\n"
}

// copyTo gives a server the sources alone, without the expectation.
func (p program) copyTo(dir string) error {
	if err := os.CopyFS(dir, os.DirFS(p.Dir)); err != nil {
		return err
	}
	return os.Remove(filepath.Join(dir, "expect.json"))
}

// changes lists the pragmas in the copy at dir, and those of them that stand on a
// loop marked "// serial" that no rewrite has changed.
func (p program) changes(dir string) (pragmas, misplaced []string, err error) {
	entries, err := os.ReadDir(p.Dir)
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range entries {
		if entry.Name() == "expect.json" {
			continue
		}
		source, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, nil, err
		}
		pending, rewritten := "", rewrittenWith(dir)
		for line := range strings.Lines(string(source)) {
			switch line = strings.TrimSpace(line); {
			case strings.HasPrefix(line, "#pragma omp"):
				pragmas, pending = append(pragmas, line), line
			case line != "":
				if pending != "" && strings.HasSuffix(line, "// serial") && !rewritten(pending) {
					misplaced = append(misplaced, line)
				}
				pending = ""
			}
		}
	}
	return pragmas, misplaced, nil
}

// rewrittenWith tells the directives that belong to a rewrite which is applied in dir.
func rewrittenWith(dir string) func(directive string) bool {
	var added []byte
	if p, err := project.Open(dir); err == nil {
		all, _ := suggestion.Load(p) // Another server leaves no rewrites.
		for _, s := range all {
			if s.Kind != "" && slices.Contains(patch.Load(p).Applied, s.ID) {
				for _, file := range s.Files {
					added = append(added, file.Diff...)
				}
			}
		}
	}
	return func(directive string) bool { return strings.Contains(string(added), directive) }
}
