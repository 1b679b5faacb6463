package compiler

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// The dump takes about 60 bytes for each byte of code. Below this much library code, that is cheaper than precompiling it.
const precompileFrom = 150 << 10

// A Unit is one source file of a [Call].
type Unit struct {
	Source string
	Call
}

// Units lists the sources that were compiled.
func (l Log) Units() (units []Unit) {
	for _, call := range l {
		for _, source := range call.Sources {
			if call.Code == 0 {
				units = append(units, Unit{source, call})
			}
		}
	}
	return units
}

// A Dumper gets clang's syntax tree of the declarations that lie under Root.
//
// Clang would print the libraries' too: half a gigabyte for a dozen standard headers.
// But it leaves out what comes from a precompiled header, so we make one of the libraries.
type Dumper struct {
	Clang []string
	Root  string
	// Base stands for Root in the names of files. They are relative if it is empty.
	Base string
	// Bulk, unless it is 0, is the number of bytes of code from which an include counts as a library, though it lies under Root.
	Bulk int
}

// Dump returns a unit's tree as one line of JSON.
func (d Dumper) Dump(ctx context.Context, scan *Scan) ([]byte, error) {
	if scan.libraryBytes >= precompileFrom {
		if tree, err := d.dumpPrecompiled(ctx, scan); err == nil {
			return tree, nil
		}
	}
	return d.dump(ctx, scan)
}

// dumpPrecompiled fails for code that changes when the libraries come first, as a library that needs the project's types.
func (d Dumper) dumpPrecompiled(ctx context.Context, scan *Scan) ([]byte, error) {
	dir, err := os.MkdirTemp("", "discopop-syntax")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	header, compiled := filepath.Join(dir, "libraries.h"), filepath.Join(dir, "libraries.bin")
	if err := os.WriteFile(header, scan.libraries, 0o600); err != nil {
		return nil, err
	}
	hoisted := &Scan{dir: scan.dir, Bulky: slices.Clip(scan.Bulky)}
	if err := d.preprocess(ctx, hoisted, slices.Concat(forceInclude(header), scan.flags, scan.input)); err != nil {
		return nil, err
	}
	if hoisted.codeHash != scan.codeHash {
		return nil, errors.New("the order of the includes matters")
	}
	if err := d.run(ctx, scan.dir, slices.Concat(scan.flags, []string{"-c", "-x", scan.language + "-header", header, "-o", compiled}), nil); err != nil {
		return nil, err
	}
	return d.dump(ctx, scan, "-include-pch", compiled)
}

func (d Dumper) dump(ctx context.Context, scan *Scan, more ...string) (tree []byte, err error) {
	args := slices.Concat(more, scan.flags, scan.input, []string{"-fsyntax-only", "-Xclang", "-ast-dump=json"})
	err = d.run(ctx, scan.dir, args, func(dump io.Reader) (err error) {
		tree, err = keepOwnDeclarations(dump, func(file string) (string, bool) {
			rel, _ := d.relative(scan.dir, file)
			return filepath.Join(d.Base, rel), scan.Code[rel] != nil
		})
		return err
	})
	return tree, err
}

// A rejection holds the messages of a clang that failed.
type rejection string

var firstError = regexp.MustCompile(`(?m)^.*error: .*`)

func (r rejection) Error() string { return firstError.FindString(string(r) + "\nerror: clang failed") }

func (d Dumper) run(ctx context.Context, dir string, args []string, read func(io.Reader) error) error {
	cmd := exec.CommandContext(ctx, d.Clang[0], slices.Concat(d.Clang[1:], args, Quiet, []string{"-fno-color-diagnostics"})...)
	var messages bytes.Buffer
	cmd.Dir, cmd.Stderr = dir, &messages
	cmd.Env = append(cmd.Environ(), "SOURCE_DATE_EPOCH=0") // __TIME__ must not tell two scans apart.
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return fmt.Errorf("starting clang: %w", err)
	}
	if read != nil {
		err = read(out)
	}
	_ = out.Close() // So that clang ends, if reading broke off.
	if cmd.Wait() != nil && err == nil {
		return errors.Join(ctx.Err(), rejection(messages.String()))
	}
	return err
}

var (
	shapesCode = regexp.MustCompile(`^(-[DUIfm]|-i(system|quote|dirafter|macros|sysroot)|--?(std|sysroot|target|gcc-)|-nostd.*inc|-ansi|-pthread|-Wp,-[DU])`)
	onlyBuilds = regexp.MustCompile(`^-(mllvm|framework|f(openmp|sanitize|plugin|pass|time|profile|save))`)
)

// forceInclude goes past the driver, which would look for gcc's precompiled form of the header.
func forceInclude(header string) []string { return []string{"-Xclang", "-include", "-Xclang", header} }

// newScan keeps the arguments that decide what the code means.
func newScan(u Unit) *Scan {
	scan := &Scan{dir: u.Dir, language: "c++"}
	if !u.CXX && filepath.Ext(u.Source) == ".c" {
		scan.language = "c"
	}
	args := slices.DeleteFunc(slices.Clone(u.Args), func(arg string) bool { return arg == "-Xclang" || arg == "-Xpreprocessor" })
	for i := 0; i < len(args); i++ {
		words := args[i : i+1]
		if (slices.Contains(takesValue, args[i]) || args[i] == "--sysroot") && i+1 < len(args) {
			words = args[i : i+2]
			i++
		}
		switch joined := strings.Join(words, ""); {
		case joined == "-xc" || joined == "-xc++":
			scan.language = joined[2:]
		case words[0] == "-include":
			scan.input = append(scan.input, forceInclude(args[i])...)
		case words[0] == "-fopenmp" || strings.HasPrefix(words[0], "-fopenmp="):
			scan.flags = append(scan.flags, SerialOpenMP)
		case shapesCode.MatchString(words[0]) && !onlyBuilds.MatchString(words[0]):
			scan.flags = append(scan.flags, words...)
		}
	}
	scan.input = append(scan.input, "-x", scan.language, u.Source)
	return scan
}

// SerialOpenMP selects the code of an OpenMP build, in which loops stay plain loops. Under a later
// version, omp.h has declarations that only -fopenmp accepts.
const SerialOpenMP = "-D_OPENMP=201511"

// dumpSyntax returns the trees of a call's sources, as the explorer wants them. One that clang rejects is left to the compile to report.
func dumpSyntax(clang []string, call Call, root string) (trees []byte) {
	d := Dumper{Clang: clang, Root: root, Base: root}
	for _, source := range call.Sources {
		if scan, err := d.Scan(context.Background(), Unit{source, call}); err == nil {
			if tree, err := d.Dump(context.Background(), scan); err == nil {
				trees = append(trees, tree...)
			}
		}
	}
	return trees
}
