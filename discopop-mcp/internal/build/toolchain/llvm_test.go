package toolchain

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

// wholeLLVM lays out the files of a release with its runtimes.
func wholeLLVM(t *testing.T, major int) string {
	t.Helper()
	root := resolve(t.TempDir())
	resources := fmt.Sprintf("lib/clang/%d/", major)
	touch(t, root, "bin/clang", "bin/clang++", "bin/llvm-symbolizer", "lib/libomp.so", "lib/libarcher.so",
		resources+"include/omp.h", resources+"lib/linux/libclang_rt.tsan-x86_64.a")
	return root
}

func TestFindClangOrder(t *testing.T) {
	hideInstalls(t)
	want := func(root string) {
		t.Helper()
		if got, err := FindClang(); err != nil || got.Root != root || got.Symbolizer != filepath.Join(root, "bin/llvm-symbolizer") {
			t.Errorf("FindClang() = %+v, %v; want the one in %s", got, err, root)
		}
	}
	newest, incomplete := wholeLLVM(t, 30), t.TempDir()
	touch(t, incomplete, "bin/clang-31", "bin/clang++-31")
	t.Setenv("PATH", filepath.Join(incomplete, "bin")+":"+filepath.Join(newest, "bin"))
	want(newest)

	own := wholeLLVM(t, 17)
	dir, _ := clangDir()
	if err := project.WriteFile(filepath.Join(dir, receiptName), fmt.Appendf(nil, `{"version":1,"llvm":%q}`, own), 0o644); err != nil {
		t.Fatal(err)
	}
	want(own)

	named := wholeLLVM(t, 16)
	t.Setenv(LLVMVariable, named)
	want(named)
}

func TestFindClangSaysWhatIsMissing(t *testing.T) {
	t.Setenv(LLVMVariable, wholeLLVM(t, 15))
	_, err := FindClang()
	wantFault(t, err, "no clang 16 or newer", "unset it")
	if llvm, err := FindLLVM(); err != nil || llvm.Major != 15 {
		t.Errorf("an older clang with OpenMP still builds trials, but got %+v, %v", llvm, err)
	}

	bare := t.TempDir()
	touch(t, bare, "bin/clang", "bin/clang++", "lib/clang/18/include/stddef.h")
	t.Setenv(LLVMVariable, bare)
	_, err = FindClang()
	wantFault(t, err, "lacks OpenMP for clang, the sanitizers, llvm-symbolizer", "unset it")
}
