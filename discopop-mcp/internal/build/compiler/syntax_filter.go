package compiler

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
)

// A string literal is one line of the dump.
const maxDumpLine = 256 << 20

// keepOwnDeclarations reduces clang's indented JSON to one line, without the top-level
// declarations of other files. It works on lines, so that memory holds only what is kept.
//
// Clang leaves out a location's file and line when they are those that it last printed.
// Here each declaration's own location gets both, and files get the names that rename gives.
func keepOwnDeclarations(dump io.Reader, rename func(file string) (name string, own bool)) ([]byte, error) {
	type renamed struct {
		field []byte
		own   bool
	}
	var (
		out, line      []byte
		file           renamed // as last printed
		files          = map[string]renamed{}
		start          int  // of the top-level declaration in out
		locDepth       = -1 // of the "loc" being read
		dropped, wrote bool
		includedFrom   bool
	)
	lines := bufio.NewScanner(dump)
	lines.Buffer(make([]byte, 1<<20), maxDumpLine)
	for lines.Scan() {
		text := bytes.TrimLeft(lines.Bytes(), " ")
		depth := len(lines.Bytes()) - len(text)
		is := func(prefix string) bool { return bytes.HasPrefix(text, []byte(prefix)) }
		wasIncludedFrom := includedFrom
		includedFrom = is(`"includedFrom": `)
		switch {
		case is(`"file": `) && !wasIncludedFrom:
			if _, known := files[string(text)]; !known {
				var printed string
				if err := json.Unmarshal(bytes.TrimSuffix(text[len(`"file": `):], []byte(",")), &printed); err != nil {
					return nil, fmt.Errorf("reading a file name in the syntax tree: %w", err)
				}
				name, own := rename(printed)
				quoted, _ := json.Marshal(name) // Strings always encode.
				files[string(text)] = renamed{fmt.Appendf(nil, `"file": %s,`, quoted), own}
			}
			if file = files[string(text)]; locDepth >= 0 {
				continue
			}
			text = file.field
		case is(`"line": `):
			if line = append(line[:0], text...); locDepth >= 0 {
				continue
			}
		case is(`"col": `) && locDepth >= 0 && !dropped:
			out = append(append(out, file.field...), line...)
		case is(`"loc": {`) && !is(`"loc": {}`):
			locDepth = depth
		case depth == locDepth: // Through a macro there are two locations, and the place of use comes last.
			if locDepth = -1; depth == 6 && !file.own {
				out, dropped = out[:start], true
			}
		case depth == 4 && is("{"):
			if start = len(out); wrote {
				out = append(out, ',')
			}
		case depth == 4 && is("}") && dropped:
			dropped = false
			continue
		case depth == 4 && is("}"):
			text, wrote = []byte("}"), true
		}
		if !dropped {
			out = append(out, text...)
		}
	}
	return append(out, '\n'), lines.Err()
}
