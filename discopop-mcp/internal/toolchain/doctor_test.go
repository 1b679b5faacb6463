package toolchain

import (
	"path/filepath"
	"slices"
	"testing"
)

func TestDiagnoseASoundToolchain(t *testing.T) {
	installed(t)
	checks := slices.Collect(Diagnose(t.Context(), ""))
	for _, check := range checks {
		if check.Err != nil || check.NotRun {
			t.Errorf("%+v", check)
		}
	}
	if len(checks) != 6 {
		t.Errorf("%d checks ran", len(checks))
	}
}

func TestDiagnoseWithoutDiscoPoP(t *testing.T) {
	installed(t)
	hideInstalls(t)
	checks := slices.Collect(Diagnose(t.Context(), ""))
	wantFault(t, checks[0].Err, "not installed", "discopop-mcp install")
	for i, check := range checks[1:] {
		if needsDiscoPoP := i >= 2; check.Err != nil || check.NotRun != needsDiscoPoP {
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
	_, err := onBench(t.Context(), broken("discopop_cxx", "echo 'cannot load the pass'"), bench.profileCXX)
	wantFault(t, err, "cannot load the pass", "install --force")
	_, err = onBench(t.Context(), broken("discopop_explorer", "exit 0"), bench.explore)
	wantFault(t, err, "patterns.json is missing", "install --force")

	t.Setenv("OMP_TOOL", "disabled")
	_, err = onBench(t.Context(), d, bench.raceChecker)
	wantFault(t, err, "did not load", "OMP_TOOL")
	t.Setenv("OMP_THREAD_LIMIT", "1")
	t.Setenv("KMP_WARNINGS", "0")
	_, err = onBench(t.Context(), d, bench.openMP)
	wantFault(t, err, "got 1", "OMP_THREAD_LIMIT")
}
