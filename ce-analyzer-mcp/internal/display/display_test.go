package display

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/listing"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

const raw = `	.text
	.file 1 "example.cpp"
	.file 2 "/usr/include" "lib.h"
	.globl	_ZN1SC2Ev
_ZN1SC2Ev:
.LFB0:
	.loc 1 3 5
	.cfi_startproc
# a comment
	lea	rax, .LC0[rip]
	.loc 2 9 0
	jmp	_Z3libv
	.cfi_endproc
	.weak	_Z3libv
_Z3libv:
	.loc 2 7 1
	ret
	.section	.rodata
.LC0:
	.quad	.LC1
.LC1:
	.string	"_Z3libv  .LC2"
.LC2:
	.long	1
`

func options(filters backend.Filters) Options {
	return Options{Filters: filters, Naming: backend.Pasted, CXXFilt: func([]string) []string { return nil }}
}

func TestAssembly(t *testing.T) {
	filters := backend.DefaultFilters()
	lines := Assembly(raw, options(filters))
	want := []string{
		"S::S() [base object constructor]:", "        lea     rax, .LC0[rip]", "        jmp     lib()", "lib():", "        ret",
		".LC0:", "        .quad   .LC1", ".LC1:", `        .string "_Z3libv  .LC2"`,
	}
	if diff := cmp.Diff(want, listing.Texts(lines)); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
	jump := backend.Line{Text: want[2], Source: backend.Location{File: "/usr/include/lib.h", Line: 9}, Labels: []backend.LabelUse{{Name: "lib()", Start: 17, End: 22}}}
	if diff := cmp.Diff(jump, lines[2]); diff != "" || lines[1].Source != (backend.Location{Line: 3, Column: 5}) {
		t.Errorf("%+v, and (-want +got):\n%s", lines[1], diff)
	}
	filters.LibraryCode, filters.Trim, filters.Demangle = true, true, false
	want = []string{"_ZN1SC2Ev:", "  lea rax, .LC0[rip]", "  jmp _Z3libv", ".LC0:", "  .quad .LC1", ".LC1:", `  .string "_Z3libv  .LC2"`}
	if diff := cmp.Diff(want, listing.Texts(Assembly(raw, options(filters)))); diff != "" {
		t.Errorf("trimmed and without library code (-want +got):\n%s", diff)
	}
}

func TestQuotedSymbols(t *testing.T) {
	const quoted = "\t.globl\t\"_Z1fv\"\n\"_Z1fv\":\n\tmov\teax, DWORD PTR \"_ZL1x\"[rip]\n\t.data\n\"_ZL1x\":\n\t.long\t7\n\"unused\":\n\t.long\t8\n"
	want := []string{`"f()":`, `        mov     eax, DWORD PTR "x"[rip]`, `"x":`, "        .long   7"}
	if diff := cmp.Diff(want, listing.Texts(Assembly(quoted, options(backend.DefaultFilters())))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func FuzzDisplay(f *testing.F) {
	f.Add(raw, true, false)
	f.Add("; ModuleID = 'x'\n@s = c\"a ; #1\"\ndefine @_Z1fv() #0 !dbg !1 {\n}\n", false, true)
	f.Fuzz(func(t *testing.T, raw string, a, b bool) {
		filters := backend.Filters{CommentOnly: a, Directives: a, Labels: a, Demangle: a, Trim: b, LibraryCode: b}
		lines := listing.Texts(append(Assembly(raw, options(filters)), Complete(raw, backend.Pasted)...))
		for _, line := range append(lines, IR(raw, IRFilters{a, a, b, b, a})...) {
			if strings.Contains(line, "\n") || strings.ContainsFunc(line, sanitize.Unsafe) {
				t.Errorf("unclean line %q", line)
			}
		}
	})
}
