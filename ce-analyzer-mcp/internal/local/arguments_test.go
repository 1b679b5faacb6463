package local

import (
	"strings"
	"testing"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
)

func checkRefusal(t *testing.T, input string, err error, name string) {
	t.Helper()
	if (err != nil) != (name != "") || err != nil && (!strings.Contains(err.Error(), "refuses "+name) || strings.Contains(err.Error(), "hush")) {
		t.Errorf("%s: got %v, want a refusal of %q", input, err, name)
	}
}

func TestCompilerFlags(t *testing.T) {
	for flags, name := range map[string]string{
		"-O3 -march=native -std=c++20 -Iinclude -fopenmp -ffast-math --target=aarch64-linux-gnu --param max-unroll-times=2": "",
		"-DMAIL=a@b -D MAIL=a@b -Wp,-D_FORTIFY_SOURCE=2 -mllvm --force-vector-width=8 -Xclang -ast-dump":                    "",
		"-fplugin=hush": "-fplugin", "--plugin=hush": "--plugin", "-fpass-plugin=hush": "-fpass-plugin", "-Bhush": "-B", "--pref=hush": "--pref",
		"-specs=hush": "-specs", "--specs hush": "--specs", "-wrapper hush": "-wrapper", "-fmodule-mapper=|hush": "-fmodule-mapper",
		"-Xclang -load -Xclang hush": "-load", "-Xclang=-load": "-load", "-mllvm --load=hush": "-load", "-Wp,-MD,x,-fplugin=hush": "-fplugin",
		"-Xpreprocessor -fplugin=hush": "-fplugin", "-Xarch_host -O2": "-Xarch", "--config=hush": "--config", "--driver-mode=cl": "--driver-mode",
		"@hush": "@file", "-I@hush": "@file", "-D@hush=1": "@file", "-D @hush": "@file", "-Wp,-DA=1,@hush": "@file", "--include=@hush": "@file",
		"-ohush": "-o", "--hush/x": "a malformed flag",
	} {
		checkRefusal(t, flags, checkCompilerFlags(strings.Fields(flags)), name)
	}
}

func TestToolArguments(t *testing.T) {
	files := []backend.File{{Path: "good.yaml", Content: "Checks: '*'"}, {Path: "bad.yaml", Content: `"Extra\x41rgs": [hush]`}}
	for line, name := range map[string]string{
		"clang-tidy --checks=-*,a -fix --config={Checks:\ta} --config-file=good.yaml --extra-arg=-O2": "",
		"llvm-mca -mcpu=znver3 --timeline": "", "include-what-you-use -Xiwyu --no_fwd_decls": "",
		"clang-tidy --load=hush": "--load", "clang-tidy @hush": "@file", "clang-tidy -p hush": "-p", "clang-tidy -- -O2": "a malformed flag",
		"clang-tidy --extra-arg -fplugin=hush": "-fplugin", "clang-tidy --extra-arg-before=@hush": "@file", "clang-tidy --vfsoverlay=hush": "--vfsoverlay",
		"clang-tidy --config={ExtraArgsBefore:\t[hush]}": "ExtraArgs", "clang-tidy --config-file bad.yaml": "ExtraArgs",
		"clang-tidy --config-file=./bad.yaml": "--config-file", "llvm-mca -load=hush": "--load", "include-what-you-use -fplugin=hush": "-fplugin",
	} {
		fields := strings.Split(line, " ")
		checkRefusal(t, line, checkToolArguments(fields[0], fields[1:], files), name)
	}
	for _, config := range []string{"ExtraArgs: [hush]", "Checks: a\n---\nExtraArgs: [hush]"} {
		checkRefusal(t, config, checkToolArguments(clangTidy, nil, []backend.File{{Path: "inc/.clang-tidy", Content: config}}), "ExtraArgs")
	}
}

func FuzzRecords(f *testing.F) {
	f.Add("example.cpp:3:1: missed: couldn't vectorize loop\n/usr/include/a.h:1:2: missed: \x1b[1mwhy\nexample.cpp:2:6:void f()\t8\tstatic\n")
	f.Add("--- !Missed\nPass: inline\nDebugLoc: { File: example.cpp, Line: 1, Column: 2 }\nFunction: _Z1fv\nArgs:\n  - String: \"a\\e\"\n...\n")
	f.Fuzz(func(t *testing.T, text string) {
		var shown []string
		for _, remark := range append((records{backend.Pasted}).parseRemarks(gcc, text), (records{backend.Pasted}).parseRemarks(clang, text)...) {
			shown = append(shown, remark.Text, remark.Pass, remark.Function, remark.Source.File)
		}
		for _, frame := range (records{backend.Pasted}).parseStackUsage(text) {
			shown = append(shown, frame.Function, frame.Qualifier)
		}
		if all := strings.Join(shown, " "); strings.ContainsAny(all, "\x1b\n\x00") {
			t.Errorf("unclean text %q", all)
		}
	})
}
