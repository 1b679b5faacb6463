package driver

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

// A string literal is one line of the dump.
const maxDumpLine = 256 << 20

// dumpSyntax returns clang's syntax tree of the project's own declarations, as
// the explorer wants it. It is nil if clang fails, which the compile reports.
func dumpSyntax(compiler, args []string, root string) []byte {
	cmd := command(compiler, append(withoutOutputs(args), "-w", "-fsyntax-only", "-Xclang", "-ast-dump=json"))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = nil, nil, nil
	dump, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		return nil
	}
	owned := map[string]bool{}
	kept, err := keepOwnDeclarations(dump, func(file string) bool {
		if _, known := owned[file]; !known {
			resolved, _ := filepath.EvalSymlinks(file)
			_, inside := project.Within(root, resolved)
			owned[file] = inside || !filepath.IsAbs(file) || isUnder(root, file)
		}
		return owned[file]
	})
	if err != nil {
		_ = dump.Close() // So that clang ends.
	}
	if cmd.Wait() != nil || err != nil {
		return nil
	}
	return kept
}

// keepOwnDeclarations reduces clang's indented JSON to one line for each
// translation unit, without the top-level declarations of other files. It works
// on lines, because one standard header makes hundreds of megabytes.
//
// Clang leaves out a location's file and line when they are those that it last
// printed, so a declaration that follows a dropped one is given both.
func keepOwnDeclarations(dump io.Reader, isOwn func(file string) bool) ([]byte, error) {
	lines := bufio.NewScanner(dump)
	lines.Buffer(make([]byte, 1<<20), maxDumpLine)
	var (
		out                []byte
		file, line         = []byte(`""`), []byte("0") // as last printed
		start              int                         // of the current declaration in out
		inside, decided    bool
		keep, wrote, inLoc bool
		inIncludedFrom     bool
		located            []int // where the declaration's own locations start in out
	)
	for lines.Scan() {
		text := bytes.TrimLeft(lines.Bytes(), " ")
		depth := len(lines.Bytes()) - len(text)
		if len(text) == 0 {
			continue
		}
		if text[0] == '"' && len(text) > 8 {
			if value, ok := bytes.CutPrefix(text, []byte(`"file": `)); ok && !inIncludedFrom {
				file = append(file[:0], bytes.TrimSuffix(value, []byte(","))...)
			} else if value, ok := bytes.CutPrefix(text, []byte(`"line": `)); ok {
				line = append(line[:0], bytes.TrimSuffix(value, []byte(","))...)
			}
		}
		inIncludedFrom = bytes.HasPrefix(text, []byte(`"includedFrom": `))
		switch {
		case !inside && depth == 4 && text[0] == '{':
			inside, decided, keep, start, located = true, false, true, len(out), located[:0]
			if wrote {
				out = append(out, ',')
			}
			out = append(out, '{')
		case inside && depth == 4 && text[0] == '}':
			inside = false
			if keep {
				out, wrote = append(out, '}'), true
			}
		case inside && !keep:
		case inside && !decided:
			inLoc = inLoc || depth == 6 && bytes.HasPrefix(text, []byte(`"loc": {`))
			if inLoc && bytes.HasPrefix(text, []byte(`"offset": `)) {
				located = append(located, len(out))
			}
			out = append(out, text...)
			if !inLoc || depth != 6 || !bytes.Contains(text, []byte("}")) {
				continue
			}
			inLoc, decided = false, true
			if len(located) == 0 {
				continue // Built in, and in no file.
			}
			var name string
			if err := json.Unmarshal(file, &name); err != nil {
				return nil, fmt.Errorf("reading a file name in the syntax tree: %w", err)
			}
			// Through a macro there are two locations, and the place of use comes last.
			if at := located[len(located)-1]; !isOwn(name) {
				out, keep = out[:start], false
			} else {
				out = slices.Insert(out, at, missingFields(out[at:], file, line)...)
			}
		default:
			out = append(out, text...)
			if depth == 0 && text[0] == '}' {
				out, wrote = append(out, '\n'), false
			}
		}
	}
	return out, lines.Err()
}

// missingFields returns the file and line fields that a printed location lacks.
func missingFields(location, file, line []byte) (fields []byte) {
	own, _, _ := bytes.Cut(location, []byte(`"includedFrom"`))
	if !bytes.Contains(own, []byte(`"file": `)) {
		fields = fmt.Appendf(fields, `"file": %s,`, file)
	}
	if !bytes.Contains(own, []byte(`"line": `)) {
		fields = fmt.Appendf(fields, `"line": %s,`, line)
	}
	return fields
}
