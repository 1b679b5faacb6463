// Package llvm turns addresses in a program into places in its source, with llvm-symbolizer.
package llvm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
)

// An Address is an instruction in a program or shared library.
type Address struct {
	Module string
	// Offset is the address as the linker gave it: the one at run time, less the module's load bias.
	Offset uint64
}

// A Frame is a function at one place. What the debug information does not tell is left zero.
type Frame struct {
	// Function is demangled. In C++ it has its template arguments and parameters.
	Function string
	File     string
	// Column counts bytes from 1.
	Line, Column int
	// StartLine is where the function is defined.
	StartLine int
}

// Symbolize returns the frames at each address: the innermost inlined function
// first, and last the one that holds the code. An address that is unknown, or
// whose module is gone, has none.
func Symbolize(ctx context.Context, symbolizer string, addresses []Address) ([][]Frame, error) {
	frames := make([][]Frame, len(addresses))
	var (
		requests bytes.Buffer
		asked    []int
	)
	for i, address := range addresses {
		if module, ok := quote(address.Module); ok {
			fmt.Fprintf(&requests, "CODE %s %#x\n", module, address.Offset)
			asked = append(asked, i)
		}
	}
	if len(asked) == 0 {
		return frames, nil
	}
	var messages bytes.Buffer
	cmd := exec.CommandContext(ctx, symbolizer, "--output-style=JSON", "--inlines", "--demangle")
	// The user's variables could change the output, or send build ids to a debuginfod server.
	cmd.Env = append(cmd.Environ(), "LLVM_SYMBOLIZER_OPTS=", "DEBUGINFOD_URLS=")
	cmd.Stdin, cmd.Stderr = &requests, &messages
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("running llvm-symbolizer: %w: %.300s", errors.Join(ctx.Err(), err), messages.String())
	}
	answers, err := parse(output)
	if err != nil {
		return nil, err
	}
	if len(answers) != len(asked) {
		return nil, fmt.Errorf("llvm-symbolizer answered for %d of %d addresses", len(answers), len(asked))
	}
	for i, answer := range answers {
		frames[asked[i]] = answer
	}
	return frames, nil
}

// quote writes a path for a request. The tool knows both kinds of quotes, and no escapes.
func quote(path string) (string, bool) {
	for _, mark := range []string{`"`, `'`} {
		if path != "" && !strings.ContainsAny(path, mark+"\r\n") {
			return mark + path + mark, true
		}
	}
	return "", false
}

func parse(output []byte) ([][]Frame, error) {
	var answers [][]Frame
	for decoder := json.NewDecoder(bytes.NewReader(output)); ; {
		var answer struct {
			Symbol []struct {
				FunctionName, FileName  string
				Line, Column, StartLine int
			}
		}
		if err := decoder.Decode(&answer); errors.Is(err, io.EOF) {
			return answers, nil
		} else if err != nil {
			return nil, fmt.Errorf("reading llvm-symbolizer's answer: %w", err)
		}
		var frames []Frame
		for _, s := range answer.Symbol {
			if s.FileName != "" {
				s.FileName = filepath.Clean(s.FileName)
			} else if s.FunctionName == "" {
				continue
			}
			frames = append(frames, Frame{s.FunctionName, s.FileName, s.Line, s.Column, s.StartLine})
		}
		answers = append(answers, frames)
	}
}
