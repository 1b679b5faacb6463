package patch

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

const (
	header = "  for (int i = 0; i < n; i++)\n"
	// twin has its loop on its line 5, with all its context in common with its copies.
	twin    = "{\n  int n = size();\n  prepare();\n  begin();\n" + header + "    a[i] = i;\n  end();\n}\n"
	twins   = twin + twin
	pragmaN = pragma + "\n"
)

func withPragma(text string) string { return strings.Replace(text, header, pragmaN+header, 1) }

func (f *fixture) wantRefused(outcome Outcome, id int, reason string) {
	f.Helper()
	if !strings.Contains(outcome.Refused[id], reason) {
		f.Fatalf("refusals are %v, want %q for %d", outcome.Refused, reason, id)
	}
}

func (f *fixture) wantApplied(ids ...int) {
	f.Helper()
	if got := Load(f.Project).Applied; !slices.Equal(got, ids) {
		f.Fatalf("applied are %v, want %v", got, ids)
	}
}

func TestATwinNeverStandsInForAnEditedLoop(t *testing.T) {
	rewritten := strings.Replace(twin, "i < n", "i <= n", 1)
	f := newFixture(t, twins)
	f.suggest(0, above(5, pragma))
	f.suggest(1, above(13, pragma))

	f.write("a.c", rewritten+twin)
	f.wantRefused(f.apply(0), 0, "a.c has changed around line 5")
	f.want("a.c", rewritten+twin)

	f.write("a.c", twins)
	f.apply(0, 1)
	edited := strings.Replace(f.read("a.c"), "i < n", "i <= n", 1)
	f.write("a.c", edited)
	f.wantRefused(f.rollback(0), 0, "edited by hand")
	f.want("a.c", edited)
	f.wantApplied(0, 1)
}

func TestAMovedFunctionIsFollowed(t *testing.T) {
	other := "void other(void) {\n  one();\n  two();\n" + header + "    b[i] = 0;\n  three();\n  four();\n  five();\n  six();\n}\n"
	f := newFixture(t, twin+other)
	f.suggest(0, above(5, pragma))
	f.write("a.c", other+twin)
	f.apply(0)
	f.want("a.c", other+withPragma(twin))
	f.rollback(0)
	f.want("a.c", other+twin)
}

func TestAPragmaChangedByHand(t *testing.T) {
	f := newFixture(t, twins)
	f.suggest(0, above(5, pragma))
	f.suggest(1, above(13, pragma))
	f.apply(0)
	tuned := strings.Replace(f.read("a.c"), pragma, pragma+" schedule(dynamic)", 1)
	f.write("a.c", tuned)
	if Load(f.Project).CheckRemovable() == nil {
		t.Error("an edited pragma counts as removable")
	}
	f.apply(1)
	f.wantRefused(f.rollback(0, 1), 0, "edited by hand")
	f.want("a.c", tuned)

	f.write("a.c", twins)
	if state := Load(f.Project); len(state.Applied) != 0 || len(state.Notes) != 1 {
		t.Errorf("after deleting the pragma: applied %v, notes %q", state.Applied, state.Notes)
	}
}

func TestALoopTakesOnePragma(t *testing.T) {
	f := newFixture(t, twin)
	f.suggest(0, above(5, pragma))
	f.suggest(1, above(5, pragma+" schedule(dynamic)"))
	f.wantRefused(f.apply(0, 1), 1, "same loop as suggestion 0")
	f.want("a.c", withPragma(twin))

	f.rollback(0)
	f.write("a.c", strings.Replace(twin, "  begin();\n", "#pragma omp simd\n", 1))
	f.wantRefused(f.apply(0), 0, "a.c:5 already has a pragma")
}

func TestASuggestionIsAllOrNothing(t *testing.T) {
	f := newFixture(t, twin, twin)
	f.suggest(0, above(5, pragma), above(6, "#pragma omp atomic"))
	f.write("b.c", "int gone;\n")
	f.wantRefused(f.apply(0, 7), 0, "b.c has changed")
	f.want("a.c", twin)
	var result map[string]project.IDs
	f.must(project.ReadJSON(f.Path(resultFile), &result))
	want := map[string]project.IDs{"requested": {0, 7}, "applied": {}, "already_applied": {}, "failed": {0}, "unknown": {7}}
	if diff := cmp.Diff(want, result); diff != "" {
		t.Error(diff)
	}
}

func TestASharedEditStaysWhileOneSuggestionNeedsIt(t *testing.T) {
	f := newFixture(t, twins, twin)
	atomic := above(6, "#pragma omp atomic")
	f.suggest(0, above(5, pragma), atomic)
	f.suggest(1, above(13, pragma), atomic)
	f.apply(0, 1)
	f.rollback(0)
	f.want("b.c", strings.Replace(twin, header, header+"#pragma omp atomic\n", 1))
	f.rollback(1)
	f.want("b.c", twin)
}

