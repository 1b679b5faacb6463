package project

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestFileMapping(t *testing.T) {
	const sample = "1\t/src/my demo/a.cpp\n2\t/src/my demo/caf\xe9.h\n"
	p := &Project{Dir: t.TempDir()}
	for _, content := range []string{sample, "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"), sample + "\n"} {
		write(t, p.Path(FileMappingFile), content)
		got, err := p.FileMapping()
		if diff := cmp.Diff(map[int]string{1: "/src/my demo/a.cpp", 2: "/src/my demo/caf\xe9.h"}, got); diff != "" {
			t.Errorf("%q: %v\n%s", content, err, diff)
		}
	}
	for _, content := range []string{"", sample[:len(sample)-3], sample + "SECRET\n", "1\tSECRET\x00\n"} {
		write(t, p.Path(FileMappingFile), content)
		if _, err := p.FileMapping(); err == nil || !strings.Contains(err.Error(), "gather_data") || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q gave %v", content, err)
		}
	}
}
