package toolchain

import (
	"path/filepath"
	"slices"
	"testing"
)

func TestDiagnoseASoundToolchain(t *testing.T) {
	installed(t)
	checks := slices.AppendSeq(slices.Collect(DiagnoseClang(t.Context())), DiagnoseDiscoPoP(t.Context(), ""))
	for _, check := range checks {
		if check.Err != nil || check.NotRun {
			t.Errorf("%+v", check)
		}
	}
	if len(checks) != 8 {
		t.Errorf("%d checks ran", len(checks))
	}
}

func TestDiagnoseWithoutDiscoPoP(t *testing.T) {
	installed(t)
	hideInstalls(t)
	checks := slices.Collect(DiagnoseDiscoPoP(t.Context(), ""))
	wantFault(t, checks[0].Err, "not installed", "discopop-mcp install")
	for _, check := range checks[1:] {
		if check.Err != nil || !check.NotRun {
			t.Errorf("%+v", check)
		}
	}
}

func TestDoctorSeesEachFault(t *testing.T) {
	d := installed(t)
	broken := func(command, body string) DiscoPoP {
		copied := d
		copied.BinDir = mirror(t, d, t.TempDir())
		script(t, filepath.Join(copied.BinDir, command), body)
		return copied
	}
	_, err := inScratch(t.Context(), broken("discopop_cxx", "echo 'cannot load the pass'"), scratch.profileCXX)
	wantFault(t, err, "cannot load the pass", "install --force")
	_, err = inScratch(t.Context(), broken("discopop_explorer", "exit 0"), scratch.explore)
	wantFault(t, err, "patterns.json is missing", "install --force")

	t.Setenv("OMP_TOOL", "disabled")
	_, err = inScratch(t.Context(), d, scratch.raceChecker)
	wantFault(t, err, "did not load", "OMP_TOOL")
	t.Setenv("OMP_THREAD_LIMIT", "1")
	t.Setenv("KMP_WARNINGS", "0")
	_, err = inScratch(t.Context(), d, func(s scratch) (string, error) { return s.openMPOf(d.LLVM) })
	wantFault(t, err, "got 1", "OMP_THREAD_LIMIT")
}