func TestLineEndingsThatChangeLaterAreFollowed(t *testing.T) {
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	f := newFixture(t, twin)
	f.suggest(0, append(above(5, pragma), Change{Line: 6, Replace: true, Lines: []string{"    b[i] = i;"}}))
	f.apply(0)
	patched := f.read("a.c")
	f.write("a.c", crlf(patched))
	f.rollback(0)
	f.want("a.c", crlf(twin))
	f.apply(0)
	f.want("a.c", crlf(patched))
}

func TestALineIsReplacedOnlyIfItCanBeGivenBack(t *testing.T) {
	f := newFixture(t, twin)
	f.suggest(0, []Change{{Line: 6, Replace: true, Lines: []string{"    b[i] = i;"}}})
	f.write("a.c", strings.Replace(twin, "    a[i]", "\ta[i]", 1))
	f.wantRefused(f.apply(0), 0, "has changed around line 6")
}

// generated is in the form of DiscoPoP's generator: diff -Naru of a copy whose last line has an ending.
const (
	generatedFor = twin + "int x;\nint y;\nint z;\nint w;\nint last; // end"
	generated    = "--- /home/a b/a.c\t2026-01-01 10:00:00.000000000 +0100\n" +
		"+++ /home/a b/a.c.discopop_patch_generator.temp\t2026-01-01 10:00:01.000000000 +0100\n" +
		"@@ -2,6 +2,7 @@\n   int n = size();\n   prepare();\n   begin();\n+  #pragma omp parallel for firstprivate(n) \n " + header +
		"     a[i] = i;\n   end();\n" +
		"@@ -10,4 +11,4 @@\n int y;\n int z;\n int w;\n-int last; // end\n\\ No newline at end of file\n+int last; // end\n"
	generatedLine = "  #pragma omp parallel for firstprivate(n) \n"
)

func TestPatchesOfDiscoPoPsGenerator(t *testing.T) {
	patched := strings.Replace(generatedFor, header, generatedLine+header, 1) + "\n"
	for name, test := range map[string]struct{ edited, want string }{
		"untouched":            {patched, generatedFor},
		"trailing space gone":  {strings.Replace(patched, ") \n", ")\n", 1), generatedFor},
		"pragma deleted":       {generatedFor + "\n", generatedFor + "\n"},
		"lines added at start": {"// a\n// b\n" + patched, "// a\n// b\n" + generatedFor},
		"lines added at end":   {patched + "int more;\n", generatedFor + "\nint more;\n"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, generatedFor)
			f.asGatheredByDiscoPoP()
			file := File{1, []byte(generated)}
			f.must(Save(f.Project, 3, []File{file}))
			if got := file.Pragma(); got != strings.TrimSpace(generatedLine) {
				t.Errorf("the pragma is %q", got)
			}
			f.apply(3)
			f.want("a.c", patched)
			f.write("a.c", test.edited)
			f.rollback(3)
			f.want("a.c", test.want)
			f.wantApplied()
		})
	}
}

