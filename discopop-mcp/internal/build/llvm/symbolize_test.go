package llvm

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
)

const source = `template <class T> inline void store(volatile T &to) {
  to = 1;
}
extern "C" void outer(volatile int &n) {
  store(n);
}
int main() {}
`

func TestSymbolize(t *testing.T) {
	if testing.Short() || runtime.GOOS != "linux" {
		t.Skip("needs clang and ELF")
	}
	tools, err := toolchain.FindClang()
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(t.TempDir(), `a "b" c`)
	file, program := filepath.Join(dir, "main.cpp"), filepath.Join(dir, "program")
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(source), 0o644); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command(tools.ClangXX, "-O2", "-g", file, "-o", program).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	binary, err := elf.Open(program)
	if err != nil {
		t.Fatal(err)
	}
	defer binary.Close()
	symbols, _ := binary.Symbols()
	outer := symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "outer" })]

	got, err := Symbolize(t.Context(), tools.Symbolizer, []Address{
		{filepath.Join(dir, "gone"), 1}, {"two\nlines", 1}, {program, outer.Value + outer.Size/2}, {program, 1},
	})
	if err != nil {
		t.Fatal(err)
	}
	want := [][]Frame{nil, nil, {{"void store<int>(int volatile&)", file, 2, 6, 1}, {"outer", file, 5, 3, 4}}, nil}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"Symbol":[{"FunctionName":"f","FileName":"a/../b.c","Line":1},{}]}` + "\n" + `{"Error":{}}`))
	f.Fuzz(func(t *testing.T, output []byte) {
		answers, _ := parse(output)
		for _, frame := range slices.Concat(answers...) {
			if frame.Function == "" && frame.File == "" {
				t.Errorf("an empty frame from %q", output)
			}
		}
	})
}
