package inplace

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

const (
	plain        = "\x7fELF plain"
	instrumented = "\x7fELF __dp_init"
	usersCache   = "CMAKE_BUILD_TYPE:STRING=Debug\nCMAKE_C_COMPILER:FILEPATH=/usr/bin/gcc\n//Flags\nOpenMP_C_FLAGS:STRING=-fopenmp\n" + configuredMark + ":INTERNAL=1\n"
)

type tree struct {
	*testing.T
	Backup
}

type file struct {
	Content  string
	Mode     fs.FileMode
	Modified time.Time
}

func newTree(t *testing.T, files map[string]string) tree {
	root := t.TempDir()
	tr := tree{t, Backup{Root: root, Dir: filepath.Join(root, ".discopop/backup"), DriverDir: filepath.Join(root, ".discopop/bin")}}
	for rel, content := range files {
		tr.write(rel, content)
	}
	return tr
}

func (tr tree) must(err error) {
	tr.Helper()
	if err != nil {
		tr.Fatal(err)
	}
}

func (tr tree) write(rel, content string) {
	path := filepath.Join(tr.Root, rel)
	tr.must(os.MkdirAll(filepath.Dir(path), 0o755))
	tr.must(os.WriteFile(path, []byte(content), 0o644))
	tr.must(os.Chmod(path, 0o777)) // More than the umask allows.
}

func (tr tree) files() map[string]file {
	files := map[string]file{}
	tr.must(project.Walk(tr.Root, func(path string, entry fs.DirEntry) error {
		content, err := os.ReadFile(path)
		tr.must(err)
		info, err := entry.Info()
		tr.must(err)
		files[strings.TrimPrefix(path, tr.Root+"/")] = file{string(content), info.Mode(), info.ModTime()}
		return nil
	}))
	return files
}

func (tr tree) outdate() {
	tr.must(tr.Take())
	tr.must(Outdate(tr.Root, tr.DriverDir+"/cc", tr.DriverDir+"/cxx"))
}

func (tr tree) wantRestored(want map[string]file, wantCMake bool) {
	tr.Helper()
	cmake, err := tr.Restore()
	if diff := cmp.Diff(want, tr.files()); err != nil || diff != "" || cmake != wantCMake || project.Exists(tr.Dir) {
		tr.Errorf("CMake %v, error %v, files:\n%s", cmake, err, diff)
	}
}

func TestProductsAreOutdatedAndComeBack(t *testing.T) {
	tr := newTree(t, map[string]string{"main.c": "int x;", "run.sh": "#!/bin/sh", "main.o": plain, "prog": plain, "vendor/lib.a": "!<arch>\n"})
	before := tr.files()
	tr.outdate()
	for rel, now := range tr.files() {
		if isSource := rel == "main.c" || rel == "run.sh"; now.Modified.Equal(longAgo) == isSource {
			t.Errorf("%s is dated %v", rel, now.Modified)
		}
	}
	for _, rel := range []string{"main.o", "prog", "new.o"} {
		tr.write(rel, instrumented)
	}
	tr.wantRestored(before, false)
	tr.wantRestored(before, false)
}

func TestWhatTheUserBuiltSinceStays(t *testing.T) {
	tr := newTree(t, map[string]string{"prog": plain})
	tr.outdate()
	tr.write("prog", plain+", newer")
	tr.wantRestored(tr.files(), false)
}

func TestCMakeBuild(t *testing.T) {
	for name, used := range map[string]bool{"that the script uses": true, "that only lies in the tree": false} {
		t.Run(name, func(t *testing.T) {
			const cache, compiler = "build/CMakeCache.txt", "build/CMakeFiles/3.25.1/CMakeCCompiler.cmake"
			tr := newTree(t, map[string]string{cache: usersCache, compiler: "gcc", "build/prog": plain})
			before := tr.files()
			tr.outdate()
			now := tr.files()
			if want := "CMAKE_BUILD_TYPE:STRING=Debug\nCMAKE_C_COMPILER:FILEPATH=" + tr.DriverDir + "/cc\n"; now[cache].Content != want || now[compiler].Content != "" {
				t.Errorf("the build directory holds %v", now)
			}
			if used {
				tr.write(cache, now[cache].Content+configuredMark+":INTERNAL=1\n")
				tr.write(compiler, "discopop_cc")
				tr.write("build/prog", instrumented)
			}
			tr.wantRestored(before, used)
		})
	}
}

func TestAMarkAcrossChunksIsFound(t *testing.T) {
	tr := newTree(t, map[string]string{"big": strings.Repeat("x", 2<<20-2) + "__dp_"})
	if path := filepath.Join(tr.Root, "big"); !contains(path, "__dp_") || contains(path, "__dq_") {
		t.Error("the search is wrong")
	}
}

func TestCopyKeepsHoles(t *testing.T) {
	const size = 8 << 20
	tr := newTree(t, nil)
	sparse, err := os.Create(filepath.Join(tr.Root, "sparse"))
	tr.must(err)
	defer sparse.Close()
	_, err = sparse.WriteAt([]byte("middle"), size/2)
	tr.must(err)
	tr.must(sparse.Truncate(size))
	copied := filepath.Join(tr.Root, "dir/copy")
	tr.must(CopyFile(sparse.Name(), copied))
	var stat syscall.Stat_t
	tr.must(syscall.Stat(copied, &stat))
	if project.HashFile(copied) != project.HashFile(sparse.Name()) || stat.Blocks*512 > size/2 {
		t.Errorf("the copy differs, or takes %d blocks", stat.Blocks)
	}
}