func TestProfiledSourceIsWithoutPatches(t *testing.T) {
	f := newFixture(t, twin)
	f.suggest(0, above(5, pragma))
	f.apply(0)
	for _, prepare := range []func(){func() {}, f.asGatheredByDiscoPoP} {
		prepare()
		if got, err := ProfiledSource(f.Project, project.ProfilerStage, f.file("a.c")); err != nil || string(got) != twin {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func TestRecordsThatDiscoPoPReads(t *testing.T) {
	f := newFixture(t, twins)
	f.suggest(2, above(5, pragma))
	f.suggest(10, above(13, pragma))
	f.apply(10, 2)
	f.want(".discopop/"+appliedFile, `{"applied":["10","2"]}`)
	var mapping map[int]map[int]int
	f.must(project.ReadJSON(f.Path(lineMappingFile), &mapping))
	if got := []int{mapping[1][4], mapping[1][5], mapping[1][13]}; !slices.Equal(got, []int{4, 6, 15}) {
		t.Errorf("lines 4, 5 and 13 are now %v", got)
	}
	_, err := Load(f.Project).Clear()
	f.must(err)
	f.want("a.c", twins)
	if saved, err := Saved(f.Project); err != nil || !slices.Equal(saved, project.IDs{10, 2}) {
		t.Errorf("saved are %v, %v", saved, err)
	}
}

func TestModeIsKeptAndNoFileIsLeft(t *testing.T) {
	f := newFixture(t, twin)
	f.suggest(0, above(5, pragma))
	f.must(os.Chmod(f.file("a.c"), 0o440))
	f.apply(0)
	info, err := os.Stat(f.file("a.c"))
	f.must(err)
	if info.Mode() != 0o440 {
		t.Errorf("the mode is %v", info.Mode())
	}
	f.wantNoStrays("a.c")
}

func (f *fixture) wantNoStrays(sources ...string) {
	f.Helper()
	if entries, _ := os.ReadDir(f.Root); len(entries) != len(sources)+1 || Interrupted(f.Project) {
		f.Errorf("the root holds %v; interrupted: %v", entries, Interrupted(f.Project))
	}
}

func TestADamagedPatchIsNeverTakenForRolledBack(t *testing.T) {
	f := newFixture(t, twin)
	f.suggest(0, above(5, pragma))
	f.apply(0)
	f.write(".discopop/patch_generator/0/1.patch", "--- a.c\n+++ a.c\n@@ -2,6 +2,7 @@\n   int")
	f.wantRefused(f.rollback(0), 0, "damaged")
	f.wantApplied(0)
	f.write("a.c", twin)
	f.wantApplied()
}

func TestAnEditDuringTheCallWins(t *testing.T) {
	f := newFixture(t, twin)
	f.suggest(0, above(5, pragma))
	state := Load(f.Project)
	state.Render(project.IDs{0})
	f.write("a.c", twin+"int added;\n")
	if _, err := state.Apply(project.IDs{0}); err == nil || !strings.Contains(err.Error(), "a.c was edited during the call") {
		t.Errorf("got %v", err)
	}
	f.want("a.c", twin+"int added;\n")
	f.wantNoStrays("a.c")
}

func TestRecoverAfterAKill(t *testing.T) {
	const before, after, edited = "old\n", "new\n", "edited\n"
	for name, test := range map[string]struct {
		kill  func(*fixture, *journal)
		wantA string
		wantB string
	}{
		"while staging": {func(f *fixture, j *journal) {
			j.Staged = false
			f.must(project.WriteJSON(journalPath(f.Project), j))
		}, before, before},
		"before the renames":  {func(*fixture, *journal) {}, after, after},
		"between the renames": {func(f *fixture, _ *journal) { f.must(os.Rename(stagedPath(f.file("a.c")), f.file("a.c"))) }, after, after},
		"and an edit":         {func(f *fixture, _ *journal) { f.write("b.c", edited) }, after, edited},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, before, before)
			hash := project.Hash([]byte(before))
			j := &journal{Version: journalVersion, Before: project.Manifest{"a.c": hash, "b.c": hash}}
			f.must(j.prepare(f.Project, project.Contents{"a.c": []byte(after), "b.c": []byte(after)}))
			test.kill(f, j)
			if !Interrupted(f.Project) {
				t.Error("the change does not count as interrupted")
			}
			f.must(Recover(f.Project))
			f.want("a.c", test.wantA)
			f.want("b.c", test.wantB)
			f.wantNoStrays("a.c", "b.c")
		})
	}
}

// FuzzPatch takes any bytes for a patch. What it accepts must go into a source and be looked for again without a crash.
func FuzzPatch(f *testing.F) {
	ours, _ := Diff("a.c", []byte(twins), append(above(5, pragma), Change{Line: 14, Replace: true, Lines: []string{"x;", "y;"}}))
	f.Add(ours, twins, twins)
	f.Add([]byte(generated), generatedFor, "")
	f.Add([]byte("\n@@ -0,0 +1 @@\n+x\n@@ -1 +1,0 @@\n-y\n"), "y\n", "y\ny\n")
	f.Fuzz(func(t *testing.T, diff []byte, source, profiled string) {
		edits, err := parseEdits(diff)
		if err != nil {
			return
		}
		unsplice(align([]byte(source), []byte(profiled)), edits)
		s := &State{loaded: map[int]suggestion{0: {"a.c": edits}}, current: project.Contents{"a.c": []byte(source)}, profiled: project.Contents{"a.c": []byte(profiled)}}
		rendering := s.Render(project.IDs{0})
		patched, changed := rendering.Files["a.c"]
		if changed && rendering.Refused[0] != "" {
			t.Fatalf("a refused patch changed the source to %q", patched)
		}
		unsplice(align(patched, []byte(profiled)), edits)
	})
}

func TestAPatchsPragmaIsNotTheCommentAboveIt(t *testing.T) {
	diff := "--- a.c\n+++ a.c\n@@ -1 +1,3 @@\n+  // Assumes that a does not overlap b.\n+  #pragma omp parallel for\n   for (;;)\n"
	if got := (File{Diff: []byte(diff)}).Pragma(); got != "#pragma omp parallel for" {
		t.Errorf("got %q", got)
	}
}
