package sanitize

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The first is gcc's wording, and the others clang's.
const reports = `=================================================================
==7==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x6020 at pc 0x55 bp 0x7f sp 0x7e
WRITE of size 4 at 0x6020 thread T0
    #0 0x55 in fill(int, char const*) /my project/a.cpp:4
    #1 0x56 in __libc_start_call_main ../sysdeps/nptl/libc_start_call_main.h:58

0x6020 is located 8 bytes to the right of 40-byte region [0x5ff0,0x6018)
allocated by thread T0 here:
    #0 0x7f in operator new[](unsigned long) (/lib/libasan.so.8+0xb9)
    #1 0x57 in main /my project/a.cpp:9

Thread T1 created by T0 here:
    #0 0x58 in main /my project/a.cpp:20

a.cpp:5:12: runtime error: index 4 out of bounds for type 'int[4]'
    #0 0x59 in main /my project/a.cpp:5:12
SUMMARY: UndefinedBehaviorSanitizer: undefined-behavior a.cpp:5:12
==7==WARNING: MemorySanitizer: use-of-uninitialized-value
    #0 0x60 in main /my project/a.cpp:7:3

  Uninitialized value was created by an allocation of 'best' in the stack frame
    #0 0x61 in main /my project/a.cpp:2:3

==7==ERROR: AddressSanitizer: stack-overflow on address 0x7f
    #0 0x62 in deep /my project/a.cpp:30:1
`

func TestAFindingHasItsLineAndItsOrigin(t *testing.T) {
	var got []string
	for _, f := range (Logs{Reports: reports}).Findings() {
		got = append(got, fmt.Sprintf("%s: %s %v %s %v", f.Kind, f.What, f.Stack, f.Event, f.Origin))
	}
	want := []string{
		"heap-buffer-overflow: a write of 4 bytes, out of bounds, 8 bytes after a 40-byte block [{fill(int, char const*) {/my project/a.cpp 4 0}}] allocated [{main {/my project/a.cpp 9 0}}]",
		"index  out of bounds for type 'int[]': index 4 out of bounds for type 'int[4]' [{main {/my project/a.cpp 5 12}}]  []",
		"use-of-uninitialized-value: a value that was never set is used (`best`) [{main {/my project/a.cpp 7 3}}] declared [{main {/my project/a.cpp 2 3}}]",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestABreakdownNamesItsCause(t *testing.T) {
	for stderr, want := range map[string]string{
		"FATAL: ThreadSanitizer: unexpected memory mapping 0x5e-0x5f":                              "mmap_rnd_bits",
		`ThreadSanitizer: CHECK failed: tsan_platform_linux.cpp:282 "((personality(old | 0x40)))"`: "personality",
		"==3==ERROR: AddressSanitizer failed to allocate 0xdfff0001000 bytes (errno: 12)":          "ulimit -v",
		"==7==ERROR: AddressSanitizer: stack-overflow on address 0x7f":                             "stack-overflow",
	} {
		if got := (Logs{}).Breakdown(stderr); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q in it", stderr, got, want)
		}
	}
	if got := (Logs{}).Breakdown("FATAL: the program's own word"); got != "" {
		t.Errorf("got %q", got)
	}
}

func FuzzEveryFindingHasWords(f *testing.F) {
	f.Add(reports)
	f.Fuzz(func(t *testing.T, text string) {
		for _, found := range (Logs{Reports: text}).Findings() {
			if found.What == "" && !found.Undefined {
				t.Fatalf("%+v", found)
			}
		}
	})
}
