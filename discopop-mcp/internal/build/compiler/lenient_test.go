package compiler

import (
	"strings"
	"testing"
)

func TestWithoutRefused(t *testing.T) {
	const args = "-O2 -fipa-pta -fopenmpp -fopenmp -march=k9 -mfpmath=387 -DX=387 -I 387 a.c"
	for messages, dropped := range map[string]string{
		"clang: error: unknown argument: '-fipa-pta'":                             "-fipa-pta ",
		"clang-19: error: unknown argument '-fopenmpp'; did you mean '-fopenmp'?": "-fopenmpp ",
		"clang++: error: unsupported argument 'k9' to option '-march='":           "-march=k9 ",
		"error: unknown FP unit '387'":                                            "-mfpmath=387 ",
		"a.c:1:1: error: use of undeclared identifier 'k9'":                       "",
		"clang: error: no such file or directory: 'a.c'":                          "",
	} {
		if got, want := strings.Join(WithoutRefused(strings.Fields(args), messages), " "), strings.Replace(args, dropped, "", 1); got != want {
			t.Errorf("%s\n got %s\nwant %s", messages, got, want)
		}
	}
}
